#!/usr/bin/env -S python3 -B
"""Compare each benchmark compiled through LoopForm with the same under --no-loop-signal-ir, as Markdown tables."""

import argparse
import re
from pathlib import Path
from statistics import geometric_mean

from harness import add_meguru_option, argument_of, fastest, milliseconds, output_of, programs, table

MODES: tuple[list[str], ...] = ([], ["--no-loop-signal-ir"])
NATIVE, LLVM, VM = ["--backend", "native"], ["--release"], ["--backend", "vm"]
VM_SHARE = 100  # the VM gets this many times less work
VM_ARGUMENTS = {"binary_trees": 10}  # a depth, which the work is exponential in


def shape(mir: str) -> tuple[int, int, int]:
    """Count the blocks, branches and block parameters. An entry block's parameters are its function's."""
    blocks = re.findall(r"^b\d+\(", mir, re.MULTILINE)
    branches = re.findall(r"^  (?:Branch|Invoke) ", mir, re.MULTILINE)
    parameters = re.findall(r"^  .*\nb\d+\((.*)\):", mir, re.MULTILINE)
    return len(blocks), len(branches), sum(names.count("v") for names in parameters)


def resume_instructions(mir: str) -> int:
    """Every program has the `resume` of `<start>`, so that one is left out."""
    bodies = re.findall(r"^fn (?!<start>).*\.resume:\n((?:.+\n)+)", mir, re.MULTILINE)
    return sum(map(instructions, bodies))


def instructions(mir: str) -> int:
    return mir.count("\n  ")


def structure(meguru: str, folders: list[Path]) -> str:
    rows = []
    for folder in folders:
        mirs = [output_of([meguru, "emit", "mir", *mode, "main.hako"], folder) for mode in MODES]
        assemblies = {output_of([meguru, "emit", "asm", *mode, "main.hako"], folder) for mode in MODES}
        explanation = output_of([meguru, "explain", "main.hako"], folder)
        folded, kept = re.findall(r"^regions .*: (\d+)$", explanation, re.MULTILINE)
        counts = [f"{through} / {direct}" for through, direct in zip(*map(shape, mirs), strict=True)]
        same = "yes" if len(assemblies) == 1 else "no"
        resumed = f"{resume_instructions(mirs[0])} of {instructions(mirs[0])}"
        rows.append([folder.name, *counts, same, folded, kept, resumed])
    heads = ["Blocks", "Branches", "Block parameters", "Same assembly", "Folded", "Kept a signal", "In `.resume`"]
    return table(["Program", *heads], rows)


def timings(meguru: str, folders: list[Path], runs: int) -> str:
    rows = []
    ratios = []
    for folder in folders:
        full = argument_of(folder)
        small = VM_ARGUMENTS.get(folder.name, max(1, full // VM_SHARE))
        pairs = []
        for backend, size in ((NATIVE, 0), (NATIVE, full), (LLVM, 0), (LLVM, full), (VM, 0), (VM, small)):
            commands = [[meguru, "run", "--no-cache", *backend, *mode, "main.hako", str(size)] for mode in MODES]
            pairs.append(fastest(commands, folder, runs if size else 3 * runs))
        rows.append([folder.name, *(" / ".join(map(milliseconds, pair)) for pair in pairs)])
        ratios.append([through / direct for through, direct in pairs])
    means = [f"{geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True)]
    heads = ["Program", *(f"{name} {step}, ms" for name in ("Native", "LLVM", "VM") for step in ("compile", "run"))]
    return table(heads, [*rows, ["**With over without**", *means]])


def evaluate(meguru: str, runs: int) -> str:
    folders = programs("core", "control")
    return f"{structure(meguru, folders)}\n\n{timings(meguru, folders, runs)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_meguru_option(parser)
    parser.add_argument("--runs", type=int, default=3, help="keep the best of this many runs")
    options = parser.parse_args()
    print(evaluate(options.meguru, options.runs))


if __name__ == "__main__":
    main()
