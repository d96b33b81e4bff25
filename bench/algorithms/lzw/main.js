// Compresses texts with LZW and expands them again. The argument is the number of texts.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

const alphabet = "abcdefghijklmnopqrstuvwxyz ";

function makeText(random) {
  const words = "the quick brown fox jumps over a lazy dog while seven wizards mix black quartz".split(" ");
  let text = "";
  for (let i = 0; i < 10000; i++) text += words[random.below(words.length)] + " ";
  return text;
}

function compress(text) {
  const table = new Map(), codes = [];
  for (const letter of alphabet) table.set(letter, table.size);
  let phrase = "";
  for (const letter of text) {
    const longer = phrase + letter;
    if (table.has(longer)) {
      phrase = longer;
    } else {
      codes.push(table.get(phrase));
      table.set(longer, table.size);
      phrase = letter;
    }
  }
  codes.push(table.get(phrase));
  return codes;
}

function expand(codes) {
  const table = alphabet.split("");
  let previous = table[codes[0]], text = previous;
  for (let i = 1; i < codes.length; i++) {
    const phrase = table[codes[i]] ?? previous + previous[0];
    text += phrase;
    table.push(previous + phrase[0]);
    previous = phrase;
  }
  return text;
}

function main(texts) {
  const random = new Random(3);
  let letters = 0, packed = 0, checksum = 0, intact = 0;
  for (let i = 0; i < texts; i++) {
    const text = makeText(random), codes = compress(text);
    letters += text.length;
    packed += codes.length;
    for (const code of codes) checksum = (checksum * 31 + code) % 1000003;
    if (expand(codes) === text) intact++;
  }
  console.log(`letters ${letters} codes ${packed} checksum ${checksum} intact ${intact}`);
}

main(Number(process.argv[2]));
