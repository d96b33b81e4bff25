//! Lists of tasks that are linked through the tasks, so that no operation allocates or searches.

use super::task::Task;
use crate::object::Native;

#[derive(Clone, Copy, Default)]
pub struct Links {
    previous: Option<Native<Task>>,
    next: Option<Native<Task>>,
}

/// Tasks that are ready, or that wait for the same thing.
pub type Queue = List<0>;
/// The unfinished tasks of one owner, oldest first.
pub type Members = List<1>;

/// A task is in at most one list of each `KIND`. A list counts no references.
#[derive(Default)]
pub struct List<const KIND: usize> {
    first: Option<Native<Task>>,
    last: Option<Native<Task>>,
}

impl<const KIND: usize> List<KIND> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    #[inline(always)]
    pub fn first(&self) -> Option<Native<Task>> {
        self.first
    }

    #[inline]
    pub fn last(&self) -> Option<Native<Task>> {
        self.last
    }

    #[inline(always)]
    pub fn push(&mut self, mut task: Native<Task>) {
        task.links[KIND] = Links { previous: self.last, next: None };
        match self.last.replace(task) {
            Some(mut previous) => previous.links[KIND].next = Some(task),
            None => self.first = Some(task),
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Native<Task>> {
        let task = self.first?;
        self.join(None, task.links[KIND].next);
        Some(task)
    }

    #[inline]
    pub fn remove(&mut self, task: Native<Task>) {
        let Links { previous, next } = task.links[KIND];
        self.join(previous, next);
    }

    #[inline(always)]
    fn join(&mut self, previous: Option<Native<Task>>, next: Option<Native<Task>>) {
        match previous {
            Some(mut previous) => previous.links[KIND].next = next,
            None => self.first = next,
        }
        match next {
            Some(mut next) => next.links[KIND].previous = previous,
            None => self.last = previous,
        }
    }
}
