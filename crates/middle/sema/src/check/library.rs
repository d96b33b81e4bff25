//! What the library's functions and methods give. The language does not call that certain, so it leads only to
//! warnings, in a second walk.

use super::flow::{Context, Knowledge, Walk};
use super::members::members;
use super::values::Values;
use meguru_abi::class;
use meguru_abi::signature::{Builtin, Ty};
use meguru_base::Sym;
use meguru_cir::program::DefId;
use meguru_cir::rules::Provided;
use meguru_cir::types::Type;

impl Values<'_> {
    pub fn result_of_builtin(&mut self, builtin: &Builtin) -> Type {
        match (builtin.result, builtin.params.first()) {
            (Ty::Same, Some(first)) => self.of_declared(first.ty),
            (declared, _) => self.of_declared(declared),
        }
    }

    fn of_declared(&mut self, declared: Ty) -> Type {
        match declared {
            Ty::Int => Type::INT,
            Ty::Float => Type::FLOAT,
            Ty::Bool => Type::BOOL,
            Ty::Str => Type::STRING,
            Ty::Null => Type::NULL,
            Ty::ArrayOf(_) => self.native(class::ARRAY),
            Ty::Native(class) if self.program.catalog.public_classes().any(|(public, _)| public == class) => {
                self.native(class)
            }
            Ty::Or(kinds) => kinds.iter().fold(Type::NEVER, |all, &kind| {
                let ty = self.of_declared(kind);
                self.union(all, ty)
            }),
            _ => Type::ANY,
        }
    }
}

impl Context<'_> {
    pub fn library_result(&mut self, def: DefId) -> Type {
        if let Some(&result) = self.results.get(&def.into()) {
            return result;
        }
        let result = match self.knowledge {
            Knowledge::Certain => return Type::ANY,
            Knowledge::OfLibrary => {
                let summaries = || self.known.library_results.lock().expect("no walk holds the lock");
                let known = summaries().get(&def).cloned();
                let summary = known.unwrap_or_else(|| {
                    // A context of its own makes the answer the same for whoever asks first.
                    let mut inside = Context::new(self.program, self.known);
                    inside.knowledge = Knowledge::InsideLibrary;
                    let result = inside.library_result(def);
                    inside.values.export(result)
                });
                summaries().entry(def).or_insert_with(|| summary.clone());
                self.values.import(&summary)
            }
            Knowledge::InsideLibrary => {
                self.results.insert(def.into(), Type::ANY);
                Some(self.definition(def)).filter(|result| !result.is_never()).unwrap_or(Type::ANY)
            }
        };
        self.results.insert(def.into(), result);
        result
    }
}

impl Walk<'_, '_> {
    /// The result of a call that only the library can answer: the receiver is built in, or the name is the library's alone.
    pub fn result_of_library_method(&mut self, receiver: Type, name: Sym, arity: usize) -> Type {
        if self.context.knowledge == Knowledge::Certain || Provided::find(name, arity).is_some() {
            return Type::ANY;
        }
        let (program, words) = (self.context.program, self.vocabulary());
        let is_known = !receiver.may_be(Type::UNKNOWN);
        let is_own = !words.is_whole || words.methods.contains(&name) || self.may_be_data(name);
        if is_own && (!is_known || receiver.has_objects() && !self.is_array_or_generator(receiver)) {
            return Type::ANY;
        }
        let possible = is_known.then(|| members(program, &self.context.values.table, receiver, Some(name)));
        let mut all = Type::NEVER;
        for &def in words.library_methods.get(&name).into_iter().flatten() {
            let info = &program.defs[def];
            let fits = possible.as_ref().is_none_or(|some| some.iter().any(|member| member.span == Some(info.span)));
            if fits && info.arity() == arity {
                let result = self.context.library_result(def);
                all = self.values().union(all, result);
            }
        }
        let builtins: Vec<&Builtin> = match possible {
            Some(possible) => possible.iter().filter_map(|member| member.builtin).collect(),
            None => program.catalog.methods(name.as_str()).map(|(_, builtin)| builtin).collect(),
        };
        for builtin in builtins.into_iter().filter(|builtin| builtin.params.len() == arity + 1) {
            let result = self.values().result_of_builtin(builtin);
            all = self.values().union(all, result);
        }
        if all.is_never() { Type::ANY } else { all }
    }

    fn is_array_or_generator(&mut self, ty: Type) -> bool {
        [class::ARRAY, class::GENERATOR].into_iter().any(|class| self.values().native(class) == ty.objects())
    }
}
