//! Bringing a listing up to date with the files that changed, and sending only their new bytes.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use statekeep::internal::replication::{Delta, Tracker};
use statekeep::transfer::{self, EntryKind};
use statekeep::{Code, Error, Result, Store, Warning};

use super::Setback;
use crate::archive::is_counted;
use crate::recognition::Recognizer;
use crate::remote::format::{Body, Entry, EntryPath, Piece};
use crate::remote::listing::Listing;
use crate::remote::next_point::{Attributes, attributes_of};
use crate::remote::upload::Upload;
use crate::sqlite;

/// A growing log is hashed whole again as soon as that averages no more than 10 MB a second.
const HASHED_BYTES_A_MILLISECOND: u64 = 10_000;
/// How often a file is read that another program keeps rewriting.
const MAX_READS: u32 = 3;

/// The large logs, of which a continuous push mostly reads only the end.
#[derive(Default)]
pub(super) struct Growing(HashMap<PathBuf, Hashed>);

struct Hashed {
    lineage: u64,
    /// When its start is to be hashed again.
    due: u64,
    /// Whether a point has taken its start on trust since.
    is_unchecked: bool,
}

impl Growing {
    /// Has the logs read whole that are due by `now`, or without it all that were taken on trust.
    pub fn doubt_unchecked(&mut self, tracker: &mut Tracker, now: Option<u64>) {
        self.0.retain(|path, log| {
            let is_due = now.map_or(log.is_unchecked, |now| now >= log.due);
            if is_due && log.is_unchecked {
                tracker.doubt(path);
            }
            !is_due
        });
    }
}

pub(super) struct Sending<'a, 'u> {
    pub store: &'a Store,
    pub delta: &'a Delta,
    pub upload: &'a mut Upload<'u>,
    pub listing: &'a mut Listing,
    pub growing: &'a mut Growing,
    /// The time, if the start of a growing log may be taken on trust.
    pub trusts_until: Option<u64>,
    pub is_changed: bool,
}

impl Sending<'_, '_> {
    /// Whether the listing differs now.
    pub fn send_all(mut self) -> Result<bool, Setback> {
        let mut loose = Vec::new();
        for entry in self.delta.entries() {
            let entry = entry?;
            match entry.kind() {
                EntryKind::Folder => self.set(entry.path(), entry.mode(), Body::Folder),
                EntryKind::Link(target) => {
                    self.set(entry.path(), entry.mode(), Body::Link(EntryPath::of(target)));
                }
                EntryKind::Pinned => self.send_pinned(&entry)?,
                EntryKind::Loose => loose.push((entry.path().to_owned(), attributes_of(&entry))),
            }
        }
        self.delta.removed().for_each(|path| self.remove(path));
        self.send_loose(loose)?;
        Ok(self.is_changed)
    }

    fn send_pinned(&mut self, entry: &transfer::Entry) -> Result<(), Setback> {
        let (path, delta) = (entry.path(), self.delta);
        let open = || delta.open(entry).map_err(lost_or_failed);
        let (old, lineage) = (self.old_pieces(path), delta.lineage(entry));
        let old_len = old.last().map_or(0, Piece::end);
        let is_trusted = self.trusts_until.is_some()
            && (1..entry.bytes()).contains(&old_len)
            && self.growing.0.get(path).is_some_and(|log| Some(log.lineage) == lineage);
        if is_trusted && let Some(mut content) = open()? {
            let block = self.upload.sizes.block as u64;
            let start = (old_len - 1) / block * block;
            if old.iter().any(|piece| piece.at == start) && content.skip(start) {
                let pieces = self.compare(&mut content, start, &old)?;
                if pieces.starts_with(&old) {
                    self.growing.0.entry(path.to_owned()).and_modify(|log| log.is_unchecked = true);
                    self.set_file(path, attributes_of(entry), pieces);
                    return Ok(());
                }
            }
        }
        let Some(mut content) = open()? else { return Ok(()) };
        let pieces = self.compare(&mut content, 0, &old)?;
        self.set_file(path, attributes_of(entry), pieces);
        match lineage.zip(self.trusts_until) {
            Some((lineage, now)) => {
                let due = now + entry.bytes() / HASHED_BYTES_A_MILLISECOND;
                self.growing.0.insert(path.to_owned(), Hashed { lineage, due, is_unchecked: false })
            }
            None => self.growing.0.remove(path),
        };
        Ok(())
    }

    /// Sends the files that no commit binds, as they are now. A database takes its log in.
    fn send_loose(&mut self, files: Vec<(PathBuf, Attributes)>) -> Result<(), Setback> {
        let dir = self.store.dir();
        let likely = files.iter().filter_map(|(path, _)| sqlite::suggested_by(dir.join(path)));
        let _alone = sqlite::claim(likely.collect()).map_err(|error| {
            error.with_hint(
                "leave the pushing to `statekeep remote push --watch`, which is another process",
            )
        })?;
        let has_others = files.iter().any(|(path, _)| is_counted(path));
        let backups = if has_others { Recognizer::of(self.store) } else { Recognizer::default() };
        let mut databases = BTreeMap::new();
        for (path, attributes) in files {
            match sqlite::owner_of(&path) {
                Some(owner) if self.is_database(&owner)? => {
                    let listed = self.listing.entries.get(&EntryPath::of(&owner));
                    // A reader changes the index, and no commit changes only that.
                    if let Some(Entry { mode, body: Body::File { modified, .. }, .. }) = listed
                        && !path.as_os_str().as_encoded_bytes().ends_with(b"-shm")
                    {
                        databases.entry(owner).or_insert((*mode, *modified));
                    }
                }
                _ if backups.is_backup(&dir.join(&path)) => self.remove(&path),
                _ if self.is_database(&path)? => drop(databases.insert(path, attributes)),
                _ => self.send_as_it_is(&path, attributes)?,
            }
        }
        databases
            .into_iter()
            .try_for_each(|(path, attributes)| self.send_database(&path, attributes))
    }

    fn is_database(&self, path: &Path) -> Result<bool> {
        Ok(self.delta.open_as_it_is(path)?.is_some_and(sqlite::is_database))
    }

    fn send_database(&mut self, path: &Path, attributes: Attributes) -> Result<(), Setback> {
        let (source, sides) = (self.store.dir().join(path), sqlite::side_files(path));
        match sqlite::copy(&source)? {
            Ok(mut copy) => {
                copy.file.rewind().map_err(crate::archive::scratch_failed)?;
                let pieces = self.compare(&mut copy.file, 0, &self.old_pieces(path))?;
                self.set_file(path, attributes, pieces);
                sides.iter().for_each(|side| self.remove(side));
                Ok(())
            }
            Err(cause) => {
                self.store.warn(sqlite::copied_raw(&source, &cause));
                self.send_as_it_is(path, attributes)?;
                sides.iter().try_for_each(|side| self.send_as_it_is(side, attributes))
            }
        }
    }

    fn send_as_it_is(&mut self, path: &Path, attributes: Attributes) -> Result<(), Setback> {
        let old = self.old_pieces(path);
        for _ in 0..MAX_READS {
            let Some(mut content) = self.delta.open_as_it_is(path)? else {
                self.remove(path);
                return Ok(());
            };
            let pieces = self.compare(&mut content, 0, &old)?;
            self.set_file(path, attributes, pieces);
            if !content.was_rewritten() || !is_counted(path) {
                return Ok(());
            }
        }
        self.store.warn(
            Warning::new("changed", "another program changed the file each time that it was read")
                .with_path(self.store.dir().join(path))
                .with_hint("this point may mix two versions of it; the next push reads it again"),
        );
        Ok(())
    }

    fn compare(
        &mut self,
        content: &mut dyn Read,
        start: u64,
        old: &[Piece],
    ) -> Result<Vec<Piece>, Setback> {
        self.upload.compare(content, start, old).map_err(lost_or_failed)
    }

    fn old_pieces(&self, path: &Path) -> Vec<Piece> {
        self.listing
            .entries
            .get(&EntryPath::of(path))
            .map_or(Vec::new(), |old| old.pieces().to_vec())
    }

    fn set_file(&mut self, path: &Path, (mode, modified): Attributes, pieces: Vec<Piece>) {
        self.set(
            path,
            mode,
            Body::File { len: pieces.last().map_or(0, Piece::end), modified, pieces },
        );
    }

    fn set(&mut self, path: &Path, mode: u32, body: Body) {
        let path = EntryPath::of(path);
        if self.listing.entries.get(&path).is_none_or(|old| (old.mode, &old.body) != (mode, &body))
        {
            self.listing.insert(path, Entry { changed: self.upload.number, mode, body });
            self.is_changed = true;
        }
    }

    fn remove(&mut self, path: &Path) {
        let path = EntryPath::of(path);
        if self.listing.entries.contains_key(&path) {
            self.listing.remove(path, self.upload.number);
            self.is_changed = true;
        }
    }
}

/// A pinned file that was rewritten or removed since calls for another look.
fn lost_or_failed(error: Error) -> Setback {
    if error.code() == Code::Conflict { Setback::Again(error) } else { Setback::Failed(error) }
}
