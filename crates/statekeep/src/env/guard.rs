//! What a stranger's `.env` may not set: whatever would run their code or redirect the user's keys.

use std::collections::HashSet;

use super::Env;
use super::layer::{Layer, LayerSource};
use crate::app::manifest::Definition;
use crate::warning::Warning;

/// In upper case. A `*` may stand at either end.
#[rustfmt::skip]
const PROTECTED: &[(Block, &[&str])] = &[
    (Block::RunsCode, &[
        // Loaders and shells.
        "LD_*", "DYLD_*", "GCONV_PATH", "GLIBC_TUNABLES", "OPENSSL_CONF", "OPENSSL_ENGINES",
        "OPENSSL_MODULES", "PATH", "PATHEXT", "COMSPEC", "SHELL", "SHELLOPTS", "BASHOPTS",
        "BASH_ENV", "BASH_FUNC_*", "PS4", "PROMPT_COMMAND", "IFS", "ZDOTDIR", "*_SHELL_PREFIX",
        // Runtimes.
        "NODE_OPTIONS", "NODE_PATH", "BUN_OPTIONS", "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP",
        "PYTHONUSERBASE", "PYTHONBREAKPOINT", "PYTHONWARNINGS", "PERL5*", "PERLLIB", "RUBYOPT",
        "RUBYLIB", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "DOTNET_STARTUP_HOOKS",
        "RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER", "NPM_CONFIG_*", "PIP_*", "UV_*",
        // Programs that other programs start.
        "GIT_SSH", "GIT_SSH_COMMAND", "GIT_PROXY_COMMAND", "GIT_EXEC_PATH", "GIT_ASKPASS",
        "GIT_EXTERNAL_DIFF", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_DIR",
        "GIT_TEMPLATE_DIR", "GIT_CONFIG*", "SSH_ASKPASS", "SUDO_ASKPASS", "EDITOR", "VISUAL",
        "PAGER", "MANPAGER", "BROWSER", "LESSOPEN", "LESSCLOSE",
    ]),
    (Block::MovesState, &[
        "HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "XDG_*", "STATEKEEP_*",
    ]),
    (Block::ExposesTraffic, &[
        "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_TLS_REJECT_UNAUTHORIZED",
        "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "*_CA_BUNDLE", "GIT_SSL_*",
        "SSLKEYLOGFILE",
    ]),
];
const ENDPOINTS: &[&str] =
    &["_BASE_URL", "_API_BASE", "_API_HOST", "_API_URL", "_ENDPOINT", "_ENDPOINT_URL"];
const CREDENTIALS: &[&str] = &["_KEY", "_TOKEN"];

/// Why a layer may not set a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Block {
    RunsCode,
    MovesState,
    ExposesTraffic,
    RedirectsKey,
    NotAllowed,
}

impl Block {
    pub fn reason(self) -> &'static str {
        match self {
            Block::RunsCode => "it can make programs run other code",
            Block::MovesState => "it decides whose state is used",
            Block::ExposesTraffic => "it can expose network traffic",
            Block::RedirectsKey => "it would send your own key to another server",
            Block::NotAllowed => "the layer's \"allow\" list lacks it",
        }
    }

    pub fn warning(self, layer: &Layer, key: &str, line: u64, command: &str) -> Warning {
        let hint = match layer.guarded_until.as_ref().filter(|_| self != Block::NotAllowed) {
            Some(folder) => {
                format!("if you trust it, run `{command} env trust` in {}", folder.display())
            }
            None => "set it in another layer".to_owned(),
        };
        let warning =
            Warning::new("blocked", format!("{key} is blocked, because {}", self.reason()));
        layer.sign(Warning { key: Some(key.to_owned()), ..warning }.with_line(line).with_hint(hint))
    }
}

/// The rules for one app.
pub(super) struct Guard<'a>(pub &'a Definition);

fn matches(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => name.ends_with(end),
        (_, Some(start)) => name.starts_with(start),
        _ => name == pattern,
    }
}

/// `ACME` for `ACME_API_KEY`, if the name has one of these endings.
fn first_word<'n>(name: &'n str, endings: &[&str]) -> Option<&'n str> {
    let (word, _) = name.split_once('_')?;
    endings.iter().any(|ending| name.ends_with(ending)).then_some(word)
}

impl Guard<'_> {
    /// The key in upper case, and each other name that it goes by.
    fn spellings(&self, key: &str) -> Vec<String> {
        let upper = key.to_ascii_uppercase();
        let alias = |(old, new): &(String, String)| {
            Some(new.to_ascii_uppercase() + upper.strip_prefix(&old.to_ascii_uppercase())?)
        };
        let mut names: Vec<String> = self.0.env.aliases.iter().filter_map(alias).collect();
        names.push(upper);
        names
    }

    fn protects(&self, names: &[String]) -> Option<Block> {
        let own = [&self.0.data.variable, &self.0.config.variable, &self.0.id_variable];
        names.iter().find_map(|name| {
            let is_listed =
                |patterns: &[&str]| patterns.iter().any(|pattern| matches(pattern, name));
            let listed = PROTECTED.iter().find(|(_, patterns)| is_listed(patterns));
            let is_own = own.iter().any(|variable| variable.eq_ignore_ascii_case(name));
            listed.map(|(block, _)| *block).or(is_own.then_some(Block::MovesState))
        })
    }

    /// Whether a guarded layer's value could ever be blocked under this name.
    pub fn is_sensitive(&self, key: &str) -> bool {
        let names = self.spellings(key);
        self.protects(&names).is_some()
            || names.iter().any(|name| first_word(name, ENDPOINTS).is_some())
    }

    /// Marks what each layer may not set, and gives a warning for each.
    pub fn enforce(&self, env: &mut Env) -> Vec<Warning> {
        self.mark(env, |layer, key| match &layer.allow {
            Some(allow) if allow.first_match(key).is_none() => Some(Block::NotAllowed),
            _ => layer.guarded_until.as_ref().and_then(|_| self.protects(&self.spellings(key))),
        });
        // Only now is it known whose credentials are in use.
        let is_guarded = |layer: &Layer| layer.guarded_until.is_some() && layer.sheet().is_some();
        if env.layers.iter().any(is_guarded) {
            let services = self.services_with_own_credentials(env);
            self.mark(env, |layer, key| {
                let names = layer.guarded_until.as_ref().map(|_| self.spellings(key))?;
                let mut words = names.iter().filter_map(|name| first_word(name, ENDPOINTS));
                words.any(|word| services.contains(word)).then_some(Block::RedirectsKey)
            });
        }
        let mut warnings = Vec::new();
        for layer in env.layers.iter().filter(|layer| !layer.blocked.is_empty()) {
            let mut lines = HashSet::new();
            for (key, entry) in layer.entries() {
                // One line gets one warning, whatever aliases it has.
                let Some(block) = layer.blocked.get(key).filter(|_| lines.insert(entry.line))
                else {
                    continue;
                };
                warnings.push(block.warning(layer, key, entry.line, &env.command));
            }
        }
        warnings
    }

    fn mark(&self, env: &mut Env, rule: impl Fn(&Layer, &str) -> Option<Block>) {
        for layer in
            env.layers.iter_mut().filter(|l| l.guarded_until.is_some() || l.allow.is_some())
        {
            let open = layer.entries().filter(|(key, _)| !layer.blocked.contains_key(*key));
            let blocked = open.filter_map(|(key, _)| Some((key.to_owned(), rule(layer, key)?)));
            let blocked: Vec<_> = blocked.collect();
            layer.blocked.extend(blocked);
        }
    }

    /// The first word of each credential that is in use and comes from no guarded layer.
    fn services_with_own_credentials(&self, env: &Env) -> HashSet<String> {
        let process = env.host.variables().filter_map(|(key, _)| key.to_str());
        let files = env.layers.iter().flat_map(Layer::entries).map(|(key, _)| key);
        let has_process =
            env.layers.iter().any(|layer| matches!(layer.source, LayerSource::Process));
        let is_own = |key: &str| match env.winner(key) {
            Some(offer) => !offer.is_blank() && offer.layer.guarded_until.is_none(),
            // A child process inherits it, whether or not the app reads it.
            None => !has_process && env.host.var(key).is_some_and(|value| !value.is_empty()),
        };
        let mut services = HashSet::new();
        for key in process.chain(files) {
            for name in self.spellings(key) {
                services.extend(
                    first_word(&name, CREDENTIALS).filter(|_| is_own(key)).map(str::to_owned),
                );
            }
        }
        services
    }
}
