//! A location for backups, with the options that every operation on it shares.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use statekeep::{App, Code, Error, Result, Warning};

use crate::key::Key;
use crate::progress::{Listener, Meter, Progress};
use crate::storage::{BackupStorage, Location};

/// One backup, or a folder of them, on disk or in S3.
///
/// In a folder, `create` picks an unused dated name, and `verify` and `restore` take the newest
/// backup of the app's store.
#[derive(Clone)]
pub struct Backups {
    pub(crate) app: App,
    pub(crate) keys: Vec<Key>,
    pub(crate) keep: Option<NonZeroUsize>,
    location: Location,
    /// `None` while it depends on what is there.
    pub(crate) is_folder: Option<bool>,
    listener: Option<Listener>,
}

impl Backups {
    /// A file, a directory or `s3://bucket/key`. This touches neither.
    ///
    /// What does not exist yet is taken for a folder if it ends with `/` or has no extension. The
    /// app gives the working directory and the `AWS_*` variables, and takes the warnings.
    ///
    /// # Errors
    ///
    /// `invalid` for an empty location, another kind of URL, or S3 without the feature `s3`.
    pub fn at(app: &App, location: impl AsRef<Path>) -> Result<Backups> {
        let (location, ends_with_slash) = Location::parse(app.host(), location.as_ref())?;
        let is_folder = ends_with_slash.then_some(true);
        Ok(Backups {
            app: app.clone(),
            keys: vec![],
            keep: None,
            location,
            is_folder,
            listener: None,
        })
    }

    /// Encrypts new backups with this key, and decrypts with it. Recipients and identities add up.
    #[must_use]
    pub fn with_key(mut self, key: Key) -> Backups {
        self.keys.push(key);
        self
    }

    /// After each new backup in a folder, removes all but this many of that store's newest.
    ///
    /// Only backups with the dated names that `create` picked are counted or removed.
    #[must_use]
    pub fn keep(mut self, count: NonZeroUsize) -> Backups {
        self.keep = Some(count);
        self
    }

    /// Says that the location is a folder, whatever its name, and that it need not exist yet.
    #[must_use]
    pub fn folder(mut self) -> Backups {
        self.is_folder = Some(true);
        self
    }

    /// Calls `listener` as long work goes on, on the calling thread.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Backups {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Sends warnings here, and not to the handler of the app that [`Backups::at`] was given.
    #[must_use]
    pub fn on_warning(mut self, handler: impl Fn(&Warning) + Send + Sync + 'static) -> Backups {
        self.app = self.app.on_warning(handler);
        self
    }

    /// One backup in this folder, by its [`name`](crate::Backup::name).
    ///
    /// Fails with `invalid` unless it is a plain file name.
    pub fn entry(&self, name: &str) -> Result<Backups> {
        let is_odd = |c: char| matches!(c, '/' | '\\') || c.is_control();
        if ["", ".", ".."].contains(&name) || name.contains(is_odd) {
            return Err(Error::new(Code::Invalid, format!("{name:?} is not the name of a backup"))
                .with_hint("use a name from the list of backups"));
        }
        statekeep::internal::check_name(name)?;
        let location = self.location.join(name);
        Ok(Backups { location, is_folder: Some(false), keep: None, ..self.clone() })
    }

    /// The location, as an absolute path or a URL.
    pub fn location(&self) -> String {
        self.location.to_string()
    }

    /// The folder, and the file's name if the location is one file.
    pub(crate) fn resolve(&self) -> Result<(Box<dyn BackupStorage>, Option<String>)> {
        let looks_like_folder = self.location.name().is_none_or(|name| {
            !name.contains('.') || self.keep.is_some() && !crate::naming::is_archive_name(name)
        });
        self.location.resolve(self.app.host(), self.is_folder, looks_like_folder)
    }

    pub(crate) fn meter(&self, stage: &'static str, total: u64) -> Meter {
        Meter::new(self.listener.clone(), stage, total)
    }
}

impl fmt::Debug for Backups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backups").field("location", &self.location()).finish_non_exhaustive()
    }
}
