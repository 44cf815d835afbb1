//! Finding and running programs, and remembering what had to be skipped.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::Outcome;
use crate::packages::Project;
use crate::python::PYTHON;

/// On Windows it is a script, which a search for `npm` does not find.
pub const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// One run of the checks.
pub struct Run {
    /// A line for each skip. Tests in any language append theirs, through `STATEKEEP_SKIPS`.
    skips: NamedTempFile,
    /// The installed Node and Python packages, once a step has needed them.
    pub packages: Option<Project>,
}

impl Run {
    pub fn new() -> Outcome<Run> {
        Ok(Run { skips: NamedTempFile::new()?, packages: None })
    }

    /// As [`command`], for a program whose tests may have to skip.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = command(program);
        command.env("STATEKEEP_SKIPS", self.skips.path());
        command
    }

    /// Runs a command line whose words have no spaces in them.
    pub fn execute(&self, line: &str) -> Outcome {
        let mut words = line.split(' ');
        succeed(self.command(words.next().unwrap_or_default()).args(words))
    }

    pub fn skip(&mut self, what: &str, reason: &str) -> Outcome {
        let earlier = fs::read_to_string(self.skips.path())?;
        Ok(fs::write(self.skips.path(), format!("{earlier}{what}: {reason}\n"))?)
    }

    /// Whether a program is installed. If not, `what` is recorded as skipped.
    pub fn needs(&mut self, what: &str, program: &str) -> Outcome<bool> {
        let is_installed = is_installed(program);
        if !is_installed {
            // The setup installs tools, but not the languages that they run on.
            let is_language = [NPM, PYTHON].contains(&program);
            let remedy = if is_language { "install it" } else { "run .ci/setup" };
            self.skip(what, &format!("{program} is not installed; {remedy}"))?;
        }
        Ok(is_installed)
    }

    pub fn skipped(&self) -> Outcome<Vec<String>> {
        Ok(fs::read_to_string(self.skips.path())?.lines().map(str::to_owned).collect())
    }
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The binary that the `rust` step built, or else a new one.
pub fn debug_binary(run: &Run) -> Outcome<PathBuf> {
    let binary = target_dir().join(format!("debug/statekeep{}", env::consts::EXE_SUFFIX));
    if !binary.is_file() {
        run.execute("cargo build --package statekeep-cli --locked")?;
    }
    Ok(binary)
}

/// Where `.ci/setup` installs what the system's packages lack.
pub fn tools_dir() -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME")
        .map_or_else(|| env::home_dir().unwrap_or_default().join(".cache"), PathBuf::from);
    env::var_os("STATEKEEP_TOOLS").map_or(cache.join("statekeep-tools"), PathBuf::from)
}

fn search_path() -> Vec<PathBuf> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    [tools_dir().join("bin")].into_iter().chain(env::split_paths(&inherited)).collect()
}

pub fn is_installed(program: &str) -> bool {
    let files = [program.to_owned(), format!("{program}{}", env::consts::EXE_SUFFIX)];
    search_path().iter().any(|folder| files.iter().any(|file| folder.join(file).is_file()))
}

/// A command that runs in the workspace's root, and finds the installed tools.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    if let Ok(path) = env::join_paths(search_path()) {
        command.env("PATH", path);
    }
    // `cargo run` describes xtask in these, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

pub fn succeed(command: &mut Command) -> Outcome {
    let status = command.status().map_err(|error| format!("{}: {error}", describe(command)))?;
    if status.success() { Ok(()) } else { Err(format!("{}: {status}", describe(command)).into()) }
}

/// What a command prints, trimmed. Its messages are shown only if it fails.
pub fn output(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|error| format!("{}: {error}", describe(command)))?;
    if !output.status.success() {
        let messages =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return Err(format!("{}: {}\n{messages}", describe(command), output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Copies the files of a folder, and not the folders in it, which are caches.
pub fn copy_folder(from: &Path, to: &Path) -> Outcome {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    format!("`{}`", words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "))
}
