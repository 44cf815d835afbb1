//! A document at one moment.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use serde::de::DeserializeOwned;

use super::handle::{Handle, Rules};
use super::reading::Reading;
use super::stored::Stored;
use super::typed::{Fitted, fit};
use crate::error::{Code, Error, Issue, Result};
use crate::store::Revision;
use crate::text::json::{self, KeyPath, Kind, Pointer};
use crate::warning::{Warning, Warnings};

/// How many handles with rules of their own can share a file without rebuilding their views.
const VIEWS_KEPT: usize = 4;
/// Past this many bad values in a file, one warning counts the rest.
const MAX_WARNINGS: usize = 20;

/// A document at one moment: migrated, and over its defaults. It is cheap to clone, and later
/// writes do not change it.
#[derive(Clone)]
pub struct View(Arc<Moment>);

struct Moment {
    serial: u64,
    path: PathBuf,
    reading: Reading,
    defaults: Option<String>,
    version_field: Option<String>,
    revision: Option<Revision>,
    issues: Vec<Issue>,
    /// The positions of the issues that a reader is warned of.
    reported: Vec<usize>,
    warnings: Warnings,
    has_reported_misfits: AtomicBool,
}

impl Handle {
    /// The view of `stored`. Its problems are reported once, however often it is read.
    pub(crate) fn view(&self, stored: &Stored) -> Result<View> {
        let look = self.look();
        let is_current = |(rules, view): &&(Rules, View)| {
            rules.is(&self.rules)
                && view.reading().stack.as_ref().map(|it| &it.look) == look.as_ref()
        };
        if let Some((_, view)) = stored.views.lock().iter().find(is_current) {
            return Ok(view.clone());
        }
        let view = View::new(self, Reading::merged(self, stored, look)?, stored.revision())?;
        let problems = self.strictness_warning(stored).into_iter().chain(view.problems());
        problems.for_each(|warning| self.store.warn(warning));
        let mut views = stored.views.lock();
        views.truncate(VIEWS_KEPT - 1);
        views.insert(0, (self.rules.clone(), view.clone()));
        Ok(view)
    }
}

impl View {
    pub(super) fn new(handle: &Handle, reading: Reading, at: Option<Revision>) -> Result<View> {
        let whole = || reading.get(handle.defaults(), &Pointer::root());
        let mut findings = match handle.has_rules().then(whole).flatten() {
            Some(json) => handle.findings(&json)?,
            None => Vec::new(),
        };
        if handle.position.is_some() && reading.stack.is_none() {
            // One layer need not be complete, so findings about missing values and whole
            // objects are dropped.
            let kind_at = |place| reading.text.as_ref()?.kind(&place);
            findings.retain(|it| kind_at(it.pointer()).is_some_and(|kind| kind != Kind::Object));
        }
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        Ok(View(Arc::new(Moment {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            path: handle.path.clone(),
            reading,
            defaults: handle.defaults().map(str::to_owned),
            version_field: handle.version_field().map(str::to_owned),
            revision: at,
            issues: findings.iter().map(|finding| finding.in_document()).collect(),
            reported: (0..findings.len()).filter(|at| findings[*at].is_reported).collect(),
            warnings: handle.store.app().warnings().clone(),
            has_reported_misfits: AtomicBool::new(false),
        })))
    }

    pub(super) fn reading(&self) -> &Reading {
        &self.0.reading
    }

    /// A number that only this view and its clones have, by which a package keeps what it has read.
    #[doc(hidden)]
    pub fn serial(&self) -> u64 {
        self.0.serial
    }

    /// Whether there is a value, if only the defaults.
    pub fn exists(&self) -> bool {
        self.0.reading.text.is_some() || self.0.defaults.is_some()
    }

    /// The revision of the file's bytes, damaged or not. `None` if there is no file. Other layers
    /// do not count.
    pub fn revision(&self) -> Option<Revision> {
        self.0.revision
    }

    /// What is wrong with the file, if this view shows the last good revision or the defaults.
    pub fn damage(&self) -> Option<&Error> {
        self.0.reading.damage.as_ref()
    }

    /// What the schema and the validators find in the value.
    pub fn issues(&self) -> &[Issue] {
        &self.0.issues
    }

    /// The whole value.
    ///
    /// A stored value that does not fit `V` gives way to its default, with a warning. Where it has
    /// none the error is `invalid`. With no file and no defaults, it is `not_found`.
    pub fn get<V: DeserializeOwned>(&self) -> Result<V> {
        let moment = &*self.0;
        let text = match (&moment.reading.text, &moment.defaults) {
            (Some(text), _) => text,
            (None, Some(defaults)) => return self.decode(defaults),
            (None, None) => {
                return Err(Error::new(Code::NotFound, "there is no such document")
                    .with_path(&moment.path)
                    .with_hint("check the name and the folder, or write the document"));
            }
        };
        let layers = moment.reading.stack.as_deref();
        let Fitted { value, misfits } =
            fit(text, moment.defaults.as_deref(), moment.version_field.as_deref(), layers)
                .map_err(|error| {
                    if error.path().is_some() { error } else { error.with_path(&moment.path) }
                })?;
        if !misfits.is_empty() && !moment.has_reported_misfits.swap(true, Ordering::Relaxed) {
            for mut misfit in misfits {
                misfit.path.get_or_insert_with(|| moment.path.clone());
                moment.warnings.emit(misfit);
            }
        }
        Ok(value)
    }

    /// The value at `path`, or `None` if there is none.
    ///
    /// Fails with `invalid` for a malformed path, or a value that does not fit `V`.
    pub fn get_at<V: DeserializeOwned>(&self, path: &str) -> Result<Option<V>> {
        self.json_at(&KeyPath::parse(path)?).map(|json| self.decode(&json)).transpose()
    }

    /// The value at `path` as strict JSON indented by two spaces, in the file's order and spelling.
    ///
    /// Fails with `invalid` for a malformed path.
    pub fn pretty(&self, path: &str) -> Result<Option<String>> {
        Ok(self.json_at(&KeyPath::parse(path)?).map(|json| json::pretty(&json)))
    }

    pub(crate) fn json_at(&self, path: &KeyPath) -> Option<String> {
        self.0.reading.find(self.0.defaults.as_deref(), path)
    }

    fn decode<V: DeserializeOwned>(&self, json: &str) -> Result<V> {
        json::from_slice(json.as_bytes()).map_err(|error| error.with_path(&self.0.path))
    }

    /// All that a reader should be told, the gravest first.
    pub(super) fn problems(&self) -> Vec<Warning> {
        let Moment { path, reading, issues, reported, .. } = &*self.0;
        let mut problems = Vec::from_iter(reading.damage_warning());
        problems.extend(reading.frozen.clone().map(Warning::from));
        problems.extend(reading.stack.iter().flat_map(|stack| stack.warnings.clone()));
        match &reading.stack {
            Some(stack) => {
                problems.extend(stack.texts().filter_map(|(path, it)| non_finite(path, it)))
            }
            None => problems.extend(reading.text.as_ref().and_then(|it| non_finite(path, it))),
        }
        let invalid = |message| {
            Warning::new(Code::Invalid.as_str(), message)
                .with_path(path)
                .with_hint("correct or remove the value; it blocks no other change")
        };
        let errors: Vec<_> = reported.iter().map(|at| &issues[*at]).collect();
        for issue in errors.iter().take(MAX_WARNINGS) {
            let warning = invalid(crate::text::schema::summary(&[issue]));
            let text = reading.text.as_ref().filter(|_| reading.damage.is_none());
            problems.push(match (Pointer::parse(&issue.place), &reading.stack) {
                (Ok(place), Some(stack)) => stack.sign(warning, &place),
                (Ok(place), None) => {
                    Warning { line: text.and_then(|it| it.line_of(&place)), ..warning }
                }
                (Err(_), _) => warning,
            });
        }
        if errors.len() > MAX_WARNINGS {
            problems.push(invalid(format!("{} more values are bad", errors.len() - MAX_WARNINGS)));
        }
        problems
    }
}

fn non_finite(path: &Path, text: &json::Text) -> Option<Warning> {
    let warning = Warning::new("non_finite", "a NaN or an infinity reads as null");
    let hint = "JSON has no such numbers; the file keeps them as they are";
    Some(warning.with_line(text.line_not_finite()?).with_path(path).with_hint(hint))
}

/// Shows no value, as the document may be secret.
impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("View").field("path", &self.0.path).field("revision", &self.0.revision))
            .finish_non_exhaustive()
    }
}
