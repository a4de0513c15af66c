"""The one way in which every route on the CPU is timed."""

import time
from collections.abc import Callable

MEASURED_SECONDS = 1.5
# OpenBLAS's threads spin for a while after a call, and would slow whatever is timed next.
SETTLING_SECONDS = 0.3


def time_ms(job: Callable[[], object]) -> float:
    """The best wall-clock time of the runs that fit: other work on a machine only adds time."""
    time.sleep(SETTLING_SECONDS)
    times: list[float] = []
    while sum(times) < MEASURED_SECONDS:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3
