//! The grammar of mixed programs, by topic. Whatever makes a string or an array longer also bounds it.

use crate::tree::{Sort, Type};

/// What the template makes, its weight, and the template.
pub type Rule = (Sort, usize, &'static str);

pub struct Topic {
    /// The types of variables and results; a repeated one is likelier.
    pub types: &'static [Type],
    pub rules: &'static [Rule],
}

pub const TOPICS: [&Topic; 14] = [
    &FLOATS,
    &STRINGS,
    &ARRAYS,
    &SWEEPS,
    &NUMBERS,
    &COUNTING,
    &FAILURES,
    &DYNAMIC,
    &BOXES,
    &DATA,
    &CLOSURES,
    &GENERATORS,
    &TASKS,
    &CONTINUATIONS,
];

const DO: Sort = Sort::Statement;
const INT: Sort = Sort::Expression(Type::Int);
const FLOAT: Sort = Sort::Expression(Type::Float);
const NUMBER: Sort = Sort::Expression(Type::Number);
const BOOL: Sort = Sort::Expression(Type::Bool);
const STR: Sort = Sort::Expression(Type::Str);
const INTS: Sort = Sort::Expression(Type::Ints);
const NUMS: Sort = Sort::Expression(Type::Numbers);
const LIST: Sort = Sort::Expression(Type::List);
const MAP: Sort = Sort::Expression(Type::Map);
const COUNTS: Sort = Sort::Expression(Type::Counts);
const KEY: Sort = Sort::Expression(Type::Key);
const OBJECT: Sort = Sort::Expression(Type::Object);
const PAIR: Sort = Sort::Expression(Type::Pair);
const RECORD: Sort = Sort::Expression(Type::Record);
const TREE: Sort = Sort::Expression(Type::Tree);
const OPTION: Sort = Sort::Expression(Type::Option);
const CLOSURE: Sort = Sort::Expression(Type::Closure);
const GENERATOR: Sort = Sort::Expression(Type::Generator);
const ITEM: Sort = Sort::Expression(Type::Item);
const ANY: Sort = Sort::Expression(Type::Any);

/// The templates that end an expression.
pub fn literals(ty: Type) -> &'static [&'static str] {
    match ty {
        Type::Int => &["(-1)", "(-7)", "64", "255", "4294967296", "9223372036854775807", "(-9223372036854775807 - 1)"],
        Type::Float => &["0.0", "(-0.0)", "0.1", "1.0", "2.5", "(-3.75)", "1.0e18"],
        Type::Str => &["\"\"", "\"a\"", "\"b\"", "\"12\"", "\"a,b\"", "\"né巡\"", "\"too long to be kept inline\""],
        Type::Ints => &["[]", "[$int]", "[3, 1, 2]", "[$int, 5, 0, 7]", "[4, 1, 3, 0, 2, 6]"],
        Type::Number => &["$int", "$float", "3", "0.5"],
        Type::Numbers => &["[]", "[1, 2, 3]", "[0.5, 1.5, 4.0]", "[1, 2.5, 3, $float]", "[0, 0, 0, 0, 0]"],
        Type::Counts => &["%{}", "new MapBox()", "%{\"a\" => $int, \"1\" => 2}"],
        Type::Key => &["\"a\"", "\"1\"", "1", "($int & 3)", "$str"],
        Type::List => &["[]", "[1, 2]", "[0.5, 1.5]", "[$str, \"b\"]", "[$int, null, $str, 2.5]"],
        Type::Map => &["%{}", "%{\"a\" => $int, \"1\" => $str}"],
        Type::Object => &["new Base($int)", "new Base($int)", "new Middle($int)", "new Bottom($int)"],
        Type::Option => &["None", "Some($int)"],
        Type::Item | Type::Any => &["null", "true", "0", "2.5", "\"x\""],
        _ => &[],
    }
}

/// A template that prints as much of a value as can be seen.
pub fn print(value: &str, ty: Type) -> String {
    match ty {
        Type::Generator => format!("for $x in {value} {{ print($x) }}"),
        Type::Map | Type::Counts => format!("print({value}.entries())"),
        // A whole float prints as an integer does, but divides otherwise.
        Type::Number => format!("print({value} / 2)"),
        _ => format!("print({value})"),
    }
}

pub const INDEXES: &[&str] = &["0", "1", "$int", "($int & 3)", "($int % 5)"];

/// For where `$&int` is likely to be the counter of a loop.
pub const COUNTED_INDEXES: &[&str] = &[
    "$&int",
    "$&int",
    "$&int",
    "($&int + 1)",
    "($&int + 1)",
    "($&int - 1)",
    "($&int - 1)",
    "($&int + $int)",
    "($&int * 2 + 1)",
    "($&int / 2)",
    "($&ARRAY.length() - 1 - $&int)",
    "($&ARRAY.length() - $&int)",
];

/// The ways for any function but a generator to end by recursing. Some only look like tail calls.
pub const RECURSIONS: &[&str] = &[
    "return $again",
    "return $again",
    "return $bool ? $again : $result",
    "return match $int & 3 { 0 => $again, 1 => $result, _ => $again }",
    "local $r = $again  return $r",
    "local $r = $again$do<r:RESULT>return $result<r:RESULT>\n",
    "try { return $again } catch ($e) { report($e)  return $result }",
    "try { return $again } cleanup { print(7) }",
    "local $o = new Base($int), $w = weak $o  fini { print($w) }  return $again",
];

/// The same for a result of this type, with work left to do after the call.
pub fn recursions(result: Type) -> &'static [&'static str] {
    match result {
        Type::Int => &[
            "return $int + $again",
            "return $again + $int",
            "return $int * $again",
            "return $int - $again",
            "return $again - $int",
            "return $again + $again",
            "return 1 + $again + $again",
            "return $bool ? $int + $again : 2 * $again",
        ],
        Type::Float => &["return $float + $again", "return $again * $float", "return $again + $again"],
        Type::Number => &["return $num + $again", "return $again * $num", "return 1 + $again"],
        Type::Bool => &["return $bool && $again", "return $again || $again", "return !$again"],
        Type::Str => &["return $int + $again", "return $again + \"z\""],
        Type::Tree => &["return Tree::Node(Tree::Leaf(), $int, $again)"],
        Type::Option => &["return Some(($again)? + $int)"],
        Type::Generator => &["yield $int  yield from $again", "for $x in $again { yield $x + 1 }"],
        _ => &[],
    }
}

pub const CORE: Topic = Topic {
    types: &[Type::Int, Type::Int, Type::Int, Type::Bool],
    rules: &[
        (INT, 6, "($int + $int)"),
        (INT, 3, "($int - $int)"),
        (INT, 3, "($int * $int)"),
        (INT, 1, "($int / ($int | 1))"),
        (INT, 1, "($int / 4)"),
        (INT, 2, "($int % 7)"),
        (INT, 1, "($int ^ ~$int)"),
        (INT, 1, "($int << $int)"),
        (INT, 1, "(-$int >> $int)"),
        (INT, 2, "($bool ? $int : $int)"),
        (INT, 1, "($=int = $int)"),
        (INT, 1, "({$sealed $int\n})"),
        (INT, 1, "(match $int { 0 | 1 => $int, $n if $bool<n:int> => $n, _ => $int })"),
        (INT, 1, "Counter.bump($int)"),
        (INT, 1, "(tally = tally + $int)"),
        (BOOL, 4, "($int < $int)"),
        (BOOL, 2, "($int >= $int)"),
        (BOOL, 2, "($int != $int)"),
        (BOOL, 4, "(($int & 1) == 0)"),
        (BOOL, 1, "($bool && $bool)"),
        (BOOL, 1, "($bool || !$bool)"),
        (DO, 3, "print($int)"),
        (DO, 5, "$=int += $int"),
        (DO, 2, "if $bool {$do}"),
        (DO, 3, "if $bool {$do} else {$do}"),
        (DO, 1, "match $int % 3 {\n0 => {$do}\n1 | 2 => {$do}\n_ => { }\n}"),
        (DO, 4, "for :$l $i in 0..4 {$loop<i:int>}"),
        (DO, 2, "for :$l $i in ($int % 3)..($int & 7) {$loop<i:int>}"),
        (DO, 2, "local $i = 0\nloop :$l ($i < 5) {\n$i += 1$loop<i:int>}$fresh<i:int>"),
        (DO, 1, "local $i = 6\nloop :$l (($i = $i - 2) >= 0 && $bool) {$loop<i:int>}"),
        (DO, 1, "local $i = 0\nloop :$l {\n$i += 1\nif $i > 3 { break }$loop<i:int>}"),
        (DO, 4, "if $bool { $break }"),
        (DO, 4, "if $bool { $continue }"),
        (DO, 2, "if $bool { return $result }"),
        (DO, 1, "local $v = $SOME$about<v:SOME>print($v)\n$fresh<v:SOME>"),
    ],
};

const FLOATS: Topic = Topic {
    types: &[Type::Float],
    rules: &[
        (FLOAT, 3, "($float + $float)"),
        (FLOAT, 2, "($int * $float)"),
        (FLOAT, 2, "($float - $int)"),
        (FLOAT, 1, "(-$float / 3)"),
        (FLOAT, 1, "($float % 2.5)"),
        (FLOAT, 1, "($float).abs().sqrt()"),
        (FLOAT, 1, "$?risky ($float / $float)"),
        (INT, 1, "($float % 100).floor()"),
        (BOOL, 2, "($float <= $float)"),
        (BOOL, 1, "($int == $float)"),
        (BOOL, 1, "($float > $int)"),
        (DO, 3, "$=float += $float"),
    ],
};

const STRINGS: Topic = Topic {
    types: &[Type::Str, Type::Str],
    rules: &[
        (STR, 3, "($str + $str).substring(0, 30)"),
        (STR, 2, "(\"n\" + $int)"),
        (STR, 1, "f\"<{$&int}>\""),
        (STR, 2, "$str.substring($index, $int)"),
        (STR, 2, "$str.charAt($index)"),
        (STR, 1, "$str.toUpper()"),
        (STR, 1, "$str.replace(\"a\", \"\")"),
        (STR, 1, "($bool ? $str : $str)"),
        (INT, 2, "$str.length()"),
        (INT, 1, "$str.indexOf($str)"),
        (INT, 1, "$str.charCodeAt($index)"),
        (BOOL, 2, "($str == $str)"),
        (BOOL, 1, "($str < $str)"),
        (DO, 4, "if $=str.length() < 60 { $=str += $str }"),
        (DO, 2, "local $s = $=str\nif $s.length() < 60 { $=str = $=str + $int }\nprint($s)$fresh<s:str>"),
        (DO, 2, "local $s = $str + \"+\"\nfor :$l $i in 0..4 {\n$s += $i$loop<s:str>}\nprint($s)"),
        (DO, 2, "for :$l $c in $str.substring(0, 5) {$loop<c:str>}"),
        (DO, 2, "local $s = $str.substring(0, 6)\nfor :$l $i in 0..$s.length() {$sweep<i:int,s:str>}"),
        (DO, 2, "print($&str.charAt($index) + $&str.charCodeAt($index))"),
        (DO, 2, "print($str + $int + $str)"),
    ],
};

const ARRAYS: Topic = Topic {
    types: &[Type::Ints, Type::Ints],
    rules: &[
        (INTS, 3, "[$int, $int, $int]"),
        (INTS, 1, "$ints.slice($index, $int)"),
        (INTS, 1, "($bool ? $ints : $ints)"),
        (INT, 4, "($ints[$index] ?? $int)"),
        (INT, 3, "$?risky ($ints[$index] + 1)"),
        (INT, 2, "$ints.length()"),
        (INT, 1, "($ints.pop() ?? 0)"),
        (INT, 1, "$ints.indexOf($int)"),
        (INT, 1, "(match $ints { [] => 0, [$x] => $x, [$x, ..$r] => $int<x:int,r:ints> })"),
        (DO, 4, "if $&ints.length() < 8 { $&ints.push($int) }"),
        (DO, 3, "if $&ints.length() > 3 { $&ints[$int & 3] = $int }"),
        (DO, 2, "$?risky $&ints[$int % 8] = $int"),
        (DO, 1, "print($&ints.remove($index))"),
        (DO, 1, "$&ints.sort()"),
        (DO, 1, "$&ints.reverse()"),
        (DO, 3, "for :$l $x in $ints {$loop<x:int>}"),
        (DO, 3, "local $a = $ints\nfor :$l $i in 0..$a.length() {$loop<i:int,a:ints>print($a[$i])\n}"),
        (DO, 2, "local $a = $ints\nfor $i in 1..$a.length() { $a[$i] += $a[$i - 1] }\nprint($a)$fresh<a:ints>"),
    ],
};

/// Counted loops over an array, whose indexes may leave it and whose bodies may change its length.
const SWEEPS: Topic = Topic {
    types: &[Type::Ints, Type::Ints],
    rules: &[
        (INT, 6, "($&ints[$index] ?? 0)"),
        (INT, 4, "$?risky ($&ints[$index] * 2)"),
        (INT, 1, "$&ARRAY.length()"),
        (BOOL, 2, "($&ARRAY[$index] == $&ARRAY[$index])"),
        (BOOL, 2, "$?risky ($&ARRAY[$index] < $&ARRAY[$index])"),
        (DO, 6, "print($&ARRAY[$index])"),
        (DO, 3, "$=ELEMENT += $&ARRAY[$index] ?? 0"),
        (DO, 3, "$?risky $=ELEMENT += $&ARRAY[$index]"),
        (DO, 3, "$?risky $&ARRAY[$index] += $ELEMENT"),
        (DO, 2, "$?risky if $&ARRAY.length() < 8 { $&ARRAY[$index] = $ELEMENT }"),
        (DO, 2, "if $&int >= 0 && $&int < $&ARRAY.length() { $&ARRAY[$&int] = $ELEMENT }"),
        (DO, 1, "if $&int + 1 < $&ARRAY.length() { print($&ARRAY[$&int + 1]) }"),
        (DO, 2, "if $&ARRAY.length() < 8 { $&ARRAY.push($ELEMENT) }"),
        (DO, 1, "if $&ARRAY.length() < 8 { $&ARRAY.insert(0, $ELEMENT) }"),
        (DO, 2, "if $bool { $&ARRAY.pop() }"),
        (DO, 1, "if $bool { shorten($&ARRAY) }"),
        (DO, 1, "if $bool { $&ARRAY.clear() }"),
        (DO, 6, "local $a = $ARRAY\ntry {\nfor :$l $i in 0..$a.length() {$probe<i:int,a:ARRAY>}\n} catch ($e) { report($e) }\nprint($a)"),
        (DO, 4, "local $a = $ARRAY\nfor :$l $i in 0..$a.length() {$sweep<i:int,a:ARRAY>}\nprint($a)"),
        (DO, 2, "local $a = $ARRAY, $n = $a.length()\nfor :$l $i in 1..$n - 1 {$sweep<n:int,i:int,a:ARRAY>}"),
        (DO, 2, "local $a = $ARRAY\nfor :$l $i in ($int % 3)..($int & 7) {$sweep<i:int,a:ARRAY>}"),
        (
            DO,
            3,
            "local $a = $ARRAY, $i = $int % 2
            loop ($i < $a.length()) {$stride<i:int,a:ARRAY>$i += 1 + ($int & 1)
            }",
        ),
        (
            DO,
            2,
            "local $a = $ARRAY, $n = $a.length(), $i = 0
            loop ($i <= $n) {
            print($a[$i])$stride<n:int,i:int,a:ARRAY>if $bool { $a = $ARRAY }
            $i += 1
            }",
        ),
        (DO, 2, "local $a = $ARRAY, $i = $a.length()\nloop :$l ($i > 0) {\n$i -= 1$sweep<i:int,a:ARRAY>}"),
        (
            DO,
            3,
            "local $a = $ARRAY, $i = 0, $j = $a.length() - 1
            loop ($i < $j) {
            local $t = $a[$i]  $a[$i] = $a[$j]  $a[$j] = $t
            if $bool { $i += 1 } else { $j -= 1 }
            }
            print($a)",
        ),
        (
            DO,
            2,
            "local $a = $ARRAY, $i = 0, $j = $a.length() - ($int & 1)
            loop ($i <= $j) {
            local $m = ($i + $j) / 2
            print([$a[$i], $a[$m], $a[$j]])$stride<i:int,j:int,m:int,a:ARRAY>if $bool { $i = $m + 1 } else { $j = $m - 1 }
            }",
        ),
        (
            DO,
            2,
            "local $a = $ARRAY
            for $i in 1..$a.length() {
            local $v = $a[$i], $j = $i - 1
            loop ($j >= 0 && $a[$j] > $v) { $a[$j + 1] = $a[$j]  $j -= 1 }
            $a[$j + 1] = $v
            }
            print($a)",
        ),
        (
            DO,
            3,
            "local $a = $ARRAY, $b = $ARRAY, $n = $a.length(), $s = 0
            try {
            for $i in 0..$n { $s += $a[$n - 1 - $i] * $b[$i + $int % 2]  $b[$i] = $a[$i] }
            } catch ($e) { report($e) }
            print([$s, $b])",
        ),
    ],
};

/// Values that are integers on some turns and floats on others.
const NUMBERS: Topic = Topic {
    types: &[Type::Number, Type::Numbers, Type::Numbers],
    rules: &[
        (NUMBER, 3, "($num + $num)"),
        (NUMBER, 2, "($num * $num)"),
        (NUMBER, 1, "($int - $num)"),
        (NUMBER, 1, "($num / 2)"),
        (NUMBER, 2, "($bool ? $int : $float)"),
        (NUMBER, 4, "($nums[$index] ?? $num)"),
        (NUMS, 2, "[$num, $num, $num]"),
        (NUMS, 1, "[$float, $float]"),
        (NUMS, 1, "$ints.slice(0, 8)"),
        (BOOL, 2, "($num < $num)"),
        (BOOL, 1, "($num == $int)"),
        (DO, 3, "$=num += $num"),
        (DO, 3, "if $&nums.length() < 8 { $&nums.push($num) }"),
        (DO, 3, "if $&nums.length() > 1 { $&nums[$int & 1] = $num }"),
        (DO, 2, "for $i in 0..$&nums.length() { $&nums[$i] = $&nums[$i] * 3 / 2 + 0.5 * ($i & 1) }"),
        (DO, 2, "for $x in $&nums { print($x / 2) }"),
        (DO, 2, "local $s = 0\nfor :$l $x in $nums {\n$s += $x$loop<x:num,s:num>}\nprint($s / 2)"),
    ],
};

/// A read and then a write of one key, with or without a change to the map between them.
const COUNTING: Topic = Topic {
    types: &[Type::Counts, Type::Counts, Type::Key],
    rules: &[
        (COUNTS, 1, "($bool ? $counts : $counts)"),
        (KEY, 2, "($int % 12)"),
        (KEY, 2, "(\"a key too long to be inline \" + ($int & 3))"),
        (KEY, 1, "($bool ? $key : $key)"),
        (INT, 3, "($&counts[$key] ?? 0)"),
        (INT, 2, "($&counts.delete($key) ? 1 : 0)"),
        (INT, 2, "crowd($&counts)"),
        (DO, 4, "$&counts[$&key] = ($&counts[$&key] ?? 0) + $int"),
        (DO, 2, "$&counts.set($key, ($&counts.get($key) ?? 0) + 1)"),
        (DO, 3, "if $&counts.has($&key) { $&counts.set($&key, $&counts.get($&key) + 1) } else { $&counts.set($&key, $int) }"),
        (DO, 2, "$?risky $&counts[$key] += $int"),
        (DO, 1, "$&counts.delete($key)"),
        (DO, 1, "if $bool { $&counts.clear() }"),
        (DO, 1, "for $k in $&counts { $&counts[$k] = $&counts[$k] + 1 }"),
        (
            DO,
            4,
            "local $m = $counts, $k = $key, $n = $m.get($k)$about<k:key,m:counts>if $n == null { $m.set($k, 1) } else { $m.set($k, $n + 1) }
            print($m.entries())",
        ),
        (
            DO,
            4,
            "local $m = $counts
            for :$l $k in [$key, $key, 1, \"1\"] {$sweep<k:key,m:counts>}
            print($m.entries())",
        ),
    ],
};

const FAILURES: Topic = Topic {
    types: &[],
    rules: &[
        (INT, 6, "$?risky ($int / ($int % 3))"),
        (INT, 1, "$?risky ($int % $int)"),
        (INT, 1, "$?risky (match $int & 3 { 0 => 1, 1 | 2 => $int })"),
        (DO, 6, "$?risky if $bool { throw $int }"),
        (DO, 2, "$?risky if $bool { throw $any }"),
        (DO, 4, "try {$tried} catch ($e) {\nreport($e)$do}"),
        (DO, 2, "try {$tried} catch (IntegerBox $e) {$do<e:int>} catch (TypeError $e) {\nreport($e)\n}"),
        (DO, 2, "try {$tried} catch ($e) {\nreport($e)\n} cleanup {$handler}"),
        (DO, 1, "try {$do} catch ($e) {$do throw $e\n}"),
        (DO, 3, "try {$do} cleanup {$handler}"),
        (DO, 2, "local $v = $SOME\ntry {$tried $v = $SOME\n} catch ($e) { report($e) }\nprint($v)"),
        (DO, 2, "fini {$handler}"),
        (DO, 1, "local $v = $int fini {$handler<v:int>}$fresh<v:int>"),
    ],
};

const DYNAMIC: Topic = Topic {
    types: &[Type::Any, Type::Any, Type::Item, Type::List, Type::Map],
    rules: &[
        (ITEM, 3, "$list[$index]"),
        (ITEM, 1, "$list.pop()"),
        (ITEM, 1, "$ints[$index]"),
        (ITEM, 2, "$map[$int & 3]"),
        (ITEM, 1, "$map.a"),
        (ITEM, 2, "($bool ? $int : $float)"),
        (ITEM, 2, "($bool ? $item : $item)"),
        (ITEM, 3, "$?risky clip($any + $any)"),
        (ITEM, 2, "$?risky ($item * $item)"),
        (ITEM, 1, "$?risky (-$item)"),
        (ANY, 3, "$item"),
        (ANY, 2, "($bool ? $any : $any)"),
        (ANY, 1, "($any ?? $any)"),
        (LIST, 2, "[$item, $item, $item]"),
        (LIST, 1, "$list.slice(0, $int)"),
        (LIST, 1, "$map.values()"),
        (MAP, 1, "%{\"a\" => $item, \"2\" => $item}"),
        (STR, 1, "clip(\"\" + $any)"),
        (INT, 2, "(match $any { IntegerBox($n) => $n, StringBox($s) => $s.length(), null => 0, _ => $int })"),
        (INT, 1, "$?risky ($any).length()"),
        (INT, 1, "$?risky ($any & $int)"),
        (INT, 1, "$map.size()"),
        (BOOL, 2, "($any == $any)"),
        (BOOL, 1, "isType($any, \"IntegerBox\")"),
        (BOOL, 1, "$map.has($int & 3)"),
        (BOOL, 1, "$?risky ($item < $item)"),
        (BOOL, 1, "$?risky (!$any)"),
        (DO, 4, "$=any = $any"),
        (DO, 3, "print($any)"),
        (DO, 2, "try { $=item = clip($=item + $item) } catch ($e) { report($e) }"),
        (DO, 3, "if $&list.length() < 8 { $&list.push($item) }"),
        (DO, 2, "if $&list.length() > 1 { $&list[$int & 1] = $item }"),
        (DO, 3, "$&map[$int & 3] = $item"),
        (DO, 1, "$&map.set($str.substring(0, 1), $item)"),
        (DO, 1, "$&map.delete($int & 3)"),
        (DO, 2, "for :$l $x in $list {$loop<x:item>}"),
        (DO, 1, "for :$l $k in $map {$loop<k:str>}"),
        (DO, 1, "for :$l ($k, $v) in $map.entries() {$loop<k:str,v:item>}"),
    ],
};

/// A weak reference is made only to a box that no cycle can hold, as the time of a collection is not defined.
const BOXES: Topic = Topic {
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

const DATA: Topic = Topic {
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

const CLOSURES: Topic = Topic {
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

const GENERATORS: Topic = Topic {
    types: &[Type::Generator],
    rules: &[
        (GENERATOR, 2, "upto($int & 7)"),
        (GENERATOR, 2, "$?calls mapped($gen, $fn)"),
        (GENERATOR, 2, "taken($gen, $int & 3)"),
        (GENERATOR, 2, "noisy($gen)"),
        (INT, 2, "$?calls (match $&gen.next() { Some($v) => $v, None => $int })"),
        (DO, 12, "$?yields yield $int"),
        (DO, 3, "$?yields yield from $gen"),
        (DO, 1, "$?yields yield from $ints"),
        (DO, 4, "$?yields try {\nyield $int$do} cleanup {$handler}"),
        (DO, 3, "$?yields local $v = $SOME\ntry {\nyield $int\n$v = $SOME\n} cleanup { print($v) }"),
        (DO, 6, "$?calls for :$l $x in $gen {$loop<x:int>}"),
        (DO, 2, "$?calls local $g = $gen\nprint($g.next())$fresh<g:gen>"),
        (DO, 2, "$?calls print($&gen.next())"),
        (DO, 2, "$?calls $&gen.close()"),
    ],
};

const TASKS: Topic = Topic {
    types: &[],
    rules: &[
        (INT, 2, "$?waits later($int * 2)"),
        (INT, 4, "$?waits $?risky later($int)"),
        (DO, 4, "$?waits sleep(0)"),
        (
            DO,
            2,
            "$?waits local $v = $SOME\ntry {\nlater($int)$tried $v = $SOME\n} catch ($e) { report($e) }\nprint($v)",
        ),
        (
            DO,
            2,
            "$?waits local $v = $SOME, $n = $int
            nowait $f = later($n)
            try { await $f  $v = $SOME } catch ($e) { report($e) }
            print($v)",
        ),
        (
            DO,
            2,
            "$?waits task_scope {
            nowait $f = (fn() {$task sleep(0)$task return 1
            })()$scoped print(await $f)
            }",
        ),
        (
            DO,
            2,
            "$?waits task_scope {
            for $i in 0..2 {
            nowait $f = (fn() {
            sleep(0)$task<i:int>})()
            }$scoped}",
        ),
        (
            DO,
            2,
            "$?waits nowait $f = (fn() {
            try {
            sleep(0)$task} cleanup { print(\"left\") }
            return 2
            })()
            if $bool { sleep(0) }
            if $bool { $f.cancel() }
            try { print(await $f) } catch ($e) { report($e) }",
        ),
        (
            DO,
            2,
            "$?waits task_scope {
            local $c = new ChannelBox($int & 1), $a = $list
            nowait $f = (fn() {
            try { for $x in $a { send $c <- $x } } cleanup { $c.close() }
            })()
            for $x in $c {
            print($x)$twice<x:item>}
            }",
        ),
    ],
};

/// A continuation is resumed twice only at fixed places, since a `shift` in any loop would double the work per turn.
const CONTINUATIONS: Topic = Topic {
    types: &[],
    rules: &[
        (INT, 8, "$?shifts $?confined (shift $k { $k($int) + $int })"),
        (INT, 4, "$?shifts $?confined (shift $k { $k($int) })"),
        (INT, 2, "$?shifts $?confined (shift $k { $bool ? $k(1) : 0 })"),
        (INT, 2, "$?shifts $?confined (shift $k {$handler $k($int)\n})"),
        (INT, 1, "$?shifts $?confined (shift $k { $bool ? $k($int) : $k($int) })"),
        (INT, 1, "$?shifts $?confined (shift $k { $k(relay($int)) })"),
        (INT, 6, "$?shifts ask($int)"),
        (INT, 6, "$?shifts relay($int)"),
        (INT, 2, "$?shifts vet($int)"),
        (INT, 1, "$?waits $?confined (resetn { relay($int) + either(1, $int) * relay(2) })"),
        (INT, 1, "$?waits $?confined (reset :$t { 1 + reset { 2 * shift :$t $k { $k(relay($int)) } } })"),
        (INT, 1, "$?waits $?confined (reset { $int + shift $k { $k($int) * 2 } })"),
        (INT, 1, "$?waits $?confined (resetn { either($int, $int) * either(1, $int) })"),
        (INT, 1, "$?waits $?confined (reset :$t { 1 + reset { 2 + shift :$t $k { $bool ? $k($int) : 5 } } })"),
        (DO, 6, "$?shifts print(ask($int))"),
        (DO, 4, "$?shifts tell($int)"),
        (
            DO,
            2,
            "$?shifts local $v = $SOME\ntry {\nvet($int)\n$v = $SOME\n} catch ($e) { report($e) } cleanup { print($v) }",
        ),
        (DO, 4, "$?waits $?confined print(reset {$delimited $int\n})"),
        (
            DO,
            2,
            "$?waits $?confined print(resetn {
            local $s = $str + \"!\", $v = shift $k { $k($int) + $k($int) }
            $s += $v
            if $v != 3 {$twice<v:int,s:str>}
            $s.length()
            })",
        ),
        (
            DO,
            1,
            "$?waits $?confined print(resetn {
            local $t = 0
            for $i in 0..2 {
            $t += either($i, $int)$twice<t:int>}
            $t
            })",
        ),
        (
            DO,
            1,
            "$?waits local $s = null
            print(reset {
            fini { print(\"unwound\") }
            1 + shift $k { $s = $k  0 }
            })
            if $bool { print($s($int)) }
            $s = null",
        ),
    ],
};
