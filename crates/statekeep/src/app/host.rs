//! What a process knows of its surroundings, as a value.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Code, Error, Result};
use crate::platform::disk::{Disk, RealDisk};

/// The variables, working directory, home and platform that an [`App`](crate::App) resolves against.
///
/// It is a snapshot, so tests change a `Host` and never the process. `Debug` shows no variable.
#[derive(Clone)]
pub struct Host {
    variables: Arc<BTreeMap<OsString, OsString>>,
    cwd: Option<PathBuf>,
    account_home: Option<PathBuf>,
    platform: Platform,
    disk: Arc<dyn Disk>,
}

/// Whose conventions place the default directories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Platform {
    /// Linux, and any other Unix but macOS.
    Linux,
    /// macOS.
    MacOs,
    /// Windows, where the names of variables ignore letter case.
    Windows,
}

impl Platform {
    const CURRENT: Platform = cfg_select! {
        windows => { Platform::Windows }
        target_os = "macos" => { Platform::MacOs }
        _ => { Platform::Linux }
    };
}

impl Host {
    /// This process, as it is now.
    #[allow(clippy::disallowed_methods, reason = "this is the seam")]
    pub fn current() -> Host {
        let mut variables = BTreeMap::new();
        for (key, value) in std::env::vars_os() {
            // Of two entries with one name, `getenv` finds the first.
            variables.entry(key).or_insert(value);
        }
        Host {
            variables: Arc::new(variables),
            cwd: std::env::current_dir().ok(),
            account_home: std::env::home_dir(),
            ..Host::empty()
        }
    }

    /// A host with no variables, no working directory and no home.
    pub fn empty() -> Host {
        Host {
            variables: Arc::default(),
            cwd: None,
            account_home: None,
            platform: Platform::CURRENT,
            disk: Arc::new(RealDisk::default()),
        }
    }

    /// Sets a variable, in this value only.
    #[must_use]
    pub fn with_var(self, key: impl Into<OsString>, value: impl Into<OsString>) -> Host {
        let key = key.into();
        let mut host = self.without_var(&key);
        Arc::make_mut(&mut host.variables).insert(key, value.into());
        host
    }

    /// Removes a variable, in this value only.
    #[must_use]
    pub fn without_var(mut self, key: impl AsRef<OsStr>) -> Host {
        if let Some(key) = self.entry(key.as_ref()).map(|(key, _)| key.clone()) {
            Arc::make_mut(&mut self.variables).remove(&key);
        }
        self
    }

    /// Sets the working directory, which must be absolute to count.
    #[must_use]
    pub fn with_cwd(mut self, cwd: impl Into<PathBuf>) -> Host {
        self.cwd = Some(cwd.into());
        self
    }

    /// Sets the home that the account's entry gives, which counts when `HOME` does not.
    #[must_use]
    pub fn with_account_home(mut self, home: impl Into<PathBuf>) -> Host {
        self.account_home = Some(home.into());
        self
    }

    /// Places the default directories as another platform would.
    #[must_use]
    pub fn with_platform(mut self, platform: Platform) -> Host {
        self.platform = platform;
        self
    }

    pub(crate) fn with_disk(mut self, disk: Arc<dyn Disk>) -> Host {
        self.disk = disk;
        self
    }

    /// Lets `check` end a wait for a lock, as after Ctrl-C.
    ///
    /// The waiting thread calls it about every 20 ms. Its error becomes that of the call that was
    /// waiting, which has then applied nothing. Once it has failed, it should go on failing until
    /// that call returns.
    #[must_use]
    pub fn on_wait(mut self, check: fn() -> Result<()>) -> Host {
        self.disk = Arc::new(RealDisk::interrupted_by(check));
        self
    }

    /// One of the process's variables. For those of `.env` files too, see [`App::env`](crate::App::env).
    pub fn var(&self, key: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.entry(key.as_ref()).map(|(_, value)| value.as_os_str())
    }

    fn entry(&self, key: &OsStr) -> Option<(&OsString, &OsString)> {
        match self.variables.get_key_value(key) {
            None if self.platform == Platform::Windows => {
                self.variables.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))
            }
            found => found,
        }
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    /// A variable that names a path: trimmed, and `None` if blank.
    pub(crate) fn path_var(&self, key: &str) -> Option<&Path> {
        let value = self.var(key)?;
        let value = value.to_str().map_or(value, |text| OsStr::new(text.trim()));
        (!value.is_empty()).then(|| Path::new(value))
    }

    /// The working directory. Fails with `io` if it is unknown, as when it was deleted.
    pub fn cwd(&self) -> Result<&Path> {
        self.cwd.as_deref().filter(|cwd| self.is_absolute(cwd)).ok_or_else(|| {
            Error::new(Code::Io, "the working directory is unknown, or was deleted")
                .with_hint("change to a folder that exists, or use an absolute path")
        })
    }

    /// `HOME`, else the account's entry. On Windows: `USERPROFILE`, the account's, and last `HOME`.
    ///
    /// Fails with `invalid` if none is an absolute path.
    pub fn home(&self) -> Result<&Path> {
        let name = if self.platform == Platform::Windows { "USERPROFILE" } else { "HOME" };
        let homes = [self.path_var(name), self.account_home.as_deref(), self.path_var("HOME")];
        homes.into_iter().flatten().find(|path| self.is_absolute(path)).ok_or_else(|| {
            Error::invalid(format!("the home directory is unknown: {name} is not an absolute path"))
                .with_hint(format!("set {name} to an absolute path"))
        })
    }

    /// The platform.
    pub fn platform(&self) -> Platform {
        self.platform
    }

    pub(crate) fn disk(&self) -> &Arc<dyn Disk> {
        &self.disk
    }

    /// The simulated disk has no drives, so in this crate's tests a root is enough.
    pub(crate) fn is_absolute(&self, path: &Path) -> bool {
        path.is_absolute() || cfg!(test) && path.has_root()
    }

    /// Expands a leading `~`, which no shell has done for a variable or for `--dir=~/x`.
    pub(crate) fn expand_home(&self, path: &Path) -> Result<PathBuf> {
        match path.strip_prefix("~") {
            Ok(rest) => Ok(self.home()?.join(rest)),
            Err(_) => Ok(path.to_owned()),
        }
    }

    /// A path that the user gave, made absolute against the working directory.
    ///
    /// A leading `~` is expanded. Fails if the home or working directory is needed and unknown.
    pub fn absolute(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.expand_home(path.as_ref())?;
        let path = if self.is_absolute(&path) { path } else { self.cwd()?.join(path) };
        Ok(path.components().collect())
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Host").field("cwd", &self.cwd).field("platform", &self.platform))
            .finish_non_exhaustive()
    }
}
