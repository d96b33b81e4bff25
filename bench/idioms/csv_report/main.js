// Writes sales as CSV, reads them back and totals them by city. The argument is the number of files.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

function makeFile(random) {
  const cities = ["Oslo", "Lima", "Kyoto", "Accra", "Perth", "Quito", "Turin"];
  const products = ["bolt", "hex nut", "washer", "wood screw", "rivet"];
  const lines = ["id,city,product,count,cents"];
  for (let id = 0; id < 2000; id++) {
    const city = cities[random.below(cities.length)], product = products[random.below(products.length)];
    lines.push(`${id}, ${city} ,${product},${1 + random.below(20)},${random.below(5000)}`);
  }
  return lines.join("\n");
}

function parseRows(text) {
  const lines = text.split("\n"), header = lines[0].split(","), rows = [];
  for (let i = 1; i < lines.length; i++) {
    const cells = lines[i].split(","), row = {};
    for (let column = 0; column < header.length; column++) row[header[column]] = cells[column].trim();
    rows.push(row);
  }
  return rows;
}

function main(files) {
  const random = new Random(13), totals = new Map();
  for (let file = 0; file < files; file++) {
    for (const row of parseRows(makeFile(random))) {
      if (row.product.startsWith("w")) continue;
      const key = row.city.toUpperCase() + "/" + row.product.replaceAll(" ", "_");
      totals.set(key, (totals.get(key) ?? 0) + Number(row.count) * Number(row.cents));
    }
  }
  for (const key of [...totals.keys()].sort()) console.log(key.padEnd(16) + String(totals.get(key)).padStart(14));
}

main(Number(process.argv[2]));
