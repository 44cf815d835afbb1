//! Scanning, comparing and converting.

use std::cmp::Ordering::{Equal, Greater, Less};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{at, text};
use crate::Code;
use crate::text::json::strict::{self, Stop, scan_value};
use crate::text::json::*;

fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

#[test]
fn pointers_are_slashed_or_dotted() {
    for (path, shown) in
        [("", ""), ("/", "/"), ("a.b.0", "/a/b/0"), ("a/~", "/a~1~0"), ("/~01", "/~01")]
    {
        assert_eq!(at(path).to_string(), shown);
    }
    assert_eq!(at("/a.b/~01").segments(), ["a.b", "~1"]);
    for path in ["/~", "/~2", "a..b", ".a", "a."] {
        assert_eq!(Pointer::parse(path).unwrap_err().code(), Code::Invalid, "{path}");
    }
    assert_eq!(Pointer::parse(&"/a".repeat(129)).unwrap_err().code(), Code::TooDeep);
}

#[test]
fn every_cut_of_a_record_is_incomplete() {
    let record =
        r#"{"a": [1.5e-3, -0, true, false, null, {}], "é€😀 long enough": "\u00e9\n\ud83d"}"#;
    for length in 0..record.len() {
        assert_eq!(scan_value(&record.as_bytes()[..length], 0), Err(Stop::Incomplete), "{length}");
    }
    assert_eq!(scan_value(format!("x {record}y").as_bytes(), 1), Ok(record.len() + 2));
}

#[test]
fn the_strict_scanner_stops_at_the_first_impossible_byte() {
    let cases: [(&[u8], usize); 12] = [
        (b"[1,]", 3),
        (b"{\"a\":1,}", 7),
        (b"[/**/]", 1),
        (b"[01]", 2),
        (b"[1.]", 3),
        (b"[tru]", 4),
        (b"{\"a\":1]", 6),
        (b"\"a\tb\"", 2),
        (b"\"\\u12g4\"", 5),
        (b"\"\xe2\x82\"", 1),
        (b"\"0123456789\xed\xa0\x80", 11),
        (b"\0{}", 0),
    ];
    for (bytes, offset) in cases {
        assert_eq!(scan_value(bytes, 0), Err(Stop::Invalid(offset)), "{bytes:?}");
    }
}

#[test]
fn nesting_ends_at_128_levels() {
    assert_eq!(scan_value(nested(128).as_bytes(), 0), Ok(256));
    assert_eq!(scan_value(nested(129).as_bytes(), 0), Err(Stop::TooDeep));
    assert!(from_slice::<Value>(nested(128).as_bytes()).is_ok());
    assert_eq!(from_slice::<Value>(nested(129).as_bytes()).unwrap_err().code(), Code::TooDeep);
    assert_eq!(Text::decode(nested(1_000_000).as_bytes()).unwrap_err().code(), Code::TooDeep);

    let mut document = text("{}");
    assert_eq!(document.set(&at("a"), &nested(128)).unwrap_err().code(), Code::TooDeep);
    assert!(document.set(&at("a"), &nested(127)).unwrap());
    assert!(document.set(&at("a"), &nested(126).replace("[]", "[1]")).unwrap());
    assert_eq!(document.get(&at("a")).unwrap().len(), 253);
}

#[test]
fn find_takes_the_last_duplicate_in_any_spelling() {
    let record = br#"{"k":1,"a":{"k\/":[0,"}",{"x":2}]},"\u006b":3,"\\n":4,"\n":5}"#;
    for (path, found) in [
        ("k", Some("3")),
        ("/a/k~1/2/x", Some("2")),
        ("/a/k~1/02", None),
        ("/k/0", None),
        ("\\n", Some("4")),
        ("\n", Some("5")),
    ] {
        assert_eq!(strict::find(record, &at(path)), found.map(str::as_bytes), "{path}");
    }
}

#[test]
fn equality_is_of_values() {
    for (a, b, same) in [
        ("1.0", "1", true),
        ("-0", "0e9", true),
        ("120e-2", "0.012E+2", true),
        ("9007199254740993", "9007199254740992", false),
        ("1e99999999999999999999", "1e99999999999999999998", false),
        (r#""\u0061\/\ud83d\ude00""#, "\"a/😀\"", true),
        (r#""\ud83d""#, r#""\uD83D""#, true),
        (r#""\ud83d""#, r#""\ud83e""#, false),
        (r#""\ud83d""#, r#""\ufffd""#, false),
        (r#"{"a":1,"b":[2]}"#, r#"{ "b": [2.0], "a": 0, "a": 1 }"#, true),
        (r#"["a","b"]"#, r#"["a,\"b"]"#, false),
        ("[1,2]", "[2,1]", false),
        ("1", "\"1\"", false),
        ("true", "false", false),
    ] {
        let [mut left, mut right] = [Vec::new(), Vec::new()];
        canonical(a.as_bytes(), &mut left);
        canonical(b.as_bytes(), &mut right);
        assert_eq!((equal(a.as_bytes(), b.as_bytes()), left == right), (same, same), "{a} {b}");
    }
}

#[test]
fn numbers_and_strings_are_ordered() {
    for (a, b, order) in [
        ("9", "10", Some(Less)),
        ("-9", "-10", Some(Greater)),
        ("0", "-0.001", Some(Greater)),
        ("0", "0.001", Some(Less)),
        ("1.5", "15e-1", Some(Equal)),
        ("1.5", "1.51", Some(Less)),
        (r#""\u007a""#, r#""b""#, Some(Greater)),
        ("1", r#""1""#, None),
    ] {
        assert_eq!(compare(a.as_bytes(), b.as_bytes()), order, "{a} {b}");
    }
}

#[test]
fn sums_are_exact() {
    for (a, b, sum) in [
        ("0.1", "0.2", Some("0.3")),
        ("9007199254740993", "1", Some("9007199254740994")),
        ("999", "1", Some("1000")),
        ("1", "-2.5", Some("-1.5")),
        ("-1e2", "100", Some("0")),
        ("0", "-0.001", Some("-0.001")),
        ("1e999999999", "1", None),
        ("\"1\"", "1", None),
    ] {
        assert_eq!(add_numbers(a, b).as_deref(), sum, "{a} {b}");
    }
}

// Fault 14: a typo is shown by line and column.
#[test]
fn a_syntax_error_has_a_place_and_a_hint_and_quotes_nothing() {
    for (source, line, column, hint) in [
        (r#"{"a":1 "canary":2}"#, 1, 8, "comma"),
        ("{\r\n\"é\": canary}", 2, 6, "double quotes"),
        ("{\n'canary': 1}", 2, 1, "straight"),
        (r#"{"a": "C:\canary"}"#, 1, 11, "backslash"),
        ("{\"a\": \"canary\n}", 1, 14, "close the string"),
        ("{\n<<<<<<< canary", 2, 1, "merge conflict"),
        ("[1] /* canary", 1, 5, "*/"),
        ("[nul]", 1, 2, "null"),
        ("[1,,]", 1, 4, "number"),
        ("[\u{a0}]", 1, 2, "invisible"),
        ("{}{}", 1, 3, "one value"),
        ("{\"a\":", 1, 6, "cut short"),
        ("// canary\n", 2, 1, "{}"),
        ("\0\0\0", 1, 1, "NUL"),
    ] {
        let error = Text::decode(source.as_bytes()).unwrap_err();
        assert_eq!((error.line(), error.column()), (Some(line), Some(column)), "{source}");
        assert!(error.hint().unwrap().contains(hint), "{source}: {error:?}");
        assert!(!format!("{error:?}").contains("canary"));
    }
    assert_eq!(Text::decode(b"{\n\"caf\xe9\":1}").unwrap_err().column(), Some(5));
}

#[test]
fn a_pointer_has_a_position() {
    let source = "// top\r\n{\"é\": [1,\r\n  2], \"k\":\n3}";
    let positions = ["é", "é.1", "k", "x"].map(|path| position_of(source, &at(path)));
    assert_eq!(positions, [Some((2, 2)), Some((3, 3)), Some((3, 7)), None]);
    assert_eq!(text(source).line_of(&at("é.1")), Some(3));
}

// Fault 13: a BOM and CRLF are read, and kept.
#[test]
fn a_file_is_written_back_in_its_encoding() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let mut document = Text::decode(&encode("\u{feff}{\"😀\":1}\r\n")).unwrap();
        document.set(&at("😀"), "\"é\"").unwrap();
        assert_eq!(document.to_bytes(), encode("\u{feff}{\"😀\":\"é\"}\r\n"));
    }
}

#[test]
fn output_is_strict_in_the_order_and_spelling_of_the_file() {
    let json =
        normalize("\u{feff}{\"z\": 0, /* , */ \"a\": [1.10, \"//\", {},], \"z\": 1e3, } // end")
            .unwrap();
    assert_eq!(json, r#"{"z":1e3,"a":[1.10,"//",{}]}"#);
    assert_eq!(
        pretty(&json),
        "{\n  \"z\": 1e3,\n  \"a\": [\n    1.10,\n    \"//\",\n    {}\n  ]\n}"
    );
}

#[test]
fn defaults_lie_under_the_stored_value_object_by_object() {
    let defaults = r#"{"a":1,"o":{"x":1,"y":2},"l":[{"k":1},2],"n":{"x":1},"m":[7],"d":{"e":[8]}}"#;
    let stored = r#"{"o":{"y":3},"l":[{}],"n":null,"m":{}}"#;
    let whole = overlay(defaults, stored);
    assert_eq!(whole, r#"{"o":{"y":3,"x":1},"l":[{}],"n":null,"m":{},"a":1,"d":{"e":[8]}}"#);
    for path in ["", "a", "o", "o.x", "o.z", "l.0", "l.0.k", "l.1", "n.x", "m.0", "d.e.0"] {
        let found = text(stored).get_over(&at(path), defaults);
        assert_eq!(found.as_deref(), find(&whole, &at(path)), "{path}");
    }
}

// Fault 11: half of an emoji reads as U+FFFD.
#[test]
fn typed_reads_mend_lone_surrogates_and_take_the_last_duplicate() {
    #[derive(Deserialize)]
    struct Note {
        t: String,
    }
    let json = br#"{"t":"old","t":"x\ud83d \\ud83d \ud83d\ude00"}"#;
    assert_eq!(from_slice::<Note>(json).unwrap().t, "x\u{fffd} \\ud83d 😀");
    assert_eq!(from_slice::<Box<RawValue>>(json).unwrap().get().as_bytes(), json);
}

#[test]
fn a_type_mismatch_has_a_pointer_and_never_the_value() {
    #[derive(Debug, Deserialize)]
    enum Mode {
        Fast,
    }
    let errors = [
        from_slice::<Vec<u8>>(br#"[1, "canary, expected canary"]"#).unwrap_err(),
        from_slice::<Vec<Mode>>(br#"["Fast", "canary"]"#).unwrap_err(),
        from_slice::<Vec<Option<Pointer>>>(br#"[null, "canary.."]"#).unwrap_err(),
    ];
    for error in errors {
        assert_eq!((error.code(), error.issues()[0].place.as_str()), (Code::Invalid, "/1"));
        assert!(!format!("{error:?}").contains("canary"), "{error:?}");
    }
}

#[test]
fn a_number_that_json_cannot_hold_is_refused() {
    assert_eq!(to_string(&(1, [Some(f32::NAN)])).unwrap_err().code(), Code::Invalid);
    assert_eq!(to_string(&f64::INFINITY).unwrap_err().code(), Code::Invalid);
    assert_eq!(to_string(&json!({"a": [null, 0.5]})).unwrap(), r#"{"a":[null,0.5]}"#);
}
