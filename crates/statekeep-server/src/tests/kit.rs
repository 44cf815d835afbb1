//! The guards on the kit's writes.

use serde_json::{Value, json};

use super::client::Site;

/// The project `p` shares the app's lists.
fn workshop() -> Site {
    let site = Site::new(json!({"kits": ["agents"]}));
    let project = json!({
        "id": "p", "name": "shop", "path": "/shop", "baseRef": "main", "isolation": true,
        "mergePolicy": "ask", "commands": [{"name": "test", "argv": ["make"]}], "protectedPaths": [],
        "ownRoster": false, "ownPipelines": false, "addedAt": "2026-01-31T09:30:00.000Z",
    });
    site.send("PUT /api/projects", &project.to_string()).ok();
    site
}

#[test]
fn of_many_saves_against_one_revision_only_one_is_applied() {
    let site = workshop();
    for (read, write, field) in [
        ("GET /api/agents/scout", "POST /api/agents", "purpose"),
        ("GET /api/projects/p", "PUT /api/projects", "baseRef"),
        ("GET /api/settings", "PATCH /api/settings", "engineerName"),
    ] {
        let first = site.send(read, "");
        // Another item's change leaves this one's revision alone.
        site.send("POST /api/agents/planner/duplicate", "").ok();
        let save = |n: u32| {
            let mut item = first.ok();
            item[field] = json!(format!("writer{n}"));
            site.send_with(write, &[("if-match", first.header("etag").unwrap())], &item.to_string())
        };
        let mut replies = std::thread::scope(|scope| {
            [1, 2, 3, 4].map(|n| scope.spawn(move || save(n))).map(|it| it.join().unwrap())
        });
        replies.sort_by_key(|reply| reply.status);
        assert_eq!(replies.each_ref().map(|reply| reply.status), [200, 412, 412, 412], "{write}");
        assert_eq!(replies[0].header("etag"), site.send(read, "").header("etag"), "{write}");
    }
    let scout = site.get("/api/agents/scout").to_string();
    assert_eq!(site.send_with("POST /api/agents", &[("if-none-match", "*")], &scout).status, 412);
}

#[test]
fn a_write_reaches_only_the_list_that_it_names() {
    let site = workshop();
    let duplicate =
        |list| site.send(&format!("POST /api/agents/scout/duplicate?project=p&list={list}"), "");
    assert_eq!([duplicate("own").status, duplicate("mine").status], [409, 400]);
    site.send("PATCH /api/projects/p", r#"{"ownRoster": true}"#).ok();
    assert_eq!([duplicate("app").status, duplicate("own").status], [409, 200]);
    assert_eq!(site.send("GET /api/agents/scout-copy", "").status, 404);
}

#[test]
fn a_change_can_be_rehearsed_and_kept_from_breaking_pipelines() {
    let site = workshop();
    let (before, patch) = (site.get("/api/projects/p"), r#"{"commands": []}"#);
    assert_eq!(site.send("PATCH /api/projects/p?dry_run=true", patch).ok()["commands"], json!([]));
    let refusal = site.send("PATCH /api/projects/p?keep_pipelines=true", patch);
    assert_eq!(refusal.refusal(), (409, "conflict".into()));
    let issues = &refusal.body.parse::<Value>().unwrap()["error"]["issues"];
    assert_eq!(issues[0]["message"], r#"in shop, the project has no command "test""#);
    assert_eq!(site.get("/api/projects/p"), before);
    site.send("PATCH /api/projects/p?keep_pipelines=true", r#"{"ownRoster": true}"#).ok();
}
