//! Follows `[dependencies]` from a project, as far as the packages are on disk.
//!
//! A package is known by its folder. Two commits of one repository are thus two packages, and one that is reached in
//! two ways is loaded once.

use super::SOURCE_FOLDER;
use super::declaration::{Declaration, Dependency, Git, Origin, module_name};
use super::lock::{LOCK_NAME, Lock, Pin};
use super::store::Store;
use crate::files::{Broken, Files, directory_of};
use crate::manifest::{Manifest, Manifests};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackageId(usize);

impl PackageId {
    /// Also has every file that is in no package's folder.
    pub const APPLICATION: PackageId = PackageId(0);

    pub fn index(self) -> usize {
        self.0
    }
}

#[derive(Default)]
pub struct Package {
    /// For messages.
    pub name: String,
    /// The name by which it may import its own modules.
    pub own_name: Option<String>,
    pub directory: PathBuf,
    /// By the name that code uses. None for one that cannot be loaded.
    pub dependencies: BTreeMap<String, Option<PackageId>>,
}

pub struct Graph {
    pub packages: Vec<Package>,
    by_directory: HashMap<PathBuf, PackageId>,
    pub survey: Survey,
}

/// How far the manifests, the lock and the store agree.
#[derive(Default)]
pub struct Survey {
    pub problems: Vec<Broken>,
    pub git_dependencies: Vec<GitDependency>,
    /// The pins that no manifest on disk asks for.
    pub unused: Vec<Pin>,
}

pub struct GitDependency {
    pub name: String,
    /// A relative path in it starts at the project.
    pub git: Git,
    pub state: State,
    /// Its entry in a manifest, with no message.
    entry: Broken,
}

#[derive(PartialEq, Eq)]
pub enum State {
    Unpinned,
    Unfetched(Pin),
    Ready,
}

impl GitDependency {
    pub fn problem(&self, message: String) -> Broken {
        Broken { message, ..self.entry.clone() }
    }
}

impl Survey {
    /// Whether nothing is left to fetch, and the lock needs no change.
    pub fn is_settled(&self) -> bool {
        self.unused.is_empty() && self.git_dependencies.iter().all(|dependency| dependency.state == State::Ready)
    }

    /// The dependencies that were pinned as something else than they now ask for. A package that has not been fetched
    /// may yet use any pin, so while there is one, none is known.
    pub fn disagreements(&self) -> Vec<Broken> {
        if self.git_dependencies.iter().any(|dependency| matches!(dependency.state, State::Unfetched(_))) {
            return Vec::new();
        }
        let disagreement = |dependency @ GitDependency { name, git, .. }: &GitDependency| {
            let pin = self.unused.iter().find(|pin| pin.name == *name)?;
            let (pinned, commit) = (&pin.git, pin.short_commit());
            let help = format!(
                "the manifest asks for {git}\nthe lock pins {pinned} at {commit}\nrun `meguru update {name}` to move the pin"
            );
            Some(dependency.problem(format!("{LOCK_NAME} disagrees with the manifest about `{name}`")).with_help(help))
        };
        let unpinned = self.git_dependencies.iter().filter(|dependency| dependency.state == State::Unpinned);
        unpinned.filter_map(disagreement).collect()
    }

    /// All that stops a program from being loaded as things stand.
    pub(crate) fn obstacles(&self) -> Vec<Broken> {
        let mut obstacles = self.disagreements();
        if obstacles.is_empty() {
            let absent = self.git_dependencies.iter().filter(|dependency| dependency.state != State::Ready);
            obstacles.extend(absent.map(|dependency| {
                let message = format!("the package `{}` has not been fetched", dependency.name);
                dependency.problem(message).with_help("run `meguru fetch`")
            }));
        }
        obstacles.extend(self.problems.iter().cloned());
        obstacles
    }
}

impl Graph {
    /// For a program that is in no project.
    pub fn of_application_alone() -> Graph {
        Graph { packages: vec![Package::default()], by_directory: HashMap::new(), survey: Survey::default() }
    }

    /// With the lock that is beside the manifest.
    pub fn read(files: &Files, manifests: &mut Manifests, project: &Manifest) -> Graph {
        let lock = Lock::read(files, &directory_of(&project.path).join(LOCK_NAME));
        let mut graph = Graph::new(files, manifests, &project.directory, lock.as_ref().unwrap_or(&Lock::default()));
        if let Err(damaged) = lock {
            graph.survey = Survey { problems: vec![damaged], ..Survey::default() };
        }
        graph
    }

    pub fn new(files: &Files, manifests: &mut Manifests, project: &Path, lock: &Lock) -> Graph {
        let survey = Survey { unused: lock.pins.clone(), ..Survey::default() };
        let graph = Graph { packages: Vec::new(), by_directory: HashMap::new(), survey };
        let mut walk = Walk { files, manifests, project, lock, graph, trail: Vec::new() };
        walk.enter(&project.file_name().unwrap_or_default().to_string_lossy(), project, None);
        walk.graph
    }

    /// The package whose folder is the nearest above a file, which is given by its identity.
    pub fn package_of(&self, file: &Path) -> PackageId {
        let nearest = file.ancestors().find_map(|directory| self.by_directory.get(directory));
        nearest.copied().unwrap_or(PackageId::APPLICATION)
    }

    pub fn package(&self, id: PackageId) -> &Package {
        &self.packages[id.0]
    }
}

impl Package {
    pub fn available_dependencies(&self) -> impl Iterator<Item = PackageId> {
        self.dependencies.values().flatten().copied()
    }
}

struct Walk<'a, 'f> {
    files: &'a Files<'a>,
    manifests: &'a mut Manifests<'f>,
    project: &'a Path,
    lock: &'a Lock,
    graph: Graph,
    /// The packages that lead from the project to the one being read.
    trail: Vec<PackageId>,
}

/// A manifest whose dependencies are being followed.
#[derive(Clone, Copy)]
struct Dependent<'a> {
    declaration: &'a Declaration,
    directory: &'a Path,
    /// The fetched commit that it is part of, if any.
    checkout: Option<&'a Path>,
}

impl Walk<'_, '_> {
    fn enter(&mut self, name: &str, directory: &Path, checkout: Option<&Path>) -> PackageId {
        let id = PackageId(self.graph.packages.len());
        self.graph.by_directory.insert(directory.into(), id);
        self.graph.packages.push(Package { name: name.into(), directory: directory.into(), ..Package::default() });
        let Some(manifest) = self.manifests.in_directory(directory) else { return id };
        self.graph.survey.problems.extend(manifest.broken.iter().cloned());
        let Some(declaration) = &manifest.declaration else { return id };
        self.graph.survey.problems.extend(declaration.problems.iter().cloned());
        if let Some(name) = &declaration.name {
            self.graph.packages[id.0].name = name.clone();
            self.graph.packages[id.0].own_name = Some(module_name(name));
        }

        self.trail.push(id);
        for dependency in &declaration.dependencies {
            let found = self.follow(Dependent { declaration, directory, checkout }, dependency).unwrap_or_else(|why| {
                self.graph.survey.problems.push(declaration.problem(dependency.range.clone(), why));
                None
            });
            self.graph.packages[id.0].dependencies.insert(module_name(&dependency.name), found);
        }
        self.trail.pop();
        id
    }

    /// None if it is not on disk yet, or its entry has an error.
    fn follow(&mut self, dependent: Dependent, dependency: &Dependency) -> Result<Option<PackageId>, String> {
        let name = &dependency.name;
        match &dependency.origin {
            None => Ok(None),
            Some(Origin::Path(path)) => {
                let directory = self.files.identity(&dependent.directory.join(path));
                if dependent.checkout.is_some_and(|checkout| !directory.starts_with(checkout)) {
                    return Err(format!("the path of `{name}` leaves the repository of the package that needs it"));
                }
                if !self.files.is_directory(&directory) {
                    return Err(format!(
                        "cannot find the package `{name}`: there is no folder {}",
                        directory.display()
                    ));
                }
                self.visit(name, &directory, dependent.checkout).map(Some)
            }
            Some(Origin::Git(git)) => {
                let Some(checkout) = self.checkout(dependent, dependency, git)? else { return Ok(None) };
                self.visit(name, &checkout, Some(&checkout)).map(Some)
            }
        }
    }

    fn checkout(
        &mut self,
        dependent: Dependent,
        dependency: &Dependency,
        git: &Git,
    ) -> Result<Option<PathBuf>, String> {
        let git = self.seen_from_project(dependent, git)?;
        self.graph.survey.unused.retain(|pin| !pin.serves(&git));
        let (state, checkout) = match self.lock.pin_of(&git) {
            None => (State::Unpinned, None),
            Some(pin) => match Store::of_user()?.checkout(pin) {
                checkout if self.files.is_directory(&checkout) => (State::Ready, Some(self.files.identity(&checkout))),
                _ => (State::Unfetched(pin.clone()), None),
            },
        };
        let entry = dependent.declaration.problem(dependency.range.clone(), String::new());
        self.graph.survey.git_dependencies.push(GitDependency { name: dependency.name.clone(), git, state, entry });
        Ok(checkout)
    }

    fn seen_from_project(&self, dependent: Dependent, git: &Git) -> Result<Git, String> {
        if !git.is_relative_path() {
            return Ok(git.clone());
        }
        if dependent.checkout.is_some() {
            return Err(format!("a fetched package cannot name a repository by the relative path {}", git.url));
        }
        let way_there = pathdiff::diff_paths(dependent.directory, self.project).unwrap_or_default();
        Ok(Git { url: way_there.join(&git.url).to_string_lossy().into_owned(), ..git.clone() })
    }

    fn visit(&mut self, name: &str, directory: &Path, checkout: Option<&Path>) -> Result<PackageId, String> {
        let Some(&known) = self.graph.by_directory.get(directory) else {
            let has_sources = self.files.is_directory(&directory.join(SOURCE_FOLDER));
            if !has_sources && self.manifests.in_directory(directory).is_none() {
                let directory = directory.display();
                return Err(format!("`{name}` is not a package: {directory} has no hako.toml and no `src` folder"));
            }
            return Ok(self.enter(name, directory, checkout));
        };
        let Some(start) = self.trail.iter().position(|&id| id == known) else { return Ok(known) };
        let cycle = self.trail[start..].iter().chain([&known]).map(|&id| self.graph.package(id).name.as_str());
        Err(format!("packages depend on each other in a cycle: {}", cycle.collect::<Vec<_>>().join(" -> ")))
    }
}
