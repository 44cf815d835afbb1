//! The prompts that a run would send, with placeholders for what only a run can know.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use serde_json::Value;
use statekeep::{Level, Result, to_json};

use crate::envelope::Envelope;
use crate::kit::Kit;
use crate::model::{Agent, Phase, Pipeline};
use crate::raw::{convert, text_at};
use crate::resolve::{Resolved, Subject};
use crate::rules::rail::envelope_reference;

const RUN_ID: &str = "dry-run";
const UNAVAILABLE: &str = "(not available)";

/// The prompts of one agent phase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RenderedPhase {
    /// The phase's name.
    pub phase: String,
    /// The agent's name.
    pub agent: String,
    /// The agent's model.
    pub model: String,
    /// The system prompt, with its tokens replaced.
    pub system_prompt: String,
    /// The user prompt likewise, then the inputs that neither mentions, then `## Report`.
    pub user_prompt: String,
}

impl Kit {
    /// Renders the prompts of each agent phase of the pipeline `key`. Nothing is run.
    ///
    /// Fails with `invalid` if the pipeline or one of its agents has an error.
    pub fn dry_run(
        &self,
        key: &str,
        project: Option<&str>,
        request: &str,
    ) -> Result<Vec<RenderedPhase>> {
        self.render(Subject::Saved(key), project, request)
    }

    /// As [`dry_run`](Self::dry_run), for a pipeline that is not saved, such as one in an editor.
    pub fn dry_run_draft(
        &self,
        pipeline: &(impl Serialize + ?Sized),
        project: Option<&str>,
        request: &str,
    ) -> Result<Vec<RenderedPhase>> {
        self.render(Subject::Draft(to_json(pipeline)?), project, request)
    }

    fn render(
        &self,
        subject: Subject,
        project: Option<&str>,
        request: &str,
    ) -> Result<Vec<RenderedPhase>> {
        let (scope, gathered) = self.gather(subject, project, Level::Warning)?;
        let resolved: Resolved = convert(&gathered)?;
        let mut tokens = Tokens::new(request, &resolved.pipeline, scope.project.as_ref());
        let mut rendered = Vec::new();
        for phase in &resolved.pipeline.phases {
            let envelope = match resolved.agent(phase) {
                Some(agent) => {
                    let envelope = resolved.envelope(phase)?;
                    rendered.push(tokens.render(phase, agent, &envelope));
                    envelope
                }
                None => Envelope::new("generic", &[], &[])?,
            };
            tokens.envelopes.insert(&phase.name, envelope.example());
        }
        Ok(rendered)
    }
}

/// What each `{{token}}` stands for.
struct Tokens<'a> {
    fixed: HashMap<&'static str, String>,
    /// The example of each earlier phase.
    envelopes: HashMap<&'a str, String>,
}

impl<'a> Tokens<'a> {
    fn new(request: &str, pipeline: &Pipeline, project: Option<&Value>) -> Tokens<'a> {
        let repository = project.map_or("<project>", |project| text_at(project, "path"));
        let base_ref = project.map_or("main", |project| text_at(project, "baseRef"));
        let isolates =
            pipeline.isolation.unwrap_or(project.is_none_or(|it| it["isolation"] != false));
        let (worktree, branch) = match isolates {
            true => {
                (format!("{repository}/.foundry-worktrees/{RUN_ID}"), format!("foundry/{RUN_ID}"))
            }
            false => (repository.to_owned(), base_ref.to_owned()),
        };
        let fixed = HashMap::from([
            ("request", request.to_owned()),
            ("run_id", RUN_ID.to_owned()),
            ("handoff_dir", format!("{worktree}/.foundry-handoff")),
            ("worktree", worktree),
            ("handoff_files", "(none)".to_owned()),
            ("feedback", "(none)".to_owned()),
            ("branch", branch),
            ("base_ref", base_ref.to_owned()),
        ]);
        Tokens { fixed, envelopes: HashMap::new() }
    }

    fn render(&self, phase: &Phase, agent: &Agent, envelope: &Envelope) -> RenderedPhase {
        let mut mentioned = HashSet::new();
        let system_prompt = self.replace_in(&agent.system_prompt, &mut mentioned);
        let mut sections = vec![self.replace_in(&agent.user_prompt, &mut mentioned)];
        for input in phase.prompt.iter().flat_map(|prompt| &prompt.inputs) {
            if mentioned.insert(input) {
                let value = self.value_of(input).unwrap_or_else(|| UNAVAILABLE.to_owned());
                sections.push(format!("## {input}\n\n{value}"));
            }
        }
        sections.push(format!(
            "## Report\n\nEnd your reply with one JSON object of this shape, and nothing after \
             it.\n\n```json\n{}\n```\n\n- {}",
            envelope.example(),
            envelope.notes().join("\n- "),
        ));
        RenderedPhase {
            phase: phase.name.clone(),
            agent: agent.name.clone(),
            model: agent.model.clone(),
            system_prompt,
            user_prompt: sections.join("\n\n"),
        }
    }

    /// One pass, so that a request which itself holds a token arrives as it was typed.
    fn replace_in<'t>(&self, template: &'t str, mentioned: &mut HashSet<&'t str>) -> String {
        let mut out = String::with_capacity(template.len());
        for piece in template.split_inclusive("}}") {
            let token = piece.strip_suffix("}}").and_then(|piece| piece.rsplit_once("{{"));
            match token.and_then(|(text, name)| Some((text, name, self.value_of(name.trim())?))) {
                Some((text, name, value)) => {
                    mentioned.insert(name.trim());
                    out.extend([text, &value]);
                }
                None => out.push_str(piece),
            }
        }
        out
    }

    /// `None` for a token that is unknown. An agent may serve pipelines that lack a phase it names.
    fn value_of(&self, token: &str) -> Option<String> {
        let Some((phase, field)) = envelope_reference(token) else {
            return self.fixed.get(token).cloned();
        };
        let value = self.envelopes.get(phase).and_then(|example| match field {
            None => Some(example.clone()),
            Some(field) => {
                let example: Value = serde_json::from_str(example).ok()?;
                let value = example.pointer(&format!("/{}", field.replace('.', "/")))?;
                Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            }
        });
        Some(value.unwrap_or_else(|| UNAVAILABLE.to_owned()))
    }
}
