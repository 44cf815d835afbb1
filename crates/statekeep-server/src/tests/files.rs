//! Plain files, renames and copies, and commits that are applied once.

use std::fs;
use std::io::Read;

use serde_json::json;

use super::client::{Reply, Site};

#[test]
fn a_file_is_served_whole_and_never_as_a_page() {
    let site = Site::new(json!({}));
    let page = "<script>alert(1)</script>";
    let written = site.send_with("PUT /api/files/a.html", &[("content-type", "text/html")], page);
    let served = site.send("GET /api/files/a.html", "");
    assert_eq!((&*served.body, served.header("etag")), (page, written.header("etag")));
    assert_eq!(
        ["content-type", "content-disposition", "x-content-type-options"]
            .map(|it| served.header(it)),
        ["application/octet-stream", "attachment", "nosniff"].map(Some),
    );

    let bytes: Vec<u8> = (0..1_000_000_u32).map(|n| (n % 251) as u8).collect();
    fs::write(site.file("large.bin"), &bytes).unwrap();
    let (mut stream, mut received) = (site.begin("GET /api/files/large.bin", &[], ""), Vec::new());
    assert_eq!(Reply::read_head(&mut stream).header("content-length"), Some("1000000"));
    stream.read_to_end(&mut received).unwrap();
    assert!(received == bytes);
}

#[test]
fn a_write_to_a_file_keeps_to_its_condition() {
    let site = Site::new(json!({}));
    let put = |condition, body| site.send_with("PUT /api/files/a.md", &[condition], body);
    let first = put(("if-none-match", "*"), "one");
    let tag = first.header("etag").unwrap();
    assert_eq!(put(("if-none-match", "*"), "two").status, 412);
    assert_eq!(site.send_with("GET /api/files/a.md", &[("if-none-match", tag)], "").status, 304);
    put(("if-match", tag), "two").ok();
    assert_eq!(site.send_with("DELETE /api/files/a.md", &[("if-match", tag)], "").status, 412);
    assert_eq!(fs::read_to_string(site.file("a.md")).unwrap(), "two");
}

#[test]
fn no_route_reads_writes_or_moves_a_secret() {
    let site = Site::new(json!({"secrets": ["*.key", "vault.json", "tokens.jsonl"]}));
    for line in ["PUT /api/files/a.md", "PUT /api/documents/a", "POST /api/logs/a"] {
        site.send(line, "{}").ok();
    }
    let secrets = ["a.key", "vault.json", "tokens.jsonl", "tokens.000001.jsonl", ".env"];
    for name in secrets {
        fs::write(site.file(name), "{\"canary\": 1}\n").unwrap();
    }
    let mut lines = vec![
        "POST /api/file/rename/a.md?to=b.key".to_owned(),
        "POST /api/doc/copy/a?to=vault".to_owned(),
        "POST /api/doc/copy/vault?to=b".to_owned(),
        "POST /api/log/rename/a?to=tokens".to_owned(),
        "POST /api/log/copy/tokens?to=b".to_owned(),
        "POST /api/log/delete/tokens?where=canary=1".to_owned(),
    ];
    for name in secrets {
        lines.extend(["GET", "PUT", "DELETE"].map(|method| format!("{method} /api/files/{name}")));
        lines.push(format!("POST /api/file/copy/{name}?to=b.md"));
    }
    for line in lines {
        let reply = site.send(&line, "");
        assert_eq!(reply.status, 422, "{line}: {}", reply.body);
    }
    for operation in [
        json!({"op": "copy", "file": "a.key", "to": "b.md"}),
        json!({"op": "copy", "doc": "vault", "to": "b"}),
        json!({"op": "rename", "log": "tokens", "to": "b"}),
        json!({"op": "delete", "log": "tokens", "where": ["canary=1"]}),
        json!({"op": "remove", "log": "tokens"}),
        json!({"op": "remove", "file": "a.key"}),
    ] {
        let reply = site.send("POST /api/commit", &json!([operation]).to_string());
        assert_eq!(reply.status, 422, "{operation}: {}", reply.body);
    }
    for name in secrets {
        assert!(fs::read_to_string(site.file(name)).unwrap().contains("canary"), "{name}");
    }
}

#[test]
fn bad_input_gets_its_code_and_changes_nothing() {
    let site = Site::new(json!({"logs": {"l": {"id": "/id"}}}));
    site.send("POST /api/logs/l", r#"{"id": 1}"#).ok();
    site.send("PUT /api/files/a.md", "a").ok();
    for (line, body, status, code) in [
        ("GET /api/files/missing", "", 404, "not_found"),
        ("GET /api/files/..%2Fa", "", 422, "invalid"),
        ("GET /api/files/.statekeep/store.json", "", 422, "invalid"),
        ("PUT /api/files/l.jsonl", "", 422, "invalid"),
        ("POST /api/file/rename/a.md", "", 400, "usage"),
        ("POST /api/file/copy/a.md?to=a.md", "", 409, "exists"),
        ("POST /api/log/copy/missing?to=b", "", 404, "not_found"),
        ("POST /api/log/delete/l", "", 400, "usage"),
        ("POST /api/log/delete/l?where=id=1&limit=0", "", 400, "usage"),
        ("DELETE /api/logs/l?where=id=2", "", 400, "usage"),
        ("POST /api/log/replace/l?id=2", r#"{"id": 2}"#, 404, "not_found"),
        ("POST /api/log/replace/l?id=1", "[]", 422, "invalid"),
    ] {
        assert_eq!(site.send(line, body).refusal(), (status, code.into()), "{line}");
    }
    assert_eq!(site.get("/api/log/get/l?id=1"), json!({"id": 1}));
}

#[test]
fn a_commit_with_an_idempotency_key_is_applied_once() {
    let site = Site::new(json!({}));
    let add = |key, by: u8| {
        let operations = json!([{"op": "increment", "doc": "a", "path": "n", "by": by}]);
        site.send_with("POST /api/commit", &[("idempotency-key", key)], &operations.to_string())
    };
    let replayed = ["k", "k", "\"k\"", "other"].map(|key| add(key, 1).ok()["replayed"].clone());
    assert_eq!(replayed, [false, true, true, false]);
    assert_eq!(add("k", 2).refusal(), (409, "id_conflict".into()));
    assert_eq!(add("", 2).status, 422);
    assert_eq!(site.get("/api/documents/a?path=n"), 2);
}
