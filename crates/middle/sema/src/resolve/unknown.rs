//! Names that mean nothing where they stand, and what was probably meant.

use super::Resolver;
use super::calls::arguments;
use meguru_base::{Diagnostic, Sym, did_you_mean, suggest};
use meguru_cir::ir::{Emit, Error, ErrorKind, Var};
use meguru_cir::program::{BoxId, DefKind, Entity, sym};
use meguru_syntax::ast;
use meguru_syntax::ast::StmtKind;
use meguru_syntax::foreign::{Advice, advice, advice_for_word};

const THROW: &str = "only the runtime makes an ErrorBox; throw any other value, as in `throw \"text\"`";

/// What other languages predeclare.
const VALUES: &Advice = &[
    (&["self"], "write `me`, which is not listed among the parameters"),
    (&["super"], "write `from Parent.method(x)`"),
    (&["True", "False"], "write `true` or `false`"),
    (&["nil", "undefined", "NULL"], "write `null`"),
    (&["pass"], "leave the braces empty"),
    (&["math"], "write `Math.sqrt(x)`, or call a method of the number, as in `x.sqrt()`"),
    (&["console"], "write `print(x)` or `env.console.log(x)`"),
];
const FUNCTIONS: &Advice = &[
    (&["super"], "write `from Parent.birth(x)`"),
    (&["len"], "write `x.length()`"),
    (&["str", "String"], "write `x.toString()` or `f\"{x}\"`"),
    (&["int", "parseInt"], "write `x.toInteger()`"),
    (&["float", "parseFloat", "Number"], "write `x.toFloat()`"),
    (&["input"], "write `env.console.readLine()`"),
    (&["isinstance"], "write `isType(x, \"T\")`"),
];
const BOXES: &Advice = &[
    (&["ErrorBox", "Error", "Exception", "RuntimeError"], THROW),
    (&["list", "List", "Vec"], "write `[]`"),
    (&["dict", "Object", "HashMap"], "write `%{}`"),
    (&["set", "HashSet"], "write `new SetBox()`"),
];
const CONSTRUCTORS: [&str; 4] = ["constructor", "__init__", "init", "new"];

/// How a name is used.
#[derive(Clone, Copy)]
pub enum Usage<'a> {
    Read,
    Assigned,
    Called,
    /// Before a `.` and this member.
    Receiver(&'a str),
    Box,
    Enum,
}

impl Resolver<'_> {
    pub(super) fn unknown(&self, name: &ast::Name, usage: Usage) -> Diagnostic {
        let what = match usage {
            Usage::Read | Usage::Assigned => "variable",
            Usage::Called => "function",
            Usage::Receiver(_) => "variable or static box",
            Usage::Box => "box",
            Usage::Enum => "enum",
        };
        let locals = self.in_scope.iter().filter(|(_, stack)| !stack.is_empty()).map(|(name, _)| name.as_str());
        let methods = self.owner.iter().flat_map(|&owner| self.program.boxes[owner].methods.keys()).map(Sym::as_str);
        let builtins = self.program.catalog.builtins().flat_map(|(_, builtin)| builtin.functions).copied();
        let error = self.program.unknown(name, what, locals.chain(methods).chain(builtins));
        let help = match usage {
            Usage::Assigned => self
                .out_of_reach(name)
                .or(error.help)
                .or_else(|| Some(format!("declare it with `local {}`", name.text))),
            Usage::Box | Usage::Enum => self.meant_otherwise(name, usage).or(error.help),
            _ => self.out_of_reach(name).or_else(|| self.meant_otherwise(name, usage)).or(error.help),
        };
        Diagnostic { help, ..error }
    }

    /// Warns of a name that means nothing, and throws if it is reached.
    pub(super) fn missing(&mut self, name: &ast::Name, usage: Usage) -> Var {
        self.doomed(self.unknown(name, usage))
    }

    /// The arguments are still evaluated.
    pub(super) fn no_such_arity(
        &mut self,
        name: &ast::Name,
        what: &str,
        args: &[ast::Expr],
        help: Option<String>,
    ) -> Var {
        self.operands(args);
        let message = format!("no {what} `{}` takes {}", name.text, arguments(args.len()));
        self.doomed(Diagnostic { help, ..Diagnostic::warning(name.span, message) })
    }

    pub(super) fn not_in_module(&self, alias: &ast::Name, name: &ast::Name) -> Diagnostic {
        let (names, modules) = (&self.program.names, self.program.modules(self.file, sym(alias)));
        let error = Diagnostic::error(name.span, format!("the module `{}` has no `{}`", alias.text, name.text));
        match modules.iter().find_map(|&module| names.own(module, sym(name), |entity| !entity.is_module())) {
            Some(found) if found.private => error.with_note(found.span, "it is private to its file"),
            Some(found) => {
                Diagnostic { message: format!("`{}.{}` cannot be called so", alias.text, name.text), ..error }
                    .with_note(found.span, "it is declared here")
            }
            None => {
                let exported = modules.iter().flat_map(|&module| names.exports(module)).map(|(name, _)| name.as_str());
                error.suggesting(suggest(&name.text, exported))
            }
        }
    }

    pub(super) fn doomed(&mut self, diagnostic: Diagnostic) -> Var {
        self.at(diagnostic.span);
        self.fail(Error::new(ErrorKind::NameError, &diagnostic.message), &[]);
        self.report(diagnostic.into_warning());
        self.invalid()
    }

    /// For a field or variable of this name that the code cannot see.
    fn out_of_reach(&self, name: &ast::Name) -> Option<String> {
        let (program, text) = (self.program, &name.text);
        // The box that holds a global is none that the program wrote.
        let owner = self.owner.filter(|_| !matches!(program.defs[self.def].kind, DefKind::GlobalInitialiser(_)));
        if owner.is_some_and(|owner| program.field(owner, sym(name)).is_some()) {
            return Some(format!("a field is reached as `me.{text}`"));
        }
        if self.unfinished_lambdas.contains(&sym(name)) {
            return Some(format!("to call itself it must be declared first: `local {text}`, then `{text} = fn ...`"));
        }
        let top_level = program.top_level.filter(|&def| def != self.def && self.file == program.entry_file)?;
        let DefKind::TopLevel(stmts) = program.defs[top_level].kind else { return None };
        let declares = |stmt: &ast::Stmt| matches!(&stmt.kind, StmtKind::Local { name, .. } if name.text == *text);
        stmts
            .iter()
            .any(declares)
            .then(|| format!("only top-level statements see `local {text}`; write `global {text}`"))
    }

    /// For a declaration of another kind than the usage needs, or a name from another language.
    fn meant_otherwise(&self, name: &ast::Name, usage: Usage) -> Option<String> {
        let (program, text) = (self.program, &*name.text);
        let type_named = |name: Sym| Some(program.find(self.file, name, Entity::is_type).ok()??.entity);
        match (type_named(sym(name)), usage) {
            (Some(Entity::Box(_) | Entity::StaticBox(_)), Usage::Enum) => {
                return Some(format!("`::` is for variants; write `new {text}()` or `{text}.method()`"));
            }
            (Some(Entity::Box(id) | Entity::StaticBox(id)), Usage::Called | Usage::Read) => {
                return self.birth_advice(id).or_else(|| Some(format!("make an instance with `new {text}(...)`")));
            }
            (Some(Entity::Enum(_)), Usage::Receiver(member)) => return Some(format!("write `{text}::{member}`")),
            (Some(Entity::Enum(_)), _) => return Some(format!("a value of an enum is written `{text}::Variant`")),
            _ => {}
        }
        if let Some(&variant) = program.names.variants(self.file, sym(name)).first() {
            let owner = program.enums[program.variants[variant].owner].name;
            return Some(format!("write `{owner}::{text}`"));
        }
        let error_kind = ErrorKind::named(text).map(|_| THROW);
        let of_box = || advice(BOXES, text).or(error_kind);
        let foreign = match usage {
            Usage::Called => advice(FUNCTIONS, text).or_else(of_box).or_else(|| advice_for_word(text)),
            Usage::Box | Usage::Enum => of_box(),
            Usage::Read => advice(VALUES, text).or_else(|| advice_for_word(text)),
            Usage::Receiver(_) | Usage::Assigned => advice(VALUES, text),
        };
        let boxed = format!("{text}Box");
        foreign.map(String::from).or_else(|| match usage {
            Usage::Called if self.is_library_method(name) => Some(format!("it is a method: write `x.{text}(...)`")),
            Usage::Enum => None,
            _ => type_named(boxed.as_str().into()).map(|_| did_you_mean(&boxed)),
        })
    }

    /// Of a number, a string or an array, as `abs` and `sum` are.
    fn is_library_method(&self, name: &ast::Name) -> bool {
        let mut extensions = self.program.names.extensions.values();
        extensions.any(|&id| self.program.methods(id, sym(name)).next().is_some())
            || self.program.catalog.methods(&name.text).next().is_some()
    }

    /// Why `new` may find no constructor in the box.
    pub(super) fn birth_advice(&self, id: BoxId) -> Option<String> {
        let program = self.program;
        let has = |name: &str| program.methods(id, name.into()).next().is_some();
        let misnamed = CONSTRUCTORS.into_iter().find(|name| has(name) && !has("birth"))?;
        Some(format!("a constructor is named `birth`, not `{misnamed}`"))
    }

    /// What `Box.name` may have been meant as, if it is no static method.
    pub(super) fn static_advice(&self, id: BoxId, name: &ast::Name) -> Option<String> {
        let (program, owner) = (self.program, self.program.boxes[id].name);
        let is_static = |name: Sym| program.methods(id, name).any(|def| !program.defs[def].takes_me());
        if is_static(sym(name)) {
            None
        } else if program.methods(id, sym(name)).next().is_some() || program.field(id, sym(name)).is_some() {
            Some(format!("`{0}` belongs to an instance, as in `new {owner}().{0}`", name.text))
        } else if name.text == "new" {
            Some(format!("write `new {owner}(...)`"))
        } else {
            let statics = program.boxes[id].methods.keys().filter(|&&name| is_static(name));
            suggest(&name.text, statics.map(Sym::as_str)).map(did_you_mean)
        }
    }
}
