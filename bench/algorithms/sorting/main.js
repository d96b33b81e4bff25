// Quicksorts numbers and merge-sorts people with a comparator. The argument is the number of rounds.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

class Person {
  constructor(name, age) { this.name = name; this.age = age; }
}

function quicksort(items, low, high) {
  if (low >= high) return;
  const pivot = items[(low + high) >> 1];
  let i = low, j = high;
  while (i <= j) {
    while (items[i] < pivot) i++;
    while (items[j] > pivot) j--;
    if (i <= j) {
      const item = items[i];
      items[i++] = items[j];
      items[j--] = item;
    }
  }
  quicksort(items, low, j);
  quicksort(items, i, high);
}

function mergeSort(items, before) {
  if (items.length < 2) return items;
  const middle = items.length >> 1, merged = [];
  const left = mergeSort(items.slice(0, middle), before), right = mergeSort(items.slice(middle), before);
  let i = 0, j = 0;
  while (i < left.length || j < right.length) {
    if (i === left.length || (j < right.length && before(right[j], left[i]))) merged.push(right[j++]);
    else merged.push(left[i++]);
  }
  return merged;
}

function main(rounds) {
  const random = new Random(17);
  let checksum = 0;
  for (let round = 0; round < rounds; round++) {
    const numbers = [], people = [];
    for (let i = 0; i < 40000; i++) numbers.push(random.below(65536));
    for (let i = 0; i < 8000; i++) people.push(new Person("user" + random.below(5000), random.below(80)));
    quicksort(numbers, 0, numbers.length - 1);
    for (const number of numbers) checksum = (checksum * 31 + number) % 1000003;
    for (const person of mergeSort(people, (a, b) => a.age < b.age || (a.age === b.age && a.name < b.name))) {
      checksum = (checksum * 31 + person.age + person.name.charCodeAt(4)) % 1000003;
    }
  }
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
