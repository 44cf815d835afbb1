//! Comparing a store that nobody is writing with what its writers were told.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use super::ledger::Fate;
use super::store::Store;
use super::work::{BESIDE, COUNTERS, Commit, KEY, REGISTERS, SHARED, Work, file_of, record};
use super::writers::WRITERS;
use crate::Outcome;

type Commits = [(Commit, Fate)];

/// Settles each unknown fate: what the store shows now, it must show from now on.
pub fn check(store: &Store, commits: &mut Commits) -> Outcome {
    // Each store finishes its own commits to the shared files.
    store.twin().document(SHARED)?;
    // A key outlives a crash, so this must add no second entry.
    let is_kept_once =
        |(commit, fate): &&(Commit, Fate)| (commit.work, *fate) == (Work::Once, Fate::Kept);
    if let Some((commit, _)) = commits.iter().rfind(is_kept_once) {
        let answer = store.send(commit)?;
        if serde_json::from_slice::<Value>(&answer.stdout)?["replayed"] != true {
            return Err(format!("{commit:?} was sent again, and gave {answer:?}").into());
        }
    }
    let (entries, shared) =
        (store.log("entries")?.unwrap_or_default(), read_document(store, SHARED)?);
    let mut parts = BTreeMap::new();
    count_parts(&entries, &mut parts)?;
    for log in ["events", SHARED, BESIDE] {
        count_parts(&store.log(log)?.unwrap_or_default(), &mut parts)?;
    }
    for (commit, fate) in &mut *commits {
        let is_there = match commit.work {
            Work::Rename => {
                // A declared log reads as empty even if it has no file.
                let name = format!("moved/{}.jsonl", commit.number);
                count_parts(&store.log(&name)?.unwrap_or_default(), &mut parts)?;
                [name.clone(), name + ".zst"].iter().any(|name| store.dir.join(name).exists())
            }
            Work::Copy(least) => {
                let copy = store.log(&format!("copies/{}", commit.number))?;
                let is_sound =
                    |it: &String| entries.starts_with(it) && it.lines().count() as u64 >= least;
                if !copy.as_ref().is_none_or(is_sound) {
                    return Err(format!("{commit:?} made no true copy: {copy:?}").into());
                }
                copy.is_some()
            }
            Work::SharedKey => shared[format!("commit{}", commit.number)] == commit.number,
            _ => continue,
        };
        settle(commit, fate, is_there)?;
    }
    let mut transactions = 0;
    for (commit, fate) in commits.iter_mut().filter(|(commit, _)| commit.work.records() > 0) {
        let found = parts.get(&commit.number).map_or(0, |count| *count);
        if found != 0 && found != commit.work.records() {
            return Err(format!("{commit:?} has {found} records").into());
        }
        settle(commit, fate, found > 0)?;
        transactions += u64::from(commit.work.is_transaction()) * found;
        if commit.work == Work::Once {
            check_receipts(store, commit.number, found > 0)?;
        }
    }
    for name in COUNTERS {
        let counted = read_document(store, name)?["n"].as_u64().unwrap_or(0);
        if counted != transactions {
            return Err(format!("{name} counts {counted} of {transactions} entries").into());
        }
    }
    check_latest_writes(store, commits)
}

fn settle(commit: &Commit, fate: &mut Fate, is_there: bool) -> Outcome {
    let found = if is_there { Fate::Kept } else { Fate::Absent };
    match std::mem::replace(fate, found) {
        told if told == found || told == Fate::Unknown => Ok(()),
        told => Err(format!("{commit:?} was {told:?}, and is now {found:?}").into()),
    }
}

fn read_document(store: &Store, name: &str) -> Outcome<Value> {
    let value = store.document(name)?;
    if value != store.plain_document(name)? {
        return Err(format!("{name}.json does not hold {value}, which statekeep read").into());
    }
    Ok(value)
}

/// Counts each commit's records. They must be unchanged, in order, and in one log only.
fn count_parts(log: &str, parts: &mut BTreeMap<u64, u64>) -> Outcome {
    for line in log.lines() {
        let found: Value = serde_json::from_str(&line.replace("[erased]", KEY))?;
        let commit = found["commit"].as_u64().ok_or("a record has no commit")?;
        let part = parts.entry(commit).or_insert(0);
        if found != record(commit, *part) {
            return Err(format!("part {part} of commit {commit} is {line}").into());
        }
        *part += 1;
    }
    Ok(())
}

fn check_receipts(store: &Store, commit: u64, is_applied: bool) -> Outcome {
    let expected = is_applied.then(|| format!("{}\n", record(commit, 0)));
    for name in ["txt", "jsonl"].map(|ending| format!("receipts/{commit}.{ending}")) {
        let found = fs::read_to_string(store.dir.join(&name)).ok();
        if found != expected {
            return Err(format!("{name} holds {found:?}, and not {expected:?}").into());
        }
    }
    Ok(())
}

/// A writer's key in a register, and its plain file, show the last of its commits that applied.
fn check_latest_writes(store: &Store, commits: &mut Commits) -> Outcome {
    let registers = [read_document(store, REGISTERS[0])?, read_document(store, REGISTERS[1])?];
    let files = whole_files(store, commits)?;
    for (commit, fate) in commits {
        let shown = match commit.work {
            Work::Set(name) => registers[usize::from(name == REGISTERS[1])]
                [format!("writer{}", commit.writer)]
            .as_u64(),
            Work::Put(_) => files[commit.writer],
            _ => continue,
        };
        if shown <= Some(commit.number) {
            settle(commit, fate, shown == Some(commit.number))?;
        }
    }
    Ok(())
}

/// The commit that each writer's plain file shows. Fails unless it shows all of one.
pub fn whole_files(store: &Store, commits: &Commits) -> Outcome<Vec<Option<u64>>> {
    let shown = |writer| {
        let name = file_of(writer);
        let Some(bytes) = store.plain_file(&name)? else { return Ok(None) };
        let text = String::from_utf8_lossy(&bytes);
        let commit = text.lines().next().and_then(|line| commits.get(line.parse::<usize>().ok()?));
        let whole = commit.filter(|(commit, _)| commit.writer == writer && commit.input() == text);
        Ok(Some(whole.ok_or(format!("{name} is not whole"))?.0.number))
    };
    (0..WRITERS).map(shown).collect()
}
