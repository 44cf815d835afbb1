//! `cargo xtask dist`: the npm tarball and the wheel.
//!
//! Both are packed around libraries that one cargo command has built. `maturin build` and
//! `npm run prepare`, which serve an install from git, would each compile the dependencies again.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::run::{NPM, Run, command, copy_folder, output, root, succeed, target_dir};
use crate::{Outcome, javascript, python};

pub fn run() -> Outcome {
    let mut run = Run::new()?;
    let Some(packer) = Packer::new(&mut run, "release")? else {
        return Err(run.skipped()?.join("\n").into());
    };
    run.execute("cargo build --release --locked -p statekeep-node -p statekeep-python")?;
    let folder = target_dir().join("dist");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    println!("{}\n{}", packer.tarball(&folder)?.display(), packer.wheel(&folder)?.display());
    Ok(())
}

pub fn check_workflows(run: &mut Run) -> Outcome {
    if run.needs("the release workflow", "actionlint")? {
        run.execute("actionlint .github/workflows/release.yml")?;
    }
    Ok(())
}

pub struct Packer {
    pub python_tools: PathBuf,
    /// Where cargo puts the libraries.
    pub built: PathBuf,
}

impl Packer {
    /// `None`, and a skip, without npm or Python.
    pub fn new(run: &mut Run, profile: &str) -> Outcome<Option<Packer>> {
        let what = "the Node and Python packages";
        let has_npm = javascript::has_tools(run, what)?;
        let tools = python::tools(run, what)?.filter(|_| has_npm);
        Ok(tools.map(|python_tools| Packer { python_tools, built: target_dir().join(profile) }))
    }

    pub fn tarball(&self, folder: &Path) -> Outcome<PathBuf> {
        let stage = tempfile::tempdir()?;
        let mut build = command("node");
        build.arg("bindings/node/build.mjs").arg(self.library("node"));
        succeed(build.arg(stage.path().join("bindings/node/dist")))?;
        for file in ["LICENSE", "bindings/node/package.json"] {
            fs::copy(root().join(file), stage.path().join(file))?;
        }
        fs::copy(root().join("bindings/node/README.md"), stage.path().join("README.md"))?;

        let mut manifest: Value = serde_json::from_slice(&fs::read(root().join("package.json"))?)?;
        if manifest["version"] != env!("CARGO_PKG_VERSION") {
            return Err("package.json and Cargo.toml have different versions".into());
        }
        let members = manifest.as_object_mut().ok_or("package.json is no object")?;
        members.retain(|key, _| !["scripts", "devDependencies", "prettier"].contains(&&**key));
        fs::write(stage.path().join("package.json"), format!("{manifest:#}\n"))?;

        let mut pack = command(NPM);
        pack.current_dir(&stage).args(["pack", "--silent", "--pack-destination"]).arg(folder);
        Ok(folder.join(output(&mut pack)?))
    }

    pub fn wheel(&self, folder: &Path) -> Outcome<PathBuf> {
        let stage = tempfile::tempdir()?;
        let mut describe = command(self.python_tools.join("maturin"));
        describe.args(["pep517", "write-dist-info", "--interpreter"]);
        describe.arg(self.python_tools.join("python")).arg("--metadata-directory");
        output(describe.arg(stage.path()))?;
        let package = stage.path().join("statekeep");
        copy_folder(&root().join("bindings/python/statekeep"), &package)?;
        let module = if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" };
        fs::copy(self.library("python"), package.join(module))?;

        let mut pack = command(self.python_tools.join("wheel"));
        output(pack.arg("pack").arg(stage.path()).arg("--dest-dir").arg(folder))?;
        let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        Ok(files
            .find(|file| file.extension() == Some("whl".as_ref()))
            .ok_or("no wheel was made")?)
    }

    fn library(&self, language: &str) -> PathBuf {
        self.built.join(format!("{DLL_PREFIX}statekeep_{language}{DLL_SUFFIX}"))
    }
}
