//! The machine as one process sees it.

use std::ffi::OsString;
use std::fmt::{self, Debug};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Machine;
use super::file::SimulatedFile;
use super::state::{Aim, BOOT_NS, ENTRY_BYTES, Fault, State};
use super::system::System;
use super::tree::{Lookup, NodeId};
use crate::platform::disk::{
    Capabilities, Case, Disk, File, Kind, Open, Sizes, Stat, SyncSite, Writer, sync_through_file,
    unless_held,
};

/// One process's disk. Once the process is dead, every operation fails.
#[derive(Clone)]
pub(crate) struct SimulatedDisk {
    pub(super) machine: Machine,
    pub(super) process: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Looks,
    Changes,
    Syncs,
}

impl SimulatedDisk {
    /// Sets a fault for this process's operation number `n` from now, counted from 0.
    pub fn fail_at(&self, n: u64, fault: Fault) {
        let process = &mut self.machine.state().processes[self.process];
        process.faults.insert(process.operations + n, fault);
    }

    /// Has the last of the faults that are set come early, if this operation does.
    pub fn aim_at(&self, aim: Aim) {
        self.machine.state().processes[self.process].aim = Some(aim);
    }

    /// Calls off the faults that have not happened, and says whether there were any.
    pub fn clear_faults(&self) -> bool {
        let process = &mut self.machine.state().processes[self.process];
        process.aim = None;
        !std::mem::take(&mut process.faults).is_empty()
            | std::mem::take(&mut process.fails_next_sync)
    }

    pub fn kill(&self) {
        self.machine.state().kill(self.process);
    }

    pub fn is_dead(&self) -> bool {
        self.machine.state().processes[self.process].is_dead
    }

    /// Gives this process a read-only mount.
    pub fn forbid_changes(&self) {
        self.machine.state().processes[self.process].is_read_only = true;
    }

    pub fn operations(&self) -> u64 {
        self.machine.state().processes[self.process].operations
    }

    /// Which of its operations were attempts to change or sync something.
    pub fn changes(&self) -> Vec<u64> {
        self.machine.state().processes[self.process].changes.clone()
    }

    pub(super) fn operate<T>(
        &self,
        effect: Effect,
        label: fmt::Arguments,
        whole: impl FnOnce(&mut State) -> io::Result<T>,
    ) -> io::Result<T> {
        self.operate_or_fail(effect, label, whole, |_| {})
    }

    /// Runs `whole`, or `partial` if a fault strikes in the middle of the operation.
    pub(super) fn operate_or_fail<T>(
        &self,
        effect: Effect,
        label: fmt::Arguments,
        whole: impl FnOnce(&mut State) -> io::Result<T>,
        partial: impl FnOnce(&mut State),
    ) -> io::Result<T> {
        let mut state = self.machine.state();
        let process = &mut state.processes[self.process];
        let mut fault = process.faults.remove(&process.operations);
        process.operations += 1;
        if let Some(Fault::Interruption(other)) =
            fault.take_if(|fault| matches!(fault, Fault::Interruption(_)))
        {
            drop(state);
            other();
            state = self.machine.state();
        }
        state.uptime_ns += 10_000;
        let process = &mut state.processes[self.process];
        let killed = || io::Error::other("the process is dead");
        if process.is_dead {
            return Err(killed());
        }
        process.changes.extend((effect != Effect::Looks).then_some(process.operations - 1));
        if fault.take_if(|fault| matches!(fault, Fault::FailedSync)).is_some() {
            process.fails_next_sync = true;
        }
        if effect == Effect::Syncs && std::mem::take(&mut process.fails_next_sync) {
            fault = fault.or(Some(Fault::Error(ErrorKind::Other)));
        }
        let result = match fault {
            _ if effect == Effect::Changes && process.is_read_only => {
                Err(ErrorKind::ReadOnlyFilesystem.into())
            }
            Some(Fault::Error(kind)) => {
                state.failed_syncs += u64::from(effect == Effect::Syncs);
                partial(&mut state);
                Err(kind.into())
            }
            Some(fatal) => {
                // The kernel finishes or forgets a dead process's sync, but does not fail it.
                if effect != Effect::Syncs {
                    partial(&mut state);
                }
                match fatal {
                    Fault::PowerCut => state.cut_power(),
                    _ => state.kill(self.process),
                }
                Err(killed())
            }
            None if process.is_outsider => state.unhindered(whole),
            None => whole(&mut state),
        };
        if state.is_traced {
            let error = result.as_ref().err().map(|error| format!(": {error}"));
            println!("    [{}] {label}{}", self.process, error.unwrap_or_default());
        }
        result
    }

    pub(super) fn bring_fault_forward(&self, next: Aim) {
        let process = &mut self.machine.state().processes[self.process];
        if process.aim.take_if(|aim| *aim == next).is_some()
            && let Some((_, fault)) = process.faults.pop_last()
        {
            process.faults.insert(process.operations, fault);
        }
    }

    fn open_once(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        let effect = if how == Open::Read { Effect::Looks } else { Effect::Changes };
        self.operate(effect, format_args!("open {path:?} {how:?}"), |state| {
            let found = state.tree.resolve(path)?;
            let node = match (how, found.node) {
                (Open::CreateNew | Open::CreateSecret, _) => {
                    create(state, state.tree.find(path)?, Kind::File)?
                }
                (Open::Create, None) => create(state, found, Kind::File)?,
                _ => found.existing()?,
            };
            state.check_not_scanned(node)?;
            let stat = state.tree.stat(node);
            match how {
                Open::Read => {}
                _ if stat.kind == Kind::Directory => return Err(ErrorKind::IsADirectory.into()),
                _ if stat.mode & 0o200 == 0 => return Err(ErrorKind::PermissionDenied.into()),
                _ => {}
            }
            Ok(SimulatedFile::open(self, state, node, path, how))
        })
    }

    fn move_name(&self, from: &Path, to: &Path, may_replace: bool) -> io::Result<()> {
        self.operate(Effect::Changes, format_args!("rename {from:?} to {to:?}"), |state| {
            let (from, to) = (state.tree.find(from)?, state.tree.find(to)?);
            let node = from.existing()?;
            let is_directory = |id: NodeId| state.tree.nodes[id].kind == Kind::Directory;
            match to.node {
                Some(_) if !may_replace => return Err(ErrorKind::AlreadyExists.into()),
                Some(old) if old == node => return Ok(()),
                Some(old) if is_directory(old) && !is_directory(node) => {
                    return Err(ErrorKind::IsADirectory.into());
                }
                Some(old) if !state.tree.nodes[old].entries.is_empty() => {
                    return Err(ErrorKind::DirectoryNotEmpty.into());
                }
                Some(_) => {}
                None => state.take_room(ENTRY_BYTES)?,
            }
            state.check_rename(&from, &to)?;
            let step = vec![(from.slot, None), (to.slot, Some(node))];
            state.tree.change_names(step, state.stamp_ns());
            Ok(())
        })
    }

    fn remove(&self, path: &Path, directory: bool) -> io::Result<()> {
        self.operate(Effect::Changes, format_args!("remove {path:?}"), |state| {
            let found = state.tree.find(path)?;
            state.check_not_scanned(found.existing()?)?;
            let node = &state.tree.nodes[found.existing()?];
            match (node.kind == Kind::Directory, directory) {
                _ if node.is_mount_point => Err(ErrorKind::ResourceBusy.into()),
                (true, false) => Err(ErrorKind::IsADirectory.into()),
                (false, true) => Err(ErrorKind::NotADirectory.into()),
                _ if !node.entries.is_empty() => Err(ErrorKind::DirectoryNotEmpty.into()),
                _ => {
                    state.tree.change_names(vec![(found.slot, None)], state.stamp_ns());
                    Ok(())
                }
            }
        })
    }
}

pub(super) fn create(state: &mut State, place: Lookup, kind: Kind) -> io::Result<NodeId> {
    if place.node.is_some() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    state.take_room(ENTRY_BYTES)?;
    let node = state.tree.add(kind, state.stamp_ns());
    state.tree.change_names(vec![(place.slot, Some(node))], state.stamp_ns());
    Ok(node)
}

impl Disk for SimulatedDisk {
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        unless_held(self, || self.open_once(path, how))
    }

    fn open_directory_lock(&self, path: &Path) -> io::Result<Box<dyn File>> {
        self.open(path, Open::Read)
    }

    fn scratch(&self) -> io::Result<Box<dyn File>> {
        self.operate(Effect::Looks, format_args!("open a scratch file"), |state| {
            let node = state.tree.add(Kind::File, state.stamp_ns());
            // It is on another filesystem, which has room.
            state.tree.nodes[node].pages.allocated = usize::MAX / 2;
            Ok(SimulatedFile::open(self, state, node, Path::new("scratch"), Open::Write))
        })
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.operate(Effect::Looks, format_args!("stat {path:?}"), |state| {
            Ok(state.tree.stat(state.tree.resolve(path)?.existing()?))
        })
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        self.operate(Effect::Looks, format_args!("read link {path:?}"), |state| {
            let node = match state.tree.find(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                found => found?.node.map(|id| &state.tree.nodes[id]),
            };
            Ok(node.filter(|node| node.kind == Kind::Symlink).map(|node| node.target.clone()))
        })
    }

    fn mount_of(&self, path: &Path) -> io::Result<u64> {
        self.operate(Effect::Looks, format_args!("stat the mount of {path:?}"), |state| {
            let found = state.tree.resolve(path)?;
            found.existing().map(|_| state.tree.mount_of(&found) as u64)
        })
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.operate(Effect::Looks, format_args!("canonicalize {path:?}"), |state| {
            let found = state.tree.resolve(path)?;
            found.existing().map(|_| found.real_path())
        })
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.operate(Effect::Looks, format_args!("list {directory:?}"), |state| {
            let nodes = &state.tree.nodes;
            let node = &nodes[state.tree.resolve(directory)?.existing()?];
            if node.kind != Kind::Directory {
                return Err(ErrorKind::NotADirectory.into());
            }
            let mut entries: Vec<_> =
                node.entries.iter().map(|(name, &id)| (name.clone(), nodes[id].kind)).collect();
            state.random.shuffle(&mut entries);
            Ok(entries)
        })
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.operate(Effect::Changes, format_args!("create folder {path:?}"), |state| {
            create(state, state.tree.find(path)?, Kind::Directory).map(drop)
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        unless_held(self, || self.move_name(from, to, true))
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        unless_held(self, || self.move_name(from, to, false))
    }

    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()> {
        self.bring_fault_forward(Aim::Exchange);
        self.operate(Effect::Changes, format_args!("exchange {one:?} and {other:?}"), |state| {
            if !state.has_exchange {
                return Err(ErrorKind::Unsupported.into());
            }
            let (one, other) = (state.tree.find(one)?, state.tree.find(other)?);
            let nodes = [Some(one.existing()?), Some(other.existing()?)];
            state.check_rename(&one, &other)?;
            let step = vec![(one.slot, nodes[1]), (other.slot, nodes[0])];
            state.tree.change_names(step, state.stamp_ns());
            Ok(())
        })
    }

    fn hard_link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        self.operate(Effect::Changes, format_args!("link {existing:?} as {new:?}"), |state| {
            let (node, new) = (state.tree.find(existing)?.existing()?, state.tree.find(new)?);
            match new.node {
                _ if !state.system.has_hard_links() => return Err(ErrorKind::Unsupported.into()),
                Some(_) => return Err(ErrorKind::AlreadyExists.into()),
                None => state.take_room(ENTRY_BYTES)?,
            }
            state.tree.change_names(vec![(new.slot, Some(node))], state.stamp_ns());
            Ok(())
        })
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        unless_held(self, || self.remove(path, false))
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.remove(path, true)
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.operate(Effect::Changes, format_args!("set mode {path:?} {mode:o}"), |state| {
            let (id, now_ns) = (state.tree.resolve(path)?.existing()?, state.stamp_ns());
            state.tree.nodes[id].mode = mode;
            state.tree.nodes[id].stamps_ns.1 = now_ns;
            Ok(())
        })
    }

    fn sync_dir(&self, path: &Path, site: SyncSite) -> io::Result<()> {
        if self.machine.state().system == System::Fat {
            return sync_through_file(self, path, site);
        }
        self.bring_fault_forward(Aim::Sync(site));
        self.operate(Effect::Syncs, format_args!("sync folder {path:?} {site:?}"), |state| {
            let node = state.tree.resolve(path)?.existing()?;
            if state.begin_sync(site) {
                state.tree.sync_directory(node);
            }
            Ok(())
        })
    }

    fn writer_of(&self, files: &[PathBuf]) -> Writer {
        let state = self.machine.state();
        let writer_of = |file: &PathBuf| {
            let node = state.tree.resolve(file).ok()?.node?;
            let mut handles = state.handles.values().filter(|it| it.node == node && it.is_writable);
            let handle = handles.find(|it| state.processes[it.process].is_outsider)?;
            Some(Writer::Process { pid: handle.process as u32, file: file.clone() })
        };
        match state.system == System::Linux {
            true => files.iter().find_map(writer_of).unwrap_or(Writer::Nobody),
            false => Writer::Unknown,
        }
    }

    fn cache_lifetime(&self, _: &Path) -> Option<u128> {
        let state = self.machine.state();
        (state.system == System::Linux).then_some(state.boot_id)
    }

    fn network_filesystem(&self, _: &Path) -> Option<String> {
        None
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(BOOT_NS as u64) + self.uptime()
    }

    fn uptime(&self) -> Duration {
        // Or a loop that only watches the clock would never end.
        self.machine.advance(Duration::from_micros(1));
        Duration::from_nanos(self.machine.state().uptime_ns as u64)
    }

    fn pause(&self, duration: Duration) {
        // A busy machine oversleeps, and long waits then take few steps.
        let factor = self.machine.state().random.u32(1..64);
        self.machine.advance(duration + duration.min(Duration::from_millis(2)) * factor);
    }

    fn random(&self) -> u128 {
        self.machine.state().random.u128(..)
    }

    fn capabilities(&self) -> Capabilities {
        self.machine.state().system.capabilities()
    }

    fn sizes(&self) -> Sizes {
        self.machine.state().sizes
    }

    fn reached(&self, case: Case) {
        let mut state = self.machine.state();
        if !state.processes[self.process].is_dead {
            *state.cases.entry(case).or_default() += 1;
        }
    }

    fn allows_threads(&self) -> bool {
        false
    }

    fn long_wait(&self) -> Duration {
        if self.machine.state().is_crowded { Duration::ZERO } else { Duration::MAX }
    }
}

impl Debug for SimulatedDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SimulatedDisk({})", self.process)
    }
}
