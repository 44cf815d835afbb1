//! A manifest as it is read: its name, its directories and its env layers.

use std::sync::Arc;

use super::contents::{CONTENT_KEYS, Contents, path_pattern};
use super::globs::Globs;
use super::node::{Node, Object};
use super::template::{Base, Template};
use crate::error::{Error, Result};
use crate::text::dotenv::{Aliasing, Dialect, Duplicates, Grammar, is_key};
use crate::text::json::{self, Pointer};

pub(super) const PLACE_KEYS: &[&str] =
    &["$schema", "name", "dirs", "id_env", "env", "config_ignore"];
pub(super) const DIRS_KEYS: &[&str] = &["data", "config"];
pub(super) const DIR_KEYS: &[&str] = &["env", "default", "peek", "relative_to"];
pub(super) const ENV_KEYS: &[&str] =
    &["layers", "aliases", "blank", "duplicates", "grammar", "expand", "required", "also_read_by"];
pub(super) const LAYER_KEYS: &[&str] =
    &["name", "file", "edit", "guarded", "allow", "aliases", "optional"];
const ALIASING: &[(&str, Aliasing)] =
    &[("override", Aliasing::Override), ("fallback", Aliasing::Fallback), ("off", Aliasing::Off)];

pub(crate) const PROCESS_LAYER: &str = "process";
const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub name: String,
    pub data: DirRule,
    pub config: DirRule,
    /// What a backup of the credentials leaves out of the config directory.
    pub config_ignore: Globs,
    pub id_variable: String,
    pub env: EnvRules,
    pub contents: Arc<Contents>,
}

#[derive(Clone, Debug)]
pub(crate) struct DirRule {
    pub variable: String,
    pub default: Template,
    pub peek: Option<Template>,
    pub relative_to: Option<Template>,
}

#[derive(Clone, Debug)]
pub(crate) struct EnvRules {
    /// Highest first.
    pub layers: Vec<LayerRule>,
    /// Pairs of an old prefix and the new one that it also sets.
    pub aliases: Vec<(String, String)>,
    pub skip_blank: bool,
    pub dialect: Dialect,
    pub required: Vec<String>,
    pub is_read_by_bun: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct LayerRule {
    pub name: String,
    /// `None` for the process.
    pub file: Option<Template>,
    pub edit: bool,
    pub guarded: bool,
    pub allow: Option<Globs>,
    pub aliasing: Aliasing,
    pub is_optional: bool,
}

impl Definition {
    /// How a hint's command begins. Without the app, it would change another app's files.
    pub fn command(&self) -> String {
        match self.name.as_str() {
            "statekeep" => "statekeep".to_owned(),
            name => format!("statekeep{}", crate::text::shell::option("--app", name)),
        }
    }

    /// What a bare name gets.
    pub fn named(name: &str) -> Result<Definition> {
        if let Some(fault) = fault_in_name(name) {
            let shown: String = name.chars().take(80).collect();
            return Err(Error::invalid(format!("the app's name {shown:?} {fault}"))
                .with_hint("use a name that can be a folder's, such as \"my-app\""));
        }
        let letters = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        let prefix = letters.collect::<String>().to_ascii_uppercase();
        let dir = |suffix, base| DirRule {
            variable: format!("{prefix}_{suffix}"),
            default: Template::new(base, name),
            peek: None,
            relative_to: None,
        };
        let layer = |name, base| LayerRule::new(name, Some(Template::new(base, ".env")));
        Ok(Definition {
            name: name.to_owned(),
            data: dir("DATA_DIR", Base::DataHome),
            config: dir("CONFIG_DIR", Base::ConfigHome),
            config_ignore: Globs::default(),
            id_variable: format!("{prefix}_STORE_ID"),
            env: EnvRules {
                layers: vec![
                    LayerRule::new(PROCESS_LAYER, None),
                    LayerRule { edit: true, ..layer("config", Base::Config) },
                    LayerRule { guarded: true, ..layer("project", Base::Cwd) },
                ],
                aliases: Vec::new(),
                skip_blank: true,
                dialect: Dialect::default(),
                required: Vec::new(),
                is_read_by_bun: false,
            },
            contents: Arc::default(),
        })
    }

    /// Reads a manifest's text. An error has the line and column of the value at fault.
    pub fn parse(text: &str) -> Result<Definition> {
        Definition::read(&json::normalize(text)?).map_err(|error| {
            let place = error.issues().first().and_then(|issue| Pointer::parse(&issue.place).ok());
            match place.and_then(|place| json::position_of(text, &place)) {
                Some((line, column)) => error.with_line(line).with_column(column),
                None => error,
            }
        })
    }

    /// Reads compact, strict JSON.
    pub fn read(json: &str) -> Result<Definition> {
        let root = Node::root(json);
        let fields = root.object(&[PLACE_KEYS, CONTENT_KEYS].concat())?;
        let name = (fields.get("name"))
            .ok_or_else(|| root.refuse("it has no \"name\"", "add one: {\"name\": \"my-app\"}"))?;
        let mut definition = name.adopt(Definition::named(&name.string()?))?;
        fields.read("$schema", Node::string)?;
        fields.read("dirs", |dirs| definition.read_dirs(dirs))?;
        fields.read("env", |env| definition.env.read(&env.object(ENV_KEYS)?))?;
        if let Some(variable) = fields.read("id_env", variable)? {
            definition.id_variable = variable;
        }
        definition.config_ignore = Globs::of_paths(&fields.list("config_ignore", path_pattern)?);
        definition.contents = Arc::new(Contents::read(&fields)?);
        Ok(definition)
    }

    fn read_dirs(&mut self, node: &Node) -> Result<()> {
        let dirs = node.object(DIRS_KEYS)?;
        dirs.read("data", |data| self.data.read(&data.object(DIR_KEYS)?))?;
        dirs.read("config", |config| self.config.read(&config.object(DIR_KEYS)?))?;
        let (data, config) = (&self.data, &self.config);
        if data.starts_at(Base::Data)
            || config.starts_at(Base::Config)
            || data.starts_at(Base::Config) && config.starts_at(Base::Data)
        {
            return Err(node.refuse(
                "a directory is defined by way of itself",
                "start one of them with \"{home}\", \"{data_home}\" or \"{config_home}\"",
            ));
        }
        Ok(())
    }
}

fn fault_in_name(name: &str) -> Option<&'static str> {
    match name {
        _ if name.trim().is_empty() => Some("is empty"),
        _ if name.len() > MAX_NAME_BYTES => Some("is too long"),
        _ if name.trim() != name => Some("starts or ends with a space"),
        _ if name.contains(char::is_control) => Some("has a control character"),
        _ if name.contains(['/', '\\', ':']) || matches!(name, "." | "..") => Some("is a path"),
        _ => None,
    }
}

fn variable(node: &Node) -> Result<String> {
    let name = node.string()?;
    check_variable(node, &name).map(|()| name)
}

fn check_variable(node: &Node, name: &str) -> Result<()> {
    if is_key(name) {
        return Ok(());
    }
    Err(node.refuse(format!("{name:?} is no variable's name"), "use letters, digits and `_`"))
}

impl DirRule {
    fn read(&mut self, fields: &Object) -> Result<()> {
        if let Some(variable) = fields.read("env", variable)? {
            self.variable = variable;
        }
        if let Some(default) = fields.read("default", Template::read_fixed)? {
            self.default = default;
        }
        self.peek = fields.read("peek", Template::read)?;
        self.relative_to = fields.read("relative_to", Template::read_fixed)?;
        Ok(())
    }

    fn starts_at(&self, base: Base) -> bool {
        let mut templates = self.peek.iter().chain(&self.relative_to).chain([&self.default]);
        templates.any(|template| template.base == base)
    }
}

impl EnvRules {
    fn read(&mut self, fields: &Object) -> Result<()> {
        if let Some(layers) = fields.read("layers", read_layers)? {
            self.layers = layers;
        }
        for (old, node) in fields.read("aliases", Node::entries)?.unwrap_or_default() {
            check_variable(&node, &old)?;
            let new = node.string()?;
            // An empty prefix is useful: `MYAPP_PORT` then also sets `PORT`.
            if !new.is_empty() {
                check_variable(&node, &new)?;
            }
            self.aliases.push((old, new));
        }
        self.skip_blank = fields.choice("blank", &[("skip", true), ("keep", false)])?;
        self.dialect = Dialect {
            grammar: fields.choice(
                "grammar",
                &[("standard", Grammar::Standard), ("simple", Grammar::Simple)],
            )?,
            duplicates: fields.choice(
                "duplicates",
                &[("last", Duplicates::Last), ("first", Duplicates::First)],
            )?,
            expand: fields.flag("expand")?,
        };
        let reader = fields.read("also_read_by", |node| node.choice(&[("bun", ())]))?;
        self.is_read_by_bun = reader.is_some();
        self.required = fields.list("required", variable)?;
        Ok(())
    }
}

fn read_layers(list: &Node) -> Result<Vec<LayerRule>> {
    let mut layers: Vec<LayerRule> = Vec::new();
    for node in list.items()? {
        let layer = LayerRule::read(&node)?;
        if layers.iter().any(|other| other.name == layer.name) {
            let fault = format!("two layers are named {:?}", layer.name);
            return Err(node.refuse(fault, "give each layer its own name"));
        }
        if layer.edit && layers.iter().any(|other| other.edit) {
            return Err(node.refuse("two layers are marked \"edit\"", "mark only one"));
        }
        layers.push(layer);
    }
    Ok(layers)
}

impl LayerRule {
    pub fn new(name: &str, file: Option<Template>) -> LayerRule {
        LayerRule {
            name: name.to_owned(),
            file,
            edit: false,
            guarded: false,
            allow: None,
            aliasing: Aliasing::default(),
            is_optional: false,
        }
    }

    fn read(node: &Node) -> Result<LayerRule> {
        let fields = node.object(LAYER_KEYS)?;
        let name = (fields.read("name", Node::word)?)
            .ok_or_else(|| node.refuse("the layer has no \"name\"", "add one"))?;
        let allow = fields.read("allow", |list| list.list(Node::glob))?;
        let layer = LayerRule {
            file: fields.read("file", Template::read)?,
            edit: fields.flag("edit")?,
            guarded: fields.flag("guarded")?,
            allow: allow.map(|patterns| Globs::new(&patterns, false)),
            aliasing: fields.choice("aliases", ALIASING)?,
            is_optional: fields.flag("optional")?,
            name,
        };
        let has_options = layer.edit
            || layer.guarded
            || layer.allow.is_some()
            || layer.is_optional
            || layer.aliasing != Aliasing::default();
        match (layer.name == PROCESS_LAYER, layer.file.is_some()) {
            (true, has_file) if has_file || has_options => Err(node.refuse(
                "the \"process\" layer takes no options",
                "write {\"name\": \"process\"}, and give a file's layer another name",
            )),
            (false, false) => Err(node.refuse(
                "the layer has no \"file\"",
                "add one, such as \"{config}/.env\"; only \"process\" needs none",
            )),
            _ => Ok(layer),
        }
    }
}
