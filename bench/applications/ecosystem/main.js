// A simulation of plants, rabbits and foxes, which are entities made of components on a grid of regions. In each
// round they look around, move, eat, breed and die. The argument is the number of rounds.
"use strict";

const REGIONS_PER_SIDE = 60;
const REGION_SIZE = 10;
const LAND_SIZE = REGIONS_PER_SIDE * REGION_SIZE;
const PLANTS = 14000;
const RABBITS = 2800;
const FOXES = 280;
const SEEDS_PER_ROUND = 500;
const SIGHT = 9;
const BITE_RANGE = 1.5;
const TRAIL_LENGTH = 6;

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (this.seed * 1664525 + 12345) & 0x3fffffff;
    return Math.floor(this.seed * n / 0x40000000);
  }
  between(low, high) { return low + this.below(high - low + 1); }
  chance(percent) { return this.below(100) < percent; }
}

// A collection in no fixed order.
class Bag {
  constructor() { this.items = []; }
  add(item) { this.items.push(item); }
  size() { return this.items.length; }
  remove(item) {
    this.items[this.items.indexOf(item)] = this.items[this.items.length - 1];
    this.items.pop();
  }
  keepOnly(test) { this.items = this.items.filter(test); }
  // Items that are added meanwhile are not visited.
  forEach(action) {
    const count = this.items.length;
    for (let i = 0; i < count; i++) action(this.items[i]);
  }
}

class EventBus {
  constructor() { this.handlers = new Map(); }
  on(topic, handler) {
    if (!this.handlers.has(topic)) this.handlers.set(topic, new Bag());
    this.handlers.get(topic).add(handler);
  }
  emit(topic, entity) { this.handlers.get(topic).forEach((handler) => handler(entity)); }
}

function clamp(value, low, high) { return Math.max(low, Math.min(high, value)); }

class Vector {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
  plus(other) { return new Vector(this.x + other.x, this.y + other.y); }
  minus(other) { return new Vector(this.x - other.x, this.y - other.y); }
  length() { return Math.sqrt(this.x * this.x + this.y * this.y); }
  limit(most) {
    const length = this.length();
    return length <= most ? this : new Vector(this.x * most / length, this.y * most / length);
  }
  keepOnLand() { return new Vector(clamp(this.x, 0, LAND_SIZE - 0.01), clamp(this.y, 0, LAND_SIZE - 0.01)); }
}

const STILL = new Vector(0, 0);

class Region {
  constructor() {
    this.occupants = new Bag();
    this.neighbours = new Bag();
  }
}

class Entity {
  constructor(land, species, position) {
    this.land = land;
    this.species = species;
    this.position = position;
    this.region = land.regionAt(position);
    this.components = new Bag();
    this.alive = true;
  }
  attach(component) {
    component.owner = this;
    this.components.add(component);
    return component;
  }
  update() {
    this.components.forEach((component) => {
      if (this.alive) component.update();
    });
  }
  distanceTo(other) { return other.position.minus(this.position).length(); }
  moveTo(position) {
    this.position = position;
    const region = this.land.regionAt(position);
    if (region === this.region) return;
    this.region.occupants.remove(this);
    region.occupants.add(this);
    this.region = region;
  }
  nearest(species) {
    let found = null;
    let least = SIGHT;
    this.region.neighbours.forEach((region) => {
      region.occupants.forEach((other) => {
        if (other.species !== species) return;
        const distance = this.distanceTo(other);
        if (distance < least) {
          least = distance;
          found = other;
        }
      });
    });
    return found;
  }
  die(cause) {
    this.alive = false;
    this.region.occupants.remove(this);
    this.land.events.emit(cause, this);
  }
}

class Plant extends Entity {
  constructor(land, position) {
    super(land, "plant", position);
    this.growth = this.attach(new Growth());
    this.attach(new Ageing(land.random.between(10, 90)));
  }
  nutrition() { return this.growth.size; }
}

class Animal extends Entity {
  constructor(land, species, position, speed) {
    super(land, species, position);
    this.attach(new Brain());
    this.motion = this.attach(new Motion(speed));
    this.metabolism = this.attach(new Metabolism());
    this.attach(new Ageing(land.random.between(30, 120)));
  }
  nutrition() { return 20 + this.metabolism.energy * 0.5; }
}

class Rabbit extends Animal {
  constructor(land, position) { super(land, "rabbit", position, 2); }
  findFood() { return this.nearest("plant"); }
  findThreat() { return this.nearest("fox"); }
  offspring() { return new Rabbit(this.land, this.position); }
}

class Fox extends Animal {
  constructor(land, position) { super(land, "fox", position, 2.6); }
  findFood() { return this.nearest("rabbit"); }
  findThreat() { return null; }
  offspring() { return new Fox(this.land, this.position); }
}

class Component {
  constructor() { this.owner = null; }
}

class Growth extends Component {
  constructor() {
    super();
    this.size = 2;
  }
  update() { this.size += this.size * 0.2 * (1 - this.size / 14); }
}

class Ageing extends Component {
  constructor(lifespan) {
    super();
    this.roundsLeft = lifespan;
  }
  update() {
    this.roundsLeft--;
    if (this.roundsLeft === 0) this.owner.die("aged");
  }
}

class Motion extends Component {
  constructor(speed) {
    super();
    this.speed = speed;
    this.velocity = STILL;
    this.trail = [];
  }
  steer(direction) { this.velocity = direction.limit(this.speed); }
  isStuck() { return this.trail.length === TRAIL_LENGTH && this.trail[0].minus(this.owner.position).length() < 1; }
  update() {
    this.trail.push(this.owner.position);
    if (this.trail.length > TRAIL_LENGTH) this.trail.shift();
    this.owner.moveTo(this.owner.position.plus(this.velocity).keepOnLand());
  }
}

class Metabolism extends Component {
  constructor() {
    super();
    this.energy = 30;
  }
  update() {
    this.energy -= 0.6 + this.owner.motion.velocity.length() * 0.3;
    if (this.energy <= 0) {
      this.owner.die("starved");
    } else if (this.energy > 70) {
      this.energy -= 40;
      if (this.owner.land.hasRoomFor(this.owner.species)) this.owner.land.add(this.owner.offspring());
    }
  }
}

class Brain extends Component {
  constructor() {
    super();
    this.state = new Wandering();
  }
  update() { this.state = this.state.next(this.owner); }
}

class State {
  next(animal) {
    const threat = animal.findThreat();
    return threat === null ? this.act(animal) : new Fleeing(threat).act(animal);
  }
}

class Wandering extends State {
  act(animal) {
    const food = animal.findFood();
    if (food !== null) return new Chasing(food).act(animal);
    const random = animal.land.random;
    if (animal.motion.isStuck() || random.chance(30)) {
      animal.motion.steer(new Vector(random.between(-20, 20) * 0.1, random.between(-20, 20) * 0.1));
    }
    return this;
  }
}

class Chasing extends State {
  constructor(target) {
    super();
    this.target = target;
  }
  act(animal) {
    if (!this.target.alive) return new Wandering();
    if (animal.distanceTo(this.target) > BITE_RANGE) {
      animal.motion.steer(this.target.position.minus(animal.position));
      return this;
    }
    animal.metabolism.energy += this.target.nutrition();
    this.target.die("eaten");
    animal.motion.steer(STILL);
    return new Resting(2);
  }
}

class Fleeing extends State {
  constructor(threat) {
    super();
    this.threat = threat;
  }
  act(animal) {
    if (!this.threat.alive || animal.distanceTo(this.threat) > SIGHT) return new Wandering();
    animal.motion.steer(animal.position.minus(this.threat.position));
    return this;
  }
}

class Resting extends State {
  constructor(rounds) {
    super();
    this.roundsLeft = rounds;
  }
  act(animal) {
    this.roundsLeft--;
    return this.roundsLeft === 0 ? new Wandering() : this;
  }
}

class Land {
  constructor(random) {
    this.random = random;
    this.regions = [];
    this.entities = new Bag();
    this.events = new EventBus();
    this.census = { plant: 0, rabbit: 0, fox: 0 };
    this.capacity = { plant: PLANTS, rabbit: RABBITS, fox: FOXES };
    for (let i = 0; i < REGIONS_PER_SIDE * REGIONS_PER_SIDE; i++) this.regions.push(new Region());
    for (let row = 0; row < REGIONS_PER_SIDE; row++) {
      for (let column = 0; column < REGIONS_PER_SIDE; column++) this.linkNeighbours(row, column);
    }
    for (const cause of ["aged", "starved", "eaten"]) {
      this.events.on(cause, (entity) => { this.census[entity.species]--; });
    }
  }
  region(row, column) { return this.regions[row * REGIONS_PER_SIDE + column]; }
  regionAt(position) { return this.region(Math.floor(position.y / REGION_SIZE), Math.floor(position.x / REGION_SIZE)); }
  linkNeighbours(row, column) {
    for (let r = Math.max(row - 1, 0); r < Math.min(row + 2, REGIONS_PER_SIDE); r++) {
      for (let c = Math.max(column - 1, 0); c < Math.min(column + 2, REGIONS_PER_SIDE); c++) {
        this.region(row, column).neighbours.add(this.region(r, c));
      }
    }
  }
  hasRoomFor(species) { return this.census[species] < this.capacity[species]; }
  add(entity) {
    this.entities.add(entity);
    entity.region.occupants.add(entity);
    this.census[entity.species]++;
  }
  scatter(count, create) {
    for (let i = 0; i < count; i++) {
      const x = this.random.below(10000) * LAND_SIZE / 10000;
      const y = this.random.below(10000) * LAND_SIZE / 10000;
      this.add(create(new Vector(x, y)));
    }
  }
  step() {
    this.entities.forEach((entity) => entity.update());
    this.entities.keepOnly((entity) => entity.alive);
    if (this.hasRoomFor("plant")) this.scatter(SEEDS_PER_ROUND, (position) => new Plant(this, position));
  }
}

function main(rounds) {
  const land = new Land(new Random(67));
  land.scatter(PLANTS, (position) => new Plant(land, position));
  land.scatter(RABBITS, (position) => new Rabbit(land, position));
  land.scatter(FOXES, (position) => new Fox(land, position));
  let meals = 0;
  let checksum = 0;
  land.events.on("eaten", (entity) => {
    meals++;
    checksum = (checksum * 31 + Math.floor(entity.position.x + entity.position.y)) % 1000003;
  });
  for (let round = 0; round < rounds; round++) {
    land.step();
    checksum = (checksum * 31 + land.entities.size()) % 1000003;
  }
  for (const species of ["plant", "rabbit", "fox"]) console.log(`${species} ${land.census[species]}`);
  console.log(`meals ${meals}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
