//! Reads an app's layers.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::Env;
use super::guard::Guard;
use super::layer::{Layer, LayerSource};
use crate::app::manifest::{Globs, LayerRule, PROCESS_LAYER};
use crate::app::{App, Host};
use crate::error::{Code, Error, Result};
use crate::platform::disk::{Kind, parent_of};
use crate::text::dotenv::{self, Dialect, Tier, Visibility};
use crate::warning::Warning;

/// Loads an app's env in a way other than its manifest's. Made by [`App::env_loader`].
#[derive(Clone, Debug)]
#[must_use]
pub struct EnvLoader<'a> {
    app: &'a App,
    dialect: Dialect,
    files: Vec<PathBuf>,
    process_last: bool,
    scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scope {
    All,
    /// No layer that is guarded, or would be but for trust.
    OwnFiles,
    /// Only layers that may assert an identity, and that have a place on this host.
    Identity,
}

impl App {
    /// Reads the app's layers, as they are now. It runs nothing and prints nothing.
    ///
    /// A missing file is an empty layer. One that cannot be read fails with `io`, and one that is
    /// past a limit with `too_large` or `too_deep`. Bad lines only give [`Env::warnings`], which the
    /// app's handler gets too. Required keys are checked by [`Env::check_required`].
    pub fn env(&self) -> Result<Env> {
        self.env_loader().load()
    }

    /// Starts from the manifest's layers and options, for the caller to change.
    pub fn env_loader(&self) -> EnvLoader<'_> {
        let dialect = self.definition().env.dialect;
        EnvLoader { app: self, dialect, files: Vec::new(), process_last: false, scope: Scope::All }
    }

    /// The id that the store must have, if the process or an unguarded layer gives one.
    pub(crate) fn asserted_id(&self) -> Result<Option<String>> {
        let variable = self.id_variable();
        let own = self.host().var(variable).map(|id| id.to_string_lossy().trim().to_owned());
        let own = own.filter(|id| !id.is_empty());
        let process_first =
            self.definition().env.layers.first().is_some_and(|top| top.file.is_none());
        if self.declared_name().is_none() || own.is_some() && process_first {
            return Ok(own);
        }
        let env = EnvLoader { scope: Scope::Identity, ..self.env_loader() }.load_quietly()?;
        Ok(env.pick(&[variable]).map(|id| id.expose().to_owned()).or(own))
    }
}

impl Env {
    /// Reads one file's bytes on their own, in the standard grammar and without expansion.
    ///
    /// Fails only past 4 MiB, with `too_large`. For other options, see [`EnvLoader::parse`].
    pub fn parse(file: &[u8]) -> Result<Env> {
        parse_alone(file, Dialect::default(), None)
    }
}

fn parse_alone(file: &[u8], dialect: Dialect, path: Option<&Path>) -> Result<Env> {
    let mut layer =
        Layer { path: path.map(Path::to_owned), ..Layer::new("file", LayerSource::Missing) };
    if file.len() as u64 > dotenv::MAX_FILE_BYTES {
        let error = Error::new(Code::TooLarge, "the file is larger than 4 MiB");
        return Err(layer.place(error.with_hint("check that this is the right file, or split it")));
    }
    let sheet = dotenv::parse(file, dialect).map_err(|error| layer.place(error))?;
    layer.source = LayerSource::File(Box::new(sheet));
    let warnings = layer.remarks().collect();
    Ok(Env {
        host: Host::empty(),
        command: "statekeep".to_owned(),
        layers: vec![layer],
        skip_blank: false,
        required: Vec::new(),
        warnings,
    })
}

impl Layer {
    fn remarks(&self) -> impl Iterator<Item = Warning> {
        let notes = self.sheet().into_iter().flat_map(|sheet| sheet.notes());
        notes.map(|(remark, line, key)| self.sign(remark.warning(line, key)))
    }
}

impl EnvLoader<'_> {
    /// Reads this file, unguarded, in place of the app's. Each call adds one below the last.
    ///
    /// Loading fails with `not_found` if it is missing.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.push(path.into());
        self
    }

    /// Expands `${NAME}`, whatever the manifest says.
    pub fn expand(mut self) -> Self {
        self.dialect.expand = true;
        self
    }

    /// Lets every file outrank the process.
    pub fn process_last(mut self) -> Self {
        self.process_last = true;
        self
    }

    /// Leaves out the project's file, and any other that is guarded, even in a trusted folder.
    pub fn without_project(mut self) -> Self {
        self.scope = Scope::OwnFiles;
        self
    }

    /// Reads the layers. It fails as [`App::env`] does.
    pub fn load(self) -> Result<Env> {
        let env = self.load_quietly()?;
        env.warnings.iter().for_each(|warning| self.app.warnings().offer(warning));
        Ok(env)
    }

    /// Reads one file's content on its own, in the app's grammar, with no other layer or alias.
    ///
    /// `path` is only for messages. Fails with `io`, `too_large` or `too_deep`.
    pub fn parse(self, content: impl Read, path: Option<&Path>) -> Result<Env> {
        let mut file = Vec::new();
        (content.take(dotenv::MAX_FILE_BYTES + 1).read_to_end(&mut file))
            .map_err(|cause| Error::io("read", path.unwrap_or(Path::new("-")), cause))?;
        parse_alone(&file, self.dialect, path)
    }

    pub(crate) fn load_quietly(&self) -> Result<Env> {
        let (definition, host) = (self.app.definition(), self.app.host());
        let mut layers = self.distinct(self.places()?);
        if self.scope == Scope::OwnFiles {
            layers.retain(|layer| !layer.is_foreign);
        }
        let mut warnings = Vec::new();
        for (rank, layer) in layers.iter_mut().enumerate() {
            layer.rank = rank;
            self.read(layer, &mut warnings)?;
        }
        let (skip_blank, required) = (definition.env.skip_blank, definition.env.required.clone());
        let (host, command) = (host.clone(), definition.command());
        let mut env = Env { host, command, layers, skip_blank, required, warnings };
        let guard = Guard(definition);
        settle(&mut env, &guard)?;
        env.warnings.extend(env.layers.iter().flat_map(Layer::remarks));
        let blocked = guard.enforce(&mut env);
        env.warnings.extend(blocked);
        Ok(env)
    }

    /// The layers in order, with no file read yet.
    fn places(&self) -> Result<Vec<Layer>> {
        let process = || Layer::new(PROCESS_LAYER, LayerSource::Process);
        let mut layers = Vec::new();
        if self.files.is_empty() {
            for rule in &self.app.definition().env.layers {
                layers.extend(if rule.file.is_some() {
                    self.place(rule)?
                } else {
                    Some(process())
                });
            }
        } else {
            layers.push(process());
            for file in &self.files {
                layers.push(self.named_file(file)?);
            }
        }
        if self.process_last {
            layers.retain(|layer| layer.path.is_some());
            layers.push(process());
        }
        Ok(layers)
    }

    fn named_file(&self, file: &Path) -> Result<Layer> {
        let path = self.app.host().absolute(file)?;
        if self.app.disk().stat_if_present(&path)?.is_none_or(|stat| stat.kind == Kind::Directory) {
            let error = Error::new(Code::NotFound, "there is no env file here").with_path(path);
            return Err(error.with_hint("check the path"));
        }
        Ok(Layer { path: Some(path), ..Layer::new(&file.to_string_lossy(), LayerSource::Missing) })
    }

    fn place(&self, rule: &LayerRule) -> Result<Option<Layer>> {
        let app = self.app;
        // A deleted working directory has no file in it.
        let template = rule.file.as_ref().filter(|t| !t.follows_cwd() || app.host().cwd().is_ok());
        let Some(template) = template else { return Ok(None) };
        let for_identity = self.scope == Scope::Identity;
        let (path, untrusted_peek) = match app.locate(template) {
            Err(_) if for_identity && !app.is_service() && app.host().home().is_err() => {
                return Ok(None);
            }
            located => located?,
        };
        let is_foreign = rule.guarded || untrusted_peek.is_some();
        // Most folders have no file, and then the list of trusted ones need not be read.
        let is_there = || app.disk().stat(&path).is_ok_and(|stat| stat.kind != Kind::Directory);
        let guarded_until = match untrusted_peek {
            Some(file) => Some(parent_of(&file).to_owned()),
            None if rule.guarded && !(is_there() && app.trusts(template, &path)?) => {
                Some(parent_of(&path).to_owned())
            }
            None => None,
        };
        if for_identity && guarded_until.is_some() {
            return Ok(None);
        }
        let (path, allow) = (Some(path), rule.allow.clone());
        Ok(Some(Layer {
            path,
            is_foreign,
            guarded_until,
            allow,
            aliasing: rule.aliasing,
            is_optional: rule.is_optional,
            ..Layer::new(&rule.name, LayerSource::Missing)
        }))
    }

    /// A file that two layers name keeps the higher place, and is restricted only if both are.
    fn distinct(&self, layers: Vec<Layer>) -> Vec<Layer> {
        let mut kept: Vec<(Option<PathBuf>, Layer)> = Vec::new();
        for layer in layers {
            let real = layer
                .path
                .as_ref()
                .map(|path| self.app.disk().canonicalize(path).unwrap_or(path.clone()));
            let Some((_, higher)) = kept.iter_mut().find(|(other, _)| *other == real) else {
                kept.push((real, layer));
                continue;
            };
            higher.is_foreign &= layer.is_foreign;
            higher.guarded_until = layer.guarded_until.and(higher.guarded_until.take());
            higher.allow = layer.allow.and(higher.allow.take());
        }
        kept.into_iter().map(|(_, layer)| layer).collect()
    }

    fn read(&self, layer: &mut Layer, warnings: &mut Vec<Warning>) -> Result<()> {
        let Some(path) = &layer.path else { return Ok(()) };
        if layer.guarded_until.is_some() && self.app.links_to_a_stream(path) {
            let warning = Warning::new(
                "blocked",
                "the file is a symlink to a pipe or device, and was not read",
            );
            let command = self.app.definition().command();
            let hint = format!("if you trust it, run `{command} env trust` in its folder");
            warnings.push(layer.sign(warning.with_hint(hint)));
            return Ok(());
        }
        if let Some(bytes) = self.app.read_env_file(path)? {
            let mut sheet = dotenv::scan(&bytes, self.dialect);
            sheet.apply_aliases(&self.app.definition().env.aliases, layer.aliasing);
            layer.source = LayerSource::File(Box::new(sheet));
        }
        Ok(())
    }
}

/// What references may see across the layers.
struct View<'a> {
    host: &'a Host,
    guard: &'a Guard<'a>,
    skip_blank: bool,
    /// Whether each layer is guarded, and what it allows.
    limits: Vec<(bool, Option<&'a Globs>)>,
}

impl Visibility for View<'_> {
    fn fixed(&self, name: &str) -> Option<&str> {
        self.host.var(name)?.to_str()
    }

    fn shows(&self, asker: usize, key: &str, owner: usize, name: &str) -> bool {
        let ((asker_guarded, _), (owner_guarded, allow)) = (self.limits[asker], self.limits[owner]);
        // A guarded value must not reach a protected key by way of the user's own file.
        let launders = || self.guard.is_sensitive(name) || self.guard.is_sensitive(key);
        !(asker_guarded || owner_guarded && launders())
            && allow.is_none_or(|allow| allow.first_match(name).is_some())
    }

    fn skips_blank(&self) -> bool {
        self.skip_blank
    }
}

fn settle(env: &mut Env, guard: &Guard) -> Result<()> {
    let (mut tiers, mut limits) = (Vec::new(), Vec::new());
    let mut paths = Vec::new();
    for Layer { source, guarded_until, allow, path, .. } in &mut env.layers {
        tiers.push(match source {
            LayerSource::Process => Tier::Fixed,
            LayerSource::File(sheet) => Tier::File(sheet),
            LayerSource::Missing => continue,
        });
        limits.push((guarded_until.is_some(), allow.as_ref()));
        paths.push(&*path);
    }
    let view = View { host: &env.host, guard, skip_blank: env.skip_blank, limits };
    dotenv::settle(&mut tiers, &view)
        .map_err(|(tier, error)| paths[tier].iter().fold(error, Error::with_path))
}
