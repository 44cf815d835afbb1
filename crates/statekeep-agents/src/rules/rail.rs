//! The validation rail: what a well-shaped pipeline needs in order to run.

use std::collections::HashMap;

use statekeep::{Issue, Level};

use super::choices;
use crate::model::{AcceptanceKind, Flag, GATES, Phase, PhaseKind, Pipeline};

/// What a pipeline can refer to.
pub(crate) struct Surroundings {
    /// The roster's names, each with the agent's kind of envelope.
    pub agents: Vec<(String, String)>,
    /// The names of the project's commands, or `None` without a project.
    pub commands: Option<Vec<String>>,
    /// A pipeline may be saved before a project has its commands, and cannot run until then.
    pub missing_command: Level,
}

impl Surroundings {
    fn envelope_of(&self, agent: &str) -> Option<&str> {
        self.agents.iter().find(|(name, _)| name == agent).map(|(_, kind)| kind.as_str())
    }
}

/// The kind of each earlier phase, by its name.
type Earlier<'a> = HashMap<&'a str, PhaseKind>;

type Finding = (Level, String);

pub(crate) fn check(pipeline: &Pipeline, around: &Surroundings) -> Vec<Issue> {
    let mut issues = Vec::new();
    let mut report = |place: &str, (level, message): Finding| {
        let issue = if level == Level::Error { Issue::error } else { Issue::warning };
        issues.push(issue(place.to_owned(), message));
    };
    let mut earlier = Earlier::new();
    for (index, phase) in pipeline.phases.iter().enumerate() {
        let place = format!("phases[{index}] {}", phase.name);
        check_phase(phase, &earlier, around).into_iter().for_each(|found| report(&place, found));
        earlier.entry(&phase.name).or_insert(phase.kind);
    }
    check_acceptance(pipeline, around).into_iter().for_each(|found| report("acceptance", found));
    issues
}

fn error(message: impl Into<String>) -> Finding {
    (Level::Error, message.into())
}

fn check_phase(phase: &Phase, earlier: &Earlier, around: &Surroundings) -> Vec<Finding> {
    let mut found = Vec::new();
    if earlier.contains_key(phase.name.as_str()) {
        found.push(error("an earlier phase has this name; rename one of them"));
    }
    let description = gist(&phase.description);
    if description.is_empty() || description == gist(&phase.name) {
        found.push(error(
            "the description adds nothing to the name; say what the phase does and why",
        ));
    }
    match phase.kind {
        PhaseKind::Agent => check_agent_phase(phase, earlier, around, &mut found),
        PhaseKind::Code => found.extend(check_command(phase, around)),
        PhaseKind::Engineer => {}
    }
    if let Some(target) = &phase.feedback_to
        && earlier.get(target.as_str()) != Some(&PhaseKind::Agent)
    {
        found.push(error(format!("feedbackTo is {target:?}; name an earlier agent phase instead")));
    }
    let has_question = phase.question.as_ref().is_some_and(|text| !text.trim().is_empty());
    if phase.kind == PhaseKind::Engineer && !has_question {
        found.push((Level::Warning, "there is no question; add what to ask the engineer".into()));
    }
    found
}

/// Text without what cannot tell a description from a name.
fn gist(text: &str) -> String {
    let text = text.trim();
    text.strip_suffix('.').unwrap_or(text).replace('_', " ").trim().to_lowercase()
}

fn check_agent_phase(
    phase: &Phase,
    earlier: &Earlier,
    around: &Surroundings,
    found: &mut Vec<Finding>,
) {
    let roster = || choices(around.agents.iter().map(|(name, _)| name));
    match &phase.agent {
        None => found.push(error(format!("there is no agent; name one of {}", roster()))),
        Some(agent) if around.envelope_of(agent).is_none() => found.push(error(format!(
            "the agent {agent:?} is not in the roster; add it, or name one of {}",
            roster()
        ))),
        Some(_) => {}
    }
    if phase.prompt.is_none() {
        found.push(error(r#"there is no prompt; add one, such as {"inputs": ["request"]}"#));
    }
    for gate in &phase.gates {
        let name = gate.name();
        if !GATES.contains(&name) {
            found.push(error(format!("there is no gate {name:?}; use one of {}", choices(GATES))));
        } else if name == "command_passes" && gate.argv().is_none() {
            found.push(error(r#"command_passes has no command; add "config": {"argv": […]}"#));
        }
    }
    for input in phase.prompt.iter().flat_map(|prompt| &prompt.inputs) {
        if envelope_reference(input).is_some_and(|(source, _)| !earlier.contains_key(source)) {
            found.push(error(format!(
                "the input {input:?} names no earlier phase; correct it, or move that phase up"
            )));
        }
    }
}

/// The phase and the field that `envelope:<phase>[.field]` names.
pub(crate) fn envelope_reference(input: &str) -> Option<(&str, Option<&str>)> {
    let mut parts = input.strip_prefix("envelope:")?.splitn(2, '.');
    Some((parts.next()?, parts.next()))
}

fn check_command(phase: &Phase, around: &Surroundings) -> Option<Finding> {
    let Some(command) = &phase.command else {
        return Some(error(r#"there is no command; add one, such as {"ref": "test"}"#));
    };
    let name = command.reference.as_ref()?;
    let message = match &around.commands {
        Some(names) if names.contains(name) => return None,
        Some(_) => format!("the project has no command {name:?}; add it to the project's commands"),
        None => format!("this runs only in a project that has a command {name:?}"),
    };
    Some((around.missing_command, message))
}

fn check_acceptance(pipeline: &Pipeline, around: &Surroundings) -> Option<Finding> {
    let acceptance = &pipeline.acceptance;
    if matches!(acceptance.kind, AcceptanceKind::AllPhasesPass | AcceptanceKind::LastPhasePass) {
        return None;
    }
    let is_named = |phase: &&Phase| Some(&phase.name) == acceptance.phase.as_ref();
    let Some(phase) = pipeline.phases.iter().find(is_named) else {
        let names = choices(pipeline.phases.iter().map(|phase| &phase.name));
        return Some(error(format!("this names no phase; set its phase to one of {names}")));
    };
    let envelope = phase.envelope.as_deref().or_else(|| around.envelope_of(phase.agent.as_ref()?));
    let reviews = phase.kind == PhaseKind::Agent && envelope == Some("review");
    let needs_review =
        acceptance.kind == AcceptanceKind::PhaseFlag && acceptance.flag == Some(Flag::Approved);
    (needs_review && !reviews).then(|| {
        let name = &phase.name;
        (Level::Warning, format!("only a review approves; give {name:?} the envelope review"))
    })
}
