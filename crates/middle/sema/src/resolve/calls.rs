//! Calls and constructors.

use super::functions::FrameKind;
use super::names::Selection;
use super::unknown::Usage;
use super::{Resolver, only};
use meguru_abi::{BuiltinId, class};
use meguru_base::{Diagnostic, Span, suggest};
use meguru_cir::ir::{Emit, Literal, Member, Op, Var};
use meguru_cir::program::{BoxId, Declaration, DefId, Entity, Helper, VariantId, built_in_type, sym};
use meguru_cir::types::{Shape, Test, Type};
use meguru_syntax::ast;
use meguru_syntax::ast::{ExprKind, Payload};
use std::collections::BTreeSet;

pub fn arguments(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}

impl Resolver<'_> {
    pub(super) fn call_library(&mut self, helper: Helper, args: &[Var]) -> Var {
        self.temporary(Op::CallFunction(self.program.library_function(helper)), args)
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
                let Some(function) = self.local(&name) else { return self.call_named(&name, args) };
                function
            }
            None => self.expr(callee),
        };
        self.at(span);
        self.apply_to(Op::Member(Member::Call), Some(function), args)
    }

    fn call_named(&mut self, name: &ast::Name, args: &[ast::Expr]) -> Var {
        let program = self.program;
        let is_callable = |entity| match entity {
            Entity::Function { arity, .. } => arity == args.len(),
            other => other.is_global(),
        };
        // A variable comes before a method, but a method is nearer than anything in another file.
        if program.names.own(self.file, sym(name), Entity::is_global).is_none()
            && let Some(def) = self.owner.and_then(|owner| program.method(owner, sym(name), args.len()))
        {
            if !program.defs[def].takes_me() {
                return self.call_def(def, name, None, args);
            }
            if let Some(me) = self.me() {
                self.refer(name.span, program.defs[def].span);
                return self.apply_to(Op::Member(Member::Method(sym(name))), Some(me), args);
            }
        }
        let own_global = program.names.own(self.file, sym(name), Entity::is_global);
        let found = if own_global.is_some() { self.settle(name, Ok(own_global)) } else { self.find(name, is_callable) };
        if let Some(found) = found.or_else(|| self.predeclared_variant(name)) {
            return self.call_declared(found, name, args);
        }
        if let Some(internal) = name.text.strip_prefix("__").filter(|_| program.in_library(name.span)) {
            let op = match internal {
                "frame" => return self.start(FrameKind::Task, name.span, |this| this.expr(&args[0])),
                "is_end" => Op::Is(Test::Primitive(Type::END)),
                "is_instance" => Op::Is(Test::Instance),
                "own_fini" => Op::Member(Member::OwnFini),
                _ => {
                    Op::Intrinsic(program.catalog.named(internal).expect("the library calls only built-ins that exist"))
                }
            };
            return self.apply_to(op, None, args);
        }
        let built_in = || program.catalog.functions(&name.text);
        if let Some((builtin, _)) = built_in().find(|(_, builtin)| builtin.params.len() == args.len()) {
            return self.apply_to(Op::Intrinsic(builtin), None, args);
        }
        let methods = self.owner.into_iter().flat_map(|owner| program.methods(owner, sym(name)));
        let declared = methods.map(|def| program.defs[def].arity()).chain(program.names.arities(self.file, sym(name)));
        let mut arities: BTreeSet<usize> =
            declared.chain(built_in().map(|(_, builtin)| builtin.params.len())).collect();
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

    fn call_declared(&mut self, callee: Declaration, name: &ast::Name, args: &[ast::Expr]) -> Var {
        match callee.entity {
            Entity::Function { def, .. } => match self.type_question(def, args) {
                Some(op) => self.apply_to(op, None, &args[..1]),
                None => self.call_def(def, name, None, args),
            },
            Entity::Variant(variant) => {
                let values = self.operands(args);
                self.construct(variant, name.span, values)
            }
            _ => {
                let function = self.value_of(name, callee).unwrap_or_else(|| self.invalid());
                self.apply_to(Op::Member(Member::Call), Some(function), args)
            }
        }
    }

    /// `isType` or `asType` with the name of a type written out, which then means what it does in this file.
    fn type_question(&self, callee: DefId, args: &[ast::Expr]) -> Option<Op> {
        let [_, ast::Expr { kind: ExprKind::Literal(Literal::String(written)), .. }] = args else { return None };
        let program = self.program;
        let helper = [Helper::IsType, Helper::AsType]
            .into_iter()
            .find(|&helper| program.library_function(helper).def == callee)?;
        let test = program.type_named(self.file, written)?;
        Some(if helper == Helper::IsType {
            Op::Is(test)
        } else {
            Op::Require(test, program.conversion_error(test, written))
        })
    }

    pub(super) fn method_call(
        &mut self,
        receiver: &ast::Expr,
        name: &ast::Name,
        args: &[ast::Expr],
        optional: bool,
    ) -> Var {
        // These write to the original compiler's own trace.
        if receiver.as_name().is_some_and(|name| name.text == "__mir__") && matches!(&*name.text, "log" | "mark") {
            self.operands(args);
            return self.null();
        }
        match self.select(receiver, name, Some(args.len())) {
            Selection::Declared(callee) => self.call_declared(callee, name, args),
            Selection::StaticMethods(id) => {
                let mut statics = self.static_methods(id, name).into_iter();
                match statics.find(|func| self.program.defs[func.def].arity() == args.len()) {
                    Some(func) => self.call_def(func.def, name, None, args),
                    None => self.no_such_arity(name, "static method", args, self.static_advice(id, name)),
                }
            }
            selection => {
                let receiver = self.receiver(receiver, name, &selection);
                self.on_member(receiver, name, optional, |this, receiver| {
                    this.apply_to(Op::Member(Member::Method(sym(name))), Some(receiver), args)
                })
            }
        }
    }

    /// A box's own ancestor is meant before any other box of that name.
    fn parent_named(&mut self, parent: &ast::Path) -> Option<BoxId> {
        let boxes = &self.program.boxes;
        let ancestors = self.owner.iter().flat_map(|&owner| &boxes[owner].lineage[1..]).copied();
        match only(ancestors.filter(|&id| parent.module.is_none() && boxes[id].name == sym(&parent.name))) {
            Some(id) => {
                self.refer(parent.name.span, boxes[id].span);
                Some(id)
            }
            None => self.find_path(parent, Entity::is_box)?.as_box(),
        }
    }

    pub(super) fn parent_call(&mut self, parent: &ast::Path, name: &ast::Name, args: &[ast::Expr]) -> Var {
        let Some(id) = self.parent_named(parent) else { return self.missing(&parent.name, Usage::Box) };
        let Some(me) = self.me() else {
            self.error(parent.name.span, "`from` can only be used in the methods of a box");
            return self.invalid();
        };
        match self.program.method(id, sym(name), args.len()) {
            Some(def) => self.call_def(def, name, self.program.defs[def].takes_me().then_some(me), args),
            None if name.text == "birth" && args.is_empty() => self.null(),
            None => self.no_such_arity(name, "method", args, None),
        }
    }

    pub(super) fn new_instance(&mut self, path: &ast::Path, args: &[ast::Expr]) -> Var {
        let (program, name) = (self.program, &path.name);
        let extension = || program.names.extensions.get(&built_in_type(program.catalog, &name.text)?).copied();
        let Some(id) = self.find_path(path, Entity::is_box).and_then(Entity::as_box).or_else(extension) else {
            self.operands(args);
            return self.missing(name, Usage::Box);
        };
        let birth = program.method(id, "birth".into(), args.len());
        // A container is made in place, so that each `new` has an element type of its own.
        let op = match (program.boxes[id].extends, args.len()) {
            (Some(Test::Native(class @ (class::ARRAY | class::MAP))), 0) => {
                let count = self.int(0);
                let constructor = if class == class::ARRAY { BuiltinId::ARRAY_NEW } else { BuiltinId::MAP_NEW };
                return self.temporary(Op::Intrinsic(constructor), &[count]);
            }
            (Some(Test::Native(class::CHANNEL)), 1) => Some(Op::Intrinsic(BuiltinId::CHANNEL_NEW)),
            (Some(_), arity) => program.method(id, "_new".into(), arity).map(|def| Op::CallFunction(def.into())),
            (None, arity) => (birth.is_some() || arity == 0).then_some(Op::New(id)),
        };
        match op {
            Some(op) => self.apply_to(op, None, args),
            None => self.no_such_arity(name, "`birth` of", args, self.birth_advice(id)),
        }
    }

    pub(super) fn qualified_variant(&mut self, path: &ast::Path, name: &ast::Name) -> Option<VariantId> {
        let (program, enum_name) = (self.program, &path.name);
        let Some(Entity::Enum(id)) = self.find_path(path, |entity| matches!(entity, Entity::Enum(_))) else {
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
            let value = |field: &meguru_cir::program::FieldInfo| {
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
