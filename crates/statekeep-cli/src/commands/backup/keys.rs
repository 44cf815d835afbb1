//! The options that encrypt and decrypt, and the prompts that stand in for them on a terminal.

use std::io::IsTerminal;
use std::path::PathBuf;

use statekeep::{Code, Error, Result};
use statekeep_backup::{Backups, Key};

use crate::context::Context;

#[derive(clap::Args)]
pub struct Encrypt {
    /// Encrypt to this age public key; may be repeated
    #[arg(long, value_name = "KEY", conflicts_with = "passphrase_file")]
    recipient: Vec<String>,
    /// Encrypt with the passphrase in this file
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl Encrypt {
    pub fn apply(&self, backups: Backups, _cx: &Context) -> Result<Backups> {
        let recipients = self.recipient.iter().map(|text| Key::recipient(text));
        with_keys(backups, recipients.chain(self.passphrase_file.iter().map(Key::passphrase_file)))
    }

    /// As `apply`, asking for a new passphrase if no key was given and there is someone to ask.
    pub fn apply_or_ask(&self, backups: Backups, cx: &Context) -> Result<Backups> {
        if !self.recipient.is_empty() || self.passphrase_file.is_some() || !can_ask() {
            return self.apply(backups, cx);
        }
        Ok(backups.with_key(ask_for_passphrase(true)?))
    }
}

#[derive(clap::Args)]
pub struct Decrypt {
    /// Decrypt with the age private keys in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    identity: Vec<PathBuf>,
    /// Decrypt with the passphrase in this file
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl Decrypt {
    pub fn apply(&self, backups: Backups) -> Result<Backups> {
        let identities = self.identity.iter().map(Key::identity_file);
        with_keys(backups, identities.chain(self.passphrase_file.iter().map(Key::passphrase_file)))
    }

    /// As `apply`, asking for the passphrase if the backup takes one and there is someone to ask.
    pub fn apply_or_ask(&self, backups: Backups) -> Result<Backups> {
        if self.passphrase_file.is_none() && can_ask() && backups.takes_passphrase()? {
            return Ok(backups.with_key(ask_for_passphrase(false)?));
        }
        self.apply(backups)
    }
}

fn with_keys(backups: Backups, mut keys: impl Iterator<Item = Result<Key>>) -> Result<Backups> {
    keys.try_fold(backups, |backups, key| Ok(backups.with_key(key?)))
}

/// A new one is asked for twice.
pub fn ask_for_passphrase(is_new: bool) -> Result<Key> {
    let passphrase = ask(if is_new { "New passphrase: " } else { "Passphrase: " })?;
    let key = Key::passphrase(&passphrase)?;
    if is_new && ask("The same again: ")? != passphrase {
        return Err(Error::new(Code::Invalid, "the passphrases differ").with_hint("try again"));
    }
    Ok(key)
}

pub fn can_ask() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

fn ask(prompt: &str) -> Result<String> {
    rpassword::prompt_password(prompt).map_err(|cause| {
        Error::new(Code::Io, format!("cannot read the passphrase: {cause}"))
            .with_hint("give it with --passphrase-file")
    })
}
