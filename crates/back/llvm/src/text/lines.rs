//! Which function and line each instruction comes from, for debuggers, profilers and LLVM's remarks.

use super::metadata::{Metadata, Node, quoted};
use super::symbols;
use meguru_base::{FileId, Sources, Span};
use meguru_mir::ir::Function;

pub struct LineTables<'s> {
    sources: &'s Sources,
    files: Vec<Node>,
    unit: Node,
}

/// The entry of one function.
#[derive(Clone, Copy)]
pub struct Subprogram {
    pub node: Node,
    file: FileId,
}

impl<'s> LineTables<'s> {
    pub fn new(sources: &'s Sources, metadata: &mut Metadata) -> LineTables<'s> {
        let directory = quoted(&std::env::current_dir().unwrap_or_default().to_string_lossy());
        let files: Vec<Node> = sources
            .iter()
            .map(|(_, file)| quoted(&file.path.to_string_lossy()))
            .map(|name| metadata.node(format!("!DIFile(filename: {name}, directory: {directory})")))
            .collect();
        // With line tables alone, LLVM would leave out most functions.
        let settings = r#"language: DW_LANG_C, producer: "Meguru", isOptimized: true, emissionKind: FullDebug"#;
        let unit = metadata.distinct(|_| format!("!DICompileUnit(file: {}, {settings})", files[0]));
        LineTables { sources, files, unit }
    }

    pub fn module_flags(&self, metadata: &mut Metadata) -> String {
        let format = metadata.node(r#"!{i32 2, !"Debug Info Version", i32 3}"#.into());
        let dwarf = metadata.node(r#"!{i32 7, !"Dwarf Version", i32 4}"#.into());
        format!("!llvm.dbg.cu = !{{{}}}\n!llvm.module.flags = !{{{format}, {dwarf}}}", self.unit)
    }

    pub fn subprogram(&self, function: &Function, metadata: &mut Metadata) -> Subprogram {
        let (name, file, unit) = (quoted(symbols::for_debugger(function)), self.file(function.span.file), self.unit);
        let (line, ty) = (self.line(function.span), metadata.node("!DISubroutineType(types: !{})".into()));
        let node = metadata.distinct(|_| {
            format!(
                "!DISubprogram(name: {name}, file: {file}, line: {line}, scopeLine: {line}, type: {ty}, \
                 spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: {unit})"
            )
        });
        Subprogram { node, file: function.span.file }
    }

    pub fn location(&self, within: Subprogram, span: Span, metadata: &mut Metadata) -> Node {
        let mut scope = within.node;
        if span.file != within.file {
            let file = self.file(span.file);
            scope = metadata.node(format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"));
        }
        metadata.node(format!("!DILocation(line: {}, scope: {scope})", self.line(span)))
    }

    fn file(&self, file: FileId) -> Node {
        self.files[file.0 as usize]
    }

    /// Code that the compiler made up is on line 0.
    fn line(&self, span: Span) -> u32 {
        if span.end == 0 { 0 } else { self.sources[span.file].line_of(span.start) }
    }
}
