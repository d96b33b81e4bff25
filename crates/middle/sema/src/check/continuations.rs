//! `reset` and `shift`: answer types, one-shot use, and what a multi-shot continuation may capture.
//!
//! A `shift` has a certain delimiter only within one function. A generator's body is a function of its own, so the
//! capture of a running generator is never certain.

use super::flow::Walk;
use super::problem::Problem;
use meguru_abi::{BuiltinId, class};
use meguru_base::Span;
use meguru_cir::ir::{Node, Op, Tag};
use meguru_cir::types::{Shape, Type};

pub enum Pending {
    Delimiter { tag: Tag, multi_shot: bool, answers: Vec<Answer> },
    Handler { what: &'static str, span: Span },
}

type Answer = (Type, Span);

#[derive(Clone)]
pub struct Resumption {
    continuation: Type,
    span: Span,
}

impl Walk<'_, '_> {
    /// Walks code that may run under other delimiters than those written around it.
    pub fn apart<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.context.pending);
        let result = walk(self);
        self.context.pending = outer;
        result
    }

    /// Walks the body of the frame that is the first operand.
    pub fn started(&mut self, node: &Node, continuation: Type) -> Answer {
        let Some(Node { op: Op::Start(func), args, .. }) = self.assignments.first(node.subject()) else {
            unreachable!("a frame is made where it is used")
        };
        let captures = self.operand_types(args);
        (self.context.body(*func, &captures, continuation), self.context.program.body(*func).span)
    }

    /// Walks the body of a `Cleanup`.
    pub fn handled(&mut self, node: &Node) {
        let first = node.regions[1].first().map(|&id| &self.assignments.body.nodes[id].op);
        let what = match first {
            Some(Op::Intrinsic(BuiltinId::SCOPE_LEAVE)) => "a `task_scope`",
            _ => "a pending `cleanup` or `fini`",
        };
        self.context.pending.push(Pending::Handler { what, span: node.span });
        self.sequence(&node.regions[0]);
        self.context.pending.pop();
    }

    /// Its value is not certain, since a `shift` in another function may answer it.
    pub fn reset(&mut self, node: &Node, tag: Tag, multi_shot: bool) -> Type {
        self.context.pending.push(Pending::Delimiter { tag, multi_shot, answers: Vec::new() });
        let own = self.started(node, Type::ANY);
        let Some(Pending::Delimiter { answers, .. }) = self.context.pending.pop() else { unreachable!("pushed above") };
        let mut agreed: Vec<Answer> = Vec::new();
        for (found, span) in [own].into_iter().chain(answers) {
            let found = found.without(Type::NULL);
            if found.is_never() || agreed.iter().any(|&(other, _)| other == found) {
                continue;
            }
            match agreed.iter().find(|(other, _)| !self.context.values.related(found, *other)) {
                Some(&(other, other_span)) => {
                    self.report(span, Problem::AnswersDiffer { found, other, other_span });
                }
                None => agreed.push((found, span)),
            }
        }
        Type::ANY
    }

    pub fn shift(&mut self, node: &Node, wanted: Tag) -> Type {
        let target = self.context.pending.iter().enumerate().rev().find_map(|(at, pending)| match pending {
            Pending::Delimiter { tag, multi_shot, .. } if wanted.stops_at(*tag) => Some((at, *multi_shot)),
            _ => None,
        });
        // The body runs in the place of all that is captured.
        let captured = self.context.pending.split_off(target.map_or(0, |(at, _)| at + 1));
        let mut continuation = self.values().native(class::CONTINUATION);
        match target {
            Some((_, true)) => {
                let handler = captured.iter().rev().find_map(|pending| match *pending {
                    Pending::Handler { what, span } => Some(Problem::MultiShotCapture { what, pending: span }),
                    Pending::Delimiter { .. } => None,
                });
                if let Some(problem) = handler {
                    self.report(node.span, problem);
                }
            }
            Some((_, false)) => {
                let values = &mut self.context.values;
                let atom = values.table.new_atom(Shape::Native(class::CONTINUATION), values.program);
                continuation = values.table.of_atoms([atom]);
                self.context.one_shot.insert(continuation);
            }
            None => {}
        }
        let answer = self.started(node, continuation);
        if let Some(Pending::Delimiter { answers, .. }) = self.context.pending.last_mut() {
            answers.push(answer);
        }
        self.context.pending.extend(captured);
        Type::ANY
    }

    pub fn resume(&mut self, node: &Node, continuation: Type) {
        if !self.context.one_shot.contains(&continuation) {
            return;
        }
        match self.resumed.iter().find(|earlier| earlier.continuation == continuation) {
            Some(earlier) => {
                self.report(node.span, Problem::ResumedTwice { first: earlier.span });
            }
            None => self.resumed.push(Resumption { continuation, span: node.span }),
        }
    }
}
