//! Reading back all that the kept points need.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use statekeep::internal::replication::Link;
use statekeep::{Code, Error, RemoteFailure, Result};

use super::Remote;
use super::format::{Head, Name, Piece};
use super::history::History;
use super::keys::Opened;
use super::listing::Listing;

/// How it shows that the remote has gone, or that another has its place.
const GONE: [Code; 2] = [Code::NotFound, Code::IdentityMismatch];
/// How many points are in memory at once.
const BATCH: usize = 4;

/// What [`Remote::verify`] found whole.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RemoteVerified {
    /// The remote's URL or path.
    pub location: String,
    /// How many points can be restored.
    pub points: u64,
    /// How many objects they need.
    pub objects: u64,
}

impl Remote {
    /// Reads every object that a kept point needs, and checks every hash.
    ///
    /// Damage shows in the doctor from then on, until a later check finds none. So does a remote
    /// that cannot be read or went backwards, until it is found well.
    ///
    /// # Errors
    ///
    /// `damaged`, naming the first object at fault; `conflict` if the remote went backwards; `io`.
    pub fn verify(&self) -> Result<RemoteVerified> {
        self.verify_opened(&self.open()?)
    }

    pub(super) fn verify_opened(&self, opened: &Opened) -> Result<RemoteVerified> {
        let verified = opened.repository.reading(|head| opened.verify(head));
        let verified = verified.and_then(|it| opened.repository.check_description().map(|()| it));
        self.note_damage(opened, verified.as_ref().err());
        self.change_link(opened, |link| match &verified {
            // After a failure, even a push with nothing to send reads the head.
            Err(error) if error.code() != Code::Damaged => {
                link.note_failed_read(error, self.app.now());
            }
            Err(_) => {}
            Ok(_) => drop(link.failure.take_if(|it| {
                // This check does not ask who the writer is, so a conflict may last.
                GONE.iter().any(|code| code.as_str() == it.code)
                    || link.failed_to_read && it.code != Code::Conflict.as_str()
            })),
        });
        verified
    }

    /// Puts the outcome of a check into the link, unless it says nothing about the objects.
    pub(super) fn note_damage(&self, opened: &Opened, error: Option<&Error>) {
        if error.is_none_or(|error| error.code() == Code::Damaged) {
            let damage = error.map(|error| RemoteFailure::of(error, self.app.now()));
            self.change_link(opened, |link| link.damage.clone_from(&damage));
        }
    }

    /// It waits for a push that is under way only if there is something to change.
    pub(super) fn change_link(&self, opened: &Opened, change: impl Fn(&mut Link)) {
        let Some(mut known) = opened.link.clone() else { return };
        change(&mut known);
        if opened.link == Some(known) {
            return;
        }
        let save = || {
            let store = self.app.inspect()?;
            let Some(files) = store.lock_link(false)? else { return Ok(()) };
            let link = store.link()?.filter(|link| link.remote == opened.repository.id);
            link.map_or(Ok(()), |mut link| {
                change(&mut link);
                files.save(&link)
            })
        };
        save().unwrap_or_else(|cause: Error| self.app.warn(cause.into()));
    }
}

impl Opened {
    pub fn verify(&self, head: &Head) -> Result<RemoteVerified> {
        self.check_not_backwards(head, None)?;
        let repository = &self.repository;
        let History { points, after_gaps, .. } = repository.history(head)?;
        if let Some(number) = after_gaps.first() {
            return Err(repository.gap_before(*number));
        }
        let (mut listing, mut needed) =
            (Listing::default(), BTreeMap::<Name, BTreeSet<Piece>>::new());
        for batch in points.chunks(BATCH) {
            for (point, data) in repository.each(batch, |name| repository.point(*name))? {
                let (name, before) = (point.name, listing.point());
                if let Some(parent) = point.parent
                    && before.is_some_and(|it| it.number == parent.number && it != parent)
                {
                    return Err(repository.damaged(parent, "it is missing"));
                }
                for piece in point.entries.iter().flat_map(|(_, entry)| entry.pieces()) {
                    if piece.object == name {
                        piece.within(&data).ok_or_else(|| repository.altered(name))?;
                    } else {
                        let stored = Piece { at: 0, since: 0, ..*piece };
                        needed.entry(piece.object).or_default().insert(stored);
                    }
                }
                listing.apply(point).map_err(|why| repository.damaged(name, &why))?;
            }
        }
        let needed = Vec::from_iter(needed);
        repository.each(&needed, |(name, pieces)| {
            let data = repository.data(*name)?;
            let is_whole = pieces.iter().all(|piece| piece.within(&data).is_some());
            if is_whole { Ok(()) } else { Err(repository.altered(*name)) }
        })?;
        let others = needed.iter().filter(|(name, _)| points.binary_search(name).is_err()).count();
        let (points, location) = (points.len() as u64, self.location.clone());
        Ok(RemoteVerified { location, points, objects: points + others as u64 })
    }
}
