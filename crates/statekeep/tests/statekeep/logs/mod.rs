//! Logs, on a real disk.

mod appending;
mod changing;
mod damage;
mod edited_segments;
mod ids;
mod other_writers;
mod packing;
mod properties;
mod reading;
mod searching;
mod segments;
