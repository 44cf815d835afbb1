//! A document's text, and edits that leave the rest of it alone.
//!
//! The text as it was read is never moved. An edit opens the objects and arrays on its path into
//! lists of spans and replaces some of those, so it costs nothing for what it does not touch, and
//! the spans of everything else stay valid for the next edit.

mod align;
mod container;
mod difference;
mod entry;
mod keys;
mod node;
mod origin;
mod patch;
mod splice;
mod style;
mod trivia;

use std::fmt;
use std::sync::Arc;

use self::container::Container;
use self::node::Node;
use self::origin::Origin;
pub(crate) use self::patch::{Absent, check_patch};
use self::style::{Place, Style};
use super::format::{compact, may_repeat_keys, overlay, plain, pretty};
use super::pointer::{Pointer, index_of};
use super::string::quote;
use super::syntax::{check, check_size, normalize, too_deep};
use super::value::Kind;
use super::walk::{depth_of, find};
use super::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::error::{Error, Result};
use crate::text::encoding::{Encoding, decode_text};

/// The text of one document. A clone shares all that neither side has edited since.
///
/// Edits accept what [`normalize`] does, tell whether they changed anything, and change nothing
/// when they fail.
#[derive(Clone)]
pub(crate) struct Text {
    frame: Arc<Frame>,
    root: Node,
    /// `None` if this text is the file.
    origin: Option<Arc<Origin>>,
}

/// What no edit changes.
struct Frame {
    encoding: Encoding,
    style: Style,
    /// The blanks and comments around the value.
    before: String,
    after: String,
}

impl Text {
    /// Reads a file of JSON. A syntax error is `invalid`, with its line and column.
    pub fn decode(bytes: &[u8]) -> Result<Text> {
        check_size(bytes.len())?;
        Text::parse(Encoding::of(bytes), decode_text(bytes)?.into_owned())
    }

    /// A new file: two spaces, and a final line end.
    pub fn new(json: &str) -> Result<Text> {
        let json = normalize(json)?;
        let text = Some(pretty(&json)).filter(|text| text.len() < MAX_DOCUMENT_BYTES);
        Text::parse(Encoding::default(), text.unwrap_or(json) + "\n")
    }

    fn parse(encoding: Encoding, text: String) -> Result<Text> {
        let value = check(&text)?;
        let (before, after) = (text[..value.start].to_owned(), text[value.end..].to_owned());
        let frame = Arc::new(Frame { encoding, style: Style::of(&text), before, after });
        Ok(Text { frame, root: Node::within(text, value), origin: None })
    }

    /// The JSON's bytes, in the encoding that it had. A document's file is [`Text::encode`].
    pub fn to_bytes(&self) -> Vec<u8> {
        let Frame { encoding, before, after, .. } = &*self.frame;
        let mut text = String::with_capacity(self.root.source().text.len() + 256);
        text.push_str(before);
        self.root.write(&mut text);
        text.push_str(after);
        encoding.encode(text)
    }

    /// The value as compact strict JSON, in the file's order and spelling.
    pub fn compact(&self) -> String {
        plain(&self.root.text())
    }

    /// Whether an object has one key twice.
    pub fn repeats_keys(&self) -> bool {
        let mut bytes = Vec::new();
        compact(self.root.text().as_bytes(), &mut bytes);
        may_repeat_keys(&bytes)
    }

    /// The value at `pointer`, as [`Text::compact`] gives it.
    pub fn get(&self, pointer: &Pointer) -> Option<String> {
        self.node(pointer).map(|node| plain(&node.text()))
    }

    pub fn kind(&self, pointer: &Pointer) -> Option<Kind> {
        self.node(pointer).map(|node| node.kind())
    }

    /// The keys that hold a dot, if there is an object at `pointer`.
    pub fn dotted_keys(&self, pointer: &Pointer) -> Vec<String> {
        let object = self.node(pointer).filter(|node| node.kind() == Kind::Object);
        object.map(|node| node.container().dotted_keys()).unwrap_or_default()
    }

    /// The line on which the member or item at `pointer` starts. This reads the whole text.
    pub fn line_of(&self, pointer: &Pointer) -> Option<u64> {
        self.position_of(pointer).map(|(line, _)| line)
    }

    /// The value at `pointer`, with the document's `defaults` under it.
    pub fn get_over(&self, pointer: &Pointer, defaults: &str) -> Option<String> {
        let reach = self.reach(pointer.segments());
        let ancestor: Pointer = pointer.segments()[..reach.depth].iter().cloned().collect();
        let shows_defaults = reach.only_objects
            && (0..reach.depth).all(|depth| {
                let ancestor = ancestor.segments()[..depth].iter().cloned().collect();
                find(defaults, &ancestor).is_some_and(|json| json.starts_with('{'))
            });
        let default = find(defaults, pointer).filter(|_| shows_defaults);
        if reach.depth == pointer.segments().len() {
            let stored = plain(&reach.node.text());
            return Some(default.map(|default| overlay(default, &stored)).unwrap_or(stored));
        }
        let merges = reach.node.kind() == Kind::Object
            && find(defaults, &ancestor).is_some_and(|json| json.starts_with('{'));
        default.filter(|_| merges).map(plain)
    }

    /// Makes `json` the value at `pointer`, editing only the parts that differ.
    ///
    /// Missing and null parents become objects. In an array, `-` and the length append.
    pub fn set(&mut self, pointer: &Pointer, json: &str) -> Result<bool> {
        let json = fitting(pointer, json)?;
        let reach = self.reach(pointer.segments());
        let (found, missing) = pointer.segments().split_at(reach.depth);
        let (kind, length) = (reach.node.kind(), reach.node.length());
        drop(reach);
        let Some((segment, below)) = missing.split_first().filter(|_| kind != Kind::Null) else {
            let json = wrapped(missing, json);
            return Ok(self.edit(found, |node, place| difference::assign(node, &json, place)));
        };
        let json = wrapped(below, json);
        match kind {
            Kind::Object => self.edit_container(found, |object, place| {
                object.append_member(&quote(segment), &json, place);
            }),
            Kind::Array => {
                let index = insertion_index(found, segment, length)?;
                self.edit_container(found, |array, place| array.insert_item(index, &json, place));
            }
            _ => return Err(no_children(found, kind)),
        }
        Ok(true)
    }

    /// As [`Text::set`], where the path may lead into an array that only `defaults` have.
    /// Arrays do not merge, so that one is stored whole.
    pub fn set_over(&mut self, pointer: &Pointer, json: &str, defaults: &str) -> Result<bool> {
        let segments = pointer.segments();
        let first_missing = self.reach(segments).depth + 1;
        let default_array = (first_missing..segments.len()).find_map(|depth| {
            let ancestor: Pointer = segments[..depth].iter().cloned().collect();
            let array = self.get_over(&ancestor, defaults).filter(|json| json.starts_with('['))?;
            Some((ancestor, array))
        });
        let Some((ancestor, array)) = default_array else { return self.set(pointer, json) };
        let mut edited = self.clone();
        edited.set(&ancestor, &array)?;
        edited.set(pointer, json)?;
        *self = edited;
        Ok(true)
    }

    /// As [`Text::set`], except that in an array the items from that index on move up.
    pub fn insert(&mut self, pointer: &Pointer, json: &str) -> Result<bool> {
        let Some((parent, segment)) = pointer.split_last() else { return self.set(pointer, json) };
        let Some(length) = self.node(&parent).filter(Node::is_array).map(|array| array.length())
        else {
            return self.set(pointer, json);
        };
        let index = insertion_index(parent.segments(), segment, length)?;
        let json = fitting(pointer, json)?;
        self.edit_container(parent.segments(), |array, at| array.insert_item(index, &json, at));
        Ok(true)
    }

    /// Removes the item, or every member with that key. Comments on lines of their own stay.
    pub fn remove(&mut self, pointer: &Pointer) -> Result<bool> {
        let Some((parent, segment)) = pointer.split_last() else {
            return Err(Error::invalid("the whole value cannot be unset")
                .with_hint("name a key, put another value, or remove the document"));
        };
        if self.node(pointer).is_none() {
            return Ok(false);
        }
        Ok(self.edit_container(parent.segments(), |container, at| container.remove(segment, at)))
    }

    /// Applies a JSON Merge Patch (RFC 7396).
    pub fn merge_patch(&mut self, json: &str) -> Result<bool> {
        let patch = normalize(json)?;
        Ok(self.edit(&[], |node, place| difference::merge(node, &patch, place)))
    }

    /// Applies to the value at `pointer` only what turned `before` into `after`.
    ///
    /// `before` is that value as a type sees it: without the keys that the type does not know, and
    /// with `defaults` and its own filled in.
    pub fn apply_difference(
        &mut self,
        pointer: &Pointer,
        before: &str,
        after: &str,
        defaults: Option<&str>,
    ) -> Result<bool> {
        if before == after {
            return Ok(false);
        }
        let (before, after) = (normalize(before)?, fitting(pointer, after)?);
        let defaults = defaults.map(plain);
        let change = difference::Change { before: &before, after: &after };
        if self.node(pointer).is_none() {
            let part = change.part_to_store(defaults.as_deref());
            return part.map_or(Ok(false), |part| self.set(pointer, &part));
        }
        Ok(self.edit(pointer.segments(), |node, at| change.apply(node, defaults.as_deref(), at)))
    }

    fn node(&self, pointer: &Pointer) -> Option<Node> {
        let reach = self.reach(pointer.segments());
        (reach.depth == pointer.segments().len()).then_some(reach.node)
    }

    fn reach(&self, segments: &[String]) -> Reach {
        let mut reach = Reach { node: self.root.clone(), depth: 0, only_objects: true };
        while let Some(node) = segments.get(reach.depth).and_then(|next| reach.node.child(next)) {
            let only_objects = reach.only_objects && !reach.node.is_array();
            reach = Reach { node, depth: reach.depth + 1, only_objects };
        }
        reach
    }

    /// Runs `change` on the value at `segments`, which the caller has found. The caller must hold
    /// no [`Node`] on the path, or its container is copied.
    fn edit<R>(&mut self, segments: &[String], change: impl FnOnce(&mut Node, &Place) -> R) -> R {
        let mut place = Place::root(&self.frame.style, &self.frame.before, &self.root);
        let mut node = &mut self.root;
        for segment in segments {
            let container = node.open();
            let position = container.position(segment).expect("the caller found this path");
            (node, place) = container.value_mut(position, &place);
        }
        change(node, &place)
    }

    fn edit_container<R>(
        &mut self,
        segments: &[String],
        change: impl FnOnce(&mut Container, &Place) -> R,
    ) -> R {
        self.edit(segments, |node, place| change(node.open(), place))
    }
}

/// Shows none of the text, which may be a secret.
impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Text").field("encoding", &self.frame.encoding).finish_non_exhaustive()
    }
}

/// The last value that exists along a path.
struct Reach {
    node: Node,
    /// How many segments led to it.
    depth: usize,
    only_objects: bool,
}

/// `json` normalized, if it is shallow enough to stand at `pointer`.
fn fitting(pointer: &Pointer, json: &str) -> Result<String> {
    let json = normalize(json)?;
    let fits = pointer.segments().len() + depth_of(json.as_bytes()) <= MAX_DEPTH;
    if fits { Ok(json) } else { Err(too_deep()) }
}

/// `json` inside an object for each of `keys`.
fn wrapped(keys: &[String], json: String) -> String {
    if keys.is_empty() {
        return json;
    }
    let openings: String = keys.iter().map(|key| format!("{{{}:", quote(key))).collect();
    [openings, json, "}".repeat(keys.len())].concat()
}

fn insertion_index(array: &[String], segment: &str, length: usize) -> Result<usize> {
    let index = if segment == "-" { Some(length) } else { index_of(segment) };
    index.filter(|&index| index <= length).ok_or_else(|| {
        let array = described(array);
        Error::invalid(format!("{array} is an array of {length}, with no place {segment:?}"))
            .with_hint(format!("use an index from 0 to {length}, or `-` to append"))
    })
}

fn no_children(segments: &[String], kind: Kind) -> Error {
    Error::invalid(format!("{} is {}, so it has no keys", described(segments), kind.name()))
        .with_hint("check the path, or first replace that value with an object")
}

fn described(segments: &[String]) -> String {
    match segments {
        [] => "the document".to_owned(),
        _ => format!("the value at {}", segments.iter().cloned().collect::<Pointer>()),
    }
}
