// Blurs a grey image with a 3 by 3 Gaussian kernel, in integers. The argument is how many times.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void blur(const uint8_t *source, uint8_t *target, int width, int height) {
  for (int y = 1; y < height - 1; y++) {
    for (int x = 1; x < width - 1; x++) {
      int at = y * width + x;
      int above = source[at - width - 1] + 2 * source[at - width] + source[at - width + 1];
      int level = source[at - 1] + 2 * source[at] + source[at + 1];
      int below = source[at + width - 1] + 2 * source[at + width] + source[at + width + 1];
      target[at] = (above + 2 * level + below + 8) >> 4;
    }
  }
}

int main(int argc, char **argv) {
  int width = 640, height = 480, rounds = argc > 1 ? atoi(argv[1]) : 0;
  uint8_t *image = malloc(width * height), *spare = malloc(width * height);
  for (int at = 0; at < width * height; at++) image[at] = spare[at] = (at % width ^ at / width) & 255;
  for (int round = 0; round < rounds; round++) {
    blur(image, spare, width, height);
    blur(spare, image, width, height);
  }
  long brightness = 0;
  for (int at = 0; at < width * height; at++) brightness += image[at];
  printf("%ld\n", brightness);
  return 0;
}
