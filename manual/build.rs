//! Turns each `rust` block of the manual into a doctest.
//!
//! A page shows only what a user would write. What a test needs besides is added here: a result
//! for `?`, and a sandbox for the app, so that no example touches a real home.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Outcome = Result<(), Box<dyn std::error::Error>>;

const OPENING: &str = "let sandbox = statekeep::Sandbox::new()?;";
const CLOSING: &str = "Ok::<(), Box<dyn std::error::Error>>(())";

fn main() -> Outcome {
    let mut pages = vec![PathBuf::from("../README.md")];
    for entry in fs::read_dir("../docs")? {
        pages.extend(
            Some(entry?.path()).filter(|path| path.extension().is_some_and(|end| end == "md")),
        );
    }
    let mut modules = String::new();
    for page in &pages {
        add_examples(page, &mut modules)?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), modules)?;
    println!("cargo::rerun-if-changed=../README.md\ncargo::rerun-if-changed=../docs");
    Ok(())
}

fn add_examples(page: &Path, modules: &mut String) -> Outcome {
    let name =
        page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
    let text = fs::read_to_string(page)?;
    let mut lines = text.lines().zip(1..);
    while let Some((_, start)) = lines.find(|(line, _)| *line == "```rust") {
        let code: Vec<_> =
            lines.by_ref().map(|(line, _)| line).take_while(|line| *line != "```").collect();
        let code = sandboxed(&code).ok_or_else(|| {
            format!("{}:{start}: make the app first, with `let app = …;`", page.display())
        })?;
        let test = format!("```\n{OPENING}\n{code}\n{CLOSING}\n```");
        writeln!(modules, "#[doc = {test:?}] mod {name}_line_{start} {{}}")?;
    }
    Ok(())
}

/// `None` if the example makes an app in a way that would escape the sandbox.
fn sandboxed(lines: &[&str]) -> Option<String> {
    let (mut code, mut is_making_app) = (String::new(), false);
    for line in lines {
        let statement = line.split(" // ").next()?.trim_end();
        is_making_app |= statement.starts_with("let app = ");
        if !is_making_app && (statement.contains("App::") || statement.contains(".build()")) {
            return None;
        }
        code += &format!("{line}\n");
        if is_making_app && statement.ends_with(';') {
            code += "let app = sandbox.app(app);\n";
            is_making_app = false;
        }
    }
    Some(code)
}
