//! statekeep beside its peers. `cargo xtask bench` builds and runs this.

mod chart;
mod groups;
mod race;
mod records;
mod report;
mod s3;
mod setting;
mod sqlite;
mod worker;

use std::process::ExitCode;
use std::time::Instant;

use groups::{GROUPS, Group};
use report::Figures;
use setting::Setting;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let outcome = match arguments[..] {
        ["worker", ref job @ ..] => worker::run(job),
        ["publish"] => report::publish(),
        _ => Setting::parse(&arguments).and_then(|(setting, names)| measure(setting, &names)),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// A group that fails does not stop the others.
fn measure(setting: Setting, names: &[&str]) -> Outcome {
    let known: Vec<_> = GROUPS.iter().map(|group| group.name).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(name)) {
        return Err(format!("no group is named {unknown}; there are: {}", known.join(", ")).into());
    }
    let (mut all, mut failed) = (Figures::default(), Vec::new());
    for group in GROUPS.iter().filter(|group| names.is_empty() || names.contains(&group.name)) {
        let started = Instant::now();
        match measure_group(&setting, group) {
            Ok(figures) => all.extend(figures),
            Err(error) => {
                eprintln!("{}: {error}", group.name);
                failed.push(group.name);
            }
        }
        eprintln!("{:<12}{:>4} s", group.name, started.elapsed().as_secs());
    }
    println!("\n{}\n{}", all.ratio_table(), all.growth_table());
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", ")).into()) }
}

fn measure_group(setting: &Setting, group: &Group) -> Outcome<Figures> {
    let mut figures = (group.measure)(&setting.within(&setting.dir)?)?;
    if let Some(journalled) = setting.journalled.as_ref().filter(|_| group.writes) {
        let mut again = (group.measure)(&setting.within(journalled)?)?;
        again.rows.iter_mut().for_each(|row| row.is_journalled = true);
        figures.extend(again);
    }
    if !setting.is_quick {
        figures.save(group.name)?;
    }
    Ok(figures)
}
