//! An app's local state with the guarantees of a database, in files that people can open.

#![cfg_attr(test, allow(clippy::disallowed_methods, clippy::disallowed_types))]

mod app;
mod disk;
mod doctor;
mod dotenv;
mod engine;
mod env;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod journal;
mod json;
mod jsonl;
mod lock;
mod name;
mod open;
mod own_file;
mod quarantine;
mod schema;
mod store;
mod warning;

pub use app::{App, Dir, DirSource, Host, Paths, Platform, Sandbox, manifest};
pub use doctor::Check;
pub use env::{
    Candidate, CandidateStatus, Edited, Env, EnvFile, EnvLoader, EnvTarget, Explanation, Secret,
};
pub use error::{Code, Error, Issue, Level, Result};
#[cfg(feature = "schemars")]
pub use schema::schema_for;
pub use store::{Commit, Revision, Snapshot, State, Store, Transaction};
pub use warning::Warning;
