//! Retention, and collecting the objects that no kept point needs.
//!
//! A collection first raises the epoch in the head, and then deletes only points and packs of
//! earlier epochs. A writer that began before then fails its swap, and uploads again under the new
//! epoch.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use serde::Serialize;
use statekeep::{Code, Error, Result, Warning};

use super::Remote;
use super::format::{Catalog, Head, Kept, Kind, Name, Retention};
use super::history::History;
use super::keys::Opened;
use super::link::link_of;
use super::push::{Mode, Pusher};
use super::repository::Repository;
use super::sync::{Manner, Syncer};

const HOUR_MS: u64 = 3_600_000;
const DAY_MS: u64 = 24 * HOUR_MS;
/// How often pushes prune by themselves.
const PRUNE_EVERY_MS: u64 = 6 * HOUR_MS;
/// How often a swap may lose to a writer's.
const MAX_SWAPS: usize = 20;

/// How to prune. By default, the remote's retention is applied as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prune {
    all: Option<Duration>,
    hourly: Option<Duration>,
    daily: Option<Duration>,
    all_but_newest: bool,
}

impl Prune {
    /// The defaults.
    pub fn new() -> Prune {
        Prune::default()
    }

    /// From now on, keeps every point for this long. At first that is a day.
    #[must_use]
    pub fn keep_all(self, period: Duration) -> Prune {
        Prune { all: Some(period), ..self }
    }

    /// From now on, keeps the last point of each hour for this long. At first that is a week.
    #[must_use]
    pub fn keep_hourly(self, period: Duration) -> Prune {
        Prune { hourly: Some(period), ..self }
    }

    /// From now on, keeps the last point of each day for this long. At first that is 90 days.
    #[must_use]
    pub fn keep_daily(self, period: Duration) -> Prune {
        Prune { daily: Some(period), ..self }
    }

    /// Whether to send the whole store as a new point, and leave no byte of any earlier one.
    #[must_use]
    pub fn all_but_newest(self, all_but_newest: bool) -> Prune {
        Prune { all_but_newest, ..self }
    }

    fn applied_to(&self, old: Retention) -> Retention {
        let seconds = |new: Option<Duration>, old| new.map_or(old, |it| it.as_secs().min(1 << 40));
        Retention {
            all: seconds(self.all, old.all),
            hourly: seconds(self.hourly, old.hourly),
            daily: seconds(self.daily, old.daily),
        }
    }
}

/// What [`Remote::prune`] did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RemotePruned {
    /// How many points stay.
    pub kept: u64,
    /// How many objects were deleted.
    pub removed: u64,
    /// Their size.
    pub freed_bytes: u64,
    /// The remote's retention from now on.
    pub keep: Retention,
}

impl Remote {
    /// Drops the points that retention does not keep, and deletes what only they needed.
    ///
    /// It is safe beside pushes, restores and other prunes, and may be cut short. The newest point
    /// always stays, and so do the points that a kept one builds on.
    ///
    /// # Errors
    ///
    /// `not_found` without a remote; `conflict` if the remote went backwards; `damaged` if a point
    /// that is to stay cannot be read; `io`. With [`Prune::all_but_newest`], those of a push.
    pub fn prune(&self, options: Prune) -> Result<RemotePruned> {
        if options.all_but_newest && self.is_two_way()? {
            Syncer::new(self)?.sync(Manner::Fresh, true)?;
        } else if options.all_but_newest {
            Pusher::new(self)?.push_once(Mode::Fresh)?;
        }
        let opened = self.open_linked(&link_of(&self.app.inspect()?)?)?;
        let pruned = opened.repository.reading(|head| opened.prune(head, &options));
        let pruned = pruned.and_then(|it| opened.repository.check_description().map(|()| it));
        if options.all_but_newest || pruned.is_err() {
            self.note_damage(&opened, pruned.as_ref().err());
        }
        pruned
    }

    pub(super) fn is_prune_due(&self, head: &Head) -> bool {
        super::format::milliseconds(self.app.now()).abs_diff(head.pruned) > PRUNE_EVERY_MS
    }

    /// The push before it has succeeded, so a failure is a warning.
    pub(super) fn prune_on_schedule(&self) {
        if let Err(error) = self.prune(Prune::new()) {
            let mut warning = Warning::from(error);
            warning.message = format!("the remote could not be pruned: {}", warning.message);
            self.app.warn(warning);
        }
    }
}

impl Opened {
    fn prune(&self, head: &Head, options: &Prune) -> Result<RemotePruned> {
        self.check_not_backwards(head, None)?;
        let (repository, keep) = (&self.repository, options.applied_to(head.keep));
        let catalog = match options.all_but_newest {
            // This reads nothing of the earlier points, so it also works where they are damaged.
            true => repository.with_bases(Vec::from_iter(head.point), Catalog::default())?,
            false => {
                let History { catalog, points, written_at, .. } = repository.history(head)?;
                // A clock that has jumped ahead must not make the whole history look old.
                let now = repository.now().min(written_at.saturating_add(DAY_MS));
                repository.with_bases(retained(&points, keep, now), catalog)?
            }
        };
        let (epoch, now) = (head.epoch + 1, repository.now());
        let name = head.point.map(|it| repository.new_name(Kind::Catalog, it.number, epoch, now));
        name.iter().try_for_each(|name| repository.put_catalog(*name, &catalog))?;
        let raised = Head { epoch, catalog: name, pruned: now, keep, ..head.clone() };
        let newest = repository.raise_epoch(head, raised)?;

        let needed = catalog.points.iter().flat_map(|kept| kept.needs.iter().chain([&kept.name]));
        let needed: HashSet<&Name> = needed.collect();
        // The points that were published meanwhile need only their own objects and their parents'.
        let uncatalogued = head.number() + 1..=newest;
        // On a two-way remote they may also need packs that were uploaded for a race that was lost.
        let is_raced = self.is_two_way && !uncatalogued.is_empty();
        if is_raced && options.all_but_newest {
            return Err(repository.published_meanwhile());
        }
        let may_be_needed = |it: &Name| is_raced && (it.kind, it.epoch) == (Kind::Pack, head.epoch);
        // Only one prune wins an epoch, so no head will name another catalog of it.
        let has_lost = |it: Name| (it.kind, it.epoch) == (Kind::Catalog, epoch) && Some(it) != name;
        let mut garbage = repository.list_all()?;
        garbage.retain(|it| {
            has_lost(it.name)
                || it.name.epoch < epoch
                    && !needed.contains(&it.name)
                    && !uncatalogued.contains(&it.name.number)
                    && !may_be_needed(&it.name)
        });
        repository.each(&garbage, |object| repository.objects.remove(&object.name.to_string()))?;
        Ok(RemotePruned {
            kept: catalog.points.len() as u64 + newest - head.number(),
            removed: garbage.len() as u64,
            freed_bytes: garbage.iter().map(|object| object.bytes).sum(),
            keep,
        })
    }
}

impl Repository {
    /// These points, and all that they build on. Only those that `known` lacks are read.
    fn with_bases(&self, mut wanted: Vec<Name>, known: Catalog) -> Result<Catalog> {
        let mut known: BTreeMap<_, _> = known.points.into_iter().map(|it| (it.name, it)).collect();
        let mut kept = BTreeMap::new();
        while !wanted.is_empty() {
            let unread =
                Vec::from_iter(wanted.iter().copied().filter(|it| !known.contains_key(it)));
            let read = self.each(&unread, |name| {
                let (point, _) = self.point(*name)?;
                let pieces = point.entries.iter().flat_map(|(_, entry)| entry.pieces());
                let needs: BTreeSet<_> =
                    pieces.map(|it| it.object).filter(|it| it != name).collect();
                Ok(Kept { name: *name, base: point.base, needs: needs.into_iter().collect() })
            })?;
            let found = Vec::from_iter(wanted.iter().filter_map(|it| known.remove(it)).chain(read));
            let bases: BTreeSet<_> = found.iter().filter_map(|point| point.base).collect();
            kept.extend(found.into_iter().map(|point| (point.name, point)));
            wanted = bases.into_iter().filter(|base| !kept.contains_key(base)).collect();
        }
        let points: Vec<Kept> = kept.into_values().collect();
        match points.windows(2).find(|pair| pair[0].name.number == pair[1].name.number) {
            Some(twins) => Err(self.damaged(twins[0].name, "two points have its number")),
            None => Ok(Catalog { points }),
        }
    }

    /// Swaps `raised` in, around whatever points are published meanwhile. Gives a number that is
    /// no lower than that of the last point of the old epoch.
    fn raise_epoch(&self, old: &Head, raised: Head) -> Result<u64> {
        for _ in 0..MAX_SWAPS {
            let found = self.head()?;
            if (found.head.epoch, found.head.catalog) == (raised.epoch, raised.catalog) {
                return Ok(found.head.number().max(old.number()));
            } else if found.head.epoch != old.epoch {
                return Err(self.pruned_meanwhile());
            }
            self.check_has(&found.head, old.point_id().as_deref())?;
            let next = Head { point: found.head.point, ..raised.clone() };
            if self.swap_head(&next, found.version.as_deref())? {
                return Ok(next.number());
            }
        }
        Err(self.published_meanwhile())
    }

    fn published_meanwhile(&self) -> Error {
        Error::new(Code::Conflict, "points are published too quickly to prune between them")
            .with_path(self.location())
            .with_hint("try again, or push with a longer --every")
    }
}

/// Of points that are in order, those that retention keeps for their own sake.
fn retained(points: &[Name], keep: Retention, now: u64) -> Vec<Name> {
    let (mut hours, mut days, newest) = (HashSet::new(), HashSet::new(), points.last());
    let is_kept = |point: &&Name| {
        let is_within = |seconds: u64| now.saturating_sub(point.at) < seconds.saturating_mul(1000);
        let (ends_hour, ends_day) =
            (hours.insert(point.at / HOUR_MS), days.insert(point.at / DAY_MS));
        Some(*point) == newest
            || is_within(keep.all)
            || ends_hour && is_within(keep.hourly)
            || ends_day && is_within(keep.daily)
    };
    points.iter().rev().filter(is_kept).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_thin_out_to_one_an_hour_and_then_one_a_day() {
        let (now, step) = (200 * DAY_MS, HOUR_MS / 4);
        let point = |n: u64| Name::new(Kind::Point, n, 0, n * step - 1, 0);
        let points = Vec::from_iter((1..=now / step).map(point));
        let kept = retained(&points, Retention::default(), now);
        let aged = |days: std::ops::Range<u64>| {
            kept.iter().filter(|point| days.contains(&((now - point.at) / DAY_MS))).count()
        };
        assert_eq!([aged(0..1), aged(1..7), aged(7..90), aged(90..200)], [96, 6 * 24, 83, 0]);
        assert_eq!(retained(&points, Retention::default(), 999 * DAY_MS), [point(now / step)]);
    }
}
