//! The `[package]` and `[dependencies]` tables of a manifest. Unlike its other tables, they allow no unknown key.

use crate::files::Broken;
use meguru_base::{FileId, SourceFile, did_you_mean, suggest};
use meguru_syntax::lexer::lex;
use std::fmt;
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const TABLES: [&str; 2] = ["package", "dependencies"];
const PACKAGE_KEYS: [&str; 8] =
    ["name", "version", "description", "authors", "license", "repository", "homepage", "keywords"];
const DEPENDENCY_KEYS: [&str; 5] = ["path", "git", "tag", "branch", "rev"];
const DEPENDENCY_FORMS: &str = "write `{ path = \"../name\" }` or `{ git = \"URL\", tag = \"v1\" }`";
const LONGEST_NAME: usize = 64;

type Value<'a> = Spanned<DeValue<'a>>;

pub struct Declaration {
    pub source: SourceFile,
    pub name: Option<String>,
    pub description: Option<String>,
    pub dependencies: Vec<Dependency>,
    pub problems: Vec<Broken>,
}

pub struct Dependency {
    pub name: String,
    /// Of its name.
    pub range: Range<usize>,
    /// None if its entry has an error.
    pub origin: Option<Origin>,
}

pub enum Origin {
    Path(String),
    Git(Git),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Git {
    pub url: String,
    pub reference: Reference,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    DefaultBranch,
    Tag(String),
    Branch(String),
    Rev(String),
}

impl Reference {
    /// None if more than one is given.
    pub fn new(tag: Option<String>, branch: Option<String>, rev: Option<String>) -> Option<Reference> {
        match (tag, branch, rev) {
            (None, None, None) => Some(Reference::DefaultBranch),
            (Some(tag), None, None) => Some(Reference::Tag(tag)),
            (None, Some(branch), None) => Some(Reference::Branch(branch)),
            (None, None, Some(rev)) => Some(Reference::Rev(rev)),
            _ => None,
        }
    }

    /// As the manifest and the lock write it.
    pub fn key_and_value(&self) -> Option<(&'static str, &str)> {
        match self {
            Reference::DefaultBranch => None,
            Reference::Tag(tag) => Some(("tag", tag)),
            Reference::Branch(branch) => Some(("branch", branch)),
            Reference::Rev(rev) => Some(("rev", rev)),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.key_and_value() {
            Some((key, value)) => write!(f, "{key} {value}"),
            None => f.write_str("default branch"),
        }
    }
}

impl fmt::Display for Git {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({})", self.url, self.reference)
    }
}

impl Git {
    /// Refuses what git would take for an option or an expression.
    pub fn check(&self) -> Result<(), String> {
        if self.url.is_empty() || self.url.starts_with('-') || self.url.contains(char::is_control) {
            return Err(format!("{:?} is not the URL of a repository", self.url));
        }
        let is_forbidden = |character: char| character.is_ascii_control() || " ~^:?*[\\".contains(character);
        let is_name = |name: &str| {
            !(name.is_empty() || name.contains(is_forbidden) || name.contains("..") || name.contains("@{"))
        };
        let is_hash = |rev: &str| (4..=64).contains(&rev.len()) && rev.bytes().all(|byte| byte.is_ascii_hexdigit());
        match &self.reference {
            Reference::Tag(tag) if !is_name(tag) => Err(format!("{tag:?} is not the name of a tag")),
            Reference::Branch(branch) if !is_name(branch) => Err(format!("{branch:?} is not the name of a branch")),
            Reference::Rev(rev) if !is_hash(rev) => {
                Err(format!("{rev:?} is not the hash of a commit; for a name, use `tag` or `branch`"))
            }
            _ => Ok(()),
        }
    }

    /// To git, a URL is a path unless it has a colon before its first slash.
    pub fn is_relative_path(&self) -> bool {
        self.url.split('/').next().is_some_and(|first| !first.is_empty() && !first.contains(':'))
    }

    /// The URL without the endings that make no difference.
    pub fn repository(&self) -> &str {
        let url = self.url.trim_end_matches('/');
        url.strip_suffix(".git").unwrap_or(url).trim_end_matches('/')
    }

    /// The last part of the URL.
    pub fn repository_name(&self) -> &str {
        self.repository().rsplit(['/', ':']).next().unwrap_or_default()
    }
}

pub fn check_name(name: &str) -> Result<(), String> {
    let first = &lex(FileId(0), &module_name(name)).tokens[0];
    let is_one_word = first.kind.is_word() && (first.start, first.end as usize) == (0, name.len());
    if is_one_word && !name.starts_with('-') && name.chars().count() <= LONGEST_NAME {
        return Ok(());
    }
    Err(format!(
        "{name:?} cannot name a package: use up to {LONGEST_NAME} letters, digits, `_` and `-`, with a letter first"
    ))
}

/// How code spells a package's name.
pub fn module_name(package: &str) -> String {
    package.replace('-', "_")
}

/// The table of ours that a top-level key is, or is a slip of the hand for.
fn intended_table(key: &str) -> Option<&'static str> {
    let is_meant =
        |table: &&str| key == *table || key.len().abs_diff(table.len()) <= 2 && suggest(key, [*table]).is_some();
    TABLES.into_iter().find(is_meant)
}

impl Declaration {
    /// Whether a manifest with this top-level key declares a package.
    pub fn is_key(key: &str) -> bool {
        intended_table(key).is_some()
    }

    /// The source is valid TOML.
    pub fn read(source: SourceFile) -> Declaration {
        let text = source.text.clone();
        let mut declaration =
            Declaration { source, name: None, description: None, dependencies: Vec::new(), problems: Vec::new() };
        for (key, value) in DeTable::parse_recoverable(&text).0.get_ref() {
            let Some(table) = intended_table(key.get_ref()) else { continue };
            let outcome = match value.get_ref().as_table() {
                _ if key.get_ref() != table => {
                    let message = format!("a manifest has no table `{}`", key.get_ref());
                    Err(declaration.problem(key.span(), message).with_help(did_you_mean(table)))
                }
                None => Err(declaration.problem(key.span(), format!("`{table}` must be a table, as in `[{table}]`"))),
                Some(entries) if table == "package" => declaration.read_package(entries),
                Some(entries) => {
                    declaration.read_dependencies(entries);
                    Ok(())
                }
            };
            declaration.problems.extend(outcome.err());
        }
        declaration
    }

    pub fn problem(&self, range: Range<usize>, message: String) -> Broken {
        Broken::new(self.source.clone(), range, message)
    }

    fn read_package(&mut self, table: &DeTable) -> Result<(), Broken> {
        if let Some(value) = table.get("name") {
            let name = self.string("name", value)?;
            check_name(&name).map_err(|message| self.problem(value.span(), message))?;
            self.name = Some(name);
        }
        self.description = self.optional_string(table, "description")?;
        self.check_keys(table, "`[package]`", &PACKAGE_KEYS)
    }

    fn read_dependencies(&mut self, table: &DeTable) {
        for (key, value) in table {
            let (name, range) = (key.get_ref().to_string(), key.span());
            let origin = self.check_dependency_name(&name, key.span()).and_then(|()| self.origin(&name, value));
            let origin = origin.map_err(|problem| self.problems.push(problem)).ok();
            self.dependencies.push(Dependency { name, range, origin });
        }
    }

    fn check_dependency_name(&self, name: &str, range: Range<usize>) -> Result<(), Broken> {
        check_name(name).map_err(|message| self.problem(range.clone(), message))?;
        match self.dependencies.iter().find(|other| module_name(&other.name) == module_name(name)) {
            Some(other) => Err(self.problem(range, format!("`{name}` and `{}` are one name in code", other.name))),
            None => Ok(()),
        }
    }

    fn origin(&self, name: &str, value: &Value) -> Result<Origin, Broken> {
        let refuse = |message: String| self.problem(value.span(), message);
        let unplaced =
            || refuse(format!("the dependency `{name}` has neither `path` nor `git`")).with_help(DEPENDENCY_FORMS);
        let table = value.get_ref().as_table().ok_or_else(unplaced)?;
        self.check_keys(table, &format!("the dependency `{name}`"), &DEPENDENCY_KEYS)?;
        let string = |key| self.optional_string(table, key);
        let reference = Reference::new(string("tag")?, string("branch")?, string("rev")?)
            .ok_or_else(|| refuse(format!("the dependency `{name}` may have only one of `tag`, `branch` and `rev`")))?;
        match (string("path")?, string("git")?, reference.key_and_value()) {
            (None, None, _) => Err(unplaced()),
            (Some(_), Some(_), _) => Err(refuse(format!("the dependency `{name}` has both `path` and `git`"))),
            (Some(_), None, Some((key, _))) => Err(refuse(format!("`{key}` goes with `git`, not with `path`"))),
            (Some(path), None, None) => Ok(Origin::Path(path)),
            (None, Some(url), _) => {
                let git = Git { url, reference };
                git.check().map_err(refuse)?;
                Ok(Origin::Git(git))
            }
        }
    }

    fn check_keys(&self, table: &DeTable, owner: &str, known: &[&str]) -> Result<(), Broken> {
        let Some(key) = table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) else { return Ok(()) };
        let help = suggest(key.get_ref(), known.iter().copied())
            .map_or_else(|| format!("its keys are `{}`", known.join("`, `")), did_you_mean);
        Err(self.problem(key.span(), format!("{owner} has no key `{}`", key.get_ref())).with_help(help))
    }

    fn optional_string(&self, table: &DeTable, key: &str) -> Result<Option<String>, Broken> {
        table.get(key).map(|value| self.string(key, value)).transpose()
    }

    fn string(&self, key: &str, value: &Value) -> Result<String, Broken> {
        let text = value.get_ref().as_str().map(str::to_owned);
        text.ok_or_else(|| self.problem(value.span(), format!("`{key}` must be a string")))
    }
}
