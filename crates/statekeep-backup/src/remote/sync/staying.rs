//! The files that stay on their machine whatever the manifest says: databases and backups.

use std::cell::OnceCell;
use std::fs::File;
use std::path::Path;

use statekeep::Store;

use crate::recognition::Recognizer;
use crate::sqlite;

/// The store itself finds a database that has no telling name.
pub(super) struct Staying<'a> {
    store: &'a Store,
    backups: OnceCell<Recognizer>,
}

impl<'a> Staying<'a> {
    pub fn of(store: &'a Store) -> Staying<'a> {
        Staying { store, backups: OnceCell::new() }
    }

    /// What the file at this path under the data directory is, if it stays.
    pub fn why(&self, path: &Path) -> Option<&'static str> {
        let path = self.store.dir().join(path);
        if sqlite::suggested_by(path.clone()).is_some_and(|it| is_database(&it)) {
            return Some("a SQLite database");
        }
        let backups = self.backups.get_or_init(|| Recognizer::of(self.store));
        backups.is_backup(&path).then_some("a backup")
    }
}

/// A new database is empty. One that this process has open must not be opened again.
pub(in crate::remote) fn is_database(path: &Path) -> bool {
    let Some(found) = path.metadata().ok().filter(|found| found.is_file()) else { return false };
    let has_magic = |_alone| File::open(path).is_ok_and(sqlite::is_database);
    found.len() == 0 || sqlite::claim(vec![path.to_owned()]).map_or(true, has_magic)
}
