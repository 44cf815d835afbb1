//! From `toml_edit`'s document to a tree.

use std::ops::Range;

use toml_edit::{Document, Item, Table, TableLike, TomlError, Value};

use super::limits::{self, PARSER_DEPTH};
use crate::error::{Error, Result};
use crate::text::formats::scalars::decimal;
use crate::text::formats::tree::{Entry, Node, Shape, Tree, begin_entry};
use crate::text::formats::{Format, placed};
use crate::text::json::{MAX_DEPTH, quote};

pub(super) fn parse(text: &str) -> Result<Tree> {
    limits::check(text)?;
    let document = Document::parse(text).map_err(|error| explain(text, &error))?;
    if document.as_table().is_empty() {
        return Ok(Tree::vacant());
    }
    let mut reader = Reader { text, json: String::new(), not_finite: None };
    let root = reader.members(document.as_table(), Shape::Block, Some(0..0), 0)?;
    Ok(Tree { json: reader.json, root, is_vacant: false, not_finite: reader.not_finite })
}

fn explain(text: &str, error: &TomlError) -> Error {
    let refusal = match error.message() {
        reason if reason.contains("recurs") => Format::Toml.too_deep(PARSER_DEPTH),
        reason => Format::Toml.syntax_error(&reason.replace('\n', "; ")),
    };
    match error.span() {
        Some(span) => placed(text, span.start, refusal),
        None => refusal,
    }
}

struct Reader<'a> {
    text: &'a str,
    json: String,
    not_finite: Option<usize>,
}

impl Reader<'_> {
    fn open(&mut self, shape: Shape, span: Option<Range<usize>>, depth: usize) -> Result<Node> {
        let span = span.unwrap_or_default();
        if depth == MAX_DEPTH {
            return Err(placed(self.text, span.start, Format::Toml.too_deep(MAX_DEPTH)));
        }
        Ok(Node { shape, ..Node::leaf(span, self.json.len()) })
    }

    fn members(
        &mut self,
        table: &dyn TableLike,
        shape: Shape,
        span: Option<Range<usize>>,
        depth: usize,
    ) -> Result<Node> {
        let mut node = self.open(shape, span, depth)?;
        self.json.push('{');
        for (key, item) in table.iter() {
            begin_entry(&mut self.json, Some(key));
            let value = match item {
                Item::Value(value) => self.value(value, depth + 1)?,
                Item::Table(table) => self.table(table, depth + 1)?,
                Item::ArrayOfTables(tables) => {
                    let node = self.open(Shape::Block, tables.span(), depth + 1)?;
                    self.items(node, tables.iter(), |reader, it| reader.table(it, depth + 2))?
                }
                Item::None => unreachable!("iteration skips removed items"),
            };
            let start =
                table.key(key).and_then(|key| key.span()).unwrap_or(value.span.clone()).start;
            node.entries.push(Entry { key: Some(key.to_owned()), start, value });
        }
        self.json.push('}');
        Ok(node.typed_by(&self.json))
    }

    fn items<T>(
        &mut self,
        mut node: Node,
        items: impl Iterator<Item = T>,
        read: impl Fn(&mut Self, T) -> Result<Node>,
    ) -> Result<Node> {
        self.json.push('[');
        for item in items {
            begin_entry(&mut self.json, None);
            let value = read(self, item)?;
            node.entries.push(Entry { key: None, start: value.span.start, value });
        }
        self.json.push(']');
        Ok(node.typed_by(&self.json))
    }

    fn table(&mut self, table: &Table, depth: usize) -> Result<Node> {
        let shape = match (table.is_dotted(), table.is_implicit()) {
            (true, _) => Shape::Dotted,
            (_, true) => Shape::Implicit,
            _ => Shape::Block,
        };
        self.members(table, shape, table.span(), depth)
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<Node> {
        let node = Node::leaf(value.span().unwrap_or_default(), self.json.len());
        let raw = &self.text[node.span.clone()];
        let json = match value {
            Value::InlineTable(table) => {
                let shape = if table.is_dotted() { Shape::Dotted } else { Shape::Bracketed };
                return self.members(table, shape, value.span(), depth);
            }
            Value::Array(array) => {
                let node = self.open(Shape::Bracketed, value.span(), depth)?;
                return self.items(node, array.iter(), |reader, it| reader.value(it, depth + 1));
            }
            // A string of several lines is the same whichever line ends the file was saved with.
            Value::String(_) if raw.contains("\r\n") => {
                let value = raw.replace("\r\n", "\n").parse::<Value>().ok();
                quote(value.as_ref().and_then(Value::as_str).unwrap_or_default())
            }
            Value::String(text) => quote(text.value()),
            Value::Datetime(_) => quote(raw),
            Value::Integer(number) => number.value().to_string(),
            Value::Boolean(truth) => truth.value().to_string(),
            Value::Float(_) => decimal(&raw.replace('_', "")).unwrap_or_else(|| {
                self.not_finite.get_or_insert(node.span.start);
                "null".to_owned()
            }),
        };
        self.json.push_str(&json);
        Ok(node.typed_by(&self.json))
    }
}
