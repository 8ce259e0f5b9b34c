"""Runs the command, and turns what it says into progress, warnings and errors."""

import inspect
import os
import re
import shutil
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ._progress import Progress


class Error(Exception):
    """A fault in the model, the data or the run, with the command's message."""


class CofactorWarning(UserWarning):
    """A warning from the command."""


# The command's own messages, and the compiler's, whose further lines are indented.
_SEVERITY = re.compile(r"(?:cofactor: |.+:\d+:\d+: )?(error|warning): ")

# The bar is redrawn in place: each state follows this, and ends where the next begins.
_CLEAR = "\r\x1b[K"


def program() -> tuple[str, dict[str, str]]:
    """The command and its environment: the one in the wheel, or else the one on the PATH."""
    try:
        import _cofactor
    except ImportError:
        found = shutil.which("cofactor")
        if found is None:
            raise Error(
                "the cofactor command is not on the PATH; install the package with pip, which "
                "brings it along"
            ) from None
        return found, dict(os.environ)
    return _cofactor.COMMAND, _cofactor.environment()


def warn(message: str) -> None:
    """Warns, pointing at the first line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CofactorWarning, stacklevel=level)


def _with_keywords(message: str) -> str:
    """Adds how the options that a message advises are spelt here."""
    options = dict.fromkeys(re.findall(r"(?<![\w-])--([a-z][a-z-]+)", message))
    spelt = [f"--{o} is {o.replace('-', '_')}=" for o in options if o not in ("help", "set")]
    return f"{message}\n(In Python, {', '.join(spelt)})" if spelt else message


@dataclass
class Outcome:
    """What a run of the command printed."""

    output: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    interrupted: bool = False
    _last: list[str] | None = None

    def hear(self, line: str) -> None:
        """Files a line of standard error."""
        severity = _SEVERITY.match(line)
        if self.errors or (severity and severity[1] == "error"):
            self.errors.append(line.removeprefix("cofactor: error: "))
        elif self._last and line.startswith(" "):
            self._last[-1] += "\n" + line
        elif line:
            self._last = self.warnings if severity else self.notes
            self._last.append(line.removeprefix("cofactor: warning: "))


def _listen(
    child: "subprocess.Popen[bytes]",
    outcome: Outcome,
    tidy: Callable[[str], str],
    progress: Progress,
) -> None:
    """Reads standard error until the child has ended. Ctrl-C asks it to stop; a second insists."""
    assert child.stderr
    pending = b""
    while child.returncode is None:
        try:
            piece = os.read(child.stderr.fileno(), 1 << 16)
            *lines, pending = (pending + piece).split(b"\n")
            for line in lines:
                outcome.hear(tidy(line.decode(errors="replace").rpartition(_CLEAR)[2]))
            pending = pending[max(pending.rfind(b"\r"), 0) :]
            bar = pending.decode(errors="replace").rpartition(_CLEAR)[2]
            if bar or (lines and outcome.notes):
                progress.show(bar or outcome.notes[-1])
            if not piece:
                child.wait()
        except KeyboardInterrupt:
            if outcome.interrupted:
                raise
            outcome.interrupted = True
            child.send_signal(signal.SIGINT)


def run(
    words: Sequence[str], tidy: Callable[[str], str] = str, progress: bool | None = False
) -> Outcome:
    """Runs ``cofactor WORDS...``. `tidy` rewrites each line of its messages.

    After Ctrl-C it returns, with `interrupted` set, so that the caller can keep what was saved.
    """
    command, environment = program()
    outcome = Outcome()
    with tempfile.TemporaryFile() as output, Progress(progress) as display:
        environment["COFACTOR_BAR"] = str(int(display.wanted))
        with subprocess.Popen(
            [command, *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment,
        ) as child:
            try:
                _listen(child, outcome, tidy, display)
            finally:
                child.kill()
        output.seek(0)
        outcome.output = output.read().decode(errors="replace")
    outcome.interrupted |= child.returncode in (130, -signal.SIGINT)
    for message in outcome.warnings:
        warn(_with_keywords(message))
    if child.returncode < 0 and not outcome.interrupted:
        raise Error(f"the cofactor command was ended: {signal.strsignal(-child.returncode)}")
    if child.returncode != 0 and not outcome.interrupted:
        raise Error(_with_keywords("\n".join(outcome.errors or outcome.notes).rstrip()))
    return outcome
