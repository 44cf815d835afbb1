//! The habits of a file's author, which new text follows.

use super::node::Node;
use super::trivia::{leading_space, margin};
use crate::text::json::MAX_DOCUMENT_BYTES;
use crate::text::json::format::{Lines, Spacing, spaced};
use crate::text::json::value::Kind;
use crate::text::json::walk::{depth_of, skip_trivia, skip_value};

/// How many tokens are enough to learn a file's habits from.
const SAMPLE_TOKENS: usize = 2000;

/// The longest array of plain values that goes on one line, where the author does that.
const SHORT_LIST_BYTES: usize = 60;

/// What the file does the first time that it has the choice.
pub(super) struct Style {
    pub line_end: &'static str,
    pub indent: String,
    pub colon: &'static str,
    pub after_comma: &'static str,
    pub inside_braces: &'static str,
    pub trailing_commas: bool,
    pub one_line_lists: bool,
}

impl Style {
    pub fn of(text: &str) -> Style {
        let bytes = text.as_bytes();
        let (mut indent, mut colon, mut after_comma, mut inside_braces) = (None, None, None, None);
        let (mut trailing_commas, mut one_line_lists) = (None, None);
        let (mut previous, mut end, mut line_margin) = (b' ', 0, "");
        for _ in 0..SAMPLE_TOKENS {
            let start = skip_trivia(bytes, end);
            let Some(&token) = bytes.get(start) else { break };
            let trivia = &text[end..start];
            let new_margin = margin(trivia);
            let space = if trivia.is_empty() { "" } else { " " };
            match (previous, token, new_margin) {
                (b'{' | b'[', b'}' | b']', _) => {}
                (_, b'}' | b']', Some(_)) => {
                    trailing_commas = trailing_commas.or(Some(previous == b','))
                }
                (_, b'}' | b']', None) => {}
                (b'{' | b'[', _, Some(inner)) => {
                    indent = indent.or(inner.strip_prefix(line_margin))
                }
                (b'{', _, None) => inside_braces = inside_braces.or(Some(space)),
                (b',', _, None) => after_comma = after_comma.or(Some(space)),
                (_, b':', None) if trivia == " " => colon = colon.or(Some(" : ")),
                (b':', _, None) => {
                    colon = colon.or(Some(if trivia.is_empty() { ":" } else { ": " }))
                }
                _ => {}
            }
            if previous == b'[' && !b"{[]".contains(&token) {
                one_line_lists = one_line_lists.or(Some(new_margin.is_none()));
            }
            line_margin =
                new_margin.unwrap_or(if end == 0 { leading_space(trivia) } else { line_margin });
            end = if b"{}[]:,".contains(&token) { start + 1 } else { skip_value(bytes, start) };
            previous = token;
        }
        let colon = colon.unwrap_or(if after_comma == Some("") { ":" } else { ": " });
        Style {
            line_end: match memchr::memchr2(b'\r', b'\n', bytes).map(|at| &bytes[at..]) {
                Some([b'\r', b'\n', ..]) => "\r\n",
                Some([b'\r', ..]) => "\r",
                _ => "\n",
            },
            indent: indent.unwrap_or("  ").to_owned(),
            colon,
            after_comma: after_comma.unwrap_or(if colon == ":" { "" } else { " " }),
            inside_braces: inside_braces.unwrap_or(""),
            trailing_commas: trailing_commas.unwrap_or(false),
            one_line_lists: one_line_lists.unwrap_or(false),
        }
    }
}

/// Where a value stands, which decides how it is laid out.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub style: &'a Style,
    /// The indentation of the line on which the value starts.
    pub margin: String,
    /// Whether a new object or array here goes on one line.
    pub is_inline: bool,
}

impl<'a> Place<'a> {
    pub fn root(style: &'a Style, before: &str, root: &Node) -> Place<'a> {
        let margin = margin(before).unwrap_or(leading_space(before)).to_owned();
        Place { style, margin, is_inline: root.is_inline() == Some(true) }
    }

    /// The place of a child that follows the blanks and comments `lead`.
    pub fn child(&self, lead: &str) -> Place<'a> {
        match margin(lead) {
            Some(margin) => Place { style: self.style, margin: margin.into(), is_inline: false },
            None => Place { is_inline: true, ..self.clone() },
        }
    }

    /// A line end, and the indentation of this value's own brackets.
    pub fn outer_break(&self) -> String {
        [self.style.line_end, &self.margin].concat()
    }

    /// A line end, and the usual indentation of a child.
    pub fn inner_break(&self) -> String {
        self.outer_break() + &self.style.indent
    }

    /// Compact `json`, as the author would have typed it here.
    pub fn typed(&self, json: &str) -> Node {
        let Style { line_end, colon, after_comma, inside_braces, trailing_commas, .. } =
            *self.style;
        let lines = if self.is_inline || self.is_short_list(json) {
            Lines::One { after_comma, inside_braces }
        } else {
            Lines::Many {
                line_end,
                margin: &self.margin,
                indent: &self.style.indent,
                trailing_commas,
            }
        };
        Node::whole(spaced(json, Spacing { colon, lines }, MAX_DOCUMENT_BYTES))
    }

    fn is_short_list(&self, json: &str) -> bool {
        self.style.one_line_lists
            && json.len() <= SHORT_LIST_BYTES
            && Kind::of(json.as_bytes()) == Kind::Array
            && depth_of(json.as_bytes()) == 1
    }
}
