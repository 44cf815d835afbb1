//! An empty home and working directory in which to run the binary.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use statekeep::Sandbox;

/// Its app is `demo`, by way of `STATEKEEP_APP`. On Unix it has only `HOME` and `PATH` besides.
pub struct Shell {
    sandbox: Sandbox,
    variables: Vec<(OsString, Option<OsString>)>,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The path of a file under `tests/fixtures`.
pub fn fixture(name: &str) -> String {
    let path = format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    // A build for Windows that was made on Linux has no drive letter in that path.
    std::path::absolute(path).unwrap().display().to_string()
}

impl Shell {
    pub fn new() -> Shell {
        let mut shell = Shell { sandbox: Sandbox::new().unwrap(), variables: Vec::new() };
        shell.set("HOME", shell.home().to_owned()).set("STATEKEEP_APP", "demo");
        shell.set("PATH", std::env::var_os("PATH").unwrap_or_default());
        if cfg!(windows) {
            shell.set("USERPROFILE", shell.home().to_owned());
            for needed in ["SystemRoot", "TEMP"] {
                shell.set(needed, std::env::var_os(needed).unwrap_or_default());
            }
        }
        shell
    }

    /// A shell whose app is this manifest.
    pub fn with_manifest(manifest: Value) -> Shell {
        let mut shell = Shell::new();
        shell
            .set("STATEKEEP_APP", shell.write(shell.home().join("app.json"), manifest.to_string()));
        shell
    }

    pub fn set(&mut self, key: &str, value: impl Into<OsString>) -> &mut Shell {
        self.variables.push((key.into(), Some(value.into())));
        self
    }

    pub fn unset(&mut self, key: &str) -> &mut Shell {
        self.variables.push((key.into(), None));
        self
    }

    pub fn home(&self) -> &Path {
        self.sandbox.home()
    }

    pub fn cwd(&self) -> &Path {
        self.sandbox.cwd()
    }

    /// The default data directory of `demo`.
    pub fn data(&self) -> PathBuf {
        self.home().join(if cfg!(windows) { "AppData/Local/demo" } else { ".local/share/demo" })
    }

    /// The default config directory of `demo`.
    pub fn config(&self) -> PathBuf {
        self.home().join(if cfg!(windows) { "AppData/Roaming/demo" } else { ".config/demo" })
    }

    /// Writes a file, making its folders. A relative path starts at the working directory.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.cwd().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Unpacks a fixture's `.tar.zst`.
    pub fn unpack(&self, name: &str, into: impl AsRef<Path>) {
        let archive = zstd::Decoder::new(fs::File::open(fixture(name)).unwrap()).unwrap();
        tar::Archive::new(archive).unpack(self.cwd().join(into)).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.cwd().join(path)).unwrap()
    }

    /// The command, with its three streams piped, for a test that spawns it itself.
    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_statekeep"));
        command.args(args).current_dir(self.cwd()).env_clear();
        for (key, value) in &self.variables {
            match value {
                Some(value) => command.env(key, value),
                None => command.env_remove(key),
            };
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, "")
    }

    /// Runs with `--json` first.
    pub fn json(&self, args: &[&str]) -> Ran {
        self.run(&[&["--json"], args].concat())
    }

    /// Runs with this on stdin.
    pub fn feed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let (mut child, input) = (self.command(args).spawn().unwrap(), input.as_ref());
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The command may well end without reading it all.
            scope.spawn(move || stdin.write_all(input).is_ok());
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked"), "{args:?}: {stderr}");
        Ran { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// The text with `$HOME` and `$CWD` for those folders, to compare with a fixed one.
    pub fn portable(&self, text: &str) -> String {
        let [home, cwd] = [self.home(), self.cwd()].map(|path| path.to_str().unwrap());
        text.replace(home, "$HOME").replace(cwd, "$CWD")
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "stdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Ran {
        self.exits(0)
    }

    /// Asserts the status and the code of the error under `--json`, and gives the error.
    #[track_caller]
    pub fn refused(self, status: i32, code: &str) -> Value {
        let error = self.exits(status).said("error").pop().expect("an error on stderr");
        assert_eq!(error["code"], code, "{error}");
        error
    }

    /// Stdout as one JSON value.
    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    /// The codes of the warnings under `--json`.
    pub fn warnings(&self) -> Vec<String> {
        self.said("warning").iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect()
    }

    fn said(&self, kind: &str) -> Vec<Value> {
        let lines =
            self.stderr.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
        lines.filter_map(|line| line.get(kind).cloned()).collect()
    }
}
