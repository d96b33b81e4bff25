//! Boxes, immutable data and closures.

use super::*;

/// A weak reference is made only to a box that no cycle can hold, as the time of a collection is not defined.
pub const BOXES: Topic = Topic {
    types: &[Type::Object, Type::Object, Type::Object],
    rules: &[
        (OBJECT, 1, "($bool ? $obj : $obj)"),
        (OBJECT, 1, "(match $obj.link { Base($o) => $o, _ => $obj })"),
        (OBJECT, 2, "({\nlocal $o = $obj$about<o:obj>$o\n})"),
        (INT, 4, "$obj.n"),
        (INT, 1, "$obj.down($int & 7, $int)"),
        (INT, 3, "$?calls $obj.step($int)"),
        (INT, 1, "$?calls $obj.total()"),
        (INT, 1, "$obj.twice"),
        (INT, 1, "$obj.first"),
        (INT, 1, "($obj.extra ?? 0)"),
        (INT, 1, "$?risky ($obj.late & 7)"),
        (STR, 2, "$obj.s"),
        (ITEM, 2, "$obj.late"),
        (ANY, 2, "$obj.link"),
        (BOOL, 1, "($obj == $obj)"),
        (BOOL, 1, "$obj.is(\"Middle\")"),
        (DO, 4, "$&obj.n += $int"),
        (DO, 2, "$&obj.late = $item"),
        (DO, 1, "$&obj.undeclared = $any"),
        (DO, 2, "$&obj.link = $obj"),
        (DO, 2, "local $s = new Slot()\n$s.held = $SOME\n$s.held = $SOME\nprint([$s][0].held)"),
        (DO, 2, "$&obj.link = [$int]"),
        (DO, 1, "$&obj.s = \"too long to be kept inline \" + $int"),
        (DO, 1, "$&obj.link = [$&obj, $item]"),
        (DO, 2, "if $&obj.s.length() < 60 { $&obj.s += $str }"),
        (DO, 2, "print([$&obj.n, $&obj.s, $&obj.late, $&obj.link, $&obj.undeclared])"),
        (DO, 1, "local $a = $obj, $b = $obj\n$a.link = $b\n$b.link = $a$fresh<a:obj,b:obj>"),
        (DO, 2, "local $a = $obj, $n = $a.n$do<a:obj>print($a.n - $n)"),
        (
            DO,
            2,
            "local $a = new Base($int), $w = weak $a, $b = $bool ? $a : null
            $a = null$do print($w.weak_to_strong()?.n)
            $b = null
            print($w)",
        ),
        (
            DO,
            1,
            "local $c = new Base(1)
            {
            local $p = new Base(2)
            $c.owner = weak $p$do print($c.owner)
            }
            print($c.owner)",
        ),
        (
            DO,
            1,
            "local $a = new Middle($int), $b = new Middle(0)
            $a.link = $b
            if $bool { $a.fini() }
            try { print($b.n) } catch ($e) { report($e) }",
        ),
    ],
};

pub const DATA: Topic = Topic {
    types: &[Type::Pair, Type::Record, Type::Tree, Type::Option, Type::Option],
    rules: &[
        (PAIR, 1, "($int, $str)"),
        (RECORD, 2, "({ x: $int, y: $str })"),
        (RECORD, 2, "({ $rec | x: $int })"),
        (RECORD, 1, "({ $rec | y: $str, z: $int })"),
        (TREE, 2, "Tree::Node($tree, $int, $tree)"),
        (TREE, 2, "insert_in($tree, $int & 7)"),
        (OPTION, 1, "($bool ? Some($int) : None)"),
        (ITEM, 1, "($bool ? Ok($int) : Err($str))"),
        (ITEM, 1, "($bool ? Token::Span { lo: $int, hi: 4 } : Token::Word($str))"),
        (STR, 1, "$pair.1"),
        (STR, 1, "$rec.y"),
        (INT, 2, "$pair.0"),
        (INT, 2, "$rec.x"),
        (INT, 1, "$?risky $rec.z"),
        (INT, 1, "sum_of($tree)"),
        (INT, 2, "(match $opt { Some(0) | None => $int, Some($v) => $int<v:int> })"),
        (INT, 1, "(match ($opt, $pair) { (Some($v), ($w, _)) if $v > $w => $v, (None, (_, \"a\")) => 1, _ => $int })"),
        (INT, 1, "(match $rec { { x: 0 } => 0, { x: $x, y: $y } => $int<x:int,y:str> })"),
        (INT, 1, "(match $any { ($a, _) => $a, { x: $a } => $a, Some($a) => $a, _ => $int })"),
        (BOOL, 1, "($pair == $pair)"),
        (BOOL, 1, "($rec == $rec)"),
        (BOOL, 1, "($tree == $tree)"),
        (DO, 3, "$=rec = { $=rec | x: $=rec.x + $int }"),
        (DO, 3, "$=tree = insert_in($=tree, $int & 7)"),
        (DO, 2, "local ($a, $b) = $pair$fresh<a:int,b:str>"),
        (DO, 5, "$?propagates local $v = ($opt)?$fresh<v:int>"),
        (DO, 2, "if let Some($v) = $opt {$do<v:int>} else {$do}"),
        (
            DO,
            2,
            "match $tree {
            Node(Leaf, $v, $r) if $bool<v:int> => {$do<v:int,r:tree>}
            Node($t @ Node(_, _, _), _, _) => {$do<t:tree>}
            _ => { }
            }",
        ),
    ],
};

pub const CLOSURES: Topic = Topic {
    types: &[Type::Closure, Type::Closure],
    rules: &[
        (CLOSURE, 2, "$?confined (fn($x) { $int<x:int> })"),
        (CLOSURE, 3, "$?confined (fn($x) { $=int += $x  return $=int })"),
        (CLOSURE, 4, "$?confined (fn($x) {$closure<x:int>return $int<x:int>\n})"),
        (CLOSURE, 1, "adder($int)"),
        (CLOSURE, 1, "($bool ? $fn : $fn)"),
        (INT, 6, "$?calls $fn($int)"),
        (INT, 2, "$?calls ($int |> $&fn)"),
        (INT, 2, "$?calls apply($fn, $int)"),
        (ITEM, 1, "$?calls $?risky ($item)($int)"),
        (DO, 3, "$?calls $?confined local $f = fn($x) {$closure<x:int>return $int\n}\nprint($f(1))$fresh<f:fn>"),
        (
            DO,
            2,
            "$?calls local $a = []
            for $i in 0..3 { $a.push(fn() { $=int += $i  return $i }) }
            for $f in $a { print($f()) }",
        ),
    ],
};
