#!/usr/bin/env -S python3 -B
"""Generate a Hako code base, and time `meguru check` and `meguru run` on a tenth of its size and on all of it."""

import argparse
import random
import tempfile
from pathlib import Path

from harness import add_meguru_option, measure, table

LINES_PER_FILE = 155
WORDS = ["name", "kind", "value", "body", "args", "type", "span", "path", "item", "node", "label", "field"]

# Each step updates `text` from `value`, whose type varies. WORD, NUMBER and MARK are filled in at random.
STEPS = [
    'if value == null {\n  return "WORD"\n}',
    'text = text + "MARK" + value',
    'text = "{\\"WORD\\":" + text.replace("MARK", "_") + "}"',
    'local at = text.indexOf("MARK")\nif at >= 0 {\n  text = text.substring(at + 1) + text.substring(0, at)\n}',
    """local i = 0
local kept = ""
loop(i < text.length()) {
  local ch = text.substring(i, i + 1)
  if ch == "MARK" {
    kept = kept + "-"
  } else if ch != " " {
    kept = kept + ch
  }
  i = i + 1
}
text = kept""",
    """local parts = new ArrayBox()
for part in text.split("MARK") {
  if part.length() > NUMBER { continue }
  parts.push(part.trim())
}
text = parts.join("MARK") + parts.length()""",
    """local fields = %{"WORD" => value, "size" => NUMBER}
fields.set("text", text)
for key in fields.keys() {
  text = key.charAt(0) + fields.get(key) + text.substring(0, NUMBER)
}""",
    """if isType(value, "IntegerBox") {
  value = value % NUMBER + text.length()
} else if isType(value, "StringBox") {
  value = value.length() > NUMBER
} else {
  value = "WORD"
}""",
    """local kind = match value {
  null => "none",
  IntegerBox(n) if n > NUMBER => n - 1,
  StringBox(s) => s.toUpper(),
  _ => NUMBER,
}
text = text + kind""",
    'try {\n  text = text + (value * NUMBER)\n} catch (TypeError e) {\n  text = text + "WORD"\n}',
    'if text.startsWith("WORD") || text.endsWith("MARK") {\n  me.hits = me.hits + 1\n  value = text.byteLength()\n}',
]
RARE_STEPS = [
    'local wrap = fn(part) { "WORD(" + part + ")" + value }\ntext = wrap(text.substring(NUMBER)) + wrap(NUMBER)',
    'text = text.split("MARK").map(fn(part) { part.length() + NUMBER }).join("MARK")',
]
BOX = """box CursorID {
  text, at
  birth(text) {
    me.text = text
    me.at = 0
  }
  skip(mark) {
    loop(me.at < me.text.length() && me.text.charAt(me.at) != mark) { me.at = me.at + 1 }
    return me.text.substring(me.at)
  }
}"""
BOX_STEP = 'local cursor = new CursorID(text)\ntext = cursor.skip("MARK") + cursor.at'
ENUM = "enum TokenID { BlankID, WordID(StringBox), CountID(IntegerBox) }"
ENUM_STEP = """local token = text.length() > NUMBER ? TokenID::WordID(text) : TokenID::CountID(text.length())
text = match token {
  BlankID => "",
  WordID(word) => word.toLower(),
  CountID(count) => "WORD" + count,
}"""


def module_name(index: int) -> str:
    return f"app.group{index // 25}.unit{index}"


def make_method(rng: random.Random, name: str, steps: list[str], callee: str | None) -> list[str]:
    body = ['local text = "" + input']
    for step in rng.sample(steps, rng.randint(2, 4)):
        step = step.replace("WORD", rng.choice(WORDS)).replace("NUMBER", str(rng.randint(2, 40)))
        body += step.replace("MARK", rng.choice(",:;=/|ae")).splitlines()
    if callee:
        body.append(f'if text == "{rng.choice(WORDS)}{rng.randrange(1000)}" {{ return {callee}(value, text.length()) }}')
    body.append(rng.choice(["return text.substring(0, 60)"] * 3 + ["return text.length() > 50 ? text.length() : text"]))
    return [f"  {name}(input, value) {{", *(f"    {line}" for line in body), "  }"]


def make_module(rng: random.Random, index: int, count: int) -> list[str]:
    """Modules form a tree of `run` calls, with further calls across it to later modules."""
    children = list(range(4 * index + 1, min(4 * index + 5, count)))
    helpers = rng.sample(range(index + 1, count), min(2, count - index - 1))
    lines = [f"using {module_name(other)} as Unit{other}" for other in sorted({*children, *helpers})]
    steps = STEPS + (RARE_STEPS if rng.random() < 0.3 else [])
    for declaration, step in ((BOX, BOX_STEP), (ENUM, ENUM_STEP)):
        if rng.random() < 0.2:
            lines += ["", *declaration.replace("ID", str(index)).splitlines()]
            steps.append(step.replace("ID", str(index)))
    lines += ["", f"static box Unit{index}Box {{", "  hits = 0"]
    methods: list[str] = []
    while len(lines) + len(methods) + len(children) < LINES_PER_FILE - 5:
        callees = [None, *(f"Unit{other}.convert" for other in helpers), *(f"me.{name}" for name in methods[-1:])]
        methods.append(f"{rng.choice(WORDS)}Step{len(methods)}" if methods else "convert")
        lines += make_method(rng, methods[-1], steps, rng.choice(callees))
    values = ["null", "7", "2.5", "true", '"a,b:c"', "input", "[1, input]"]
    lines += ["  run(input) {", "    local result = input"]
    lines += [f"    result = me.{name}(result, {rng.choice(values)})" for name in methods]
    lines += ['    local total = ("" + result).length() + me.hits']
    lines += [f"    total = total + Unit{child}.run(result)" for child in children]
    return [*lines, "    return total", "  }", "}"]


def generate(root: Path, size: int, seed: int) -> tuple[int, int]:
    """Write a project of about `size` lines, and return its numbers of lines and files."""
    rng = random.Random(seed)
    count = max(1, size // (LINES_PER_FILE + 12))
    files = {module_name(index).replace(".", "/"): make_module(rng, index, count) for index in range(count)}
    files["main"] = [f"using {module_name(0)} as Unit0", "", 'function main() { print(Unit0.run("name=a, kind:b")) }']
    for name, lines in files.items():
        path = root / f"{name}.hako"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
    (root / "hako.toml").write_text('[module_roots]\n"app" = "app"\n')
    return sum(map(len, files.values())), len(files)


def evaluate(meguru: str, size: int, runs: int, seed: int = 1) -> str:
    rows = []
    for part in (size // 10, size):
        with tempfile.TemporaryDirectory() as scratch:
            lines, files = generate(Path(scratch), part, seed)
            row = [f"{lines:,} lines in {files} files"]
            for verb in ("check", "run"):
                seconds, rss = min(measure([meguru, verb, "main.hako"], Path(scratch)) for _ in range(runs))
                row += [f"{seconds:.3f}", f"{lines / seconds:,.0f}", f"{rss:.0f}"]
            rows.append(row)
    return table(["Code base", "`check`, s", "Lines/s", "MiB", "`run`, s", "Lines/s", "MiB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_meguru_option(parser)
    parser.add_argument("--lines", type=int, default=100_000, metavar="N")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3, help="keep the best of this many runs")
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the code base there")
    options = parser.parse_args()
    if options.write:
        lines, files = generate(options.write, options.lines, options.seed)
        print(f"{lines:,} lines in {files} files")
        return
    print(evaluate(options.meguru, options.lines, options.runs, options.seed))


if __name__ == "__main__":
    main()
