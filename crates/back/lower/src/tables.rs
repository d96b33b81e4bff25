//! Numbers what the functions share: each other, the classes of their frames, literals and static instances.

use super::Refusal;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use meguru_abi::image::{Class, ClassKind, Field, Image};
use meguru_abi::{self as abi, ClassId};
use meguru_cir::ir::{Body, CloneId, Literal, Op};
use meguru_cir::program::BoxId;
use meguru_cir::types::{Repr, Type};
use meguru_mir::ir::{FuncRef, Signature, Ty};
use meguru_mir::verify::Signatures;
use meguru_passes::layout::offsets;
use meguru_passes::module::{Function, Module};
use meguru_syntax::ast::SmolStr;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// That of state 0. The other states follow.
    pub first_class: ClassId,
    pub size: u32,
}

#[derive(Default)]
pub struct Tables {
    pub signatures: Signatures,
    clones: PrimaryMap<FuncRef, CloneId>,
    pub direct: SecondaryMap<CloneId, Option<FuncRef>>,
    pub frames: SecondaryMap<CloneId, Frame>,
    pub literals: FxHashMap<SmolStr, usize>,
    statics: FxHashMap<BoxId, usize>,
}

pub fn components(repr: Repr) -> &'static [Ty] {
    match repr {
        Repr::Float => &[Ty::Float],
        Repr::Pair => &[Ty::Int, Ty::Int],
        Repr::Number => &[Ty::Int, Ty::Float, Ty::Int],
        Repr::Int | Repr::Bool | Repr::Word => &[Ty::Int],
    }
}

/// A function that only ever gives null returns nothing.
pub fn result_components(result: Type) -> &'static [Ty] {
    if result.is(Type::NULL) { &[] } else { components(result.repr()) }
}

impl Tables {
    pub fn new(module: &Module) -> Result<(Tables, Image), Refusal> {
        let mut tables = Tables::default();
        let mut image = Image {
            classes: module.layouts.classes.clone(),
            tracked: module.tracked_classes(),
            has_handlers: module.has_handlers,
            ..Image::default()
        };
        let first_of_program = module.program.catalog.first_of_program();
        let mut functions: Vec<&Function> = module.functions().collect();
        functions.sort_by_key(|function| function.id);
        for function in functions {
            let (body, summary) = (&function.body, &function.summary);
            if !summary.is_coroutine {
                let params = body.params.iter().flat_map(|&param| components(body.ty(param).repr())).copied().collect();
                let signature = Signature {
                    params,
                    results: result_components(summary.result).into(),
                    can_fail: summary.effects.throws,
                    ..Signature::default()
                };
                tables.direct[function.id] = Some(tables.add(function.id, signature));
            }
            if function.resumption.is_some() {
                let resume = tables.add(
                    function.id,
                    Signature {
                        params: vec![Ty::Int; 3],
                        results: vec![Ty::Int; 2],
                        resumes: true,
                        ..Signature::default()
                    },
                );
                tables.frames[function.id] = describe_frames(function, resume, first_of_program, &mut image);
            }
            tables.add_slots(module, function.resumption.as_ref().unwrap_or(body), &mut image);
        }
        let most = usize::from(ClassId::MAX - first_of_program);
        if image.classes.len() > most {
            return Err(Refusal::Limit(format!(
                "the program needs more than {most} kinds of box, closure and suspension"
            )));
        }
        image.entry = tables.frames[module.entry].first_class;
        Ok((tables, image))
    }

    fn add(&mut self, clone: CloneId, signature: Signature) -> FuncRef {
        self.clones.push(clone);
        self.signatures.push(signature)
    }

    fn add_slots(&mut self, module: &Module, body: &Body, image: &mut Image) {
        body.walk(|_, node| match &node.op {
            Op::Const(Literal::String(text))
                if abi::short_string(text).is_none() && !self.literals.contains_key(text) =>
            {
                self.literals.insert(text.clone(), image.literals.len());
                image.literals.push(text.to_string());
            }
            Op::LoadStatic(id)
                if let Some(instance) = node.dst
                    && !self.statics.contains_key(id) =>
            {
                self.statics.insert(*id, image.statics.len());
                let atom = module.facts.types.atoms_of(body.ty(instance))[0];
                image.statics.push(module.layouts.of[atom].class as ClassId);
            }
            _ => {}
        });
    }

    pub fn static_slot(&self, id: BoxId) -> usize {
        self.literals.len() + self.statics[&id]
    }

    pub fn source<'m>(&self, module: &'m Module, id: FuncRef) -> (&'m Function, &'m Body) {
        let function = module.function(self.clones[id]).expect("numbered from the module");
        (function, function.resumption.as_ref().filter(|_| self.signatures[id].resumes).unwrap_or(&function.body))
    }
}

fn describe_frames(function: &Function, resume: FuncRef, first_of_program: ClassId, image: &mut Image) -> Frame {
    let layouts: Vec<_> =
        function.states.iter().map(|state| offsets(state.fields.iter().copied(), abi::frame::FIELDS)).collect();
    let size = layouts.iter().map(|layout| layout.1).max().expect("every frame has state 0");
    let first_class = first_of_program.wrapping_add(image.classes.len() as ClassId);
    for (state, (offsets, _)) in function.states.iter().zip(layouts) {
        let fields = state.fields.iter().zip(offsets).map(|(&repr, offset)| Field {
            name: "variable".into(),
            offset: offset as u32,
            repr,
        });
        let kind = ClassKind::Frame { resume: resume.as_u32(), has_handlers: state.has_handlers };
        image.classes.push(Class {
            name: function.body.name.as_str().into(),
            origin: None,
            kind,
            shape: u32::MAX,
            size,
            fields: fields.collect(),
        });
    }
    Frame { first_class, size }
}
