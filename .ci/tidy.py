"""Runs clang-tidy on every source of a build, and remembers which inputs passed.

usage: tidy.py BUILD_DIR [SOURCE...]

It takes the build's own units, of which most are a folder's sources. With SOURCE, only those that hold one.
A unit is checked again only when a project file that it includes, the checks or the pinned packages
change. Each of the build's precompiled headers is compiled for clang too, which saves two thirds of the time.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".env/lint/bin"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "cleanfold-tidy"


def with_includes(source: Path) -> set[Path]:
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


def stamp_of(entry: dict[str, str]) -> Path:
    source = Path(entry["file"])
    inputs = [ROOT / ".clang-tidy", Path(__file__), *sorted((ROOT / "env").glob("*.txt")), source]
    inputs += sorted(with_includes(source))
    return PASSED / hashlib.sha256(b"\0".join(file.read_bytes() for file in inputs)).hexdigest()


def header_of(entry: dict[str, str]) -> str:
    found = re.search(r" -include (\S+cmake_pch\S+)", entry["command"])
    return found[1] if found else ""


def precompile(entry: dict[str, str], target: Path) -> Path:
    """`entry` is GCC's own command for the header."""
    command = [str(TOOLS / "clang-22"), "--driver-mode=g++", *clang_flags(entry["command"]), "-w"]
    command += ["-fpch-instantiate-templates", "-x", "c++-header", header_of(entry), "-o", str(target)]
    subprocess.run(command, cwd=entry["directory"], check=True)
    return target


def check(entry: dict[str, str], precompiled: Path | None) -> bool:
    command = [str(TOOLS / "clang-tidy"), "--quiet", entry["file"], "--", *clang_flags(entry["command"])]
    command += ["-include-pch", str(precompiled)] if precompiled else []
    result = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True, check=False)
    if result.returncode == 0:
        stamp_of(entry).touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(build: str, *only: str) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    sources = [
        e
        for e in entries
        if not re.search("cmake_pch|precompiled.cpp", e["file"])
        and any(file.name.endswith(only or ".cpp") for file in with_includes(Path(e["file"])))
    ]
    changed = [e for e in sources if not stamp_of(e).exists()]
    makers = {header_of(e): e for e in entries if "cmake_pch" in e["file"]}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        headers = sorted({header_of(e) for e in changed} - {""})
        targets = [Path(folder, f"{i}.pch") for i in range(len(headers))]
        made = dict(zip(headers, pool.map(precompile, [makers[h] for h in headers], targets), strict=True))
        failed = list(pool.map(check, changed, [made.get(header_of(e)) for e in changed])).count(False)
    print(f"clang-tidy: {failed} of {len(sources)} units have findings")
    return 1 if failed or not sources else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
