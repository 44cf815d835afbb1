//! Random edits of random text, against a model and against another parser.

use std::ops::Range;

use fastrand::Rng;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::{Value, json};

use super::generate::{self, Typist};
use super::{at, text, written};
use crate::text::json::strict::{Stop, scan_value};
use crate::text::json::{Absent, Pointer, Text, canonical, from_slice, normalize_bytes, strict};

const SEEDS: Range<u64> = 0..400;

fn typed(rng: &mut Rng, value: &Value, is_strict: bool) -> String {
    let mut typist = Typist { rng, is_strict, out: String::new() };
    typist.write(value);
    typist.out
}

fn oracle(source: &str) -> ast::Value<'_> {
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = parse_to_ast(source, &CollectOptions::default(), &options);
    parsed.unwrap_or_else(|error| panic!("{error} in:\n{source}")).value.unwrap()
}

/// Where the oracle finds the value at `path`.
fn range_of(source: &str, path: &Pointer) -> Range<usize> {
    let root = oracle(source);
    let found = path.segments().iter().fold(&root, |value, segment| match value {
        ast::Value::Object(object) => {
            &object.properties.iter().rfind(|member| member.name.as_str() == segment).unwrap().value
        }
        array => &array.as_array().unwrap().elements[segment.parse::<usize>().unwrap()],
    });
    found.start()..found.end()
}

fn comment_marks(source: &str) -> Vec<&str> {
    let mut marks: Vec<_> = source.split('<').skip(1).filter_map(|s| s.split('>').next()).collect();
    marks.sort_unstable();
    marks
}

fn take(model: &mut Value, path: &Pointer) -> Value {
    let (parent, segment) = path.split_last().unwrap();
    match model.pointer_mut(&parent.to_string()).unwrap() {
        Value::Array(items) => items.remove(segment.parse().unwrap()),
        object => object.as_object_mut().unwrap().remove(segment).unwrap(),
    }
}

/// Adds `value` to the container at `parent`, and gives its path.
fn add(rng: &mut Rng, model: &mut Value, parent: &Pointer, value: Value) -> Option<Pointer> {
    match model.pointer_mut(&parent.to_string())? {
        Value::Array(items) => {
            let index = rng.usize(..=items.len());
            items.insert(index, value);
            Some(parent.child(index.to_string()))
        }
        Value::Object(members) => {
            let key = std::iter::repeat_with(|| generate::key(rng))
                .take(9)
                .find(|k| !members.contains_key(k))?;
            members.insert(key.clone(), value);
            Some(parent.child(key))
        }
        _ => None,
    }
}

/// What an edit may have touched.
struct Extent {
    inside: Pointer,
    keeps_comments: bool,
}

fn edit_both(rng: &mut Rng, document: &mut Text, model: &mut Value) -> Option<Extent> {
    let (path, new) = (generate::path(rng, model), generate::value(rng, 2));
    let old = model.pointer_mut(&path.to_string()).unwrap();
    let (inside, keeps_comments) = match rng.u8(..7) {
        0 => {
            assert_eq!(document.set(&path, &new.to_string()).unwrap(), *old != new);
            *old = new;
            (path, false)
        }
        1 | 2 => {
            document.insert(&add(rng, model, &path, new.clone())?, &new.to_string()).unwrap();
            (path, true)
        }
        3 => {
            let (parent, _) = path.split_last()?;
            take(model, &path);
            assert!(document.remove(&path).unwrap());
            (parent, false)
        }
        4 => {
            let items = old.as_array_mut()?;
            items.extend(std::iter::repeat_n(new, rng.usize(..3)));
            rng.shuffle(items);
            document.set(&path, &old.to_string()).unwrap();
            (path, true)
        }
        5 => {
            let before = old.to_string();
            for _ in 0..3 {
                let (inner, new) = (generate::path(rng, old), generate::value(rng, 1));
                if add(rng, old, &inner, new).is_none() && !inner.is_root() {
                    take(old, &inner);
                }
            }
            document.apply_difference(&path, &before, &old.to_string(), None).unwrap();
            (path, false)
        }
        _ => {
            path.split_last()?;
            let mut moved = model.clone();
            let value = take(&mut moved, &path);
            let parent = generate::path(rng, &moved);
            let to = add(rng, &mut moved, &parent, value).filter(|to| !to.starts_with(&path))?;
            let patch = json!([{"op": "move", "from": path, "path": to}]);
            document.patch(&patch.to_string(), Absent::Fail).unwrap();
            *model = moved;
            (Pointer::root(), false)
        }
    };
    Some(Extent { inside, keeps_comments })
}

#[test]
fn random_edits_give_the_value_of_the_model_and_leave_the_rest_of_the_text() {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (mut model, is_strict) = (generate::value(rng, 3), rng.u8(..4) == 0);
        let mut before = typed(rng, &model, is_strict);
        let mut document = text(&before);
        assert_eq!(written(&document), before);
        for _ in 0..12 {
            let Some(extent) = edit_both(rng, &mut document, &mut model) else { continue };
            let after = written(&document);
            let context =
                format!("seed {seed}, at {}, from:\n{before}\nto:\n{after}", extent.inside);

            assert_eq!(Value::from(oracle(&after)), model, "{context}");
            assert_eq!(
                from_slice::<Value>(document.compact().as_bytes()).unwrap(),
                model,
                "{context}"
            );
            let path = generate::path(rng, &model);
            let found = from_slice::<Value>(document.get(&path).unwrap().as_bytes()).unwrap();
            assert_eq!(Some(&found), model.pointer(&path.to_string()), "{context}");

            let Range { start, end } = range_of(&before, &extent.inside);
            assert!(
                after.starts_with(&before[..start]) && after.ends_with(&before[end..]),
                "{context}"
            );
            assert!(
                !extent.keeps_comments || comment_marks(&before) == comment_marks(&after),
                "{context}"
            );
            assert!(!is_strict || serde_json::from_str::<Value>(&after).is_ok(), "{context}");

            if rng.u8(..4) == 0 {
                document = text(&after);
            }
            before = after;
        }
    }
}

#[test]
fn unknown_keys_stay_with_their_own_array_item() {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let key = ["id", "name", "host"][rng.usize(..3)];
        let known =
            |item: &Value| json!({key: item[key], "count": item["count"], "on": item["on"]});
        let all_known = |items: &[Value]| items.iter().map(known).collect::<Value>().to_string();
        let item = |n: u8| json!({key: format!("item {n}"), "count": n % 3, "on": n.is_multiple_of(2), "extra": n});
        let mut items: Vec<Value> = (0..rng.u8(1..12)).map(item).collect();
        let (source, before) = (typed(rng, &json!(items), false), all_known(&items));

        items.retain(|_| rng.u8(..4) > 0);
        items.iter_mut().filter(|_| rng.bool()).for_each(|item| item["count"] = json!(7));
        if rng.bool() {
            rng.shuffle(&mut items);
        }
        // Nothing tells a new item from a changed one in the same place, unless a key identifies it.
        if key != "host" {
            items.insert(rng.usize(..=items.len()), json!({key: "new", "count": 9, "on": null}));
        }

        let mut document = text(&source);
        document.apply_difference(&at(""), &before, &all_known(&items), None).unwrap();
        assert_eq!(Value::from(oracle(&written(&document))), json!(items), "seed {seed}");
    }
}

#[test]
fn garbled_bytes_are_judged_as_serde_json_judges_them_and_never_panic() {
    for seed in 0..SEEDS.end * 5 {
        let rng = &mut Rng::with_seed(seed);
        let (value, is_strict) = (generate::value(rng, 2), rng.bool());
        let mut bytes = typed(rng, &value, is_strict).into_bytes();
        let position = rng.usize(..bytes.len());
        bytes[position] = *rng.choice(b"\"\\/*,:[]{}0-. \n\0\xff\xe2").unwrap();

        let scanned = scan_value(&bytes, 0);
        let is_whole = scanned == Ok(bytes.trim_ascii_end().len());
        assert_eq!(is_whole, serde_json::from_slice::<Value>(&bytes).is_ok(), "seed {seed}");
        if let Err(Stop::Invalid(offset)) = scanned {
            assert_eq!(scan_value(&bytes[..offset], 0), Err(Stop::Incomplete), "seed {seed}");
        }
        if let Ok(json) = normalize_bytes(&bytes) {
            let source = String::from_utf8(bytes.clone()).unwrap();
            assert_eq!(from_slice::<Value>(json.as_bytes()).unwrap(), Value::from(oracle(&source)));
        }
        canonical(&bytes, &mut Vec::new());
        strict::find(&bytes, &generate::path(rng, &value));
    }
}
