//! Where the data and config directories are: by option, variable, `peek` or default.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Serialize, Serializer};

use super::App;
use super::host::Platform;
use super::manifest::{Base, DirRule, Template};
use super::trust::TrustList;
use crate::error::{Error, Result};
use crate::platform::disk::parent_of;
use crate::text::dotenv;
use crate::warning::Warning;

/// An app's two directories. They need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Paths {
    /// Holds the store.
    pub data: Dir,
    /// Holds the secrets.
    pub config: Dir,
}

/// One directory, and what chose it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[cfg_attr(feature = "schemars", schemars(rename = "Directory"))]
pub struct Dir {
    /// Always absolute.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// What chose it.
    pub source: DirSource,
    /// The variable that moves it.
    pub variable: String,
    /// The file that chose it, or chose the directory that it starts at, if not yet trusted.
    #[serde(skip)]
    pub(crate) untrusted_peek: Option<PathBuf>,
}

pub(crate) fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

/// What chose a directory, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DirSource {
    /// `--dir`, `--config-dir`, or their equivalents in code.
    Option,
    /// The directory's variable, in the process's environment.
    Env,
    /// The directory's variable, in the file that the manifest's `peek` names.
    Peek,
    /// The manifest's default.
    Default,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Which {
    Data,
    Config,
}

/// Each is found on first use, so that `--dir` works where there is no home.
#[derive(Default)]
pub(super) struct Resolved {
    data: OnceLock<Result<Dir>>,
    config: OnceLock<Result<Dir>>,
    project: OnceLock<PathBuf>,
}

/// One pass over the rules. Without `peek` it reads no file, and finds where trust is kept.
struct Resolver<'a> {
    app: &'a App,
    peek: bool,
    warnings: Vec<Warning>,
    untrusted_peek: Option<PathBuf>,
}

impl App {
    /// The data and config directories, which are found once and never created here.
    ///
    /// Fails with `invalid` if the home is needed and unknown, or in service mode if nothing names
    /// the config directory, and with `io` if a file to `peek` in cannot be read.
    pub fn paths(&self) -> Result<Paths> {
        Ok(Paths { data: self.dir(Which::Data)?.clone(), config: self.dir(Which::Config)?.clone() })
    }

    pub(crate) fn data_dir(&self) -> Result<&Path> {
        Ok(&self.dir(Which::Data)?.path)
    }

    /// The file that chose the data directory, if its folder is not trusted.
    pub(crate) fn untrusted_data_peek(&self) -> Result<Option<&Path>> {
        Ok(self.dir(Which::Data)?.untrusted_peek.as_deref())
    }

    pub(crate) fn config_dir(&self) -> Result<&Path> {
        Ok(&self.dir(Which::Config)?.path)
    }

    /// Where secret documents live, which a store's copy of the manifest does not say.
    pub(crate) fn secret_dir(&self) -> Result<&Path> {
        if self.declared_name().is_none() && self.settings().config_dir.is_none() {
            return Err(Error::invalid(
                "secret documents live in the app's config directory, which is unknown here",
            )
            .with_hint("name the app with --app, or the directory with --config-dir"));
        }
        self.config_dir()
    }

    pub(super) fn dir(&self, which: Which) -> Result<&Dir> {
        let resolved = &self.0.resolved;
        let slot = if which == Which::Data { &resolved.data } else { &resolved.config };
        let mut resolver = Resolver::new(self, true);
        let dir = slot.get_or_init(|| resolver.resolve(which));
        // Not before, because the handler may well ask for the paths.
        resolver.warnings.into_iter().for_each(|warning| self.warnings().emit(warning));
        dir.as_ref().map_err(Error::clone)
    }

    /// A template's path, and the untrusted file that chose a directory which it is in, if any.
    pub(crate) fn locate(&self, template: &Template) -> Result<(PathBuf, Option<PathBuf>)> {
        let mut resolver = Resolver::new(self, true);
        let path = resolver.fill(template)?;
        let definition = self.definition();
        for (which, rule) in [(Which::Data, &definition.data), (Which::Config, &definition.config)]
        {
            let peeked = rule.peek.as_ref().and_then(|_| self.dir(which).ok());
            if let Some(dir) = peeked.filter(|dir| path.starts_with(&dir.path)) {
                resolver.inherit(dir);
            }
        }
        Ok((path, resolver.untrusted_peek))
    }

    pub(crate) fn trust_list(&self) -> Result<TrustList<'_>> {
        let config = Resolver::new(self, false).resolve(Which::Config)?;
        Ok(TrustList::new(&**self.disk(), &config.path))
    }

    /// Whether the user trusts the folder of `file`, or the project or working directory that
    /// it starts at.
    pub(crate) fn trusts(&self, template: &Template, file: &Path) -> Result<bool> {
        // Without a config directory, nothing can have been trusted.
        let Ok(list) = self.trust_list() else { return Ok(false) };
        let folder = parent_of(file);
        let start = self.starting_folder(template).filter(|start| *start != folder);
        Ok(list.contains(folder)? || start.map_or(Ok(false), |start| list.contains(start))?)
    }

    /// The outermost symlink among the steps to `file` that a stranger's repository could hold.
    pub(crate) fn link_on_way<'a>(&self, template: &Template, file: &'a Path) -> Option<&'a Path> {
        let steps =
            if template.follows_cwd() { Path::new(&template.rest).components().count() } else { 1 };
        let is_link = |step: &&Path| self.disk().read_link(step).is_ok_and(|it| it.is_some());
        file.ancestors().take(steps).filter(is_link).last()
    }

    /// Where a template starts, if that depends on the working directory.
    pub(crate) fn starting_folder(&self, template: &Template) -> Option<&Path> {
        let cwd = self.host().cwd().ok()?;
        match template.base {
            Base::Cwd => Some(cwd),
            Base::Project => Some(self.project_around(cwd)),
            _ => None,
        }
    }

    /// In a worktree or a submodule, `.git` is a file.
    fn project_around<'a>(&'a self, cwd: &'a Path) -> &'a Path {
        let is_project = |folder: &&Path| self.disk().stat(&folder.join(".git")).is_ok();
        self.0
            .resolved
            .project
            .get_or_init(|| cwd.ancestors().find(is_project).unwrap_or(cwd).into())
    }
}

impl<'a> Resolver<'a> {
    fn new(app: &'a App, peek: bool) -> Resolver<'a> {
        Resolver { app, peek, warnings: Vec::new(), untrusted_peek: None }
    }

    fn resolve(&mut self, which: Which) -> Result<Dir> {
        let (settings, definition) = (self.app.settings(), self.app.definition());
        let (rule, option, flag) = match which {
            Which::Data => (&definition.data, &settings.data_dir, "--dir"),
            Which::Config => (&definition.config, &settings.config_dir, "--config-dir"),
        };
        let variable = rule.variable.clone();
        let or_name_it = format!("set {variable} to an absolute path, or pass {flag}");
        let (path, source) = if let Some(option) = option {
            if option.as_os_str().is_empty() {
                return Err(Error::invalid(format!("the directory given by {flag} is empty"))
                    .with_hint("give a path, or leave the option out"));
            }
            let path = self.app.host().absolute(option)?;
            self.app.check_path_is_expanded(flag, option, &path)?;
            (path, DirSource::Option)
        } else if let Some(value) = self.app.host().path_var(&variable) {
            (self.anchor(rule, value)?, DirSource::Env)
        } else if which == Which::Config && settings.service {
            let fault = format!("a service needs its config directory, and {variable} is not set");
            return Err(Error::invalid(fault).with_hint(or_name_it));
        } else if let Some(path) = self.peek(rule)? {
            (path, DirSource::Peek)
        } else {
            let homeless = self.app.host().home().is_err();
            let path = self.fill(&rule.default).map_err(|error| match homeless {
                true => error.with_hint(format!("set HOME, or {or_name_it}")),
                false => error,
            })?;
            (path, DirSource::Default)
        };
        Ok(Dir { path, source, variable, untrusted_peek: self.untrusted_peek.clone() })
    }

    /// Makes a variable's value absolute.
    fn anchor(&mut self, rule: &DirRule, value: &Path) -> Result<PathBuf> {
        let path = self.absolute(rule, value)?;
        let checked = self.app.check_path_is_expanded(&rule.variable, value, &path);
        checked.map(|()| path).inspect_err(|_| self.warnings.clear())
    }

    fn absolute(&mut self, rule: &DirRule, value: &Path) -> Result<PathBuf> {
        let host = self.app.host();
        let value = host.expand_home(value)?;
        if host.is_absolute(&value) {
            return host.absolute(value);
        }
        if let Some(base) = &rule.relative_to {
            return host.absolute(self.fill(base)?.join(value));
        }
        let path = host.absolute(value)?;
        let message = format!("{} is relative, so it follows the working directory", rule.variable);
        let warning =
            Warning { key: Some(rule.variable.clone()), ..Warning::new("relative_dir", message) };
        self.warnings.push(warning.with_path(&path).with_hint("set it to an absolute path"));
        Ok(path)
    }

    fn peek(&mut self, rule: &DirRule) -> Result<Option<PathBuf>> {
        let Some(template) = rule.peek.as_ref().filter(|_| self.peek) else { return Ok(None) };
        if template.follows_cwd() && self.app.host().cwd().is_err() {
            return Ok(None);
        }
        let file = self.fill(template)?;
        if self.app.links_to_a_stream(&file) && !self.app.trusts(template, &file)? {
            return Ok(None);
        }
        let Some(bytes) = self.app.read_env_file(&file)? else { return Ok(None) };
        let parsed = dotenv::parse(&bytes, self.app.definition().env.dialect)
            .map_err(|error| error.with_path(&file))?;
        let Some(entry) = parsed.get(&rule.variable).filter(|e| !e.value.trim().is_empty()) else {
            return Ok(None);
        };
        let path = self.anchor(rule, Path::new(entry.value.trim()))?;
        if !self.app.trusts(template, &file)? {
            let message = format!(
                "{} in {} chose the directory {}, and that file is not trusted",
                rule.variable,
                file.display(),
                path.display()
            );
            let warning = Warning {
                key: Some(rule.variable.clone()),
                ..Warning::new("untrusted_dir", message)
            };
            let command = self.app.definition().command();
            let hint = format!("if the file is yours, run `{command} env trust` in its folder");
            self.warnings.push(warning.with_path(&file).with_line(entry.line).with_hint(hint));
            self.untrusted_peek = Some(file);
        }
        Ok(Some(path))
    }

    fn fill(&mut self, template: &Template) -> Result<PathBuf> {
        let host = self.app.host();
        let standard = |variable: &str, under_home: &str| -> Result<PathBuf> {
            match host.path_var(variable).filter(|path| host.is_absolute(path)) {
                Some(path) => Ok(path.to_owned()),
                None => Ok(host.home()?.join(under_home)),
            }
        };
        let base = match (template.base, host.platform()) {
            (Base::Root, _) => PathBuf::new(),
            (Base::Home, _) => host.home()?.to_owned(),
            (Base::Cwd, _) => host.cwd()?.to_owned(),
            (Base::Project, _) => self.app.project_around(host.cwd()?).to_owned(),
            (Base::Data, _) => self.other(Which::Data)?,
            (Base::Config, _) => self.other(Which::Config)?,
            (Base::DataHome, Platform::Windows) => standard("LOCALAPPDATA", "AppData/Local")?,
            (Base::DataHome, _) => standard("XDG_DATA_HOME", ".local/share")?,
            (Base::AppSupport, Platform::MacOs) => host.home()?.join("Library/Application Support"),
            (_, Platform::Windows) => standard("APPDATA", "AppData/Roaming")?,
            (Base::ConfigHome | Base::AppSupport, _) => standard("XDG_CONFIG_HOME", ".config")?,
        };
        Ok(base.join(&template.rest).components().collect())
    }

    /// The manifest's reader has made sure that this ends.
    fn other(&mut self, which: Which) -> Result<PathBuf> {
        if !self.peek {
            return Ok(self.resolve(which)?.path);
        }
        let dir = self.app.dir(which)?;
        self.inherit(dir);
        Ok(dir.path.clone())
    }

    fn inherit(&mut self, dir: &Dir) {
        self.untrusted_peek = self.untrusted_peek.take().or_else(|| dir.untrusted_peek.clone());
    }
}
