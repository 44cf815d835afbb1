//! The agents and pipelines that a new store starts with.

mod agents;
mod pipelines;

pub(crate) use agents::agents;
pub(crate) use pipelines::pipelines;

pub(crate) const DEFAULT_MODEL: &str = "claude-opus-5";
