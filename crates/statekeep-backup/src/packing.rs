//! Putting files into an archive: pinned ones from the cut, and the others as they are now.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;

use statekeep::transfer::{Cut, Entry, EntryKind};
use statekeep::{App, Error, Result, Warning};

use crate::archive::{Attributes, Writer, is_counted};
use crate::progress::Meter;
use crate::sqlite;

/// What is to go into one archive.
pub(crate) struct Packing<'a> {
    app: &'a App,
    cut: Option<&'a Cut>,
    list: &'a dyn Fn() -> Parts<'a>,
    /// How many files there are, statekeep's own aside.
    pub files: u64,
    pub bytes: u64,
    _databases: Option<MutexGuard<'static, ()>>,
}

/// They are listed once for each pass, since all of them need not fit in memory.
pub(crate) type Parts<'a> = Box<dyn Iterator<Item = Result<Part<'a>>> + 'a>;

/// An entry, the directory that it was listed in, and the folder that it gets in the archive.
pub(crate) struct Part<'a> {
    pub entry: Entry,
    pub from: &'a Path,
    pub under: &'static str,
}

impl Part<'_> {
    fn source(&self) -> PathBuf {
        self.from.join(self.entry.path())
    }

    fn is_loose(&self) -> bool {
        *self.entry.kind() == EntryKind::Loose
    }

    /// Whether the copy of a database takes this file in.
    fn is_side_file(&self) -> bool {
        let owner = self.is_loose().then(|| sqlite::owner_of(&self.source())).flatten();
        let owner = owner.filter(|owner| owner.is_file()).and_then(|it| File::open(it).ok());
        owner.is_some_and(|owner| sqlite::is_database(&owner))
    }
}

impl<'a> Packing<'a> {
    pub fn new(
        app: &'a App,
        cut: Option<&'a Cut>,
        list: &'a dyn Fn() -> Parts<'a>,
    ) -> Result<Packing<'a>> {
        let mut databases = Vec::new();
        for part in list() {
            let loose = Some(part?).filter(Part::is_loose);
            databases.extend(loose.and_then(|part| sqlite::suggested_by(part.source())));
        }
        let _databases = sqlite::claim(databases)?;
        let mut packing = Packing { app, cut, list, files: 0, bytes: 0, _databases };
        for part in parts(list) {
            let entry = part?.entry;
            packing.files +=
                u64::from(*entry.kind() != EntryKind::Folder && is_counted(entry.path()));
            packing.bytes += entry.bytes();
        }
        Ok(packing)
    }

    pub fn write(&self, writer: &mut Writer, meter: &mut Meter) -> Result<()> {
        for part in parts(self.list) {
            let part = part?;
            let Part { entry, under, .. } = &part;
            let path = Path::new(under).join(entry.path());
            let attributes = Attributes { path, mode: entry.mode(), modified: entry.modified() };
            match (entry.kind(), self.cut) {
                (EntryKind::Folder, _) => writer.folder(&attributes)?,
                (EntryKind::Link(target), _) => writer.link(&attributes, target)?,
                (EntryKind::Pinned, Some(cut)) => {
                    let mut file = cut.read(entry)?;
                    writer.file(&attributes, file.remaining(), &mut file, &mut |n| {
                        meter.advance(n)
                    })?;
                }
                _ => self.write_loose(&part.source(), attributes, writer, meter)?,
            }
        }
        Ok(())
    }

    fn write_loose(
        &self,
        source: &Path,
        mut attributes: Attributes,
        writer: &mut Writer,
        meter: &mut Meter,
    ) -> Result<()> {
        let Some(file) = open(source)? else { return Ok(()) };
        attributes.modified =
            file.metadata().and_then(|it| it.modified()).unwrap_or(attributes.modified);
        if !sqlite::is_database(&file) {
            return self.write_as_is(&file, source, &attributes, writer, meter);
        }
        let cause = match sqlite::copy(source)? {
            Ok(copy) => return self.write_as_is(&copy.file, source, &attributes, writer, meter),
            Err(cause) => cause,
        };
        self.app.warn(sqlite::copied_raw(source, &cause));
        self.write_as_is(&file, source, &attributes, writer, meter)?;
        for (side, path) in
            sqlite::side_files(source).iter().zip(sqlite::side_files(&attributes.path))
        {
            if let Some(file) = open(side)? {
                let attributes = Attributes { path, ..attributes.clone() };
                self.write_as_is(&file, side, &attributes, writer, meter)?;
            }
        }
        Ok(())
    }

    fn write_as_is(
        &self,
        mut file: &File,
        source: &Path,
        attributes: &Attributes,
        writer: &mut Writer,
        meter: &mut Meter,
    ) -> Result<()> {
        let failed = |cause| Error::io("read", source, cause);
        let before = file.rewind().and_then(|()| file.metadata()).map_err(failed)?;
        let mut content = Padded { file, source };
        writer.file(attributes, before.len(), &mut content, &mut |count| meter.advance(count))?;
        // One that has only grown was most likely appended to, and its start is a fair copy.
        let after = file.metadata().map_err(failed)?;
        let is_rewritten =
            after.len() <= before.len() && after.modified().ok() != before.modified().ok();
        if is_rewritten && is_counted(&attributes.path) {
            self.app.warn(
                Warning::new("changed", "another program changed the file while it was copied")
                    .with_path(source)
                    .with_hint(
                        "its copy may mix two versions; back up again when that program is idle",
                    ),
            );
        }
        Ok(())
    }
}

fn parts<'a>(list: &dyn Fn() -> Parts<'a>) -> Parts<'a> {
    Box::new(list().filter(|part| !part.as_ref().is_ok_and(Part::is_side_file)))
}

/// `None` if the file has gone since it was listed.
fn open(path: &Path) -> Result<Option<File>> {
    match path.metadata().and_then(|found| found.is_file().then(|| File::open(path)).transpose()) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        opened => opened.map_err(|cause| {
            Error::io("read", path, cause)
                .with_hint("make it readable, or list it under `ignore` in the manifest")
        }),
    }
}

/// A file that goes on with zeros if it shrinks, since its length is in the archive already.
struct Padded<'a> {
    file: &'a File,
    source: &'a Path,
}

impl Read for Padded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.file.read(buffer) {
            Ok(0) => {
                buffer.fill(0);
                Ok(buffer.len())
            }
            read => read.map_err(|cause| io::Error::other(Error::io("read", self.source, cause))),
        }
    }
}
