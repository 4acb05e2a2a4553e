"""Each benchmark runs as `python -m tests.benchmarks.NAME`, and so passes through here first."""

import signal
import sys
import time

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _unwind(number, _):
    """Postgres outlives its parent, so it must be stopped, and nothing may cut that short."""
    for stop in _STOPS:
        signal.signal(stop, lambda *_: None)
    print("Interrupted. Stopping the servers ...", file=sys.stderr)
    raise SystemExit(128 + number)


# Python sets this while it looks for the module. Tests that import a corpus are left alone.
if sys.argv[0] == "-m":
    for stop in _STOPS:
        signal.signal(stop, _unwind)
    sys.stdout.reconfigure(line_buffering=True)
    print(f"\n=== {time.strftime('%H:%M:%S')} {' '.join(sys.orig_argv[2:])}")
