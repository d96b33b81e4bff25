//! The numbered nodes at the end of a module.

use rustc_hash::FxHashMap;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(usize);

impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "!{}", self.0)
    }
}

#[derive(Default)]
pub struct Metadata {
    definitions: Vec<String>,
    shared: FxHashMap<String, Node>,
}

impl Metadata {
    pub fn node(&mut self, definition: String) -> Node {
        *self.shared.entry(definition).or_insert_with_key(|definition| {
            self.definitions.push(definition.clone());
            Node(self.definitions.len() - 1)
        })
    }

    /// A node that equals no other. Its definition may refer to it.
    pub fn distinct(&mut self, define: impl FnOnce(Node) -> String) -> Node {
        let node = Node(self.definitions.len());
        self.definitions.push(format!("distinct {}", define(node)));
        node
    }

    pub fn text(&self) -> String {
        self.definitions.iter().enumerate().map(|(number, definition)| format!("!{number} = {definition}\n")).collect()
    }
}

/// A name or a string, in LLVM's quotes.
pub fn quoted(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
