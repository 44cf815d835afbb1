//! Fetching the files that others have changed, for the store to merge.

use std::collections::BTreeMap;

use statekeep::internal::sync::{Intake, Offer, Taken, Versions};
use statekeep::{Code, Error, Result, Skipped};

use super::session::Session;
use super::{Run, Staying};
use crate::remote::format::{Body, Entry, EntryPath, Hash, Name, Piece};

impl Session {
    /// The listing's files. Whatever else it has is reported.
    pub fn versions(&self, run: &mut Run) -> Versions {
        let mut versions = Versions::new();
        for (path, entry) in &self.listing.entries {
            match (str::from_utf8(path.bytes()), &entry.body) {
                (Ok(name), Body::File { .. }) => drop(versions.insert(name.into(), entry.changed)),
                (_, Body::Folder) => {}
                _ => {
                    let error =
                        Error::new(Code::Invalid, "it is a link, or its name is not Unicode")
                            .with_hint("`statekeep remote takeover` drops it from the remote");
                    run.synced.skipped.push(Skipped::of(&path.to_text(), &error));
                }
            }
        }
        versions
    }

    /// Says whether any file has changed here.
    pub fn receive(&mut self, versions: &Versions, run: &mut Run) -> Result<bool> {
        let before = run.synced.received;
        let mut take_in = |run: &mut Run| {
            let taken = self.take_in(versions, run.may_remove())?;
            run.synced.received += taken.received;
            run.synced.conflicts += taken.conflicts;
            self.notify(taken.notices);
            Ok::<_, Error>(taken.skipped)
        };
        let mut skipped = take_in(run)?;
        // What was in the way, such as a file where a folder is to be, may have gone by now.
        if skipped.iter().any(|it| run.synced.received > before || it.code == "conflict") {
            skipped = take_in(run)?;
        }
        run.synced.skipped.extend(skipped);
        Ok(run.synced.received > before)
    }

    fn take_in(&mut self, versions: &Versions, may_remove: bool) -> Result<Taken> {
        let staying = Staying::of(&self.store);
        let mut intake = Intake::new(&self.base, versions, &|path| staying.why(path).is_some())?;
        let mut objects = BTreeMap::<Name, Vec<(usize, &Piece)>>::new();
        for (index, name) in intake.wanted().into_iter().enumerate() {
            let entry = self.listing.entries.get(&EntryPath::of(name.as_ref()));
            let Some(Entry { mode, body: Body::File { len, modified, pieces }, .. }) = entry else {
                let error =
                    Error::new(Code::Invalid, "this system cannot have a file of that name");
                return Err(error.with_path(name).with_hint("rename it on another machine"));
            };
            let modified_ns = i64::from(modified.0) * 1_000_000_000 + i64::from(modified.1);
            let offer = Offer { len: *len, mode: *mode, modified_ns };
            let pieces = pieces.iter().map(|piece| (piece.at, piece.len, piece));
            for piece in
                intake.expect(offer, pieces, |piece, bytes| Hash::of(bytes) == piece.hash)?
            {
                objects.entry(piece.object).or_default().push((index, piece));
            }
        }
        let (repository, recent, objects) =
            (&self.repository, &self.recent, Vec::from_iter(objects));
        let lacking = repository.each(&objects, |(name, pieces)| {
            let read = match (!recent.contains_key(name)).then(|| repository.data(*name)) {
                Some(Err(error)) if error.code() != Code::Damaged => return Err(error),
                read => read.and_then(Result::ok),
            };
            let data = read.as_ref().or(recent.get(name)).map_or(&[][..], Vec::as_slice);
            let mut lacking = Vec::new();
            for (index, piece) in pieces {
                match piece.within(data) {
                    Some(bytes) => intake.write(*index, piece.at, bytes)?,
                    None => lacking.push((*index, *name)),
                }
            }
            Ok(lacking)
        })?;
        let lacking = lacking.concat();
        if let Some((_, name)) = lacking.first()
            && self.was_pruned()?
        {
            return Err(repository.altered(*name));
        }
        for (index, name) in lacking {
            let message = format!("the remote's object {name} is missing, or was altered");
            let hint = "run `statekeep remote takeover` on a machine that has the file";
            intake.refuse(index, Error::new(Code::Damaged, message).with_hint(hint))?;
        }
        let position = self.position_at_listing();
        intake.commit(&mut self.base, position, may_remove)
    }
}
