//! The description of an app's state: where it lives, and what is in it.
//!
//! Write one as JSON for [`App::from_manifest`](crate::App::from_manifest), or in Rust with
//! [`Manifest`].

mod builder;
mod contents;
#[cfg(test)]
mod contents_tests;
mod definition;
mod globs;
mod layering;
mod node;
#[cfg(all(test, feature = "jsonschema"))]
mod schema_tests;
mod specs;
mod template;

pub use builder::{CollectionRules, DocumentRules, LogRules, Manifest};
pub use specs::{Missing, OnDamage};

pub(crate) use contents::{Attachment, Contents, Extra};
pub(crate) use definition::{Definition, DirRule, LayerRule, PROCESS_LAYER};
pub(crate) use globs::{Globs, ListFilter};
pub(crate) use layering::{DEFAULTS_LAYER, DocumentLayer};
pub(crate) use node::suggest;
pub(crate) use specs::{
    CollectionSpec, DocumentSpec, LogSpec, MAX_REVISIONS, Migration, Validator,
};
pub(crate) use template::{Base, Template};

/// The JSON Schema of a manifest, for editors. The reader checks more, such as what paths start with.
pub const SCHEMA: &str = include_str!("../../../manifest.schema.json");
