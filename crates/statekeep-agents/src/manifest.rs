//! The kit's files, declared to the store so that its rules bind every writer.

use statekeep::manifest::{CollectionRules, DocumentRules, Manifest, OnDamage};
use statekeep::{App, Host};

use crate::rules::{newer, shapes};
use crate::{builtins, settings};

/// The kit's name in a manifest's `kits`.
pub(crate) const KIT: &str = "agents";

pub(crate) const OVERRIDES: &str = "project-overrides";

/// Gives `app` the kit's files, built-ins and shape rules. They count only in a store whose
/// manifest lists the kit `agents`, so any app may be passed.
#[must_use]
pub fn attach(app: App) -> App {
    app.with_kit(KIT, files)
}

fn files(host: &Host) -> Manifest {
    // A bad edit must not stop the app. Its bytes go to quarantine.
    let recovering = || DocumentRules::new().on_damage(OnDamage::Recover);
    let keyed_by = |key: &str| CollectionRules::new(key).document(recovering());
    let scoped = |file: &str| format!("{OVERRIDES}/{{scope}}/{file}.json");

    let settings = recovering()
        .defaults(settings::defaults(host))
        .writes_defaults()
        .validator(shapes::settings)
        .validator(newer::settings);
    let roster = keyed_by("name")
        .builtins(builtins::agents())
        .scoped(&scoped("roster"))
        .validator(|agent| shapes::agent(agent, None))
        .validator(newer::agent);
    let pipelines = keyed_by("id")
        .builtins(builtins::pipelines())
        .scoped(&scoped("pipelines"))
        .validator(|pipeline| shapes::pipeline(pipeline, None))
        .validator(newer::pipeline);
    Manifest::new(KIT)
        .document("settings", settings)
        .collection("projects", keyed_by("id").validator(shapes::project).validator(newer::project))
        .collection("roster", roster)
        .collection("pipelines", pipelines)
        .collection("envelopes", keyed_by("name").validator(shapes::envelope_definition))
}
