//! The configuration of a tool that runs coding agents in pipelines, in Foundry's files: settings,
//! projects, a roster of agents, and pipelines.
//!
//! This crate runs nothing. Your engine runs a pipeline, and gets it from [`Kit::resolve`].
//!
//! ```
//! use statekeep::App;
//! use statekeep_agents::Kit;
//!
//! let app = App::preset("foundry")?;
//! # let sandbox = statekeep::Sandbox::new()?;
//! # let app = sandbox.app(app);
//! let kit = Kit::new(&statekeep_agents::attach(app).open()?)?;
//!
//! let mut auditor = kit.agents(None).duplicate("reviewer")?;
//! auditor.purpose = "Looks for security flaws.".into();
//! kit.agents(None).save(&auditor)?;
//!
//! let phases = kit.dry_run("plan-build", None, "Add a search box")?;
//! assert!(phases[0].user_prompt.contains("Add a search box"));
//! # Ok::<(), statekeep::Error>(())
//! ```
//!
//! Wherever a method takes a type `T`, that may be this crate's struct, `serde_json::Value`, or
//! `Box<RawValue>`, which keeps key order and number spelling. The last two also show an item that
//! breaks the rules, so that it can be fixed.

mod builtins;
mod doctor;
mod dry_run;
mod envelope;
mod guard;
mod items;
mod kit;
mod manifest;
mod model;
mod patch;
mod permissions;
mod projects;
mod raw;
mod resolve;
mod rules;
mod scope;
mod settings;

pub use dry_run::RenderedPhase;
pub use envelope::Envelope;
pub use items::Items;
pub use kit::Kit;
pub use manifest::attach;
pub use model::*;
pub use permissions::may_write;
pub use projects::Projects;
pub use resolve::Resolved;
pub use scope::ItemKind;
