//! Each numbered rule, with a change that passes it and one that fails it.

use serde_json::{Value, json};
use statekeep::Code;
use statekeep::Level::{self, Error, Warning};

use crate::workshop::{ABSENT, Workshop, refused, with};

fn sound() -> Value {
    let prompt = json!({"inputs": ["request"]});
    json!({
        "id": "mine", "name": "Mine", "description": "All kinds of phase.",
        "acceptance": {"kind": "phase_flag", "phase": "judge", "flag": "approved"},
        "phases": [
            {"name": "make", "kind": "agent", "agent": "builder", "description": "d", "prompt": prompt},
            {"name": "run_tests", "kind": "code", "description": "d", "command": {"ref": "test"}},
            {"name": "ask", "kind": "engineer", "description": "d", "question": "Go on?"},
            {"name": "judge", "kind": "agent", "agent": "reviewer", "description": "d", "prompt": prompt},
        ],
    })
}

/// Puts each value at the dotted `path`. Every one of `failing` must give exactly `issue`.
#[track_caller]
fn check(path: &str, passing: Value, failing: Value, issue: (Level, &str)) {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({"commands": [{"name": "test", "argv": ["true"]}]}));
    let pipelines = shop.pipelines(Some(&id));
    for value in passing.as_array().unwrap() {
        assert_eq!(pipelines.validate(&with(sound(), path, value.clone())).unwrap(), [], "{value}");
    }
    for value in failing.as_array().unwrap() {
        let pipeline = with(sound(), path, value.clone());
        let issues = pipelines.validate(&pipeline).unwrap();
        let found: Vec<_> = issues.iter().map(|it| (it.level, it.place.as_str())).collect();
        assert_eq!(found, [issue], "{value}");
        if issue.0 == Error {
            assert_eq!(refused(pipelines.save(&pipeline), Code::Invalid).issues(), issues);
            refused(pipelines.get("mine"), Code::NotFound);
        } else {
            assert_eq!(pipelines.save(&pipeline).unwrap(), pipeline);
            assert!(shop.warnings().contains(issue.1));
        }
    }
}

#[test]
fn rule_1_names_are_unique() {
    check("phases.2.name", json!(["make_sure"]), json!(["make"]), (Error, "phases[2] make"));
}

#[test]
fn rule_2_a_description_says_more_than_the_name() {
    let failing = json!(["run_tests", " Run Tests. ", "", " "]);
    check(
        "phases.1.description",
        json!(["Run the tests."]),
        failing,
        (Error, "phases[1] run_tests"),
    );
}

#[test]
fn rule_3_the_agent_is_in_the_roster() {
    check(
        "phases.0.agent",
        json!(["scout"]),
        json!([ABSENT, "", "nobody"]),
        (Error, "phases[0] make"),
    );
}

#[test]
fn rule_4_an_agent_phase_has_a_prompt() {
    check("phases.0.prompt", json!([{"inputs": []}]), json!([ABSENT]), (Error, "phases[0] make"));
}

#[test]
fn rule_5_gates_are_known() {
    let passing = json!([["json_parses", {"gate": "disapproval_halts"}]]);
    let failing = json!([["toString"], [{"gate": "lints"}], [""]]);
    check("phases.0.gates", passing, failing, (Error, "phases[0] make"));
}

#[test]
fn rule_6_command_passes_has_a_command() {
    let gate = |config: Value| json!([{"gate": "command_passes", "config": config}]);
    let failing = json!([
        ["command_passes"],
        gate(json!({})),
        gate(json!({"argv": []})),
        gate(json!({"argv": "ls"}))
    ]);
    check(
        "phases.0.gates",
        json!([gate(json!({"argv": ["ls"]}))]),
        failing,
        (Error, "phases[0] make"),
    );
}

#[test]
fn rule_7_an_input_comes_from_an_earlier_phase() {
    let passing = json!([["envelope:make", "envelope:make.summary", "envelope:ask", "feedback"]]);
    let failing = json!([["envelope:judge"], ["envelope:nowhere.summary"], ["envelope:"]]);
    check("phases.3.prompt.inputs", passing, failing, (Error, "phases[3] judge"));
}

#[test]
fn rule_8_a_code_phase_has_a_command() {
    let passing = json!([{"builtin": "noop"}, {"argv": ["true"]}]);
    check("phases.1.command", passing, json!([ABSENT]), (Error, "phases[1] run_tests"));
}

#[test]
fn rule_9_a_ref_is_one_of_the_projects_commands() {
    check(
        "phases.1.command.ref",
        json!(["test"]),
        json!(["lint"]),
        (Warning, "phases[1] run_tests"),
    );
    assert_eq!(Workshop::new().pipelines(None).validate(&sound()).unwrap()[0].level, Warning);
}

#[test]
fn rule_10_feedback_goes_to_an_earlier_agent_phase() {
    let failing = json!(["run_tests", "ask", "judge", "nowhere", ""]);
    check("phases.2.feedbackTo", json!(["make"]), failing, (Error, "phases[2] ask"));
}

#[test]
fn rule_11_an_engineer_phase_has_a_question() {
    check("phases.2.question", json!(["Well?"]), json!([ABSENT, " "]), (Warning, "phases[2] ask"));
}

#[test]
fn rule_12_acceptance_names_a_phase() {
    let passing =
        json!([{"kind": "last_phase_pass"}, {"kind": "envelope_status", "phase": "make"}]);
    let failing = json!([{"kind": "envelope_status"}, {"kind": "phase_flag", "phase": "x", "flag": "passed"}]);
    check("acceptance", passing, failing, (Error, "acceptance"));
}

#[test]
fn rule_13_only_a_review_approves() {
    check("acceptance.phase", json!(["judge"]), json!(["make", "ask"]), (Warning, "acceptance"));
    check("phases.3.envelope", json!(["review"]), json!(["generic"]), (Warning, "acceptance"));
}

#[test]
fn a_shape_error_suppresses_the_rules() {
    let pipeline =
        with(with(sound(), "phases.0.agent", json!("nobody")), "phases.0.retries", json!(6));
    let issues = Workshop::new().pipelines(None).validate(&pipeline).unwrap();
    assert_eq!(issues.iter().map(|it| it.place.as_str()).collect::<Vec<_>>(), ["phases.0.retries"]);
}
