//! The env, with every value masked. There is no way to ask for one.

use schemars::JsonSchema;
use serde::Serialize;
use statekeep::{EnvFile, Error, Result, Store, Warning};
use statekeep_protocol::arguments;
use statekeep_protocol::replies::{Candidate, Explanation, Listed};

use crate::route::{Call, Route};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "GET /api/env",
            "list",
            "The keys that files define, and the layer that each value comes from.",
            |_, store: Store, ()| Ok(Listed::all(&store.app().env()?, false)),
        ),
        Route::new(
            "GET /api/env/explain/{key}",
            "explain",
            "Which layer gives a key its value, and why each of the others does not.",
            |_, store: Store, Keyed { key }| Ok(Explanation::of(&store.app().env()?, &key, false)),
        ),
        Route::new(
            "GET /api/env/explain",
            "overview",
            "Every key against every layer, with the files that were consulted.",
            overview,
        ),
    ]
}

arguments! {
    struct Keyed { key: String }
}

#[derive(Serialize, JsonSchema)]
struct Overview {
    /// Highest first.
    layers: Vec<String>,
    files: Vec<EnvFile>,
    /// Every key that a file assigns, blocked ones too.
    keys: Vec<Explained>,
    warnings: Vec<Warning>,
    /// The required keys that have no value.
    missing: Vec<Error>,
}

#[derive(Serialize, JsonSchema)]
struct Explained {
    key: String,
    /// Highest first.
    candidates: Vec<Candidate>,
}

fn overview(_: &Call, store: Store, (): ()) -> Result<Overview> {
    // The reply has the warnings, so they need not come a second way.
    let env = store.app().clone().on_warning(|_| {}).env()?;
    let explained = |key| {
        let Explanation { key, candidates, .. } = Explanation::of(&env, key, false);
        Explained { key, candidates }
    };
    Ok(Overview {
        layers: env.layer_names().into_iter().map(String::from).collect(),
        files: env.files(),
        keys: env.assigned_keys().into_iter().map(explained).collect(),
        warnings: env.warnings().to_vec(),
        missing: env.unmet_requirements(),
    })
}
