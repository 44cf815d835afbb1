//! A throwaway home for tests.
#![allow(clippy::disallowed_methods, reason = "a sandbox is always on the real disk")]

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::{App, Host};
use crate::error::{IoContext, Result};
use crate::platform::mutex::Mutex;
use crate::warning::Warning;

/// A temporary home, working directory and environment, removed when dropped.
///
/// It changes nothing in the process, so tests that each have one may run in parallel.
///
/// ```
/// use statekeep::{App, Sandbox};
///
/// let sandbox = Sandbox::new()?;
/// let app = sandbox.app(App::new("myapp")?);
/// assert!(app.paths()?.data.path.starts_with(sandbox.home()));
/// # Ok::<(), statekeep::Error>(())
/// ```
#[derive(Debug)]
pub struct Sandbox {
    _root: TempDir,
    home: PathBuf,
    cwd: PathBuf,
    host: Host,
    warnings: Arc<Mutex<Vec<Warning>>>,
}

impl Sandbox {
    /// Makes an empty home and working directory. Fails with `io` if they cannot be made.
    pub fn new() -> Result<Sandbox> {
        let root = (tempfile::Builder::new().prefix("statekeep-").tempdir())
            .or_cannot("create a temporary folder", &std::env::temp_dir())?;
        let host = Host::empty();
        // macOS reaches its temporary folder through a symlink.
        let real = host.disk().canonicalize(root.path()).ok();
        let real = real.as_deref().unwrap_or(root.path());
        let (home, cwd) = (real.join("home"), real.join("cwd"));
        for folder in [&home, &cwd] {
            host.disk().create_dir(folder).or_cannot("create the folder", folder)?;
        }
        let host = host.with_var("HOME", &home).with_cwd(&cwd);
        Ok(Sandbox { _root: root, home, cwd, host, warnings: Arc::default() })
    }

    /// Sets a variable for the apps that are put in the sandbox from now on.
    #[must_use]
    pub fn with_var(mut self, key: impl Into<OsString>, value: impl Into<OsString>) -> Sandbox {
        self.host = self.host.with_var(key, value);
        self
    }

    /// Puts an app in the sandbox: it sees only this host, and its warnings are collected.
    pub fn app(&self, app: App) -> App {
        let warnings = Arc::clone(&self.warnings);
        app.with_host(self.host.clone())
            .on_warning(move |warning| warnings.lock().push(warning.clone()))
    }

    /// The sandbox's host, whose only variable is `HOME` unless more were set.
    pub fn host(&self) -> Host {
        self.host.clone()
    }

    /// The home directory.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The working directory, which is outside the home.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Every warning that the sandbox's apps have given, oldest first.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.lock().clone()
    }
}
