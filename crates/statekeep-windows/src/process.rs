//! Other processes, and the console that this one shares with its children.

use std::io::{self, ErrorKind};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use crate::check;

/// Whether a process has this id, and has not ended.
pub fn is_running(pid: u32) -> bool {
    // SAFETY: the call takes no pointer.
    let process = unsafe { OpenProcess(PROCESS_SYNCHRONIZE, 0, pid) };
    if process.is_null() {
        return io::Error::last_os_error().kind() == ErrorKind::PermissionDenied;
    }
    // SAFETY: the handle is new, and nothing else closes it.
    let process = unsafe { OwnedHandle::from_raw_handle(process) };
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_TIMEOUT }
}

/// Lets this process live through Ctrl-C and Ctrl-Break, which its children still receive.
pub fn outlast_interrupts() -> io::Result<()> {
    extern "system" fn is_handled(event: u32) -> i32 {
        matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT).into()
    }
    // SAFETY: the handler lives as long as the program, and touches nothing.
    check(unsafe { SetConsoleCtrlHandler(Some(is_handled), 1) })
}
