//! One app, with the store or the env that the host has opened from it.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use statekeep::internal::Notifier;
use statekeep::log::Records;
use statekeep::{
    App, Changes, Code, Document, Env, Error, FileReader, Log, NamedLock, Owner, Result, Store,
    Transaction, Warning, Watch,
};
use statekeep_protocol::requests::search::HitTexts;
use statekeep_protocol::{Arguments, Fields, Json, Reply, usage};

use crate::caller::{self, Caller, Serving};
use crate::{calls, lock, options};

/// Past this many, the handles that were kept for speed are dropped.
const MAX_HANDLES: usize = 256;

/// An app, and whatever the host holds open in it. Any thread may call it.
///
/// The host has names and numbers only, so closing the store closes all that was made from it.
#[derive(Default)]
pub struct Session {
    app: OnceLock<App>,
    /// They may come from any thread, so they wait here for the next reply.
    warnings: Arc<Mutex<Vec<Warning>>>,
    pub(crate) env: OnceLock<Env>,
    open: Mutex<Option<Arc<Open>>>,
    /// In place of a store.
    pub(crate) standalone: OnceLock<Standalone>,
    /// Ticks for every watch and follower of the session.
    notifier: Mutex<Option<Notifier>>,
    /// A lock guards the app's own work, so it outlasts the store.
    pub(crate) locks: Table<NamedLock>,
}

/// One file that belongs to no store.
pub struct Standalone {
    pub document: Document<Json>,
    pub watches: Table<Arc<Mutex<Watch>>>,
}

pub struct Open {
    pub readers: Table<Arc<Mutex<Records<Json>>>>,
    pub searches: Table<Arc<Mutex<HitTexts>>>,
    pub changes: Table<Arc<Mutex<Changes>>>,
    pub files: Table<Arc<Mutex<FileReader>>>,
    pub watches: Table<Arc<Mutex<Watch>>>,
    pub owners: Table<Owner>,
    documents: Mutex<HashMap<String, Document<Json>>>,
    logs: Mutex<HashMap<String, Log<Json>>>,
    pub store: Store,
}

impl Session {
    /// A session of the same app, in which nothing is open.
    #[must_use]
    pub fn sibling(&self) -> Session {
        Session { app: self.app.clone(), warnings: self.warnings.clone(), ..Session::default() }
    }

    /// As `sibling`, for a forked child: it shares no mutex with the parent's threads.
    #[must_use]
    pub fn renewed(&self) -> Session {
        let session = Session::default();
        let _ = self.app.get().map(|app| session.adopt(app.clone()));
        session
    }

    /// Runs one call on this thread, and gives its reply. The first must be `app.describe`.
    pub fn call(&self, method: &str, request: &str, caller: Rc<dyn Caller>) -> String {
        let _serving = Serving::new(caller);
        self.encode(self.run(method, request, None))
    }

    /// The reply to `document.serial`, without the JSON, for an app that has no functions to call.
    /// `None` if there is an error or a warning to report, which takes a call.
    pub fn serial(&self, document: &str) -> Option<u64> {
        let serial = without_panic(|| Ok(self.open()?.document(document)?.view()?.serial()));
        serial.ok().filter(|_| lock(&self.warnings).is_empty())
    }

    /// Tells a thread of the host's when to poll the session's watches and followers. `None` once
    /// the session is closed.
    pub fn notifier(&self) -> Option<Notifier> {
        lock(&self.notifier).clone()
    }

    pub(crate) fn set_notifier(&self, notifier: Option<Notifier>) {
        *lock(&self.notifier) = notifier;
    }

    pub(crate) fn run(&self, method: &str, request: &str, tx: Option<&mut Transaction>) -> Reply {
        without_panic(|| calls::dispatch(self, method, &Fields::parse(request)?, tx))
    }

    pub(crate) fn encode(&self, reply: Reply) -> String {
        let reply = reply.map_err(|error| match error.hint().map(|hint| self.completed(hint)) {
            Some(hint) => error.with_hint(hint),
            None => error,
        });
        let body = match reply {
            Ok(json) => json.unwrap_or_default(),
            Err(error) => format!("!{}", serde_json::to_string(&error).unwrap_or_default()),
        };
        let mut warnings = std::mem::take(&mut *lock(&self.warnings));
        warnings
            .iter_mut()
            .flat_map(|it| &mut it.hint)
            .for_each(|hint| *hint = self.completed(hint));
        if warnings.is_empty() {
            return body;
        }
        format!("?{}\n{body}", serde_json::to_string(&warnings).unwrap_or_default())
    }

    /// A command in a hint must act on this store when it is pasted.
    fn completed(&self, hint: &str) -> String {
        self.app.get().map_or_else(|| hint.to_owned(), |app| app.complete_commands(hint))
    }

    pub(crate) fn describe(&self, options: &Fields) -> Result<()> {
        self.adopt(options::app(options)?)
    }

    fn adopt(&self, app: App) -> Result<()> {
        let warnings = self.warnings.clone();
        let app = app.on_warning(move |it| lock(&warnings).push(it.clone()));
        self.app.set(app).map_err(|_| usage("the session has an app already"))
    }

    pub(crate) fn app(&self) -> Result<&App> {
        self.app.get().ok_or_else(|| usage("the session has no app"))
    }

    pub(crate) fn open(&self) -> Result<Arc<Open>> {
        (lock(&self.open).clone())
            .ok_or_else(|| usage("the store is closed").with_hint("open it again"))
    }

    pub(crate) fn set_store(&self, store: Option<Store>) {
        self.set_notifier(store.as_ref().map(Store::notifier));
        let open = store.map(|store| {
            let (readers, searches, files, watches, owners, documents, logs) = Default::default();
            let changes = Table::default();
            Arc::new(Open {
                readers,
                searches,
                changes,
                files,
                watches,
                owners,
                documents,
                logs,
                store,
            })
        });
        // Closing takes a while, so it happens after the mutex is released.
        let _earlier = std::mem::replace(&mut *lock(&self.open), open);
    }
}

pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Error::new(Code::OutcomeUnknown, format!("statekeep panicked: {text}"))
            .with_hint("this is a bug; a write is whole or absent, so read before trying again"))
    })
}

impl Open {
    pub fn document(&self, name: &str) -> Result<Document<Json>> {
        kept(&self.documents, name, Document::path, || self.store.document(name))
    }

    pub fn document_of(&self, request: &Fields) -> Result<Document<Json>> {
        as_requested(self.document(&request.text("name")?)?, request)
    }

    pub fn log(&self, name: &str) -> Result<Log<Json>> {
        kept(&self.logs, name, Log::path, || self.store.log(name))
    }
}

/// The document, or the one layer of it that a request names, with the handle's own validator.
pub fn as_requested(mut document: Document<Json>, request: &Fields) -> Result<Document<Json>> {
    if let Some(function) = request.count("validator")? {
        let function = function as usize;
        document = document.with_validator(move |value| caller::validate(function, value));
    }
    match request.optional_text("layer")? {
        Some(layer) => document.layer(&layer),
        None => Ok(document),
    }
}

/// A handle is kept once it has a file. Until then another, such as `NAME.toml`, may take the name.
fn kept<T: Clone>(
    handles: &Mutex<HashMap<String, T>>,
    name: &str,
    path_of: fn(&T) -> &std::path::Path,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut handles = lock(handles);
    if let Some(handle) = handles.get(name) {
        return Ok(handle.clone());
    }
    if handles.len() == MAX_HANDLES {
        handles.clear();
    }
    let handle = make()?;
    if path_of(&handle).exists() {
        handles.insert(name.to_owned(), handle.clone());
    }
    Ok(handle)
}

/// What the host holds by number. No number is used twice in a process.
pub struct Table<T>(Mutex<HashMap<u64, T>>);

impl<T> Table<T> {
    pub fn add(&self, item: T) -> Reply {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        lock(&self.0).insert(id, item);
        Ok(Some(id.to_string()))
    }

    pub fn get(&self, request: &Fields) -> Result<T>
    where
        T: Clone,
    {
        let item = request.count("id")?.and_then(|id| lock(&self.0).get(&id).cloned());
        item.ok_or_else(|| usage("it is closed, or was opened by another process"))
    }

    pub fn take(&self, request: &Fields) -> Result<Option<T>> {
        Ok(request.count("id")?.and_then(|id| lock(&self.0).remove(&id)))
    }

    pub fn remove(&self, request: &Fields) -> Reply {
        self.take(request).map(|_| None)
    }
}

impl<T> Default for Table<T> {
    fn default() -> Table<T> {
        Table(Mutex::default())
    }
}
