//! Tokens, with what the lexer and the parser learn about each one's place in the text.

use logos::Logos;
use std::ops::Range;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\x0B\x0C\u{A0}\u{3000}]+")]
#[rustfmt::skip]
pub enum Kind {
    #[token("\n")] Newline,
    #[token("//")] #[token("#")] LineComment,
    #[token("/*")] BlockComment,

    #[regex(r"[0-9][0-9_]*|0[xX][0-9a-fA-F_]+|0[bB][01_]+")] Int,
    #[regex(r"[0-9][0-9_]*\.[0-9][0-9_]*([eE][+-]?[0-9]+)?")]
    #[regex(r"[0-9][0-9_]*[eE][+-]?[0-9]+")] Float,
    #[token("\"")] #[token("'")] String,
    #[token("f\"")] #[token("f'")] FormatStart,
    #[token("b\"")] #[token("b'")] Bytes,
    FormatText,
    HoleStart,
    /// The `:` before the format of a hole, which is text and further holes.
    SpecStart,
    HoleEnd,
    FormatEnd,

    #[token("(")] LParen,
    #[token(")")] RParen,
    #[token("[")] LBracket,
    #[token("]")] RBracket,
    #[token("{")] LBrace,
    #[token("}")] RBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token("::")] ColonColon,
    #[token(".")] Dot,
    #[token("..")] DotDot,
    #[token("?")] Question,
    #[token("?.")] QuestionDot,
    #[token("??")] QuestionQuestion,
    #[token("@")] At,
    #[token("=>")] Arrow,
    #[token("=")] Assign,
    #[token("+=")] PlusAssign,
    #[token("-=")] MinusAssign,
    #[token("*=")] StarAssign,
    #[token("/=")] SlashAssign,
    #[token("%=")] PercentAssign,
    #[token("&=")] AmpAssign,
    #[token("|=")] BarAssign,
    #[token("^=")] CaretAssign,
    #[token("<<=")] ShlAssign,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("<<")] Shl,
    #[token("<")] Lt,
    #[token("<=")] Le,
    /// The parser joins the operators that start with it, because `>` also closes type arguments.
    #[token(">")] Gt,
    #[token("==")] Eq,
    #[token("!=")] Ne,
    #[token("&")] Amp,
    #[token("^")] Caret,
    #[token("|")] Bar,
    #[token("&&")] AmpAmp,
    #[token("||")] BarBar,
    #[token("|>")] Pipe,
    #[token("!")] Bang,
    #[token("~")] Tilde,
    Unknown,
    End,

    // Every kind from here on is a word.
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")] Name,
    #[token("and")] And,
    #[token("await")] Await,
    #[token("birth")] Birth,
    #[token("box")] Box,
    #[token("break")] Break,
    #[token("catch")] Catch,
    #[token("cleanup")] Cleanup,
    #[token("continue")] Continue,
    #[token("else")] Else,
    #[token("enum")] Enum,
    #[token("false")] False,
    #[token("fini")] Fini,
    #[token("flow")] Flow,
    #[token("fn")] #[token("function")] Function,
    #[token("for")] For,
    #[token("from")] From,
    #[token("global")] Global,
    #[token("if")] If,
    #[token("in")] In,
    #[token("init")] Init,
    #[token("interface")] Interface,
    #[token("local")] #[token("outbox")] Local,
    #[token("loop")] #[token("while")] Loop,
    #[token("match")] Match,
    #[token("me")] #[token("this")] Me,
    #[token("new")] New,
    #[token("not")] Not,
    #[token("nowait")] Nowait,
    #[token("null")] #[token("void")] Null,
    #[token("or")] Or,
    #[token("override")] Override,
    #[token("pack")] Pack,
    #[token("print")] Print,
    #[token("return")] Return,
    #[token("static")] Static,
    #[token("throw")] Throw,
    #[token("true")] True,
    #[token("try")] Try,
    #[token("using")] Using,
    #[token("weak")] Weak,
}

impl Kind {
    /// A name or a reserved word.
    pub fn is_word(self) -> bool {
        self as u8 >= Kind::Name as u8
    }

    pub fn is_opener(self) -> bool {
        matches!(self, Kind::LParen | Kind::LBracket | Kind::LBrace)
    }

    pub fn is_closer(self) -> bool {
        matches!(self, Kind::RParen | Kind::RBracket | Kind::RBrace)
    }

    pub fn is_literal(self) -> bool {
        use Kind::*;
        matches!(self, Int | Float | String | True | False | Null)
    }

    pub fn starts_expression(self) -> bool {
        use Kind::*;
        self.is_literal()
            || self.is_opener()
            || matches!(self, Name | Me | Print | FormatStart | Bytes | New | From | Function | Match | Percent)
            || matches!(self, Minus | Bang | Not | Tilde | Await | Weak)
    }
}

/// How a token sits between its neighbours, which only the parser can tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Spaced,
    /// No space after it.
    Prefix,
    /// No space before it.
    Suffix,
    /// No space on either side.
    Tight,
    /// A body's `{`, `else`, `catch` or `cleanup`: it belongs on the line of the token before it.
    Clause,
}

/// What begins at a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Begins {
    Nothing,
    /// An element of a list, or what follows an attribute.
    Element,
    /// A statement, a declaration or a member.
    Statement,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    pub starts_line: bool,
    /// The index of the token that closes this bracket or `f"`; its own index if there is none.
    pub(crate) closer: u32,
    pub(crate) role: Role,
    pub(crate) begins: Begins,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
