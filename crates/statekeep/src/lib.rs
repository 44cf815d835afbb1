//! An app's local state with the guarantees of a database, in files that people can open.

#![cfg_attr(test, allow(clippy::disallowed_methods, clippy::disallowed_types))]

mod app;
mod collection;
mod disk;
mod doctor;
mod document;
mod dotenv;
mod engine;
mod env;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod journal;
mod json;
mod jsonl;
mod lifecycle;
mod lock;
pub mod log;
mod name;
mod named_lock;
mod open;
mod operations;
mod own_file;
mod quarantine;
mod schema;
#[cfg(test)]
mod simulation;
mod store;
mod warning;

pub use app::{App, Dir, DirSource, Host, Paths, Platform, Sandbox, manifest};
pub use collection::{Collection, Items, Upgraded};
pub use doctor::Check;
pub use document::{
    Checkout, Document, DocumentInfo, Edit, HistoryEntry, Quarantined, Source, View, Watch, Written,
};
pub use env::{
    Candidate, CandidateStatus, Edited, Env, EnvFile, EnvLoader, EnvTarget, Explanation, Secret,
};
pub use error::{Code, Error, Issue, Level, Result};
pub use json::{from_json, parse_json, pretty_json, to_json};
pub use lifecycle::{Owner, Purged, Status};
#[doc(inline)]
pub use log::{Log, Query};
pub use named_lock::NamedLock;
pub use operations::Operations;
#[cfg(feature = "schemars")]
pub use schema::schema_for;
pub use store::{Commit, Revision, Snapshot, State, Store, Transaction};
pub use warning::Warning;
