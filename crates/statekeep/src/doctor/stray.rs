//! State that an earlier, relative path left in the working directory, where nothing reads it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Exam;
use crate::app::App;
use crate::error::{Level, Result};
use crate::format::name::OWN_DIR;
use crate::platform::disk::Kind;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    let app = exam.app.clone();
    let (paths, disk) = (app.paths()?, app.disk());
    let real = |path: &Path| disk.canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let (data, config) = (real(&paths.data.path), real(&paths.config.path));
    for suspect in app.host().cwd().map(|cwd| suspects(&app, cwd)).unwrap_or_default() {
        let place = real(&suspect);
        if [&data, &config].iter().any(|dir| place.starts_with(dir) || dir.starts_with(&place)) {
            continue;
        }
        let (data, variable) = (paths.data.path.display(), &paths.data.variable);
        let check = exam.check(
            Level::Warning,
            "this looks like the app's state, but is not in its data directory",
        );
        exam.report(check.with_path(suspect).with_hint(format!(
            "move what you need into {data}, or set {variable} to use it where it is"
        )));
    }
    exam.otherwise_ok("the working directory has no stray state");
    Ok(())
}

fn suspects(app: &App, cwd: &Path) -> BTreeSet<PathBuf> {
    let (disk, definition, name) = (app.disk(), app.definition(), app.name());
    let is = |kind: Kind, path: &Path| disk.stat(path).is_ok_and(|stat| stat.kind == kind);
    // The default directories with their start lost, as when HOME was empty or `~` was not expanded.
    let defaults = [&definition.data.default.rest, &definition.config.default.rest];
    let hidden = defaults.into_iter().filter(|rest| rest.starts_with('.')).cloned();
    let guesses = [format!(".{name}"), format!(".local/share/{name}"), "~".to_owned()];
    let folders = hidden.chain(guesses).map(|folder| cwd.join(folder));
    let is_export = |folder: &Path| {
        let entries = disk.entries(folder).unwrap_or_default();
        !app.contents().kits.is_empty()
            && matches!(&entries[..], [(only, _)] if only == "project.json")
    };
    let mut found: BTreeSet<_> =
        folders.filter(|it| is(Kind::Directory, it) && !is_export(it)).collect();
    let stores = [cwd.to_owned(), cwd.join(name), cwd.join("data")];
    found.extend(stores.into_iter().filter(|store| is(Kind::Directory, &store.join(OWN_DIR))));
    if !found.contains(cwd) {
        let declared = app.contents().exact_documents().chain(app.contents().exact_logs());
        found.extend(declared.map(|file| file.under(cwd)).filter(|file| is(Kind::File, file)));
    }
    found
}
