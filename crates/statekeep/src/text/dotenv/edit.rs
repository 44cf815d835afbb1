//! Changes one key in a file's bytes, and proves it by reading the result.

use std::borrow::Cow;

use super::bytes::{self, BOM, Line};
use super::sheet::{Sheet, State};
use super::{Aliasing, Bun, Dialect, Grammar, MAX_FILE_BYTES, is_key, scan};
use crate::error::{Code, Error, Result};
use crate::text::encoding::Encoding;

pub(crate) struct Editor<'a> {
    file: &'a [u8],
    text: Cow<'a, [u8]>,
    encoding: Encoding,
    sheet: Sheet,
    other_reader: Option<Bun>,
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
    pub fn new(file: &'a [u8], dialect: Dialect) -> Result<Editor<'a>> {
        let (text, encoding) = bytes::decode(file);
        if encoding.is_utf16() && bytes::encode(&text, encoding) != file {
            return Err(Error::invalid("the file's UTF-16 is broken, so an edit would lose bytes")
                .with_hint("open it in an editor, and save it as UTF-8"));
        }
        Ok(Editor { file, text, encoding, sheet: scan(file, dialect), other_reader: None })
    }

    pub fn with_aliases(mut self, aliases: &[(String, String)], aliasing: Aliasing) -> Self {
        self.sheet.apply_aliases(aliases, aliasing);
        self
    }

    /// Writes only what this reader understands too.
    pub fn also_for(self, other_reader: Option<Bun>) -> Self {
        Editor { other_reader, ..self }
    }

    /// The file with `key` set, or `None` if it has that value already.
    pub fn set(&self, key: &str, value: &str) -> Result<Option<Vec<u8>>> {
        check_key(key)?;
        if value.contains('\0') {
            return Err(Error::invalid("the value has a NUL byte, which no variable can hold")
                .with_hint("encode it, for instance as base64"));
        }
        let target = self.sheet.in_effect(key);
        let at = target.unwrap_or(self.sheet.assignments.len());
        let spelt_key = target.map_or(key, |at| self.sheet.key(at));
        let is_shared =
            |file: &[u8]| self.other_reader.is_none_or(|bun| bun.reads(file, spelt_key, value));
        if target.is_some_and(|at| self.holds(&self.sheet, at, value)) && is_shared(self.file) {
            return Ok(None);
        }
        let mut with_remark = None;
        let spellings = match self.other_reader {
            Some(_) => Bun::spellings(value),
            None => spellings(value),
        };
        for spelling in spellings {
            let file = self.finish(&self.with_value(target, key, &spelling))?;
            let after = scan(&file, self.sheet.dialect);
            let others_agree = assignments(&self.sheet, |other| other != at)
                .eq(assignments(&after, |other| other != at));
            let is_there = at < after.assignments.len() && after.key(at) == spelt_key;
            if !(others_agree && is_there && self.holds(&after, at, value) && is_shared(&file)) {
                continue;
            }
            if after.notes().len() <= self.sheet.notes().len() {
                return Ok(Some(file));
            }
            with_remark.get_or_insert(file);
        }
        with_remark.map(Some).ok_or_else(|| self.refusal(key, value))
    }

    /// Whether the assignment gives `value`, whatever else is set.
    fn holds(&self, sheet: &Sheet, at: usize, value: &str) -> bool {
        // Bun keeps the backslash of `\$`, so with Bun a `$` stays bare unless the app expands it.
        let allows_dollar = self.other_reader.is_some() && !sheet.dialect.expand;
        let written = sheet.value(at);
        match sheet.assignments[at].state {
            State::Final => written == value,
            _ if written.contains('$') && !allows_dollar => false,
            _ => written.replace(super::references::ESCAPED_DOLLAR, "$") == value,
        }
    }

    fn refusal(&self, key: &str, value: &str) -> Error {
        match (self.other_reader, self.sheet.dialect.grammar) {
            (Some(bun), _) if bun.would_expand(value) => {
                Error::invalid(format!("the app would expand the `$` in the value of {key}"))
                    .with_hint("set it in a layer outside the project, where nothing is expanded")
            }
            (Some(_), _) => Error::invalid(format!(
                "the app reads this file with Bun, which would misread {key} however it is written"
            ))
            .with_hint(
                "encode the value; or save the file as UTF-8 without a BOM, and mend any quote \
                 that is left open or follows a backslash",
            ),
            (None, Grammar::Simple) => {
                Error::invalid(format!("the value of {key} has a line break"))
                    .with_hint("this app's files hold one line a value; encode it, or store a path")
            }
            (None, Grammar::Standard) => would_disturb(key),
        }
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
pub(super) fn spellings(value: &str) -> Vec<String> {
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
    .collect()
}

fn would_disturb(key: &str) -> Error {
    Error::invalid(format!("{key} cannot be changed so that the file reads back as it should"))
        .with_hint("look for an unclosed quote with `statekeep env check`, and mend it first")
}
