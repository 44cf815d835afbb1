//! Publishing what differs from the base, on top of the point that was just merged.

use std::io::Read;

use statekeep::internal::replication::Delta;
use statekeep::internal::sync::{Departure, Outgoing, Position, Sender, Tombstone, Versions};
use statekeep::{Code, Error, Result, Warning};

use super::session::Session;
use super::{Ending, Manner, Run, Staying};
use crate::remote::compaction;
use crate::remote::format::{Body, Entry, EntryPath, Head, Name, Piece, Sharing, milliseconds};
use crate::remote::listing::Listing;
use crate::remote::next_point::attributes_of;
use crate::remote::repository::Versioned;
use crate::remote::upload::{Spare, Upload};

/// A point that is uploaded, and not yet published.
struct Draft {
    name: Name,
    listing: Listing,
    data: Vec<u8>,
    /// Why small pieces could not be gathered.
    damage: Option<Error>,
}

impl Session {
    pub fn send(
        &mut self,
        found: Versioned,
        versions: &Versions,
        tombstones: Vec<Tombstone>,
        run: &mut Run,
    ) -> Result<Ending> {
        self.update_tracker()?;
        let delta = self.tracker.look(true, run.copies())?;
        self.is_cached &= delta.is_none();
        let (mut outgoing, draft) =
            match self.upload(&found, delta.as_ref(), versions, tombstones, run) {
                // A file was rewritten or removed since the look.
                Err(error) if error.code() == Code::Conflict && error.path().is_some() => {
                    return Ok(Ending::Again(error));
                }
                uploaded => uploaded?,
            };
        let mut published = None;
        if let Some(Draft { name, listing, data, damage }) = draft {
            outgoing.attempt(&mut self.base, &name.id())?;
            let head = Head { point: Some(name), ..found.head };
            self.head = None;
            if !self.repository.publish(&head, found.version.as_deref())? {
                run.doubtful = Some((name.id(), outgoing.sent));
                return Ok(Ending::Again(self.overtaken()));
            }
            self.recent.insert(name, data);
            self.set_listing(listing);
            (self.spare, published) = (Spare::default(), Some(head));
            outgoing.notices.extend(damage.map(Warning::from));
        }
        let (position, number) =
            (self.position_at_listing(), self.listing.point().map(|it| it.number));
        let erased = self.sharing().erased.iter().map(|tombstone| tombstone.id.clone()).collect();
        let position = Position { erased, joined: position.joined.or(number), ..position };
        let landed = published.as_ref().and_then(Head::point_id);
        self.base.settle(position, landed.as_deref(), |_| true)?;
        self.mark = self.base.mark();
        delta.iter().for_each(|delta| self.tracker.accept(delta));
        outgoing.waiting.iter().for_each(|path| self.tracker.doubt(path));
        self.notify(outgoing.notices);
        run.synced.sent += outgoing.sent;
        run.synced.skipped.extend(outgoing.skipped);
        Ok(Ending::Done(published))
    }

    /// There is no draft if the remote lacks nothing.
    fn upload(
        &mut self,
        found: &Versioned,
        delta: Option<&Delta>,
        versions: &Versions,
        tombstones: Vec<Tombstone>,
        run: &Run,
    ) -> Result<(Outgoing<Vec<Piece>>, Option<Draft>)> {
        let (mut sharing, empty) = (self.sharing().clone(), Listing::default());
        let Session { remote, store, repository, base, listing, recent, spare, .. } = self;
        let at = delta.map_or_else(|| repository.now(), |delta| milliseconds(delta.taken_at()));
        let (parent, number) = (found.head.point, found.head.number() + 1);
        let is_whole = matches!(run.manner, Manner::Fresh | Manner::Takeover);
        let old = if run.manner == Manner::Takeover { &empty } else { &*listing };
        let built_on = remote.base_for(old, number, at).filter(|_| !is_whole);
        if is_whole {
            *spare = Spare::default();
        }
        let mut read_head = || Ok(found.clone());
        let mut upload = Upload::new(
            repository,
            remote.sizes,
            (number, at),
            built_on.is_some(),
            spare,
            &mut read_head,
        );
        if delta.is_some() {
            upload.reuse(old);
        }
        let staying = Staying::of(store);
        let sender = Sender {
            published: versions,
            version: number,
            may_remove: run.may_remove(),
            stays: &|path| staying.why(path),
            upload: &mut |name: &str, content: &mut dyn Read| {
                let entry = old.entries.get(&EntryPath::of(name.as_ref()));
                upload.compare(content, 0, entry.map_or(&[], Entry::pieces))
            },
        };
        let mut outgoing = Outgoing::gather(base, delta, sender)?;
        if outgoing.sent == 0 && tombstones.is_empty() && !is_whole && parent.is_some() {
            return Ok((outgoing, None));
        }

        let mut listing = old.clone();
        for name in &outgoing.removed {
            listing.remove(EntryPath::of(name.as_ref()), number);
        }
        for Departure { name, entry, uploaded: pieces } in outgoing.files.drain(..) {
            let (mode, modified) = attributes_of(&entry);
            let body = Body::File { len: pieces.last().map_or(0, Piece::end), modified, pieces };
            listing.insert(EntryPath::of(name.as_ref()), Entry { changed: number, mode, body });
        }
        let mut damage = None;
        if run.manner == Manner::Fresh {
            let withheld = versions.keys().filter(|name| base.withholds(name));
            outgoing.notices.extend(withheld.map(|name| {
                Warning::new(
                    "remote_kept",
                    "the remote keeps this file as it was before it became secret or local",
                )
                .with_path(store.dir().join(name))
                .with_hint("to remove it there, run `statekeep remote takeover`, and prune again")
            }));
            compaction::repack(&mut upload, &mut listing)?;
        } else if built_on != parent {
            // Other machines go on without the damaged files, and so does this one.
            match compaction::compact(&mut upload, &mut listing, built_on, recent) {
                Err(error) if error.code() == Code::Damaged => damage = Some(error),
                compacted => compacted?,
            }
        }
        let (name, _, data) = upload.finish()?;
        if run.manner == Manner::Takeover {
            // The time puts it past eras that neither this store nor the remote still shows.
            let era = sharing.era.max(base.position().era).saturating_add(1).max(at);
            sharing = Sharing { era, erased: sharing.erased, ..Sharing::new() };
        }
        sharing.writers.insert(base.position().writer.clone(), name.id());
        sharing.erased.extend(tombstones);
        listing.sharing = Some(sharing);
        repository.put_point(&remote.point_of(store, &listing, name, parent, built_on)?, &data)?;
        listing.advance(name, built_on).map_err(|why| repository.damaged(name, &why))?;
        Ok((outgoing, Some(Draft { name, listing, data, damage })))
    }

    fn overtaken(&self) -> Error {
        Error::new(Code::Conflict, "other machines keep publishing first")
            .with_path(self.repository.location())
            .with_hint("sync again, or have them sync with a longer --every")
    }
}
