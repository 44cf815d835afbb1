//! Paging, following and charting logs.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::client::{Site, eventually};

/// Record `n` is dated `n` minutes after a whole hour.
fn site_with(count: u64) -> Site {
    let site = Site::new(json!({"logs": {"l": {"segment_mb": 0.002}}}));
    let lines = |from: u64| (from..count.min(from + 50)).map(|n| (n, 1_767_268_800 + n * 60));
    for from in (0..count).step_by(50) {
        let body: String =
            lines(from).map(|(n, at)| format!("{{\"n\":{n},\"ts\":{at}}}\n")).collect();
        site.send_with("POST /api/logs/l", &[("content-type", "application/jsonl")], &body).ok();
    }
    site
}

fn numbers(page: &Value) -> Vec<u64> {
    let entries = page["records"].as_array().unwrap().iter();
    entries.map(|entry| entry["record"]["n"].as_u64().unwrap()).collect()
}

#[test]
fn pages_cover_a_log_once_in_either_direction() {
    let site = site_with(250);
    assert!(site.get("/api/logs")[0]["segments"].as_u64() > Some(1));
    for (size, bound, is_backwards) in [("limit", "after", false), ("tail", "before", true)] {
        let (mut pages, mut from) = (Vec::new(), String::new());
        loop {
            let page = site.get(&format!("/api/logs/l?where=n%3E%3D10&{size}=40{from}"));
            pages.insert(if is_backwards { 0 } else { pages.len() }, numbers(&page));
            let edge = &page["records"][if is_backwards { 0 } else { 39 }];
            from = format!("&{bound}={}", edge["cursor"].as_str().unwrap());
            if page["more"] == false {
                break;
            }
        }
        assert_eq!(pages.concat(), (10..250).collect::<Vec<_>>());
    }
}

#[test]
fn a_follower_misses_nothing_and_can_resume() {
    let site = site_with(3);
    let mut follower = site.listen("/api/log/follow/l?tail=1&where=n!%3D4", &[]);
    let other = site.app.open().unwrap().log("l").unwrap();
    for n in 3..40 {
        other.append(&json!({"n": n, "text": "x\r\n".repeat(40)})).unwrap();
    }
    let told: Vec<_> = (2..40).filter(|n| *n != 4).map(|n| (n, follower.next("record"))).collect();
    assert!(told.iter().all(|(n, (_, record))| record["n"] == *n), "{told:?}");
    let mut resumed = site.listen("/api/log/follow/l", &[("last-event-id", &told[1].1.0)]);
    assert_eq!(resumed.next("record").1["n"], 4);
}

#[test]
fn a_timeline_finds_its_field_and_counts_each_record_once() {
    let site = site_with(300);
    let timeline = site.get("/api/log/timeline/l");
    assert_eq!((&timeline["field"], &timeline["step_ms"]), (&json!("ts"), &json!(300_000)));
    let expected: Vec<_> = (0..60).map(|at| [1_767_268_800_000_i64 + at * 300_000, 5]).collect();
    assert_eq!(timeline["buckets"], json!(expected));
    site.send("POST /api/logs/l", r#"{"n": 300}"#).ok();
    let rest =
        site.get(&format!("/api/log/timeline/l?after={}", timeline["cursor"].as_str().unwrap()));
    assert_eq!((&rest["records"], &rest["buckets"]), (&json!(1), &json!([])));
}

// Fault 69.
#[test]
fn each_command_in_a_hint_names_this_store() {
    let site = site_with(1);
    let status = site.get("/api/status");
    let options = status["command_options"].as_str().unwrap();
    assert!(options.contains("--dir") && options.contains(status["dir"].as_str().unwrap()));
    std::fs::write(site.file("l.jsonl"), "oops\n{}\n").unwrap();
    site.get("/api/logs/l");
    site.send("POST /api/hold", "").ok();
    for line in ["PUT /api/documents/a", "GET /api/warnings", "GET /api/doctor", "GET /api/verify"]
    {
        let body = site.send(line, "{}").body.replace(r"\\", r"\");
        let commands = Vec::from_iter(body.split('`').filter(|it| it.starts_with("statekeep ")));
        assert!(!commands.is_empty() && commands.iter().all(|it| it.ends_with(options)), "{body}");
    }
}

#[test]
fn many_logs_are_listed_searched_and_scanned() {
    let site = site_with(100);
    site.send("POST /api/logs/chat", r#"{"text": "un caf\u00e9", "n": 1}"#).ok();
    let listed = &site.get("/api/log/details?glob=l&select=n")[0];
    assert_eq!((&listed["records"], &listed["last"]), (&json!(100), &json!({"n": 99})));
    assert!(site.get("/api/log/paths/l").as_array().unwrap().len() > 1);

    let found = site.send("GET /api/log/search?text=CAF%C3%89&select=n", "");
    assert_eq!(found.header("content-type"), Some("application/jsonl"));
    assert!(found.holds(r#""record":{"n":1}}"#), "{}", found.body);
    let scanned = site.send("GET /api/log/scan?glob=l&where=n%3E%3D40&select=n", "");
    assert_eq!(scanned.body.matches(r#"{"log":"l.jsonl","record":{"n":"#).count(), 60);
    assert_eq!(site.send("GET /api/log/search?text=(&regex=true", "").refusal().1, "invalid");
}

#[test]
fn excerpts_come_as_events_with_the_warnings_of_their_logs() {
    let site = Site::new(json!({}));
    std::fs::write(site.file("l.jsonl"), "{\"text\": \"Un caf\\u00e9 noir\"}\ncafé\n").unwrap();
    let mut events = site.listen("/api/log/excerpts?text=CAF%C3%89", &[]);
    let hit = events.next("hit").1;
    assert_eq!([&hit["before"], &hit["match"], &hit["after"]], ["Un ", "café", " noir"]);
    assert_eq!(events.next("warning").1["code"], "damaged");
    events.next("done");
}

#[test]
fn a_period_chooses_records_by_the_time_that_they_mean() {
    let site = Site::new(json!({}));
    let times = ["2026-01-01", "2026-01-02T01:00+02:00", "2026-01-01T23:00-02:00", "soon"];
    site.send("POST /api/logs/l", &json!(times.map(|at| json!({"at": at}))).to_string()).ok();
    let day = "field=at&from_ms=1767225600000&to_ms=1767312000000";
    let page = site.get(&format!("/api/logs/l?{day}&tail=1"));
    assert_eq!(
        (&page["records"][0]["record"]["at"], &page["more"]),
        (&json!(times[1]), &json!(true))
    );
    assert_eq!(site.get(&format!("/api/logs/l?{day}&limit=2"))["more"], false);
    assert_eq!(site.get(&format!("/api/log/timeline/l?{day}"))["records"], 2);
}

#[test]
fn a_server_applies_the_retention_when_it_starts() {
    let manifest = json!({"logs": {"*": {"pack_after_days": 2, "remove_after_days": 10}}});
    let site = Site::with(manifest, |app, options| {
        let data = app.open().unwrap().dir().to_owned();
        for (name, days) in [("new.jsonl", 1), ("old.jsonl", 3), ("ancient.jsonl", 11)] {
            std::fs::write(data.join(name), "{}\n").unwrap();
            let then = SystemTime::now() - Duration::from_secs(days * 86_400);
            File::options().write(true).open(data.join(name)).unwrap().set_modified(then).unwrap();
        }
        options
    });
    let names = ["new.jsonl", "old.jsonl", "old.jsonl.zst", "ancient.jsonl"];
    let found = || names.map(|name| site.file(name).exists());
    eventually(|| (found() == [true, false, true, false]).then_some(()));
}
