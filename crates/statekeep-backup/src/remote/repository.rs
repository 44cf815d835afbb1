//! Reading and writing a remote's objects by their meaning, once its key is known.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;
use statekeep::{App, Code, Error, Result, Warning};

use super::format::{
    Body, Catalog, DESCRIPTION, DataKey, Description, HEAD, Head, Kind, MAX_LIST_BYTES,
    MAX_PACK_BYTES, MAX_SMALL_BYTES, Name, Point, Retention, Seal, VERSION, Version, compress,
    milliseconds,
};
use super::listing::Listing;
use crate::storage::{Object, Objects};

/// How many objects are read at once. Each is in memory, sealed and open.
const READERS: usize = 4;

#[derive(Clone)]
pub(super) struct Repository {
    pub app: App,
    pub objects: Arc<dyn Objects>,
    pub id: String,
    seal: Seal,
}

/// A head, and what a swap of it must expect.
#[derive(Clone)]
pub(super) struct Versioned {
    pub head: Head,
    /// `None` if there is no such object.
    pub version: Option<String>,
}

/// An object that a listing shows.
pub(super) struct Listed {
    pub name: Name,
    pub bytes: u64,
    pub modified: SystemTime,
}

/// `None` if there is no remote at the location.
pub(super) fn describe(objects: &dyn Objects) -> Result<Option<Description>> {
    let Some(Object { bytes, .. }) = objects.get(DESCRIPTION, MAX_SMALL_BYTES)? else {
        return Ok(None);
    };
    check_version(&bytes, || objects.locate(DESCRIPTION))?;
    let description = serde_json::from_slice::<Description>(&bytes).ok();
    let description = description.filter(|it| it.format == VERSION && is_id(&it.id));
    description.map(Some).ok_or_else(|| undescribed(objects, "is damaged, or is another program's"))
}

pub(super) fn undescribed(objects: &dyn Objects, why: &str) -> Error {
    Error::new(Code::Damaged, format!("the object that describes the remote {why}"))
        .with_path(objects.locate(DESCRIPTION))
        .with_hint(
            "put it back from a copy, or with `statekeep remote takeover` on a machine that has \
             the remote; give a new remote an empty location",
        )
}

/// An id becomes a file's name.
pub(super) fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn check_version(json: &[u8], location: impl Fn() -> String) -> Result<()> {
    match serde_json::from_slice(json) {
        Ok(Version { format }) if format > VERSION => {
            let message =
                format!("the remote has format {format}, and this release reads {VERSION}");
            Err(Error::new(Code::TooNew, message)
                .with_path(location())
                .with_hint("use the newer release that wrote it"))
        }
        _ => Ok(()),
    }
}

pub(super) fn no_remote_at(objects: &dyn Objects) -> Error {
    Error::new(Code::NotFound, "there is no remote here")
        .with_path(objects.locate(""))
        .with_hint("check the location, and that its disk is mounted")
}

fn limit_of(kind: Kind) -> u64 {
    if kind == Kind::Pack { MAX_PACK_BYTES } else { MAX_LIST_BYTES }
}

impl Repository {
    pub fn new(
        app: &App,
        objects: Arc<dyn Objects>,
        id: &str,
        key: Option<&DataKey>,
    ) -> Repository {
        Repository { app: app.clone(), objects, id: id.to_owned(), seal: Seal::new(id, key) }
    }

    pub fn location(&self) -> String {
        self.objects.locate("")
    }

    pub fn now(&self) -> u64 {
        milliseconds(self.app.now())
    }

    pub fn new_name(&self, kind: Kind, number: u64, epoch: u64, at: u64) -> Name {
        Name::new(kind, number, epoch, at, self.app.random())
    }

    pub fn empty_head(&self) -> Head {
        Head {
            format: VERSION,
            remote: self.id.clone(),
            point: None,
            nonce: String::new(),
            epoch: 0,
            catalog: None,
            pruned: self.now(),
            keep: Retention::default(),
        }
    }

    /// Fails with `damaged` if the head is missing or cannot be read.
    pub fn head(&self) -> Result<Versioned> {
        let (head, version) = self.head_as_found()?;
        let why = if version.is_some() { "is damaged, or was altered" } else { "is missing" };
        let head = head.ok_or_else(|| {
            Error::new(Code::Damaged, format!("the remote's head {why}"))
                .with_path(self.objects.locate(HEAD))
                .with_hint(
                    "`statekeep remote takeover` makes a new one; without a store, restore with \
                     --point and the start of a name under points/",
                )
        })?;
        Ok(Versioned { head, version })
    }

    /// The head, if it can be read, and the object's version, if it exists.
    pub fn head_as_found(&self) -> Result<(Option<Head>, Option<String>)> {
        let found = self.objects.get(HEAD, MAX_SMALL_BYTES)?;
        let (bytes, version) = found.map(|object| (object.bytes, object.version)).unzip();
        if let Some(json) = bytes.and_then(|bytes| self.seal.open(HEAD, bytes, MAX_SMALL_BYTES)) {
            check_version(&json, || self.objects.locate(HEAD))?;
            let head =
                serde_json::from_slice::<Head>(&json).ok().filter(|head| head.epoch < 1 << 52);
            // Without encryption, only its id tells this remote from one that took its place.
            if head.as_ref().is_some_and(|head| head.remote == self.id) {
                return Ok((head, version));
            }
        }
        match describe(&*self.objects)? {
            None => Err(no_remote_at(&*self.objects)),
            Some(description) if description.id == self.id => Ok((None, version)),
            Some(_) => {
                Err(Error::new(Code::IdentityMismatch, "another remote has taken this one's place")
                    .with_path(self.location())
                    .with_hint("to use that one, run `statekeep remote remove`, and add it"))
            }
        }
    }

    /// False if the head has been replaced, which may be by this very call.
    pub fn swap_head(&self, head: &Head, version: Option<&str>) -> Result<bool> {
        let nonce = format!("{:016x}", self.app.random() as u64);
        let (bytes, _) = compressed_json(&Head { nonce, ..head.clone() }, &[], true)?;
        self.objects.swap(HEAD, self.seal.close(HEAD, bytes)?, version)
    }

    /// As `swap_head`, for a head with a new point. False if that is not the newest point now.
    pub fn publish(&self, head: &Head, version: Option<&str>) -> Result<bool> {
        let has_landed = || {
            let found = self.head_as_found();
            found.is_ok_and(|(found, _)| found.is_some_and(|found| found.point == head.point))
        };
        match self.swap_head(head, version) {
            Ok(false) | Err(_) if has_landed() => Ok(true),
            swapped => swapped,
        }
    }

    pub fn put_pack(&self, name: Name, data: &[u8]) -> Result<()> {
        self.put(name, compress(Some(data.len()), |out| out.write_all(data))?)
    }

    pub fn put_point(&self, point: &Point, data: &[u8]) -> Result<()> {
        let is_small = point.entries.len() + point.removed.len() < 1000;
        self.put(point.name, compressed_json(point, data, is_small)?)
    }

    pub fn put_catalog(&self, name: Name, catalog: &Catalog) -> Result<()> {
        self.put(name, compressed_json(catalog, &[], catalog.points.len() < 1000)?)
    }

    fn put(&self, name: Name, (bytes, len): (Vec<u8>, u64)) -> Result<()> {
        if len > limit_of(name.kind) {
            return Err(Error::new(
                Code::TooLarge,
                "the store has more files than a remote can list",
            )
            .with_path(self.location())
            .with_hint("list some of its folders under `ignore` in the manifest"));
        }
        let name = name.to_string();
        self.objects.put(&name, self.seal.close(&name, bytes)?)
    }

    fn read(&self, name: Name) -> Result<Vec<u8>> {
        let (text, limit) = (name.to_string(), limit_of(name.kind));
        let object =
            self.objects.get(&text, limit)?.ok_or_else(|| self.damaged(name, "it is missing"))?;
        self.seal.open(&text, object.bytes, limit).ok_or_else(|| self.altered(name))
    }

    /// The object's first line, and its data.
    fn read_json<T: DeserializeOwned>(&self, name: Name) -> Result<(T, Vec<u8>)> {
        let mut bytes = self.read(name)?;
        let end = line_end(&bytes).ok_or_else(|| self.altered(name))?;
        let value = serde_json::from_slice(&bytes[..end]).map_err(|_| self.altered(name))?;
        Ok((value, bytes.split_off(end)))
    }

    /// The point, and the data that follows it.
    pub fn point(&self, name: Name) -> Result<(Point<'static>, Vec<u8>)> {
        let (point, data) = self.read_json::<Point>(name)?;
        let is_earlier = |other: &Name| other.kind == Kind::Point && other.number < name.number;
        match point.name == name && point.base.iter().chain(&point.parent).all(is_earlier) {
            true => Ok((point, data)),
            false => Err(self.altered(name)),
        }
    }

    pub fn catalog(&self, name: Option<Name>) -> Result<Catalog> {
        let Some(name) = name else { return Ok(Catalog::default()) };
        let (catalog, _) = self.read_json::<Catalog>(name)?;
        let is_sound = catalog.points.is_sorted_by(|a, b| a.name.number < b.name.number)
            && catalog.points.last().map(|kept| kept.name.number) == Some(name.number);
        if is_sound { Ok(catalog) } else { Err(self.altered(name)) }
    }

    /// The bytes that pieces refer to.
    pub fn data(&self, name: Name) -> Result<Vec<u8>> {
        let mut bytes = self.read(name)?;
        match name.kind {
            Kind::Pack => Ok(bytes),
            _ => line_end(&bytes).map(|end| bytes.split_off(end)).ok_or_else(|| self.altered(name)),
        }
    }

    /// The store at a point, and that point less its entries.
    pub fn listing(&self, name: Name) -> Result<(Listing, Point<'static>)> {
        let (mut chain, mut next) = (Vec::new(), Some(name));
        while let Some(name) = next {
            let (point, _) = self.point(name)?;
            next = point.base;
            chain.push(point);
        }
        let newest = &chain[0];
        let (machine, store, app) =
            (newest.machine.clone(), newest.store.clone(), newest.app.clone());
        let (entries, removed, sharing) = (Vec::new(), Vec::new(), newest.sharing.clone());
        let about = Point { machine, store, app, entries, removed, sharing, ..*newest };
        let mut listing = Listing::default();
        for point in chain.into_iter().rev() {
            let name = point.name;
            listing.apply(point).map_err(|why| self.damaged(name, &why))?;
        }
        listing.entries.retain(|path, entry| {
            let is_own = |step: &[u8]| step.eq_ignore_ascii_case(b".statekeep");
            let is_fit = about.sharing.is_none()
                || matches!(entry.body, Body::File { .. })
                    && path.stays_inside()
                    && !path.bytes().split(|byte| *byte == b'/').any(is_own);
            if !is_fit {
                let message = format!("no store may share {:.200?}", path.to_text());
                self.app.warn(Warning::new("skipped", message).with_path(self.location()));
            }
            is_fit
        });
        Ok((listing, about))
    }

    /// Other programs' files in the same folders are passed over.
    pub fn list(&self, kind: Kind) -> Result<Vec<Listed>> {
        let listed = self.objects.list(kind.folder())?.into_iter().filter_map(|file| {
            let name = Name::parse(&format!("{}/{}", kind.folder(), file.name))?;
            Some(Listed { name, bytes: file.bytes, modified: file.modified })
        });
        let mut listed: Vec<_> = listed.collect();
        listed.sort_by_key(|object| object.name);
        Ok(listed)
    }

    pub fn list_all(&self) -> Result<Vec<Listed>> {
        let kinds: Result<Vec<_>> = Kind::ALL.into_iter().map(|kind| self.list(kind)).collect();
        Ok(kinds?.into_iter().flatten().collect())
    }

    pub fn altered(&self, name: Name) -> Error {
        self.damaged(name, "it is cut short, or was altered")
    }

    pub fn damaged(&self, name: Name, why: &str) -> Error {
        Error::new(Code::Damaged, format!("an object of the remote is damaged: {why}"))
            .with_path(self.objects.locate(&name.to_string()))
            .with_hint(
                "put it back from a copy, or restore another point; where the store is whole, \
                 `statekeep remote takeover` sends all of it again, and \
                 `statekeep remote prune --all-but-newest` also drops the damaged points",
            )
    }

    /// Runs `work` on each item, a few at once, and gives the results in order or the first error.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let next = AtomicUsize::new(0);
        let take_turns = || {
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { return done };
                let result = work(item);
                if result.is_err() {
                    next.store(items.len(), Ordering::Relaxed);
                }
                done.push((index, result));
            }
        };
        let helpers = if self.app.allows_threads() { READERS.min(items.len()) } else { 0 };
        let mut done = std::thread::scope(|scope| {
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, take_turns).ok();
            let threads: Vec<_> = (1..helpers).filter_map(spawn).collect();
            let mut done = take_turns();
            for thread in threads {
                done.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            done
        });
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

fn line_end(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(|byte| *byte == b'\n').map(|at| at + 1)
}

/// A line of JSON, and the data. A large one is never in memory whole.
fn compressed_json(value: &impl Serialize, data: &[u8], is_small: bool) -> Result<(Vec<u8>, u64)> {
    let text = is_small.then(|| serde_json::to_vec(value).ok()).flatten();
    compress(text.as_ref().map(|text| text.len() + 1 + data.len()), |out| {
        match &text {
            Some(text) => out.write_all(text)?,
            None => serde_json::to_writer(&mut *out, value)?,
        }
        out.write_all(b"\n").and_then(|()| out.write_all(data))
    })
}
