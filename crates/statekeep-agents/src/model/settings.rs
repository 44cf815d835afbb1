//! `settings.json`.

use serde::{Deserialize, Serialize};

use super::{Other, optional_whole, whole};

/// The app's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settings {
    /// The program that runs an agent.
    pub droid_path: String,
    /// The person at the keyboard.
    pub engineer_name: String,
    /// How much an agent may do without asking.
    pub default_autonomy: Autonomy,
    /// The model of a new agent.
    pub default_model: String,
    /// The effort of a new agent.
    pub default_reasoning_effort: ReasoningEffort,
    /// How often an engine looks for progress.
    #[serde(deserialize_with = "whole")]
    pub poll_cadence_ms: u64,
    /// How long one turn of an agent may take.
    #[serde(deserialize_with = "whole")]
    pub turn_timeout_ms: u64,
    /// How often to ask again after a malformed envelope.
    #[serde(deserialize_with = "whole")]
    pub envelope_retries: u64,
    /// How often to ask again after a failed gate.
    #[serde(deserialize_with = "whole")]
    pub gate_retries: u64,
    /// Which events to announce.
    pub notifications: Notifications,
    /// Whether the app's icon shows a count.
    pub dock_badge: bool,
    /// The colour scheme.
    pub appearance: Appearance,
    /// How long finished runs are kept. `None` keeps them for good.
    #[serde(deserialize_with = "optional_whole")]
    pub retention_days: Option<u64>,
    /// Whether the first-run screen has been completed.
    pub onboarded: bool,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

/// Which events of a run to announce.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Notifications {
    /// It met its acceptance.
    pub accepted: bool,
    /// It finished without meeting it.
    pub rejected: bool,
    /// It could not finish.
    pub failed: bool,
    /// It waits for the engineer.
    pub needs_input: bool,
    /// The keys that this type does not know.
    #[serde(flatten)]
    pub other: Other,
}

words! {
    /// How much an agent may do without asking.
    Autonomy { Low "low" #[default] Medium "medium" High "high" }
}

words! {
    /// How long a model thinks.
    ReasoningEffort {
        Off "off" Low "low" #[default] Medium "medium" High "high" ExtraHigh "xhigh" Max "max"
    }
}

words! {
    /// A colour scheme.
    Appearance { #[default] System "system" Dark "dark" }
}
