// The twin of examples/log_analyser.hako. It splits chunks itself, since `readline` is slower.
"use strict";
const fs = require("node:fs");

let requests = 0, malformed = 0, bytes = 0;
const statuses = new Map(), sections = new Map();

function sectionAt(line, start, limit) {
  for (let end = start + 1; end < limit; end++) {
    const letter = line[end];
    if (letter === "/" || letter === "?" || letter === " ") return line.substring(start, end);
  }
  return line.substring(start, limit);
}

function add(line) {
  const open = line.indexOf('"'), close = line.indexOf('" ', open + 1), path = line.indexOf(" /", open + 1) + 1;
  const status = Number(line.substring(close + 2, close + 5)) || 0;
  if (open < 0 || path === 0 || close < path || status < 100) {
    malformed++;
    return;
  }
  requests++;
  const end = line.indexOf(" ", close + 6);
  bytes += Number(line.substring(close + 6, end < 0 ? line.length : end)) || 0;
  statuses.set(status, (statuses.get(status) ?? 0) + 1);
  let section = sectionAt(line, path, close);
  if (sections.size >= 10000 && !sections.has(section)) section = "(other)";
  sections.set(section, (sections.get(section) ?? 0) + 1);
}

async function main(path) {
  const input = path === undefined ? process.stdin : fs.createReadStream(path);
  let rest = "";
  for await (const chunk of input.setEncoding("utf8")) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const line of lines) add(line);
  }
  if (rest !== "") add(rest);
  console.log(`requests ${requests}\nmalformed ${malformed}\nbytes ${bytes}`);
  for (const [status, count] of [...statuses].sort((a, b) => a[0] - b[0])) console.log(`status ${status} ${count}`);
  const busiest = [...sections].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
  for (const [section, count] of busiest.slice(0, 10)) console.log(`section ${section} ${count}`);
}

main(process.argv[2]);
