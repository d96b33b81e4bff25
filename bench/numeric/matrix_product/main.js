// Multiplies square matrices of floats, kept as arrays of rows. The argument is how many products.

function matrix(size, seed) {
  const rows = [];
  for (let i = 0; i < size; i++) {
    const row = new Float64Array(size);
    for (let j = 0; j < size; j++) row[j] = ((i * 7 + j * 3 + seed) % 11) / 8;
    rows.push(row);
  }
  return rows;
}

function multiply(a, b, product, size) {
  for (let i = 0; i < size; i++) {
    const row = product[i];
    for (let j = 0; j < size; j++) row[j] = 0;
    for (let k = 0; k < size; k++) {
      const factor = a[i][k];
      for (let j = 0; j < size; j++) row[j] += factor * b[k][j];
    }
  }
}

const size = 200, rounds = Number(process.argv[2]);
const a = matrix(size, 1), b = matrix(size, 2), product = matrix(size, 0);
let trace = 0;
for (let round = 0; round < rounds; round++) {
  a[round % size][round % size] += 1;
  multiply(a, b, product, size);
  for (let i = 0; i < size; i++) trace += product[i][i];
}
console.log(trace.toFixed(6));
