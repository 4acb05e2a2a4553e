"""The local entailment model. `python -m` of this module fetches and converts it."""

import os
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from platformdirs import user_cache_path

from memsteward_syncd.home.errors import ModelFailedError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    States = NDArray[np.float32]

MODEL = "cross-encoder/nli-deberta-v3-xsmall"

_GRAPH, _TOKENIZER = "model.onnx", "tokenizer.json"
_START, _SEPARATOR = 1, 2


class Reading(NamedTuple):
    """Probabilities. The model reads a pair in both orders, and may disagree with itself."""

    contradicts_both_ways: float
    contradicts_either_way: float
    old_implies_new: float
    new_implies_old: float


class EntailmentModel:
    """Thread-safe."""

    def __init__(self, folder: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # Its worker threads spin between calls, which starves a Postgres on the same machine.
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                folder / _GRAPH, options, ["CPUExecutionProvider"]
            )
            self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        except Exception as error:  # The runtime's and the tokenizer's errors share no base.
            raise ModelFailedError(f"{MODEL} could not be loaded. Delete {folder}.") from error
        self._tokenizer.no_padding()

    def read(self, old: str, new: str) -> Reading:
        one, other = self._tokens(old, new)
        contradicts, implies, _ = self._run((one, other), (other, one))[0].T.tolist()
        return Reading(min(contradicts), max(contradicts), *implies)

    def states(self, first: str, second: str) -> "States":
        """What the inner layers make of the pair, and of each text in the light of the other."""
        import numpy as np

        one, other = self._tokens(first, second)
        (tokens,) = self._run((one, other))[1]
        parts = np.split(tokens, [1, len(one) + 2])
        return np.concatenate([part.mean(axis=0) for part in parts])

    def _tokens(self, *texts: str) -> list[list[int]]:
        from memsteward_syncd.models.judging.deberta import MOST_TOKENS

        tokens = [self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
        while sum(map(len, tokens)) + 3 > MOST_TOKENS:
            max(tokens, key=len).pop()
        return tokens

    def _run(self, *pairs: tuple[list[int], list[int]]) -> list["States"]:
        from memsteward_syncd.models.judging.deberta import graph_inputs

        joined = [[_START, *one, _SEPARATOR, *other, _SEPARATOR] for one, other in pairs]
        return list(self._session.run(None, graph_inputs(joined)))


def model_folder() -> Path:
    """It exists only when whole. The last digit counts changes to how the graph is built."""
    return user_cache_path("memsteward") / "models" / f"{MODEL.partition('/')[2]}-int8-2"


@cache
def load(folder: Path) -> EntailmentModel:
    return EntailmentModel(folder)


def prepare() -> None:
    """Download 283 MB, and keep the 85 MB that they are converted to."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import shutil

    from filelock import FileLock
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    from memsteward_syncd.models.judging.deberta import build_graph

    folder = model_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        # Under a fixed name, so that an interrupted download leaves nothing behind for good.
        download = Path(f"{folder}.download")
        tokenizer, weights = (
            hf_hub_download(MODEL, name, local_dir=download)
            for name in (_TOKENIZER, "model.safetensors")
        )
        built = Path(tempfile.mkdtemp(dir=download))
        shutil.copy(tokenizer, built)
        (built / _GRAPH).write_bytes(build_graph(load_file(weights)))
        EntailmentModel(built).read("It is ready.", "It works.")
        built.rename(folder)
        shutil.rmtree(download)


if __name__ == "__main__":
    try:
        prepare()
    except Exception as failure:  # noqa: BLE001 (whoever started this reports the line)
        sys.exit(f"{type(failure).__name__}: {failure}".strip().partition("\n")[0])
