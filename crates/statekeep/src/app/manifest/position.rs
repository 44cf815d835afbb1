//! Finds a value's line and column in a manifest's text, which is known to be well formed.

use crate::json;

/// Where the member or item at the JSON Pointer `place` starts. Of duplicate keys, the last.
pub(super) fn position_of(text: &str, place: &str) -> Option<(u64, u64)> {
    let text = text.trim_start_matches('\u{feff}');
    let wanted = json::Pointer::parse(place).ok()?;
    // For each open object or array: the key or index being read, and for an array its count.
    let (mut path, mut counts) = (Vec::<String>::new(), Vec::<Option<usize>>::new());
    let (mut at, mut found, mut starts_element) = (0, None, true);
    while at < text.len() {
        let token = token_at(&text[at..])?;
        match token.as_bytes()[0] {
            b' ' | b'\t' | b'\r' | b'\n' | b'/' | b':' => {}
            b',' => starts_element = true,
            b'}' | b']' => drop((path.pop(), counts.pop())),
            first => {
                if std::mem::take(&mut starts_element) {
                    match (path.last_mut(), counts.last_mut()) {
                        (Some(step), Some(Some(count))) => {
                            (*step, *count) = (count.to_string(), *count + 1)
                        }
                        (Some(step), _) => *step = json::string_of(token.as_bytes())?.into_owned(),
                        _ => {}
                    }
                    found = (path == wanted.segments()).then_some(at).or(found);
                }
                if matches!(first, b'{' | b'[') {
                    path.push(String::new());
                    counts.push((first == b'[').then_some(0));
                    starts_element = true;
                }
            }
        }
        at += token.len();
    }
    let (lines, last) = text[..found?].split('\n').fold((0, ""), |(n, _), line| (n + 1, line));
    Some((lines, last.chars().count() as u64 + 1))
}

/// A string, a comment, or one character.
fn token_at(rest: &str) -> Option<&str> {
    let len = match rest.as_bytes() {
        [b'"', ..] => json::strict::scan_value(rest.as_bytes(), 0).ok()?,
        [b'/', b'/', ..] => rest.find(['\n', '\r']).unwrap_or(rest.len()),
        [b'/', b'*', ..] => rest[2..].find("*/")? + 4,
        _ => rest.chars().next()?.len_utf8(),
    };
    rest.get(..len)
}
