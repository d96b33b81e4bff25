// Walks search trees and lists permutations with recursive generators. The argument is the number of rounds.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

class Node {
  constructor(key) { this.key = key; this.left = null; this.right = null; }
}

function insert(node, key) {
  if (node === null) return new Node(key);
  if (key < node.key) node.left = insert(node.left, key);
  else node.right = insert(node.right, key);
  return node;
}

function* inOrder(node) {
  if (node.left !== null) yield* inOrder(node.left);
  yield node.key;
  if (node.right !== null) yield* inOrder(node.right);
}

function swap(items, i, j) {
  const item = items[i];
  items[i] = items[j];
  items[j] = item;
}

function* permutations(items, start) {
  if (start === items.length) {
    yield items;
    return;
  }
  for (let i = start; i < items.length; i++) {
    swap(items, start, i);
    yield* permutations(items, start + 1);
    swap(items, start, i);
  }
}

function main(rounds) {
  const random = new Random(9);
  let walked = 0, rising = 0;
  for (let round = 0; round < rounds; round++) {
    let tree = null;
    for (let i = 0; i < 5000; i++) tree = insert(tree, random.below(60000));
    for (const key of inOrder(tree)) walked = (walked * 31 + key) % 1000003;
    const items = [];
    for (let i = 0; i < 7; i++) items.push(random.below(100));
    for (const order of permutations(items, 0)) {
      if (order[0] < order[3] && order[3] < order[6]) rising++;
    }
  }
  console.log(`walked ${walked} rising ${rising}`);
}

main(Number(process.argv[2]));
