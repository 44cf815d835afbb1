//! Choosing a point, and putting it in the place of the app's data.

use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;
use statekeep::{Code, Error, Result, Warning};

use super::Remote;
use super::format::{Body, Entry, EntryPath, Head, Kind, Name, milliseconds, time_of};
use super::history::History;
use super::keys::{Opened, Seen};
use super::repository::Repository;
use super::sync::is_database;
use crate::archive::{Item, is_counted, unfitness};
use crate::recognition::Recognizer;
use crate::restore::Restore;
use crate::sqlite;
use crate::unpack::Unpacker;

/// Which point to restore.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// The newest.
    Newest,
    /// The one with this id, or with this number.
    Point(String),
    /// The newest at or before this time.
    At(SystemTime),
}

impl Moment {
    /// The point or the time that a user gave, or else the newest. Both at once are `usage`.
    #[doc(hidden)]
    pub fn of(point: Option<&str>, time: Option<&str>) -> Result<Moment> {
        match (point, time) {
            (None, None) => Ok(Moment::Newest),
            (Some(point), None) => Ok(Moment::Point(point.to_owned())),
            (None, Some(time)) => Moment::parse(time),
            (Some(_), Some(_)) => Err(Error::new(Code::Usage, "give a point or a time, not both")),
        }
    }

    /// Reads a time such as `2026-03-01T10:00Z` or `2h ago`. Anything else is `invalid`.
    pub fn parse(text: &str) -> Result<Moment> {
        let ago = || {
            let span = text.trim().parse::<jiff::Span>().ok().filter(|span| !span.is_positive())?;
            let back = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
            jiff::Timestamp::now().checked_add(back).ok()
        };
        let time = text.trim().parse::<jiff::Timestamp>().ok().or_else(ago).ok_or_else(|| {
            Error::new(Code::Invalid, format!("{text:?} is not a moment")).with_hint(
                "write it like 2026-03-01T10:00Z, with Z or an offset such as +01:00, or like `2h ago`",
            )
        })?;
        Ok(Moment::At(time.max(jiff::Timestamp::UNIX_EPOCH).into()))
    }
}

/// What [`Remote::restore`] did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PointRestored {
    /// The remote's URL or path.
    pub location: String,
    /// The point that was restored.
    pub point: String,
    /// The moment that it shows, as RFC 3339 in UTC.
    pub at: String,
    /// The name of the machine that sent it.
    pub machine: String,
    /// How many files it holds, statekeep's own aside. After a restore of a part, how many matched.
    pub files: u64,
    /// Whether the store may now send the remote's next point.
    pub joined: bool,
    /// The folder that holds the replaced files, if there were any. It opens as a store.
    #[serde(serialize_with = "crate::restore::lossy")]
    pub previous: Option<PathBuf>,
    /// After a restore of a part: the documents, logs and files that were missing or differed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restored: Option<Vec<String>>,
}

impl PointRestored {
    /// For the audit log.
    pub(super) fn source(&self) -> String {
        format!("point {} of {}", self.point, self.location)
    }
}

impl Remote {
    /// Durably restores a point into the app's data directory, as [`Backups::restore`] does.
    ///
    /// A store that is restored from the newest point joins the remote, unless it gets a new id or
    /// has another remote. Once it has pushed, the store that sent that point is refused. A store
    /// of a two-way remote keeps its id and its local files, and then merges as a new one does.
    ///
    /// # Errors
    ///
    /// As [`Backups::restore`]; `not_found` if there is no such point; `invalid` for a wrong key;
    /// `conflict` if the remote went backwards. These leave the directory as it was.
    ///
    /// [`Backups::restore`]: crate::Backups::restore
    pub fn restore(&self, moment: Moment, options: Restore) -> Result<PointRestored> {
        let opened = self.open()?;
        let (repository, data) = (&opened.repository, self.app.paths()?.data.path);
        let (restoration, skipped, mut restored) =
            opened.reading_at(&moment, |name, is_newest| {
                let (listing, point) = repository.listing(name)?;
                let mut restoration = self.app.begin_restore(options.replace, options.new_id)?;
                if opened.is_two_way {
                    restoration.keep_what_is_local()?;
                }
                let store = point.store.as_deref().filter(|_| !opened.is_two_way);
                restoration.check_origin(store, point.app.as_deref())?;
                let skipped = repository.unpack(listing.entries.iter(), restoration.staging())?;
                let is_file = |(path, entry): &(&EntryPath, &Entry)| {
                    entry.body != Body::Folder && is_counted(&path.to_path())
                };
                let restored = PointRestored {
                    location: opened.location.clone(),
                    point: name.id(),
                    at: time_of(name.at),
                    machine: point.machine,
                    files: listing.entries.iter().filter(is_file).count() as u64,
                    joined: is_newest && !options.new_id,
                    previous: None,
                    restored: None,
                };
                Ok((restoration, skipped, restored))
            })?;
        let quiet = self.app.clone().on_warning(|_| {});
        let backups = quiet.inspect().map(|store| Recognizer::of(&store)).unwrap_or_default();
        restored.previous = restoration.commit(&restored.source(), |relative| {
            let path = data.join(relative);
            let database = || sqlite::suggested_by(path.clone()).unwrap_or_else(|| path.clone());
            path.is_file()
                && (backups.is_backup(&path) || opened.is_two_way && is_database(&database()))
        })?;
        skipped.into_iter().for_each(|warning| self.app.warn(warning));
        // The data is back, so what fails from here on is a warning.
        restored.joined = restored.joined
            && self.join(&opened, &restored.point).unwrap_or_else(|error| {
                let hint = "the store is restored, and does not push; run `statekeep remote add`";
                self.app.warn(Warning::from(error).with_hint(hint));
                false
            });
        // Without a base, the next edit would clash with the very value that it replaces.
        if restored.joined
            && opened.is_two_way
            && let Err(error) = self.sync()
        {
            let hint = "the store is restored; run `statekeep remote sync` before it is changed";
            self.app.warn(Warning::from(error).with_hint(hint));
        }
        Ok(restored)
    }

    pub(super) fn join(&self, opened: &Opened, point: &str) -> Result<bool> {
        let store = self.app.inspect()?;
        if store.link().ok().flatten().is_some_and(|link| link.remote != opened.repository.id) {
            return Ok(false);
        }
        opened.keep_key()?;
        Seen::keep(&store, &opened.link_to(&store, |_| Some(point.to_owned()))?);
        Ok(true)
    }
}

impl Opened {
    /// Gives `read` the point, and tells it whether that is the newest. If a collection gets in the
    /// way, the point is chosen again.
    pub fn reading_at<T>(
        &self,
        moment: &Moment,
        mut read: impl FnMut(Name, bool) -> Result<T>,
    ) -> Result<T> {
        let repository = &self.repository;
        if let Moment::Point(id) = moment
            && repository.head_as_found()?.0.is_none()
        {
            // Without a head there is no history, but each point still has all that it needs.
            let listed = Vec::from_iter(repository.list(Kind::Point)?.iter().map(|it| it.name));
            return read(repository.find(&listed, id)?, false);
        }
        let seen = Seen::read(&repository.app, &repository.id).and_then(|seen| seen.point);
        repository.reading(|head| {
            if !matches!(moment, Moment::Point(_)) {
                self.check_not_backwards(head, seen.as_deref())?;
            }
            let name = repository.choose(head, moment)?;
            read(name, head.point == Some(name))
        })
    }
}

impl Repository {
    fn choose(&self, head: &Head, moment: &Moment) -> Result<Name> {
        let newest = head.point.ok_or_else(|| {
            self.no_point("the remote has no point yet".into())
                .with_hint("send one from the store with `statekeep remote push`")
        })?;
        match moment {
            Moment::Newest => Ok(newest),
            Moment::Point(id) if *id == newest.id() => Ok(newest),
            Moment::Point(id) => {
                let History { points, after_gaps, .. } = self.history(head)?;
                let next = super::format::number_of(Some(id)).saturating_add(1);
                match after_gaps.contains(&next) {
                    true => Err(self.gap_before(next)),
                    false => self.find(&points, id),
                }
            }
            Moment::At(time) if newest.at <= milliseconds(*time) => Ok(newest),
            Moment::At(time) => {
                let (History { points, after_gaps, .. }, at) =
                    (self.history(head)?, milliseconds(*time));
                let after = points.iter().rposition(|point| point.at <= at).map_or(0, |it| it + 1);
                // The missing point may be the one that is meant.
                if let Some(next) =
                    points.get(after).filter(|next| after_gaps.contains(&next.number))
                {
                    return Err(self.gap_before(next.number));
                }
                after.checked_sub(1).map(|index| points[index]).ok_or_else(|| {
                    let oldest = time_of(points.first().unwrap_or(&newest).at);
                    self.no_point(format!(
                        "the remote's oldest point is from {oldest}, which is later"
                    ))
                })
            }
        }
    }

    fn find(&self, points: &[Name], id: &str) -> Result<Name> {
        let is_meant =
            |point: &&Name| point.id() == id.trim() || point.number.to_string() == id.trim();
        let found = points.iter().rfind(is_meant).copied();
        found.ok_or_else(|| {
            self.no_point(format!("the remote has no point {id:?}, or has pruned it"))
        })
    }

    fn no_point(&self, message: String) -> Error {
        Error::new(Code::NotFound, message)
            .with_path(self.location())
            .with_hint("`statekeep remote log` lists the points")
    }

    /// Writes entries into an empty folder. Gives a warning for each that this system cannot hold.
    fn unpack<'a>(
        &self,
        entries: impl Iterator<Item = (&'a EntryPath, &'a Entry)>,
        root: PathBuf,
    ) -> Result<Vec<Warning>> {
        let (location, mut files) = (self.location(), Vec::new());
        let mut unpacker = Unpacker::new(root, &location);
        for (name, entry) in entries {
            let attributes = entry.attributes(name.to_path(), self.app.now());
            match (unfitness(name.bytes(), &attributes.path), &entry.body) {
                (Some(warning), _) => unpacker.take(Item::Unfit(&warning))?,
                (None, Body::Folder) => unpacker.take(Item::Folder(&attributes))?,
                (None, Body::Link(target)) => {
                    unpacker.take(Item::Link(&attributes, &target.to_path()))?
                }
                (None, Body::File { .. }) => {
                    unpacker.begin_file(&attributes.path)?;
                    files.push((attributes, entry));
                }
            }
        }
        self.fetch(files.iter().map(|(_, entry)| *entry), |index, parts| {
            unpacker.reopen(&files[index].0.path, |mut file| {
                parts.iter().try_for_each(|(at, bytes)| {
                    file.seek(SeekFrom::Start(*at)).and_then(|_| file.write_all(bytes))
                })
            })
        })?;
        files.iter().try_for_each(|(attributes, _)| unpacker.end_file(attributes))?;
        unpacker.finish()
    }
}
