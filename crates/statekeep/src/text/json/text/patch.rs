//! JSON Patch (RFC 6902).

use super::container::Container;
use super::entry::Entry;
use super::node::Node;
use super::style::Place;
use super::trivia::{has_comment, leading_space, margin, reindented};
use super::{Text, described, no_children};
use crate::error::{Code, Error, Result};
use crate::text::json::pointer::Pointer;
use crate::text::json::string::{quote, string_of};
use crate::text::json::syntax::check_size;
use crate::text::json::syntax::normalize;
use crate::text::json::value::{Kind, equal};
use crate::text::json::walk::{items, members};

/// What `move`, `copy` and `remove` do when their source is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Absent {
    Fail,
    /// Nothing, since a migration also meets files that never had the key.
    Skip,
}

/// Checks that `json` has the shape of a JSON Patch.
pub(crate) fn check_patch(json: &str) -> Result<()> {
    parse(&normalize(json)?).map(drop)
}

struct Operation<'a> {
    path: Pointer,
    action: Action<'a>,
}

enum Action<'a> {
    Add(&'a str),
    Replace(&'a str),
    Test(&'a str),
    Remove,
    MoveFrom(Pointer),
    CopyFrom(Pointer),
}

fn parse(json: &str) -> Result<Vec<Operation<'_>>> {
    let malformed = |message: String| {
        Error::invalid(message).with_hint(
            r#"a JSON Patch looks like [{"op": "add", "path": "/theme", "value": "dark"}]"#,
        )
    };
    if Kind::of(json.as_bytes()) != Kind::Array {
        return Err(malformed("a JSON Patch must be an array of operations".to_owned()));
    }
    let operations = items(json).into_iter().enumerate().map(|(index, json)| {
        parse_operation(json)
            .map_err(|fault| malformed(format!("operation {} of the patch {fault}", index + 1)))
    });
    operations.collect()
}

fn parse_operation(json: &str) -> Result<Operation<'_>, String> {
    let members = members(json);
    let field = |name: &str| {
        let member = members.iter().find(|(key, _)| key == name);
        member.map(|(_, value)| *value).ok_or_else(|| format!("has no {name:?}"))
    };
    let pointer = |name: &str| {
        let text = string_of(field(name)?.as_bytes())
            .filter(|text| text.is_empty() || text.starts_with('/'));
        let pointer = text.and_then(|text| Pointer::parse(&text).ok());
        pointer.ok_or_else(|| format!("has a {name:?} that is not a JSON Pointer"))
    };
    let action = match string_of(field("op")?.as_bytes()).as_deref() {
        Some("add") => Action::Add(field("value")?),
        Some("replace") => Action::Replace(field("value")?),
        Some("test") => Action::Test(field("value")?),
        Some("remove") => Action::Remove,
        Some("move") => Action::MoveFrom(pointer("from")?),
        Some("copy") => Action::CopyFrom(pointer("from")?),
        _ => return Err("is none of add, remove, replace, move, copy and test".to_owned()),
    };
    match (pointer("path")?, action) {
        (path, Action::MoveFrom(from)) if path != from && path.starts_with(&from) => {
            Err("moves a value into itself".to_owned())
        }
        (path, action) => Ok(Operation { path, action }),
    }
}

impl Text {
    /// Applies all the operations of a JSON Patch, or none.
    ///
    /// A failed `test` is a `conflict`, and a path that is not there is `not_found`.
    pub fn patch(&mut self, json: &str, absent: Absent) -> Result<bool> {
        let json = normalize(json)?;
        let mut edited = self.clone();
        let (mut changes, mut copied_bytes) = (0, 0);
        for (index, Operation { path, action }) in parse(&json)?.iter().enumerate() {
            let source = match action {
                Action::MoveFrom(from) | Action::CopyFrom(from) => Some(from),
                Action::Remove => Some(path),
                _ => None,
            };
            if absent == Absent::Skip && source.is_some_and(|from| edited.kind(from).is_none()) {
                continue;
            }
            let changed = edited.apply(path, action, &mut copied_bytes).map_err(|error| {
                let message = format!("operation {} of the patch: {}", index + 1, error.message());
                Error::new(error.code(), message).with_hint(error.hint().unwrap_or_default())
            })?;
            changes += usize::from(changed);
        }
        // Operations may undo each other.
        let changed = changes == 1
            || (changes > 1 && !equal(self.root.text().as_bytes(), edited.root.text().as_bytes()));
        if changed {
            *self = edited;
        }
        Ok(changed)
    }

    fn apply(&mut self, path: &Pointer, action: &Action, copied_bytes: &mut usize) -> Result<bool> {
        match action {
            Action::Add(json) => self.add(path, json),
            Action::Replace(json) => self.require(path).and_then(|_| self.set(path, json)),
            Action::Remove => self.require(path).and_then(|_| self.remove(path)),
            Action::MoveFrom(from) => self.relocate(from, path),
            Action::CopyFrom(from) => {
                let json = self.get(from).ok_or_else(|| not_found(from))?;
                // Each copy can double the document, so a short patch could fill the memory.
                *copied_bytes += json.len();
                check_size(*copied_bytes)?;
                self.add(path, &json)
            }
            Action::Test(json) => match self.get(path) {
                Some(found) if equal(found.as_bytes(), json.as_bytes()) => Ok(false),
                _ => {
                    let message = format!("{} is not as tested", described(path.segments()));
                    Err(Error::new(Code::Conflict, message)
                        .with_hint("read the document again, and patch what it holds now"))
                }
            },
        }
    }

    fn require(&self, pointer: &Pointer) -> Result<Kind> {
        self.kind(pointer).ok_or_else(|| not_found(pointer))
    }

    /// As `insert`, but the parent must be there.
    fn add(&mut self, path: &Pointer, json: &str) -> Result<bool> {
        if let Some((parent, _)) = path.split_last() {
            match self.require(&parent)? {
                Kind::Object | Kind::Array => {}
                kind => return Err(no_children(parent.segments(), kind)),
            }
        }
        self.insert(path, json)
    }

    /// Moves a value with its comments. A key that is only renamed stays on its line.
    fn relocate(&mut self, from: &Pointer, to: &Pointer) -> Result<bool> {
        self.require(from)?;
        let Some((old_parent, old_key)) = from.split_last().filter(|_| from != to) else {
            return Ok(false);
        };
        if let Some((parent, key)) = to.split_last()
            && parent == old_parent
            && self.kind(&parent) == Some(Kind::Object)
        {
            self.edit_container(parent.segments(), |object, at| object.rename(old_key, key, at));
            return Ok(true);
        }

        let json = self.get(from).ok_or_else(|| not_found(from))?;
        let moved =
            self.edit_container(old_parent.segments(), |parent, at| parent.lift(old_key, at));
        self.add(to, &json)?;
        if let (Some(moved), Some((parent, key))) = (moved, to.split_last()) {
            self.edit_container(parent.segments(), |parent, at| parent.restore(key, &moved, at));
        }
        Ok(true)
    }
}

/// An entry on its way elsewhere.
struct Lifted {
    entry: Entry,
    margin: String,
}

impl Container {
    fn rename(&mut self, old_key: &str, new_key: &str, place: &Place) {
        self.remove_members(new_key.as_bytes(), place);
        if let Some(position) = self.position(old_key) {
            self.set_key(position, &quote(new_key));
        }
        self.remove_members(old_key.as_bytes(), place);
    }

    /// Removes an entry together with the comments above it.
    fn lift(&mut self, segment: &str, place: &Place) -> Option<Lifted> {
        let entry = self.entry_mut(self.position(segment)?);
        let lifted = Lifted { entry: entry.clone(), margin: place.child(&entry.lead).margin };
        entry.lead.truncate(leading_space(&entry.lead).len());
        entry.trail.clear();
        self.remove(segment, place);
        Some(lifted)
    }

    /// Gives the entry that was just added at `segment` the comments that it had before.
    fn restore(&mut self, segment: &str, lifted: &Lifted, place: &Place) {
        let position = self.position(segment).unwrap_or(self.length() - 1);
        let entry = self.entry_mut(position);
        entry.origin = lifted.entry.origin;
        let new_margin = place.child(&entry.lead).margin;
        let moved = |text: &str| reindented(text, &lifted.margin, &new_margin);
        let Entry { lead, value, trail, .. } = &lifted.entry;
        let value = value.text();
        // In a container that is on one line, only comments are worth keeping more lines for.
        if margin(&entry.lead).is_some() || has_comment(&value) {
            entry.value = Node::whole(moved(&value));
        }
        entry.lead.push_str(&moved(lead.trim_ascii_start()));
        if has_comment(trail) {
            trail.clone_into(&mut entry.trail);
        }
        self.end_line_comment(position, place);
    }
}

fn not_found(pointer: &Pointer) -> Error {
    Error::new(Code::NotFound, format!("there is no value at {pointer}"))
        .with_hint("check the path; a patch creates no parents, so add each one first")
}
