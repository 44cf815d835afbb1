//! Who gets in, and what nobody gets.

use serde_json::json;
use statekeep::{App, Code, Sandbox};

use super::client::{Site, options};
use crate::Server;
use crate::http::Guard;

#[test]
fn a_request_needs_the_token_and_our_own_host_and_origin() {
    let site = Site::new(json!({}));
    for (path, header, status) in [
        ("/api/status", ("authorization", ""), 401),
        ("/api/status", ("authorization", "Bearer "), 401),
        ("/api/status", ("authorization", site.server.token()), 401),
        ("/api/nothing", ("authorization", "Bearer wrong"), 401),
        ("/api/openapi.json", ("authorization", "Bearer wrong"), 401),
        ("/healthz", ("authorization", ""), 200),
        ("/", ("authorization", ""), 200),
        ("/", ("host", "other.test"), 403),
        ("/api/status", ("host", "localhost.other.test"), 403),
        ("/api/status", ("host", "[::1]:9"), 200),
        ("/api/status", ("origin", "http://other.test"), 403),
        ("/api/status", ("origin", "http://localhost:9"), 403),
        ("/api/status", ("origin", "null"), 403),
        ("/api/status", ("origin", "http://localhost"), 200),
    ] {
        let reply = site.send_with(&format!("GET {path}"), &[header], "");
        assert_eq!(reply.status, status, "{path} {header:?}");
        assert!(reply.header("content-security-policy").unwrap().starts_with("default-src 'none'"));
    }
}

#[test]
fn an_address_beyond_loopback_needs_a_token_that_was_chosen() {
    let (sandbox, everywhere) = (Sandbox::new().unwrap(), ([0, 0, 0, 0], 0).into());
    let blank = sandbox.host().with_var("STATEKEEP_TOKEN", " ");
    for host in [sandbox.host(), blank] {
        assert_eq!(Guard::new(&host, everywhere).err().unwrap().code(), Code::Invalid);
    }
    let sandbox = sandbox.with_var("STATEKEEP_TOKEN", "chosen");
    assert_eq!(Guard::new(&sandbox.host(), everywhere).unwrap().token(), "chosen");
    let server = Server::start(sandbox.app(App::new("demo").unwrap()), options()).unwrap();
    assert!(!server.console_link().contains("chosen"));
}

#[test]
fn a_store_has_one_owner_until_its_server_stops() {
    let Site { server, app, sandbox: _sandbox } = Site::new(json!({}));
    assert_eq!(Server::start(app.clone(), options()).unwrap_err().code(), Code::InUse);
    let taken = options().owner(false).listen(server.address());
    assert_eq!(Server::start(app.clone(), taken).unwrap_err().code(), Code::Io);
    Server::start(app.clone(), options().owner(false)).unwrap();
    drop(server);
    Server::start(app, options()).unwrap();
}

#[test]
fn no_route_reads_or_writes_a_secret() {
    let site = Site::new(json!({"secrets": ["key.json", "keys.jsonl"]}));
    let (secret, config) = (r#"{"key":"canary"}"#, site.app.paths().unwrap().config.path.clone());
    std::fs::create_dir_all(&config).unwrap();
    std::fs::write(config.join(".env"), "KEY=canary\nBAD=\"canary\n").unwrap();
    std::fs::write(site.file("key.json"), secret).unwrap();
    std::fs::write(site.file("keys.jsonl"), format!("{secret}\n")).unwrap();

    let description = site.get("/api/openapi.json");
    for (path, methods) in description["paths"].as_object().unwrap() {
        let name = if path.contains("/log") { "keys" } else { "key" };
        let path = &path.replace("{path}", "{name}.json");
        let url = path.replace("{name}", name).replace("{key}", "KEY").replace(['{', '}'], "");
        for method in methods.as_object().unwrap().keys() {
            if path == "/api/events" || path == "/api/hold" {
                continue;
            }
            let reply = site.send(&format!("{} {url}", method.to_uppercase()), "{}");
            assert!(!reply.holds("canary"), "{method} {url}: {}", reply.body);
            assert!(reply.status != 200 || !path.contains("{name}"), "{method} {url}");
        }
    }
    // A guess that is right must fare as one that is wrong.
    for operation in [
        json!({"op": "test", "doc": "key", "path": "key", "value": "canary"}),
        json!({"op": "test", "doc": "key", "path": "key", "value": "other"}),
        json!({"op": "append", "log": "keys", "record": {}}),
    ] {
        let reply = site.send("POST /api/commit", &json!([operation]).to_string());
        assert_eq!(reply.refusal(), (422, "invalid".into()), "{operation}");
    }
    assert_eq!(site.get("/api/env")["KEY"]["layer"], "config");
    assert_eq!(std::fs::read_to_string(site.file("key.json")).unwrap(), secret);
    assert_eq!(std::fs::read_to_string(site.file("keys.jsonl")).unwrap().trim(), secret);
}
