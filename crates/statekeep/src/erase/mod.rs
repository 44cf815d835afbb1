//! Taking a leaked text out of every file of a store, and out of every copy that we keep.
//!
//! The files are searched and rewritten while writers go on. A last pass under the lock looks at
//! what has changed meanwhile, so that no rename or copy can carry the text past the search.

mod copies;
mod elsewhere;
mod files;
mod search;
#[cfg(test)]
mod tests;
mod tombstone;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use self::search::Searched;
pub use self::tombstone::Tombstone;
use crate::error::{Code, Error, Result};
use crate::format::name::FileName;
use crate::store::{Access, Locked, Maintenance, Plan, Store, swap};
use crate::text::eraser::Eraser;

/// What [`Store::erase`] did, or would do. None of it holds the text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Erased {
    /// How often the text was replaced in `files`.
    pub replaced: u64,
    /// The documents, logs and text files that held it.
    pub files: Vec<String>,
    /// The files under `.statekeep` that held it, such as a history.
    pub copies: Vec<String>,
    /// What may still hold it, each as a place, a colon and the remedy.
    pub elsewhere: Vec<String>,
    /// The places in `elsewhere` that should have lost the text and did not, such as a read-only
    /// file, or that could not be read. Binary files, backups and remotes are never among them.
    pub failed: Vec<String>,
}

/// One store's erasure.
struct Erasure<'a> {
    store: &'a Store,
    eraser: &'a Arc<Eraser>,
    options: &'a Maintenance,
    /// The store's lock, in the last pass.
    held: Option<Locked<'a>>,
    searched: Searched,
    replaced: u64,
    changed: BTreeSet<String>,
    /// The remedy for each place where the text stays.
    left: BTreeMap<String, String>,
    /// See [`Erased::failed`].
    failed: BTreeSet<String>,
    /// By device and inode: a rewritten file, and how many of its hard links were not rewritten.
    hard_links: BTreeMap<(u64, u64), (String, u64)>,
}

/// An erasure's `changed`, `left` and `failed`.
type Places = (BTreeSet<String>, BTreeMap<String, String>, BTreeSet<String>);

impl Store {
    /// Replaces `text` with `[erased]` in every document, log and text file, however it is escaped,
    /// and removes it from all that is kept under `.statekeep`. Writers may be running.
    ///
    /// Secret files are left alone. Read [`Erased::elsewhere`] afterwards: it names binary files,
    /// backups and the remote. A file that cannot be changed does not stop the rest, and is also in
    /// [`Erased::failed`]. It is audited, without the text.
    ///
    /// # Errors
    ///
    /// `invalid` for fewer than 8 characters, `too_large` past 16 KiB, and those of
    /// [`Store::transaction`]. Each file changes whole, so after a failure it can be run again.
    pub fn erase(&self, text: &str, options: &Maintenance) -> Result<Erased> {
        self.erase_here(text, options, !options.is_dry_run)
    }

    /// If it `spreads`, the other machines of a two-way sync will do the same.
    fn erase_here(&self, text: &str, options: &Maintenance, spreads: bool) -> Result<Erased> {
        let eraser = Arc::new(Eraser::new(text)?);
        // A warning may quote a name or a value.
        let (app, masking) = (self.app().clone(), eraser.clone());
        let masked = app.clone().on_warning(move |warning| {
            app.warn(warning.clone().map_texts(|text| masking.mask(text)));
        });
        let erase = || {
            self.before_read()?;
            if !options.is_dry_run {
                self.check_takes_writes()?;
            }
            // The erasure uses a second handle, which would deadlock if this thread holds the lock.
            // Taking the lock here turns that into a `usage` error.
            self.is_locked_by_this_thread().then(|| self.lock_for_writing()).transpose()?;
            let access = if options.is_dry_run { Access::Inspect } else { Access::Open };
            let store = Store::attach(&masked, access)?;
            spreads.then(|| store.leave_tombstone(text)).transpose()?;
            let mut erasure = Erasure::new(&store, &eraser, options);
            erasure.run()?;
            erasure.note_backups_and_remotes()?;
            erasure.note_layers();
            Ok(erasure.into_result())
        };
        erase().map_err(|error: Error| error.map_texts(|text| eraser.mask(text)))
    }
}

impl<'a> Erasure<'a> {
    fn new(store: &'a Store, eraser: &'a Arc<Eraser>, options: &'a Maintenance) -> Erasure<'a> {
        let (held, searched, replaced, changed, left, failed, hard_links) = Default::default();
        Erasure {
            store,
            eraser,
            options,
            held,
            searched,
            replaced,
            changed,
            left,
            failed,
            hard_links,
        }
    }

    fn run(&mut self) -> Result<()> {
        self.pass(self.options)?;
        if !self.options.is_dry_run {
            // The second pass searches the files that the first rewrote, so that the last pass,
            // under the lock, has little to do.
            self.pass(&Maintenance::new())?;
            self.finish(self.store.lock_for_writing()?)?;
        }
        self.look_around()
    }

    fn pass(&mut self, progress: &Maintenance) -> Result<()> {
        self.data_files(progress)?;
        self.own_files()
    }

    fn finish(&mut self, mut locked: Locked<'a>) -> Result<()> {
        // This commit zeroes the journal, and its checkpoint removes what dead writers had
        // spooled and staged.
        let mut plan = Plan::default();
        plan.erases_journal = true;
        locked.plan_audit(&mut plan, "erase", None, None)?;
        locked.commit(&mut plan)?;
        self.held = Some(locked);
        let passed = self.pass(&Maintenance::new());
        self.held = None;
        passed
    }

    /// Deals with what the passes leave out.
    fn look_around(&mut self) -> Result<()> {
        self.note_hard_links();
        self.note_unlisted()?;
        self.replaced_directories()
    }

    /// Erases in the folders that restores replaced. Each is a store of its own, with its own
    /// checksums and journal.
    fn replaced_directories(&mut self) -> Result<()> {
        for directory in swap::replaced(self.store.folder())? {
            let place = self.place_of(&directory);
            match self.erase_replaced(&directory) {
                Ok((changed, left, failed)) => {
                    let here = |name: String| format!("{place}/{name}");
                    self.changed.extend(changed.into_iter().map(here));
                    self.left.extend(left.into_iter().map(|(name, why)| (here(name), why)));
                    self.failed.extend(failed.into_iter().map(here));
                }
                Err(error) => {
                    let why = format!("a restore replaced these files; {}", error.message());
                    self.failed.insert(place.clone());
                    self.left.insert(place, why + "; delete the folder");
                }
            }
        }
        Ok(())
    }

    fn erase_replaced(&self, directory: &Path) -> Result<Places> {
        let (app, looking) = (self.store.app().clone(), Maintenance::new().dry_run(true));
        let app = app.with_data_dir(directory).on_warning(|_| {});
        let store = Store::attach(&app, Access::Inspect)?;
        let mut found = Erasure::new(&store, self.eraser, &looking);
        found.run()?;
        if self.options.is_dry_run || found.changed.is_empty() {
            return Ok((found.changed, found.left, found.failed));
        }
        let store = Store::attach(&app, Access::Open)?;
        let mut erasure = Erasure::new(&store, self.eraser, self.options);
        // The lock is taken in any state, since a store is often on hold when it is replaced.
        erasure.finish(store.lock_in_any_state()?)?;
        erasure.look_around()?;
        Ok((erasure.changed, erasure.left, erasure.failed))
    }

    /// Notes how the work on one place went. Only an error that concerns the store is passed on.
    fn note(&mut self, place: &str, outcome: Result<()>) -> Result<()> {
        match outcome {
            Ok(()) => {
                self.left.remove(place);
                self.failed.remove(place);
            }
            Err(error) if error.is_about_one_file() => {
                // A file of a kind that is never changed, such as a binary one, is `invalid`. Only
                // root may read a filesystem's own folder.
                if error.code() != Code::Invalid && place != "lost+found" {
                    self.failed.insert(place.to_owned());
                }
                let remedy = error.hint().unwrap_or("mend that, and erase again");
                self.left.insert(place.to_owned(), format!("{}; {remedy}", error.message()));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn place_of(&self, path: &Path) -> String {
        let relative = path.strip_prefix(self.store.dir()).unwrap_or(path);
        Vec::from_iter(relative.iter().map(|step| step.to_string_lossy())).join("/")
    }

    fn into_result(self) -> Erased {
        let is_ours = |name: &String| name.starts_with(FileName::own("").as_str());
        let (copies, files) = self.changed.iter().map(|it| self.eraser.mask(it)).partition(is_ours);
        let left =
            self.left.iter().map(|(place, why)| self.eraser.mask(&format!("{place}: {why}")));
        let failed = self.failed.iter().map(|place| self.eraser.mask(place)).collect();
        Erased { replaced: self.replaced, files, copies, elsewhere: left.collect(), failed }
    }
}
