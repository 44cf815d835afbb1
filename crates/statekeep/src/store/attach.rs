//! Tying a handle to a directory, and noticing when its identity changes.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde_json::value::RawValue;

use super::identity::{check_assertion, check_id, mismatch};
use super::{FileWrite, Identity, Plan, Revision, Shared, State, Store, swap, upkeep};
use crate::app::{App, Contents, SecretFiles};
use crate::engine::{Engine, Folder};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::envelope;
use crate::platform::disk::{File, Open, Signature, nanoseconds};
use crate::platform::mutex::Mutex;

#[derive(Clone, Copy)]
pub(crate) enum Access<'a> {
    /// Creates and changes nothing, except for recovery and indexes.
    Inspect,
    /// Creates or adopts the store, unless the app asserts an id that it lacks.
    Open,
    /// As `Open`, and gives a new store this id, or the asserted one.
    Init(Option<&'a str>),
}

/// The identity as last read, and what follows from it.
pub(super) struct Known {
    pub identity: Option<Arc<Identity>>,
    signature: Option<Signature>,
    /// Holds the identity file open, so that its inode cannot be reused and an equal signature
    /// means the same file.
    _pinned: Option<Box<dyn File>>,
    /// The file is not held open, and was so new that a replacement could have the same signature.
    /// So it is read again next time.
    is_doubtful: bool,
    pub contents: Arc<Contents>,
    /// Made when first needed.
    pub secrets: Option<Arc<SecretFiles>>,
}

impl Known {
    pub fn of(contents: Arc<Contents>) -> Known {
        Known {
            identity: None,
            signature: None,
            _pinned: None,
            is_doubtful: false,
            contents,
            secrets: None,
        }
    }

    /// Every pattern that the store was ever given.
    pub fn secret_patterns(&self) -> Vec<String> {
        let mut patterns = self.contents.secret_patterns();
        patterns.extend(self.identity.iter().flat_map(|it| it.secrets.iter().cloned()));
        patterns.sort();
        patterns.dedup();
        patterns
    }
}

type IdentityFile = (Identity, Signature, Box<dyn File>);

impl Store {
    pub(crate) fn attach(app: &App, access: Access) -> Result<Store> {
        if app.is_service() {
            app.config_dir()?;
        }
        let folder = Folder::of(app)?;
        Store::check_trust(app, &folder)?;
        let asserted = asserted_id(app, access, &folder)?;
        let check = |found: Option<&Identity>| {
            let may_take_id = match (access, found) {
                (Access::Init(_), None) => true,
                (Access::Init(Some(_)), Some(identity)) => identity.state == State::Purged,
                _ => false,
            };
            if let Some(asserted) = asserted.as_deref().filter(|_| !may_take_id) {
                check_assertion(asserted, found.map(|identity| &*identity.id), &folder.path)?;
            }
            found.map_or(Ok(()), |identity| identity.check_app(app, &folder.path))
        };
        swap::finish_interrupted(&folder)?;
        // This check comes before any lock file is made, so that a refused store stays untouched.
        let first_read = read_identity(&folder)?;
        let found = first_read.as_ref().map(|(identity, ..)| identity.clone());
        check(found.as_ref())?;
        let first_read = first_read.filter(|_| may_pin(&folder));

        let writable = !matches!(access, Access::Inspect);
        let (identity_path, mut gate) = (folder.file(&Identity::file()), None);
        if writable {
            let known_copy = found.as_ref().and_then(|identity| identity.manifest.clone());
            if copy_of(app)?.is_some_and(|copy| Some(Revision::of(&copy).to_string()) != known_copy)
            {
                app.contents().check_schemas()?;
            }
            if found.is_none() {
                folder.disk().create_dirs(&folder.own_dir())?;
            }
            gate = Some(swap::gate(&folder)?);
            let now = folder.disk().stat_if_present(&identity_path)?.map(|stat| stat.signature);
            if first_read.as_ref().is_none_or(|(_, then, _)| Some(*then) != now) {
                match read_identity(&folder)? {
                    Some((identity, ..)) => check(Some(&identity))?,
                    None => check(None).and_then(|()| create(app, &folder, asserted.clone()))?,
                }
            }
        }
        let ignores_case = ignores_case(&folder, writable || found.is_some())?;
        let (folder, engine) = (Folder { ignores_case, ..folder.clone() }, OnceLock::new());
        if let Some(gate) = gate {
            let _ = engine.set(Some(Engine::join(folder.clone(), &gate, true)?));
        }
        let contents = Contents::for_disk(app.effective_contents(None)?, ignores_case);
        let shared = Arc::new(Shared {
            app: app.clone(),
            identity_path,
            folder: folder.clone(),
            writable,
            engine,
            known: Mutex::new(Known::of(contents)),
            extensions: Default::default(),
            upkeep: Default::default(),
        });
        let store = Store { _closer: Some(Arc::new(upkeep::Closer::of(&shared))), shared };
        check(store.identity_reusing(first_read)?.as_deref())?;
        Ok(store)
    }

    /// The identity now. It costs a `stat` unless it has changed.
    pub(crate) fn identity(&self) -> Result<Option<Arc<Identity>>> {
        self.identity_reusing(None)
    }

    /// As `identity`, but `earlier` spares a read if the file has not changed since.
    fn identity_reusing(&self, mut earlier: Option<IdentityFile>) -> Result<Option<Arc<Identity>>> {
        let Shared { app, folder, identity_path, .. } = &*self.shared;
        let signature = self.disk().stat_if_present(identity_path)?.map(|stat| stat.signature);
        {
            let known = self.shared.known.lock();
            if known.signature == signature && !known.is_doubtful {
                return Ok(known.identity.clone());
            }
        }
        if self.shared.engine.get().is_none() {
            // Joining waits for a restore or a recovery, which may replace the identity.
            earlier = None;
            if let Some((identity, ..)) = read_identity(folder)? {
                identity.check_app(app, &folder.path)?;
            }
            let _ = self.shared.engine.set(join_to_read(folder)?);
        }
        let mut known = self.shared.known.lock();
        let is_same_store = |identity: &Identity| {
            known.identity.as_ref().is_none_or(|opened| opened.id == identity.id)
                && self.engine().is_none_or(Engine::is_in_place)
        };
        let read_at_ns = nanoseconds(self.disk().now());
        let read = match earlier.filter(|(_, then, _)| Some(*then) == signature) {
            None => read_identity(folder)?,
            unchanged => unchanged,
        };
        let Some((identity, signature, file)) = read.filter(|it| is_same_store(&it.0)) else {
            return Err(mismatch(
                &folder.path,
                "the store was removed or replaced while it was open",
            )
            .with_hint("check which store was meant, and open it again"));
        };
        let copy_before = known.identity.as_ref().and_then(|before| before.manifest.as_ref());
        if app.is_bare() && identity.manifest.as_ref() != copy_before {
            let copy = identity.manifest.as_ref().map(|_| read_copy(folder)).transpose()?;
            known.contents = Contents::for_disk(app.effective_contents(copy)?, self.ignores_case());
        }
        known.identity = Some(Arc::new(identity));
        let pinned = Some(file).filter(|_| may_pin(folder));
        known.is_doubtful = pinned.is_none() && !signature.is_settled_at(read_at_ns);
        (known.signature, known._pinned, known.secrets) = (Some(signature), pinned, None);
        Ok(known.identity.clone())
    }

    /// Records the app's name, secret patterns and manifest, if the store does not have them yet.
    pub(crate) fn register_app(&self) -> Result<()> {
        let copy = copy_of(self.app())?;
        let plan = || -> Result<Plan> {
            let mut plan = Plan::default();
            let Some(identity) = self.identity()?.filter(|it| it.state == State::Active) else {
                return Ok(plan);
            };
            let next = identity.opened_by(self.app(), copy.as_deref());
            if next != *identity {
                plan.write(self.own_write(Identity::file(), Some(next.encode()))?);
            }
            if let Some(copy) = &copy {
                let write = self.own_write(Identity::manifest_file(), Some(copy.clone()))?;
                if write.before.as_ref().is_none_or(|before| *before.bytes != *copy) {
                    plan.write(write);
                }
            }
            Ok(plan)
        };
        if plan()?.is_empty() {
            return Ok(());
        }
        let mut locked = self.lock_in_any_state()?;
        locked.commit(&mut plan()?)?;
        locked.checkpoint()?;
        self.identity().map(drop)
    }

    /// A write of one of our own files, built on whatever is there now.
    pub(crate) fn own_write(
        &self,
        name: crate::format::name::FileName,
        after: Option<Vec<u8>>,
    ) -> Result<FileWrite> {
        let before = self.disk().read(&self.folder().file(&name), envelope::LIMIT)?;
        Ok(FileWrite { name, before, after: after.map(Arc::new), hot: false })
    }
}

impl Folder {
    pub(crate) fn of(app: &App) -> Result<Folder> {
        Ok(Folder::at(app, app.data_dir()?))
    }

    pub(super) fn at(app: &App, directory: &Path) -> Folder {
        Folder {
            disk: app.disk().clone(),
            path: directory.to_owned(),
            ignores_case: false,
            warnings: app.warnings().clone(),
            lock_timeout: app.lock_timeout(),
            stall: app.stall().clone(),
            is_disclaiming: Arc::default(),
        }
    }
}

/// Whether the disk ignores letter case. It looks up `.statekeep` in another case, or in a
/// directory that is not a store yet, one of the entries.
fn ignores_case(folder: &Folder, is_store: bool) -> Result<bool> {
    let disk = folder.disk();
    if is_store {
        return disk.answers_to_other_case(&folder.own_dir());
    }
    // If the folder is empty or missing, or has only dangling links, the folders above it are
    // tested instead.
    let inside = |above: &Path| {
        let entries = disk.entries(above).unwrap_or_default();
        Vec::from_iter(entries.iter().map(|(entry, _)| above.join(entry)))
    };
    let top = folder.path.ancestors().last().into_iter().flat_map(inside);
    let above = folder.path.ancestors().map(Into::into).chain(top);
    let telling = inside(&folder.path).into_iter().chain(above).find(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.contains(|c: char| c.is_ascii_alphabetic()) && disk.stat(path).is_ok()
    });
    Ok(telling.is_some_and(|path| disk.answers_to_other_case(&path).unwrap_or(false)))
}

fn asserted_id(app: &App, access: Access, folder: &Folder) -> Result<Option<String>> {
    let id = match (access, app.asserted_id()?) {
        (Access::Init(Some(given)), Some(asserted)) if given != asserted => {
            let variable = app.id_variable();
            let message = format!("{variable} asserts the id {asserted:?}, not {given:?}");
            return Err(mismatch(&folder.path, message));
        }
        (Access::Init(Some(given)), _) => Some(given.to_owned()),
        (_, asserted) => asserted,
    };
    id.as_deref().map_or(Ok(()), check_id).map(|()| id)
}

pub(crate) fn read_identity(folder: &Folder) -> Result<Option<IdentityFile>> {
    let (disk, path) = (folder.disk(), folder.file(&Identity::file()));
    let Some(file) = disk.open_regular(&path, Open::Read)? else { return Ok(None) };
    let content = disk.read_open(&*file, &path, envelope::LIMIT)?;
    let identity = envelope::decode(&content.bytes, &path).map_err(|error| match error.code() {
        Code::Damaged => error.with_hint(
            "put it back from a backup; deleting it instead gives the store a new id, \
             and keeps its documents and logs",
        ),
        _ => error,
    })?;
    Ok(Some((identity, content.stat.signature, file)))
}

/// Whether the identity file may be held open. On Windows, that could keep it from being replaced.
fn may_pin(folder: &Folder) -> bool {
    !folder.disk().capabilities().has_share_modes
}

/// Creates the store's own files. The identity is written last, so a directory that has
/// one has the rest.
fn create(app: &App, folder: &Folder, id: Option<String>) -> Result<()> {
    let (disk, ignore) = (folder.disk(), folder.own(".gitignore"));
    (disk.open(&ignore, Open::Create).and_then(|file| file.write_at(b"*\n", 0)))
        .or_cannot("write", &ignore)?;
    let copy = copy_of(app)?;
    if let Some(copy) = &copy {
        disk.replace(&folder.file(&Identity::manifest_file()), copy, || Ok(()))?;
    }
    let identity = Identity::new(id, disk).opened_by(app, copy.as_deref());
    disk.replace(&folder.file(&Identity::file()), &identity.encode(), || Ok(()))
}

fn join_to_read(folder: &Folder) -> Result<Option<Engine>> {
    use ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match swap::gate(folder).and_then(|gate| Engine::join(folder.clone(), &gate, false)) {
        Err(error)
            if matches!(
                error.io_kind(),
                Some(PermissionDenied | ReadOnlyFilesystem | StorageFull | QuotaExceeded)
            ) =>
        {
            Engine::observe_only(folder.clone())
        }
        joined => joined.map(Some),
    }
}

fn copy_of(app: &App) -> Result<Option<Vec<u8>>> {
    if app.is_bare() {
        return Ok(None);
    }
    let copy = RawValue::from_string(app.contents().to_copy())
        .map_err(|cause| Error::invalid(format!("the manifest cannot be stored: {cause}")))?;
    Ok(Some(envelope::encode(&copy)))
}

pub(crate) fn read_copy(folder: &Folder) -> Result<Contents> {
    let path = folder.file(&Identity::manifest_file());
    let bytes = folder.disk().read(&path, envelope::LIMIT)?.map(|content| content.bytes);
    envelope::decode::<Box<RawValue>>(&bytes.unwrap_or_default(), &path)
        .and_then(|copy| Contents::from_copy(copy.get()))
        .map_err(|error| {
            error
                .with_path(path)
                .with_hint("start the app once, or pass its manifest to `--app … init`")
        })
}
