//! Calls and constructors.

use super::declare::sym;
use super::functions::FrameKind;
use super::unknown::Usage;
use super::{Entity, Resolver, built_in_functions, built_in_type};
use crate::ir::{Emit, Literal, Member, Op, Var};
use crate::program::{BoxId, DefId, FuncId, VariantId};
use crate::types::{Shape, Test, Type};
use meguru_runtime::abi::class;
use meguru_syntax::ast::{self, BoxKind, ExprKind, Payload};
use meguru_syntax::{Diagnostic, Span, suggest};
use std::collections::BTreeSet;

pub fn arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}

impl Resolver<'_> {
    pub(super) fn call_library(&mut self, name: &str, args: &[Var]) -> Var {
        self.temporary(Op::CallFunction(self.program.library_function(name)), args)
    }

    /// Applies `op` to `first` and the values of `args`.
    fn apply_to(&mut self, op: Op, first: Option<Var>, args: &[ast::Expr]) -> Var {
        let mark = first.map(|first| self.mark(first));
        let rest = self.operands(args);
        let args: Vec<Var> = mark.map(|mark| self.value_at(mark)).into_iter().chain(rest).collect();
        self.temporary(op, &args)
    }

    fn call_def(&mut self, def: DefId, name: &ast::Name, me: Option<Var>, args: &[ast::Expr]) -> Var {
        self.refer(name.span, self.program.defs[def].span);
        self.apply_to(Op::CallFunction(def.into()), me, args)
    }

    pub(super) fn call(&mut self, callee: &ast::Expr, args: &[ast::Expr]) -> Var {
        let span = self.builder().span;
        let function = match callee.as_name() {
            Some(name) => {
                let Some(function) = self.variable(&name) else { return self.call_named(&name, args) };
                function
            }
            None => self.expr(callee),
        };
        self.at(span);
        self.apply_to(Op::Member(Member::Call), Some(function), args)
    }

    fn call_named(&mut self, name: &ast::Name, args: &[ast::Expr]) -> Var {
        let program = self.program;
        if let Some(def) = self.owner.and_then(|owner| program.method(owner, sym(name), args.len())) {
            if !program.defs[def].takes_me() {
                return self.call_def(def, name, None, args);
            }
            if let Some(me) = self.me() {
                self.refer(name.span, program.defs[def].span);
                return self.apply_to(Op::Member(Member::Method(sym(name))), Some(me), args);
            }
        }
        let functions = program.names.functions(self.file, sym(name));
        if let ("isType", [value, ast::Expr { kind: ExprKind::Literal(Literal::String(ty)), .. }]) = (&*name.text, args)
            && functions.iter().all(|&def| program.in_library(program.defs[def].span))
            && let Some(test) = program.type_named(self.file, ty.as_str().into())
        {
            return self.apply_to(Op::Is(test), None, std::slice::from_ref(value));
        }
        if let Some(&def) = functions.iter().find(|&&def| program.defs[def].arity() == args.len()) {
            return self.call_def(def, name, None, args);
        }
        if let Some(variant) = self.predeclared_variant(name) {
            let values = self.operands(args);
            return self.construct(variant, name.span, values);
        }
        if let Some(internal) = name.text.strip_prefix("__").filter(|_| program.in_library(name.span)) {
            let op = match internal {
                "frame" => return self.start(FrameKind::Task, name.span, |this| this.expr(&args[0])),
                "is_end" => Op::Is(Test::Primitive(Type::END)),
                "is_instance" => Op::Is(Test::Instance),
                "own_fini" => Op::Member(Member::OwnFini),
                _ => Op::intrinsic(internal),
            };
            return self.apply_to(op, None, args);
        }
        let built_in = || built_in_functions(&name.text);
        if let Some(builtin) = built_in().find(|builtin| builtin.params.len() == args.len()) {
            return self.apply_to(Op::Intrinsic(builtin), None, args);
        }
        let methods = self.owner.into_iter().flat_map(|owner| program.methods(owner, sym(name)));
        let declared = methods.chain(functions).map(|def| program.defs[def].arity());
        let mut arities: BTreeSet<usize> = declared.chain(built_in().map(|builtin| builtin.params.len())).collect();
        // A method that a static one calls has no `me`, so the count is not what is wrong.
        let lacks_me = arities.contains(&args.len());
        if let Some(most) = arities.pop_last() {
            let fewer: String = arities.iter().map(|arity| format!("{arity} or ")).collect();
            let help =
                if lacks_me { "it needs an instance".into() } else { format!("it takes {fewer}{}", arguments(most)) };
            return self.no_such_arity(name, "function", args, Some(help));
        }
        self.report(self.unknown(name, Usage::Called));
        self.operands(args);
        self.invalid()
    }

    /// The box that the receiver names, with the static methods that `receiver.name` stands for.
    /// None if the receiver is a value, as a static box is for its other members.
    pub(super) fn static_methods(&mut self, receiver: &ast::Expr, name: &ast::Name) -> Option<(BoxId, Vec<FuncId>)> {
        let program = self.program;
        let owner = receiver.as_name().filter(|owner| !self.is_local(sym(owner)))?;
        let Entity::Box(id) = self.entity(&owner)? else { return None };
        if let Some(def) = program.methods(id, sym(name)).next() {
            self.refer(name.span, program.defs[def].span);
        }
        let statics: Vec<FuncId> =
            program.methods(id, sym(name)).filter(|&def| !program.defs[def].takes_me()).map(FuncId::from).collect();
        let has_instance = program.boxes[id].kind == BoxKind::Static;
        (!has_instance || !statics.is_empty() && statics.len() == program.methods(id, sym(name)).count())
            .then_some((id, statics))
    }

    pub(super) fn method_call(
        &mut self,
        receiver: &ast::Expr,
        name: &ast::Name,
        args: &[ast::Expr],
        optional: bool,
    ) -> Var {
        if let Some((id, statics)) = self.static_methods(receiver, name) {
            return match statics.into_iter().find(|func| self.program.defs[func.def].arity() == args.len()) {
                Some(func) => self.call_def(func.def, name, None, args),
                None => self.no_such_arity(name, "static method", args, self.static_advice(id, name)),
            };
        }
        self.on_receiver(receiver, name, optional, |this, receiver| {
            this.apply_to(Op::Member(Member::Method(sym(name))), Some(receiver), args)
        })
    }

    pub(super) fn parent_call(&mut self, parent: &ast::Name, name: &ast::Name, args: &[ast::Expr]) -> Var {
        let Some(Entity::Box(id)) = self.entity(parent) else { return self.missing(parent, Usage::Box) };
        let Some(me) = self.me() else {
            self.error(parent.span, "`from` can only be used in the methods of a box");
            return self.invalid();
        };
        match self.program.method(id, sym(name), args.len()) {
            Some(def) => self.call_def(def, name, self.program.defs[def].takes_me().then_some(me), args),
            None if name.text == "birth" && args.is_empty() => self.null(),
            None => self.no_such_arity(name, "method", args, None),
        }
    }

    pub(super) fn new_instance(&mut self, name: &ast::Name, args: &[ast::Expr]) -> Var {
        let program = self.program;
        let extension = || program.names.extensions.get(&built_in_type(&name.text)?).map(|&id| Entity::Box(id));
        let Some(Entity::Box(id)) = self.entity(name).or_else(extension) else {
            self.operands(args);
            return self.missing(name, Usage::Box);
        };
        let birth = program.method(id, "birth".into(), args.len());
        // A container is made in place, so that each `new` has an element type of its own.
        let op = match (program.boxes[id].extends, args.len()) {
            (Some(Test::Native(class @ (class::ARRAY | class::MAP))), 0) => {
                let count = self.int(0);
                let constructor = if class == class::ARRAY { "array_new" } else { "map_new" };
                return self.temporary(Op::intrinsic(constructor), &[count]);
            }
            (Some(Test::Native(class::CHANNEL)), 1) => Some(Op::intrinsic("channel_new")),
            (Some(_), arity) => program.method(id, "_new".into(), arity).map(|def| Op::CallFunction(def.into())),
            (None, arity) => (birth.is_some() || arity == 0).then_some(Op::New(id)),
        };
        match op {
            Some(op) => self.apply_to(op, None, args),
            None => self.no_such_arity(name, "`birth` of", args, self.birth_advice(id)),
        }
    }

    /// `Some`, `None`, `Ok` or `Err`, which need no `Enum::`. A program's own variant of that name wins.
    pub(super) fn predeclared_variant(&mut self, name: &ast::Name) -> Option<VariantId> {
        self.program.names.variants(self.program.first_library_file, sym(name)).first()?;
        self.program.names.variants(self.file, sym(name)).first().copied()
    }

    pub(super) fn qualified_variant(&mut self, enum_name: &ast::Name, name: &ast::Name) -> Option<VariantId> {
        let program = self.program;
        let Some(Entity::Enum(id)) = self.entity(enum_name) else {
            self.report(self.unknown(enum_name, Usage::Enum));
            return None;
        };
        let variants = program.enums[id].variants.iter().map(|&variant| (variant, &program.variants[variant]));
        if let Some((variant, info)) = variants.clone().find(|(_, info)| info.name == sym(name)) {
            self.refer(name.span, info.span);
            return Some(variant);
        }
        let error = Diagnostic::error(name.span, format!("`{}` has no variant `{}`", enum_name.text, name.text));
        self.report(error.suggesting(suggest(&name.text, variants.map(|(_, info)| info.name.as_str()))));
        None
    }

    pub(super) fn variant_expr(&mut self, expr: &ast::VariantExpr) -> Var {
        let variant = self.qualified_variant(&expr.enum_name, &expr.name);
        let mut values = match &expr.payload {
            Payload::None => Vec::new(),
            Payload::Positional(args) => self.operands(args),
            Payload::Named(fields) => self.operands(fields.iter().map(|(_, value)| value)),
        };
        let Some(variant) = variant else { return self.invalid() };
        if let Payload::Named(given) = &expr.payload {
            let fields = &self.program.variants[variant].fields;
            let value = |field: &crate::program::FieldInfo| {
                Some(values[given.iter().position(|(name, _)| sym(name) == field.name)?])
            };
            let Some(ordered) =
                fields.iter().map(value).collect::<Option<Vec<Var>>>().filter(|_| fields.len() == given.len())
            else {
                let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
                self.error(
                    expr.name.span,
                    format!("`{}` takes exactly these fields: {}", expr.name.text, names.join(", ")),
                );
                return self.invalid();
            };
            values = ordered;
        }
        self.construct(variant, expr.name.span, values)
    }

    pub(super) fn wrong_payload_count(&mut self, variant: VariantId, span: Span, given: usize) {
        let info = &self.program.variants[variant];
        self.error(span, format!("`{}` takes {}, not {given}", info.name, arguments(info.fields.len())));
    }

    pub(super) fn construct(&mut self, variant: VariantId, span: Span, values: Vec<Var>) -> Var {
        let info = &self.program.variants[variant];
        if info.fields.len() != values.len() {
            self.wrong_payload_count(variant, span, values.len());
            return self.invalid();
        }
        let values: Vec<Var> =
            info.fields.iter().zip(values).map(|(field, value)| self.checked(field.annotation, value)).collect();
        self.temporary(Op::Make(Shape::Variant(variant)), &values)
    }
}
