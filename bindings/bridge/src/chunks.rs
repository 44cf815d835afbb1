//! Content that the host sends a chunk at a time, so that any size needs little memory.

use std::io::{self, Cursor, Read};

use statekeep::{Error, Result};

use crate::caller;

pub struct Chunks {
    decode: fn(String) -> Result<Vec<u8>>,
    chunk: Cursor<Vec<u8>>,
    has_ended: bool,
    failure: Option<Error>,
}

/// Has `consume` read the host's chunks. If the host fails, its own error is the result.
pub fn from_host<T>(
    decode: fn(String) -> Result<Vec<u8>>,
    consume: impl FnOnce(&mut Chunks) -> Result<T>,
) -> Result<T> {
    let mut chunks = Chunks { decode, chunk: Cursor::default(), has_ended: false, failure: None };
    let outcome = consume(&mut chunks);
    chunks.failure.map_or(outcome, Err)
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.has_ended && self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let chunk = caller::ask("more:", None).and_then(self.decode).map_err(|error| {
                self.failure = Some(error);
                io::Error::other("the content's source failed")
            })?;
            (self.has_ended, self.chunk) = (chunk.is_empty(), Cursor::new(chunk));
        }
        self.chunk.read(buffer)
    }
}
