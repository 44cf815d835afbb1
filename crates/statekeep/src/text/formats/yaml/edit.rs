//! Splicing a change into YAML.

use std::ops::Range;

use super::properties;
use super::write::{Style, Value, column, has_needless_quotes};
use crate::text::formats::brackets::{Comments, List};
use crate::text::formats::lines::{
    BLANKS, Block, comments_above, comments_below, is_blank, line_start, next_line, rearrange,
};
use crate::text::formats::splices::{Piece, Splices};
use crate::text::formats::tree::{Change, Child, Entry, Node, Shape, begin_entry};
use crate::text::json::Kind;

pub(super) fn apply(text: &str, style: Style, root: &Node, change: &Change) -> String {
    let mut splices = Splices::default();
    Editor { text, style }.edit(root, Context::Root, change, &mut splices);
    splices.apply(text, 0..text.len())
}

/// Where a value stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Root,
    /// In a block collection whose entries start at `column`.
    Block {
        column: usize,
        is_item: bool,
    },
    Flow {
        is_item: bool,
    },
}

struct Editor<'a> {
    text: &'a str,
    style: Style<'a>,
}

impl<'a> Editor<'a> {
    fn edit(&self, node: &Node, context: Context, change: &Change, out: &mut Splices) {
        let children = match change {
            Change::Same => return,
            Change::Replaced(json) => return self.replace(node, context, json, out),
            Change::Children(children) => children,
        };
        let raw = self.raw(node);
        match node.shape {
            Shape::Block => self.block(node, context, children, out),
            // `{}` and `[]` are how a block collection is empty.
            _ if node.entries.is_empty() && !raw.contains('#') => {
                self.replace(node, context, &all_new(node.kind, children), out);
            }
            _ => {
                let context = Context::Flow { is_item: node.kind == Kind::Array };
                let pieces = Piece::all(
                    children,
                    |index, change, out| {
                        self.edit(&node.entries[index].value, context, change, out)
                    },
                    |key, json| self.style.flow_entry(key, json, self.model(node)),
                );
                let ends = node.entries.iter().map(|entry| entry.value.span.end);
                let list = List::new(self.text, Comments::Hash, node.span.clone(), ends);
                list.rearrange(pieces, &self.style.layout(node.kind == Kind::Object), out);
            }
        }
    }

    fn block(&self, node: &Node, outer: Context, children: &[Child], out: &mut Splices) {
        let (text, column) = (self.text, column(self.text, node.span.start));
        let context = Context::Block { column, is_item: node.kind == Kind::Array };
        let mut pieces = Piece::all(
            children,
            |index, change, out| self.edit(&node.entries[index].value, context, change, out),
            |key, json| self.style.entry(key, json, column, self.model(node)),
        );
        if pieces.iter().map(Piece::origin).eq((0..node.entries.len()).map(Some)) {
            return pieces.into_iter().for_each(|piece| {
                if let Piece::Kept(_, splices) = piece {
                    out.append(splices);
                }
            });
        }

        // The first entry may share its line with the dash of the item that this collection is.
        let first_line = line_start(text, node.span.start);
        let is_compact = !is_blank(&text[first_line..node.span.start]);
        if pieces.is_empty() {
            let empty = if node.kind == Kind::Array { "[]" } else { "{}" };
            if is_compact || outer == Context::Root {
                pieces.push(Piece::New(format!("{:column$}{empty}\n", "")));
            } else {
                let end = properties(text, node).last().map_or(node.lead, |last| last.end);
                out.insert(end, format!(" {empty}"));
            }
        }
        let first = pieces.iter_mut().find(|piece| is_compact && piece.origin() == Some(0));
        if let Some(Piece::Kept(_, splices)) = first {
            splices.replace(first_line..node.span.start, " ".repeat(column));
        }

        let floor = if outer == Context::Root || is_compact {
            first_line
        } else {
            next_line(text, node.lead)
        };
        let blocks = self.blocks(&node.entries, column, floor);
        let (last, is_spaced) = match &blocks[..] {
            [.., before, last] => (last, before.below < last.above),
            [only] => (only, false),
            [] => return,
        };
        let is_long = |piece: &Piece| matches!(piece, Piece::New(new) if new.lines().count() > 1);
        let gap = if is_spaced && pieces.iter().any(is_long) { "\n" } else { "" };
        if !is_compact {
            return rearrange(text, &blocks, pieces, gap, out);
        }
        let mut splices = Splices::default();
        rearrange(text, &blocks, pieces, gap, &mut splices);
        let lines = splices.apply(text, first_line..last.below);
        out.replace(node.span.start..last.below, lines.trim_start_matches(BLANKS));
    }

    /// The lines of each entry. Comments before `floor` belong to none of them.
    fn blocks(&self, entries: &[Entry], column: usize, mut floor: usize) -> Vec<Block> {
        let text = self.text;
        let block = |entry: &Entry| {
            let own = line_start(text, entry.start)..next_line(text, entry.value.span.end);
            let above = comments_above(text, floor..own.start);
            floor = comments_below(text, own.end, column + 1);
            Block { above, own, below: floor }
        };
        entries.iter().map(block).collect()
    }

    fn replace(&self, node: &Node, context: Context, json: &str, out: &mut Splices) {
        let (text, raw) = (self.text, self.raw(node));
        let is_block = node.shape == Shape::Block || raw.starts_with(['|', '>']);
        let flow = || Value { head: self.style.flow(json, raw), lines: String::new() };
        let value = match context {
            Context::Root => {
                let end = if is_block { self.line_end(node.span.end) } else { node.span.end };
                let space = if is_blank(&text[line_start(text, node.span.start)..node.span.start]) {
                    ""
                } else {
                    "\n"
                };
                let range = line_start(text, node.span.start).max(node.lead)..end;
                return out.replace(
                    range,
                    space.to_owned() + self.style.document(json).trim_end_matches('\n'),
                );
            }
            Context::Flow { .. } => flow(),
            _ if node.shape == Shape::Bracketed
                && !node.entries.is_empty()
                && json.starts_with(['{', '[']) =>
            {
                flow()
            }
            Context::Block { column, is_item } => self.style.value(json, column, is_item, raw),
        };
        // A standard tag names the old value's type. Any other holds only for the same kind.
        let (kept, dropped): (Vec<_>, Vec<_>) =
            properties(text, node).into_iter().partition(|it| {
                let property = &text[it.clone()];
                property.starts_with('&')
                    || (node.kind == Kind::of(json.as_bytes())
                        && (!property.starts_with("!!") || property == "!!str"))
            });
        if is_block || !value.lines.is_empty() {
            return self.replace_lines(node, context, &kept, value, out);
        }
        for tag in dropped {
            out.replace(
                tag.start..tag.end + usize::from(text[tag.end..node.span.start].starts_with(' ')),
                "",
            );
        }
        let before = match context {
            _ if !raw.is_empty() => "",
            Context::Flow { is_item: false } if !text[..node.lead].ends_with(':') => ": ",
            _ => " ",
        };
        out.replace(node.span.clone(), before.to_owned() + &value.head);
    }

    /// Replaces all from the `:` or `-` on, and keeps the comments that are not inside the value.
    fn replace_lines(
        &self,
        node: &Node,
        context: Context,
        properties: &[Range<usize>],
        Value { head, lines }: Value,
        out: &mut Splices,
    ) {
        let (text, raw, end) = (self.text, self.raw(node), self.line_end(node.span.end));
        let last_line = match node.shape {
            Shape::Block => "",
            _ if raw.starts_with(['|', '>']) => raw.lines().next().unwrap_or_default(),
            _ => &text[node.span.end..end],
        };
        let mut around =
            text[node.lead..node.span.start].split('\n').chain([last_line]).map(comment_in);
        let mut beside = around.next().unwrap_or_default();
        let mut below: Vec<_> = around.collect();
        if beside.is_empty() {
            beside = below.pop().unwrap_or_default();
        }
        below.retain(|comment| !comment.is_empty());

        let words = properties.iter().map(|it| &text[it.clone()]).chain([&*head]);
        let mut new: String =
            words.filter(|word| !word.is_empty()).flat_map(|word| [" ", word]).collect();
        new.push_str(beside);
        new.extend(below.iter().flat_map(|comment| ["\n", comment]));
        let lines = lines.strip_suffix('\n').unwrap_or_default();
        match context {
            _ if lines.is_empty() => {}
            Context::Block { is_item: true, .. } if new.is_empty() => {
                new.extend([" ", lines.trim_start_matches(' ')]);
            }
            _ => new.extend(["\n", lines]),
        }
        out.replace(node.lead..end, new);
    }

    /// The item whose quotes a new one copies.
    fn model(&self, list: &Node) -> &'a str {
        let last = list.entries.last().filter(|_| list.kind == Kind::Array);
        last.map(|last| self.raw(&last.value)).filter(|raw| has_needless_quotes(raw)).unwrap_or("")
    }

    fn raw(&self, node: &Node) -> &'a str {
        &self.text[node.span.clone()]
    }

    /// The end of the line that `at` is on, before its line end.
    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |length| at + length)
    }
}

/// The comment that ends a line which holds no scalar, with the blanks before it.
fn comment_in(line: &str) -> &str {
    let is_start = |at: &usize| *at == 0 || line[..*at].ends_with(BLANKS);
    let start = line.match_indices('#').map(|(at, _)| at).find(is_start);
    start.map_or("", |at| line[line[..at].trim_end_matches(BLANKS).len()..].trim_end_matches('\r'))
}

/// The JSON of a collection that was empty, and so has only new `children`.
fn all_new(kind: Kind, children: &[Child]) -> String {
    let [open, close] = if kind == Kind::Array { ["[", "]"] } else { ["{", "}"] };
    let mut whole = open.to_owned();
    for child in children {
        if let Child::New { key, json } = child {
            begin_entry(&mut whole, key.as_deref());
            whole.push_str(json);
        }
    }
    whole + close
}
