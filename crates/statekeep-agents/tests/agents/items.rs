use std::sync::Barrier;

use serde_json::json;
use statekeep::Code;
use statekeep_agents::{Agent, Prompt};

use crate::workshop::{Workshop, agent, keys, pipeline, refused};

const AGENTS: [&str; 5] = ["planner", "builder", "scout", "reviewer", "documenter"];

#[test]
fn the_builtins_are_valid_and_never_overwrite_an_edit() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({"commands": [{"name": "test", "argv": ["true"]}]}));
    let (agents, pipelines) = (shop.kit.agents(Some(&id)), shop.kit.pipelines(Some(&id)));
    assert_eq!(
        (keys(shop.agents(None).list()), pipelines.list().unwrap().len()),
        (AGENTS.map(String::from).into(), 7)
    );
    agents.list().unwrap().iter().for_each(|it| assert_eq!(agents.validate(it).unwrap(), []));
    pipelines.list().unwrap().iter().for_each(|it| assert_eq!(pipelines.validate(it).unwrap(), []));

    let shipped = agents.get("scout").unwrap();
    let mut edited = shipped.clone();
    edited.model = "mine".into();
    agents.save(&edited).unwrap();
    let shop = shop.reopen();
    assert_eq!(shop.kit.agents(None).get("scout").unwrap(), edited);
    assert_eq!(shop.kit.agents(None).reset_item("scout").unwrap(), shipped);
}

#[test]
fn a_removed_builtin_returns_and_says_so() {
    let shop = Workshop::new();
    shop.pipelines(None).remove("prompt").unwrap();
    assert_eq!(keys(shop.pipelines(None).list()).last().unwrap(), "prompt");
    assert!(shop.warnings().starts_with("builtin: "));
}

#[test]
fn a_duplicate_is_the_users_own() {
    let shop = Workshop::new();
    let copies = [(); 2].map(|()| shop.kit.pipelines(None).duplicate("plan").unwrap());
    assert_eq!(copies.each_ref().map(|copy| copy.id.as_str()), ["plan-copy", "plan-copy-2"]);
    assert_eq!((copies[1].name.as_str(), copies[1].builtin), ("Plan (copy)", Some(false)));
    assert!(
        refused(shop.agents(None).duplicate("nobody"), Code::NotFound)
            .hint()
            .unwrap()
            .contains("scout")
    );
}

#[test]
fn an_item_can_be_built_from_the_types() {
    let shop = Workshop::new();
    let mut auditor = Agent::new("auditor", "m");
    [auditor.purpose, auditor.system_prompt, auditor.user_prompt] =
        ["a", "b", "c"].map(String::from);
    assert_eq!(shop.kit.agents(None).save(&auditor).unwrap(), auditor);

    let mut audit = shop.kit.pipelines(None).get("scout").unwrap();
    audit.id = "audit".into();
    audit.phases[0].agent = Some(auditor.name);
    audit.phases[0].prompt = Some(Prompt::new(&[]));
    assert_ne!(shop.kit.pipelines(None).save(&audit).unwrap().builtin, Some(true));
}

#[test]
fn a_project_uses_its_own_list_or_the_apps_and_never_both() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({}));
    let (app, project) = (shop.agents(None), shop.agents(Some(&id)));
    let own = |is_on: bool| shop.projects().patch(&id, &json!({"ownRoster": is_on})).unwrap();
    let added = |list| keys(list)[AGENTS.len()..].to_vec();

    project.save(&agent("shared")).unwrap();
    assert_eq!(added(app.list()), ["shared"]);
    refused(project.remove("shared"), Code::Conflict);
    refused(project.reset(), Code::Conflict);
    refused(project.reset_item("scout"), Code::Conflict);

    own(true);
    app.save(&agent("later")).unwrap();
    project.save(&agent("mine")).unwrap();
    assert_eq!(
        (added(project.list()), project.has_own_list().unwrap()),
        (vec!["shared".into(), "mine".into()], true)
    );
    assert!(!shop.pipelines(Some(&id)).has_own_list().unwrap());

    own(false);
    assert_eq!(added(project.list()), ["shared", "later"]);
    own(true);
    assert_eq!(added(project.list()), ["shared", "mine"]);

    project.force_remove("scout").unwrap();
    refused(project.get("scout"), Code::NotFound);
    assert_eq!(keys(project.reset()), AGENTS);
    assert_eq!(added(app.list()), ["shared", "later"]);
    refused(shop.agents(Some("nowhere")).list(), Code::NotFound);
}

#[test]
fn a_refused_project_copies_no_list() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({}));
    refused(shop.projects().patch(&id, &json!({"ownPipelines": true, "name": ""})), Code::Invalid);
    assert!(!shop.path(&format!("project-overrides/{id}/pipelines.json")).exists());
}

#[test]
fn an_agent_is_held_by_every_pipeline_that_its_roster_serves() {
    let shop = Workshop::new();
    shop.agents(None).save(&agent("auditor")).unwrap();
    let borrowing = shop.project("borrowing", json!({"ownPipelines": true}));
    let apart = shop.project("apart", json!({"ownPipelines": true, "ownRoster": true}));
    shop.pipelines(Some(&borrowing)).save(&pipeline("near", "auditor")).unwrap();
    shop.pipelines(Some(&apart)).save(&pipeline("far", "auditor")).unwrap();
    shop.pipelines(None).save(&pipeline("audit", "auditor")).unwrap();

    let users = |project| {
        let error = refused(shop.agents(project).remove("auditor"), Code::Conflict);
        error.message().split_once(" by ").unwrap().1.to_owned()
    };
    assert_eq!(
        [users(None), users(Some(&apart))],
        ["audit, near (of borrowing)", "far (of apart)"]
    );

    shop.agents(Some(&apart)).force_remove("auditor").unwrap();
    shop.agents(None).reset().unwrap();
    assert!(shop.warnings().contains("used by far") && shop.warnings().contains("used by audit"));
}

#[test]
fn a_save_and_a_removal_cannot_both_win() {
    let shop = Workshop::new();
    let other = statekeep_agents::Kit::new(&shop.kit.store().app().open().unwrap()).unwrap();
    for round in 0..20 {
        let (name, start) = (format!("agent-{round}"), Barrier::new(2));
        shop.agents(None).save(&agent(&name)).unwrap();
        let (saved, removed) = std::thread::scope(|scope| {
            let removal = scope.spawn(|| (start.wait(), other.agents(None).remove(&name)).1);
            start.wait();
            (shop.pipelines(None).save(&pipeline(&name, &name)), removal.join().unwrap())
        });
        let codes = [saved.err(), removed.err()].map(|error| error.map(|it| it.code()));
        assert!(
            matches!(codes, [None, Some(Code::Conflict)] | [Some(Code::Invalid), None]),
            "{codes:?}"
        );
    }
}
