//! Splits a template into its text and its holes.

use crate::tree::{HOLE, Type};

pub enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
    Variable { ty: Type, assigned: bool },
    Requirement(&'a str),
    Hole { word: &'a str, bindings: Vec<(&'a str, Type)> },
}

pub fn pieces(template: &str) -> Vec<Piece<'_>> {
    let mut parts = template.split(HOLE);
    let mut pieces: Vec<Piece> = parts.next().map(Piece::Text).into_iter().collect();
    for part in parts {
        let (piece, text) = split_hole(part);
        pieces.extend([piece, Piece::Text(text)]);
    }
    pieces
}

fn split_hole(part: &str) -> (Piece<'_>, &str) {
    if let Some(rest) = part.strip_prefix('?') {
        let (word, text) = split_word(rest);
        return (Piece::Requirement(word), text.strip_prefix(' ').unwrap_or(text));
    }
    if let Some(rest) = part.strip_prefix(['=', '&']) {
        let (word, text) = split_word(rest);
        return (Piece::Variable { ty: type_named(word), assigned: part.starts_with('=') }, text);
    }
    let (word, text) = split_word(part);
    if word.len() == 1 {
        return (Piece::Name(word), text);
    }
    let (list, text) = text.strip_prefix('<').and_then(|text| text.split_once('>')).unwrap_or(("", text));
    let bindings = list.split(',').filter_map(|binding| binding.split_once(':'));
    (Piece::Hole { word, bindings: bindings.map(|(name, ty)| (name, type_named(ty))).collect() }, text)
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_lowercase()).unwrap_or(text.len()))
}

fn type_named(name: &str) -> Type {
    Type::named(name).unwrap_or_else(|| panic!("a template names the unknown type `{name}`"))
}
