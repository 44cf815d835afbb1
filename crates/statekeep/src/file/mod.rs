//! Plain files: any file of a store that is no document and no log.

mod drafts;
mod listing;
mod transaction;

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use drafts::{Drafts, Next};
pub use listing::FileInfo;

use crate::app::App;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::name::FileName;
use crate::platform::disk::{File, Open};
use crate::store::history::{self, Cause, History};
use crate::store::{Expected, HistoryEntry, Resolved, Revision, Store, Written};

/// A secret file is written from memory, so that no copy of it is ever staged.
const MAX_SECRET_BYTES: u64 = 256 << 20;

/// One file of any content, such as `MEMORY.md` or an attachment.
///
/// Every write replaces the whole file, and is durable when it returns. One that fails changes
/// nothing, unless its code is `outcome_unknown`. Besides the errors of [`Store::transaction`], a
/// write fails with `invalid` if the name is that of a document or a log.
///
/// ```
/// # let sandbox = statekeep::Sandbox::new()?;
/// # let store = sandbox.app(statekeep::App::new("myapp")?).open()?;
/// let memory = store.file("MEMORY.md")?;
/// memory.put("# Notes\n")?;
/// assert_eq!(memory.get()?, b"# Notes\n");
/// # Ok::<(), statekeep::Error>(())
/// ```
#[derive(Clone)]
pub struct PlainFile {
    store: Store,
    name: FileName,
    path: PathBuf,
    expected: Expected,
}

/// A file's bytes, from [`PlainFile::read`]. Later writes through statekeep do not change them.
#[derive(Debug)]
pub struct FileReader {
    body: Body,
    offset: u64,
    size: u64,
}

#[derive(Debug)]
enum Body {
    Open(Box<dyn File>),
    /// On Windows a small file is read into memory, since an open handle could block the plain
    /// rename that replaces it.
    Read(Arc<Vec<u8>>),
}

impl Store {
    /// The file at `name`, which is its exact path under the data directory. It need not exist.
    ///
    /// Fails with `invalid` for a name that leads outside the data directory, or into `.git`.
    pub fn file(&self, name: &str) -> Result<PlainFile> {
        self.app().check_name_is_expanded(name)?;
        let name = FileName::plain(name)?;
        let path = self.folder().file(&name);
        Ok(PlainFile { store: self.clone(), name, path, expected: Expected::Anything })
    }
}

impl App {
    /// Fails as [`Store::file`] would, without a store being opened or created.
    #[doc(hidden)]
    pub fn check_file_name(&self, name: &str) -> Result<()> {
        self.check_name_is_expanded(name)?;
        FileName::plain(name).map(drop)
    }
}

impl PlainFile {
    /// The path under the data directory.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// Where the file is, or will be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file is kept out of transactions, history and data backups.
    pub fn is_secret(&self) -> bool {
        self.store
            .resolve(&self.name)
            .unwrap_or_else(|_| self.store.unresolved(&self.name))
            .is_secret
    }

    /// A handle whose writes fail with `conflict` unless the file is at `revision`.
    #[must_use]
    pub fn if_revision(&self, revision: Revision) -> PlainFile {
        PlainFile { expected: Expected::Revision(revision), ..self.clone() }
    }

    /// A handle whose writes fail with `conflict` if there is a file.
    #[must_use]
    pub fn if_absent(&self) -> PlainFile {
        PlainFile { expected: Expected::NoFile, ..self.clone() }
    }

    /// Whether there is a file. Fails with `purged` or `io`.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.open()?.is_some())
    }

    /// Opens the file, to read it in constant memory. Fails with `not_found`, `purged` or `io`.
    pub fn read(&self) -> Result<FileReader> {
        let file = self.open()?.ok_or_else(|| self.not_found())?;
        let size = file.stat().or_cannot("read", &self.path)?.signature.len;
        let disk = self.store.disk();
        if disk.capabilities().has_share_modes && size <= disk.sizes().inline as u64 {
            let bytes = disk.read_open(&*file, &self.path, u64::MAX)?.bytes;
            return Ok(FileReader { size: bytes.len() as u64, body: Body::Read(bytes), offset: 0 });
        }
        Ok(FileReader { body: Body::Open(file), offset: 0, size })
    }

    /// All of the file's bytes. Fails as [`read`](Self::read) does.
    pub fn get(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read()?.read_to_end(&mut bytes).or_cannot("read", &self.path).map(|_| bytes)
    }

    /// The hash of the file's bytes, which are all read for it. `None` if there is no file.
    pub fn revision(&self) -> Result<Option<Revision>> {
        self.open()?.map(|file| Revision::of_file(&*file, &self.path)).transpose()
    }

    /// Makes these bytes the file's content.
    pub fn put(&self, bytes: impl AsRef<[u8]>) -> Result<Written> {
        self.put_from(bytes.as_ref())
    }

    /// As [`put`](Self::put), for content of any size.
    ///
    /// It is written to disk before the store's lock is taken, so a slow source delays nobody.
    pub fn put_from(&self, source: impl Read) -> Result<Written> {
        let resolved = self.store.resolve(&self.name)?;
        self.check_plain(&resolved)?;
        if resolved.is_secret {
            let bytes = self.take(source, MAX_SECRET_BYTES + 1)?;
            if bytes.len() as u64 > MAX_SECRET_BYTES {
                return Err(Error::new(Code::TooLarge, "a secret file holds at most 256 MiB")
                    .with_path(&self.path)
                    .with_hint("give it a name that is not among the app's secrets"));
            }
            return self.write_secret(Some(&bytes));
        }
        self.store.check_takes_writes()?;
        let next = Next::from_reader(self, &resolved, &mut Default::default(), source)?;
        self.write(|drafts| drafts.put(self, next))
    }

    /// Removes the file, or only the symlink if it is one. Its history stays, so
    /// [`undo`](Self::undo) brings it back. Without a file, the result says that nothing changed.
    pub fn remove(&self) -> Result<Written> {
        let resolved = self.store.resolve(&self.name)?;
        self.check_plain(&resolved)?;
        if resolved.is_secret {
            self.write_secret(None)
        } else {
            self.store.freeing_space(|| self.write(|it| it.remove(self)))
        }
    }

    /// Gives the file, with its history, the name `to`.
    ///
    /// Fails with `not_found` if there is no file, `exists` if `to` is taken, and `invalid` for a
    /// symlink or a secret file.
    pub fn rename(&self, to: &str) -> Result<()> {
        let to = self.store.file(to)?;
        self.store.transaction(|tx| tx.rename_file(self, &to)).map(drop)
    }

    /// Copies the file to `to`, while other writers go on. It fails as [`rename`](Self::rename) does.
    pub fn copy(&self, to: &str) -> Result<()> {
        let to = self.store.file(to)?;
        // An unfinished commit may be about to remove a link of that name.
        self.store.before_read()?;
        let target = self.store.resolve(&to.name)?;
        self.check_joins(&*self.store.resolve(&self.name)?)?;
        to.check_plain(&target).and_then(|()| to.check_joins(&target))?;
        self.store.check_takes_writes()?;
        let file = self.open()?.ok_or_else(|| self.not_found())?;
        let copied = file.stat().or_cannot("read", &self.path)?.signature;
        let source = FileReader { body: Body::Open(file), offset: 0, size: copied.len };
        if target.is_link || to.exists()? {
            // The source may have just been renamed to it, so the lock decides which error is true.
            return to.write(|drafts| drafts.copy(self, &to)).map(drop);
        }
        let mut next = Next::from_reader(&to, &target, &mut Default::default(), source)?;
        next.resemble(&to, &target, &mut Default::default(), &self.path)?;
        let commit = |drafts: &mut Drafts| match drafts.found(self)? == Some(copied) {
            true => drafts.check_absent(&to).and_then(|()| drafts.put(&to, next)),
            // The source was changed, renamed or removed while it was being read.
            false => drafts.copy(self, &to),
        };
        to.write(commit).map(drop)
    }

    /// The last 50 revisions within 32 MiB, newest first. A secret file has none.
    pub fn history(&self) -> Result<Vec<HistoryEntry>> {
        let resolved = self.store.resolve(&self.name)?;
        self.store.before_read()?;
        History::of(&self.store, &resolved)?.map_or(Ok(Vec::new()), |history| history.entries())
    }

    /// Goes back one revision, as a new entry. Repeating it walks further back.
    ///
    /// Fails with `not_found` when there is nothing to go back to, or that revision was too large
    /// to be kept.
    pub fn undo(&self) -> Result<Written> {
        let resolved = self.store.resolve(&self.name)?;
        self.check_plain(&resolved)?;
        let nothing = || {
            Error::new(Code::NotFound, "there is nothing to undo")
                .with_path(&self.path)
                .with_hint("no history is kept of a secret file, a symlink, or content over 32 MiB")
        };
        if resolved.is_secret {
            return Err(nothing());
        }
        self.write(|drafts| {
            let now = drafts.revision(self)?;
            let history = History::of(&self.store, &resolved)?.ok_or_else(nothing)?;
            let (undo_to, bytes) = history.undo_target(now)?.ok_or_else(nothing)?;
            drafts.put(self, Next::Bytes(Arc::new(bytes)))?;
            drafts.set_cause(self, Cause::Undo(undo_to))
        })
    }

    fn open(&self) -> Result<Option<Box<dyn File>>> {
        if !self.store.resolve(&self.name)?.is_secret {
            self.store.before_read()?;
        }
        let open = || self.store.disk().open_regular(&self.path, Open::Read);
        match open()? {
            // A commit may have set the file aside just now, to give its name to the next one.
            None if self.store.disk().capabilities().has_share_modes => {
                self.store.before_read()?;
                open()
            }
            found => Ok(found),
        }
    }

    fn write(&self, work: impl FnOnce(&mut Drafts) -> Result<()>) -> Result<Written> {
        let committed = self.store.transaction(|tx| {
            let drafts = tx.participant::<Drafts>();
            work(drafts)?;
            Ok(Written {
                value: (),
                revision: drafts.revision(self)?,
                changed: drafts.is_changed(self)?,
            })
        });
        Ok(committed?.value)
    }

    fn write_secret(&self, bytes: Option<&[u8]>) -> Result<Written> {
        self.store.check_writable()?;
        let secret = self.store.folder().lock_secret(&self.path)?;
        let (before, revision) = (self.revision()?, bytes.map(Revision::of));
        self.expected.check("file", &self.path, || Ok(before))?;
        history::forget(&self.store, &self.store.resolve(&self.name)?.name)?;
        if before != revision {
            secret.write(bytes, || {
                self.store.disk().check_not_being_saved(std::slice::from_ref(&self.path))
            })?;
        }
        Ok(Written { value: (), revision, changed: before != revision })
    }

    fn take(&self, source: impl Read, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = source.take(limit).read_to_end(&mut bytes);
        read.or_cannot("read the content for", &self.path).map(|_| bytes)
    }

    /// Refuses to write a document or a log as bytes, which would bypass its rules.
    fn check_plain(&self, resolved: &Resolved) -> Result<()> {
        let root = self.store.real_dir();
        // Outside the store, a target is judged by its own name.
        let outside = || resolved.real.file_name().map(Path::new);
        let target = resolved.real.strip_prefix(&root).ok().or_else(outside).and_then(Path::to_str);
        let target = target.map(FileName::plain).transpose()?;
        let target = target.filter(|_| resolved.is_link || resolved.real.starts_with(&root));
        let contents = self.store.contents();
        let has_rules = |name: &&FileName| !contents.is_plain_file(name);
        let Some(name) = [&self.name].into_iter().chain(&target).find(has_rules) else {
            return Ok(());
        };
        let (kind, command) =
            if contents.is_document(name) { ("document", "doc") } else { ("log", "log") };
        Err(Error::invalid(format!("{name} is a {kind}, so it is not written as a plain file"))
            .with_path(&self.path)
            .with_hint(format!(
                "use the `{command}` commands, or list the name under \"files\" in the manifest"
            )))
    }

    fn check_joins(&self, resolved: &Resolved) -> Result<()> {
        if !resolved.is_secret {
            return Ok(());
        }
        Err(Error::invalid("a secret file cannot join a transaction, or be renamed or copied")
            .with_path(&self.path)
            .with_hint("write it on its own, so that its content stays out of the journal"))
    }

    fn not_found(&self) -> Error {
        Error::new(Code::NotFound, "there is no such file")
            .with_path(&self.path)
            .with_hint("`statekeep file list` shows the files")
    }
}

impl FileReader {
    /// The file's size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.size - self.offset).min(buffer.len() as u64) as usize;
        let count = match &self.body {
            Body::Open(file) => file.read_at(&mut buffer[..wanted], self.offset)?,
            Body::Read(bytes) => (&bytes[self.offset as usize..]).read(buffer)?,
        };
        if count < wanted {
            let message = "another program cut the file short while it was being read";
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, message));
        }
        self.offset += count as u64;
        Ok(count)
    }
}

impl fmt::Debug for PlainFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlainFile").field("path", &self.path).finish_non_exhaustive()
    }
}
