//! A document that belongs to no store: a file on its own, or a layer outside the data directory.
//!
//! It is written like a secret document: without a journal, and under a lock on its folder.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Document;
use super::drafts::{Drafts, Opened};
use super::handle::Handle;
use crate::app::App;
use crate::engine::SecretFile;
use crate::error::{Code, Error, IoContext, Result};
use crate::platform::disk::parent_of;
use crate::store::Store;
use crate::text::Format;
use crate::warning::Warning;

/// How often to make a folder again that other writers keep removing.
const LOCK_ATTEMPTS: u32 = 20;

thread_local! {
    /// The folders whose lock this thread holds, through any handle. Waiting for one of them
    /// would deadlock.
    static HELD: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
}

/// Lasts while this thread writes a file in the folder that was last added to `HELD`.
struct Writing;

impl Writing {
    fn is_under_way(folder: &Path) -> bool {
        HELD.try_with(|held| held.borrow().iter().any(|it| it == folder)).unwrap_or(false)
    }

    fn begin(folder: &Path) -> Result<Writing> {
        if Writing::is_under_way(folder) {
            let message = "a file was written inside the update of one in the same folder";
            return Err(Error::new(Code::Usage, message)
                .with_hint("finish one write before starting the next"));
        }
        let _ = HELD.try_with(|held| held.borrow_mut().push(folder.to_owned()));
        Ok(Writing)
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        let _ = HELD.try_with(|held| held.borrow_mut().pop());
    }
}

impl App {
    /// The file at exactly `path`, as a document that needs no store.
    ///
    /// A write is locked against other statekeep writers, atomic and durable, and leaves nothing
    /// beside the file. There is no history, quarantine or transaction. So a damaged file is
    /// replaced only by a handle from [`Document::if_revision`], which shows that it was seen.
    ///
    /// Fails with `invalid` if the path is empty, or has a variable that no shell has expanded.
    ///
    /// ```
    /// # let sandbox = statekeep::Sandbox::new()?;
    /// # let app = sandbox.app(statekeep::App::new("myapp")?);
    /// let tool = app.standalone::<serde_json::Value>("~/.tool.json")?;
    /// tool.set("servers.notes.command", "myapp")?;
    /// # Ok::<(), statekeep::Error>(())
    /// ```
    pub fn standalone<T>(&self, path: impl AsRef<Path>) -> Result<Document<T>> {
        let given = path.as_ref();
        if given.as_os_str().is_empty() || given.to_string_lossy().ends_with(['/', '\\']) {
            return Err(Error::invalid(format!("the path {given:?} names no file"))
                .with_hint("give the file's path, with its ending"));
        }
        let path = self.host().absolute(given)?;
        self.check_path_is_expanded("the path", given, &path)?;
        if let Some(other) = self.file_with_ending_added(&path) {
            let message = format!("there is no {given:?}, and a standalone path gets no ending");
            let warning = Warning::new("ambiguous_name", message).with_path(other);
            self.warnings().emit(warning.with_hint("if this file is meant, give its name in full"));
        }
        Handle::standalone(self, path, true).map(Document::over)
    }

    /// Runs `work` under the lock that a standalone file's writers take. Calls may nest.
    ///
    /// It is for the packages' drop-ins, whose files may be encrypted or in any format.
    #[doc(hidden)]
    pub fn lock_standalone<R>(&self, path: &Path, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let handle = Handle::standalone(self, self.host().absolute(path)?, true)?;
        let real = handle.real_path()?;
        if Writing::is_under_way(parent_of(&real)) {
            return work();
        }
        handle.with_folder_locked(&real, |_| work())
    }

    /// Durably replaces a file, inside [`App::lock_standalone`]. `last_check` can call that off.
    ///
    /// With `is_private`, a new file is its owner's alone on Windows too.
    #[doc(hidden)]
    pub fn replace_standalone(
        &self,
        path: &Path,
        bytes: &[u8],
        is_private: bool,
        last_check: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let store = Store::detached(self, parent_of(path), true);
        store.folder().replace_alone(path, bytes, is_private, last_check)
    }

    /// What a missing `path` would mean as the name of a document in a store.
    fn file_with_ending_added(&self, path: &Path) -> Option<PathBuf> {
        let exists = |path: &PathBuf| self.disk().stat(path).is_ok();
        let mut others =
            Format::ENDINGS.iter().map(|(ending, _)| path.with_added_extension(ending));
        self.disk().stat(path).is_err().then(|| others.find(exists)).flatten()
    }
}

impl<T> Document<T> {
    /// Whether the file belongs to no store, as one from [`App::standalone`] or an outside
    /// [layer](Self::layer) does.
    #[doc(hidden)]
    pub fn is_standalone(&self) -> bool {
        self.handle.is_standalone
    }
}

impl Handle {
    /// Refuses what needs a store: a transaction, a rename or a copy.
    pub(super) fn check_in_store(&self) -> Result<()> {
        if !self.is_standalone {
            return Ok(());
        }
        Err(self
            .error(Code::Invalid, "a file outside the store has no transactions, renames or copies")
            .with_hint("read and write it on its own"))
    }

    pub(super) fn write_standalone<R>(
        &self,
        work: impl FnOnce(&mut Drafts) -> Result<R>,
    ) -> Result<R> {
        self.store.check_writable()?;
        self.check_guard()?;
        self.with_folder_locked(&self.real_path()?, |file| {
            let mut drafts = Drafts::default();
            work(&mut drafts).and_then(|done| self.save(file, drafts.open(self)?).map(|()| done))
        })
    }

    fn real_path(&self) -> Result<PathBuf> {
        Ok(self.store.app().real_path(&self.store.disk().follow_links(&self.path)?))
    }

    fn with_folder_locked<R>(
        &self,
        real: &Path,
        work: impl FnOnce(&SecretFile) -> Result<R>,
    ) -> Result<R> {
        let (disk, folder) = (self.store.disk(), parent_of(real));
        let _writing = Writing::begin(folder).map_err(|error| self.blame(error))?;
        let _commits = self.store.lock_store_around(real)?;
        let missing = folder.ancestors().take_while(|step| disk.stat(step).is_err());
        let made: Vec<PathBuf> = missing.map(Path::to_owned).collect();
        let file = self.lock_folder(folder)?;
        let result = work(&file);
        // Remove the folders that were made for this write. If the file was written, they are not
        // empty, so they stay.
        let _ = made.iter().try_for_each(|step| disk.remove_dir(step));
        result
    }

    /// Creates and locks the folder. Another writer may remove an empty folder that it made, which
    /// voids a lock on it, so this retries.
    fn lock_folder(&self, folder: &Path) -> Result<SecretFile<'_>> {
        let disk = self.store.disk();
        let inode = || Ok(disk.stat(folder).or_cannot("look at", folder)?.signature.inode);
        let attempt = || -> Result<Option<SecretFile>> {
            let before = disk.create_dirs(folder).and_then(|()| inode())?;
            let file = self.store.folder().lock_secret(&self.path)?;
            Ok((inode()? == before).then_some(file))
        };
        for _ in 1..LOCK_ATTEMPTS {
            match attempt() {
                Ok(Some(file)) => return Ok(file),
                Err(error) if error.io_kind() != Some(ErrorKind::NotFound) => return Err(error),
                _ => {}
            }
        }
        attempt()?.ok_or_else(|| {
            self.error(Code::Conflict, "another program keeps replacing the file's folder")
                .with_hint("try again")
        })
    }

    fn save(&self, file: &SecretFile, opened: &mut Opened) -> Result<()> {
        if opened.draft.is_changed()? {
            opened.draft.validate(self)?;
            if let Some((_, damage)) = opened.draft.damage() {
                if !opened.draft.found.stored.is_blank() && !self.expects_revision() {
                    return Err(damage.clone().with_hint(
                        "no copy would be kept of this file, so mend it in an editor, or delete it",
                    ));
                }
                self.store.disk().check_not_being_saved(std::slice::from_ref(&self.path))?;
            }
            self.replace_alone(file, opened)?;
        }
        opened.finish();
        Ok(())
    }
}
