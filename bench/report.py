#!/usr/bin/env -S python3 -B
"""Measure Meguru, and rewrite the marked tables of docs/performance.md and the chart docs/speed.svg."""

import argparse
import math
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import loopform
import scale
from harness import BENCH, add_meguru_option, argument_of, fastest, milliseconds, output_of, programs, table

PAGE = BENCH.parent / "docs/performance.md"
CHART = PAGE.with_name("speed.svg")
SUITES = ["applications", "core", "control", "algorithms", "idioms", "numeric"]
CONTENDERS = {"meguru": "Meguru", "node": "Node", "bun": "Bun", "luajit": "LuaJIT", "cc": "C", "ocamlopt": "OCaml"}
COLLATZ_STARTS = 3_000_000
SAMPLE_NANOSECONDS = 100_000

Options = argparse.Namespace


class Race(NamedTuple):
    """One line of what `compare` prints."""

    program: str
    seconds: dict[str, float]
    mebibytes: dict[str, int]
    speedup: float


def parse_races(output: str) -> list[Race]:
    races = []
    for line in output.splitlines()[:-1]:
        samples = re.findall(r"(\w+) +([\d.]+)s +(\d+)MiB", line)
        seconds = {name: float(value) for name, value, _ in samples}
        mebibytes = {name: int(value) for name, _, value in samples}
        races.append(Race(line.split()[0], seconds, mebibytes, float(re.findall(r"speed-up ([\d.]+)x", line)[0])))
    return races


def race_table(races: list[Race]) -> str:
    names = [name for name in CONTENDERS if all(name in race.seconds for race in races)]
    rows = [
        [race.program, *(f"{race.seconds[name] * 1000:.0f}" for name in names), f"{race.speedup:.2f}x"]
        + [str(race.mebibytes[name]) for name in ("meguru", "node")]
        for race in races
    ]
    return table(["Program", *(f"{CONTENDERS[name]}, ms" for name in names), "Speed-up", "MiB", "Node's MiB"], rows)


def summary(races: list[Race]) -> str:
    mean = geometric_mean(race.speedup for race in races)
    worst = min(races, key=lambda race: race.speedup)
    return f"The geometric mean is **{mean:.2f}x**, and the least is {worst.speedup:.2f}x ({worst.program})."


def run_races(options: Options, *arguments: str) -> list[Race]:
    command = [str(BENCH / "compare"), "--meguru", options.meguru, "--runs", str(options.runs)]
    return parse_races(output_of([*command, *arguments]))


def compare(suite: str, options: Options, *flags: str) -> str:
    races = run_races(options, *flags, suite)
    return f"{race_table(races)}\n\n{summary(races)}"


def against_c(options: Options) -> str:
    """Time built executables of each program that has a C twin."""
    builds = [[], ["--release"], ["--release", "--cpu", "native"]]
    rows = []
    ratios = []
    for folder in (folder for folder in programs(*SUITES) if (folder / "main.c").exists()):
        with tempfile.TemporaryDirectory() as scratch:
            makers = [
                ["cc", "-O2", "main.c", "-lm"],
                *([options.meguru, "build", *flags, "main.hako"] for flags in builds),
            ]
            commands = [[f"{scratch}/{number}", str(argument_of(folder))] for number in range(len(makers))]
            for maker, command in zip(makers, commands, strict=True):
                output_of([*maker, "-o", command[0]], folder)
                if output_of(command, folder) != (folder / "expected").read_text():
                    sys.exit(f"{folder.name} prints something else after {' '.join(maker)}")
            twin, *own = fastest(commands, folder, options.runs)
        ratios.append([seconds / twin for seconds in own])
        rows.append([folder.name, milliseconds(twin), *(f"{ratio:.2f}" for ratio in ratios[-1])])
    means = [f"**{geometric_mean(column):.2f}**" for column in zip(*ratios, strict=True)]
    heads = ["Program", "C, ms", "Default", "`--release`", "With `--cpu native`"]
    return table(heads, [*rows, ["**Geometric mean**", "", *means]])


def machine(_: Options) -> str:
    cpu = dict(re.findall(r"^\s*(.+?): +(.*)$", output_of(["env", "LC_ALL=C", "lscpu"]), re.MULTILINE))
    hardware = f"{cpu['CPU(s)']} cores of {cpu['Model name']}"
    if "CPU family" in cpu:
        hardware += f" (family {cpu['CPU family']}, model {cpu['Model']})"
    if "Hypervisor vendor" in cpu:
        hardware += f" under {cpu['Hypervisor vendor']}"
    tools = [
        f"Node {output_of(['node', '--version']).strip()}",
        f"Bun {output_of(['bun', '--version']).strip()}",
        output_of(["luajit", "-v"]).split(" --")[0],
        output_of(["cc", "--version"]).splitlines()[0],
    ]
    return f"- Hardware: {hardware}, {cpu['Architecture']}.\n- Peers: {', '.join(tools)}."


def startup(options: Options) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "hello.hako").write_text('print("hello")\n')
        (folder / "hello.js").write_text('console.log("hello")\n')
        (folder / "hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
        output_of([options.meguru, "build", "hello.hako", "-o", "built"], folder)
        output_of(["cc", "-O2", "hello.c", "-o", "twin"], folder)
        compiling = [options.meguru, "--no-cache", "hello.hako"]
        commands = [compiling, ["node", "hello.js"], ["bun", "hello.js"], ["./built"], ["./twin"]]
        times = fastest(commands, folder, 10 * options.runs)
    heads = ["Program", "`meguru run`, ms", "Node, ms", "Bun, ms", "Built executable, ms", "C, ms"]
    return table(heads, [["Print one line", *map(milliseconds, times)]])


def logs(options: Options) -> str:
    (race,) = parse_races(output_of([BENCH / "logs/run", options.meguru, str(options.megabytes)]))
    return race_table([race._replace(program=f"{options.megabytes:,} MB of log")])


def worlds(options: Options) -> str:
    commands = [[options.meguru, "worlds/main.hako", str(COLLATZ_STARTS), count] for count in ("1", "2")]
    if len({output_of(command) for command in commands}) != 1:
        sys.exit("one world and two give different results")
    one, two = fastest(commands, BENCH, options.runs)
    row = [f"{COLLATZ_STARTS:,} Collatz sequences", milliseconds(one), milliseconds(two), f"{one / two:.2f}x"]
    return table(["Job", "One world, ms", "Two worlds, ms", "Speed-up"], [row])


def sample(meguru: str, folder: Path, argument: int) -> Counter[str]:
    """Count the CPU samples of one run in generated code, in the kernel, and in Meguru with its libraries."""
    with tempfile.TemporaryDirectory() as scratch:
        data = f"{scratch}/perf.data"
        record = ["perf", "record", "-q", "--no-buildid", "-e", "cpu-clock", "-c", str(SAMPLE_NANOSECONDS), "-o", data]
        output_of([*record, meguru, "--no-cache", "main.hako", str(argument)], folder)
        report = output_of(["perf", "report", "-q", "--stdio", "--fields", "sample,dso", "--sort", "dso", "-i", data])
    counts: Counter[str] = Counter()
    for count, dso in re.findall(r"^ *(\d+) +(\S+)", report, re.MULTILINE):
        counts["generated" if dso == "[JIT]" else "kernel" if dso.startswith("[kernel") else "meguru"] += int(count)
    return counts


def profile(options: Options) -> str:
    rows = []
    for folder in programs("core", "control"):
        idle = sample(options.meguru, folder, 0)
        work = sample(options.meguru, folder, argument_of(folder)) - idle
        shares = [work["generated"], work["meguru"], work["kernel"], idle.total()]
        rows.append([folder.name, *(f"{share / sum(shares):.0%}" for share in shares)])
    return table(["Program", "Generated code", "Runtime", "Kernel", "Compiling and start-up"], rows)


PARTS: dict[str, Callable[[Options], str]] = {
    "machine": machine,
    **{suite: partial(compare, suite) for suite in SUITES},
    "release": against_c,
    "release-applications": lambda options: compare("applications", options, "--release"),
    "startup": startup,
    "scale": lambda options: scale.evaluate(options.meguru, options.lines, min(options.runs, 2)),
    "logs": logs,
    "worlds": worlds,
    "profile": profile,
    "loopform": lambda options: loopform.evaluate(options.meguru, options.runs),
}


def span_of(page: str, part: str) -> slice:
    opening = f"<!-- {part} -->\n"
    start = page.index(opening) + len(opening)
    return slice(start, page.index("<!-- end -->", start))


def chart(page: str) -> str:
    """Drawn from the page, so that it also shows the suites that this run left alone."""
    pattern = re.compile(r"^\| (\w+) \|.* ([\d.]+)x \|", re.MULTILINE)
    suites = {suite: rows for suite in SUITES if (rows := pattern.findall(page[span_of(page, suite)]))}
    powers = [math.log2(float(speedup)) for rows in suites.values() for _, speedup in rows]
    least, most = math.floor(min([-1.0, *powers])), math.ceil(max([1.0, *powers]))
    width, left, right, row_height = 720, 170, 660, 18

    def x_of(speedup: float) -> int:
        return round(left + (math.log2(speedup) - least) / (most - least) * (right - left))

    def label(x: int, y: int, text: str, attributes: str = "") -> str:
        return f'<text x="{x}" y="{y}"{attributes}>{text}</text>'

    marks = [label(10, 20, "Speed-up over the fastest JIT in each table, compile time included (log scale)")]
    y = 30
    for suite, rows in suites.items():
        y += row_height + 6
        marks.append(label(10, y, suite, ' font-weight="bold"'))
        for program, text in rows:
            y += row_height
            start, end = sorted((x_of(1), x_of(float(text))))
            colour = "#2f6fb3" if float(text) >= 1 else "#c8553d"
            marks.append(f'<rect x="{start}" y="{y - 11}" width="{end - start}" height="13" fill="{colour}"/>')
            marks += [label(20, y, program), label(end + 5, y, f"{text}x")]
    grid = []
    for power in range(least, most + 1):
        x = x_of(2**power)
        grid.append(f'<path d="M{x} 40V{y + 8}" stroke="{"#ddd" if power else "#555"}"/>')
        grid.append(label(x, y + 24, f"{2**power:g}x", ' text-anchor="middle"'))
    size = f'width="{width}" height="{y + 34}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *grid, *marks, "</svg>\n"])


def publish(part: str, body: str) -> None:
    page = PAGE.read_text()
    span = span_of(page, part)
    page = page[: span.start] + body + page[span.stop :]
    PAGE.write_text(page)
    CHART.write_text(chart(page))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_meguru_option(parser)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", nargs="+", choices=PARTS, default=[*PARTS], metavar="PART", help=", ".join(PARTS))
    scope.add_argument("--suites", dest="only", action="store_const", const=SUITES, help=f"only {', '.join(SUITES)}")
    parser.add_argument("--print", action="store_true", help="print the Markdown, and change no file")
    parser.add_argument("--runs", type=int, default=5, help="keep the best of this many runs (default 5)")
    parser.add_argument("--megabytes", type=int, default=1000, help="the size of the log (default 1000)")
    parser.add_argument("--lines", type=int, default=100_000, help="the size of the code base (default 100000)")
    options = parser.parse_args()
    # `compare` skips a peer that is missing, which would quietly raise the speed-ups.
    needed = [options.meguru, "node", "bun", "luajit", "cc", *(["perf"] if "profile" in options.only else [])]
    if missing := [tool for tool in needed if not shutil.which(tool)]:
        parser.error(f"not found: {', '.join(missing)}")
    for part in options.only:
        start = time.perf_counter()
        body = f"\n{PARTS[part](options)}\n\n"
        print(f"<!-- {part} -->\n{body}<!-- end -->\n", flush=True)
        print(f"{part} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
        if not options.print:
            publish(part, body)


if __name__ == "__main__":
    main()
