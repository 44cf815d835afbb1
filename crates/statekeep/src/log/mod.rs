//! Logs: JSON Lines files that survive retries, crashes and other programs' damage.
//!
//! Start at [`Store::log`].

mod append;
mod audit;
mod change;
mod cursor;
mod drafts;
mod edits;
mod erase;
mod fetch;
mod file_names;
mod filter;
mod foreign;
mod group;
mod index;
mod listing;
mod locate;
mod once;
mod pack;
mod packed;
mod parts;
mod pending;
mod prefilter;
mod quarantine;
mod query;
mod read;
mod reconcile;
mod record;
mod restructure;
mod rewrite;
mod scan;
mod search;
mod segment_files;
mod segment_list;
mod segments;
mod sieve;
mod state;
mod tidy;
mod verify;

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;

pub use append::Appended;
pub use audit::AuditEntry;
pub use change::{Deleted, Repaired};
pub use cursor::Cursor;
pub use listing::LogInfo;
pub(crate) use listing::owner_of;
pub(crate) use once::check_key;
pub use pack::Packed;
pub use query::Query;
pub use read::Records;
pub use record::check_record;
pub use search::{Hit, Hits, LogDetails, Pattern, Search};
pub use segments::Pruned;
pub use tidy::Tidied;
pub use verify::Verification;

use self::parts::Part;
use crate::app::{App, LogSpec};
use crate::error::{Code, Error, Result};
use crate::format::archive::log_of_archive;
use crate::format::name::FileName;
use crate::store::{Locked, Resolved, Store};
use crate::text::json::Pointer;
use crate::text::shell;

/// The most that one record may take: 64 MiB.
pub const MAX_RECORD_BYTES: usize = crate::text::jsonl::MAX_RECORD_BYTES;

/// One JSON Lines file, plus its sealed segments.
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
    /// The name that was asked for, with its extension.
    given: FileName,
    file: Arc<Resolved>,
    /// The file's own name, and the active file under that name.
    name: FileName,
    path: Arc<PathBuf>,
    spec: Arc<LogSpec>,
    /// The log is read once in a pass over many, so it is not cached, which would evict
    /// the logs in use.
    is_passing: bool,
}

impl Store {
    /// A handle on the log `name`, which need not be declared or exist.
    ///
    /// A name that ends in `.jsonl` or `.ndjson` is that file. Any other is `NAME.jsonl`, unless
    /// only `NAME.ndjson` exists. Fails with `invalid` for a bad name, or one that the manifest lists
    /// among its `files`, and with `io` if the disk cannot tell which file exists.
    pub fn log<T>(&self, name: &str) -> Result<Log<T>> {
        self.app().check_name_is_expanded(name)?;
        let name = self.name_log(self.unpacked_name(name))?;
        self.contents().check_not_plain(&name)?;
        if let Some((log, _)) =
            self.owner_of(&self.contents(), name.as_str()).filter(|it| it.0 != name)
        {
            return Err(Error::invalid(format!("{name} is a sealed segment of the log {log}"))
                .with_hint(format!(
                    "use the name {:?}, which covers its segments",
                    if log.ending() == "jsonl" { log.stem() } else { log.as_str() }
                )));
        }
        Ok(Log { raw: RawLog::new(self, name), record: PhantomData })
    }

    /// Drops the `.zst` that a shell's completion adds to a packed log's name. In release 0.1.0,
    /// `a.jsonl.zst` meant the log `a.jsonl.zst.jsonl`, so it still does if that file exists.
    fn unpacked_name<'a>(&self, name: &'a str) -> &'a str {
        let exists = |name: FileName| self.disk().stat(&self.folder().file(&name)).is_ok();
        let is_other_log = || FileName::log(name).is_ok_and(exists);
        log_of_archive(name).filter(|_| !is_other_log()).unwrap_or(name)
    }
}

impl App {
    /// Refuses, with `invalid`, a name that no log can have. No store need be open.
    pub fn check_log_name(&self, name: &str) -> Result<()> {
        self.check_name_is_expanded(name)?;
        FileName::log(name).map(drop)
    }
}

impl<T> Log<T> {
    /// The path under the data directory, with its extension.
    pub fn name(&self) -> &str {
        self.raw.given.as_str()
    }

    /// The active file.
    pub fn path(&self) -> &std::path::Path {
        &self.raw.path
    }

    /// Its files as they are now, oldest first, for a tool such as DuckDB. Fails as reading does.
    ///
    /// Such a tool sees what a reader skips: damage, exact retries and a commit that is under way.
    /// A packed log gives its archive.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        self.raw.read_current(|log| {
            if let Some((name, _)) = log.find_archive()? {
                log.store.before_read()?;
                return log.paths_with_archive(&name);
            }
            let parts = log.pin(true)?.parts;
            let has_file = |part: &Part| *part != parts.active || parts.active_file.is_some();
            Ok(parts.all().filter(has_file).map(|part| parts.path(log, part.segment)).collect())
        })
    }

    /// Whether the manifest counts its file among the secrets.
    pub fn is_secret(&self) -> bool {
        self.raw.current().map_or(self.raw.file.is_secret, |log| log.file.is_secret)
    }

    /// As [`Document::declared_schema`](crate::Document::declared_schema).
    #[doc(hidden)]
    pub fn declared_schema(&self) -> Option<&str> {
        self.raw.spec.schema.as_deref()
    }

    /// The same log with another record type.
    pub fn typed<U>(&self) -> Log<U> {
        Log { raw: self.raw.clone(), record: PhantomData }
    }

    /// Fails with `not_found` if the log is not declared and has no file.
    ///
    /// Such a log otherwise reads as empty, which suits a first run. Call this for a name that a
    /// person typed, and may have mistyped.
    pub fn check_exists(&self) -> Result<()> {
        let log = self.raw.current()?;
        let RawLog { store, name, .. } = &*log;
        store.before_read()?;
        self.raw.check_is_no_pattern()?;
        if store.contents().declares_log(name)
            || log.signature()?.is_some()
            || log.find_archive()?.is_some()
        {
            return Ok(());
        }
        Err(self.raw.not_found())
    }
}

impl RawLog {
    fn new(store: &Store, given: FileName) -> RawLog {
        let file = store.resolve_or_keep(&given);
        RawLog::reaching(store, given, file)
    }

    /// The command that repairs this log, in backticks for a hint.
    fn repair_command(&self) -> String {
        let name = match self.name.as_str() {
            // A backtick would end the command early.
            name if name.contains('`') => "NAME".to_owned(),
            name if name.starts_with('-') => shell::word(&format!("./{name}")),
            name => shell::word(name),
        };
        format!("`statekeep log repair {name}`")
    }

    /// One of our own logs.
    fn own(store: &Store, name: FileName) -> RawLog {
        RawLog::reaching(store, name.clone(), store.unresolved(&name))
    }

    fn reaching(store: &Store, given: FileName, file: Arc<Resolved>) -> RawLog {
        let name = file.name.clone();
        let spec = match name.is_own() {
            true if name.sibling("") == FileName::own(&format!("{}/", once::FOLDER)) => {
                LogSpec { id: Some(Pointer::root().child("id")), ..LogSpec::default() }
            }
            true => LogSpec::default(),
            false => store.contents().log(&name).clone(),
        };
        let (store, path, spec) = (store.clone(), store.folder().file(&name).into(), spec.into());
        RawLog { store, given, file, name, path, spec, is_passing: false }
    }

    /// The log that the name reaches now.
    fn current(&self) -> Result<Cow<'_, RawLog>> {
        let mut file = self.store.resolve_recent(&self.given)?;
        let is_unspelled = self.store.ignores_case() && self.store.disk().stat(&file.real).is_err();
        if (file.is_link || is_unspelled) && !file.is_secret {
            // A dead writer's commit may remove the link or create the file, so finish it before
            // resolving again.
            self.store.moment(None)?;
            file = self.store.resolve(&self.given)?;
        }
        Ok(self.or_reaching(file))
    }

    /// Reads the log that the name reaches, and again if a commit removed its symlink meanwhile.
    fn read_current<R>(&self, read: impl Fn(&RawLog) -> Result<R>) -> Result<R> {
        loop {
            let log = self.current()?;
            let found = read(&log);
            if !log.file.is_link || self.current()?.file.real == log.file.real {
                return found;
            }
        }
    }

    /// The log that the name reaches for as long as the lock is held.
    fn in_transaction(&self, locked: &Locked) -> Result<RawLog> {
        Ok(self.or_reaching(locked.names().resolve(&self.store, &self.given)?).into_owned())
    }

    fn or_reaching(&self, file: Arc<Resolved>) -> Cow<'_, RawLog> {
        let is_same = |it: &Resolved| {
            (&it.name, it.real.as_os_str(), it.is_link, it.was_link, it.is_secret, &it.shared_lock)
                == (
                    &file.name,
                    file.real.as_os_str(),
                    file.is_link,
                    file.was_link,
                    file.is_secret,
                    &file.shared_lock,
                )
        };
        match is_same(&self.file) {
            true => Cow::Borrowed(self),
            false => Cow::Owned(RawLog::reaching(&self.store, self.given.clone(), file)),
        }
    }

    fn check_not_secret(&self) -> Result<()> {
        if self.file.is_secret { Err(self.secret_refusal()) } else { Ok(()) }
    }

    fn secret_refusal(&self) -> Error {
        Error::invalid("the log's name matches the app's secret files")
            .with_path(&**self.path)
            .with_hint("records pass through the journal; keep secrets in a secret document")
    }

    /// Refuses to read `chats/*` as a log that is empty.
    fn check_is_no_pattern(&self) -> Result<()> {
        let is_pattern = |step: &str| step.starts_with('*') || step.ends_with('*');
        if !self.given.stem().split('/').any(is_pattern) || self.has_files()? {
            return Ok(());
        }
        Err(Error::new(
            Code::NotFound,
            "there is no such log: a name is one log, and `*` matches nothing in it",
        )
        .with_path(&**self.path)
        .with_hint("to read many logs, use `statekeep log scan` or `statekeep log search`; `statekeep log list` shows them"))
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
