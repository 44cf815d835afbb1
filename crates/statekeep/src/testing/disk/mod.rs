//! A machine in memory whose disk keeps only what POSIX promises, and whose faults replay from a seed.
//!
//! At a power cut each unsynced sector holds any content that it had since its last sync, each
//! unsynced length is any that the file had, and any unsynced change of names may be lost. Syncing a
//! file does not sync its name.

mod file;
mod pages;
mod process;
mod state;
mod system;
#[cfg(test)]
mod tests;
mod tree;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub(crate) use pages::Luck;
pub(crate) use process::SimulatedDisk;
pub(crate) use state::{Aim, Fault};
pub(crate) use system::System;

use crate::platform::disk::{Case, Kind, Sizes, SyncSite, parent_of};
use state::{BOOT_NS, Process, State};
use tree::{NodeId, Tree};

/// One computer. Its own methods act as a person or the hardware would, and meet no faults.
#[derive(Clone)]
pub(crate) struct Machine(Arc<Mutex<State>>);

impl Machine {
    pub fn new(seed: u64) -> Machine {
        Machine(Arc::new(Mutex::new(State::new(Tree::new(BOOT_NS), seed))))
    }

    /// Starts a process.
    pub fn process(&self) -> Arc<SimulatedDisk> {
        let mut state = self.state();
        state.processes.push(Process::default());
        Arc::new(SimulatedDisk { machine: self.clone(), process: state.processes.len() - 1 })
    }

    /// Starts another program's process, which the limits and the counts here do not concern.
    pub fn outsider(&self) -> Arc<SimulatedDisk> {
        let disk = self.process();
        self.state().processes[disk.process].is_outsider = true;
        disk
    }

    pub fn set_sizes(&self, sizes: Sizes) {
        self.state().sizes = sizes;
    }

    /// Kills every process and loses some of what was not synced. New processes can start at once.
    pub fn cut_power(&self) {
        self.state().cut_power();
    }

    /// What a power cut now could leave, as another machine. This one runs on.
    pub fn after_power_cut(&self, seed: u64) -> Machine {
        let own = self.state();
        let mut other = State::new(own.tree.clone(), seed);
        (other.uptime_ns, other.luck, other.sizes) = (own.uptime_ns, own.luck, own.sizes);
        (other.has_exchange, other.is_traced) = (own.has_exchange, own.is_traced);
        other.system = own.system;
        other.cut_power();
        Machine(Arc::new(Mutex::new(other)))
    }

    /// What `cp -r` would make of every file, folder and link, on another machine.
    pub fn copy(&self, seed: u64) -> Machine {
        let copy = Machine::new(seed);
        copy.state().tree.ignores_case = self.ignores_case();
        copy.behave_as(self.state().system);
        for (path, kind) in self.entries(Path::new("/")) {
            match kind {
                Kind::File => copy.write(&path, self.read(&path).expect("it was just listed")),
                Kind::Symlink => copy.symlink(&path, self.link(&path).expect("it was just listed")),
                _ => copy.make_folder(path),
            }
        }
        copy
    }

    pub fn power_cuts(&self) -> u64 {
        self.state().power_cuts
    }

    /// Fixes how much survives a power cut, which is otherwise drawn for each file.
    pub fn set_luck(&self, luck: Luck) {
        self.state().luck = Some(luck);
    }

    /// Limits the room for new names and for bytes that were neither written nor reserved before.
    pub fn set_room(&self, bytes: Option<usize>) {
        self.state().room = bytes;
    }

    /// Fails the next renames and exchanges.
    pub fn refuse_renames(&self, kind: ErrorKind, times: u32) {
        self.state().refused_renames = Some((kind, times));
    }

    pub fn remove_exchange(&self) {
        self.state().has_exchange = false;
    }

    pub fn behave_as(&self, system: System) {
        let mut state = self.state();
        state.system = system;
        state.has_exchange &= system.capabilities().exchange;
        state.tree.numbers_by_name = system == System::Fat;
    }

    /// From now on, any letter case finds a name. As on Linux, only a listing shows the stored one.
    pub fn ignore_case(&self) {
        self.state().tree.ignores_case = true;
    }

    pub fn ignores_case(&self) -> bool {
        self.state().tree.ignores_case
    }

    /// Has every writer expect others, and so share its syncs.
    pub fn crowd(&self) {
        self.state().is_crowded = true;
    }

    /// Makes a mount point, which cannot be renamed, replaced or removed. No rename crosses one.
    pub fn bind_mount(&self, path: impl AsRef<Path>) {
        let node = self.node(path.as_ref()).expect("only an existing file can be mounted");
        self.state().tree.nodes[node].is_mount_point = true;
    }

    /// From now on, the syncs of one site do nothing.
    pub fn leave_out(&self, site: SyncSite) {
        self.state().left_out.insert(site);
    }

    /// The syncs since the last call, in order.
    pub fn take_syncs(&self) -> Vec<SyncSite> {
        std::mem::take(&mut self.state().syncs)
    }

    pub fn times_synced(&self, site: SyncSite) -> usize {
        self.state().syncs.iter().filter(|done| **done == site).count()
    }

    pub fn failed_syncs(&self) -> u64 {
        self.state().failed_syncs
    }

    pub fn times_reached(&self, case: Case) -> u64 {
        self.state().cases.get(&case).map_or(0, |count| *count)
    }

    pub fn advance(&self, duration: Duration) {
        self.state().uptime_ns += duration.as_nanos() as i64;
    }

    /// Prints every operation from now on.
    pub fn trace(&self) {
        self.state().is_traced = true;
    }

    /// What `cat` would show.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<Vec<u8>> {
        let node = self.node(path.as_ref())?;
        Some(self.state().tree.nodes[node].pages.cached.clone())
    }

    /// Durably sets a file's bytes, in place, making the file and its directories if need be.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let (node, bytes) = (self.make(path.as_ref(), Kind::File), bytes.as_ref());
        let mut state = self.state();
        state.touch(node);
        let node = &mut state.tree.nodes[node];
        node.pages.set_len(0);
        node.pages.write(bytes, 0);
        node.pages.allocated = bytes.len();
        node.pages.sync();
        node.durable_stamps_ns = node.stamps_ns;
    }

    /// Dates a file later, as a file server whose clock is ahead does.
    pub fn postdate(&self, path: impl AsRef<Path>, by: Duration) {
        let (id, mut state) = (self.make(path.as_ref(), Kind::File), self.state());
        let later = state.stamp_ns() + by.as_nanos() as i64;
        state.tree.nodes[id].stamps_ns = (later, later);
    }

    pub fn symlink(&self, path: impl AsRef<Path>, target: impl Into<PathBuf>) {
        let node = self.make(path.as_ref(), Kind::Symlink);
        self.state().tree.nodes[node].target = target.into();
    }

    pub fn make_folder(&self, path: impl AsRef<Path>) {
        self.make(path.as_ref(), Kind::Directory);
    }

    /// What `readlink` would show.
    pub fn link(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let tree = &self.state().tree;
        let node = &tree.nodes[tree.find(path.as_ref()).ok()?.node?];
        (node.kind == Kind::Symlink).then(|| node.target.clone())
    }

    /// What `ls -A` would show.
    pub fn list(&self, directory: &Path) -> Vec<String> {
        let Some(id) = self.node(directory) else { return Vec::new() };
        self.state().tree.nodes[id].entries.keys().map(|name| name.display().to_string()).collect()
    }

    /// Every regular file under a directory, sorted.
    pub fn files(&self, directory: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = self.entries(directory.as_ref()).into_iter();
        entries.filter_map(|(path, kind)| (kind == Kind::File).then_some(path)).collect()
    }

    fn entries(&self, directory: &Path) -> Vec<(PathBuf, Kind)> {
        let mut unvisited =
            Vec::from_iter(self.node(directory).map(|id| (directory.to_owned(), id)));
        let (state, mut entries) = (self.state(), Vec::new());
        while let Some((path, id)) = unvisited.pop() {
            let node = &state.tree.nodes[id];
            unvisited.extend(node.entries.iter().map(|(name, &id)| (path.join(name), id)));
            entries.push((path, node.kind));
        }
        entries.sort_by(|one, other| one.0.as_os_str().cmp(other.0.as_os_str()));
        entries
    }

    fn node(&self, path: &Path) -> Option<NodeId> {
        self.state().tree.resolve(path).ok()?.node
    }

    fn make(&self, path: &Path, kind: Kind) -> NodeId {
        if let Some(node) = self.node(path) {
            return node;
        }
        self.make(parent_of(path), Kind::Directory);
        let state = &mut *self.state();
        let slot = state.tree.resolve(path).expect("its directory was just made").slot;
        let (directory, node) = (slot.0, state.tree.add(kind, state.stamp_ns()));
        state.tree.change_names(vec![(slot, Some(node))], state.stamp_ns());
        state.tree.sync_directory(directory);
        node
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}
