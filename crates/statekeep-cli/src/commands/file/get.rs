use std::io::{BufRead, BufReader, Read};

use statekeep::Error;

use super::Named;
use crate::context::Context;
use crate::exit::{Outcome, Status};

const CHUNK_BYTES: u64 = 256 << 10;

/// Print a file's bytes; a terminal gets escapes for its control characters
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    named: Named,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let file = self.named.inspect(cx)?;
        let mut reader = BufReader::with_capacity(CHUNK_BYTES as usize, file.read()?);
        let (mut out, mut line) = (cx.out.stream(), Vec::new());
        loop {
            // By lines, so that the escaping for a terminal sees whole characters.
            let read = reader.by_ref().take(CHUNK_BYTES).read_until(b'\n', &mut line);
            if read.map_err(|cause| Error::io("read", file.path(), cause))? == 0 {
                return out.flush().map(|()| Status::SUCCESS);
            }
            out.write(&line)?;
            line.clear();
        }
    }
}
