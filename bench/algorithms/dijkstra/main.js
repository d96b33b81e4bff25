// Shortest paths in a random graph, with a binary heap. The argument is the number of sources.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

class Edge {
  constructor(target, weight) { this.target = target; this.weight = weight; }
}

class Heap {
  items = [];
  isEmpty() { return this.items.length === 0; }
  push(item) {
    let at = this.items.length;
    this.items.push(item);
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (this.items[parent].cost <= item.cost) break;
      this.items[at] = this.items[parent];
      at = parent;
    }
    this.items[at] = item;
  }
  pop() {
    const top = this.items[0], last = this.items.pop(), size = this.items.length;
    if (size === 0) return top;
    let at = 0;
    while (2 * at + 1 < size) {
      let child = 2 * at + 1;
      if (child + 1 < size && this.items[child + 1].cost < this.items[child].cost) child++;
      if (last.cost <= this.items[child].cost) break;
      this.items[at] = this.items[child];
      at = child;
    }
    this.items[at] = last;
    return top;
  }
}

function distances(graph, source) {
  const best = new Array(graph.length).fill(-1), heap = new Heap();
  best[source] = 0;
  heap.push({ node: source, cost: 0 });
  while (!heap.isEmpty()) {
    const { node, cost } = heap.pop();
    if (cost > best[node]) continue;
    for (const edge of graph[node]) {
      const total = cost + edge.weight;
      if (best[edge.target] < 0 || total < best[edge.target]) {
        best[edge.target] = total;
        heap.push({ node: edge.target, cost: total });
      }
    }
  }
  return best;
}

function main(sources) {
  const random = new Random(7), nodes = 20000, graph = [];
  for (let node = 0; node < nodes; node++) {
    const edges = [new Edge((node + 1) % nodes, 100)];
    for (let i = 0; i < 4; i++) edges.push(new Edge(random.below(nodes), 1 + random.below(100)));
    graph.push(edges);
  }
  let total = 0, farthest = 0;
  for (let i = 0; i < sources; i++) {
    for (const distance of distances(graph, random.below(nodes))) {
      total += distance;
      if (distance > farthest) farthest = distance;
    }
  }
  console.log(`total ${total} farthest ${farthest}`);
}

main(Number(process.argv[2]));
