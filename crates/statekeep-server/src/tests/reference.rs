//! The OpenAPI text: that it is current, and that every route does what it says.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::backups::{hourly, schedule_with};
use super::client::Site;

#[test]
fn the_api_reference_is_current() {
    let text = format!("{:#}\n", Site::new(json!({})).get("/api/openapi.json"));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/openapi.json");
    if std::env::var_os("STATEKEEP_REGENERATE").is_some() {
        fs::write(&path, &text).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|found| found == text);
    assert!(is_current, "docs/openapi.json is out of date: run this with STATEKEEP_REGENERATE=1");
}

/// Calls routes, and holds each reply to its schema.
struct Tour {
    site: Site,
    description: Value,
    unvisited: BTreeSet<String>,
}

impl Tour {
    fn new(site: Site) -> Tour {
        let description = site.get("/api/openapi.json");
        let unvisited =
            description["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
                item.as_object()
                    .unwrap()
                    .keys()
                    .map(move |it| format!("{} {path}", it.to_uppercase()))
            });
        Tour { unvisited: unvisited.collect(), site, description }
    }

    /// `line` is a route with the value in each pair of braces: `GET /api/agents/{key=scout}`.
    #[track_caller]
    fn call(&mut self, line: &str, body: Value) -> Value {
        let (mut route, mut url) = (String::new(), String::new());
        for (at, part) in line.split(['{', '}']).enumerate() {
            let (name, value) = part.split_once('=').filter(|_| at % 2 == 1).unzip();
            route += &name.map_or(part.to_owned(), |name| format!("{{{name}}}"));
            url += value.unwrap_or(part);
        }
        let route = route.split('?').next().unwrap();
        let (method, path) = route.split_once(' ').unwrap();
        let reply =
            self.site.send(&url, &if body.is_null() { String::new() } else { body.to_string() });
        assert_eq!(reply.status, 200, "{line}: {}", reply.body);

        let operation = &self.description["paths"][path][method.to_lowercase()];
        let content = operation["responses"]["200"]["content"].as_object().expect(line);
        let (media_type, content) = content.iter().next().unwrap();
        assert_eq!(reply.header("content-type"), Some(&**media_type), "{line}");
        let value = match &**media_type {
            "application/json" => reply.ok(),
            "application/jsonl" => reply.body.lines().next().unwrap().parse().unwrap(),
            _ => json!(reply.body),
        };
        let schema =
            json!({"allOf": [content["schema"]], "components": self.description["components"]});
        jsonschema::validate(&schema, &value).unwrap_or_else(|error| panic!("{line}: {error}"));
        self.unvisited.remove(route);
        value
    }

    #[track_caller]
    fn ask(&mut self, line: &str) -> Value {
        self.call(line, Value::Null)
    }
}

#[test]
fn every_route_works_and_answers_as_described() {
    let manifest = json!({
        "kits": ["agents"],
        "clock": true,
        "logs": {"l": {"id": "/id", "segment_mb": 1}},
        "collections": {"c": {"key": "id", "builtins": [{"id": "one"}]}},
    });
    let mut tour = Tour::new(Site::with(manifest, hourly));
    schedule_with(&tour.site, "last_at");
    documents(&mut tour);
    collections(&mut tour);
    logs(&mut tour);
    files(&mut tour);
    kit(&mut tour);
    store(&mut tour);
    let streams = ["GET /api/events", "GET /api/log/excerpts", "GET /api/log/follow/{name}"];
    assert_eq!(Vec::from_iter(tour.unvisited), streams);
}

fn documents(tour: &mut Tour) {
    let first = tour.call("PUT /api/documents/{name=a}", json!({"n": 1}));
    tour.call("PATCH /api/documents/{name=a}", json!({"m": 2}));
    assert!(
        tour.ask("GET /api/doc/diff/{name=a}")["diff"].as_str().unwrap().contains("+  \"m\": 2")
    );
    assert_eq!(tour.ask("POST /api/doc/undo/{name=a}")["revision"], first["revision"]);
    fs::write(tour.site.file("a.json"), "{").unwrap();
    assert_eq!(tour.ask("GET /api/doc/text/{name=a}"), "{");
    tour.ask("GET /api/documents");
    assert_eq!(tour.ask("GET /api/verify")["problems"][0]["code"], "damaged");
    assert_eq!(tour.ask("POST /api/doc/check/{name=a}")["issues"][0]["line"], 1);
    tour.call("PUT /api/doc/text/{name=a}", json!([]));
    assert_eq!(tour.ask("GET /api/doc/explain/{name=a}")["candidates"][0]["status"], "used");
    tour.ask("GET /api/doc/origins/{name=a}");
    let diff = tour.call("POST /api/diff", json!({"from": "a\n", "to": "b\n"}));
    assert_eq!(diff["diff"], "@@ -1 +1 @@\n-a\n+b\n");
    let texts = json!({"base": "[1]", "mine": "[1, 2]", "theirs": "[]"});
    assert_eq!(tour.call("POST /api/doc/merge/{name=a}", texts.clone())["text"], "[\n  2\n]");
    assert_eq!(tour.call("POST /api/merge?json=true", texts.clone())["text"], "[2]");
    assert_eq!(tour.call("POST /api/merge", texts)["clashes"][0]["place"], "line 1");
    assert_eq!(tour.ask("GET /api/doc/quarantine/{name=a}")[0]["bytes"], 1);
    assert_eq!(tour.ask("DELETE /api/documents/{name=a}")["revision"], Value::Null);
    assert_eq!(tour.ask("GET /api/absent")[0]["name"], "a.json");
    tour.ask(&format!(
        "POST /api/doc/revert/{{name=a}}?revision={}",
        first["revision"].as_str().unwrap()
    ));
    assert_eq!(tour.ask("GET /api/doc/history/{name=a}")[0]["source"], "revert");
    tour.call("POST /api/commit", json!([{"op": "increment", "doc": "a", "path": "n", "by": 2}]));
    assert_eq!(tour.ask("GET /api/documents/{name=a}"), json!({"n": 3}));
    assert_eq!(tour.ask("POST /api/doc/copy/{name=a}?to=b")["to"], "b.json");
    assert_eq!(tour.ask("POST /api/doc/rename/{name=b}?to=d")["from"], "b.json");
}

fn collections(tour: &mut Tour) {
    let on =
        |method: &str, rest: &str| format!("{method} /api/collections/{{collection=c}}/{rest}");
    assert!(tour.ask("GET /api/collections").as_array().unwrap().contains(&json!("c.json")));
    tour.call(&on("POST", "items"), json!({"id": "one", "n": 1}));
    assert_eq!(tour.ask(&on("POST", "items/{key=one}/duplicate"))["id"], "one-copy");
    assert_eq!(tour.ask(&on("POST", "items/{key=one}/reset"))["n"], Value::Null);
    assert_eq!(tour.ask(&on("GET", "items/{key=one-copy}"))["n"], 1);
    tour.ask(&on("DELETE", "items/{key=one-copy}"));
    assert_eq!(tour.ask(&on("GET", "items")), tour.ask(&on("POST", "reset")));
    assert_eq!(tour.ask(&on("GET", "outdated")), json!([]));
    assert_eq!(tour.ask(&on("POST", "upgrade")), json!([]));
    assert_eq!(tour.ask(&on("POST", "items/{key=one}/upgrade"))[0]["key"], "one");
}

fn logs(tour: &mut Tour) {
    let record = json!({"id": 7, "at": "2026-01-01T00:00:00Z"});
    let appended = tour.call("POST /api/logs/{name=l}", json!([record, record]));
    assert_eq!(appended, json!({"appended": 1, "duplicates": 1}));
    assert_eq!(tour.ask("GET /api/logs?glob=l*")[0]["name"], "l.jsonl");
    assert_eq!(tour.ask("GET /api/logs/{name=l}")["records"][0]["record"], record);
    assert_eq!(tour.ask("GET /api/log/get/{name=l}?id=7"), record);
    assert_eq!(tour.ask("GET /api/log/count/{name=l}?where=id%3D8")["count"], 0);
    assert_eq!(tour.ask("GET /api/log/timeline/{name=l}")["field"], "at");
    assert_eq!(tour.ask("GET /api/log/details")[0]["first"], record);
    assert_eq!(tour.ask("GET /api/log/search?text=2026")["record"], record);
    assert_eq!(tour.ask("GET /api/log/scan?select=id")["record"], json!({"id": 7}));
    tour.ask("GET /api/log/paths/{name=l}");
    assert_eq!(tour.ask("POST /api/log/pack/{name=l}")["packed"], "l.jsonl.zst");
    assert_eq!(tour.ask("POST /api/tidy?dry_run=true")["packed"], json!([]));
    let erasure = json!({"text": "no such key", "dry_run": true});
    assert_eq!(tour.call("POST /api/erase", erasure)["replaced"], 0);
    tour.ask("POST /api/log/prune/{name=l}?keep_segments=0");
    tour.ask("POST /api/log/repair/{name=l}");
    assert_eq!(tour.ask("GET /api/log/verify/{name=l}")["records"], 1);
    let edited = json!({"id": 7, "text": "edited"});
    assert_eq!(tour.call("POST /api/log/replace/{name=l}?id=7", edited)["replaced"], 7);
    tour.ask("POST /api/log/copy/{name=l}?to=m");
    tour.ask("POST /api/log/rename/{name=m}?to=n");
    assert_eq!(tour.ask("POST /api/log/delete/{name=n}?where=text=edited")["deleted"], 1);
    tour.ask("DELETE /api/logs/{name=l}");
    assert!(!tour.site.file("l.jsonl").exists());
}

fn files(tour: &mut Tour) {
    let first = tour.call("PUT /api/files/{path=notes/a.md}", json!(1));
    assert_eq!(tour.ask("DELETE /api/files/{path=notes/a.md}")["revision"], Value::Null);
    assert_eq!(tour.ask("POST /api/file/undo/{path=notes/a.md}")["revision"], first["revision"]);
    assert_eq!(tour.ask("GET /api/file/history/{path=notes/a.md}")[0]["source"], "undo");
    tour.ask("POST /api/file/copy/{path=notes/a.md}?to=b.md");
    tour.ask("POST /api/file/rename/{path=b.md}?to=c.md");
    assert_eq!(tour.ask("GET /api/files?glob=*.md")[0]["name"], "c.md");
    assert_eq!(tour.ask("GET /api/files/{path=c.md}"), "1");
}

fn kit(tour: &mut Tour) {
    tour.call("PATCH /api/settings", json!({"gateRetries": 4}));
    assert_eq!(tour.ask("GET /api/settings")["gateRetries"], 4);
    assert_eq!(tour.ask("GET /api/choices")["envelopes"][0], "generic");

    let repository = tour.site.sandbox.cwd().to_owned();
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    assert!(git.args(["init", "-q"]).arg(&repository).status().unwrap().success());
    let project = tour.call("POST /api/projects", json!({"path": repository}));
    let id = project["id"].as_str().unwrap();
    fs::create_dir(repository.join(".foundry")).unwrap();
    fs::write(repository.join(".foundry/project.json"), project.to_string()).unwrap();
    tour.call("POST /api/project/import", json!({"path": repository}));
    tour.call("PUT /api/projects", project.clone());
    tour.call(&format!("PATCH /api/projects/{{project={id}}}"), json!({"ownRoster": true}));
    assert_eq!(
        tour.ask(&format!("GET /api/projects/{{project={id}}}")),
        tour.ask("GET /api/projects")[0]
    );
    let scope = tour.ask(&format!("GET /api/scope?project={id}"));
    assert_eq!([&scope["agents"]["own"], &scope["pipelines"]["own"]], [true, false]);

    for noun in ["agent", "pipeline"] {
        let item = tour.ask(&format!("POST /api/{noun}s/{{key=scout}}/duplicate"));
        assert_eq!(
            tour.call(&format!("POST /api/{noun}/validate"), item.clone())["issues"],
            json!([])
        );
        assert_eq!(tour.ask(&format!("DELETE /api/{noun}s/{{key=scout-copy}}")), item);
        tour.call(&format!("POST /api/{noun}s"), item.clone());
        assert_eq!(tour.ask(&format!("GET /api/{noun}s/{{key=scout-copy}}")), item);
        tour.ask(&format!("POST /api/{noun}s/{{key=scout}}/reset"));
        assert_ne!(
            tour.ask(&format!("GET /api/{noun}s")),
            tour.ask(&format!("POST /api/{noun}/reset"))
        );
    }
    let resolved = tour.ask(&format!("GET /api/pipelines/{{key=plan}}/resolve?project={id}"));
    assert_eq!(
        tour.call("POST /api/pipelines/{key=plan}/dry-run", json!({"request": "Go"})),
        tour.call(
            "POST /api/pipeline/dry-run",
            json!({"request": "Go", "pipeline": resolved["pipeline"]})
        ),
    );
    tour.ask(&format!("DELETE /api/projects/{{project={id}}}"));
}

fn store(tour: &mut Tour) {
    fs::write(tour.site.sandbox.cwd().join(".env"), "KEY=value").unwrap();
    assert_eq!(tour.ask("GET /api/env")["KEY"]["layer"], "project");
    assert_eq!(
        tour.ask("GET /api/env/explain/{key=KEY}")["candidates"],
        tour.ask("GET /api/env/explain")["keys"][0]["candidates"],
    );
    for line in [
        "GET /healthz",
        "GET /api/paths",
        "GET /api/doctor",
        "POST /api/doctor/fix",
        "GET /api/warnings",
        "POST /api/backups",
    ] {
        tour.ask(line);
    }
    let name = tour.ask("GET /api/backups")[0]["name"].as_str().unwrap().to_owned();
    tour.ask(&format!("POST /api/backups/{{name={name}}}/verify"));
    let restore = format!("POST /api/backups/{{name={name}}}/restore");
    assert_eq!(tour.call(&restore, json!({"only": "**"}))["restored"], json!([]));

    let remote = statekeep_backup::remote::Remote::at(&tour.site.app, "remote").unwrap();
    remote.without_encryption().add().unwrap();
    let point = tour.ask("POST /api/remote/push")["point"].clone();
    assert!(
        tour.ask("GET /api/remote/log").as_array().unwrap().iter().any(|it| it["point"] == point)
    );
    let part = json!({"point": point, "only": "c.md", "replace": true});
    assert_eq!(tour.call("POST /api/remote/restore", part)["restored"], json!([]));
    let part = json!({"at": "2000-01-01T00:00Z", "only": "c.md"});
    let too_early = tour.site.send("POST /api/remote/restore", &part.to_string());
    assert!(too_early.refusal().0 == 404 && too_early.holds("oldest point"));
    assert_eq!(tour.ask("GET /api/remote")["failure"], Value::Null);
    assert_ne!(tour.ask("POST /api/remote/verify")["points"], 0);

    let remote =
        |app| statekeep_backup::remote::Remote::at(app, "shared").unwrap().without_encryption();
    let other = tour.site.app.clone().with_data_dir("other");
    statekeep_backup::remote::Remote::of(&tour.site.app).remove().unwrap();
    for (app, text) in [(&other, "theirs"), (&tour.site.app, "mine")] {
        app.open().unwrap().document::<Value>("shared").unwrap().set("a", &text).unwrap();
    }
    remote(&other).add_two_way().unwrap();
    remote(&other).sync().unwrap();
    // The server syncs by itself too, so the conflict may come before this request.
    remote(&tour.site.app).add_two_way().unwrap();
    tour.call("POST /api/remote/sync", json!({}));
    let conflicts = tour.ask("GET /api/remote/conflicts");
    let conflict =
        conflicts.as_array().unwrap().iter().find(|it| it["name"] == "shared.json").unwrap();
    let choice = json!({"id": conflict["id"], "keep": "mine"});
    assert_eq!(tour.call("POST /api/remote/resolve", choice)["kept"], "mine");

    let confirm = json!({"confirm": tour.ask("GET /api/status")["id"]});
    assert_eq!(tour.call("POST /api/hold", json!({"reason": "why"}))["state"], "held");
    assert_eq!(tour.ask("GET /api/audit?tail=1")[0]["reason"], "why");
    assert_eq!(tour.ask("GET /api/audit/page?text=WHY")["entries"][0]["action"], "hold");
    assert_eq!(tour.ask("POST /api/resume")["state"], "active");
    assert_eq!(tour.call("POST /api/archive", confirm.clone())["state"], "archived");
    assert_eq!(tour.call("POST /api/purge", confirm)["state"], "purged");
}
