// A stock exchange that matches orders by price and time, settles accounts and tells its listeners of each trade.
// In each round every trader acts several times on deep books. The argument is the number of rounds.
"use strict";

const SYMBOLS = ["ACME", "BOLT", "CORE", "DUNE", "ECHO", "FERN", "GLOW", "HALO"];
const BUY = 1;
const SELL = -1;
const OPENING_PRICE = 10000;
const TRADERS = 600;
const TURNS_PER_ROUND = 5;
const MAX_OPEN_ORDERS = 250;
const TAPE_LENGTH = 2000;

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

class Link {
  constructor(value, previous) {
    this.value = value;
    this.previous = previous;
    this.next = null;
  }
}

class LinkedList {
  constructor() {
    this.head = null;
    this.tail = null;
    this.size = 0;
  }
  first() { return this.head.value; }
  append(value) {
    const link = new Link(value, this.tail);
    if (this.tail === null) this.head = link;
    else this.tail.next = link;
    this.tail = link;
    this.size++;
    return link;
  }
  unlink(link) {
    if (link.previous === null) this.head = link.next;
    else link.previous.next = link.next;
    if (link.next === null) this.tail = link.previous;
    else link.next.previous = link.previous;
    link.previous = null;
    link.next = null;
    this.size--;
  }
  forEach(action) {
    for (let link = this.head; link !== null; link = link.next) action(link.value);
  }
}

function heightOf(node) { return node === null ? 0 : node.height; }

class TreeNode {
  constructor(key, value) {
    this.key = key;
    this.value = value;
    this.left = null;
    this.right = null;
    this.height = 1;
  }
  lean() { return heightOf(this.left) - heightOf(this.right); }
  leftmost() { return this.left === null ? this : this.left.leftmost(); }
  measure() {
    this.height = 1 + Math.max(heightOf(this.left), heightOf(this.right));
    return this;
  }
  rotateLeft() {
    const top = this.right;
    this.right = top.left;
    top.left = this.measure();
    return top.measure();
  }
  rotateRight() {
    const top = this.left;
    this.left = top.right;
    top.right = this.measure();
    return top.measure();
  }
  balance() {
    if (this.lean() > 1) {
      if (this.left.lean() < 0) this.left = this.left.rotateLeft();
      return this.rotateRight();
    }
    if (this.lean() < -1) {
      if (this.right.lean() > 0) this.right = this.right.rotateRight();
      return this.rotateLeft();
    }
    return this.measure();
  }
}

class TreeMap {
  constructor(compare) {
    this.compare = compare;
    this.root = null;
  }
  firstValue() { return this.root === null ? null : this.root.leftmost().value; }
  getOrCreate(key, create) {
    let node = this.root;
    while (node !== null) {
      const order = this.compare(key, node.key);
      if (order === 0) return node.value;
      node = order < 0 ? node.left : node.right;
    }
    const added = new TreeNode(key, create());
    this.root = this.insertUnder(this.root, added);
    return added.value;
  }
  remove(key) { this.root = this.removeUnder(this.root, key); }
  insertUnder(node, added) {
    if (node === null) return added;
    if (this.compare(added.key, node.key) < 0) {
      node.left = this.insertUnder(node.left, added);
    } else {
      node.right = this.insertUnder(node.right, added);
    }
    return node.balance();
  }
  removeUnder(node, key) {
    const order = this.compare(key, node.key);
    if (order < 0) {
      node.left = this.removeUnder(node.left, key);
    } else if (order > 0) {
      node.right = this.removeUnder(node.right, key);
    } else if (node.left === null || node.right === null) {
      return node.left ?? node.right;
    } else {
      const successor = node.right.leftmost();
      node.key = successor.key;
      node.value = successor.value;
      node.right = this.removeUnder(node.right, successor.key);
    }
    return node.balance();
  }
}

class Position {
  constructor() { this.shares = 0; }
}

class Account {
  constructor() {
    this.cash = 0;
    this.positions = new TreeMap((a, b) => a === b ? 0 : (a < b ? -1 : 1));
    this.openOrders = new LinkedList();
  }
  positionIn(symbol) { return this.positions.getOrCreate(symbol, () => new Position()); }
  settle(trade, side) {
    this.positionIn(trade.symbol).shares += side * trade.quantity;
    this.cash -= side * trade.quantity * trade.price;
  }
}

class Trade {
  constructor(symbol, price, quantity) {
    this.symbol = symbol;
    this.price = price;
    this.quantity = quantity;
  }
}

class Order {
  constructor(account, side, quantity) {
    this.account = account;
    this.side = side;
    this.remaining = quantity;
  }
  fill(trade) {
    this.remaining -= trade.quantity;
    this.account.settle(trade, this.side);
  }
}

class MarketOrder extends Order {
  accepts(price) { return true; }
  rest(book) {}
}

class LimitOrder extends Order {
  constructor(account, side, quantity, price) {
    super(account, side, quantity);
    this.price = price;
    this.level = null;
    this.levelLink = null;
    this.accountLink = null;
  }
  accepts(price) { return this.side === BUY ? price <= this.price : price >= this.price; }
  visible() { return this.remaining; }
  rest(book) {
    this.level = book.levelAt(this.side, this.price);
    this.levelLink = this.level.orders.append(this);
    this.accountLink = this.account.openOrders.append(this);
  }
  afterFill() {
    if (this.remaining === 0) this.withdraw();
  }
  withdraw() {
    this.account.openOrders.unlink(this.accountLink);
    this.level.remove(this.levelLink);
  }
}

// Shows one slice at a time, and goes to the back of the queue after each fill.
class IcebergOrder extends LimitOrder {
  constructor(account, side, quantity, price, slice) {
    super(account, side, quantity, price);
    this.slice = slice;
  }
  visible() { return Math.min(this.slice, this.remaining); }
  afterFill() {
    if (this.remaining === 0) {
      this.withdraw();
    } else {
      this.level.orders.unlink(this.levelLink);
      this.levelLink = this.level.orders.append(this);
    }
  }
}

class ImmediateOrder extends LimitOrder {
  rest(book) {}
}

class PriceLevel {
  constructor(ladder, price) {
    this.ladder = ladder;
    this.price = price;
    this.orders = new LinkedList();
  }
  remove(link) {
    this.orders.unlink(link);
    if (this.orders.size === 0) this.ladder.remove(this.price);
  }
}

class Book {
  constructor(exchange, symbol) {
    this.exchange = exchange;
    this.symbol = symbol;
    this.bids = new TreeMap((a, b) => b - a);
    this.asks = new TreeMap((a, b) => a - b);
    this.lastPrice = OPENING_PRICE;
  }
  ladderOf(side) { return side === BUY ? this.bids : this.asks; }
  levelAt(side, price) {
    const ladder = this.ladderOf(side);
    return ladder.getOrCreate(price, () => new PriceLevel(ladder, price));
  }
  submit(order) {
    while (order.remaining > 0) {
      const best = this.ladderOf(-order.side).firstValue();
      if (best === null || !order.accepts(best.price)) {
        order.rest(this);
        return;
      }
      const resting = best.orders.first();
      const trade = new Trade(this.symbol, best.price, Math.min(order.remaining, resting.visible()));
      order.fill(trade);
      resting.fill(trade);
      resting.afterFill();
      this.lastPrice = trade.price;
      this.exchange.publish(trade);
    }
  }
}

class Exchange {
  constructor() {
    this.books = new Map();
    this.listeners = new LinkedList();
    for (const symbol of SYMBOLS) this.books.set(symbol, new Book(this, symbol));
  }
  subscribe(listener) { this.listeners.append(listener); }
  publish(trade) { this.listeners.forEach((listener) => listener(trade)); }
}

class Candle {
  constructor(price) {
    this.high = price;
    this.low = price;
    this.volume = 0;
  }
  include(trade) {
    this.high = Math.max(this.high, trade.price);
    this.low = Math.min(this.low, trade.price);
    this.volume += trade.quantity;
  }
}

class Trader {
  constructor(random) {
    this.random = random;
    this.account = new Account();
  }
  act(exchange) {
    const book = exchange.books.get(this.random.pick(SYMBOLS));
    book.submit(this.decide(book, this.random.chance(50) ? BUY : SELL));
    if (this.account.openOrders.size > MAX_OPEN_ORDERS) this.account.openOrders.first().withdraw();
  }
}

class MarketMaker extends Trader {
  decide(book, side) {
    const price = book.lastPrice - side * this.random.between(1, 400);
    return new LimitOrder(this.account, side, this.random.between(10, 100), price);
  }
}

class Fund extends Trader {
  decide(book, side) {
    const price = Math.trunc((book.lastPrice * 9 + OPENING_PRICE) / 10) - side * this.random.between(-2, 200);
    return new IcebergOrder(this.account, side, this.random.between(100, 300), price, 50);
  }
}

class Speculator extends Trader {
  decide(book, side) {
    const shares = this.account.positionIn(book.symbol).shares;
    if (Math.abs(shares) > 500) return new MarketOrder(this.account, shares > 0 ? SELL : BUY, Math.abs(shares));
    return new ImmediateOrder(this.account, side, this.random.between(20, 300), book.lastPrice + side * 20);
  }
}

function makeTrader(random) {
  const kind = random.below(10);
  if (kind < 6) return new MarketMaker(random);
  return kind < 7 ? new Fund(random) : new Speculator(random);
}

function main(rounds) {
  const random = new Random(17);
  const exchange = new Exchange();
  const traders = [];
  for (let i = 0; i < TRADERS; i++) traders.push(makeTrader(random));

  let trades = 0;
  const tape = new LinkedList();
  const candles = new Map();
  exchange.subscribe((trade) => {
    trades++;
    tape.append(trade);
    if (tape.size > TAPE_LENGTH) tape.unlink(tape.head);
  });
  exchange.subscribe((trade) => {
    if (!candles.has(trade.symbol)) candles.set(trade.symbol, new Candle(trade.price));
    candles.get(trade.symbol).include(trade);
  });

  let checksum = 0;
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < TURNS_PER_ROUND; turn++) {
      for (const trader of traders) trader.act(exchange);
    }
    for (const symbol of SYMBOLS) {
      const candle = candles.get(symbol);
      if (candle !== undefined) checksum = (checksum * 31 + candle.high - candle.low + candle.volume) % 1000003;
    }
    candles.clear();
    tape.forEach((trade) => { checksum = (checksum + trade.price) % 1000003; });
  }
  let resting = 0;
  let mostCash = 0;
  for (const trader of traders) {
    resting += trader.account.openOrders.size;
    mostCash = Math.max(mostCash, trader.account.cash);
  }
  console.log(`trades ${trades}`);
  console.log(`resting orders ${resting}`);
  console.log(`most cash ${mostCash}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
