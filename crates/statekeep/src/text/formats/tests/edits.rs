//! The exact text that edits leave. Each is a pointer, then a value to set, or nothing to remove it.

use super::Format::{Json5, Toml, Yaml};
use super::{Format, read};
use crate::error::{Code, Result};
use crate::text::json::{Absent, Pointer, Text};

fn edited(format: Format, file: &str, edit: &str) -> Result<String> {
    let mut text = read(format, file);
    match edit.split_once(' ') {
        _ if edit.starts_with('[') => text.patch(edit, Absent::Fail)?,
        Some((place, json)) => text.set(&Pointer::parse(place)?, json)?,
        None => text.remove(&Pointer::parse(edit)?)?,
    };
    Ok(String::from_utf8(text.encode()?).unwrap())
}

#[track_caller]
fn check(format: Format, cases: &[(&str, &str, &str)]) {
    let outcome = |file, edit| edited(format, file, edit).unwrap_or_else(|error| error.to_string());
    let wrong = cases.iter().map(|(file, edit, after)| (file, edit, outcome(file, edit), after));
    let wrong: Vec<_> = wrong.filter(|(.., found, after)| found != **after).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const RENAME: &str = r#"[{"op": "move", "from": "/a", "path": "/b"}]"#;
const SWAP: &str = r#"[{"op": "move", "from": "/l/1", "path": "/l/0"}]"#;

#[test]
fn json5_follows_its_author() {
    check(
        Json5,
        &[
            ("{a: 'x', /* c */ b: 0xFF}", r#"/a "y""#, "{a: 'y', /* c */ b: 0xFF}"),
            (
                "{\n\ta: 'x', // c\n}\n",
                r#"/b {"k-1":["y"]}"#,
                "{\n\ta: 'x', // c\n\tb: {\n\t\t'k-1': ['y'],\n\t},\n}\n",
            ),
            ("{\n  \"a\": 1 // c\n}", "/b 2", "{\n  \"a\": 1, // c\n  \"b\": 2\n}"),
            ("{\n  a: 1,\n  // c\n  b: NaN // d\n}", "/a", "{\n  // c\n  b: NaN // d\n}"),
            ("{a: Infinity}", RENAME, "{b: Infinity}"),
        ],
    );
}

#[test]
fn toml_follows_its_author() {
    check(
        Toml,
        &[
            ("a  =  'x'  # c\n", r#"/a "y""#, "a  =  'y'  # c\n"),
            ("a=1\n\n# t\n[t]\nb=2\n", "/c 3", "a=1\nc=3\n\n# t\n[t]\nb=2\n"),
            ("# top\n\n[t]\nb = 2\n", "/c 3", "# top\n\nc = 3\n\n[t]\nb = 2\n"),
            ("[t]\n  b = 2\n\n[u]\n", "/t/c [1,2]", "[t]\n  b = 2\n  c = [1, 2]\n\n[u]\n"),
            ("[m.a]\nx = 1\n\n[u]\n", r#"/m/b {"x":2}"#, "[m.a]\nx = 1\n\n[m.b]\nx = 2\n\n[u]\n"),
            (
                "a = 1\r\n",
                r#"/p/~1home~1a/on true"#,
                "a = 1\r\n\r\n[p.\"/home/a\"]\r\non = true\r\n",
            ),
            ("t.a = 1\nz = 0\nt.b = 2\n", "/t/c 3", "t.a = 1\nz = 0\nt.b = 2\nt.c = 3\n"),
            ("t = { a = 1 }\n", "/t/b 2", "t = { a = 1, b = 2 }\n"),
            ("l = [\n  1, # c\n]\n", "/l/- 2", "l = [\n  1, # c\n  2,\n]\n"),
            ("[[l]]\na = 1\n\n[u]\n", r#"/l/- {"a":2}"#, "[[l]]\na = 1\n\n[[l]]\na = 2\n\n[u]\n"),
            (
                "[[l]]\na = 1\n\n# two\n[[l]]\na = 2\n",
                SWAP,
                "# two\n[[l]]\na = 2\n\n[[l]]\na = 1\n",
            ),
            ("[[l]]\na = 1\n", "/l [1]", "l = [1]\n"),
            ("a = 1\n\n[t]\nb = 2\n\n[u]\n", "/t", "a = 1\n\n[u]\n"),
            ("a = 2024-05-01\n", r#"/a "2025-01-31T09:30:00Z""#, "a = 2025-01-31T09:30:00Z\n"),
            ("a = 2024-05-01\n", r#"/a "soon""#, "a = \"soon\"\n"),
            ("a = \"x\"\n", r#"/a "2024-05-01""#, "a = \"2024-05-01\"\n"),
            ("a = 2024-05-01\n", RENAME, "b = 2024-05-01\n"),
            ("a = inf\nb = 1\n", "/b 2", "a = inf\nb = 2\n"),
        ],
    );
}

#[test]
fn yaml_follows_its_author() {
    check(
        Yaml,
        &[
            ("t:\n  dark: slate # c\n", r#"/t/dark "coal""#, "t:\n  dark: coal # c\n"),
            ("a: 'x'\n", r#"/a "it's""#, "a: 'it''s'\n"),
            ("a:   # c\nb: 1\n", "/a 1", "a: 1   # c\nb: 1\n"),
            (
                "t:\n    a: x\n# end\n",
                r#"/u {"k":["y"]}"#,
                "t:\n    a: x\nu:\n    k:\n        - \"y\"\n# end\n",
            ),
            ("l:\n- a\nz: 1\n", r#"/l/- {"k":1,"m":2}"#, "l:\n- a\n- k: 1\n  m: 2\nz: 1\n"),
            ("l: [a, b] # c\n", r#"/l/- "c, d""#, "l: [a, b, \"c, d\"] # c\n"),
            ("l: []\n", r#"/l/- "a""#, "l:\n  - a\n"),
            (
                "l:\n  - a # 1\n  # above\n  - b # 2\n",
                SWAP,
                "l:\n  # above\n  - b # 2\n  - a # 1\n",
            ),
            ("- a: 1\n  b: 2\n", "/0/a", "- b: 2\n"),
            ("t: # c\n  a: 1\nz: 1\n", "/t/a", "t: {} # c\nz: 1\n"),
            ("a: x # c\nb: 1\n", r#"/a "p\nq\n""#, "a: | # c\n  p\n  q\nb: 1\n"),
            ("a: x", r#"/a "p\nq\n""#, "a: \"p\\nq\\n\""),
            ("a: |\n  x\n   \n\n", "/b 1", "a: |\n  x\n   \nb: 1\n\n"),
            ("a: 1\n", "/b 1e21", "a: 1\nb: 1.0e+21\n"),
            ("a: &a 1\n", "/a 2", "a: &a 2\n"),
            ("a: &a {x: 1}\nb: *a\n", "/b/x 2", "a: &a {x: 1}\nb:\n  x: 2\n"),
            ("a: &a {x: 1}\nb:\n  <<: *a\n", "/b/x 2", "a: &a {x: 1}\nb:\n  <<: *a\n  x: 2\n"),
            (
                "a:\n  k: !env HOME\n  m: 0755\n  r: no\n",
                RENAME,
                "b:\n  k: !env HOME\n  m: 0755\n  r: no\n",
            ),
        ],
    );
}

#[test]
fn a_string_that_yaml_1_1_would_retype_has_quotes() {
    for text in
        ["no", "On", "Y", "1:30", "1_000", "0b1", "017", "2024-05-01", "~", "", "1e3", "<<", "="]
    {
        let after = edited(Yaml, "a: x\n", &format!("/a {text:?}")).unwrap();
        assert_eq!(after, format!("a: {text:?}\n"));
    }
}

#[test]
fn what_cannot_be_done_exactly_is_refused() {
    for (format, file, edit, cause) in [
        (Toml, "a = 1\n", r#"/t {"l":[1,null]}"#, "/t/l/1 cannot be stored: TOML has no null"),
        (Toml, "a = 1\n", "/a 9223372036854775808", "64 bits"),
        (Toml, "a = 1\n", " [1]", "a TOML file is a table"),
        (Toml, "a = 1\n", r#"/a "\ud800""#, "/a"),
        (Yaml, "a: &a {x: 1}\nb: *a\n", "/a/x 2", "the value at /b/x would not be"),
        (Yaml, "a: &a {x: 1}\nb: *a\n", "/a", "would not be valid"),
        (Yaml, "a: &a {x: 1}\nb: {<<: *a}\n", "/b/x", "/b/x"),
        (Yaml, "a: &a {x: 1, k: !env HOME}\nb: *a\n", "/b/x 2", "lose its type"),
        (Json5, "{a: [NaN, Infinity]}", RENAME, "lose its type"),
    ] {
        let error = edited(format, file, edit).unwrap_err();
        assert!(
            error.code() == Code::Invalid && error.message().contains(cause),
            "{edit}: {error}"
        );
    }
}

#[test]
fn the_encoding_and_the_line_ends_stay() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let mut text = Text::decode_as(Yaml, &utf16("\u{feff}é: 1\r\n")).unwrap();
    text.set(&Pointer::root().child("b"), "2").unwrap();
    assert_eq!(text.encode().unwrap(), utf16("\u{feff}é: 1\r\nb: 2\r\n"));
    check(Toml, &[("\u{feff}a = 1\r\nb = 2\nc = 3", "/b 4", "\u{feff}a = 1\r\nb = 4\nc = 3")]);
}
