"""What the measuring scripts share."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

BENCH = Path(__file__).resolve().parent


def add_meguru_option(parser: argparse.ArgumentParser) -> None:
    def locate(name: str) -> str:
        return os.path.abspath(shutil.which(name) or name)

    parser.add_argument("--meguru", type=locate, default="target/release/meguru", metavar="BIN")


def programs(*suites: str) -> list[Path]:
    return [source.parent for suite in suites for source in sorted((BENCH / suite).glob("*/main.hako"))]


def argument_of(folder: Path) -> int:
    return int((folder / "arg").read_text())


def output_of(command: Sequence[str | Path], folder: Path = BENCH) -> str:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{' '.join(map(str, command))} exited with {done.returncode}")
    return done.stdout


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Return the wall seconds and the peak RSS in MiB."""
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{' '.join(command)} exited with {child.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def fastest(commands: list[list[str]], folder: Path, runs: int) -> list[float]:
    """The least wall seconds of each command. They take turns, so that a busy spell hits them all."""
    rounds = [[measure(command, folder)[0] for command in commands] for _ in range(runs)]
    return [min(times) for times in zip(*rounds, strict=True)]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.02 else 0}f}"


def table(heads: list[str], rows: list[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(heads) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, rule, *rows])
