//! The formats of statekeep's own files. They say what the bytes mean, and not when to write them.

pub(crate) mod envelope;
pub(crate) mod journal;
pub(crate) mod name;
pub(crate) mod segment_list;
