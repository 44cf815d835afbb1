//! Keeping a stranger's project from choosing more than the app allows.

use std::path::{Path, PathBuf};

use super::merge::{is_object, object_of};
use crate::app::App;
use crate::app::manifest::{DocumentLayer, Template};
use crate::error::{Error, Result};
use crate::platform::disk::parent_of;
use crate::text::json::{self, Pointer};

pub(super) struct Guard {
    template: Template,
    /// An untrusted `.env` file chose the layer's folder, so trust in that folder does not count.
    is_peeked: bool,
    pub allow: Vec<Pointer>,
    /// How to lift the guard.
    pub hint: String,
}

/// A guarded file's value, in two parts.
#[derive(Default)]
pub(super) struct Parts {
    pub allowed: Option<String>,
    pub withheld: Option<String>,
}

impl Guard {
    pub fn of(
        app: &App,
        rule: &DocumentLayer,
        template: &Template,
        path: &Path,
        untrusted_peek: Option<PathBuf>,
    ) -> Option<Guard> {
        if !rule.guarded && untrusted_peek.is_none() {
            return None;
        }
        let folder = match &untrusted_peek {
            Some(peek) => parent_of(peek),
            None => app.starting_folder(template).unwrap_or(parent_of(path)),
        };
        let (command, folder) = (app.definition().command(), folder.display());
        Some(Guard {
            hint: format!("if you trust its files, run `{command} env trust` in {folder}"),
            template: template.clone(),
            is_peeked: untrusted_peek.is_some(),
            allow: rule.allow.clone(),
        })
    }

    /// Whether the folder that holds `path` is not trusted. A list of trusted folders that cannot
    /// be read trusts none.
    pub fn is_up(&self, app: &App, path: &Path) -> bool {
        self.is_peeked || !app.trusts(&self.template, path).unwrap_or(false)
    }

    /// Refuses a symlink on the way to an untrusted file. A repository could link to any of the
    /// user's files, to have it shown or overwritten.
    pub fn check_links(&self, app: &App, file: &Path) -> Result<()> {
        // Trust is checked for the folder that holds the link, and not for the folder
        // that it leads to.
        match app.link_on_way(&self.template, file).filter(|link| self.is_up(app, link)) {
            None => Ok(()),
            Some(link) => {
                Err(Error::invalid("a symlink in a folder that is not trusted is not followed")
                    .with_path(link)
                    .with_hint(format!("check where it leads; {}", self.hint)))
            }
        }
    }
}

/// Divides the value `json` at `place`, and adds each place that is withheld to `blocked`.
pub(super) fn divide(
    allow: &[Pointer],
    place: &Pointer,
    json: &str,
    blocked: &mut Vec<Pointer>,
) -> Parts {
    if allow.iter().any(|allowed| place.starts_with(allowed)) {
        return Parts { allowed: Some(json.to_owned()), withheld: None };
    }
    let leads_on = place.is_root() || allow.iter().any(|allowed| allowed.starts_with(place));
    if !leads_on || !is_object(json) {
        blocked.push(place.clone());
        return Parts { allowed: None, withheld: Some(json.to_owned()) };
    }
    let (mut allowed, mut withheld) = (Vec::new(), Vec::new());
    for (key, value) in json::members(json) {
        let parts = divide(allow, &place.child(&*key), value, blocked);
        allowed.extend(parts.allowed.map(|part| (key.clone(), part)));
        withheld.extend(parts.withheld.map(|part| (key, part)));
    }
    let [allowed, withheld] = [allowed, withheld].map(|it| (!it.is_empty()).then(|| object_of(it)));
    Parts { allowed, withheld }
}
