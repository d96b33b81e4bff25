//! The operations of CIR, by family.

use super::{CloneId, Label};
use crate::ids::{BoxId, FuncId};
use crate::ir::pattern::Pattern;
use crate::types::{Annotation, Atom, Key, Shape, Test, Type};
use meguru_abi::BuiltinId;
pub use meguru_abi::image::ErrorKind;
use meguru_base::Sym;
pub use meguru_syntax::ast::{BinaryOp, Literal, UnaryOp};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Means the same at every stage.
    Basic,
    /// A `match` with its patterns.
    Pattern,
    /// What the source says, on values of any type.
    Surface,
    /// What the machine can do, on values of known types.
    Typed,
    /// Code that is only needed if tasks can interleave.
    Contention,
    /// The lifetimes that the language promises.
    Lifetime,
    /// A `for` over a generator, kept whole for fusion.
    Loop,
    /// Handlers and the ways out of a function.
    Handler,
    /// Labelled regions and the jumps that leave them.
    Structured,
    LoopForm,
    /// Where a cell might be reused.
    Hint,
    Ownership,
    Yield,
    /// The parts of a state machine.
    Resume,
    Join,
}

/// What a failed check throws. Each `{type}` or `{value}` in the message describes the next operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: Sym,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl AsRef<str>) -> Error {
        Error { kind, message: message.as_ref().into() }
    }

    pub fn stack_overflow() -> Error {
        Error::new(ErrorKind::StackOverflow, "calls are nested too deeply")
    }
}

/// An operation on the member of a value. A value of unknown type has one dispatching function for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    /// `inside` is the enclosing box, if it has a private field of this name.
    Get {
        name: Sym,
        inside: Option<BoxId>,
    },
    Set {
        name: Sym,
        inside: Option<BoxId>,
    },
    Method(Sym),
    /// Calls a method that was taken as a value. No field stands in for it, and a wrong count is that of a function.
    BoundMethod(Sym),
    /// Calls the value itself.
    Call,
    /// `a[i]`
    Index,
    SetIndex,
    /// `t.0`
    Position(u32),
    /// A part that the value is known to have: a payload, a capture, the content of a cell.
    Part(Key),
    /// Whether a record has the field.
    Has(Sym),
    Text,
    /// What a `for` walks in its place.
    Walk,
    /// Runs the box's own `fini`, if it has one.
    OwnFini,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SignalKind {
    Next = 0,
    Break = 1,
    Return = 3,
    /// Also carries `Cancel`, which is a failure that no `catch` takes.
    Throw = 4,
}

/// How a turn of a region ends. Its payload is in a variable that belongs to the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Signal {
    pub kind: SignalKind,
    pub target: Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cleanup {
    /// The program wrote it: `cleanup`, `fini`, `task_scope`.
    Handler,
    /// It ends an attempt to run an initialiser.
    Initialiser,
    /// It only ends lifetimes.
    Release,
}

/// What surrounds a call that may suspend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// A handler of the program is pending.
    pub handled: bool,
    /// It is inside a handler, which may not be suspended.
    pub barred: bool,
}

/// Tells delimiters apart. The default is no tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tag(pub i64);

impl Tag {
    /// Whether a `shift` with this tag stops at the delimiter.
    pub fn stops_at(self, delimiter: Tag) -> bool {
        self == Tag::default() || self == delimiter
    }
}

/// A way to run a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// Under a new delimiter. Gives that delimiter's answer.
    Reset { tag: Tag, multi_shot: bool },
    /// In place of all up to a delimiter, which becomes its continuation. Gives what that is resumed with.
    Shift { tag: Tag },
    /// As a new task. Gives its future.
    Spawn,
}

impl Control {
    /// The built-in that carries it out, and whose declaration gives its effects.
    pub fn builtin(self) -> BuiltinId {
        match self {
            Control::Reset { .. } => BuiltinId::RESET,
            Control::Shift { .. } => BuiltinId::SHIFT,
            Control::Spawn => BuiltinId::TASK_SPAWN,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Op {
    // Basic
    Const(Literal),
    /// Also converts between the representations of two types that both contain the value.
    Copy,
    /// Regions: then, else.
    If,
    /// Gives the failure that a check throws.
    Failure(Error),
    Unreachable,
    /// Its operand is a frame that has not started.
    Control(Control, Surroundings),

    // Pattern
    /// Two regions for each arm: its guard, which leaves by the arm's label if it fails, and its body.
    Match(Arc<[Arm]>),

    // Surface
    Unary(UnaryOp),
    Binary(BinaryOp),
    Member(Member),
    Is(Test),
    /// The operand, which is known to pass the test.
    Assume(Test),
    /// One region for each test, and one for the rest.
    Cases(Arc<[Test]>),
    /// The operand, after checking it against an annotation.
    Annotated(Annotation),
    /// The operand, after checking it.
    Require(Test, Error),
    /// The operand, after checking that it is an integer.
    RangeBound(Error),
    CallFunction(FuncId),
    /// A built-in, with its arguments not yet checked.
    Intrinsic(BuiltinId),
    New(BoxId),
    /// Runs the initialisers of a static box on its instance.
    Initialise(BoxId),
    Static(BoxId),
    /// An immutable value or a cell, from its parts.
    Make(Shape),
    SetCell,
    /// A copy of the first operand, a record, with these fields set to the others.
    Update(Arc<[Sym]>),
    /// A frame that will run the function when it is first resumed.
    Start(FuncId),
    /// The `k` of the `shift` whose body this is.
    Continuation,
    /// Runs its region with each element of a walked value as its result.
    For(Label),

    // Typed
    /// A value that is never read, for a variable that is assigned on only some paths.
    Unset,
    /// Integer arithmetic, with a divisor known not to be zero, or a comparison of two integers, booleans or words.
    Integer(BinaryOp),
    Float(BinaryOp),
    /// `+`, `-`, `*` or an exact comparison, on numbers of which one may be an integer and one a float.
    Number(BinaryOp),
    ToFloat,
    /// Whether the operand is of this type.
    Test(Type),
    /// One region for each type, and one for the rest.
    Switch(Arc<[Type]>),
    /// The operand as a value of this type, or the error. A region holds earlier checks, which fail first.
    Expect(Type, Error),
    /// An instance, with every field zero.
    Allocate(Atom),
    /// With `reuses`, the last operand is a cell from `Dismantle` to build it in.
    Construct {
        atom: Atom,
        reuses: bool,
    },
    Load(Key),
    /// A store that `initializes` finds the field still zero, in an object that nothing else refers to.
    Store {
        key: Key,
        initializes: bool,
    },
    IsFinalised,
    StackExhausted,
    /// The instance, which its world makes with every field zero.
    LoadStatic(BoxId),
    /// An element of an array, at an index known to be in range.
    Element,
    Call(CloneId, Surroundings),
    Builtin(BuiltinId, Surroundings),
    Frame(CloneId),
    /// The value that this frame was resumed with. If that is a failure, it takes its error edge.
    Resumed,
    /// Runs the handlers of the generators and continuations that have been released.
    RunCancellations,
    /// Keeps the operands alive until here.
    Keep,
    /// The failure of the operation whose error edge this is.
    Caught,
    /// The one way out of a function after LoopForm, with its result or with a failure.
    Leave {
        fails: bool,
    },

    // Contention
    /// Its region runs only if another task can get a turn while the rest of the function runs.
    Contended,

    // Lifetime
    /// Its operands are released when its region is left.
    Scope,
    /// The result, an operand of an enclosing `Scope`, keeps this operand alive in place of its last.
    Hold,

    // Loop
    Each(Label),

    // Handler
    /// Regions: body, handler. The handler finds the failure in the result.
    Try,
    /// Regions: body, handler.
    Cleanup(Cleanup),
    Return,
    /// Its operand is a failure.
    Throw,

    // Structured
    Block(Label),
    /// Repeats when its region ends.
    Loop(Label),
    Exit(Label),
    Next(Label),

    // LoopForm
    /// Its region is a `LoopIter`, a `LoopBranch` and a `LoopEnd`.
    LoopBegin(Label),
    /// One turn, which ends in a `Signal` on every path.
    LoopIter,
    /// Each signal that a turn can give. The region's own repeat or leave it; the others are passed on.
    LoopBranch(Vec<Signal>),
    /// Its region holds the handlers that run on every way out. Its operands are the payloads that wait meanwhile.
    LoopEnd,
    Signal(Signal),

    // Hint
    /// All that is wanted of the operand has been read from it.
    Spent,

    // Ownership
    Retain,
    Release,
    /// A copy that takes over the operand's count.
    Move,
    /// Gives up the first operand, while the others take a count of these parts of it. The result, if there is one,
    /// is its cell if it was unique, else null.
    Dismantle(Arc<[Key]>),
    /// Frees the cell from a `Dismantle` that was not reused.
    FreeCell(u32),

    // Yield
    Yield(Surroundings),

    // Resume
    /// Jumps to the entry whose range of states holds the operand, if there is one.
    Dispatch(Vec<(std::ops::Range<u32>, Label)>),
    /// A place that a `Dispatch` may jump to.
    Entry(Label),
    /// The state of the frame being resumed.
    State,
    /// Moves the operands out of the frame.
    Restore(u32),
    /// Moves the operands into the frame and passes the suspension on. One that `yields` gives its last operand.
    Save {
        state: u32,
        yields: bool,
    },

    // Join
    /// A continuation: its parameters are the operands, and its code is what follows this node.
    Join(Label),
    /// A step function over its operands, the carriers, which is entered here.
    Step(Label),
    Jump(Label),
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Pattern,
    /// The same pattern with the guard's own variables, and the label by which the guard fails.
    pub guard: Option<(Pattern, Label)>,
    /// Only the arms of a `match` must cover an enum.
    pub written: bool,
}

impl Op {
    pub fn family(&self) -> Family {
        use Op::*;
        match self {
            Const(_) | Copy | If | Failure(_) | Unreachable | Control(..) => Family::Basic,
            Match(_) => Family::Pattern,
            Unary(_) | Binary(_) | Member(_) | Is(_) | Assume(_) | Cases(_) | Annotated(_) | Require(..)
            | RangeBound(_) | CallFunction(_) | Intrinsic(_) | New(_) | Initialise(_) | Static(_) | Make(_)
            | SetCell | Update(_) | Start(_) | Continuation | For(_) => Family::Surface,
            Unset
            | Integer(_)
            | Float(_)
            | Number(_)
            | ToFloat
            | Test(_)
            | Switch(_)
            | Expect(..)
            | Allocate(_)
            | Construct { .. }
            | Load(_)
            | Store { .. }
            | IsFinalised
            | StackExhausted
            | LoadStatic(_)
            | Element
            | Call(..)
            | Builtin(..)
            | Frame(_)
            | Resumed
            | RunCancellations
            | Keep
            | Caught
            | Leave { .. } => Family::Typed,
            Contended => Family::Contention,
            Scope | Hold => Family::Lifetime,
            Each(_) => Family::Loop,
            Try | Cleanup(_) | Return | Throw => Family::Handler,
            Block(_) | Loop(_) | Exit(_) | Next(_) => Family::Structured,
            LoopBegin(_) | LoopIter | LoopBranch(_) | LoopEnd | Signal(_) => Family::LoopForm,
            Spent => Family::Hint,
            Retain | Release | Move | Dismantle(_) | FreeCell(_) => Family::Ownership,
            Yield(_) => Family::Yield,
            Dispatch(_) | Entry(_) | State | Restore(_) | Save { .. } => Family::Resume,
            Join(_) | Step(_) | Jump(_) => Family::Join,
        }
    }

    /// Control never goes on to the next node.
    pub fn diverges(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Unreachable
                | Leave { .. }
                | Return
                | Throw
                | Exit(_)
                | Next(_)
                | Signal(_)
                | Save { .. }
                | Jump(_)
                | Step(_)
        )
    }

    pub fn builtin(id: BuiltinId) -> Op {
        Op::Builtin(id, Surroundings::default())
    }

    pub fn control(control: Control) -> Op {
        Op::Control(control, Surroundings::default())
    }

    /// The built-in that it calls.
    pub fn runtime_call(&self) -> Option<BuiltinId> {
        match *self {
            Op::Builtin(id, _) => Some(id),
            Op::Control(control, _) => Some(control.builtin()),
            _ => None,
        }
    }

    pub fn is_builtin(&self, wanted: BuiltinId) -> bool {
        matches!(self, Op::Builtin(id, _) if *id == wanted)
    }

    /// Only what may suspend has them.
    pub fn surroundings(&self) -> Option<Surroundings> {
        let (Op::Call(_, around) | Op::Builtin(_, around) | Op::Control(_, around) | Op::Yield(around)) = self else {
            return None;
        };
        Some(*around)
    }

    pub fn surround(&mut self, surroundings: Surroundings) {
        if let Op::Call(_, around) | Op::Builtin(_, around) | Op::Control(_, around) | Op::Yield(around) = self {
            *around = surroundings;
        }
    }

    /// The label that it defines or names, before LoopForm.
    pub fn label_mut(&mut self) -> Option<&mut Label> {
        use Op::*;
        match self {
            Block(label) | Loop(label) | Each(label) | Exit(label) | Next(label) => Some(label),
            _ => None,
        }
    }
}
