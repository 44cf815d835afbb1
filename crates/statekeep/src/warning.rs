//! The one channel for whatever was skipped, repaired or overridden.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::error::{Error, write_place};

/// Something that was skipped, repaired or overridden. It never holds a secret value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// The stable kind, such as `damaged`.
    pub code: &'static str,
    /// What happened.
    pub message: String,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The file concerned.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy")]
    pub path: Option<PathBuf>,
    /// The line concerned, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The variable concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

pub(crate) fn lossy<S: Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

impl Warning {
    /// Makes a warning, for code that builds on statekeep and reports through its channel.
    pub fn new(code: &'static str, message: impl Into<String>) -> Warning {
        Warning { code, message: message.into(), hint: None, path: None, line: None, key: None }
    }

    pub(crate) fn link_split(path: &Path) -> Warning {
        Warning::new("link_split", "the file's other hard links keep its old content")
            .with_path(path)
            .with_hint("make them symlinks, which follow each write")
    }

    pub(crate) fn map_texts(self, change: impl Fn(&str) -> String) -> Warning {
        let path = self.path.map(|path| change(&path.to_string_lossy()).into());
        let (message, hint) = (change(&self.message), self.hint.as_deref().map(&change));
        Warning { message, hint, path, ..self }
    }

    /// Adds the remedy.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Warning {
        self.hint = Some(hint.into());
        self
    }

    /// Names the file concerned.
    #[must_use]
    pub fn with_path(mut self, path: impl Into<PathBuf>) -> Warning {
        self.path = Some(crate::error::native(path.into()));
        self
    }

    /// Names the line concerned, counted from 1.
    #[must_use]
    pub fn with_line(mut self, line: u64) -> Warning {
        self.line = Some(line);
        self
    }
}

/// An error that the work could go on without.
impl From<Error> for Warning {
    fn from(error: Error) -> Warning {
        Warning {
            hint: error.hint().map(str::to_owned),
            path: error.path().map(Path::to_owned),
            line: error.line(),
            ..Warning::new(error.code().as_str(), error.message())
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_place(f, self.path.as_deref(), self.line, None)?;
        f.write_str(&self.message)
    }
}

type Handler = dyn Fn(&Warning) + Send + Sync;

/// Where an app's warnings go: to its handler, else to stderr, so that none is silent.
#[derive(Clone, Default)]
pub(crate) struct Warnings(Option<Arc<Handler>>);

impl Warnings {
    pub fn to(handler: impl Fn(&Warning) + Send + Sync + 'static) -> Warnings {
        Warnings(Some(Arc::new(handler)))
    }

    pub fn emit(&self, warning: Warning) {
        match &self.0 {
            Some(handler) => handler(&warning),
            None => {
                let text = warning.to_string().replace(char::is_control, "\u{fffd}");
                let _ = writeln!(std::io::stderr(), "statekeep: {}: {text}", warning.code);
            }
        }
    }

    /// For a warning that the caller also gets back in a value, and so is not printed.
    pub fn offer(&self, warning: &Warning) {
        if let Some(handler) = &self.0 {
            handler(warning);
        }
    }
}

impl fmt::Debug for Warnings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Warnings")
    }
}
