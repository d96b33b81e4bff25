//! The syntax tree. Different spellings of one construct give the same node.

use meguru_base::Span;
pub use smol_str::SmolStr;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Name {
    pub text: SmolStr,
    pub span: Span,
}

/// A declaration's name, perhaps after that of the module which has it: `Shape`, or `Geometry.Shape`.
#[derive(Debug, Clone)]
pub struct Path {
    pub module: Option<Name>,
    pub name: Name,
}

impl From<Name> for Path {
    fn from(name: Name) -> Path {
        Path { module: None, name }
    }
}

#[derive(Debug, Clone, Default)]
pub struct File {
    pub usings: Vec<Using>,
    /// Includes the declarations written inside bodies.
    pub decls: Vec<Decl>,
    /// The top-level statements.
    pub stmts: Vec<Stmt>,
}

#[derive(Debug, Clone)]
pub struct Using {
    /// A dotted name or a path, without quotes.
    pub target: Name,
    pub alias: Option<Name>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Decl {
    pub kind: DeclKind,
    /// Other files do not see it.
    pub private: bool,
}

#[derive(Debug, Clone)]
pub enum DeclKind {
    Box(BoxDecl),
    Enum(EnumDecl),
    Function(Function),
    /// `static function Owner.name() { }`, a static method declared outside its box.
    StaticMethod {
        owner: Name,
        function: Function,
    },
    Global(Global),
}

#[derive(Debug, Clone)]
pub struct Global {
    pub name: Name,
    pub ty: Option<Type>,
    pub init: Option<Expr>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BoxKind {
    Instance,
    /// `static box` or `flow`.
    Static,
    /// Its methods have empty bodies.
    Interface,
}

#[derive(Debug, Clone)]
pub struct BoxDecl {
    pub kind: BoxKind,
    pub name: Name,
    pub type_params: Vec<Name>,
    pub parents: Vec<Path>,
    pub interfaces: Vec<Path>,
    /// In written order.
    pub members: Vec<Member>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum Member {
    Field(Field),
    Property(Property),
    /// A constructor is the method named `birth`, however it was spelt.
    Method(Function),
    StaticMethod(Function),
    /// `static { }`
    StaticInit(Block),
}

#[derive(Debug, Clone)]
pub struct Field {
    pub name: Name,
    pub ty: Option<Type>,
    pub init: Option<Expr>,
    pub weak: bool,
    pub private: bool,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PropertyKind {
    Computed,
    Once,
    BirthOnce,
}

#[derive(Debug, Clone)]
pub struct Property {
    pub kind: PropertyKind,
    /// Has no parameters; `result` is the property's type.
    pub getter: Function,
}

/// A function, method, getter or lambda (whose name is empty).
///
/// A body gives a value only through `return`: the last expression of a lambda or getter is wrapped in one.
/// Handlers written after a body make it a single [`StmtKind::Try`].
#[derive(Debug, Clone)]
pub struct Function {
    pub name: Name,
    pub params: Vec<Param>,
    pub result: Option<Type>,
    pub body: Block,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Param {
    pub name: Name,
    pub ty: Option<Type>,
}

#[derive(Debug, Clone)]
pub struct EnumDecl {
    pub name: Name,
    pub type_params: Vec<Name>,
    pub variants: Vec<Variant>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Variant {
    pub name: Name,
    pub payload: Payload<Type, Param>,
    pub span: Span,
}

/// What follows a variant's name in a declaration, a constructor or a pattern.
#[derive(Debug, Clone)]
pub enum Payload<Positional, Named> {
    None,
    Positional(Vec<Positional>),
    Named(Vec<Named>),
}

/// `T[]` is `ArrayBox<T>`. Short names such as `Int` stay as written.
#[derive(Debug, Clone)]
pub struct Type {
    pub path: Path,
    pub args: Vec<Type>,
    pub span: Span,
}

#[derive(Debug, Clone, Default)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum StmtKind {
    Expr(Expr),
    /// One variable: `local a = 1, b` is two statements, and `local f = e fini { }` is followed by a `Fini`.
    Local {
        name: Name,
        ty: Option<Box<Type>>,
        init: Option<Expr>,
    },
    /// `local (a, b) = e`, `local { x } = e`, `local [a, ..b] = e`
    Destructure {
        pattern: Box<Pattern>,
        init: Expr,
    },
    /// The target is a `Name`, `Field`, `TupleField` or `Index`; `op` is set for `+=` and its like. Without `op`, the
    /// target may also be a `Tuple` of targets, in which `_` takes any part.
    Assign {
        target: Box<Expr>,
        op: Option<BinaryOp>,
        value: Expr,
    },
    Block(Block),
    If {
        arms: Vec<IfArm>,
        otherwise: Option<Block>,
    },
    Loop {
        label: Option<Name>,
        condition: Option<Box<Expr>>,
        body: Block,
    },
    For(Box<For>),
    Break(Option<Name>),
    Continue(Option<Name>),
    Return(Option<Expr>),
    Throw(Expr),
    Try {
        body: Block,
        catches: Vec<Catch>,
        cleanup: Option<Block>,
    },
    Fini(Block),
    Nowait {
        name: Name,
        value: Expr,
    },
    Yield(Expr),
    YieldFrom(Expr),
    Send {
        target: Box<Expr>,
        value: Expr,
    },
    TaskScope(Block),
}

#[derive(Debug, Clone)]
pub struct IfArm {
    /// Set for `if let pattern = value`.
    pub pattern: Option<Pattern>,
    pub value: Expr,
    pub body: Block,
}

#[derive(Debug, Clone)]
pub struct For {
    pub label: Option<Name>,
    /// A wildcard in `for xs { }`.
    pub pattern: Pattern,
    pub source: ForSource,
    pub body: Block,
}

#[derive(Debug, Clone)]
pub enum ForSource {
    Range(Expr, Expr),
    Each(Expr),
}

#[derive(Debug, Clone)]
pub struct Catch {
    pub ty: Option<Path>,
    pub binding: Option<Name>,
    pub body: Block,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(SmolStr),
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    /// Stands for text that did not parse; a diagnostic has been given.
    Error,
    /// A minus sign before a number is folded in.
    Literal(Literal),
    /// `f"..."`: the texts of the parts, joined.
    Format(Vec<Expr>),
    /// `b"..."`
    Bytes(Vec<u8>),
    /// `{value:spec}`, a part of a `Format`. The texts of the parts of `spec` are joined.
    Formatted {
        value: Box<Expr>,
        spec: Vec<Expr>,
    },
    /// `print` is a name like any other.
    Name(SmolStr),
    Me,
    Array(Vec<Expr>),
    Map(Vec<(Name, Expr)>),
    Tuple(Vec<Expr>),
    /// `{ x: 1 }`, or `{ base | x: 1 }`
    Record {
        base: Option<Box<Expr>>,
        fields: Vec<(Name, Expr)>,
    },
    /// `E::V`, `E::V(a)`, `E::V { f: a }`. A bare `Some(a)` is a `Call`.
    Variant(Box<VariantExpr>),
    New {
        ty: Box<Type>,
        args: Vec<Expr>,
    },
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Logical(LogicalOp, Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `optional` is set for `?.`.
    Field {
        object: Box<Expr>,
        name: Name,
        optional: bool,
    },
    TupleField(Box<Expr>, u32),
    Index(Box<Expr>, Box<Expr>),
    /// `x |> f(y)` is the call `f(x, y)`.
    Call {
        callee: Box<Expr>,
        args: Vec<Expr>,
    },
    MethodCall {
        receiver: Box<Expr>,
        name: Name,
        args: Vec<Expr>,
        optional: bool,
    },
    /// `from Parent.name(args)`
    ParentCall {
        parent: Box<Path>,
        name: Name,
        args: Vec<Expr>,
    },
    /// `externcall "name"(args)`
    ExternCall {
        name: Name,
        args: Vec<Expr>,
    },
    Await(Box<Expr>),
    Weak(Box<Expr>),
    /// `e?`
    Propagate(Box<Expr>),
    /// `(name = value)`
    Assign(Name, Box<Expr>),
    /// Its last statement is an expression.
    Block(Block),
    Lambda(Box<Function>),
    Match(Box<Expr>, Vec<MatchArm>),
    /// `multi_shot` is set for `resetn`.
    Reset {
        multi_shot: bool,
        tag: Option<Box<Name>>,
        body: Block,
    },
    Shift {
        tag: Option<Box<Name>>,
        continuation: Box<Name>,
        body: Block,
    },
}

#[derive(Debug, Clone)]
pub struct VariantExpr {
    pub enum_name: Path,
    pub name: Name,
    pub payload: Payload<Expr, (Name, Expr)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    Not,
    BitNot,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    UnsignedShr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

/// The operators that may skip their right side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LogicalOp {
    And,
    Or,
    /// `??`
    Coalesce,
}

#[derive(Debug, Clone)]
pub struct MatchArm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    /// Gives its last expression or null, and may be left by a jump. `p => e` is `p => { e }`.
    pub body: Block,
}

#[derive(Debug, Clone)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum PatternKind {
    Wildcard,
    Literal(Literal),
    /// A variant if one of that name is declared, otherwise a binding.
    Name(SmolStr),
    /// `name @ pattern`
    Bind(Name, Box<Pattern>),
    Or(Vec<Pattern>),
    Tuple(Vec<Pattern>),
    /// `{ x }` is `{ x: x }`.
    Record(Vec<(Name, Pattern)>),
    /// A variant or a box type: `E::V`, `V(p)`, `V { f: p }`, `IntegerBox(n)`, `Module.V(p)`.
    Constructor {
        enum_name: Option<Box<Path>>,
        name: Box<Path>,
        payload: Payload<Pattern, (Name, Pattern)>,
    },
    /// `[a, b, ..rest]`; the rest of a bare `..` is a wildcard.
    Array {
        elements: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
    },
}

impl Expr {
    /// The name, if the expression is nothing more.
    pub fn as_name(&self) -> Option<Name> {
        let ExprKind::Name(text) = &self.kind else { return None };
        Some(Name { text: text.clone(), span: self.span })
    }
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Neg => "-",
            UnaryOp::Not => "!",
            UnaryOp::BitNot => "~",
        }
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        use BinaryOp::*;
        match self {
            Add => "+",
            Sub => "-",
            Mul => "*",
            Div => "/",
            Rem => "%",
            Shl => "<<",
            Shr => ">>",
            UnsignedShr => ">>>",
            BitAnd => "&",
            BitOr => "|",
            BitXor => "^",
            Lt => "<",
            Le => "<=",
            Gt => ">",
            Ge => ">=",
            Eq => "==",
            Ne => "!=",
        }
    }
}

impl LogicalOp {
    pub fn symbol(self) -> &'static str {
        match self {
            LogicalOp::And => "&&",
            LogicalOp::Or => "||",
            LogicalOp::Coalesce => "??",
        }
    }
}
