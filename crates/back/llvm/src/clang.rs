//! Finds clang, and has it compile and link a module.

use crate::{Error, Options};
use std::path::Path;
use std::process::{Command, Output, Stdio};

const OLDEST_VERSION: u32 = 19;
/// Debian installs `clang-19` without a plain `clang`, or beside an older one.
const NEWEST_SOUGHT: u32 = 30;

const CPU_FLAG: &str = if cfg!(target_arch = "x86_64") { "-march" } else { "-mcpu" };
/// What the default back end needs too.
const PORTABLE_CPU: &str = if cfg!(target_arch = "x86_64") { "x86-64-v2" } else { "generic" };

const COMPILING: &[&str] = &["-O2", "-fPIC", "-ffp-contract=off", "-Wno-override-module", "-fno-color-diagnostics"];
const LINKING: &[&str] = &["-shared", "-nostdlib", "-Wl,-z,now,-z,norelro,--build-id=none,--no-eh-frame-hdr"];
const REMARKING: &[&str] = &["-Rpass=loop-vectorize", "-Rpass-missed=loop-vectorize", "-Rpass-analysis=loop-vectorize"];

pub struct Clang {
    command: String,
    options: Options,
}

impl Clang {
    pub fn find(options: Options) -> Result<Clang, Error> {
        let numbered = (OLDEST_VERSION..=NEWEST_SOUGHT).rev().map(|version| format!("clang-{version}"));
        let mut candidates = ["clang".to_string()].into_iter().chain(numbered);
        let command = candidates.find(|command| major_version(command) >= Some(OLDEST_VERSION)).ok_or_else(|| {
            Error::Tool(format!(
                "`--release` needs clang {OLDEST_VERSION} or later on the PATH; \
                 install it (on Debian, `apt install clang-{OLDEST_VERSION}`) or leave the flag out"
            ))
        })?;
        let clang = Clang { command, options };
        clang.check_cpu()?;
        Ok(clang)
    }

    fn check_cpu(&self) -> Result<(), Error> {
        let Some(cpu) = self.options.cpu.as_deref().filter(|&cpu| cpu != crate::NATIVE_CPU) else { return Ok(()) };
        if self.run(self.start().args(["-fsyntax-only", "-x", "c", "-"]))?.status.success() {
            return Ok(());
        }
        let command = &self.command;
        Err(Error::Tool(format!(
            "clang knows no 64-bit CPU called `{cpu}`; `{command} --print-supported-cpus` lists them"
        )))
    }

    /// Gives a shared object whose code and constants lie together from `address` on.
    pub(crate) fn link(&self, module: &str, address: u64) -> Result<Vec<u8>, Error> {
        let folder = tempfile::tempdir().map_err(cannot_use_files)?;
        let script = format!("SECTIONS {{ . = {address:#x}; .text : {{ *(.text .text.* .rodata .rodata.*) }} }}\n");
        std::fs::write(folder.path().join("layout.ld"), script).map_err(cannot_use_files)?;
        self.compile(module, folder.path(), &[LINKING, &["-Wl,-T,layout.ld"]].concat())?;
        std::fs::read(folder.path().join("output")).map_err(cannot_use_files)
    }

    /// Gives what the loop vectorizer says, a remark to a line.
    pub(crate) fn remarks(&self, module: &str) -> Result<String, Error> {
        let folder = tempfile::tempdir().map_err(cannot_use_files)?;
        self.compile(module, folder.path(), &[REMARKING, &["-c", "-emit-llvm"]].concat())
    }

    /// Gives clang's messages.
    fn compile(&self, module: &str, folder: &Path, flags: &[&str]) -> Result<String, Error> {
        std::fs::write(folder.join("program.ll"), module).map_err(cannot_use_files)?;
        let mut command = self.start();
        command.current_dir(folder).args(COMPILING).args(flags).args(["program.ll", "-o", "output"]);
        command.args(self.options.verify.then_some("-fverify-intermediate-code"));
        let output = self.run(&mut command)?;
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        match output.status.success() {
            true => Ok(messages),
            false => Err(Error::Tool(format!("{} failed ({}):\n{}", self.command, output.status, messages.trim_end()))),
        }
    }

    fn start(&self) -> Command {
        let mut command = Command::new(&self.command);
        command.arg(format!("{CPU_FLAG}={}", self.options.cpu.as_deref().unwrap_or(PORTABLE_CPU)));
        command
    }

    fn run(&self, command: &mut Command) -> Result<Output, Error> {
        command
            .stdin(Stdio::null())
            .output()
            .map_err(|error| Error::Tool(format!("cannot run {}: {error}", self.command)))
    }
}

fn major_version(command: &str) -> Option<u32> {
    let output = Command::new(command).arg("-dumpversion").stdin(Stdio::null()).output().ok()?;
    str::from_utf8(&output.stdout).ok()?.trim().split('.').next()?.parse().ok()
}

fn cannot_use_files(error: std::io::Error) -> Error {
    Error::Tool(format!("cannot use a temporary folder for clang: {error}"))
}
