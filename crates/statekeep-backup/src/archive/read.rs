//! Reading an archive as a stream. Nothing in it is trusted until the whole has been checked.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use statekeep::{Code, Error, Result, Warning};
use tar::EntryType;

use super::{
    Attributes, BUFFER_BYTES, FORMAT, HASHES_PATH, HEADER_PATH, Hashed, Header, claimed_twice,
    damaged, is_counted, scratch, scratch_failed, unreadable,
};
use crate::key::{self, AGE_MAGIC, Key};

/// The most that may stand between two entries' contents, all of which `tar` holds in memory.
const MAX_METADATA_BYTES: u64 = 1 << 20;
/// 32 MiB: more than `zstd -19` uses.
const MAX_WINDOW_LOG: u32 = 25;
const MAX_PATH_BYTES: usize = 4096;

pub(crate) struct Reader<'a> {
    tar: tar::Archive<Rationed<'a>>,
    ration: Rc<Cell<u64>>,
    location: &'a str,
}

/// One entry of an archive.
pub(crate) enum Item<'a> {
    /// Always the first.
    Header(&'a Header),
    Folder(&'a Attributes),
    Link(&'a Attributes, &'a Path),
    /// Its errors wrap an [`Error`]. It need not be read.
    File(&'a Attributes, &'a mut dyn BufRead),
    /// Another system wrote it, under a name that this one cannot hold. The warning says why.
    Unfit(&'a Warning),
}

pub(crate) fn is_encrypted(source: &mut impl BufRead, location: &str) -> Result<bool> {
    Ok(source.fill_buf().map_err(|cause| unreadable(cause, location))?.starts_with(AGE_MAGIC))
}

impl<'a> Reader<'a> {
    pub fn open(mut source: impl BufRead + 'a, keys: &[Key], location: &'a str) -> Result<Self> {
        let compressed: Box<dyn BufRead> = match is_encrypted(&mut source, location)? {
            true => Box::new(BufReader::new(key::decrypt(source, keys, "backup", location)?)),
            false => Box::new(source),
        };
        let decoder = zstd::Decoder::with_buffer(compressed)
            .and_then(|mut decoder| decoder.window_log_max(MAX_WINDOW_LOG).map(|()| decoder))
            .map_err(|cause| unreadable(cause, location))?;
        let ration = Rc::new(Cell::new(MAX_METADATA_BYTES));
        let rationed = Rationed { source: Box::new(decoder), ration: ration.clone() };
        Ok(Reader { tar: tar::Archive::new(rationed), ration, location })
    }

    /// Reads no further than the header.
    pub fn header(mut self) -> Result<Header> {
        let mut entries = self.tar.entries().map_err(|cause| unreadable(cause, self.location))?;
        read_header(entries.next(), self.location).map(|(header, _)| header)
    }

    /// Passes on each entry, then checks the hashes and the checksum. Gives the header, with the
    /// number of files that were found.
    pub fn each(mut self, mut take: impl FnMut(Item) -> Result<()>) -> Result<Header> {
        let (location, bad) = (self.location, |cause| unreadable(cause, self.location));
        let mut entries = self.tar.entries().map_err(bad)?;
        let (mut header, hashed) = read_header(entries.next(), location)?;
        take(Item::Header(&header))?;
        let mut found = BufWriter::new(scratch());
        found.write_all(&hashed.line()).map_err(scratch_failed)?;
        let mut claims = Claims::default();
        header.files = 0;
        loop {
            self.ration.set(MAX_METADATA_BYTES);
            let no_list = || damaged("it has no list of hashes", location);
            let mut entry = entries.next().ok_or_else(no_list)?.map_err(bad)?;
            let attributes = attributes(&mut entry, location)?;
            let path = &attributes.path;
            self.ration.set(entry.size());
            let kind = entry.header().entry_type();
            if path == Path::new(HASHES_PATH) {
                compare(found, BufReader::new(entry), location)?;
                break;
            }
            let unfit = unfitness(&entry.path_bytes(), path);
            if unfit.is_none() {
                claims.add(path, kind, location)?;
            }
            let mut take = |item: Item| match &unfit {
                Some(warning) => take(Item::Unfit(warning)),
                None => take(item),
            };
            let hashed = if kind == EntryType::Regular {
                let (left, hasher) = (entry.size(), blake3::Hasher::new());
                let content = Content { source: &mut entry, left, hasher, location };
                let capacity = left.clamp(1, BUFFER_BYTES as u64) as usize;
                let mut content = BufReader::with_capacity(capacity, content);
                take(Item::File(&attributes, &mut content))?;
                io::copy(&mut content, &mut io::sink()).map_err(bad)?;
                Hashed::new(path, Some(content.get_ref().hasher.finalize()), None)
            } else if kind == EntryType::Directory {
                take(Item::Folder(&attributes))?;
                Hashed::new(path, None, None)
            } else if let (EntryType::Symlink, Some(target)) =
                (kind, entry.link_name_bytes().map(|bytes| path_of(&bytes)))
            {
                take(Item::Link(&attributes, &target))?;
                Hashed::new(path, None, Some(&target))
            } else {
                return Err(damaged(format!("{path:?} is no file, folder or symlink"), location));
            };
            header.files += u64::from(kind != EntryType::Directory && is_counted(path));
            found.write_all(&hashed.line()).map_err(scratch_failed)?;
        }
        self.ration.set(MAX_METADATA_BYTES);
        // Only at its very end does zstd compare its checksum.
        let mut rest = Vec::new();
        self.tar.into_inner().read_to_end(&mut rest).map_err(bad)?;
        match rest.iter().all(|byte| *byte == 0) {
            true => Ok(header),
            false => Err(damaged("something follows its list of hashes", location)),
        }
    }
}

fn read_header<R: Read>(
    first: Option<io::Result<tar::Entry<R>>>,
    location: &str,
) -> Result<(Header, Hashed)> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let bad = |cause| unreadable(cause, location);
    let mut entry = (first.transpose().map_err(bad)?)
        .filter(|entry| *entry.path_bytes() == *HEADER_PATH.as_bytes())
        .ok_or_else(|| damaged(format!("it does not start with {HEADER_PATH}"), location))?;
    let mut text = Vec::new();
    entry.read_to_end(&mut text).map_err(bad)?;
    let invalid = |_| damaged(format!("its {HEADER_PATH} is not valid"), location);
    let Version { format } = serde_json::from_slice(&text).map_err(invalid)?;
    if format > FORMAT {
        let message = format!("the backup has format {format}, and this release reads {FORMAT}");
        return Err(Error::new(Code::TooNew, message)
            .with_path(location)
            .with_hint("use the newer release that wrote it"));
    }
    let hashed = Hashed::new(Path::new(HEADER_PATH), Some(blake3::hash(&text)), None);
    Ok((serde_json::from_slice(&text).map_err(invalid)?, hashed))
}

fn attributes<R: Read>(entry: &mut tar::Entry<R>, location: &str) -> Result<Attributes> {
    let bad = |cause| unreadable(cause, location);
    let given = entry.path_bytes();
    let steps = || given.split(|byte| *byte == b'/');
    let is_plain = given.len() <= MAX_PATH_BYTES
        && !given.contains(&0)
        && !matches!(steps().next(), Some(b"" | b"."))
        && steps().all(|step| step != b"..");
    if !is_plain {
        return Err(leads_outside(&path_of(&given), location));
    }
    let steps: Vec<_> = steps().filter(|step| !matches!(*step, b"" | b".")).collect();
    let path = path_of(&steps.join(&b'/'));
    let (mode, seconds) =
        (entry.header().mode().map_err(bad)?, entry.header().mtime().map_err(bad)?);
    let mut extensions = entry.pax_extensions().ok().flatten().into_iter().flatten().flatten();
    let nanoseconds = (extensions.find(|extension| extension.key_bytes() == b"mtime"))
        .and_then(|exact| format!("{:0<9.9}", exact.value().ok()?.split_once('.')?.1).parse().ok());
    let since = Duration::new(seconds.min(u32::MAX.into()), nanoseconds.unwrap_or(0));
    Ok(Attributes { path, mode, modified: SystemTime::UNIX_EPOCH + since })
}

/// Keeps the archive's spelling, which its list of hashes has too.
pub(crate) fn path_of(bytes: &[u8]) -> PathBuf {
    cfg_select! {
        unix => <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into(),
        _ => String::from_utf8_lossy(bytes).into_owned().into(),
    }
}

/// This also stops `C:x` and `..\x`, which would lead outside on Windows alone.
pub(crate) fn unfitness(given: &[u8], path: &Path) -> Option<Warning> {
    let name = path.to_string_lossy();
    let why = match statekeep::internal::check_name(&name) {
        Err(error) => error.message().to_owned(),
        Ok(()) if !cfg!(any(windows, target_os = "macos")) || str::from_utf8(given).is_ok() => {
            return None;
        }
        Ok(()) => format!("the name {name:?} is not UTF-8, as this system requires"),
    };
    Some(Warning::new("skipped", format!("{why}, so it is not restored")).with_hint(
        "the backup still holds it; rename it on the system that it came from, and back up again",
    ))
}

fn leads_outside(path: &Path, location: &str) -> Error {
    let shown: String = path.to_string_lossy().chars().take(200).collect();
    damaged(format!("the entry {shown:?} leads outside the directory"), location)
        .with_hint("statekeep did not write this archive; do not unpack it")
}

/// What the entries so far have put at each path, by the path's hash, which takes little memory.
#[derive(Default)]
struct Claims(HashMap<[u8; 12], EntryType>);

impl Claims {
    /// Refuses an entry whose place is taken, or that lies below a file or a link.
    fn add(&mut self, path: &Path, kind: EntryType, location: &str) -> Result<()> {
        for step in path.ancestors() {
            let mut key = [0; 12];
            key.copy_from_slice(
                &blake3::hash(step.as_os_str().as_encoded_bytes()).as_bytes()[..12],
            );
            match self.0.insert(key, if step == path { kind } else { EntryType::Directory }) {
                None => {}
                Some(EntryType::Directory) if step != path => break,
                Some(EntryType::Symlink) => return Err(leads_outside(path, location)),
                Some(_) => return Err(claimed_twice(step, location)),
            }
        }
        Ok(())
    }
}

/// Compares the entries that were found with the archive's list of them.
fn compare(
    found: BufWriter<tempfile::SpooledTempFile>,
    mut listed: impl BufRead,
    location: &str,
) -> Result<()> {
    let mut found = found.into_inner().map_err(|cause| scratch_failed(cause.into_error()))?;
    found.rewind().map_err(scratch_failed)?;
    let mut found = BufReader::new(found);
    let next = |lines: &mut dyn BufRead| {
        let mut line = Vec::new();
        let count = lines.take(MAX_METADATA_BYTES).read_until(b'\n', &mut line)?;
        (count > 0).then(|| serde_json::from_slice::<Hashed>(&line)).transpose().map_err(Into::into)
    };
    loop {
        let found: Option<Hashed> = next(&mut found).map_err(scratch_failed)?;
        let listed = next(&mut listed).map_err(|cause| unreadable(cause, location))?;
        let why = match (found, listed) {
            (None, None) => return Ok(()),
            (Some(found), Some(listed)) if found.matches(&listed) => continue,
            (Some(found), Some(listed)) if found.path == listed.path => {
                format!("{:?} does not match its hash", found.path)
            }
            (Some(found), Some(listed)) => {
                format!("it holds {:?} where it lists {:?}", found.path, listed.path)
            }
            (Some(found), None) => format!("{:?} is not in its list of hashes", found.path),
            (None, Some(listed)) => format!("{:?} is missing", listed.path),
        };
        return Err(damaged(why, location));
    }
}

/// Fails once more has been read than the entry at hand accounts for.
struct Rationed<'a> {
    source: Box<dyn Read + 'a>,
    ration: Rc<Cell<u64>>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let left = self.ration.get().checked_sub(count as u64).ok_or(io::ErrorKind::InvalidData)?;
        self.ration.set(left);
        Ok(count)
    }
}

/// A file's bytes, hashed as they pass.
struct Content<'a> {
    source: &'a mut dyn Read,
    left: u64,
    hasher: blake3::Hasher,
    location: &'a str,
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(buffer.len() as u64) as usize;
        let piece = &mut buffer[..wanted];
        (self.source.read_exact(piece))
            .map_err(|cause| io::Error::other(unreadable(cause, self.location)))?;
        self.hasher.update(piece);
        self.left -= wanted as u64;
        Ok(wanted)
    }
}
