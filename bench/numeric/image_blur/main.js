// Blurs a grey image with a 3 by 3 Gaussian kernel, in integers. The argument is how many times.

function blur(source, target, width, height) {
  for (let y = 1; y < height - 1; y++) {
    for (let x = 1; x < width - 1; x++) {
      const at = y * width + x;
      const above = source[at - width - 1] + 2 * source[at - width] + source[at - width + 1];
      const level = source[at - 1] + 2 * source[at] + source[at + 1];
      const below = source[at + width - 1] + 2 * source[at + width] + source[at + width + 1];
      target[at] = (above + 2 * level + below + 8) >> 4;
    }
  }
}

const width = 640, height = 480, rounds = Number(process.argv[2]);
const image = Uint8Array.from({ length: width * height }, (_, at) => (at % width ^ Math.floor(at / width)) & 255);
const spare = image.slice();
for (let round = 0; round < rounds; round++) {
  blur(image, spare, width, height);
  blur(spare, image, width, height);
}
console.log(image.reduce((brightness, pixel) => brightness + pixel, 0));
