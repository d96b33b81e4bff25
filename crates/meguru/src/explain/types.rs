//! The type of each variable, field and result, and the causes of those that stayed dynamic.

use super::flow::{Field, Flow, Origin, Place, Step, field, is_dynamic, kinds};
use super::report::{Report, Topic};
use meguru_abi::{BuiltinId, class};
use meguru_base::{FileId, Span};
use meguru_cir::ir::{Op, VarInfo};
use meguru_cir::program::DefKind;
use meguru_cir::types::{Key, Shape, Type};
use meguru_infer::{Fact, Source};
use meguru_passes::module::{Function, Module};
use std::collections::BTreeMap;

const ORIGINS_SHOWN_PER_KIND: usize = 3;

/// Each thing that the source names, with its place and type in each copy of its function.
type Subjects = BTreeMap<(Span, String), Vec<(Place, Type)>>;

pub fn explain(module: &Module, report: &mut Report) {
    let mut subjects = Subjects::new();
    for function in module.functions() {
        collect(module, function, &mut subjects);
    }
    add_aliases(module, &mut subjects);
    subjects.retain(|(span, _), _| report.line(*span).is_some());
    let flow = Flow::new(module);
    let mut dynamic_count = 0;
    for ((span, name), copies) in subjects {
        let (dynamic, known): (Vec<_>, Vec<_>) = copies.into_iter().partition(|(_, ty)| is_dynamic(*ty));
        let described = |copies: &[(Place, Type)]| {
            distinct(copies.iter().map(|&(_, ty)| describe(module, ty))).join(", or in another copy ")
        };
        if !known.is_empty() {
            report.add(span, Topic::Type, format!("{name}: {}", described(&known)));
        }
        if !dynamic.is_empty() {
            let causes = causes(module, &flow, &dynamic, report, span.file);
            report.add(span, Topic::Dynamic, format!("{name}: {}{causes}", described(&dynamic)));
            dynamic_count += 1;
        }
    }
    report.totals.push(("dynamic values", dynamic_count));
}

fn collect(module: &Module, function: &Function, subjects: &mut Subjects) {
    let (body, facts, program) = (&function.body, &module.facts, module.program);
    let mut add = |span: Span, name: String, place: Place| {
        let ty = match place {
            Place::Variable(_, var) => body.ty(var),
            Place::Fact(fact) => facts.get(fact),
        };
        if !ty.is_never() {
            subjects.entry((span, name)).or_default().push((place, ty.without(Type::END)));
        }
    };
    for (var, info) in body.vars.iter() {
        let Some(name) = info.name.filter(|name| name.as_str() != "me") else { continue };
        // A captured variable that is assigned lives in a cell.
        let cell =
            facts.types.atoms_of(info.ty).iter().find(|&&atom| matches!(facts.types.shape(atom), Shape::Cell { .. }));
        let place = match cell {
            Some(&cell) => Place::Fact(Fact::Part(cell, Key::Index(0))),
            None => Place::Variable(function.id, var),
        };
        add(info.span, name.to_string(), place);
    }
    if let Source::Function(func, _) = function.source
        && func.part == 0
        && matches!(program.defs[func.def].kind, DefKind::Function(_) | DefKind::Method(_))
        && function.summary.result != Type::NULL
    {
        add(body.span, format!("the result of {}", body.name), Place::Fact(Fact::Result(function.id)));
    }
    body.walk(|_, node| match (&node.op, node.dst) {
        (&Op::Store { key, .. }, _) => {
            for &atom in facts.types.atoms_of(body.ty(node.subject())).iter() {
                if let Some(Field { name, span }) = field(module, atom, key) {
                    add(span, name, Place::Fact(Fact::Part(atom, key)));
                }
            }
        }
        (op, Some(container)) if op.is_builtin(BuiltinId::ARRAY_NEW) || op.is_builtin(BuiltinId::MAP_NEW) => {
            for &atom in facts.types.atoms_of(body.ty(container)).iter() {
                let elements = Fact::Part(atom, Key::Element);
                if is_dynamic(facts.get(elements)) {
                    add(node.span, "the elements".into(), Place::Fact(elements));
                }
            }
        }
        _ => {}
    });
}

/// After `local b = a` the specialized code has one variable for both, under the first name.
fn add_aliases(module: &Module, subjects: &mut Subjects) {
    let subject = |info: VarInfo| info.name.map(|name| (info.span, name.to_string()));
    for function in module.functions() {
        let Source::Function(func, _) = function.source else { continue };
        let written = module.program.body(func);
        written.walk(|_, node| {
            if let (Op::Copy, Some(dst)) = (&node.op, node.dst)
                && let Some(alias) =
                    subject(written.vars[dst]).filter(|alias @ (_, name)| name != "me" && !subjects.contains_key(alias))
                && let Some(copies) = subject(written.vars[node.subject()]).and_then(|original| subjects.get(&original))
            {
                subjects.insert(alias, copies.clone());
            }
        });
    }
}

/// With the elements of an array or a map.
fn describe(module: &Module, ty: Type) -> String {
    let types = &module.facts.types;
    let mut text = types.describe(ty, module.program);
    for container in [class::ARRAY, class::MAP] {
        let atoms = types.atoms_of(ty).iter().filter(|&&atom| *types.shape(atom) == Shape::Native(container));
        let elements = atoms.map(|&atom| module.facts.get(Fact::Part(atom, Key::Element))).filter(|ty| !ty.is_never());
        let elements = distinct(elements.map(|ty| types.describe(ty, module.program))).join(" | ");
        let name = module.program.catalog.class(container).name;
        if !elements.is_empty() {
            text = text
                .split(" | ")
                .map(|member| if member == name { format!("{name}<{elements}>") } else { member.into() })
                .collect::<Vec<_>>()
                .join(" | ");
        }
    }
    text
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = rustc_hash::FxHashSet::default();
    texts.filter(|text| seen.insert(text.clone())).collect()
}

/// A line for each origin, and one of advice.
fn causes(module: &Module, flow: &Flow, copies: &[(Place, Type)], report: &Report, file: FileId) -> String {
    let (places, types): (Vec<Place>, Vec<Type>) = copies.iter().copied().unzip();
    let all = types.iter().copied().flat_map(kinds).fold(Type::NEVER, Type::with);
    let mut text = String::new();
    let mut is_caught = false;
    for kind in kinds(all) {
        let sentence = |origin: Origin| {
            let line = report.line(origin.span)?;
            let ty = module.facts.types.describe(origin.ty, module.program);
            Some(format!("\n{ty} from {}: {}", report.mention(line, file), step_text(module, origin.step)))
        };
        let origins = flow.origins(&places, kind);
        is_caught |= origins.iter().any(|origin| matches!(origin.step, Step::Caught));
        let sentences = distinct(origins.into_iter().filter_map(sentence));
        text.extend(sentences.iter().take(ORIGINS_SHOWN_PER_KIND).map(String::as_str));
        if sentences.len() > ORIGINS_SHOWN_PER_KIND {
            text += &format!(" (and {} more)", sentences.len() - ORIGINS_SHOWN_PER_KIND);
        }
    }
    let advice = match all {
        _ if !module.options.optimize => "without -O0 its type may be known",
        _ if is_caught => "name the type in the `catch`",
        _ if types.iter().any(|ty| ty.may_be(Type::UNKNOWN)) => {
            "too many kinds of object meet here; keep unrelated ones apart, or annotate the type"
        }
        _ if !all.is(Type::NUMBER.with(Type::NULL)) => "keep each type in a variable, field or container of its own",
        _ if all.only(Type::NUMBER) == Type::NUMBER => "make them all floats, such as by starting from 0.0 and not 0",
        _ => "put a number in place of the null, as a first value or with `?? 0`",
    };
    format!("{text}\nhelp: {advice}")
}

fn step_text(module: &Module, step: Step) -> String {
    let part =
        |atom, key| field(module, atom, key).map_or("a value made there".into(), |field| format!("`{}`", field.name));
    match step {
        Step::Assigned => "assigned there".into(),
        Step::Passed(callee) => {
            match module.function(callee).filter(|callee| !module.program.in_library(callee.body.span)) {
                Some(callee) => format!("passed to `{}`", callee.body.name),
                None => "passed as an argument".into(),
            }
        }
        Step::Returned => "returned there".into(),
        Step::Yielded => "yielded there".into(),
        Step::Thrown => "thrown there".into(),
        Step::Caught => "a `catch` without a type takes every error".into(),
        Step::GivenByLibrary => "given by the library function called there".into(),
        Step::Stored(_, Key::Element) => "stored as an element".into(),
        Step::Stored(atom, key) => format!("stored in {}", part(atom, key)),
        Step::LeftUnset(atom, key) => format!("{} is not always set before it can be read", part(atom, key)),
        Step::Missing => "the read gives null if there is no such element".into(),
        Step::GivenBy(builtin) => {
            format!("given by `{}`", module.program.catalog[builtin].public_name())
        }
    }
}
