//! A document's bytes, scanned once, and the cache that keeps them while the file stays the same.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::handle::{Handle, Rules};
use super::view::View;
use crate::engine::Position;
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Case, Content, nanoseconds};
use crate::platform::mutex::Mutex;
use crate::store::Revision;
use crate::store::history::History;
use crate::text::Format;
use crate::text::json::{Kind, MAX_DOCUMENT_BYTES, Pointer, Text};

/// The cache is emptied when it passes this, so that a store of many documents stays small.
const CACHE_BYTES: usize = 64 << 20;
/// What an entry is taken to cost besides its bytes.
const ENTRY_BYTES: usize = 4 << 10;

/// One state of a document's file.
pub(crate) struct Stored {
    /// `None` if there is no file.
    pub bytes: Option<Arc<Vec<u8>>>,
    pub text: Result<Option<Text>>,
    /// For damaged bytes: the good text that this process saw before them, and when.
    pub seen_before: Option<(Text, i64)>,
    /// The latest views of these bytes, as handles may differ in their rules.
    pub(super) views: Mutex<Vec<(Rules, View)>>,
    revision: OnceLock<Revision>,
}

/// The file as it was found on disk.
#[derive(Clone)]
pub(crate) struct OnDisk {
    pub content: Option<Content>,
    pub stored: Arc<Stored>,
    seen_at_ns: i64,
    /// The applied position at the last read that checked the store's state. While the position is
    /// the same, that check can be skipped.
    read_at: Option<Position>,
}

impl Stored {
    fn new(bytes: Option<Arc<Vec<u8>>>, text: Result<Option<Text>>) -> Stored {
        let (views, revision) = Default::default();
        Stored { bytes, text, seen_before: None, views, revision }
    }

    pub fn absent() -> Stored {
        Stored::new(None, Ok(None))
    }

    pub fn of_text(text: Text) -> Result<Stored> {
        let (bytes, text) = text.into_saved()?;
        Ok(Stored::new(Some(Arc::new(bytes)), Ok(Some(text))))
    }

    pub fn of_bytes(handle: &Handle, bytes: Arc<Vec<u8>>) -> Stored {
        let text = decode(handle, &bytes).map(Some).map_err(|error| error.with_path(&handle.path));
        Stored::new(Some(bytes), text)
    }

    /// As `of_bytes`, for what is in the file now.
    ///
    /// An empty file is valid TOML and YAML, but it is also what a crash leaves. So it counts as
    /// damaged only if the history shows that it had content.
    pub fn of_file(handle: &Handle, bytes: Arc<Vec<u8>>) -> Result<Stored> {
        let had_bytes = |history: History| history.newest().is_some() && !history.is_newest(b"");
        if bytes.is_empty()
            && handle.format().may_be_empty()
            && handle.history()?.is_some_and(had_bytes)
        {
            return Ok(Stored::new(Some(bytes), Err(blank("is empty").with_path(&handle.path))));
        }
        Ok(Stored::of_bytes(handle, bytes))
    }

    pub fn revision(&self) -> Option<Revision> {
        let bytes = self.bytes.as_ref()?;
        Some(*self.revision.get_or_init(|| Revision::of(bytes)))
    }

    /// Whether the file is damaged and holds only NULs or blanks, as after a power cut. Replacing
    /// it loses nobody's edit.
    pub fn is_blank(&self) -> bool {
        self.text.is_err() && self.bytes.as_ref().is_some_and(|bytes| is_blank(bytes))
    }

    fn weight(&self) -> usize {
        ENTRY_BYTES + self.bytes.as_ref().map_or(0, |bytes| bytes.len())
    }
}

fn is_blank(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    bytes.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace())
}

fn blank(what: &str) -> Error {
    Error::new(Code::Damaged, format!("the file {what}")).with_hint(
        "a crash or a full disk can do this; restore the file, or remove it to start anew",
    )
}

fn decode(handle: &Handle, bytes: &[u8]) -> Result<Text> {
    if is_blank(bytes) && (bytes.contains(&0) || !handle.format().may_be_empty()) {
        let what = if bytes.contains(&0) { "holds only NUL bytes" } else { "is empty" };
        return Err(blank(what));
    }
    let text = handle.decode(bytes).map_err(|error| match error.code() {
        // An error with issues means that the file parses but is unsupported, which is not damage.
        Code::Invalid if error.issues().is_empty() => error.with_code(Code::Damaged),
        _ => error,
    })?;
    check_shape(handle, &text).map_err(|error| error.with_code(Code::Damaged))?;
    Ok(text)
}

pub(super) fn check_shape(handle: &Handle, text: &Text) -> Result<()> {
    // If the defaults are written out for another program, or the document has layers, anything but
    // an object is damage.
    let must_be_object = handle.spec().writes_defaults
        && handle.defaults().is_some_and(|it| Kind::of(it.as_bytes()) == Kind::Object)
        || handle.spec().layering.is_some();
    match text.kind(&Pointer::root()) {
        Some(kind) if kind != Kind::Array && handle.collection().is_some() => Err(handle
            .error(Code::Invalid, format!("a collection is an array, and not {}", kind.name()))
            .with_hint(match handle.format() {
                Format::Toml => "start each item with `[[items]]`",
                Format::Yaml => "start each item with `- `",
                _ => "put the items between `[` and `]`",
            })),
        Some(kind) if kind != Kind::Object && must_be_object => Err(handle
            .error(Code::Invalid, format!("this document is an object, and not {}", kind.name()))
            .with_hint("put the keys and their values between `{` and `}`")),
        _ => Ok(()),
    }
}

#[derive(Default)]
struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_name: HashMap<FileName, OnDisk>,
    weight: usize,
}

impl Cache {
    fn keep(&self, name: &FileName, found: OnDisk) {
        let mut entries = self.0.lock();
        entries.weight -= entries.by_name.remove(name).map_or(0, |old| old.stored.weight());
        if entries.weight > CACHE_BYTES {
            *entries = Entries::default();
        }
        entries.weight += found.stored.weight();
        entries.by_name.insert(name.clone(), found);
    }
}

impl Handle {
    /// Reads `bytes` as this document's file.
    pub(super) fn decode(&self, bytes: &[u8]) -> Result<Text> {
        Text::decode_as(self.format(), bytes).map(|text| self.shaped(text))
    }

    /// The text of a new file that holds `json`.
    pub(super) fn new_text(&self, json: &str) -> Result<Text> {
        Text::new_as(self.format(), json).map(|text| self.shaped(text))
    }

    fn shaped(&self, text: Text) -> Text {
        if self.collection().is_some() { text.into_list() } else { text }
    }

    /// The file now, for a reader that holds no lock.
    pub fn find(&self) -> Result<OnDisk> {
        if self.is_secret() || self.store.engine().is_none() {
            return self.before_read().and_then(|()| self.find_on_disk());
        }
        // Only a commit can change the store's state, and a replaced store would have another file.
        // So the identity need not be checked while the position and the file are the same.
        let position = Some(self.store.moment(None)?.position);
        let cache = self.store.extension::<Cache>();
        let cached = cache.0.lock().by_name.get(&self.given).cloned();
        if let Some(found) = cached.filter(|found| found.read_at == position)
            && self.is_still(&found)?
        {
            return Ok(found);
        }
        self.store.check_readable()?;
        let found = self.find_on_disk()?;
        cache.0.lock().by_name.entry(self.given.clone()).and_modify(|it| it.read_at = position);
        Ok(found)
    }

    fn is_still(&self, found: &OnDisk) -> Result<bool> {
        let Some(content) = found.content.as_ref().filter(|it| it.is_current(&it.stat.signature))
        else {
            return Ok(false);
        };
        let stat = self.store.disk().stat_if_present(&self.path)?;
        Ok(stat.is_some_and(|stat| content.is_current(&stat.signature)))
    }

    /// Prepares a read. A secret or standalone file has no commits to wait for, and is readable in
    /// every state of the store.
    pub fn before_read(&self) -> Result<()> {
        match self.is_written_alone() {
            true => self.check_guard(),
            false => self.store.before_read(),
        }
    }

    /// The file now, from the cache if a `stat` shows that it is still the same.
    pub(super) fn find_on_disk(&self) -> Result<OnDisk> {
        let (disk, cache) = (self.store.disk(), self.store.extension::<Cache>());
        let cached = cache.0.lock().by_name.get(&self.given).cloned();
        if let Some(found) = &cached
            && self.is_still(found)?
        {
            return Ok(found.clone());
        }
        let seen_at_ns = nanoseconds(disk.now());
        let mut content = match cached.as_ref().map(|it| self.as_just_written(it)).transpose()? {
            Some(Some(content)) => Some(content),
            _ => disk.read(&self.path, MAX_DOCUMENT_BYTES as u64)?,
        };
        let bytes = content.as_ref().map(|content| content.bytes.clone());
        let stored = match (cached, bytes) {
            (Some(cached), bytes) if cached.stored.bytes == bytes => cached.stored,
            (_, None) => Arc::new(Stored::absent()),
            (cached, Some(bytes)) => {
                let mut stored = Stored::of_file(self, bytes)?;
                if stored.text.is_err() {
                    stored.seen_before = cached.and_then(|cached| cached.last_good());
                }
                Arc::new(stored)
            }
        };
        if let (Some(content), Some(bytes)) = (&mut content, &stored.bytes) {
            content.bytes = bytes.clone();
        }
        let found = OnDisk { content, stored, seen_at_ns, read_at: None };
        cache.keep(&self.given, found.clone());
        Ok(found)
    }

    /// The content of a `hot` document that this handle wrote an instant ago, if the file still has
    /// those bytes. It comes without timestamps, which would slow the next commit's sync.
    fn as_just_written(&self, cached: &OnDisk) -> Result<Option<Content>> {
        let disk = self.store.disk();
        let is_fresh = cached.content.is_none() && disk.skips_timestamps_since(cached.seen_at_ns);
        let Some(bytes) = cached.stored.bytes.clone().filter(|_| is_fresh && self.spec().hot)
        else {
            return Ok(None);
        };
        let read_at_ns = nanoseconds(disk.now());
        let stat = disk.stat_if_holds(&self.path, &bytes)?;
        Ok(stat
            .map(|stat| Content { bytes, stat, read_at_ns })
            .inspect(|_| disk.reached(Case::UntimedRead)))
    }

    /// Caches what was just written, so that it need not be parsed again. The next read still
    /// compares the file's bytes.
    pub(super) fn remember(&self, stored: Arc<Stored>) {
        let seen_at_ns = nanoseconds(self.store.disk().now());
        let found = OnDisk { content: None, stored, seen_at_ns, read_at: None };
        self.store.extension::<Cache>().keep(&self.given, found);
    }
}

impl OnDisk {
    pub(super) fn absent() -> OnDisk {
        OnDisk { content: None, stored: Arc::new(Stored::absent()), seen_at_ns: 0, read_at: None }
    }

    fn last_good(&self) -> Option<(Text, i64)> {
        match &self.stored.text {
            Ok(text) => Some((text.clone()?, self.seen_at_ns)),
            Err(_) => self.stored.seen_before.clone(),
        }
    }
}
