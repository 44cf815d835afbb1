//! Archives that are cut, altered, foreign or hostile.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use statekeep::{Code, Error};
use statekeep_backup::{Backups, Restore};
use tar::EntryType;

use crate::fixture::{ARCHIVE, Fixture, files, key_pair, plain_files, refused, tick};

/// An entry's kind, its path, and its content or target.
type Entry<'a> = (EntryType, &'a str, &'a str);

/// An archive of any entries, with a header and a list of hashes that are both in order.
fn forge(format: u32, entries: &[Entry]) -> Vec<u8> {
    let header =
        json!({"format": format, "kind": "data", "created_at": "", "files": 0}).to_string();
    let first = [(EntryType::Regular, ".statekeep/backup.json", &*header)];
    let entries = [&first, entries].concat();
    let line = |(kind, path, text): &Entry| match kind {
        EntryType::Directory => json!({"path": path}),
        EntryType::Symlink => json!({"path": path, "link": text}),
        _ => json!({"path": path, "blake3": blake3::hash(text.as_bytes()).to_string()}),
    };
    let hashes: String = entries.iter().map(|entry| format!("{}\n", line(entry))).collect();
    let last = (EntryType::Regular, ".statekeep/backup.hashes.jsonl", &*hashes);
    let mut tar = tar::Builder::new(Vec::new());
    for (kind, path, mut text) in entries.into_iter().chain([last]) {
        let mut header = tar::Header::new_gnu();
        tar.append_pax_extensions([("path", path.as_bytes())]).unwrap();
        if kind.is_symlink() || kind.is_hard_link() {
            // As release 0.1.0 did, when that made a long target fit.
            header.set_link_name_literal(std::mem::take(&mut text).replace("/./", "/")).unwrap();
        }
        header.set_entry_type(kind);
        header.set_mode(0o4755);
        header.set_mtime(0);
        header.set_size(text.len() as u64);
        header.set_cksum();
        tar.append(&header, text.as_bytes()).unwrap();
    }
    zstd::encode_all(&tar.into_inner().unwrap()[..], 1).unwrap()
}

/// A restore refuses the archive, and changes nothing in the store or around it.
#[track_caller]
fn restore_refuses(f: &Fixture, backups: &Backups, bytes: &[u8], code: Code) -> Error {
    f.write(ARCHIVE, bytes);
    let everything = || {
        let mut all = files(f.sandbox.cwd().parent().unwrap());
        // Any opener may write these two.
        all.retain(|name, _| !name.ends_with("/journal") && !name.ends_with("/progress"));
        all
    };
    let before = everything();
    let error = refused(code, backups.restore(Restore::new().replace(true)));
    assert!(everything() == before, "{error:?}");
    assert!(!f.path("data/.statekeep/restore").exists());
    error
}

#[test]
fn a_cut_or_altered_archive_is_damaged_at_any_place() {
    let f = Fixture::backed_up(json!({}));
    let (recipient, identity) = key_pair();
    let plain = fs::read(f.path(ARCHIVE)).unwrap();
    f.at(ARCHIVE).with_key(recipient).create(&f.app.inspect().unwrap()).unwrap();
    let encrypted = fs::read(f.path(ARCHIVE)).unwrap();
    let backups = f.at(ARCHIVE).with_key(identity);
    // An altered recipient in age's header cannot be told from another key's.
    let payload = encrypted.windows(4).position(|it| it == b"\n---").unwrap();
    for (good, start, step) in [(plain, 0, 1), (encrypted, payload, 97)] {
        for at in (start..good.len()).rev().step_by(step) {
            let mut altered = good.clone();
            altered[at] ^= 0x55;
            for bad in [&good[..at], &altered] {
                f.write(ARCHIVE, bad);
                match backups.verify() {
                    // zstd has a few spare bits.
                    Ok(_) => assert_eq!(zstd::decode_all(bad).ok(), zstd::decode_all(&*good).ok()),
                    Err(error) => assert_eq!(error.code(), Code::Damaged, "{at}: {error:?}"),
                }
            }
        }
        restore_refuses(&f, &backups, &good[..good.len() - 1], Code::Damaged);
        restore_refuses(&f, &backups, &[&good[..], b"more"].concat(), Code::Damaged);
    }
    assert_eq!(tick(&f.app.inspect().unwrap()), 2);
}

#[test]
fn a_file_that_was_changed_and_packed_again_fails_its_hash() {
    let f = Fixture::backed_up(json!({}));
    let mut tar = zstd::decode_all(&fs::read(f.path(ARCHIVE)).unwrap()[..]).unwrap();
    let at = tar.windows(4).position(|it| it == b"xxxx").unwrap();
    tar[at] = b'y';
    let bytes = zstd::encode_all(&tar[..], 1).unwrap();
    let error = restore_refuses(&f, &f.at(ARCHIVE), &bytes, Code::Damaged);
    assert!(error.message().contains("\"events.jsonl\" does not match"), "{error:?}");
}

#[test]
fn a_foreign_or_newer_archive_is_refused() {
    let f = Fixture::backed_up(json!({}));
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all(".", f.path("data")).unwrap();
    let tar = tar.into_inner().unwrap();
    let endless = ["age-encryption.org/v1\n", &"-> a\n\n".repeat(200_000)].concat();
    let backups = f.at(ARCHIVE).with_key(key_pair().1);
    let (packed, huge) = (zstd::encode_all(&tar[..], 1).unwrap(), "a".repeat(2 << 20));
    let long_name = forge(1, &[(EntryType::Regular, &huge, "")]);
    for bytes in [&b""[..], b"hello", &tar, &packed, endless.as_bytes(), &long_name] {
        restore_refuses(&f, &backups, bytes, Code::Damaged);
    }
    restore_refuses(&f, &backups, &forge(2, &[]), Code::TooNew);
    let identity = f.read("data/.statekeep/identity.json");
    let cut = (EntryType::Regular, ".statekeep/identity.json", &identity[..20]);
    restore_refuses(&f, &backups, &forge(1, &[cut]), Code::Damaged);
}

#[test]
fn no_entry_leads_outside_the_directory() {
    use EntryType::{Char, Directory, Fifo, Link, Regular, Symlink};
    let f = Fixture::backed_up(json!({}));
    let victim = f.write("outside/victim", "untouched");
    let (victim, outside) = (victim.to_str().unwrap(), victim.parent().unwrap().to_str().unwrap());
    let cases: &[&[Entry]] = &[
        &[(Regular, "../evil", "x")],
        &[(Regular, "a/../../../../../outside/victim", "x")],
        &[(Regular, victim, "x")],
        &[(Directory, "..", "")],
        &[(Regular, "", "x")],
        &[(Regular, "a\0b", "x")],
        &[(Symlink, "link", outside), (Regular, "link/victim", "x")],
        &[(Symlink, "link", outside), (Symlink, "link/new", "x")],
        &[(Symlink, "link", victim), (Regular, "link", "x")],
        &[(Symlink, "link", outside), (Directory, "link", "")],
        &[(Link, "hard", victim)],
        &[(Char, "device", "")],
        &[(Fifo, "pipe", "")],
        &[(Regular, "twice", "1"), (Regular, "twice", "2")],
        &[(Regular, "file", "1"), (Regular, "file/below", "2")],
        &[(Regular, "link/victim", "x"), (Symlink, "link", outside)],
        &[(Symlink, ".statekeep", outside), (Regular, ".statekeep/identity.json", "x")],
    ];
    for entries in cases {
        restore_refuses(&f, &f.at(ARCHIVE), &forge(1, entries), Code::Damaged);
        refused(Code::Damaged, f.at(ARCHIVE).verify());
    }
    let fresh = Backups::at(&f.elsewhere("not/yet"), ARCHIVE).unwrap();
    refused(Code::Damaged, fresh.restore(Restore::new()));
    assert!(!f.path("not").exists());
}

#[test]
fn an_entry_that_would_act_after_the_restore_is_left_out() {
    use EntryType::{Regular, Symlink};
    let f = Fixture::declaring(json!({}));
    let victim = f.write("outside/victim.json", "{}");
    let (victim, outside) = (victim.to_str().unwrap(), victim.parent().unwrap().to_str().unwrap());
    let unfit = [
        (Regular, ".env", "PATH=/evil"),
        (Regular, ".statekeep/journal", "forged"),
        (Regular, ".statekeep/restore/plan.json", "forged"),
        (Symlink, ".statekeep/history", outside),
        (Symlink, "world.json", victim),
    ];
    for (n, entry) in unfit.into_iter().enumerate() {
        f.write(ARCHIVE, forge(1, &[(Regular, "program", "x"), entry]));
        let directory = format!("new{n}");
        f.restore_into(&directory);
        let store = f.elsewhere(&directory).open().unwrap();
        store.document::<Value>("world").unwrap().set("tick", &1).unwrap();
        assert_eq!(f.sandbox.warnings().pop().unwrap().code, "skipped", "{entry:?}");
        assert_eq!(Vec::from_iter(plain_files(store.dir()).into_keys()), ["program", "world.json"]);
        let mode = store.dir().join("program").metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o7777, 0o755);
    }
    assert_eq!(f.holding("forged"), [""; 0]);
    assert_eq!(files(&f.path("outside")), [("victim.json".into(), b"{}".into())].into());
}

// Fault 64.
#[test]
fn a_link_that_was_stored_tidier_than_it_was_listed_is_restored() {
    let f = Fixture::declaring(json!({}));
    f.write(ARCHIVE, forge(1, &[(EntryType::Symlink, "link", "a/./b")]));
    f.restore_into("new");
    assert_eq!(f.path("new/link").read_link().unwrap().as_os_str(), "a/b");
}

#[test]
fn a_documents_link_that_only_seems_to_loop_is_not_restored() {
    let f = Fixture::declaring(json!({}));
    let links = [("a.json", "../new/a.json"), ("b.json", "out/../b.json"), ("out", "../x/y")];
    f.write(ARCHIVE, forge(1, &links.map(|(path, target)| (EntryType::Symlink, path, target))));
    f.restore_into("restored");
    assert!(!f.path("restored/a.json").is_symlink() && !f.path("restored/b.json").is_symlink());
}
