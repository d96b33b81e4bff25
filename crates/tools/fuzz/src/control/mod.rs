//! Programs of pure control flow over integers. Their output is computed here, without the compiler's front end.

mod evaluate;
mod generate;

pub use evaluate::evaluate;
pub use generate::generate;

/// Names a variable, a function, or a loop together with its variable.
type Id = usize;

/// Each comment lists the node's children.
#[derive(Clone, Debug)]
pub enum Op {
    Literal(i64),
    Read(Id),
    /// Left, right. A truth value is 0 or 1.
    Binary(fn(i64, i64) -> i64),
    /// Left, right, which is skipped if the left has this truth value.
    ShortCircuit(bool),
    /// The arguments.
    Call(Id),
    /// Condition, then, else.
    If,
    /// The value, as for the next four.
    Assign(Id),
    Print,
    Return,
    Throw,
    Yield,
    /// Condition, body. The variable counts the turns from 1, up to the limit.
    While(Id, i64),
    /// A value whose low two bits are the end, body.
    Range(Id),
    /// The generator's arguments, body.
    Walk {
        id: Id,
        generator: Id,
    },
    /// The generator's arguments.
    Delegate(Id),
    Break(Option<Id>),
    Continue(Option<Id>),
    /// Body, then the handlers that it has.
    Try {
        catch: Option<Id>,
        cleanup: bool,
    },
    /// The handler.
    Fini,
    /// Body, last value to return or yield.
    Function {
        id: Id,
        parameters: Vec<Id>,
    },
    /// Body.
    Main,
}
