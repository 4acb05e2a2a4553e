"""Finds what a candidate may repeat or contradict, by vector and by wording."""

import secrets
import sqlite3
from dataclasses import dataclass, field
from itertools import chain, compress, zip_longest

import numpy as np
from numpy.typing import NDArray

from memsteward_syncd.store.bit_rows import BitRows
from memsteward_syncd.store.database import statements
from memsteward_syncd.text.sketches import SKETCH_BYTES, sketch

Vector = NDArray[np.float32]

# Unrelated sketches differ in 128 of 256 bits, give or take 8.
_SKETCH_DISTANCE = 100
# Sentences are looked up one by one until this many rows have been scanned.
_SCAN_BUDGET = 600_000
_SHORTLIST = 24
# A shorter journal is read anew each time, so that no memory is held for an idle subject.
_WORTH_KEEPING = 128
_REPLICAS = 64


@dataclass
class _Replica:
    """One space's journal in memory, up to the row with this position and nonce."""

    position: int = 0
    nonce: int = 0
    sketches: BitRows = field(default_factory=lambda: BitRows(SKETCH_BYTES))
    signs: dict[tuple[str, int], BitRows] = field(default_factory=dict)

    def follow(self, rows: list[tuple[int, int, int | None, str, bytes, bytes]]) -> None:
        positions, _, removals, models, signs, sketches = zip(*rows, strict=True)
        labels = np.array(positions)
        sizes = np.array([len(bits or b"") for bits in signs])
        for model, size in set(zip(models, sizes.tolist(), strict=True)) - {(None, 0)}:
            chosen = (np.array(models, object) == model) & (sizes == size)
            bits = self.signs.setdefault((model, size), BitRows(size))
            bits.extend(labels[chosen], b"".join(compress(signs, chosen.tolist())))
        if joined := b"".join(filter(None, sketches)):
            counts = [len(bits or b"") // SKETCH_BYTES for bits in sketches]
            self.sketches.extend(labels.repeat(counts), joined)
        for removed in filter(None, removals):
            for bits in (self.sketches, *self.signs.values()):
                bits.drop(removed)
        self.position, self.nonce = rows[-1][:2]


class NeighbourIndex:
    """Use it from one thread at a time, and write inside the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._replicas: dict[str, _Replica] = {}

    def put(
        self, item_id: str, space: str, body: str, vector: Vector | None, model: str | None
    ) -> None:
        """Add an item, or replace it."""
        self.remove(item_id)
        signs = halves = None
        if vector is None or model is None:
            model = None
        else:
            signs, halves = _signs(vector), vector.astype("<f2").tobytes()
        position = self._append(space, None, model, signs, b"".join(sketch(body)))
        self._run("add_item", item_id, space, position, model, halves)

    def remove(self, item_id: str) -> None:
        for space, position in self._run("find_item", item_id).fetchall():
            self._run("delete_item", item_id)
            self._run("blank", space, position)
            self._append(space, position, None, None, None)
            # The name of a subject's space holds the subject.
            self._run("drop_if_empty", space)

    def position(self, space: str) -> int:
        """Rises with every change to the space's items."""
        return int(self._run("next_position", space).fetchall()[0][0])

    def vector(self, item_id: str, model: str) -> Vector | None:
        rows = self._run("vector", item_id, model).fetchall()
        return np.frombuffer(rows[0][0], "<f2").astype(np.float32) if rows else None

    def nearest(
        self, space: str, body: str, vector: Vector | None, model: str | None, limit: int
    ) -> list[tuple[str, float | None]]:
        """Up to `limit` item ids, best by vector and best by wording in turn, with cosines."""
        replica = self._replica(space)
        worded = _by_wording(replica.sketches, body, limit)
        shortlist: list[int] = []
        if vector is not None and model is not None:
            signs = _signs(vector)
            if rows := replica.signs.get((model, len(signs))):
                nearest = rows.nearest(signs, max(_SHORTLIST, 2 * limit), len(vector))
                shortlist = [position for _, position in nearest]
        wanted = str(list({*worded, *shortlist}))
        items = self._run("items_at", model, space, wanted).fetchall()
        ids = {position: item_id for position, item_id, _ in items}
        cosines: dict[int, float] = {}
        if vector is not None and (
            held := [item for item in items if len(item[2] or b"") == 2 * len(vector)]
        ):
            vectors = np.frombuffer(b"".join(item[2] for item in held), "<f2")
            products = vectors.astype(np.float32).reshape(len(held), -1) @ vector
            cosines = dict(zip((item[0] for item in held), products.tolist(), strict=True))
        similar = sorted(cosines, key=cosines.__getitem__, reverse=True)
        order = dict.fromkeys(chain.from_iterable(zip_longest(similar, worded)))
        return [(ids[place], cosines.get(place)) for place in order if place in ids][:limit]

    def _replica(self, space: str) -> _Replica:
        replica = self._replicas.get(space) or _Replica()
        # One statement reads one snapshot, even while another process writes.
        cursor = self._run("journal_from", space, replica.position)
        if replica.position and tuple(cursor.fetchone() or ())[:2] != (
            replica.position,
            replica.nonce,
        ):
            # What this process last saw was rolled back.
            replica = _Replica()
            cursor = self._run("journal_from", space, 0)
        self._replicas.pop(space, None)
        while rows := cursor.fetchmany(512):
            replica.follow(rows)
        if replica.position >= _WORTH_KEEPING:
            self._replicas[space] = replica
            if len(self._replicas) > _REPLICAS:
                del self._replicas[next(iter(self._replicas))]
        return replica

    def _append(
        self,
        space: str,
        removes: int | None,
        model: str | None,
        signs: bytes | None,
        sketches: bytes | None,
    ) -> int:
        position = self.position(space)
        nonce = secrets.randbits(63)
        self._run("append", space, position, nonce, removes, model, signs, sketches)
        return position

    def _run(self, name: str, *values: object) -> sqlite3.Cursor:
        cursor = self._connection.cursor()
        cursor.row_factory = None
        return cursor.execute(statements("neighbours")[name], values)


def _signs(vector: Vector) -> bytes:
    bits = np.packbits(vector > 0).tobytes()
    return bits + bytes(-len(bits) % 8)


def _by_wording(rows: BitRows, body: str, limit: int) -> list[int]:
    if not rows:
        return []
    sketches = sketch(body)[: max(1, _SCAN_BUDGET // len(rows))]
    found = sorted(
        chain.from_iterable(rows.nearest(bits, limit, _SKETCH_DISTANCE) for bits in sketches),
        key=lambda hit: (hit[0], -hit[1]),
    )
    return list(dict.fromkeys(position for _, position in found))[:limit]
