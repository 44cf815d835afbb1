use serde::de::IgnoredAny;

use super::simulated_log::{self, PATH, record, texts};
use crate::text::jsonl::{Damage, as_json, split};
use crate::{App, Code, Query};

/// Finds the records in a log's bytes, with serde_json as the judge. One input in four also goes
/// through a store, which is far slower.
pub fn salvage(file: &[u8]) {
    let records: Vec<String> = file.split(|byte| *byte == b'\n').flat_map(records_in).collect();
    if file.len().is_multiple_of(4) {
        read_append_and_repair(file, records.iter().map(String::as_str).collect());
    }
}

fn is_object(bytes: &[u8]) -> bool {
    let is_json = |text| serde_json::from_str::<IgnoredAny>(text).is_ok();
    bytes.trim_ascii_start().starts_with(b"{") && str::from_utf8(bytes).is_ok_and(is_json)
}

fn records_in(line: &[u8]) -> Vec<String> {
    let found = split(line);
    assert!(found.records().is_sorted_by(|one, next| one.end <= next.start));
    let records: Vec<_> = found.records().iter().map(|range| &line[range.clone()]).collect();
    assert!(records.iter().all(|record| is_object(&as_json(record))));
    let is_sound = found.damage.is_none() && records.len() == 1;
    let is_judged_sound = is_object(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line));
    let has_non_finite = is_sound && as_json(records[0]) != records[0];
    assert!(
        is_sound == (is_judged_sound != has_non_finite) || found.damage == Some(Damage::TooDeep)
    );
    if is_sound {
        tear(records[0], line.iter().map(|byte| usize::from(*byte)).sum());
    }
    records.into_iter().map(|record| String::from_utf8(as_json(record).into()).unwrap()).collect()
}

/// What a crash leaves of a record yields nothing, whatever is nested in it.
fn tear(record: &[u8], place: usize) {
    let torn = &record[..1 + place % (record.len() - 1)];
    let found = split(torn);
    assert_eq!((found.records(), found.damage), (&[][..], Some(Damage::Torn)));
    assert!(split(&[torn, b"\0\0\0"].concat()).records().is_empty());
}

fn read_append_and_repair(file: &[u8], mut expected: Vec<&str>) {
    thread_local!(static APP: App = App::new("fuzz").unwrap());
    let machine = simulated_log::machine();
    machine.write(PATH, file);
    let (store, log) = simulated_log::open(APP.with(App::clone), &machine);
    let is_plain_json = log
        .count(&Query::new())
        .is_err_and(|it| it.message().contains(" JSON, ") || it.message().contains("JSON array"));
    if file.starts_with(b"\xff\xfe") || file.starts_with(b"\xfe\xff") || is_plain_json {
        // These are refused whole.
        assert_eq!(log.append(&record("{}")).unwrap_err().code(), Code::Damaged);
        return assert_eq!(machine.read(PATH).unwrap(), file);
    }
    let check = |expected: &[&str]| {
        assert_eq!(texts(&log, &Query::new()), expected);
        assert!(texts(&log, &Query::new().newest_first()).iter().eq(expected.iter().rev()));
        assert_eq!(
            texts(&log, &Query::new().tail(2)),
            expected[expected.len().saturating_sub(2)..]
        );
        assert_eq!(log.count(&Query::new()).unwrap(), expected.len() as u64);
    };
    check(&expected);
    expected.push(r#"{"appended":true}"#);
    log.append(&record(expected[expected.len() - 1])).unwrap();
    check(&expected);
    log.repair().unwrap();
    check(&expected);
    assert!(store.verify().unwrap().is_sound());
}
