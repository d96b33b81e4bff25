// Solves random Sudoku puzzles by backtracking. The argument is the number of puzzles.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

class Puzzle {
  grid = [];
  guesses = 0;
  constructor(random) {
    const offset = random.below(9);
    for (let row = 0; row < 9; row++) {
      const cells = [];
      for (let column = 0; column < 9; column++) {
        cells.push(random.below(100) < 42 ? (row * 3 + Math.floor(row / 3) + column + offset) % 9 + 1 : 0);
      }
      this.grid.push(cells);
    }
  }
  allows(row, column, digit) {
    for (let i = 0; i < 9; i++) {
      if (this.grid[row][i] === digit || this.grid[i][column] === digit) return false;
    }
    const top = row - row % 3, left = column - column % 3;
    for (let y = top; y < top + 3; y++) {
      for (let x = left; x < left + 3; x++) {
        if (this.grid[y][x] === digit) return false;
      }
    }
    return true;
  }
  solve(cell) {
    if (cell === 81) return true;
    const row = Math.floor(cell / 9), column = cell % 9;
    if (this.grid[row][column] !== 0) return this.solve(cell + 1);
    for (let digit = 1; digit < 10; digit++) {
      if (!this.allows(row, column, digit)) continue;
      this.guesses++;
      this.grid[row][column] = digit;
      if (this.solve(cell + 1)) return true;
    }
    this.grid[row][column] = 0;
    return false;
  }
}

function main(puzzles) {
  const random = new Random(19);
  let solved = 0, guesses = 0;
  for (let i = 0; i < puzzles; i++) {
    const puzzle = new Puzzle(random);
    if (puzzle.solve(0)) solved++;
    guesses += puzzle.guesses;
  }
  console.log(`solved ${solved} guesses ${guesses}`);
}

main(Number(process.argv[2]));
