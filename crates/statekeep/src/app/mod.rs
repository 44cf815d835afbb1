//! An app: a manifest, and the host that it is resolved against.

mod dirs;
mod hints;
mod host;
pub mod manifest;
mod sandbox;
mod secret_files;
mod trust;
mod unexpanded;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use dirs::{Dir, DirSource, Paths};
pub use host::{Host, Platform};
pub use sandbox::Sandbox;

pub(crate) use dirs::lossy;
pub(crate) use manifest::{
    CollectionSpec, Contents, DocumentSpec, ListFilter, LogSpec, MAX_REVISIONS, Migration, Missing,
    OnDamage, Validator,
};
pub(crate) use secret_files::{KEYS_FOLDER, SecretFiles};

use crate::error::{Error, IoContext, Issue, Result};
use crate::platform::disk::{Disk, Kind, Open};
use crate::platform::lock;
use crate::platform::mutex::Mutex;
use crate::platform::stall::Stall;
use crate::text::{dotenv, json};
use crate::warning::{Warning, Warnings};
use manifest::{Attachment, Definition, Extra, Manifest};

const PRESETS: &[(&str, &str)] = &[
    ("blackbox", include_str!("presets/blackbox.jsonc")),
    ("foundry", include_str!("presets/foundry.jsonc")),
    ("omp", include_str!("presets/omp.jsonc")),
    ("openagi", include_str!("presets/openagi.jsonc")),
    ("statekeep", include_str!("presets/statekeep.jsonc")),
];
const MAX_MANIFEST_BYTES: u64 = 16 << 20;

/// Where an app's state lives, and what is in it. The way in to its env and its store.
///
/// Making one touches no directory. It is cheap to clone.
///
/// ```
/// # let sandbox = statekeep::Sandbox::new()?;
/// let app = statekeep::App::new("myapp")?;
/// # let app = sandbox.app(app);
/// assert!(app.paths()?.data.path.ends_with("myapp"));
/// # Ok::<(), statekeep::Error>(())
/// ```
#[derive(Clone)]
pub struct App(Arc<Shared>);

struct Shared {
    settings: Settings,
    resolved: dirs::Resolved,
}

#[derive(Clone)]
struct Settings {
    definition: Arc<Definition>,
    naming: Naming,
    /// The file that the manifest was read from.
    manifest_path: Option<PathBuf>,
    host: Host,
    data_dir: Option<PathBuf>,
    config_dir: Option<PathBuf>,
    service: bool,
    has_remote_readers: bool,
    lock_timeout: Duration,
    warnings: Warnings,
    /// These apply to whichever manifest rules, which may be the store's copy.
    kits: Vec<(String, Arc<Declarations>)>,
    validators: Vec<Attachment>,
    /// What each named pipe gave, since a second read would wait for a writer that has gone.
    pipes: Arc<Mutex<HashMap<PathBuf, Arc<Vec<u8>>>>>,
    /// Shared by all the handles that the app opens, as the doctor opens one for each topic.
    stall: Arc<Stall>,
}

type Declarations = dyn Fn(&Host) -> Manifest + Send + Sync;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Naming {
    Manifest,
    Bare,
    Unnamed,
}

impl App {
    /// An app with every default. If its store has a copy of a manifest, that copy rules.
    ///
    /// Fails with `invalid` if the name could not be a folder's.
    pub fn new(name: &str) -> Result<App> {
        Ok(App::of(Definition::named(name)?, Naming::Bare))
    }

    /// An app whose manifest ships with statekeep. Any name but those of [`App::presets`] is `invalid`.
    pub fn preset(name: &str) -> Result<App> {
        match PRESETS.iter().find(|(preset, _)| *preset == name) {
            Some((_, text)) => App::from_manifest(text),
            None => Err(Error::invalid(format!("there is no preset {name:?}"))
                .with_hint(manifest::suggest(name, &App::presets().collect::<Vec<_>>()))),
        }
    }

    /// The names of the presets. `statekeep` is the command line's own app.
    pub fn presets() -> impl Iterator<Item = &'static str> {
        PRESETS.iter().map(|(name, _)| *name)
    }

    /// An app from a manifest's JSON, which may have comments.
    ///
    /// Fails with `invalid`, giving the line, the column and a hint.
    pub fn from_manifest(text: &str) -> Result<App> {
        Ok(App::of(Definition::parse(text)?, Naming::Manifest))
    }

    /// An app as `--app` names it: a preset, a manifest's path, or any other name.
    ///
    /// A path has a separator or ends in `.json` or `.jsonc`. If no file is there, that is `invalid`.
    pub fn load(app: impl AsRef<Path>) -> Result<App> {
        let is_path = |text: &&str| {
            text.contains(['/', '\\']) || text.ends_with(".json") || text.ends_with(".jsonc")
        };
        match app.as_ref().to_str().filter(|text| !is_path(text)) {
            Some(name) if App::presets().any(|preset| preset == name) => App::preset(name),
            Some(name) => App::new(name),
            None => App::from_file(app.as_ref()),
        }
    }

    fn from_file(path: &Path) -> Result<App> {
        let host = Host::current();
        let path = host.absolute(path)?;
        let disk = host.disk();
        if disk.stat_if_present(&path)?.is_none_or(|stat| stat.kind == Kind::Directory) {
            return Err(Error::invalid("there is no manifest here").with_path(path).with_hint(
                "give a manifest's file or an app's name; a store's folder goes with --dir",
            ));
        }
        let file = disk.open(&path, Open::Read).or_cannot("open", &path)?;
        let bytes = disk.read_open(&*file, &path, MAX_MANIFEST_BYTES)?.bytes;
        let definition = match str::from_utf8(&bytes) {
            Ok(text) => Definition::parse(text),
            Err(_) => json::normalize_bytes(&bytes).and_then(|json| Definition::read(&json)),
        };
        let app = App::of(definition.map_err(|error| error.with_path(&path))?, Naming::Manifest);
        Ok(app.changed(|settings| settings.manifest_path = Some(path)))
    }

    /// An app for any store, which goes by the store's copy of its manifest, as `--dir` alone does.
    ///
    /// Give it the store with [`App::with_data_dir`].
    pub fn unnamed() -> App {
        App::of(Definition::named("statekeep").expect("the name is valid"), Naming::Unnamed)
    }

    fn of(definition: Definition, naming: Naming) -> App {
        App::with_settings(Settings {
            definition: Arc::new(definition),
            naming,
            manifest_path: None,
            host: Host::current(),
            data_dir: None,
            config_dir: None,
            service: false,
            has_remote_readers: false,
            lock_timeout: lock::DEFAULT_TIMEOUT,
            warnings: Warnings::default(),
            kits: Vec::new(),
            validators: Vec::new(),
            pipes: Arc::default(),
            stall: Arc::default(),
        })
    }

    fn with_settings(settings: Settings) -> App {
        App(Arc::new(Shared { settings, resolved: Default::default() }))
    }

    fn changed(self, change: impl FnOnce(&mut Settings)) -> App {
        let mut settings = self.settings().clone();
        change(&mut settings);
        App::with_settings(settings)
    }

    /// Resolves against this host, in place of the process as it was when the app was made.
    #[must_use]
    pub fn with_host(self, host: Host) -> App {
        self.changed(|settings| settings.host = host)
    }

    /// Uses this data directory, whatever the variables say.
    #[must_use]
    pub fn with_data_dir(self, path: impl Into<PathBuf>) -> App {
        self.changed(|settings| settings.data_dir = Some(path.into()))
    }

    /// Uses this config directory, whatever the variables say.
    #[must_use]
    pub fn with_config_dir(self, path: impl Into<PathBuf>) -> App {
        self.changed(|settings| settings.config_dir = Some(path.into()))
    }

    /// Waits this long for a lock, in place of 30 seconds, before failing with `lock_timeout`.
    #[must_use]
    pub fn with_lock_timeout(self, timeout: Duration) -> App {
        self.changed(|settings| settings.lock_timeout = timeout)
    }

    /// Insists that an option or a variable names the config directory, as suits a service.
    #[must_use]
    pub fn service_mode(self) -> App {
        self.changed(|settings| settings.service = true)
    }

    /// Sends warnings here. Without a handler, those that no call returns are printed to stderr.
    #[must_use]
    pub fn on_warning(self, handler: impl Fn(&Warning) + Send + Sync + 'static) -> App {
        self.changed(|settings| settings.warnings = Warnings::to(handler))
    }

    /// Checks a document, or each item of a collection, in code, beside any schema.
    ///
    /// If the name is bad, opening the store fails with `invalid`.
    #[must_use]
    pub fn with_validator(
        self,
        name: &str,
        check: impl Fn(&Value) -> Vec<Issue> + Send + Sync + 'static,
    ) -> App {
        let extra = Extra::Validator(Arc::new(check));
        self.changed(|settings| settings.validators.push(Attachment { name: name.into(), extra }))
    }

    /// Supplies the code for a migration step that the manifest writes as `"function"`.
    ///
    /// Steps count from 0. Fails with `invalid` if the manifest has no such step.
    pub fn with_migration(
        self,
        name: &str,
        step: usize,
        migrate: impl Fn(&mut Value) -> Result<()> + Send + Sync + 'static,
    ) -> Result<App> {
        let mut definition = self.definition().clone();
        let extra = Extra::Migration(step, Arc::new(migrate));
        Arc::make_mut(&mut definition.contents).attach(Attachment { name: name.into(), extra })?;
        Ok(self.changed(|settings| settings.definition = Arc::new(definition)))
    }

    /// Supplies a kit's documents, collections and logs, for stores whose manifest lists the kit.
    ///
    /// They are made only when such a store is opened. They lie under the manifest's own
    /// declarations, and never reach the store's copy of it.
    /// If they are invalid, or clash with the manifest, opening the store fails with `invalid`.
    #[must_use]
    pub fn with_kit(
        self,
        kit: &str,
        declarations: impl Fn(&Host) -> Manifest + Send + Sync + 'static,
    ) -> App {
        self.changed(|settings| {
            settings.kits.retain(|(name, _)| name != kit);
            settings.kits.push((kit.to_owned(), Arc::new(declarations)));
        })
    }

    /// The app's name, which is `statekeep` for [`App::unnamed`].
    pub fn name(&self) -> &str {
        &self.definition().name
    }

    /// The host that the app resolves against.
    pub fn host(&self) -> &Host {
        &self.settings().host
    }

    fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn definition(&self) -> &Definition {
        &self.settings().definition
    }

    pub(crate) fn disk(&self) -> &Arc<dyn Disk> {
        self.host().disk()
    }

    pub(crate) fn warnings(&self) -> &Warnings {
        &self.settings().warnings
    }

    pub(crate) fn lock_timeout(&self) -> Duration {
        self.settings().lock_timeout
    }

    pub(crate) fn stall(&self) -> &Arc<Stall> {
        &self.settings().stall
    }

    pub(crate) fn is_service(&self) -> bool {
        self.settings().service
    }

    pub(crate) fn id_variable(&self) -> &str {
        &self.definition().id_variable
    }

    pub(crate) fn declared_name(&self) -> Option<&str> {
        (self.settings().naming != Naming::Unnamed).then(|| self.name())
    }

    /// Whether the store's copy of the manifest rules, and must not be replaced.
    pub(crate) fn is_bare(&self) -> bool {
        self.settings().naming != Naming::Manifest
    }

    pub(crate) fn contents(&self) -> &Arc<Contents> {
        &self.definition().contents
    }

    /// What rules in a store that has this copy: the right manifest, its kits, and our validators.
    pub(crate) fn effective_contents(&self, copy: Option<Contents>) -> Result<Arc<Contents>> {
        let copy = copy.filter(|_| self.is_bare());
        let mut contents = copy.map_or_else(|| Arc::clone(self.contents()), Arc::new);
        for (kit, declarations) in &self.settings().kits {
            if contents.kits.contains(kit) {
                contents = Arc::new(contents.over(&declarations(self.host()).define()?.contents)?);
            }
        }
        for validator in &self.settings().validators {
            Arc::make_mut(&mut contents).attach(validator.clone())?;
        }
        Ok(contents)
    }

    /// Whether this is a symlink to a pipe or device. A repository can hold one to `/dev/stdin`, and
    /// reading it would hang the app or eat its input.
    pub(crate) fn links_to_a_stream(&self, path: &Path) -> bool {
        self.disk().stat(path).is_ok_and(|stat| stat.kind == Kind::Special)
            && self.disk().read_link(path).is_ok_and(|target| target.is_some())
    }

    /// A `.env` file's bytes, or `None` if it is missing or is a directory.
    pub(crate) fn read_env_file(&self, path: &Path) -> Result<Option<Arc<Vec<u8>>>> {
        let disk = self.disk();
        let stat = match disk.stat_if_present(path) {
            Err(error) if error.io_kind() == Some(std::io::ErrorKind::NotADirectory) => None,
            found => found?,
        };
        let read = || {
            let Some(file) = disk.open(path, Open::Read).if_present("open", path)? else {
                return Ok(None);
            };
            Ok(Some(disk.read_open(&*file, path, dotenv::MAX_FILE_BYTES)?.bytes))
        };
        match stat.map(|stat| stat.kind) {
            None | Some(Kind::Directory) => Ok(None),
            Some(Kind::File | Kind::Symlink) => read(),
            Some(Kind::Special) => {
                let real = disk.canonicalize(path).unwrap_or_else(|_| path.to_owned());
                let mut pipes = self.settings().pipes.lock();
                if !pipes.contains_key(&real) {
                    pipes.extend(read()?.map(|bytes| (real.clone(), bytes)));
                }
                Ok(pipes.get(&real).cloned())
            }
        }
    }
}

impl Manifest {
    /// Checks the manifest, and makes its app. Fails with `invalid`, naming the key at fault.
    pub fn build(self) -> Result<App> {
        Ok(App::of(self.define()?, Naming::Manifest))
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("App").field("name", &self.name()).finish_non_exhaustive()
    }
}
