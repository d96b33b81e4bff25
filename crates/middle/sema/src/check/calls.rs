//! Calls: their arguments against the callee's annotations, and their results from its summary.

use super::flow::Walk;
use super::members::members;
use super::outline::Signature;
use super::problem::Problem;
use super::slips::likeliest_method;
use super::unanimous;
use meguru_abi::class;
use meguru_base::Sym;
use meguru_cir::ir::{Node, Var};
use meguru_cir::program::{BoxId, FuncId, Helper};
use meguru_cir::types::{Shape, Test, Type};
use smallvec::SmallVec;

type Callees = SmallVec<[FuncId; 2]>;

impl<'p> Walk<'_, 'p> {
    /// None for the library, whose annotations only stand for the checks that built-ins make when they run.
    fn signature(&self, func: FuncId) -> Option<&'p Signature> {
        self.context.known.outlines[func.def].signatures.get(func.part as usize)
    }

    /// `args` are the last operands of any one of `callees`.
    fn call(&mut self, node: &Node, callees: &[FuncId], args: &[Var]) -> Type {
        for (from_end, &arg) in args.iter().rev().enumerate() {
            let found = self.types[arg];
            let rejecting = callees.iter().map(|&callee| {
                let annotation = (*self.signature(callee)?.params.iter().nth_back(from_end)?)?;
                self.context.values.misfits(found, annotation.test).then_some(annotation)
            });
            if let Some(annotation) = unanimous(rejecting) {
                self.report(self.span_of(arg, node), Problem::Mismatch { annotation, found });
            }
        }
        callees.iter().fold(Type::NEVER, |all, &callee| {
            let result = self.result_of(callee);
            self.values().union(all, result)
        })
    }

    /// Of a lambda, only the annotation is certain.
    pub fn result_of(&mut self, callee: FuncId) -> Type {
        let context = &mut *self.context;
        if callee.part == 0 && context.program.in_library(context.program.defs[callee.def].span) {
            context.calls_library = true;
            return context.library_result(callee.def);
        }
        if callee.part == 0 && context.known.outlines[self.def].callees.binary_search(&callee.def).is_ok() {
            if let Some(&result) = context.results.get(&callee) {
                return result;
            }
            if let Some(summary) = &context.known.results[callee.def] {
                return *context.results.entry(callee).or_insert(context.values.import(summary));
            }
        }
        let annotation = self.signature(callee).and_then(|signature| signature.result);
        self.values().of_annotation(annotation)
    }

    /// What a function value gives, if it is certainly one lambda of this definition or one declared function.
    pub fn result_of_value(&mut self, function: Type) -> Option<Type> {
        let [atom] = self.values().listed(function)?[..] else { return None };
        match self.values().table.shape(atom).clone() {
            Shape::Closure(func) => self.context.results.get(&func).copied().filter(|_| func.def == self.def),
            Shape::Functions(funcs) if funcs.len() == 1 => Some(self.result_of(funcs[0])),
            _ => None,
        }
    }

    pub fn call_function(&mut self, node: &Node, callee: FuncId) -> Type {
        let program = self.context.program;
        let def = &program.defs[callee.def];
        if !program.in_library(def.span) {
            return self.call(node, &[callee], &node.args);
        }
        let is = |helper| program.library_function(helper) == callee;
        match def.owner.and_then(|owner| program.boxes[owner].extends) {
            Some(built_in) if def.is_constructor() => return self.values().of_test(built_in),
            _ if is(Helper::StartWorld) => return self.start_world(node),
            _ if is(Helper::Send) => self.send(node),
            _ if is(Helper::Await) => {
                let awaitable = [Test::Native(class::FUTURE), Test::Native(class::WORLD)];
                self.expect(node, &awaitable, "`await` takes a future or a world");
            }
            _ => {}
        }
        self.result_of(callee)
    }

    pub fn new_instance(&mut self, node: &Node, id: BoxId) -> Type {
        if let Some(birth) = self.context.program.method(id, "birth".into(), node.args.len()) {
            self.call(node, &[birth.into()], &node.args);
        }
        self.values().object(Shape::Instance(id), Vec::new())
    }

    /// What each shape of the first operand calls, if `callee` can tell for them all.
    fn callees(&self, node: &Node, callee: impl Fn(&Shape) -> Option<FuncId>) -> Option<Callees> {
        let values = &self.context.values;
        values.listed(self.types[node.subject()])?.into_iter().map(|atom| callee(values.table.shape(atom))).collect()
    }

    pub fn call_value(&mut self, node: &Node) -> Type {
        let (program, callee, given) = (self.context.program, self.types[node.subject()], node.arguments().len());
        self.expect(node, &[Test::Function, Test::Native(class::CONTINUATION)], "only a function can be called");
        self.resume(node, callee);
        let fitting = |shape: &Shape| match shape {
            Shape::Closure(func) => Some(*func).filter(|&func| program.body(func).params.len() == given + 1),
            Shape::Functions(funcs) => funcs.iter().copied().find(|func| program.defs[func.def].arity() == given),
            _ => None,
        };
        if let Some(callees) = self.callees(node, fitting) {
            return self.call(node, &callees, node.arguments());
        }
        let unfit = |shape: &Shape| match shape {
            Shape::Closure(func) if fitting(shape).is_none() => Some(*func),
            Shape::Functions(funcs) if fitting(shape).is_none() => funcs.first().copied(),
            _ => None,
        };
        if self.callees(node, unfit).is_some() {
            self.report(node.span, Problem::ArgumentCount { given });
        }
        Type::ANY
    }

    pub fn call_method(&mut self, node: &Node, name: Sym) -> Type {
        self.note_receiver(node);
        self.expect_comparator(node, name);
        let (program, receiver, given) = (self.context.program, self.types[node.subject()], node.arguments().len());
        let method = |shape: &Shape| match shape {
            Shape::Instance(id) => program.method(*id, name, given).map(FuncId::from),
            _ => None,
        };
        if let Some(callees) = self.callees(node, method) {
            return self.call(node, &callees, node.arguments());
        }
        self.context.calls_library = true;
        if receiver.is_never() || receiver.may_be(Type::UNKNOWN) || self.may_have_undeclared(receiver, name) {
            return self.result_of_library_method(receiver, name, given);
        }
        let table = &self.context.values.table;
        let named = members(program, table, receiver, Some(name));
        if named.iter().any(|member| member.arity.is_none_or(|arity| arity == given)) {
            return self.result_of_library_method(receiver, name, given);
        }
        let problem = if named.is_empty() {
            let likely = likeliest_method(name.as_str(), &members(program, table, receiver, None));
            Problem::NoMethod { receiver, name, likely }
        } else {
            Problem::NoSuchArity { receiver, name, given }
        };
        self.report(node.span, problem)
    }

    /// Whether a field of this name, which may hold a function, can exist without a declaration.
    pub fn may_have_undeclared(&self, receiver: Type, name: Sym) -> bool {
        let table = &self.context.values.table;
        table.atoms_of(receiver).iter().any(|&atom| match table.shape(atom) {
            Shape::Native(class::OPEN_RECORD | class::MAP) => true,
            Shape::Instance(_) => {
                self.context.known.assigns_computed_field || self.context.known.assigned_fields.contains(&name)
            }
            _ => false,
        })
    }
}
