//! Installs the npm tarballs and the wheel outside the checkout, and runs their tests there.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::Outcome;
use crate::dist::Packer;
use crate::run::{NPM, Run, command, copy_folder, root, succeed};

pub fn check(run: &mut Run) -> Outcome {
    for program in ["bun", "deno", "esbuild"] {
        run.needs(&format!("the Node package with {program}"), program)?;
    }
    run.needs("the packages' backups to S3", "weed")?;
    let Some(project) = installed(run)? else { return Ok(()) };
    let node = project.test_node(&root().join("bindings/node"), "node", &[]);
    project.test_python(&root().join("bindings/python"), "python", &[]).and(node)
}

/// A scratch project that has both packages. The steps of one run share it.
///
/// `None`, and a skip, without npm or Python.
pub fn installed(run: &mut Run) -> Outcome<Option<&Project>> {
    if run.packages.is_none()
        && let Some(packer) = Packer::new(run, "debug")?
    {
        run.needs("the Python package's backups", "age-keygen")?;
        // Examples bring in the dev-dependencies' features, so all that `cargo test` built is reused.
        run.execute("cargo build --workspace --all-features --locked --lib --bins --examples")?;
        run.packages = Some(Project::install(packer)?);
    }
    Ok(run.packages.as_ref())
}

pub struct Project {
    dir: TempDir,
    packer: Packer,
}

impl Project {
    fn install(packer: Packer) -> Outcome<Project> {
        let dir = tempfile::tempdir()?;
        fs::write(dir.path().join("package.json"), "{}")?;
        let mut npm = command(NPM);
        npm.args(["install", "--offline", "--no-audit", "--no-fund", "--cache", "npm-cache"]);
        succeed(npm.args(packer.tarballs(dir.path())?).current_dir(&dir))?;

        let mut pip = command(packer.python_tools.join("pip"));
        pip.args(["install", "--quiet", "--no-index", "--only-binary=:all:", "--target"]);
        succeed(pip.arg(dir.path().join("site-packages")).arg(packer.wheel(dir.path())?))?;
        Ok(Project { dir, packer })
    }

    /// Runs the tests of the source folder `package`, from a copy in the project's `folder`.
    pub fn test_node(&self, package: &Path, folder: &str, excluded: &[&str]) -> Outcome {
        let tests = self.copy(package, folder, "test")?.join("test");
        let mut test = command("node");
        test.current_dir(&self.dir).env("STATEKEEP_NODE_TOOLS", root().join("node_modules"));
        test.env("STATEKEEP_SOURCE", root());
        test.args(["--test", "--test-reporter=spec", "--test-timeout=180000"]);
        if !excluded.is_empty() {
            // Node 20 cannot skip by name, so the pattern matches every other name.
            let names: Vec<_> = excluded.iter().map(|name| regex_literal(name)).collect();
            test.arg(format!("--test-name-pattern=^(?!({})$)(?!<root>$).", names.join("|")));
        }
        let files = fs::read_dir(tests)?.flatten().map(|entry| entry.path());
        succeed(test.args(files.filter(|file| file.to_string_lossy().ends_with(".test.mjs"))))
    }

    /// As [`Project::test_node`]. One of these tests runs the Node package and the command too.
    pub fn test_python(&self, package: &Path, folder: &str, excluded: &[&str]) -> Outcome {
        let mut test = command(self.packer.python_tools.join("pytest"));
        test.current_dir(self.copy(package, folder, "tests")?);
        test.env("PYTHONPATH", self.dir.path().join("site-packages"));
        test.env("STATEKEEP_BIN", self.packer.command()).env("STATEKEEP_SOURCE", root());
        test.args(["-q", "-W", "error", "-o", "faulthandler_timeout=180"]);
        test.args(excluded.iter().map(|name| format!("--deselect=tests/{name}")));
        succeed(test.args(["-o", "faulthandler_exit_on_timeout=true", "tests"]))
    }

    /// The package's own code and `package.json` stay behind, so that the installed ones are found.
    fn copy(&self, package: &Path, folder: &str, tests: &str) -> Outcome<PathBuf> {
        let copy = self.dir.path().join(folder);
        copy_folder(&package.join(tests), &copy.join(tests))?;
        fs::copy(package.join("README.md"), copy.join("README.md"))?;
        Ok(copy)
    }
}

fn regex_literal(text: &str) -> String {
    text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()
}
