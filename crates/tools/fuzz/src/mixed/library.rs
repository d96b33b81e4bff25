//! The declarations that rules rely on, each with the words by which a program shows that it needs it.

pub const DECLARATIONS: &[(&[&str], &str)] = &[
    (
        &["Bottom"],
        "box Bottom from Middle {
        birth(n) { from Middle.birth(n)  me.late = n }
        override step($x) {$closure<x:int>return from Middle.step($x) + me.extra
        }
        toString() { return \"bottom \" + me.n }
        }",
    ),
    (
        &["Middle"],
        "box Middle from Base {
        extra = 2
        override step($x) { me.n += $x  return $int<x:int> }
        override down(d, sum) { return d == 2 ? sum : from Base.down(d, sum * 2) }
        fini() { print(\"fini\") }
        }",
    ),
    (
        &["Base"],
        "box Base {
        n, late, link
        s = \"s\"
        weak owner
        birth(n) { me.n = n }
        step($x) { return $int<x:int> }
        total() { return me.step(1) + me.n }
        down(d, sum) { return d <= 0 ? sum : me.down(d - 1, sum + me.n) }
        twice: IntegerBox => me.n * 2
        once first: IntegerBox => me.n
        }",
    ),
    (&["Slot("], "box Slot { held }"),
    (&["report("], "function report(e) { print(e) }"),
    (&["clip("], "function clip(v) { return isType(v, \"StringBox\") ? v.substring(0, 20) : v }"),
    (&["Counter."], "static box Counter {\nn = 0\nbump(by) { me.n += by  return me.n }\n}"),
    (&["tally"], "global tally = 0"),
    (&["apply("], "function apply(f, x) { return f(x) }"),
    (&["shorten("], "function shorten(a) { a.remove(0) }"),
    (&["crowd("], "function crowd(m) { for i in 0..12 { m[i] = i }  return m.size() }"),
    (&["adder("], "function adder(sum) { return fn(x) { sum += x  return sum } }"),
    (
        &["insert_in("],
        "function insert_in(t, x) {
        return match t {
        Leaf => Tree::Node(t, x, t),
        Node(l, v, r) if x < v => Tree::Node(insert_in(l, x), v, r),
        Node(l, v, r) => Tree::Node(l, v, x > v ? insert_in(r, x) : r),
        }
        }",
    ),
    (&["sum_of("], "function sum_of(t) { return match t { Leaf => 0, Node(l, v, r) => sum_of(l) + v + sum_of(r) } }"),
    (&["Tree::", "Leaf", "Node("], "enum Tree { Leaf, Node(Tree, IntegerBox, Tree) }"),
    (&["Token::"], "enum Token { End, Word(StringBox), Span { lo: IntegerBox, hi: IntegerBox } }"),
    (&["upto("], "function upto(n) { for i in 0..n { yield i } }"),
    (&["mapped("], "function mapped(g, f) { for x in g { yield f(x) } }"),
    (&["taken("], "function taken(g, n) { for x in g { if n <= 0 { return }  n -= 1  yield x } }"),
    (&["noisy("], "function noisy(g) { try { yield from g } cleanup { print(\"closed\") } }"),
    (&["ask("], "function ask(n) { return shift k { k(n) + 1 } }"),
    (&["relay("], "function relay(n) { return shift k { k(n + 1) } }"),
    (&["tell("], "function tell(n) { shift k { print(n)  k() } }"),
    (&["vet("], "function vet(n) { return shift k { if (n & 3) == 1 { throw n }  k(n) } }"),
    (&["later("], "function later(n) { sleep(0)  if (n & 1) == 1 { throw n }  return n }"),
    (&["either("], "function either(a, b) { return shift k { k(a) + k(b) } }"),
];
