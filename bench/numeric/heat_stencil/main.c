// Spreads heat over a plate with a five-point stencil of floats. The argument is how many pairs of steps.
#include <stdio.h>
#include <stdlib.h>

static double *plate(int size) {
  double *cells = malloc(size * size * sizeof *cells);
  for (int at = 0; at < size * size; at++) cells[at] = 1.0 + at * 37 % 101;
  return cells;
}

static void step(const double *now, double *next, int size) {
  for (int y = 1; y < size - 1; y++) {
    for (int x = 1; x < size - 1; x++) {
      int at = y * size + x;
      double around = now[at - size] + now[at - 1] + now[at + 1] + now[at + size];
      next[at] = now[at] + 0.2 * (around - 4.0 * now[at]);
    }
  }
}

int main(int argc, char **argv) {
  int size = 200, rounds = argc > 1 ? atoi(argv[1]) : 0;
  double *now = plate(size), *next = plate(size), heat = 0.0;
  for (int round = 0; round < rounds; round++) {
    step(now, next, size);
    step(next, now, size);
  }
  for (int at = 0; at < size * size; at++) heat += now[at];
  printf("%.6f\n", heat);
  return 0;
}
