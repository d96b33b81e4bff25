#!/usr/bin/env python3
"""Time each built-in and language feature against Node and Bun at a small and a large size, worst ratio first."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SIZES = (1_000, 100_000)
GROWTH_LIMIT = 4  # above what cache misses alone explain


class Feature(NamedTuple):
    """Statements that run for each `i` in 0..n and add to `sum`, which both languages must agree on."""

    name: str
    hako: str
    js: str


# A program has only the variables and declarations that its snippet names: (name, Hako, JavaScript).
VARIABLES = [
    ("math", "new MathBox()", "Math"),
    ("random", "new RandomBox()", "Math"),
    ("text", '""', '""'),
    ("list", "[]", "[]"),
    ("table", "new MapBox()", "new Map()"),
    ("members", "new SetBox()", "new Set()"),
    ("deque", "new DequeBox()", "[]"),
    ("holder", 'new Cell("")', 'new Cell("")'),
    ("slots", '["", ""]', '["", ""]'),
    ("point", "{ x: 0, y: 1 }", "{ x: 0, y: 1 }"),
    ("ascii", '"abcd efgh,".repeat(n / 10)', '"abcd efgh,".repeat(n / 10)'),
    ("kana", '"aあéい うbえ,お".repeat(n / 10)', '"aあéい うbえ,お".repeat(n / 10)'),
    ("numbers", "range(0, n).map(fn(k) { k * 7919 % n }).collect()", "Array.from({ length: n }, (_, k) => k * 7919 % n)"),
    ("names", 'range(0, n).map(fn(k) { "key" + k }).collect()', 'Array.from({ length: n }, (_, k) => "key" + k)'),
    ("filled", "fill(n)", "fill(n)"),
    ("few", "[5, 3, 8, 1, 9, 2, 7, 4]", "[5, 3, 8, 1, 9, 2, 7, 4]"),
    ("phrases", '[" Ab,cd ", "ef,Gh,ij", "klm  "]', '[" Ab,cd ", "ef,Gh,ij", "klm  "]'),
    ("digits", '["12", "3456", "-7"]', '["12", "3456", "-7"]'),
    ("mixed", '[1, "ab", 2.5, true, null]', '[1, "ab", 2.5, true, null]'),
    ("amounts", "[1, 2.5, 3]", "[1, 2.5, 3]"),
    ("shapes", "[new Cell(1), new Twice(2), new Fixed()]", "[new Cell(1), new Twice(2), new Fixed()]"),
    ("callbacks", "[fn(x) { x + 1 }, fn(x) { x * 2 }]", "[(x) => x + 1, (x) => x * 2]"),
    ("pattern", 'new RegexBox("[a-z]+,")', "/[a-z]+,/"),
    ("source", "upTo(n)", "upTo(n)"),
    ("channel", "new ChannelBox(1)", "[]"),
]
DECLARATIONS = [
    (
        "Twice",
        "box Twice from Cell { override read() { return from Cell.read() * 2 } }",
        "class Twice extends Cell { read() { return super.read() * 2; } }",
    ),
    (
        "Cell",
        "box Cell { value\n birth(v) { me.value = v }\n read() { return me.value }\n next: Int => me.value + 1\n}",
        (
            "class Cell { constructor(v) { this.value = v; } read() { return this.value; }"
            " get next() { return this.value + 1; } }"
        ),
    ),
    ("Fixed", "box Fixed { read() { return 3 } }", "class Fixed { read() { return 3; } }"),
    ("Counter", "static box Counter { hits = 0 }", "const Counter = { hits: 0 };"),
    ("level", "global level = 0", "let level = 0;"),
    (
        "fill",
        'function fill(n) { local m = new MapBox(); for k in 0..n { m["key" + k] = k }; return m }',
        'function fill(n) { const m = new Map(); for (let k = 0; k < n; k++) m.set("key" + k, k); return m; }',
    ),
    (
        "fib",
        "function fib(k) { return k < 2 ? k : fib(k - 1) + fib(k - 2) }",
        "function fib(k) { return k < 2 ? k : fib(k - 1) + fib(k - 2); }",
    ),
    (
        "upTo",
        "function upTo(n) { for k in 0..n { yield k } }",
        "function* upTo(n) { for (let k = 0; k < n; k++) yield k; }",
    ),
    (
        "nested",
        "function nested(d) { yield d; if d > 0 { yield from nested(d - 1) } }",
        "function* nested(d) { yield d; if (d > 0) yield* nested(d - 1); }",
    ),
    (
        "risky",
        "function risky(k) { if k % 2 == 0 { throw k }; return 1 }",
        "function risky(k) { if (k % 2 === 0) throw k; return 1; }",
    ),
    (
        "halve",
        "function half(k) { return k % 2 == 0 ? Some(k / 2) : None }\nfunction halve(k) { return Some(half(k)? + 1) }",
        "function half(k) { return k % 2 ? null : k / 2; }\nfunction halve(k) { const h = half(k); return h === null ? h : h + 1; }",
    ),
    ("ready", "function ready(k) { return k }", "async function ready(k) { return k; }"),
    ("later", "function later(k) { sleep(0); return k }", "async function later(k) { await null; return k; }"),
]

# name @ Hako @ JavaScript, which is left out where it is the same. `once` is the first turn, for whole-value work.
TABLE = r"""
integer arithmetic @ sum = (sum * 31 + i) % 1000003
integer division @ sum += i / (i % 7 + 1) @ sum += Math.trunc(i / (i % 7 + 1))
bit operators @ sum = ((sum << 1) ^ (i >> 2) | 1) & 65535
float arithmetic @ sum = sum * 0.5 + i / 3.0
sqrt @ sum += math.sqrt(i)
sin, cos @ sum += math.sin(i) * math.cos(i) + 0.3
exp, log, pow @ sum += math.log(i + 1) + math.exp(i % 3) + math.pow(i, 0.3)
abs, min, max @ sum += math.max(math.abs(i - 50), math.min(i, 9))
floor, ceil, round @ sum += math.floor(i * 0.3) + math.ceil(i * 0.3) + math.round(i * 0.3)
random @ if (random.random() < 1) { sum += 1 }
mixed arithmetic @ sum += amounts[i % 3] * amounts[(i + 1) % 3]
mixed ordering @ if (amounts[i % 3] < amounts[(i + 1) % 3]) { sum += 1 }
mixed equality @ if mixed[i % 5] == mixed[i % 3] { sum += 1 } @ if (mixed[i % 5] === mixed[i % 3]) sum++
mixed text @ sum += ("" + mixed[i % 5]).length()
mixed type test @ if isType(mixed[i % 5], "StringBox") { sum += 1 } @ if (typeof mixed[i % 5] === "string") sum++
null operators @ local c = i % 2 == 0 ? null : shapes[0]; sum += c?.value ?? 2
recursion @ sum += fib(i % 8)
closure creation @ local f = fn(x) { x + i }; sum += f(1) @ const f = (x) => x + i; sum += f(1)
unknown closure @ sum += callbacks[i % 2](i)
method dispatch @ sum += shapes[i % 3].read()
property @ sum += shapes[i % 2].next
allocation @ list.push(new Cell(i)); sum += list[i].value
cycle @ local c = new Cell(null); c.value = new Cell(c); slots[0] = c; sum += 1
weak reference @ local w = weak shapes[0]; sum += w.weak_to_strong().value @ sum += new WeakRef(shapes[0]).deref().value
static field @ Counter.hits += 1; sum += Counter.hits % 2
global @ level += 1; sum += level % 2
tuple @ local (a, b) = (i, 2); sum += a * b @ const [a, b] = [i, 2]; sum += a * b
record update @ point = { point | x: i }; sum += point.x @ point = { ...point, x: i }; sum += point.x
option @ if let Some(v) = halve(i) { sum += v } @ sum += halve(i) ?? 0
match on strings @ sum += match digits[i % 3] { "12" => 1, "-7" => 2, _ => 3 } @ switch (digits[i % 3]) { case "12": sum += 1; break; case "-7": sum += 2; break; default: sum += 3 }
labelled loops @ for :rows a in 0..4 { for b in 0..i { if b > a { continue :rows }; sum += b } } @ rows: for (let a = 0; a < 4; a++) for (let b = 0; b < i; b++) { if (b > a) continue rows; sum += b }
throw @ try { sum += risky(i) } catch (e) { sum += e }
cleanup @ try { sum += i } cleanup { sum += 1 } @ try { sum += i } finally { sum += 1 }
append to local @ text += "ab"; sum += text.length()
append to field @ holder.value = holder.value + "ab"; sum += holder.value.length()
append to slot @ slots[i % 2] = slots[i % 2] + "ab"; sum += slots[0].length()
append to map value @ table["k"] = (table["k"] ?? "") + "ab"; sum += table["k"].length() @ table.set("k", (table.get("k") ?? "") + "ab"); sum += table.get("k").length
append non-ASCII @ text = text + "あ" + i; sum += text.length()
prepend @ text = "ab" + text; sum += text.length()
interpolation @ sum += f"{i} of {n}".length() @ sum += `${i} of ${n}`.length
ASCII charCodeAt @ sum += ascii.charCodeAt(i)
ASCII substring @ if (ascii.substring(i, i + 1) == ",") { sum += 1 }
non-ASCII charCodeAt @ sum += kana.charCodeAt(i)
non-ASCII charAt @ if (kana.charAt(i) == "あ") { sum += 1 }
non-ASCII at random @ sum += kana.charCodeAt(i * 7919 % n)
non-ASCII indexOf @ sum += kana.indexOf(",", i)
rest of a string @ sum += ascii.substring(i).length()
walk a string @ if once { for c in kana { if c == "," { sum += 1 } } } @ if (once) for (const c of kana) if (c === ",") sum++
string indexOf @ sum += ascii.indexOf("gh", i) + ascii.lastIndexOf("ab", i)
string tests @ local p = phrases[i % 3]; if (p.startsWith("ef") || p.endsWith("d ") || p.contains("x")) { sum += 1 }
string ordering @ if (names[i] < names[n - 1 - i]) { sum += 1 }
trim @ sum += phrases[i % 3].trim().length()
case @ sum += phrases[i % 3].toUpperCase().toLowerCase().length()
replace @ sum += phrases[i % 3].replace(",", "--").length() @ sum += phrases[i % 3].replaceAll(",", "--").length
split @ sum += phrases[i % 3].split(",").length()
pad, repeat @ sum += digits[i % 3].padStart(8).repeat(2).length()
toInteger @ sum += digits[i % 3].toInteger() @ sum += parseInt(digits[i % 3], 10)
toFloat @ sum += digits[i % 3].toFloat() @ sum += parseFloat(digits[i % 3])
float text @ sum += (i / 7.0).toString().length()
toFixed @ sum += (i / 7.0).toFixed(2).length()
regex @ if (pattern.test(phrases[i % 3])) { sum += 1 }
JSON @ if once { sum += Json.parse(Json.stringify(names)).length() } @ if (once) sum += JSON.parse(JSON.stringify(names)).length
array get, set @ numbers[i] = numbers[n - 1 - i] + 1; sum += numbers[i]
array literal @ slots[0] = [i, i, i]; sum += slots[0].length()
push, pop @ list.push(i); list.push(i); sum += list.pop()
queue @ numbers.push(i); sum += numbers.remove(0) @ numbers.push(i); sum += numbers[i]
insert at front @ list.insert(0, i); sum += list[0] @ list.push(i); sum += list[i]
deque @ deque.pushBack(i); deque.pushBack(i); sum += deque.popFront() @ deque.push(i, i); sum += deque[i]
array search @ sum += few.indexOf(i % 10)
slice @ sum += numbers.slice(i, i + 8).length()
reverse @ few.reverse(); sum += few[0]
join @ if (once) { sum += names.join(",").length() }
sort numbers @ if once { numbers.sort() }; sum += numbers[i] % 7 * i @ if (once) numbers.sort((a, b) => a - b); sum += numbers[i] % 7 * i
sort strings @ if (once) { names.sort() }; sum += names[i].length()
sort by comparator @ if once { numbers.sort(fn(a, b) { b - a }); sum += numbers[0] } @ if (once) sum += numbers.sort((a, b) => b - a)[0]
sort by key @ if once { numbers.sortBy(fn(a) { 0 - a }); sum += numbers[0] } @ if (once) sum += numbers.sort((a, b) => b - a)[0]
map, filter, sum @ sum += few.map(fn(x) { x + i }).filter(fn(x) { x % 2 == 0 }).sum() @ sum += few.map((x) => x + i).filter((x) => x % 2 === 0).reduce((a, b) => a + b, 0)
any, all @ if few.any(fn(x) { x > i }) || few.all(fn(x) { x < i }) { sum += 1 } @ if (few.some((x) => x > i) || few.every((x) => x < i)) sum++
map with string keys @ table.set(names[i], i); sum += table.get(names[i])
map with integer keys @ table.set(i * 7, i); if (table.has(i)) { sum += table.get(i) }
map delete @ if (filled.delete(names[i])) { sum += 1 }
map keys @ if once { sum += filled.keys().length() } @ if (once) sum += [...filled.keys()].sort().length
map entries @ if once { for (k, v) in filled.entries() { sum += v } } @ if (once) for (const [k, v] of filled) sum += v
map literal @ local m = %{"a" => i, "b" => 2}; slots[0] = m; sum += m.a @ const m = { a: i, b: 2 }; slots[0] = m; sum += m.a
set @ members.add(i % 500); if (members.has(i)) { sum += 1 }
generator loop @ if once { for v in upTo(n) { sum += v } } @ if (once) for (const v of upTo(n)) sum += v
generator next @ if let Some(v) = source.next() { sum += v } @ sum += source.next().value
yield from @ for v in nested(4) { sum += v } @ for (const v of nested(4)) sum += v
finished task @ nowait f = ready(i); sum += await f @ sum += await ready(i)
waiting task @ nowait f = later(i); sum += await f @ sum += await later(i)
channel @ send channel <- i; if let Some(v) = channel.receive() { sum += v } @ channel.push(i); sum += channel.shift()
one-shot continuation @ sum += reset { 1 + shift k { k(i) } } @ const k = (v) => 1 + v; sum += k(i)
multi-shot continuation @ sum += resetn { 2 * shift k { k(i) + k(1) } } @ const k = (v) => 2 * v; sum += k(i) + k(1)
"""

# Only the loop is timed. Rounds repeat for 100 ms, after one that warms the JIT up.
HAKO = """{declarations}
global elapsed = 0.0
function trial(n) {{
{variables}
  local sum = 0
  local start = Clock.now()
  for i in 0..n {{
    local once = i == 0
    {body}
  }}
  elapsed += Clock.now() - start
  return sum
}}
function main(args) {{
  local n = args[0].toInteger()
  local first = trial(n), total = 0, rounds = 0, start = Clock.now()
  elapsed = 0.0
  loop rounds == 0 || Clock.now() - start < 100 {{
    total += trial(n)
    rounds += 1
  }}
  print(f"{{elapsed * 1000000 / rounds / n}} {{first}} {{total}}")
}}
"""
JS = """{declarations}
let elapsed = 0;
async function trial(n) {{
{variables}
  let sum = 0;
  const start = performance.now();
  for (let i = 0; i < n; i++) {{
    const once = i === 0;
    {body}
  }}
  elapsed += performance.now() - start;
  return sum;
}}
async function main(n) {{
  const first = await trial(n), start = performance.now();
  let total = 0, rounds = 0;
  elapsed = 0;
  for (; rounds === 0 || performance.now() - start < 100; rounds++) total += await trial(n);
  console.log(`${{elapsed * 1e6 / rounds / n}} ${{first}} ${{total}}`);
}}
main(Number(process.argv[2]));
"""


def read_table() -> list[Feature]:
    features = []
    for row in TABLE.strip().splitlines():
        name, hako, *js = row.split(" @ ")
        same = hako.replace(".length()", ".length").replace("local ", "let ").replace(".contains(", ".includes(")
        features.append(Feature(name, hako, js[0] if js else same))
    return features


def write_programs(feature: Feature, folder: Path) -> None:
    words = set(re.findall(r"\w+", feature.hako))
    variables = [entry for entry in VARIABLES if entry[0] in words]
    words.update(word for _, hako, _ in variables for word in re.findall(r"\w+", hako))
    # Reversed, since JavaScript needs a parent class before its child.
    declarations = [entry for entry in reversed(DECLARATIONS) if entry[0] in words]
    folder.mkdir(parents=True, exist_ok=True)
    hako_program = HAKO.format(
        declarations="\n".join(hako for _, hako, _ in declarations),
        variables="\n".join(f"  local {name} = {hako}" for name, hako, _ in variables),
        body=feature.hako,
    )
    js_program = JS.format(
        declarations="\n".join(js for _, _, js in declarations),
        variables="\n".join(f"  let {name} = {js};" for name, _, js in variables),
        body=feature.js,
    )
    (folder / "main.hako").write_text(hako_program, encoding="utf-8")
    (folder / "main.js").write_text(js_program, encoding="utf-8")


def measure(command: list[str], folder: Path, size: int) -> tuple[float, float]:
    """Return the nanoseconds per operation, and the sum."""
    done = subprocess.run([*command, str(size)], cwd=folder, capture_output=True, text=True, timeout=30, check=False)
    if done.returncode != 0:
        raise ValueError(f"{Path(command[0]).name} exited with {done.returncode}: {done.stderr.strip()[:200]}")
    nanoseconds, result, _ = map(float, done.stdout.split())
    return max(nanoseconds, 0.01), result


def compare(meguru: str, folder: Path) -> tuple[float, str]:
    """Return the worst ratio of Meguru's time to the faster of Node's and Bun's, and the cells of the feature's row."""
    times = []
    for size in SIZES:
        peer, expected = min(measure([engine, "main.js"], folder, size) for engine in ("node", "bun"))
        own, result = measure([meguru, "run", "main.hako", "--"], folder, size)
        if abs(result - expected) > 1e-9 * abs(expected):
            raise ValueError(f"the sum is {result}, but JavaScript's is {expected}")
        times.append((own, peer))
    growth = times[1][0] / times[0][0]
    cells = " |".join(f"{own:9.1f}{peer:9.1f}{own / peer:8.2f}x" for own, peer in times)
    flag = f"  GROWS {growth:.0f}x" if growth > GROWTH_LIMIT else ""
    return max(own / peer for own, peer in times), cells + flag


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meguru", default="target/release/meguru", metavar="BIN")
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the programs there")
    parser.add_argument("filter", nargs="?", default="", help="a regular expression that picks features by name")
    options = parser.parse_args()
    meguru = os.path.abspath(shutil.which(options.meguru) or options.meguru)
    rows, failures = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for feature in read_table():
            if not re.search(options.filter, feature.name):
                continue
            folder = Path(options.write or scratch) / re.sub(r"\W+", "_", feature.name)
            write_programs(feature, folder)
            if options.write:
                continue
            try:
                ratio, cells = compare(meguru, folder)
                rows.append((ratio, f"{feature.name:<24}{cells}"))
            except (OSError, ValueError, subprocess.TimeoutExpired) as error:
                failures.append(f"{feature.name:<24}FAILED: {error}")
    if rows:
        print(f"{'ns per operation':<24}" + " |".join(f"{'meguru':>9}{'best JS':>9}{f'n={n}':>9}" for n in SIZES))
    for line in [*failures, *(row for _, row in sorted(rows, reverse=True))]:
        print(line)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
