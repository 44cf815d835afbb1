//! Finding one text in all of its spellings, and taking it out without breaking a file.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::ops::Range;

use memchr::memmem::Finder;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::encoding::{Encoding, decode_text};
use super::json::{Pointer, Text, string_of};
use super::{Format, jsonl};
use crate::error::{Code, Error, Result};

pub(crate) const MARK: &str = "[erased]";
/// A shorter text would be found where it is no secret.
const MIN_CHARS: usize = 8;
const MAX_BYTES: usize = 16 << 10;
/// A surrogate pair in JSON that is itself quoted twice over.
const MAX_SPELLING_BYTES: usize = 26;
const CHUNK_BYTES: u64 = 1 << 20;
const MAX_PATTERN_BYTES: usize = 128 << 20;
/// YAML indents the lines of a string, and may double its line breaks.
const INDENT: &str = r"[ \t\r\n]*";

/// It has no `Debug`, and none of its errors holds the text.
pub(crate) struct Eraser {
    spellings: Regex,
    utf16: [Finder<'static>; 2],
    /// The most bytes that a match is taken to have, where a file is read in pieces.
    longest: usize,
}

impl PartialEq for Eraser {
    fn eq(&self, other: &Eraser) -> bool {
        self.utf16[0].needle() == other.utf16[0].needle()
    }
}

impl Eraser {
    /// Blanks around the text are no part of it, since they come with pasting.
    pub fn new(text: &str) -> Result<Eraser> {
        let text = text.trim().replace("\r\n", "\n");
        let too_large = || {
            Error::new(Code::TooLarge, format!("the text is longer than {} KiB", MAX_BYTES >> 10))
                .with_hint("erase it line by line, or delete the records that hold it")
        };
        if text.len() > MAX_BYTES {
            return Err(too_large());
        }
        if text.chars().count() < MIN_CHARS {
            let message = format!("the text has fewer than {MIN_CHARS} characters");
            return Err(Error::invalid(format!("{message}, so it may also be part of other data"))
                .with_hint("give the whole key, or delete the records that hold it"));
        }
        if text.contains(MARK) {
            return Err(Error::invalid("the text holds the mark that would take its place")
                .with_hint("give the part before or after it"));
        }
        // In TOML, YAML and JSON5, a backslash continues a string on the next line.
        let continued = format!(r"(?:\\\r?\n{INDENT})?");
        let pattern = Vec::from_iter(text.chars().map(spellings_of)).join(&continued);
        let limits = Regex::config()
            .nfa_size_limit(Some(MAX_PATTERN_BYTES))
            .hybrid_cache_capacity(MAX_PATTERN_BYTES);
        let any_bytes = syntax::Config::new().utf8(false);
        let spellings = Regex::builder().configure(limits).syntax(any_bytes).build(&pattern);
        let utf16 = [u16::to_le_bytes, u16::to_be_bytes].map(|order| {
            Finder::new(&Vec::from_iter(text.encode_utf16().flat_map(order))).into_owned()
        });
        let longest = text.chars().count() * MAX_SPELLING_BYTES;
        Ok(Eraser { spellings: spellings.map_err(|_| too_large())?, utf16, longest })
    }

    pub fn longest(&self) -> u64 {
        self.longest as u64
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.starts_in(bytes).next().is_some()
    }

    /// Adds to `count` how often the text is in a stream, as far as that can be read.
    pub fn count_in(&self, mut stream: impl Read, count: &mut u64) -> io::Result<()> {
        let mut window = Vec::new();
        loop {
            let read = stream.by_ref().take(CHUNK_BYTES).read_to_end(&mut window);
            let is_last = !matches!(read, Ok(len) if len as u64 == CHUNK_BYTES);
            let done = window.len().saturating_sub(if is_last { 0 } else { self.longest });
            *count += self.starts_in(&window).filter(|start| *start < done).count() as u64;
            if is_last {
                return read.map(drop);
            }
            window.drain(..done);
        }
    }

    fn starts_in<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = usize> {
        // ASCII in one byte order is also found in the other, one byte on.
        let utf16 = self.utf16.iter().find(|finder| finder.find(bytes).is_some());
        (self.spellings.find_iter(bytes).map(|found| found.start()))
            .chain(utf16.into_iter().flat_map(|finder| finder.find_iter(bytes)))
    }

    /// For a name or a message that is to be shown.
    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.in_bytes(text.as_bytes())).into_owned()
    }

    /// Replaces the text wherever it stands.
    pub fn in_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let kept = self.spellings.split(bytes).map(|span| &bytes[span.range()]);
        Vec::from_iter(kept).join(MARK.as_bytes())
    }

    /// For lines of a log. A record stays a record.
    pub fn in_lines(&self, lines: &[u8]) -> Vec<u8> {
        let erased = lines.split_inclusive(|byte| *byte == b'\n').map(|line| {
            if !self.spellings.is_match(line) {
                return line.to_vec();
            }
            let (split, mut out, mut from) = (jsonl::split(line.trim_ascii_end()), Vec::new(), 0);
            for at in split.records() {
                out.extend(self.in_bytes(&line[from..at.start]));
                out.extend(self.in_json(&line[at.clone()]));
                from = at.end;
            }
            [out, self.in_bytes(&line[from..])].concat()
        });
        erased.collect::<Vec<_>>().concat()
    }

    /// For a whole text file, in the encoding that it has. A document stays well-formed.
    pub fn in_file(&self, format: Option<Format>, bytes: &[u8]) -> Result<Vec<u8>> {
        let encoding = Encoding::of(bytes);
        if encoding.is_utf16() {
            let erased = self.in_file(format, decode_text(bytes)?.as_bytes())?;
            return Ok(encoding.encode(String::from_utf8_lossy(&erased).into_owned()));
        }
        let parsed = format.and_then(|it| Some((it, Text::decode_as(it, bytes).ok()?)));
        let (format, mut text) = match parsed {
            None => return Ok(self.in_bytes(bytes)),
            Some((Format::Json, _)) => return Ok(self.in_json(bytes)),
            Some(parsed) => parsed,
        };
        let wanted = String::from_utf8_lossy(&self.in_json(text.compact().as_bytes())).into_owned();
        let is_right = |bytes: &Vec<u8>| {
            Text::decode_as(format, bytes).is_ok_and(|text| text.compact() == wanted)
        };
        // Without quotes, YAML would read the mark as a list.
        if let Some(erased) = Some(self.in_bytes(bytes)).filter(is_right) {
            return Ok(erased);
        }
        text.set(&Pointer::root(), &wanted)?;
        let edited = text.encode()?;
        Ok(Some(self.in_bytes(&edited)).filter(is_right).unwrap_or(edited))
    }

    /// For well-formed JSON, which may have comments. A match that spans several values stays.
    fn in_json(&self, json: &[u8]) -> Vec<u8> {
        let (mut out, mut rest) = (Vec::with_capacity(json.len()), json);
        // The last string, and the keys of each object that is open.
        let (mut string, mut objects, mut numbers) = (None, Vec::<Vec<Key>>::new(), Vec::new());
        let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
        while let Some(first) = rest.first() {
            let end_of = |end: &[u8]| memchr::memmem::find(&rest[2..], end).map(|at| at + 2);
            let len = match rest {
                [b'"', inner @ ..] => {
                    let escapes = escapes_in(inner);
                    let len = escapes.last().map_or(0, |end| end.start);
                    let start = out.len();
                    out.push(b'"');
                    self.in_string(&inner[..len], &escapes, &mut out);
                    out.extend(inner.get(len));
                    string = rest.get(..len + 2).map(|was| Key { was, at: start..out.len() });
                    len + 2
                }
                [b'/', second @ (b'/' | b'*'), ..] => {
                    let (end, mark) =
                        if *second == b'/' { (end_of(b"\n"), 0) } else { (end_of(b"*/"), 2) };
                    let end = end.unwrap_or(rest.len());
                    out.extend(&rest[..2]);
                    out.extend(self.in_bytes(&rest[2..end]));
                    out.extend(rest[end..].iter().take(mark));
                    end + mark
                }
                [b'-' | b'0'..=b'9', ..] => {
                    let number = &rest[..rest.iter().take_while(is_numeric).count()];
                    match self.spellings.is_match(number) {
                        true => out.extend(format!("\"{MARK}\"").bytes()),
                        false => out.extend(number),
                    }
                    number.len()
                }
                _ => {
                    match first {
                        b'{' => objects.push(Vec::new()),
                        b':' => {
                            objects.last_mut().into_iter().for_each(|it| it.extend(string.take()))
                        }
                        b'}' => {
                            numbers.extend(tell_apart(&objects.pop().unwrap_or_default(), &out))
                        }
                        _ => {}
                    }
                    out.push(*first);
                    1
                }
            };
            rest = rest.get(len..).unwrap_or_default();
        }
        numbers.sort_unstable();
        let (mut numbered, mut from) = (Vec::with_capacity(out.len()), 0);
        for (at, number) in numbers {
            numbered.extend([&out[from..at], number.as_bytes()].concat());
            from = at;
        }
        numbered.extend(&out[from..]);
        numbered
    }

    /// A match takes the whole of an escape that it starts or ends in, as `n…` does in `\n…`.
    fn in_string(&self, content: &[u8], escapes: &[Range<usize>], out: &mut Vec<u8>) {
        let around = |at: usize| {
            escapes.get(escapes.partition_point(|it| it.end <= at)).filter(|it| it.start < at)
        };
        let mut from = 0;
        for found in self.spellings.find_iter(content) {
            let start = around(found.start()).map_or(found.start(), |escape| escape.start);
            out.extend(&content[from..start.max(from)]);
            out.extend(MARK.bytes());
            from = around(found.end()).map_or(found.end(), |escape| escape.end).min(content.len());
        }
        out.extend(&content[from..]);
    }
}

/// An object's key, with its quotes.
struct Key<'a> {
    was: &'a [u8],
    /// Where it is in the erased text.
    at: Range<usize>,
}

/// Numbers the erased keys that have become equal to another of the object's, since one value would
/// hide the other. Gives each place in `erased`, with the text to insert there.
fn tell_apart(keys: &[Key], erased: &[u8]) -> Vec<(usize, String)> {
    let (changed, kept): (Vec<_>, Vec<_>) =
        keys.iter().partition(|key| *key.was != erased[key.at.clone()]);
    if changed.is_empty() {
        return Vec::new();
    }
    let name = |key: &Key| string_of(&erased[key.at.clone()]).unwrap_or_default();
    let mut taken = HashSet::<String>::from_iter(kept.iter().map(|key| name(key).into_owned()));
    let (mut given, mut numbers) = (HashMap::new(), 2u64..);
    let mut insertions = Vec::new();
    for key in changed {
        // Keys that were equal before stay equal.
        let ending = given.entry(string_of(key.was)).or_insert_with(|| {
            let endings = numbers.by_ref().map(|number| format!(" ({number})"));
            let mut endings = [String::new()].into_iter().chain(endings);
            endings.find(|it| taken.insert(format!("{}{it}", name(key)))).unwrap_or_default()
        });
        insertions.push((key.at.end - 1, ending.clone()));
    }
    insertions
}

/// The escapes of the string that `content` starts with, and then an empty range at its end.
fn escapes_in(content: &[u8]) -> Vec<Range<usize>> {
    let (mut escapes, mut at) = (Vec::new(), 0);
    loop {
        at = memchr::memchr2(b'"', b'\\', &content[at..]).map_or(content.len(), |found| at + found);
        let len = match content[at..] {
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 0,
        };
        let end = content.len().min(at + len);
        escapes.push(std::mem::replace(&mut at, end)..end);
        if len == 0 {
            return escapes;
        }
    }
}

/// A pattern for one character. A tool call's arguments are JSON inside a string, where each escape
/// has more backslashes.
fn spellings_of(character: char) -> String {
    let escaped = |character: char| {
        let units = character.encode_utf16(&mut [0; 2]).to_vec();
        String::from_iter(units.iter().map(|unit| format!(r"\\+u(?i-u:{unit:04x})")))
    };
    let short = match character {
        '\n' => format!(r"|\r\n|\\+n|(?:\\+r|{})(?:\\+n|{})", escaped('\r'), escaped('\n')),
        // YAML folds a long string at its spaces.
        ' ' => format!(r"|\\ |\r?\n{INDENT}"),
        '"' | '/' => format!(r"|\\+{character}"),
        // These two are JSON5's and YAML's.
        '\'' => r"|\\+'|''".to_owned(),
        '\\' => r"|\\+".to_owned(),
        '\r' => r"|\\+r".to_owned(),
        '\t' => r"|\\+t".to_owned(),
        '\u{8}' => r"|\\+b".to_owned(),
        '\u{c}' => r"|\\+f".to_owned(),
        _ => String::new(),
    };
    let code = u32::from(character);
    // TOML, YAML and JSON5 have these escapes too, and a URL has its own.
    let by_code = match u8::try_from(code) {
        Ok(byte) if byte.is_ascii_punctuation() => {
            format!(r"(?:\\+(?:x|U000000)|%)(?i-u:{code:02x})")
        }
        Ok(_) => format!(r"\\+(?:x|U000000)(?i-u:{code:02x})"),
        Err(_) => format!(r"\\+U(?i-u:{code:08x})"),
    };
    let indent = if character == '\n' { INDENT } else { "" };
    format!(r"(?:{}{short}|{by_code}|\x{{{code:x}}}){indent}", escaped(character))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn erased(text: &str, line: &str) -> String {
        String::from_utf8(Eraser::new(text).unwrap().in_lines(line.as_bytes())).unwrap()
    }

    #[test]
    fn a_record_stays_a_record() {
        for (text, line, expected) in [
            ("sk-é/123456", r#"{"a":"x \u0073k-\u00E9\/123456."}"#, r#"{"a":"x [erased]."}"#),
            (
                "sk-é/123456",
                r#"{"a":"{\"k\":\"sk-\\u00e9\\/123456\"}"}"#,
                r#"{"a":"{\"k\":\"[erased]\"}"}"#,
            ),
            ("npm_123456", r#"{"a":"x\npm_123456"}"#, r#"{"a":"x[erased]"}"#),
            ("12345678", r#"{"12345678":[-0.123456789e3,7]}"#, r#"{"[erased]":["[erased]",7]}"#),
            ("one\ntwo 345", r#"{"a":"one\r\ntwo 345"}"#, r#"{"a":"[erased]"}"#),
            ("sk-a/123456", r#"{"a":"?k=sk-a%2F123456"}"#, r#"{"a":"?k=[erased]"}"#),
            ("1,2,3,4,5", r#"{"a":[1,2,3,4,5]}"#, r#"{"a":[1,2,3,4,5]}"#),
            ("sk-123456", r#"{"a":"sk-123456"#, r#"{"a":"[erased]"#),
        ] {
            assert_eq!(erased(text, line), expected);
        }
    }

    #[test]
    fn keys_that_become_equal_are_numbered() {
        for (line, expected) in [
            (r#"{"KEY":1,"[erased]":2}"#, r#"{"[erased] (2)":1,"[erased]":2}"#),
            (
                r#"{"\u005berased]":1,"KEY":{"KEY":"[erased]"},"[erased] (2)":3}"#,
                r#"{"\u005berased]":1,"[erased] (3)":{"[erased]":"[erased]"},"[erased] (2)":3}"#,
            ),
            (r#"{"?KEY":1,"?sk%2D123456":2}"#, r#"{"?[erased]":1,"?[erased] (2)":2}"#),
            (r#"{"KEY":1,"KEY":2}"#, r#"{"[erased]":1,"[erased]":2}"#),
            (r#"{"a":[{"KEY":1},{"[erased]":2}]}"#, r#"{"a":[{"[erased]":1},{"[erased]":2}]}"#),
        ] {
            assert_eq!(erased("sk-123456", &line.replace("KEY", "sk-123456")), expected);
        }
    }

    #[test]
    fn a_match_is_counted_once_wherever_a_chunk_ends() {
        let eraser = Eraser::new("sk-123456").unwrap();
        for before in [0, 5, 9, 200, 234, 240].map(|back| CHUNK_BYTES as usize - back) {
            let (stream, mut count) = (" ".repeat(before) + "sk-123456 ", 0);
            eraser.count_in(stream.as_bytes(), &mut count).unwrap();
            assert_eq!(count, 1, "after {before} bytes");
        }
    }

    #[test]
    fn the_longest_text_is_found() {
        let text = "0123456789abcde\n".repeat(MAX_BYTES / 16);
        assert!(Eraser::new(&text).unwrap().is_in(text.as_bytes()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_string_holds_the_text_afterwards(
            text in r#"k[nu0/"\\é😀\n]{7}k|[nu/"\\]kkkkkk[u/"\\]"#,
            around in proptest::array::uniform2(r#"[nu0/"\\é\n]{0,4}"#),
        ) {
            let string = format!("{}{text}{}", around[0], around[1]);
            let record = json!({ "plain": string, "nested": json!([string]).to_string(), "n": 1 });
            let after: Value = serde_json::from_str(&erased(&text, &record.to_string())).unwrap();
            for key in ["plain", "nested"] {
                let string = after[key].as_str().unwrap();
                prop_assert!(string.contains(MARK) && !string.contains(&text), "{string}");
            }
            prop_assert_eq!(&after["n"], 1);
        }
    }
}
