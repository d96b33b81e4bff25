// Spreads heat over a plate with a five-point stencil of floats. The argument is how many pairs of steps.

function plate(size) {
  return Float64Array.from({ length: size * size }, (_, at) => 1 + ((at * 37) % 101));
}

function step(now, next, size) {
  for (let y = 1; y < size - 1; y++) {
    for (let x = 1; x < size - 1; x++) {
      const at = y * size + x;
      const around = now[at - size] + now[at - 1] + now[at + 1] + now[at + size];
      next[at] = now[at] + 0.2 * (around - 4 * now[at]);
    }
  }
}

const size = 200, rounds = Number(process.argv[2]);
const now = plate(size), next = plate(size);
for (let round = 0; round < rounds; round++) {
  step(now, next, size);
  step(next, now, size);
}
console.log(now.reduce((heat, cell) => heat + cell, 0).toFixed(6));
