// Takes rsync's weak checksum of each block of a buffer of bytes. The argument is how many passes.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t checksum(const uint8_t *bytes, int start, int end) {
  uint32_t sum = 0, weighted = 0;
  for (int i = start; i < end; i++) {
    sum += bytes[i];
    weighted += (end - i) * bytes[i];
  }
  return (sum & 65535) | (weighted & 65535) << 16;
}

int main(int argc, char **argv) {
  int block = 700, blocks = 100, passes = argc > 1 ? atoi(argv[1]) : 0;
  uint8_t *bytes = malloc(block * blocks);
  long state = 1, total = 0;
  for (int i = 0; i < block * blocks; i++) {
    state = state * 48271 % 2147483647;
    bytes[i] = state & 255;
  }
  for (int pass = 0; pass < passes; pass++) {
    bytes[pass % (block * blocks)] = total & 255;
    for (int i = 0; i < blocks; i++) total = (total + checksum(bytes, i * block, (i + 1) * block)) % 1000000007;
  }
  printf("%ld\n", total);
  return 0;
}
