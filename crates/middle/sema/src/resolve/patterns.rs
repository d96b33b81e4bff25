//! Patterns, and the constructs that match them.

use super::Resolver;
use meguru_abi::class;
use meguru_base::Diagnostic;
use meguru_cir::ir::pattern::{Check, Pattern, PatternKind, Step};
use meguru_cir::ir::{Arm, Emit, Op, Seq, Var};
use meguru_cir::program::{Entity, VariantId, sym};
use meguru_cir::types::{Key, Test, Type};
use meguru_syntax::ast;
use meguru_syntax::ast::Payload;

/// Each nests the decision tree one level deeper.
const MOST_ARMS: usize = 10_000;

/// The names that a pattern binds, with the variables that the match assigns.
type Bound = Vec<(ast::Name, Var)>;
type Payloads = Payload<ast::Pattern, (ast::Name, ast::Pattern)>;

impl Resolver<'_> {
    pub(super) fn match_expr(&mut self, subject: &ast::Expr, written: &[ast::MatchArm]) -> Var {
        if let Some(arm) = written.get(MOST_ARMS) {
            self.error(arm.pattern.span, format!("a `match` may have at most {MOST_ARMS} arms"));
            return self.invalid();
        }
        let subject = self.operands([subject])[0];
        self.merged(|this, result| {
            let (mut arms, mut regions) = (Vec::new(), Vec::new());
            for arm in written {
                let mut guard_region = Seq::new();
                let guard = arm.guard.as_ref().map(|guard| {
                    let failed = this.label();
                    let reported = this.unit.diagnostics.len();
                    let (pattern, bound) = this.pattern(&arm.pattern);
                    // The arm's own copy of the pattern reports the same.
                    this.unit.diagnostics.truncate(reported);
                    guard_region =
                        this.binding(&bound, |this| this.temporaries(|this| this.branch(guard, false, failed)));
                    (pattern, failed)
                });
                let (pattern, bound) = this.pattern(&arm.pattern);
                regions.extend([guard_region, this.binding(&bound, |this| this.block_into(&arm.body, result))]);
                arms.push(Arm { pattern, guard, written: true });
            }
            this.push(Op::Match(arms.into()), None, &[subject], regions);
        })
    }

    fn declare_bound(&mut self, bound: &Bound) {
        for (name, var) in bound {
            self.declare(name, None, *var);
        }
    }

    fn binding(&mut self, bound: &Bound, code: impl FnOnce(&mut Self)) -> Seq {
        self.region(|this| {
            this.scope(|this| {
                this.declare_bound(bound);
                code(this);
            })
        })
    }

    pub(super) fn if_let(&mut self, pattern: &ast::Pattern, value: Var, then: impl FnOnce(&mut Self)) {
        let otherwise = Pattern { kind: PatternKind::Any, span: pattern.span };
        let (pattern, bound) = self.pattern(pattern);
        let regions = vec![Seq::new(), self.binding(&bound, then), Seq::new(), Seq::new()];
        let arms = [pattern, otherwise].map(|pattern| Arm { pattern, guard: None, written: false });
        self.push(Op::Match(arms.into()), None, &[value], regions);
    }

    /// Declares the pattern's names in the current scope.
    pub(super) fn destructure(&mut self, written: &ast::Pattern, value: Var) {
        match &written.kind {
            ast::PatternKind::Wildcard => {}
            ast::PatternKind::Name(text) => {
                self.declare(&ast::Name { text: text.clone(), span: written.span }, None, value);
            }
            _ => {
                let (pattern, bound) = self.pattern(written);
                self.at(written.span);
                self.match_or_throw(pattern, value);
                self.declare_bound(&bound);
            }
        }
    }

    /// The parts of a value that must be a tuple of this length.
    pub(super) fn take_apart(&mut self, tuple: Var, length: usize) -> Vec<Var> {
        let span = self.builder().span;
        let parts: Vec<Var> = (0..length).map(|_| self.builder().body.new_var(Type::NEVER)).collect();
        let pattern = |kind| Pattern { kind, span };
        let binding = |var| pattern(PatternKind::Bind(var, Box::new(pattern(PatternKind::Any))));
        let bindings = parts.iter().zip(0..).map(|(&var, at)| (Step::Part(Key::Index(at)), binding(var))).collect();
        self.match_or_throw(pattern(PatternKind::Check(vec![Check::Is(Test::Tuple(length as u32))], bindings)), tuple);
        parts.into_iter().map(|part| self.temporary(Op::Copy, &[part])).collect()
    }

    fn match_or_throw(&mut self, pattern: Pattern, value: Var) {
        let arm = Arm { pattern, guard: None, written: false };
        self.push(Op::Match([arm].into()), None, &[value], vec![Seq::new(); 2]);
    }

    fn pattern(&mut self, pattern: &ast::Pattern) -> (Pattern, Bound) {
        let mut bound = Bound::new();
        (self.subpattern(pattern, &mut bound, &[]), bound)
    }

    /// `earlier` is what an earlier alternative bound: the same names get the same variables.
    fn subpattern(&mut self, pattern: &ast::Pattern, bound: &mut Bound, earlier: &[(ast::Name, Var)]) -> Pattern {
        let span = pattern.span;
        let any = || Pattern { kind: PatternKind::Any, span };
        let mut bind = |this: &mut Self, name: &ast::Name| {
            let shared = earlier.iter().find(|(known, _)| known.text == name.text).map(|(_, var)| *var);
            let var = shared.unwrap_or_else(|| this.builder().body.new_var(Type::NEVER));
            bound.push((name.clone(), var));
            var
        };
        let kind = match &pattern.kind {
            ast::PatternKind::Wildcard => PatternKind::Any,
            ast::PatternKind::Literal(literal) => PatternKind::Check(vec![Check::Equals(literal.clone())], Vec::new()),
            ast::PatternKind::Name(text) => {
                let name = ast::Name { text: text.clone(), span };
                if text.starts_with(char::is_uppercase)
                    || !self.program.names.variants(self.file, sym(&name)).is_empty()
                {
                    self.constructor(None, &name.into(), &Payload::None, bound, earlier)
                } else {
                    PatternKind::Bind(bind(self, &name), Box::new(any()))
                }
            }
            ast::PatternKind::Bind(name, inner) => {
                PatternKind::Bind(bind(self, name), Box::new(self.subpattern(inner, bound, earlier)))
            }
            ast::PatternKind::Or(alternatives) => {
                self.alternatives(alternatives.iter(), bound, earlier, |this, alternative, bound, earlier| {
                    this.subpattern(alternative, bound, earlier)
                })
            }
            ast::PatternKind::Tuple(parts) => {
                let parts = self.parts(
                    parts.iter().zip(0..).map(|(part, at)| (Step::Part(Key::Index(at)), part)),
                    bound,
                    earlier,
                );
                PatternKind::Check(vec![Check::Is(Test::Tuple(parts.len() as u32))], parts)
            }
            ast::PatternKind::Record(fields) => {
                let checks =
                    [Check::Is(Test::Record)].into_iter().chain(fields.iter().map(|(name, _)| Check::Has(sym(name))));
                let parts = fields.iter().map(|(name, part)| (Step::Field(sym(name)), part));
                PatternKind::Check(checks.collect(), self.parts(parts, bound, earlier))
            }
            ast::PatternKind::Constructor { enum_name, name, payload } => {
                self.constructor(enum_name.as_deref(), name, payload, bound, earlier)
            }
            ast::PatternKind::Array { elements, rest } => {
                let count = elements.len() as u32;
                let parts = elements.iter().zip(0..).map(|(element, at)| (Step::Element(at), element));
                let parts = parts.chain(rest.as_deref().map(|rest| (Step::Rest(count), rest)));
                let checks =
                    vec![Check::Is(Test::Native(class::ARRAY)), Check::Length { count, exact: rest.is_none() }];
                PatternKind::Check(checks, self.parts(parts, bound, earlier))
            }
        };
        Pattern { kind, span }
    }

    fn parts<'a>(
        &mut self,
        parts: impl Iterator<Item = (Step, &'a ast::Pattern)>,
        bound: &mut Bound,
        earlier: &[(ast::Name, Var)],
    ) -> Vec<(Step, Pattern)> {
        parts.map(|(step, part)| (step, self.subpattern(part, bound, earlier))).collect()
    }

    fn alternatives<T>(
        &mut self,
        alternatives: impl Iterator<Item = T>,
        bound: &mut Bound,
        earlier: &[(ast::Name, Var)],
        mut resolve: impl FnMut(&mut Self, T, &mut Bound, &[(ast::Name, Var)]) -> Pattern,
    ) -> PatternKind {
        let mut first: Option<Bound> = None;
        let mut resolved = Vec::new();
        for alternative in alternatives {
            let mut own = Bound::new();
            let pattern = resolve(self, alternative, &mut own, first.as_deref().unwrap_or(earlier));
            let first = first.get_or_insert_with(|| own.clone());
            if own.len() != first.len() || own.iter().any(|(_, var)| first.iter().all(|(_, known)| known != var)) {
                self.error(pattern.span, "each alternative of a pattern must bind the same names");
            }
            resolved.push(pattern);
        }
        bound.extend(first.unwrap_or_default());
        PatternKind::Or(resolved)
    }

    fn constructor(
        &mut self,
        enum_name: Option<&ast::Path>,
        path: &ast::Path,
        payload: &Payloads,
        bound: &mut Bound,
        earlier: &[(ast::Name, Var)],
    ) -> PatternKind {
        let (program, name) = (self.program, &path.name);
        let named: Vec<VariantId> = match (enum_name, &path.module) {
            (Some(enum_name), _) => self.qualified_variant(enum_name, name).into_iter().collect(),
            (None, Some(module)) => self.variants_of_module(module, name),
            (None, None) => program.names.variants(self.file, sym(name)),
        };
        let written: Vec<&ast::Pattern> = match payload {
            Payload::None => Vec::new(),
            Payload::Positional(parts) => parts.iter().collect(),
            Payload::Named(fields) => fields.iter().map(|(_, part)| part).collect(),
        };
        // Where each written part is found in the variant, if it fits.
        let positions = |variant: VariantId| -> Option<Vec<usize>> {
            let fields = &program.variants[variant].fields;
            match payload {
                Payload::Named(given) => {
                    given.iter().map(|(name, _)| fields.iter().position(|field| field.name == sym(name))).collect()
                }
                _ => (fields.len() == written.len()).then(|| (0..written.len()).collect()),
            }
        };
        let fitting: Vec<(VariantId, Vec<usize>)> =
            named.iter().filter_map(|&variant| Some((variant, positions(variant)?))).collect();
        if !fitting.is_empty() {
            return self.alternatives(
                fitting.into_iter(),
                bound,
                earlier,
                |this, (variant, positions), bound, earlier| {
                    this.refer(name.span, program.variants[variant].span);
                    let parts =
                        positions.iter().zip(&written).map(|(&at, &part)| (Step::Part(Key::Index(at as u32)), part));
                    Pattern {
                        kind: PatternKind::Check(
                            vec![Check::Is(Test::Variant(variant))],
                            this.parts(parts, bound, earlier),
                        ),
                        span: name.span,
                    }
                },
            );
        }
        let parts = self.parts(written.iter().map(|&part| (Step::Itself, part)), bound, earlier);
        let ty = if named.is_empty() && enum_name.is_none() { self.type_at(path) } else { None };
        match (named.first(), ty, payload) {
            (Some(_), _, Payload::Named(_)) => {
                self.error(name.span, format!("`{}` does not have these fields", name.text))
            }
            (Some(&variant), ..) => self.wrong_payload_count(variant, name.span, written.len()),
            _ if enum_name.is_some() => {}
            (None, Some(test), Payload::Positional(_)) if parts.len() <= 1 => {
                return PatternKind::Check(vec![Check::Is(test)], parts);
            }
            (None, Some(_), _) => {
                self.error(name.span, format!("a type is tested as `{0}()` or `{0}(name)`", name.text))
            }
            (None, None, _) => {
                let variants = program.variants.values().map(|variant| variant.name.as_str());
                self.report(program.unknown(name, "variant or box", variants));
            }
        }
        PatternKind::Invalid
    }

    fn variants_of_module(&mut self, alias: &ast::Name, name: &ast::Name) -> Vec<VariantId> {
        let (program, file) = (self.program, self.file);
        let modules = program.modules(file, sym(alias));
        if modules.is_empty() {
            let error = Diagnostic::error(alias.span, format!("`{}` is not a module", alias.text));
            self.report(error.with_help("a variant is written `Enum::Variant`"));
            return program.names.variants(file, sym(name));
        }
        let declared = modules.into_iter().flat_map(|module| program.names.declared(module, file, sym(name)));
        declared.filter_map(|found| if let Entity::Variant(id) = found.entity { Some(id) } else { None }).collect()
    }
}
