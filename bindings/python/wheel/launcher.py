"""The cofactor command as the wheel carries it. It imports little, so that it starts quickly."""

import importlib.util
import os
import shutil
import signal
import sys

COMMAND = os.path.join(os.path.dirname(__file__), "bin", "cofactor")


def environment() -> dict[str, str]:
    """Names a C compiler in CC: the user's, the machine's, or that of ``cofactor[compiler]``."""
    variables = dict(os.environ)
    if variables.get("CC"):
        return variables
    found = next(filter(shutil.which, ["gcc", "clang", "cc"]), None)
    zig = None if found else importlib.util.find_spec("ziglang")
    if zig and zig.origin:  # by the PATH, since CC is split at spaces
        folders = [*os.get_exec_path(), os.path.dirname(zig.origin)]
        variables["PATH"], found = os.pathsep.join(folders), "zig cc"
    return variables | {"CC": found or "cc"}


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(COMMAND, ["cofactor", *sys.argv[1:]], environment())
