//! Freeing objects, without recursion: what dies while something else is being destroyed waits on a stack.

use super::LARGEST_CELL;
use crate::abi::{TAG_WORD, Value, class};
use crate::array::Array;
use crate::builtins::Raw;
use crate::failure::{Error, Failure};
use crate::handle::Handle;
use crate::image::{Class, Repr};
use crate::map::{Map, MapWalk};
use crate::object::{Native, Object, flag};
use crate::record::OpenRecord;
use crate::string::Str;
use crate::weak::{self, Weak};
use crate::world::World;
use crate::{builtins, control};

/// Where the counted fields of a small class of the program are. Bit `n` stands for offset `8 * n`.
#[derive(Clone, Copy, Default)]
pub struct ReleasePlan {
    /// 0 if the class has no plan.
    size: u32,
    words: u32,
    pairs: u32,
}

impl ReleasePlan {
    pub fn of(class: &Class) -> Self {
        if class.size as usize > LARGEST_CELL {
            return Self::default();
        }
        let mask = |repr| {
            class.fields.iter().filter(|field| field.repr == repr).fold(0, |mask, field| mask | 1 << (field.offset / 8))
        };
        Self { size: class.size, words: mask(Repr::Word), pairs: mask(Repr::Pair) }
    }

    #[inline(always)]
    fn for_each_child(self, object: Object, mut visit: impl FnMut(Object)) {
        // Predicted tests let the first fields be read before the plan has been, which a computed offset would not.
        const UNTESTED: u32 = 5;
        for index in 1..UNTESTED {
            if self.words >> index & 1 != 0
                && let Some(child) = Object::from_word(object.read(index * 8))
            {
                visit(child);
            }
        }
        let mut remaining = self.words >> UNTESTED << UNTESTED | self.pairs;
        while remaining != 0 {
            let index = remaining.trailing_zeros();
            remaining &= remaining - 1;
            let mut word = object.read(index * 8);
            if self.pairs >> index & 1 != 0 {
                word = if word == TAG_WORD { object.read(index * 8 + 8) } else { 0 };
            }
            if let Some(child) = Object::from_word(word) {
                visit(child);
            }
        }
    }
}

impl World {
    /// Gives up one reference. This never runs the program's code.
    #[inline]
    pub fn release(&mut self, value: impl Into<Value>) {
        if let Some(object) = value.into().as_object()
            && object.decrement()
        {
            self.destroy(object);
        }
    }

    /// Releases the fields of a dead object of a class of the program, and frees its cell.
    pub fn free_with_fields(&mut self, object: Object) {
        let class = self.class(object.class());
        for field in &class.fields {
            self.release(object.field(field));
        }
        self.heap.free_object(object, class.size as usize);
    }

    /// Frees an object whose count has reached 0, and all that only it held.
    #[inline(always)]
    pub fn destroy(&mut self, object: Object) {
        if object.class() == class::STRING {
            Str::free(self, object);
        } else if self.destroying {
            self.dying.push(object);
        } else {
            self.destroy_all(object);
        }
    }

    fn destroy_all(&mut self, mut object: Object) {
        let plans = self.loaded().release_plans();
        loop {
            let (plan, mut next) = (plans[object.class() as usize], None);
            let mut release = |child: Object| {
                if child.decrement()
                    && let Some(earlier) = next.replace(child)
                {
                    self.dying.push(earlier);
                }
            };
            if plan.size != 0 && !object.has(flag::WEAKLY_HELD) {
                plan.for_each_child(object, release);
                self.heap.free_object(object, plan.size as usize);
            } else if object.class() == class::STRING {
                Str::free(self, object);
            } else if let Some(array) = Native::<Array>::cast(object).filter(|_| !object.has(flag::WEAKLY_HELD)) {
                // The dying are destroyed last in, first out, so this frees the elements in order.
                array.objects().rev().for_each(&mut release);
                array.free(self).free_storage(&mut self.heap);
            } else {
                self.destroy_unplanned(object);
            }
            match next.or_else(|| self.dying.pop()) {
                Some(next) => object = next,
                None => return,
            }
        }
    }

    #[inline(never)]
    fn destroy_unplanned(&mut self, object: Object) {
        if object.has(flag::WEAKLY_HELD) {
            weak::forget_target(self, object);
            return self.dying.push(object);
        }
        self.destroying = true;
        match object.class() {
            class::MAP => Native::<Map>::of(object).free(self).release(self),
            class::WEAK => Native::<Weak>::of(object).free(self).release(self),
            class::ERROR => Native::<Error>::of(object).free(self).release(self),
            class::FAILURE => Native::<Failure>::of(object).free(self).release(self),
            class::OPEN_RECORD => Native::<OpenRecord>::of(object).free(self).release(self),
            class::MAP_WALK => Native::<MapWalk>::of(object).free(self).release(self),
            class::HANDLE => drop(Native::<Handle>::of(object).free(self)),
            class if self.program.is_control(class) => control::destroy(self, object),
            _ => self.free_with_fields(object),
        }
        self.destroying = false;
    }

    /// Visits each counted reference of `object` that could lead back to it, and perhaps its strings.
    #[inline]
    pub fn for_each_child(&self, object: Object, mut visit: impl FnMut(Object)) {
        let plan = self.program.release_plans()[object.class() as usize];
        if plan.size != 0 {
            return plan.for_each_child(object, visit);
        }
        if self.program.is_control(object.class()) {
            return control::children(self, object, &mut visit);
        }
        let mut visit = |value: Value| value.as_object().into_iter().for_each(&mut visit);
        match object.class() {
            class::ARRAY => Native::<Array>::of(object).objects().for_each(|child| visit(child.into())),
            class::MAP => Native::<Map>::of(object).entries().for_each(|(_, value)| visit(value)),
            class::FAILURE => Native::<Failure>::of(object).children().into_iter().for_each(visit),
            class::OPEN_RECORD => Native::<OpenRecord>::of(object).fields.iter().for_each(|field| visit(field.1)),
            class::MAP_WALK => visit(Native::<MapWalk>::of(object).map().into()),
            class::FIRST_OF_PROGRAM.. => {
                self.class(object.class()).fields.iter().for_each(|field| visit(object.field(field)));
            }
            _ => {}
        }
    }
}

builtins! {
    fn allocate(world, size: Raw) -> Raw {
        Raw(world.heap.allocate(size.0 as usize).as_ptr() as u64)
    }

    #[effects(MUTATES)]
    fn free_cell(world, cell: Object, size: Raw) {
        world.heap.free_cell(cell.cell(), size.0 as usize);
    }

    #[effects(MUTATES)]
    fn destroy(world, object: Object) {
        world.destroy(object);
    }

    #[effects(MUTATES)]
    fn suspect(world, object: Object) {
        world.suspect(object);
    }
}
