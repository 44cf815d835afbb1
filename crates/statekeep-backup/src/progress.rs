//! Telling how far long work has come.

use std::io::{self, Read};
use std::sync::Arc;

/// How far an operation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// `copying`, `verifying` or `restoring`.
    pub stage: &'static str,
    /// The bytes read so far in this stage.
    pub done: u64,
    /// How many there are expected to be.
    pub total: Option<u64>,
}

pub(crate) type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

pub(crate) struct Meter {
    listener: Option<Listener>,
    progress: Progress,
}

impl Meter {
    pub fn new(listener: Option<Listener>, stage: &'static str, total: u64) -> Meter {
        let mut meter =
            Meter { listener, progress: Progress { stage, done: 0, total: Some(total) } };
        meter.advance(0);
        meter
    }

    pub fn advance(&mut self, bytes: usize) {
        self.progress.done += bytes as u64;
        self.progress.total = self.progress.total.max(Some(self.progress.done));
        self.listener.iter().for_each(|listener| listener(self.progress));
    }
}

/// Advances a meter by what is read.
pub(crate) struct Metered<R>(pub R, pub Meter);

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.advance(*count))
    }
}
