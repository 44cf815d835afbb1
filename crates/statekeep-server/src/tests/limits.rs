//! Clients that send too much, or too slowly, or never read.

use std::io::{BufReader, Read, Write};
use std::time::Duration;

use serde_json::json;

use super::client::{Reply, Site, eventually};
use crate::http::Limits;

fn site_with(adjust: impl FnOnce(&mut Limits)) -> Site {
    Site::with(json!({}), |_, mut options| {
        adjust(&mut options.limits);
        options
    })
}

#[test]
fn a_body_that_is_too_large_is_refused_whether_or_not_it_says_so() {
    let site = site_with(|limits| limits.body_bytes = 1 << 20);
    let body = format!("[\"{}\"]", "x".repeat(4 << 20));
    assert_eq!(site.send("PUT /api/documents/a", &body).refusal(), (413, "too_large".into()));
    let announced =
        site.send_with("PUT /api/documents/a", &[("content-length", "99999999999")], "");
    assert_eq!(announced.status, 413);

    let (mut stream, token) = (site.connect(), site.server.token());
    let head = format!("PUT /api/documents/a HTTP/1.1\r\nauthorization: Bearer {token}\r\n");
    let chunk = format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    write!(stream, "{head}transfer-encoding: chunked\r\n\r\n{chunk}").unwrap();
    assert_eq!(Reply::read(&mut BufReader::new(stream)).status, 413);
    assert!(!site.file("a.json").exists());
}

#[test]
fn a_client_that_stalls_gives_up_its_connection() {
    let site = site_with(|it| (it.connections, it.patience) = (1, Duration::from_millis(500)));
    let store = site.app.open().unwrap();
    std::fs::write(store.dir().join("large.json"), format!("\"{}\"", "x".repeat(24 << 20)))
        .unwrap();

    let mut silent = site.connect();
    silent.write_all(b"GET /healthz HTT").unwrap();
    site.get("/healthz");

    let unfinished = site.send_with("PUT /api/documents/a", &[("content-length", "9")], "{}");
    assert_eq!(unfinished.status, 408);
    assert!(!site.file("a.json").exists());

    let mut deaf = site.begin("GET /api/doc/text/large", &[], "");
    assert_eq!(Reply::read_head(&mut deaf).status, 200);
    site.get("/healthz");
    let mut received = Vec::new();
    let _ = deaf.read_to_end(&mut received);
    assert!(received.len() < 24 << 20);
}

#[test]
fn streams_are_counted_and_end_with_the_server() {
    let site = site_with(|limits| limits.streams = 1);
    let first = site.listen("/api/events", &[]);
    assert_eq!(site.send("GET /api/events", "").refusal(), (503, "in_use".into()));
    drop(first);
    let mut second = eventually(|| {
        let mut stream = site.begin("GET /api/events", &[], "");
        (Reply::read_head(&mut stream).status == 200).then_some(stream)
    });
    drop(site.server);
    second.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn writers_that_wait_for_the_lock_hold_up_nobody_else() {
    let site = Site::new(json!({}));
    let store = site.app.open().unwrap();
    let waiting = store.transaction(|_| {
        let append = |_| site.begin("POST /api/logs/l", &[], "{}");
        let waiting: Vec<_> = (0..16).map(append).collect();
        site.get("/healthz");
        site.get("/api/paths");
        Ok(waiting)
    });
    for mut stream in waiting.unwrap().value {
        Reply::read(&mut stream).ok();
    }
    assert_eq!(site.get("/api/log/count/l")["count"], 16);
}

// Fault 61: every stalled client held a whole reply in memory.
#[test]
fn a_large_reply_waits_until_a_stalled_one_is_given_up() {
    const SIZE: usize = 24 << 20;
    let site = site_with(|limits| {
        limits.all_reply_bytes = SIZE as u32 * 3 / 2;
        limits.patience = Duration::from_secs(2);
    });
    std::fs::write(site.file("large.json"), format!("\"{}\"", "x".repeat(SIZE))).unwrap();
    let mut stalled = site.begin("GET /api/doc/text/large", &[], "");
    assert_eq!(Reply::read_head(&mut stalled).status, 200);

    let mut waiting = site.begin("GET /api/doc/text/large", &[], "");
    site.get("/api/paths");
    assert_eq!(Reply::read_head(&mut waiting).status, 200);
    let mut received = Vec::new();
    let _ = stalled.read_to_end(&mut received);
    assert!(received.len() < SIZE, "both replies were held at once");
}
