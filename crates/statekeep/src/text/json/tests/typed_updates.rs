//! Applying what a type changed to text that holds more than the type knows.

use super::{at, text};

#[track_caller]
fn check(stored: &str, before: &str, after: &str, defaults: Option<&str>, expected: &str) {
    let quoted = |json: &str| json.replace('\'', "\"");
    let mut document = text(&quoted(stored));
    let defaults = defaults.map(quoted);
    let changed =
        document.apply_difference(&at(""), &quoted(before), &quoted(after), defaults.as_deref());
    assert_eq!((document.compact(), changed.unwrap()), (quoted(expected), stored != expected));
}

// Fault 19: an older app keeps a newer one's keys.
#[test]
fn unknown_keys_and_lossy_readings_survive() {
    let stored = "{'new':1,'big':9007199254740993,'o':{'a':1,'new':2},'gone':0}";
    let before = "{'big':9007199254740992.0,'o':{'a':1},'gone':0}";
    let after = "{'big':9007199254740992.0,'o':{'a':2}}";
    check(stored, before, after, None, "{'new':1,'big':9007199254740993,'o':{'a':2,'new':2}}");
    check("{'o':{'new':1}}", "{}", "{'o':{'a':1}}", None, "{'o':{'new':1,'a':1}}");
    check("{'a':1}", "{'a':1,'b':2}", "{'b':2,'a':1}", None, "{'a':1}");
}

#[test]
fn defaults_are_not_written_unless_the_type_would_miss_them() {
    let (before, after) = ("{'k':0,'o':{'a':1,'b':2}}", "{'k':0,'o':{'a':1,'b':3}}");
    check("{}", before, after, Some(before), "{'o':{'b':3}}");
    check("{}", before, after, None, "{'o':{'a':1,'b':3}}");
    check("{}", "{'l':[1]}", "{'l':[1,2]}", Some("{'l':[1]}"), "{'l':[1,2]}");
}

#[test]
fn unknown_keys_follow_their_item() {
    let stored = "[{'name':'a','n':1,'x':'A'},{'name':'b','n':1,'x':'B'}]";
    for (after, expected) in [
        ("[{'name':'b','n':1}]", "[{'name':'b','n':1,'x':'B'}]"),
        ("[{'name':'b','n':2}]", "[{'name':'b','n':2,'x':'B'}]"),
        (
            "[{'name':'b','n':3},{'name':'a','n':2}]",
            "[{'name':'b','n':3,'x':'B'},{'name':'a','n':2,'x':'A'}]",
        ),
        (
            "[{'name':'z','n':1},{'name':'b','n':1}]",
            "[{'name':'z','n':1,'x':'A'},{'name':'b','n':1,'x':'B'}]",
        ),
        (
            "[{'name':'a','n':1},{'name':'z','n':9}]",
            "[{'name':'a','n':1,'x':'A'},{'name':'z','n':9}]",
        ),
        (
            "[{'name':'b','n':1},{'name':'z','n':1}]",
            "[{'name':'b','n':1,'x':'B'},{'name':'z','n':1}]",
        ),
    ] {
        check(stored, "[{'name':'a','n':1},{'name':'b','n':1}]", after, None, expected);
    }
    check("[{'id':1,'x':1}]", "[{'id':1}]", "[{'id':2}]", None, "[{'id':2}]");
    check("[{'n':1,'x':1}]", "[{'n':1}]", "[{'n':2}]", None, "[{'n':2,'x':1}]");
}

#[test]
fn a_type_may_sort_and_drop_items() {
    check("['c','a','a','b']", "['a','b','c']", "['b','c']", None, "['b','c']");
    let (stored, before) = ("[{'id':2,'x':2},{'id':1,'x':1}]", "[{'id':1},{'id':2}]");
    check(stored, before, "[{'id':1}]", None, "[{'id':1,'x':1}]");
    check("[1,'newer',2]", "[1,2]", "[1,2,3]", None, "[1,'newer',2,3]");
}
