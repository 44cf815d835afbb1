//! A store with the kit in a sandbox, and repositories to add to it.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use statekeep::{App, Code, Error, Result, Sandbox};
use statekeep_agents::{ItemKind, Items, Kit, Projects};

pub struct Workshop {
    pub kit: Kit,
    pub sandbox: Sandbox,
}

impl Workshop {
    pub fn new() -> Workshop {
        let path = std::env::var_os("PATH").unwrap_or_default();
        Workshop::open(Sandbox::new().unwrap().with_var("PATH", path))
    }

    /// Opens the folder `data` in the sandbox's home, with any files that are there.
    pub fn open(sandbox: Sandbox) -> Workshop {
        let app = sandbox.app(App::preset("foundry").unwrap());
        let app = statekeep_agents::attach(app.with_data_dir(sandbox.home().join("data")));
        Workshop { kit: Kit::new(&app.open().unwrap()).unwrap(), sandbox }
    }

    pub fn reopen(self) -> Workshop {
        Workshop::open(self.sandbox)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.kit.store().dir().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn agents(&self, project: Option<&str>) -> Items<Value> {
        self.kit.items(ItemKind::Agent, project)
    }

    pub fn pipelines(&self, project: Option<&str>) -> Items<Value> {
        self.kit.items(ItemKind::Pipeline, project)
    }

    pub fn projects(&self) -> Projects<Value> {
        self.kit.projects()
    }

    /// A repository in the working directory, with one commit on `trunk`.
    pub fn repository(&self, name: &str) -> PathBuf {
        let folder = self.sandbox.cwd().join(name);
        fs::create_dir_all(&folder).unwrap();
        self.git(&folder, &["init", "--initial-branch=trunk"]);
        self.git(&folder, &["commit", "--allow-empty", "--message=Start"]);
        folder
    }

    pub fn git(&self, folder: &Path, arguments: &[&str]) {
        let output = Command::new("git")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.sandbox.home())
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Adds a new repository, patches its project, and gives its id.
    pub fn project(&self, name: &str, patch: Value) -> String {
        let id =
            self.kit.projects::<Value>().add(self.repository(name), None).unwrap()["id"].take();
        self.projects().patch(id.as_str().unwrap(), &patch).unwrap();
        id.as_str().unwrap().to_owned()
    }

    pub fn warnings(&self) -> String {
        self.sandbox.warnings().iter().map(|it| format!("{}: {it}\n", it.code)).collect()
    }
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn agent(name: &str) -> Value {
    json!({
        "name": name, "purpose": "Looks.", "model": "m", "reasoningEffort": "low", "writes": [],
        "envelope": "review", "color": "#112233", "systemPrompt": "Be brief.", "userPrompt": "Look.",
    })
}

/// A pipeline whose one phase, `look`, is played by `agent`.
pub fn pipeline(id: &str, agent: &str) -> Value {
    json!({
        "id": id, "name": "Audit", "description": "Looks once.",
        "acceptance": {"kind": "all_phases_pass"},
        "phases": [{
            "name": "look", "kind": "agent", "agent": agent, "description": "Read it all.",
            "prompt": {"inputs": []},
        }],
    })
}

/// `value` with `new` at a dotted path, or without that key if `new` is `ABSENT`.
pub fn with(mut value: Value, path: &str, new: Value) -> Value {
    let pointer = format!("/{}", path.replace('.', "/"));
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let parent = value.pointer_mut(parent).unwrap().as_object_mut().unwrap();
    if new == ABSENT {
        parent.remove(key)
    } else {
        parent.insert(key.to_owned(), new)
    };
    value
}

pub const ABSENT: &str = "(absent)";

pub fn keys(items: Result<Vec<Value>>) -> Vec<String> {
    let key = |item: &Value| item.get("id").unwrap_or(&item["name"]).as_str().unwrap().to_owned();
    items.unwrap().iter().map(key).collect()
}

#[track_caller]
pub fn refused<T: Debug>(result: Result<T>, code: Code) -> Error {
    let error = result.unwrap_err();
    assert_eq!((error.code(), error.hint().is_some()), (code, true), "{error:?}");
    error
}

/// The places of the issues of a refusal as `invalid`.
#[track_caller]
pub fn places<T: Debug>(result: Result<T>) -> Vec<String> {
    refused(result, Code::Invalid).issues().iter().map(|issue| issue.place.clone()).collect()
}
