//! Backups through the library. The CLI's tests add S3, other programs, kills and full disks.
#![cfg(unix)]

mod archives;
mod content;
mod credentials;
mod fixture;
mod folders;
mod keys;
mod parts;
mod remote;
mod restoring;
mod secrets;
mod sqlite;
mod sync;
mod writers;
