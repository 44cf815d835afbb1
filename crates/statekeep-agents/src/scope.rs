//! Which list a project uses: its own or the app's, and never a merge.

use serde_json::Value;
use statekeep::{Code, Collection, Error, Issue, Level, Result};

use crate::envelope::{self, Envelope};
use crate::kit::{Kit, Reader};
use crate::model::{Agent, EnvelopeDefinition};
use crate::raw::{convert, text_at};
use crate::rules::rail::{self, Surroundings};
use crate::rules::{choices, newer, shapes};

/// The two kinds of item that a project can have its own list of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ItemKind {
    /// An item of the roster.
    Agent,
    /// A pipeline.
    Pipeline,
}

impl ItemKind {
    pub(crate) const ALL: [ItemKind; 2] = [ItemKind::Agent, ItemKind::Pipeline];

    pub(crate) fn noun(self) -> &'static str {
        match self {
            ItemKind::Agent => "agent",
            ItemKind::Pipeline => "pipeline",
        }
    }

    pub(crate) fn key_field(self) -> &'static str {
        match self {
            ItemKind::Agent => "name",
            ItemKind::Pipeline => "id",
        }
    }

    /// The project's field that gives it a list of its own.
    pub(crate) fn flag(self) -> &'static str {
        match self {
            ItemKind::Agent => "ownRoster",
            ItemKind::Pipeline => "ownPipelines",
        }
    }
}

/// The app, or one project.
pub(crate) struct Scope<'a> {
    pub kit: &'a Kit,
    pub project: Option<Value>,
}

impl Kit {
    /// The scope of the project with this id or path, or else the app's.
    pub(crate) fn scope(
        &self,
        reader: &mut impl Reader,
        project: Option<&str>,
    ) -> Result<Scope<'_>> {
        let project = project.map(|project| self.find_project(reader, project)).transpose()?;
        Ok(Scope { kit: self, project })
    }

    /// The app's scope, then each project's.
    pub(crate) fn scopes(&self, reader: &mut impl Reader) -> Result<Vec<Scope<'_>>> {
        let projects = reader.list(&self.projects)?.into_iter().map(Some);
        Ok([None].into_iter().chain(projects).map(|project| Scope { kit: self, project }).collect())
    }
}

impl Scope<'_> {
    /// The id of the project whose list is in force, or `None` for the app's list.
    ///
    /// This is the only place that decides it.
    pub fn owner(&self, kind: ItemKind) -> Option<&str> {
        let project = self.project.as_ref().filter(|project| project[kind.flag()] == true)?;
        Some(text_at(project, "id"))
    }

    pub fn list(&self, kind: ItemKind) -> Result<Collection<Value>> {
        let list = match kind {
            ItemKind::Agent => &self.kit.roster,
            ItemKind::Pipeline => &self.kit.pipelines,
        };
        self.owner(kind).map_or_else(|| Ok(list.clone()), |id| list.scope(id))
    }

    /// The error for a key that the list in force lacks.
    pub fn not_found(&self, reader: &mut impl Reader, kind: ItemKind, key: &str) -> Result<Error> {
        let list = self.list(kind)?;
        let items = reader.list(&list)?;
        let keys = choices(items.iter().map(|item| text_at(item, kind.key_field())));
        Ok(Error::new(Code::NotFound, format!("there is no {} {key:?}", kind.noun()))
            .with_path(list.document().path())
            .with_hint(format!("this list has {keys}")))
    }

    /// All that items in this scope are judged against.
    pub fn judge(&self, reader: &mut impl Reader, missing_command: Level) -> Result<Judge> {
        let roster = reader.list(&self.list(ItemKind::Agent)?)?;
        let agents =
            roster.iter().map(|it| (text_at(it, "name").into(), text_at(it, "envelope").into()));
        let commands = self.project.as_ref().map(|project| {
            let commands = project["commands"].as_array().into_iter().flatten();
            commands.map(|command| text_at(command, "name").to_owned()).collect()
        });
        Ok(Judge {
            around: Surroundings { agents: agents.collect(), commands, missing_command },
            definitions: self.kit.definitions(reader)?,
        })
    }
}

/// Validates the items of one scope.
pub(crate) struct Judge {
    around: Surroundings,
    pub definitions: Vec<EnvelopeDefinition>,
}

impl Judge {
    /// The shape errors of `item`, or if there are none, what the other rules find.
    pub fn issues(&self, kind: ItemKind, item: &Value) -> Result<Vec<Issue>> {
        self.issues_after(kind, item, &Value::Null)
    }

    /// As `issues`, for an item that takes the place of `stored`.
    pub fn issues_after(&self, kind: ItemKind, item: &Value, stored: &Value) -> Result<Vec<Issue>> {
        let kinds = envelope::kinds(&self.definitions);
        let (mut issues, newer_rules): (_, fn(&Value) -> _) = match kind {
            ItemKind::Agent => (shapes::agent(item, Some(&kinds)), newer::agent),
            ItemKind::Pipeline => (shapes::pipeline(item, Some(&kinds)), newer::pipeline),
        };
        if issues.is_empty() {
            issues = match kind {
                ItemKind::Agent => self.unused_fields(&convert(item)?)?,
                ItemKind::Pipeline => rail::check(&convert(item)?, &self.around),
            };
        }
        let mut found = newer_rules(item);
        newer::excuse(&mut found, newer_rules(stored));
        issues.append(&mut found);
        Ok(issues)
    }

    fn unused_fields(&self, agent: &Agent) -> Result<Vec<Issue>> {
        let plain = Envelope::new(&agent.envelope, &[], &self.definitions)?;
        let mut seen = std::collections::HashSet::new();
        let fields = agent.custom_fields.iter().enumerate();
        let taken = fields.filter(|(_, it)| plain.has_field(&it.name) || !seen.insert(&it.name));
        let message = "the envelope already has this field, so this one is ignored; rename it";
        Ok(taken
            .map(|(at, _)| Issue::warning(format!("customFields.{at}.name"), message))
            .collect())
    }
}
