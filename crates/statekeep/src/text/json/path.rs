//! A path as people type it, which is read against the data.
//!
//! A key may hold dots and brackets, so `editor.fontSize` is one key in one file and two in the
//! next. A JSON Pointer needs no data, and is exact.

use std::fmt;
use std::ops::Range;

use super::pointer::{Pointer, index_of, too_deep};
use super::string::{quote, spells, string_of};
use super::value::Kind;
use super::walk::{find_bytes, item_bytes, member_bytes, skip_string};
use super::{MAX_DEPTH, Text, strict};
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct KeyPath {
    /// The reading in which each step is a key or an index of its own.
    plain: Pointer,
    /// `None` for a JSON Pointer.
    dotted: Option<Dotted>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Dotted {
    text: String,
    /// Where in the text each of the plain reading's steps is, with its brackets.
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Step {
    span: Range<usize>,
    form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Name,
    /// `[0]` or `[-]`.
    Index,
    /// `["a.b"]` or `['a.b']`.
    Quoted,
}

/// The value that a path is read against: a stored text, and defaults under it.
#[derive(Clone, Copy)]
pub(crate) struct Data<'a> {
    pub text: Option<&'a Text>,
    pub defaults: Option<&'a str>,
}

/// Where a write goes.
pub(crate) struct Destination {
    pub pointer: Pointer,
    /// The positions in `pointer` of the steps into lists that do not exist yet.
    new_lists: Vec<usize>,
    /// What else the path could well have meant.
    pub other_reading: Option<String>,
}

impl KeyPath {
    /// Reads a JSON Pointer, or a dotted path if `text` does not start with `/`.
    pub fn parse(text: &str) -> Result<KeyPath> {
        if text.is_empty() || text.starts_with('/') {
            return Pointer::parse(text).map(KeyPath::from);
        }
        let (mut steps, mut keys, mut start) = (Vec::new(), Vec::new(), 0);
        loop {
            let (name_end, brackets) = name_and_brackets(text, start);
            if name_end > start {
                steps.push(Step { span: start..name_end, form: Form::Name });
                keys.push(text[start..name_end].to_owned());
            } else if brackets.is_empty() {
                return Err(Error::invalid(format!("the path {text:?} has an empty key"))
                    .with_hint(
                        "put a key that starts or ends with a dot in brackets: `a[\".env\"]`",
                    ));
            }
            for (step, key) in brackets {
                steps.push(step);
                keys.push(key);
            }
            if steps.len() > MAX_DEPTH {
                return Err(too_deep());
            }
            start = steps[steps.len() - 1].span.end + 1;
            if start > text.len() {
                let dotted = Some(Dotted { text: text.to_owned(), steps });
                return Ok(KeyPath { plain: keys.into_iter().collect(), dotted });
            }
        }
    }

    pub fn plain(&self) -> &Pointer {
        &self.plain
    }

    /// The plain reading, if it holds wherever the data has a value there.
    pub fn preferred(&self) -> Option<&Pointer> {
        let mut steps = self.dotted.iter().flat_map(|dotted| &dotted.steps);
        steps.all(|step| step.form == Form::Name).then_some(&self.plain)
    }

    /// The path's spelling, unless it has only one reading.
    fn open_to_readings(&self) -> Option<&Dotted> {
        let dotted = self.dotted.as_ref()?;
        (dotted.steps.len() > 1 || dotted.steps[0].form != Form::Name).then_some(dotted)
    }

    /// A text that some key on the way to the value has, in every reading, and whether it is sure
    /// to start and to end that key.
    pub fn part_of_a_key(&self) -> Option<(&str, [bool; 2])> {
        // A step that could be an array's index need not appear as a key.
        let is_key = |step: &str| !step.bytes().all(|byte| byte.is_ascii_digit());
        let steps = self.plain.segments();
        let Some(dotted) = self.open_to_readings() else {
            return Some((steps.iter().rfind(|step| is_key(step))?, [true, true]));
        };
        let is_name = |at: &usize| dotted.steps[*at].form == Form::Name && is_key(&steps[*at]);
        let at = (0..steps.len()).rfind(is_name)?;
        Some((&steps[at], [at == 0, at + 1 == steps.len()]))
    }

    /// Whether some reading starts with this key, which has its quotes.
    pub fn may_start_with(&self, key: &[u8]) -> bool {
        let Some(own_key) = self.plain.segments().first() else { return true };
        match self.open_to_readings() {
            Some(dotted) => {
                dotted.readings(0, own_key).any(|(text, _)| spells(key, text.as_bytes()))
            }
            None => spells(key, own_key.as_bytes()),
        }
    }

    /// The value in a record of strict JSON. Each object on the way is stepped through once.
    pub fn find<'a>(&self, record: &'a [u8]) -> Option<&'a [u8]> {
        let Some(dotted) = self.open_to_readings() else { return find_bytes(record, &self.plain) };
        let (mut value, mut at) = (record, 0);
        while let Some(own_key) = self.plain.segments().get(at) {
            if Kind::of(value) == Kind::Array {
                (value, at) = (item_bytes(value).nth(index_of(own_key)?)?, at + 1);
                continue;
            }
            let (mut best, mut tried) = (None, usize::MAX);
            for (key, member) in member_bytes(value) {
                // Of repeated keys the last counts, so the best reading so far is tried again.
                let mut readings = dotted.readings(at, own_key).take(tried).enumerate();
                if let Some((rank, (_, next))) =
                    readings.find(|(_, (text, _))| spells(key, text.as_bytes()))
                {
                    (best, tried) = (Some((member, next)), rank + 1);
                }
            }
            (value, at) = best?;
        }
        Some(value)
    }

    /// The place that the path means in `data`, which may hold nothing there.
    pub fn pointer_in(&self, data: Data) -> Pointer {
        let (found, at, _) = self.follow(data);
        found.segments().iter().chain(&self.plain.segments()[at..]).cloned().collect()
    }

    /// As `pointer_in`, for a write. What is missing takes the shape of what is around it.
    pub fn destination_in(&self, data: Data) -> Destination {
        let (mut pointer, mut at, passed_over) = self.follow(data);
        let (keys, mut other_reading) = (self.plain.segments(), passed_over);
        let mut new_lists = Vec::new();
        let Some(dotted) = &self.dotted else {
            let parent = self.plain.split_last().filter(|(_, last)| *last == "-");
            let missing = parent.filter(|(parent, _)| data.kind(parent).is_none());
            other_reading = missing.map(|(parent, _)| format!("a list at {parent}"));
            return Destination { pointer: self.plain.clone(), new_lists, other_reading };
        };
        let enters_list = |at: usize| match dotted.steps[at].form {
            Form::Name => keys[at] == "-",
            form => form == Form::Index,
        };
        let is_name = |at: &usize| dotted.steps[*at].form == Form::Name && !enters_list(*at);
        let names = (at..keys.len()).take_while(is_name).count();
        let mut parent = if at < keys.len() { data.kind(&pointer) } else { None };
        if parent == Some(Kind::Object) && names > 1 {
            let names = &keys[at..at + names];
            let dotted_keys = data.dotted_keys(&pointer);
            if let Some(length) = flat_length(data, &pointer, &dotted_keys, names) {
                (pointer, at, parent) =
                    (pointer.child(names[..length].join(".")), at + length, None);
            } else if !dotted_keys.is_empty() {
                other_reading.get_or_insert(format!("the key {}", pointer.child(names.join("."))));
            }
        }
        for (at, key) in keys.iter().enumerate().skip(at) {
            if matches!(parent.take(), None | Some(Kind::Null)) && enters_list(at) {
                new_lists.push(pointer.segments().len());
            }
            pointer = pointer.child(key);
        }
        Destination { pointer, new_lists, other_reading }
    }

    /// Goes as far as the data does. Gives that place, how many steps led there, and a dotted key
    /// that a shorter one won against.
    fn follow(&self, data: Data) -> (Pointer, usize, Option<String>) {
        let (mut pointer, mut at, mut passed_over) = (Pointer::root(), 0, None);
        let Some(dotted) = &self.dotted else { return (pointer, at, None) };
        while let Some(own_key) = self.plain.segments().get(at) {
            let places = dotted.readings(at, own_key).map(|(key, next)| (pointer.child(key), next));
            let mut found = places.filter(|(place, _)| data.kind(place).is_some());
            let Some((place, next)) = found.next() else { break };
            if let Some((other, _)) =
                found.find(|(_, end)| *end == dotted.steps.len() && *end > next)
            {
                passed_over = Some(format!("the key {other}"));
            }
            drop(found);
            (pointer, at) = (place, next);
        }
        (pointer, at, passed_over)
    }
}

impl Dotted {
    /// The keys that the path may go on with at step `at`, the best first, each with the step after
    /// it: the text up to the next dot, then each run of steps from the longest down.
    fn readings<'a>(
        &'a self,
        at: usize,
        own_key: &'a str,
    ) -> impl Iterator<Item = (&'a str, usize)> {
        let steps = &self.steps;
        let follows_dot = move |at: usize| at == 0 || steps[at].span.start > steps[at - 1].span.end;
        let to_dot = (at + 1..steps.len()).find(|at| follows_dot(*at)).unwrap_or(steps.len());
        let others = (at + 1..=steps.len()).rev().filter(move |end| *end != to_dot);
        let ends = std::iter::once(to_dot).chain(others).filter(move |_| follows_dot(at));
        ends.map(move |end| (&self.text[steps[at].span.start..steps[end - 1].span.end], end))
            .chain((steps[at].form != Form::Name).then_some((own_key, at + 1)))
    }
}

/// How many of `names` make up a new key, if the object at `parent` has keys that start alike.
///
/// That is all of them, unless such a key shows where it ends: beside `orca-2.5`, which has a
/// `window`, the path `orca-2.6.window` is a key of two steps and its member.
fn flat_length(data: Data, parent: &Pointer, keys: &[String], names: &[String]) -> Option<usize> {
    let start = format!("{}.", names[0]);
    let mut alike = keys.iter().filter(|key| key.starts_with(&start)).peekable();
    alike.peek()?;
    let shown = alike.find_map(|key| {
        let length = key.split('.').count();
        data.kind(&parent.child(key).child(names.get(length)?)).map(|_| length)
    });
    Some(shown.unwrap_or(names.len()))
}

/// The end of the name at `start`, and the brackets between it and the next dot, with their keys.
/// Brackets that hold anything else, or that more text follows, are part of the name.
fn name_and_brackets(text: &str, start: usize) -> (usize, Vec<(Step, String)>) {
    let mut at = start;
    loop {
        let name_end = text[at..].find(['.', '[']).map_or(text.len(), |length| at + length);
        let mut brackets = Vec::new();
        at = name_end;
        while let Some((form, key, length)) = bracket(&text[at..]) {
            brackets.push((Step { span: at..at + length, form }, key));
            at += length;
        }
        match text.as_bytes().get(at) {
            None | Some(b'.') => return (name_end, brackets),
            Some(_) if brackets.is_empty() => at += 1,
            Some(_) => {}
        }
    }
}

/// The form, key and length of the bracket with which `text` starts.
fn bracket(text: &str) -> Option<(Form, String, usize)> {
    let inside = text.strip_prefix('[')?;
    let (form, key, length) = match inside.as_bytes().first()? {
        b'"' => {
            let quoted = inside.as_bytes().get(..skip_string(inside.as_bytes(), 0))?;
            strict::scan_value(quoted, 0).ok()?;
            (Form::Quoted, string_of(quoted)?.into_owned(), quoted.len())
        }
        b'\'' => {
            let (key, _) = inside[1..].split_once('\'')?;
            (Form::Quoted, key.to_owned(), key.len() + 2)
        }
        _ => {
            let length = inside.find(|c: char| !c.is_ascii_digit() && c != '-')?;
            (Form::Index, inside[..length].to_owned(), length)
        }
    };
    let is_valid = form == Form::Quoted || key == "-" || key.parse::<i64>().is_ok();
    (is_valid && inside[length..].starts_with(']')).then_some((form, key, length + 2))
}

impl Data<'_> {
    /// The defaults' value at `pointer`, unless a stored value that is no object hides it.
    fn default_at(&self, pointer: &Pointer) -> Option<&str> {
        let default = super::find(self.defaults?, pointer)?;
        let mut above = Pointer::root();
        for step in pointer.segments() {
            let is_object = || super::find(self.defaults?, &above).map(|it| it.starts_with('{'));
            match self.text.and_then(|text| text.kind(&above)) {
                None => break,
                Some(Kind::Object) if is_object() == Some(true) => above = above.child(step),
                Some(_) => return None,
            }
        }
        Some(default)
    }

    fn kind(&self, pointer: &Pointer) -> Option<Kind> {
        let default = || self.default_at(pointer).map(|json| Kind::of(json.as_bytes()));
        self.text.and_then(|text| text.kind(pointer)).or_else(default)
    }

    fn dotted_keys(&self, object: &Pointer) -> Vec<String> {
        let mut keys = self.text.map(|text| text.dotted_keys(object)).unwrap_or_default();
        let defaults = self.default_at(object).map(super::members).unwrap_or_default();
        keys.extend(defaults.into_iter().map(|(key, _)| key.into_owned()));
        keys.retain(|key| key.trim_matches('.').contains('.'));
        keys
    }
}

impl Destination {
    pub fn creates_list(&self) -> bool {
        !self.new_lists.is_empty()
    }

    /// What to store, and where, so that `json` stands at the destination.
    pub fn assignment(&self, json: &str) -> Result<(Pointer, String)> {
        let steps = self.pointer.segments();
        let above = |depth: usize| steps[..depth].iter().cloned().collect::<Pointer>();
        let first = self.new_lists.first().copied().unwrap_or(steps.len());
        let mut json = json.to_owned();
        for (depth, step) in steps.iter().enumerate().skip(first).rev() {
            json = match (self.new_lists.contains(&depth), step.as_str()) {
                (false, _) => format!("{{{}:{json}}}", quote(step)),
                (true, "-" | "0") => format!("[{json}]"),
                (true, _) => {
                    let list = above(depth).to_string();
                    return Err(Error::invalid(format!(
                        "there is no list at {list:?}, so no [{step}]"
                    ))
                    .with_hint(
                        "start the list with `[0]` or `-`, or put a key in quotes: `[\"7\"]`",
                    ));
                }
            };
        }
        Ok((above(first), json))
    }
}

impl From<Pointer> for KeyPath {
    fn from(plain: Pointer) -> KeyPath {
        KeyPath { plain, dotted: None }
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.dotted {
            Some(dotted) => f.write_str(&dotted.text),
            None => self.plain.fmt(f),
        }
    }
}
