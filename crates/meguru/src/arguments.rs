//! The command line.

use crate::packages::PackageCommand;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::ffi::OsString;
use std::path::PathBuf;

/// An optimizing compiler for Hako. `meguru FILE` is short for `meguru run FILE`.
#[derive(Parser)]
#[command(
    name = "meguru",
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: Option<RunArguments>,
}

pub fn parse() -> Command {
    let Arguments { command, run } = Arguments::parse();
    command.or(run.map(Command::Run)).expect("one of the two is required")
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a program and run it
    #[command(mut_arg("program", |program| program.required(false)))]
    Run(RunArguments),
    /// Make an executable that runs without Meguru
    Build {
        /// The entry file [default: the project's src/main.hako]
        #[arg(requires = "output")]
        file: Option<PathBuf>,
        /// Where to write it [default: the project's target/NAME]
        #[arg(short, long, value_name = "EXE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        release: ReleaseOptions,
        #[command(flatten)]
        options: CompileOptions,
    },
    /// Report errors and warnings, and run nothing
    Check {
        /// Files, or folders to search [default: the project]
        paths: Vec<PathBuf>,
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
        /// Fail if there is a warning
        #[arg(long)]
        deny_warnings: bool,
    },
    /// Print a program at one stage of its compilation
    Emit {
        stage: Stage,
        file: PathBuf,
        #[command(flatten)]
        options: CompileOptions,
    },
    /// Say what the compiler inferred and decided, by source line
    Explain {
        file: PathBuf,
        /// Also write a page with the source beside each stage and each function's graph
        #[arg(long, value_name = "OUT")]
        html: Option<PathBuf>,
        #[command(flatten)]
        release: ReleaseOptions,
        #[command(flatten)]
        options: CompileOptions,
    },
    /// Run each `test_*` function in a process of its own
    Test {
        /// A file, or a folder to search [default: the project, or else this folder]
        path: Option<PathBuf>,
        /// Run only the tests whose names contain this
        #[arg(long, value_name = "NAME")]
        filter: Option<String>,
        #[command(flatten)]
        options: CompileOptions,
        #[command(flatten)]
        cache: CacheOption,
    },
    /// Lay out source files in the one style
    Fmt {
        /// Files, or folders to search [default: the project]
        paths: Vec<PathBuf>,
        /// Change nothing: list the files that would change, and fail if there are any
        #[arg(long)]
        check: bool,
    },
    /// Remove the compiled programs that `run` and `test` have kept
    Clean,
    /// Write the project's `///` comments as one searchable page
    Doc {
        /// Where to write it [default: the project's target/doc.html]
        #[arg(short, long, value_name = "PAGE")]
        output: Option<PathBuf>,
        /// Write the manual of the library instead
        #[arg(long)]
        library: bool,
    },
    #[command(flatten)]
    Package(PackageCommand),
    /// Serve an editor, over standard input and output
    Lsp,
}

#[derive(Args)]
#[group(args = ["program"])]
pub struct RunArguments {
    #[arg(long, value_enum, default_value = "native", conflicts_with = "release")]
    pub backend: Backend,
    #[command(flatten)]
    pub release: ReleaseOptions,
    #[command(flatten)]
    pub options: CompileOptions,
    #[command(flatten)]
    pub cache: CacheOption,
    /// The entry file. All that follows it is the program's own, so Meguru's options go before it. In a project
    /// it defaults to src/main.hako, whose arguments then follow `--`
    #[arg(required = true, trailing_var_arg = true, num_args = 1.., value_names = ["FILE", "ARGS"])]
    pub program: Vec<OsString>,
}

#[derive(Args, Clone, Copy)]
pub struct CacheOption {
    /// Compile afresh, and keep nothing
    #[arg(long)]
    pub no_cache: bool,
}

#[derive(Args, Clone, Copy)]
pub struct CompileOptions {
    /// 0 turns off specialization and optimization
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..=1))]
    pub level: u8,
    /// Send only the regions with handlers through LoopForm
    #[arg(long)]
    pub no_loop_signal_ir: bool,
    /// Run every verifier after every pass
    #[arg(long)]
    pub verify: bool,
    /// At exit, print how many objects were allocated, reused and left alive
    #[arg(long)]
    pub stats: bool,
    /// Give each object an allocation of its own, so that valgrind sees it
    #[arg(long)]
    pub system_allocator: bool,
    /// Name the machine code for `perf`, in /tmp/perf-PID.map
    #[arg(long)]
    pub perf_map: bool,
}

#[derive(Args)]
pub struct ReleaseOptions {
    /// Compile through LLVM, which takes longer and makes faster code. Needs clang
    #[arg(long)]
    pub release: bool,
    /// The CPU to compile for, by clang's name, or `native` [default: `native` for `run`, else a portable one]
    #[arg(long, value_name = "NAME", requires = "release")]
    pub cpu: Option<String>,
}

impl From<CompileOptions> for meguru_driver::Options {
    fn from(given: CompileOptions) -> Self {
        let CompileOptions { level, no_loop_signal_ir, verify, stats, system_allocator, perf_map } = given;
        Self {
            optimize: level > 0,
            loop_signal_ir: !no_loop_signal_ir,
            verify,
            stats,
            system_allocator,
            perf_map,
            portable: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    /// Machine code
    Native,
    /// An interpreter of the same MIR
    Vm,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    /// One array on standard output
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Stage {
    Ast,
    Cir,
    Loopform,
    Joinir,
    Mir,
    Legal,
    Clif,
    Asm,
    Llvm,
}
