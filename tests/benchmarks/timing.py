"""Times several subjects in turns, so that a busy machine slows them all alike."""

import sys
import time
from statistics import median, quantiles

WARM_UP = 10
TURN = 10


def progress(message):
    print(f"{time.strftime('%H:%M:%S')} {message} ...", file=sys.stderr, flush=True)


def interleaved(subjects, inputs):
    """Call each subject on each input, print a table, and return the medians in milliseconds."""
    times = {name: [] for name in subjects}
    for subject in subjects.values():
        for given in inputs[-WARM_UP:]:
            subject(given)
    for start in range(0, len(inputs), TURN):
        for name, subject in subjects.items():
            for given in inputs[start : start + TURN]:
                began = time.perf_counter()
                subject(given)
                times[name].append((time.perf_counter() - began) * 1000)
    print(f"\n{'':28}  p50 ms   p95 ms")
    for name, taken in times.items():
        print(f"{name:28}{median(taken):8.2f} {quantiles(taken, n=20)[-1]:8.2f}")
    return {name: median(taken) for name, taken in times.items()}
