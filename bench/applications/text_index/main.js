// A search engine with a positional index, ranked queries and completion of prefixes. Each round indexes new
// documents, retires the oldest and answers queries. The argument is the number of rounds.
"use strict";

const SYLLABLES = ["ka", "ro", "mi", "ten", "so", "vu", "bra", "do", "ne", "pli", "qua", "ze", "hu", "lo", "fi", "ga"];
const STOP_WORDS = ["the", "of", "and", "to", "in", "a"];
const ENDINGS = ["", "", "", "s", "ing"];
const VOCABULARY = 12000;
const LIBRARY_SIZE = 2500;
const DOCUMENTS_PER_ROUND = 30;
const QUERIES_PER_ROUND = 30;
const RESULTS = 10;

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

class Entry {
  constructor(key, value, next) {
    this.key = key;
    this.value = value;
    this.next = next;
  }
}

class HashMap {
  constructor(hash) {
    this.hash = hash;
    this.buckets = new Array(8).fill(null);
    this.size = 0;
  }
  bucketOf(key) { return this.hash(key) % this.buckets.length; }
  find(key) {
    let entry = this.buckets[this.bucketOf(key)];
    while (entry !== null && entry.key !== key) entry = entry.next;
    return entry;
  }
  get(key) { return this.find(key)?.value; }
  put(key, value) {
    const entry = this.find(key);
    if (entry !== null) {
      entry.value = value;
      return;
    }
    if (this.size >= this.buckets.length) this.grow();
    const bucket = this.bucketOf(key);
    this.buckets[bucket] = new Entry(key, value, this.buckets[bucket]);
    this.size++;
  }
  grow() {
    const old = this.buckets;
    this.buckets = new Array(old.length * 2).fill(null);
    for (const first of old) {
      let entry = first;
      while (entry !== null) {
        const next = entry.next;
        const bucket = this.bucketOf(entry.key);
        entry.next = this.buckets[bucket];
        this.buckets[bucket] = entry;
        entry = next;
      }
    }
  }
  forEach(action) {
    for (const first of this.buckets) {
      for (let entry = first; entry !== null; entry = entry.next) action(entry.key, entry.value);
    }
  }
}

function hashText(text) {
  let hash = 7;
  for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) & 0xffffff;
  return hash;
}

function hashById(item) { return item.id; }

// Keeps the best few of the items that it is offered, best first.
class Ranking {
  constructor(capacity, isBetter) {
    this.capacity = capacity;
    this.isBetter = isBetter;
    this.items = [];
  }
  offer(item) {
    let place = this.items.length;
    while (place > 0 && this.isBetter(item, this.items[place - 1])) place--;
    if (place === this.capacity) return;
    this.items.splice(place, 0, item);
    if (this.items.length > this.capacity) this.items.pop();
  }
}

class Analyzer {
  constructor() {
    const stopWords = new HashMap(hashText);
    for (const word of STOP_WORDS) stopWords.put(word, true);
    this.filters = [
      (word) => word.toLowerCase(),
      (word) => word.endsWith(".") || word.endsWith(",") ? word.substring(0, word.length - 1) : word,
      (word) => stopWords.get(word) === undefined ? word : null,
      (word) => word.endsWith("ing") ? word.substring(0, word.length - 3) : word,
      (word) => word.endsWith("s") ? word.substring(0, word.length - 1) : word,
    ];
  }
  normalize(token) {
    let word = token;
    for (const filter of this.filters) {
      word = filter(word);
      if (word === null) break;
    }
    return word;
  }
}

class Document {
  constructor(id, text) {
    this.id = id;
    this.text = text;
    this.postings = new HashMap(hashById);
    this.length = 0;
  }
}

class Posting {
  constructor(term, document) {
    this.term = term;
    this.document = document;
    this.positions = [];
  }
  score() { return Math.sqrt(this.positions.length / this.document.length) * this.term.rarity(); }
}

class Term {
  constructor(id) {
    this.id = id;
    this.postings = [];
  }
  rarity() { return Math.sqrt(LIBRARY_SIZE / (1 + this.postings.length)); }
}

class TrieNode {
  constructor(parent, letter) {
    this.parent = parent;
    this.letter = letter;
    this.children = [];
    this.term = null;
  }
  child(letter) {
    for (const child of this.children) {
      if (child.letter === letter) return child;
    }
    return null;
  }
  descend(word) {
    let node = this;
    for (let i = 0; i < word.length; i++) {
      const letter = word.charAt(i);
      let next = node.child(letter);
      if (next === null) {
        next = new TrieNode(node, letter);
        node.children.push(next);
      }
      node = next;
    }
    return node;
  }
  spell() { return this.parent === null ? "" : this.parent.spell() + this.letter; }
  visitWords(visit) {
    if (this.term !== null) visit(this);
    for (const child of this.children) child.visitWords(visit);
  }
}

class Match {
  constructor(document, score) {
    this.document = document;
    this.score = score;
  }
}

class Index {
  constructor() {
    this.analyzer = new Analyzer();
    this.terms = new HashMap(hashText);
    this.trie = new TrieNode(null, "");
    this.documents = [];
    this.added = 0;
  }
  termFor(word) {
    let term = this.terms.get(word);
    if (term === undefined) {
      term = new Term(this.terms.size);
      this.terms.put(word, term);
      this.trie.descend(word).term = term;
    }
    return term;
  }
  add(text) {
    const document = new Document(this.added, text);
    this.added++;
    for (const token of text.split(" ")) {
      const word = this.analyzer.normalize(token);
      if (word === null) continue;
      const term = this.termFor(word);
      let posting = document.postings.get(term);
      if (posting === undefined) {
        posting = new Posting(term, document);
        document.postings.put(term, posting);
        term.postings.push(posting);
      }
      posting.positions.push(document.length);
      document.length++;
    }
    this.documents.push(document);
  }
  retireOldest() { this.documents.shift().postings.forEach((term, posting) => term.postings.shift()); }
  complete(prefix) {
    const best = new Ranking(RESULTS, (a, b) => a.term.postings.length > b.term.postings.length);
    this.trie.descend(prefix).visitWords((node) => best.offer(node));
    return best.items.map((node) => node.spell());
  }
  search(query) {
    const best = new Ranking(RESULTS, (a, b) => a.score > b.score);
    query.run(this).forEach((document, score) => best.offer(new Match(document, score)));
    return best.items;
  }
}

class Query {
  run(index) {
    const scores = new HashMap(hashById);
    this.collect(index, (document, score) => scores.put(document, (scores.get(document) ?? 0) + score));
    return scores;
  }
}

class WordQuery extends Query {
  constructor(word) {
    super();
    this.word = word;
  }
  collect(index, found) {
    for (const posting of index.termFor(this.word).postings) found(posting.document, posting.score());
  }
}

class PrefixQuery extends WordQuery {
  collect(index, found) {
    for (const word of index.complete(this.word)) new WordQuery(word).collect(index, found);
  }
}

class PhraseQuery extends WordQuery {
  constructor(word, following) {
    super(word);
    this.following = following;
  }
  collect(index, found) {
    const second = index.termFor(this.following);
    for (const posting of index.termFor(this.word).postings) {
      const other = posting.document.postings.get(second);
      if (other === undefined) continue;
      for (const position of posting.positions) {
        if (other.positions.includes(position + 1)) found(posting.document, posting.score() + other.score());
      }
    }
  }
}

class CompoundQuery extends Query {
  constructor(left, right) {
    super();
    this.left = left;
    this.right = right;
  }
}

class EitherQuery extends CompoundQuery {
  collect(index, found) {
    this.left.collect(index, found);
    this.right.collect(index, found);
  }
}

class BothQuery extends CompoundQuery {
  collect(index, found) {
    const required = this.right.run(index);
    this.left.run(index).forEach((document, score) => {
      const other = required.get(document);
      if (other !== undefined) found(document, score + other);
    });
  }
}

class WithoutQuery extends CompoundQuery {
  collect(index, found) {
    const excluded = this.right.run(index);
    this.left.collect(index, (document, score) => {
      if (excluded.get(document) === undefined) found(document, score);
    });
  }
}

// Invents texts and queries in a language where a few words are common and most are rare.
class Author {
  constructor(random) {
    this.random = random;
    this.words = [];
    for (let i = 0; i < VOCABULARY; i++) {
      let word = "";
      for (let left = random.between(2, 4); left > 0; left--) word += random.pick(SYLLABLES);
      this.words.push(word);
    }
  }
  word() { return this.words[this.random.below(1 + this.random.below(1 + this.random.below(VOCABULARY)))]; }
  sentence() {
    const opening = this.word();
    const words = [opening.substring(0, 1).toUpperCase() + opening.substring(1)];
    for (let left = this.random.between(6, 16); left > 0; left--) {
      words.push(this.random.chance(25) ? this.random.pick(STOP_WORDS) : this.word() + this.random.pick(ENDINGS));
    }
    return words.join(" ") + ".";
  }
  text() {
    const sentences = [];
    for (let left = this.random.between(3, 9); left > 0; left--) sentences.push(this.sentence());
    return sentences.join(" ");
  }
  query(depth) {
    const kind = this.random.below(depth === 0 ? 5 : 10);
    if (kind < 3) return new WordQuery(this.word());
    if (kind === 3) return new PrefixQuery(this.word().substring(0, 4));
    if (kind === 4) return new PhraseQuery(this.word(), this.word());
    const left = this.query(depth - 1);
    const right = this.query(depth - 1);
    if (kind < 7) return new EitherQuery(left, right);
    return kind < 9 ? new BothQuery(left, right) : new WithoutQuery(left, right);
  }
}

function main(rounds) {
  const author = new Author(new Random(29));
  const index = new Index();
  for (let i = 0; i < LIBRARY_SIZE; i++) index.add(author.text());
  let results = 0;
  let checksum = 0;
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < DOCUMENTS_PER_ROUND; i++) {
      index.add(author.text());
      index.retireOldest();
    }
    for (let i = 0; i < QUERIES_PER_ROUND; i++) {
      for (const result of index.search(author.query(2))) {
        results++;
        checksum = (checksum * 31 + result.document.id + Math.floor(result.score * 1000)) % 1000003;
      }
    }
  }
  console.log(`terms ${index.terms.size}`);
  console.log(`completions ${index.complete("kar").join(" ")}`);
  console.log(`results ${results}`);
  console.log(`checksum ${checksum}`);
}

main(Number(process.argv[2]));
