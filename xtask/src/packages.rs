//! Installs the npm tarball and the wheel outside the checkout, and runs their tests there.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::Path;

use crate::Outcome;
use crate::dist::Packer;
use crate::run::{NPM, Run, command, copy_folder, root, succeed};

pub fn check(run: &mut Run) -> Outcome {
    let Some(packer) = Packer::new(run, "debug")? else { return Ok(()) };
    run.needs("the Python package's backups", "age-keygen")?;
    // Examples bring in the dev-dependencies' features, so all that `cargo test` built is reused.
    run.execute("cargo build --workspace --all-features --locked --lib --bins --examples")?;
    let project = tempfile::tempdir()?;
    let project = project.path();
    let node = test_node(&packer, project);
    // Its last test runs the Node package and the command too.
    test_python(&packer, project).and(node)
}

fn test_node(packer: &Packer, project: &Path) -> Outcome {
    let tarball = packer.tarball(project)?;
    fs::write(project.join("package.json"), "{}")?;
    let mut install = command(NPM);
    install.args(["install", "--offline", "--no-audit", "--no-fund", "--cache", "npm-cache"]);
    succeed(install.arg(tarball).current_dir(project))?;
    copy_folder(&root().join("bindings/node/test"), &project.join("test"))?;

    let mut test = command("node");
    test.current_dir(project).env("STATEKEEP_NODE_TOOLS", root().join("node_modules"));
    test.args(["--test", "--test-reporter=spec", "--test-timeout=180000"]);
    let files = fs::read_dir(project.join("test"))?.flatten().map(|entry| entry.path());
    succeed(test.args(files.filter(|file| file.to_string_lossy().ends_with(".test.mjs"))))
}

fn test_python(packer: &Packer, project: &Path) -> Outcome {
    let (wheel, installed) = (packer.wheel(project)?, project.join("site-packages"));
    let mut install = command(packer.python_tools.join("pip"));
    install.args(["install", "--quiet", "--no-index", "--only-binary=:all:", "--target"]);
    succeed(install.arg(&installed).arg(wheel))?;
    copy_folder(&root().join("bindings/python/tests"), &project.join("tests"))?;

    let mut test = command(packer.python_tools.join("pytest"));
    test.current_dir(project).env("PYTHONPATH", installed);
    test.env("STATEKEEP_BIN", packer.built.join(format!("statekeep{EXE_SUFFIX}")));
    test.args(["-q", "-W", "error", "-o", "faulthandler_timeout=180"]);
    succeed(test.args(["-o", "faulthandler_exit_on_timeout=true", "tests"]))
}
