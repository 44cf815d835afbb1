//! Reading and patching the settings, and the defaults that depend on the machine.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use statekeep::{Code, Error, Host, Result};

use crate::builtins::DEFAULT_MODEL;
use crate::kit::Kit;
use crate::model::{Notifications, Settings};
use crate::patch::Patch;

const DROID: &str = "droid";

impl Kit {
    /// The settings, with the defaults under them. A ruined file reads as its last good revision.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        self.settings.typed().get()
    }

    /// The setting at `path`, which is dotted or a JSON Pointer. Fails with `not_found`.
    pub fn setting<V: DeserializeOwned>(&self, path: &str) -> Result<V> {
        self.settings.get_at(path)?.ok_or_else(|| {
            Error::new(Code::NotFound, format!("there is no setting {path:?}"))
                .with_path(self.settings.path())
                .with_hint("get all the settings to see their names")
        })
    }

    /// Merges the objects of `patch` and sets its other values, null included. Gives the result.
    ///
    /// It is refused for the bad values that it brings, and not for ones that were there.
    pub fn patch_settings<T: DeserializeOwned>(
        &self,
        patch: &(impl Serialize + ?Sized),
    ) -> Result<T> {
        let patch = Patch::new(patch)?;
        let view = self.write(|tx| {
            let current = tx.get(&self.settings)?;
            patch.apply(tx, &self.settings, "", &current)?;
            tx.view(&self.settings)
        })?;
        view.get()
    }
}

pub(crate) fn defaults(host: &Host) -> Settings {
    let user = host.var("USER").and_then(|user| user.to_str()).map(str::trim);
    let droid = find_droid(host).and_then(|path| path.into_os_string().into_string().ok());
    Settings {
        droid_path: droid.unwrap_or_else(|| DROID.to_owned()),
        engineer_name: user
            .filter(|it| !it.is_empty())
            .unwrap_or("engineer")
            .chars()
            .take(80)
            .collect(),
        default_autonomy: Default::default(),
        default_model: DEFAULT_MODEL.to_owned(),
        default_reasoning_effort: Default::default(),
        poll_cadence_ms: 500,
        turn_timeout_ms: 1_200_000,
        envelope_retries: 3,
        gate_retries: 2,
        notifications: Notifications {
            accepted: true,
            rejected: true,
            failed: true,
            needs_input: true,
            other: Default::default(),
        },
        dock_badge: true,
        appearance: Default::default(),
        retention_days: None,
        onboarded: false,
        other: Default::default(),
    }
}

/// An app that was started from the desktop has a short `PATH`, so installers' folders follow it.
fn find_droid(host: &Host) -> Option<PathBuf> {
    let in_home = |folder: &str| host.home().ok().map(|home| home.join(folder));
    let usual = [
        in_home(".npm-global/bin"),
        Some("/opt/homebrew/bin".into()),
        Some("/usr/local/bin".into()),
        in_home(".local/bin"),
    ];
    find_program(host, DROID)
        .or_else(|| usual.iter().flatten().find_map(|it| program_in(it, DROID)))
}

/// The program that `name` starts: a path, or a name on the host's `PATH`.
pub(crate) fn find_program(host: &Host, name: &str) -> Option<PathBuf> {
    if name.contains(std::path::is_separator) {
        return host.absolute(name).ok().filter(|path| is_program(path));
    }
    // A relative entry would make the answer depend on the working directory.
    let mut folders = std::env::split_paths(host.var("PATH")?).filter(|it| it.is_absolute());
    folders.find_map(|folder| program_in(&folder, name))
}

fn program_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ""] } else { &[""] };
    endings.iter().map(|ending| folder.join(format!("{name}{ending}"))).find(|it| is_program(it))
}

fn is_program(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}
