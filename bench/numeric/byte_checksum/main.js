// Takes rsync's weak checksum of each block of a buffer of bytes. The argument is how many passes.

function checksum(bytes, start, end) {
  let sum = 0, weighted = 0;
  for (let i = start; i < end; i++) {
    sum += bytes[i];
    weighted += (end - i) * bytes[i];
  }
  return ((sum & 65535) | ((weighted & 65535) << 16)) >>> 0;
}

const block = 700, blocks = 100, passes = Number(process.argv[2]);
const bytes = new Uint8Array(block * blocks);
let state = 1, total = 0;
for (let i = 0; i < bytes.length; i++) {
  state = (state * 48271) % 2147483647;
  bytes[i] = state & 255;
}
for (let pass = 0; pass < passes; pass++) {
  bytes[pass % bytes.length] = total & 255;
  for (let i = 0; i < blocks; i++) total = (total + checksum(bytes, i * block, (i + 1) * block)) % 1000000007;
}
console.log(total);
