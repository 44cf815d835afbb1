//! What `compat/` keeps of the last release.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::Outcome;
use crate::run::{command, output, root};

pub const VERSION: &str = "0.1.0";
#[cfg(unix)]
const COMMIT: &str = "ab949e798caee905d6bd7942db63ff9ce1955898";

pub struct Release {
    /// The release's tests and references, laid out as its repository was.
    pub dir: PathBuf,
    exclusions: Vec<Value>,
}

impl Release {
    pub fn unpack(suites: &[&str]) -> Outcome<Release> {
        let dir = super::work_dir().join(VERSION);
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        fs::create_dir_all(&dir)?;
        output(command("tar").arg("-xzf").arg(kept("tests.tar.gz")).current_dir(&dir))?;
        output(command("patch").args(["-p1", "-i"]).arg(kept("relocate.patch")).current_dir(&dir))?;

        let exclusions: Vec<Value> = serde_json::from_slice(&fs::read(kept("excluded.json"))?)?;
        for entry in &exclusions {
            let [suite, name, reason] =
                ["suite", "name", "reason"].map(|key| entry[key].as_str().unwrap_or_default());
            if !suites.contains(&suite) || name.is_empty() || reason.is_empty() {
                let fault = "needs a known suite, a name and a reason";
                return Err(format!("{entry} in excluded.json {fault}").into());
            }
        }
        Ok(Release { dir, exclusions })
    }

    pub fn excluded(&self, suite: &str) -> Vec<&str> {
        let entries = self.exclusions.iter().filter(|entry| entry["suite"] == suite);
        entries.filter_map(|entry| entry["name"].as_str()).collect()
    }
}

pub fn kept(file: &str) -> PathBuf {
    root().join("compat").join(VERSION).join(file)
}

/// Builds the released command from the history, once.
#[cfg(unix)]
pub fn build_binary() -> Outcome<PathBuf> {
    let source = super::work_dir().join(COMMIT);
    let (archive, binary) = (source.join("source.tar"), source.join("target/debug/statekeep"));
    if !binary.is_file() {
        fs::create_dir_all(&source)?;
        output(command("git").args(["archive", COMMIT, "-o"]).arg(&archive))
            .map_err(|error| format!("{error}A shallow clone needs `git fetch --unshallow`."))?;
        output(command("tar").arg("-xf").arg(&archive).current_dir(&source))?;
        // A target directory of its own, because both trees' crates have the same names and versions.
        let mut build = command("cargo");
        build.args(["build", "--locked", "--package", "statekeep-cli", "--target-dir", "target"]);
        crate::run::succeed(build.current_dir(&source))?;
    }
    Ok(binary)
}
