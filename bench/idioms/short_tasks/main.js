// Batches of requests, each a task that waits for two lookups, some of which fail. The argument is the number of batches.
"use strict";

class NotFound {
  constructor(key) { this.key = key; }
}

async function lookUp(key) {
  await null;
  if (key % 97 === 0) throw new NotFound(key);
  return (key * 31 + 7) % 1009;
}

async function handle(request) {
  try {
    const user = await lookUp(request);
    const orders = lookUp(user * 97 + 1);
    return user + await orders;
  } catch (e) {
    if (e instanceof NotFound) return -1;
    throw e;
  }
}

async function main(batches) {
  let total = 0, missing = 0;
  for (let batch = 0; batch < batches; batch++) {
    const pending = [];
    for (let i = 0; i < 500; i++) pending.push(handle(batch * 500 + i));
    for (const response of pending) {
      const value = await response;
      if (value < 0) missing++;
      else total += value;
    }
  }
  console.log(`total ${total} missing ${missing}`);
}

main(Number(process.argv[2]));
