//! Where a benchmark runs, and how large it is.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use statekeep::{App, Host, Store};
use tempfile::TempDir;

use crate::Outcome;

const MANIFEST: &str = r##"{
  "name": "bench",
  "documents": {
    "hot": { "hot": true },
    "layout": { "schema": { "oneOf": [
      { "properties": { "kind": { "const": "row" }, "child": { "$ref": "#" } } },
      { "properties": { "kind": { "const": "column" }, "child": { "$ref": "#" } } },
      { "properties": { "kind": { "const": "tabs" }, "child": { "$ref": "#" } } }
    ] } }
  },
  "collections": { "items": { "key": "id" } },
  "logs": { "events": { "id": "/id" }, "chats/*": { "id": "/id" }, "sessions/*": { "segment_mb": 1 } }
}"##;

/// The command line's options.
pub struct Setting {
    pub dir: PathBuf,
    /// A second filesystem, on which the writing is measured again.
    pub journalled: Option<PathBuf>,
    pub is_quick: bool,
}

/// A folder of one group's own, which goes away with it.
pub struct Ground {
    scratch: TempDir,
    pub is_quick: bool,
}

impl Setting {
    /// Gives the names of groups too.
    pub fn parse<'a>(arguments: &[&'a str]) -> Outcome<(Setting, Vec<&'a str>)> {
        let mut setting = Setting { dir: results_dir()?, journalled: None, is_quick: false };
        let (mut names, mut arguments) = (Vec::new(), arguments.iter().copied());
        while let Some(argument) = arguments.next() {
            let mut path = || -> Outcome<PathBuf> {
                let path = arguments.next().ok_or(format!("{argument} needs a directory"))?;
                Ok(std::path::absolute(path)?)
            };
            match argument {
                "--quick" => setting.is_quick = true,
                "--dir" => setting.dir = path()?,
                "--journalled" => setting.journalled = Some(path()?),
                name => names.push(name),
            }
        }
        Ok((setting, names))
    }

    pub fn within(&self, dir: &Path) -> Outcome<Ground> {
        std::fs::create_dir_all(dir)?;
        let ground = Ground { scratch: tempfile::tempdir_in(dir)?, is_quick: self.is_quick };
        std::fs::write(ground.path("manifest.json"), MANIFEST)?;
        Ok(ground)
    }
}

impl Ground {
    pub fn dir(&self) -> &Path {
        self.scratch.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    /// A count, or a tenth of it in a quick run.
    pub fn sized(&self, count: usize) -> usize {
        if self.is_quick { count.div_ceil(10) } else { count }
    }

    pub fn open(&self, store: &str) -> Outcome<Store> {
        Ok(app_in(&self.path(store))?.open()?)
    }

    /// The `statekeep` command, on one of this ground's stores.
    pub fn statekeep(&self, store: &str, words: &[&str]) -> Outcome<Command> {
        let mut command = self.program(beside_us("statekeep")?, &["--app", "./manifest.json"]);
        command.args(["--dir", store, "--config-dir", "config"]).args(words);
        Ok(command)
    }

    /// Any program, with this ground as its home and working directory.
    pub fn program(&self, program: impl AsRef<Path>, words: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(words).current_dir(self.dir()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.dir());
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }
}

pub fn app_in(data: &Path) -> Outcome<App> {
    let app = App::from_manifest(MANIFEST)?.with_host(Host::empty());
    Ok(app.with_data_dir(data).with_config_dir(data.with_file_name("config")))
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("bench is inside the workspace")
}

/// Also the default scratch space, since the temporary directory may be in memory.
pub fn results_dir() -> Outcome<PathBuf> {
    Ok(beside_us("")?.with_file_name("bench"))
}

pub fn beside_us(name: &str) -> Outcome<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// Finding it beforehand keeps the search out of the time.
pub fn installed(program: &str) -> Outcome<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|dir| dir.join(program)).find(|it| it.is_file());
    Ok(found.ok_or(format!("{program} is not installed; docs/performance.md lists the peers"))?)
}

/// Runs a program to its end, and gives what it printed.
pub fn output(command: &mut Command) -> Outcome<Vec<u8>> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?}: {}\n{messages}", output.status).into());
    }
    Ok(output.stdout)
}
