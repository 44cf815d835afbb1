//! Builds for Windows, and runs the result under Wine.

mod travel;
mod wine;

use crate::Outcome;
use crate::cross::Target;
use crate::run::{Run, succeed, target_dir};
use wine::Wine;

const PACKAGES: &str = "--package statekeep --package statekeep-cli";

/// The tests that are left out, each with what Wine lacks.
const BEYOND_WINE: &[(&str, &str)] = &[
    ("changes_to_lines_that_were_still_in_the_journal", "lets no program rename over an open file"),
    ("purge_removes_what_the_store_declared", "deletes no file while it is open"),
    ("no_copy_of_ours_keeps_it", "deletes no file while it is open"),
    ("writers_lose_nothing_and_cannot_carry_the_text", "deletes no file while it is open"),
    ("a_packed_log_keeps_its_records_cursors_and_time", "deletes no file while it is open"),
    ("a_path_may_be_longer_than_260_characters", "cannot give the final path of such a file"),
    ("a_replaced_file_keeps_its_access_list", "does not protect a list from its folder's"),
    ("while_others_make_and_remove_the_folder", "opens a folder that is being deleted"),
];

/// Tests that take minutes under Wine, where each call on a file is a message to its server.
const SLOW: &[&str] =
    &["four_processes_lose_no_key", "logs::properties", "search_agrees_with_parsing"];

/// CI's share: the library through its API, the command's main job, and travel.
pub fn check(run: &mut Run) -> Outcome {
    let quick: Vec<_> = SLOW.iter().flat_map(|test| ["--skip", test]).collect();
    let command = ["windows::", "files::", "formats::"];
    test(run, &[("--test statekeep", &quick), ("--test cli", &command)])
}

/// `cargo xtask windows`: all of those tests of the library, or the ones that the filters name.
pub fn run(filters: &[&str]) -> Outcome {
    let mut run = Run::new()?;
    test(&mut run, &[("--test statekeep", filters)])?;
    run.skipped()?.into_iter().next().map_or(Ok(()), |skipped| Err(skipped.into()))
}

/// Each suite is cargo's options for choosing it, and the arguments for its tests.
fn test(run: &mut Run, suites: &[(&str, &[&str])]) -> Outcome {
    let what = "the tests for Windows";
    let Some(target) = Target::find(run, "x86_64-pc-windows-gnu")? else { return Ok(()) };
    if !(run.needs(what, "wine")? && run.needs(what, wine::COMPILER)?) {
        return target.lint_library(run);
    }
    // A test starts one of the examples. Asking for tests as well gives both the same features.
    succeed(&mut target.cargo(run, &format!("build {PACKAGES} --example world --test cli")))?;
    let wine = Wine::start()?;
    for (test, reason) in BEYOND_WINE {
        println!("left out: {test}, since Wine {reason}");
    }
    let outcomes: Vec<_> = (suites.iter())
        .map(|(suite, arguments)| {
            let mut tests = target.cargo(run, &format!("test {PACKAGES} --no-fail-fast {suite}"));
            tests.arg("--config").arg(format!("target.{}.runner={}", target.name, wine.runner()));
            tests.arg("--").args(*arguments);
            succeed(tests.args(BEYOND_WINE.iter().flat_map(|(test, _)| ["--skip", test])))
        })
        .collect();
    travel::check(run, &wine, &target_dir().join(target.name).join("debug/statekeep.exe"))?;
    outcomes.into_iter().collect::<Outcome>().and(target.lint_library(run))
}
