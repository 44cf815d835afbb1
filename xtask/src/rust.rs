//! The checks of the Rust workspace.

use crate::Outcome;
use crate::run::Run;

pub fn format(run: &mut Run) -> Outcome {
    run.execute("cargo fmt --all --check")
}

pub fn dependencies(run: &mut Run) -> Outcome {
    if !run.needs("licences, bans and sources", "cargo-deny")? {
        return Ok(());
    }
    run.execute("cargo-deny --workspace --locked check licenses bans sources")
}

pub fn clippy(run: &mut Run) -> Outcome {
    run.execute("cargo clippy --workspace --all-features --all-targets --locked -- -D warnings")
}

/// Unit tests, integration tests and doctests. Later steps use the binaries that this builds.
pub fn tests(run: &mut Run) -> Outcome {
    run.execute("cargo test --workspace --all-features --locked --no-fail-fast")
}
