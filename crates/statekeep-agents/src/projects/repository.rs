//! The project that a repository starts as, and its exported copy.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};
use statekeep::{Code, Error, Host, Result, parse_json};

use super::git::{Git, real_path};
use crate::model::{Command, Project};
use crate::raw::{Raw, convert};

const EXPORT_FOLDER: &str = ".foundry";
const EXPORT_FILE: &str = "project.json";

/// Far more than any file that is read here, which comes from a repository and so from anyone.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// A new project for the repository at `path`.
pub(super) fn describe(host: &Host, path: &Path) -> Result<Project> {
    let folder = real_path(&host.absolute(path)?);
    let refusal = |fault: &str| {
        Error::new(Code::Invalid, format!("this {fault}"))
            .with_path(&folder)
            .with_hint("name the top folder of a repository, or run `git init` there first")
    };
    let git = Git { host, folder: &folder };
    if !folder.is_dir() {
        return Err(refusal("is not a folder"));
    }
    if let Some(fault) = git.fault()? {
        return Err(refusal(&fault));
    }
    let text = folder.to_str().ok_or_else(|| {
        refusal("path is not UTF-8, so JSON cannot hold it").with_hint("rename the folder")
    })?;
    Ok(Project {
        id: id_of(text),
        name: folder.file_name().and_then(|name| name.to_str()).unwrap_or(text).to_owned(),
        path: text.to_owned(),
        base_ref: git.current_branch()?.unwrap_or_else(|| "main".to_owned()),
        isolation: true,
        commands: test_command(&folder)
            .map(|argv| Command::new("test", argv))
            .into_iter()
            .collect(),
        allowed_commands: Some(Vec::new()),
        added_at: format!("{:.3}", jiff::Timestamp::now()),
        ..Project::default()
    })
}

fn id_of(path: &str) -> String {
    Sha256::digest(path)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn test_command(folder: &Path) -> Option<&'static [&'static str]> {
    let has = |file: &str| folder.join(file).is_file();
    let has_test_script = || {
        let package: Value = convert(&read_json(&folder.join("package.json")).ok()?).ok()?;
        let script = package["scripts"]["test"].as_str()?;
        // `npm init` writes a script that only fails.
        Some(!script.trim().is_empty() && !script.contains("no test specified"))
    };
    Some(if has("Cargo.toml") {
        &["cargo", "test"]
    } else if has_test_script() == Some(true) {
        match ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"].map(has) {
            [true, ..] => &["pnpm", "test"],
            [_, true, ..] => &["yarn", "test"],
            [_, _, false, false] => &["npm", "test"],
            _ => &["bun", "run", "test"],
        }
    } else {
        match ["pyproject.toml", "uv.lock", "poetry.lock"].map(has) {
            [false, ..] => return None,
            [_, true, _] => &["uv", "run", "pytest"],
            [_, _, true] => &["poetry", "run", "pytest"],
            _ => &["pytest"],
        }
    })
}

fn read_json(path: &Path) -> Result<Raw> {
    // Opening a pipe would wait for good.
    if !path.is_file() {
        return Err(Error::new(Code::NotFound, "there is no such file").with_path(path));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, cause))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let message = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(Code::TooLarge, message).with_path(path).with_hint("shorten it"));
    }
    parse_json(&bytes).map_err(|error| error.with_path(path))
}

pub(super) fn export_path(repository: &Path) -> PathBuf {
    repository.join(EXPORT_FOLDER).join(EXPORT_FILE)
}

pub(super) fn read_export(repository: &Path) -> Result<Raw> {
    let path = export_path(repository);
    path.ancestors().take(2).try_for_each(refuse_symlink)?;
    read_json(&path).map_err(|error| match error.code() {
        Code::NotFound => error.with_hint("export the project where it is set up, or add it anew"),
        _ => error,
    })
}

/// A repository's link must not lead a read to the user's secrets, or a write to their files.
fn refuse_symlink(path: &Path) -> Result<()> {
    if !path.is_symlink() {
        return Ok(());
    }
    Err(Error::new(Code::Invalid, "this is a symlink, which may lead out of the repository")
        .with_path(path)
        .with_hint("replace it with what it stands for"))
}

/// Replaces the exported copy whole, and syncs it.
pub(super) fn write_export(repository: &Path, text: &str) -> Result<PathBuf> {
    let (folder, path) = (repository.join(EXPORT_FOLDER), export_path(repository));
    if !repository.is_absolute() || !repository.is_dir() {
        return Err(Error::new(Code::NotFound, "the project's folder is not there")
            .with_path(repository)
            .with_hint("if the repository has moved, patch the project's path"));
    }
    refuse_symlink(&folder)?;
    let has_length = path.metadata().is_ok_and(|old| old.len() == text.len() as u64);
    if has_length && fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(path);
    }
    replace(&folder, &path, text).map_err(|cause| Error::io("write", &path, cause))?;
    Ok(path)
}

fn replace(folder: &Path, path: &Path, text: &str) -> std::io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    match builder.create(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Some(old) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    statekeep::transfer::sync_file(file.as_file())?;
    file.persist(path)?;
    folder.ancestors().take(2).try_for_each(statekeep::transfer::sync_folder)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_id_is_the_one_that_foundry_makes() {
        assert_eq!(super::id_of("/Users/ada/código"), "059e061aaef27ece");
    }
}
