//! The shell examples and the links in the README and `docs/`.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::Shell;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files =
        [root.clone(), root.join("docs")].into_iter().flat_map(|it| fs::read_dir(it).unwrap());
    let pages = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension() == Some("md".as_ref()));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// A page's `sh` blocks run in order, in an empty home.
#[test]
fn every_shell_example_runs() {
    let binary = Path::new(env!("CARGO_BIN_EXE_statekeep")).parent().unwrap();
    let mut scripts = 0;
    for (page, text) in pages() {
        let blocks =
            text.split("\n```sh\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
        let script = blocks.collect::<Vec<_>>().join("\n");
        scripts += usize::from(!script.is_empty());
        let mut shell = Shell::new();
        shell
            .unset("STATEKEEP_APP")
            .set("PATH", format!("{}:{}", binary.display(), std::env::var("PATH").unwrap()));
        let ran = shell.run(&["run", "--", "bash", "-euxo", "pipefail", "-c", &script]);
        assert_eq!(ran.status, 0, "{}:\n{}", page.display(), ran.stderr);
    }
    assert!(scripts >= 8);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor_of = |heading: &str| {
        let kept = heading
            .trim_start_matches(['#', ' '])
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|it| !it.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
            };
            if !target.exists() || !anchor.is_empty() && !has_heading() {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
