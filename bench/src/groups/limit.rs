//! What the disk charges for a piece of work's bytes and syncs, with nothing else done.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::PathBuf;

use crate::Outcome;
use crate::race::timed;
use crate::records::RECORD_BYTES;
use crate::setting::Ground;

const PREWRITTEN_BYTES: usize = 8 << 20;

pub struct Limit {
    prewritten: File,
    dir: PathBuf,
}

impl Limit {
    pub fn on(ground: &Ground) -> Outcome<Limit> {
        let mut prewritten = File::create(ground.path("prewritten"))?;
        // Large writes would leave large pages in the cache, and those slow small syncs.
        (0..PREWRITTEN_BYTES / 4096).try_for_each(|_| prewritten.write_all(&[0; 4096]))?;
        prewritten.sync_all()?;
        Ok(Limit { prewritten, dir: ground.dir().to_owned() })
    }

    /// The time for a record, if each sync of overwritten space carries `together` of them.
    pub fn synced(&self, syncs: usize, together: usize) -> Outcome<f64> {
        Ok(self.overwritten(syncs, together * RECORD_BYTES)? / together as f64)
    }

    pub fn overwritten(&self, syncs: usize, len: usize) -> Outcome<f64> {
        let (mut file, bytes) = (&self.prewritten, vec![b'x'; len]);
        timed(syncs, || {
            for nth in 0..syncs {
                if nth % (PREWRITTEN_BYTES / len) == 0 {
                    file.rewind()?;
                }
                file.write_all(&bytes)?;
                file.sync_data()?;
            }
            Ok(())
        })
    }

    /// The time to write a new file in pieces of `len` bytes, and to sync it once.
    pub fn streamed(&self, pieces: usize, len: usize) -> Outcome<f64> {
        let (mut file, bytes) = (tempfile::tempfile_in(&self.dir)?, vec![b'x'; len]);
        timed(1, || {
            (0..pieces).try_for_each(|_| file.write_all(&bytes))?;
            Ok(file.sync_data()?)
        })
    }

    /// The time to replace a file so that it is whole at every instant.
    pub fn replaced(&self, times: usize, len: usize) -> Outcome<f64> {
        let (next, bytes) = (self.dir.join("next"), vec![b'x'; len]);
        timed(times, || {
            for _ in 0..times {
                let mut file = File::create(&next)?;
                file.write_all(&bytes)?;
                file.sync_data()?;
                fs::rename(&next, self.dir.join("replaced"))?;
                File::open(&self.dir)?.sync_all()?;
            }
            Ok(())
        })
    }
}
