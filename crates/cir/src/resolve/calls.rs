//! Calls and constructors.

use super::declare::sym;
use super::functions::FrameKind;
use super::{Entity, Resolver, built_in_type};
use crate::ir::{Emit, Literal, Member, Op, Var};
use crate::program::{DefId, FuncId, VariantId};
use crate::types::{Shape, Test, Type};
use meguru_runtime::abi::class;
use meguru_runtime::builtins;
use meguru_syntax::ast::{self, BoxKind, ExprKind, Payload};
use meguru_syntax::{Diagnostic, Span, suggest};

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

    /// The arguments are still evaluated.
    fn no_such_arity(&mut self, name: &ast::Name, what: &str, args: &[ast::Expr]) -> Var {
        self.operands(args);
        self.doomed(Diagnostic::error(name.span, format!("no {what} `{}` takes {}", name.text, arguments(args.len()))))
    }

    pub(super) fn call(&mut self, callee: &ast::Expr, args: &[ast::Expr]) -> Var {
        let span = self.builder().span;
        let function = match &callee.kind {
            ExprKind::Name(text) => {
                let name = ast::Name { text: text.clone(), span: callee.span };
                let Some(function) = self.variable(&name) else { return self.call_named(&name, args) };
                function
            }
            _ => self.expr(callee),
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
        let built_in = || builtins::all().iter().filter(|builtin| builtin.functions.contains(&&*name.text));
        if let Some(builtin) = built_in().find(|builtin| builtin.params.len() == args.len()) {
            return self.apply_to(Op::Intrinsic(builtin), None, args);
        }
        let is_method = self.owner.is_some_and(|owner| program.methods(owner, sym(name)).next().is_some());
        if is_method || !functions.is_empty() || built_in().next().is_some() {
            return self.no_such_arity(name, "function", args);
        }
        self.report(self.unknown(name, "function"));
        self.operands(args);
        self.invalid()
    }

    /// The static methods that `receiver.name` stands for, if the receiver names a box that has them.
    pub(super) fn static_methods(&mut self, receiver: &ast::Expr, name: &ast::Name) -> Option<Vec<FuncId>> {
        let ExprKind::Name(text) = &receiver.kind else { return None };
        let program = self.program;
        if self.in_scope.get(&text.as_str().into()).is_some_and(|stack| !stack.is_empty()) {
            return None;
        }
        let Entity::Box(id) = self.entity(&ast::Name { text: text.clone(), span: receiver.span })? else { return None };
        if let Some(def) = program.methods(id, sym(name)).next() {
            self.refer(name.span, program.defs[def].span);
        }
        let statics: Vec<FuncId> =
            program.methods(id, sym(name)).filter(|&def| !program.defs[def].takes_me()).map(FuncId::from).collect();
        let has_instance = program.boxes[id].kind == BoxKind::Static;
        (!has_instance || !statics.is_empty() && statics.len() == program.methods(id, sym(name)).count())
            .then_some(statics)
    }

    pub(super) fn method_call(
        &mut self,
        receiver: &ast::Expr,
        name: &ast::Name,
        args: &[ast::Expr],
        optional: bool,
    ) -> Var {
        if let Some(statics) = self.static_methods(receiver, name) {
            return match statics.into_iter().find(|func| self.program.defs[func.def].arity() == args.len()) {
                Some(func) => self.call_def(func.def, name, None, args),
                None => self.no_such_arity(name, "static method", args),
            };
        }
        self.on_receiver(receiver, optional, |this, receiver| {
            this.at(name.span);
            this.apply_to(Op::Member(Member::Method(sym(name))), Some(receiver), args)
        })
    }

    pub(super) fn parent_call(&mut self, parent: &ast::Name, name: &ast::Name, args: &[ast::Expr]) -> Var {
        let Some(Entity::Box(id)) = self.entity(parent) else { return self.missing(parent, "box") };
        let Some(me) = self.me() else {
            self.error(parent.span, "`from` can only be used in the methods of a box");
            return self.invalid();
        };
        match self.program.method(id, sym(name), args.len()) {
            Some(def) => self.call_def(def, name, self.program.defs[def].takes_me().then_some(me), args),
            None if name.text == "birth" && args.is_empty() => self.null(),
            None => self.no_such_arity(name, "method", args),
        }
    }

    pub(super) fn new_instance(&mut self, name: &ast::Name, args: &[ast::Expr]) -> Var {
        let program = self.program;
        let extension = || program.names.extensions.get(&built_in_type(&name.text)?).map(|&id| Entity::Box(id));
        let Some(Entity::Box(id)) = self.entity(name).or_else(extension) else {
            self.operands(args);
            return self.missing(name, "box");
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
            None => self.no_such_arity(name, "`birth` of", args),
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
            self.report(self.unknown(enum_name, "enum"));
            return None;
        };
        let variants = program.enums[id].variants.iter().map(|&variant| (variant, &program.variants[variant]));
        if let Some((variant, info)) = variants.clone().find(|(_, info)| info.name == sym(name)) {
            self.refer(name.span, info.span);
            return Some(variant);
        }
        let error = Diagnostic::error(name.span, format!("`{}` has no variant `{}`", enum_name.text, name.text));
        let help = suggest(&name.text, variants.map(|(_, info)| info.name.as_str()))
            .map(|likely| format!("did you mean `{likely}`?"));
        self.report(Diagnostic { help, ..error });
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

    pub(super) fn construct(&mut self, variant: VariantId, span: Span, values: Vec<Var>) -> Var {
        let info = &self.program.variants[variant];
        if info.fields.len() != values.len() {
            self.error(span, format!("`{}` takes {}, not {}", info.name, arguments(info.fields.len()), values.len()));
            return self.invalid();
        }
        let values: Vec<Var> =
            info.fields.iter().zip(values).map(|(field, value)| self.checked(field.annotation, value)).collect();
        self.temporary(Op::Make(Shape::Variant(variant)), &values)
    }
}
