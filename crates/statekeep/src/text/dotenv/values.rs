//! The standard grammar: what a value's text means, with quotes or without.

use std::borrow::Cow;

use super::key_len;
use super::note::Remark;
use super::references::ESCAPED_DOLLAR;

/// How shells write a `'` inside single quotes.
pub(super) const APOSTROPHES: [&str; 2] = [r"'\''", r#"'"'"'"#];

const BLANKS: [char; 2] = [' ', '\t'];
const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];
const ZERO_WIDTH: [char; 7] =
    ['\u{200b}', '\u{200c}', '\u{200d}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}'];
const SMART_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '‚', '«'];

pub(super) struct Value<'a> {
    pub text: Cow<'a, str>,
    /// It has a `$` that may start a reference, or an [`ESCAPED_DOLLAR`].
    pub is_template: bool,
}

impl<'a> Value<'a> {
    pub fn literal(text: impl Into<Cow<'a, str>>) -> Value<'a> {
        Value { text: text.into(), is_template: false }
    }

    /// Text whose backslashes are data, except that with expansion on `\${` gives `${`.
    fn with_backslashes(text: Cow<'a, str>, expand: bool) -> Value<'a> {
        let is_template = text.contains('$');
        if is_template && expand && !is_drive_path(&text) && text.contains(r"\${") {
            let text = text.replace(r"\${", &format!("{ESCAPED_DOLLAR}{{")).into();
            return Value { text, is_template };
        }
        Value { text, is_template }
    }
}

/// Whether the text starts like `C:\x`, and not like `C:\\x`, whose writer was writing escapes.
fn is_drive_path(text: &str) -> bool {
    matches!(text.as_bytes(), [letter, b':', b'\\', next, ..]
        if letter.is_ascii_alphabetic() && *next != b'\\')
}

/// `text` has lost its comment and the blanks around it.
pub(super) fn unquoted<'a>(
    mut text: Cow<'a, str>,
    exported: bool,
    expand: bool,
    remarks: &mut Vec<Remark>,
) -> Value<'a> {
    // Without an early exit this compiles to a few vector instructions.
    let is_odd = |byte: u8| byte >= 0x80 || matches!(byte, b'#' | b'$');
    if !exported && !text.bytes().fold(false, |odd, byte| odd | is_odd(byte)) {
        return Value::literal(text);
    }
    if !text.is_ascii() {
        let trimmed = text.trim_matches(|c| BLANKS.contains(&c) || NO_BREAK_SPACES.contains(&c));
        if trimmed.len() < text.len() {
            remarks.push(Remark::NoBreakSpace);
            text = Cow::Owned(trimmed.to_owned());
        }
        remarks.extend(text.contains(ZERO_WIDTH).then_some(Remark::ZeroWidth));
        remarks.extend(text.starts_with(SMART_QUOTES).then_some(Remark::SmartQuote));
    }
    if text.match_indices('#').any(|(at, _)| text[at + 1..].starts_with(BLANKS)) {
        remarks.push(Remark::HashKept);
    }
    let assigns = |word: &str| {
        key_len(word.as_bytes()) > 0 && word[key_len(word.as_bytes())..].starts_with('=')
    };
    if exported && text.split(BLANKS).skip(1).any(assigns) {
        remarks.push(Remark::TwoAssignments);
    }
    let is_kept = |at: usize| !(expand && text[at + 1..].starts_with('{'));
    if text.match_indices('$').any(|(at, _)| text[..at].ends_with('\\') && is_kept(at)) {
        remarks.push(Remark::BackslashesKept);
    }
    Value::with_backslashes(text, expand)
}

/// `text` is what stood between the quotes.
pub(super) fn quoted<'a>(
    text: Cow<'a, str>,
    quote: u8,
    expand: bool,
    remarks: &mut Vec<Remark>,
) -> Value<'a> {
    match quote {
        b'\'' if text.contains('\'') => Value::literal(join_apostrophes(&text)),
        b'\'' => Value::literal(text),
        b'`' => {
            remarks.extend((!text.contains(['"', '\'', '\n'])).then_some(Remark::Command));
            Value::with_backslashes(text, expand)
        }
        _ if text.contains('\\') => unescape(&text, expand, remarks),
        _ => Value { is_template: text.contains('$'), text },
    }
}

fn join_apostrophes(mut rest: &str) -> String {
    let mut joined = String::with_capacity(rest.len());
    while let Some(at) = rest.find('\'') {
        joined.push_str(&rest[..=at]);
        let idiom = APOSTROPHES.iter().find_map(|idiom| rest[at..].strip_prefix(idiom));
        rest = idiom.unwrap_or(&rest[at + 1..]);
    }
    joined + rest
}

fn meaning_of(escape: char) -> Option<char> {
    match escape {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        '$' => Some(ESCAPED_DOLLAR),
        '"' | '\\' => Some(escape),
        _ => None,
    }
}

/// Copies `text`, replacing each escape that `decode` gives a character for.
fn replace_escapes(mut rest: &str, mut decode: impl FnMut(char) -> Option<char>) -> String {
    let mut decoded = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let mut chars = after.chars();
        let escape = chars.next();
        match escape.and_then(&mut decode) {
            Some(meaning) => decoded.push(meaning),
            None => decoded.extend(['\\'].into_iter().chain(escape)),
        }
        rest = chars.as_str();
    }
    decoded + rest
}

/// Decodes all of the escapes, or only `\"` if the writer plainly was not writing escapes.
fn unescape(text: &str, expand: bool, remarks: &mut Vec<Remark>) -> Value<'static> {
    let (mut known, mut unknown) = (false, false);
    let decoded = replace_escapes(text, |escape| {
        let meaning = meaning_of(escape);
        known |= meaning.is_some() && escape != '"';
        unknown |= meaning.is_none();
        meaning
    });
    if !unknown && !is_drive_path(text) {
        return Value { is_template: text.contains('$'), text: decoded.into() };
    }
    remarks.extend(known.then_some(Remark::BackslashesKept));
    let kept = replace_escapes(text, |escape| (escape == '"').then_some('"'));
    Value::with_backslashes(kept.into(), expand)
}

/// Whether a line inside a quoted value is like `UPPER_KEY=x`, and not like the end of base64.
pub(super) fn looks_like_assignment(line: &str) -> bool {
    let line = line.trim_start();
    line.strip_prefix("export ").unwrap_or(line).split_once('=').is_some_and(|(key, value)| {
        key.starts_with(|c: char| c.is_ascii_uppercase())
            && key.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            && (key.contains('_') || !value.trim_end().trim_end_matches('=').is_empty())
    })
}
