//! Names as values, as callees, and before a `.`.

use super::Resolver;
use super::functions::FrameKind;
use super::unknown::Usage;
use meguru_cir::ir::{Emit, Op, Var};
use meguru_cir::program::{BoxId, Declaration, Entity, FuncId, Lookup, ModuleMember, sym};
use meguru_cir::types::{Shape, Test};
use meguru_syntax::ast;
use meguru_syntax::ast::ExprKind;
use meguru_syntax::foreign::advice_for_word;

/// What stands before a `.`, together with the name after it.
pub enum Selection {
    /// A declaration of a module.
    Declared(Declaration),
    /// A box that has no instance of its own, or whose member is only ever a static method.
    StaticMethods(BoxId),
    /// A member of the only instance of a static box.
    OfStaticBox(BoxId),
    /// A member of whatever value the receiver has.
    OfValue,
    /// A module that has no such declaration.
    Missing,
}

impl Resolver<'_> {
    /// Reports a clash, and then goes on with one of the two so that no error follows from it.
    pub(super) fn settle(&mut self, name: &ast::Name, lookup: Lookup) -> Option<Declaration> {
        let found = lookup.unwrap_or_else(|clash| {
            self.report(self.program.clash(name, clash));
            Some(clash.first)
        })?;
        self.refer(name.span, found.span);
        Some(found)
    }

    pub(super) fn find(&mut self, name: &ast::Name, wanted: impl Fn(Entity) -> bool) -> Option<Declaration> {
        self.settle(name, self.program.find(self.file, sym(name), wanted))
    }

    pub(super) fn find_path(&mut self, path: &ast::Path, wanted: impl Fn(Entity) -> bool) -> Option<Entity> {
        Some(self.settle(&path.name, self.program.find_path(path, wanted))?.entity)
    }

    pub(super) fn type_at(&mut self, path: &ast::Path) -> Option<Test> {
        let declared = self.find_path(path, Entity::is_type);
        self.program.as_type(declared, &path.name)
    }

    pub(super) fn name(&mut self, name: &ast::Name) -> Var {
        self.known_name(name).or_else(|| self.built_in_value(name)).unwrap_or_else(|| {
            self.report(self.unknown(name, Usage::Read));
            // What follows `class` or `import` is not Hako either.
            self.silent |= advice_for_word(&name.text).is_some();
            self.invalid()
        })
    }

    pub(super) fn local(&mut self, name: &ast::Name) -> Option<Var> {
        let binding = self.lookup(sym(name))?;
        self.refer(name.span, self.declared_at(binding));
        Some(self.read(binding))
    }

    pub(super) fn known_name(&mut self, name: &ast::Name) -> Option<Var> {
        if let Some(value) = self.local(name) {
            return Some(value);
        }
        let found = self.find(name, Entity::is_value).or_else(|| self.predeclared_variant(name))?;
        if !found.entity.is_function() {
            return self.value_of(name, found);
        }
        let mut functions = Vec::new();
        for wanted in self.program.names.arities(self.file, sym(name)) {
            let takes_them = |entity| matches!(entity, Entity::Function { arity, .. } if arity == wanted);
            functions.extend(self.find(name, takes_them));
        }
        Some(self.overloads(functions.into_iter()))
    }

    /// None for a box or enum that is no value.
    pub(super) fn value_of(&mut self, name: &ast::Name, declaration: Declaration) -> Option<Var> {
        Some(match declaration.entity {
            Entity::Global(id) => self.read_global(id),
            Entity::StaticBox(id) => self.value(Op::Static(id), &[]),
            Entity::Variant(id) => self.construct(id, name.span, Vec::new()),
            Entity::Function { .. } => {
                self.overloads(self.program.names.declared(declaration.span.file, self.file, sym(name)))
            }
            Entity::Box(_) | Entity::Enum(_) | Entity::Module(_) => return None,
        })
    }

    /// One function value for the first declaration of each arity.
    fn overloads(&mut self, declarations: impl Iterator<Item = Declaration>) -> Var {
        let mut by_arity = std::collections::BTreeMap::new();
        for declaration in declarations {
            if let Entity::Function { def, arity } = declaration.entity {
                by_arity.entry(arity).or_insert(FuncId::from(def));
            }
        }
        self.function_value(by_arity.into_values().collect())
    }

    pub(super) fn function_value(&mut self, functions: Vec<FuncId>) -> Var {
        self.value(Op::Make(Shape::Functions(functions.into())), &[])
    }

    /// A built-in function as a value is a lambda that calls it.
    fn built_in_value(&mut self, name: &ast::Name) -> Option<Var> {
        let (id, builtin) = self.program.catalog.functions(&name.text).next()?;
        let (func, _) = self.nested(FrameKind::Lambda, name.span, |this| {
            let args: Vec<Var> = builtin.params.iter().map(|_| this.parameter()).collect();
            this.value(Op::Intrinsic(id), &args)
        });
        Some(self.value(Op::Make(Shape::Closure(func)), &[]))
    }

    /// `Some`, `None`, `Ok` or `Err`, which need no `Enum::`. A program's own variant of that name wins.
    pub(super) fn predeclared_variant(&mut self, name: &ast::Name) -> Option<Declaration> {
        self.program.names.own(self.program.first_library_file, sym(name), Entity::is_variant)?;
        self.find(name, Entity::is_variant)
    }

    pub(super) fn read_global(&mut self, id: BoxId) -> Var {
        let holder = self.value(Op::Static(id), &[]);
        self.get_field(holder, "value".into())
    }

    pub(super) fn write_global(&mut self, id: BoxId, value: Var) {
        let holder = self.value(Op::Static(id), &[]);
        self.set_field(holder, "value".into(), value);
    }

    pub(super) fn assign_name(&mut self, name: &ast::Name, value: Var) {
        if let Some(binding) = self.lookup(sym(name)) {
            self.refer(name.span, self.declared_at(binding));
            self.write(binding, value);
        } else if let Some(Declaration { entity: Entity::Global(id), .. }) = self.find(name, Entity::is_global) {
            self.write_global(id, value);
        } else {
            self.report(self.unknown(name, Usage::Assigned));
        }
    }

    /// `arity` is that of the call, if the member is called. Only then does a module come before a local.
    pub(super) fn select(&mut self, receiver: &ast::Expr, member: &ast::Name, arity: Option<usize>) -> Selection {
        let owner = match &receiver.kind {
            ExprKind::Name(text) => {
                let name = ast::Name { text: text.clone(), span: receiver.span };
                if let Some(selection) = self.select_in_module(&name, member, arity) {
                    return selection;
                }
                if self.is_local(sym(&name)) {
                    return Selection::OfValue;
                }
                let owner = self.owner_named(&name, member, arity);
                if owner.is_none() && !self.program.modules(self.file, sym(&name)).is_empty() {
                    return Selection::Missing;
                }
                owner
            }
            ExprKind::Field { object, name, .. } => {
                match object.as_name().and_then(|alias| self.select_in_module(&alias, name, None)) {
                    Some(Selection::Declared(declaration)) => Some(declaration),
                    _ => None,
                }
            }
            _ => None,
        };
        match owner.and_then(|owner| owner.entity.as_box()) {
            Some(id) => self.select_in_box(id, member),
            None => Selection::OfValue,
        }
    }

    fn select_in_module(&mut self, alias: &ast::Name, member: &ast::Name, arity: Option<usize>) -> Option<Selection> {
        let is_own_alias = || self.program.names.own(self.file, sym(alias), Entity::is_module).is_some();
        if self.is_local(sym(alias)) && (arity.is_none() || !is_own_alias()) {
            return None;
        }
        let found = self.program.module_member(alias, sym(member), arity).unwrap_or_else(|clash| {
            self.report(self.program.clash(member, clash));
            Some(ModuleMember::Declared(clash.first))
        });
        match found? {
            ModuleMember::OfStaticBox(owner) => {
                self.refer(alias.span, owner.span);
                Some(self.select_in_box(owner.entity.as_box()?, member))
            }
            ModuleMember::Declared(declaration) => {
                self.refer(member.span, declaration.span);
                Some(Selection::Declared(declaration))
            }
        }
    }

    /// The box or value that a name before a `.` means. A box that has the member comes before an alias's static box.
    fn owner_named(&mut self, name: &ast::Name, member: &ast::Name, arity: Option<usize>) -> Option<Declaration> {
        let program = self.program;
        let found = self.find(name, |entity| entity.is_box() || entity.is_value())?;
        match found.entity {
            Entity::Box(id) if !program.has_member(id, sym(member), arity) => {
                let is_static_box = |entity| matches!(entity, Entity::StaticBox(_));
                let is_alias = !program.modules(self.file, sym(name)).is_empty();
                if is_alias { self.find(name, is_static_box).or(Some(found)) } else { Some(found) }
            }
            _ => Some(found),
        }
    }

    fn select_in_box(&mut self, id: BoxId, member: &ast::Name) -> Selection {
        let program = self.program;
        let methods: Vec<_> = program.methods(id, sym(member)).map(|def| &program.defs[def]).collect();
        if let Some(first) = methods.first() {
            self.refer(member.span, first.span);
        }
        let are_all_static = !methods.is_empty() && methods.iter().all(|def| !def.takes_me());
        if program.boxes[id].kind == ast::BoxKind::Static && !are_all_static {
            Selection::OfStaticBox(id)
        } else {
            Selection::StaticMethods(id)
        }
    }

    fn is_private_in(&self, alias: &ast::Name, member: &ast::Name) -> bool {
        let modules = self.program.modules(self.file, sym(alias));
        modules
            .into_iter()
            .filter_map(|module| self.program.names.own(module, sym(member), |_| true))
            .any(|found| found.private)
    }

    pub(super) fn static_methods(&self, id: BoxId, name: &ast::Name) -> Vec<FuncId> {
        let program = self.program;
        program.methods(id, sym(name)).filter(|&def| !program.defs[def].takes_me()).map(FuncId::from).collect()
    }

    /// Evaluates what stands before `.` or `?.`, where an unknown name is only a warning.
    pub(super) fn receiver(&mut self, receiver: &ast::Expr, member: &ast::Name, selection: &Selection) -> Var {
        match (selection, receiver.as_name()) {
            (Selection::OfStaticBox(id), _) => self.value(Op::Static(*id), &[]),
            (Selection::Missing, Some(alias)) => {
                let error = self.not_in_module(&alias, member);
                if self.is_private_in(&alias, member) {
                    self.report(error);
                    return self.invalid();
                }
                self.doomed(error)
            }
            (_, Some(name)) => {
                self.known_name(&name).unwrap_or_else(|| self.missing(&name, Usage::Receiver(&member.text)))
            }
            (_, None) => self.expr(receiver),
        }
    }
}
