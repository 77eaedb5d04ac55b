"""Compiles `bucketload.compiled.loops` whenever the package is built. Without a C compiler, it brings Zig's."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = Path(__file__).parent / "loader_image/bucketload/compiled/loops.pyx"
LIBRARY_NAME = f"loops{sysconfig.get_config_var('EXT_SUFFIX')}"
# A call copies each of its checked views, which takes longer than most of the functions do.
_ALWAYS_INLINE = "-DCYTHON_INLINE=inline __attribute__((always_inline))"


class CompileLoops(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if _own_compiler() else ["ziglang>=0.15"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()
        if version == "editable":
            compile_loops(SOURCE.with_name(LIBRARY_NAME))
            return
        compile_loops(library := Path(self._folder.name, LIBRARY_NAME))
        build_data["force_include"][str(library)] = f"bucketload/compiled/{LIBRARY_NAME}"
        build_data |= {"pure_python": False, "infer_tag": True}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()


def compile_loops(library: Path, options: Sequence[str] = ("-O2", "-s")) -> None:
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        sys.exit(f"bucketload needs Python's headers in {headers}. On Debian, install libpython3-dev")
    # Zig would otherwise use all that this processor can do, and an image may run on another.
    compiler = _own_compiler() or [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"]
    linking = ["-bundle", "-undefined", "dynamic_lookup"] if sys.platform == "darwin" else ["-shared"]
    with TemporaryDirectory() as folder:
        generated, built = Path(folder, "loops.c"), Path(folder, LIBRARY_NAME)
        subprocess.run([sys.executable, "-m", "cython", SOURCE, "-o", generated], check=True)
        subprocess.run(
            [
                *compiler,
                *linking,
                "-fPIC",
                "-fwrapv",
                "-DNDEBUG",
                _ALWAYS_INLINE,
                *options,
                f"-I{headers}",
                generated,
                "-o",
                built,
            ],
            check=True,
            env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder},
        )
        library.unlink(missing_ok=True)  # Writing over it would crash a process that has it loaded.
        shutil.move(built, library)


def _own_compiler() -> list[str] | None:
    command = shlex.split(os.environ.get("CC") or "cc")
    return command if shutil.which(command[0]) else None
