//! Large new content, written to a temporary file beside its target. This needs no lock.
//!
//! A list under `spool/` names the staged files, so that a checkpoint can remove those that a
//! dead process left.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Folder;
use super::fingerprint::hash_ends;
use super::spool::Spool;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::journal::Fingerprint;
use crate::platform::disk::{File, Open, Stat, SyncSite, is_temporary, parent_of, temporary_named};
use crate::platform::mutex::Mutex;

/// Ends the name of a spool that lists staged files, one path a line. A path inside the data
/// directory is relative to it, so that a copy of a crashed store leaves the original's files alone.
pub(super) const LIST_SUFFIX: &str = ".staged";

/// Makes the staged files of one commit. Clones share its list, which is made when first needed.
#[derive(Clone, Default)]
pub(crate) struct Staging(Arc<Mutex<Option<Arc<Mutex<Spool>>>>>);

/// A temporary file with a target's next content. Dropping it removes the file, unless a
/// commit has taken it.
pub(crate) struct StagedFile {
    folder: Folder,
    list: Arc<Mutex<Spool>>,
    path: PathBuf,
    /// Closed by each sync, since a commit may stage more files than may be open.
    file: Option<Box<dyn File>>,
    len: u64,
    crc: crc32fast::Hasher,
    is_kept: bool,
    /// The file that it is to replace.
    replaced: Option<Box<Stat>>,
}

impl Staging {
    /// Starts an empty file beside `target`, which is a path without a symlink at its end.
    pub fn begin(&mut self, folder: &Folder, target: &Path) -> Result<StagedFile> {
        let disk = folder.disk();
        let mut made = self.0.lock();
        let list = match &*made {
            Some(list) => list.clone(),
            None => made.insert(Mutex::new(Spool::create(folder, LIST_SUFFIX)?).into()).clone(),
        };
        let name = temporary_named(&format!("{:032x}-{}", list.lock().id, disk.random() as u64));
        let path = target.with_file_name(name);
        let under_real = || path.strip_prefix(disk.canonicalize(&folder.path).ok()?).ok();
        let listed = path.strip_prefix(&folder.path).ok().or_else(under_real).unwrap_or(&path);
        list.lock().add(format!("{}\n", listed.display()).as_bytes())?;
        disk.create_dirs(parent_of(&path))?;
        let file = Some(disk.open(&path, Open::CreateNew).or_cannot("write", target)?);
        let (folder, crc) = (folder.clone(), Default::default());
        Ok(StagedFile { folder, list, path, file, len: 0, crc, is_kept: false, replaced: None })
    }
}

impl StagedFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn crc(&self) -> u32 {
        self.crc.clone().finalize()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let offset = self.len;
        self.file()?.write_at(bytes, offset).or_cannot("write", &self.path)?;
        self.crc.update(bytes);
        self.len += bytes.len() as u64;
        Ok(())
    }

    pub fn copy_from(&mut self, file: &dyn File, range: Range<u64>, path: &Path) -> Result<()> {
        file.each_chunk(range, path, |chunk| self.write(chunk))
    }

    /// Sets the modification time. Call it after the last write, which would change the time again.
    pub fn set_modified(&mut self, time_ns: i64) -> Result<()> {
        self.file()?.set_modified(time_ns).or_cannot("set the time of", &self.path)
    }

    /// Takes the access and attributes of the file that it is to replace, which must be writable.
    pub fn replace(&mut self, path: &Path) -> Result<()> {
        let Some(stat) = self.folder.disk().stat_if_present(path)? else { return Ok(()) };
        if stat.mode & 0o222 == 0 {
            return Err(Error::new(Code::Io, "the file is read-only")
                .with_path(path)
                .with_hint("make it writable, or change it where it is managed"));
        }
        self.replaced = Some(Box::new(stat));
        self.file()?
            .imitate_file(path, &stat)
            .or_cannot("keep the owner, access and attributes of", path)?;
        self.sync()
    }

    pub(super) fn replaced(&self) -> Option<&Stat> {
        self.replaced.as_deref()
    }

    /// Takes the access and attributes of the file that it is a copy of, or else stays private.
    pub fn resemble(&mut self, path: &Path) -> Result<()> {
        let Some(stat) = self.folder.disk().stat_if_present(path)? else { return Ok(()) };
        let _ = self.file()?.imitate_file(path, &Stat { mode: stat.mode | 0o200, ..stat });
        self.sync()
    }

    /// Makes the bytes so far durable, and closes the file until the next write.
    pub fn sync(&mut self) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        file.sync(SyncSite::StagedFile).or_cannot("write", &self.path)
    }

    pub(super) fn fingerprint(&self) -> Result<Fingerprint> {
        let file = self.folder.disk().open(&self.path, Open::Read).or_cannot("read", &self.path)?;
        Ok(Fingerprint {
            len: self.len,
            hash: hash_ends(&*file, self.len, &self.path)?,
            is_log: true,
        })
    }

    /// Sets whether recovery may need the file. If so, dropping this value does not remove it.
    pub(super) fn keep(&mut self, is_needed: bool) {
        self.is_kept = is_needed;
        self.list.lock().keep(is_needed);
    }

    fn file(&mut self) -> Result<&dyn File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                self.folder.disk().open(&self.path, Open::Write).or_cannot("write", &self.path)?
            }
        };
        Ok(&**self.file.insert(file))
    }
}

/// Each `io::Error` wraps a statekeep `Error`, which the caller can downcast to.
impl io::Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        StagedFile::write(self, bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        self.file = None;
        if !self.is_kept && self.folder.disk().remove_if_present(&self.path).is_err() {
            self.list.lock().keep(true);
        }
    }
}

/// Whether the name is that of a staged file, or of a file that waits between the stages of a plan.
pub(crate) fn is_staged(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_temporary(&name) && name.bytes().skip(1).take_while(u8::is_ascii_hexdigit).count() == 32
}

impl Folder {
    /// Whether the list that names a staged file still exists. Lists are not synced, so a power cut
    /// can leave a staged file without one.
    pub fn lists_staged(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let list = self.own(&format!("spool/{}{LIST_SUFFIX}", name.get(1..33).unwrap_or_default()));
        !matches!(self.disk().stat_if_present(&list), Ok(None))
    }
}

/// Removes the files in an abandoned list.
pub(super) fn remove_listed(folder: &Folder, list_name: &str, list: &Path) -> Result<()> {
    let Some(id) = list_name.strip_suffix(LIST_SUFFIX) else { return Ok(()) };
    let Some(content) = folder.disk().read(list, u64::MAX)? else { return Ok(()) };
    for path in String::from_utf8_lossy(&content.bytes).lines().map(Path::new) {
        // The store may have come from a stranger, so the list is trusted only to name its
        // own staged files.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let number = name.strip_prefix(&format!(".{id}-")).and_then(|rest| rest.split('.').next());
        if number.is_some_and(|number| name == temporary_named(&format!("{id}-{number}"))) {
            folder.disk().remove_if_present(&folder.path.join(path))?;
        }
    }
    Ok(())
}
