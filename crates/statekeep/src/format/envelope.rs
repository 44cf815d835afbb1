//! The envelope of the JSON files under `.statekeep`: a format version and a checksum.
//!
//! ```json
//! {
//!   "format": 1,
//!   "checksum": "…",
//!   "content": {}
//! }
//! ```
//!
//! Format 2 is format 1 with a list, `needs`, of what a reader must understand. Only the identity
//! ever has it, and only while a release that knows format 1 alone would misread the store.

use std::collections::BTreeSet;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::{Code, Error, Result};

/// The largest envelope that is read. Only those that hold a document's content come near it.
pub(crate) const LIMIT: u64 = 256 << 20;

/// What format 2 may ask of a reader.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Need {
    /// The manifest says that some files with a JSON ending are no documents or logs.
    PlainFiles,
    /// A commit with renames, removals or plain files is unfinished.
    UnfinishedPlan,
}

#[derive(Deserialize)]
struct Version {
    format: u64,
    #[serde(default)]
    needs: serde_json::Value,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(default)]
    needs: BTreeSet<Need>,
    checksum: &'a str,
    #[serde(borrow)]
    content: &'a RawValue,
}

fn checksum(content: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(content.as_bytes()))
}

pub(crate) fn encode<T: Serialize>(content: &T) -> Vec<u8> {
    encode_needing(content, &BTreeSet::new())
}

pub(crate) fn encode_needing<T: Serialize + ?Sized>(
    content: &T,
    needs: &BTreeSet<Need>,
) -> Vec<u8> {
    let content = serde_json::to_string(content).expect("our own types have only string keys");
    let checksum = checksum(&content);
    let format = match needs.is_empty() {
        true => "1".to_owned(),
        false => format!("2,\n  \"needs\": {}", serde_json::json!(needs)),
    };
    format!(
        "{{\n  \"format\": {format},\n  \"checksum\": \"{checksum}\",\n  \"content\": {content}\n}}\n"
    )
    .into_bytes()
}

/// The same file with a need added or taken away. `None` if it is so already, or is damaged.
pub(crate) fn with_need(bytes: &[u8], need: Need, is_needed: bool) -> Option<Vec<u8>> {
    let Envelope { mut needs, content, .. } = open(bytes, Path::new("")).ok()?;
    let is_changed = if is_needed { needs.insert(need) } else { needs.remove(&need) };
    is_changed.then(|| encode_needing(content, &needs))
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    serde_json::from_str(open(bytes, path)?.content.get()).map_err(|_| damaged(path))
}

fn open<'a>(bytes: &'a [u8], path: &Path) -> Result<Envelope<'a>> {
    let Version { format, needs } = serde_json::from_slice(bytes).map_err(|_| damaged(path))?;
    let is_understood = || Vec::<Need>::deserialize(&needs).is_ok_and(|needs| !needs.is_empty());
    if format > 2 || format == 2 && !is_understood() {
        let message = format!("the store has a format ({format}) that this release cannot read");
        return Err(Error::new(Code::TooNew, message)
            .with_path(path)
            .with_hint("use the newer release that wrote it"));
    }
    let envelope: Envelope = serde_json::from_slice(bytes).map_err(|_| damaged(path))?;
    if format == 0 || envelope.checksum != checksum(envelope.content.get()) {
        return Err(damaged(path));
    }
    Ok(envelope)
}

fn damaged(path: &Path) -> Error {
    Error::new(Code::Damaged, "statekeep's own file is damaged, or was edited")
        .with_path(path)
        .with_hint("put it back from a backup")
}
