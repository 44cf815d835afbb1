//! Random values, and the ways in which people might have typed them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::text::json::Pointer;

const KEYS: [&str; 8] = ["a", "b", "id", "name", "a/b", "~", "é\"", ""];

pub fn key(rng: &mut Rng) -> String {
    if rng.u8(..4) == 0 {
        format!("k{}", rng.u8(..40))
    } else {
        KEYS[rng.usize(..KEYS.len())].into()
    }
}

pub fn value(rng: &mut Rng, levels: u32) -> Value {
    let width = if rng.u8(..12) == 0 { 60 / (levels * levels).max(1) } else { rng.u32(..5) };
    match rng.u8(if levels == 0 { 0..4 } else { levels.min(4) as u8..9 }) {
        0 => json!([null, true, false])[rng.usize(..3)].clone(),
        1 | 2 => json!(rng.i8(-3..9)),
        3 => json!(["x", "//", "/*", "],", "\\", "😀\n"][rng.usize(..6)]),
        4 | 5 => (0..width).map(|_| value(rng, levels - 1)).collect(),
        _ => Value::Object(Map::from_iter((0..width).map(|_| (key(rng), value(rng, levels - 1))))),
    }
}

/// The path of a random value inside `value`.
pub fn path(rng: &mut Rng, value: &Value) -> Pointer {
    let (mut path, mut value) = (Pointer::root(), value);
    while rng.u8(..5) > 0 {
        let mut children: Vec<(String, &Value)> = match value {
            Value::Object(members) => members.iter().map(|(k, v)| (k.clone(), v)).collect(),
            Value::Array(items) => (0..).map(|at: usize| at.to_string()).zip(items).collect(),
            _ => Vec::new(),
        };
        if children.is_empty() {
            break;
        }
        let (segment, child) = children.swap_remove(rng.usize(..children.len()));
        (path, value) = (path.child(segment), child);
    }
    path
}

/// Types values with no sense of style. Every comment that it writes is different.
pub struct Typist<'a> {
    pub rng: &'a mut Rng,
    pub is_strict: bool,
    pub out: String,
}

impl Typist<'_> {
    pub fn write(&mut self, value: &Value) {
        self.trivia();
        match value {
            Value::Array(items) => self.list(['[', ']'], items.iter().map(|v| (None, v)).collect()),
            Value::Object(members) => {
                let mut children: Vec<_> = members.iter().map(|(k, v)| (Some(k), v)).collect();
                if !children.is_empty() && self.rng.u8(..8) == 0 {
                    children
                        .insert(0, (children[self.rng.usize(..children.len())].0, &Value::Null));
                }
                self.list(['{', '}'], children);
            }
            plain => self.out.push_str(&plain.to_string()),
        }
        self.trivia();
    }

    fn list(&mut self, [open, close]: [char; 2], children: Vec<(Option<&String>, &Value)>) {
        self.out.push(open);
        for (position, (key, value)) in children.iter().enumerate() {
            if let Some(key) = key {
                self.trivia();
                let letter = if self.rng.bool() { "a" } else { "\\u0061" };
                self.out.push_str(&json!(key).to_string().replace('a', letter));
                self.trivia();
                self.out.push(':');
            }
            self.write(value);
            if position + 1 < children.len() || (!self.is_strict && self.rng.u8(..4) == 0) {
                self.out.push(',');
            }
        }
        self.trivia();
        self.out.push(close);
    }

    fn trivia(&mut self) {
        while self.rng.u8(..5) < 2 {
            let mark = self.out.len();
            let piece = match self.rng.u8(..if self.is_strict { 4 } else { 7 }) {
                0 => " ".to_owned(),
                1 => "\n  ".to_owned(),
                2 => "\r\n\t".to_owned(),
                3 => "\n".to_owned(),
                4 => format!("// <{mark}> \"],*/\n"),
                5 => format!("/* <{mark}> // }} */"),
                _ => format!("/* <{mark}>\n */"),
            };
            self.out.push_str(&piece);
        }
    }
}
