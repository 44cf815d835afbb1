use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use statekeep::Query;

use crate::place::{Place, all, numbers};

/// Each value with its spellings.
const VALUES: &[&[&str]] = &[
    &[r#""ab""#, r#""\u0061b""#, r#""a\u0062""#],
    &[r#""a/b""#, r#""a\/b""#, r#""a\u002Fb""#],
    &[r#""say \"é\"\n""#, r#""say \u0022\u00e9\"\u000a""#],
    &["\"😀\u{2028}\"", r#""\ud83d\uDE00\u2028""#],
    &[r#""x\ud83d""#, r#""x\uD83D""#],
    &[r#""""#],
    &["123400", "1234e2", "1.234E+5", "123400.00", "0.001234e8", "123.4e3"],
    &["4", "4.0", "40e-1"],
    &["0", "-0", "0e5"],
    &["true"],
    &["null"],
    &[r#"["ab"]"#, r#"[ "a\u0062" ]"#],
];
const KEYS: &[&str] = &[r#""k":"#, r#""\u006b" : "#, r#""other":"#];

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config(12))]

    /// A log that statekeep wrote is searched with the prefilter, and a foreign one without.
    #[test]
    fn the_prefilter_never_misses_a_match(
        members in prop::collection::vec((0..KEYS.len(), 0..VALUES.len(), 0..6usize), 50..200),
    ) {
        let spell = |value: usize, nth: usize| VALUES[value][nth % VALUES[value].len()];
        let text: String = (members.iter().enumerate())
            .map(|(n, (key, value, nth))| format!("{{\"n\":{n},{}{}}}\n", KEYS[*key], spell(*value, *nth)))
            .collect();
        let (ours, foreign) = (Place::new(json!({})), Place::new(json!({})));
        let with = ours.log();
        with.append_lines(text.as_bytes()).unwrap();
        foreign.write("l.jsonl", &text);
        let without = foreign.app.inspect().unwrap().log("l").unwrap();
        for (wanted, spellings) in VALUES.iter().enumerate() {
            let is_match = |n: &u64| matches!(members[*n as usize], (0 | 1, value, _) if value == wanted);
            let expected: Vec<u64> = (0..members.len() as u64).filter(is_match).collect();
            for spelling in *spellings {
                let query = Query::new().matching(&format!("k={spelling}")).unwrap();
                prop_assert_eq!(&numbers(&with, query.clone()), &expected, "{}", spelling);
                prop_assert_eq!(&numbers(&without, query), &expected, "{}", spelling);
            }
        }
    }
}

/// Members that hold the key `k` or look as if they did.
const DECOYS: [&str; 15] = [
    r#""k":1"#,
    r#""k" : 9"#,
    r#""k":NaN"#,
    r#""k":"9""#,
    r#""k":{"k":9}"#,
    r#""k":[9]"#,
    r#""\u006b":1"#,
    r#""\u006b":9e0"#,
    r#""x":{"a":0,"k":9}"#,
    r#""x":{"k":1}"#,
    r#""x.k":9"#,
    r#""x":["k",{"k":9}]"#,
    r#""a,\"k":9"#,
    r#""t":",\"k\":9,{""#,
    r#""a,":":9,""#,
];

proptest! {
    #![proptest_config(config(2))]

    #[test]
    fn a_glance_at_a_key_finds_what_parsing_the_record_does(
        records in prop::collection::vec(prop::collection::vec(0..DECOYS.len(), 1..4), 1000),
    ) {
        let line = |(n, members): (usize, &Vec<usize>)| {
            let members = Vec::from_iter(members.iter().map(|nth| DECOYS[*nth])).join(",");
            format!("{{{members},\"n\":{n}}}\n")
        };
        let text: String = records.iter().enumerate().map(line).collect();
        let (ours, foreign) = (Place::new(json!({})), Place::new(json!({})));
        let with = ours.log();
        with.append_lines(text.replace("NaN", "null").as_bytes()).unwrap();
        foreign.write("l.jsonl", &text);
        let without = foreign.app.inspect().unwrap().log("l").unwrap();
        let conditions = ["k>5", "k<5", "k=9", "k>\"5\"", "k=[9]", "x.k>5", "/x/k<5", "/k/0>5", ":>5"];
        for condition in conditions {
            let query = Query::new().matching(condition).unwrap();
            let expected = numbers(&without, query.clone());
            prop_assert_eq!(expected.is_empty(), condition == ":>5");
            prop_assert_eq!(numbers(&with, query), expected, "{}", condition);
        }
    }
}

fn nested() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<i16>().prop_map(Value::from),
        "[{}\":,é😀\\\\\n]{0,5}".prop_map(Value::from)
    ];
    leaf.prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            inner.prop_map(|value| json!({"n": 777, "v": value})),
        ]
    })
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn a_log_cut_at_any_byte_reads_as_a_prefix_and_takes_an_append(
        values in prop::collection::vec(nested(), 2..4),
    ) {
        let lines: Vec<_> = (values.iter().enumerate()).map(|(n, v)| json!({"n": n, "v": v}).to_string()).collect();
        let text = lines.join("\n") + "\n";
        let place = Place::new(json!({}));
        let store = place.open();
        for cut in 0..=text.len() {
            place.write(&format!("{cut}.jsonl"), &text.as_bytes()[..cut]);
        }
        for cut in 0..=text.len() {
            let log = store.log(&cut.to_string()).unwrap();
            let whole = text.match_indices('\n').filter(|(end, _)| *end <= cut).count() as u64;
            prop_assert_eq!(all(&log), (0..whole).collect::<Vec<_>>());
            log.append(&json!({"n": whole})).unwrap();
            prop_assert_eq!(all(&log), (0..=whole).collect::<Vec<_>>());
            prop_assert_eq!(log.verify().unwrap().problems, []);
        }
    }
}
