"""Runs clang-tidy on every source of a build, and remembers which inputs passed.

usage: tidy.py BUILD_DIR [SOURCE...]

A source is checked again only when it, a project header that it includes, the checks or the pinned
packages change: a LibTorch source takes clang-tidy half a minute.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "cleanfold-tidy"


def with_project_headers(source: Path) -> set[Path]:
    found, queue = set(), [source]
    while queue:
        file = queue.pop()
        if file not in found and file.exists():
            found.add(file)
            queue += [ROOT / name for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)]
    return found


def clang_flags(command: str) -> list[str]:
    """GCC's command without what clang cannot use: the precompiled header and the output."""
    compiler, *words = shlex.split(
        re.sub(r" (-include \S+cmake_pch\S+|-Winvalid-pch|-o \S+|-c \S+)", "", command)
    )
    prefix = Path(compiler).parent.parent
    target = next(prefix.glob("*-conda-linux-gnu"))
    return [
        *words,
        f"--target={target.name}",
        f"--gcc-toolchain={prefix}",
        f"--sysroot={target}/sysroot",
        "-isystem",
        f"{prefix}/include",
    ]


def check(entry: dict[str, str]) -> bool:
    source = Path(entry["file"])
    inputs = [ROOT / ".clang-tidy", Path(__file__), *sorted((ROOT / "env").glob("*.txt")), source]
    inputs += sorted(with_project_headers(source))
    stamp = PASSED / hashlib.sha256(b"\0".join(file.read_bytes() for file in inputs)).hexdigest()
    if stamp.exists():
        return True
    command = [
        str(ROOT / ".env/lint/bin/clang-tidy"),
        "--quiet",
        str(source),
        "--",
        *clang_flags(entry["command"]),
    ]
    result = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True, check=False)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(build: str, *only: str) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    sources = [e for e in entries if "cmake_pch" not in e["file"] and e["file"].endswith(only or ".cpp")]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(check, sources)).count(False)
    print(f"clang-tidy: {failed} of {len(sources)} sources have findings")
    return 1 if failed or not sources else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
