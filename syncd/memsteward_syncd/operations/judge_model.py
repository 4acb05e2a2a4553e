"""Fetches the entailment model in the background. Rules decide until it is there."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from memsteward_syncd.host import Host
from memsteward_syncd.models.judging import entailment
from memsteward_syncd.models.judging.settings import JudgeSettings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 3600


def is_warming(host: Host) -> bool:
    """Not while the model cannot be had: nothing is on its way then."""
    wanted = JudgeSettings.load(host.home).provider == "default"
    failure = _failure_note(host)
    resting = failure.exists() and 0 <= time.time() - failure.stat().st_mtime < _RETRY_SECONDS
    return wanted and not resting and not entailment.model_folder().exists()


def fetch(host: Host, interrupted: Callable[[], bool]) -> None:
    """In a process of its own, since converting it takes more memory than the daemon may keep."""
    if not is_warming(host):
        return
    log.info("Fetching %s to judge conflicts. Rules decide meanwhile.", entailment.MODEL)
    command = [sys.executable, "-m", entailment.__name__]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        while True:
            try:
                said = child.communicate(timeout=0.2)[1].decode(errors="replace").strip()
                break
            except subprocess.TimeoutExpired:
                if interrupted():
                    child.kill()
                    return
    if child.returncode:
        _failure_note(host).touch(0o600)
        cause = said.rpartition("\n")[2]
        log.warning("Judging by rules, and fetching the model again in an hour: %s", cause)


def _failure_note(host: Host) -> Path:
    return host.home.folder("run") / "judge-model-failed"
