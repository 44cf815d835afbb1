//! The data that every contestant gets.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::value::RawValue;

use crate::Outcome;

/// With its line end.
pub const RECORD_BYTES: usize = 200;
/// One record in a hundred has this `kind`.
pub const RARE_KIND: &str = "kind42";

const WORDS: [&str; 16] = [
    "the", "agent", "read", "file", "and", "wrote", "a", "test", "which", "failed", "because",
    "its", "path", "was", "missing", "again",
];

pub type Record = Box<RawValue>;

/// Records with random ids, without end. The same seed gives the same ones.
pub struct Records(fastrand::Rng);

impl Records {
    pub fn seeded(seed: u64) -> Records {
        Records(fastrand::Rng::with_seed(seed))
    }

    pub fn several(&mut self, count: usize) -> Outcome<Vec<Record>> {
        (0..count).map(|_| Ok(RawValue::from_string(self.line())?)).collect()
    }

    pub fn write_to(&mut self, path: &Path, count: usize) -> Outcome {
        let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
        (0..count).try_for_each(|_| writeln!(file, "{}", self.line()))?;
        // Or writing it back would slow whoever is measured next.
        Ok(file.into_inner()?.sync_all()?)
    }

    fn line(&mut self) -> String {
        let random = &mut self.0;
        let mut line = format!(
            r#"{{"id":"{:032x}","at":{},"kind":"kind{:02}","tokens":{},"text":""#,
            random.u128(..),
            random.u64(1_700_000_000_000..1_800_000_000_000),
            random.u8(..100),
            random.u16(..1000),
        );
        while line.len() < RECORD_BYTES {
            line.extend([WORDS[random.usize(..WORDS.len())], " "]);
        }
        line.truncate(RECORD_BYTES - 3);
        line + "\"}"
    }
}

/// Peers are handed the id, while statekeep has to find it in the record.
pub fn id_of(record: &Record) -> &str {
    &record.get()[7..39]
}

/// A settings file of about this size, with a number at `count`.
pub fn document(bytes: usize) -> String {
    let mut text = "{\n  \"count\": 0".to_owned();
    for nth in 0.. {
        if text.len() + 64 > bytes {
            break;
        }
        text += &format!(",\n  \"key{nth}\": {{ \"on\": true, \"label\": \"setting {nth}\" }}");
    }
    text + "\n}\n"
}
