use serde::de::IgnoredAny;
use serde_json::Value;

use crate::text::json::strict::{Stop, scan_value};
use crate::text::json::{Absent, Pointer, Text, equal, from_slice, normalize, pretty};

/// Scans a text, with serde_json as the judge, then edits it. Arguments come in threes: a letter
/// for the edit, a path and a value.
pub fn json(input: &[u8]) {
    let (file, arguments) = super::file_and_arguments(input);
    let is_strict = scan(file);
    let Ok(mut text) = Text::decode(file) else { return assert!(!is_strict) };
    assert_eq!(text.to_bytes(), file);
    assert!(equal(pretty(&text.compact()).as_bytes(), text.compact().as_bytes()));
    if let Ok(judged) = serde_json::from_slice::<Value>(file) {
        assert_eq!(from_slice::<Value>(text.compact().as_bytes()).unwrap(), judged);
    }
    for &[letter, path, value] in arguments.as_chunks().0 {
        let Ok(path) = Pointer::parse(path) else { continue };
        let before = text.to_bytes();
        let changed = edit(&mut text, letter, &path, value);
        let after = text.to_bytes();
        assert!(changed || after == before);
        assert_eq!(Text::decode(&after).unwrap().compact(), text.compact());
        assert!(!is_strict || scan(&after));
    }
}

/// Whether the bytes are strict JSON.
fn scan(bytes: &[u8]) -> bool {
    let scanned = scan_value(bytes, 0);
    let is_blank = |rest: &[u8]| rest.iter().all(|byte| b" \t\r\n".contains(byte));
    let is_strict = scanned.is_ok_and(|end| is_blank(&bytes[end..]));
    let judged = str::from_utf8(bytes).is_ok_and(|s| serde_json::from_str::<IgnoredAny>(s).is_ok());
    assert!(is_strict == judged || matches!(scanned, Err(Stop::TooDeep)));
    is_strict
}

pub(super) fn edit(text: &mut Text, letter: &str, path: &Pointer, value: &str) -> bool {
    let old = text.get(path);
    let changed = match letter {
        "i" => text.insert(path, value),
        "r" => text.remove(path),
        "m" => text.merge_patch(value),
        "p" => text.patch(value, Absent::Fail),
        "q" => text.patch(value, Absent::Skip),
        "d" => match (&old, normalize(value)) {
            (Some(old), Ok(new)) => text.apply_difference(path, old, &new, None),
            _ => return false,
        },
        _ => text.set(path, value),
    };
    let sets_a_value = !["i", "r", "m", "p", "q"].contains(&letter);
    if changed.is_ok() && sets_a_value && old.is_some() {
        assert!(equal(text.get(path).unwrap().as_bytes(), normalize(value).unwrap().as_bytes()));
    }
    changed.unwrap_or(false)
}
