//! What some tests need of the machine: other programs, and mounts.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

/// Records, for `cargo xtask test`, that the running test could not be done.
pub fn skip(reason: &str) {
    let line = format!("{}: {reason}\n", std::thread::current().name().unwrap_or_default());
    eprint!("skipped {line}");
    if let Some(path) = std::env::var_os("STATEKEEP_SKIPS") {
        let mut skips = OpenOptions::new().append(true).create(true).open(path).unwrap();
        skips.write_all(line.as_bytes()).unwrap();
    }
}

/// Whether one of these programs is not installed, which is then recorded as a skip.
pub fn lacks(programs: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_missing = |it: &&&str| !std::env::split_paths(&path).any(|dir| dir.join(it).is_file());
    let missing = programs.iter().find(is_missing);
    missing.inspect(|it| skip(&format!("{it} is not installed; run .ci/setup"))).is_some()
}

pub struct Mount(pub PathBuf);

impl Mount {
    pub fn new(point: PathBuf, filesystem: &str, options: &str) -> Option<Mount> {
        fs::create_dir_all(&point).unwrap();
        let mut mount = Command::new("mount");
        mount.args(["-t", filesystem, "-o", options, filesystem]).arg(&point);
        if mount.output().is_ok_and(|output| output.status.success()) {
            return Some(Mount(point));
        }
        skip(&format!("mounting {filesystem} needs root"));
        None
    }

    /// An image of 24 MiB, formatted by `mkfs` and mounted by `mount`, which both take its path next.
    pub fn image(point: PathBuf, mkfs: &[&str], mount: &[&str]) -> Option<Mount> {
        if lacks(&[mkfs[0], mount[0]]) {
            return None;
        }
        let image = point.with_extension("img");
        fs::create_dir_all(&point).unwrap();
        fs::File::create(&image).unwrap().set_len(24 << 20).unwrap();
        let made = Command::new(mkfs[0]).args(&mkfs[1..]).arg(&image).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        if Command::new(mount[0])
            .args(&mount[1..])
            .args([&image, &point])
            .output()
            .unwrap()
            .status
            .success()
        {
            return Some(Mount(point));
        }
        skip("mounting an image needs root");
        None
    }

    /// A filesystem in memory, with so much room.
    pub fn small_disk(point: PathBuf, size: &str) -> Option<Mount> {
        Mount::new(point, "tmpfs", &format!("size={size}"))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// The statekeep command, run by another program that takes a command line.
pub fn under(wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args()).env_clear();
    wrapped.envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))));
    wrapped.current_dir(command.get_current_dir().unwrap());
    wrapped
}
