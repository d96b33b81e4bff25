//! The names that no Hako source declares.

use crate::ir::ErrorKind;
use crate::types::{Test, Type};
use meguru_abi::Catalog;
use meguru_abi::class;

pub fn is_predeclared(catalog: &Catalog, name: &str) -> bool {
    built_in_type(name).is_some() || catalog.functions(name).next().is_some() || ErrorKind::named(name).is_some()
}

/// The type that has this name without being declared.
pub fn built_in_type(name: &str) -> Option<Test> {
    Some(match name {
        "IntegerBox" | "Integer" | "Int" => Test::Primitive(Type::INT),
        "FloatBox" | "Float" => Test::Primitive(Type::FLOAT),
        "BoolBox" | "Bool" => Test::Primitive(Type::BOOL),
        "StringBox" | "String" => Test::Primitive(Type::STRING),
        "NullBox" | "Void" => Test::Primitive(Type::NULL),
        "TupleBox" => Test::AnyTuple,
        "RecordBox" => Test::Record,
        "FunctionBox" => Test::Function,
        _ => {
            use class::{ARRAY, CHANNEL, CONTINUATION, ERROR, FUTURE, GENERATOR, MAP, WEAK, WORLD};
            let named = [ARRAY, MAP, WEAK, ERROR, GENERATOR, CONTINUATION, FUTURE, CHANNEL, WORLD];
            Test::Native(named.into_iter().find(|&class| class::name(class) == name)?)
        }
    })
}
