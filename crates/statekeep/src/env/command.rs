//! Hands an env to a child process.

use std::process::Command;

use super::Env;

impl Env {
    /// Gives `command` exactly this env: the host's variables, and over them those that files win.
    ///
    /// Variables that are not UTF-8 pass through unchanged. Set any of your own afterwards. To leave
    /// out a project's file, load with [`EnvLoader::without_project`](crate::EnvLoader::without_project).
    pub fn apply_to<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env_clear().envs(self.host.variables());
        for key in self.keys() {
            if let Some(entry) = self.winner(key).and_then(|offer| offer.entry) {
                command.env(key, entry.value);
            }
        }
        command
    }
}
