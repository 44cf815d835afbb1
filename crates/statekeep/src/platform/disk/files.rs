//! Reading files and making directories, on any disk.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Disk, File, Kind, Open, Signature, Stat, SyncSite, nanoseconds};
use crate::error::{Code, Error, IoContext, Result};

const MAX_LINK_HOPS: usize = 40;
const CHUNK_BYTES: u64 = 256 << 10;
/// About one tick of the kernel's coarse clock, within which timestamps could not reveal an edit.
const COARSE_TICK_NS: i64 = 2_000_000;

/// A file's bytes at one moment.
#[derive(Clone)]
pub(crate) struct Content {
    pub bytes: Arc<Vec<u8>>,
    /// Taken before the bytes were read, so that a change during the read shows later.
    pub stat: Stat,
    pub read_at_ns: i64,
}

impl Content {
    /// Whether a file with this signature is sure to hold these bytes still.
    ///
    /// Timestamps advance in ticks, so a file that was read within a tick of its last change
    /// could have changed again unseen.
    pub fn is_current(&self, signature: &Signature) -> bool {
        self.stat.signature == *signature && signature.is_settled_at(self.read_at_ns)
    }
}

impl Signature {
    /// The longest that the file's timestamps may stand still while it changes.
    pub fn tick(&self) -> Duration {
        Duration::from_millis(if self.changed_ns % 1_000_000_000 == 0 { 2000 } else { 20 })
    }

    /// Whether any change after this time would show in the signature.
    pub fn is_settled_at(&self, time_ns: i64) -> bool {
        time_ns.saturating_sub(self.changed_ns) > self.tick().as_nanos() as i64
    }
}

pub(crate) fn parent_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent.as_os_str().is_empty() => Path::new("."),
        Some(parent) => parent,
        None => path,
    }
}

pub(crate) fn directories_up_to<'a>(
    path: &'a Path,
    top: &'a Path,
) -> impl Iterator<Item = &'a Path> {
    let steps = parent_of(path).ancestors().enumerate();
    steps
        .take_while(move |(index, step)| *index == 0 || step.starts_with(top))
        .map(|(_, step)| step)
}

impl dyn File + '_ {
    /// Passes on a range piece by piece. A file that ends early is an error.
    pub fn each_chunk(
        &self,
        range: std::ops::Range<u64>,
        path: &Path,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = vec![0; range.end.saturating_sub(range.start).min(CHUNK_BYTES) as usize];
        for offset in range.clone().step_by(CHUNK_BYTES as usize) {
            let chunk = &mut buffer[..(range.end - offset).min(CHUNK_BYTES) as usize];
            if self.read_at(chunk, offset).or_cannot("read", path)? < chunk.len() {
                return Err(Error::io("read", path, ErrorKind::UnexpectedEof.into()));
            }
            take(chunk)?;
        }
        Ok(())
    }

    /// Writes a range over itself, since a failed sync may have left it in memory only.
    pub fn write_again(&self, range: std::ops::Range<u64>, path: &Path) -> Result<()> {
        let mut offset = range.start;
        self.each_chunk(range, path, |chunk| {
            offset += chunk.len() as u64;
            self.write_at(chunk, offset - chunk.len() as u64).or_cannot("write", path)
        })
    }

    /// Reads from `offset` on. Each `io::Error` wraps a statekeep `Error`, so that a caller can
    /// tell a failed read from a decoder's error.
    pub fn reader(&self, offset: u64) -> impl io::Read {
        Reader { file: self, offset }
    }

    /// Carries a CRC-32 on over a range.
    pub fn crc(&self, so_far: u32, range: std::ops::Range<u64>, path: &Path) -> Result<u32> {
        let mut hasher = crc32fast::Hasher::new_with_initial(so_far);
        self.each_chunk(range, path, |chunk| {
            hasher.update(chunk);
            Ok(())
        })?;
        Ok(hasher.finalize())
    }
}

struct Reader<'a> {
    file: &'a dyn File,
    offset: u64,
}

impl io::Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read_at(buffer, self.offset).or_cannot("read", Path::new(""));
        read.map_err(io::Error::other).inspect(|count| self.offset += *count as u64)
    }
}

impl dyn Disk + '_ {
    pub fn stat_if_present(&self, path: &Path) -> Result<Option<Stat>> {
        self.stat(path).if_present("look at the file", path)
    }

    /// Whether a write that follows one at this time had better not ask for timestamps.
    ///
    /// Since Linux 6.13, asking for them makes the file's next change take a finer timestamp, and
    /// every other file that is then written takes a new one too. So each commit would dirty the
    /// journal's inode, and sync it.
    pub fn skips_timestamps_since(&self, time_ns: i64) -> bool {
        self.capabilities().costly_timestamps
            && (0..COARSE_TICK_NS).contains(&nanoseconds(self.now()).saturating_sub(time_ns))
    }

    pub fn stat_untimed_if_present(&self, path: &Path) -> Result<Option<Stat>> {
        self.stat_untimed(path).if_present("look at the file", path)
    }

    /// Reads a whole regular file, or gives `None` if it is missing.
    pub fn read(&self, path: &Path, limit: u64) -> Result<Option<Content>> {
        let Some(file) = self.open_regular(path, Open::Read)? else { return Ok(None) };
        self.read_open(&*file, path, limit).map(Some)
    }

    /// The file's untimed `stat`, if it is a regular file with exactly these bytes.
    pub fn stat_if_holds(&self, path: &Path, bytes: &[u8]) -> Result<Option<Stat>> {
        let fits = |it: &Stat| it.kind == Kind::File && it.signature.len == bytes.len() as u64;
        let Some(stat) = self.stat_untimed_if_present(path)?.filter(fits) else { return Ok(None) };
        let Some(file) = self.open(path, Open::Read).if_present("open", path)? else {
            return Ok(None);
        };
        let mut found = vec![0; bytes.len() + 1];
        let len = file.read_at(&mut found, 0).or_cannot("read", path)?;
        Ok((found[..len] == *bytes).then_some(stat))
    }

    /// Opens a regular file. Opening a pipe would wait for ever, so anything else is an error.
    pub fn open_regular(&self, path: &Path, how: Open) -> Result<Option<Box<dyn File>>> {
        match self.stat_untimed_if_present(path)? {
            None => Ok(None),
            Some(stat) if stat.kind == Kind::File => self.open(path, how).if_present("open", path),
            Some(_) => Err(Error::new(Code::Io, "not a regular file")
                .with_path(path)
                .with_hint("move it away, or use another name")),
        }
    }

    /// Gives `None` for what is no regular file, and so needs no sync.
    pub fn open_to_sync(&self, path: &Path) -> Result<Option<Box<dyn File>>> {
        let Some(stat) = self.stat_if_present(path)?.filter(|stat| stat.kind == Kind::File) else {
            return Ok(None);
        };
        let opened = if self.capabilities().syncs_read_only_files {
            self.open(path, Open::Read)
        } else if stat.mode & 0o200 == 0 {
            // Make the file writable just long enough to open it. The handle stays
            // writable afterwards.
            self.set_mode(path, stat.mode | 0o200).and_then(|()| {
                let opened = self.open(path, Open::Write);
                self.set_mode(path, stat.mode).and(opened)
            })
        } else {
            self.open(path, Open::Write)
        };
        opened.if_present("open", path)
    }

    /// Reads all of a file or a pipe that was just opened.
    pub fn read_open(&self, file: &dyn File, path: &Path, limit: u64) -> Result<Content> {
        let too_large = || {
            Error::new(Code::TooLarge, format!("the file is larger than {} MiB", limit >> 20))
                .with_path(path)
                .with_hint("check that this is the right file, or split it")
        };
        let read_at_ns = nanoseconds(self.now());
        let stat = file.stat().or_cannot("read", path)?;
        if stat.signature.len > limit {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(stat.signature.len as usize + 1);
        file.read_up_to(limit.saturating_add(1), &mut bytes).or_cannot("read", path)?;
        if bytes.len() as u64 > limit {
            return Err(too_large());
        }
        Ok(Content { bytes: Arc::new(bytes), stat, read_at_ns })
    }

    /// The file that a write to `path` must change, so that symlinks stay. It need not exist.
    pub fn follow_links(&self, path: &Path) -> Result<PathBuf> {
        let mut target = path.to_owned();
        for _ in 0..MAX_LINK_HOPS {
            match self.read_link(&target).or_cannot("follow the link", &target)? {
                Some(next) => target = parent_of(&target).join(next),
                None => return Ok(target),
            }
        }
        Err(Error::new(Code::Io, "the symlinks form a loop")
            .with_path(path)
            .with_hint("point the link at a file"))
    }

    /// Makes a directory and its missing parents, durably.
    pub fn create_dirs(&self, path: &Path) -> Result<()> {
        let missing = path.ancestors().take_while(|step| self.stat(step).is_err());
        let missing: Vec<_> = missing.filter(|step| !step.as_os_str().is_empty()).collect();
        for step in missing.into_iter().rev() {
            match self.create_dir(step) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => made.or_cannot("create the folder", step)?,
            }
            let parent = parent_of(step);
            self.sync_dir(parent, SyncSite::NewDirectory).or_cannot("sync the folder", parent)?;
        }
        Ok(())
    }

    /// Syncs each directory from the one that holds `path` up to `top`, or just the first if
    /// `path` lies elsewhere.
    pub fn sync_entries_up_to(&self, path: &Path, top: &Path, site: SyncSite) -> Result<()> {
        directories_up_to(path, top)
            .try_for_each(|step| self.sync_dir(step, site).or_cannot("sync the folder", step))
    }

    /// Opens a file that may be lost in a power cut, making its directory without a sync.
    pub fn open_disposable(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        match self.open(path, how) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let missing = parent_of(path).ancestors().take_while(|up| self.stat(up).is_err());
                for step in missing.collect::<Vec<_>>().into_iter().rev() {
                    match self.create_dir(step) {
                        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                            return Err(error);
                        }
                        _ => {}
                    }
                }
                self.open(path, how)
            }
            opened => opened,
        }
    }

    /// A directory's entries whose names are text, sorted. A missing directory has none.
    pub fn entries(&self, directory: &Path) -> Result<Vec<(String, Kind)>> {
        self.entries_noting(directory, |_, _| {})
    }

    /// As `entries`, and gives `not_text` each entry that is left out.
    pub fn entries_noting(
        &self,
        directory: &Path,
        mut not_text: impl FnMut(OsString, Kind),
    ) -> Result<Vec<(String, Kind)>> {
        let listed = self.list(directory).if_present("list the folder", directory)?;
        let mut entries: Vec<_> = (listed.into_iter().flatten())
            .filter_map(|(name, kind)| {
                Some((name.into_string().map_err(|name| not_text(name, kind)).ok()?, kind))
            })
            .collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    pub fn remove_if_present(&self, path: &Path) -> Result<bool> {
        Ok(self.remove_file(path).if_present("remove", path)?.is_some())
    }

    /// Removes a directory and all that is in it, following no symlink inside it.
    pub fn remove_tree(&self, directory: &Path) -> Result<()> {
        if self.read_link(directory).or_cannot("remove", directory)?.is_some() {
            return self.remove_if_present(directory).map(drop);
        }
        if self.stat(directory).is_ok_and(|stat| stat.mode & 0o700 != 0o700) {
            // A folder under `replaced` may be read-only. If this fails, removing its entries fails
            // and reports it.
            let _ = self.set_mode(directory, 0o700);
        }
        let listed = self.list(directory).if_present("list the folder", directory)?;
        for (name, kind) in listed.into_iter().flatten() {
            match kind {
                Kind::Directory => self.remove_tree(&directory.join(name))?,
                _ => drop(self.remove_if_present(&directory.join(name))?),
            }
        }
        self.remove_dir(directory).if_present("remove the folder", directory).map(drop)
    }
}
