//! Making the commands in hints act on this app's store when they are pasted.

use super::dirs::Which;
use super::{App, DirSource, Naming};
use crate::text::shell::option;

/// How a command in a hint begins. It ends at the next backtick.
const COMMAND_START: &str = "`statekeep ";

impl App {
    /// Has hints name even a default data directory, as their readers may have another home.
    #[must_use]
    #[doc(hidden)]
    pub fn with_remote_readers(self) -> App {
        self.changed(|settings| settings.has_remote_readers = true)
    }

    /// The options that point the `statekeep` command at this app's store, quoted for a shell.
    ///
    /// Each has a blank before it. The text is empty if the command finds the store by itself.
    #[doc(hidden)]
    pub fn command_options(&self) -> String {
        let settings = self.settings();
        let is_preset = App::presets().any(|preset| preset == self.name());
        // The command cannot see a manifest in code, and so not where that puts the directories.
        let is_in_code =
            settings.naming == Naming::Manifest && settings.manifest_path.is_none() && !is_preset;
        let mut options = String::new();
        for (flag, which) in [("--dir", Which::Data), ("--config-dir", Which::Config)] {
            let Ok(dir) = self.dir(which) else { continue };
            let is_default_hidden =
                is_in_code || settings.has_remote_readers && which == Which::Data;
            // As an option, a directory that a `.env` file chose would escape the check of trust.
            if matches!(dir.source, DirSource::Option | DirSource::Env)
                || dir.source == DirSource::Default && is_default_hidden
            {
                options += &option(flag, &dir.path.to_string_lossy());
            }
        }
        let is_default = self.name() == "statekeep" && self.host().var("STATEKEEP_APP").is_none();
        let app = match (&settings.manifest_path, self.declared_name()) {
            (Some(path), _) => option("--app", &path.to_string_lossy()),
            (None, Some(name)) if !(is_default && options.is_empty()) => option("--app", name),
            _ => String::new(),
        };
        app + &options
    }

    /// The text with the options that lead to this app's store, such as `--app` and `--dir`, added
    /// to each `` `statekeep …` `` in it.
    ///
    /// Hints name commands without them. Call this before showing one to a person.
    ///
    /// ```
    /// # let sandbox = statekeep::Sandbox::new()?;
    /// let app = statekeep::App::new("myapp")?;
    /// # let app = sandbox.app(app);
    /// assert_eq!(app.complete_commands("run `statekeep resume`"), "run `statekeep resume --app myapp`");
    /// # Ok::<(), statekeep::Error>(())
    /// ```
    pub fn complete_commands(&self, text: &str) -> String {
        let options =
            if text.contains(COMMAND_START) { self.command_options() } else { String::new() };
        // A text that was completed before has the options already, and every text has empty ones.
        if text.contains(&options) {
            return text.to_owned();
        }
        let text = text.replace(&format!("`{} ", self.definition().command()), COMMAND_START);
        let mut pieces = text.split(COMMAND_START);
        let mut completed = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            completed.extend([COMMAND_START, &piece.replacen('`', &format!("{options}`"), 1)]);
        }
        completed
    }
}
