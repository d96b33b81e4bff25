// Conway's Life on a torus. The argument is the number of generations.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

class Board {
  constructor(size, isAlive) {
    this.size = size;
    this.rows = [];
    for (let y = 0; y < size; y++) {
      const row = [];
      for (let x = 0; x < size; x++) row.push(isAlive(x, y));
      this.rows.push(row);
    }
  }
  at(x, y) { return this.rows[(y + this.size) % this.size][(x + this.size) % this.size]; }
  neighbours(x, y) {
    let count = 0;
    for (let dy = -1; dy < 2; dy++) {
      for (let dx = -1; dx < 2; dx++) {
        if ((dx !== 0 || dy !== 0) && this.at(x + dx, y + dy)) count++;
      }
    }
    return count;
  }
  step() {
    return new Board(this.size, (x, y) => {
      const count = this.neighbours(x, y);
      return count === 3 || (count === 2 && this.at(x, y));
    });
  }
  population() { return this.rows.reduce((sum, row) => row.reduce((n, cell) => cell ? n + 1 : n, sum), 0); }
}

function main(generations) {
  const random = new Random(5);
  let board = new Board(96, () => random.below(3) === 0), lived = 0;
  for (let i = 0; i < generations; i++) {
    board = board.step();
    lived += board.population();
  }
  console.log(`population ${board.population()} lived ${lived}`);
}

main(Number(process.argv[2]));
