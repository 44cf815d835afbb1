//! Compressing and encrypting an object: zstd, then XChaCha20-Poly1305 under the data key.

use std::io::{self, BufWriter, Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chacha20poly1305::aead::{AeadInOut, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use statekeep::{Code, Error, Result};

use crate::key::{self, Key};

const NONCE_BYTES: usize = 24;
const LEVEL: i32 = 3;
/// 8 MiB: more than any level up to 19 uses.
const MAX_WINDOW_LOG: u32 = 23;

/// Drawn once for a remote. The user's passphrase or identity only wraps it.
#[derive(Clone)]
pub(crate) struct DataKey([u8; 32]);

impl DataKey {
    pub fn generate() -> Result<DataKey> {
        random().map(DataKey)
    }

    pub fn encode(&self) -> String {
        BASE64_STANDARD.encode(self.0)
    }

    pub fn decode(text: &str) -> Option<DataKey> {
        BASE64_STANDARD.decode(text).ok()?.try_into().ok().map(DataKey)
    }

    /// An age file that `key` opens, in Base64.
    pub fn wrap(&self, key: &Key) -> Result<String> {
        let encryptor = key::encryptor_for_own_use(key)?;
        let wrapped = encryptor.wrap_output(Vec::new()).and_then(|mut writer| {
            writer.write_all(&self.0)?;
            writer.finish()
        });
        wrapped.map(|file| BASE64_STANDARD.encode(file)).map_err(failed)
    }

    /// Whether a passphrase wraps it, or `None` if the text is no age file.
    pub fn takes_passphrase(wrapped: &str) -> Option<bool> {
        let file = BASE64_STANDARD.decode(wrapped).ok()?;
        Some(key::decryptor(&file[..], "").ok()?.is_scrypt())
    }

    /// `None` if the text is damaged. A key that does not fit is `invalid`.
    pub fn unwrap(wrapped: &str, key: &Key, location: &str) -> Result<Option<DataKey>> {
        let Ok(file) = BASE64_STANDARD.decode(wrapped) else { return Ok(None) };
        let mut reader =
            match key::decrypt(&file[..], std::slice::from_ref(key), "remote", location) {
                Err(error) if error.code() == Code::Damaged => return Ok(None),
                reader => reader?,
            };
        let mut bytes = Vec::new();
        Ok(reader.read_to_end(&mut bytes).ok().and_then(|_| bytes.try_into().ok()).map(DataKey))
    }
}

/// Seals and opens the objects of one remote.
#[derive(Clone)]
pub(crate) struct Seal {
    remote: String,
    cipher: Option<XChaCha20Poly1305>,
}

impl Seal {
    pub fn new(remote: &str, key: Option<&DataKey>) -> Seal {
        Seal {
            remote: remote.to_owned(),
            cipher: key.map(|key| XChaCha20Poly1305::new(&key.0.into())),
        }
    }

    /// An object cannot be passed off under another name, or as another remote's.
    fn associated_data(&self, name: &str) -> String {
        format!("{}/{name}", self.remote)
    }

    /// Encrypts what [`compress`] gave.
    pub fn close(&self, name: &str, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let Some(cipher) = &self.cipher else { return Ok(bytes) };
        let nonce: [u8; NONCE_BYTES] = random()?;
        bytes.reserve_exact(16 + NONCE_BYTES);
        (cipher.encrypt_in_place(&nonce.into(), self.associated_data(name).as_bytes(), &mut bytes))
            .map_err(|_| failed(io::ErrorKind::InvalidInput.into()))?;
        bytes.extend(nonce);
        Ok(bytes)
    }

    /// `None` if the object is not one that was sealed under this name, or is past the limit.
    pub fn open(&self, name: &str, mut bytes: Vec<u8>, limit: u64) -> Option<Vec<u8>> {
        if let Some(cipher) = &self.cipher {
            let nonce = bytes.split_off(bytes.len().checked_sub(NONCE_BYTES)?);
            let (nonce, associated) =
                (XNonce::try_from(&nonce[..]).ok()?, self.associated_data(name));
            cipher.decrypt_in_place(&nonce, associated.as_bytes(), &mut bytes).ok()?;
        }
        decompress(&bytes, limit)
    }
}

/// One zstd frame with a checksum, of all that `write` writes, and how many bytes that was.
pub(crate) fn compress(
    len: Option<usize>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(Vec<u8>, u64)> {
    let frame = || {
        let mut encoder = zstd::Encoder::new(Vec::new(), LEVEL)?;
        encoder.include_checksum(true)?;
        // With the length, zstd sets up only as much memory as a small object needs.
        encoder.set_pledged_src_size(len.map(|len| len as u64))?;
        let mut buffered = BufWriter::new(Counted(encoder, 0));
        write(&mut buffered)?;
        let Counted(encoder, count) = buffered.into_inner()?;
        Ok((encoder.finish()?, count))
    };
    frame().map_err(failed)
}

fn decompress(frame: &[u8], limit: u64) -> Option<Vec<u8>> {
    let mut decoder = zstd::Decoder::with_buffer(frame).ok()?;
    decoder.window_log_max(MAX_WINDOW_LOG).ok()?;
    let stated = zstd::zstd_safe::get_frame_content_size(frame).ok()?.unwrap_or(0);
    let mut bytes = Vec::with_capacity(stated.min(super::MAX_PACK_BYTES) as usize + 1);
    decoder.take(limit + 1).read_to_end(&mut bytes).ok().filter(|len| *len as u64 <= limit)?;
    Some(bytes)
}

struct Counted<W>(W, u64);

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|count| self.1 += *count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map(|()| bytes)
        .map_err(|cause| failed(io::Error::other(cause.to_string())))
}

fn failed(cause: io::Error) -> Error {
    Error::new(Code::Io, format!("cannot seal an object: {cause}"))
        .with_hint("check the machine's free memory, then try again")
}
