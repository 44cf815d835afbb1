//! Bringing some of a point's files into a running store.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use statekeep::internal::Import;
use statekeep::{Error, Result};

use super::format::{Body, Entry, time_of};
use super::listing::Listing;
use super::repository::Repository;
use super::{Moment, PointRestored, Remote};
use crate::archive::{Attributes, unfitness};
use crate::restore::link_skipped;

impl Remote {
    /// Brings back a point's documents, logs and files that match `glob`, as
    /// [`Backups::restore_only`] does. The app may be running. Only what matches is fetched.
    ///
    /// # Errors
    ///
    /// As [`Backups::restore_only`] and [`Remote::restore`]. These change nothing.
    ///
    /// [`Backups::restore_only`]: crate::Backups::restore_only
    pub fn restore_only(&self, moment: Moment, glob: &str, replace: bool) -> Result<PointRestored> {
        let opened = self.open()?;
        let (store, repository) = (self.app.open()?, &opened.repository);
        let (import, mut restored) = opened.reading_at(&moment, |name, _| {
            let mut import = store.begin_import(glob, replace)?;
            if opened.is_two_way {
                import.keep_what_is_local();
            }
            let (listing, point) = repository.listing(name)?;
            import.check_origin(point.app.as_deref())?;
            let files =
                repository.import(&listing, &mut import, &store.dir().join(".statekeep"))?;
            let restored = PointRestored {
                location: opened.location.clone(),
                point: name.id(),
                at: time_of(name.at),
                machine: point.machine,
                files,
                joined: false,
                previous: None,
                restored: None,
            };
            Ok((import, restored))
        })?;
        let imported = import.commit(&restored.source())?;
        (restored.previous, restored.restored) = (imported.previous, Some(imported.names));
        Ok(restored)
    }
}

impl Repository {
    /// Adds the files that `import` wants, and counts them.
    ///
    /// Their pieces arrive in any order, so they wait in a file without a name, in `scratch`.
    fn import(&self, listing: &Listing, import: &mut Import, scratch: &Path) -> Result<u64> {
        let (mut files, mut end) = (Vec::<(Attributes, u64, u64, &Entry)>::new(), 0u64);
        for (name, entry) in &listing.entries {
            let path = name.to_path();
            if !import.wants(&path) || unfitness(name.bytes(), &path).is_some() {
                continue;
            }
            match entry.body {
                Body::File { len, .. } => {
                    files.push((entry.attributes(path, self.app.now()), end, len, entry));
                    end = end.saturating_add(len);
                }
                Body::Link(_) => self.app.warn(link_skipped(&path)),
                Body::Folder => {}
            }
        }
        let failed = |cause: io::Error| Error::io("write in", scratch, cause);
        let waiting = Mutex::new(tempfile::tempfile_in(scratch).map_err(failed)?);
        self.fetch(files.iter().map(|file| file.3), |index, parts| {
            let mut file = waiting.lock().unwrap_or_else(PoisonError::into_inner);
            parts.iter().try_for_each(|(at, bytes)| {
                let at = SeekFrom::Start(files[index].1.saturating_add(*at));
                file.seek(at).and_then(|_| file.write_all(bytes)).map_err(failed)
            })
        })?;
        let mut waiting: File = waiting.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (file, start, len, _) in &files {
            waiting.seek(SeekFrom::Start(*start)).map_err(failed)?;
            import.add(&file.path, file.mode, file.modified, (&waiting).take(*len))?;
        }
        Ok(files.len() as u64)
    }
}
