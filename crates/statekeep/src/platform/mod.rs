//! The operating system: files, locks, time and threads.

pub(crate) mod disk;
pub(crate) mod lock;
pub(crate) mod mutex;
pub(crate) mod stall;
pub(crate) mod threads;
