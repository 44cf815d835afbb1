//! Counts a log's records over time, a slice of the log at a call, in constant memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use statekeep::log::Cursor;
use statekeep::{Log, Query, Result};

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Each divides the next, so that counts at one step can be added into those at a later one.
const STEPS_MS: [i64; 15] = [
    1000,
    5000,
    15_000,
    MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    DAY,
    7 * DAY,
    28 * DAY,
    364 * DAY,
    3640 * DAY,
    364_000 * DAY,
];
const MAX_BUCKETS: i64 = 160;
const SLICE: Duration = Duration::from_millis(250);
/// The fields that are tried first. After them, any field that holds a date will do.
const USUAL_FIELDS: [&str; 8] =
    ["at", "timestamp", "ts", "time", "created_at", "createdAt", "date", "t"];
const RECORDS_SAMPLED: u64 = 20;

#[derive(Default, Serialize, schemars::JsonSchema)]
pub struct Timeline {
    /// The field that holds the time, or null if none does.
    field: Option<String>,
    /// The width of a bucket. It only grows from slice to slice, by whole multiples.
    step_ms: i64,
    first_ms: Option<i64>,
    last_ms: Option<i64>,
    /// Pairs of a start in milliseconds since 1970, and a count.
    #[serde(serialize_with = "as_pairs")]
    #[schemars(with = "Vec<[i64; 2]>")]
    buckets: BTreeMap<i64, u64>,
    /// How many records this slice has, with a time or without.
    records: u64,
    cursor: Option<Cursor>,
    /// Whether to ask again, after `cursor`.
    more: bool,
}

/// A stretch of time, and the field of a log's records that is held against it.
pub struct Period {
    field: Option<String>,
    /// `None` is all time, which has the records without a time too.
    bounds: Option<Range<i64>>,
}

impl Period {
    /// Without `field`, it is the one that the last records suggest.
    pub fn of<T>(
        log: &Log<T>,
        field: Option<String>,
        from: Option<i64>,
        to: Option<i64>,
    ) -> Result<Period> {
        let field = field.map_or_else(|| time_field(log), |field| Ok(Some(field)))?;
        let bounds = from.or(to).map(|_| from.unwrap_or(i64::MIN)..to.unwrap_or(i64::MAX));
        Ok(Period { field, bounds })
    }

    pub fn holds(&self, record: &str) -> bool {
        self.has(self.time_of(record))
    }

    fn time_of(&self, record: &str) -> Option<i64> {
        time_in(record, self.field.as_ref()?)
    }

    fn has(&self, at: Option<i64>) -> bool {
        self.bounds.as_ref().is_none_or(|bounds| at.is_some_and(|at| bounds.contains(&at)))
    }
}

impl Timeline {
    /// Counts what `query` chooses within `period`.
    ///
    /// `span` is of the slices that were counted before, which the step must also suit.
    pub fn count<T>(
        log: &Log<T>,
        query: &Query,
        period: Period,
        span: impl IntoIterator<Item = i64>,
    ) -> Result<Timeline> {
        let mut timeline = Timeline { step_ms: STEPS_MS[0], ..Timeline::default() };
        span.into_iter().for_each(|at| timeline.reach(at));
        let (mut records, started, mut seen) = (log.query(query)?, Instant::now(), 0_u64);
        while !timeline.more
            && let Some(record) = records.next_text()?
        {
            seen += 1;
            timeline.more = seen.is_multiple_of(256) && started.elapsed() > SLICE;
            let at = period.time_of(record);
            if !period.has(at) {
                continue;
            }
            if let Some(at) = at {
                timeline.reach(at);
                *timeline.buckets.entry(at - at.rem_euclid(timeline.step_ms)).or_default() += 1;
            }
            timeline.records += 1;
        }
        Ok(Timeline { field: period.field, cursor: records.cursor(), ..timeline })
    }

    /// Widens the span to `at`, and the step to suit it.
    fn reach(&mut self, at: i64) {
        let first = *self.first_ms.insert(self.first_ms.map_or(at, |first| first.min(at)));
        let last = *self.last_ms.insert(self.last_ms.map_or(at, |last| last.max(at)));
        let suits = |step: &i64| last.saturating_sub(first) < step * MAX_BUCKETS;
        if suits(&self.step_ms) {
            return;
        }
        self.step_ms = STEPS_MS.into_iter().find(suits).unwrap_or(STEPS_MS[STEPS_MS.len() - 1]);
        for (start, count) in std::mem::take(&mut self.buckets) {
            *self.buckets.entry(start - start.rem_euclid(self.step_ms)).or_default() += count;
        }
    }
}

fn as_pairs<S: serde::Serializer>(buckets: &BTreeMap<i64, u64>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(buckets)
}

fn time_field<T>(log: &Log<T>) -> Result<Option<String>> {
    let mut records = log.query(&Query::new().newest_first().limit(RECORDS_SAMPLED))?;
    while let Some(record) = records.next_text()? {
        let Ok(Value::Object(members)) = serde_json::from_str(record) else { continue };
        // A large number may as well be an id or a size, so only its name makes it a time.
        let is_dated = |(key, value): &(&String, &Value)| {
            value.is_string() || ["At", "_at", "Time", "_time"].iter().any(|it| key.ends_with(it))
        };
        let others = members.iter().filter(is_dated).map(|(key, _)| key.as_str());
        let mut fields = USUAL_FIELDS.into_iter().chain(others.take(64));
        if let Some(field) = fields.find(|field| time_in(record, field).is_some()) {
            return Ok(Some(field.to_owned()));
        }
    }
    Ok(None)
}

/// The milliseconds since 1970 in a record's top-level `field`.
fn time_in(record: &str, field: &str) -> Option<i64> {
    let mut found = None;
    // The visitor stops at the field, and serde then complains of the rest of the record.
    let _ = serde_json::Deserializer::from_str(record).deserialize_map(Member(field, &mut found));
    let json = found?.get();
    match json.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(text) if text.as_bytes().get(4) == Some(&b'-') => {
            let civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
            text.parse().ok().or_else(civil).map(jiff::Timestamp::as_millisecond)
        }
        Some(_) => None,
        // Seconds, milliseconds, microseconds or nanoseconds, between the years 2001 and 2286.
        None => {
            let number: f64 = json.parse().ok()?;
            let mut as_ms = [1e3, 1.0, 1e-3, 1e-6].into_iter().map(|scale| number * scale);
            as_ms.find(|ms| (1e12..1e13).contains(ms)).map(|ms| ms.round() as i64)
        }
    }
}

struct Member<'a, 'de>(&'a str, &'a mut Option<&'de RawValue>);

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Member<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = members.next_key()? {
            if key == self.0 {
                *self.1 = Some(members.next_value()?);
                break;
            }
            members.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_in_each_usual_spelling() {
        let noon = Some(1_767_268_800_000);
        for (value, expected) in [
            (r#""2026-01-01T12:00:00Z""#, noon),
            (r#""2026-01-01T13:00:00.000+01:00""#, noon),
            (r#""2026-01-01 12:00:00""#, noon),
            ("1767268800", noon),
            ("1767268800000", noon),
            ("1.7672688e15", noon),
            ("1767268800000000000", noon),
            ("42", None),
            (r#""20260101""#, None),
            (r#"{"at":1767268800}"#, None),
        ] {
            let record = format!(r#"{{"x":{{"at":1}},"\u0061t":{value},"y":2}}"#);
            assert_eq!(time_in(&record, "at"), expected, "{value}");
        }
    }

    #[test]
    fn each_step_divides_the_next() {
        assert!(STEPS_MS.windows(2).all(|pair| pair[1] % pair[0] == 0));
    }
}
