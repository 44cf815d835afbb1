//! Symlinks, modes, owners and mounts.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use statekeep::Code;

use super::fixture::{Fixture, files_under, refused};

/// The document `s` on each way to disk: replaced, journalled, and secret.
fn fixtures() -> [Fixture; 3] {
    [json!({}), json!({"hot": true}), json!({"secret": true})].map(|options| {
        let f = Fixture::declaring(options);
        fs::create_dir_all(f.doc().path().parent().unwrap()).unwrap();
        f
    })
}

/// A path in a folder of its own, outside the store.
fn elsewhere(f: &Fixture) -> PathBuf {
    fs::create_dir(f.sandbox.home().join("dots")).unwrap();
    f.sandbox.home().join("dots/target.json")
}

fn skip(test: &str, reason: &str) {
    if let Some(path) = std::env::var_os("STATEKEEP_SKIPS") {
        let mut skips = fs::OpenOptions::new().append(true).create(true).open(path).unwrap();
        skips.write_all(format!("{test}: {reason}\n").as_bytes()).unwrap();
    }
}

// Fault 21: one hop, two hops, and a link whose target is not there yet.
#[test]
fn a_symlink_stays_and_its_target_is_written() {
    for (hops, is_dangling) in [(1, false), (2, false), (1, true)] {
        for f in fixtures() {
            let target = elsewhere(&f);
            if !is_dangling {
                fs::write(&target, r#"{"a": 1}"#).unwrap();
            }
            symlink("dots/target.json", f.sandbox.home().join("hop")).unwrap();
            let first = if hops == 2 { f.sandbox.home().join("hop") } else { target.clone() };
            symlink(&first, f.doc().path()).unwrap();
            f.doc().set("a", &2).unwrap();
            assert_eq!(fs::read_link(f.doc().path()).unwrap(), first);
            assert_eq!(f.stored(), json!({"a": 2}));
            assert_eq!(files_under(target.parent().unwrap()), [target]);
        }
    }
}

// Fault 22: as Nix manages a file.
#[test]
fn a_read_only_target_reads_and_refuses_writes_without_litter() {
    for f in fixtures() {
        let target = elsewhere(&f);
        let folder = target.parent().unwrap();
        fs::write(&target, r#"{"a": 1}"#).unwrap();
        fs::set_permissions(&target, Permissions::from_mode(0o444)).unwrap();
        fs::set_permissions(folder, Permissions::from_mode(0o555)).unwrap();
        symlink(&target, f.doc().path()).unwrap();
        let error = refused(Code::Io, f.doc().set("a", &2));
        assert!(
            error.message().contains("read-only") && error.path() == Some(&target),
            "{error:?}"
        );
        assert_eq!(f.doc().get().unwrap(), json!({"a": 1}));
        assert_eq!(files_under(folder), [target.as_path()]);
        fs::set_permissions(folder, Permissions::from_mode(0o700)).unwrap();
    }
}

struct Mount(PathBuf);

impl Mount {
    fn bind(source: &Path, point: &Path) -> Option<Mount> {
        let mounted = Command::new("mount").arg("--bind").args([source, point]).output().ok()?;
        mounted.status.success().then(|| Mount(point.to_owned()))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

// Fault 23: as a container is given one file.
#[test]
fn a_bind_mounted_file_is_written_in_place() {
    for f in fixtures() {
        let source = elsewhere(&f);
        fs::write(&source, r#"{"a": "a long value"}"#).unwrap();
        f.type_in("");
        let Some(_mount) = Mount::bind(&source, f.doc().path()) else {
            return skip("a_bind_mounted_file_is_written_in_place", "bind mounts need root");
        };
        f.doc().set("a", &1).unwrap();
        assert_eq!(fs::read_to_string(&source).unwrap(), r#"{"a": 1}"#);
        assert!(
            !files_under(f.sandbox.home()).iter().any(|it| it.ends_with(".s.json.statekeep-tmp"))
        );
    }
}

// Fault 25: nothing that root writes locks the user out.
#[test]
fn a_write_under_sudo_keeps_the_owner() {
    const USER: u32 = 4711;
    for f in fixtures() {
        let doc = f.doc();
        for folder in [doc.path().parent().unwrap(), f.store.dir(), &f.path(".statekeep")] {
            if chown(folder, Some(USER), Some(USER)).is_err() {
                return skip("a_write_under_sudo_keeps_the_owner", "changing an owner needs root");
            }
        }
        let owner = |path: &Path| fs::metadata(path).map(|it| (it.uid(), it.gid())).unwrap();
        doc.set("a", &1).unwrap();
        assert_eq!(owner(doc.path()), (USER, USER));
        chown(doc.path(), Some(USER + 1), Some(USER + 2)).unwrap();
        doc.set("a", &2).unwrap();
        assert_eq!(owner(doc.path()), (USER + 1, USER + 2));
        if !doc.is_secret() {
            assert_eq!(owner(&files_under(&f.path(".statekeep/history"))[0]), (USER, USER));
        }
    }
}

// Fault 26: and a new file is private.
#[test]
fn a_file_keeps_its_mode() {
    for f in fixtures() {
        let mode = || fs::metadata(f.doc().path()).unwrap().mode() & 0o777;
        f.doc().set("a", &1).unwrap();
        assert_eq!(mode(), 0o600);
        fs::set_permissions(f.doc().path(), Permissions::from_mode(0o640)).unwrap();
        f.doc().set("a", &2).unwrap();
        assert_eq!(mode(), 0o640);
    }
}
