//! The simulated disk, for the simulations of the crates that build on this one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::disk::{self, SimulatedDisk, System};
use crate::app::Host;
use crate::platform::disk::Disk;

/// One computer, whose disk keeps only what its system promises.
#[derive(Clone)]
pub struct Machine(disk::Machine);

/// One process of a [`Machine`].
#[derive(Clone)]
pub struct Process(Arc<SimulatedDisk>);

/// What can happen to a process at one of its disk operations.
pub enum Fault {
    /// The process dies.
    Kill,
    /// The operation fails.
    Error(ErrorKind),
    /// Something else runs just before the operation.
    Interruption(Box<dyn FnOnce() + Send>),
}

impl Machine {
    /// The seed also picks between the rules of POSIX and those of NTFS.
    pub fn new(seed: u64) -> Machine {
        let machine = disk::Machine::new(seed);
        machine.behave_as(if seed % 4 == 3 { System::Ntfs } else { System::Posix });
        Machine(machine)
    }

    /// From now on, any letter case finds a name.
    pub fn ignore_case(&self) {
        self.0.ignore_case();
    }

    /// Starts a process.
    pub fn process(&self) -> Process {
        Process(self.0.process())
    }

    /// Kills every process, and loses some of what was not synced.
    pub fn cut_power(&self) {
        self.0.cut_power();
    }

    /// Moves the clock on.
    pub fn advance(&self, duration: Duration) {
        self.0.advance(duration);
    }

    /// Durably sets a file's bytes in place, as another program would.
    pub fn write(&self, path: &Path, bytes: &[u8]) {
        self.0.write(path, bytes);
    }

    /// Removes a file without a sync or a lock, as another program would.
    pub fn remove(&self, path: &Path) -> std::io::Result<()> {
        self.0.outsider().remove_file(path)
    }

    /// A file's bytes.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.0.read(path)
    }

    /// Every regular file under a directory, sorted.
    pub fn files(&self, directory: &Path) -> Vec<PathBuf> {
        self.0.files(directory)
    }
}

impl Process {
    /// A host with no variables, whose files, clock and randomness are the machine's.
    pub fn host(&self) -> Host {
        Host::empty().with_disk(self.0.clone())
    }

    /// Sets a fault for the process's operation number `n` from now, counted from 0.
    pub fn fail_at(&self, n: u64, fault: Fault) {
        let fault = match fault {
            Fault::Kill => disk::Fault::Kill,
            Fault::Error(kind) => disk::Fault::Error(kind),
            Fault::Interruption(work) => disk::Fault::Interruption(work),
        };
        self.0.fail_at(n, fault);
    }

    /// Calls off the faults that have not happened, and says whether there were any.
    pub fn clear_faults(&self) -> bool {
        self.0.clear_faults()
    }

    /// How many disk operations it has made.
    pub fn operations(&self) -> u64 {
        self.0.operations()
    }

    /// As [`Fault::Kill`], now.
    pub fn kill(&self) {
        self.0.kill();
    }

    /// Whether it was killed, or lost its power.
    pub fn is_dead(&self) -> bool {
        self.0.is_dead()
    }
}
