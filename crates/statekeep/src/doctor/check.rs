//! One finding of the doctor.

use std::path::PathBuf;

use serde::Serialize;

use crate::error::{Error, Level};
use crate::warning::{Warning, lossy};

/// One thing that was checked, and how it stands. It never holds a secret value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Check {
    /// The stable topic, such as `permissions`. Several checks may share one.
    pub id: &'static str,
    /// How serious it is.
    pub level: Level,
    /// What was found.
    pub message: String,
    /// The file or folder concerned.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy")]
    pub path: Option<PathBuf>,
    /// The line concerned, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Check {
    /// Makes a check, for code that adds its own to the doctor's.
    pub fn new(id: &'static str, level: Level, message: impl Into<String>) -> Check {
        Check { id, level, message: message.into(), path: None, line: None, hint: None }
    }

    /// A warning, with its place and hint.
    pub fn from_warning(id: &'static str, warning: Warning) -> Check {
        let Warning { message, hint, path, line, .. } = warning;
        Check { id, level: Level::Warning, message, path, line, hint }
    }

    /// An error, with its place and hint.
    pub fn from_error(id: &'static str, error: Error) -> Check {
        Check { level: Level::Error, ..Check::from_warning(id, error.into()) }
    }

    /// Names the file or folder concerned.
    #[must_use]
    pub fn with_path(mut self, path: impl Into<PathBuf>) -> Check {
        self.path = Some(path.into());
        self
    }

    /// Adds the remedy.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Check {
        self.hint = Some(hint.into());
        self
    }
}
