//! `NaN` and `Infinity`, which Python writes by default although JSON has neither.

use std::borrow::Cow;

use crate::text::json::strict::skip_string;

/// A checked value, with `null` in place of each number that is not finite.
pub(crate) fn as_json(value: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr2(b'N', b'I', value).is_none() {
        return value.into();
    }
    let (mut json, mut copied, mut at) = (Vec::new(), 0, 0);
    while let Some(found) = memchr::memchr3(b'"', b'N', b'I', &value[at..]).map(|it| at + it) {
        if value[found] == b'"' {
            at = skip_string(value, found);
            continue;
        }
        let before = &value[copied..found];
        json.extend_from_slice(before.strip_suffix(b"-").unwrap_or(before));
        json.extend_from_slice(b"null");
        let word = if value[found] == b'N' { "NaN" } else { "Infinity" };
        at = value.len().min(found + word.len());
        copied = at;
    }
    if copied == 0 { value.into() } else { [&json, &value[copied..]].concat().into() }
}
