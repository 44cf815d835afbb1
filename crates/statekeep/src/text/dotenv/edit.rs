//! Changes one key in a file's bytes, and proves it by reading the result.

use std::borrow::Cow;

use super::bytes::{self, BOM, Line};
use super::sheet::{Sheet, State};
use super::{Dialect, Grammar, MAX_FILE_BYTES, is_key, scan};
use crate::error::{Code, Error, Result};
use crate::text::encoding::Encoding;

pub(crate) struct Editor<'a> {
    text: Cow<'a, [u8]>,
    encoding: Encoding,
    sheet: Sheet,
}

/// The error leaves the key out, because a `KEY=secret` given in one piece is a common slip.
pub(crate) fn check_key(key: &str) -> Result<()> {
    if is_key(key) {
        return Ok(());
    }
    Err(Error::invalid("the key is not a variable's name")
        .with_hint("use letters, digits and `_`, and give the value separately"))
}

impl<'a> Editor<'a> {
    pub fn new(
        file: &'a [u8],
        dialect: Dialect,
        aliases: &[(String, String)],
    ) -> Result<Editor<'a>> {
        let (text, encoding) = bytes::decode(file);
        if encoding.is_utf16() && bytes::encode(&text, encoding) != file {
            return Err(Error::invalid("the file's UTF-16 is broken, so an edit would lose bytes")
                .with_hint("open it in an editor, and save it as UTF-8"));
        }
        let mut sheet = scan(file, dialect);
        sheet.apply_aliases(aliases);
        Ok(Editor { text, encoding, sheet })
    }

    /// The file with `key` set, or `None` if it has that value already.
    pub fn set(&self, key: &str, value: &str) -> Result<Option<Vec<u8>>> {
        check_key(key)?;
        if value.contains('\0') {
            return Err(Error::invalid("the value has a NUL byte, which no variable can hold")
                .with_hint("encode it, for instance as base64"));
        }
        let target = self.sheet.in_effect(key);
        if target.is_some_and(|at| holds(&self.sheet, at, value)) {
            return Ok(None);
        }
        let at = target.unwrap_or(self.sheet.assignments.len());
        let spelt_key = target.map_or(key, |at| self.sheet.key(at));
        let mut with_remark = None;
        for spelling in spellings(value) {
            let file = self.finish(&self.with_value(target, key, &spelling))?;
            let after = scan(&file, self.sheet.dialect);
            let others_agree = assignments(&self.sheet, |other| other != at)
                .eq(assignments(&after, |other| other != at));
            let is_there = at < after.assignments.len() && after.key(at) == spelt_key;
            if !(others_agree && is_there && holds(&after, at, value)) {
                continue;
            }
            if after.notes().len() <= self.sheet.notes().len() {
                return Ok(Some(file));
            }
            with_remark.get_or_insert(file);
        }
        with_remark.map(Some).ok_or_else(|| match self.sheet.dialect.grammar {
            Grammar::Simple => Error::invalid(format!("the value of {key} has a line break"))
                .with_hint("this app's files hold one line a value; encode it, or store a path"),
            Grammar::Standard => would_disturb(key),
        })
    }

    /// The file without any assignment of `key`, or `None` if it has none.
    pub fn unset(&self, key: &str) -> Result<Option<Vec<u8>>> {
        check_key(key)?;
        let mut doomed = self.sheet.assignments_of(key);
        if doomed.is_empty() {
            return Ok(None);
        }
        doomed.sort_unstable();
        let (mut text, mut from) = (Vec::with_capacity(self.text.len()), 0);
        for lines in doomed.iter().map(|&at| &self.sheet.assignments[at].source.lines) {
            text.extend_from_slice(&self.text[from..lines.start]);
            // A BOM that does not start the file belongs to the line that goes.
            if lines.start > BOM.len() && self.text[from..lines.start].ends_with(BOM) {
                text.truncate(text.len() - BOM.len());
            }
            from = lines.end;
        }
        text.extend_from_slice(&self.text[from..]);
        let file = self.finish(&text)?;
        let kept = assignments(&self.sheet, |at| doomed.binary_search(&at).is_err());
        if !kept.eq(assignments(&scan(&file, self.sheet.dialect), |_| true)) {
            return Err(would_disturb(key));
        }
        Ok(Some(file))
    }

    fn with_value(&self, target: Option<usize>, key: &str, spelling: &str) -> Vec<u8> {
        let text = &*self.text;
        let first = Line::at(text, 0);
        let line_end = if first.next > first.end { &text[first.end..first.next] } else { b"\n" };
        let value = spelling.split('\n').map(str::as_bytes).collect::<Vec<_>>().join(line_end);
        if let Some(span) = target.map(|at| &self.sheet.assignments[at].source.value) {
            return [&text[..span.start], &value, &text[span.end..]].concat();
        }
        let is_open = text.len() > first.start && !matches!(text.last(), Some(b'\n' | b'\r'));
        [text, if is_open { line_end } else { b"" }, key.as_bytes(), b"=", &value, line_end]
            .concat()
    }

    fn finish(&self, text: &[u8]) -> Result<Vec<u8>> {
        let file = bytes::encode(text, self.encoding);
        if file.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::new(Code::TooLarge, "the file would be larger than 4 MiB")
                .with_hint("keep large values in a file, and put its path here"));
        }
        Ok(file)
    }
}

/// Whether the assignment gives `value`, whatever else is set.
fn holds(sheet: &Sheet, at: usize, value: &str) -> bool {
    let written = sheet.value(at);
    match sheet.assignments[at].state {
        State::Final => written == value,
        _ => {
            !written.contains('$')
                && written.replace(super::references::ESCAPED_DOLLAR, "$") == value
        }
    }
}

/// The chosen assignments as they are written, before any expansion.
fn assignments(
    sheet: &Sheet,
    chosen: impl Fn(usize) -> bool,
) -> impl Iterator<Item = (&str, &str, State)> {
    (0..sheet.assignments.len())
        .filter(move |&at| chosen(at))
        .map(|at| (sheet.key(at), sheet.value(at), sheet.assignments[at].state))
}

/// Ways to write a value, plainest first. Reading the file back tells which of them work there.
fn spellings(value: &str) -> impl Iterator<Item = String> {
    let is_bare =
        value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_./:@%+,=-".contains(&byte));
    let escapes = [('\\', r"\\"), ('"', "\\\""), ('$', r"\$"), ('\n', r"\n"), ('\r', r"\r")];
    let escaped =
        escapes.iter().fold(value.to_owned(), |text, (c, escape)| text.replace(*c, escape));
    [
        is_bare.then(|| value.to_owned()),
        (!value.contains('\'')).then(|| format!("'{value}'")),
        Some(format!("\"{escaped}\"")),
        Some(format!("'{}'", value.replace('\'', r"'\''"))),
        Some(format!("'{value}'")),
    ]
    .into_iter()
    .flatten()
}

fn would_disturb(key: &str) -> Error {
    Error::invalid(format!("{key} cannot be changed so that the file reads back as it should"))
        .with_hint("look for an unclosed quote with `statekeep env check`, and mend it first")
}
