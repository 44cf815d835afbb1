//! JSON5. The `json5` crate checks the text and decodes its strings. It reports no spans, so the
//! tokens are stepped through here.

use serde::de::IgnoredAny;

use super::brackets::{Comments, Layout, List, margin_at};
use super::scalars::{
    brackets_of, children_of, content, decimal, double_quoted, from_base, is_flat_list,
};
use super::spellings::Spellings;
use super::splices::{Piece, Splices};
use super::tree::{Change, Child, Entry, Node, Shape, Tree, begin_entry};
use super::{Format, Grammar, Job, placed};
use crate::error::{Error, Result};
use crate::text::json::{self, Kind, MAX_DEPTH};

/// The longest array of plain values that goes on one line, where the author does that.
const SHORT_LIST_BYTES: usize = 60;

pub(super) struct Json5;

impl Grammar for Json5 {
    fn parse(&self, text: &str) -> Result<Tree> {
        let mut reader = Reader { text, at: 0, json: String::new(), not_finite: None };
        if reader.peek().is_none() {
            return Ok(Tree::vacant());
        }
        // This comes first because it limits the depth, which the crate does not.
        let root = reader.value(0)?;
        ::json5::from_str::<IgnoredAny>(text).map_err(|error| explain(text, &error))?;
        Ok(Tree { json: reader.json, root, is_vacant: false, not_finite: reader.not_finite })
    }

    fn write(&self, json: &str) -> String {
        Editor::new("", &Tree::vacant().root, &Spellings::default()).value(json, Some(""), None)
            + "\n"
    }

    fn special_spelling(&self, text: &str, node: &Node) -> Option<String> {
        Some(text[node.span.clone()].to_owned())
            .filter(|raw| node.kind == Kind::Null && raw != "null")
    }

    fn edit(&self, &Job { text, root, change, spellings, .. }: &Job) -> String {
        let mut splices = Splices::default();
        Editor::new(text, root, spellings).edit(root, None, change, &mut splices);
        splices.apply(text, 0..text.len())
    }
}

fn explain(text: &str, error: &::json5::Error) -> Error {
    let reason =
        error.code().map_or_else(|| "a value is not valid".to_owned(), |it| it.to_string());
    let refusal = Format::Json5.syntax_error(&reason.replace("EOF parsing", "it ends inside this"));
    match error.position() {
        Some(at) => refusal.with_line(at.line as u64 + 1).with_column(at.column as u64 + 1),
        None => placed(text, text.len(), refusal),
    }
}

/// On text that is not JSON5 its result means nothing, but it still ends.
struct Reader<'a> {
    text: &'a str,
    at: usize,
    json: String,
    not_finite: Option<usize>,
}

impl<'a> Reader<'a> {
    fn peek(&mut self) -> Option<u8> {
        self.at = Comments::Slashes.skip(self.text, self.at);
        self.text.as_bytes().get(self.at).copied()
    }

    fn accept(&mut self, token: u8) -> bool {
        let is_there = self.peek() == Some(token);
        self.at += usize::from(is_there);
        is_there
    }

    /// A string, a number or a word.
    fn token(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let length = match rest.chars().next() {
            Some(quote @ ('"' | '\'')) => {
                let mut is_escaped = true;
                let closes = |c: char| {
                    let is_end = !is_escaped && c == quote;
                    is_escaped = !is_escaped && c == '\\';
                    is_end
                };
                rest.find(closes).map(|at| at + 1)
            }
            _ => rest.find(|c: char| c.is_whitespace() || ",:]}/\u{feff}".contains(c)),
        };
        let token = &rest[..length.unwrap_or(rest.len())];
        self.at += token.len();
        token
    }

    fn value(&mut self, depth: usize) -> Result<Node> {
        let first = self.peek();
        let mut node = Node::leaf(self.at..self.at, self.json.len());
        match first {
            Some(b'{' | b'[') if depth == MAX_DEPTH => {
                return Err(placed(self.text, self.at, Format::Json5.too_deep(MAX_DEPTH)));
            }
            Some(open @ (b'{' | b'[')) => self.entries(&mut node, open == b'{', depth)?,
            _ => self.scalar(),
        }
        node.span.end = self.at;
        Ok(node.typed_by(&self.json))
    }

    fn entries(&mut self, node: &mut Node, is_object: bool, depth: usize) -> Result<()> {
        let [open, close] = if is_object { [b'{', b'}'] } else { [b'[', b']'] };
        self.accept(open);
        self.json.push(open.into());
        while self.peek() != Some(close) {
            let (start, key) = (self.at, is_object.then(|| decode(self.token())));
            self.accept(b':');
            begin_entry(&mut self.json, key.as_deref());
            let value = self.value(depth + 1)?;
            let is_missing = value.span.is_empty();
            node.entries.push(Entry { key, start, value });
            if is_missing || !self.accept(b',') {
                break;
            }
        }
        self.accept(close);
        self.json.push(close.into());
        node.shape = Shape::Bracketed;
        Ok(())
    }

    fn scalar(&mut self) {
        let (start, token) = (self.at, self.token());
        let unsigned = token.trim_start_matches(['+', '-']);
        let sign = if token.starts_with('-') { "-" } else { "" };
        let json = match unsigned.as_bytes() {
            [b'"' | b'\'', ..] => Some(json::quote(&decode(token))),
            b"true" | b"false" | b"null" => Some(token.to_owned()),
            [b'0', b'x' | b'X', ..] => {
                from_base(&unsigned[2..], 16).map(|it| sign.to_owned() + &it)
            }
            _ => decimal(token),
        };
        self.not_finite = self.not_finite.or(json.is_none().then_some(start));
        self.json.push_str(json.as_deref().unwrap_or("null"));
    }
}

/// The text that a string or a bare key stands for.
fn decode(token: &str) -> String {
    let inside = token.strip_prefix(['"', '\'']).and_then(|it| it.strip_suffix(['"', '\'']));
    match inside {
        _ if !token.contains('\\') => inside.unwrap_or(token).to_owned(),
        Some(_) => ::json5::from_str(token).unwrap_or_default(),
        None => ::json5::from_str(&format!("'{token}'")).unwrap_or_default(),
    }
}

/// A file, and what its author does the first time that there is a choice.
struct Editor<'a> {
    text: &'a str,
    spellings: &'a Spellings,
    quote: char,
    /// The quote of a key that needs none, if the author quotes those too.
    key_quote: Option<char>,
    colon: &'a str,
    indent: &'a str,
    padding: &'a str,
    trailing_commas: bool,
    one_line_lists: bool,
}

impl<'a> Editor<'a> {
    fn new(text: &'a str, root: &Node, spellings: &'a Spellings) -> Editor<'a> {
        let quote_at = |at: usize| text[at..].chars().next().filter(|it| "\"'".contains(*it));
        let opening = |node: &Node, entry: &Entry| {
            let is_first = node.entries[0].start == entry.start;
            is_first.then(|| &text[node.span.start + 1..entry.start])
        };
        let is_broken = |node: &Node, entry: &Entry| Some(opening(node, entry)?.contains('\n'));
        let indent = root.first(&|node, entry| {
            is_broken(node, entry).filter(|it| *it)?;
            margin_at(text, entry.start)?.strip_prefix(margin_at(text, node.span.start)?)
        });
        let trailing_commas = root.first(&|node, entry| {
            is_broken(node, entry).filter(|it| *it)?;
            let end = Comments::Slashes.skip(text, node.entries.last()?.value.span.end);
            Some(text[end..].starts_with(','))
        });
        let padding = root.first(&|node, entry| {
            opening(node, entry).filter(|it| node.kind == Kind::Object && ["", " "].contains(it))
        });
        let one_line_lists = root.first(&|node, entry| {
            let is_list = node.kind == Kind::Array && entry.value.shape == Shape::Leaf;
            is_broken(node, entry).filter(|_| is_list).map(|it| !it)
        });
        let key_quote = root.first(&|_, entry| {
            entry.key.as_deref().filter(|key| is_identifier(key)).map(|_| quote_at(entry.start))
        });
        let colon = root.first(&|_, entry| {
            let before = &text[entry.start..entry.value.span.start];
            [" : ", ": ", ":"].into_iter().find(|colon| before.ends_with(colon))
        });
        Editor {
            text,
            spellings,
            quote: root.first(&|_, entry| quote_at(entry.value.span.start)).unwrap_or('"'),
            key_quote: key_quote.flatten(),
            colon: colon.unwrap_or(": "),
            indent: indent.unwrap_or("  "),
            padding: padding.unwrap_or(" "),
            trailing_commas: trailing_commas.unwrap_or(true),
            one_line_lists: one_line_lists.unwrap_or(true),
        }
    }

    /// `entry` is where the member or item starts, unless `node` is the root.
    fn edit(&self, node: &Node, entry: Option<usize>, change: &Change, out: &mut Splices) {
        let text = self.text;
        // A value gets several lines only if its entry starts a line.
        let margin = || {
            let start = entry.unwrap_or(node.span.start);
            let margin = margin_at(text, start)?;
            let before = text[..start].strip_suffix(margin)?;
            (entry.is_none() || before.ends_with('\n')).then_some(margin)
        };
        let children = match change {
            Change::Same => return,
            Change::Replaced(json) => {
                let quote = text[node.span.clone()].chars().next().filter(|it| "\"'".contains(*it));
                return out.replace(node.span.clone(), self.value(json, margin(), quote));
            }
            Change::Children(children) => children,
        };
        let ends = node.entries.iter().map(|entry| entry.value.span.end);
        let list = List::new(text, Comments::Slashes, node.span.clone(), ends);
        let is_flat = |child: &Child| matches!(child, Child::New { key: None, json } if brackets_of(json).is_none());
        let is_short = self.one_line_lists && children.iter().all(is_flat);
        let outer = margin().filter(|_| !is_short);
        let inner = match node.entries.is_empty() {
            true => outer.map(|margin| margin.to_owned() + self.indent),
            false => list.margin().map(str::to_owned),
        };
        let pieces = Piece::all(
            children,
            |index, change, out| {
                let entry = &node.entries[index];
                self.edit(&entry.value, Some(entry.start), change, out);
            },
            |key, json| self.entry(key, json, inner.as_deref()),
        );
        list.rearrange(pieces, &self.layout(node.kind == Kind::Object, outer), out);
    }

    fn layout(&self, is_object: bool, margin: Option<&str>) -> Layout {
        match margin {
            None => Layout::inline(if is_object { self.padding } else { "" }),
            Some(margin) => Layout {
                opening: format!("\n{margin}{}", self.indent),
                closing: format!("\n{margin}"),
                trailing_comma: self.trailing_commas,
            },
        }
    }

    fn entry(&self, key: Option<&str>, json: &str, margin: Option<&str>) -> String {
        let key = key.map(|key| match self.key_quote {
            None if is_identifier(key) => key.to_owned() + self.colon,
            quote => string(key, quote.unwrap_or(self.quote)) + self.colon,
        });
        key.unwrap_or_default() + &self.value(json, margin, None)
    }

    /// Without a `margin`, it is written on one line.
    fn value(&self, json: &str, margin: Option<&str>, quote: Option<char>) -> String {
        let Some(brackets) = brackets_of(json) else {
            return match json.starts_with('"') {
                true => string(&content(json), quote.unwrap_or(self.quote)),
                false => self.spellings.get(json).unwrap_or_else(|| json.to_owned()),
            };
        };
        let is_short = self.one_line_lists && json.len() <= SHORT_LIST_BYTES && is_flat_list(json);
        let margin = margin.filter(|_| !is_short);
        let inner = margin.map(|margin| margin.to_owned() + self.indent);
        let entries = children_of(json).into_iter();
        let entries = entries.map(|(key, json)| self.entry(key.as_deref(), json, inner.as_deref()));
        self.layout(json.starts_with('{'), margin).enclose(brackets, &entries.collect::<Vec<_>>())
    }
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|first: char| !first.is_ascii_digit())
        && key.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || it == '$')
}

fn string(text: &str, quote: char) -> String {
    let quoted = double_quoted(text);
    if quote == '"' || text.contains('\'') {
        return quoted;
    }
    format!("'{}'", quoted[1..quoted.len() - 1].replace("\\\"", "\""))
}
