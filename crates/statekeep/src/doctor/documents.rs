//! Documents that are damaged, invalid, oversized or exposed, and what interrupted writes left.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Check, Exam, permissions};
use crate::app::OnDamage;
use crate::document::{self, Document, Handle};
use crate::error::{Code, Level, Result};
use crate::format::name::{FileName, OWN_DIR};
use crate::platform::disk::{Kind, Stat, is_temporary, parent_of};
use crate::platform::lock::LockFile;
use crate::store::Store;
use crate::text::Format;

/// Every write rewrites the whole file, which is felt from about here.
const LARGE_BYTES: u64 = 8 << 20;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    let store = exam.app.inspect()?;
    if store.state()? == Some(crate::store::State::Purged) {
        return Ok(());
    }
    let documents = document::all(&store)?;
    for (handle, stat) in &documents {
        check_content(exam, handle);
        check_file(exam, handle, stat)?;
    }
    match store.check_lock_moves() {
        // The temporary files may well be that holder's.
        Err(error) if error.code() == Code::LockTimeout => exam.report_warning(error.into()),
        checked => checked.and_then(|()| check_leftovers(exam, &store, &documents))?,
    }
    exam.take_warnings().into_iter().for_each(|warning| exam.report_warning(warning));
    exam.otherwise_ok(format!("no fault in the documents ({})", documents.len()));
    Ok(())
}

fn check_content(exam: &mut Exam, handle: &Handle) {
    for problem in handle.problems() {
        let is_readable =
            [Code::Invalid.as_str(), Code::TooNew.as_str(), "non_finite"].contains(&problem.code);
        let is_minor = is_readable || !handle.store.answers_for(&handle.given);
        let level = if is_minor { Level::Warning } else { Level::Error };
        let fault = Check { level, ..Check::from_warning(exam.topic, problem) };
        if level == Level::Warning || !can_be_restored(handle).unwrap_or(false) {
            exam.report(fault);
            continue;
        }
        // Its warning of the damage would come after the news that it is mended.
        let app = exam.app.clone().on_warning(|_| {});
        exam.report_or_mend(
            fault.with_hint("run `statekeep doctor --fix` to restore the last good revision"),
            "restored the last good revision of this blank file",
            || restore(&app.open()?, &handle.given),
        );
    }
}

/// A blank file is nobody's edit, so nothing is lost by replacing it.
fn can_be_restored(handle: &Handle) -> Result<bool> {
    Ok(handle.spec().on_damage != OnDamage::Refuse
        && handle.find()?.stored.is_blank()
        && !Document::<()>::over(handle.clone()).history()?.is_empty())
}

fn restore(store: &Store, name: &FileName) -> Result<()> {
    let document = Document::<()>::over(Handle::new(store, name.clone(), name.as_str())?);
    let stored = document.handle.find()?.stored;
    match stored.revision().filter(|_| stored.is_blank()) {
        Some(blank) => document.if_revision(blank).undo().map(drop),
        None => Ok(()),
    }
}

fn check_file(exam: &mut Exam, handle: &Handle, stat: &Stat) -> Result<()> {
    let path = &handle.path;
    if stat.signature.len >= LARGE_BYTES {
        let message = format!("this document is large: {} MiB", stat.signature.len >> 20);
        let hint = "each write rewrites it all; split it, or keep what grows in a log";
        exam.report(exam.check(Level::Warning, message).with_path(path).with_hint(hint));
    }
    if cfg!(unix) && handle.is_secret() {
        let paths = exam.app.paths()?;
        let is_trusted = [paths.data, paths.config].iter().all(|it| it.untrusted_peek.is_none());
        permissions::check_mode(exam, path, stat, "secret file", is_trusted);
    } else if cfg!(unix) && stat.mode & 0o002 != 0 {
        let message = format!("any user can change this document (mode {:03o})", stat.mode);
        let hint = "unless that is meant, run `chmod o-w` on it";
        exam.report(exam.check(Level::Warning, message).with_path(path).with_hint(hint));
    }
    Ok(())
}

fn check_leftovers(exam: &mut Exam, store: &Store, documents: &[(Handle, Stat)]) -> Result<()> {
    let mut leftovers = BTreeSet::new();
    find_temporary_files(store, store.dir(), "", &mut leftovers);
    let secrets = documents.iter().filter(|(handle, _)| handle.is_secret());
    let folders = secrets.map(|(handle, _)| parent_of(&handle.path));
    for folder in folders.chain(store.app().config_dir().ok()).collect::<BTreeSet<_>>() {
        let entries = store.disk().entries(folder).unwrap_or_default().into_iter();
        leftovers.extend(entries.filter(|it| is_temporary(&it.0)).map(|it| folder.join(it.0)));
    }
    for path in leftovers {
        check_leftover(exam, store, &path)?;
    }
    Ok(())
}

/// Ours, and those that another program's atomic write of a document would leave.
fn find_temporary_files(store: &Store, folder: &Path, prefix: &str, into: &mut BTreeSet<PathBuf>) {
    for (entry, kind) in store.disk().entries(folder).unwrap_or_default() {
        let (path, name) = (folder.join(&entry), format!("{prefix}{entry}"));
        if entry.eq_ignore_ascii_case(OWN_DIR) || store.contents().is_ignored(&name) {
            continue;
        }
        if kind == Kind::Directory {
            find_temporary_files(store, &path, &format!("{name}/"), into);
        } else if is_temporary(&entry) || is_copy_of_document(&entry) {
            into.insert(path);
        }
    }
}

fn is_copy_of_document(file: &str) -> bool {
    file.contains(".tmp") && Format::ENDINGS.iter().any(|(it, _)| file.contains(&format!(".{it}.")))
}

fn check_leftover(exam: &mut Exam, store: &Store, path: &Path) -> Result<()> {
    let (disk, topic) = (store.disk(), exam.topic);
    let fault = |message| Check::new(topic, Level::Warning, message).with_path(path);
    if store.may_need_staged(path) {
        return Ok(());
    }
    if !is_temporary(&path.to_string_lossy()) {
        let hint = "if that program is not running, see what it holds and then delete it";
        exam.report(
            fault("another program seems to have left this temporary file").with_hint(hint),
        );
        return Ok(());
    }
    // With the writers of documents and of secrets both held off, no write is using the file.
    let _commits = store.hold_still()?;
    let _secrets = LockFile::hold_directory(disk, parent_of(path), store.app().lock_timeout())?;
    if disk.stat_if_present(path)?.is_some() {
        exam.report_or_mend(
            fault("an interrupted write left this temporary file")
                .with_hint("run `statekeep doctor --fix` to remove it"),
            "removed this leftover temporary file",
            || disk.remove_if_present(path).map(drop),
        );
    }
    Ok(())
}
