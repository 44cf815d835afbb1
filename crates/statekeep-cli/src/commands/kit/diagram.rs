//! A pipeline drawn for people. One that breaks the rules is drawn too, so that it can be mended.

use serde_json::Value;

use super::words;
use crate::output::{Cell, DOUBTFUL, FAINT, STRONG, Table};

/// Further feedback edges are only named.
const MAX_LANES: usize = 6;

/// The rows of a feedback edge's target and of its source.
type Edge = (usize, usize);

/// A row for each phase and one for its gates, with the feedback edges in the margin.
pub fn phases(pipeline: &Value) -> Table {
    let phases = pipeline["phases"].as_array().map_or(&[][..], Vec::as_slice);
    let mut rows: Vec<[Cell; 3]> = Vec::new();
    let (mut first_rows, mut edges) = (Vec::new(), Vec::new());
    for (index, phase) in phases.iter().enumerate() {
        let is_target = |earlier: &Value| earlier.get("name") == phase.get("feedbackTo");
        if phase["feedbackTo"].is_string() && edges.len() < MAX_LANES {
            let target = phases[..index].iter().position(is_target);
            edges.extend(target.map(|target| (first_rows[target], rows.len())));
        }
        first_rows.push(rows.len());
        let name = Cell::styled(words(&phase["name"]), STRONG);
        rows.push([name, words(&phase["kind"]).into(), work(phase).into()]);
        let details = details(phase).into_iter();
        rows.extend(details.map(|detail| ["".into(), "".into(), Cell::styled(detail, FAINT)]));
    }

    // The shortest edge goes nearest to the names, so that fewer lines cross.
    edges.sort_by_key(|(target, source)| std::cmp::Reverse(source - target));
    let mut table = Table::new(&[]);
    for (row, cells) in rows.into_iter().enumerate() {
        let margin = (!edges.is_empty()).then(|| Cell::styled(margin(&edges, row), DOUBTFUL));
        table.row(margin.into_iter().chain(cells));
    }
    table
}

fn margin(edges: &[Edge], row: usize) -> String {
    let mut margin = String::new();
    let mut is_joined = false;
    for &(target, source) in edges {
        margin.push(match is_joined {
            false if row == target => '┌',
            false if row == source => '└',
            true if row == target => '┬',
            true if row == source => '┴',
            _ if (target..source).contains(&row) => '│',
            true => '─',
            false => ' ',
        });
        is_joined |= row == target || row == source;
    }
    match is_joined {
        true if edges.iter().any(|&(target, _)| target == row) => margin + "─>",
        true => margin + "──",
        false => margin.trim_end().to_owned(),
    }
}

fn work(phase: &Value) -> String {
    let command = &phase["command"];
    match phase["kind"].as_str() {
        Some("code") if command.get("ref").is_some() => {
            format!("the project's command {}", words(&command["ref"]))
        }
        Some("code") => {
            command.get("argv").map_or_else(|| words(&command["builtin"]), command_line)
        }
        Some("engineer") => words(&phase["question"]),
        _ => match phase.get("envelope") {
            Some(envelope) => format!("{}, reporting {}", words(&phase["agent"]), words(envelope)),
            None => words(&phase["agent"]),
        },
    }
}

fn command_line(argv: &Value) -> String {
    argv.as_array().into_iter().flatten().map(words).collect::<Vec<_>>().join(" ")
}

fn details(phase: &Value) -> Vec<String> {
    let gates = phase["gates"].as_array().into_iter().flatten().map(|gate| {
        let name = words(gate.get("gate").unwrap_or(gate));
        let argv = gate["config"].get("argv").map(|argv| format!(" ({})", command_line(argv)));
        name + &argv.unwrap_or_default()
    });
    let rounds = phase.get("feedbackRetries").map(|count| format!(" (retries: {count})"));
    let feedback = phase.get("feedbackTo").map(|to| words(to) + &rounds.unwrap_or_default());
    let details = [
        ("gates", gates.collect::<Vec<_>>().join(", ")),
        ("retries", words(&phase["retries"])),
        ("a failure goes back to", feedback.unwrap_or_default()),
        ("optional", if phase["optional"] == true { "yes".into() } else { String::new() }),
    ];
    let given = details.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(label, value)| format!("{label}: {value}")).collect()
}

pub fn acceptance(pipeline: &Value) -> String {
    let [kind, phase, flag] =
        ["kind", "phase", "flag"].map(|key| words(&pipeline["acceptance"][key]));
    match kind.as_str() {
        "all_phases_pass" => "Accepted when all phases pass.".to_owned(),
        "last_phase_pass" => "Accepted when the last phase passes.".to_owned(),
        "envelope_status" => format!("Accepted when {phase} reports success."),
        "phase_flag" => format!("Accepted when {phase} has {flag}."),
        _ => "Its acceptance is not valid.".to_owned(),
    }
}
