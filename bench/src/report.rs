//! The figures, as tables.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::groups::GROUPS;
use crate::setting::{results_dir, root};

#[derive(Default, Serialize, Deserialize)]
pub struct Figures {
    pub rows: Vec<Row>,
    #[serde(default)]
    pub growth: Vec<Growth>,
}

/// One piece of work, done by statekeep and by a peer.
#[derive(Default, Serialize, Deserialize)]
pub struct Row {
    pub work: String,
    pub peer: String,
    pub ours_us: f64,
    pub peer_us: f64,
    /// What those two count, if not microseconds.
    #[serde(default)]
    pub unit: Option<String>,
    /// Above 1, statekeep is the faster.
    pub ratio: f64,
    /// The least ratio that the project accepts.
    pub reach: Option<f64>,
    /// What the disk takes for the same bytes and syncs alone.
    pub limit_us: Option<f64>,
    #[serde(default)]
    pub is_journalled: bool,
}

/// One piece of work, at its usual size and at ten times that.
#[derive(Serialize, Deserialize)]
pub struct Growth {
    pub work: String,
    pub usual: Cost,
    pub tenfold: Cost,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cost {
    pub microseconds: f64,
    pub peak_mib: f64,
}

impl Row {
    pub fn must_reach(self, ratio: f64) -> Row {
        Row { reach: Some(ratio), ..self }
    }

    pub fn with_limit(self, limit: &crate::race::Times) -> Row {
        Row { limit_us: Some(limit.median()), ..self }
    }

    fn shown(&self, figure: f64) -> String {
        self.unit.as_ref().map_or_else(|| duration(figure), |unit| format!("{figure:.0} {unit}"))
    }

    pub fn is_short(&self) -> bool {
        self.reach.is_some_and(|reach| self.ratio < reach)
    }
}

impl<const N: usize> From<[Row; N]> for Figures {
    fn from(rows: [Row; N]) -> Figures {
        Figures { rows: rows.into(), growth: Vec::new() }
    }
}

impl Figures {
    pub fn extend(&mut self, more: Figures) {
        self.rows.extend(more.rows);
        self.rows.sort_by_key(|row| row.is_journalled);
        self.growth.extend(more.growth);
    }

    pub fn save(&self, group: &str) -> Outcome {
        fs::create_dir_all(results_dir()?)?;
        Ok(fs::write(path_of(group)?, serde_json::to_vec_pretty(self)?)?)
    }

    pub fn ratio_table(&self) -> String {
        let mut lines = vec![
            "| Work | Peer | statekeep | The peer | Disk's limit | Ratio | Target |".to_owned(),
            "|---|---|--:|--:|--:|--:|--:|".to_owned(),
        ];
        let first_journalled = self.rows.iter().position(|row| row.is_journalled);
        for (nth, row) in self.rows.iter().enumerate() {
            if first_journalled == Some(nth) {
                lines.push("| **On journalled ext4** | | | | | | |".to_owned());
            }
            lines.push(format!(
                "| {} | {} | {} | {} | {} | **{}** | {}{} |",
                row.work,
                row.peer,
                row.shown(row.ours_us),
                row.shown(row.peer_us),
                row.limit_us.map(duration).unwrap_or_default(),
                rounded(row.ratio),
                row.reach.map(|reach| reach.to_string()).unwrap_or_default(),
                if row.is_short() { ", missed" } else { "" },
            ));
        }
        if self.rows.is_empty() { String::new() } else { lines.join("\n") + "\n" }
    }

    pub fn growth_table(&self) -> String {
        let mut lines = vec![
            "| Work | Time | At ten times | Growth | Peak memory | At ten times |".to_owned(),
            "|---|--:|--:|--:|--:|--:|".to_owned(),
        ];
        lines.extend(self.growth.iter().map(|Growth { work, usual, tenfold }| {
            format!(
                "| {work} | {} | {} | {:.1} | {:.0} MiB | {:.0} MiB |",
                duration(usual.microseconds),
                duration(tenfold.microseconds),
                tenfold.microseconds / usual.microseconds,
                usual.peak_mib,
                tenfold.peak_mib,
            )
        }));
        if self.growth.is_empty() { String::new() } else { lines.join("\n") + "\n" }
    }
}

/// Puts the latest full-size figures of every group into the manual.
pub fn publish() -> Outcome {
    let mut all = Figures::default();
    for group in GROUPS {
        match fs::read(path_of(group.name)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(format!("run `cargo xtask bench {}` first", group.name).into());
            }
            saved => all.extend(serde_json::from_slice(&saved?)?),
        }
    }
    let page = root().join("docs/performance.md");
    let text = with_section(&fs::read_to_string(&page)?, "ratios", &all.ratio_table())?;
    fs::write(&page, with_section(&text, "growth", &all.growth_table())?)?;
    fs::create_dir_all(root().join("docs/images"))?;
    Ok(fs::write(root().join("docs/images/performance.svg"), crate::chart::draw(&all.rows))?)
}

fn with_section(page: &str, name: &str, content: &str) -> Outcome<String> {
    let (start, end) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let (before, rest) = page.split_once(&start).ok_or(format!("the page lacks {start}"))?;
    let (_, after) = rest.split_once(&end).ok_or(format!("the page lacks {end}"))?;
    Ok(format!("{before}{start}\n\n{content}\n{end}{after}"))
}

fn path_of(group: &str) -> Outcome<PathBuf> {
    Ok(results_dir()?.join(format!("{group}.json")))
}

fn duration(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{} µs", rounded(microseconds)),
        ..1e6 => format!("{} ms", rounded(microseconds / 1e3)),
        _ => format!("{} s", rounded(microseconds / 1e6)),
    }
}

/// To three digits at most after leading zeros, which is more than a run repeats.
pub fn rounded(value: f64) -> String {
    match value {
        ..2.0 => format!("{value:.2}"),
        ..20.0 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}
