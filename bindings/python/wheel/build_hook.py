"""Builds the command with the autotools, and adds its installation to the wheel as `_cofactor`."""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ADVICE = """`{}` failed. Building from source needs the packages in docs/install.md;
on Debian or Ubuntu, ./quickstart installs them."""


def run(*words: str | Path, folder: Path) -> None:
    try:
        subprocess.run(words, cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(ADVICE.format(words[0])) from None


class Autotools(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.temporary = tempfile.TemporaryDirectory(prefix="cofactor-wheel-")
        source, build = Path(self.root), Path(self.temporary.name)
        if not (source / "configure").exists():
            run("autoreconf", "--install", folder=source)
        options = ["--quiet", "--enable-bundle", "--without-mpi", "--disable-dependency-tracking"]
        flags = "CFLAGS=" + os.environ.get("CFLAGS", "-O2")
        run(source / "configure", *options, "--prefix=/cofactor", flags, folder=build)
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        run("make", "--silent", jobs, "install-strip", f"DESTDIR={build}/staged", folder=build)

        prefix = build / "staged/cofactor"
        parts = ["bin", "include", "share/cofactor"]
        build_data["force_include"] |= {str(prefix / part): f"_cofactor/{part}" for part in parts}
        launcher = source / "bindings/python/wheel/launcher.py"
        build_data["force_include"][str(launcher)] = "_cofactor/__init__.py"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.temporary.cleanup()
