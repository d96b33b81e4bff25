//! What LLVM's loop vectorizer decided, in the language's terms.

use meguru_base::{FileId, Sources};

/// About one copy of an innermost loop.
pub struct Remark {
    pub file: FileId,
    /// A line of the loop.
    pub line: u32,
    pub verdict: Verdict,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Verdict {
    Vectorized { width: u32 },
    Refused { reason: String },
}

/// Parts of LLVM's reasons, with ours. Where several apply to a loop, the first here is given.
const REASONS: &[(&str, &str)] = &[
    ("call instruction", "it calls a function or the runtime"),
    ("library call", "it calls a function or the runtime"),
    ("number of loop iterations", EXITS),
    ("control flow", EXITS),
    ("early exit", EXITS),
    ("switch", "it branches many ways, on a kind or a value"),
    ("reorder floating-point", "adding its floats in another order would change the result"),
    ("reduction", "a variable depends on its value in the turn before"),
    ("induction variable", "a variable depends on its value in the turn before"),
    ("dependent memory", "a turn may read what an earlier one wrote"),
    ("invariant address", "each turn writes to the same place"),
    ("array bounds", "its indexes do not follow the counter"),
    ("memory operations", "too many of its arrays may be the same one"),
    ("not beneficial", "it would be no faster on this CPU"),
];
const EXITS: &str = "it may end in any turn: by a `break`, a `return`, or a check that cannot be made once before it";
/// Said of the copies that only rare paths take.
const LEFT_ALONE: &str = "explicitly disabled";

/// Reasons come first, each with a place of its own. The verdict that follows has the place of the loop.
pub fn parse(messages: &str, sources: &Sources) -> Vec<Remark> {
    let (mut remarks, mut reasons) = (Vec::new(), Vec::new());
    for message in messages.lines().filter_map(|line| line.strip_prefix("remark: ")) {
        let Some((place, text)) = split_place(message) else { continue };
        let verdict = if let Some((_, rest)) = text.split_once("vectorization width: ") {
            let digits = rest.trim_start_matches("vscale x ").split(',').next().unwrap_or_default();
            Verdict::Vectorized { width: digits.parse().unwrap_or(1) }
        } else {
            reasons.push(text);
            let is_verdict = text.contains("-Rpass-missed") && !text.contains("interleav") || text.contains("[-Rpass=");
            if !is_verdict {
                continue;
            }
            Verdict::Refused { reason: reword(&reasons) }
        };
        let is_rare = reasons.drain(..).any(|reason| reason.contains(LEFT_ALONE));
        if let Some((file, line)) = locate(place, sources).filter(|_| !is_rare) {
            remarks.push(Remark { file, line, verdict });
        }
    }
    remarks
}

/// No location of ours has a column.
fn split_place(message: &str) -> Option<(&str, &str)> {
    message.rsplit_once(":0: ")
}

fn locate(place: &str, sources: &Sources) -> Option<(FileId, u32)> {
    let (path, line) = place.rsplit_once(':')?;
    let (file, _) = sources.iter().find(|(_, file)| file.path.to_string_lossy() == path)?;
    Some((file, line.parse().ok().filter(|&line| line > 0)?))
}

fn reword(reasons: &[&str]) -> String {
    let known = REASONS.iter().find(|(part, _)| reasons.iter().any(|reason| reason.contains(part)));
    known.map_or_else(
        || {
            let own = reasons[0].trim_start_matches("loop not vectorized: ");
            format!("LLVM says \"{}\"", own.split(" [-R").next().unwrap_or(own))
        },
        |(_, ours)| (*ours).into(),
    )
}
