//! How one `.env` file is read.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;
use statekeep::{App, Code, Env, Result};

#[derive(Deserialize)]
struct Case {
    name: String,
    input: Option<String>,
    input_hex: Option<String>,
    expect: BTreeMap<String, String>,
    warnings: BTreeSet<String>,
}

fn expanded(file: &[u8]) -> Result<Env> {
    App::unnamed().env_loader().expand().parse(file, None)
}

fn simple(file: &[u8]) -> Result<Env> {
    App::preset("openagi")?.env_loader().parse(file, None)
}

pub fn values(env: &Env) -> BTreeMap<String, String> {
    let entry = |key: &str| (key.to_owned(), env.get(key).unwrap().expose().to_owned());
    env.keys().into_iter().map(entry).collect()
}

fn check_cases(cases: &str, read: fn(&[u8]) -> Result<Env>) {
    for case in serde_json::from_str::<Vec<Case>>(cases).unwrap() {
        let unhex = |hex: String| {
            let pairs = (0..hex.len()).step_by(2);
            pairs.map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
        };
        let env = read(&case.input.map(String::into_bytes).or(case.input_hex.map(unhex)).unwrap())
            .unwrap();
        let codes = env.warnings().iter().map(|warning| warning.code.to_owned()).collect();
        assert_eq!((values(&env), codes), (case.expect, case.warnings), "{}", case.name);
    }
}

/// Each row is a file, the value of `K` in it, and the codes of its warnings.
#[track_caller]
fn check_rows(read: fn(&[u8]) -> Result<Env>, rows: &[(&[u8], Option<&str>, &[&str])]) {
    for &(file, value, codes) in rows {
        let env = read(file).unwrap();
        let found: Vec<_> = env.warnings().iter().map(|warning| warning.code).collect();
        let read = env.get("K");
        assert_eq!(
            (read.as_ref().map(|it| it.expose()), &found[..]),
            (value, codes),
            "{}",
            file.escape_ascii()
        );
    }
}

#[test]
fn the_labelled_cases_read_as_their_writers_meant() {
    check_cases(include_str!("../env_cases/grammar.json"), Env::parse);
    check_cases(include_str!("../env_cases/expansion.json"), expanded);
}

// Fault 34: passwords and Windows paths come through unchanged.
#[test]
fn dollars_hashes_and_backslashes_in_secrets_are_kept() {
    for read in [Env::parse, expanded] {
        check_rows(
            read,
            &[
                (b"K=k9$vault!x", Some("k9$vault!x"), &[]),
                (b"K=Tr0ub#dor9", Some("Tr0ub#dor9"), &[]),
                (
                    br#"K="C:\Program Files\nodejs""#,
                    Some(r"C:\Program Files\nodejs"),
                    &["backslashes-kept"],
                ),
            ],
        );
    }
}

#[test]
fn odd_lines_and_encodings() {
    check_rows(
        Env::parse,
        &[
            (b"K = #1e90ff", Some(""), &["glued-hash"]),
            (b"K=\"v\"#x", Some("v"), &["glued-hash"]),
            (b"export\tK = v", Some("v"), &[]),
            (b"export=1\nexport K", None, &["bad-line"]),
            (b"K:v", None, &["bad-line"]),
            (b"=v\n-K=v", None, &["bad-line", "bad-line"]),
            (b"K='it'\"'\"'s'", Some("it's"), &[]),
            (br"K='it\'s'", Some("it's"), &["inner-quote"]),
            (br#"K="{"a":"b"}""#, Some(r#"{"a":"b"}"#), &["inner-quote"]),
            (b"K=\"D:\\data\\\"\nZ=\"9\"", Some("D:\\data\\"), &["inner-quote"]),
            (b"K=\"abc # note\nZ=\"9\"", Some("\"abc"), &["unbalanced-quote"]),
            (b"K=\"", Some("\""), &["unbalanced-quote"]),
            (br#"K="\t\r\$A\${A}""#, Some("\t\r$A${A}"), &[]),
            (b"K='a\rb\r\nc'\r", Some("a\nb\nc"), &[]),
            (b"K='a\nx\0'\nb'", Some("a\nb"), &["nul"]),
            (b"K=caf\xE9 \x80 # \xFF", Some("café €"), &["not-utf8"]),
            (b"K=v # \xFF", Some("v"), &[]),
            (b"A=1\n\xEF\xBB\xBFK=v", Some("v"), &[]),
            ("K=a\u{200b}b".as_bytes(), Some("a\u{200b}b"), &["invisible"]),
            ("K=\u{a0}\"v\"".as_bytes(), Some("v"), &["invisible"]),
            (b"A=1\nK=x$A", Some("x$A"), &["bare-reference"]),
            (b"K=-----BEGIN A-----\nZ=9", Some("-----BEGIN A-----"), &[]),
            (
                b"K=-----BEGIN A-----\nQQ==\n-----END A-----\n-----BEGIN B-----\n-----END B-----",
                Some(
                    "-----BEGIN A-----\nQQ==\n-----END A-----\n-----BEGIN B-----\n-----END B-----",
                ),
                &["unquoted-pem"],
            ),
        ],
    );
}

#[test]
fn every_form_of_reference() {
    check_rows(
        expanded,
        &[
            (b"E=\nK=${E-a}|${E:-b}|${N-c}", Some("|b|c"), &[]),
            (b"E=\nA=1\nK=${E+a}|${E:+b}|${A:+c}|${N+d}", Some("a||c|"), &[]),
            (b"E=\nK=${E?}", Some(""), &[]),
            (b"K=1\nE=\nK=${E:?}", None, &["required", "duplicate"]),
            (b"K=a\nK=${K}:b", Some("a:b"), &[]),
            (b"A=1\nK=${A}\nA=2", Some("1"), &["duplicate"]),
            (b"A=1\nK=${A:-${N:?}}", Some("1"), &[]),
            (br#"K=${N:-{"a":{}}}"#, Some(r#"{"a":{}}"#), &[]),
            (b"A=1\nK=\\${A} $${A}", Some("${A} $${A}"), &[]),
            (b"A=1\nK=\"\\\\${A}\"", Some("\\1"), &[]),
            (b"A=1\nK=\"${A}", Some("\"${A}"), &["unbalanced-quote"]),
            (b"K=${}${1}${user.name}", Some("${}${1}${user.name}"), &["bad-reference"]),
            (b"a.b=1\nK=${a.b}", Some("1"), &[]),
        ],
    );
}

#[test]
fn the_simple_grammar_only_trims_and_drops_one_pair_of_quotes() {
    check_rows(
        simple,
        &[
            (b" K = real #1 \r\nK=second", Some("real #1"), &["duplicate"]),
            (br#"K="a\n"b""#, Some(r#"a\n"b"#), &[]),
            (b"K='a\nb'", Some("'a"), &["bad-line"]),
            (b"K=a=b\n# c", Some("a=b"), &[]),
            (b"K=\"", Some("\""), &[]),
            (b"export K=v\nK: v", None, &["bad-line", "bad-line"]),
        ],
    );
}

#[test]
fn a_warning_has_its_line_and_key_and_none_of_the_text() {
    let file = "A='x\ny'\ncanary pasted\nB=\"canary\nC=${canary}$(canary) canary# x\n";
    let env = expanded(file.as_bytes()).unwrap();
    let places: Vec<_> =
        env.warnings().iter().map(|it| (it.line.unwrap(), it.key.as_deref())).collect();
    assert_eq!(places, [(3, None), (4, Some("B")), (5, Some("C")), (5, Some("C")), (5, Some("C"))]);
    assert!(!format!("{:?} {env:?} {:?}", env.warnings(), env.explain("B")).contains("canary"));
}

#[test]
fn limits_give_errors_and_bound_the_warnings() {
    assert_eq!(Env::parse(&vec![b'#'; (4 << 20) + 1]).unwrap_err().code(), Code::TooLarge);
    let doubling = "A=0123456789\n".to_owned() + &"A=${A}${A}\n".repeat(60);
    let error = expanded(doubling.as_bytes()).unwrap_err();
    assert_eq!((error.code(), error.line()), (Code::TooLarge, Some(18)));
    let wide = format!("A={}\n{}", "x".repeat(1 << 20), "B=${A}\n".repeat(1000));
    assert_eq!(expanded(wide.as_bytes()).unwrap_err().code(), Code::TooLarge);
    let deep = format!("K={}{}", "${N:-".repeat(5000), "}".repeat(5000));
    assert_eq!(expanded(deep.as_bytes()).unwrap_err().code(), Code::TooDeep);
    let env = Env::parse(("?\n".repeat(5000) + "K=v").as_bytes()).unwrap();
    assert_eq!((env.warnings().len(), env.keys()), (1001, vec!["K"]));
}

/// Any rescanning would take many minutes on these, so finishing shows that there is none.
#[test]
fn whatever_never_closes_is_read_in_one_pass() {
    for piece in [
        "K=\"a\n",
        "K='a\n",
        "K=`a\n",
        "K='\\''\n",
        "K=\"\\\"\n",
        "K=-----BEGIN A-----\n",
        "A=1\nB=${A}\n",
        "${A:-",
        "$(",
        "\\$",
        "a#",
    ] {
        let start = if piece.ends_with('\n') { "" } else { "K=" };
        let file = format!("{start}{}\nZ=9", piece.repeat((1 << 19) / piece.len()));
        assert_eq!(expanded(file.as_bytes()).unwrap().get("Z").unwrap().expose(), "9", "{piece:?}");
    }
}

/// Files made of the pieces that the grammar cares about.
pub fn awkward_file() -> impl Strategy<Value = Vec<u8>> {
    #[rustfmt::skip]
    const PIECES: &[&[u8]] = &[
        b"A=", b"K=", b"\nA=", b"\nB=", b"\nK=", b"export ", b"K: ", b"x", b" ", b"\t", b"\n", b"\r\n", b"\r",
        b"'", b"\"", b"`", b"\\", b"'\\''", b"#", b" #", b"$", b"${A", b"${", b":-", b"?", b"}", b"$(", b"C:\\",
        b"\0", b"\xC2\xA0", b"\xEF\xBB\xBF", b"\xE9", b"\xFF\xFE", b"-----BEGIN A-----", b"\n-----END A-----",
    ];
    prop::collection::vec(prop::sample::select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_file_is_refused_and_no_value_holds_a_nul(file in awkward_file()) {
        for read in [Env::parse, expanded, simple] {
            prop_assert!(values(&read(&file).unwrap()).values().all(|value| !value.contains('\0')));
        }
    }

    #[test]
    fn line_ends_make_no_difference(file in awkward_file()) {
        prop_assume!(!file.starts_with(b"\xFF\xFE"));
        let unix: Vec<u8> = file.into_iter().filter(|&byte| byte != b'\r').collect();
        let lines: Vec<_> = unix.split(|&byte| byte == b'\n').collect();
        let expected = Env::parse(&unix).unwrap();
        for end in [&b"\r\n"[..], b"\r"] {
            let env = Env::parse(&lines.join(end)).unwrap();
            prop_assert_eq!((values(&env), env.warnings()), (values(&expected), expected.warnings()));
        }
    }
}
