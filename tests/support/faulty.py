"""The real command, with a clock that a file sets, or killed at its Nth step.

Run as `python -m tests.support.faulty ARGUMENTS`. A step is a call to the hub, or a transaction,
copy or rewrite of a store.
"""

import itertools
import os
import signal
from datetime import timedelta
from pathlib import Path


def _follow_clock(offset_file):
    from memsteward_syncd.home import clock

    now = clock.now
    clock.now = lambda: now() + timedelta(seconds=float(offset_file.read_text()))


def _die_at(step):
    from memsteward_syncd.hub.connection import HubConnection
    from memsteward_syncd.store.database import Store

    steps = itertools.count(1)

    def counted(method):
        def call(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(*arguments, **options)

        return call

    HubConnection.call = counted(HubConnection.call)
    for name in ("transaction", "copy_to", "scrub"):
        setattr(Store, name, counted(getattr(Store, name)))


if __name__ == "__main__":
    from memsteward_syncd.cli.app import main

    _follow_clock(Path(os.environ["FAULTY_CLOCK"]))
    _die_at(int(os.environ.get("FAULTY_STEP", 0)))
    main()
