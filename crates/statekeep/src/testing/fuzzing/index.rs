use std::collections::BTreeSet;
use std::path::PathBuf;

use super::journal::spoil;
use super::simulated_log::{self, PATH, Record, record, texts};
use crate::testing::disk::Machine;
use crate::{App, Code, Log, Query};

const MANIFEST: &str = r#"{"name": "fuzz", "logs": {"log": {"id": "/id", "segment_mb": 0.002}}}"#;
const MAX_STEPS: usize = 24;

/// Changes a log and spoils its index, in steps of six bytes. Fetching by id and telling a retry
/// must always agree with a plain reading of the files.
pub fn index(input: &[u8]) {
    thread_local!(static APP: App = App::from_manifest(MANIFEST).unwrap());
    let machine = simulated_log::machine();
    machine.write(PATH, "");
    let open = || simulated_log::open(APP.with(App::clone), &machine);
    let mut handles = [open(), open()];
    for &[step, id, ref rest @ ..] in input.as_chunks::<6>().0.iter().take(MAX_STEPS) {
        let (handle, variant) = (usize::from(step >> 7), rest[0] % 2);
        let (store, log) = &handles[handle];
        match step % 12 {
            0 | 1 => append(log, &machine, id..=id, variant),
            2 | 3 => append(log, &machine, id..=id.saturating_add(rest[1] % 64), variant),
            4 => edit(&machine, |bytes| bytes.extend(format!("{}\n", text(id, variant)).bytes())),
            5 => edit(&machine, |bytes| {
                let line = bytes.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
                let len = line.len();
                if variant == 0 { bytes.rotate_left(len) } else { drop(bytes.drain(..len)) }
            }),
            6 => store.flush().unwrap(),
            7 => drop(log.prune(Some(usize::from(variant))).unwrap()),
            8 => handles[handle] = open(),
            9 => {
                machine.cut_power();
                handles = [open(), open()];
            }
            _ => {
                let [runs, marks] = ["index", "logs"].map(|it| format!("/data/.statekeep/{it}"));
                let files = [machine.files(runs), machine.files(marks)].concat();
                if let Some(path) = files.get(usize::from(id) % files.len().max(1)) {
                    let mut bytes = machine.read(path).unwrap();
                    spoil(&mut bytes, rest);
                    machine.write(path, bytes);
                }
            }
        }
        fetch(&handles[usize::from(step >> 6 & 1)].1, &lines(&machine), id);
    }
    let (mut lines, mut seen) = (lines(&machine), BTreeSet::new());
    (0..=u8::MAX).step_by(7).for_each(|id| fetch(&handles[0].1, &lines, id));
    lines.retain(|line| seen.insert(line.clone()));
    assert_eq!(texts(&handles[1].1, &Query::new()), lines);
}

fn text(id: u8, variant: u8) -> String {
    format!(r#"{{"id":{id},"variant":{variant}}}"#)
}

/// The lines of all segments, then those of the active file.
fn lines(machine: &Machine) -> Vec<String> {
    let is_log = |path: &PathBuf| path.to_string_lossy().starts_with("/data/log.");
    let files = machine.files("/data").into_iter().filter(is_log);
    let bytes = files.map(|path| machine.read(path).unwrap()).collect::<Vec<_>>().concat();
    str::from_utf8(&bytes).unwrap().lines().map(str::to_owned).collect()
}

fn first_with(lines: &[String], id: u8) -> Option<&str> {
    let start = format!(r#"{{"id":{id},"#);
    lines.iter().map(String::as_str).find(|line| line.starts_with(&start))
}

fn fetch(log: &Log<Record>, lines: &[String], id: u8) {
    assert_eq!(log.get(&id).unwrap().as_ref().map(|found| found.get()), first_with(lines, id));
}

fn append(log: &Log<Record>, machine: &Machine, ids: std::ops::RangeInclusive<u8>, variant: u8) {
    let mut expected = lines(machine);
    let new: Vec<_> = ids.clone().filter(|id| !expected.contains(&text(*id, variant))).collect();
    let appended = log.append_all(ids.map(|id| record(&text(id, variant))));
    if new.iter().any(|id| first_with(&expected, *id).is_some()) {
        assert_eq!(appended.unwrap_err().code(), Code::IdConflict);
    } else {
        assert_eq!(appended.unwrap().appended, new.len() as u64);
        expected.extend(new.into_iter().map(|id| text(id, variant)));
    }
    assert_eq!(lines(machine), expected);
}

/// Another program's change, far enough from ours for the timestamps to differ.
fn edit(machine: &Machine, change: impl FnOnce(&mut Vec<u8>)) {
    machine.advance(std::time::Duration::from_millis(100));
    let mut bytes = machine.read(PATH).unwrap_or_default();
    change(&mut bytes);
    machine.write(PATH, bytes);
}
