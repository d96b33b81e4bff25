//! Expressions.

use super::Resolver;
use super::functions::{Enclosing, Fence, FrameKind};
use super::names::Selection;
use super::unknown::Usage;
use meguru_abi::BuiltinId;
use meguru_base::{Diagnostic, Span, Sym};
use meguru_cir::ir::{Control, Tag};
use meguru_cir::ir::{Emit, Error, ErrorKind, Literal, Member, Op, Var};
use meguru_cir::program::{BoxId, Helper, sym};
use meguru_cir::types::{Key, Shape, Test, Type};
use meguru_syntax::ast;
use meguru_syntax::ast::{BoxKind, ExprKind, LogicalOp};
use std::hash::BuildHasher;

/// Liveness costs the square of the values that are live together.
const BATCH_OF_ELEMENTS: usize = 256;

/// A tag depends on its name alone.
fn tag(name: &Option<Box<ast::Name>>) -> Tag {
    name.as_ref().map_or(Tag::default(), |name| Tag(rustc_hash::FxBuildHasher.hash_one(name.text.as_str()) as i64 | 1))
}

fn is_constant(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) => true,
        ExprKind::Array(elements) => elements.iter().all(is_constant),
        ExprKind::Map(entries) => entries.iter().all(|entry| is_constant(&entry.1)),
        _ => false,
    }
}

impl Resolver<'_> {
    /// Leaves the expression's own span as the current one.
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Var {
        self.at(expr.span);
        // A long chain of operators is a deep tree.
        let value = stacker::maybe_grow(1 << 20, 16 << 20, || self.evaluate(expr));
        self.at(expr.span);
        value
    }

    pub(super) fn expr_into(&mut self, expr: &ast::Expr, result: Var) {
        let value = self.expr(expr);
        self.set(result, Op::Copy, &[value]);
    }

    /// Evaluates left to right, and comes back to the current span.
    pub(super) fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Vec<Var> {
        let span = self.builder().span;
        let mark = |expr| {
            let value = self.expr(expr);
            self.mark(value)
        };
        let marks: Vec<_> = exprs.into_iter().map(mark).collect();
        self.at(span);
        let mut values: Vec<Var> = marks.into_iter().rev().map(|mark| self.value_at(mark)).collect();
        values.reverse();
        values
    }

    /// A value that several paths assign.
    pub(super) fn merged(&mut self, build: impl FnOnce(&mut Self, Var)) -> Var {
        let result = self.builder().body.new_var(Type::NEVER);
        build(self, result);
        self.temporary(Op::Copy, &[result])
    }

    fn apply<'e>(&mut self, op: Op, operands: impl IntoIterator<Item = &'e ast::Expr>) -> Var {
        let args = self.operands(operands);
        if matches!(op, Op::Unary(_) | Op::Binary(_)) { self.value(op, &args) } else { self.temporary(op, &args) }
    }

    /// A continuation that is captured in an element must not share the half-built collection among its resumptions.
    /// So elements are computed first, a batch at a time, and each later batch goes into a collection of its own.
    /// Constant elements capture nothing and wait their turn, which keeps few values live in a long table.
    fn collection<'e>(
        &mut self,
        constructor: BuiltinId,
        elements: impl Iterator<Item = &'e ast::Expr> + Clone,
        add: impl Fn(&mut Self, Var, usize, Var),
    ) -> Var {
        let mut computed = elements.clone().filter(|element| !is_constant(element));
        let mut batch = self.operands(computed.by_ref().take(BATCH_OF_ELEMENTS)).into_iter();
        let count = self.int(elements.clone().count() as i64);
        let mut collection = self.value(Op::Intrinsic(constructor), &[count]);
        for (index, element) in elements.enumerate() {
            if !is_constant(element) && batch.len() == 0 {
                batch = self.operands(computed.by_ref().take(BATCH_OF_ELEMENTS)).into_iter();
                collection = self.value(Op::Intrinsic(BuiltinId::UNSHARED), &[collection]);
            }
            let value = if is_constant(element) { None } else { batch.next() }.unwrap_or_else(|| self.expr(element));
            add(self, collection, index, value);
        }
        self.temporary(Op::Copy, &[collection])
    }

    fn evaluate(&mut self, expr: &ast::Expr) -> Var {
        match &expr.kind {
            ExprKind::Error => self.invalid(),
            ExprKind::Bytes(bytes) => {
                let text = self.constant(Literal::String(bytes.iter().copied().map(char::from).collect()));
                self.call_library(Helper::BytesLiteral, &[text])
            }
            ExprKind::Literal(literal) => {
                if let Literal::String(text) = literal {
                    self.warn_of_foreign_escape(expr.span);
                    self.warn_of_missing_f(text, expr.span);
                }
                self.constant(literal.clone())
            }
            ExprKind::Format(parts) => self.joined_texts(parts),
            ExprKind::Formatted { value, spec } => self.formatted(value, spec),
            ExprKind::Name(text) => self.name(&ast::Name { text: text.clone(), span: expr.span }),
            ExprKind::Me => self.me().unwrap_or_else(|| {
                self.error(expr.span, "`me` can only be used in the methods of a box");
                self.invalid()
            }),
            ExprKind::Array(elements) => {
                self.collection(BuiltinId::ARRAY_NEW, elements.iter(), |this, array, _, element| {
                    this.act(Op::Intrinsic(BuiltinId::ARRAY_PUSH), &[array, element]);
                })
            }
            ExprKind::Map(entries) => {
                self.collection(BuiltinId::MAP_NEW, entries.iter().map(|entry| &entry.1), |this, map, index, value| {
                    let key = this.constant(Literal::String(entries[index].0.text.clone()));
                    this.act(Op::Intrinsic(BuiltinId::MAP_SET_MEMBER), &[map, key, value]);
                })
            }
            ExprKind::Tuple(parts) => self.apply(Op::Make(Shape::Tuple(parts.len() as u32)), parts),
            ExprKind::Record { base, fields } => self.record(base.as_deref(), fields),
            ExprKind::Variant(variant) => self.variant_expr(variant),
            ExprKind::New { ty, args } => self.new_instance(&ty.path, args),
            ExprKind::Unary(op, operand) => self.apply(Op::Unary(*op), [&**operand]),
            ExprKind::Binary(op, left, right) => {
                self.warn_if_negation_binds_first(*op, left, right);
                self.apply(Op::Binary(*op), [&**left, &**right])
            }
            ExprKind::Logical(LogicalOp::Coalesce, left, right) => {
                let left = self.expr(left);
                self.unless_null(left, |this, _| this.expr(right), |_, left| left)
            }
            ExprKind::Logical(..) => {
                self.choice(expr, |this| this.constant(Literal::Bool(true)), |this| this.constant(Literal::Bool(false)))
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.choice(condition, |this| this.expr(then), |this| this.expr(otherwise))
            }
            ExprKind::Field { object, name, optional } => self.field(object, name, *optional),
            ExprKind::TupleField(tuple, position) => self.apply(Op::Member(Member::Position(*position)), [&**tuple]),
            ExprKind::Index(container, index) => self.apply(Op::Member(Member::Index), [&**container, &**index]),
            ExprKind::Call { callee, args } => self.call(callee, args),
            ExprKind::MethodCall { receiver, name, args, optional } => {
                self.method_call(receiver, name, args, *optional)
            }
            ExprKind::ParentCall { parent, name, args } => self.parent_call(parent, name, args),
            ExprKind::ExternCall { name, args } => {
                self.operands(args);
                self.at(name.span);
                self.fail(
                    Error::new(ErrorKind::NameError, format!("there is no external function `{}`", name.text)),
                    &[],
                );
                self.invalid()
            }
            ExprKind::Await(future) => {
                self.forbid_in_handler(expr.span, "await", "suspend");
                self.apply(Op::CallFunction(self.program.library_function(Helper::Await)), [&**future])
            }
            ExprKind::Weak(target) => self.apply(Op::Intrinsic(BuiltinId::WEAK_NEW), [&**target]),
            ExprKind::Propagate(operand) => self.propagate(operand, expr.span),
            ExprKind::Assign(name, value) => {
                let value = self.apply(Op::Copy, [&**value]);
                self.assign_name(name, value);
                value
            }
            ExprKind::Block(block) => {
                self.within(Enclosing::Fence(Fence::BlockExpression), |this| this.block_value(block))
            }
            ExprKind::Lambda(function) => self.lambda(function),
            ExprKind::Match(subject, arms) => self.match_expr(subject, arms),
            ExprKind::Reset { multi_shot, tag: name, body } => {
                let frame =
                    self.start(FrameKind::Reset { multi_shot: *multi_shot }, body.span, |this| this.block_value(body));
                self.temporary(Op::control(Control::Reset { tag: tag(name), multi_shot: *multi_shot }), &[frame])
            }
            ExprKind::Shift { tag: name, continuation, body } => {
                self.forbid_in_handler(expr.span, "shift", "suspend");
                let frame = self.start(FrameKind::Shift, body.span, |this| {
                    let k = this.value(Op::Continuation, &[]);
                    this.declare(continuation, None, k);
                    this.block_value(body)
                });
                self.temporary(Op::control(Control::Shift { tag: tag(name) }), &[frame])
            }
        }
    }

    /// Stands for an expression that has been reported. Nothing is known of its value, so no further error follows.
    pub(super) fn invalid(&mut self) -> Var {
        self.value(Op::Unset, &[])
    }

    fn block_value(&mut self, block: &ast::Block) -> Var {
        self.merged(|this, result| this.block_into(block, result))
    }

    fn choice(
        &mut self,
        condition: &ast::Expr,
        then: impl FnOnce(&mut Self) -> Var,
        otherwise: impl FnOnce(&mut Self) -> Var,
    ) -> Var {
        self.merged(|this, result| {
            this.block(|this, done| {
                this.block(|this, skip| {
                    this.branch(condition, false, skip);
                    let value = then(this);
                    this.set(result, Op::Copy, &[value]);
                    this.act(Op::Exit(done), &[]);
                });
                let value = otherwise(this);
                this.set(result, Op::Copy, &[value]);
            })
        })
    }

    fn unless_null(
        &mut self,
        value: Var,
        null: impl FnOnce(&mut Self, Var) -> Var,
        other: impl FnOnce(&mut Self, Var) -> Var,
    ) -> Var {
        // Only a variable that is assigned once is narrowed by a test.
        let value = self.value(Op::Copy, &[value]);
        let is_null = self.value(Op::Is(Test::Primitive(Type::NULL)), &[value]);
        self.merged(|this, result| {
            let null = |this: &mut Self| {
                let value = null(this, value);
                this.set(result, Op::Copy, &[value]);
            };
            this.if_else(is_null, null, |this| {
                let value = other(this, value);
                this.set(result, Op::Copy, &[value]);
            })
        })
    }

    fn field(&mut self, object: &ast::Expr, name: &ast::Name, optional: bool) -> Var {
        match self.select(object, name, None) {
            Selection::Declared(declaration) => self.value_of(name, declaration).unwrap_or_else(|| {
                self.report(self.unknown(name, Usage::Read));
                self.invalid()
            }),
            Selection::StaticMethods(id) => {
                let methods = self.static_methods(id, name);
                if methods.is_empty() {
                    let message = format!("`{}` has no static method `{}`", self.program.boxes[id].name, name.text);
                    self.report(Diagnostic {
                        help: self.static_advice(id, name),
                        ..Diagnostic::warning(name.span, message)
                    });
                }
                self.function_value(methods)
            }
            selection => {
                let object = self.receiver(object, name, &selection);
                self.on_member(object, name, optional, |this, object| this.get_field(object, sym(name)))
            }
        }
    }

    /// Goes on at the member's place. After `?.`, it does so only if the receiver is not null.
    pub(super) fn on_member(
        &mut self,
        receiver: Var,
        member: &ast::Name,
        optional: bool,
        then: impl FnOnce(&mut Self, Var) -> Var,
    ) -> Var {
        let then = |this: &mut Self, receiver| {
            this.at(member.span);
            then(this, receiver)
        };
        if optional { self.unless_null(receiver, |_, null| null, then) } else { then(self, receiver) }
    }

    pub(super) fn me(&mut self) -> Option<Var> {
        match self.lookup("me".into()) {
            Some(binding) => Some(self.read(binding)),
            None => {
                let owner = self.owner.filter(|&owner| self.program.boxes[owner].kind == BoxKind::Static)?;
                Some(self.value(Op::Static(owner), &[]))
            }
        }
    }

    /// The enclosing box, if that matters for reaching the field.
    fn inside(&self, name: Sym) -> Option<BoxId> {
        self.program.private_owner(self.owner?, name)
    }

    pub(super) fn get_field(&mut self, object: Var, name: Sym) -> Var {
        self.temporary(Op::Member(Member::Get { name, inside: self.inside(name) }), &[object])
    }

    pub(super) fn set_field(&mut self, object: Var, name: Sym, value: Var) {
        self.act(Op::Member(Member::Set { name, inside: self.inside(name) }), &[object, value]);
    }

    fn record(&mut self, base: Option<&ast::Expr>, fields: &[(ast::Name, ast::Expr)]) -> Var {
        let mut values = self.operands(base.into_iter().chain(fields.iter().map(|(_, value)| value)));
        let mut parts: Vec<(&ast::Name, Var)> =
            fields.iter().map(|(name, _)| name).zip(values.drain(base.iter().len()..)).collect();
        parts.sort_by_key(|(name, _)| &name.text);
        for pair in parts.windows(2).filter(|pair| pair[0].0.text == pair[1].0.text) {
            self.error(pair[1].0.span, format!("the field `{}` is given twice", pair[1].0.text));
        }
        let names = parts.iter().map(|(name, _)| sym(name)).collect();
        values.extend(parts.iter().map(|(_, value)| value));
        self.temporary(if base.is_some() { Op::Update(names) } else { Op::Make(Shape::Record(names)) }, &values)
    }

    /// A program's own `Option` or `Result` works with `?` as the predeclared ones do.
    fn propagate(&mut self, operand: &ast::Expr, span: Span) -> Var {
        let operand = self.apply(Op::Copy, [operand]);
        let program = self.program;
        let named = |name: &str, payloads: usize| {
            let mut variants = program.names.variants(self.file, name.into());
            variants.retain(|&id| {
                !program.in_library(program.variants[id].span) && program.variants[id].fields.len() == payloads
            });
            variants.into_iter().chain([program.library_variant(name)]).map(Test::Variant)
        };
        let present: Vec<Test> = named("Some", 1).chain(named("Ok", 1)).collect();
        let absent: Vec<Test> = named("None", 0).chain(named("Err", 1)).collect();
        self.merged(|this, result| {
            let unwrap = |this: &mut Self| this.set(result, Op::Member(Member::Part(Key::Index(0))), &[operand]);
            let mut regions: Vec<_> = present.iter().map(|_| this.region(unwrap)).collect();
            this.block(|this, unwrapped| {
                for region in regions.iter_mut() {
                    region.extend(this.region(|this| this.act(Op::Exit(unwrapped), &[])));
                }
                regions.extend(absent.iter().map(|_| Vec::new()));
                let error = Error::new(ErrorKind::TypeError, "`?` takes an Option or a Result, not {type}");
                regions.push(this.region(|this| this.fail(error, &[operand])));
                this.push(Op::Cases(present.iter().chain(&absent).copied().collect()), None, &[operand], regions);
                this.leave_function(span, "?", operand);
            });
        })
    }
}
