//! The rules that the newer Foundry added.
//!
//! A file from before may break them, so a violation that is stored already blocks no other change.

use serde_json::Value;
use statekeep::{Issue, Level};

use super::check::{Spot, issues_of};
use super::rail::envelope_reference;

pub(crate) fn settings(value: &Value) -> Vec<Issue> {
    rules_for(value, |settings| {
        settings.optional("compactionThreshold").expect("a number from 0.5 to 0.95", |value| {
            value.as_f64().filter(|share| (0.5..=0.95).contains(share))
        });
    })
}

pub(crate) fn project(value: &Value) -> Vec<Issue> {
    rules_for(value, |project| {
        project.optional("commands").items(|command| arguments(&command.optional("argv")));
    })
}

pub(crate) fn agent(value: &Value) -> Vec<Issue> {
    rules_for(value, |agent| {
        tool_profile(agent);
        agent.optional("inheritDefaults").boolean();
    })
}

pub(crate) fn pipeline(value: &Value) -> Vec<Issue> {
    rules_for(value, |pipeline| {
        let mut earlier = Vec::new();
        pipeline.optional("phases").items(|phase| {
            tool_profile(phase);
            phase.optional("model").filled_string();
            phase
                .optional("gates")
                .items(|gate| arguments(&gate.optional("config").optional("argv")));
            command(&phase.optional("command"), &earlier);
            earlier.extend(phase.optional("name").as_str());
        });
    })
}

/// What is no object, like any other value of the wrong type, is left to the [shapes](super::shapes).
fn rules_for(value: &Value, rules: impl FnOnce(&Spot)) -> Vec<Issue> {
    if value.is_object() { issues_of(value, rules) } else { Vec::new() }
}

fn tool_profile(owner: &Spot) {
    owner.optional("toolProfile").one_of(&["full", "read-only"]);
}

fn command(command: &Spot, earlier: &[&str]) {
    let (reference, message) = (command.optional("ref"), command.optional("messageFrom"));
    if reference.as_str().is_some() {
        reference.filled_string();
    }
    arguments(&command.optional("argv"));
    if let Some(text) = message.as_str()
        && envelope_reference(text).is_none_or(|(phase, _)| !earlier.contains(&phase))
    {
        message.refuse(format!(
            "{text:?} names no earlier phase; write envelope:PHASE.FIELD, or move that phase up"
        ));
    }
}

/// An empty word is only a warning, since programs pass one on purpose, and the older Foundry runs it.
fn arguments(argv: &Spot) {
    // The shapes have a rule for the program.
    let mut is_program = true;
    argv.items(|word| {
        if !std::mem::take(&mut is_program) && word.as_str() == Some("") {
            word.warn("is empty, which a newer Foundry refuses; remove this word");
        }
    });
}

/// Makes a warning of each issue that is among `stored`, wherever in a list it has moved.
pub(crate) fn excuse(issues: &mut [Issue], mut stored: Vec<Issue>) {
    let kind = |issue: &Issue| (issue.place.replace(char::is_numeric, ""), issue.message.clone());
    for issue in issues {
        if let Some(at) = stored.iter().position(|old| kind(old) == kind(issue)) {
            stored.swap_remove(at);
            issue.level = Level::Warning;
        }
    }
}
