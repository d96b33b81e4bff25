//! Gives each atom a class, and each of its parts an offset and a representation.

use cranelift_entity::SecondaryMap;
use meguru_abi::image::{Class, ClassKind, Field};
use meguru_abi::{class, header};
use meguru_base::Sym;
use meguru_cir::program::Program;
use meguru_cir::types::{Atom, Key, Repr, Shape, Type};
use meguru_infer::{Fact, Facts};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub key: Key,
    pub offset: i32,
    pub repr: Repr,
}

#[derive(Clone, Default)]
pub struct Layout {
    /// It may be past the largest that an object can carry; a program with so many is refused.
    pub class: u32,
    pub size: u32,
    pub parts: Vec<Part>,
}

impl Layout {
    pub fn part(&self, key: Key) -> Part {
        *self.parts.iter().find(|part| part.key == key).expect("a part that is used has been placed")
    }
}

#[derive(Default)]
pub struct Layouts {
    pub of: SecondaryMap<Atom, Layout>,
    /// Numbered on from the catalog's.
    pub classes: Vec<Class>,
}

/// Lays values out one after another from `start`. Gives their offsets, and the end.
pub fn offsets(reprs: impl Iterator<Item = Repr>, start: i32) -> (Vec<i32>, u32) {
    let mut end = start;
    let starts = reprs.map(|repr| {
        let offset = end;
        end += repr.size() as i32;
        offset
    });
    (starts.collect(), end as u32)
}

impl Layouts {
    pub fn new(program: &Program, facts: &Facts) -> Layouts {
        let mut layouts = Layouts::default();
        let mut shape_numbers: FxHashMap<&Shape, u32> = FxHashMap::default();
        for info in facts.types.atoms.values() {
            let next = shape_numbers.len() as u32;
            shape_numbers.entry(&info.shape).or_insert(next);
        }
        // Classes that are tested together get neighbouring numbers.
        let mut atoms: Vec<Atom> = facts.types.atoms.keys().filter(|&atom| facts.leader(atom) == atom).collect();
        atoms.sort_by_key(|&atom| match facts.types.shape(atom) {
            Shape::Instance(id) => (0, id.as_u32()),
            Shape::Variant(id) => (1, id.as_u32()),
            shape @ (Shape::Tuple(_) | Shape::Record(_)) => (2, shape_numbers[shape]),
            shape => (3, shape_numbers[shape]),
        });
        let mut shared: FxHashMap<(u32, Vec<Repr>), u32> = FxHashMap::default();
        for atom in atoms {
            let shape = facts.types.shape(atom);
            let mut layout = lay_out(facts, atom);
            let next = u32::from(program.catalog.first_of_program()) + layouts.classes.len() as u32;
            layout.class = match shape {
                Shape::Native(class) => u32::from(*class),
                Shape::Frame(_) => u32::from(class::FAILURE),
                // The class of a function or an instance tells which code to call. Data of one layout is all alike.
                Shape::Closure(_) | Shape::Bound(_) | Shape::Instance(_) => next,
                _ => *shared
                    .entry((shape_numbers[shape], layout.parts.iter().map(|part| part.repr).collect()))
                    .or_insert(next),
            };
            if layout.class == next {
                layouts.classes.push(describe(program, shape, shape_numbers[shape], &layout));
            }
            layouts.of[atom] = layout;
        }
        layouts
    }
}

fn lay_out(facts: &Facts, atom: Atom) -> Layout {
    let is_instance = matches!(facts.types.shape(atom), Shape::Instance(_));
    let has_loose_fields = facts.atoms[atom].escaped && !facts.get(Fact::AnyLoose).is_never();
    let overflows = is_instance && (has_loose_fields || !facts.get(Fact::Part(atom, Key::Element)).is_never());
    let placed = facts.atoms[atom].keys.iter().map(|&key| (key, facts.get(Fact::Part(atom, key)).repr()));
    let parts: Vec<(Key, Repr)> = placed.chain(overflows.then_some((Key::Element, Type::NULL.repr()))).collect();
    let (offsets, size) = offsets(parts.iter().map(|part| part.1), header::SIZE);
    let parts = parts.into_iter().zip(offsets).map(|((key, repr), offset)| Part { key, offset, repr }).collect();
    Layout { class: 0, size: if facts.types.atoms[atom].singleton { 0 } else { size }, parts }
}

fn describe(program: &Program, shape: &Shape, shape_number: u32, layout: &Layout) -> Class {
    let text = |name: Sym| name.as_str().into();
    let (name, kind) = match shape {
        Shape::Instance(id) => {
            let info = &program.boxes[*id];
            let ancestors =
                info.lineage[1..].iter().chain(&info.interfaces).map(|&id| text(program.boxes[id].name)).collect();
            let overflow = layout.parts.iter().find(|part| part.key == Key::Element).map(|part| part.offset as u32);
            let fields = info.lineage.iter().rev().flat_map(|&id| &program.boxes[id].fields);
            let declared = fields.map(|field| text(field.name)).collect();
            let (has_own_text, in_library) = (program.text_method(*id).is_some(), program.in_library(info.span));
            (text(info.name), ClassKind::Instance { ancestors, has_own_text, overflow, declared, in_library })
        }
        Shape::Variant(id) => {
            let info = &program.variants[*id];
            (
                text(info.name),
                ClassKind::Variant { enum_name: text(program.enums[info.owner].name), named_fields: info.named_fields },
            )
        }
        Shape::Tuple(_) => ("TupleBox".into(), ClassKind::Tuple),
        Shape::Record(_) => ("RecordBox".into(), ClassKind::Record),
        Shape::Cell { per_resumption } => ("Cell".into(), ClassKind::Cell { per_resumption: *per_resumption }),
        _ => ("FunctionBox".into(), ClassKind::Function),
    };
    let field = |part: &Part| {
        let name = match (part.key, shape) {
            (Key::Name(name), _) => text(name),
            (Key::Index(index), Shape::Variant(id)) => text(program.variants[*id].fields[index as usize].name),
            (Key::Index(index), _) => index.to_string().into(),
            (Key::Element | Key::MapKey, _) => "#overflow".into(),
        };
        Field { name, offset: part.offset as u32, repr: part.repr }
    };
    let origin = match shape {
        Shape::Instance(id) => program.origin(program.boxes[*id].name, program.boxes[*id].span),
        Shape::Variant(id) => {
            let owner = &program.enums[program.variants[*id].owner];
            program.origin(owner.name, owner.span)
        }
        _ => None,
    };
    Class {
        name,
        origin,
        kind,
        shape: shape_number,
        size: layout.size,
        fields: layout.parts.iter().map(field).collect(),
    }
}
