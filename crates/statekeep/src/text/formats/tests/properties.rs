//! Random edits to generated files, with `serde_json`'s values as the model.

use fastrand::Rng;
use serde_json::{Value, json};

use super::generate::{self, Typed, children};
use super::{FORMATS, Format, read};
use crate::text::json::{Absent, Pointer, Text};

const FILES: u64 = 1500;

fn value_of(text: &Text) -> Value {
    serde_json::from_str(&text.compact()).unwrap()
}

fn pointer(path: &[String]) -> Pointer {
    path.iter().cloned().collect()
}

fn at<'a>(value: &'a mut Value, path: &[String]) -> &'a mut Value {
    value.pointer_mut(&pointer(path).to_string()).unwrap()
}

/// Makes one random edit to both. Gives the place that it touched, and whether a value went there.
fn edit(rng: &mut Rng, format: Format, text: &mut Text, model: &mut Value) -> (Vec<String>, bool) {
    let (mut path, mut found) = (Vec::new(), &*model);
    while rng.u8(..5) > 0
        && let Some((step, child)) = rng.choice(children(found))
    {
        path.push(step);
        found = child;
    }
    let (new, length) = (generate::value(rng, format, 2), children(found).len());
    match (rng.u8(..5), at(model, &path)) {
        (0..3, Value::Object(members)) => {
            let key = generate::key(rng);
            path.push(key.clone());
            text.set(&pointer(&path), &new.to_string()).unwrap();
            (path, members.insert(key, new).is_some())
        }
        (0..2, Value::Array(items)) => {
            let index = rng.usize(..=length);
            text.insert(&pointer(&path).child(index.to_string()), &new.to_string()).unwrap();
            items.insert(index, new);
            (path, false)
        }
        (2, Value::Array(items)) if length > 1 => {
            let (from, to, list) = (rng.usize(..length), rng.usize(..length), pointer(&path));
            let patch = json!([{"op": "move", "from": format!("{list}/{from}"), "path": format!("{list}/{to}")}]);
            text.patch(&patch.to_string(), Absent::Fail).unwrap();
            let moved = items.remove(from);
            items.insert(to, moved);
            (path, false)
        }
        (1 | 3, _) if let Some((last, parent)) = path.split_last() => {
            text.remove(&pointer(&path)).unwrap();
            match at(model, parent) {
                Value::Array(items) => drop(items.remove(last.parse().unwrap())),
                parent => drop(parent.as_object_mut().unwrap().remove(last)),
            }
            (path, true)
        }
        (_, old) => {
            *old = if path.is_empty() { generate::object(rng, format, 2) } else { new };
            text.set(&pointer(&path), &old.to_string()).unwrap();
            (path, true)
        }
    }
}

/// Whether an array has tables and other values, which TOML's `[[headers]]` cannot say.
fn is_mixed(value: &Value) -> bool {
    let inside = children(value);
    let tables = inside.iter().filter(|(_, child)| child.is_object()).count();
    value.is_array() && (1..inside.len()).contains(&tables)
        || inside.iter().any(|it| is_mixed(it.1))
}

fn each_file(check: impl Fn(&mut Rng, Format, Typed, &str)) {
    for (format, seed) in FORMATS.into_iter().flat_map(|it| (0..FILES).map(move |seed| (it, seed)))
    {
        let rng = &mut Rng::with_seed(seed);
        let file = generate::file(rng, format);
        let context = format!("{format:?}, seed {seed}:\n{}\n", file.text);
        check(rng, format, file, &context);
    }
}

#[test]
fn a_file_reads_as_the_value_that_was_typed() {
    each_file(|_, format, file, context| {
        let text = read(format, &file.text);
        assert_eq!(value_of(&text), file.value, "{context}");
        assert_eq!(text.encode().unwrap(), file.text.as_bytes(), "{context}");
    });
}

#[test]
fn an_edit_gives_the_value_asked_for_and_keeps_every_other_comment() {
    each_file(|rng, format, file, context| {
        let (mut text, mut model) = (read(format, &file.text), file.value);
        let (path, is_replaced) = edit(rng, format, &mut text, &mut model);
        let context = format!("{context}at {path:?}, for {model}:\n");
        let is_shared = file.shared.iter().any(|it| it.starts_with(&path) || path.starts_with(it));
        let after = match text.encode() {
            Err(error) => {
                return assert!(
                    is_shared || format == Format::Toml && is_mixed(&model),
                    "{context}{error}"
                );
            }
            Ok(bytes) => String::from_utf8(bytes).unwrap(),
        };
        assert_eq!(value_of(&read(format, &after)), model, "{context}{after}");
        for (comment, owner) in file.comments {
            let may_go = is_replaced && owner.starts_with(&path);
            let count = after.matches(&comment).count();
            assert!(count == 1 || may_go && count == 0, "{context}{after}\n{count} of {comment}");
        }
        if file.text.contains("\r\n") {
            assert_eq!(
                after.matches('\n').count(),
                after.matches("\r\n").count(),
                "{context}{after}"
            );
        }
    });
}

#[test]
fn many_edits_are_saved_at_once() {
    each_file(|rng, format, file, context| {
        let (mut text, mut model) = (read(format, &file.text), file.value);
        let paths: Vec<_> = (0..5).map(|_| edit(rng, format, &mut text, &mut model).0).collect();
        match text.encode() {
            Ok(bytes) => {
                assert_eq!(value_of(&Text::decode_as(format, &bytes).unwrap()), model, "{context}")
            }
            Err(error) => {
                assert!(
                    !file.shared.is_empty() || format == Format::Toml && is_mixed(&model),
                    "{context}at {paths:?}, for {model}: {error}"
                )
            }
        }
    });
}

#[test]
fn a_new_file_reads_as_its_value() {
    each_file(|_, format, file, context| {
        let bytes = Text::new_as(format, &file.value.to_string()).unwrap().encode().expect(context);
        assert_eq!(value_of(&Text::decode_as(format, &bytes).unwrap()), file.value, "{context}");
    });
}
