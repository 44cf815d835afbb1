//! A file's bytes: their lines, blanks and text.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::encoding::{Encoding, decode_lossy, decode_windows_1252};

pub(super) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Turns UTF-16 into UTF-8, and leaves anything else as it is, so that an edit keeps every byte.
pub(super) fn decode(file: &[u8]) -> (Cow<'_, [u8]>, Encoding) {
    let encoding = Encoding::of(file);
    let text = encoding.is_utf16().then(|| decode_lossy(file).into_owned().into_bytes());
    (text.map_or(Cow::Borrowed(file), Cow::Owned), encoding)
}

pub(super) fn encode(text: &[u8], encoding: Encoding) -> Vec<u8> {
    if encoding.is_utf16() {
        encoding.encode(String::from_utf8_lossy(text).into())
    } else {
        text.to_vec()
    }
}

/// Fills each line that has a NUL with NULs, so that no quote on it counts and no offset moves.
pub(super) fn blot_nul_lines(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(0, text).is_none() {
        return Cow::Borrowed(text);
    }
    let mut blotted = text.to_vec();
    let start = if text.starts_with(BOM) { BOM.len() } else { 0 };
    let lines = blotted[start..].split_mut(|byte| matches!(byte, b'\n' | b'\r'));
    lines.filter(|line| line.contains(&0)).for_each(|line| line.fill(0));
    Cow::Owned(blotted)
}

/// A value's text. It is borrowed unless some of its bytes had to be read as Windows-1252.
pub(super) fn text_of(value: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(value) {
        return Cow::Borrowed(text);
    }
    let chunks = value.utf8_chunks();
    chunks
        .flat_map(|chunk| [chunk.valid().into(), decode_windows_1252(chunk.invalid())])
        .collect::<String>()
        .into()
}

/// One line of a text. LF, CRLF and CR all end one.
#[derive(Clone, Copy)]
pub(super) struct Line {
    /// After any BOM, which is also where two files were joined.
    pub start: usize,
    pub end: usize,
    /// Past the line end.
    pub next: usize,
}

impl Line {
    pub fn at(text: &[u8], start: usize) -> Line {
        let start = start + if text[start..].starts_with(BOM) { BOM.len() } else { 0 };
        Line { start, ..Line::rest(text, start) }
    }

    /// The part of a line from `start` on.
    pub fn rest(text: &[u8], start: usize) -> Line {
        let end = memchr::memchr2(b'\n', b'\r', &text[start..]).map_or(text.len(), |at| start + at);
        let next = end + if text[end..].starts_with(b"\r\n") { 2 } else { 1 };
        Line { start, end, next: next.min(text.len()) }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The first offset from `at` on that holds no blank.
pub(super) fn skip_blanks(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|&&byte| is_blank(byte)).count()
}

/// The range without the blanks at its end.
pub(super) fn trim_end(text: &[u8], range: Range<usize>) -> Range<usize> {
    let blanks = text[range.clone()].iter().rev().take_while(|&&byte| is_blank(byte)).count();
    range.start..range.end - blanks
}
