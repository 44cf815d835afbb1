//! The variables that the process and an app's `.env` files give, each with its origin.

mod command;
mod edit;
#[cfg(test)]
mod edit_tests;
mod explain;
mod guard;
mod layer;
mod load;
mod secret;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

pub use edit::{Edited, EnvTarget};
pub use explain::{Candidate, CandidateStatus, EnvFile, Explanation};
pub use load::EnvLoader;
pub use secret::Secret;

use crate::app::Host;
use crate::error::{Code, Error, Result};
use crate::warning::Warning;
use layer::{Layer, Offer};

/// A snapshot of the variables that an app's layers give. It never changes the process's own.
///
/// `Debug` shows no value.
///
/// ```
/// # let sandbox = statekeep::Sandbox::new()?.with_var("API_TOKEN", " t0k ").with_var("PORT", "80");
/// # let app = sandbox.app(statekeep::App::new("myapp")?);
/// let env = app.env()?;
/// let token = env.pick(&["MYAPP_TOKEN", "API_TOKEN"]);
/// let port: u16 = env.parsed("PORT")?.unwrap_or(8080);
/// let verbose = env.flag("MYAPP_VERBOSE", false);
/// # assert_eq!((token.unwrap().expose(), port, verbose), ("t0k", 80, false));
/// # Ok::<(), statekeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Env {
    host: Host,
    /// The `statekeep` command for this app, for hints.
    command: String,
    /// Highest first.
    layers: Vec<Layer>,
    skip_blank: bool,
    required: Vec<String>,
    warnings: Vec<Warning>,
}

impl Env {
    /// The value of `key` exactly as its layer gives it, even if blank.
    ///
    /// In a process variable that is not UTF-8, U+FFFD stands for the bad bytes.
    pub fn get(&self, key: &str) -> Option<Secret> {
        self.winner(key).map(|offer| Secret::new(&offer.value))
    }

    /// The value of the first of these keys that is not blank, trimmed.
    pub fn pick(&self, keys: &[impl AsRef<str>]) -> Option<Secret> {
        let offer = keys.iter().find_map(|key| self.filled(key.as_ref()))?;
        Some(Secret::new(offer.value.trim()))
    }

    /// As [`Env::pick`], but fails with `not_found`, saying why each key has no value.
    pub fn require(&self, keys: &[impl AsRef<str>]) -> Result<Secret> {
        let keys: Vec<&str> = keys.iter().map(AsRef::as_ref).collect();
        self.pick(&keys).ok_or_else(|| self.missing(Code::NotFound, &keys))
    }

    /// True for `1`, `true`, `yes`, `y` and `on` in any letter case, `default` if the key is unset
    /// or blank, and otherwise false.
    pub fn flag(&self, key: &str, default: bool) -> bool {
        self.filled(key).map_or(default, |offer| {
            let is_it = |word: &&str| offer.value.trim().eq_ignore_ascii_case(word);
            ["1", "true", "yes", "y", "on"].iter().any(is_it)
        })
    }

    /// The trimmed value as a `T`, or `None` if it is unset or blank.
    ///
    /// Fails with `invalid`, naming the file and line but not the value.
    pub fn parsed<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        let Some(offer) = self.filled(key) else { return Ok(None) };
        // The parser's own error is dropped, since it may quote the value.
        offer.value.trim().parse().map(Some).map_err(|_| {
            let full_name = std::any::type_name::<T>();
            let name = full_name.split('<').next().and_then(|path| path.rsplit("::").next());
            let (name, layer) = (name.unwrap_or(full_name), &offer.layer.name);
            let error =
                Error::invalid(format!("{key}, from the {layer} layer, is not a valid {name}"));
            offer.place(error.with_hint("correct the value, or remove it"))
        })
    }

    /// The keys that files define and that have a value, sorted. The process may still outrank them.
    pub fn keys(&self) -> Vec<&str> {
        self.assigned_keys().into_iter().filter(|key| self.winner(key).is_some()).collect()
    }

    /// As [`Env::keys`], with those that have no value because their file may not set them.
    pub fn assigned_keys(&self) -> Vec<&str> {
        let assigned = self.layers.iter().flat_map(Layer::entries).map(|(key, _)| key);
        assigned.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The names of the layers, highest first.
    pub fn layer_names(&self) -> Vec<&str> {
        self.layers.iter().map(|layer| layer.name.as_str()).collect()
    }

    /// The name of the layer whose value for `key` is in use.
    pub fn layer_of(&self, key: &str) -> Option<&str> {
        self.winner(key).map(|offer| offer.layer.name.as_str())
    }

    /// What was skipped, blocked or read in a way that the writer may not have meant.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// An `invalid` error for each required key without a value: those that the manifest lists, and
    /// those that a failed `${NAME:?}` left unset.
    pub fn unmet_requirements(&self) -> Vec<Error> {
        let mut errors = Vec::new();
        for layer in &self.layers {
            let dropped = layer.sheet().into_iter().flat_map(|sheet| sheet.dropped());
            for (key, line) in dropped.filter(|(key, _)| !self.outranks(layer, key)) {
                let error = Error::invalid(format!("{key} requires a variable that has no value"));
                errors.push(layer.place(error.with_line(line).with_hint("set that variable")));
            }
        }
        let lacking = self.required.iter().filter(|key| self.filled(key).is_none());
        errors.extend(lacking.map(|key| self.missing(Code::Invalid, &[key])));
        errors
    }

    /// Fails with the first of [`Env::unmet_requirements`], if there is one.
    pub fn check_required(&self) -> Result<()> {
        self.unmet_requirements().into_iter().next().map_or(Ok(()), Err)
    }

    /// Every layer's value for `key`, highest first.
    fn offers<'a>(&'a self, key: &str) -> impl Iterator<Item = Offer<'a>> {
        self.layers.iter().filter_map(move |layer| layer.offer(&self.host, key))
    }

    /// The one rule that both values and their explanations come from.
    fn winner(&self, key: &str) -> Option<Offer<'_>> {
        let mut first_blank = None;
        for offer in self.offers(key).filter(|offer| offer.block.is_none()) {
            if !(self.skip_blank && offer.is_blank()) {
                return Some(offer);
            }
            first_blank.get_or_insert(offer);
        }
        first_blank
    }

    fn filled(&self, key: &str) -> Option<Offer<'_>> {
        self.winner(key).filter(|offer| !offer.is_blank())
    }

    /// Whether a layer above `layer` gives `key` a real value.
    fn outranks(&self, layer: &Layer, key: &str) -> bool {
        self.filled(key).is_some_and(|offer| offer.layer.rank < layer.rank)
    }

    fn missing(&self, code: Code, keys: &[&str]) -> Error {
        let reason = |key: &&str| match (self.winner(key), self.offers(key).next()) {
            (Some(blank), _) => format!("{key} is blank in the {} layer", blank.layer.name),
            (None, Some(blocked)) => {
                format!("{key} is blocked in the {} layer", blocked.layer.name)
            }
            (None, None) => format!("{key} is not set"),
        };
        let (first, command) = (keys.first().unwrap_or(&"KEY"), &self.command);
        Error::new(code, keys.iter().map(reason).collect::<Vec<_>>().join(", and ")).with_hint(format!(
            "set it with `{command} env set {first}`, or see why with `{command} env explain {first}`"
        ))
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layers: Vec<_> = self.layers.iter().map(|layer| &layer.name).collect();
        f.debug_struct("Env").field("layers", &layers).finish_non_exhaustive()
    }
}
