//! `cargo xtask compat`: holds today's code to the last release. `compat/README.md` explains it.

mod commands;
#[cfg(unix)]
pub mod mixed;
mod release;
mod schemas;
mod surface;

use std::path::PathBuf;

use crate::Outcome;
use crate::run::{Run, debug_binary, succeed, target_dir};
use release::Release;

const RUST_SUITES: [&str; 5] = ["library", "agents", "backup", "cli", "server"];

/// Runs the suites that are named, or else all.
pub fn run(wanted: &[&str]) -> Outcome {
    let mut run = Run::new()?;
    check_suites(&mut run, wanted)?;
    run.skipped()?.iter().for_each(|line| println!("skipped {line}"));
    Ok(())
}

pub fn check(run: &mut Run) -> Outcome {
    check_suites(run, &[])
}

/// Prints the command's surface, as a release's `commands.txt` holds it.
pub fn print_commands() -> Outcome {
    let binary = build_binary(&Run::new()?)?;
    commands::describe(&binary)?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

/// A failed suite does not stop the others.
fn check_suites(run: &mut Run, wanted: &[&str]) -> Outcome {
    let all = [&["surface"][..], &RUST_SUITES, &["node", "python"]].concat();
    if let Some(unknown) = wanted.iter().find(|name| !all.contains(name)) {
        return Err(format!("no suite is named {unknown}; there are: {}", all.join(", ")).into());
    }
    let (release, binary) = (Release::unpack(&all)?, build_binary(run)?);
    let mut failed = Vec::new();
    for &suite in if wanted.is_empty() { &all } else { wanted } {
        println!("--> {suite} of {}", release::VERSION);
        let excluded = release.excluded(suite);
        let outcome = match suite {
            "surface" => surface::check(&release, &binary, &excluded),
            "node" | "python" => test_package(run, &release, suite, &excluded),
            _ => {
                let mut test = run.command("cargo");
                // The `rust` step's flags, so that the same builds of all dependencies are used.
                test.args(["test", "--workspace", "--all-features", "--locked", "--test"]);
                test.arg(format!("released_{suite}")).args(["--", "--quiet", "--exact"]);
                test.args(excluded.iter().flat_map(|name| ["--skip", name]));
                test.env("RELEASE_DIR", &release.dir).env("CARGO_BIN_EXE_statekeep", &binary);
                succeed(&mut test)
            }
        };
        if let Err(error) = outcome {
            eprintln!("{error}");
            failed.push(suite);
        }
    }
    if failed.is_empty() {
        return Ok(());
    }
    Err(format!("not compatible with {}: {}", release::VERSION, failed.join(", ")).into())
}

fn test_package(run: &mut Run, release: &Release, language: &str, excluded: &[&str]) -> Outcome {
    let Some(project) = crate::packages::installed(run)? else { return Ok(()) };
    let package = release.dir.join("bindings").join(language);
    let folder = format!("released-{language}");
    match language {
        "node" => project.test_node(&package, &folder, excluded),
        _ => project.test_python(&package, &folder, excluded),
    }
}

fn build_binary(run: &Run) -> Outcome<PathBuf> {
    // Examples bring in the dev-dependencies' features, so all that `cargo test` built is reused.
    run.execute("cargo build --workspace --all-features --locked --bin statekeep --examples")?;
    debug_binary(run)
}

fn work_dir() -> PathBuf {
    target_dir().join("compat")
}
