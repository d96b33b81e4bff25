//! A file of cases, which can be written back with other expectations.

use std::path::Path;
use std::sync::Mutex;

/// One test reads every file while others may be rewriting theirs.
static FILES: Mutex<()> = Mutex::new(());

pub struct CaseFile {
    preamble: String,
    pub cases: Vec<Case>,
}

pub struct Case {
    pub line: usize,
    pub title: String,
    pub steps: Vec<String>,
    pub options: Vec<String>,
    pub input: String,
    pub expected: Expected,
    /// All that comes before the expectation, as it was written.
    source: String,
}

pub enum Expected {
    Unchanged,
    Output(String),
}

impl CaseFile {
    pub fn load(path: &Path) -> Result<CaseFile, String> {
        let _lock = FILES.lock();
        let text = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect();
        let (mut file, mut line) = (CaseFile { preamble: String::new(), cases: Vec::new() }, 1);
        for section in lines.chunk_by(|_, next| !next.starts_with("===")) {
            if section[0].starts_with("===") {
                file.cases
                    .push(Case::new(section, line).map_err(|fault| format!("{}:{line}: {fault}", path.display()))?);
            } else {
                file.preamble = joined(section);
            }
            line += section.len();
        }
        if file.cases.is_empty() { Err(format!("{} has no case", path.display())) } else { Ok(file) }
    }

    pub fn save(&self, path: &Path) -> std::io::Result<()> {
        let mut sections = vec![self.preamble.clone()];
        for case in &self.cases {
            sections.push(match &case.expected {
                Expected::Unchanged => format!("{}--- unchanged\n", case.source),
                Expected::Output(output) => format!("{}--- becomes\n{output}", case.source),
            });
        }
        let _lock = FILES.lock();
        std::fs::write(path, sections.join("\n").trim_start())
    }
}

impl Case {
    fn new(lines: &[&str], line: usize) -> Result<Case, &'static str> {
        let rule = lines.iter().position(|line| line.starts_with("---")).unwrap_or(lines.len());
        let (source, expectation) = lines.split_at(rule);
        let expected = match expectation {
            ["--- unchanged", rest @ ..] if joined(rest).is_empty() => Expected::Unchanged,
            ["--- becomes", output @ ..] => Expected::Output(joined(output)),
            _ => return Err("a case ends with `--- unchanged`, or with `--- becomes` and the output"),
        };
        let (mut steps, mut options, mut input) = (Vec::new(), Vec::new(), Vec::new());
        for &line in &source[1..] {
            match line.split_once(':') {
                Some(("run", words)) => steps.extend(words.split_whitespace().map(String::from)),
                Some(("options", words)) => options.extend(words.split_whitespace().map(String::from)),
                _ => input.push(line),
            }
        }
        if steps.is_empty() {
            return Err("a case names its passes on a `run:` line");
        }
        let title = source[0].trim_start_matches(['=', ' ']).into();
        Ok(Case { line, title, steps, options, input: joined(&input), expected, source: joined(source) })
    }
}

/// Without the empty lines at the end.
fn joined(lines: &[&str]) -> String {
    lines.join("\n").trim_end().lines().flat_map(|line| [line, "\n"]).collect()
}
