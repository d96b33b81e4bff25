// Edit distances and common subsequences of DNA strands. The argument is the number of pairs.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

function makeStrand(random) {
  let strand = "";
  for (let left = 300 + random.below(100); left > 0; left--) strand += "ACGT"[random.below(4)];
  return strand;
}

function editDistance(a, b) {
  let previous = [];
  for (let j = 0; j <= b.length; j++) previous.push(j);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(previous[j] + (a[i] === b[j] ? 0 : 1), previous[j + 1] + 1, row[j] + 1));
    }
    previous = row;
  }
  return previous[b.length];
}

function commonLength(a, b) {
  const table = [];
  for (let i = 0; i <= a.length; i++) table.push(new Array(b.length + 1).fill(0));
  for (let i = 0; i < a.length; i++) {
    for (let j = 0; j < b.length; j++) {
      if (a[i] === b[j]) table[i + 1][j + 1] = table[i][j] + 1;
      else table[i + 1][j + 1] = Math.max(table[i][j + 1], table[i + 1][j]);
    }
  }
  return table[a.length][b.length];
}

function main(pairs) {
  const random = new Random(11);
  let edits = 0, common = 0;
  for (let i = 0; i < pairs; i++) {
    const a = makeStrand(random), b = makeStrand(random);
    edits += editDistance(a, b);
    common += commonLength(a, b);
  }
  console.log(`edits ${edits} common ${common}`);
}

main(Number(process.argv[2]));
