//! A scratch filesystem on a loop device of our own, whose power can be cut.
//!
//! A cut loses the page cache and the filesystem's uncommitted journal. It does not lose, tear or
//! reorder writes that reached the device; only the simulation does that.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::ioctl::{Opcode, Setter, ioctl, opcode};
use tempfile::TempDir;

use crate::Outcome;
use crate::run::{command, is_installed, output};

/// The least that xfs accepts.
const IMAGE_BYTES: u64 = 320 << 20;

#[derive(Clone, Copy)]
pub struct Filesystem {
    pub name: &'static str,
    kind: &'static str,
    format_options: &'static [&'static str],
    mount_options: &'static str,
}

impl Filesystem {
    /// With a long commit interval, nothing becomes durable by luck.
    pub const EXT4: Filesystem = Filesystem {
        name: "ext4",
        kind: "ext4",
        format_options: &["-b4096", "-Elazy_itable_init=0,lazy_journal_init=0"],
        mount_options: "commit=300",
    };
    /// The least protection that ext4 offers: lengths and renames do not wait for data.
    const EXT4_WRITEBACK: Filesystem = Filesystem {
        name: "ext4 (data=writeback)",
        mount_options: "commit=300,data=writeback,noauto_da_alloc",
        ..Filesystem::EXT4
    };
    pub const XFS: Filesystem =
        Filesystem { name: "xfs", kind: "xfs", format_options: &[], mount_options: "defaults" };
    pub const BTRFS: Filesystem = Filesystem {
        name: "btrfs",
        kind: "btrfs",
        format_options: &[],
        mount_options: "commit=300",
    };
    /// Those whose power any kernel can cut.
    pub const COMMON: [Filesystem; 3] = [Self::EXT4, Self::EXT4_WRITEBACK, Self::XFS];

    /// Why this machine cannot make one, if it cannot.
    pub fn obstacle(self) -> Option<String> {
        if !rustix::process::geteuid().is_root() || !Path::new("/dev/loop-control").exists() {
            return Some("loop devices need root".to_owned());
        }
        let programs = ["losetup".to_owned(), format!("mkfs.{}", self.kind)];
        let missing = programs.into_iter().find(|program| !is_installed(program))?;
        Some(format!("{missing} is not installed; run .ci/setup"))
    }

    /// Why this machine cannot cut its power, if it cannot. Only recent kernels can stop btrfs.
    pub fn obstacle_to_cuts(self) -> Option<String> {
        Rig::new(self).and_then(|rig| rig.cut_power()).err().map(|error| error.to_string())
    }
}

pub struct Rig {
    filesystem: Filesystem,
    image: PathBuf,
    pub mount_point: PathBuf,
    device: Option<String>,
    is_mounted: bool,
    _scratch: TempDir,
}

impl Rig {
    pub fn new(filesystem: Filesystem) -> Outcome<Rig> {
        Rig::of_size(filesystem, IMAGE_BYTES)
    }

    pub fn of_size(filesystem: Filesystem, bytes: u64) -> Outcome<Rig> {
        if let Some(obstacle) = filesystem.obstacle() {
            return Err(obstacle.into());
        }
        let scratch = tempfile::tempdir()?;
        let dir = scratch.path().canonicalize()?;
        let (image, mount_point) = (dir.join("image"), dir.join("mount"));
        fs::create_dir(&mount_point)?;
        File::create_new(&image)?.set_len(bytes)?;
        let mut format = command(format!("mkfs.{}", filesystem.kind));
        output(format.arg("-q").args(filesystem.format_options).arg(&image))?;
        let mut rig = Rig {
            filesystem,
            image,
            mount_point,
            device: None,
            is_mounted: false,
            _scratch: scratch,
        };
        rig.attach()?;
        Ok(rig)
    }

    /// Stops the filesystem dead. End its users, then call [`Rig::restart`].
    #[allow(unsafe_code, reason = "there is no safe wrapper for this ioctl")]
    pub fn cut_power(&self) -> Outcome {
        const FS_IOC_SHUTDOWN: Opcode = opcode::read::<u32>(b'X', 125);
        const WITHOUT_LOG_FLUSH: u32 = 2;
        let directory = File::open(&self.mount_point)?;
        self.check_is_ours(&directory)?;
        // SAFETY: this request reads one `u32` of flags, and writes nothing.
        Ok(unsafe { ioctl(&directory, Setter::<FS_IOC_SHUTDOWN, u32>::new(WITHOUT_LOG_FLUSH)) }?)
    }

    /// On any other descriptor, that ioctl would stop one of the machine's own filesystems.
    fn check_is_ours(&self, directory: &File) -> Outcome {
        let device = self.device.as_deref().filter(|_| self.is_mounted).ok_or("not mounted")?;
        let found = directory.metadata()?.dev();
        // The files of btrfs have a device number of their own, so the mount table must tell.
        let is_on_device = if self.filesystem.kind == "btrfs" {
            let options = ["--noheadings", "--output", "SOURCE", "--mountpoint"];
            output(command("findmnt").args(options).arg(&self.mount_point))? == device
                && found == fs::metadata(&self.mount_point)?.dev()
                && found != fs::metadata(&self.image)?.dev()
        } else {
            found == fs::metadata(device)?.rdev()
        };
        if found == fs::metadata("/")?.dev() || !is_on_device {
            return Err("refusing to cut: the folder is not on our loop device".into());
        }
        let name = device.trim_start_matches("/dev/");
        let backing = fs::read_to_string(format!("/sys/block/{name}/loop/backing_file"))?;
        if Path::new(backing.trim()) != self.image {
            return Err("refusing to cut: the loop device is not backed by our image".into());
        }
        Ok(())
    }

    pub fn restart(&mut self) -> Outcome {
        self.detach()?;
        self.attach()
    }

    fn attach(&mut self) -> Outcome {
        let device = output(command("losetup").args(["--find", "--show"]).arg(&self.image))?;
        let device = self.device.insert(device);
        let Filesystem { kind, mount_options, .. } = self.filesystem;
        let options = ["-t", kind, "-o", mount_options, device];
        output(command("mount").args(options).arg(&self.mount_point))?;
        self.is_mounted = true;
        Ok(())
    }

    fn detach(&mut self) -> Outcome {
        if self.is_mounted {
            output(command("umount").arg(&self.mount_point))?;
            self.is_mounted = false;
        }
        if let Some(device) = self.device.take() {
            output(command("losetup").args(["--detach", &device]))?;
        }
        Ok(())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if let Err(error) = self.detach() {
            eprintln!("could not take down {}: {error}", self.mount_point.display());
        }
    }
}
