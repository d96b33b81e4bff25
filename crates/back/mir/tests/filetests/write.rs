//! The text of `meguru emit mir`, with what that leaves out: which values are floats, and the notes in brackets.

use meguru_mir::ir::*;
use meguru_mir::{Program, print};
use regex::{Captures, Regex};
use std::collections::HashMap;
use std::sync::LazyLock;

static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bv(\d+)\b").unwrap());

pub fn named_places() -> Vec<(String, Places)> {
    let named = [
        ("nothing", Places::IMMUTABLE),
        ("volatile", Places::VOLATILE),
        ("storage", Places::ARRAY_STORAGE),
        ("elements", Places::elements(0)),
        ("lengths", Places::lengths(0)),
        ("arrays", Places::ARRAYS),
    ];
    let fields = (0..64).step_by(8).map(|offset| (format!("field{offset}"), Places::field(offset, 0)));
    named.map(|(name, places)| (name.to_string(), places)).into_iter().chain(fields).collect()
}

/// Values up to `last_named` keep their numbers. Later ones follow in the order of the text, so that an expectation
/// does not depend on how many values a pass makes and discards.
pub fn text(program: &Program, subject: FuncRef, last_named: Option<Value>) -> String {
    let function = &program.functions[subject];
    let mut text = String::new();
    for (block, lines) in print::blocks(program, function) {
        let data = &function.blocks[block];
        let mut notes = vec![Vec::new()];
        notes.extend(data.insts.iter().map(|inst| op_notes(inst.op)));
        notes.push(if let Terminator::Invoke { call, .. } = data.terminator {
            op_notes(Op::Call(call))
        } else {
            vec![]
        });
        for (line, notes) in lines.iter().zip(notes) {
            text += line.text.trim_end();
            if !notes.is_empty() {
                text += &format!(" [{}]", notes.join(", "));
            }
            text += "\n";
        }
    }
    let first_new = last_named.map_or(0, |value| value.as_u32() + 1);
    let mut numbers = HashMap::new();
    let rename = |found: &Captures| {
        let value = Value::from_u32(found[1].parse().unwrap());
        let next = first_new + numbers.len() as u32;
        let number = if value.as_u32() < first_new { value.as_u32() } else { *numbers.entry(value).or_insert(next) };
        format!("{}{number}", if function.ty(value) == Ty::Float { "f" } else { "v" })
    };
    VALUE.replace_all(&text, rename).into()
}

fn op_notes(op: Op) -> Vec<String> {
    let flag = |name: &str, is_set: bool| is_set.then(|| name.to_string());
    let notes = match op {
        Op::BoxCall(BoxCall::Load(access) | BoxCall::Store(access)) => {
            let is_field = access.places == Places::field(access.offset, 0);
            [(!is_field).then(|| format!("in {}", places_name(access.places))), flag("length", access.is_length)]
        }
        Op::Barrier(Barrier::Retain { is_pointer }) => [flag("pointer", is_pointer), None],
        Op::Barrier(Barrier::Release { is_pointer, leaf }) => {
            [flag("pointer", is_pointer), leaf.map(|size| format!("leaf {size}"))]
        }
        Op::Call(Call { writes, is_removable, .. }) => [
            (writes != Places::ALL).then(|| format!("writes {}", places_name(writes))),
            flag("removable", is_removable),
        ],
        _ => [None, None],
    };
    notes.into_iter().flatten().collect()
}

fn places_name(places: Places) -> String {
    let named = named_places().into_iter().find(|&(_, named)| named == places);
    named.map_or(format!("{:#x}", places.0), |(name, _)| name)
}
