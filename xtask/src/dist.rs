//! `cargo xtask dist`: the command's archive, the npm tarballs and the wheel, for this platform.
//!
//! The packages are packed around libraries that one cargo command has built. `maturin build` and
//! `npm run prepare`, which serve an install from git, would each compile the dependencies again.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::run::{NPM, Run, command, copy_folder, output, root, succeed, target_dir};
use crate::{Outcome, javascript, python};

/// The oldest glibc is 2.28, as in RHEL 8, Debian 10 and Node's own builds.
const GLIBC_MINOR: u32 = 28;

/// The package of each platform's addon, by Rust's names for the system and the processor. The
/// steps of a name are npm's `os`, `cpu` and the ABI. `bindings/node/lib/addon.ts` loads them.
const PLATFORMS: [(&str, &str, &str); 5] = [
    ("linux", "x86_64", "linux-x64-gnu"),
    ("linux", "aarch64", "linux-arm64-gnu"),
    ("macos", "x86_64", "darwin-x64"),
    ("macos", "aarch64", "darwin-arm64"),
    ("windows", "x86_64", "win32-x64-msvc"),
];

pub fn run() -> Outcome {
    let mut run = Run::new()?;
    let Some(mut packer) = Packer::new(&mut run, "release")? else {
        return Err(run.skipped()?.join("\n").into());
    };
    let linux_tools = match OS {
        "linux" => Some(python::environment("dist-tools", "xtask/dist-tools.txt")?),
        _ => None,
    };
    // Built together, the addon would get the command's features.
    for packages in ["-p statekeep-cli", "-p statekeep-node -p statekeep-python"] {
        let mut build = command("cargo");
        match &linux_tools {
            None => _ = build.arg("build"),
            Some(tools) => {
                let target = format!("{ARCH}-unknown-linux-gnu");
                packer.built = target_dir().join(&target).join("release");
                build = command(tools.join("cargo-zigbuild"));
                build.env("CARGO_ZIGBUILD_PYTHON_PATH", tools.join("python"));
                build.args(["build", "--target", &format!("{target}.2.{GLIBC_MINOR}")]);
            }
        }
        succeed(build.args(["--release", "--locked"]).args(packages.split(' ')))?;
    }

    let folder = target_dir().join("dist");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let wheel = packer.wheel(&folder)?;
    if let Some(tools) = linux_tools {
        packer.check_glibc()?;
        packer.tag_as_manylinux(&wheel, &tools)?;
    }
    packer.tarballs(&folder)?;
    packer.archive(&folder)?;
    fs::read_dir(folder)?.flatten().for_each(|entry| println!("{}", entry.path().display()));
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

    /// The main package, which is the same on every platform, and this platform's addon.
    pub fn tarballs(&self, folder: &Path) -> Outcome<[PathBuf; 2]> {
        let manifest: Value = serde_json::from_slice(&fs::read(root().join("package.json"))?)?;
        if manifest["version"] != env!("CARGO_PKG_VERSION") {
            return Err("package.json and Cargo.toml have different versions".into());
        }
        let addon = self.addon_tarball(&manifest, folder)?;

        let stage = tempfile::tempdir()?;
        let mut build = command("node");
        succeed(build.arg("bindings/node/build.mjs").arg(stage.path().join("bindings/node/dist")))?;
        let inner = "bindings/node/package.json";
        fs::copy(root().join(inner), stage.path().join(inner))?;
        fs::copy(root().join("bindings/node/README.md"), stage.path().join("README.md"))?;
        let addons =
            PLATFORMS.map(|it| (format!("@statekeep/{}", it.2), manifest["version"].clone()));
        let addons = format!("optionalDependencies={}", Value::from_iter(addons));
        // npm makes these edits, since a `Value` would sort `exports`, whose order counts.
        fs::copy(root().join("package.json"), stage.path().join("package.json"))?;
        // The tarball holds the drop-ins' dependencies, so that it installs without a network.
        fs::copy(root().join("package-lock.json"), stage.path().join("package-lock.json"))?;
        let mut install = command(NPM);
        install.current_dir(stage.path()).args(["ci", "--omit=dev", "--ignore-scripts"]);
        output(install.args(["--prefer-offline", "--no-audit", "--no-fund"]))?;
        for edit in
            [&["delete", "scripts", "devDependencies", "prettier"][..], &["set", "--json", &addons]]
        {
            succeed(command(NPM).current_dir(stage.path()).arg("pkg").args(edit))?;
        }
        Ok([npm_pack(stage.path(), folder)?, addon])
    }

    fn addon_tarball(&self, main: &Value, folder: &Path) -> Outcome<PathBuf> {
        let (name, stage) = (platform()?, tempfile::tempdir()?);
        let steps: Vec<_> = name.split('-').collect();
        fs::copy(self.library("node"), stage.path().join("statekeep.node"))?;
        let mut manifest = json!({
            "name": format!("@statekeep/{name}"),
            "version": main["version"],
            "description": format!("The addon of the package statekeep, for {name}"),
            "license": main["license"],
            "main": "statekeep.node",
            "os": [steps[0]],
            "cpu": [steps[1]],
        });
        if OS == "linux" {
            manifest["libc"] = json!(["glibc"]);
        }
        fs::write(stage.path().join("package.json"), format!("{manifest:#}\n"))?;
        npm_pack(stage.path(), folder)
    }

    pub fn wheel(&self, folder: &Path) -> Outcome<PathBuf> {
        let stage = tempfile::tempdir()?;
        let mut describe = command(self.python_tools.join("maturin"));
        describe.args(["pep517", "write-dist-info", "--interpreter"]);
        describe.arg(self.python_tools.join("python")).arg("--metadata-directory");
        output(describe.arg(stage.path()))?;
        let package = stage.path().join("statekeep");
        copy_folder(&root().join("bindings/python/statekeep"), &package)?;
        copy_folder(&root().join("bindings/python/statekeep/aio"), &package.join("aio"))?;
        let module = if cfg!(windows) { "_native.pyd" } else { "_native.abi3.so" };
        fs::copy(self.library("python"), package.join(module))?;

        let mut pack = command(self.python_tools.join("wheel"));
        output(pack.arg("pack").arg(stage.path()).arg("--dest-dir").arg(folder))?;
        let mut files = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        Ok(files
            .find(|file| file.extension() == Some("whl".as_ref()))
            .ok_or("no wheel was made")?)
    }

    /// auditwheel refuses a wheel that needs more than the tag allows.
    fn tag_as_manylinux(&self, wheel: &Path, tools: &Path) -> Outcome {
        let mut repair = command(tools.join("auditwheel"));
        repair.args(["repair", "--patcher", "none", "--only-plat", "--plat"]);
        repair.arg(format!("manylinux_2_{GLIBC_MINOR}_{ARCH}")).arg(wheel);
        output(repair.arg("--wheel-dir").arg(wheel.with_file_name("")))?;
        Ok(fs::remove_file(wheel)?)
    }

    fn check_glibc(&self) -> Outcome {
        for file in [self.command(), self.library("node")] {
            let versions = output(command("readelf").arg("--version-info").arg(&file))?;
            let minors = versions.split("GLIBC_2.").skip(1).filter_map(|rest| {
                rest.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u32>().ok()
            });
            let newest = minors.max().ok_or("readelf names no version of glibc")?;
            if newest > GLIBC_MINOR {
                return Err(format!("{} needs glibc 2.{newest}", file.display()).into());
            }
        }
        Ok(())
    }

    fn archive(&self, folder: &Path) -> Outcome {
        let name = format!("statekeep-cli-{}-{}.tar.gz", env!("CARGO_PKG_VERSION"), platform()?);
        let mut tar = command("tar");
        // GNU tar would take a Windows drive in the archive's path for a host.
        tar.current_dir(folder).args(["-czf", &name, "-C"]).arg(&self.built);
        succeed(tar.arg(format!("statekeep{EXE_SUFFIX}")).arg("-C").arg(root()).arg("LICENSE"))
    }

    pub fn command(&self) -> PathBuf {
        self.built.join(format!("statekeep{EXE_SUFFIX}"))
    }

    fn library(&self, language: &str) -> PathBuf {
        self.built.join(format!("{DLL_PREFIX}statekeep_{language}{DLL_SUFFIX}"))
    }
}

fn platform() -> Outcome<&'static str> {
    let found = PLATFORMS.iter().find(|(os, arch, _)| (*os, *arch) == (OS, ARCH));
    Ok(found.ok_or(format!("no packages are made for {OS} on {ARCH}; install from git"))?.2)
}

fn npm_pack(stage: &Path, folder: &Path) -> Outcome<PathBuf> {
    fs::copy(root().join("LICENSE"), stage.join("LICENSE"))?;
    let mut pack = command(NPM);
    pack.current_dir(stage).args(["pack", "--silent", "--pack-destination"]).arg(folder);
    Ok(folder.join(output(&mut pack)?))
}
