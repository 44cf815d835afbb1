//! What files read as, and how the bad ones are refused.

use super::Format::{Json5, Toml, Yaml};
use super::{FORMATS, Format, read};
use crate::error::{Code, Error};
use crate::text::json::{Pointer, Text};

#[track_caller]
fn refusal(format: Format, file: &str) -> Error {
    Text::decode_as(format, file.as_bytes()).unwrap_err()
}

#[test]
fn values_read_as_json() {
    for (format, file, json) in [
        (
            Json5,
            "{a: +1, 'b': .5, c: 0xFF, d: 5., e: 'x\\\ny',}",
            r#"{"a":1,"b":0.5,"c":255,"d":5.0,"e":"xy"}"#,
        ),
        (Json5, r"{\u0061b: '\x41', ünï: -Infinity}", r#"{"ab":"A","ünï":null}"#),
        (
            Json5,
            "{a: 1, a: 2, big: 12345678901234567890123}",
            r#"{"a":2,"big":12345678901234567890123}"#,
        ),
        (
            Toml,
            "a = 1_000\nb = 0o17\nc = +1_0.5e3\nd = nan",
            r#"{"a":1000,"b":15,"c":10.5e3,"d":null}"#,
        ),
        (
            Toml,
            "a = 2024-05-01\nb = 1979-05-27 07:32:00Z",
            r#"{"a":"2024-05-01","b":"1979-05-27 07:32:00Z"}"#,
        ),
        (
            Toml,
            "a = '''\r\nx\r\ny'''\r\n[[t.u]]\r\n[[t.u]]\r\nv.w = 1",
            r#"{"a":"x\ny","t":{"u":[{},{"v":{"w":1}}]}}"#,
        ),
        (
            Yaml,
            "on: no\nt: 1:30\nd: 2024-05-01\nv: 1.10",
            r#"{"on":"no","t":"1:30","d":"2024-05-01","v":1.10}"#,
        ),
        (
            Yaml,
            "[~, Null, TRUE, 0x1F, 0o17, 1e3, .inf, '1', !!str 1, !!int '1']",
            r#"[null,null,true,31,15,1e3,null,"1","1",1]"#,
        ),
        (Yaml, "1: a\ntrue: b\n? c\n: d\ne:", r#"{"1":"a","true":"b","c":"d","e":null}"#),
        (Yaml, "a: >\n  x\n  y\nb: |+\n  z\n\nc: p\n  q", r#"{"a":"x y\n","b":"z\n\n","c":"p q"}"#),
        (
            Yaml,
            "a: &a {x: 1, y: 1}\nb: {y: 2, <<: [*a, {x: 3, z: 3}]}",
            r#"{"a":{"x":1,"y":1},"b":{"y":2,"x":1,"z":3}}"#,
        ),
        (Yaml, "%YAML 1.2\n---\né: !env HOME\n...\n", r#"{"é":"HOME"}"#),
    ] {
        assert_eq!(read(format, file).compact(), json, "{file}");
    }
}

#[test]
fn a_file_of_comments_is_empty_and_keeps_them() {
    for (format, file, after) in [
        (Format::Json, "// a", "// a\n{\n  \"k\": 1\n}\n"),
        (Format::Json, "/* a */\r\n", "/* a */\r\n{\r\n  \"k\": 1\r\n}\r\n"),
        (Json5, "// a\n", "// a\n{\n  k: 1,\n}\n"),
        (Toml, "# a\n", "# a\nk = 1\n"),
        (Toml, "", "k = 1\n"),
        (Yaml, "# a\n---\n# b", "# a\n---\n# b\nk: 1"),
    ] {
        let mut text = read(format, file);
        assert_eq!((text.compact(), text.encode().unwrap()), ("{}".into(), file.into()));
        text.set(&Pointer::root().child("k"), "1").unwrap();
        assert_eq!(String::from_utf8(text.encode().unwrap()).unwrap(), after);
    }
}

#[test]
fn a_syntax_error_has_its_place_and_none_of_the_text() {
    for (format, file, place) in [
        (Json5, "{\n  é: canary,\n}", (2, 6)),
        (Json5, "{a: 'canary'\n b: 1}", (2, 2)),
        (Json5, "{a: 1}\ncanary", (2, 1)),
        (Toml, "a = 1\n'é' = canary\n", (2, 7)),
        (Toml, "canary = 1\ncanary = 2\n", (2, 1)),
        (Toml, "canary = 1\n[canary.b]\n", (2, 2)),
        (Toml, "a = 1\nb = \"canary\\q\"\n", (2, 13)),
        (Toml, "a = 1\n\0\0", (2, 1)),
        (Yaml, "a: 1\né: *canary\n", (2, 4)),
        (Yaml, "canary: 1\ncanary: 2\n", (2, 1)),
        (Yaml, "a: 1\nb: canary: c\n", (2, 10)),
        (Yaml, "a: 1\nb: !canary!x c\n", (2, 4)),
        (Yaml, "a: 1\nb: 'canary\n", (2, 4)),
        (Yaml, "a:\n\tb: canary\n", (2, 1)),
        (Yaml, "a: canary\n\n\tb: 2\n", (3, 1)),
    ] {
        let error = refusal(format, file);
        assert_eq!(
            (error.code(), error.line().zip(error.column())),
            (Code::Invalid, Some(place)),
            "{file}"
        );
        assert!(error.hint().is_some() && !format!("{error:?}").contains("canary"), "{error:?}");
    }
}

#[test]
fn a_hint_names_the_usual_causes() {
    for (format, file, cause) in [
        (Yaml, "a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", "merge conflict"),
        (Yaml, "```yaml\na: 1\n```\n", "Markdown fence"),
        (Yaml, "a:\u{a0}x\nb: 1\n", "invisible"),
        (Yaml, "a:\n\tb: 1\n", "spaces"),
        (Yaml, r#"a: "C:\data""#, "backslash"),
        (Toml, r#"a = "C:\Users""#, "backslash"),
        (Toml, "a =\u{a0}1", "invisible"),
        (Json5, "{a: “x”}", "straight quotes"),
    ] {
        let error = refusal(format, file);
        assert!(error.hint().unwrap().contains(cause), "{error:?}");
    }
}

#[test]
fn yaml_that_json_cannot_hold_is_refused_by_name() {
    for (file, cause) in [
        ("a: 1\n---\nb: 2\n", "several YAML documents"),
        ("a: &a [*a]\n", "inside the value"),
        ("[a, b]: 1\n", "a key is a mapping or a sequence"),
    ] {
        let error = refusal(Yaml, file);
        assert!(error.message().contains(cause) && !error.issues().is_empty(), "{error}");
    }
}

#[test]
fn bombs_are_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let aliases = "a0: &a0 x\n".to_owned() + &(1..30).map(level).collect::<String>();
    assert_eq!(refusal(Yaml, &aliases).code(), Code::TooLarge);
    let level = |n: usize| format!("a{n}: &a{n} [*a{}]\n", n - 1);
    let chain = "a0: &a0 x\n".to_owned() + &(1..200).map(level).collect::<String>();
    for (format, file) in [
        (Yaml, chain),
        (Yaml, "[".repeat(100_000)),
        (Yaml, "- ".repeat(100_000)),
        (Json5, "{a:".repeat(100_000)),
        (Toml, format!("a = {}", "[".repeat(100_000))),
        (Toml, format!("{}a = 1", "a.".repeat(100_000))),
        (Toml, format!("[{0}a]\n{0}a = 1", "a.".repeat(70))),
        (
            Toml,
            format!("a = {}1{}", format!("{{{}a = ", "a.".repeat(70)).repeat(70), "}".repeat(70)),
        ),
    ] {
        assert_eq!(refusal(format, &file).code(), Code::TooDeep, "{}", &file[..20]);
    }
    let tables = format!("[[t]]\n{}a = 1\n", "a.".repeat(50)).repeat(20_000);
    assert_eq!(refusal(Toml, &tables).code(), Code::TooLarge);
    for format in FORMATS {
        assert_eq!(
            refusal(format, &" ".repeat(super::super::MAX_BYTES + 1)).code(),
            Code::TooLarge
        );
    }
}

#[test]
fn a_value_has_its_line_and_column() {
    let place = Pointer::parse("/t/l/1").unwrap();
    for (format, file, position) in [
        (Json5, "{t: {\n  l: [1, 2]}}", (2, 10)),
        (Toml, "a = 1\n[t]\nl = [1, 2]\n", (3, 9)),
        (Yaml, "t:\n  l:\n  - 1\n  - 2\n", (4, 3)),
    ] {
        assert_eq!(read(format, file).position_of(&place), Some(position));
    }
}
