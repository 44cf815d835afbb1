//! The rules of `ARCHITECTURE.md` hold for the source.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("../../../../ARCHITECTURE.md");

/// Each file's path under `src`, with its code less comments and tests.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut pending, mut files) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        if name.contains("test") || name == "lib.rs" {
            continue;
        }
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let text = fs::read_to_string(path).unwrap();
            let lines = text.lines().take_while(|line| *line != "mod tests {");
            files.push((name, lines.filter(|line| !line.trim().starts_with("//")).collect()));
        }
    }
    assert!(files.len() > 100);
    files
}

fn module_of(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

/// Each module in the page's diagram, with its row counted from the top.
fn rows() -> BTreeMap<&'static str, usize> {
    let diagram = PAGE.split("```text").nth(1).unwrap().split("```").next().unwrap();
    let modules = |line: &'static str| line.split('|').next().unwrap().split_whitespace();
    diagram
        .lines()
        .enumerate()
        .flat_map(|(row, line)| modules(line).map(move |it| (it, row)))
        .collect()
}

#[test]
fn imports_point_down_the_diagram() {
    let rows = rows();
    for (file, code) in sources() {
        let own = module_of(&file);
        let row = rows.get(own).unwrap_or_else(|| panic!("the diagram lacks {own}"));
        for path in code.split("crate::").skip(1) {
            let module = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            // This also refuses `crate::Name` and `crate::{…}`, which hide where a name is from.
            let is_below = rows.get(module).is_some_and(|other| other > row);
            assert!(module == own || is_below, "{file} imports {module:?}");
        }
    }
    let src = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src");
    for module in rows.keys() {
        assert!(src.join(module).exists() || src.join(format!("{module}.rs")).exists(), "{module}");
    }
}

#[test]
fn only_the_engine_knows_the_journal_and_only_the_store_its_guard() {
    for (file, code) in sources() {
        let module = module_of(&file);
        assert!(!code.contains("format::journal") || module == "engine", "{file}");
        let knows_guard =
            code.contains("Guard<") && code.contains("engine::") || code.contains("locked.guard");
        assert!(!knows_guard || ["engine", "store"].contains(&module), "{file}");
    }
}

#[test]
fn only_the_engine_and_the_listed_files_change_anything() {
    let exceptions =
        PAGE.split("## Who else writes").nth(1).unwrap().split("\n## ").next().unwrap();
    let calls = [
        "Open::Write",
        "Open::Create",
        "Open::Append",
        "Staged::begin",
        "disk.remove_file(",
        "disk().remove_file(",
        ".remove_if_present(",
        ".remove_tree(",
        ".rename_new(",
        ".exchange(",
        "disk.rename(",
        "disk().rename(",
        ".replace_as(",
        "disk.replace(",
        "disk().replace(",
    ];
    for (file, code) in sources() {
        let code: String = code.split_whitespace().collect();
        let is_allowed = ["engine", "platform", "format"].contains(&module_of(&file))
            || [file.clone(), format!("{}/", file.rsplit_once('/').unwrap_or_default().0)]
                .iter()
                .any(|name| exceptions.contains(&format!("`{name}`")));
        let call = calls.iter().find(|call| code.contains(**call));
        assert!(is_allowed || call.is_none(), "{file} calls {call:?}");
    }
}
