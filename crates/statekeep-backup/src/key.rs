//! Encryption with age, by recipient or by passphrase.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, Chain, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use age::secrecy::{ExposeSecret, SecretString};
use age::stream::StreamReader;
use age::{DecryptError, Decryptor, Encryptor, scrypt};
use statekeep::internal::decode_text;
use statekeep::{Code, Error, Result};

use crate::archive::{damaged, unreadable};

/// How an encrypted file starts.
pub(crate) const AGE_MAGIC: &[u8] = b"age-encryption.org/";

/// As the `age` command: 256 MiB and about a second. Left alone, it would vary with the machine.
const WORK_FACTOR: u8 = 18;
const MAX_WORK_FACTOR: u8 = 22;
const MAX_KEY_FILE_BYTES: u64 = 1 << 20;
/// age holds a header of any size in memory, and parses all of it again after each line.
const MAX_HEADER_BYTES: u64 = 512 << 10;
const MAX_HEADER_LINES: usize = 1024;
/// So many fit in such a header, of any kind.
const MAX_RECIPIENTS: usize = 256;

/// A source whose header was read ahead.
type Rejoined<R> = Chain<Cursor<Vec<u8>>, R>;

/// What encrypts or decrypts a backup. `Debug` does not show it.
#[derive(Clone)]
pub struct Key(Secret);

#[derive(Clone)]
enum Secret {
    Recipient(Arc<dyn age::Recipient + Send + Sync>),
    /// The text of an identity file, which is known to parse.
    Identities(SecretString),
    Passphrase(SecretString),
}

impl Key {
    /// A public key, `age1…`, which only encrypts. Anything else is `invalid`.
    #[allow(deprecated, reason = "X25519 keys are what `age-keygen` makes")]
    pub fn recipient(text: &str) -> Result<Key> {
        let text = text.trim();
        if let Ok(classic) = text.parse::<age::x25519::Recipient>() {
            return Ok(Key(Secret::Recipient(Arc::new(classic))));
        }
        // The text is not quoted, since it may be the private key.
        let recipient = text.parse::<age::pq::Recipient>().map_err(|_| {
            invalid("the recipient is not an age public key")
                .with_hint("use the `age1…` line that `age-keygen -y KEYFILE` prints")
        })?;
        Ok(Key(Secret::Recipient(Arc::new(recipient))))
    }

    /// Private keys, as `age-keygen` writes them, which only decrypt. Anything else is `invalid`.
    pub fn identity(text: &str) -> Result<Key> {
        // age takes no stray space, which a key gets easily in a password manager or a mail.
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
        let text = SecretString::from(Vec::from_iter(lines).join("\n"));
        match identities(&text).is_empty() {
            false => Ok(Key(Secret::Identities(text))),
            true => Err(invalid("this is not an age private key").with_hint(
                "use the file that `age-keygen` wrote, with its `AGE-SECRET-KEY-` line",
            )),
        }
    }

    /// As [`Key::identity`], from a file. One that is missing is `not_found`.
    pub fn identity_file(path: impl AsRef<Path>) -> Result<Key> {
        let path = path.as_ref();
        Key::identity(read_key_file(path)?.expose_secret()).map_err(|error| error.with_path(path))
    }

    /// A passphrase, which encrypts and decrypts. An empty one is `invalid`.
    pub fn passphrase(text: &str) -> Result<Key> {
        if text.trim().is_empty() {
            return Err(invalid("the passphrase is empty").with_hint("use several random words"));
        }
        Ok(Key(Secret::Passphrase(text.into())))
    }

    /// As [`Key::passphrase`], from a file's first line. One that is missing is `not_found`.
    pub fn passphrase_file(path: impl AsRef<Path>) -> Result<Key> {
        let (path, text) = (path.as_ref(), read_key_file(path.as_ref())?);
        let mut lines = text.expose_secret().trim_start_matches('\u{feff}').lines();
        let key = Key::passphrase(lines.next().unwrap_or_default());
        // Dropping the other lines would encrypt with less than the user believes.
        match lines.any(|line| !line.trim().is_empty()) {
            true => Err(invalid("the passphrase has more than one line").with_hint("join them")),
            false => key,
        }
        .map_err(|error| error.with_path(path))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").finish_non_exhaustive()
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::Invalid, message)
}

fn read_key_file(path: &Path) -> Result<SecretString> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_KEY_FILE_BYTES).read_to_end(&mut bytes));
    read.map_err(|cause| match cause.kind() {
        std::io::ErrorKind::NotFound => Error::new(Code::NotFound, "there is no such key file")
            .with_path(path)
            .with_hint("check the path"),
        _ => Error::io("read the key", path, cause),
    })?;
    // Windows PowerShell's `>` writes UTF-16.
    let text = decode_text(&bytes).ok().filter(|_| (bytes.len() as u64) < MAX_KEY_FILE_BYTES);
    text.map(|text| text.into_owned().into()).ok_or_else(|| {
        invalid("a key file is a little UTF-8 text")
            .with_path(path)
            .with_hint("check the path, or save the file as UTF-8")
    })
}

fn identities(text: &SecretString) -> Vec<Box<dyn age::Identity + Send + Sync>> {
    let file = age::IdentityFile::from_buffer(text.expose_secret().as_bytes());
    file.ok().and_then(|file| file.into_identities().ok()).unwrap_or_default()
}

/// `None` without keys. Keys that cannot encrypt are an error, never a backup in the clear.
pub(crate) fn encryptor(keys: &[Key]) -> Result<Option<Encryptor>> {
    if keys.is_empty() {
        return Ok(None);
    }
    let mut recipients: Vec<Arc<dyn age::Recipient>> = Vec::new();
    for Key(secret) in keys {
        match secret {
            Secret::Recipient(recipient) => recipients.push(recipient.clone()),
            Secret::Passphrase(passphrase) => {
                let mut recipient = scrypt::Recipient::new(passphrase.clone());
                recipient.set_work_factor(WORK_FACTOR);
                recipients.push(Arc::new(recipient));
            }
            Secret::Identities(_) => {}
        }
    }
    if recipients.len() > MAX_RECIPIENTS {
        return Err(invalid(format!("a backup can have at most {MAX_RECIPIENTS} recipients"))
            .with_hint("give fewer"));
    }
    let encryptor = Encryptor::with_recipients(recipients.iter().map(|recipient| &**recipient));
    encryptor.map(Some).map_err(|_| {
        invalid("these keys cannot encrypt a backup")
            .with_hint("give one passphrase, or public keys of one kind")
    })
}

/// As [`encryptor`], so that this same key decrypts. A public key is `invalid`.
pub(crate) fn encryptor_for_own_use(key: &Key) -> Result<Encryptor> {
    let refusal = || {
        invalid("this key cannot both encrypt and decrypt")
            .with_hint("give a passphrase, or private keys of one kind")
    };
    match &key.0 {
        Secret::Passphrase(_) => encryptor(std::slice::from_ref(key))?.ok_or_else(refusal),
        Secret::Recipient(_) => Err(refusal()),
        Secret::Identities(text) => {
            let file = age::IdentityFile::from_buffer(text.expose_secret().as_bytes());
            let all = file.ok().and_then(|file| file.to_recipients().ok()).unwrap_or_default();
            let recipients = all.iter().take(MAX_RECIPIENTS).map(|it| &**it as &dyn age::Recipient);
            Encryptor::with_recipients(recipients).map_err(|_| refusal())
        }
    }
}

pub(crate) fn can_decrypt(keys: &[Key]) -> bool {
    keys.iter().any(|key| !matches!(key.0, Secret::Recipient(_)))
}

/// Reads an encrypted file's header.
pub(crate) fn decryptor<R: BufRead>(source: R, location: &str) -> Result<Decryptor<Rejoined<R>>> {
    let (mut header, mut source) = (Vec::new(), source.take(MAX_HEADER_BYTES));
    for _ in 0..MAX_HEADER_LINES {
        let start = header.len();
        source.read_until(b'\n', &mut header).map_err(|cause| unreadable(cause, location))?;
        if header[start..].starts_with(b"---") {
            return Decryptor::new_buffered(Cursor::new(header).chain(source.into_inner()))
                .map_err(|cause| refusal(cause, "backup", location, false));
        }
    }
    Err(refusal(DecryptError::InvalidHeader, "backup", location, false))
}

/// `subject` is what the messages call the encrypted thing.
pub(crate) fn decrypt<R: BufRead>(
    source: R,
    keys: &[Key],
    subject: &str,
    location: &str,
) -> Result<StreamReader<Rejoined<R>>> {
    let decryptor = decryptor(source, location)?;
    let by_passphrase = decryptor.is_scrypt();
    let mut fitting: Vec<Box<dyn age::Identity + Send + Sync>> = Vec::new();
    for Key(secret) in keys {
        match secret {
            Secret::Identities(text) if !by_passphrase => fitting.extend(identities(text)),
            Secret::Passphrase(passphrase) if by_passphrase => {
                let mut identity = scrypt::Identity::new(passphrase.clone());
                identity.set_max_work_factor(MAX_WORK_FACTOR);
                fitting.push(Box::new(identity));
            }
            _ => {}
        }
    }
    if fitting.is_empty() {
        return Err(needs_key(by_passphrase, subject, location));
    }
    (decryptor.decrypt(fitting.iter().map(|identity| &**identity as &dyn age::Identity)))
        .map_err(|cause| refusal(cause, subject, location, by_passphrase))
}

pub(crate) fn needs_key(by_passphrase: bool, subject: &str, location: &str) -> Error {
    let (how, hint) = match by_passphrase {
        true => ("with a passphrase", "give it with --passphrase-file"),
        false => ("to a key", "give the private key with --identity"),
    };
    invalid(format!("the {subject} is encrypted {how}")).with_path(location).with_hint(hint)
}

fn refusal(cause: DecryptError, subject: &str, location: &str, by_passphrase: bool) -> Error {
    match cause {
        DecryptError::Io(cause) => unreadable(cause, location),
        DecryptError::NoMatchingKeys | DecryptError::DecryptionFailed => {
            let what = if by_passphrase { "passphrase" } else { "key" };
            invalid(format!("the {what} does not open this {subject}"))
                .with_path(location)
                .with_hint(format!("use the {what} that it was encrypted with"))
        }
        DecryptError::ExcessiveWork { .. } => Error::new(
            Code::TooLarge,
            format!("the {subject}'s passphrase takes too much memory to hash"),
        )
        .with_path(location)
        .with_hint("decrypt it with the program that encrypted it"),
        _ => damaged("its encryption header is not valid", location),
    }
}
