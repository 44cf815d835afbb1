//! Conversions that act as the store's own do, for code that passes JSON around as text.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::{from_slice, normalize, normalize_bytes, pretty, to_string};
use crate::error::Result;

/// `value` as compact JSON, in its own key order.
///
/// Fails with `invalid` for NaN, an infinity or a key that is no string, and with `too_deep` or
/// `too_large` past the limits of a document.
pub fn to_json<V: Serialize + ?Sized>(value: &V) -> Result<Box<RawValue>> {
    from_slice(normalize(&to_string(value)?)?.as_bytes())
}

/// Reads `json` as a `T`. Lone surrogates become U+FFFD, and of repeated keys the last counts.
///
/// Fails with `invalid` and the pointer of the value that does not fit, which it never quotes.
pub fn from_json<T: DeserializeOwned>(json: &RawValue) -> Result<T> {
    from_slice(json.get().as_bytes())
}

/// Reads JSON as people write it, and gives it back strict, in its own order and spelling.
///
/// Comments, trailing commas, a BOM and UTF-16 are accepted. A syntax error is `invalid`, with its
/// line and column, and the limits of a document give `too_deep` and `too_large`.
pub fn parse_json(text: &[u8]) -> Result<Box<RawValue>> {
    from_slice(normalize_bytes(text)?.as_bytes())
}

/// `json` indented by two spaces, in its own order and spelling.
pub fn pretty_json(json: &RawValue) -> String {
    pretty(json.get())
}
