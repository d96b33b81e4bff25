//! Drives the server from headless Neovim, set up as `editors/README.md` says. It needs `nvim` when `CI` is set.
//!
//! This executable stands in for `meguru` on Neovim's `PATH`, so it has no test harness.

use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() -> meguru_lsp::Outcome {
    if env::args().skip(1).eq(["lsp"]) {
        return meguru_lsp::serve();
    }
    let folder = tempfile::tempdir()?;
    let home = folder.path();
    std::os::unix::fs::symlink(env::current_exe()?, home.join("meguru"))?;
    let readme = include_str!("../../../../editors/README.md");
    let setup = readme.split("```").find_map(|block| block.strip_prefix("lua\n")).ok_or("the README has no Lua")?;
    fs::write(home.join("init.lua"), setup)?;
    fs::write(home.join("session.lua"), include_str!("neovim.lua"))?;
    fs::write(home.join("hako.toml"), "[modules]\n\"geo.circle\" = \"circle.hako\"\n")?;
    fs::write(home.join("circle.hako"), "box Circle {\n  area() { return 3 }\n}\n")?;
    fs::write(home.join("main.hako"), "using geo.circle\nlocal 円 = new Circle()\nprint( \"😀\"+円.area() )\n")?;

    let path = env::var_os("PATH").unwrap_or_default();
    let run = Command::new("nvim")
        .args(["--headless", "-i", "NONE", "-n", "-u", "init.lua", "-l", "session.lua"])
        .env("PATH", env::join_paths([home.into()].into_iter().chain(env::split_paths(&path)))?)
        .envs(["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"].map(|name| (name, home)))
        .current_dir(home)
        .stdin(Stdio::null())
        .status();
    match run {
        Err(error) if error.kind() == ErrorKind::NotFound && env::var_os("CI").is_none() => {
            println!("skipped: `nvim` is not on the PATH");
        }
        run => assert!(run.expect("`nvim` starts").success(), "the session in Neovim failed"),
    }
    Ok(())
}
