//! The agents kit.

use serde_json::json;
use statekeep::{Store, from_json};
use statekeep_agents::{Field, ItemKind, Kit};
use statekeep_protocol::requests::kit;
use statekeep_protocol::{Arguments, Fields, Json, Reply, reply};

pub fn call(store: &Store, verb: &str, request: &Fields) -> Reply {
    let kit = Kit::new(store)?;
    let envelope = || {
        let fields = request.optional("custom_fields", "a list")?;
        let fields: Vec<Field> = fields.map(from_json).transpose()?.unwrap_or_default();
        kit.envelope(&request.text("kind")?, &fields)
    };
    let items = |kind, verb| {
        let items = kit.items(kind, request.optional_text("project")?.as_deref());
        kit::items::execute(verb, request, store, &items)
    };
    match verb.split_once('.').unwrap_or(("kit", verb)) {
        ("projects", "export") => {
            reply(&kit.projects::<Json>().export(&request.text("project")?)?.to_string_lossy())
        }
        ("projects", verb) => kit::projects::execute(verb, request, store, &kit.projects()),
        ("roster", verb) => items(ItemKind::Agent, verb),
        ("pipelines", verb) => items(ItemKind::Pipeline, verb),
        (_, "describe") => Ok(None),
        (_, "settings") if let Some(path) = request.optional_text("path")? => {
            reply(&kit.setting::<Json>(&path)?)
        }
        (_, "envelope_kinds") => reply(&kit.envelope_kinds()?),
        (_, "gates") => reply(&statekeep_agents::GATES),
        (_, "dry_run_draft") => {
            let (pipeline, project) =
                (request.value("pipeline")?, request.optional_text("project")?);
            reply(&kit.dry_run_draft(pipeline, project.as_deref(), &request.text("request")?)?)
        }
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
        _ => kit::execute(verb, request, store, &kit),
    }
}
