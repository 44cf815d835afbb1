use std::io::{self, BufRead, BufReader, Read};

use serde_json::value::RawValue;
use statekeep::log::{Appended, MAX_RECORD_BYTES, check_record};
use statekeep::{Code, Error, Result};

use super::{Log, Named};
use crate::context::Context;
use crate::exit::{Outcome, Status};
use crate::output::counted;

const BOM: &[u8] = b"\xef\xbb\xbf";
/// This much of a batch is checked before the store is opened, and so perhaps created.
const CHECKED_AHEAD_BYTES: u64 = 64 << 10;

/// Append one record, or all of stdin's JSON lines as one transaction
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    log: Named,
    /// A JSON object; without it, or with `-`, stdin has one on each line
    record: Option<String>,
    /// For a single record, return before the fsync; a power cut may then lose it
    #[arg(long)]
    buffered: bool,
    /// Commit and acknowledge each line of stdin as it arrives
    #[arg(long, conflicts_with = "record")]
    each: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let app = cx.app()?;
        app.check_log_name(&self.log.name)?;
        let open = || app.open()?.log(&self.log.name);
        let mut stdin = BufReader::with_capacity(256 << 10, io::stdin().lock());
        if let Some(text) = self.record.as_deref().filter(|text| *text != "-") {
            cx.out.may_quote_text(None, text);
            let record = record_in(text.as_bytes())?;
            let log = open()?;
            report(cx, &log, self.append(&log, &record)?)?;
        } else if self.each {
            let log = open()?;
            each_line(&mut stdin, |line| report(cx, &log, self.append(&log, &record_in(line)?)?))?;
        } else {
            let mut ahead = Vec::new();
            (&mut stdin).take(CHECKED_AHEAD_BYTES).read_to_end(&mut ahead).map_err(unreadable)?;
            let is_all = (ahead.len() as u64) < CHECKED_AHEAD_BYTES;
            let whole =
                ahead.iter().rposition(|byte| is_all || *byte == b'\n').map_or(0, |at| at + 1);
            each_line(&ahead[..whole], check_record)?;
            let log: Log = open()?;
            let rest = stdin.take(if is_all { 0 } else { u64::MAX });
            report(cx, &log, log.append_lines(ahead.chain(rest))?)?;
        }
        Ok(Status::SUCCESS)
    }

    fn append(&self, log: &Log, record: &RawValue) -> Result<Appended> {
        let record = record.to_owned();
        if self.buffered { log.append_buffered(&record) } else { log.append(&record) }
    }
}

/// Passes on the lines that are not blank, and gives an error about one its number.
fn each_line(mut input: impl BufRead, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        // What is cut off here is refused for its size.
        let mut limited = input.by_ref().take(MAX_RECORD_BYTES as u64 + 8);
        if limited.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
            break;
        }
        if !line.strip_prefix(BOM).unwrap_or(&line).trim_ascii().is_empty() {
            take(&line).map_err(|error| {
                if error.path().is_none() { error.with_line(number) } else { error }
            })?;
        }
    }
    Ok(())
}

pub fn record_in(json: &[u8]) -> Result<Box<RawValue>> {
    check_record(json)?;
    serde_json::from_slice(json.strip_prefix(BOM).unwrap_or(json)).map_err(|cause| {
        Error::new(Code::Invalid, format!("the record is not valid JSON: {cause}"))
    })
}

fn unreadable(cause: io::Error) -> Error {
    Error::io("read", "stdin", cause)
}

fn report(cx: &Context, log: &Log, done: Appended) -> Result<()> {
    cx.out.result(&done, || {
        let mut text =
            format!("Appended {} to {}", counted(done.appended, "record"), log.path().display());
        if done.duplicates > 0 {
            text += &format!(", and skipped {}", counted(done.duplicates, "duplicate"));
        }
        cx.out.note(text);
        Ok(())
    })
}
