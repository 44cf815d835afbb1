//! Entries between brackets, parted by commas: JSON5's collections, YAML's flow collections, and
//! TOML's arrays and inline tables.

use std::ops::Range;

use super::lines::{BLANKS, indentation};
use super::splices::{Piece, Splices};

/// How a format starts a comment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comments {
    Hash,
    Slashes,
}

/// A collection, cut into the parts that stay or move when its entries change.
pub(super) struct List<'a> {
    text: &'a str,
    comments: Comments,
    span: Range<usize>,
    /// The rest of the opening bracket's line, if no entry is on it.
    head: &'a str,
    slots: Vec<Slot<'a>>,
    /// What stands between the last entry and the closing bracket.
    tail: &'a str,
}

/// The fields, in order, are one entry's text.
#[derive(Clone, Default)]
struct Slot<'a> {
    /// Whole lines above the entry, each with the line end before it.
    above: &'a str,
    /// The line end and indentation before the entry, or the blanks after the previous comma.
    space: &'a str,
    body: Range<usize>,
    before_comma: &'a str,
    has_comma: bool,
    /// The rest of the line, if only blanks and comments are on it.
    trail: &'a str,
}

/// How to lay out the entries of a collection that has none to imitate.
#[derive(Default)]
pub(super) struct Layout {
    /// Before the first entry.
    pub opening: String,
    /// Before the closing bracket.
    pub closing: String,
    pub trailing_comma: bool,
}

impl Comments {
    /// The end of the blanks and comments at `at`.
    pub fn skip(self, text: &str, mut at: usize) -> usize {
        let is_blank = |c: char| match self {
            Comments::Hash => BLANKS.contains(&c),
            Comments::Slashes => c.is_whitespace() || c == '\u{feff}',
        };
        loop {
            at = text.len() - text[at..].trim_start_matches(is_blank).len();
            match self.length_of(&text[at..]) {
                Some(length) => at += length,
                None => return at,
            }
        }
    }

    /// The length of the comment that `rest` starts with, without its line end.
    fn length_of(self, rest: &str) -> Option<usize> {
        let line = |ends: &[char]| Some(rest.find(ends).unwrap_or(rest.len()));
        match (self, rest.as_bytes()) {
            (Comments::Hash, [b'#', ..]) => line(&['\r', '\n']),
            (Comments::Slashes, [b'/', b'/', ..]) => line(&['\r', '\n', '\u{2028}', '\u{2029}']),
            (Comments::Slashes, [b'/', b'*', ..]) => rest[2..].find("*/").map(|length| length + 4),
            _ => None,
        }
    }

    /// Where each line end in `trivia` starts, but for those inside comments.
    fn breaks(self, trivia: &str) -> impl Iterator<Item = usize> {
        let mut at = 0;
        std::iter::from_fn(move || {
            loop {
                let (start, rest) = (at, &trivia[at..]);
                let line_end = ["\n", "\r\n"].into_iter().find(|end| rest.starts_with(end));
                let length = line_end.map(str::len).or_else(|| self.length_of(rest));
                at += length.unwrap_or(rest.chars().next()?.len_utf8());
                if line_end.is_some() {
                    return Some(start);
                }
            }
        })
    }

    /// The text at `at` up to the line's end, if only blanks and comments stand there.
    fn rest_of_line(self, text: &str, at: usize) -> Option<&str> {
        let trivia = &text[at..self.skip(text, at)];
        self.breaks(trivia).next().map(|length| &trivia[..length])
    }
}

impl<'a> List<'a> {
    /// The collection at `span`, whose entries end at `ends`.
    pub fn new(
        text: &'a str,
        comments: Comments,
        span: Range<usize>,
        ends: impl Iterator<Item = usize>,
    ) -> List<'a> {
        let head = comments.rest_of_line(text, span.start + 1).unwrap_or_default();
        let (mut at, mut slots) = (span.start + 1 + head.len(), Vec::new());
        for end in ends {
            let start = comments.skip(text, at);
            let (lead, end) = (&text[at..start], end.max(start));
            let (above, space) = lead.split_at(comments.breaks(lead).last().unwrap_or(0));
            let next = comments.skip(text, end);
            let has_comma = text[next..].starts_with(',');
            let (before_comma, after) =
                if has_comma { (&text[end..next], next + 1) } else { ("", end) };
            let trail = comments.rest_of_line(text, after).unwrap_or_default();
            slots.push(Slot { above, space, body: start..end, before_comma, has_comma, trail });
            at = after + trail.len();
        }
        let tail = text.get(at..span.end - 1).unwrap_or_default();
        List { text, comments, span, head, slots, tail }
    }

    /// The indentation of a new entry, if it gets a line of its own.
    pub fn margin(&self) -> Option<&'a str> {
        let space = self.separator();
        starts_line(space).then(|| indentation(space.trim_start_matches(['\r', '\n'])))
    }

    /// The blanks that part two entries.
    fn separator(&self) -> &'a str {
        match &self.slots[..] {
            [.., last] if self.slots.len() > 1 || starts_line(last.space) => blanks_of(last.space),
            _ => " ",
        }
    }

    /// Gives the collection the entries `pieces`. Comments on an entry's line go where it goes.
    /// Those on lines of their own move with it, and stay if it is removed.
    pub fn rearrange(&self, pieces: Vec<Piece>, if_empty: &Layout, out: &mut Splices) {
        let text = self.text;
        let (Some(first), Some(last)) = (self.slots.first(), self.slots.last()) else {
            return self.fill(pieces, if_empty, out);
        };
        let (left_above, left_at_end) = self.comments_left(&pieces);
        let line_break = self.slots.iter().map(|slot| slot.space).find(|space| starts_line(space));
        let line_break = line_break.map_or_else(
            || format!("\n{}  ", margin_at(text, self.span.start).unwrap_or_default()),
            |space| blanks_of(space).to_owned(),
        );
        let mut new = text[self.span.start..=self.span.start].to_owned() + self.head;
        let (count, mut needs_break) = (pieces.len(), has_comment(self.head));
        for (position, piece) in pieces.into_iter().enumerate() {
            let origin = piece.origin();
            let slot = origin.map(|index| self.slots[index].clone()).unwrap_or_default();
            let above = origin.map_or("", |index| &left_above[index]).to_owned() + slot.above;
            let blanks = match (position, origin) {
                (0, _) => blanks_of(first.space),
                (_, None | Some(0)) => self.separator(),
                _ => blanks_of(slot.space),
            };
            let is_broken = starts_line(blanks) || !(needs_break || has_comment(&above));
            new.extend([above.as_str(), if is_broken { blanks } else { &line_break }]);
            new.push_str(slot.space.trim_start_matches(BLANKS));
            new.push_str(&match piece {
                Piece::Kept(_, splices) => splices.apply(text, slot.body),
                Piece::New(entry) => entry,
            });
            let has_comma = position + 1 < count || last.has_comma;
            if has_comma || has_comment(slot.before_comma) {
                new.push_str(slot.before_comma);
            }
            new.extend([if has_comma { "," } else { "" }, slot.trail]);
            needs_break = has_comment(slot.trail);
        }
        new.push_str(&left_at_end);
        needs_break |= has_comment(&left_at_end);
        if needs_break && !starts_line(self.tail) {
            new.extend([&line_break, self.tail.trim_start_matches(BLANKS)]);
        } else if needs_break || count > 0 || has_comment(self.tail) {
            new.push_str(self.tail);
        }
        out.replace(self.span.start..self.span.end - 1, new);
    }

    /// The comment lines of removed entries: above each entry that is kept, and after the last.
    fn comments_left(&self, pieces: &[Piece]) -> (Vec<String>, String) {
        let (mut left, mut waiting) = (Vec::new(), String::new());
        for (slot, is_kept) in self.slots.iter().zip(Piece::kept(pieces, self.slots.len())) {
            if !is_kept && has_comment(slot.above) {
                waiting.push_str(slot.above);
            }
            left.push(if is_kept { std::mem::take(&mut waiting) } else { String::new() });
        }
        (left, waiting)
    }

    /// Comments in an empty collection usually say what belongs there, so the entries follow them.
    fn fill(&self, pieces: Vec<Piece>, layout: &Layout, out: &mut Splices) {
        let inside = self.span.start + 1..self.span.end - 1;
        let mut new = self.text[inside.clone()].trim_end_matches(BLANKS).to_owned();
        let (mut opening, mut closing) = (layout.opening.clone(), layout.closing.clone());
        if !starts_line(&opening) && self.comments.breaks(&self.text[inside.clone()]).count() > 0 {
            let margin = margin_at(self.text, self.span.end - 1).unwrap_or_default();
            (opening, closing) = (format!("\n{margin}  "), format!("\n{margin}"));
        }
        let separator = format!(",{}", if starts_line(&opening) { &opening } else { " " });
        for (position, piece) in pieces.iter().enumerate() {
            if let Piece::New(entry) = piece {
                new.extend(
                    [if position == 0 { &opening } else { &separator }, entry].map(|it| &**it),
                );
            }
        }
        out.replace(inside, new + if layout.trailing_comma { "," } else { "" } + &closing);
    }
}

impl Layout {
    /// All on one line, with `padding` inside the brackets.
    pub fn inline(padding: &str) -> Layout {
        Layout { opening: padding.to_owned(), closing: padding.to_owned(), trailing_comma: false }
    }

    /// A new collection of `entries`, between `brackets`.
    pub fn enclose(&self, brackets: [&str; 2], entries: &[String]) -> String {
        if entries.is_empty() {
            return brackets.concat();
        }
        let Layout { opening, closing, trailing_comma } = self;
        let separator = format!(",{}", if starts_line(opening) { opening } else { " " });
        let comma = if *trailing_comma { "," } else { "" };
        [brackets[0], opening, &entries.join(&separator), comma, closing, brackets[1]].concat()
    }
}

/// The indentation of the line that `at` is on. A very long line is not searched for its start.
pub(super) fn margin_at(text: &str, at: usize) -> Option<&str> {
    let from = text.floor_char_boundary(at.saturating_sub(1024));
    let start = text[from..at].rfind('\n').map(|end| from + end + 1);
    Some(indentation(&text[start.or((from == 0).then_some(0))?..at]))
}

fn starts_line(space: &str) -> bool {
    space.starts_with(['\r', '\n'])
}

fn has_comment(trivia: &str) -> bool {
    trivia.contains(['#', '/'])
}

/// The blanks before the first comment.
fn blanks_of(trivia: &str) -> &str {
    &trivia[..trivia.len() - trivia.trim_start_matches(BLANKS).len()]
}
