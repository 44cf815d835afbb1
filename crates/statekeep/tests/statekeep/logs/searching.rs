//! Searching, scanning and listing many logs.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use statekeep::log::{Hit, LogDetails, Pattern, Search};
use statekeep::{Code, Query, Store};

use crate::place::{Place, code, record};

fn text(text: &str) -> Search {
    Search::new().containing(Pattern::text(text, false).unwrap())
}

fn hits(store: &Store, search: &Search) -> Vec<Hit> {
    store.search(search).unwrap().map(Result::unwrap).collect()
}

/// The `n` of each hit.
fn found(store: &Store, search: &Search) -> Vec<u64> {
    hits(store, search).iter().map(|hit| hit.record["n"].as_u64().unwrap()).collect()
}

fn age(place: &Place, name: &str, seconds: u64) {
    let file = fs::File::options().append(true).open(place.data.join(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}

/// Spells each character in one of the ways that JSON allows.
fn spell(text: &str, random: &mut fastrand::Rng) -> String {
    let spelt = text.chars().map(|c| {
        let units = c.encode_utf16(&mut [0; 2]).to_vec();
        match random.u8(..12) {
            0 => units.iter().map(|unit| format!("\\u{unit:04x}")).collect(),
            1 => units.iter().map(|unit| format!("\\u{unit:04X}")).collect(),
            2..7 if c == '/' => "\\/".to_owned(),
            _ => Value::from(c.to_string()).to_string()[1..].strip_suffix('"').unwrap().to_owned(),
        }
    });
    format!("\"{}\"", String::from_iter(spelt))
}

#[test]
fn search_agrees_with_parsing_every_record() {
    let pieces =
        ["a", "n", "u", "k", "K", "\u{212a}", "é", "É", "😀", "\"", "\\", "/", "\n", ":", "0"];
    let mut random = fastrand::Rng::with_seed(19);
    let word = |random: &mut fastrand::Rng, longest| -> String {
        (0..random.usize(1..=longest)).map(|_| random.choice(pieces).unwrap()).collect()
    };
    let (place, mut strings) = (Place::new(json!({})), Vec::new());
    let store = place.open();
    // Logs this short let the search of whole files rule many out.
    for n in 0..120 {
        let [key, one, other] = [(); 3].map(|()| word(&mut random, 6));
        let [key, first, second] = [&key, &one, &other].map(|it| spell(it, &mut random));
        let line = format!("{{\"n\":{n},\"in\":{{{key} : [{first}, {{\"k\":{second}}}]}}}}\n");
        match n % 2 {
            0 => place.write(&format!("foreign/{n}.jsonl"), line),
            _ => {
                let log = store.log::<Value>(&format!("ours/{}", n % 20)).unwrap();
                log.append_lines(line.as_bytes()).unwrap();
            }
        }
        strings.push([one, other]);
    }
    let mut with_hits = 0;
    for round in 0..150 {
        let [a, b, c] = [(); 3].map(|()| regex::escape(&word(&mut random, 2)));
        let shapes = [
            format!("{a}{b}"),
            format!("^{a}"),
            format!("{a}.*{b}$"),
            format!("({a}|{b}){c}?"),
            format!(r"(?:{a})+\b[ak]{{1,2}}|{b}\w"),
        ];
        let (regex, case_sensitive) = (&shapes[round % shapes.len()], random.bool());
        let oracle =
            regex::RegexBuilder::new(regex).case_insensitive(!case_sensitive).build().unwrap();
        let is_wanted = |n: &u64| strings[*n as usize].iter().any(|it| oracle.is_match(it));
        let mut ours = found(
            &store,
            &Search::new().containing(Pattern::regex(regex, case_sensitive).unwrap()),
        );
        ours.sort();
        assert_eq!(ours, Vec::from_iter((0..120).filter(is_wanted)), "{regex:?} {case_sensitive}");
        with_hits += usize::from(!ours.is_empty());
    }
    assert!(with_hits > 75, "only {with_hits} searches found anything");
}

#[test]
fn a_text_is_found_whether_its_accents_are_composed_or_not() {
    let place = Place::new(json!({}));
    let (store, texts) = (place.open(), ["Café", "cafe\u{301}", "cafe"]);
    let records = texts.iter().enumerate().map(|(n, text)| json!({"n": n, "text": text}));
    store.log("chat").unwrap().append_all(records).unwrap();
    for text in &texts[..2] {
        let search = Search::new().containing(Pattern::text(text, false).unwrap());
        assert_eq!(found(&store, &search), [0, 1]);
    }
}

#[test]
fn hits_come_newest_log_first_with_cursors_to_read_on_from() {
    let place = Place::new(json!({"logs": {"chats/0": {"segment_mb": 0.001}}}));
    let store = place.open();
    let first = store.log::<Value>("chats/0").unwrap();
    (0..10).for_each(|n| _ = first.append(&record(n)).unwrap());
    assert_eq!(first.paths().unwrap().last().unwrap(), first.path());
    assert_eq!(first.paths().unwrap().len(), 3);
    // Enough for several turns of each worker, and for batches within a turn.
    for log in 1..200 {
        let lines: String = (0..50).map(|n| format!("{}\n", record(log * 50 + n))).collect();
        place.write(&format!("chats/{log}.jsonl"), lines);
        age(&place, &format!("chats/{log}.jsonl"), log * 10);
    }
    assert_eq!(found(&store, &text("XX")), Vec::from_iter((0..10).chain(50..10_000)));
    assert_eq!(found(&store, &text("r5").limit(3)), [5, 50, 51]);
    assert_eq!(found(&store, &text("r5").limit(0)), [0; 0]);
    let last_of_each =
        text("r").glob("chats/?").filter(Query::new().matching("n<140").unwrap().tail(1));
    assert_eq!(found(&store, &last_of_each.unwrap()), [9, 99, 139]);

    let cursor = hits(&store, &text("r5"))[0].cursor;
    assert_eq!(first.query(&Query::new().after(cursor)).unwrap().next().unwrap().unwrap()["n"], 6);
    // Dropping a search whose workers wait for the reader must end them.
    assert!(store.search::<Value>(&Search::new()).unwrap().next().is_some());
}

#[test]
fn select_keeps_the_nesting_the_order_and_the_spelling() {
    let place = Place::new(json!({}));
    let store = place.open();
    place.write("l.jsonl", r#"{"z": 1.50, "http.status": 200, "use": {"in": 1, "out": 2}, "parts": [0, {"t": "a", "u": 1}, 2]}"#);
    for (paths, expected) in [
        (&["use.out", "z"][..], r#"{"z":1.50,"use":{"out":2}}"#),
        (&["use.out", "/use", "use"], r#"{"use":{"in": 1, "out": 2}}"#),
        (&["parts[1].t", "http.status"], r#"{"http.status":200,"parts":[null,{"t":"a"}]}"#),
        (&["none", "z.deeper"], "{}"),
    ] {
        let search = paths.iter().fold(Search::new(), |search, path| search.select(path).unwrap());
        assert_eq!(store.search::<Value>(&search).unwrap().next_text().unwrap().record, expected);
    }
}

#[test]
fn a_bad_log_costs_only_itself_and_a_retry_counts_once() {
    let place = Place::new(json!({"logs": {"retried": {"id": "/n"}}}));
    let store = place.open();
    place.write("retried.jsonl", "{\"n\":1,\"t\":\"tea\"}\r\n".repeat(2));
    place.write(
        "saved.jsonl",
        "\u{feff}{\"n\":2,\"t\":\"tea\"}\n\n{\"n\":3,\"t\":\"tea\",\"x\":NaN}",
    );
    place.write("garbled.jsonl", "{\"n\":4}\nnot json\n");
    place.write("utf16.jsonl", b"\xff\xfe{\0}\0\n\0");
    let (mut numbers, mut warned) = (found(&store, &text("tea")), place.warned());
    numbers.sort();
    warned.sort();
    assert_eq!((numbers, warned), (vec![1, 2, 3], vec!["damaged", "damaged", "non_finite"]));
    assert_eq!(store.log_details::<Value>(&Search::new()).unwrap().len(), 3);
}

#[test]
fn a_glob_may_be_a_name_as_a_listing_or_a_shell_spells_it() {
    let place = Place::new(json!({}));
    place.write("chats/[draft] {1}.jsonl", "{\"n\":1}\n");
    place.write("old/2025/a.jsonl", "{\"n\":2}\n");
    let store = place.open();
    store.log::<Value>("old/2025/a").unwrap().pack().unwrap();
    for (glob, n) in
        [("chats/[draft] {1}", 1), ("./chats/*", 1), ("old/", 2), ("old/2025/a.jsonl.zst", 2)]
    {
        assert_eq!(found(&store, &Search::new().glob(glob)), [n], "{glob}");
    }
}

#[test]
fn bad_input_names_its_place() {
    let error = Pattern::regex("é(a", false).unwrap_err();
    assert_eq!((error.code(), error.column()), (Code::Invalid, Some(2)));
    assert_eq!(code(Pattern::text("", false)), Code::Invalid);
    assert_eq!(code(Pattern::regex("(a{1000}){1000}", false)), Code::Invalid);
    assert_eq!(code(Search::new().filter(Query::new().follow())), Code::Usage);
    let store = Place::new(json!({})).app.inspect().unwrap();
    let error = store.search::<Value>(&Search::new().glob("chats/[a")).unwrap_err();
    assert_eq!((error.code(), error.column()), (Code::Invalid, Some(7)));
    assert_eq!(code(store.log_details::<Value>(&text("a"))), Code::Usage);
}

/// Each log's name, its number of records, and the `n` of its first and last one.
fn details(store: &Store, search: &Search) -> Value {
    let n = |record: Option<Value>| record.map(|it| it["n"].clone());
    let row = |it: LogDetails| json!([it.info.name, it.records, n(it.first), n(it.last)]);
    store.log_details(search).unwrap().into_iter().map(row).collect()
}

/// Lists until the cache has taken every log in, which waits for their timestamps to settle.
fn cached(place: &Place, store: &Store, logs: u64) -> Value {
    let cache = place.data.join(".statekeep/index/summaries");
    for _ in 0..500 {
        if cache.metadata().is_ok_and(|it| it.len() == logs * 64 + 8) {
            return details(store, &Search::new());
        }
        std::thread::sleep(Duration::from_millis(10));
        details(store, &Search::new());
    }
    panic!("the cache never had {logs} logs");
}

#[test]
fn details_stay_right_whatever_changes_a_log_or_the_cache() {
    let place = Place::new(json!({"logs": {"sealed": {"segment_mb": 0.001}}}));
    let (store, all) = (place.open(), Search::new());
    (0..10).for_each(|n| _ = store.log("sealed").unwrap().append(&record(n)).unwrap());
    place.write("a.jsonl", "{\"n\":1}\n{\"n\":2,\"t\":\"canary\"}\n{\"n\":3}\n");
    place.write("empty.jsonl", "");
    age(&place, "a.jsonl", 10);
    age(&place, "empty.jsonl", 20);
    let listing =
        json!([["sealed.jsonl", 10, 0, 9], ["a.jsonl", 3, 1, 3], ["empty.jsonl", 0, null, null]]);
    assert_eq!(details(&store, &all), listing);
    assert_eq!(cached(&place, &store, 2), listing);
    assert_eq!(details(&store, &all.clone().limit(1)), json!([listing[0]]));
    assert_eq!(place.holding("canary"), ["a.jsonl"]);

    // The length, the ends and the time are as they were, and only the count differs.
    let modified = place.data.join("a.jsonl").metadata().unwrap().modified().unwrap();
    place.write("a.jsonl", "{\"n\":1}\n{\"n\":2}\n{\"t\":\"1234\"}\n{\"n\":3}\n");
    fs::File::options()
        .append(true)
        .open(place.data.join("a.jsonl"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(details(&store, &all.clone().glob("a")), json!([["a.jsonl", 4, 1, 3]]));

    place.write(".statekeep/index/summaries", [7; 136]);
    store.log("sealed").unwrap().append(&record(10)).unwrap();
    assert_eq!(details(&store, &all)[0], json!(["sealed.jsonl", 11, 0, 10]));
    assert_eq!(place.warned(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn no_link_shows_a_secret_log_or_counts_a_log_twice() {
    use std::os::unix::fs::symlink;

    let place = Place::new(json!({"secrets": ["vault/**", "later/**"]}));
    let store = place.open();
    place.write("vault/keys.jsonl", "{\"n\":0}\n");
    place.write("chats/a.jsonl", "{\"n\":1}\n");
    symlink("vault/keys.jsonl", place.data.join("soft.jsonl")).unwrap();
    fs::hard_link(place.data.join("vault/keys.jsonl"), place.data.join("hard.jsonl")).unwrap();
    assert_eq!(cached(&place, &store, 1), json!([["chats/a.jsonl", 1, 1, 1]]));

    symlink("chats/a.jsonl", place.data.join("a-latest.jsonl")).unwrap();
    let logs = Vec::from_iter(hits(&store, &Search::new()).into_iter().map(|hit| hit.log));
    assert_eq!(logs, ["chats/a.jsonl"]);
    assert_eq!(found(&store, &Search::new().glob("a-latest")), [1]);

    symlink("chats", place.data.join("later")).unwrap();
    assert_eq!(
        (details(&store, &Search::new()), found(&store, &Search::new())),
        (json!([]), vec![])
    );
}
