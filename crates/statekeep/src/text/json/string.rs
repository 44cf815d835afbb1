//! JSON strings, which unlike Rust's may hold half of a surrogate pair.

use std::borrow::Cow;

/// The text of the JSON string `raw`, where a lone surrogate becomes U+FFFD.
pub(crate) fn string_of(raw: &[u8]) -> Option<Cow<'_, str>> {
    let raw = raw.trim_ascii();
    if raw.len() < 2 || raw[0] != b'"' {
        return None;
    }
    match unescape(raw, |_, out| out.extend_from_slice("\u{fffd}".as_bytes())) {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
    }
}

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The content of the JSON string `raw` in WTF-8, which keeps lone surrogates apart.
pub(super) fn decode(raw: &[u8]) -> Cow<'_, [u8]> {
    unescape(raw, |unit, out| {
        out.extend([0xed, 0x80 | (unit >> 6 & 0x3f) as u8, 0x80 | (unit & 0x3f) as u8]);
    })
}

/// Whether the JSON string `raw` is a spelling of `content`.
#[inline]
pub(super) fn spells(raw: &[u8], content: &[u8]) -> bool {
    // An escape is longer than what it stands for, so most keys are told apart by their length.
    match between_quotes(raw) {
        inner if inner.len() < content.len() => false,
        inner if inner.len() == content.len() => inner == content && !inner.contains(&b'\\'),
        inner => inner.contains(&b'\\') && decode(raw) == content,
    }
}

/// `json` with each escape of a lone surrogate replaced by that of U+FFFD.
pub(super) fn without_lone_surrogates(json: &str) -> Vec<u8> {
    let mut bytes = json.as_bytes().to_vec();
    let mut at = 0;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match unicode_escape(&bytes[at..]) {
            Some((Err(_), length)) => bytes[at..at + length].copy_from_slice(br"\ufffd"),
            Some((Ok(_), length)) => at += length,
            None => at += 2,
        }
    }
    bytes
}

fn between_quotes(raw: &[u8]) -> &[u8] {
    raw.get(1..raw.len().saturating_sub(1)).unwrap_or_default()
}

fn unescape(raw: &[u8], lone_surrogate: impl Fn(u16, &mut Vec<u8>)) -> Cow<'_, [u8]> {
    let mut rest = between_quotes(raw);
    if !rest.contains(&b'\\') {
        return Cow::Borrowed(rest);
    }
    let mut out = Vec::with_capacity(rest.len());
    while let Some(backslash) = memchr::memchr(b'\\', rest) {
        out.extend_from_slice(&rest[..backslash]);
        rest = &rest[backslash..];
        let length = match unicode_escape(rest) {
            Some((Ok(character), length)) => {
                out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                length
            }
            Some((Err(unit), length)) => {
                lone_surrogate(unit, &mut out);
                length
            }
            None => {
                out.extend(rest.get(1).map(|&letter| match letter {
                    b'b' => 0x08,
                    b'f' => 0x0c,
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    itself => itself,
                }));
                2
            }
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    out.extend_from_slice(rest);
    Cow::Owned(out)
}

/// The character or lone surrogate that `\u` escapes at the start of `bytes`, and their length.
fn unicode_escape(bytes: &[u8]) -> Option<(Result<char, u16>, usize)> {
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    match char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()? {
        Ok(character) => Some((Ok(character), 6 * character.len_utf16())),
        Err(error) => Some((Err(error.unpaired_surrogate()), 6)),
    }
}
