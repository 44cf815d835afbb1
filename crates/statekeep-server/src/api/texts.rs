//! Comparing and merging texts that a client holds. Nothing is read from the store, or written.

use std::cell::Cell;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statekeep::internal::{Clash, Merged, merge_json, merge_lines_by, unified_diff};
use statekeep::{Code, Document, Result, Side, Store};
use statekeep_protocol::replies::Diff;
use statekeep_protocol::{Json, arguments};

use crate::route::{Call, JSON, Route};

const ABOUT_MERGE: &str = "Merges two texts that were each made from a third, as a sync does.";
const ABOUT_DOCUMENT: &str = "Merges two texts of this document by their values, as a sync does. \
    Comments are kept.\n\nIf a text is malformed, they merge by lines. The result is not validated.";

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("POST /api/diff", "diff", "The lines that differ between two texts.", diff)
            .members(&["from", "to"])
            .without_query()
            .internal(),
        Route::new("POST /api/merge", "merge", ABOUT_MERGE, merge)
            .takes::<Versions>(JSON)
            .internal(),
        Route::new("POST /api/doc/merge/{*name}", "merge_document", ABOUT_DOCUMENT, merge_document)
            .takes::<Versions>(JSON)
            .internal(),
    ]
}

arguments! {
    struct Pair { from: String, to: String }

    struct Grammar {
        /// The texts are JSON, and merge by their values. Otherwise they merge by lines.
        json: bool,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TextVersions")]
struct Versions {
    base: String,
    mine: String,
    theirs: String,
    /// The clashes in which theirs stays, by their index in the reply. In the others mine stays.
    #[serde(default)]
    take_theirs: BTreeSet<usize>,
}

#[derive(Serialize, JsonSchema)]
struct MergedText {
    text: String,
    clashes: Vec<TextClash>,
}

/// Something that both sides changed, each in its own way.
#[derive(Serialize, JsonSchema)]
struct TextClash {
    /// A JSON Pointer, or a line of my text, as in `line 3`.
    place: String,
    /// The value as JSON, or the lines. It is null if that side removed them.
    mine: Option<String>,
    theirs: Option<String>,
}

fn diff(_: &Call, _: Store, Pair { from, to }: Pair) -> Result<Diff> {
    Ok(Diff { diff: unified_diff(&from, &to, None) })
}

fn merge(call: &Call, _: Store, Grammar { json }: Grammar) -> Result<MergedText> {
    let versions: Versions = statekeep::from_json(&call.body.json()?)?;
    match json {
        true => versions.by_values(|texts, choose| merge_json(texts, choose)),
        false => Ok(versions.by_lines()),
    }
}

fn merge_document(call: &Call, document: Document<Json>, (): ()) -> Result<MergedText> {
    let versions: Versions = statekeep::from_json(&call.body.json()?)?;
    match versions.by_values(|texts, choose| document.merge_text(document.format(), texts, choose))
    {
        // What is being typed need not parse yet.
        Err(error) if matches!(error.code(), Code::Invalid | Code::TooDeep) => {
            Ok(versions.by_lines())
        }
        merged => merged,
    }
}

impl Versions {
    fn side_in(&self, clash: usize) -> Side {
        if self.take_theirs.contains(&clash) { Side::Theirs } else { Side::Mine }
    }

    fn by_values(
        &self,
        merge: impl FnOnce([&[u8]; 3], &dyn Fn(&Clash) -> Side) -> Result<Merged>,
    ) -> Result<MergedText> {
        let (texts, count) = ([&self.base, &self.mine, &self.theirs], Cell::new(0));
        let choose = |_: &Clash| self.side_in(count.replace(count.get() + 1));
        let Merged { text, clashes, .. } = merge(texts.map(|text| text.as_bytes()), &choose)?;
        let describe = |Clash { path, mine, theirs, removed, .. }| {
            let shown =
                |side, value: Json| (removed != Some(side)).then(|| statekeep::pretty_json(&value));
            TextClash {
                place: path,
                mine: shown(Side::Mine, mine),
                theirs: shown(Side::Theirs, theirs),
            }
        };
        Ok(MergedText { text, clashes: clashes.into_iter().map(describe).collect() })
    }

    fn by_lines(&self) -> MergedText {
        let mut clashes = Vec::new();
        let choose = |line, mine: &str, theirs: &str| {
            let [mine, theirs] = [mine, theirs].map(|it| (!it.is_empty()).then(|| it.to_owned()));
            clashes.push(TextClash { place: format!("line {line}"), mine, theirs });
            self.side_in(clashes.len() - 1)
        };
        let text = merge_lines_by([&self.base, &self.mine, &self.theirs], choose);
        MergedText { text, clashes }
    }
}
