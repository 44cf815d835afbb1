//! A scratch installation of Wine, which sees no home directory.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::Outcome;
use crate::run::{command, succeed};

pub const COMPILER: &str = "x86_64-w64-mingw32-gcc";

/// Rust's standard library gets random bytes from a library that Wine 8 lacks.
const PROCESS_PRNG: &str = "
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}
";

/// Dropping it ends every program that runs in it.
pub struct Wine {
    prefix: TempDir,
}

impl Wine {
    pub fn start() -> Outcome<Wine> {
        let wine = Wine { prefix: TempDir::new()? };
        // Wine's own services would otherwise start with each program, and hold on to its pipes.
        for line in [["wineserver", "--persistent"], ["wineboot", "--init"]] {
            let mut service = wine.command(line[0]);
            succeed(service.arg(line[1]).stdout(Stdio::null()).stderr(Stdio::null()))?;
        }
        let library = wine.prefix.path().join("drive_c/windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            let source = wine.prefix.path().join("prng.c");
            fs::write(&source, PROCESS_PRNG)?;
            succeed(command(COMPILER).arg("-shared").arg(source).arg("-o").arg(library))?;
        }
        Ok(wine)
    }

    /// The words that run a Windows program, as cargo's `runner` takes them.
    pub fn runner(&self) -> Value {
        ["env".to_owned()].into_iter().chain(self.settings()).chain(["wine".to_owned()]).collect()
    }

    pub fn run(&self, program: &Path) -> Command {
        let mut wine = self.command("wine");
        wine.arg(program);
        wine
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut env = command("env");
        env.args(self.settings()).arg(program);
        env
    }

    /// Arguments for `env`.
    fn settings(&self) -> [String; 6] {
        [
            "--unset=HOME",
            "--unset=DISPLAY",
            &format!("WINEPREFIX={}", self.prefix.path().display()),
            "WINEDEBUG=-all",
            // Wine would offer to download .NET and a browser, and ask its drivers about each file.
            "WINEDLLOVERRIDES=mscoree=;mshtml=;winedevice.exe=",
            "LC_ALL=C.UTF-8",
        ]
        .map(str::to_owned)
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        // Each prefix has a server of its own.
        for option in ["--kill", "--wait"] {
            let _ = self.command("wineserver").arg(option).status();
        }
    }
}
