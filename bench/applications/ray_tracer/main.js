// A ray tracer with shadows, mirrors, glass and textures, over a hierarchy of bounding volumes.
// Each round renders one frame of a flight over a field of shapes. The argument is the number of frames.
"use strict";

const WIDTH = 64;
const HEIGHT = 48;
const FIELD_SIZE = 160;
const MAX_DEPTH = 4;
const LEAF_SIZE = 4;
const EPSILON = 0.0001;
const FAR = 1000000;

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (this.seed * 1664525 + 12345) & 0x3fffffff;
    return Math.floor(this.seed * n / 0x40000000);
  }
  between(low, high) { return low + this.below(high - low + 1); }
  chance(percent) { return this.below(100) < percent; }
}

class Vector {
  constructor(x, y, z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
  plus(other) { return new Vector(this.x + other.x, this.y + other.y, this.z + other.z); }
  minus(other) { return new Vector(this.x - other.x, this.y - other.y, this.z - other.z); }
  times(other) { return new Vector(this.x * other.x, this.y * other.y, this.z * other.z); }
  scale(factor) { return new Vector(this.x * factor, this.y * factor, this.z * factor); }
  dot(other) { return this.x * other.x + this.y * other.y + this.z * other.z; }
  cross(other) {
    const x = this.y * other.z - this.z * other.y;
    const y = this.z * other.x - this.x * other.z;
    const z = this.x * other.y - this.y * other.x;
    return new Vector(x, y, z);
  }
  length() { return Math.sqrt(this.dot(this)); }
  normalize() { return this.scale(1 / this.length()); }
  reflect(normal) { return this.minus(normal.scale(2 * this.dot(normal))); }
  lower(other) { return new Vector(Math.min(this.x, other.x), Math.min(this.y, other.y), Math.min(this.z, other.z)); }
  upper(other) { return new Vector(Math.max(this.x, other.x), Math.max(this.y, other.y), Math.max(this.z, other.z)); }
}

const BLACK = new Vector(0, 0, 0);
const WHITE = new Vector(1, 1, 1);
const SKY = new Vector(0.4, 0.6, 0.9);
const UP = new Vector(0, 1, 0);

class List {
  constructor() { this.items = []; }
  add(item) { this.items.push(item); }
  get(index) { return this.items[index]; }
  size() { return this.items.length; }
  sort(compare) { this.items.sort(compare); }
  subList(start, end) {
    const part = new List();
    for (let i = start; i < end; i++) part.add(this.items[i]);
    return part;
  }
  reduce(start, combine) {
    let result = start;
    for (const item of this.items) result = combine(result, item);
    return result;
  }
}

function reciprocal(x) { return x === 0 ? FAR : 1 / x; }

class Ray {
  constructor(origin, direction) {
    this.origin = origin;
    this.direction = direction;
    this.inverse = new Vector(reciprocal(direction.x), reciprocal(direction.y), reciprocal(direction.z));
  }
  at(distance) { return this.origin.plus(this.direction.scale(distance)); }
}

class Hit {
  constructor(shape, distance) {
    this.shape = shape;
    this.distance = distance;
  }
}

class Bounds {
  constructor(low, high) {
    this.low = low;
    this.high = high;
  }
  union(other) { return new Bounds(this.low.lower(other.low), this.high.upper(other.high)); }
  isHit(ray, limit) {
    const a = this.low.minus(ray.origin).times(ray.inverse);
    const b = this.high.minus(ray.origin).times(ray.inverse);
    const near = a.lower(b);
    const far = a.upper(b);
    const enter = Math.max(Math.max(near.x, near.y), Math.max(near.z, 0));
    const leave = Math.min(Math.min(far.x, far.y), Math.min(far.z, limit));
    return enter <= leave;
  }
}

class Shape {
  constructor(material, bounds) {
    this.material = material;
    this.bounds = bounds;
    this.parent = null;
  }
  hitAt(distance, limit) { return distance > EPSILON && distance < limit ? new Hit(this, distance) : null; }
  // A shape without a material takes that of the nearest group around it.
  findMaterial() { return this.material ?? this.parent.findMaterial(); }
}

class Sphere extends Shape {
  constructor(material, center, radius) {
    const reach = WHITE.scale(radius);
    super(material, new Bounds(center.minus(reach), center.plus(reach)));
    this.center = center;
    this.radius = radius;
  }
  intersect(ray, limit) {
    const offset = this.center.minus(ray.origin);
    const along = offset.dot(ray.direction);
    const discriminant = along * along - offset.dot(offset) + this.radius * this.radius;
    if (discriminant < 0) return null;
    const root = Math.sqrt(discriminant);
    return this.hitAt(along - root > EPSILON ? along - root : along + root, limit);
  }
  normalAt(point) { return point.minus(this.center).normalize(); }
}

class Triangle extends Shape {
  constructor(material, a, b, c) {
    super(material, new Bounds(a.lower(b).lower(c), a.upper(b).upper(c)));
    this.corner = a;
    this.edge1 = b.minus(a);
    this.edge2 = c.minus(a);
  }
  intersect(ray, limit) {
    const p = ray.direction.cross(this.edge2);
    const determinant = this.edge1.dot(p);
    if (Math.abs(determinant) < EPSILON) return null;
    const offset = ray.origin.minus(this.corner);
    const u = offset.dot(p) / determinant;
    if (u < 0 || u > 1) return null;
    const q = offset.cross(this.edge1);
    const v = ray.direction.dot(q) / determinant;
    if (v < 0 || u + v > 1) return null;
    return this.hitAt(this.edge2.dot(q) / determinant, limit);
  }
  normalAt(point) { return this.edge1.cross(this.edge2).normalize(); }
}

class Ground extends Shape {
  constructor(material) { super(material, new Bounds(new Vector(-FAR, -1, -FAR), new Vector(FAR, 0, FAR))); }
  intersect(ray, limit) { return this.hitAt(-ray.origin.y * ray.inverse.y, limit); }
  normalAt(point) { return UP; }
}

class Group extends Shape {
  constructor(material, children) {
    const bounds = children.reduce(children.get(0).bounds, (all, child) => all.union(child.bounds));
    super(material, bounds);
    this.children = children;
    for (let i = 0; i < children.size(); i++) children.get(i).parent = this;
  }
  intersect(ray, limit) {
    if (!this.bounds.isHit(ray, limit)) return null;
    let nearest = null;
    for (let i = 0; i < this.children.size(); i++) {
      const hit = this.children.get(i).intersect(ray, nearest === null ? limit : nearest.distance);
      if (hit !== null) nearest = hit;
    }
    return nearest;
  }
}

function buildHierarchy(shapes, alongX) {
  if (shapes.size() <= LEAF_SIZE) return new Group(null, shapes);
  const position = (shape) => alongX ? shape.bounds.low.x : shape.bounds.low.z;
  shapes.sort((a, b) => Math.floor(position(a) * 100) - Math.floor(position(b) * 100));
  const middle = Math.floor(shapes.size() / 2);
  const halves = new List();
  halves.add(buildHierarchy(shapes.subList(0, middle), !alongX));
  halves.add(buildHierarchy(shapes.subList(middle, shapes.size()), !alongX));
  return new Group(null, halves);
}

function solid(color) { return (point) => color; }

function checkered(even, odd) {
  return (point) => ((Math.floor(point.x) + Math.floor(point.z)) & 1) === 0 ? even : odd;
}

function striped(color, frequency) {
  return (point) => (Math.floor(point.y * frequency) & 1) === 0 ? color : color.scale(0.5);
}

class Material {
  constructor(texture) { this.texture = texture; }
  shade(scene, ray, point, normal, depth) {
    const ambient = SKY.scale(0.2);
    const light = scene.lights.reduce(ambient, (total, lamp) => total.plus(lamp.illuminate(scene, point, normal)));
    return this.texture(point).times(light);
  }
}

class Mirror extends Material {
  constructor(texture, shine) {
    super(texture);
    this.shine = shine;
  }
  shade(scene, ray, point, normal, depth) {
    const own = super.shade(scene, ray, point, normal, depth);
    const reflected = scene.trace(new Ray(point, ray.direction.reflect(normal)), depth + 1);
    return own.scale(1 - this.shine).plus(reflected.scale(this.shine));
  }
}

class Glass extends Material {
  constructor(texture, index) {
    super(texture);
    this.index = index;
  }
  shade(scene, ray, point, normal, depth) {
    const entering = ray.direction.dot(normal) < 0;
    const facing = entering ? normal : normal.scale(-1);
    const ratio = entering ? 1 / this.index : this.index;
    const cosine = -ray.direction.dot(facing);
    const square = 1 - ratio * ratio * (1 - cosine * cosine);
    let direction = ray.direction.reflect(facing);
    if (square >= 0) direction = ray.direction.scale(ratio).plus(facing.scale(ratio * cosine - Math.sqrt(square)));
    return scene.trace(new Ray(point, direction), depth + 1).times(this.texture(point));
  }
}

class Lamp {
  constructor(position, color) {
    this.position = position;
    this.color = color;
  }
  illuminate(scene, point, normal) {
    const toLamp = this.position.minus(point);
    const direction = toLamp.normalize();
    const strength = direction.dot(normal);
    if (strength <= 0 || scene.cast(new Ray(point, direction), toLamp.length()) !== null) return BLACK;
    return this.color.scale(strength);
  }
}

class Scene {
  constructor(root, lights) {
    this.root = root;
    this.lights = lights;
    this.rays = 0;
  }
  cast(ray, limit) {
    this.rays++;
    return this.root.intersect(ray, limit);
  }
  trace(ray, depth) {
    if (depth > MAX_DEPTH) return BLACK;
    const hit = this.cast(ray, FAR);
    if (hit === null) return SKY;
    const point = ray.at(hit.distance);
    return hit.shape.findMaterial().shade(this, ray, point, hit.shape.normalAt(point), depth);
  }
}

class Camera {
  constructor(eye, target) {
    this.eye = eye;
    this.forward = target.minus(eye).normalize();
    this.right = UP.cross(this.forward).normalize();
    this.up = this.forward.cross(this.right);
  }
  rayThrough(x, y) {
    const across = this.right.scale((x - WIDTH * 0.5) / WIDTH);
    const above = this.up.scale((HEIGHT * 0.5 - y) / WIDTH);
    return new Ray(this.eye, this.forward.plus(across).plus(above).normalize());
  }
  render(scene) {
    const pixels = new List();
    for (let y = 0; y < HEIGHT; y++) {
      for (let x = 0; x < WIDTH; x++) pixels.add(scene.trace(this.rayThrough(x, y), 0));
    }
    return pixels;
  }
}

function randomMaterial(random) {
  const color = new Vector(random.between(20, 99) * 0.01, random.between(20, 99) * 0.01, random.between(20, 99) * 0.01);
  const kind = random.below(10);
  if (kind < 4) return new Material(solid(color));
  if (kind < 6) return new Material(striped(color, random.between(4, 12)));
  if (kind < 9) return new Mirror(solid(color), random.between(3, 8) * 0.1);
  return new Glass(solid(WHITE.scale(0.9)), 1.5);
}

function makePyramid(material, base, size) {
  const apex = base.plus(UP.scale(size * 2.5));
  const corners = [
    base.plus(new Vector(-size, 0, -size)),
    base.plus(new Vector(-size, 0, size)),
    base.plus(new Vector(size, 0, size)),
    base.plus(new Vector(size, 0, -size)),
  ];
  const faces = new List();
  for (let i = 0; i < 4; i++) faces.add(new Triangle(null, corners[i], corners[(i + 1) % 4], apex));
  return new Group(material, faces);
}

function makeScene(random) {
  const shapes = new List();
  for (let row = 0; row < FIELD_SIZE; row++) {
    for (let column = 0; column < FIELD_SIZE; column++) {
      const base = new Vector(column * 2 + random.below(100) * 0.01, 0, row * 2 + random.below(100) * 0.01);
      const size = random.between(25, 60) * 0.01;
      const material = randomMaterial(random);
      if (random.chance(60)) {
        shapes.add(new Sphere(material, base.plus(UP.scale(size)), size));
      } else {
        shapes.add(makePyramid(material, base, size));
      }
    }
  }
  const everything = new List();
  everything.add(new Ground(new Mirror(checkered(WHITE, WHITE.scale(0.2)), 0.2)));
  everything.add(buildHierarchy(shapes, true));
  const lights = new List();
  lights.add(new Lamp(new Vector(-100, 400, -50), new Vector(0.7, 0.7, 0.6)));
  lights.add(new Lamp(new Vector(500, 300, 100), new Vector(0.3, 0.3, 0.4)));
  return new Scene(new Group(null, everything), lights);
}

function toByte(channel) { return Math.floor(Math.min(channel, 1) * 255); }

function toRgb(color) { return toByte(color.x) * 65536 + toByte(color.y) * 256 + toByte(color.z); }

function main(frames) {
  const scene = makeScene(new Random(23));
  let checksum = 0;
  for (let frame = 0; frame < frames; frame++) {
    const eye = new Vector(20 + frame * 7 % 280, 6, 10 + frame * 3 % 260);
    const camera = new Camera(eye, eye.plus(new Vector(frame % 5 - 2, -5, 8)));
    checksum = camera.render(scene).reduce(checksum, (sum, color) => (sum * 31 + toRgb(color)) % 1000003);
  }
  console.log(`rays ${scene.rays}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
