const db = new (require("bun:sqlite").Database)(":memory:");
db.run("CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, score INTEGER)");
const start = performance.now();
const insert = db.query("INSERT INTO t (name, score) VALUES (?, ?)");
db.transaction(() => {
  for (let i = 0; i < 1000000; i++) insert.run("name " + i, i);
})();
const inserted = performance.now();
let sum = 0;
for (const row of db.query("SELECT * FROM t").iterate()) sum += row.score + row.name.length;
console.log(`${inserted - start} ${performance.now() - inserted} ${sum}`);
