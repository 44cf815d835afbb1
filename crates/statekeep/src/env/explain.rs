//! Why a key has the value that it has.

use std::path::PathBuf;

use serde::Serialize;

use super::layer::{Layer, LayerSource, Offer};
use super::{Env, Secret};
use crate::app::lossy;
use crate::warning::Warning;

/// Every value that a key could have had, and every file that was consulted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The key that was asked about.
    pub key: String,
    /// Highest layer first. Within a file, the assignment that is in effect comes first.
    pub candidates: Vec<Candidate>,
    /// Highest first, missing ones too.
    pub files: Vec<EnvFile>,
}

/// One value that a layer has for a key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The layer's name.
    pub layer: String,
    /// Whether this is the value in use, and if not, why.
    pub status: CandidateStatus,
    /// The same in a few words, for people. It is empty if there is nothing to add.
    pub reason: String,
    /// The value.
    pub value: Secret,
    /// The layer's file, unless it is the process.
    pub path: Option<PathBuf>,
    /// The line on which the assignment starts.
    pub line: Option<u64>,
    /// The key as the file spells it, if that is an alias.
    pub alias: Option<String>,
}

/// What became of a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CandidateStatus {
    /// It is the value in use.
    Used,
    /// A higher layer, or another line of its file, outranks it.
    Shadowed,
    /// It is blank, and was passed over for a real value.
    Blank,
    /// Its layer may not set this key.
    Blocked,
}

/// A file that a layer names.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EnvFile {
    /// The layer's name.
    pub layer: String,
    /// Where the file is, or would be.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Whether there is a file. A directory does not count.
    pub exists: bool,
    /// Whether it is guarded, and not yet trusted.
    pub guarded: bool,
    /// The lines that gave no value.
    pub skipped: Vec<Warning>,
}

impl Env {
    /// Lists each candidate for `key` and each file, from the same data that the value comes from.
    pub fn explain(&self, key: &str) -> Explanation {
        Explanation { key: key.to_owned(), candidates: self.candidates(key), files: self.files() }
    }

    pub(crate) fn candidates(&self, key: &str) -> Vec<Candidate> {
        let (winner, mut candidates) = (self.winner(key), Vec::new());
        for offer in self.offers(key) {
            let (status, reason) = verdict(&offer, winner.as_ref());
            candidates.push(candidate(key, &offer, status, reason));
            for entry in offer.layer.sheet().into_iter().flat_map(|sheet| sheet.overridden(key)) {
                let reason = offer.entry.map(|other| format!("line {} overrides it", other.line));
                let lost = Offer { value: entry.value.into(), entry: Some(entry), ..offer };
                candidates.push(candidate(key, &lost, CandidateStatus::Shadowed, reason));
            }
        }
        candidates
    }

    /// The files that were consulted, highest first, missing ones too.
    pub fn files(&self) -> Vec<EnvFile> {
        let listed = self.layers.iter().filter(|it| !it.is_optional || it.sheet().is_some());
        listed.filter_map(describe).collect()
    }
}

fn verdict(offer: &Offer, winner: Option<&Offer>) -> (CandidateStatus, Option<String>) {
    let Some(winner) = winner.filter(|_| offer.block.is_none()) else {
        return (CandidateStatus::Blocked, offer.block.map(|block| block.reason().to_owned()));
    };
    match offer.layer.rank.cmp(&winner.layer.rank) {
        std::cmp::Ordering::Less => {
            (CandidateStatus::Blank, Some("a lower layer has a value".into()))
        }
        std::cmp::Ordering::Equal => (CandidateStatus::Used, None),
        std::cmp::Ordering::Greater => {
            (CandidateStatus::Shadowed, Some(format!("{} is higher", winner.layer.name)))
        }
    }
}

fn candidate(
    key: &str,
    offer: &Offer,
    status: CandidateStatus,
    reason: Option<String>,
) -> Candidate {
    Candidate {
        layer: offer.layer.name.clone(),
        status,
        reason: reason.unwrap_or_default(),
        value: Secret::new(&offer.value),
        path: offer.layer.path.clone(),
        line: offer.entry.map(|entry| entry.line),
        alias: offer.entry.map(|entry| entry.key).filter(|spelt| *spelt != key).map(str::to_owned),
    }
}

fn describe(layer: &Layer) -> Option<EnvFile> {
    let notes = layer.sheet().into_iter().flat_map(|sheet| sheet.notes());
    let skipped = notes.filter(|(remark, ..)| remark.skips_line());
    Some(EnvFile {
        layer: layer.name.clone(),
        path: layer.path.clone()?,
        exists: matches!(layer.source, LayerSource::File(_)),
        guarded: layer.guarded_until.is_some(),
        skipped: skipped.map(|(remark, line, key)| layer.sign(remark.warning(line, key))).collect(),
    })
}
