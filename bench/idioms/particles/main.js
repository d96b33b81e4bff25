// Particles that fall, bounce and push each other, on immutable vectors. The argument is the number of steps.
"use strict";

class Random {
  constructor(seed) { this.seed = seed; }
  below(n) {
    this.seed = (Math.imul(this.seed, 1664525) + 12345) & 0x3fffffff;
    return (this.seed >> 14) % n;
  }
}

class Vector {
  constructor(x, y) { this.x = x; this.y = y; }
  plus(other) { return new Vector(this.x + other.x, this.y + other.y); }
  minus(other) { return new Vector(this.x - other.x, this.y - other.y); }
  times(factor) { return new Vector(this.x * factor, this.y * factor); }
  norm() { return Math.sqrt(this.x * this.x + this.y * this.y); }
}

class Particle {
  constructor(position) { this.position = position; this.velocity = new Vector(0, 0); }
  move() {
    let velocity = this.velocity.plus(new Vector(0, -0.01)).times(0.999);
    const ahead = this.position.plus(velocity);
    if (ahead.x < 0 || ahead.x > 100) velocity = new Vector(-velocity.x, velocity.y);
    if (ahead.y < 0 || ahead.y > 100) velocity = new Vector(velocity.x, -velocity.y);
    this.velocity = velocity;
    this.position = this.position.plus(velocity);
  }
}

function repel(a, b) {
  const gap = a.position.minus(b.position), distance = gap.norm();
  if (distance >= 4 || distance === 0) return false;
  const force = gap.times(0.02 * (4 - distance) / distance);
  a.velocity = a.velocity.plus(force);
  b.velocity = b.velocity.minus(force);
  return true;
}

function main(steps) {
  const random = new Random(23), particles = [];
  for (let i = 0; i < 300; i++) {
    particles.push(new Particle(new Vector(random.below(10000) / 100, random.below(10000) / 100)));
  }
  let contacts = 0;
  for (let step = 0; step < steps; step++) {
    for (let i = 0; i < particles.length; i++) {
      for (let j = 0; j < i; j++) {
        if (repel(particles[i], particles[j])) contacts++;
      }
    }
    for (const particle of particles) particle.move();
  }
  const height = particles.reduce((sum, particle) => sum + particle.position.y, 0);
  console.log(`contacts ${contacts} height ${Math.floor(height)}`);
}

main(Number(process.argv[2]));
