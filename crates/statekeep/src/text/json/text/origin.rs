//! A text that stands for a file in another format, or for one that has only comments.
//!
//! Edits are made to the value as JSON. When the file is saved, the nodes that they touched tell
//! what has to change in it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::Text;
use super::container::{Container, Slot};
use super::node::Node;
use crate::error::Result;
use crate::text::encoding::{Encoding, decode_text};
use crate::text::formats::{self, Change, Child, Format, Shape, Tree};
use crate::text::json::format::plain;
use crate::text::json::syntax::{check_size, position_of};
use crate::text::json::walk::{members, skip_trivia, value_at};
use crate::text::json::{Kind, Pointer, equal, string_of};
use crate::text::position::position_after;

/// The key under which a TOML file, which cannot be an array, holds a collection.
const LIST_KEY: &str = "items";

/// The file that a text was read from.
#[derive(Clone)]
pub(super) struct Origin {
    format: Format,
    encoding: Encoding,
    text: Arc<str>,
    /// Its value before any edit. `None` if there is no file yet.
    value: Option<Node>,
    is_vacant: bool,
    /// The line of the first NaN or infinity.
    not_finite: Option<u64>,
    is_list: bool,
    /// The text's root is the value of this key.
    list_key: Option<String>,
    /// Kept only once a place in the file has been asked for.
    tree: Arc<OnceLock<Option<Tree>>>,
}

impl Text {
    /// Reads a document's file. One that has only comments is an empty object.
    pub fn decode_as(format: Format, bytes: &[u8]) -> Result<Text> {
        check_size(bytes.len())?;
        let (encoding, text) = (Encoding::of(bytes), decode_text(bytes)?);
        if format != Format::Json {
            return Text::of_tree(format, encoding, &text, format.parse(&text)?);
        }
        if skip_trivia(text.as_bytes(), 0) < text.len() || !text.contains('/') {
            return Text::parse(encoding, text.into_owned());
        }
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = if text.ends_with(['\r', '\n']) { "" } else { line_end };
        let empty = Text::parse(encoding, format!("{text}{gap}{{}}{line_end}"))?;
        let origin = Origin { is_vacant: true, ..Origin::new(format, encoding, &text, &empty) };
        Ok(empty.read_from(origin))
    }

    /// A document that has no file yet.
    pub fn new_as(format: Format, json: &str) -> Result<Text> {
        let text = Text::new(json)?;
        let origin =
            || Origin { value: None, ..Origin::new(format, Encoding::default(), "", &text) };
        let origin = (format != Format::Json).then(origin).map(Arc::new);
        Ok(Text { origin, ..text })
    }

    fn of_tree(format: Format, encoding: Encoding, file: &str, tree: Tree) -> Result<Text> {
        let text = Text::parse(encoding, tree.json)?;
        let origin = Origin {
            is_vacant: tree.is_vacant,
            not_finite: tree.not_finite.map(|at| position_after(&file[..at]).0),
            ..Origin::new(format, encoding, file, &text)
        };
        Ok(text.read_from(origin))
    }

    fn read_from(self, origin: Origin) -> Text {
        Text { origin: Some(Arc::new(origin)), ..self }
    }

    /// The text as a collection's list. A file with no value has no items, and a TOML file has
    /// them under `items`, or in its only array.
    pub fn into_list(mut self) -> Text {
        let Some(mut origin) = self.origin.as_deref().cloned() else { return self };
        origin.is_list = true;
        if origin.is_vacant && self.is_empty() {
            self.root = Node::whole("[]".to_owned());
        }
        if origin.format == Format::Toml && origin.list_key.is_none() {
            let whole = self.root.text().into_owned();
            let mut lists = members(&whole);
            lists.retain(|(key, value)| value.starts_with('[') || key == LIST_KEY);
            let key = if let [(only, _)] = &lists[..] { only } else { LIST_KEY }.to_owned();
            self.root =
                self.root.child(&key).filter(|_| !self.root.is_array()).unwrap_or(self.root);
            origin.list_key = Some(key);
        }
        self.read_from(origin)
    }

    /// The file's bytes with the edits made, in its own format and encoding.
    ///
    /// Fails with `invalid` if the format cannot hold the value, or the edits cannot be made exactly.
    pub fn encode(&self) -> Result<Vec<u8>> {
        self.clone().into_saved().map(|(bytes, _)| bytes)
    }

    /// As [`Text::encode`], with the text that those bytes read as.
    pub fn into_saved(self) -> Result<(Vec<u8>, Text)> {
        let Some(origin) = self.origin.clone() else { return Ok((self.to_bytes(), self)) };
        let Origin { format, encoding, text, value, is_list, .. } = &*origin;
        let unchanged = |same| Ok((encoding.encode(text.to_string()), same));
        if origin.is_vacant && self.is_empty() && self.root.is_array() == *is_list {
            return unchanged(self);
        }
        if *format == Format::Json {
            return Ok((self.to_bytes(), Text { origin: None, ..self }));
        }
        let whole = self.whole(&origin)?;
        let read = value.as_ref().unwrap_or(&whole);
        let wanted = plain(&whole.text());
        if value.is_some() && read.written() == Some(&wanted) {
            return unchanged(self);
        }
        match formats::rewrite(*format, text, &wanted, |old| change(&whole, old, read))? {
            None => unchanged(self),
            Some((file, tree)) => {
                let saved = Text::of_tree(*format, *encoding, &file, tree)?;
                Ok((encoding.encode(file), if *is_list { saved.into_list() } else { saved }))
            }
        }
    }

    /// The line and column at which the member or item at `pointer` starts. In a file that is not
    /// JSON, edits count only once they are saved.
    pub fn position_of(&self, pointer: &Pointer) -> Option<(u64, u64)> {
        let Some(origin) = self.origin.as_ref().filter(|it| it.format != Format::Json) else {
            let mut text = self.frame.before.clone();
            self.root.write(&mut text);
            return position_of(&text, pointer);
        };
        self.kind(pointer)?;
        let tree = origin.tree.get_or_init(|| origin.format.parse(&origin.text).ok()).as_ref()?;
        let path: Vec<_> = origin.list_key.iter().chain(pointer.segments()).cloned().collect();
        origin.text.get(..tree.offset_of(&path)).map(position_after)
    }

    /// The line of the first number that reads as `null` because JSON cannot hold it.
    pub fn line_not_finite(&self) -> Option<u64> {
        self.origin.as_ref()?.not_finite
    }

    fn is_empty(&self) -> bool {
        matches!(self.root.kind(), Kind::Object | Kind::Array) && self.root.is_inline().is_none()
    }

    /// The value of the whole file, of which the root may be one member.
    fn whole(&self, origin: &Origin) -> Result<Node> {
        let Some(key) = &origin.list_key else { return Ok(self.root.clone()) };
        let outer = origin.value.clone().unwrap_or_else(|| Node::whole("{}".to_owned()));
        let (mut whole, place) = (Text { root: outer, ..self.clone() }, Pointer::root().child(key));
        if whole.kind(&place).is_none() {
            whole.set(&place, "[]")?;
        }
        whole.edit(place.segments(), |node, _| *node = self.root.clone());
        Ok(whole.root)
    }
}

impl Origin {
    fn new(format: Format, encoding: Encoding, file: &str, text: &Text) -> Origin {
        Origin {
            format,
            encoding,
            text: file.into(),
            value: Some(text.root.clone()),
            is_vacant: false,
            not_finite: None,
            is_list: false,
            list_key: None,
            tree: Arc::default(),
        }
    }
}

/// What turns `old` into `new`. `read` is the whole value as it was read, in which `old` lies.
fn change(new: &Node, old: &formats::Node, read: &Node) -> Change {
    let is_read = Arc::ptr_eq(new.source(), read.source());
    let old_json = || value_at(&read.source().text, old.json_start);
    let children = match new {
        Node::Written { range, .. } if is_read && range.start == old.json_start => {
            return Change::Same;
        }
        Node::Opened(new) if old.shape != Shape::Leaf => match old.kind {
            Kind::Object if new.is_object() => Some(members_changed(new, old, old_json, read)),
            Kind::Array if is_read && !new.is_object() => Some(items_changed(new, old, read)),
            _ => None,
        },
        _ => None,
    };
    let Some(children) = children else {
        let json = plain(&new.text());
        let is_same = equal(json.as_bytes(), old_json().as_bytes());
        return if is_same { Change::Same } else { Change::Replaced(json) };
    };
    let stays = |(at, child): (usize, &Child)| matches!(child, Child::Kept(from, Change::Same) if *from == at);
    match children.len() == old.entries.len() && children.iter().enumerate().all(stays) {
        true => Change::Same,
        false => Change::Children(children),
    }
}

fn members_changed<'a>(
    new: &Container,
    old: &formats::Node,
    old_json: impl Fn() -> &'a str,
    read: &Node,
) -> Vec<Child> {
    let (mut children, mut written) = (Vec::new(), HashSet::new());
    // Of repeated keys the last counts. The others stay as they are, unless the key is removed.
    for (index, entry) in old.entries.iter().enumerate().rev() {
        let key = entry.key.as_deref();
        let counts = key.is_some_and(|key| written.insert(key));
        children.push(match key.map(|key| new.position(key)) {
            Some(None) => continue,
            Some(Some(at)) if counts => {
                Child::Kept(index, change(&new.value(at), &entry.value, read))
            }
            _ => Child::Kept(index, Change::Same),
        });
    }
    children.reverse();
    // A member that a merge key supplies needs an entry only if it is to have another value.
    let merges = old.entries.iter().any(|entry| entry.key.is_none());
    let supplied: HashMap<_, _> =
        members(if merges { old_json() } else { "" }).into_iter().collect();
    for position in 0..new.length() {
        let key = new.key(position).and_then(|key| string_of(key.as_bytes()));
        let Some(key) = key.filter(|key| !written.contains(&**key)) else { continue };
        let json = plain(&new.value(position).text());
        if !supplied.get(&key).is_some_and(|it| equal(it.as_bytes(), json.as_bytes())) {
            children.push(Child::New { key: Some(key.into_owned()), json });
        }
    }
    children
}

fn items_changed(new: &Container, old: &formats::Node, read: &Node) -> Vec<Child> {
    let child = |(position, slot): (usize, &Slot)| {
        let start = match slot {
            Slot::Stored(span) => Some(span.range().start),
            _ => new.entry(position).origin,
        };
        let find = |start| old.entries.binary_search_by_key(&start, |it| it.value.json_start).ok();
        let item = new.value(position);
        match start.and_then(find) {
            Some(index) => Child::Kept(index, change(&item, &old.entries[index].value, read)),
            None => Child::New { key: None, json: plain(&item.text()) },
        }
    };
    new.body.slots.iter().enumerate().map(child).collect()
}
