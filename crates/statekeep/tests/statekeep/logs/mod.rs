//! Logs, on a real disk.

mod appending;
mod changing;
mod damage;
mod ids;
mod other_writers;
mod packing;
mod properties;
mod reading;
mod searching;
mod segments;
