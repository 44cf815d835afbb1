//! Conditional requests as RFC 9110 has them, and the media types of a patch.

use serde_json::json;

use super::client::Site;

// Fault 68: a condition on anything but a document's write was ignored.
#[test]
fn a_write_is_refused_if_its_condition_does_not_hold() {
    let site = Site::new(json!({"collections": {"c": {"key": "id"}}}));
    let (stale, any, absent) = (("if-match", "\"0\""), ("if-match", "*"), ("if-none-match", "*"));
    assert_eq!(site.send_with("POST /api/logs/l", &[any], "{}").status, 412);
    site.send_with("POST /api/logs/l", &[absent], "{}").ok();
    for (line, condition, body) in [
        ("DELETE /api/logs/l", stale, ""),
        ("DELETE /api/logs/l", absent, ""),
        ("POST /api/logs/l", absent, "{}"),
        ("POST /api/commit", stale, r#"[{"op": "append", "log": "l", "record": {}}]"#),
        ("POST /api/collections/c/items", stale, r#"{"id": "a"}"#),
    ] {
        let refusal = site.send_with(line, &[condition], body).refusal();
        assert_eq!(refusal, (412, "conflict".into()), "{line}");
    }
    assert_eq!(site.get("/api/log/count/l")["count"], 1);
    assert_eq!(site.get("/api/collections/c/items"), json!([]));
    site.send_with("DELETE /api/logs/l", &[any], "").ok();
}

// Fault 68: a conditional GET was answered as a plain one.
#[test]
fn a_conditional_get_sends_only_what_the_client_lacks() {
    let site = Site::new(json!({}));
    let written = site.send("PUT /api/documents/a", "[1]");
    let tag = written.header("etag").unwrap();
    for line in ["GET /api/documents/a", "GET /api/doc/text/a", "HEAD /api/documents/a"] {
        let status = |condition| site.send_with(line, &[condition], "").status;
        let same = site.send_with(line, &[("if-none-match", &format!("\"0\", W/{tag}"))], "");
        assert_eq!((same.status, same.header("etag"), &*same.body), (304, Some(tag), ""));
        assert_eq!([status(("if-none-match", "\"0\"")), status(("if-match", tag))], [200, 200]);
        assert_eq!(status(("if-match", "\"0\"")), 412);
    }
    assert_eq!(site.send_with("GET /api/documents/b", &[("if-match", tag)], "").status, 404);
}

// Fault 68: the body's shape chose the kind of patch, whatever its `Content-Type` said.
#[test]
fn a_patch_is_of_the_kind_that_its_media_type_names() {
    let site = Site::new(json!({}));
    let patch = |media_type, body| {
        site.send_with("PATCH /api/documents/a", &[("content-type", media_type)], body)
    };
    site.send("PUT /api/documents/a", r#"{"n": 1}"#).ok();
    assert_eq!(patch("application/json-patch+json", r#"{"n": 2}"#).status, 422);
    let unknown = patch("application/xml", r#"{"n": 2}"#);
    assert_eq!(unknown.refusal(), (415, "usage".into()));
    assert!(unknown.header("accept-patch").unwrap().contains("application/merge-patch+json"));
    assert_eq!(site.get("/api/documents/a"), json!({"n": 1}));

    for plain in ["application/json", "application/x-www-form-urlencoded", "text/plain"] {
        patch(plain, r#"[{"op": "test", "path": "/n", "value": 1}]"#).ok();
    }
    patch("application/json-patch+json", r#"[{"op": "add", "path": "/m", "value": 2}]"#).ok();
    assert_eq!(site.get("/api/documents/a"), json!({"n": 1, "m": 2}));
    patch("application/merge-patch+json; charset=utf-8", "[1]").ok();
    assert_eq!(site.get("/api/documents/a"), json!([1]));
}
