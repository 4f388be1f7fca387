"""Builds the targets with clang's libFuzzer, ASan and UBSan in build-fuzz/, and runs each.

corpus/TARGET.txt has an input on each line, with backslash escapes.  Add any that finds a bug.
"""

import argparse
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = sorted(path.stem for path in (HERE / "corpus").glob("*.txt"))
# GLib's warnings end in SIGTRAP; libFuzzer saves the input only if ASan catches that.
ENVIRONMENT = {
    "G_DEBUG": "fatal-warnings",
    "G_SLICE": "always-malloc",
    "ASAN_OPTIONS": "handle_sigtrap=1",
}


def unpack(target: str, folder: Path) -> list[Path]:
    paths = []
    for number, line in enumerate((HERE / f"corpus/{target}.txt").read_bytes().splitlines(), 1):
        paths.append(folder / f"line-{number}")
        paths[-1].write_bytes(line.decode("unicode_escape").encode("latin-1"))
    return paths


def build(folder: Path, targets: list[str]) -> None:
    if not (folder / "Makefile").exists():
        folder.mkdir(exist_ok=True)
        flags = ["--enable-sanitizers", "CC=clang", "CFLAGS=-O1 -g -fsanitize=fuzzer-no-link"]
        subprocess.run([HERE / "../../configure", "--quiet", *flags], cwd=folder, check=True)
    programs = [f"tests/fuzz/fuzz-{target}" for target in targets]
    subprocess.run(["make", "-sj2", "LDFLAGS=-fsanitize=fuzzer", *programs], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("targets", nargs="*", default=TARGETS)
    arguments = parser.parse_args()
    folder = HERE.parent.parent / "build-fuzz"
    build(folder, arguments.targets)
    for target in arguments.targets:
        corpus = folder / f"corpus-{target}"
        corpus.mkdir(exist_ok=True)
        unpack(target, corpus)
        limits = [f"-max_total_time={arguments.seconds}", "-max_len=4096", "-timeout=20"]
        subprocess.run(
            [f"tests/fuzz/fuzz-{target}", *limits, f"-artifact_prefix={target}-", corpus],
            cwd=folder,
            env={**os.environ, **ENVIRONMENT},
            check=True,
        )


if __name__ == "__main__":
    main()
