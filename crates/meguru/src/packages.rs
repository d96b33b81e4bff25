//! `meguru new`, `add`, `remove`, `fetch` and `update`.

use crate::console::Outcome;
use crate::project::{self, Terminal};
use clap::{ArgGroup, Args, Subcommand};
use meguru_packages::{Template, Wanted};
use meguru_project::packages::{Git, Reference};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum PackageCommand {
    /// Make a project
    New {
        /// Its folder, which also names it
        name: PathBuf,
        /// Make a library, not a program
        #[arg(long)]
        lib: bool,
    },
    /// Add a dependency to the project, or change one
    Add(AddArguments),
    /// Take a dependency out of the project
    Remove { name: String },
    /// Download the project's packages, so that it works offline
    Fetch,
    /// Move the pins of hako.lock to what their tags and branches are now
    Update {
        /// The packages to move [default: all]
        names: Vec<String>,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("origin").required(true)), group(ArgGroup::new("reference").conflicts_with("path")))]
pub struct AddArguments {
    /// What `using` will call it [default: the name of the package or repository]
    name: Option<String>,
    /// The package's folder
    #[arg(long, group = "origin", value_name = "FOLDER")]
    path: Option<PathBuf>,
    /// The package's repository
    #[arg(long, group = "origin", value_name = "URL")]
    git: Option<String>,
    /// A tag of the repository
    #[arg(long, group = "reference")]
    tag: Option<String>,
    /// A branch of the repository [default: its default branch]
    #[arg(long, group = "reference")]
    branch: Option<String>,
    /// The hash of a commit
    #[arg(long, group = "reference", value_name = "HASH")]
    rev: Option<String>,
}

pub fn execute(command: PackageCommand) -> Outcome<()> {
    Ok(match command {
        PackageCommand::New { name, lib } => {
            meguru_packages::create(&name, if lib { Template::Library } else { Template::Program }, &Terminal)
        }
        PackageCommand::Add(AddArguments { name, path, git, tag, branch, rev }) => {
            let reference = Reference::new(tag, branch, rev).expect("they exclude each other");
            let wanted = path.map(Wanted::Path).or(git.map(|url| Wanted::Git(Git { url, reference })));
            meguru_packages::add(&project::current()?, name, wanted.expect("one of the two is required"), &Terminal)
        }
        PackageCommand::Remove { name } => meguru_packages::remove(&project::current()?, &name, &Terminal),
        PackageCommand::Fetch => meguru_packages::settle(&project::current()?, &Terminal),
        PackageCommand::Update { names } => meguru_packages::update(&project::current()?, &names, &Terminal),
    }?)
}
