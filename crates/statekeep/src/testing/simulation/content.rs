//! Values, records and files that can be checked byte for byte, and how other programs read them.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::SMALL;
use super::names::{Kind, Name, path_of, target_of};
use crate::format::archive;
use crate::testing::disk::Machine;

/// Stands for one value, record or file content, which no other shares.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Serial(pub u32);

pub(super) type Keys = BTreeMap<String, Serial>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Document(Keys),
    /// Our own records, without the person's.
    Log(Vec<Serial>),
    File(Serial),
}

/// Serials that differ by a multiple of this are versions of one record.
const IDS: u32 = 10_000;
/// The key that a person's edit sets in a document.
pub(super) const THEIRS: &str = "theirs";
/// Every record and every file that is not empty holds these bytes.
pub(super) const MARKER: &str = "\"inner\"";

impl Serial {
    /// A file without bytes, which looks like one that a power cut emptied.
    pub const EMPTY: Serial = Serial(0);

    /// The key under which it goes in a document.
    pub fn key(self) -> String {
        format!("k{}", self.0 % 3)
    }

    /// Lengths vary, so that lines and documents straddle sectors in every way.
    pub fn text(self) -> String {
        let len =
            (self.0.wrapping_mul(2_654_435_761) >> 8) % [40, 300, 900, 40][self.0 as usize % 4];
        format!(
            "<{}>{}",
            self.0,
            char::from(b'a' + (self.0 % 26) as u8).to_string().repeat(len as usize)
        )
    }

    pub fn from_text(text: &str) -> Option<Serial> {
        Serial::at_start_of(text.as_bytes()).filter(|serial| serial.text() == text)
    }

    fn at_start_of(bytes: &[u8]) -> Option<Serial> {
        let digits = bytes.strip_prefix(b"<")?.split(|byte| *byte == b'>').next()?;
        str::from_utf8(digits).ok()?.parse().ok().map(Serial)
    }

    pub fn id(self) -> String {
        format!("r{}", self.0 % IDS)
    }

    /// A record with the same id, whose text is told apart by `unused`.
    pub fn revised(self, unused: Serial) -> Serial {
        Serial(self.0 % IDS + unused.0 * IDS)
    }

    /// The inner object would show if salvage made a record of it.
    pub fn record(self) -> Value {
        json!({ "id": self.id(), "inner": { "id": "none" }, "text": self.text() })
    }

    pub fn from_record(record: &Value) -> Option<Serial> {
        Serial::from_text(record["text"].as_str()?).filter(|serial| serial.record() == *record)
    }

    /// One file in three is too large for the journal.
    pub fn is_large(self) -> bool {
        self.0 % 3 == 1
    }

    /// A file's content, which has NULs and is not UTF-8.
    pub fn bytes(self) -> Vec<u8> {
        if self == Serial::EMPTY {
            return Vec::new();
        }
        let unit = [self.text().as_bytes(), MARKER.as_bytes(), b"\0\xff\n"].concat();
        unit.repeat(if self.is_large() { SMALL.inline / unit.len() + 2 } else { 1 })
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Serial> {
        Some(Serial::at_start_of(bytes).unwrap_or(Serial::EMPTY)).filter(|it| it.bytes() == bytes)
    }
}

impl fmt::Debug for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `None` for anything but a document that someone wrote.
pub(super) fn keys_of(document: &Value) -> Option<Keys> {
    let serial = |value: &Value| Serial::from_text(value.as_str()?);
    document.as_object()?.iter().map(|(key, value)| Some((key.clone(), serial(value)?))).collect()
}

/// A name as another program reads it: `None` if it has no file, `Some(None)` if that is not whole.
pub(super) fn plain(machine: &Machine, name: Name) -> Option<Option<Content>> {
    let bytes = machine.read(path_of(name));
    Some(match Kind::of(name) {
        Kind::Document => {
            serde_json::from_slice(&bytes?).ok().as_ref().and_then(keys_of).map(Content::Document)
        }
        Kind::File => Serial::from_bytes(&bytes?).map(Content::File),
        Kind::Log => {
            let mut files = segments(machine, name);
            files.extend(bytes.map(|_| path_of(name).into()));
            let archive = Some(archive_of(machine, name)).filter(|it| machine.read(it).is_some());
            let packed = Vec::from_iter(archive.iter().flat_map(|it| plain_records(machine, it)));
            // An unpacking that was cut leaves both.
            let records = files.iter().flat_map(|path| plain_records(machine, path));
            let records = records.filter(|record| !packed.contains(record)).collect();
            (archive.is_some() || !files.is_empty()).then_some(())?;
            Some(Content::Log([packed, records].concat()))
        }
    })
}

/// The name whose file `name` reaches now.
pub(super) fn reached_by(machine: &Machine, name: Name) -> Name {
    if machine.link(path_of(name)).is_some() { target_of(name) } else { name }
}

pub(super) fn archive_of(machine: &Machine, log: Name) -> PathBuf {
    (path_of(reached_by(machine, log)) + ".zst").into()
}

/// A file's bytes, or what `zstdcat` makes of them.
pub(super) fn unpacked(machine: &Machine, path: impl AsRef<Path>) -> Vec<u8> {
    let (bytes, mut content) = (machine.read(&path).unwrap_or_default(), Vec::new());
    if !archive::is_compressed(&bytes) {
        return bytes;
    }
    let read = archive::decompress(&bytes[..]).and_then(|mut it| it.read_to_end(&mut content));
    assert!(read.is_ok() || path.as_ref().extension().unwrap() != "zst", "a torn archive");
    content
}

/// Our records in one file of a log.
pub(super) fn plain_records(machine: &Machine, path: impl AsRef<Path>) -> Vec<Serial> {
    let bytes = unpacked(machine, path);
    let mut found = Vec::new();
    for line in bytes.split(|byte| *byte == b'\n') {
        for range in crate::text::jsonl::split(line).records() {
            let record = serde_json::from_slice(&line[range.clone()]).ok();
            found.extend(record.as_ref().and_then(Serial::from_record));
        }
    }
    found
}

/// The sealed segments of a log, oldest first. They stay in the store if the log links out of it.
pub(super) fn segments(machine: &Machine, log: Name) -> Vec<PathBuf> {
    let active = PathBuf::from(path_of(reached_by(machine, log)));
    let start = format!("{}.0", active.file_stem().unwrap().display());
    let mut names = machine.list(active.parent().unwrap());
    names.retain(|name| name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(&start)));
    names.sort_by_key(|name| name.to_lowercase());
    names.iter().map(|name| active.with_file_name(name)).collect()
}
