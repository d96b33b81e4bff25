//! Leaves the symbols out of the runner, since every built program is a copy of it.

fn main() {
    // A plain `-s` would reach the linker before the `--strip-debug` of a release build, and lose to it.
    println!("cargo::rustc-link-arg-bin=meguru-runner=-Wl,--strip-all");
    println!("cargo::rerun-if-changed=build.rs");
}
