//! Erasing in documents, logs and plain files.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::Erasure;
use crate::engine::{FileWrite, Staging, outside_edit};
use crate::error::{Code, Error, IoContext, Result};
use crate::format::archive::{is_compressed, log_of_archive};
use crate::format::name::{FileName, database_of, likely_database};
use crate::platform::disk::{File, Kind, Open, first_open_here, is_temporary};
use crate::store::{Maintenance, Plan};
use crate::text::Format;
use crate::text::encoding::Encoding;
use crate::text::json::MAX_DOCUMENT_BYTES;
use crate::text::jsonl::Blocks;

/// A larger text file is rewritten piece by piece.
const IN_MEMORY_BYTES: u64 = 16 << 20;

impl Erasure<'_> {
    pub(super) fn data_files(&mut self, progress: &Maintenance) -> Result<()> {
        let (store, contents) = (self.store, self.store.contents());
        let tree = store.tree(true, |_| true)?;
        for error in tree.unreadable {
            self.note(&self.place_of(error.path().unwrap_or(store.dir())), Err(error))?;
        }
        for folder in tree.folders.iter().filter(|it| it.rsplit('/').nth(1) == Some(".git")) {
            let remedy = "git's history may hold it; rewrite that with `git filter-repo`";
            self.left.insert(folder.trim_end_matches('/').to_owned(), remedy.to_owned());
        }
        let open_databases = self.open_databases(&tree.files);
        // The files of each log are one place.
        let (mut places, mut total) = (BTreeMap::new(), 0);
        for file in tree.files {
            let stat = store.disk().stat(&store.dir().join(&file));
            if stat.as_ref().is_ok_and(|stat| stat.kind != Kind::File)
                || open_databases.contains(database_of(&file).unwrap_or(&file))
            {
                continue;
            }
            let owner = store.owner_of(&contents, &file).map(|(log, _)| log.to_string());
            let place = owner.unwrap_or_else(|| file.clone());
            let key = store.folded(&place).into_owned();
            let (_, files, bytes) = places.entry(key).or_insert((place, Vec::new(), 0));
            let len = stat.map_or(0, |stat| stat.signature.len);
            (*bytes, total) = (*bytes + len, total + len);
            files.push(file);
        }
        let (mut done, mut reached) = (0, HashSet::new());
        for (place, files, bytes) in places.values() {
            if self.eraser.is_in(place.as_bytes()) {
                let remedy = "its name holds the text; rename it".to_owned();
                self.left.insert(format!("the name {place}"), remedy);
            }
            let resolved = FileName::plain(place).ok().map(|it| store.resolve(&it)).transpose();
            match resolved {
                Ok(Some(file)) if file.is_secret || !reached.insert(file.key.clone()) => {}
                Ok(Some(file)) => self.erase_in(&file.name, files)?,
                Ok(None) if store.is_secret(place) => {}
                Ok(None) => self.unnamed(place)?,
                Err(error) => self.note(place, Err(error))?,
            }
            done += bytes;
            progress.report(done, total);
        }
        Ok(())
    }

    /// To search a database that the app has open would drop its locks, and so risk corrupting it.
    fn open_databases(&mut self, files: &[String]) -> HashSet<String> {
        let likely = HashSet::<&str>::from_iter(files.iter().filter_map(|it| likely_database(it)));
        let is_open = |name: &&str| first_open_here(vec![self.store.dir().join(name)]).is_some();
        let open =
            HashSet::<String>::from_iter(likely.into_iter().filter(is_open).map(str::to_owned));
        for name in open.iter().filter(|name| !self.store.is_secret(name)) {
            let remedy = "this process has the database open, so it was not searched; \
                          run `statekeep erase`, which is another process";
            self.left.insert(name.clone(), remedy.to_owned());
        }
        open
    }

    /// Searches the files of one place, rewrites it if need be, and searches it again.
    pub(super) fn erase_in(&mut self, name: &FileName, files: &[String]) -> Result<()> {
        let outcome = match self.count_in(files) {
            Ok(None) => return Ok(()),
            Ok(Some(0)) => Ok(()),
            Ok(Some(count)) => self.replace_in(name, files, count),
            Err(error) => Err(error),
        };
        if outcome.as_ref().is_err_and(|error| error.code() != Code::Invalid) {
            // Forget the search, so that the next pass tries these files again.
            files.iter().for_each(|file| self.searched.forget(&self.store.dir().join(file)));
        }
        self.note(name.as_str(), outcome)
    }

    /// `None` if none of the files has changed since they were last searched.
    fn count_in(&mut self, files: &[String]) -> Result<Option<u64>> {
        let (disk, mut total, mut has_changed) = (self.store.disk(), 0, false);
        for file in files {
            let (count, is_new) =
                self.searched.search(disk, self.eraser, &self.store.dir().join(file))?;
            (total, has_changed) = (total + count, has_changed || is_new);
        }
        Ok(has_changed.then_some(total))
    }

    fn replace_in(&mut self, name: &FileName, files: &[String], count: u64) -> Result<()> {
        let (store, folder) = (self.store, self.store.folder());
        let is_log = name.is_log() && (name.is_own() || !store.contents().is_plain_file(name));
        if !is_log {
            self.check_is_text(name)?;
        }
        // It counts as failed until `note` hears of a success.
        self.failed.insert(name.to_string());
        let stat_of = |file: &String| store.disk().stat(&store.dir().join(file)).ok();
        let (stats, mut left) = (Vec::from_iter(files.iter().filter_map(stat_of)), 0);
        if !self.options.is_dry_run {
            // A packed log's note is under its archive's name.
            let names = if is_log { store.files_of_log(name)? } else { vec![name.clone()] };
            let is_noted = |any, file| folder.has_written(file).map(|is_noted| any || is_noted);
            let was_ours = name.is_own() || names.iter().try_fold(false, is_noted)?;
            // Another program's file must not become one that a purge removes.
            folder.set_disclaiming(!was_ours);
            let is_packed = files.iter().any(|file| log_of_archive(file).is_some());
            match is_log.then(|| store.erase_in_log(name, self.eraser, &mut self.held)) {
                // The log is in UTF-16 or is not JSON Lines, so it is rewritten as a text file.
                Some(Err(error)) if error.code() == Code::Damaged && !is_packed => {
                    self.rewrite(name)?;
                }
                Some(done) => done?,
                None => self.rewrite(name)?,
            }
            if !was_ours {
                // Release 0.1.0 would take a disclaimer for a note.
                store.with_lock(&mut self.held, |locked| {
                    locked.checkpoint()?;
                    let is_spent = |file: &&FileName| {
                        locked.check_free(file).is_ok()
                            && folder.has_written(file).is_ok_and(|is_ours| !is_ours)
                    };
                    folder.forget_written(names.iter().filter(is_spent))
                })?;
            }
            left = self.count_in(files)?.unwrap_or(count);
        }
        if left < count {
            self.changed.insert(name.to_string());
            stats.iter().for_each(|stat| self.count_hard_link(name.as_str(), stat));
            self.replaced += if name.is_own() { 0 } else { count - left };
        }
        if left == 0 {
            return Ok(());
        }
        Err(Error::invalid("the text spans several values, or was written again meanwhile")
            .with_hint("erase again, or a shorter part of it; or edit the file"))
    }

    /// Refuses a binary file, in which a replacement of another length would shift
    /// all that follows.
    fn check_is_text(&self, name: &FileName) -> Result<()> {
        let path = self.store.folder().file(name);
        let Some(file) = self.store.disk().open_regular(&path, Open::Read)? else { return Ok(()) };
        let (len, mut start) = (file.stat().or_cannot("read", &path)?.signature.len, [0; 8]);
        file.read_at(&mut start, 0).or_cannot("read", &path)?;
        let is_utf16 = Encoding::of(&start).is_utf16();
        let mut is_binary = start.starts_with(b"%PDF-") || is_utf16 && len > IN_MEMORY_BYTES;
        if !is_utf16 && !self.store.contents().is_document(name) {
            file.each_chunk(0..len, &path, |chunk| {
                is_binary |= chunk.contains(&0);
                Ok(())
            })?;
        }
        if is_binary || is_compressed(&start) {
            return Err(Error::invalid("this binary file holds the text")
                .with_hint("delete it, or change it with the program that wrote it"));
        }
        Ok(())
    }

    fn rewrite(&mut self, name: &FileName) -> Result<()> {
        let (store, folder) = (self.store, self.store.folder());
        let (path, resolved) = (folder.file(name), store.resolve(name)?);
        let Some(file) = store.disk().open_regular(&path, Open::Read)? else { return Ok(()) };
        let signature = file.stat().or_cannot("read", &path)?.signature;
        let format = store.contents().format_given(name).or(Format::of_name(name.as_str()));
        let limit = if format.is_some() { MAX_DOCUMENT_BYTES as u64 } else { IN_MEMORY_BYTES };
        let (eraser, mut plan) = (self.eraser, Plan::default());
        plan.is_shared = resolved.shared_lock.is_some();
        if signature.len > limit {
            let mut staged = Staging::default().begin(folder, &resolved.real)?;
            self.each_erased_block(name, &*file, signature.len, &path, |it| staged.write(it))?;
            staged.replace(&path)?;
            return store.with_lock(&mut self.held, |locked| {
                locked.names().exclude_others(store, &resolved)?;
                if store.disk().stat_if_present(&path)?.map(|it| it.signature) != Some(signature) {
                    return Err(outside_edit(folder, path.clone()));
                }
                folder.sync_as_found(name)?;
                plan.install(name.clone(), staged, folder.fingerprint(name, None)?);
                locked.commit(&mut plan)
            });
        }
        drop(file);
        store.with_lock(&mut self.held, |locked| {
            locked.names().exclude_others(store, &resolved)?;
            let Some(before) = store.disk().read(&path, limit)? else { return Ok(()) };
            let after = match name.is_log() && !Encoding::of(&before.bytes).is_utf16() {
                true => eraser.in_lines(&before.bytes),
                false => eraser.in_file(format, &before.bytes)?,
            };
            if after != *before.bytes {
                let (before, after) = (Some(before), Some(after.into()));
                plan.write(FileWrite { name: name.clone(), before, after, hot: false });
            }
            locked.commit(&mut plan)
        })
    }

    fn each_erased_block(
        &self,
        name: &FileName,
        file: &dyn File,
        len: u64,
        path: &Path,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut blocks = Blocks::new(0..len);
        while let Some(block) = blocks.next(file).or_cannot("read", path)? {
            match block.oversized {
                true => file.each_chunk(block.span, path, &mut take)?,
                false if name.is_log() => take(&self.eraser.in_lines(blocks.bytes()))?,
                false => take(&self.eraser.in_bytes(blocks.bytes()))?,
            }
        }
        Ok(())
    }

    /// A file that no commit can name: a temporary one, or one of git's.
    fn unnamed(&mut self, place: &str) -> Result<()> {
        let (store, path) = (self.store, self.store.dir().join(place));
        let is_litter = is_temporary(place);
        // Without the lock, a temporary file may belong to a commit that is under way.
        if is_litter && self.held.is_none() && !self.options.is_dry_run {
            return Ok(());
        }
        let outcome = match self.count_in(&[place.to_owned()]) {
            // A half-written archive cannot be searched, so it is assumed to hold the text.
            Err(error) if is_litter && error.code() == Code::Damaged => Ok(Some(1)),
            counted => counted,
        };
        let outcome = match outcome {
            Ok(None) => return Ok(()),
            Ok(Some(0)) => Ok(()),
            Ok(Some(_)) if !is_litter => {
                self.failed.insert(place.to_owned());
                Err(Error::invalid("statekeep changes no such file").with_hint("edit it by hand"))
            }
            Ok(Some(_)) if store.has_use_for_staged(&path) => Err(super::copies::under_way()),
            Ok(Some(_)) => {
                self.changed.insert(place.to_owned());
                self.remove(&path)
            }
            Err(error) => Err(error),
        };
        self.note(place, outcome)
    }
}
