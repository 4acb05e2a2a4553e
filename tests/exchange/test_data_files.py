"""JSON, JSON Lines and CSV, clean and as people save them."""

import csv
import io
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsteward_syncd.domain.proposal import Proposal
from memsteward_syncd.exchange.parsing.text import RECORD_LIMIT
from memsteward_syncd.home.errors import HostError, UsageError
from tests.support.reading import read, write, write_lines

ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
TEXTS = st.text('ab ,;"\t\né茶[{\u2028', min_size=1, max_size=12).map(lambda text: f"x{text}y")
ROWS = st.lists(
    st.fixed_dictionaries(
        {"body": TEXTS, "source": TEXTS, "sensitivity": st.sampled_from(["low", "high"])}
    ),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@given(ROWS, ENCODINGS, st.sampled_from(["\n", "\r\n"]), st.integers(0, 4), st.booleans())
def test_every_shape_of_json_gives_the_same_records(folder, rows, encoding, newline, shape, lines):
    text = [
        "\n\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        "\n".join(json.dumps(row, indent=1) for row in rows),
        json.dumps(rows, indent=2, ensure_ascii=False),
        json.dumps(rows),
        json.dumps({"count": 1, "memories": rows}),
    ][shape]
    path = write(folder / ("a.jsonl" if lines else "a.json"), text.replace("\n", newline), encoding)
    found = read(path)
    assert (found.proposals, found.failures) == ([Proposal(**row) for row in rows], [])


@given(ROWS, ENCODINGS, st.sampled_from(",;\t|"), st.sampled_from(["", "sep=;\n", "Memory\n\n"]))
def test_every_dialect_of_csv_gives_the_same_records(folder, rows, encoding, separator, above):
    text = io.StringIO()
    table = csv.writer(text, delimiter=separator)
    table.writerows([["Body", " SOURCE", "Sensitivity "], ["", "", ""]])
    table.writerows([row["body"], row["source"], row["sensitivity"].title()] for row in rows)
    found = read(write(folder / "a.csv", above + text.getvalue(), encoding))
    assert (found.proposals, found.failures) == ([Proposal(**row) for row in rows], [])


PIECES = [b"{", b"}", b"[", b"]", b'"', b":", b",", b"\n", b"\\", b"\xff", b"\x00", b"1", b"---\n"]
PIECES += [b'"body"', b"body", b'"x"', b"tags: ", b"&a ", b"*a", b'"memories"', b"+++\n", b"- "]


@given(
    st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["json", "jsonl", "csv", "md"])
)
def test_any_bytes_give_records_or_failures_with_a_place(folder, pieces, suffix):
    found = read(write(folder / f"any.{suffix}", b"".join(pieces)))
    assert all(failure.place.line and failure.cause for failure in found.failures)
    assert all(body.strip() and "\x00" not in body for body in found.bodies)


def test_every_argument_of_memory_propose_is_kept(tmp_path):
    arguments = {
        "body": " Fire the kiln to cone 6.\n",
        "source": "log 4",
        "title": "Firing",
        "summary": "Cone 6.",
        "kind": "rule",
        "layer": "L1",
        "tags": ["a, b", "c"],
        "scope": "private",
        "sensitivity": "restricted",
        "allowed_agents": ["potter"],
        "valid_from": "2025-01-01T00:00:00Z",
        "valid_until": "2027-01-01T00:00:00Z",
        "expires_at": "2028-01-01T00:00:00Z",
        "thread": 7,
        "thread_index": 0,
    }
    extra = {"namespace": "clay/kiln", "idempotency_key": "k1"}
    (record,) = read(write_lines(tmp_path / "a.jsonl", arguments | extra)).records
    assert record.proposal == Proposal(**arguments)
    assert (record.project, record.key, record.notices) == ("clay/kiln", "k1", ())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"body": "cut off', "not valid JSON"),
        (b'"just text"', "must be a JSON object"),
        (b'{"source": "s"}', "body: is missing"),
        (b'{"body": "a\\u0000b"}', "NUL"),
        (b'{"body": "a\\ud800b"}', "body"),
        (b'{"body": "caf\xe9"}', "--encoding"),
        (b'{"body": ["a"]}', "body: must be text"),
        (b'{"body": "a", "kind": "rumour"}', "kind"),
        (b'{"body": "a", "sensitivity": "secret"}', "sensitivity"),
        (b'{"body": "a", "sensitivty": "high"}', "is it sensitivity?"),
        (b'{"body": "a", "expires_at": "soon"}', "expires_at"),
        (b'{"body": "%b"}' % (b"a" * 200_001), "200000"),
        (b'{"body": "%b"}' % (b"a" * RECORD_LIMIT), "4,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("position", [0, 1])
def test_a_bad_line_is_named_and_stops_nothing(tmp_path, line, cause, position):
    lines = [b'{"body": "one"}', b'{"body": "two"}']
    lines.insert(position, line)
    found = read(write(tmp_path / "a.jsonl", b"\n".join(lines)))
    (failure,) = found.failures
    assert found.bodies == ["one", "two"]
    assert str(failure.place) == f"a.jsonl, line {position + 1}"
    assert cause in failure.cause


def test_a_bad_element_of_an_array_stops_nothing(tmp_path):
    text = '// exported\n[\n{"body": "one"},\n{"body": "a" "b"},\n{"body": "two"},\n{"body": "cu'
    found = read(write(tmp_path / "a.json", text))
    assert found.bodies == ["one", "two"]
    assert {failure.place.line for failure in found.failures} == {4, 6}


def test_a_stray_quote_or_cell_costs_one_row(tmp_path):
    text = 'body,source\n"open,a\none,b\ntoo,many,cells\n'
    text += '"two\nlines",c\nbody,source\n"never,d\nend,e\n'
    found = read(write(tmp_path / "a.csv", text))
    assert found.bodies == ["one", "two\nlines", "end"]
    assert [failure.place.line for failure in found.failures] == [2, 4, 8]


def test_one_plain_date_settles_a_table(tmp_path):
    unsure = write(tmp_path / "a.csv", "text;Valid From\nx;04/03/2026\n")
    assert "--date-order" in read(unsure).failures[0].cause
    assert read(unsure, date_order="mdy").proposals[0].valid_from.month == 4
    sure = write(tmp_path / "b.csv", "text;Valid From\nx;04/03/2026\ny;25/03/2026\n")
    assert read(sure).proposals[0].valid_from.month == 3


def test_only_western_text_is_taken_for_windows_1252(tmp_path):
    (record,) = read(write(tmp_path / "a.csv", "body\nCafé à Zürich\n", "cp1252")).records
    assert record.proposal.body == "Café à Zürich"
    assert "Windows-1252" in record.notices[0]
    chinese = write(tmp_path / "b.csv", "body\n窑温很高\n", "gb18030")
    assert "--encoding" in read(chinese).failures[0].cause
    assert read(chinese, encoding="gb18030").bodies == ["窑温很高"]


def test_what_is_not_imported_is_named(tmp_path):
    row = {"content": "x", "type": "musing", "mood": "fine", "metadata": {"scope": "private"}}
    (record,) = read(write_lines(tmp_path / "a.jsonl", row | {"status": "odd"})).records
    assert (record.proposal.scope, record.proposal.source) == ("private", "a.jsonl")
    assert record.state == "waiting"
    assert all(word in " ".join(record.notices) for word in ("type", "mood", "status"))


@pytest.mark.parametrize(
    ("marks", "state"),
    [
        ({"deleted_at": "2025-06-01T10:00:00Z"}, "forgotten"),
        ({"isForgotten": True}, "forgotten"),
        ({"isTrashed": True}, "forgotten"),
        ({"archived_at": 1748772000}, "archived"),
        ({"is_active": False, "status": "approved"}, "archived"),
        ({"archived": "WAHR"}, "archived"),
        ({"archived": "✓"}, "archived"),
        ({"superseded_by": 5}, "superseded"),
        ({"metadata": {"rejected": True}}, "rejected"),
        ({"deleted_at": None, "superseded_by": "", "active": 1, "rejected": 0.0}, "current"),
        ({"archived": "FALSCH", "deleted_at": "0000-00-00 00:00:00"}, "current"),
    ],
)
def test_what_a_flag_retired_is_not_current(tmp_path, marks, state):
    (record,) = read(write_lines(tmp_path / "a.jsonl", {"body": "x"} | marks)).records
    assert (record.state, record.notices) == (state, ())


def test_a_private_flag_limits_the_scope(tmp_path):
    found = read(write(tmp_path / "a.csv", "body,Private\nx,TRUE\ny,FALSE\nz,\n"))
    assert [proposal.scope for proposal in found.proposals] == ["private", "project", "project"]


@pytest.mark.parametrize(
    ("metadata", "tags"),
    [('{"sensitivity": "high"}', '{iron,"cone 10"}'), ("{'sensitivity': 'high'}", "iron;cone 10")],
    ids=["postgres", "pandas"],
)
def test_cells_that_hold_objects_and_arrays(tmp_path, metadata, tags):
    text = io.StringIO()
    header = ["content", "sensitivity", "metadata", "tags", "allowed_agents"]
    csv.writer(text).writerows([header, ["x", "", metadata, tags, "{}"]])
    expected = Proposal(body="x", source="a.csv", sensitivity="high", tags=("iron", "cone 10"))
    assert read(write(tmp_path / "a.csv", text.getvalue())).proposals == [expected]


def test_nan_is_an_empty_value(tmp_path):
    row = {"body": "x"} | dict.fromkeys(("title", "tags", "created_at", "deleted"), float("nan"))
    (record,) = read(write_lines(tmp_path / "a.jsonl", row)).records
    assert (record.proposal, record.state) == (Proposal(body="x", source="a.jsonl"), "current")


def test_dates_as_american_and_chinese_spreadsheets_write_them(tmp_path):
    text = "body,valid_from,expires\nx,3/4/26 15:15,never\ny,3/25/26,\nz,2026/3/4 下午 03:15,\n"
    starts = [f"{it.valid_from:%F %R}" for it in read(write(tmp_path / "a.csv", text)).proposals]
    assert starts == ["2026-03-04 15:15", "2026-03-25 00:00", "2026-03-04 15:15"]
    unsure = read(write(tmp_path / "b.csv", "body,valid_from\nx,25/03/26\n"))
    assert "--date-order" in unsure.failures[0].cause


def test_a_transcript_is_stored_only_when_asked(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", {"role": "user", "content": "Hello."})
    with pytest.raises(HostError, match="observe"):
        read(path)
    assert read(path, format_name="json").bodies == ["Hello."]


def test_inputs_that_cannot_be_read_at_all(tmp_path):
    assert "header" in read(write(tmp_path / "a.csv", "x,y\n1,2\n")).failures[0].cause
    os.mkfifo(tmp_path / "pipe")
    write(tmp_path / "a.bin", bytes(range(256)))
    for name, cause in (("gone", "does not exist"), ("pipe", "regular"), ("a.bin", "no format")):
        with pytest.raises(HostError, match=cause):
            read(tmp_path / name)
    for option in ({"encoding": "hex"}, {"format_name": "xml"}):
        with pytest.raises(UsageError):
            read(tmp_path / "a.csv", **option)
