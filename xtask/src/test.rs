//! `cargo xtask test`: every check, in order.

use std::time::Instant;

use crate::Outcome;
use crate::run::Run;

type Step = (&'static str, fn(&mut Run) -> Outcome);

const STEPS: &[Step] = &[
    ("format", crate::rust::format),
    ("dependencies", crate::rust::dependencies),
    ("javascript", crate::javascript::check),
    ("python", crate::python::check),
    ("workflows", crate::dist::check_workflows),
    ("clippy", crate::rust::clippy),
    ("rust", crate::rust::tests),
    ("simulation", crate::rust::simulation),
    ("features", crate::rust::without_default_features),
    ("packages", crate::packages::check),
    ("compat", crate::compat::check),
    ("console", crate::console::check),
    ("load", crate::load::check),
    #[cfg(target_os = "linux")]
    ("torture", crate::torture::check),
    #[cfg(target_os = "linux")]
    ("windows", crate::windows::check),
    ("macos", crate::cross::check_macos),
];

/// A failed step does not stop the others, so that one run shows all that is wrong.
pub fn run(wanted: &[&str]) -> Outcome {
    let names: Vec<_> = STEPS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        return Err(format!("no step is named {unknown}; there are: {}", names.join(", ")).into());
    }
    let mut run = Run::new()?;
    let (mut summary, mut has_failed) = (Vec::new(), false);
    for (name, step) in STEPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name))
    {
        println!("==> {name}");
        let (started, skips) = (Instant::now(), run.skipped()?.len());
        let outcome = step(&mut run);
        has_failed |= outcome.is_err();
        let verdict = match outcome {
            Err(error) => format!("FAILED: {error}"),
            Ok(()) if run.skipped()?.len() > skips => "incomplete".to_owned(),
            Ok(()) => "ok".to_owned(),
        };
        summary.push(format!("{name:<14}{:>5} s  {verdict}", started.elapsed().as_secs()));
    }
    println!("\n{}", summary.join("\n"));
    let skipped = run.skipped()?;
    skipped.iter().for_each(|line| println!("skipped {line}"));
    if has_failed {
        Err("some checks failed".into())
    } else if !skipped.is_empty() && is_ci() {
        Err("nothing may be skipped in CI".into())
    } else {
        Ok(())
    }
}

fn is_ci() -> bool {
    std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()))
}
