//! Makes a failing program small, by deleting and hoisting nodes of its tree.

use crate::program::Program;
use crate::tree::{Node, Sort};
use std::time::Instant;

/// An edit may leave a name undeclared; `still_fails` refuses such a program, as it fails in another way.
pub fn shrink(program: Program, deadline: Instant, still_fails: impl FnMut(&Program) -> bool) -> Program {
    let mut shrinker = Shrinker { best: program, deadline, still_fails };
    // Whole statements go first, since each run then buys the most.
    while shrinker.visit(&mut Vec::new(), deletions) || shrinker.visit(&mut Vec::new(), replacements) {}
    shrinker.best
}

struct Shrinker<F> {
    best: Program,
    deadline: Instant,
    still_fails: F,
}

impl<F: FnMut(&Program) -> bool> Shrinker<F> {
    /// Tries the edits on the node at `path` and all below it. Tells whether any was kept.
    fn visit(&mut self, path: &mut Vec<usize>, edits: fn(&Node) -> Vec<Node>) -> bool {
        let mut shrunk = false;
        let mut next = 0;
        while let Some(edited) = edits(node_at(&mut self.best.tree, path)).into_iter().nth(next) {
            if self.adopt(path, edited) {
                shrunk = true;
            } else {
                next += 1;
            }
        }
        for child in (0..node_at(&mut self.best.tree, path).children.len()).rev() {
            path.push(child);
            shrunk |= self.visit(path, edits);
            path.pop();
        }
        shrunk
    }

    fn adopt(&mut self, path: &[usize], edited: Node) -> bool {
        if Instant::now() >= self.deadline {
            return false;
        }
        let mut tree = self.best.tree.clone();
        *node_at(&mut tree, path) = edited;
        match self.best.with_tree(tree) {
            Some(smaller) if (self.still_fails)(&smaller) => {
                self.best = smaller;
                true
            }
            _ => false,
        }
    }
}

fn node_at<'a>(root: &'a mut Node, path: &[usize]) -> &'a mut Node {
    path.iter().fold(root, |node, &child| &mut node.children[child])
}

/// The sequence without one member, last first, so that uses go before their declarations.
fn deletions(node: &Node) -> Vec<Node> {
    let members = if node.sort == Sort::Sequence { node.children.len() } else { 0 };
    (0..members).rev().map(|member| spliced(node, member, &[])).collect()
}

fn replacements(node: &Node) -> Vec<Node> {
    match node.sort {
        Sort::Sequence => {
            let mut hoisted = Vec::new();
            for (at, statement) in node.children.iter().enumerate().filter(|(_, member)| member.sort == Sort::Statement)
            {
                for body in nearest(statement, Sort::Sequence) {
                    hoisted.push(spliced(node, at, &body.children));
                }
            }
            hoisted
        }
        Sort::Expression(ty) => {
            let simplest = Some(ty.simplest()).filter(|simplest| simplest.text != node.text);
            simplest.into_iter().chain(nearest(node, node.sort).into_iter().cloned()).collect()
        }
        Sort::Declaration | Sort::Statement => Vec::new(),
    }
}

fn spliced(sequence: &Node, at: usize, members: &[Node]) -> Node {
    Node::sequence([&sequence.children[..at], members, &sequence.children[at + 1..]].concat())
}

/// The topmost nodes of this sort below `node`.
fn nearest(node: &Node, sort: Sort) -> Vec<&Node> {
    node.children.iter().flat_map(|child| if child.sort == sort { vec![child] } else { nearest(child, sort) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn keeps_little_but_the_culprit() {
        let has_culprit = |program: &Program| program.source().contains("continue");
        for program in (0..40).map(Program::generate).filter(has_culprit) {
            let small = shrink(program, Instant::now() + Duration::from_secs(60), has_culprit);
            assert!(has_culprit(&small) && small.source().lines().count() < 20, "{}", small.source());
        }
    }
}
