//! Documents, commits, and the statuses of errors.

use std::fs;

use serde_json::{Value, json};

use super::client::Site;

#[test]
fn each_error_has_its_code_and_status_and_changes_nothing() {
    let site = Site::new(json!({
        "documents": {"a": {"schema": {"properties": {"n": {"type": "integer"}}}}},
        "logs": {"l": {"id": "/id"}},
    }));
    site.send("PUT /api/documents/a", r#"{"n": 1}"#).ok();
    site.send("POST /api/logs/l", r#"{"id": 1}"#).ok();
    fs::write(site.file("broken.json"), "{").unwrap();
    let deep = "[".repeat(100_000);
    let failing = r#"[{"op": "set", "doc": "a", "path": "n", "value": 2},
        {"op": "test", "doc": "a", "path": "n", "value": 3}]"#;
    for (line, body, status, code) in [
        ("GET /api/nothing", "", 404, "not_found"),
        ("GET /api/documents/absent", "", 404, "not_found"),
        ("GET /api/documents/a?path=absent", "", 404, "not_found"),
        ("GET /api/documents/a?revision=none", "", 404, "not_found"),
        ("GET /api/logs/absent", "", 404, "not_found"),
        ("GET /api/backups", "", 404, "not_found"),
        ("POST /api/status", "", 405, "usage"),
        ("GET /api/documents/%FF", "", 400, "usage"),
        ("DELETE /api/documents/a?paht=n", "", 400, "usage"),
        ("DELETE /api/documents/a?path=", "", 400, "usage"),
        ("DELETE /api/logs/l?tail=1", "", 400, "usage"),
        ("GET /api/logs/l?tail=-1", "", 400, "usage"),
        ("POST /api/archive", "", 400, "usage"),
        ("PUT /api/documents/a", "", 422, "invalid"),
        ("PUT /api/documents/a", "{", 422, "invalid"),
        ("PUT /api/documents/a", r#"{"n": "one"}"#, 422, "invalid"),
        ("PUT /api/documents/a", &deep, 422, "too_deep"),
        ("PATCH /api/documents/a", "1", 422, "invalid"),
        ("PUT /api/documents/..%2Fout", "{}", 422, "invalid"),
        ("PUT /api/documents/%2Fout", "{}", 422, "invalid"),
        ("PUT /api/documents/a%00b", "{}", 422, "invalid"),
        ("GET /api/doc/text/.statekeep/identity", "", 422, "invalid"),
        ("GET /api/logs/l?after=nonsense", "", 422, "invalid"),
        ("POST /api/logs/l", r#"[{"id": 2}, 3]"#, 422, "invalid"),
        ("POST /api/commit", r#"[{"op": "run"}]"#, 422, "invalid"),
        ("POST /api/commit", failing, 409, "conflict"),
        ("POST /api/logs/l", r#"{"id": 1, "other": 1}"#, 409, "id_conflict"),
        ("POST /api/resume", "", 409, "conflict"),
        ("POST /api/archive", r#"{"confirm": "other"}"#, 423, "identity_mismatch"),
        ("GET /api/documents/broken", "", 500, "damaged"),
    ] {
        assert_eq!(site.send(line, body).refusal(), (status, code.into()), "{line}");
    }
    site.app.open().unwrap().hold(None).unwrap();
    assert_eq!(site.send("PUT /api/documents/a", "{}").refusal(), (423, "held".into()));
    assert_eq!(site.get("/api/documents/a"), json!({"n": 1}));
    assert_eq!(site.get("/api/log/count/l")["count"], 1);
}

#[test]
fn a_write_keeps_comments_order_and_spelling() {
    let site = Site::new(json!({}));
    let text = "{\r\n  // why\r\n  \"z\": 1.50,\r\n  \"a\": 12345678901234567890123\r\n}";
    site.send("PUT /api/doc/text/deep/a", text).ok();
    let read = site.send("GET /api/documents/deep/a", "").body;
    assert_eq!(read.replace([' ', '\n'], ""), r#"{"z":1.50,"a":12345678901234567890123}"#);
    site.send("PUT /api/documents/deep%2Fa.json?path=z", "2.0").ok();
    assert_eq!(fs::read_to_string(site.file("deep/a.json")).unwrap(), text.replace("1.50", "2.0"));
}

#[test]
fn a_condition_that_does_not_hold_is_412() {
    let site = Site::new(json!({}));
    let put = |header, body| site.send_with("PUT /api/documents/a", &[header], body);
    assert_eq!(put(("if-match", "*"), "{}").status, 412);
    let first = put(("if-none-match", "*"), "[1]");
    let tag = first.header("etag").unwrap();
    assert_eq!(site.send("GET /api/documents/a", "").header("etag"), Some(tag));
    assert_eq!(put(("if-none-match", "*"), "[2]").status, 412);
    assert_eq!(put(("if-match", "nonsense"), "[2]").status, 412);
    let failing = r#"[{"op": "test", "path": "/0", "value": 9}]"#;
    assert_eq!(site.send_with("PATCH /api/documents/a", &[("if-match", tag)], failing).status, 409);
    fs::write(site.file("a.json"), "[3]").unwrap();
    assert_eq!(put(("if-match", tag), "[2]").refusal(), (412, "conflict".into()));
    assert_eq!(site.get("/api/documents/a"), json!([3]));
}

#[test]
fn clients_that_read_and_write_back_lose_no_update() {
    let site = Site::new(json!({}));
    site.send("PUT /api/documents/n", "[0]").ok();
    let add_one = || loop {
        let read = site.send("GET /api/documents/n", "");
        let next = json!([read.ok()[0].as_u64().unwrap() + 1]).to_string();
        let expected = [("if-match", read.header("etag").unwrap())];
        match site.send_with("PUT /api/documents/n", &expected, &next).status {
            200 => return,
            status => assert_eq!(status, 412),
        }
    };
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| (0..10).for_each(|_| add_one()))));
    });
    assert_eq!(site.get("/api/documents/n"), json!([40]));
}

#[test]
fn a_warning_reaches_its_request_and_the_listeners() {
    let site = Site::new(json!({"documents": {"é": {"defaults": {"n": 1}}}}));
    let mut events = site.listen("/api/events", &[]);
    fs::write(site.file("é.json"), "{\n?").unwrap();
    let reply = site.send("GET /api/documents/%C3%A9", "");
    assert_eq!(reply.ok(), json!({"n": 1}));
    let told: Value = serde_json::from_str(reply.header("statekeep-warnings").unwrap()).unwrap();
    assert_eq!((&told[0]["code"], &told[0]["line"]), (&json!("damaged"), &json!(2)));
    assert_eq!(events.next("warning").1, told[0]);
    assert_eq!(site.get("/api/warnings")[0]["path"], told[0]["path"]);
}

#[test]
fn events_tell_of_other_writers() {
    let site = Site::new(json!({"clock": true}));
    let (mut events, other) = (site.listen("/api/events", &[]), site.app.open().unwrap());
    assert!(events.next("clock").1["clock_ms"].is_u64());
    fs::write(site.file("a.json"), "{}").unwrap();
    assert_eq!(events.next("document").1, json!({"name": "a.json", "exists": true}));
    other.log("l").unwrap().append(&json!({})).unwrap();
    assert_eq!(events.next("log").1["name"], "l.jsonl");
    other.hold(None).unwrap();
    assert_eq!(events.next("state").1["state"], "held");
}

#[test]
fn a_client_reaches_the_layers_that_the_manifest_names_and_no_other_file() {
    let layers = json!([{"name": "project", "file": "{project}/s.json"}, {"name": "user"}]);
    let site = Site::new(json!({"documents": {"s": {"layers": layers}}}));
    site.send("PUT /api/documents/s", r#"{"theme": "light"}"#).ok();
    let etag = site.send("GET /api/documents/s", "").header("etag").unwrap().to_owned();
    site.send("PUT /api/documents/s?layer=project&path=theme", r#""dark""#).ok();
    let merged = site.send_with("GET /api/documents/s", &[("if-none-match", &etag)], "").ok();
    assert_eq!(merged, json!({"theme": "dark"}));
    site.send_with("PUT /api/documents/s", &[("if-match", &etag)], &merged.to_string()).ok();
    assert_eq!(site.get("/api/documents/s?layer=user"), json!({"theme": "light"}));
    assert_eq!(site.get("/api/doc/explain/s?path=theme")["candidates"][1]["status"], "shadowed");

    let (project, private) = (site.sandbox.cwd().join("s.json"), site.sandbox.home().join("p"));
    fs::rename(&project, &private).unwrap();
    for (query, status) in [("layer=..%2Fp", 422), ("standalone=true", 400)] {
        assert_eq!(site.send(&format!("GET /api/doc/text/s?{query}"), "").status, status);
    }
    #[cfg(unix)]
    for method in ["GET", "PUT"] {
        let _ = std::os::unix::fs::symlink(&private, &project);
        let reply = site.send(&format!("{method} /api/doc/text/s?layer=project"), "{}");
        assert_eq!(reply.refusal(), (422, "invalid".into()));
    }
}

#[test]
fn a_toml_document_is_json_on_the_wire_and_keeps_its_text() {
    let site = Site::new(json!({}));
    site.send("PUT /api/doc/text/c.toml", "n = 1 # mine\n").ok();
    site.send("PATCH /api/documents/c", r#"{"n": 2}"#).ok();
    assert_eq!(site.get("/api/documents/c.toml"), json!({"n": 2}));
    assert_eq!(site.send("PUT /api/documents/c?path=n", "null").status, 422);
    assert_eq!(fs::read_to_string(site.file("c.toml")).unwrap(), "n = 2 # mine\n");
}
