//! What the declarations tell of types.

use super::Program;
use crate::types::{Atom, AtomInfo, Shape, Test, Type, TypeTable};
use meguru_abi::class;

impl TypeTable {
    pub fn new_atom(&mut self, shape: Shape, program: &Program) -> Atom {
        let tests = match &shape {
            Shape::Instance(id) => {
                let info = &program.boxes[*id];
                info.lineage.iter().chain(&info.interfaces).map(|&id| Test::Box(id)).chain([Test::Instance]).collect()
            }
            Shape::Variant(id) => vec![Test::Variant(*id), Test::Enum(program.variants[*id].owner)],
            Shape::Tuple(length) => vec![Test::Tuple(*length), Test::AnyTuple],
            Shape::Record(_) => vec![Test::Record],
            Shape::Native(class::OPEN_RECORD) => vec![Test::Record, Test::Native(class::OPEN_RECORD)],
            Shape::Closure(_) | Shape::Functions(_) | Shape::Bound(_) => vec![Test::Function],
            Shape::Native(class) => vec![Test::Native(*class)],
            Shape::Cell { .. } | Shape::Frame(_) => Vec::new(),
        };
        let singleton = match &shape {
            Shape::Variant(id) => program.variants[*id].fields.is_empty(),
            shape => matches!(shape, Shape::Functions(_)),
        };
        self.atoms.push(AtomInfo { shape, singleton, tests })
    }

    /// As a user would write it.
    pub fn describe(&self, ty: Type, program: &Program) -> String {
        if ty.only(Type::ANY) == Type::ANY {
            return "any".into();
        }
        let primitives = [
            (Type::BOOL, "BoolBox"),
            (Type::INT, "IntegerBox"),
            (Type::FLOAT, "FloatBox"),
            (Type::STRING, "StringBox"),
            (Type::UNKNOWN, "any box"),
            (Type::FAILURE, "failure"),
            (Type::SPARE_CELL, "spare cell"),
            (Type::END, "end"),
        ];
        let mut names: Vec<String> =
            primitives.iter().filter(|(kind, _)| ty.may_be(*kind)).map(|(_, name)| (*name).into()).collect();
        for &atom in self.atoms_of(ty).iter() {
            let name = program.shape_name(self.shape(atom));
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.extend(ty.may_be(Type::NULL).then(|| "null".into()));
        if names.is_empty() { "never".into() } else { names.join(" | ") }
    }
}
