//! Resolving a pipeline, and its dry run.

use serde_json::json;
use statekeep::Code;
use statekeep_agents::Resolved;

use crate::workshop::{Workshop, agent, keys, pipeline, places, refused, with, write};

#[test]
fn resolve_gives_all_that_a_run_needs_or_stops_it() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({"ownRoster": true}));
    let resolve = || shop.kit.resolve::<Resolved>("full-sdlc", &id);
    assert_eq!(places(resolve()), ["phases[3] test"]);

    shop.projects().patch(&id, &json!({"commands": [{"name": "test", "argv": ["make"]}]})).unwrap();
    shop.agents(Some(&id)).save(&agent("builder")).unwrap();
    let run = resolve().unwrap();
    let names: Vec<_> = run.agents.iter().map(|agent| agent.name.as_str()).collect();
    assert_eq!(names, ["planner", "builder", "reviewer", "documenter"]);
    assert_eq!((run.agents[1].model.as_str(), run.commands[0].argv[0].as_str()), ("m", "make"));
    assert!(run.envelope(&run.pipeline.phases[2]).unwrap().example().contains("changed_files"));
    refused(run.envelope(&run.pipeline.phases[3]), Code::NotFound);

    let roster = format!("project-overrides/{id}/roster.json");
    write(shop.path(&roster), shop.read(&roster).replace("#112233", "red"));
    assert_eq!(places(resolve()), ["color"]);
    refused(shop.kit.resolve::<Resolved>("nothing", &id), Code::NotFound);
}

#[test]
fn every_builtin_renders_with_no_token_left() {
    let shop = Workshop::new();
    for key in keys(shop.pipelines(None).list()) {
        for phase in shop.kit.dry_run(&key, None, "Add search").unwrap() {
            let prompts = phase.system_prompt + &phase.user_prompt;
            assert!(prompts.contains("Add search") && !prompts.contains("{{"), "{prompts}");
            assert_eq!(prompts.matches("\n## ").collect::<Vec<_>>().len(), 1, "{prompts}");
        }
    }
}

#[test]
fn a_draft_renders_without_being_saved() {
    let shop = Workshop::new();
    let render = |agent| shop.kit.dry_run_draft(&pipeline("draft", agent), None, "Why?");
    assert!(render("scout").unwrap()[0].user_prompt.contains("Why?"));
    assert_eq!(places(render("nobody")), ["phases[0] look"]);
    refused(shop.pipelines(None).get("draft"), Code::NotFound);
}

#[test]
fn tokens_are_replaced_in_one_pass_and_unmentioned_inputs_are_appended() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({"path": "/code/shop"}));
    let template = "{{request}}|{{ base_ref }}|{{{run_id}}}|{{unknown}}|{{envelope:plan.status}}|\
                    {{envelope:later}}|{{worktree}}|{{";
    let auditor = with(agent("auditor"), "userPrompt", json!(template));
    shop.agents(None).save(&with(auditor, "systemPrompt", json!("On {{branch}}"))).unwrap();

    let inputs = json!(["request", "branch", "envelope:plan.artifacts", "feedback", "feedback"]);
    let mut audit = with(pipeline("audit", "auditor"), "phases.0.prompt.inputs", inputs);
    let plan = shop.pipelines(None).get("plan").unwrap()["phases"][0].take();
    audit["phases"].as_array_mut().unwrap().insert(0, plan);
    shop.pipelines(None).save(&audit).unwrap();

    let look = shop.kit.dry_run("audit", Some(&id), "keep {{run_id}}").unwrap().remove(1);
    let (prompt, report) = look.user_prompt.split_once("\n\n## Report\n").unwrap();
    assert_eq!([look.phase, look.model, look.system_prompt], ["look", "m", "On foundry/dry-run"]);
    assert_eq!(
        prompt,
        "keep {{run_id}}|trunk|{dry-run}|{{unknown}}|success|(not available)|\
         /code/shop/.foundry-worktrees/dry-run|{{\n\n\
         ## envelope:plan.artifacts\n\n[\"the path of a file that you produced\"]\n\n\
         ## feedback\n\n(none)"
    );
    assert_eq!(shop.kit.envelope("review", &[]).unwrap().parse(report).unwrap()["approved"], true);
}
