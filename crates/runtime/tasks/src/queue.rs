//! Lists of tasks that are linked through the tasks, so that no operation allocates or searches.

use crate::control::Link;
use crate::task::Task;
use std::cell::Cell;

type End = Cell<Option<Link<Task>>>;

#[derive(Default)]
pub struct Links {
    previous: End,
    next: End,
}

/// Tasks that are ready, or that wait for the same thing.
pub type Queue = List<0>;
/// The unfinished tasks of one owner, oldest first.
pub type Members = List<1>;

/// A task is in at most one list of each `KIND`, and only until it is done. A list counts no references.
#[derive(Default)]
pub struct List<const KIND: usize> {
    first: End,
    last: End,
}

impl<const KIND: usize> List<KIND> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first().is_none()
    }

    #[inline(always)]
    pub fn first(&self) -> Option<Link<Task>> {
        self.first.get()
    }

    #[inline]
    pub fn last(&self) -> Option<Link<Task>> {
        self.last.get()
    }

    #[inline(always)]
    pub fn push(&self, task: Link<Task>) {
        let previous = self.last.replace(Some(task));
        task.links[KIND].previous.set(previous);
        task.links[KIND].next.set(None);
        match previous {
            Some(previous) => previous.links[KIND].next.set(Some(task)),
            None => self.first.set(Some(task)),
        }
    }

    #[inline(always)]
    pub fn pop(&self) -> Option<Link<Task>> {
        let task = self.first()?;
        self.join(None, task.links[KIND].next.get());
        Some(task)
    }

    #[inline]
    pub fn remove(&self, task: Link<Task>) {
        let Links { previous, next } = &task.links[KIND];
        self.join(previous.get(), next.get());
    }

    #[inline(always)]
    fn join(&self, previous: Option<Link<Task>>, next: Option<Link<Task>>) {
        match previous {
            Some(previous) => previous.links[KIND].next.set(next),
            None => self.first.set(next),
        }
        match next {
            Some(next) => next.links[KIND].previous.set(previous),
            None => self.last.set(previous),
        }
    }
}
