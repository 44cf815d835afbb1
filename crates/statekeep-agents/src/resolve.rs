//! All that an engine needs at the start of a run, read at one moment.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use statekeep::{Code, Error, Level, Result};

use crate::envelope::Envelope;
use crate::kit::{Committed, Kit};
use crate::model::{Agent, Command, EnvelopeDefinition, Phase, PhaseKind, Pipeline};
use crate::raw::{Raw, convert, text_at};
use crate::rules::{refuse_errors, shapes};
use crate::scope::{ItemKind, Scope};

/// A pipeline that is ready to run, with all that it refers to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resolved {
    /// The pipeline.
    pub pipeline: Pipeline,
    /// The agents that it uses, in the order of their first phases.
    pub agents: Vec<Agent>,
    /// The project's commands.
    pub commands: Vec<Command>,
    /// The kinds of envelope that the user defined.
    pub envelopes: Vec<EnvelopeDefinition>,
}

/// The pipeline to gather for.
pub(crate) enum Subject<'a> {
    Saved(&'a str),
    Draft(Raw),
}

/// A [`Resolved`] whose items are still as they are stored.
#[derive(Serialize)]
pub(crate) struct Gathered {
    pipeline: Raw,
    agents: Vec<Raw>,
    commands: Value,
    envelopes: Vec<EnvelopeDefinition>,
}

impl Resolved {
    /// The agent of `phase`, if it is an agent phase.
    pub fn agent(&self, phase: &Phase) -> Option<&Agent> {
        let name = phase.agent.as_ref().filter(|_| phase.kind == PhaseKind::Agent)?;
        self.agents.iter().find(|agent| agent.name == *name)
    }

    /// The envelope that the agent of `phase` must end with. Any other phase is `not_found`.
    pub fn envelope(&self, phase: &Phase) -> Result<Envelope> {
        let agent = self.agent(phase).ok_or_else(|| {
            Error::new(Code::NotFound, format!("the phase {:?} has no agent", phase.name))
                .with_hint("only an agent phase has an envelope")
        })?;
        let kind = phase.envelope.as_ref().unwrap_or(&agent.envelope);
        Envelope::new(kind, &agent.custom_fields, &self.envelopes)
    }
}

impl Kit {
    /// The pipeline `key` as the project with this id or path would run it, as a [`Resolved`].
    ///
    /// Fails with `invalid` if the pipeline or one of its agents has an error. Here that includes
    /// a command that the project lacks.
    pub fn resolve<T: DeserializeOwned>(&self, key: &str, project: &str) -> Result<T> {
        convert(&self.gather(Subject::Saved(key), Some(project), Level::Error)?.1)
    }

    pub(crate) fn gather(
        &self,
        subject: Subject,
        project: Option<&str>,
        missing_command: Level,
    ) -> Result<(Scope<'_>, Gathered)> {
        self.store.snapshot(|_| {
            let scope = self.scope(&mut Committed, project)?;
            let judge = scope.judge(&mut Committed, missing_command)?;
            let checked = |kind: ItemKind, what: &str, item: Raw| {
                refuse_errors(what, &judge.issues(kind, &convert(&item)?)?).map(|()| item)
            };
            let valid = |kind: ItemKind, key: &str| {
                let list = scope.list(kind)?.typed::<Raw>();
                let Some(item) = list.get(key)? else {
                    return Err(scope.not_found(&mut Committed, kind, key)?);
                };
                checked(kind, &format!("the {} {key:?}", kind.noun()), item)
                    .map_err(|error| error.with_path(list.document().path()))
            };

            let pipeline = match subject {
                Subject::Saved(key) => valid(ItemKind::Pipeline, key)?,
                Subject::Draft(draft) => checked(ItemKind::Pipeline, "the pipeline", draft)?,
            };
            let (mut names, mut agents) = (Vec::new(), Vec::new());
            for phase in convert::<Pipeline>(&pipeline)?.phases {
                if let (PhaseKind::Agent, Some(name)) = (phase.kind, phase.agent)
                    && !names.contains(&name)
                {
                    agents.push(valid(ItemKind::Agent, &name)?);
                    names.push(name);
                }
            }
            let commands = scope.project.as_ref().map(|it| self.commands_of(it)).transpose()?;
            let commands = commands.unwrap_or(Value::Array(Vec::new()));
            Ok((scope, Gathered { pipeline, agents, commands, envelopes: judge.definitions }))
        })
    }

    fn commands_of(&self, project: &Value) -> Result<Value> {
        let mut issues = shapes::project(project);
        issues.retain(|issue| issue.place.starts_with("commands"));
        refuse_errors(&format!("the project {:?}", text_at(project, "name")), &issues)
            .map_err(|error| error.with_path(self.projects.document().path()))?;
        Ok(project["commands"].clone())
    }
}
