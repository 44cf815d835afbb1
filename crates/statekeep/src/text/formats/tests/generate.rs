//! Random values, typed in each format with comments, anchors and no sense of style.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::Format;

const KEYS: [&str; 12] = ["a", "b", "c", "id", "name", "on", "x-y", "a.b", "é", "k 1", "7", "#"];
const STRINGS: [&str; 22] = [
    "x",
    "two words",
    "no",
    "1:30",
    "",
    " pad",
    "a: b",
    "# c",
    "it's",
    "\"",
    "\\",
    "a\nb\n",
    "a\nb",
    "\n",
    "😀",
    "\u{85}\u{7f}",
    "007",
    "2024-05-01",
    "[a]",
    "*x",
    "- y",
    "'''",
];

pub fn key(rng: &mut Rng) -> String {
    KEYS[rng.usize(..KEYS.len())].to_owned()
}

pub fn value(rng: &mut Rng, format: Format, levels: u8) -> Value {
    match rng.u8(..if levels == 0 { 4 } else { 9 }) {
        0 if format != Format::Toml && rng.bool() => Value::Null,
        0 => json!(rng.bool()),
        1 if rng.bool() => json!(rng.i8(..)),
        1 => json!([0.5, -1e21, 1.5e-9][rng.usize(..3)]),
        2 | 3 => json!(STRINGS[rng.usize(..STRINGS.len())]),
        4 => (0..rng.u8(..4)).map(|_| value(rng, format, levels - 1)).collect(),
        5 => (0..rng.u8(..4)).map(|_| object(rng, format, levels - 1)).collect(),
        _ => object(rng, format, levels - 1),
    }
}

pub fn object(rng: &mut Rng, format: Format, levels: u8) -> Value {
    (0..rng.u8(..5)).map(|_| (key(rng), value(rng, format, levels))).collect()
}

pub fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
        _ => Vec::new(),
    }
}

/// A file, and what is known of it.
pub struct Typed {
    pub text: String,
    pub value: Value,
    /// Each comment, which is unlike any other, and the path of the value that it is part of.
    pub comments: Vec<(String, Vec<String>)>,
    /// The paths of the values that an alias or a merge key ties to others.
    pub shared: Vec<Vec<String>>,
}

pub fn file(rng: &mut Rng, format: Format) -> Typed {
    let value = object(rng, format, 3);
    let file =
        Typed { text: String::new(), value: value.clone(), comments: vec![], shared: vec![] };
    let mut typist = Typist { rng, format, file, path: Vec::new(), anchors: Vec::new() };
    typist.lines_between(0);
    match format {
        Format::Toml => typist.section(&value, &[]),
        Format::Yaml if !children(&value).is_empty() => {
            typist.maybe(4, "---\n");
            typist.block(&value, 0, false);
            typist.aliases();
        }
        _ => {
            typist.flow(&value, 0);
            typist.end_line();
        }
    }
    typist.lines_between(0);
    let mut file = typist.file;
    match rng.u8(..8) {
        0 => file.text = file.text.replace('\n', "\r\n"),
        1 => drop(file.text.pop()),
        _ => {}
    }
    file
}

struct Typist<'a> {
    rng: &'a mut Rng,
    format: Format,
    file: Typed,
    path: Vec<String>,
    anchors: Vec<Value>,
}

impl Typist<'_> {
    fn put(&mut self, text: &str) {
        self.file.text.push_str(text);
    }

    fn maybe(&mut self, one_in: u8, text: &str) -> bool {
        let happens = self.rng.u8(..one_in) == 0;
        self.put(if happens { text } else { "" });
        happens
    }

    fn within(&mut self, step: &str, write: impl FnOnce(&mut Self)) {
        self.path.push(step.to_owned());
        write(self);
        self.path.pop();
    }

    fn comment(&mut self) {
        let mark = format!("<{}>", self.file.comments.len());
        let start = if self.format == Format::Json5 { "//" } else { "#" };
        self.put(&format!("{start} {mark} \"], x: '"));
        self.file.comments.push((mark, self.path.clone()));
    }

    fn end_line(&mut self) {
        if self.maybe(3, "  ") {
            self.comment();
        }
        self.put("\n");
    }

    fn lines_between(&mut self, column: usize) {
        self.maybe(5, "\n");
        if self.maybe(4, &" ".repeat(column)) {
            self.comment();
            self.put("\n");
            self.maybe(5, "\n");
        }
    }

    fn key(&mut self, key: &str) {
        let is_bare = key.chars().all(|it| it.is_ascii_alphabetic()) && self.rng.u8(..5) > 0;
        if is_bare { self.put(key) } else { self.string(key) }
    }

    fn string(&mut self, text: &str) {
        let is_simple = !text.contains(|it: char| it.is_control() || "'\\".contains(it));
        if is_simple && self.rng.bool() {
            return self.put(&format!("'{text}'"));
        }
        self.put(
            &json!(text).to_string().replace('\u{85}', "\\u0085").replace('\u{7f}', "\\u007f"),
        );
    }

    /// A scalar, or a collection between brackets, whose further lines start at `column`.
    fn flow(&mut self, value: &Value, column: usize) {
        let [open, close] = match value {
            Value::Object(_) => ["{", "}"],
            Value::Array(_) => ["[", "]"],
            Value::String(text) if self.format == Format::Yaml && text.starts_with(['x', 't']) => {
                return self.put(text);
            }
            Value::String(text) => return self.string(text),
            plain => return self.put(&plain.to_string()),
        };
        let (is_broken, entries) = (self.rng.u8(..3) == 0, children(value));
        self.put(open);
        if is_broken {
            self.end_line();
        }
        for (position, (key, child)) in entries.iter().enumerate() {
            if is_broken {
                self.lines_between(column + 2);
                self.put(&" ".repeat(column + 2));
            }
            self.maybe(2, " ");
            self.within(key, |typist| {
                if value.is_object() {
                    typist.key(key);
                    typist.put(if typist.format == Format::Toml { " = " } else { ": " });
                }
                typist.flow(child, column + 2);
                typist.maybe(6, " ");
                typist.maybe(if position + 1 < entries.len() { 1 } else { 3 }, ",");
                if is_broken {
                    typist.end_line();
                }
            });
        }
        if is_broken {
            self.lines_between(column + 2);
            self.put(&" ".repeat(column + 1));
        }
        self.put(close);
    }

    /// A YAML block collection. If `is_compact`, its first entry follows a dash.
    fn block(&mut self, value: &Value, column: usize, is_compact: bool) {
        for (position, (key, child)) in children(value).iter().enumerate() {
            if position > 0 || !is_compact {
                self.lines_between(column);
                self.put(&" ".repeat(column));
            }
            if value.is_object() {
                self.key(key);
            }
            self.put(if value.is_object() { ":" } else { "-" });
            self.within(key, |typist| typist.block_value(child, column, value.is_array()));
        }
    }

    fn block_value(&mut self, value: &Value, column: usize, is_item: bool) {
        let has_anchor = self.maybe(16, &format!(" &a{}", self.anchors.len()));
        if has_anchor {
            self.anchors.push(value.clone());
            self.file.shared.push(self.path.clone());
        }
        match value {
            _ if !children(value).is_empty() && self.rng.u8(..4) > 0 => {
                if is_item && !has_anchor && self.maybe(2, " ") {
                    return self.block(value, column + 2, true);
                }
                self.end_line();
                let step = self.rng.usize(usize::from(is_item || value.is_object())..5);
                return self.block(value, column + step, false);
            }
            Value::String(text) if text == "a\nb\n" && self.maybe(2, " |") => {
                self.end_line();
                return self.put(&format!("{0:1$}a\n{0:1$}b\n", "", column + 2));
            }
            Value::Null if self.rng.bool() => {}
            _ => {
                self.put(" ");
                self.maybe(6, "  ");
                self.flow(value, column);
            }
        }
        self.end_line();
    }

    /// Adds a use of each anchor to the root.
    fn aliases(&mut self) {
        for (number, mut value) in std::mem::take(&mut self.anchors).into_iter().enumerate() {
            let key = format!("use{number}");
            if value.is_object() && self.maybe(2, &format!("{key}:\n  <<: *a{number}\n  own: 1\n"))
            {
                value["own"] = json!(1);
                self.file.shared.push(vec![key.clone()]);
            } else {
                self.put(&format!("{key}: *a{number}\n"));
            }
            self.file.value[key] = value;
        }
    }

    /// The pairs and the sections of the TOML table whose header was just written.
    fn section(&mut self, value: &Value, header: &[String]) {
        let are_tables = |it: &Value| {
            it.is_object() || it[0].is_object() && children(it).iter().all(|it| it.1.is_object())
        };
        let members = value.as_object().map_or(Map::new(), Map::clone);
        let (tables, pairs): (Vec<_>, Vec<_>) =
            members.iter().partition(|(_, it)| are_tables(it) && self.rng.u8(..3) > 0);
        pairs.into_iter().for_each(|(key, it)| self.pair(std::slice::from_ref(key), it));
        for (key, child) in tables {
            let header = [header, std::slice::from_ref(key)].concat();
            self.within(key, |typist| match child {
                Value::Array(items) => (0..).zip(items).for_each(|(at, item): (usize, _)| {
                    typist.within(&at.to_string(), |typist| typist.headed(item, &header, 2));
                }),
                _ => typist.headed(child, &header, 1),
            });
        }
    }

    fn headed(&mut self, value: &Value, header: &[String], brackets: usize) {
        self.lines_between(0);
        let members = children(value);
        // A table that only the header of its child names.
        if let ([(key, only @ Value::Object(_))], 1) = (&members[..], brackets) {
            let header = [header, std::slice::from_ref(key)].concat();
            return self.within(key, |typist| typist.headed(only, &header, 1));
        }
        self.put(&"[".repeat(brackets));
        self.dotted(header);
        self.put(&"]".repeat(brackets));
        self.end_line();
        self.section(value, header);
    }

    fn pair(&mut self, keys: &[String], value: &Value) {
        let last = &keys[keys.len() - 1];
        if value.is_object() && !children(value).is_empty() && self.rng.bool() {
            return self.within(last, |typist| {
                for (key, child) in children(value) {
                    typist.pair(&[keys, &[key]].concat(), child);
                }
            });
        }
        self.lines_between(0);
        self.maybe(6, "\t");
        self.dotted(keys);
        if !self.maybe(4, "=") {
            self.put(" = ");
        }
        self.within(last, |typist| {
            typist.flow(value, 0);
            typist.end_line();
        });
    }

    fn dotted(&mut self, keys: &[String]) {
        for (position, key) in keys.iter().enumerate() {
            self.put(if position > 0 { "." } else { "" });
            self.key(key);
        }
    }
}
