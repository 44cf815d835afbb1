//! Finding the whole records in a line, whatever else is on it.
//!
//! Making a record up is worse than missing one, so an object that may be nested in a broken
//! record is left alone.

use std::ops::Range;

use crate::text::json::strict::{Stop, scan_record, scan_value};

const BOM: &[u8] = b"\xef\xbb\xbf";

/// What one line holds.
#[derive(Debug, Default)]
pub(crate) struct Split {
    /// The only record of a sound line, kept apart so that it needs no allocation.
    sound: Option<Range<usize>>,
    salvaged: Vec<Range<usize>>,
    pub damage: Option<Damage>,
    /// Its records are strict JSON for sure. If not, [`as_json`](super::as_json) makes them so.
    pub is_strict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Damage {
    /// A valid beginning of one object.
    Torn,
    /// NULs, as a power cut leaves them.
    Zeroed,
    /// More than one record, or a record and a fragment.
    Fused,
    NotAnObject,
    NotUtf8,
    Malformed,
    TooDeep,
    TooLong,
}

impl Damage {
    pub fn describe(self) -> &'static str {
        match self {
            Damage::Torn => "the line is cut short",
            Damage::Zeroed => "the line has NUL bytes",
            Damage::Fused => "the line holds more than one record, or a fragment too",
            Damage::NotAnObject => "the line is not a JSON object",
            Damage::NotUtf8 => "the line is not UTF-8",
            Damage::Malformed => "the line is not valid JSON",
            Damage::TooDeep => "the line is nested more than 128 levels deep",
            Damage::TooLong => "the line is longer than 64 MiB",
        }
    }
}

impl Split {
    pub fn records(&self) -> &[Range<usize>] {
        if self.sound.is_some() { self.sound.as_slice() } else { &self.salvaged }
    }
}

/// `line` has no LF. A BOM, a CR and blanks are no damage.
pub(crate) fn split(line: &[u8]) -> Split {
    let start = skip_blanks(line, if line.starts_with(BOM) { BOM.len() } else { 0 });
    if start == line.len() {
        return Split::default();
    }
    let strict = scan_value(line, start);
    let damage = match (line[start], strict.or_else(|_| scan_record(line, start))) {
        (b'{', Ok(end)) if skip_blanks(line, end) == line.len() => {
            return Split {
                sound: Some(start..end),
                is_strict: strict.is_ok(),
                ..Split::default()
            };
        }
        (b'{', Err(Stop::Incomplete)) => Damage::Torn,
        (_, Ok(end)) if skip_blanks(line, end) == line.len() => Damage::NotAnObject,
        (_, Err(Stop::TooDeep)) => Damage::TooDeep,
        _ if line.contains(&0) => Damage::Zeroed,
        _ => Damage::Malformed,
    };
    let mut salvaged = Vec::new();
    if matches!(damage, Damage::Zeroed | Damage::Malformed) {
        let mut from = start;
        for end in memchr::memchr_iter(0, line).chain([line.len()]) {
            salvage(&line[..end], from, from == start, &mut salvaged);
            from = end + 1;
        }
    }
    let damage = match damage {
        Damage::Malformed if !salvaged.is_empty() => Damage::Fused,
        Damage::Malformed if str::from_utf8(line).is_err() => Damage::NotUtf8,
        other => other,
    };
    Split { sound: None, salvaged, damage: Some(damage), is_strict: false }
}

fn skip_blanks(line: &[u8], from: usize) -> usize {
    from + line[from..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count()
}

/// Collects the records of `text[from..]`, which has no NUL. Each byte is scanned about once.
fn salvage(text: &[u8], from: usize, starts_line: bool, records: &mut Vec<Range<usize>>) {
    let (text, mut at) = (&text[..from + text[from..].trim_ascii_end().len()], from);
    // Whether a record may begin at `at`, whatever stands before it.
    let mut at_boundary = starts_line;
    while let Some(start) = memchr::memchr(b'{', &text[at..]).map(|found| at + found) {
        let on_boundary = at_boundary && skip_blanks(text, at) == start;
        let looks_nested = !on_boundary
            && matches!(text[from..start].trim_ascii_end(), [.., b'"', b':'] | [.., b'[' | b',']);
        match scan_record(text, start) {
            Ok(end) => {
                let stands_alone = match text[end..].trim_ascii_start() {
                    [] | [b'{', ..] => true,
                    [b','] => on_boundary,
                    [b',' | b'}' | b']' | b'"', ..] => false,
                    _ => on_boundary,
                };
                at_boundary = stands_alone && !looks_nested;
                if at_boundary {
                    records.push(start..end);
                }
                at = end;
            }
            Err(Stop::Invalid(stop)) => {
                let stop = stop.clamp(start + 1, text.len());
                let swallowed = swallowed_opening(text, start + 1..stop);
                at_boundary = swallowed.is_some() || text.get(stop) == Some(&b'{');
                at = swallowed.unwrap_or(stop);
            }
            Err(Stop::Incomplete | Stop::TooDeep) => return,
        }
    }
}

/// Divides text that holds no whole record wherever one breaks off and another begins.
pub(crate) fn fragments(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let fragment;
        (fragment, text) = text.split_at(second_opening(text).unwrap_or(text.len()));
        (!fragment.is_empty()).then_some(fragment)
    })
}

fn second_opening(text: &[u8]) -> Option<usize> {
    let start = memchr::memchr(b'{', text)?;
    let Err(Stop::Invalid(stop)) = scan_record(text, start) else { return None };
    let stop = stop.clamp(start + 1, text.len());
    let next = stop + text[stop..].iter().take_while(|byte| **byte == 0).count();
    swallowed_opening(text, start + 1..stop).or((text.get(next) == Some(&b'{')).then_some(next))
}

/// A record cut inside a string takes the next record's `{` as text, and its `"` as the end.
fn swallowed_opening(text: &[u8], scanned: Range<usize>) -> Option<usize> {
    let before_quote = text[scanned.clone()].trim_ascii_end().strip_suffix(b"\"")?.trim_ascii_end();
    before_quote.ends_with(b"{").then(|| scanned.start + before_quote.len() - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_records_are_salvaged_and_none_is_made_up() {
        use Damage::*;
        let cases: &[(&[u8], &[&str], Option<Damage>)] = &[
            (b"", &[], None),
            (b"\xef\xbb\xbf {\"n\":1} \r", &[r#"{"n":1}"#], None),
            (br#"{"n":"a{"n":2}"#, &[r#"{"n":2}"#], Some(Fused)),
            (br#"{"n":"a,{ "n":2}{"n":"b"#, &[r#"{ "n":2}"#], Some(Fused)),
            (br#"{"n{"n":2}"#, &[r#"{"n":2}"#], Some(Fused)),
            (br#"{"a":1,{"n":2}"#, &[r#"{"n":2}"#], Some(Fused)),
            (br#"{"a":tr{"n":2}"#, &[r#"{"n":2}"#], Some(Fused)),
            (br#"{"a":"x\{"n":2}"#, &[r#"{"n":2}"#], Some(Fused)),
            (b"{\"t\":\"\xe2\x82{\"n\":2}", &[r#"{"n":2}"#], Some(Fused)),
            (br#"{"n":3}{"n":4}"#, &[r#"{"n":3}"#, r#"{"n":4}"#], Some(Fused)),
            (br#"{"n":3},"#, &[r#"{"n":3}"#], Some(Fused)),
            (br#"{"a":{"b":1}{"n":2}"#, &[r#"{"n":2}"#], Some(Fused)),
            (b"\0\0\0{\"n\":5}", &[r#"{"n":5}"#], Some(Zeroed)),
            (b"{\"n\":5}\0\0{\"n\":", &[r#"{"n":5}"#], Some(Zeroed)),
            (br#"{"a":{"b":1}"#, &[], Some(Torn)),
            (b"{\"t\":\"\xe2\x82", &[], Some(Torn)),
            (b"\0\0{\"b\":1},\"c\":2}", &[], Some(Zeroed)),
            (b"\0\0x\":{\"b\":1}\0\0", &[], Some(Zeroed)),
            (br#"{"a":oops,"b":{"c":1}}"#, &[], Some(Malformed)),
            (br#"{"a":oops,"l":[{"c":1},{"c":2}"#, &[], Some(Malformed)),
            (br#"  "x": {"b":1}"#, &[], Some(Malformed)),
            (b"{\"t\":\"caf\xe9 {}\"}", &[], Some(NotUtf8)),
            (br#"{"a":NaN,"b":[-Infinity]}"#, &[r#"{"a":NaN,"b":[-Infinity]}"#], None),
            (br#"{"a":Infinity}{"n":2}"#, &[r#"{"a":Infinity}"#, r#"{"n":2}"#], Some(Fused)),
            (br#"{"a":Inf"#, &[], Some(Torn)),
            (br#"{"a":None}"#, &[], Some(Malformed)),
            (br#"[{"a":1}]"#, &[], Some(NotAnObject)),
        ];
        for (line, records, damage) in cases {
            let found = split(line);
            let texts: Vec<_> = found
                .records()
                .iter()
                .map(|at| String::from_utf8_lossy(&line[at.clone()]))
                .collect();
            assert_eq!(texts, *records, "{}", line.escape_ascii());
            assert_eq!(found.damage, *damage, "{}", line.escape_ascii());
        }
    }
}
