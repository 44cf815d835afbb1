//! Other programs that have a file open for writing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Disk, nanoseconds};
use crate::error::{Code, Error, Result};

/// Where writers cannot be seen, a file that changed this recently is taken to have one.
const QUIET: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells"))]
pub(crate) enum Writer {
    Nobody,
    Process {
        pid: u32,
        file: PathBuf,
    },
    /// The platform does not tell.
    Unknown,
}

impl dyn Disk + '_ {
    /// Waits until no other program has one of the files open for writing, or until `is_done`.
    ///
    /// After `patience` it fails with `in_use`. Where the platform does not show writers, it waits
    /// for the files to be quiet instead, and never fails.
    pub fn await_writers(
        &self,
        files: &[PathBuf],
        patience: Duration,
        mut is_done: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        let (began, mut pause) = (self.uptime(), FIRST_PAUSE);
        while !files.is_empty() && !is_done()? {
            let is_late = self.uptime().saturating_sub(began) >= patience;
            match self.writer_of(files) {
                Writer::Nobody => break,
                Writer::Unknown if is_late || files.iter().all(|file| self.is_quiet(file)) => break,
                Writer::Process { pid, file } if is_late => return Err(in_use(pid, file)),
                _ => {}
            }
            self.may_wait_on()?;
            self.pause(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        Ok(())
    }

    /// Refuses to replace files while another program is still saving one of them.
    pub fn check_not_being_saved(&self, files: &[PathBuf]) -> Result<()> {
        let Writer::Process { pid, file } = self.writer_of(files) else { return Ok(()) };
        Err(Error::new(
            Code::Conflict,
            format!("process {pid} is in the middle of saving the file"),
        )
        .with_path(file)
        .with_hint("nothing was applied; try again when it has finished"))
    }

    fn is_quiet(&self, file: &Path) -> bool {
        let age = |modified_ns| nanoseconds(self.now()).saturating_sub(modified_ns).unsigned_abs();
        self.stat(file)
            .map_or(true, |stat| Duration::from_nanos(age(stat.signature.modified_ns)) >= QUIET)
    }
}

fn in_use(pid: u32, file: PathBuf) -> Error {
    Error::new(Code::InUse, format!("process {pid} has the file open for writing"))
        .with_path(file)
        .with_hint("nothing was applied; try again when that program has closed it")
}
