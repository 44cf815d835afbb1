use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::document::{self, Base, Syntax};
use super::log::{self, Line};
use super::value::{self, Rules, Versions};
use super::{Side, merge_lines};
use crate::text::Format;
use crate::text::json::Pointer;

const FREE: Rules = Rules { key: None, allows: &|_| true, choose: &|_| Side::Theirs };

fn values(rules: &Rules, all: [&Value; 3]) -> (Value, Vec<String>) {
    let all = all.map(Value::to_string);
    let [base, mine, theirs] = all.each_ref().map(|json| Some(json.as_str()));
    let (json, clashes) = value::merge(Versions { base, mine, theirs }, rules);
    (json.parse().unwrap(), clashes.into_iter().map(|clash| clash.path).collect())
}

#[test]
fn values_merge_by_path_key_and_item() {
    let item = |id: &str, n: u8| json!({"id": id, "n": n});
    for (base, mine, theirs, merged, clashes) in [
        (
            json!({"a": 1, "b": 1}),
            json!({"a": 2, "b": 1}),
            json!({"a": 1}),
            json!({"a": 2}),
            &[][..],
        ),
        (json!({"a": 1}), json!({"a": 2}), json!({"a": 3}), json!({"a": 3}), &["/a"]),
        (json!({"a": 1}), json!({"a": 2}), json!({}), json!({}), &["/a"]),
        (
            json!({}),
            json!({"a": {"x": 1}}),
            json!({"a": {"y": 1}}),
            json!({"a": {"x": 1, "y": 1}}),
            &[],
        ),
        (
            json!([1, 2, 3]),
            json!([0, 1, 3, 4, 6]),
            json!([1, 2, 5, 6]),
            json!([0, 1, 5, 6, 4]),
            &[],
        ),
        (json!([1, 1]), json!([1, 1, 1]), json!([1]), json!([1, 1]), &[]),
        // To change an item is to remove one and add another.
        (json!(["-p", 1]), json!(["-p", 2]), json!(["-p", 3]), json!(["-p", 3, 2]), &[]),
        (
            json!([item("a", 1), item("b", 1)]),
            json!([item("b", 2), item("a", 1)]),
            json!([item("a", 3), item("b", 1), item("c", 1)]),
            json!([item("b", 2), item("a", 3), item("c", 1)]),
            &[],
        ),
        (
            json!([item("a", 1)]),
            json!([item("a", 2)]),
            json!([item("a", 3)]),
            json!([item("a", 3)]),
            &["/0/n"],
        ),
    ] {
        let (found, paths) = values(&FREE, [&base, &mine, &theirs]);
        assert_eq!(
            (found, Vec::from_iter(paths.iter().map(|it| &**it))),
            (merged, clashes.to_vec())
        );
    }
}

#[test]
fn only_the_change_that_breaks_the_rules_gives_way() {
    let allows = |json: &str| {
        let value: Value = json.parse().unwrap();
        value["low"].as_u64() <= value["high"].as_u64()
    };
    let of = |low: u8, high: u8, name: &str| json!({"low": low, "high": high, "name": name});
    let all = [&of(1, 9, "a"), &of(6, 9, "b"), &of(1, 4, "a")];
    assert_eq!(
        values(&Rules { allows: &allows, ..FREE }, all),
        (of(1, 4, "b"), vec!["/low".into()])
    );
}

fn files(format: Format, [base, mine, theirs]: [&str; 3]) -> String {
    let syntax = Syntax { format, is_list: false };
    let value = syntax.read(base.as_bytes()).unwrap().compact();
    let (base, sides) =
        (Base { value: Some(&value), text: base }, [mine, theirs].map(str::as_bytes));
    String::from_utf8(document::merge(syntax, &base, sides, &FREE).unwrap().0).unwrap()
}

#[test]
fn both_sides_keep_their_comments() {
    let merged = files(
        Format::Json,
        [
            "{\n  // old\n  \"a\": 1\n}\n",
            "{\n  // old\n  \"a\": 1,\n  /* why\n     m */\n  \"m\": \"//\" // mine\n}\n",
            "{\n  // old\n  \"a\": 1,\n  // why t\n  \"t\": 3\n}\n",
        ],
    );
    let rest = "  // why t\n  \"t\": 3,\n  /* why\n     m */\n  \"m\": \"//\" // mine\n}\n";
    assert_eq!(merged, format!("{{\n  // old\n  \"a\": 1,\n{rest}"));
    #[cfg(feature = "toml")]
    assert_eq!(
        files(Format::Toml, ["a = 1\n", "a = 1\n# why\nm = 2 # mine\n", "a = 1\nt = 3 # theirs\n"]),
        "a = 1\nt = 3 # theirs\n# why\nm = 2 # mine\n"
    );
    #[cfg(feature = "yaml")]
    assert_eq!(
        files(Format::Yaml, ["a: 1\n", "a: 1 # it's mine\n", "a: 2\n"]),
        "a: 2 # it's mine\n"
    );
}

#[test]
fn a_key_that_both_add_in_different_places_is_there_once() {
    let with =
        |first: &str, last: &str| format!("{{\n{first}\"a\": 1,\n\"b\": 1,\n{last}\"z\": 1\n}}");
    let merged =
        files(Format::Json, [&with("", ""), &with("\"k\": 1,\n", ""), &with("", "\"k\": 2,\n")]);
    assert_eq!(merged, with("", "\"k\": 2,\n"));
}

#[test]
fn text_merges_unless_both_changed_the_same_lines() {
    assert_eq!(merge_lines("a\nb\nc", "A\nb\nc", "a\nb\nC").as_deref(), Some("A\nb\nC"));
    assert_eq!(merge_lines("a\n", "b\n", "c\n"), None);
}

#[test]
fn logs_merge_into_their_lines_and_then_mine() {
    // A word is a line. One with a `=` has an id, and one with a `!` is erased.
    let id = Pointer::parse("/id").unwrap();
    let line = |word: &str| {
        let record = json!({"id": word.split_once('=').map(|it| it.0), "t": word});
        Line::of(record.to_string().replace('!', "[erased]").as_bytes(), Some(&id))
    };
    for (base, mine, theirs, expected, clashes) in [
        (Some("a"), "a m x", "a t x", "a t x m x", 0),
        (None, "a b m", "a b t", "a b t m", 0),
        (Some(""), "m=1 x=1", "t=1 x=1", "t=1 x=1 m=1", 0),
        (Some("a b c"), "a c m", "b c t", "c t m", 0),
        (Some("a b"), "b a", "b", "b a", 0),
        (Some("a x y a"), "y a", "a x y a z", "y a z", 0),
        (Some("p a p b"), "p b", "a p b", "p b", 0),
        (Some("b p a p"), "b p", "b p a", "b p", 0),
        (Some("k x y !"), "! x y ! m", "! x y ! t", "! x y ! t m", 0),
        (Some("! x k"), "! x ! m", "! x ! t", "! x ! t m", 0),
        (Some("j k x y !"), "! ! x y ! m", "! ! x y ! t", "! ! x y ! t m", 0),
        (Some("k a=1 x !"), "! a=1 x ! m", "! a=1 x ! t", "! a=1 x ! t m", 0),
        (Some("a k !"), "a ! !", "a ! ! t", "a ! ! t", 0),
        (Some("p a p"), "a p m", "p t", "p t m", 0),
        (Some(""), "!", "!", "! !", 0),
        (Some("a"), "a ! m", "a ! t", "a ! t ! m", 0),
        (Some("x a"), "a ! m", "a ! t", "a ! t ! m", 0),
        (Some("p a=1 p"), "p a=1", "p a=1 p t", "p a=1 t", 0),
        (Some("a=1 b=1"), "a=2 b=1", "a=1 b=3", "a=2 b=3", 0),
        (Some("a=1"), "a=2", "a=3", "a=3", 1),
        (Some("a=1 b=1"), "a=2", "b=3", "", 2),
        (Some("a b"), "a b! m", "a b t", "a b! t m", 0),
        (Some("a b"), "a b!", "a b! t", "a b! t", 0),
        (Some("a b"), "a b!", "a t", "a t", 1),
        (Some("a b"), "b!", "a t", "t", 1),
        (Some("a b"), "b!", "a b! t", "b! t", 0),
        (Some("a b"), "b!", "a b t", "b! t", 0),
    ] {
        let lines = |text: &str| Vec::from_iter(text.split_whitespace().map(line));
        let merged = log::merge(base.map(lines).as_deref(), &lines(mine), &lines(theirs));
        let words = merged.lines.iter().map(|pick| {
            let side = if pick.side == Side::Mine { mine } else { theirs };
            side.split_whitespace().nth(pick.index).unwrap()
        });
        assert_eq!((&*Vec::from_iter(words).join(" "), merged.clashes.len()), (expected, clashes));
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    (0..3u8).prop_map(Value::from).prop_recursive(3, 12, 3, |inner| {
        let members = proptest::collection::btree_map("a|b|id", inner.clone(), 0..3);
        prop_oneof![
            proptest::collection::vec(inner, 0..3).prop_map(Value::from),
            members.prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_side_that_did_not_change_changes_nothing(base in any_value(), other in any_value()) {
        for all in [[&base, &base, &other], [&base, &other, &base], [&base, &other, &other]] {
            prop_assert_eq!(values(&FREE, all), (other.clone(), Vec::new()));
        }
    }

    #[test]
    fn the_file_holds_the_merged_value(all in proptest::array::uniform3(any_value())) {
        let texts = all.each_ref().map(|value| format!("{value:#}\n"));
        let merged: Value = files(Format::Json, texts.each_ref().map(|it| &**it)).parse().unwrap();
        prop_assert_eq!(merged, values(&FREE, all.each_ref()).0);
    }
}
