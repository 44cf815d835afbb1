//! The library, through its public API.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod architecture;
mod changes;
mod directories;
mod doctor;
mod documents;
#[cfg(all(feature = "json5", feature = "toml", feature = "yaml"))]
mod endings;
mod env_editing;
mod env_grammar;
mod env_layers;
mod erasing;
mod files;
mod lifecycle;
mod logs;
mod manifests;
mod names;
mod neighbours;
mod place;
mod platforms;
mod store;
