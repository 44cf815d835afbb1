//! An item of `pipelines.json`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Other, optional_whole};

/// The checks that an engine can run on an agent's report.
pub const GATES: &[&str] = &[
    "artifacts_exist",
    "files_non_empty",
    "json_parses",
    "diff_matches_claims",
    "verdict_consistent",
    "command_passes",
    "disapproval_halts",
];

/// Phases that run in order, and what makes a run of them a success.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pipeline {
    /// Its key.
    pub id: String,
    /// The name that people see.
    pub name: String,
    /// When to choose it.
    pub description: String,
    /// What makes a run a success.
    pub acceptance: Acceptance,
    /// Overrides the project's choice of running in a worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isolation: Option<bool>,
    /// Whether a release shipped it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builtin: Option<bool>,
    /// At least one.
    pub phases: Vec<Phase>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

/// What makes a run a success.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Acceptance {
    /// What is looked at.
    pub kind: AcceptanceKind,
    /// The phase that `envelope_status` and `phase_flag` look at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// The flag that `phase_flag` looks at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flag: Option<Flag>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

words! {
    /// What an [`Acceptance`] looks at.
    AcceptanceKind {
        #[default] AllPhasesPass "all_phases_pass"
        LastPhasePass "last_phase_pass"
        EnvelopeStatus "envelope_status"
        PhaseFlag "phase_flag"
    }
}

words! {
    /// An outcome of a phase.
    Flag { #[default] Passed "passed" Approved "approved" }
}

/// One step of a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Phase {
    /// Unique in the pipeline.
    pub name: String,
    /// Who does the work.
    pub kind: PhaseKind,
    /// The agent of an agent phase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// How often to try again after a failure.
    #[serde(default, deserialize_with = "optional_whole", skip_serializing_if = "Option::is_none")]
    pub retries: Option<u64>,
    /// What the phase does and why.
    pub description: String,
    /// Overrides the agent's kind of envelope.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub envelope: Option<String>,
    /// The checks on the agent's report.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<Gate>,
    /// What the agent is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Prompt>,
    /// What a code phase runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<PhaseCommand>,
    /// The earlier agent phase that is told of a failure here, and runs again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback_to: Option<String>,
    /// How often that may happen.
    #[serde(default, deserialize_with = "optional_whole", skip_serializing_if = "Option::is_none")]
    pub feedback_retries: Option<u64>,
    /// What an engineer phase asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// How long the phase may take.
    #[serde(default, deserialize_with = "optional_whole", skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Whether the run goes on after a failure here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub optional: Option<bool>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

words! {
    /// Who does the work of a phase.
    PhaseKind { #[default] Agent "agent" Code "code" Engineer "engineer" }
}

/// One of the [`GATES`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Gate {
    /// Only its name.
    Named(String),
    /// Its name and its options.
    Configured {
        /// The name.
        gate: String,
        /// Such as `{"argv": ["make", "lint"]}` for `command_passes`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        config: Option<Value>,
        /// The keys that this type does not know.
        #[serde(flatten)]
        other: Other,
    },
}

impl Gate {
    /// Its name, in either form.
    pub fn name(&self) -> &str {
        let (Gate::Named(name) | Gate::Configured { gate: name, .. }) = self;
        name
    }

    /// `config.argv`, if that is a program and its arguments.
    pub fn argv(&self) -> Option<Vec<&str>> {
        let Gate::Configured { config, .. } = self else { return None };
        let words = config.as_ref()?.get("argv")?.as_array()?;
        let words: Vec<&str> = words.iter().map(Value::as_str).collect::<Option<_>>()?;
        (!words.first()?.trim().is_empty()).then_some(words)
    }
}

/// What an agent phase is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prompt {
    /// `user`, which the older Foundry requires.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// Names of tokens, such as `request` and `envelope:plan.summary`.
    pub inputs: Vec<String>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

impl Prompt {
    /// A prompt that is given `inputs`.
    pub fn new(inputs: &[&str]) -> Prompt {
        let inputs = inputs.iter().map(|&input| input.to_owned()).collect();
        Prompt { template: Some("user".to_owned()), inputs, other: Other::new() }
    }
}

/// What a code phase runs: exactly one of `reference`, `builtin` and `argv`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PhaseCommand {
    /// The name of one of the project's commands.
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// Something that the engine does itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builtin: Option<BuiltinCommand>,
    /// Where `git_commit` finds its message, such as `envelope:build.commit_message`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message_from: Option<String>,
    /// A program and its arguments, which no shell sees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argv: Option<Vec<String>>,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

words! {
    /// A command that an engine has built in.
    BuiltinCommand { GitCommit "git_commit" GitStatus "git_status" #[default] Noop "noop" }
}
