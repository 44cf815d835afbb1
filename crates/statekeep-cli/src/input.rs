//! A FILE argument, which is stdin when it is absent or `-`.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::path::{Path, PathBuf};

use statekeep::{Code, Error, Result};

pub struct Input {
    reader: Box<dyn Read + Send>,
    /// `None` for stdin.
    path: Option<PathBuf>,
    /// Known ahead for a regular file.
    len: Option<u64>,
}

impl Input {
    /// A missing file is `not_found`.
    pub fn open(file: Option<&Path>) -> Result<Input> {
        let Some(path) = file.filter(|path| *path != "-") else {
            return Ok(Input { reader: Box::new(io::stdin()), path: None, len: None });
        };
        let file = File::open(path).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::new(Code::NotFound, "there is no such file")
                .with_path(path)
                .with_hint("check the path, or give `-` to read stdin"),
            _ => Error::io("open", path, cause),
        })?;
        let len = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Ok(Input { reader: Box::new(file), path: Some(path.to_owned()), len })
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Whether a person would have to type it.
    pub fn is_terminal(&self) -> bool {
        self.path.is_none() && io::stdin().is_terminal()
    }

    /// All of it. Past `limit` bytes it is `too_large`, before any more is held in memory.
    pub fn bytes(&mut self, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let known_len = self.len.unwrap_or(0);
        if known_len <= limit {
            bytes.reserve_exact(known_len as usize);
            (self.reader.by_ref().take(limit.saturating_add(1)).read_to_end(&mut bytes)).map_err(
                |cause| Error::io("read", self.path().unwrap_or(Path::new("stdin")), cause),
            )?;
        }
        if known_len.max(bytes.len() as u64) > limit {
            let message = format!("the input is larger than {} MiB", limit >> 20);
            let error = Error::new(Code::TooLarge, message);
            return Err(
                self.place(error.with_hint("check that it is the right input, or split it"))
            );
        }
        Ok(bytes)
    }

    /// All of it as text, without a BOM. It is UTF-8, or UTF-16 with a BOM, or else `invalid`.
    pub fn text(&mut self, limit: u64) -> Result<String> {
        let bytes = self.bytes(limit)?;
        statekeep::internal::decode_text(&bytes).map(String::from).map_err(|fault| {
            let error = Error::new(Code::Invalid, "the input is not UTF-8");
            let error = fault.line().into_iter().fold(error, Error::with_line);
            self.place(error.with_hint("save it as UTF-8"))
        })
    }

    /// Names this input's file in an error that names none.
    pub fn place(&self, error: Error) -> Error {
        match self.path() {
            Some(path) if error.path().is_none() => error.with_path(path),
            _ => error,
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}
