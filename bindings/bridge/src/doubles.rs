//! JSON as the host can hold it: integers of any size, and other numbers as doubles.
//!
//! An update stores the difference between the value that it read and the value that it got back.
//! Read as this type, a long decimal that the callback left alone is no difference, so its
//! spelling in the file survives.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use statekeep::Result;
use statekeep_protocol::Json;

use crate::caller;

#[derive(Serialize)]
#[serde(transparent)]
pub struct Doubles(pub Json);

impl Doubles {
    /// Has the host's callback change the value.
    pub fn change(&mut self) -> Result<()> {
        let answer = caller::ask(&format!("change:{}", self.0.get()), None)?;
        self.0 = statekeep::parse_json(answer.as_bytes())?;
        Ok(())
    }
}

impl<'a> Deserialize<'a> for Doubles {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Doubles, D::Error> {
        let json = Json::deserialize(deserializer)?;
        match rounded(json.get()) {
            Some(text) => RawValue::from_string(text).map(Doubles).map_err(D::Error::custom),
            None => Ok(Doubles(json)),
        }
    }
}

/// `None` if a double holds each number as it is.
fn rounded(json: &str) -> Option<String> {
    let bytes = json.as_bytes();
    let (mut text, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if *byte == b'"' {
            while let Some(byte) = bytes.get(at).filter(|byte| **byte != b'"') {
                at += if *byte == b'\\' { 2 } else { 1 };
            }
            at += 1;
        } else if byte.is_ascii_digit() {
            at += bytes[at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
            let number = &json[start..at];
            // Any 15 digits come back from a double as they went in.
            if number.contains(['e', 'E']) || (number.len() > 16 && number.contains('.')) {
                let double = number.parse().map_or(0.0, |double: f64| double.min(f64::MAX));
                text.push_str(&json[copied..start]);
                text.push_str(&format!("{double:e}"));
                copied = at;
            }
        }
    }
    (copied > 0).then(|| text + &json[copied..])
}
