//! Opening a remote with its key, and what this machine keeps of it in the config directory.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use statekeep::internal::replication::Link;
use statekeep::{App, Code, Error, Result, Store};

use super::format::{DataKey, Description, HEAD, Head, MAX_SMALL_BYTES, number_of};
use super::link::{has_other_remote, link_of};
use super::repository::{Repository, describe, is_id, no_remote_at, undescribed};
use super::{Access, Remote};
use crate::key::{self, Key};
use crate::storage::{Location, Objects};

/// A remote whose key is known.
pub(super) struct Opened {
    pub repository: Repository,
    pub key: Option<DataKey>,
    pub location: String,
    pub is_two_way: bool,
    /// The store's link, if the remote was reached through it.
    pub link: Option<Link>,
}

/// The file `ID.key`. An unencrypted remote has one too, so that a store which came with a link of
/// someone else's making sends nothing.
#[derive(Serialize, Deserialize)]
struct KeyFile {
    key: Option<String>,
}

/// The file `ID.seen`: the newest point that this machine knows of, and the store that had it.
#[derive(Serialize, Deserialize, PartialEq)]
pub(super) struct Seen {
    pub point: Option<String>,
    pub store: Option<String>,
    pub dir: String,
}

impl Seen {
    pub fn by(store: &Store, point: Option<String>) -> Result<Seen> {
        Ok(Seen { point, store: store.id()?, dir: store.dir().to_string_lossy().into_owned() })
    }

    pub fn read(app: &App, remote: &str) -> Option<Seen> {
        serde_json::from_slice(&app.remote_secret(&format!("{remote}.seen")).ok()??).ok()
    }

    /// The link holds the same, so a config directory that cannot be written is no fault.
    pub fn keep(store: &Store, link: &Link) {
        let Ok(seen) = Seen::by(store, link.point.clone()) else { return };
        if is_id(&link.remote) && Seen::read(store.app(), &link.remote).as_ref() != Some(&seen) {
            let json = serde_json::to_vec(&seen).unwrap_or_default();
            let _ = store.app().keep_remote_secret(&format!("{}.seen", link.remote), &json);
        }
    }
}

/// The outer `None` if this machine has no key for the remote.
fn kept_key(app: &App, remote: &str) -> Result<Option<Option<DataKey>>> {
    let bytes = is_id(remote).then(|| app.remote_secret(&format!("{remote}.key"))).transpose()?;
    let file = bytes.flatten().and_then(|bytes| serde_json::from_slice::<KeyFile>(&bytes).ok());
    Ok(file.and_then(|file| file.key.map_or(Some(None), |text| DataKey::decode(&text).map(Some))))
}

impl Opened {
    pub fn keep_key(&self) -> Result<()> {
        let Repository { app, id, .. } = &self.repository;
        self.repository.keep_description()?;
        let name = format!("{id}.key");
        let json = serde_json::json!(KeyFile { key: self.key.as_ref().map(DataKey::encode) });
        match app.remote_secret(&name)? == Some(json.to_string().into_bytes()) {
            true => Ok(()),
            false => app.keep_remote_secret(&name, json.to_string().as_bytes()),
        }
    }

    /// Fails if the remote lacks a point that this machine knew before it read the head.
    pub fn check_not_backwards(&self, head: &Head, seen: Option<&str>) -> Result<()> {
        let linked = self.link.as_ref().and_then(|link| link.point.as_deref());
        [linked, seen].into_iter().try_for_each(|known| self.repository.check_has(head, known))
    }
}

impl Repository {
    pub fn check_has(&self, head: &Head, known: Option<&str>) -> Result<()> {
        let (newest, number) = (head.point_id(), number_of(known));
        if number < head.number() || newest.as_deref() == known || known.is_none() {
            return Ok(());
        }
        let (newest, known) = (newest.unwrap_or_else(|| "none".into()), known.unwrap_or_default());
        let message = format!(
            "the remote went backwards: its newest point is {newest}, and this machine has seen {known}"
        );
        Err(Error::new(Code::Conflict, message).with_path(self.location()).with_hint(format!(
            "find out who put an older copy there; then `statekeep remote takeover` sends this \
             store again, or `statekeep remote restore --point {newest}` takes what is there"
        )))
    }
}

impl Remote {
    /// The remote at the location that was given, or else the store's own.
    pub(super) fn open(&self) -> Result<Opened> {
        let Some(location) = &self.location else {
            return self.open_linked(&link_of(&self.app.inspect()?)?);
        };
        let objects = self.objects_at(location)?;
        let Some(description) = describe(&*objects)? else {
            return Err(match objects.get(HEAD, MAX_SMALL_BYTES)? {
                Some(_) => undescribed(&*objects, "is missing"),
                None => no_remote_at(&*objects),
            });
        };
        self.open_described(objects, &description, location.to_string())
    }

    /// This makes no request.
    pub(super) fn open_linked(&self, link: &Link) -> Result<Opened> {
        if self.location.as_ref().is_some_and(|given| given.to_string() != link.location) {
            return Err(has_other_remote(link));
        }
        let Some(key) = kept_key(&self.app, &link.remote)? else {
            return Err(Error::new(Code::NotFound, "this machine does not have the remote's key")
                .with_path(self.app.remote_secret_path("")?)
                .with_hint(
                    "name the app or the --config-dir that added the remote, or run \
                     `statekeep remote add` again with the remote's location and key",
                ));
        };
        let (location, _) = Location::parse(self.app.host(), Path::new(&link.location))?;
        let objects = self.objects_at(&location)?;
        let repository = Repository::new(&self.app, objects, &link.remote, key.as_ref());
        let (location, is_two_way) = (link.location.clone(), link.is_two_way());
        Ok(Opened { repository, key, location, is_two_way, link: Some(link.clone()) })
    }

    pub(super) fn open_described(
        &self,
        objects: Arc<dyn Objects>,
        description: &Description,
        location: String,
    ) -> Result<Opened> {
        let refuse = |code, message: &str, hint: &str| {
            Err(Error::new(code, message).with_path(&location).with_hint(hint))
        };
        if let Some((theirs, ours)) = description.app.as_ref().zip(self.app_name()?)
            && *theirs != ours
        {
            let message = format!("the remote belongs to the app {theirs:?}, not to {ours:?}");
            return refuse(Code::IdentityMismatch, &message, "give each app a location of its own");
        }
        let kept = || kept_key(&self.app, &description.id);
        let key = match (&description.key, &self.access) {
            (None, Access::Unencrypted) => None,
            (_, Access::Kept(_)) if let Some(key) = kept()? => key,
            (None, _) => {
                let hint =
                    "if it was made so, give --no-encryption; if not, someone has replaced it";
                return refuse(Code::Invalid, "the remote is not encrypted", hint);
            }
            (Some(wrapped), access) => {
                let damaged = || undescribed(&*objects, "has a damaged key");
                let by_passphrase = DataKey::takes_passphrase(wrapped).ok_or_else(damaged)?;
                let key = match access {
                    Access::Key(key) => key.clone(),
                    Access::Kept(Some(ask)) if by_passphrase => ask(false)?,
                    _ => return Err(key::needs_key(by_passphrase, "remote", &location)),
                };
                Some(DataKey::unwrap(wrapped, &key, &location)?.ok_or_else(damaged)?)
            }
        };
        let repository = Repository::new(&self.app, objects, &description.id, key.as_ref());
        Ok(Opened { repository, key, location, is_two_way: description.two_way, link: None })
    }

    /// What is to wrap a new remote's key, or `None` if it is to have none.
    pub(super) fn key_for_new_remote(&self) -> Result<Option<Key>> {
        match &self.access {
            Access::Key(key) => Ok(Some(key.clone())),
            Access::Kept(Some(ask)) => ask(true).map(Some),
            Access::Unencrypted => Ok(None),
            Access::Kept(None) => Err(Error::new(Code::Usage, "a new remote needs a key")
                .with_hint("give --passphrase-file or --identity, or else --no-encryption")),
        }
    }

    /// The app's name, or else the one that its store has.
    pub(super) fn app_name(&self) -> Result<Option<String>> {
        match self.app.given_name() {
            Some(name) => Ok(Some(name.to_owned())),
            None => Ok(self.app.secret_places()?.app().map(str::to_owned)),
        }
    }
}
