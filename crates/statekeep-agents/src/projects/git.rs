//! Asking git about a repository. Nothing here changes one.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use statekeep::{Error, Host, Result};

/// What git needs of the environment. `GIT_DIR` and its like would point it at another repository.
const VARIABLES: [&str; 11] = [
    "PATH",
    "HOME",
    "USERPROFILE",
    "SYSTEMROOT",
    "XDG_CONFIG_HOME",
    "DEVELOPER_DIR",
    "SUDO_UID",
    "GIT_EXEC_PATH",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
];

/// A folder that exists, and may be a repository.
pub(crate) struct Git<'a> {
    pub host: &'a Host,
    pub folder: &'a Path,
}

/// What git printed, or else the first line of its complaint.
type Answer = std::result::Result<String, String>;

impl Git<'_> {
    /// Why the folder is not the top of a working tree, if it is not.
    pub fn fault(&self) -> Result<Option<String>> {
        Ok(match self.ask(&["rev-parse", "--show-toplevel"])? {
            Ok(top) if real_path(Path::new(&top)) == real_path(self.folder) => None,
            Ok(top) => Some(format!("is not a git repository, but a folder inside {top}")),
            Err(complaint) if complaint.contains("not a git repository") => {
                Some("is not a git repository".to_owned())
            }
            Err(complaint) => {
                Some(format!("is not a git repository that can be used ({complaint})"))
            }
        })
    }

    /// `None` on a detached HEAD.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let head = self.ask(&["symbolic-ref", "--quiet", "HEAD"])?.unwrap_or_default();
        Ok(head.strip_prefix("refs/heads/").map(str::to_owned))
    }

    pub fn has_commit(&self, reference: &str) -> Result<bool> {
        // No ref starts with a dash, and git would take one that did for an option.
        if reference.is_empty() || reference.starts_with('-') || reference.contains('\0') {
            return Ok(false);
        }
        let commit = format!("{reference}^{{commit}}");
        Ok(self.ask(&["rev-parse", "--verify", "--quiet", &commit])?.is_ok())
    }

    /// Whether all is committed, the tool's own folders aside. `None` if git cannot tell.
    pub fn is_clean(&self) -> Result<Option<bool>> {
        let own = [":!.foundry", ":!.foundry-worktrees"];
        let status = self.ask(&[&["status", "--porcelain", "--"][..], &own].concat())?;
        Ok(status.ok().map(|status| status.is_empty()))
    }

    fn ask(&self, arguments: &[&str]) -> Result<Answer> {
        let variables = VARIABLES.iter().filter_map(|key| Some((key, self.host.var(key)?)));
        let output = Command::new("git")
            // Without these, `status` would rewrite the index and start the repository's monitor.
            .args(["--no-optional-locks", "-c", "core.fsmonitor=false"])
            .args(arguments)
            .current_dir(self.folder)
            .env_clear()
            .envs(variables)
            .stdin(Stdio::null())
            .output()
            .map_err(|cause| {
                Error::io("run git", self.folder, cause)
                    .with_hint("install git, and put it on PATH")
            })?;
        let [out, complaint] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        Ok(match output.status.success() {
            true => Ok(out.strip_suffix('\n').unwrap_or(&out).to_owned()),
            false => Err(complaint.lines().next().unwrap_or("git failed").to_owned()),
        })
    }
}

/// `path` without symlinks, or as it is if it does not exist.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let Ok(real) = path.canonicalize() else { return path.components().collect() };
    // Other programs know a Windows path without the prefix that `canonicalize` gives it.
    let plain = real.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    plain.filter(|text| text.get(1..2) == Some(":")).map_or(real.clone(), PathBuf::from)
}
