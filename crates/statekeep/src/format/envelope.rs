//! The envelope of the JSON files under `.statekeep`: a format version and a checksum.
//!
//! ```json
//! {
//!   "format": 1,
//!   "checksum": "…",
//!   "content": {}
//! }
//! ```

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::{Code, Error, Result};

/// The version of everything under `.statekeep`.
const FORMAT: u64 = 1;

/// Our own files are far smaller, but for those that hold a document.
pub(crate) const LIMIT: u64 = 256 << 20;

#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    checksum: &'a str,
    #[serde(borrow)]
    content: &'a RawValue,
}

fn checksum(content: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(content.as_bytes()))
}

pub(crate) fn encode<T: Serialize>(content: &T) -> Vec<u8> {
    let content = serde_json::to_string(content).expect("our own types have only string keys");
    let checksum = checksum(&content);
    format!(
        "{{\n  \"format\": {FORMAT},\n  \"checksum\": \"{checksum}\",\n  \"content\": {content}\n}}\n"
    )
    .into_bytes()
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    let damaged = || {
        Error::new(Code::Damaged, "statekeep's own file is damaged, or was edited")
            .with_path(path)
            .with_hint("put it back from a backup")
    };
    let Version { format } = serde_json::from_slice(bytes).map_err(|_| damaged())?;
    if format > FORMAT {
        let message = format!("the store has format {format}, and this release reads {FORMAT}");
        return Err(Error::new(Code::TooNew, message)
            .with_path(path)
            .with_hint("use the newer release that wrote it"));
    }
    let envelope: Envelope = serde_json::from_slice(bytes).map_err(|_| damaged())?;
    if format != FORMAT || envelope.checksum != checksum(envelope.content.get()) {
        return Err(damaged());
    }
    serde_json::from_str(envelope.content.get()).map_err(|_| damaged())
}
