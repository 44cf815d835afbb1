//! Formatting, lints and types of all the project's Python.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Outcome;
use crate::run::{Run, command, root, succeed, target_dir};

pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

pub fn check(run: &mut Run) -> Outcome {
    let Some(tools) = tools(run, "ruff and mypy")? else { return Ok(()) };
    succeed(command(tools.join("ruff")).args(["format", "--check", "--no-cache"]))?;
    succeed(command(tools.join("ruff")).args(["check", "--no-cache"]))?;
    succeed(command(tools.join("mypy")).arg("--cache-dir").arg(target_dir().join("mypy")))
}

/// The folder of the programs that `tools.txt` lists.
///
/// Without Python, `what` is recorded as skipped.
pub fn tools(run: &mut Run, what: &str) -> Outcome<Option<PathBuf>> {
    if !run.needs(what, PYTHON)? {
        return Ok(None);
    }
    environment("python-tools", "bindings/python/tools.txt").map(Some)
}

/// The programs of the virtual environment `name`, which is made anew if `requirements` has changed.
pub fn environment(name: &str, requirements: &str) -> Outcome<PathBuf> {
    let environment = target_dir().join(name);
    let (wanted, installed) = (root().join(requirements), environment.join("list"));
    let programs = programs_of(&environment);
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        succeed(command(PYTHON).args(["-m", "venv", "--clear"]).arg(&environment))?;
        succeed(command(programs.join("pip")).args(["install", "--quiet", "-r"]).arg(&wanted))?;
        fs::copy(wanted, installed)?;
    }
    Ok(programs)
}

pub fn programs_of(environment: &Path) -> PathBuf {
    environment.join(if cfg!(windows) { "Scripts" } else { "bin" })
}
