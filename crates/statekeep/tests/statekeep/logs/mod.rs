//! Logs, on a real disk.

mod appending;
mod damage;
mod ids;
mod properties;
mod reading;
mod segments;
