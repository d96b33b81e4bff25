//! Brings the store and the lock into line with the manifests.

use crate::fetch::Fetcher;
use crate::{Error, Host, Outcome, cannot, claim};
use meguru_base::{did_you_mean, suggest};
use meguru_project::packages::{Git, LOCK_NAME, Lock, Pin, State, module_name};
use meguru_project::{Broken, Project, read_text};

/// What becomes of a pin whose dependency now asks for something else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disagreement {
    Refuse,
    Repin,
}

/// Fetches what is missing and pins what is new. It moves no pin.
pub fn settle(project: &Project, host: &dyn Host) -> Outcome<()> {
    let _claim = claim(&project.directory, host)?;
    let before = project.read_lock()?;
    let after = resolve(project, before.clone(), None, Disagreement::Refuse, host)?;
    if after == before { Ok(()) } else { save(project, &before, &after, host) }
}

/// Moves the pins of the named packages, or else all pins, to what their tags and branches are now.
pub fn update(project: &Project, names: &[String], host: &dyn Host) -> Outcome<()> {
    let _claim = claim(&project.directory, host)?;
    let before = if names.is_empty() { lock_to_replace(project)? } else { project.read_lock()? };
    let kept = if names.is_empty() { Lock::default() } else { without_pins_of(names, project, before.clone())? };
    let after = resolve(project, kept, None, Disagreement::Repin, host)?;
    if changes(&before, &after).is_empty() {
        host.tell("The pins are up to date");
    }
    save(project, &before, &after, host)
}

/// A damaged lock, such as one with the marks of a merge, counts as empty.
fn lock_to_replace(project: &Project) -> Result<Lock, Broken> {
    project.read_lock().or_else(|damaged| Lock::of_another_version(&damaged.source).map_or(Ok(Lock::default()), Err))
}

/// A pin bears one name, but may serve dependencies of several.
fn without_pins_of(names: &[String], project: &Project, mut lock: Lock) -> Outcome<Lock> {
    let survey = project.survey(&lock, None);
    if !survey.problems.is_empty() {
        return Err(Error::Problems(survey.problems));
    }
    let declared = survey.git_dependencies.iter().map(|dependency| (dependency.name.clone(), dependency.git.clone()));
    let known: Vec<(String, Git)> =
        declared.chain(lock.pins.iter().map(|pin| (pin.name.clone(), pin.git.clone()))).collect();
    for name in names {
        let named: Vec<_> = known.iter().filter(|(other, _)| module_name(other) == module_name(name)).collect();
        if named.is_empty() {
            return Err(unknown("git dependency", name, known.iter().map(|(name, _)| name.as_str())));
        }
        lock.pins.retain(|pin| !named.iter().any(|(_, git)| pin.serves(git)));
    }
    Ok(lock)
}

pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let advice = suggest(name, known).map(|likely| format!("; {}", did_you_mean(likely))).unwrap_or_default();
    Error::Message(format!("the project has no {kind} named `{name}`{advice}"))
}

/// Fetches until every package is on disk, and gives the pins in use. Each package that arrives may name more.
/// `edited` stands in for the text of the project's manifest.
pub fn resolve(
    project: &Project,
    mut lock: Lock,
    edited: Option<&str>,
    mut disagreement: Disagreement,
    host: &dyn Host,
) -> Outcome<Lock> {
    let mut fetcher = None;
    loop {
        let survey = project.survey(&lock, edited);
        if !survey.problems.is_empty() {
            return Err(Error::Problems(survey.problems));
        }
        let disagreements = survey.disagreements();
        if disagreement == Disagreement::Refuse && !disagreements.is_empty() {
            return Err(Error::Problems(disagreements));
        }
        // What is pinned goes first: only with all of it here is it known which pins are still in use.
        let absent = survey.git_dependencies.iter().filter(|dependency| dependency.state != State::Ready);
        let Some(next) = absent.min_by_key(|dependency| dependency.state == State::Unpinned) else {
            lock.pins.retain(|pin| !survey.unused.contains(pin));
            return Ok(lock);
        };
        let fetcher = match &mut fetcher {
            Some(fetcher) => fetcher,
            None => fetcher.insert(Fetcher::new(&project.directory, host)?),
        };
        let failure = |why| next.problem(format!("cannot fetch `{}` from {}", next.name, next.git)).with_help(why);
        if let State::Unfetched(pin) = &next.state {
            fetcher.fetch_pinned(next, pin).map_err(failure)?;
        } else {
            lock.pins.push(fetcher.fetch_latest(next).map_err(failure)?);
            // What a new package asks for cannot disagree with a lock that never knew it.
            disagreement = Disagreement::Repin;
        }
    }
}

pub fn save(project: &Project, before: &Lock, after: &Lock, host: &dyn Host) -> Outcome<()> {
    let (path, text) = (project.path(LOCK_NAME), after.to_text());
    if !read_text(&path).is_ok_and(|old| old == text) {
        host.write(&path, &text).map_err(cannot("write", &path))?;
    }
    for change in changes(before, after) {
        host.tell(&change);
    }
    Ok(())
}

fn changes(before: &Lock, after: &Lock) -> Vec<String> {
    let describe = |pin: &Pin| format!("{} ({})", pin.short_commit(), pin.git.reference);
    let mut gone: Vec<&Pin> = before.pins.iter().filter(|pin| !after.pins.contains(pin)).collect();
    let mut lines = Vec::new();
    for pin in after.pins.iter().filter(|pin| !before.pins.contains(pin)) {
        let same_request = gone.iter().position(|old| old.git == pin.git);
        lines.push(match same_request.or_else(|| gone.iter().position(|old| old.name == pin.name)) {
            Some(old) => format!("Moved {} from {} to {}", pin.name, describe(gone.remove(old)), describe(pin)),
            None => format!("Pinned {} at {}", pin.name, describe(pin)),
        });
    }
    lines.extend(gone.iter().map(|pin| format!("Dropped the pin of {}", pin.name)));
    lines
}
