//! Making a remote or joining one, and leaving it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use statekeep::internal::replication::{FORMER_REMOTE, Link};
use statekeep::{Code, Error, Result, Store, Warning};

use super::Remote;
use super::format::{
    DESCRIPTION, DataKey, Description, HEAD, Kind, MAX_SMALL_BYTES, VERSION, time_of,
};
use super::keys::{Opened, Seen};
use super::link::{has_other_remote, lock_link, no_link};
use super::repository::{Repository, describe, no_remote_at, undescribed};
use crate::storage::{Location, Objects};

/// What [`Remote::add`] did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RemoteAdded {
    /// The remote's URL or path.
    pub location: String,
    /// False if the remote was there already.
    pub created: bool,
    /// Whether it is encrypted.
    pub encrypted: bool,
    /// Its newest point, if it has any.
    pub point: Option<String>,
}

impl Remote {
    /// Makes this the store's remote, creating it if there is none. It sends no point.
    ///
    /// The key is kept in the config directory from then on. If another store has sent the newest
    /// point, a push is refused until this one is restored or takes over.
    ///
    /// # Errors
    ///
    /// `exists` if the store has another remote; `invalid` for a wrong key, a two-way remote, a
    /// folder inside the store, or a service that ignores conditional writes; `identity_mismatch` for another app's
    /// remote; `not_found` for a missing bucket; `damaged`; `too_new`; `io`.
    pub fn add(&self) -> Result<RemoteAdded> {
        self.add_as(false)
    }

    /// As [`Remote::add`], for a remote that several machines [sync](Remote::sync) with.
    ///
    /// The first sync merges against nothing, so neither side loses a file. A one-way remote is `invalid`.
    pub fn add_two_way(&self) -> Result<RemoteAdded> {
        self.add_as(true)
    }

    fn add_as(&self, is_two_way: bool) -> Result<RemoteAdded> {
        let location = self.location.as_ref().ok_or_else(|| {
            Error::new(Code::Usage, "no location was given").with_hint("use `Remote::at`")
        })?;
        let found = self.app.inspect()?;
        if let Some(link) = found.link()?.filter(|link| link.location != location.to_string()) {
            return Err(has_other_remote(&link));
        }
        if found.state()? == Some(statekeep::State::Purged) {
            return Err(Error::new(Code::Purged, "the store was purged")
                .with_path(found.dir())
                .with_hint("start a new store there with `statekeep init`"));
        }
        check_outside(location, found.dir())?;
        let objects = self.objects_at(location)?;
        let (opened, created) = match describe(&*objects)? {
            Some(description) => {
                check_kind(&description, is_two_way, &*objects)?;
                let opened = self.open_described(objects, &description, location.to_string())?;
                probe(&opened.repository)?;
                (opened, false)
            }
            None => self.create(objects, location.to_string(), is_two_way)?,
        };
        let repository = &opened.repository;
        let head = match repository.head_as_found()? {
            (None, None) if repository.list(Kind::Point)?.is_empty() => {
                repository.swap_head(&repository.empty_head(), None)?;
                Some(repository.head()?.head)
            }
            (head, _) => head,
        };
        opened.keep_key()?;
        let store = if found.id()?.is_some() { found } else { self.app.open()? };
        let point = head.as_ref().and_then(|head| head.point_id());
        // A store that had this remote before carries on where it was.
        let seen = Seen::read(&self.app, &repository.id);
        let seen =
            seen.filter(|seen| Seen::by(&store, seen.point.clone()).is_ok_and(|it| it == *seen));
        let link = opened.link_to(&store, |old| {
            old.map_or(seen.filter(|_| !is_two_way).and_then(|it| it.point), |it| it.point.clone())
        })?;
        let is_own =
            point == link.point || link.attempts.iter().any(|it| Some(it) == point.as_ref());
        if !is_two_way && (head.is_none() || !is_own) {
            let from =
                head.and_then(|head| head.point).map(|it| format!(", from {}", time_of(it.at)));
            let message = format!(
                "the remote's newest point is not this store's{}",
                from.unwrap_or_default()
            );
            self.app.warn(
                Warning::new("remote_differs", message).with_path(&link.location).with_hint(
                    "take it with `statekeep remote restore --replace`, or send this store with \
                 `statekeep remote takeover`",
                ),
            );
        }
        Ok(RemoteAdded { location: link.location, created, encrypted: opened.key.is_some(), point })
    }

    /// Also says whether this call made the remote, since another may have been quicker.
    fn create(
        &self,
        objects: Arc<dyn Objects>,
        location: String,
        is_two_way: bool,
    ) -> Result<(Opened, bool)> {
        let is_taken = objects.get(HEAD, MAX_SMALL_BYTES)?.is_some();
        if is_taken && describe(&*objects)?.is_none() {
            return Err(undescribed(&*objects, "is missing, and other objects are there"));
        }
        let wrapping = self.key_for_new_remote()?;
        let key = wrapping.as_ref().map(|_| DataKey::generate()).transpose()?;
        let description = Description {
            format: VERSION,
            id: format!("{:032x}", self.app.random()),
            app: self.app_name()?,
            two_way: is_two_way,
            key: key.as_ref().zip(wrapping.as_ref()).map(|(key, by)| key.wrap(by)).transpose()?,
        };
        let repository = Repository::new(&self.app, objects.clone(), &description.id, key.as_ref());
        objects.prepare()?;
        probe(&repository)?;
        objects.swap(
            DESCRIPTION,
            format!("{:#}\n", serde_json::json!(description)).into(),
            None,
        )?;
        match describe(&*objects)?.ok_or_else(|| no_remote_at(&*objects))? {
            found if found.id == description.id => {
                Ok((Opened { repository, key, location, is_two_way, link: None }, true))
            }
            found => {
                check_kind(&found, is_two_way, &*objects)?;
                Ok((self.open_described(objects, &found, location)?, false))
            }
        }
    }

    /// Forgets the store's remote, and gives its location, if that is known. Nothing is deleted
    /// there, and the key stays in the config directory.
    ///
    /// Fails with `not_found` if the store has none.
    pub fn remove(&self) -> Result<Option<String>> {
        let store = self.app.inspect()?;
        let files = lock_link(&store)?;
        let link = store.link().ok().flatten();
        link.iter().for_each(|link| Seen::keep(&store, link));
        if !files.remove()? {
            return Err(no_link(&store));
        }
        let location = link.map(|link| link.location);
        // An erasure goes by this entry to say where the points stay.
        let audit = |place| store.audit_transfer("remove", &format!("{FORMER_REMOTE}{place}"));
        location.iter().try_for_each(audit).unwrap_or_else(|error| self.app.warn(error.into()));
        Ok(location)
    }
}

impl Opened {
    /// Makes this the store's remote. `point` is given the link that the store had to it, if any.
    pub fn link_to(
        &self,
        store: &Store,
        point: impl FnOnce(Option<&Link>) -> Option<String>,
    ) -> Result<Link> {
        let files = store.lock_link(true)?.ok_or_else(|| no_link(store))?;
        let old = store.link().ok().flatten().filter(|old| old.remote == self.repository.id);
        let (location, point) = (self.location.clone(), point(old.as_ref()));
        let link = match old.filter(|old| old.point == point) {
            Some(old) => Link { location, ..old },
            None => {
                let member = self.is_two_way.then(|| format!("{:032x}", store.app().random()));
                Link {
                    location,
                    remote: self.repository.id.clone(),
                    point,
                    member,
                    ..Link::default()
                }
            }
        };
        files.save(&link).map(|()| link)
    }
}

fn check_kind(description: &Description, is_two_way: bool, objects: &dyn Objects) -> Result<()> {
    let (message, hint) = match (description.two_way, is_two_way) {
        (true, false) => ("the remote is for two-way sync", "join it with --two-way"),
        (false, true) => ("the remote is one-way", "give a two-way remote a location of its own"),
        _ => return Ok(()),
    };
    Err(Error::new(Code::Invalid, message).with_path(objects.locate("")).with_hint(hint))
}

/// A remote inside the store would be sent to itself, and be lost with it.
fn check_outside(location: &Location, data: &Path) -> Result<()> {
    let real = |path: &Path| -> PathBuf {
        let resolved = path.ancestors().find_map(|known| {
            Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?))
        });
        resolved.unwrap_or_else(|| path.to_owned())
    };
    match location {
        Location::Local(path) if real(path).starts_with(real(data)) => {
            Err(Error::new(Code::Invalid, "the remote would be inside the data directory")
                .with_path(path)
                .with_hint("give a folder on another disk, or s3://bucket/prefix/"))
        }
        _ => Ok(()),
    }
}

/// Refuses a service on which two writers could both replace the head.
///
/// It goes by what the object holds after each write, since a reply may be that of a retry.
fn probe(repository: &Repository) -> Result<()> {
    let objects = &*repository.objects;
    let name = format!("probe-{:016x}", repository.app.random() as u64);
    let write = |byte: u8, version: Option<&str>| {
        objects.swap(&name, vec![byte], version)?;
        Ok::<_, Error>(
            objects.get(&name, MAX_SMALL_BYTES)?.map(|found| (found.bytes, found.version)),
        )
    };
    let honours_conditions = || {
        let Some((_, first)) = write(b'a', None)? else { return Ok(false) };
        for (byte, version, held) in
            [(b'b', None, b'a'), (b'c', Some(&*first), b'c'), (b'd', Some(&*first), b'c')]
        {
            if write(byte, version)?.is_none_or(|(bytes, _)| bytes != [held]) {
                return Ok(false);
            }
        }
        Ok::<_, Error>(true)
    };
    let (outcome, removed) = (honours_conditions(), objects.remove(&name));
    match outcome {
        Ok(true) => removed,
        Err(error) if !["NotImplemented", "501 "].iter().any(|it| error.message().contains(it)) => {
            Err(error)
        }
        _ => Err(Error::new(Code::Invalid, "the service ignores or refuses conditional writes")
            .with_path(repository.location())
            .with_hint(
                "two writers could corrupt a remote there; use a service that honours If-Match, \
                 or make backups there with `statekeep backup create`",
            )),
    }
}
