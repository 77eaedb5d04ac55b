"""`make fuzz`: builds the compiled loops with AddressSanitizer, and runs the checks. It needs Linux and GCC."""

import argparse
import os
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import bucketload.compiled
import hatch_build

SANITIZERS = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def build_and_start_again():
    """The sanitizer must be in a process from its start."""
    runtimes = [
        subprocess.check_output(["cc", f"-print-file-name={it}"], text=True).strip()
        for it in ("libasan.so", "libstdc++.so")
    ]
    environment = {
        "LD_PRELOAD": " ".join(runtimes),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python frees little when it exits.
        "PYTHONMALLOC": "malloc",
        "ARROW_DEFAULT_MEMORY_POOL": "system",
    }
    with TemporaryDirectory() as folder:
        hatch_build.compile_loops(Path(folder, hatch_build.LIBRARY_NAME), SANITIZERS)
        command = [sys.executable, "-m", "tests.fuzz", *sys.argv[1:], "--built-in", folder]
        return subprocess.run(command, env=os.environ | environment).returncode


def fuzz(folder, seed, seconds):
    bucketload.compiled.__path__.insert(0, folder)
    from tests.fuzz.checks import CHECKS, loops

    assert loops.__file__.startswith(folder)
    deadline, number, compiled = time.monotonic() + seconds, 0, Counter()
    while time.monotonic() < deadline:
        number += 1
        for check in CHECKS:
            try:
                compiled[check.__name__] += check(random.Random(f"{seed} {number}"))
            except BaseException:
                print(f'failed: {check.__name__}(random.Random("{seed} {number}"))')
                raise
    print(f"{number:,} inputs for each check passed. The compiled loops took {dict(compiled)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--built-in", help=argparse.SUPPRESS)
    options = parser.parse_args()
    sys.exit(
        fuzz(options.built_in, options.seed, options.seconds) if options.built_in else build_and_start_again()
    )
