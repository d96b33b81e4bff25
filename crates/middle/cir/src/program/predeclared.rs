//! The names that no Hako source declares.

use crate::ir::ErrorKind;
use crate::types::{Test, Type};
use meguru_abi::Catalog;

pub fn is_predeclared(catalog: &Catalog, name: &str) -> bool {
    built_in_type(catalog, name).is_some()
        || catalog.functions(name).next().is_some()
        || ErrorKind::named(name).is_some()
}

/// The type that has this name without being declared.
pub fn built_in_type(catalog: &Catalog, name: &str) -> Option<Test> {
    Some(match name {
        "IntegerBox" | "Integer" | "Int" => Test::Primitive(Type::INT),
        "FloatBox" | "Float" => Test::Primitive(Type::FLOAT),
        "BoolBox" | "Bool" => Test::Primitive(Type::BOOL),
        "StringBox" | "String" => Test::Primitive(Type::STRING),
        "NullBox" | "Void" => Test::Primitive(Type::NULL),
        "TupleBox" => Test::AnyTuple,
        "RecordBox" => Test::Record,
        "FunctionBox" => Test::Function,
        _ => Test::Native(catalog.public_classes().find(|(_, class)| class.name == name)?.0),
    })
}
