//! Between JSON text and Rust types.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

use super::finite::nulls_of;
use super::pointer::Pointer;
use super::string::without_lone_surrogates;
use super::syntax::normalize_bytes;
use crate::error::{Error, Issue, Result};

/// Reads a `T`. Lone surrogates become U+FFFD, and of repeated keys the last counts.
///
/// A mismatch is `invalid`, with one issue that has its pointer. No error quotes a value.
pub(crate) fn from_slice<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    if let Ok(value) = serde_json::from_slice(json) {
        return Ok(value);
    }
    // Normalizing also bounds the depth, one level past where serde_json's own limit stops.
    let json = without_lone_surrogates(&normalize_bytes(json)?);
    let mut deserializer = serde_json::Deserializer::from_slice(&json);
    deserializer.disable_recursion_limit();
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        let pointer: Pointer = error.path().iter().map_while(segment_text).collect();
        let reason = without_value(error.inner());
        let place = if pointer.is_root() { String::new() } else { format!(" at {pointer}") };
        Error::invalid(format!("the value{place} does not fit the app's type: {reason}"))
            .with_hint("correct that value, or read the JSON untyped")
            .with_issues(vec![Issue::error(pointer.to_string(), reason)])
    })
}

/// Writes `value` as JSON, which is compact except inside a `RawValue`.
///
/// NaN and the infinities are refused, where serde_json would silently write `null`.
pub(crate) fn to_string<T: Serialize + ?Sized>(value: &T) -> Result<String> {
    let refusal = |error: serde_json::Error| {
        Error::invalid(format!("the value cannot be written as JSON: {error}"))
            .with_hint("JSON needs finite numbers, and keys that are strings")
    };
    let json = serde_json::to_string(value).map_err(refusal)?;
    if json.contains("null") {
        nulls_of(value).map_err(refusal)?;
    }
    Ok(json)
}

fn segment_text(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
        Segment::Unknown => None,
    }
}

/// The part of serde's message that comes from the type. A type's own messages may quote anything.
fn without_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    let message = message.strip_suffix(&position).unwrap_or(&message);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| message.starts_with(prefix));
    if error.is_syntax() || starts(&["missing field `", "data did not match any variant"]) {
        return message.to_owned();
    }
    match message.rsplit_once(", expected ") {
        Some((_, keys)) if starts(&["unknown field `"]) => format!("unknown key, expected {keys}"),
        Some((_, wanted))
            if starts(&[
                "invalid type:",
                "invalid value:",
                "invalid length",
                "unknown variant",
            ]) =>
        {
            format!("expected {wanted}")
        }
        _ => "the type refuses it".to_owned(),
    }
}
