//! The simulated app: its files, and values and records that can be checked byte for byte.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use crate::testing::disk::Machine;

pub(super) const DATA: &str = "/home/data";

pub(super) const MANIFEST: &str = r#"{
  "name": "simulated",
  "documents": {
    "hot": { "hot": true },
    "deep/er/hot": { "hot": true },
    "auth": { "secret": true }
  },
  "logs": { "events": { "id": "/id", "segment_mb": 0.004 } }
}"#;

pub(super) const PLAIN: &str = "plain";
pub(super) const HOT: &str = "hot";
/// In some runs, a symlink that leads out of the store.
pub(super) const LINKED: &str = "linked";
/// In some runs, a mount point.
pub(super) const MOUNTED: &str = "mounted";
pub(super) const SECRET: &str = "auth";
pub(super) const DOCUMENTS: [&str; 6] = [PLAIN, HOT, "deep/plain", "deep/er/hot", LINKED, MOUNTED];

/// The log with ids and segments.
pub(super) const WITH_IDS: &str = "events";
pub(super) const LOGS: [&str; 3] = [WITH_IDS, "notes", "chats/one"];

/// Stands for one value or record, which no other shares.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Serial(pub u32);

pub(super) type Keys = BTreeMap<String, Serial>;

impl Serial {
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
        let serial = Serial(text.strip_prefix('<')?.split_once('>')?.0.parse().ok()?);
        (serial.text() == text).then_some(serial)
    }

    pub fn id(self) -> String {
        format!("r{}", self.0)
    }

    /// The inner object would show if salvage made a record of it.
    pub fn record(self) -> Value {
        json!({ "id": self.id(), "inner": { "id": "none" }, "text": self.text() })
    }

    pub fn from_record(record: &Value) -> Option<Serial> {
        Serial::from_text(record["text"].as_str()?).filter(|serial| serial.record() == *record)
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

pub(super) fn document_path(name: &str) -> String {
    if name == SECRET { "/home/etc/config/auth.json".into() } else { format!("{DATA}/{name}.json") }
}

pub(super) fn log_path(name: &str) -> String {
    format!("{DATA}/{name}.jsonl")
}

/// A document as another program reads it: `None` if it is missing, `Some(None)` if not whole.
pub(super) fn plain_document(machine: &Machine, name: &str) -> Option<Option<Keys>> {
    let bytes = machine.read(document_path(name))?;
    Some(serde_json::from_slice(&bytes).ok().as_ref().and_then(keys_of))
}

/// Our records in one file of a log.
pub(super) fn plain_records(machine: &Machine, path: &str) -> Vec<Serial> {
    let bytes = machine.read(path).unwrap_or_default();
    let mut found = Vec::new();
    for line in bytes.split(|byte| *byte == b'\n') {
        for range in crate::text::jsonl::split(line).records() {
            let record = serde_json::from_slice(&line[range.clone()]).ok();
            found.extend(record.as_ref().and_then(Serial::from_record));
        }
    }
    found
}

/// The sealed segments of the log that has them, oldest first.
pub(super) fn segments(machine: &Machine) -> Vec<String> {
    let files = machine.files(DATA).into_iter().map(|path| path.display().to_string());
    files.filter(|path| path.starts_with(&format!("{DATA}/{WITH_IDS}.0"))).collect()
}
