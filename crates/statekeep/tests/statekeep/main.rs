//! The library, through its public API.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod directories;
mod documents;
mod doctor;
mod env_editing;
mod env_grammar;
mod env_layers;
mod manifests;
