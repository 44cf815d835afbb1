//! From the parser's events to a tree, with aliases and merge keys expanded in its JSON.

use std::collections::{HashMap, HashSet};

use granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarKind, ScanError, Span, StrInput, StructureStyle, Tag,
};

use super::property_end;
use crate::error::{Code, Error, Result};
use crate::text::formats::brackets::Comments;
use crate::text::formats::lines::{BLANKS, is_blank, next_line};
use crate::text::formats::scalars::{decimal, from_base};
use crate::text::formats::tree::{Entry, Node, Shape, Tree, begin_entry};
use crate::text::formats::{Format, MAX_BYTES, placed, unsupported};
use crate::text::json::{self, MAX_DEPTH};

pub(super) fn parse(text: &str) -> Result<Tree> {
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str(text),
        at: 0,
        json: String::new(),
        anchors: HashMap::new(),
        copied: 0,
        not_finite: None,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::DocumentStart { .. }, span) if root.is_some() => {
                let error = unsupported("the file holds several YAML documents").with_hint(
                    "keep one in each file, or list this one under the manifest's \"files\"",
                );
                return Err(placed(text, offset(span.start), error));
            }
            (Event::DocumentStart { explicit, .. }, span) => {
                reader.at = if explicit { offset(span.end) } else { 0 };
                let first = reader.next()?;
                root = Some(reader.node(first, 0)?);
            }
            _ => {}
        }
    }
    Ok(match root.filter(|root| !root.span.is_empty()) {
        Some(root) => {
            Tree { json: reader.json, root, is_vacant: false, not_finite: reader.not_finite }
        }
        None => Tree::vacant(),
    })
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The end of the last token. Events do not report indicators, which are looked for from here.
    at: usize,
    json: String,
    /// The JSON of each anchored value that is complete, and its depth.
    anchors: HashMap<usize, (String, usize)>,
    /// How many bytes of JSON were copied for anchors and aliases.
    copied: usize,
    not_finite: Option<usize>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        loop {
            let Some(next) = self.parser.next() else {
                return Err(self.fault(self.text.len(), "it ends too early"));
            };
            let (event, span) = next.map_err(|error| explain(self.text, &error))?;
            // Another crate in the build may have turned on events for comments.
            if event.is_node() || is_boundary(&event) {
                return Ok((event, span));
            }
        }
    }

    fn fault(&self, at: usize, reason: &str) -> Error {
        placed(self.text, at, Format::Yaml.syntax_error(reason))
    }

    fn next_token(&self) -> usize {
        Comments::Hash.skip(self.text, self.at)
    }

    /// Steps over `indicator`, if it is the next token.
    fn accept(&mut self, indicator: &str) -> bool {
        let start = self.next_token();
        let is_there = self.text[start..].starts_with(indicator);
        if is_there {
            self.at = start + 1;
        }
        is_there
    }

    /// Reads the value that starts with `event`, and appends its JSON.
    fn node(&mut self, (event, span): (Event<'a>, Span), depth: usize) -> Result<Node> {
        let (lead, anchor) = (self.at, event.anchor_id());
        for _ in 0..usize::from(anchor.is_some()) + usize::from(event.tag().is_some()) {
            self.at = property_end(self.text, self.next_token());
        }
        let start = self.next_token();
        let mut node = Node { lead, ..Node::leaf(start..start, self.json.len()) };
        match &event {
            Event::Scalar { style, .. } if style.is_omitted() => {
                node.span.start = self.at;
                self.scalar("", true, event.tag(), start);
            }
            Event::Scalar { value, style, .. } => {
                let end = offset(span.end).max(start);
                let is_block = matches!(style.kind(), ScalarKind::Literal | ScalarKind::Folded);
                self.at = if is_block { block_scalar_end(self.text, start, end) } else { end };
                self.scalar(value, style.is_plain(), event.tag(), start);
            }
            Event::Alias { anchor_id, .. } => {
                self.at = offset(span.end).max(start);
                self.expand(*anchor_id, start, depth)?;
            }
            _ if depth == MAX_DEPTH => return Err(self.too_deep(start)),
            Event::SequenceStart { style, .. } => self.sequence(&mut node, *style, depth)?,
            Event::MappingStart { style, .. } => self.mapping(&mut node, *style, depth)?,
            _ => return Err(self.fault(start, "expected a value")),
        }
        node.span.end = self.at.max(node.span.start);
        if let Some(anchor) = anchor {
            self.count_copy(self.json.len() - node.json_start, start)?;
            let json = &self.json[node.json_start..];
            self.anchors.insert(anchor, (json.to_owned(), json::depth_of(json.as_bytes())));
        }
        Ok(node.typed_by(&self.json))
    }

    fn scalar(&mut self, value: &str, is_plain: bool, tag: Option<&Tag>, at: usize) {
        let core = tag.and_then(Tag::core_suffix);
        let is_typed = match core {
            Some(suffix) => ["int", "float", "bool", "null"].contains(&suffix),
            None => is_plain && tag.is_none_or(|tag| tag.is_custom() && tag.to_string() != "!"),
        };
        if is_typed && is_not_finite(value) {
            self.not_finite.get_or_insert(at);
        }
        let json = is_typed.then(|| resolve(value)).flatten();
        self.json.push_str(&json.unwrap_or_else(|| json::quote(value)));
    }

    fn expand(&mut self, anchor: usize, at: usize, depth: usize) -> Result<()> {
        let Some((json, inner_depth)) = self.anchors.get(&anchor) else {
            let error = unsupported("an alias lies inside the value that it stands for");
            return Err(placed(self.text, at, error.with_hint("remove the cycle")));
        };
        if depth + inner_depth > MAX_DEPTH {
            return Err(self.too_deep(at));
        }
        self.json.push_str(json);
        self.count_copy(json.len(), at)
    }

    fn count_copy(&mut self, bytes: usize, at: usize) -> Result<()> {
        self.copied += bytes;
        if self.copied <= MAX_BYTES {
            return Ok(());
        }
        let message = format!("the YAML's aliases expand to more than {} MiB", MAX_BYTES >> 20);
        let error = Error::new(Code::TooLarge, message).with_hint("use fewer aliases of aliases");
        Err(placed(self.text, at, error))
    }

    fn too_deep(&self, at: usize) -> Error {
        placed(self.text, at, Format::Yaml.too_deep(MAX_DEPTH))
    }

    fn sequence(&mut self, node: &mut Node, style: StructureStyle, depth: usize) -> Result<()> {
        node.shape = self.open(style, "[");
        self.json.push('[');
        while let Some((start, first)) = self.next_entry(node.shape)? {
            if node.shape == Shape::Block {
                self.accept("-");
            }
            begin_entry(&mut self.json, None);
            node.entries.push(Entry { key: None, start, value: self.node(first, depth + 1)? });
        }
        self.json.push(']');
        Ok(())
    }

    fn mapping(&mut self, node: &mut Node, style: StructureStyle, depth: usize) -> Result<()> {
        node.shape = self.open(style, "{");
        self.json.push('{');
        let (mut keys, mut merged) = (HashSet::new(), Vec::new());
        while let Some((start, first)) = self.next_entry(node.shape)? {
            let _ = ["? ", "?\n", "?\r", "?\t"].iter().any(|indicator| self.accept(indicator));
            let key = self.key(first, start, depth)?;
            self.accept(":");
            let (first, mark) = (self.next()?, self.json.len());
            begin_entry(&mut self.json, key.as_deref());
            let value = self.node(first, depth + 1)?;
            match &key {
                Some(key) if keys.insert(key.clone()) => {}
                Some(_) => return Err(self.fault(start, "the mapping has this key twice")),
                None => {
                    merged.push((self.json[value.json_start..].to_owned(), start));
                    self.json.truncate(mark);
                }
            }
            node.entries.push(Entry { key, start, value });
        }
        for (json, at) in merged {
            self.merge(&json, &mut keys, at)?;
        }
        self.json.push('}');
        Ok(())
    }

    /// A key as text, whatever type it would have as a value. `None` for a merge key.
    fn key(&mut self, first: (Event<'a>, Span), at: usize, depth: usize) -> Result<Option<String>> {
        let written = first.0.scalar().map(|(text, style)| match style.is_omitted() {
            true => Some(String::new()),
            false => (text != "<<" || !style.is_plain()).then(|| text.to_owned()),
        });
        let not_finite = self.not_finite;
        let json_start = self.node(first, depth + 1)?.json_start;
        let json = self.json.split_off(json_start);
        self.not_finite = not_finite;
        if json.starts_with(['{', '[']) {
            let error = unsupported("a key is a mapping or a sequence, which JSON cannot hold");
            return Err(placed(self.text, at, error.with_hint("put the key in quotes")));
        }
        let aliased = || json::string_of(json.as_bytes()).map_or(json.clone(), String::from);
        Ok(written.unwrap_or_else(|| Some(aliased())))
    }

    /// Adds the members of the mapping or mappings `json` whose keys are not taken yet.
    fn merge(&mut self, json: &str, keys: &mut HashSet<String>, at: usize) -> Result<()> {
        for mapping in if json.starts_with('[') { json::items(json) } else { vec![json] } {
            if !mapping.starts_with('{') {
                return Err(self.fault(at, "a merge key takes a mapping, or a list of mappings"));
            }
            for (key, value) in json::members(mapping) {
                if keys.insert(key.to_string()) {
                    begin_entry(&mut self.json, Some(&key));
                    self.json.push_str(value);
                }
            }
        }
        Ok(())
    }

    /// A single pair in a flow sequence has no braces, and can only be replaced whole.
    fn open(&mut self, style: StructureStyle, bracket: &str) -> Shape {
        match style {
            StructureStyle::Block => Shape::Block,
            _ if self.accept(bracket) => Shape::Bracketed,
            _ => Shape::Leaf,
        }
    }

    /// Where a collection's next entry starts, and its first event. `None` at the end.
    fn next_entry(&mut self, shape: Shape) -> Result<Option<(usize, (Event<'a>, Span))>> {
        let (event, span) = self.next()?;
        if shape == Shape::Bracketed {
            self.accept(",");
        }
        if event.is_node() {
            return Ok(Some((self.next_token(), (event, span))));
        }
        if shape == Shape::Bracketed && !self.accept("]") && !self.accept("}") {
            return Err(self.fault(self.next_token(), "expected a closing bracket"));
        }
        Ok(None)
    }
}

fn is_boundary(event: &Event) -> bool {
    matches!(
        event,
        Event::StreamEnd { .. }
            | Event::DocumentStart { .. }
            | Event::SequenceEnd { .. }
            | Event::MappingEnd { .. }
    )
}

fn offset(marker: Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}

fn explain(text: &str, error: &ScanError) -> Error {
    let refusal = match error.kind() {
        ErrorKind::RecursionLimitExceeded => Format::Yaml.too_deep(MAX_DEPTH),
        _ => Format::Yaml.syntax_error(&error.info()),
    };
    placed(text, offset(*error.marker()), refusal)
}

/// The end of a block scalar's last line. Blank lines count only where its header keeps them.
fn block_scalar_end(text: &str, start: usize, reported: usize) -> usize {
    let header = text[start..].split(BLANKS).next().unwrap_or_default();
    let body = &text[start..reported.max(start + header.len())];
    let last = match header.contains('+') {
        true => body.trim_end_matches(' ').strip_suffix('\n').unwrap_or(body),
        false => {
            // A line of more spaces than the text is indented by is text too.
            let first = body.lines().skip(1).find(|line| !is_blank(line));
            let margin =
                first.map_or(usize::MAX, |line| line.len() - line.trim_start_matches(' ').len());
            let is_padding = |line: &&str| {
                let line = line.trim_end_matches(['\r', '\n']);
                line.len() <= margin && line.bytes().all(|byte| byte == b' ')
            };
            let padding: usize =
                body.split_inclusive('\n').rev().take_while(is_padding).map(str::len).sum();
            body[..body.len() - padding].trim_end_matches(['\r', '\n'])
        }
    };
    let line = &text[..next_line(text, start + last.len())];
    line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line)).len()
}

pub(super) fn is_not_finite(plain: &str) -> bool {
    matches!(plain.strip_prefix(['+', '-']).unwrap_or(plain), ".inf" | ".Inf" | ".INF")
        || matches!(plain, ".nan" | ".NaN" | ".NAN")
}

/// What the core schema makes of a plain scalar, as JSON. `None` for a string.
pub(super) fn resolve(plain: &str) -> Option<String> {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => Some("null".to_owned()),
        "true" | "True" | "TRUE" => Some("true".to_owned()),
        "false" | "False" | "FALSE" => Some("false".to_owned()),
        _ if is_not_finite(plain) => Some("null".to_owned()),
        _ if let Some(digits) = plain.strip_prefix("0x") => from_base(digits, 16),
        _ if let Some(digits) = plain.strip_prefix("0o") => from_base(digits, 8),
        _ => decimal(plain),
    }
}
