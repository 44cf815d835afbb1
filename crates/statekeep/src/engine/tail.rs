//! Ending a log with a whole line, which it must before anything is appended.

use std::time::Duration;

use super::Folder;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Open, nanoseconds};
use crate::text::jsonl::Tail;

/// A last line that changed this recently may still be in the middle of being written.
const WRITER_PATIENCE: Duration = Duration::from_millis(50);
const MAX_ATTEMPTS: usize = 20;

impl Folder {
    /// Moves a torn last line to quarantine, once nobody is writing it. The caller holds the lock,
    /// and syncs the file.
    pub fn mend_tail(&self, name: &FileName) -> Result<()> {
        let (disk, path) = (self.disk(), self.file(name));
        for _ in 0..MAX_ATTEMPTS {
            let Some(file) = disk.open_regular(&path, Open::Read)? else { return Ok(()) };
            let signature = || file.stat().or_cannot("read", &path).map(|stat| stat.signature);
            let found = signature()?;
            let tail = Tail::of(&*file, found.len).or_cannot("read", &path)?;
            let age = nanoseconds(disk.now()).saturating_sub(found.modified_ns).unsigned_abs();
            if tail.line_start < found.len && Duration::from_nanos(age) < WRITER_PATIENCE {
                disk.pause(WRITER_PATIENCE);
                if signature()? != found {
                    continue;
                }
            }
            let warning = tail.mend(disk, &self.quarantine(), name, &path)?;
            warning.into_iter().for_each(|warning| self.warn(warning));
            return Ok(());
        }
        Err(Error::new(Code::Conflict, "another program keeps writing the last line")
            .with_path(path)
            .with_hint("nothing was applied; try again when it has finished the line"))
    }
}
