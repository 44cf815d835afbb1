//! Saying where a value breaks its schema, at a cost that follows the value's size.
//!
//! The validator explains every branch of a `oneOf` that failed, to its full depth, which under a
//! recursive schema is exponential. So it is given a copy of the schema in which each `$ref` only
//! says that it failed, and the references are followed here: once each, and in a union only
//! through the branch that the value was meant for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, Registry, Uri, ValidationError, ValidationOptions, Validator, uri};
use serde_json::{Value, json};

use crate::error::Issue;
use crate::platform::mutex::Mutex;

const SCHEMA_URI: &str = "json-schema:///schema";
const STUBS_URI: &str = "json-schema:///statekeep-stubs";
/// The key under which a failed stub gives the URI that it stands for.
const TARGET_KEY: &str = "statekeep:target";
pub(super) const UNEXPLAINED: &str = "the value does not match the schema";

#[derive(Debug)]
pub(super) struct Explainer {
    registry: Registry<'static>,
    asserts_formats: bool,
    /// The targets of references, by URI, each compiled when it first fails.
    validators: Mutex<HashMap<String, Arc<Validator>>>,
}

enum Violation {
    Issue(Issue, Clue),
    /// The object or array at this place fails the schema at this URI.
    Reference {
        place: String,
        target: String,
    },
}

/// What an issue says about whether a union's branch was the one that was meant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Clue {
    None,
    /// The value has another type or lacks a required key.
    WrongShape,
    /// The value is not the one that the branch names, as with `"kind": "row"`.
    WrongTag,
}

/// Without `asserts_formats`, the schema's draft decides.
pub(super) fn options<'a>(asserts_formats: bool) -> ValidationOptions<'a> {
    // Offline by option too, as another crate in the build may turn on the features that fetch.
    let options = jsonschema::options().offline();
    if asserts_formats { options.should_validate_formats(true) } else { options }
}

impl Explainer {
    pub fn new(mut schema: Value, asserts_formats: bool) -> Option<Explainer> {
        let draft = Draft::default().detect(&schema);
        let ids = schema.to_string().matches("\"$id\"").count();
        let is_one_resource = ids == usize::from(schema.get("$id").is_some());
        let mut stubs = Stubs { draft, is_one_resource, targets: Vec::new() };
        stubs.redirect(&mut schema, &uri::from_str(SCHEMA_URI).ok()?);
        let stub = |target: &String| json!({"if": {"$ref": target}, "else": {"const": {TARGET_KEY: target}}});
        let stubs = json!({"allOf": Vec::from_iter(stubs.targets.iter().map(stub))});
        let resources = [
            (SCHEMA_URI, draft.create_resource(schema)),
            (STUBS_URI, Draft::default().create_resource(stubs)),
        ];
        let registry = Registry::new().extend(resources).ok()?.prepare().ok()?;
        Some(Explainer { registry, asserts_formats, validators: Mutex::default() })
    }

    pub fn issues(&self, value: &Value) -> Vec<Issue> {
        let whole = Violation::Reference { place: String::new(), target: SCHEMA_URI.to_owned() };
        let (mut pending, mut followed, mut issues) = (vec![whole], HashSet::new(), Vec::new());
        while let Some(violation) = pending.pop() {
            match violation {
                Violation::Issue(issue, _) => issues.push(issue),
                Violation::Reference { place, target } => {
                    if followed.insert((place.clone(), target.clone())) {
                        let found = self.violations(value, &place, &target, &[]);
                        pending.extend(found.into_iter().rev());
                    }
                }
            }
        }
        issues
    }

    /// What `target` finds at `place`. `open` are the targets that led here at this same place.
    fn violations(
        &self,
        whole: &Value,
        place: &str,
        target: &str,
        open: &[&str],
    ) -> Vec<Violation> {
        let Some((validator, value)) = self.validator(target).zip(whole.pointer(place)) else {
            let issue = Issue::error(place, UNEXPLAINED);
            return vec![Violation::Issue(issue, Clue::None)];
        };
        let open = [open, &[target]].concat();
        validator
            .iter_errors(value)
            .flat_map(|error| self.explain(whole, place, &error, &open))
            .collect()
    }

    fn explain(
        &self,
        whole: &Value,
        top: &str,
        error: &ValidationError,
        open: &[&str],
    ) -> Vec<Violation> {
        let place = format!("{top}{}", error.instance_path().as_str());
        if let Kind::Constant { expected_value } = error.kind()
            && let Some(target) = expected_value.get(TARGET_KEY).and_then(Value::as_str)
        {
            // A union needs to see a branch's own clues, and those of its tag, to choose it.
            return match &**error.instance() {
                _ if place == top && open.contains(&target) => Vec::new(),
                _ if place == top => self.violations(whole, &place, target, open),
                Value::Object(_) | Value::Array(_) => {
                    vec![Violation::Reference { place, target: target.to_owned() }]
                }
                _ => self.violations(whole, &place, target, &[]),
            };
        }
        if let Kind::OneOfNotValid { context } | Kind::AnyOf { context } = error.kind() {
            let branches = context.iter().map(|errors| {
                Vec::from_iter(
                    errors.iter().flat_map(|error| self.explain(whole, top, error, open)),
                )
            });
            let mut meant = branches.filter(|branch| !branch.iter().any(|it| it.rules_out(&place)));
            if let (Some(only), None) = (meant.next(), meant.next()) {
                return only;
            }
        }
        let clue = match error.kind() {
            Kind::Constant { .. } | Kind::Enum { .. } => Clue::WrongTag,
            Kind::Type { .. }
            | Kind::Required { .. }
            | Kind::OneOfNotValid { .. }
            | Kind::AnyOf { .. } => Clue::WrongShape,
            _ => Clue::None,
        };
        issues_of(error, top).into_iter().map(|issue| Violation::Issue(issue, clue)).collect()
    }

    fn validator(&self, target: &str) -> Option<Arc<Validator>> {
        let mut validators = self.validators.lock();
        if !validators.contains_key(target) {
            let options = options(self.asserts_formats).with_registry(&self.registry);
            validators
                .insert(target.to_owned(), options.build(&json!({"$ref": target})).ok()?.into());
        }
        validators.get(target).cloned()
    }
}

impl Violation {
    /// Whether the value at `union` was plainly not meant for the branch that has this violation.
    fn rules_out(&self, union: &str) -> bool {
        let Violation::Issue(issue, clue) = self else { return false };
        let depth = issue.place.strip_prefix(union).map(|below| below.matches('/').count());
        matches!((clue, depth), (Clue::WrongShape, Some(0)) | (Clue::WrongTag, Some(0 | 1)))
    }
}

/// Gives each unexpected key an issue of its own, so that one is never blamed for another.
fn issues_of(error: &ValidationError, top: &str) -> Vec<Issue> {
    let place = error.instance_path();
    let issue = |place: &str, message: String| Issue::error([top, place].concat(), message);
    match error.kind() {
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let refuse = |key| issue(place.join(key).as_str(), "this key is not allowed".into());
            unexpected.iter().map(refuse).collect()
        }
        _ => vec![issue(place.as_str(), error.masked_with("the value").to_string())],
    }
}

/// The absolute URIs that a schema's references had before they were pointed at stubs.
struct Stubs {
    draft: Draft,
    is_one_resource: bool,
    targets: Vec<String>,
}

impl Stubs {
    fn redirect(&mut self, schema: &mut Value, base: &Uri<String>) {
        let resolve =
            |base: &Uri<String>, text: &str| uri::resolve_against(&base.borrow(), text).ok();
        let id = self.draft.create_resource_ref(schema).id().and_then(|id| resolve(base, id));
        let base = id.as_ref().unwrap_or(base);
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Array(list) => return list.iter_mut().for_each(|it| self.redirect(it, base)),
            _ => return,
        };
        // Unless one schema extends another, a dynamic reference is a plain one.
        if self.is_one_resource
            && !keywords.contains_key("$ref")
            && let Some(dynamic) =
                ["$dynamicRef", "$recursiveRef"].iter().find_map(|it| keywords.remove(*it))
        {
            keywords.insert("$ref".to_owned(), dynamic);
        }
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("$ref", Value::String(reference)) => {
                    if let Some(target) = resolve(base, reference) {
                        *reference = format!("{STUBS_URI}#/allOf/{}", self.targets.len());
                        self.targets.push(target.as_str().trim_end_matches('#').to_owned());
                    }
                }
                // These hold data, or schemas whose failures are never explained in depth.
                (
                    "const" | "enum" | "default" | "examples" | "not" | "if" | "contains"
                    | "propertyNames",
                    _,
                ) => {}
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "dependencies"
                    | "$defs" | "definitions",
                    Value::Object(named),
                ) => named.values_mut().for_each(|it| self.redirect(it, base)),
                (_, value) => self.redirect(value, base),
            }
        }
    }
}
