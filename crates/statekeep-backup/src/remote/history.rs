//! Which points a remote has published and still keeps, and what each of them changed.

use std::collections::BTreeSet;

use serde::Serialize;
use statekeep::{Code, Error, Result, Warning};

use super::Remote;
use super::format::{Body, Catalog, EntryPath, Head, Kind, Name, milliseconds, time_of};
use super::repository::Repository;

/// So many collections in a row may pull objects from under a reader before it gives up.
const MAX_ROUNDS: usize = 5;
/// How many points `log` reads before it sees whether it has enough.
const BATCH: usize = 32;

pub(super) struct History {
    /// The points that the last collection kept.
    pub catalog: Catalog,
    /// Those, and all that were published since, oldest first.
    pub points: Vec<Name>,
    /// The numbers of the published points that directly follow a missing one.
    pub after_gaps: Vec<u64>,
    /// When the service says that the last point was written.
    pub written_at: u64,
}

/// One moment of a store that its remote can restore.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PointInfo {
    /// Its id, such as `17-3fa9c2d1e5b0`.
    pub point: String,
    /// The moment that it shows, as RFC 3339 in UTC.
    pub at: String,
    /// The name of the machine that sent it.
    pub machine: String,
    /// The files that were written or removed since the point before it.
    pub changed: Vec<String>,
}

impl Repository {
    /// Gives `read` the head, and starts again if a collection may be why it found damage.
    pub fn reading<T>(&self, mut read: impl FnMut(&Head) -> Result<T>) -> Result<T> {
        let mut head = self.head()?.head;
        for _ in 0..MAX_ROUNDS {
            match read(&head) {
                Err(error) if matches!(error.code(), Code::Damaged | Code::Conflict) => {
                    let epoch = std::mem::replace(&mut head, self.head()?.head).epoch;
                    if head.epoch == epoch {
                        return Err(error);
                    }
                }
                result => return result,
            }
        }
        Err(self.pruned_meanwhile())
    }

    pub fn pruned_meanwhile(&self) -> Error {
        Error::new(Code::Conflict, "another process pruned the remote meanwhile")
            .with_path(self.location())
            .with_hint("try again")
    }

    /// For use inside [`Repository::reading`].
    ///
    /// A listing also shows points that were uploaded and never published. Such a point has the
    /// number of one that was, and the next point's `parent` tells the two apart.
    pub fn history(&self, head: &Head) -> Result<History> {
        let (catalog, listed) = (self.catalog(head.catalog)?, self.list(Kind::Point)?);
        // A collection may have deleted a published point, and not yet its unpublished twin.
        if self.head()?.head.epoch != head.epoch {
            return Err(self.pruned_meanwhile());
        }
        let catalogued = head.catalog.map_or(0, |name| name.number);
        let mut recent = Vec::from_iter(head.point.filter(|point| point.number > catalogued));
        let earlier = listed.chunk_by(|a, b| a.name.number == b.name.number).rev();
        for twins in
            earlier.filter(|it| (catalogued + 1..head.number()).contains(&it[0].name.number))
        {
            let child = recent.last().filter(|child| child.number == twins[0].name.number + 1);
            match (twins, child.copied()) {
                ([only], _) => recent.push(only.name),
                (_, Some(child)) => match self.point(child) {
                    Err(error) if error.code() == Code::Damaged => {}
                    read => {
                        recent.extend(read?.0.parent.filter(|it| it.number + 1 == child.number))
                    }
                },
                (_, None) => {}
            }
        }
        recent.reverse();
        let before = std::iter::once(catalogued).chain(recent.iter().map(|point| point.number));
        let after_gaps =
            recent.iter().zip(before).filter(|(point, before)| point.number != before + 1);
        Ok(History {
            after_gaps: after_gaps.map(|(point, _)| point.number).collect(),
            points: catalog.points.iter().map(|kept| kept.name).chain(recent).collect(),
            written_at: listed.iter().map(|it| milliseconds(it.modified)).max().unwrap_or(0),
            catalog,
        })
    }

    /// For the point before the one with this number.
    pub fn gap_before(&self, number: u64) -> Error {
        let message =
            format!("an object of the remote is damaged: point {} is missing", number - 1);
        Error::new(Code::Damaged, message)
            .with_path(self.objects.locate(Kind::Point.folder()))
            .with_hint("put it back from a copy; `statekeep remote log` shows the other points")
    }

    fn describe_point(
        &self,
        name: Name,
        before: u64,
        of: Option<&str>,
    ) -> Result<Option<PointInfo>> {
        let (point, _) = self.point(name)?;
        let written = (point.entries.iter())
            .filter(|(_, entry)| entry.changed > before && entry.body != Body::Folder)
            .map(|(path, _)| &**path);
        let removed = point.removed.iter().filter(|it| it.1 > before).map(|(path, _)| &**path);
        let is_own = |name: &String| name.split('/').any(|step| step == ".statekeep");
        let changed: BTreeSet<_> =
            written.chain(removed).map(EntryPath::to_text).filter(|name| !is_own(name)).collect();
        let is_wanted = of.is_none_or(|of| changed.iter().any(|file| is_meant(of, file)));
        Ok(is_wanted.then(|| PointInfo {
            point: name.id(),
            at: time_of(name.at),
            machine: point.machine,
            changed: changed.into_iter().collect(),
        }))
    }
}

/// Whether a name means this file, with or without its ending, or a folder above it.
fn is_meant(name: &str, file: &str) -> bool {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    file.strip_prefix(name).is_some_and(|rest| {
        let rest = rest.strip_suffix(".zst").unwrap_or(rest);
        let is_ending = rest.strip_prefix('.').is_some_and(|ending| !ending.contains(['.', '/']));
        rest.is_empty() || rest.starts_with('/') || is_ending
    })
}

impl Remote {
    /// Up to `limit` points, newest first. With a name, only those that changed that document,
    /// log, file or folder.
    ///
    /// Each point that is looked at costs a request. One that cannot be read is a warning.
    pub fn log(&self, name: Option<&str>, limit: usize) -> Result<Vec<PointInfo>> {
        let opened = self.open()?;
        let repository = &opened.repository;
        let (found, problems) = repository.reading(|head| {
            let History { points, after_gaps, .. } = repository.history(head)?;
            let mut problems =
                Vec::from_iter(after_gaps.iter().map(|it| repository.gap_before(*it)));
            problems.extend(opened.check_not_backwards(head, None).err());
            let numbers = std::iter::once(0).chain(points.iter().map(|point| point.number));
            let (pairs, mut found) = (Vec::from_iter(points.iter().zip(numbers)), Vec::new());
            for batch in pairs.rchunks(BATCH.min(limit.max(1))) {
                if found.len() >= limit {
                    break;
                }
                let described = repository.each(batch, |(point, before)| {
                    match repository.describe_point(**point, *before, name) {
                        Err(error) if error.code() == Code::Damaged => Ok(Err(error)),
                        described => described.map(Ok),
                    }
                })?;
                for point in described.into_iter().rev() {
                    point.map_or_else(|error| problems.push(error), |point| found.extend(point));
                }
            }
            if !problems.is_empty() && repository.head()?.head.epoch != head.epoch {
                return Err(repository.pruned_meanwhile());
            }
            found.truncate(limit);
            Ok((found, problems))
        })?;
        problems.into_iter().for_each(|problem| self.app.warn(Warning::from(problem)));
        Ok(found)
    }
}
