//! An open file of a simulated process.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::process::{Effect, SimulatedDisk};
use super::state::{Aim, Handle, State};
use super::system::System;
use super::tree::NodeId;
use crate::platform::disk::{File, Kind, LockMode, Open, Stat, SyncSite};

#[derive(Debug)]
pub(super) struct SimulatedFile {
    disk: SimulatedDisk,
    handle: u64,
    node: NodeId,
    /// The name that it was opened by, for traces.
    path: PathBuf,
    how: Open,
    position: AtomicU64,
}

impl SimulatedFile {
    pub fn open(
        disk: &SimulatedDisk,
        state: &mut State,
        node: NodeId,
        path: &Path,
        how: Open,
    ) -> Box<dyn File> {
        state.handles_opened += 1;
        let handle = state.handles_opened;
        state.handles.insert(
            handle,
            Handle { process: disk.process, node, is_writable: how != Open::Read, lock: None },
        );
        state.tree.hold(node);
        let (disk, path) = (disk.clone(), path.to_owned());
        Box::new(SimulatedFile { disk, handle, node, path, how, position: AtomicU64::new(0) })
    }

    fn read<T>(&self, offset: u64, take: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        self.disk.operate(
            Effect::Looks,
            format_args!("read {:?} at {offset}", self.path),
            |state| {
                let node = &state.tree.nodes[self.node];
                if node.kind == Kind::Directory {
                    return Err(ErrorKind::IsADirectory.into());
                }
                Ok(take(node.pages.cached.get(offset as usize..).unwrap_or_default()))
            },
        )
    }

    fn check_writable(&self) -> io::Result<()> {
        match self.how {
            Open::Read => Err(io::Error::other("the file is not open for writing")),
            _ => Ok(()),
        }
    }

    fn write(&self, bytes: &[u8], offset: Option<u64>) -> io::Result<()> {
        self.check_writable()?;
        assert_eq!(offset.is_none(), self.how == Open::Append, "{:?} is open wrongly", self.path);
        let write = |state: &mut State, bytes: &[u8]| {
            let end = state.tree.nodes[self.node].pages.cached.len();
            state.write(self.node, bytes, offset.map_or(end, |offset| offset as usize))
        };
        self.disk.operate_or_fail(
            Effect::Changes,
            format_args!("write {:?}, {} bytes at {offset:?}", self.path, bytes.len()),
            |state| write(state, bytes),
            |state| {
                let written = state.random.usize(..=bytes.len()) * usize::from(state.random.bool());
                let _ = write(state, &bytes[..written]);
            },
        )
    }
}

impl File for SimulatedFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.read(offset, |bytes| {
            let count = bytes.len().min(buffer.len());
            buffer[..count].copy_from_slice(&bytes[..count]);
            count
        })
    }

    fn read_up_to(&self, limit: u64, into: &mut Vec<u8>) -> io::Result<()> {
        self.read(self.position.load(Relaxed), |bytes| {
            let count = limit.min(bytes.len() as u64);
            into.extend_from_slice(&bytes[..count as usize]);
            self.position.fetch_add(count, Relaxed);
        })
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write(bytes, Some(offset))
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.write(bytes, None)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.check_writable()?;
        self.disk.operate(Effect::Changes, format_args!("cut {:?} to {len}", self.path), |state| {
            state.tree.nodes[self.node].pages.set_len(len as usize);
            state.touch(self.node);
            Ok(())
        })
    }

    fn set_modified(&self, time_ns: i64) -> io::Result<()> {
        self.check_writable()?;
        self.disk.operate(Effect::Changes, format_args!("set time of {:?}", self.path), |state| {
            state.touch(self.node);
            state.tree.nodes[self.node].stamps_ns.0 = time_ns;
            Ok(())
        })
    }

    fn reserve(&self, offset: u64, len: u64) -> io::Result<()> {
        self.check_writable()?;
        self.disk.operate(Effect::Changes, format_args!("reserve in {:?}", self.path), |state| {
            state.allocate(self.node, (offset + len) as usize)?;
            state.touch(self.node);
            Ok(())
        })
    }

    fn sync(&self, site: SyncSite) -> io::Result<()> {
        if !self.disk.machine.state().system.capabilities().syncs_read_only_files {
            self.check_writable()?;
        }
        self.disk.bring_fault_forward(Aim::Sync(site));
        self.disk.operate_or_fail(
            Effect::Syncs,
            format_args!("sync {:?} {site:?}", self.path),
            |state| {
                if state.begin_sync(site) {
                    let node = &mut state.tree.nodes[self.node];
                    node.pages.sync();
                    node.durable_stamps_ns = node.stamps_ns;
                    // The only way to sync a directory here, and only a new file is sure to do it.
                    if state.system == System::Fat && self.how == Open::Create {
                        let directory = state.tree.find(&self.path)?.slot.0;
                        state.tree.sync_directory(directory);
                    }
                }
                Ok(())
            },
            |state| state.tree.nodes[self.node].pages.fail_sync(&mut state.random),
        )
    }

    fn stat(&self) -> io::Result<Stat> {
        let label = format_args!("stat open {:?}", self.path);
        self.disk.operate(Effect::Looks, label, |state| Ok(state.tree.stat(self.node)))
    }

    fn has_stable_inode(&self) -> bool {
        !self.disk.machine.state().tree.numbers_by_name
    }

    fn imitate(&self, other: &Stat) -> io::Result<()> {
        self.disk.operate(Effect::Changes, format_args!("set owner of {:?}", self.path), |state| {
            let node = &mut state.tree.nodes[self.node];
            (node.mode, node.owner) = (other.mode, (other.user, other.group));
            Ok(())
        })
    }

    fn try_lock(&self, mode: LockMode) -> io::Result<bool> {
        self.disk.operate(Effect::Looks, format_args!("lock {:?} {mode:?}", self.path), |state| {
            let is_file = state.tree.nodes[self.node].kind == Kind::File;
            if state.system == System::Nfs && mode == LockMode::Exclusive && is_file {
                self.check_writable()?;
            }
            let is_free = (state.handles.iter())
                .filter(|&(&id, other)| id != self.handle && other.node == self.node)
                .filter_map(|(_, other)| other.lock)
                .all(|held| held == LockMode::Shared && mode == LockMode::Shared);
            // As with flock(2), a change of mode that fails has given up the old lock.
            state.handles.entry(self.handle).and_modify(|own| own.lock = is_free.then_some(mode));
            Ok(is_free)
        })
    }

    fn unlock(&self) -> io::Result<()> {
        let unlock = |state: &mut State| {
            state.handles.entry(self.handle).and_modify(|own| own.lock = None);
        };
        // No error of the disk's can keep a lock held.
        let label = format_args!("unlock {:?}", self.path);
        let whole = |state: &mut State| {
            unlock(state);
            Ok(())
        };
        self.disk.operate_or_fail(Effect::Looks, label, whole, unlock)
    }
}

impl Drop for SimulatedFile {
    fn drop(&mut self) {
        self.disk.machine.state().close(self.handle);
    }
}
