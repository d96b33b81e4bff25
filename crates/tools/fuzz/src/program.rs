//! A generated program and what it must do.

use crate::tree::Node;
use crate::{control, mixed};
use fastrand::Rng;

/// What a run shows to its user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub stdout: String,
    pub exit_code: i32,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) tree: Node,
    /// Known for the control-flow family only.
    pub expected: Option<Outcome>,
}

impl Program {
    /// Every fourth seed gives a control-flow program; the others mix the whole language.
    pub fn generate(seed: u64) -> Program {
        let mut rng = Rng::with_seed(seed);
        if !seed.is_multiple_of(4) {
            return Program { tree: mixed::generate(&mut rng), expected: None };
        }
        loop {
            if let Some(program) = Program::evaluated(control::generate(&mut rng)) {
                return program;
            }
        }
    }

    pub fn source(&self) -> String {
        self.tree.source()
    }

    /// A program of the same family, unless its output should be known and is not.
    pub(crate) fn with_tree(&self, tree: Node) -> Option<Program> {
        if self.expected.is_some() { Program::evaluated(tree) } else { Some(Program { tree, expected: None }) }
    }

    fn evaluated(tree: Node) -> Option<Program> {
        let expected = Some(control::evaluate(&tree)?);
        Some(Program { tree, expected })
    }
}
