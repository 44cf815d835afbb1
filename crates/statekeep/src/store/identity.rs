//! Which store this is, whose it is, and what state it is in.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::error::{Code, Error, Result};
use crate::format::envelope::{self, Need};
use crate::format::name::FileName;
use crate::platform::disk::{Disk, nanoseconds, timestamp};

const MAX_ID_BYTES: usize = 200;

/// Where a store is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// It takes reads and writes.
    Active,
    /// It refuses writes until it is resumed.
    Held,
    /// It refuses writes for good.
    Archived,
    /// Its content is gone. The id and the audit log remain.
    Purged,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl State {
    /// The error for a step that this state does not allow.
    pub(crate) fn refusal(self, directory: &Path) -> Error {
        let (code, message, hint) = match self {
            State::Active => (Code::Conflict, "the store is active", "hold or archive it first"),
            State::Held => {
                (Code::Held, "the store is on hold", "`statekeep resume` lifts the hold")
            }
            State::Archived => (
                Code::Archived,
                "the store is archived, and never takes writes again",
                "to go on from its content, restore a backup of it elsewhere with --new-id",
            ),
            State::Purged => (
                Code::Purged,
                "the store was purged",
                "`statekeep init --id NEW` starts a new store in this directory",
            ),
        };
        Error::new(code, message).with_path(directory).with_hint(hint)
    }
}

/// The content of `identity.json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub id: String,
    /// `None` until an app with a name has opened the store.
    pub app: Option<String>,
    pub state: State,
    pub created_at: String,
    /// Every secret pattern that the store was ever given.
    pub secrets: Vec<String>,
    /// A hash of the manifest's copy, so that open handles notice a new one.
    pub manifest: Option<String>,
    /// A purge has begun, and files may remain.
    pub purging: bool,
    /// A manifest has listed `files`. A release that does not know that key would take those files
    /// for documents.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_plain_files: bool,
}

impl Identity {
    pub fn file() -> FileName {
        FileName::identity()
    }

    pub fn encode(&self) -> Vec<u8> {
        let needs = self.has_plain_files.then_some(Need::PlainFiles);
        envelope::encode_needing(self, &needs.into_iter().collect())
    }

    pub fn manifest_file() -> FileName {
        FileName::own("manifest.json")
    }

    pub fn new(id: Option<String>, disk: &dyn Disk) -> Identity {
        let minted = || uuid::Builder::from_random_bytes(disk.random().to_le_bytes()).into_uuid();
        Identity {
            id: id.unwrap_or_else(|| minted().to_string()),
            app: None,
            state: State::Active,
            created_at: timestamp(nanoseconds(disk.now())),
            secrets: Vec::new(),
            manifest: None,
            purging: false,
            has_plain_files: false,
        }
    }

    /// The identity once `app` has opened the store, leaving this copy of its manifest.
    pub fn opened_by(&self, app: &App, copy: Option<&[u8]>) -> Identity {
        let mut next = self.clone();
        next.app = next.app.or(app.declared_name().map(str::to_owned));
        next.secrets.extend(app.contents().secret_patterns());
        next.has_plain_files |= app.contents().lists_plain_files();
        next.secrets.sort();
        next.secrets.dedup();
        if let Some(copy) = copy {
            next.manifest = Some(super::Revision::of(copy).to_string());
        }
        next
    }

    pub fn check_app(&self, app: &App, directory: &Path) -> Result<()> {
        match (self.app.as_deref(), app.declared_name()) {
            (Some(owner), Some(name)) if owner != name => Err(mismatch(
                directory,
                format!("the store belongs to the app {owner:?}, not to {name:?}"),
            )),
            _ => Ok(()),
        }
    }
}

pub(crate) fn check_id(id: &str) -> Result<()> {
    if id.is_empty() || id.len() > MAX_ID_BYTES || id.trim() != id || id.contains(char::is_control)
    {
        return Err(Error::invalid(
            "a store's id is one line of 1 to 200 bytes, without outer blanks",
        )
        .with_hint("use a short name, such as \"production\""));
    }
    Ok(())
}

/// Refuses a directory that does not have the asserted id.
pub(crate) fn check_assertion(asserted: &str, found: Option<&str>, directory: &Path) -> Result<()> {
    match found {
        Some(id) if id == asserted => Ok(()),
        Some(id) => Err(mismatch(directory, format!("the store's id is {id:?}, not {asserted:?}"))),
        None => {
            Err(mismatch(directory, format!("there is no store with the id {asserted:?} here"))
                .with_hint(
                    "check which directory was meant and that its volume is mounted; \
                 only for a new store, run `statekeep init`",
                ))
        }
    }
}

pub(crate) fn mismatch(directory: &Path, message: impl Into<String>) -> Error {
    Error::new(Code::IdentityMismatch, message)
        .with_path(directory)
        .with_hint("check which store was meant; nothing in this one was touched")
}
