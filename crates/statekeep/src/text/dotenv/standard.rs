//! The standard grammar: which bytes are a key, and which its value.

use std::borrow::Cow;
use std::ops::Range;

use super::bytes::{Line, is_blank, skip_blanks, text_of, trim_end};
use super::key_len;
use super::note::Remark;
use super::sheet::{Input, Sheet, State};
use super::values::{self, Value};

const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

struct Scanner<'a> {
    text: &'a [u8],
    /// The same, if all of it is UTF-8, which saves checking each value.
    checked: Option<&'a str>,
    sheet: &'a mut Sheet,
    /// The line being read. A value over several lines moves its end on.
    line: Line,
    number: u64,
    /// For the assignment being read.
    remarks: Vec<Remark>,
    /// A search for a closing `'` got this far in vain. Not repeating it keeps the scan linear.
    searched_to: usize,
}

pub(super) fn scan(text: &[u8], sheet: &mut Sheet) {
    let mut scanner = Scanner {
        text,
        checked: str::from_utf8(text).ok(),
        sheet,
        line: Line { start: 0, end: 0, next: 0 },
        number: 0,
        remarks: Vec::new(),
        searched_to: 0,
    };
    while scanner.line.next < text.len() {
        scanner.line = Line::at(text, scanner.line.next);
        scanner.number += 1;
        scanner.statement();
    }
}

impl<'a> Scanner<'a> {
    fn byte(&self, at: usize) -> Option<u8> {
        self.text[..self.line.end].get(at).copied()
    }

    fn decode(&mut self, range: Range<usize>) -> Cow<'a, str> {
        if let Some(text) = self.checked.and_then(|text| text.get(range.clone())) {
            return Cow::Borrowed(text);
        }
        let text = text_of(&self.text[range]);
        if matches!(text, Cow::Owned(_)) {
            self.remarks.push(Remark::NotUtf8);
        }
        text
    }

    fn statement(&mut self) {
        let text = self.text;
        let mut start = skip_blanks(text, self.line.start);
        match self.byte(start) {
            None | Some(b'#') => return,
            Some(0) => return self.sheet.note(Remark::Nul, self.number, None),
            Some(_) => {}
        }
        let after_export =
            text[start..].starts_with(b"export").then(|| skip_blanks(text, start + 6));
        let export = after_export.filter(|&at| at > start + 6 && key_len(&text[at..]) > 0);
        start = export.unwrap_or(start);
        let key = start..start + key_len(&text[start..]);
        let separator = skip_blanks(text, key.end);
        match self.byte(separator) {
            Some(b'=') if !key.is_empty() => {}
            Some(b':') if !key.is_empty() && self.byte(separator + 1).is_some_and(is_blank) => {
                self.remarks.push(Remark::Colon);
            }
            _ if export.is_some() && self.are_all_set(start) => return,
            _ => return self.sheet.note(Remark::BadLine, self.number, None),
        }
        let (first_line, key) = (self.number, self.decode(key));
        let (value, span) = self.value(separator + 1, export.is_some());
        let source = Input { lines: self.line.start..self.line.next, value: span };
        let index = self.sheet.assign(&key, &value.text, first_line, source);
        if value.is_template {
            self.sheet.assignments[index].state = State::Template;
        }
        for remark in self.remarks.drain(..) {
            self.sheet.note(remark, first_line, Some(index));
        }
    }

    /// Whether the rest of the line is keys that the file has set, as after a bare `export`.
    fn are_all_set(&self, start: usize) -> bool {
        let rest = text_of(&self.text[start..self.line.end]);
        let mut words = rest.split_ascii_whitespace().take_while(|word| !word.starts_with('#'));
        words.all(|key| self.sheet.in_effect(key).is_some())
    }

    /// Reads the value after a separator, and gives the bytes that it takes up.
    fn value(&mut self, after: usize, exported: bool) -> (Value<'a>, Range<usize>) {
        let start = skip_blanks(self.text, after);
        let mut open = start;
        while self.text[open..].starts_with(NO_BREAK_SPACE) {
            open = skip_blanks(self.text, open + NO_BREAK_SPACE.len());
        }
        if let Some(quote @ (b'"' | b'\'' | b'`')) = self.byte(open) {
            self.remarks.extend((open > start).then_some(Remark::NoBreakSpace));
            let (value, end) = self.quoted(open, quote);
            return (value, start..end);
        }
        if start > after && self.byte(start) == Some(b'#') {
            let glued = self.byte(start + 1).is_some_and(|next| !is_blank(next) && next != b'#');
            self.remarks.extend(glued.then_some(Remark::HashComment));
            return (Value::literal(""), after..after);
        }
        let span = self.before_comment(start);
        if let Some((block, end)) = self.pem_block(span.clone()) {
            self.remarks.push(Remark::UnquotedPem);
            return (Value::literal(block), start..end);
        }
        let (text, expand) = (self.decode(span.clone()), self.sheet.dialect.expand);
        (values::unquoted(text, exported, expand, &mut self.remarks), span)
    }

    /// The line from `start` up to any comment, without the blanks at its end.
    fn before_comment(&self, start: usize) -> Range<usize> {
        let rest = &self.text[start..self.line.end];
        let hash = memchr::memchr_iter(b'#', rest).find(|&at| at > 0 && is_blank(rest[at - 1]));
        trim_end(self.text, start..start + hash.unwrap_or(rest.len()))
    }

    fn quoted(&mut self, open: usize, quote: u8) -> (Value<'a>, usize) {
        let expand = self.sheet.dialect.expand;
        if let Some(close) = self.closing_quote(open, quote) {
            let after = skip_blanks(self.text, close + 1);
            if matches!(self.text.get(after), None | Some(b'\n' | b'\r' | b'#')) {
                if after == close + 1 && self.text.get(after) == Some(&b'#') {
                    self.remarks.push(Remark::HashComment);
                }
                let content = self.content(open + 1..close);
                return (values::quoted(content, quote, expand, &mut self.remarks), close + 1);
            }
        }
        let whole = trim_end(self.text, open..self.line.end);
        if whole.len() > 1 && self.text[whole.end - 1] == quote {
            self.remarks.push(Remark::InnerQuote);
            let (content, quote) = (self.decode(open + 1..whole.end - 1), char::from(quote));
            let content = content.replace(&format!("\\{quote}"), &quote.to_string());
            return (Value::literal(content), whole.end);
        }
        self.remarks.push(Remark::UnbalancedQuote);
        let span = self.before_comment(open);
        (Value::literal(self.decode(span.clone())), span.end)
    }

    /// The first matching quote that is not escaped.
    fn closing_quote(&mut self, open: usize, quote: u8) -> Option<usize> {
        let searched = quote == b'\'' && open < self.searched_to;
        let text = if searched { &self.text[..self.line.end] } else { self.text };
        let escape = if quote == b'"' { b'\\' } else { quote };
        let mut at = open + 1;
        let found = loop {
            let Some(step) = text.get(at..).and_then(|rest| memchr::memchr2(quote, escape, rest))
            else {
                break None;
            };
            at += step;
            let rest = &text[at..];
            match values::APOSTROPHES.iter().find(|idiom| rest.starts_with(idiom.as_bytes())) {
                Some(idiom) => at += idiom.len(),
                None if rest[0] == quote => break Some(at),
                None => at += 2,
            }
        };
        if quote == b'\'' {
            self.searched_to = self.searched_to.max(found.unwrap_or(text.len()));
        }
        found
    }

    /// What is between two quotes, with LF for each line end. The current line then ends with it.
    fn content(&mut self, range: Range<usize>) -> Cow<'a, str> {
        if range.end <= self.line.end {
            return self.decode(range);
        }
        let mut content = self.text[range.start..self.line.end].to_vec();
        while self.line.end < range.end {
            let next = self.take_next_line();
            let piece = &self.text[next.start..next.end.min(range.end)];
            if piece.first() == Some(&0) {
                self.sheet.note(Remark::Nul, self.number, None);
            } else {
                content.push(b'\n');
                content.extend_from_slice(piece);
            }
        }
        let text = text_of(&content);
        self.remarks.extend(matches!(text, Cow::Owned(_)).then_some(Remark::NotUtf8));
        let swallows = text.split('\n').skip(1).any(values::looks_like_assignment);
        self.remarks.extend(swallows.then_some(Remark::SwallowedKey));
        Cow::Owned(text.into_owned())
    }

    fn take_next_line(&mut self) -> Line {
        let next = Line::rest(self.text, self.line.next);
        self.line = Line { start: self.line.start, ..next };
        self.number += 1;
        next
    }

    /// Joins the PEM block that `first` opens, and any that follow it, as in a chain of certificates.
    fn pem_block(&mut self, first: Range<usize>) -> Option<(String, usize)> {
        let text = self.text;
        let mut end = pem_end(text, first.clone(), self.line.next)?;
        loop {
            let (next, after) = trimmed_line(text, Line::rest(text, end).next);
            let Some(further) = pem_end(text, next, after) else { break };
            end = further;
        }
        let mut block = self.decode(first).into_owned();
        while self.line.end < end {
            let (line, _) = trimmed_line(text, self.take_next_line().start);
            block.push('\n');
            block.push_str(&self.decode(line));
        }
        Some((block, end))
    }
}

/// The line at `start` without its blanks, and where the next begins.
fn trimmed_line(text: &[u8], start: usize) -> (Range<usize>, usize) {
    let line = Line::rest(text, skip_blanks(text, start));
    (trim_end(text, line.range()), line.next)
}

/// Where the block ends, if `begin` opens one and its base64 starts at `at`.
fn pem_end(text: &[u8], begin: Range<usize>, mut at: usize) -> Option<usize> {
    let label = text[begin].strip_prefix(b"-----BEGIN ").filter(|rest| rest.ends_with(b"-----"))?;
    while at < text.len() {
        let (line, next) = trimmed_line(text, at);
        let content = &text[line.clone()];
        if content.strip_prefix(b"-----END ") == Some(label) {
            return Some(line.end);
        }
        let padding = content.iter().rev().take_while(|&&byte| byte == b'=').count();
        let digits = &content[..content.len() - padding];
        if !digits.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)) {
            return None;
        }
        at = next;
    }
    None
}
