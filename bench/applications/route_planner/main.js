// A route planner for cars, lorries and bicycles, with A* search, directions and a cache of recent routes. In each
// round traffic jams come and go on a large road map, and trips are planned. The argument is the number of rounds.
"use strict";

const GRID_SIZE = 220;
const BLOCK_METRES = 200;
const HIGHWAY_SPACING = 12;
const TRIP_REACH = 25;
const TRIPS_PER_ROUND = 12;
const JAMS_PER_ROUND = 300;
const COMMUTERS = 60;
const CACHE_SIZE = 400;
const CACHE_ROUNDS = 10;
const TOP_SPEED = 30;
const STREET_NAMES = ["Mill", "Church", "Station", "Park", "Bridge", "Market", "Orchard"];

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (this.seed * 1664525 + 12345) & 0x3fffffff;
    return Math.floor(this.seed * n / 0x40000000);
  }
  between(low, high) { return low + this.below(high - low + 1); }
  chance(percent) { return this.below(100) < percent; }
  pick(items) { return items[this.below(items.length)]; }
}

class PriorityQueue {
  constructor(comesFirst) {
    this.comesFirst = comesFirst;
    this.items = [];
  }
  isEmpty() { return this.items.length === 0; }
  peek() { return this.items[0]; }
  add(item) {
    let index = this.items.length;
    this.items.push(item);
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (!this.comesFirst(item, this.items[parent])) break;
      this.items[index] = this.items[parent];
      index = parent;
    }
    this.items[index] = item;
  }
  take() {
    const top = this.items[0];
    const last = this.items.pop();
    const size = this.items.length;
    if (size === 0) return top;
    let index = 0;
    while (2 * index + 1 < size) {
      let child = 2 * index + 1;
      if (child + 1 < size && this.comesFirst(this.items[child + 1], this.items[child])) child++;
      if (!this.comesFirst(this.items[child], last)) break;
      this.items[index] = this.items[child];
      index = child;
    }
    this.items[index] = last;
    return top;
  }
}

class Cache {
  constructor(capacity) {
    this.capacity = capacity;
    this.values = new Map();
    this.arrivals = [];
  }
  get(key) { return this.values.get(key); }
  put(key, value) {
    if (!this.values.has(key)) this.arrivals.push(key);
    this.values.set(key, value);
    if (this.arrivals.length > this.capacity) this.values.delete(this.arrivals.shift());
  }
}

class Point {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
  minus(other) { return new Point(this.x - other.x, this.y - other.y); }
  cross(other) { return this.x * other.y - this.y * other.x; }
  length() { return Math.sqrt(this.x * this.x + this.y * this.y); }
}

class Junction {
  constructor(id, location) {
    this.id = id;
    this.location = location;
    this.exits = [];
  }
  distanceTo(other) { return this.location.minus(other.location).length(); }
}

class Road {
  constructor(start, end, name) {
    this.start = start;
    this.end = end;
    this.name = name;
    this.metres = start.distanceTo(end);
    this.jams = 0;
  }
  heading() { return this.end.location.minus(this.start.location); }
  speed() { return this.speedLimit() / (1 + 2 * this.jams); }
  allows(vehicle) { return true; }
  toll() { return 0; }
}

class Street extends Road {
  speedLimit() { return 13; }
}

class Lane extends Road {
  speedLimit() { return 8; }
  allows(vehicle) { return vehicle.tonnes < 7; }
}

class Highway extends Road {
  speedLimit() { return TOP_SPEED; }
  allows(vehicle) { return vehicle.topSpeed > 15; }
}

class TollRoad extends Highway {
  toll() { return this.metres * 0.01; }
}

class Vehicle {
  constructor(name, topSpeed, tonnes) {
    this.name = name;
    this.topSpeed = topSpeed;
    this.tonnes = tonnes;
  }
  seconds(road) { return road.metres / Math.min(this.topSpeed, road.speed()); }
  cost(road) { return this.seconds(road) + road.toll(); }
  turnCost() { return 4; }
}

class Lorry extends Vehicle {
  constructor() { super("lorry", 22, 18); }
  cost(road) { return this.seconds(road) + road.toll() * 3; }
  turnCost() { return 12; }
}

class Bicycle extends Vehicle {
  constructor() { super("bicycle", 5, 0); }
  seconds(road) { return road.metres / this.topSpeed; }
  turnCost() { return 1; }
}

const VEHICLES = [new Vehicle("car", TOP_SPEED, 2), new Vehicle("van", 25, 4), new Lorry(), new Bicycle()];

class RoadMap {
  constructor(random) {
    this.junctions = [];
    this.roads = [];
    for (let row = 0; row < GRID_SIZE; row++) {
      for (let column = 0; column < GRID_SIZE; column++) {
        const x = column * BLOCK_METRES + random.below(900) * 0.1;
        const y = row * BLOCK_METRES + random.below(900) * 0.1;
        this.junctions.push(new Junction(this.junctions.length, new Point(x, y)));
      }
    }
    for (let line = 0; line < GRID_SIZE; line++) {
      const across = `${random.pick(STREET_NAMES)} Street ${line}`;
      const down = `${random.pick(STREET_NAMES)} Avenue ${line}`;
      for (let step = 1; step < GRID_SIZE; step++) {
        this.connect(this.at(line, step - 1), this.at(line, step), across, random.chance(20));
        this.connect(this.at(step - 1, line), this.at(step, line), down, random.chance(20));
        if (line % HIGHWAY_SPACING === 0 && step % 4 === 0) {
          this.addBothWays(this.at(line, step - 4), this.at(line, step), (a, b) => new Highway(a, b, `A${line}`));
          this.addBothWays(this.at(step - 4, line), this.at(step, line), (a, b) => new TollRoad(a, b, `M${line}`));
        }
      }
    }
  }
  at(row, column) { return this.junctions[row * GRID_SIZE + column]; }
  connect(start, end, name, narrow) {
    this.addBothWays(start, end, (a, b) => narrow ? new Lane(a, b, name) : new Street(a, b, name));
  }
  addBothWays(start, end, makeRoad) {
    for (const road of [makeRoad(start, end), makeRoad(end, start)]) {
      road.start.exits.push(road);
      this.roads.push(road);
    }
  }
}

class Jam {
  constructor(road, endsAt) {
    this.road = road;
    this.endsAt = endsAt;
  }
}

class Traffic {
  constructor(roadMap) {
    this.roadMap = roadMap;
    this.jams = new PriorityQueue((a, b) => a.endsAt < b.endsAt);
  }
  advance(now, random) {
    while (!this.jams.isEmpty() && this.jams.peek().endsAt <= now) this.jams.take().road.jams--;
    for (let i = 0; i < JAMS_PER_ROUND; i++) {
      const road = random.pick(this.roadMap.roads);
      road.jams++;
      this.jams.add(new Jam(road, now + random.between(5, 60)));
    }
  }
}

// The best way yet found to a junction.
class Label {
  constructor(junction, road, previous, cost, estimate) {
    this.junction = junction;
    this.road = road;
    this.previous = previous;
    this.cost = cost;
    this.estimate = estimate;
  }
  roadsTaken() {
    const roads = [];
    for (let label = this; label.road !== null; label = label.previous) roads.push(label.road);
    return roads.reverse();
  }
}

class Leg {
  constructor(route, turn, name) {
    this.route = route;
    this.turn = turn;
    this.name = name;
    this.metres = 0;
  }
  describe() { return `${this.turn} ${this.name} for ${Math.floor(this.metres)} m by ${this.route.vehicle.name}`; }
}

class Route {
  constructor(vehicle, roads, plannedAt) {
    this.vehicle = vehicle;
    this.plannedAt = plannedAt;
    this.legs = [];
    this.seconds = 0;
    let previous = null;
    for (const road of roads) {
      if (previous === null) {
        this.legs.push(new Leg(this, "Take", road.name));
      } else if (previous.name !== road.name) {
        const turn = previous.heading().cross(road.heading()) > 0 ? "Turn left into" : "Turn right into";
        this.legs.push(new Leg(this, turn, road.name));
      }
      this.legs[this.legs.length - 1].metres += road.metres;
      this.seconds += vehicle.seconds(road);
      previous = road;
    }
  }
  directions() { return this.legs.map((leg) => leg.describe()).join("\n"); }
}

class Trip {
  constructor(vehicle, origin, destination) {
    this.vehicle = vehicle;
    this.origin = origin;
    this.destination = destination;
  }
  key() { return `${this.vehicle.name}:${this.origin.id}:${this.destination.id}`; }
}

class Planner {
  constructor() {
    this.cache = new Cache(CACHE_SIZE);
    this.expanded = 0;
  }
  plan(trip, now) {
    let route = this.cache.get(trip.key());
    if (route !== undefined && now - route.plannedAt < CACHE_ROUNDS) return route;
    const arrival = this.search(trip, (junction) => junction.distanceTo(trip.destination) / trip.vehicle.topSpeed);
    if (arrival === null) return null;
    route = new Route(trip.vehicle, arrival.roadsTaken(), now);
    this.cache.put(trip.key(), route);
    return route;
  }
  search(trip, remaining) {
    const vehicle = trip.vehicle;
    const best = new Map();
    const frontier = new PriorityQueue((a, b) => a.estimate < b.estimate);
    const departure = new Label(trip.origin, null, null, 0, remaining(trip.origin));
    // A driver gives up on a place that narrow lanes cut off.
    const patience = departure.estimate * 4 + 300;
    best.set(trip.origin.id, departure);
    frontier.add(departure);
    while (!frontier.isEmpty() && frontier.peek().estimate < patience) {
      const label = frontier.take();
      if (label.junction === trip.destination) return label;
      if (best.get(label.junction.id) !== label) continue;
      this.expanded++;
      for (const road of label.junction.exits) {
        if (!road.allows(vehicle)) continue;
        let cost = label.cost + vehicle.cost(road);
        if (label.road !== null && label.road.name !== road.name) cost += vehicle.turnCost();
        const known = best.get(road.end.id);
        if (known !== undefined && known.cost <= cost) continue;
        const next = new Label(road.end, road, label, cost, cost + remaining(road.end));
        best.set(road.end.id, next);
        frontier.add(next);
      }
    }
    return null;
  }
}

function randomTrip(roadMap, random) {
  const row = random.between(TRIP_REACH, GRID_SIZE - TRIP_REACH - 1);
  const column = random.between(TRIP_REACH, GRID_SIZE - TRIP_REACH - 1);
  const toRow = row + random.between(-TRIP_REACH, TRIP_REACH);
  const toColumn = column + random.between(-TRIP_REACH, TRIP_REACH);
  return new Trip(random.pick(VEHICLES), roadMap.at(row, column), roadMap.at(toRow, toColumn));
}

function main(rounds) {
  const random = new Random(53);
  const roadMap = new RoadMap(random);
  const traffic = new Traffic(roadMap);
  const planner = new Planner();
  const commutes = [];
  for (let i = 0; i < COMMUTERS; i++) commutes.push(randomTrip(roadMap, random));

  let abandoned = 0;
  let checksum = 0;
  for (let now = 0; now < rounds; now++) {
    traffic.advance(now, random);
    for (let i = 0; i < TRIPS_PER_ROUND; i++) {
      const route = planner.plan(random.chance(40) ? random.pick(commutes) : randomTrip(roadMap, random), now);
      if (route === null) {
        abandoned++;
      } else {
        checksum = (checksum * 31 + Math.floor(route.seconds) + route.directions().length) % 1000003;
      }
    }
  }
  console.log(`roads ${roadMap.roads.length}`);
  console.log(`junctions expanded ${planner.expanded}`);
  console.log(`trips abandoned ${abandoned}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
