//! An app's local state with the guarantees of a database, in files that people can open.
//!
//! Start with an [`App`], which says where the state lives. [`App::env`] reads its `.env` files.
//! [`App::open`] opens its [`Store`], which holds [`Document`]s (JSON, TOML or YAML),
//! [`Collection`]s, [`Log`]s (JSON Lines) and [`PlainFile`]s. A write is durable when it returns,
//! and any number of threads and processes may write at once. Every call blocks.
//!
//! Every failure is an [`Error`] with a stable [`Code`]. Whatever is skipped or repaired is a
//! [`Warning`], which goes to [`App::on_warning`], or else to stderr.
//!
//! # Find a key
//!
//! ```
//! # let sandbox = statekeep::Sandbox::new()?.with_var("API_TOKEN", "sk-1");
//! let app = statekeep::App::new("my-app")?;
//! # let app = sandbox.app(app);
//! let env = app.env()?;
//! let token = env.pick(&["MY_APP_TOKEN", "API_TOKEN"]);
//! # assert!(token.is_some());
//! # Ok::<(), statekeep::Error>(())
//! ```
//!
//! # Keep settings that people also edit
//!
//! Only the difference is written, so comments and keys that the type does not know survive.
//!
//! ```
//! #[derive(Default, serde::Serialize, serde::Deserialize)]
//! struct Settings {
//!     launches: u64,
//! }
//!
//! # let sandbox = statekeep::Sandbox::new()?;
//! # let app = sandbox.app(statekeep::App::new("my-app")?);
//! let store = app.open()?;
//! let settings = store.document("settings")?.with_defaults(&Settings::default())?;
//! settings.update(|settings| settings.launches += 1)?;
//! assert_eq!(settings.get()?.launches, 1);
//! # Ok::<(), statekeep::Error>(())
//! ```
//!
//! # Change a document and a log together, exactly once
//!
//! Give each record an id. If the log already has all of a transaction's records, the transaction
//! is not applied again, so it is safe to retry.
//!
//! ```
//! use serde_json::{Value, json};
//! use statekeep::manifest::{LogRules, Manifest};
//!
//! let app = Manifest::new("my-app").log("orders", LogRules::new().id("/id")).build()?;
//! # let sandbox = statekeep::Sandbox::new()?;
//! # let app = sandbox.app(app);
//! let store = app.open()?;
//! let (stock, orders) = (store.document::<Value>("stock")?, store.log::<Value>("orders")?);
//! for _retry in 0..2 {
//!     store.transaction(|tx| {
//!         let sold = tx.get_at::<u64>(&stock, "sold")?.unwrap_or(0);
//!         tx.set(&stock, "sold", &(sold + 1))?;
//!         tx.append(&orders, &json!({"id": "order-1"}))
//!     })?;
//! }
//! assert_eq!(stock.get()?, json!({"sold": 1}));
//! # Ok::<(), statekeep::Error>(())
//! ```
//!
//! # Test without touching a real home
//!
//! ```
//! let sandbox = statekeep::Sandbox::new()?;
//! let store = sandbox.app(statekeep::App::new("my-app")?).open()?;
//! let chat = store.log("chats/today")?;
//! chat.append(&serde_json::json!({"role": "user", "text": "Hello"}))?;
//! assert_eq!(chat.query(&statekeep::Query::new().tail(20))?.count(), 1);
//! assert!(sandbox.warnings().is_empty());
//! # Ok::<(), statekeep::Error>(())
//! ```
//!
//! # Features
//!
//! `jsonschema`, which is on by default, validates values against a manifest's schemas. Without it
//! there are far fewer dependencies, and whatever needs a schema fails with `invalid`.
//!
//! `json5`, `toml`, `yaml` and `zstd` are on by default too. They read documents in those formats,
//! and packed logs. So is `notify`, with which the kernel wakes a watch that would otherwise poll.
//!
//! `schemars` adds `schema_for`, which derives a document's JSON Schema from its type, and
//! implements `JsonSchema` for the results that serialize.

#![cfg_attr(test, allow(clippy::disallowed_methods, clippy::disallowed_types))]

mod absent;
mod app;
mod changes;
mod collection;
mod doctor;
mod document;
mod engine;
mod env;
mod erase;
mod error;
mod file;
mod format;
#[doc(hidden)]
pub mod internal;
mod lifecycle;
pub mod log;
mod merge;
mod named_lock;
mod open;
mod operations;
mod platform;
#[cfg(feature = "schemars")]
mod reply_schemas;
mod store;
mod sync;
#[cfg(any(test, fuzzing, feature = "simulation"))]
#[cfg_attr(not(test), allow(dead_code, unused_imports))]
mod testing;
mod text;
pub mod transfer;
mod warning;

pub use app::{App, Dir, DirSource, Host, Paths, Platform, Sandbox, manifest};
pub use changes::{Change, Changes};
pub use collection::{Collection, Items, Upgraded};
pub use doctor::Check;
pub use document::{
    Checkout, Document, DocumentInfo, Edit, LayerFile, LayerValue, Provenance, Quarantined, Remark,
    Source, View, Watch,
};
pub use env::{
    Candidate, CandidateStatus, Edited, Env, EnvFile, EnvLoader, EnvTarget, Explanation, Secret,
};
pub use erase::Erased;
pub use error::{Code, Error, Issue, Level, Result};
pub use file::{FileInfo, FileReader, PlainFile};
pub use lifecycle::{Owner, Purged, Status};
#[doc(inline)]
pub use log::{Log, Query};
pub use merge::Side;
pub use named_lock::NamedLock;
pub use operations::Operations;
pub use store::{
    Commit, HistoryEntry, Maintenance, Revision, Snapshot, State, Store, Transaction, Written,
};
pub use sync::{ConflictKind, SyncConflict};
#[cfg(feature = "simulation")]
#[doc(hidden)]
pub use testing::exported as simulation;
#[cfg(any(test, fuzzing))]
pub use testing::fuzzing;
pub use text::Format;
pub use text::json::{from_json, parse_json, pretty_json, to_json};
#[cfg(feature = "schemars")]
pub use text::schema::schema_for;
pub use transfer::replication::{RemoteFailure, Replication, Skipped};
pub use warning::Warning;
