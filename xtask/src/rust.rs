//! The checks of the Rust workspace.

use crate::Outcome;
use crate::run::{Run, root, succeed, target_dir};

const SIMULATION: &str = "testing::simulation";

pub fn format(run: &mut Run) -> Outcome {
    run.execute("cargo fmt --all --check")?;
    run.execute("cargo fmt --manifest-path fuzz/Cargo.toml --check")
}

pub fn dependencies(run: &mut Run) -> Outcome {
    if !run.needs("licences, bans and sources", "cargo-deny")? {
        return Ok(());
    }
    run.execute("cargo-deny --workspace --locked check licenses bans sources")
}

pub fn clippy(run: &mut Run) -> Outcome {
    run.execute("cargo clippy --workspace --all-features --all-targets --locked -- -D warnings")?;
    // The fuzz targets are a workspace of their own, which starts from this one's versions.
    std::fs::copy(root().join("Cargo.lock"), root().join("fuzz/Cargo.lock"))?;
    let mut fuzz = run.command("cargo");
    fuzz.args(["clippy", "--manifest-path", "fuzz/Cargo.toml", "--target-dir"]);
    fuzz.arg(target_dir().join("fuzz")).args(["--", "-D", "warnings"]);
    succeed(fuzz.env("RUSTFLAGS", "--cfg fuzzing"))
}

/// Unit tests, integration tests and doctests. Later steps use the binaries that this builds.
pub fn tests(run: &mut Run) -> Outcome {
    let flags = "--workspace --all-features --locked --no-fail-fast";
    run.execute(&format!("cargo test {flags} -- --skip {SIMULATION}"))
}

/// Optimised, since building it so takes less time than running it otherwise.
pub fn simulation(run: &mut Run) -> Outcome {
    let flags = "--profile simulation --package statekeep --lib --locked";
    run.execute(&format!("cargo test {flags} -- {SIMULATION}"))
}

/// The other steps turn every feature on.
pub fn without_default_features(run: &mut Run) -> Outcome {
    let flags = "--package statekeep --no-default-features --locked --test without_jsonschema";
    run.execute(&format!("cargo clippy {flags} --lib -- -D warnings"))?;
    run.execute(&format!("cargo test {flags}"))
}
