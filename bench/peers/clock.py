"""Timing inside a peer's process."""

import statistics
import time
from collections.abc import Callable

from bench.measure import Run


def median_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """After one call that is not timed, in which a peer may compile."""
    call()
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


class Tracer:
    """Records the best objective so far against the time since it was made."""

    def __init__(self, who: str, offset: float = 0.0) -> None:
        self.who = who
        self.offset = offset
        self.began = time.perf_counter()
        self.trace: list[tuple[float, float]] = []

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.began

    @property
    def best(self) -> float:
        return self.trace[-1][1] if self.trace else float("-inf")

    def record(self, objective: float) -> None:
        self.trace.append((self.seconds, max(self.best, objective + self.offset)))

    def run(self) -> Run:
        return Run(self.who, self.seconds, 0, self.best, self.trace, len(self.trace))
