//! Paths that start at a placeholder, such as `{data_home}/my-app`.

use std::path::Path;

use super::node::{Node, suggest};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Home,
    DataHome,
    ConfigHome,
    AppSupport,
    Data,
    Config,
    Cwd,
    /// The nearest folder at or above the working directory that has `.git`, else that directory.
    Project,
    /// The path is absolute as written.
    Root,
}

const PLACEHOLDERS: [(&str, Base); 8] = [
    ("{home}", Base::Home),
    ("{data_home}", Base::DataHome),
    ("{config_home}", Base::ConfigHome),
    ("{app_support}", Base::AppSupport),
    ("{data}", Base::Data),
    ("{config}", Base::Config),
    ("{cwd}", Base::Cwd),
    ("{project}", Base::Project),
];

#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub base: Base,
    pub rest: String,
}

impl Template {
    pub fn new(base: Base, rest: &str) -> Template {
        Template { base, rest: rest.to_owned() }
    }

    pub fn follows_cwd(&self) -> bool {
        matches!(self.base, Base::Cwd | Base::Project)
    }

    /// A file's path, which may start at the working directory if it says so.
    pub(super) fn read(node: &Node) -> Result<Template> {
        let text = node.word()?;
        let (first, rest) = text.split_once(['/', '\\']).unwrap_or((&text, ""));
        let rest = rest.trim_start_matches(['/', '\\']);
        let names = PLACEHOLDERS.map(|(name, _)| name);
        let template = match PLACEHOLDERS.iter().find(|(name, _)| *name == first) {
            Some(&(_, base)) => Template::new(base, rest),
            None if first == "~" => Template::new(Base::Home, rest),
            None if first.starts_with('{') => {
                return Err(
                    node.refuse(format!("unknown placeholder {first:?}"), suggest(first, &names))
                );
            }
            None if Path::new(&text).is_absolute() => Template::new(Base::Root, &text),
            None => {
                return Err(node.refuse(
                    format!("{text:?} is relative, so it would depend on the working directory"),
                    "start it with a placeholder, such as \"{home}/\", or make it absolute",
                ));
            }
        };
        if template.rest.contains(['{', '}', '\0']) {
            return Err(node.refuse(
                format!("{text:?} has a brace or a NUL after its first step"),
                "a placeholder may only start a path",
            ));
        }
        Ok(template)
    }

    /// A directory's path, which must be the same wherever the app starts.
    pub(super) fn read_fixed(node: &Node) -> Result<Template> {
        let template = Template::read(node)?;
        if template.follows_cwd() {
            return Err(node.refuse(
                "a directory must not depend on the working directory",
                "start it with \"{data_home}\", \"{config_home}\" or \"{home}\"",
            ));
        }
        Ok(template)
    }
}
