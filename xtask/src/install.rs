//! `cargo xtask install`: follows the README as a newcomer would, outside the checkout.
//!
//! The workspace's lockfile hides what a dependent meets: the newest version of every dependency.
//! The commands and examples are read from the READMEs, so that what is checked is what they say.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::Outcome;
use crate::python::{PYTHON, programs_of};
use crate::run::{NPM, command, output, root, succeed, target_dir};

type Install = (&'static str, fn(&Repository) -> Outcome);

const INSTALLS: [Install; 5] =
    [("rust", libraries), ("command", cli), ("node", node), ("python", python), ("dist", dist)];

/// Checks the installs that are named, or else all. A failed one does not stop the others.
pub fn run(wanted: &[&str]) -> Outcome {
    let names = INSTALLS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        return Err(
            format!("no install is named {unknown}; there are: {}", names.join(", ")).into()
        );
    }
    let repository = Repository::of_working_tree()?;
    let mut failed = Vec::new();
    for (name, install) in INSTALLS.iter().filter(|it| wanted.is_empty() || wanted.contains(&it.0))
    {
        println!("==> {name}");
        if let Err(error) = install(&repository) {
            eprintln!("{error}");
            failed.push(*name);
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", ")).into()) }
}

/// A new crate for each library: first as `cargo add` gives it, then with all its features.
fn libraries(repository: &Repository) -> Outcome {
    let metadata = output(command("cargo").args(["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: Value = metadata.parse()?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    for package in packages.filter(|package| is_public_library(package)) {
        let (name, project) = (package["name"].as_str().unwrap_or_default(), Project::new()?);
        project.execute("cargo", "init --quiet --vcs none --name newcomer")?;
        for line in repository.readme_commands("cargo add ")? {
            project.execute("cargo", &line)?;
        }
        let add = format!("add --quiet --git {} {name}", repository.url());
        project.execute("cargo", &add)?;
        let (library, example) = (name.replace('-', "_"), first_example("README.md", "rust")?);
        let signature = "fn main() -> Result<(), Box<dyn std::error::Error>>";
        let program = format!("use {library} as _;\n{signature} {{\n{example}\nOk(())\n}}\n");
        fs::write(project.dir().join("src/main.rs"), program)?;
        project.execute("cargo", "build")?;
        project.run_example(build_dir().join(format!("debug/newcomer{EXE_SUFFIX}")), &[])?;

        let features = package["features"].as_object().into_iter().flat_map(|it| it.keys());
        let features: Vec<_> = features.map(String::as_str).filter(|it| *it != "default").collect();
        if !features.is_empty() {
            project.execute("cargo", &format!("{add} --features {}", features.join(",")))?;
            project.execute("cargo", "build")?;
        }
        println!("{name} builds, and the README's example runs");
    }
    Ok(())
}

fn is_public_library(package: &Value) -> bool {
    let mut targets = package["targets"].as_array().into_iter().flatten();
    package["publish"].is_null() && targets.any(|target| target["kind"][0] == "lib")
}

fn cli(repository: &Repository) -> Outcome {
    let project = Project::new()?;
    for line in repository.readme_commands("cargo install --locked --git ")? {
        project.execute("cargo", &line)?;
    }
    project.run_example("bash", &["-euc", &first_example("README.md", "sh")?])
}

fn node(repository: &Repository) -> Outcome {
    node_with(&repository.readme_commands("npm install --allow-git")?)
}

fn python(repository: &Repository) -> Outcome {
    python_with(&repository.readme_commands("pip install git")?)
}

/// The files that `cargo xtask dist` makes, without a network.
fn dist(_: &Repository) -> Outcome {
    crate::dist::run()?;
    let files = |ending: &str| -> Outcome<String> {
        let paths = fs::read_dir(target_dir().join("dist"))?.flatten().map(|it| it.path());
        let paths = paths.map(|it| it.display().to_string()).filter(|it| it.ends_with(ending));
        Ok(Vec::from_iter(paths).join(" "))
    };
    node_with(&[format!("install --offline {}", files(".tgz")?)])?;
    python_with(&[format!("install --no-index {}", files(".whl")?)])?;
    let project = Project::new()?;
    fs::create_dir(project.dir().join("bin"))?;
    project.execute("tar", &format!("-xzf {} -C bin", files(".tar.gz")?))?;
    project.run_example("bash", &["-euc", &first_example("README.md", "sh")?])
}

fn node_with(installs: &[String]) -> Outcome {
    let project = Project::new()?;
    fs::write(project.dir().join("package.json"), "{}")?;
    installs.iter().try_for_each(|line| project.execute(NPM, line))?;
    let example = first_example("bindings/node/README.md", "js")?;
    project.run_sandboxed_example("node", &["--input-type=module", "--eval", &example])
}

fn python_with(installs: &[String]) -> Outcome {
    let project = Project::new()?;
    project.execute(PYTHON, "-m venv venv")?;
    let programs = programs_of(&project.dir().join("venv"));
    installs.iter().try_for_each(|line| project.execute(programs.join("pip"), line))?;
    let example = first_example("bindings/python/README.md", "python")?;
    project.run_sandboxed_example(programs.join("python"), &["-c", &example])
}

fn first_example(page: &str, language: &str) -> Outcome<String> {
    let text = fs::read_to_string(root().join(page))?;
    let block =
        text.split(&format!("```{language}\n")).nth(1).and_then(|it| it.split("```").next());
    Ok(block.ok_or(format!("{page} has no {language} example"))?.to_owned())
}

/// Kept between runs, so that only the dependencies that have changed are compiled again.
fn build_dir() -> PathBuf {
    target_dir().join("install")
}

/// A git repository of one commit. Unlike the checkout, it is never shallow or behind its files.
struct Repository(TempDir);

impl Repository {
    fn of_working_tree() -> Outcome<Repository> {
        let dir = tempfile::tempdir()?;
        output(command("git").args(["init", "--bare"]).arg(dir.path()))?;
        let commit = "-c user.name=xtask -c user.email= commit --no-verify --no-gpg-sign -m tree";
        for line in ["add --all", commit] {
            let mut git = command("git");
            output(
                git.arg("--git-dir").arg(dir.path()).arg("--work-tree=.").args(line.split(' ')),
            )?;
        }
        Ok(Repository(dir))
    }

    fn url(&self) -> String {
        format!("file://{}", self.0.path().display())
    }

    /// The arguments of each command in the README that starts with `start`, for this repository.
    fn readme_commands(&self, start: &str) -> Outcome<Vec<String>> {
        let readme = fs::read_to_string(root().join("README.md"))?;
        let lines = readme.split('`').filter(|code| code.starts_with(start));
        let arguments = lines.filter_map(|line| line.split_once(' '));
        let found: Vec<_> = arguments.map(|(_, it)| it.replace("URL", &self.url())).collect();
        if found.is_empty() {
            return Err(format!("README.md has no command `{start}…`").into());
        }
        Ok(found)
    }
}

/// An empty folder outside the checkout.
struct Project(TempDir);

impl Project {
    fn new() -> Outcome<Project> {
        Ok(Project(tempfile::tempdir()?))
    }

    fn dir(&self) -> &Path {
        self.0.path()
    }

    /// The words of `arguments` have no spaces in them.
    fn execute(&self, program: impl AsRef<OsStr>, arguments: &str) -> Outcome {
        let mut tool = command(program);
        tool.args(arguments.split(' ')).current_dir(self.dir());
        tool.env("CARGO_TARGET_DIR", build_dir()).env("CARGO_INSTALL_ROOT", self.dir());
        // `.cargo/config.toml` sets this for xtask, and a newcomer's shell lacks it.
        succeed(tool.env_remove("PYO3_BUILD_EXTENSION_MODULE"))
    }

    /// The packages' examples use a sandbox, which is gone afterwards, so they print the theme.
    fn run_sandboxed_example(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        match &*self.run_in(tempfile::tempdir()?.path(), program, arguments)? {
            "dark" => Ok(()),
            printed => Err(format!("the example printed {printed:?}, and not the theme").into()),
        }
    }

    fn run_in(
        &self,
        home: &Path,
        program: impl AsRef<OsStr>,
        arguments: &[&str],
    ) -> Outcome<String> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [self.dir().join("bin")].into_iter().chain(env::split_paths(&inherited));
        let mut example = Command::new(program);
        example.env_clear().envs(["HOME", "USERPROFILE"].map(|name| (name, home)));
        example.env("PATH", env::join_paths(path)?).env("MY_APP_DATA_DIR", home.join("data"));
        output(example.args(arguments).current_dir(self.dir()))
    }

    /// Runs in an empty home. The example sets the theme and appends an event, which must be there.
    fn run_example(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        let home = tempfile::tempdir()?;
        self.run_in(home.path(), program, arguments)?;
        let data = home.path().join("data");
        for (file, expected) in [("settings.json", "\"dark\""), ("events.jsonl", "\"kind\"")] {
            if !fs::read_to_string(data.join(file)).is_ok_and(|text| text.contains(expected)) {
                return Err(format!("the example did not write {expected} to {file}").into());
            }
        }
        Ok(())
    }
}
