//! Documents and collections, on a real disk.

mod collections;
mod damage;
mod editing;
#[cfg(unix)]
mod files;
mod fixture;
#[cfg(all(feature = "json5", feature = "toml", feature = "yaml"))]
mod formats;
mod history;
mod layer_writes;
mod layers;
mod migrations;
mod paths;
mod processes;
mod secrets;
mod standalone;
mod transactions;
mod typed;
mod validation;
