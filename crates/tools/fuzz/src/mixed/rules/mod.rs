//! The grammar of mixed programs, by topic. Whatever makes a string or an array longer also bounds it.

mod collections;
mod control;
mod objects;
mod values;

pub use values::CORE;

use crate::tree::{Sort, Type};

/// What the template makes, its weight, and the template.
pub type Rule = (Sort, usize, &'static str);

pub struct Topic {
    /// The types of variables and results; a repeated one is likelier.
    pub types: &'static [Type],
    pub rules: &'static [Rule],
}

pub const TOPICS: [&Topic; 14] = [
    &values::FLOATS,
    &values::STRINGS,
    &collections::ARRAYS,
    &collections::SWEEPS,
    &values::NUMBERS,
    &collections::COUNTING,
    &control::FAILURES,
    &values::DYNAMIC,
    &objects::BOXES,
    &objects::DATA,
    &objects::CLOSURES,
    &control::GENERATORS,
    &control::TASKS,
    &control::CONTINUATIONS,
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
