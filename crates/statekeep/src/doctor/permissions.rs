//! Who else can reach the directories and the secret files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Exam;
use crate::error::{IoContext, Level, Result};
use crate::format::name::FileName;
use crate::platform::disk::{Kind, Stat};
use crate::store::Store;

const OTHERS: u32 = 0o077;
const ROOT: u32 = 0;
const STICKY: u32 = 0o1000;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    if !cfg!(unix) {
        exam.otherwise_ok("access lists are not checked on this platform");
        return Ok(());
    }
    let app = exam.app.clone();
    let paths = app.paths()?;
    // A stranger's .env can name any folder as the data directory, and any file by a symlink.
    let may_mend = paths.data.untrusted_peek.is_none() && paths.config.untrusted_peek.is_none();
    for dir in BTreeSet::from([&paths.data.path, &paths.config.path]) {
        let Some(stat) = stat_of(exam, dir, Kind::Directory) else { continue };
        let is_shared =
            stat.mode & STICKY != 0 || app.host().home().is_ok_and(|home| home.starts_with(dir));
        check_mode(exam, dir, &stat, "folder", may_mend && !is_shared);
    }
    let mut seen = BTreeSet::new();
    for (file, guarded) in env_files(exam) {
        let Some(stat) = stat_of(exam, &file, Kind::File) else { continue };
        let is_link = app.disk().read_link(&file).is_ok_and(|target| target.is_some());
        if seen.insert((stat.device, stat.signature.inode)) {
            check_mode(exam, &file, &stat, "secret file", !(guarded && is_link) && may_mend);
        }
    }
    if let Ok(store) = app.inspect() {
        check_owners(exam, &store)?;
        // Documents have their own topic.
        let contents = store.contents();
        let is_document =
            |name: &str| FileName::plain(name).is_ok_and(|it| contents.is_document(&it));
        for (name, stat) in store.files_where(|name| !is_document(name) && store.is_secret(name))? {
            if seen.insert((stat.device, stat.signature.inode)) {
                check_mode(exam, &store.dir().join(name), &stat, "secret file", may_mend);
            }
        }
    }
    exam.otherwise_ok("only their owner can reach the directories and secret files");
    Ok(())
}

/// One run of another program under `sudo` can leave files that the user cannot write.
fn check_owners(exam: &mut Exam, store: &Store) -> Result<()> {
    let folder = stat_of(exam, store.dir(), Kind::Directory);
    let Some(owner) = folder.map(|stat| stat.user).filter(|&user| user != ROOT) else {
        return Ok(());
    };
    let is_link =
        |name: &str| store.disk().read_link(&store.dir().join(name)).is_ok_and(|to| to.is_some());
    let mut foreign = store.files_where(|_| true)?;
    foreign.retain(|(name, stat)| stat.user != owner && !is_link(name));
    if let Some((first, _)) = foreign.first() {
        let message =
            format!("files belong to another user than their directory ({})", foreign.len());
        let check = exam.check(Level::Warning, message).with_path(store.dir().join(first));
        exam.report(check.with_hint(format!("run `sudo chown -R {owner}` on the data directory")));
    }
    Ok(())
}

fn stat_of(exam: &Exam, path: &Path, kind: Kind) -> Option<Stat> {
    exam.app.disk().stat(path).ok().filter(|stat| stat.kind == kind)
}

/// Each with whether it is in a folder that is not trusted. Other topics report what fails here.
fn env_files(exam: &Exam) -> Vec<(PathBuf, bool)> {
    let layers = exam.app.env_loader().load_quietly().map(|env| env.files()).unwrap_or_default();
    layers.into_iter().map(|file| (file.path, file.guarded)).collect()
}

pub(super) fn check_mode(exam: &mut Exam, path: &Path, stat: &Stat, noun: &str, may_mend: bool) {
    if stat.mode & OTHERS == 0 {
        return;
    }
    let verb = if stat.mode & 0o022 != 0 { "change" } else { "read" };
    let message = format!("other users can {verb} this {noun} (mode {:03o})", stat.mode);
    let fault = exam.check(Level::Warning, message).with_path(path);
    if !may_mend {
        return exam.report(fault.with_hint("if it is yours alone, run `chmod go-rwx` on it"));
    }
    let (disk, mode) = (exam.app.disk().clone(), stat.mode & !OTHERS);
    exam.report_or_mend(
        fault.with_hint("run `statekeep doctor --fix`, or `chmod go-rwx` on it"),
        &format!("made this {noun} private (mode {mode:03o})"),
        || disk.set_mode(path, mode).or_cannot("change the mode", path),
    );
}
