//! Lowers tests of a value's type to as few comparisons as its static type allows.

use super::builder::{Held, Lowerer};
use meguru_abi::{self as abi, ClassId, class};
use meguru_cir::ir::Var;
use meguru_cir::types::{Repr, Type};
use meguru_mir::build::Build;
use meguru_mir::ir::{Access, BinOp, Block, Compare, Places, Ty, Value};
use rustc_hash::FxHashMap;

/// Where the classes of one kind of word go. `others` is for the unknown objects that are not listed.
#[derive(Default)]
struct Classes {
    listed: Vec<(u64, Block)>,
    others: Option<Block>,
}

impl Classes {
    fn targets(&self) -> impl Iterator<Item = Block> + Clone {
        self.listed.iter().map(|case| case.1).chain(self.others)
    }
}

/// The one block that all of them go to, if there is one.
fn common(mut targets: impl Iterator<Item = Block>) -> Option<Block> {
    let first = targets.next()?;
    targets.all(|target| target == first).then_some(first)
}

impl Lowerer<'_> {
    pub fn class_of(&mut self, object: Value) -> Value {
        self.load(
            object,
            Access { offset: abi::header::CLASS, bytes: 2, places: Places::IMMUTABLE, is_length: true },
            Ty::Int,
        )
    }

    pub fn test(&mut self, var: Var, ty: Type) -> Held {
        self.merge(Repr::Bool, |this, merge| {
            let arms = [this.new_block(&[], false), this.new_block(&[], false)];
            this.switch_on_type(var, &[ty], &arms);
            for (arm, answer) in arms.into_iter().zip([1, 0]) {
                this.enter(arm);
                let answer = this.int(answer);
                this.jump(merge.block, &[answer]);
            }
        })
    }

    /// Goes to the arm of the first type that has the value, or else to the last arm.
    pub fn switch_on_type(&mut self, var: Var, types: &[Type], arms: &[Block]) {
        let (module, have) = (self.module, self.ty(var));
        let arm_for = |kind: Type| arms[types.iter().position(|ty| ty.may_be(kind)).unwrap_or(types.len())];
        let target = |kind: Type| have.may_be(kind).then(|| arm_for(kind));
        let mut by_class = FxHashMap::default();
        for (&ty, &arm) in types.iter().zip(arms) {
            for &atom in module.facts.types.atoms_of(ty).iter() {
                by_class.entry(module.layouts.of[atom].class).or_insert(arm);
            }
        }
        let others = target(Type::UNKNOWN);
        let (mut pointers, mut singletons) =
            (Classes { others, ..Classes::default() }, Classes { others, ..Classes::default() });
        for &listing in if have.may_be(Type::UNKNOWN) { types } else { std::slice::from_ref(&have) } {
            for &atom in module.facts.types.atoms_of(listing).iter() {
                let class = module.layouts.of[atom].class;
                let kind = if module.facts.types.atoms[atom].singleton { &mut singletons } else { &mut pointers };
                kind.listed
                    .push((class.into(), by_class.get(&class).copied().unwrap_or_else(|| arm_for(Type::UNKNOWN))));
            }
        }
        let primitives: [(Type, ClassId); 4] = [
            (Type::NULL, class::NULL),
            (Type::END, class::END),
            (Type::FALSE, class::FALSE),
            (Type::TRUE, class::TRUE),
        ];
        singletons
            .listed
            .extend(primitives.into_iter().filter_map(|(kind, class)| Some((class.into(), target(kind)?))));
        let string = target(Type::STRING);
        pointers.listed.extend(string.map(|arm| (class::STRING.into(), arm)));

        let mut numbers: Vec<(u64, Block)> = [(abi::TAG_INT, Type::INT), (abi::TAG_FLOAT, Type::FLOAT)]
            .into_iter()
            .filter_map(|(tag, kind)| Some((tag, target(kind)?)))
            .collect();
        let words = pointers.targets().chain(singletons.targets());
        if let Some(only) =
            common(words.clone().chain(numbers.iter().map(|case| case.1))).or(have.is_never().then_some(arms[0]))
        {
            return self.jump(only, &[]);
        }
        let value = self.get(var);
        if matches!(value.repr, Repr::Pair | Repr::Number) {
            let (all_words, has_words) = (common(words.clone()), words.clone().next().is_some());
            let rest = if has_words {
                all_words.unwrap_or_else(|| self.new_block(&[], false))
            } else {
                numbers.pop().map_or(arms[0], |case| case.1)
            };
            self.switch(value.values[0], numbers, rest);
            if all_words.is_some() || !has_words {
                return;
            }
            self.enter(rest);
        }
        let word = self.convert(&value, Repr::Word).bits();
        self.switch_on_word(word, &pointers, &singletons, string);
    }

    fn switch_on_word(&mut self, word: Value, pointers: &Classes, singletons: &Classes, string: Option<Block>) {
        // Often one constant goes its own way, and a comparison with it decides.
        for (index, &(class, arm)) in singletons.listed.iter().enumerate().take(8) {
            let rest = singletons.targets().enumerate().filter(|(other, _)| *other != index).map(|(_, target)| target);
            if let Some(rest) = common(rest.chain(pointers.targets())) {
                let is_it = self.compare_with(
                    Compare::Eq,
                    word,
                    if class == u64::from(class::NULL) { 0 } else { abi::singleton(class as ClassId) },
                );
                return self.branch(is_it, arm, rest);
            }
        }
        let has_immediates = singletons.targets().chain(string).next().is_some();
        if pointers.targets().next().is_some() {
            let immediate = has_immediates.then(|| self.new_block(&[], false));
            if let Some(immediate) = immediate {
                let is_pointer = self.is_pointer(word);
                self.guard(is_pointer, immediate);
            }
            self.switch_on_class(pointers, |this| this.class_of(word));
            let Some(immediate) = immediate else { return };
            self.enter(immediate);
        }
        if let Some(only) = common(singletons.targets().chain(string)) {
            return self.jump(only, &[]);
        }
        if let Some(string) = string {
            let (is_string, singleton) =
                (self.compare_with(Compare::Lt, word, abi::SINGLETON), self.new_block(&[], false));
            self.branch(is_string, string, singleton);
            self.enter(singleton);
        }
        self.switch_on_class(singletons, |this| this.binary_with(BinOp::And, word, ClassId::MAX.into()));
    }

    fn switch_on_class(&mut self, classes: &Classes, class: impl FnOnce(&mut Self) -> Value) {
        match (common(classes.targets()), classes.targets().last()) {
            (None, Some(last)) => {
                let class = class(self);
                self.switch(class, classes.listed.clone(), last);
            }
            (only, _) => {
                if let Some(only) = only {
                    self.jump(only, &[]);
                }
            }
        }
    }
}
