//! The names that may stand at the cursor. The editor filters them by what has been typed.

use crate::names::Names;
use crate::position::offset;
use crate::workspace::{Analysis, Cursor, Workspace};
use ls_types::{CompletionItem, CompletionItemKind as Item, TextDocumentPositionParams};
use meguru_base::{Span, Sym};
use meguru_cir::program::{Def, DefKind, Entity};
use meguru_cir::types::{Shape, Type, TypeTable};
use meguru_sema::check::{MemberInfo, members};
use meguru_syntax::lexer::lex;
use meguru_syntax::token::{Kind, Token};
use std::path::Path;

/// Is written at the cursor, so that `value.` parses and has a receiver.
const PLACEHOLDER: &str = "x";

type Candidates<'a> = Vec<(&'a str, Item)>;

pub fn complete(workspace: &Workspace, entry: &Path, at: &TextDocumentPositionParams) -> Option<Vec<CompletionItem>> {
    let path = workspace.path_of(&at.text_document.uri);
    let mut source = workspace.source(&path)?;
    let offset = offset(&source, at.position);
    source.text.insert_str(offset as usize, PLACEHOLDER);
    let mut texts = workspace.texts.clone();
    texts.insert(path.clone(), source.text);
    workspace.analyse_texts(entry, &texts, |analysis| {
        let mut found = candidates(analysis, Cursor { file: analysis.file(&path)?, offset })?;
        found.sort_by_key(|&(name, _)| name);
        found.dedup_by_key(|&mut (name, _)| name);
        let item =
            |(name, kind): (&str, _)| CompletionItem { label: name.into(), kind: Some(kind), ..Default::default() };
        Some(found.into_iter().map(item).collect())
    })
}

/// None in a comment or a string.
fn candidates<'a>(analysis: &'a Analysis, cursor: Cursor) -> Option<Candidates<'a>> {
    let program = &analysis.program;
    let text = &analysis.loaded.sources[cursor.file].text;
    let names = Names::new(analysis, cursor.file);
    let word = names.word_at(cursor)?;
    let mut before = lex(cursor.file, text).tokens;
    before.retain(|token| token.start < word.start);
    let owner = before.iter().nth_back(1).map(|owner| names.path_at(Span::new(cursor.file, owner.range())));
    let entity = owner.as_ref().and_then(|owner| Some(program.find_path(owner, Entity::is_type).ok()??.entity));
    Some(match (before.last().map(|token| token.kind), entity) {
        (Some(Kind::ColonColon), Some(Entity::Enum(id))) => {
            let variants = program.enums[id].variants.iter();
            variants.map(|&id| (program.variants[id].name.as_str(), Item::ENUM_MEMBER)).collect()
        }
        (Some(Kind::ColonColon), _) => Vec::new(),
        (Some(Kind::Dot | Kind::QuestionDot), _) => after_dot(analysis, &names, word, entity),
        _ => [locals(analysis, &names, word, &before), globals(analysis, word)].concat(),
    })
}

/// The members of what stands before the `.`, which may be a module or the type `owner`.
fn after_dot(analysis: &Analysis, names: &Names, word: Span, owner: Option<Entity>) -> Candidates<'static> {
    let program = &analysis.program;
    let modules = program.modules_of(&names.path_at(word));
    let owner = owner.and_then(Entity::as_box);
    let found = if owner.is_none() && !modules.is_empty() {
        Vec::new()
    } else if let Some(of_receiver) = names.members(word, None) {
        of_receiver
    } else {
        let mut table = TypeTable::default();
        let instance = owner.map(|id| table.new_atom(Shape::Instance(id), program));
        let receiver = instance.map_or(Type::ANY, |instance| table.of_atoms([instance]));
        members(program, &table, receiver, None)
    };
    let exported = modules.into_iter().flat_map(|module| program.names.exports(module)).map(declared);
    found.iter().filter(|member| member.name != "birth").map(member).chain(exported).collect()
}

fn declared((name, entity): (Sym, Entity)) -> (&'static str, Item) {
    let kind = match entity {
        Entity::Box(_) | Entity::StaticBox(_) => Item::CLASS,
        Entity::Enum(_) => Item::ENUM,
        Entity::Variant(_) => Item::ENUM_MEMBER,
        Entity::Global(_) => Item::VARIABLE,
        Entity::Function { .. } => Item::FUNCTION,
        Entity::Module(_) => Item::MODULE,
    };
    (name.as_str(), kind)
}

fn member(member: &MemberInfo) -> (&'static str, Item) {
    (member.name, if member.arity.is_some() { Item::METHOD } else { Item::FIELD })
}

/// The variables declared in the blocks that are still open, and the methods of the enclosing box.
fn locals<'a>(analysis: &'a Analysis, names: &Names, word: Span, before: &[Token]) -> Candidates<'a> {
    let program = &analysis.program;
    let encloses = |def: &Def| match def.kind {
        DefKind::Function(function) | DefKind::Method(function) => function.span.range().contains(&word.range().start),
        _ => false,
    };
    let with = |wanted: &dyn Fn(&Def) -> bool| names.defs.iter().rfind(|(def, _)| wanted(&program.defs[*def]));
    let Some((def, certain)) = with(&encloses).or_else(|| with(&|def| matches!(def.kind, DefKind::TopLevel(_)))) else {
        return Vec::new();
    };
    let (mut visible, mut blocks) = (Vec::new(), Vec::new());
    for token in before {
        match token.kind {
            Kind::LBrace => blocks.push(visible.len()),
            Kind::RBrace => visible.truncate(blocks.pop().unwrap_or(0)),
            _ => visible.push(Span::new(word.file, token.range())),
        }
    }
    let variables = certain.variables.iter().filter(|(span, _)| visible.binary_search(span).is_ok());
    let boxes = program.defs[*def].owner.iter().flat_map(|&owner| &program.boxes[owner].lineage);
    let methods = boxes.flat_map(|&id| program.boxes[id].methods.keys()).map(|name| (name.as_str(), Item::METHOD));
    variables.map(|&(span, _)| (analysis.loaded.sources.text(span), Item::VARIABLE)).chain(methods).collect()
}

fn globals(analysis: &Analysis, word: Span) -> Candidates<'static> {
    let declared = analysis.program.names.all(word.file).map(declared);
    let built_in = analysis
        .program
        .catalog
        .builtins()
        .flat_map(|(_, builtin)| builtin.functions)
        .map(|&name| (name, Item::FUNCTION));
    let predeclared = analysis.program.variants.values().filter(|variant| analysis.program.in_library(variant.span));
    declared.chain(built_in).chain(predeclared.map(|variant| (variant.name.as_str(), Item::ENUM_MEMBER))).collect()
}
