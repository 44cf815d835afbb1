//! All that the machine knows, and the faults that are waiting to happen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{self, ErrorKind};

use fastrand::Rng;

use super::pages::Luck;
use super::system::System;
use super::tree::{Lookup, NodeId, Tree};
use crate::platform::disk::{Case, HELD, LockMode, Sizes, SyncSite};

/// 2026-01-01, and a little, since whole seconds would suggest a filesystem with a coarse clock.
pub(super) const BOOT_NS: i64 = 1_767_225_600_000_000_123;
/// Files are stamped from a clock that advances in ticks, as on Linux.
const TICK_NS: i64 = 4_000_000;
const MAX_SCAN_NS: i64 = 50_000_000;
/// What a new name costs of the room that is left.
pub(super) const ENTRY_BYTES: usize = 64;

/// What can happen to a process at one of its disk operations.
pub(crate) enum Fault {
    /// The process dies. If it was writing, some of the bytes are written.
    Kill,
    /// As `Kill`, and then the power is cut.
    PowerCut,
    /// The operation fails. A write may have been partial, and a sync drops its pages.
    Error(ErrorKind),
    /// The first sync from then on fails and drops its pages. A retry succeeds.
    FailedSync,
    /// Something else runs just before the operation: another process, or a person's edit.
    Interruption(Box<dyn FnOnce() + Send>),
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Kill => f.write_str("a kill"),
            Fault::PowerCut => f.write_str("a power cut"),
            Fault::Error(kind) => kind.fmt(f),
            Fault::FailedSync => f.write_str("a failed sync"),
            Fault::Interruption(_) => f.write_str("an interruption"),
        }
    }
}

/// An operation that a fault drawn by its number would rarely meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aim {
    Exchange,
    Sync(SyncSite),
}

#[derive(Default)]
pub(super) struct Process {
    pub is_dead: bool,
    pub is_read_only: bool,
    pub is_outsider: bool,
    pub fails_next_sync: bool,
    pub aim: Option<Aim>,
    pub operations: u64,
    /// The operations that changed or synced something, or tried to.
    pub changes: Vec<u64>,
    pub faults: BTreeMap<u64, Fault>,
}

pub(super) struct Handle {
    pub process: usize,
    pub node: NodeId,
    pub is_writable: bool,
    pub lock: Option<LockMode>,
}

pub(super) struct State {
    pub tree: Tree,
    pub random: Rng,
    pub uptime_ns: i64,
    pub processes: Vec<Process>,
    pub handles: BTreeMap<u64, Handle>,
    pub handles_opened: u64,
    /// Bytes left, if there is a limit. Freed space does not return: other programs take it.
    pub room: Option<usize>,
    pub refused_renames: Option<(ErrorKind, u32)>,
    pub system: System,
    /// The uptime until which a scanner has each of these files to itself.
    scanned: BTreeMap<NodeId, i64>,
    /// A filesystem may lack what its platform has.
    pub has_exchange: bool,
    pub is_crowded: bool,
    pub boot_id: u128,
    pub sizes: Sizes,
    pub luck: Option<Luck>,
    pub left_out: BTreeSet<SyncSite>,
    pub syncs: Vec<SyncSite>,
    pub cases: BTreeMap<Case, u64>,
    pub power_cuts: u64,
    pub failed_syncs: u64,
    pub is_traced: bool,
}

impl State {
    pub fn new(tree: Tree, seed: u64) -> State {
        State {
            tree,
            random: Rng::with_seed(seed),
            uptime_ns: 0,
            processes: Vec::new(),
            handles: BTreeMap::new(),
            handles_opened: 0,
            room: None,
            refused_renames: None,
            system: System::default(),
            scanned: BTreeMap::new(),
            has_exchange: true,
            is_crowded: false,
            boot_id: u128::from(seed) << 64 | 1,
            sizes: Sizes::default(),
            luck: None,
            left_out: BTreeSet::new(),
            syncs: Vec::new(),
            cases: BTreeMap::new(),
            power_cuts: 0,
            failed_syncs: 0,
            is_traced: false,
        }
    }

    pub fn stamp_ns(&self) -> i64 {
        BOOT_NS + self.uptime_ns / TICK_NS * TICK_NS
    }

    pub fn kill(&mut self, process: usize) {
        self.processes[process].is_dead = true;
        self.processes[process].faults.clear();
        for (_, handle) in self.handles.extract_if(.., |_, handle| handle.process == process) {
            self.tree.release(handle.node);
        }
    }

    pub fn cut_power(&mut self) {
        for process in &mut self.processes {
            process.is_dead = true;
            process.faults.clear();
        }
        self.handles.clear();
        self.tree.cut_power(self.luck, &mut self.random);
        self.uptime_ns += 5_000_000_000;
        self.power_cuts += 1;
        self.boot_id = self.random.u128(..);
    }

    pub fn take_room(&mut self, bytes: usize) -> io::Result<()> {
        if let Some(room) = &mut self.room {
            *room = room.checked_sub(bytes).ok_or(ErrorKind::StorageFull)?;
        }
        Ok(())
    }

    pub fn allocate(&mut self, node: NodeId, end: usize) -> io::Result<()> {
        let allocated = self.tree.nodes[node].pages.allocated;
        self.take_room(end.saturating_sub(allocated))?;
        self.tree.nodes[node].pages.allocated = allocated.max(end);
        Ok(())
    }

    /// Writes as much as there is room for.
    pub fn write(&mut self, node: NodeId, bytes: &[u8], offset: usize) -> io::Result<()> {
        let allocated = self.tree.nodes[node].pages.allocated;
        let limit = self.room.map_or(usize::MAX, |room| allocated + room);
        let fitting = &bytes[..bytes.len().min(limit.saturating_sub(offset))];
        if !fitting.is_empty() {
            self.allocate(node, offset + fitting.len())?;
            self.tree.nodes[node].pages.write(fitting, offset);
            self.touch(node);
        }
        if fitting.len() < bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    pub fn touch(&mut self, node: NodeId) {
        self.tree.nodes[node].stamps_ns = (self.stamp_ns(), self.stamp_ns());
    }

    /// Runs `work` with room to spare and no sync left out, and counts none of its syncs.
    pub fn unhindered<T>(&mut self, work: impl FnOnce(&mut State) -> T) -> T {
        let (room, renames) = (self.room.take(), self.refused_renames.take());
        let (left_out, syncs) = (std::mem::take(&mut self.left_out), self.syncs.len());
        let result = work(self);
        (self.room, self.refused_renames, self.left_out) = (room, renames, left_out);
        self.syncs.truncate(syncs);
        result
    }

    /// Counts a sync, and says whether it is to take place.
    pub fn begin_sync(&mut self, site: SyncSite) -> bool {
        self.uptime_ns += 200_000;
        self.syncs.push(site);
        !self.left_out.contains(&site)
    }

    /// On Windows, a scanner sometimes takes a file that was written as it is closed.
    pub fn close(&mut self, handle: u64) {
        let Some(Handle { node, is_writable, .. }) = self.handles.remove(&handle) else { return };
        self.tree.release(node);
        if is_writable
            && self.system.is_windows()
            && !self.is_open(node)
            && self.random.u8(..4) == 0
        {
            self.scanned.insert(node, self.uptime_ns + self.random.i64(0..MAX_SCAN_NS));
        }
    }

    fn is_open(&self, node: NodeId) -> bool {
        self.handles.values().any(|handle| handle.node == node)
    }

    fn has_open_files(&self, directory: NodeId) -> bool {
        let mut entries = self.tree.nodes[directory].entries.values();
        entries.any(|id| self.is_open(*id) || self.has_open_files(*id))
    }

    /// A file that is being scanned cannot be opened, moved or removed.
    pub fn check_not_scanned(&self, node: NodeId) -> io::Result<()> {
        match self.scanned.get(&node) {
            Some(until) if self.uptime_ns < *until => Err(HELD.into()),
            _ => Ok(()),
        }
    }

    pub fn check_rename(&mut self, one: &Lookup, other: &Lookup) -> io::Result<()> {
        one.node.map_or(Ok(()), |node| self.check_not_scanned(node))?;
        let is_in_use = |node| {
            self.check_not_scanned(node).is_err()
                || self.system == System::Fat && self.is_open(node)
        };
        if other.node.is_some_and(is_in_use)
            || self.system.is_windows() && one.node.is_some_and(|node| self.has_open_files(node))
        {
            return Err(ErrorKind::PermissionDenied.into());
        }
        if one.node.into_iter().chain(other.node).any(|id| self.tree.nodes[id].is_mount_point) {
            return Err(ErrorKind::ResourceBusy.into());
        }
        if self.tree.mount_of(one) != self.tree.mount_of(other) {
            return Err(ErrorKind::CrossesDevices.into());
        }
        match &mut self.refused_renames {
            Some((kind, left @ 1..)) => {
                *left -= 1;
                Err((*kind).into())
            }
            _ => Ok(()),
        }
    }
}
