//! The one error type.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

/// The result of anything in statekeep that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, where, and what to do about it.
///
/// Match on [`Error::code`]; messages may be reworded. No error holds a secret value.
/// It serializes as `{"code", "message", "hint"?, "path"?, "line"?, "column"?, "issues"?}`.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    code: Code,
    message: String,
    hint: Option<String>,
    path: Option<PathBuf>,
    line: Option<u64>,
    column: Option<u64>,
    issues: Vec<Issue>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

macro_rules! codes {
    ($($variant:ident $name:literal $meaning:literal)*) => {
        /// The kind of an [`Error`]. The names are the same in the CLI, HTTP, Node and Python.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            /// The stable name, such as `not_found`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }

            /// One sentence on what the code means.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Code::$variant => $meaning,)*
                }
            }
        }
    };
}

codes! {
    NotFound "not_found" "The document, log, key, item or record does not exist."
    Usage "usage" "The command line, request or call is malformed."
    Invalid "invalid" "A value, name, key, scope or path is refused."
    TooLarge "too_large" "The input is past a size limit."
    TooDeep "too_deep" "The JSON is nested more than 128 levels deep."
    Conflict "conflict" "The stored state is not what the change expected."
    IdConflict "id_conflict" "The log has a record with this id and other content, or the key was used for other operations."
    Exists "exists" "Something is already there, and would be overwritten."
    IdentityMismatch "identity_mismatch" "The directory is not the store that was meant."
    Held "held" "The store is on hold, and refuses writes until it is resumed."
    Archived "archived" "The store is archived, and refuses writes for good."
    Purged "purged" "The store was purged, and refuses reads and writes."
    TooNew "too_new" "A newer release wrote the store or the document."
    InUse "in_use" "Another process owns the store or has it open."
    LockTimeout "lock_timeout" "A lock was not released in time."
    Damaged "damaged" "A file cannot be understood, and there is nothing to fall back on."
    Io "io" "The operating system refused or failed an operation."
    DiskFull "disk_full" "There is no room on the disk. Nothing was applied."
    OutcomeUnknown "outcome_unknown" "A commit failed past its commit point, so it may have applied."
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// One finding of a validation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Issue {
    /// Only an error blocks a write.
    #[cfg_attr(feature = "schemars", schemars(with = "String"))]
    #[cfg_attr(feature = "schemars", schemars(extend("enum" = ["error", "warning"])))]
    pub level: Level,
    /// The place in the value, as a JSON Pointer unless a kit has a notation of its own.
    #[serde(rename = "where")]
    pub place: String,
    /// What is wrong, and what to do.
    pub message: String,
}

/// How serious a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A check that passed. No [`Issue`] has this level.
    Ok,
    /// Worth a look, and blocks nothing.
    Warning,
    /// Must be mended.
    Error,
}

impl Issue {
    /// A finding that blocks a write.
    pub fn error(place: impl Into<String>, message: impl Into<String>) -> Issue {
        Issue { level: Level::Error, place: place.into(), message: message.into() }
    }

    /// A finding that blocks nothing.
    pub fn warning(place: impl Into<String>, message: impl Into<String>) -> Issue {
        Issue { level: Level::Warning, place: place.into(), message: message.into() }
    }
}

impl Error {
    /// Makes an error, for instance to abort a transaction from its closure.
    pub fn new(code: Code, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            code,
            message: message.into(),
            hint: None,
            path: None,
            line: None,
            column: None,
            issues: Vec::new(),
            source: None,
        }))
    }

    /// Reports a failure to `action` (a verb, such as "read") the file at `path`.
    ///
    /// The code is [`Code::DiskFull`] or [`Code::Io`], and the hint suits the cause.
    pub fn io(action: &str, path: impl AsRef<Path>, cause: io::Error) -> Error {
        use io::ErrorKind::*;
        /// What Windows answers for a device's name, and for a character that it does not allow.
        const BAD_NAME: [i32; 2] = [6, 123];
        let (code, hint) = match cause.kind() {
            StorageFull | QuotaExceeded => (Code::DiskFull, "free some space, then try again"),
            PermissionDenied if cfg!(windows) => {
                (Code::Io, "close any program that has the file open, and check its permissions")
            }
            ExecutableFileBusy => (Code::Io, "close the program that is using it, then try again"),
            PermissionDenied => (Code::Io, "check the owner and mode of the file and its folder"),
            ReadOnlyFilesystem => (Code::Io, "the filesystem is read-only; use a writable one"),
            NotFound => (Code::Io, "check that the path exists and its volume is mounted"),
            IsADirectory => (Code::Io, "a folder stands where a file should be; move it away"),
            NotADirectory => (Code::Io, "a file stands where a folder should be; move it away"),
            _ if cfg!(windows) && cause.raw_os_error().is_some_and(|it| BAD_NAME.contains(&it)) => {
                (
                    Code::Io,
                    "if Windows cannot hold the name, as with `con` or `q?`, rename the file",
                )
            }
            _ => (Code::Io, "check the disk and the path, then try again"),
        };
        Error::new(code, format!("cannot {action}: {cause}"))
            .with_path(path.as_ref())
            .with_hint(hint)
            .with_source(cause)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Error {
        Error::new(Code::Invalid, message)
    }

    pub(crate) fn map_texts(mut self, change: impl Fn(&str) -> String) -> Error {
        self.0.path = self.0.path.map(|path| change(&path.to_string_lossy()).into());
        (self.0.message, self.0.hint) =
            (change(&self.0.message), self.0.hint.as_deref().map(&change));
        self
    }

    /// Adds the remedy.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
    }

    /// Names the file at fault.
    #[must_use]
    pub fn with_path(mut self, path: impl Into<PathBuf>) -> Error {
        self.0.path = Some(native(path.into()));
        self
    }

    /// Names the line at fault, counted from 1.
    #[must_use]
    pub fn with_line(mut self, line: u64) -> Error {
        self.0.line = Some(line);
        self
    }

    /// Names the column at fault, in characters counted from 1.
    #[must_use]
    pub fn with_column(mut self, column: u64) -> Error {
        self.0.column = Some(column);
        self
    }

    /// Adds the findings of a validation.
    #[must_use]
    pub fn with_issues(mut self, issues: Vec<Issue>) -> Error {
        self.0.issues = issues;
        self
    }

    /// Adds the cause, which [`std::error::Error::source`] gives back.
    #[must_use]
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Error {
        self.0.source = Some(Arc::new(source));
        self
    }

    pub(crate) fn with_code(mut self, code: Code) -> Error {
        self.0.code = code;
        self
    }

    /// The stable kind.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What went wrong, without the place or the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The file at fault.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The column at fault, in characters counted from 1.
    pub fn column(&self) -> Option<u64> {
        self.0.column
    }

    /// The findings of the validation that failed.
    pub fn issues(&self) -> &[Issue] {
        &self.0.issues
    }

    /// Whether the operating system refused for lack of a right, and did not merely fail.
    pub(crate) fn is_denial(&self) -> bool {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        matches!(self.io_kind(), Some(PermissionDenied | ReadOnlyFilesystem))
    }

    /// The kind of the operating system's error behind this one.
    pub(crate) fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.source.as_deref()?.downcast_ref::<io::Error>().map(io::Error::kind)
    }

    /// Whether this stands in the way of one file only, so that work on the others can go on.
    pub(crate) fn is_about_one_file(&self) -> bool {
        use Code::{Conflict, Damaged, InUse, Invalid, Io, NotFound, TooDeep, TooLarge};
        matches!(
            self.code(),
            Conflict | Damaged | InUse | Invalid | Io | NotFound | TooDeep | TooLarge
        )
    }
}

/// The path with the platform's own separator throughout, so that no message mixes `\` and `/`.
/// What is not absolute stays as it was typed, since it may be a URL.
pub(crate) fn native(path: PathBuf) -> PathBuf {
    if cfg!(windows) && path.is_absolute() { path.components().collect() } else { path }
}

/// Writes `path:line:column: `, or as much of it as is known.
pub(crate) fn write_place(
    f: &mut fmt::Formatter<'_>,
    path: Option<&Path>,
    line: Option<u64>,
    column: Option<u64>,
) -> fmt::Result {
    match (path.map(Path::display), line, column) {
        (Some(path), Some(line), Some(column)) => write!(f, "{path}:{line}:{column}: "),
        (Some(path), Some(line), None) => write!(f, "{path}:{line}: "),
        (Some(path), None, _) => write!(f, "{path}: "),
        (None, Some(line), Some(column)) => write!(f, "line {line}, column {column}: "),
        (None, Some(line), None) => write!(f, "line {line}: "),
        (None, None, _) => Ok(()),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_place(f, self.path(), self.line(), self.column())?;
        f.write_str(self.message())
    }
}

/// Reads well, because it is what `fn main() -> Result` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {self}", self.code())?;
        for issue in self.issues() {
            write!(f, "\n  at {:?}: {}", issue.place, issue.message)?;
        }
        self.hint().map_or(Ok(()), |hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("code", self.code().as_str())?;
        map.serialize_entry("message", self.message())?;
        if let Some(hint) = self.hint() {
            map.serialize_entry("hint", hint)?;
        }
        if let Some(path) = self.path() {
            map.serialize_entry("path", &path.to_string_lossy())?;
        }
        for (key, number) in [("line", self.line()), ("column", self.column())] {
            if let Some(number) = number {
                map.serialize_entry(key, &number)?;
            }
        }
        if !self.issues().is_empty() {
            map.serialize_entry("issues", self.issues())?;
        }
        map.end()
    }
}

/// Turns the operating system's errors into ours.
pub(crate) trait IoContext<T> {
    /// Names the action that failed, as a verb, and its file.
    fn or_cannot(self, action: &str, path: &Path) -> Result<T>;

    /// As `or_cannot`, except that a missing file is `None`.
    fn if_present(self, action: &str, path: &Path) -> Result<Option<T>>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn or_cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, cause))
    }

    fn if_present(self, action: &str, path: &Path) -> Result<Option<T>> {
        match self {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some).or_cannot(action, path),
        }
    }
}
