//! The API, over real connections on loopback.

mod access;
mod backups;
mod client;
mod conditions;
mod documents;
mod files;
mod kit;
mod limits;
mod logs;
mod reference;
