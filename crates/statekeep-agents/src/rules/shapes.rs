//! The shape of each file. Unknown keys are always allowed, since Foundry keeps gaining them.
//!
//! A rule that needs another file, such as whether an envelope is defined, is given what it needs
//! or skipped.

use std::collections::HashSet;

use serde_json::Value;
use statekeep::Issue;

use super::check::{Spot, issues_of};
use crate::model::*;
use crate::permissions::{pattern_fault, protection_fault};

/// The kinds of envelope that exist, if they are known.
pub(crate) type Kinds<'a> = Option<&'a [String]>;

pub(crate) fn settings(value: &Value) -> Vec<Issue> {
    issues_of(value, |settings| {
        settings.required("droidPath").filled_string();
        settings.required("engineerName").text_that("a name of 1 to 80 characters", |name| {
            !name.trim().is_empty() && name.chars().count() <= 80
        });
        settings.required("defaultAutonomy").one_of(Autonomy::WORDS);
        settings.required("defaultModel").filled_string();
        settings.required("defaultReasoningEffort").one_of(ReasoningEffort::WORDS);
        settings.required("pollCadenceMs").integer(250, Some(2000));
        settings.required("turnTimeoutMs").integer(300_000, Some(3_600_000));
        settings.required("envelopeRetries").integer(0, Some(5));
        settings.required("gateRetries").integer(0, Some(5));
        settings.required("notifications").object(|notifications| {
            for event in ["accepted", "rejected", "failed", "needsInput"] {
                notifications.required(event).boolean();
            }
        });
        settings.required("dockBadge").boolean();
        settings.required("appearance").one_of(Appearance::WORDS);
        if !settings.required("retentionDays").is_null() {
            settings.required("retentionDays").integer(1, Some(3650));
        }
        settings.required("onboarded").boolean();
    })
}

pub(crate) fn project(value: &Value) -> Vec<Issue> {
    issues_of(value, |project| {
        project.required("id").text_that("a name that is safe for a folder", is_folder_name);
        for key in ["name", "path", "baseRef"] {
            project.required(key).filled_string();
        }
        project.required("isolation").boolean();
        project.required("mergePolicy").one_of(MergePolicy::WORDS);
        let mut names = HashSet::new();
        project.required("commands").list("a list of {name, argv}", 0, |command| {
            command.object(|command| {
                let name = command.required("name");
                name.filled_string();
                if name.as_str().is_some_and(|name| !names.insert(name)) {
                    name.refuse("an earlier command has this name; rename one of them");
                }
                argv(&command.required("argv"));
            });
        });
        project.required("protectedPaths").list("a list of strings", 0, |pattern| {
            pattern.string();
            if let Some(fault) = pattern.as_str().and_then(protection_fault) {
                pattern.refuse(fault);
            }
        });
        project.optional("allowedCommands").strings();
        project.required("ownRoster").boolean();
        project.required("ownPipelines").boolean();
        project.required("addedAt").text_that("a UTC time like 2026-01-31T09:30:00.000Z", |text| {
            text.parse::<jiff::Timestamp>().is_ok_and(|time| format!("{time:.3}") == text)
        });
    })
}

fn is_folder_name(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && !text.ends_with(['.', ' '])
        && !text.contains(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c))
}

fn argv(argv: &Spot) {
    let mut is_program = true;
    argv.list("a list that starts with a program, such as [\"make\", \"test\"]", 1, |word| {
        if std::mem::take(&mut is_program) { word.filled_string() } else { word.string() }
    });
}

pub(crate) fn agent(value: &Value, kinds: Kinds) -> Vec<Issue> {
    issues_of(value, |agent| {
        agent.required("name").identifier("_-");
        for key in ["purpose", "model", "systemPrompt", "userPrompt"] {
            agent.required(key).filled_string();
        }
        agent.required("reasoningEffort").one_of(ReasoningEffort::WORDS);
        let writes = agent.required("writes");
        if !writes.is_null() {
            writes.list("null (anything), [] (nothing) or a list of patterns", 0, |pattern| {
                pattern.string();
                if let Some(fault) = pattern.as_str().and_then(pattern_fault) {
                    pattern.refuse(fault);
                }
            });
        }
        envelope_kind(&agent.required("envelope"), kinds);
        agent.required("color").text_that("`#` and six hex digits, such as #4f8cff", |color| {
            let digits = color.strip_prefix('#').unwrap_or_default();
            digits.len() == 6 && digits.chars().all(|digit| digit.is_ascii_hexdigit())
        });
        fields(&agent.optional("customFields"));
        agent.optional("tools").strings();
        agent.optional("disabledTools").strings();
        agent.optional("emblem").string();
        agent.optional("builtin").boolean();
    })
}

fn envelope_kind(kind: &Spot, kinds: Kinds) {
    match kinds {
        Some(kinds) => kind.one_of(kinds),
        None => kind.filled_string(),
    }
}

fn fields(fields: &Spot) {
    fields.list("a list of {name, type, required}", 0, |field| {
        field.object(|field| {
            field.required("name").identifier("_");
            field.required("type").one_of(FieldType::WORDS);
            field.required("required").boolean();
            field.optional("description").string();
        });
    });
}

pub(crate) fn envelope_definition(value: &Value) -> Vec<Issue> {
    issues_of(value, |definition| {
        definition.required("name").filled_string();
        definition.optional("description").string();
        fields(&definition.required("fields"));
    })
}

/// Leaves alone all that the [rail](super::rail) has a rule for, such as a blank description.
pub(crate) fn pipeline(value: &Value, kinds: Kinds) -> Vec<Issue> {
    issues_of(value, |pipeline| {
        pipeline.required("id").identifier("-");
        pipeline.required("name").filled_string();
        pipeline.required("description").filled_string();
        pipeline.required("acceptance").object(|acceptance| {
            let kind = acceptance.required("kind");
            kind.one_of(AcceptanceKind::WORDS);
            acceptance.optional("phase").string();
            match kind.as_str() {
                Some("phase_flag") => acceptance.required("flag").one_of(Flag::WORDS),
                _ => acceptance.optional("flag").one_of(Flag::WORDS),
            }
        });
        pipeline.optional("isolation").boolean();
        pipeline.optional("builtin").boolean();
        let phases = pipeline.required("phases");
        phases.list("a list of at least one phase", 1, |it| it.object(|it| phase(it, kinds)));
    })
}

fn phase(phase: &Spot, kinds: Kinds) {
    phase.required("name").identifier("_");
    phase.required("kind").one_of(PhaseKind::WORDS);
    phase.required("description").string();
    for key in ["agent", "feedbackTo", "question"] {
        phase.optional(key).string();
    }
    envelope_kind(&phase.optional("envelope"), kinds);
    phase.optional("gates").list("a list of gates", 0, |gate| {
        let wanted = "the name of a gate, or {gate, config}";
        if gate.as_str().is_none() && gate.expect(wanted, Value::as_object).is_some() {
            gate.required("gate").string();
            gate.optional("config").object(|_| {});
        }
    });
    phase.optional("prompt").object(|prompt| {
        prompt.optional("template").string();
        prompt.required("inputs").strings();
    });
    phase.optional("command").object(|command| {
        let forms = ["ref", "builtin", "argv"].map(|key| command.optional(key));
        if forms.iter().filter(|form| form.is_present()).count() != 1 {
            command.refuse("must have exactly one of ref, builtin and argv");
        }
        let [reference, builtin, words] = forms;
        reference.string();
        builtin.one_of(BuiltinCommand::WORDS);
        argv(&words);
        command.optional("messageFrom").string();
    });
    phase.optional("retries").integer(0, Some(5));
    phase.optional("feedbackRetries").integer(0, Some(5));
    phase.optional("timeoutMs").integer(1000, None);
    phase.optional("optional").boolean();
}
