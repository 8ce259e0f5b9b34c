"""One line of progress on standard error, which terminals and notebooks redraw in place."""

import shutil
import sys
import time

_PATIENCE = 0.3  # seconds before anything is shown, so that quick calls leave no trace


class Progress:
    """`wanted=None` means: in a terminal or a notebook."""

    def __init__(self, wanted: bool | None) -> None:
        if wanted is None:
            wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.wanted = wanted
        self._started = time.monotonic()
        self._shown = ""

    def show(self, text: str) -> None:
        """Replaces the line."""
        if not self.wanted or time.monotonic() < self._started + _PATIENCE:
            return
        text = text.partition("\n")[0][: shutil.get_terminal_size().columns - 1]
        if text != self._shown:
            print("\r" + text.ljust(len(self._shown)), end="", file=sys.stderr, flush=True)
            self._shown = text

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            print("\r" + " " * len(self._shown), end="\r", file=sys.stderr, flush=True)
