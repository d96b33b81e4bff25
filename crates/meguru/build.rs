//! Leaves the symbols out of the runner, since every built program is a copy of it.

fn main() {
    println!("cargo::rustc-link-arg-bin=meguru-runner=-s");
    println!("cargo::rerun-if-changed=build.rs");
}
