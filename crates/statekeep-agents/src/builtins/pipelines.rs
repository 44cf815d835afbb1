//! The shipped pipelines, made of ten shared phases.

use crate::model::AcceptanceKind::{EnvelopeStatus, LastPhasePass, PhaseFlag};
use crate::model::*;

pub(crate) fn pipelines() -> Vec<Pipeline> {
    vec![
        Pipeline {
            description: "One agent does a small task directly in the repository.".into(),
            isolation: Some(false),
            acceptance: Acceptance { kind: LastPhasePass, ..Acceptance::default() },
            ..pipeline("prompt", "Prompt", vec![respond()])
        },
        Pipeline {
            description: "Answers a question about the code, and changes nothing.".into(),
            isolation: Some(false),
            acceptance: judged_by("scout", None),
            ..pipeline("scout", "Scout", vec![scout()])
        },
        Pipeline {
            description: "Writes and commits a plan, to read before anything is built.".into(),
            acceptance: judged_by("plan", None),
            ..pipeline("plan", "Plan", vec![plan(), commit_plan()])
        },
        Pipeline {
            description: "Plans a change and builds it, for work that you will check yourself."
                .into(),
            acceptance: judged_by("build", None),
            ..pipeline(
                "plan-build",
                "Plan → Build",
                vec![plan(), commit_plan(), build(), commit_build()],
            )
        },
        Pipeline {
            description: "Plans and builds a change, and commits it once the tests pass.".into(),
            acceptance: judged_by("test", Some(Flag::Passed)),
            ..pipeline(
                "plan-build-test",
                "Plan → Build → Test",
                vec![plan(), commit_plan(), build(), test(), commit_build()],
            )
        },
        Pipeline {
            description: "Plans and builds a change, and has a second agent judge it.".into(),
            acceptance: judged_by("review", Some(Flag::Approved)),
            ..pipeline(
                "plan-build-review",
                "Plan → Build → Review",
                vec![plan(), build(), commit_build(), review()],
            )
        },
        Pipeline {
            description: "Takes a change through planning, tests, review and documentation.".into(),
            acceptance: judged_by("review", Some(Flag::Approved)),
            ..pipeline(
                "full-sdlc",
                "Full SDLC",
                [plan, commit_plan, build, test, commit_build, review, document, commit_docs]
                    .map(|phase| phase())
                    .into(),
            )
        },
    ]
}

fn pipeline(id: &str, name: &str, phases: Vec<Phase>) -> Pipeline {
    Pipeline { id: id.into(), name: name.into(), phases, ..Pipeline::default() }
}

/// Acceptance by a phase's flag, or without one by the status of its envelope.
fn judged_by(phase: &str, flag: Option<Flag>) -> Acceptance {
    let kind = if flag.is_some() { PhaseFlag } else { EnvelopeStatus };
    Acceptance { kind, phase: Some(phase.into()), flag, ..Acceptance::default() }
}

/// A phase whose envelope has the phase's name.
fn agent_phase(name: &str, agent: &str, gates: &[&str], inputs: &[&str]) -> Phase {
    Phase {
        name: name.into(),
        agent: Some(agent.into()),
        envelope: Some(name.into()),
        gates: gates.iter().map(|&gate| Gate::Named(gate.into())).collect(),
        prompt: Some(Prompt::new(inputs)),
        ..Phase::default()
    }
}

fn respond() -> Phase {
    Phase {
        description: "Do what the request asks, in one step.".into(),
        envelope: Some("generic".into()),
        ..agent_phase("respond", "builder", &["artifacts_exist"], &["request"])
    }
}

fn scout() -> Phase {
    Phase {
        description: "Search the code, and answer with evidence.".into(),
        ..agent_phase("scout", "scout", &["artifacts_exist"], &["request"])
    }
}

fn plan() -> Phase {
    Phase {
        description: "Settle the design in writing, while it is still cheap to change.".into(),
        ..agent_phase("plan", "planner", &["artifacts_exist", "files_non_empty"], &["request"])
    }
}

fn build() -> Phase {
    Phase {
        description: "Make the planned change, with its tests.".into(),
        retries: Some(2),
        ..agent_phase("build", "builder", &["diff_matches_claims"], &["request", "envelope:plan"])
    }
}

fn review() -> Phase {
    let inputs = ["request", "envelope:plan", "envelope:build"];
    Phase {
        description: "Judge the change against each requirement, with fresh eyes.".into(),
        ..agent_phase("review", "reviewer", &["verdict_consistent"], &inputs)
    }
}

fn document() -> Phase {
    let gates = ["artifacts_exist", "files_non_empty"];
    Phase {
        description: "Update the pages that the change made wrong or incomplete.".into(),
        ..agent_phase("document", "documenter", &gates, &["request", "envelope:build"])
    }
}

fn code_phase(name: &str, description: &str, command: PhaseCommand) -> Phase {
    Phase {
        name: name.into(),
        kind: PhaseKind::Code,
        description: description.into(),
        command: Some(command),
        ..Phase::default()
    }
}

fn test() -> Phase {
    let command = PhaseCommand { reference: Some("test".into()), ..PhaseCommand::default() };
    Phase {
        feedback_to: Some("build".into()),
        feedback_retries: Some(2),
        ..code_phase("test", "Run the project's suite, and send failures to the builder.", command)
    }
}

fn commit(name: &str, description: &str, message_from: &str) -> Phase {
    let command = PhaseCommand {
        builtin: Some(BuiltinCommand::GitCommit),
        message_from: Some(message_from.into()),
        ..PhaseCommand::default()
    };
    code_phase(name, description, command)
}

fn commit_plan() -> Phase {
    commit("commit_plan", "Record the plan apart from the code.", "envelope:plan.commit_message")
}

fn commit_build() -> Phase {
    commit(
        "commit_build",
        "Record the change in the builder's words.",
        "envelope:build.commit_message",
    )
}

fn commit_docs() -> Phase {
    commit(
        "commit_docs",
        "Record the documentation apart from the code.",
        "envelope:document.summary",
    )
}
