//! Locks that end with their process, and that any thread can release.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_ALREADY_EXISTS, ERROR_LOCK_VIOLATION, SetLastError,
};
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::OVERLAPPED;
use windows_sys::Win32::System::Threading::CreateEventW;

use crate::{check, wide};

/// The upper half of the locked byte's offset. Nobody else can read a locked byte, so it lies far
/// beyond any content. It is within the range that [`File::lock`] takes.
const FAR: u32 = 1 << 30;

/// Locks a file without hindering its reads and writes. False if another handle has the lock.
///
/// The file must not be open for overlapped I/O.
pub fn try_lock_byte(file: &File, is_exclusive: bool) -> io::Result<bool> {
    let flags = LOCKFILE_FAIL_IMMEDIATELY | if is_exclusive { LOCKFILE_EXCLUSIVE_LOCK } else { 0 };
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = FAR;
    // SAFETY: the handle is open. The call does not wait, so it is done with `place` on return.
    match check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) }) {
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(false),
        locked => locked.map(|()| true),
    }
}

/// Undoes one [`try_lock_byte`].
pub fn unlock_byte(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open.
    check(unsafe { UnlockFile(file.as_raw_handle(), 0, FAR, 1, 0) })
}

/// A lock that all users and sessions of the machine share, and that needs no file.
///
/// It is an event, which exists for as long as someone has it open. Whoever creates it holds the
/// lock. A mutex would belong to one thread.
#[derive(Debug)]
pub struct NamedLock {
    _event: OwnedHandle,
}

impl NamedLock {
    /// `None` if the lock is held, or in the instant in which another process is trying for it.
    pub fn try_acquire(name: &str) -> io::Result<Option<NamedLock>> {
        let name = wide(format!(r"Global\{name}"))?;
        // SAFETY: the name ends with a NUL, and the attributes are optional.
        let event = unsafe {
            SetLastError(0);
            CreateEventW(null(), 0, 0, name.as_ptr())
        };
        let error = io::Error::last_os_error();
        let is = |code: u32| error.raw_os_error() == Some(code as i32);
        if event.is_null() {
            // Another user's event is closed to us.
            return if is(ERROR_ACCESS_DENIED) { Ok(None) } else { Err(error) };
        }
        // SAFETY: the handle is new, and nothing else closes it.
        let lock = NamedLock { _event: unsafe { OwnedHandle::from_raw_handle(event) } };
        Ok((!is(ERROR_ALREADY_EXISTS)).then_some(lock))
    }
}
