// Multiplies square matrices of floats, kept as arrays of rows. The argument is how many products.
#include <stdio.h>
#include <stdlib.h>

static double **matrix(int size, int seed) {
  double **rows = malloc(size * sizeof *rows);
  for (int i = 0; i < size; i++) {
    rows[i] = malloc(size * sizeof **rows);
    for (int j = 0; j < size; j++) rows[i][j] = (i * 7 + j * 3 + seed) % 11 / 8.0;
  }
  return rows;
}

static void multiply(double **a, double **b, double **product, int size) {
  for (int i = 0; i < size; i++) {
    double *row = product[i];
    for (int j = 0; j < size; j++) row[j] = 0.0;
    for (int k = 0; k < size; k++) {
      double factor = a[i][k];
      for (int j = 0; j < size; j++) row[j] += factor * b[k][j];
    }
  }
}

int main(int argc, char **argv) {
  int size = 200, rounds = argc > 1 ? atoi(argv[1]) : 0;
  double **a = matrix(size, 1), **b = matrix(size, 2), **product = matrix(size, 0), trace = 0.0;
  for (int round = 0; round < rounds; round++) {
    a[round % size][round % size] += 1.0;
    multiply(a, b, product, size);
    for (int i = 0; i < size; i++) trace += product[i][i];
  }
  printf("%.6f\n", trace);
  return 0;
}
