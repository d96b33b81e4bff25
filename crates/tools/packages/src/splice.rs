//! Changes one entry under `[dependencies]` in the text of a manifest, and leaves every other byte as it is.

use meguru_project::packages::module_name;
use std::cmp::Reverse;
use std::ops::Range;
use toml::de::{DeString, DeTable, DeValue};
use toml::{Spanned, Table, Value};

const TABLE: &str = "dependencies";

/// The keys of a dependency, with their strings.
pub type Fields = [(&'static str, String)];

/// A key and its value, with their places.
type Pair<'a> = (&'a Spanned<DeString<'a>>, &'a Spanned<DeValue<'a>>);

/// What takes the place of a part of the text.
type Splice = (Range<usize>, String);

pub struct ManifestText<'a> {
    text: &'a str,
    root: DeTable<'a>,
}

impl<'a> ManifestText<'a> {
    pub fn parse(text: &'a str) -> Result<ManifestText<'a>, String> {
        let root = DeTable::parse(text).map_err(|error| error.message().to_owned())?.into_inner();
        Ok(ManifestText { text, root })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.dependencies().map(|(key, _)| key.get_ref().as_ref())
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Adds the dependency, or gives it these fields and no others.
    pub fn with(&self, name: &str, fields: &Fields) -> Result<String, String> {
        let inline = format!("{{ {} }}", fields.iter().map(assignment).collect::<Vec<_>>().join(", "));
        let existing = self.find(name);
        let splices = match existing {
            Some(entry) if self.is_spelt_out(entry) => self.refill(entry, fields),
            Some((_, value)) => vec![(value.span(), inline)],
            None if name.is_ascii() => vec![self.append(&format!("{name} = {inline}"))],
            None => vec![self.append(&format!("\"{name}\" = {inline}"))],
        };
        let value = fields.iter().map(|(key, text)| (key.to_string(), Value::from(text.as_str()))).collect();
        self.apply(splices, existing.map_or(name, |(key, _)| key.get_ref()), Some(Value::Table(value)))
    }

    pub fn without(&self, name: &str) -> Result<String, String> {
        let Some(entry) = self.find(name) else { return Ok(self.text.into()) };
        let splices = self.lines_of(entry).into_iter().map(|lines| (lines, String::new())).collect();
        self.apply(splices, entry.0.get_ref(), None)
    }

    fn dependencies(&self) -> impl Iterator<Item = Pair<'_>> {
        self.root.get(TABLE).into_iter().flat_map(pairs_in)
    }

    fn find(&self, name: &str) -> Option<Pair<'_>> {
        self.dependencies().find(|(key, _)| module_name(key.get_ref()) == module_name(name))
    }

    /// The text that follows a key, from its `=`, `.` or `]`.
    fn after(&self, key: &Spanned<DeString>) -> &str {
        self.text[key.span().end..].trim_start()
    }

    /// As `[dependencies.name]` or `name.path = ...`, with a line for each field.
    fn is_spelt_out(&self, (key, _): Pair) -> bool {
        !self.after(key).starts_with('=')
    }

    /// The whole lines that a part of the text is on.
    fn lines(&self, part: Range<usize>) -> Range<usize> {
        let start = self.text[..part.start].rfind('\n').map_or(0, |end| end + 1);
        start..self.text[part.end..].find('\n').map_or(self.text.len(), |end| part.end + end + 1)
    }

    /// In order.
    fn lines_of(&self, pair @ (key, value): Pair) -> Vec<Range<usize>> {
        if !self.is_spelt_out(pair) {
            return vec![self.lines(key.span().start..value.span().end)];
        }
        let mut lines: Vec<_> = pairs_in(value).flat_map(|field| self.lines_of(field)).collect();
        lines.push(self.lines(key.span()));
        lines.sort_by_key(|lines| lines.start);
        lines.dedup_by_key(|lines| lines.start);
        lines
    }

    /// `at` is the start of a line, or the end of the text.
    fn insert(&self, at: usize, lines: &str) -> Splice {
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let missing_end = if at == 0 || self.text[..at].ends_with('\n') { "" } else { "\n" };
        (at..at, format!("{missing_end}{lines}\n").replace('\n', line_end))
    }

    fn append(&self, line: &str) -> Splice {
        let is_heading = |key: &Spanned<DeString>| self.after(key).starts_with(']');
        let under_heading = self.dependencies().filter(|(key, _)| !is_heading(key));
        let heading = self.root.get_key_value(TABLE).filter(|(key, _)| is_heading(key));
        let taken =
            under_heading.flat_map(|entry| self.lines_of(entry)).chain(heading.map(|(key, _)| self.lines(key.span())));
        match taken.map(|lines| lines.end).max() {
            Some(end) => self.insert(end, line),
            None => self.insert(self.text.len(), &format!("\n[{TABLE}]\n{line}")),
        }
    }

    fn refill(&self, entry @ (_, old): Pair, fields: &Fields) -> Vec<Splice> {
        let mut splices = Vec::new();
        // The indentation, or `name.`
        let mut prefix = "";
        for field @ (key, value) in pairs_in(old) {
            prefix = &self.text[self.lines(key.span()).start..key.span().start];
            match fields.iter().find(|(wanted, _)| wanted == key.get_ref()) {
                Some((_, text)) => splices.push((value.span(), Value::from(text.as_str()).to_string())),
                None => splices.extend(self.lines_of(field).into_iter().map(|lines| (lines, String::new()))),
            }
        }
        let new = fields.iter().filter(|(key, _)| old.get_ref().get(*key).is_none());
        let new: Vec<String> = new.map(|field| format!("{prefix}{}", assignment(field))).collect();
        if let Some(last) = self.lines_of(entry).last().filter(|_| !new.is_empty()) {
            splices.push(self.insert(last.end, &new.join("\n")));
        }
        splices
    }

    /// Refuses a result that means anything but the old manifest with `value` for this one dependency.
    fn apply(&self, mut splices: Vec<Splice>, name: &str, value: Option<Value>) -> Result<String, String> {
        let mut text = self.text.to_owned();
        splices.sort_by_key(|(part, _)| Reverse(part.start));
        for (part, replacement) in splices {
            text.replace_range(part.start..part.end.min(text.len()), &replacement);
        }
        match (take_apart(self.text, name), take_apart(&text, name)) {
            (Some((before, _)), Some((after, found))) if before == after && found == value => Ok(text),
            _ => Err(format!("give its dependencies a `[{TABLE}]` heading, and a line each")),
        }
    }
}

/// All that a manifest says but for one dependency, and that dependency.
fn take_apart(text: &str, name: &str) -> Option<(Table, Option<Value>)> {
    let mut root: Table = text.parse().ok()?;
    let dependency = root.entry(TABLE).or_insert(Table::new().into()).as_table_mut()?.remove(name);
    Some((root, dependency))
}

fn pairs_in<'a>(table: &'a Spanned<DeValue<'a>>) -> impl Iterator<Item = Pair<'a>> {
    table.get_ref().as_table().into_iter().flatten()
}

fn assignment((key, text): &(&str, String)) -> String {
    format!("{key} = {}", Value::from(text.as_str()))
}
