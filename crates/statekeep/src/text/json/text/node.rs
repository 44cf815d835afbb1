//! One value of a document: a span of text, until an edit opens it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::container::{Body, Container};
use super::trivia::margin;
use crate::platform::mutex::Mutex;
use crate::text::json::value::Kind;
use crate::text::json::walk::{children, locate, skip_trivia};

/// Below this size, stepping through a container again is cheaper than remembering its spans.
const REMEMBERED_BYTES: usize = 512;

/// An edit takes over the spans of a container with more entries, where it would else copy them.
const MAX_COPIED_SLOTS: usize = 1 << 20;

#[derive(Clone)]
pub(super) enum Node {
    Written { source: Arc<SourceText>, range: Range<usize> },
    Opened(Container),
}

/// Checked text that never changes, and is far shorter than 4 GiB.
pub(super) struct SourceText {
    pub text: String,
    /// The spans of the large containers that anyone has looked into, by where they start.
    bodies: Mutex<HashMap<usize, Arc<Body>>>,
}

impl Node {
    pub fn whole(text: String) -> Node {
        let range = 0..text.len();
        Node::within(text, range)
    }

    pub fn within(text: String, range: Range<usize>) -> Node {
        Node::Written { source: Arc::new(SourceText { text, bodies: Mutex::default() }), range }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Node::Written { source, range } => Kind::of(&source.text.as_bytes()[range.start..]),
            Node::Opened(container) if container.is_object() => Kind::Object,
            Node::Opened(_) => Kind::Array,
        }
    }

    pub fn is_array(&self) -> bool {
        self.kind() == Kind::Array
    }

    /// The number of items, or 0 for anything but an array.
    pub fn length(&self) -> usize {
        match self {
            _ if !self.is_array() => 0,
            Node::Written { source, range } if range.len() < REMEMBERED_BYTES => {
                children(source.text[range.clone()].as_bytes()).count()
            }
            _ => self.container().length(),
        }
    }

    /// Whether the first child shares a line with the bracket. `None` if there is no child.
    pub fn is_inline(&self) -> Option<bool> {
        match self {
            Node::Written { source, range } => {
                let inside = source.text[range.clone()].strip_prefix(['{', '['])?;
                let (lead, rest) = inside.split_at(skip_trivia(inside.as_bytes(), 0));
                (rest.len() > 1).then(|| margin(lead).is_none())
            }
            Node::Opened(container) => Some(margin(container.lead(container.first()?)).is_none()),
        }
    }

    pub fn child(&self, segment: &String) -> Option<Node> {
        match self {
            Node::Written { source, range } if range.len() < REMEMBERED_BYTES => {
                let bytes = source.text[range.clone()].as_bytes();
                let inner = locate(bytes, std::slice::from_ref(segment))?;
                let range = range.start + inner.start..range.start + inner.end;
                Some(Node::Written { source: source.clone(), range })
            }
            _ if matches!(self.kind(), Kind::Object | Kind::Array) => {
                let container = self.container();
                Some(container.value(container.position(segment)?))
            }
            _ => None,
        }
    }

    /// Makes this object or array editable.
    pub fn open(&mut self) -> &mut Container {
        match self {
            Node::Opened(container) => container,
            Node::Written { range, .. } => {
                let (start, container) = (range.start, self.container());
                if container.length() > MAX_COPIED_SLOTS {
                    container.source.bodies.lock().remove(&start);
                }
                *self = Node::Opened(container);
                self.open()
            }
        }
    }

    pub fn container(&self) -> Container {
        match self {
            Node::Opened(container) => container.clone(),
            Node::Written { source, range } => {
                let parse = || Arc::new(Body::parse(&source.text, range.start));
                let body = match range.len() {
                    ..REMEMBERED_BYTES => parse(),
                    _ => source.bodies.lock().entry(range.start).or_insert_with(parse).clone(),
                };
                Container { source: source.clone(), body }
            }
        }
    }

    /// The text, if no edit has opened it.
    pub fn written(&self) -> Option<&str> {
        match self {
            Node::Written { source, range } => Some(&source.text[range.clone()]),
            Node::Opened(_) => None,
        }
    }

    pub fn text(&self) -> Cow<'_, str> {
        self.written().map(Cow::Borrowed).unwrap_or_else(|| {
            let mut text = String::new();
            self.write(&mut text);
            Cow::Owned(text)
        })
    }

    pub fn write(&self, out: &mut String) {
        match self {
            Node::Written { source, range } => out.push_str(&source.text[range.clone()]),
            Node::Opened(container) => container.write(out),
        }
    }

    /// The text that this came from.
    pub fn source(&self) -> &Arc<SourceText> {
        let (Node::Written { source, .. } | Node::Opened(Container { source, .. })) = self;
        source
    }
}
