"""A long fit's progress on standard error."""

import sys
import time


class ProgressLine:
    """One live line on a terminal and in a notebook, and a plain line now and then in a log."""

    _LOG_SECONDS = 30.0

    def __init__(self) -> None:
        self._width = 0
        self._next_log = 0.0

    def __call__(self, line: str) -> None:
        if sys.stderr is None:
            return
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() >= self._next_log:
            self._next_log = time.monotonic() + self._LOG_SECONDS
            print(f"pairfuse: {line}", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
