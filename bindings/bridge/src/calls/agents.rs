//! The agents kit.

use serde_json::json;
use statekeep::{Store, from_json};
use statekeep_agents::{Field, ItemKind, Kit};

use crate::request::{Json, Reply, Request, reply, unknown};

pub fn call(store: &Store, verb: &str, request: &Request) -> Reply {
    let kit = Kit::new(store)?;
    let envelope = || {
        let fields = request.optional("custom_fields", "a list")?;
        let fields: Vec<Field> = fields.map(from_json).transpose()?.unwrap_or_default();
        kit.envelope(&request.text("kind")?, &fields)
    };
    match verb.split_once('.').unwrap_or(("kit", verb)) {
        ("projects", verb) => projects(&kit, verb, request),
        ("roster", verb) => items(&kit, ItemKind::Agent, verb, request),
        ("pipelines", verb) => items(&kit, ItemKind::Pipeline, verb, request),
        (_, "describe") => Ok(None),
        (_, "settings") => match request.optional_text("path")? {
            Some(path) => reply(&kit.setting::<Json>(&path)?),
            None => reply(&kit.settings::<Json>()?),
        },
        (_, "patch_settings") => reply(&kit.patch_settings::<Json>(&request.value("patch")?)?),
        (_, "dry_run") => {
            let project = request.optional_text("project")?;
            let (key, text) = (request.text("key")?, request.text("request")?);
            reply(&kit.dry_run(&key, project.as_deref(), &text)?)
        }
        (_, "resolve") => {
            reply(&kit.resolve::<Json>(&request.text("key")?, &request.text("project")?)?)
        }
        (_, "envelope_kinds") => reply(&kit.envelope_kinds()?),
        (_, "envelope") => {
            let envelope = envelope()?;
            reply(&json!({"example": envelope.example(), "schema": envelope.schema()}))
        }
        (_, "parse_reply") => reply(&envelope()?.parse(&request.text("reply")?)?),
        (_, "may_write") => {
            let agent = from_json(request.value("agent")?)?;
            let project = from_json(request.value("project")?)?;
            reply(&statekeep_agents::may_write(&agent, &project, &*request.text("path")?))
        }
        _ => Err(unknown(verb)),
    }
}

fn projects(kit: &Kit, verb: &str, request: &Request) -> Reply {
    let (projects, project) = (kit.projects::<Json>(), || request.text("project"));
    match verb {
        "list" => reply(&projects.list()?),
        "get" => reply(&projects.get(&project()?)?),
        "add" => {
            let name = request.optional_text("name")?;
            reply(&projects.add(&*request.text("path")?, name.as_deref())?)
        }
        "save" => reply(&projects.save(&request.value("item")?.to_owned())?),
        "patch" => reply(&projects.patch(&project()?, &request.value("patch")?)?),
        "remove" => reply(&projects.remove(&project()?)?),
        "export" => reply(&projects.export(&project()?)?.to_string_lossy()),
        "import" => reply(&projects.import(&*request.text("path")?)?),
        _ => Err(unknown(verb)),
    }
}

fn items(kit: &Kit, kind: ItemKind, verb: &str, request: &Request) -> Reply {
    let project = request.optional_text("project")?;
    let (items, key) = (kit.items::<Json>(kind, project.as_deref()), || request.text("key"));
    let item = || request.value("item").map(ToOwned::to_owned);
    match verb {
        "list" => reply(&items.list()?),
        "get" => reply(&items.get(&key()?)?),
        "validate" => reply(&items.validate(&item()?)?),
        "has_own_list" => reply(&items.has_own_list()?),
        "save" => reply(&items.save(&item()?)?),
        "remove" if request.flag("force")? => reply(&items.force_remove(&key()?)?),
        "remove" => reply(&items.remove(&key()?)?),
        "duplicate" => reply(&items.duplicate(&key()?)?),
        "reset_item" => reply(&items.reset_item(&key()?)?),
        "reset" => reply(&items.reset()?),
        _ => Err(unknown(verb)),
    }
}
