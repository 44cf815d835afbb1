//! Append-only logs: JSON Lines files that take retries, crashes and other programs' damage.
//!
//! Start at [`Store::log`].

mod append;
mod audit;
mod cursor;
mod fetch;
mod filter;
mod group;
mod index;
mod listing;
mod locate;
mod maintain;
mod parts;
mod pending;
mod query;
mod read;
mod reconcile;
mod record;
mod scan;
mod segment_list;
mod state;
mod verify;

use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

pub use append::Appended;
pub use audit::AuditEntry;
pub use cursor::Cursor;
pub use listing::LogInfo;
pub(crate) use listing::owner_of;
pub use maintain::{Pruned, Repaired};
pub use query::Query;
pub use read::Records;
pub use record::check_record;
pub use verify::Verification;

use crate::app::{App, LogSpec};
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::store::Store;

/// The most that one record may take: 64 MiB.
pub const MAX_RECORD_BYTES: usize = crate::text::jsonl::MAX_RECORD_BYTES;

/// One append-only JSON Lines file, plus its sealed segments.
///
/// `T` is the type of a record: any serde type that is a JSON object, [`serde_json::Value`], or
/// `Box<RawValue>`, which keeps the text as it is stored.
pub struct Log<T = serde_json::Value> {
    raw: RawLog,
    record: PhantomData<fn(T) -> T>,
}

/// A log without its record type.
#[derive(Clone)]
struct RawLog {
    store: Store,
    name: FileName,
    path: std::sync::Arc<PathBuf>,
    spec: std::sync::Arc<LogSpec>,
}

impl Store {
    /// A handle on the log `name`, which need not be declared or exist. `.jsonl` is implied.
    ///
    /// This touches no file, and fails only with `invalid`, for a bad name.
    pub fn log<T>(&self, name: &str) -> Result<Log<T>> {
        let name = FileName::log(name)?;
        if let Some((log, _)) =
            listing::owner_of(&self.contents(), name.as_str()).filter(|it| it.0 != name)
        {
            return Err(Error::invalid(format!("{name} is a sealed segment of the log {log}"))
                .with_hint(format!("use the name {:?}, which covers its segments", log.stem())));
        }
        Ok(Log { raw: RawLog::new(self, name), record: PhantomData })
    }
}

impl App {
    /// Refuses, with `invalid`, a name that no log can have. No store need be open.
    pub fn check_log_name(&self, name: &str) -> Result<()> {
        FileName::log(name).map(drop)
    }
}

impl<T> Log<T> {
    /// The path under the data directory, with its extension.
    pub fn name(&self) -> &str {
        self.raw.name.as_str()
    }

    /// The active file.
    pub fn path(&self) -> &std::path::Path {
        &self.raw.path
    }

    /// Whether the manifest counts its file among the secrets.
    pub fn is_secret(&self) -> bool {
        self.raw.store.is_secret(self.name())
    }

    /// The same log with another record type.
    pub fn typed<U>(&self) -> Log<U> {
        Log { raw: self.raw.clone(), record: PhantomData }
    }

    /// Fails with `not_found` if the log is not declared and has no file.
    ///
    /// Such a log reads as empty, which suits a first run. This suits a name that a person typed.
    pub fn check_exists(&self) -> Result<()> {
        let RawLog { store, name, path, .. } = &self.raw;
        store.before_read()?;
        if store.contents().declares_log(name) || store.disk().stat_if_present(path)?.is_some() {
            return Ok(());
        }
        Err(self.raw.not_found())
    }
}

impl RawLog {
    fn new(store: &Store, name: FileName) -> RawLog {
        let spec =
            if name.is_own() { LogSpec::default() } else { store.contents().log(&name).clone() };
        RawLog {
            store: store.clone(),
            path: store.folder().file(&name).into(),
            name,
            spec: spec.into(),
        }
    }

    fn not_found(&self) -> Error {
        Error::new(Code::NotFound, "there is no such log")
            .with_path(&**self.path)
            .with_hint("`statekeep log list` shows the logs")
    }
}

impl<T> Clone for Log<T> {
    fn clone(&self) -> Log<T> {
        self.typed()
    }
}

impl<T> fmt::Debug for Log<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log").field("path", &self.path()).finish_non_exhaustive()
    }
}
