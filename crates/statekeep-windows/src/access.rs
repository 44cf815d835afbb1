//! Access lists, as text in the Security Descriptor Definition Language (SDDL).

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{
    GENERIC_READ, GENERIC_WRITE, HANDLE, INVALID_HANDLE_VALUE, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_FILE_OBJECT, SetSecurityInfo,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetSecurityDescriptorDacl, GetTokenInformation,
    PROTECTED_DACL_SECURITY_INFORMATION, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
    UNPROTECTED_DACL_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateFileW, FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_DELETE, FILE_SHARE_READ,
    FILE_SHARE_WRITE, READ_CONTROL, ReOpenFile, WRITE_DAC,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use crate::{check, wide, wide_path};

const SHARE_ALL: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Creates a file that only this user, the system and administrators can open, whatever its folder
/// allows. Fails with `AlreadyExists` rather than replace anything.
pub fn create_private(path: &Path) -> io::Result<File> {
    let list = format!("D:P(A;;FA;;;{})(A;;FA;;;SY)(A;;FA;;;BA)", current_user()?);
    let (descriptor, path) = (parse(&list)?, wide_path(path)?);
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    };
    // Without this flag, a symlink that has no target would be followed.
    let (rights, flags) = (GENERIC_READ | GENERIC_WRITE, FILE_FLAG_OPEN_REPARSE_POINT);
    // SAFETY: the path ends with a NUL, the descriptor outlives the call, and the handle is new.
    unsafe {
        own(CreateFileW(
            path.as_ptr(),
            rights,
            SHARE_ALL,
            &attributes,
            CREATE_NEW,
            flags,
            null_mut(),
        ))
    }
}

/// Who may do what with a file, which must be open with the right to read that.
pub fn access_list(file: &File) -> io::Result<String> {
    let (mut descriptor, mut text) = (Local(null_mut()), Local(null_mut()));
    // SAFETY: the handle is open, and the results that are null are optional.
    status(unsafe {
        GetSecurityInfo(
            file.as_raw_handle(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION,
            null_mut(),
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor.0,
        )
    })?;
    // SAFETY: the descriptor is the system's own, and on success `text` ends with a NUL.
    unsafe {
        check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
            descriptor.0,
            SDDL_REVISION_1,
            DACL_SECURITY_INFORMATION,
            &mut text.0,
            null_mut(),
        ))?;
        Ok(text.read())
    }
}

/// Gives a file a list from [`access_list`]. It inherits its folder's only if that list did.
pub fn set_access_list(file: &File, list: &str) -> io::Result<()> {
    let descriptor = parse(list)?;
    let (mut is_present, mut entries, mut is_default) = (0, null_mut(), 0);
    // SAFETY: the descriptor is the system's own. `entries` then points into it.
    check(unsafe {
        GetSecurityDescriptorDacl(descriptor.0, &mut is_present, &mut entries, &mut is_default)
    })?;
    let is_inherited = |entry: &str| entry.split(';').nth(1).is_some_and(|it| it.contains("ID"));
    let inheritance = match !list.starts_with("D:P") && list.split('(').any(is_inherited) {
        true => UNPROTECTED_DACL_SECURITY_INFORMATION,
        false => PROTECTED_DACL_SECURITY_INFORMATION,
    };
    // SAFETY: the old handle is open, and the other is new.
    let file =
        unsafe { own(ReOpenFile(file.as_raw_handle(), READ_CONTROL | WRITE_DAC, SHARE_ALL, 0)) }?;
    let (handle, parts) = (file.as_raw_handle(), DACL_SECURITY_INFORMATION | inheritance);
    // SAFETY: the handle is open, the descriptor outlives the call, and the rest is optional.
    status(unsafe {
        SetSecurityInfo(handle, SE_FILE_OBJECT, parts, null_mut(), null_mut(), entries, null_mut())
    })
}

fn parse(list: &str) -> io::Result<Local<c_void>> {
    let (list, mut descriptor) = (wide(list)?, Local(null_mut()));
    // SAFETY: the text ends with a NUL, and the size is optional.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            list.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    Ok(descriptor)
}

/// The security identifier of the user that this process runs as.
fn current_user() -> io::Result<String> {
    let mut token = null_mut();
    // SAFETY: on success the handle is new, and nothing else closes it.
    let token = unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        OwnedHandle::from_raw_handle(token)
    };
    // The identifier, of at most 68 bytes, follows the structure.
    let (mut buffer, mut used, mut text) = ([TOKEN_USER::default(); 16], 0, Local(null_mut()));
    let (size, user) = (size_of_val(&buffer) as u32, buffer.as_mut_ptr());
    // SAFETY: the buffer has that size and outlives both calls. On success `text` ends with a NUL.
    unsafe {
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, user.cast(), size, &mut used))?;
        check(ConvertSidToStringSidW((*user).User.Sid, &mut text.0))?;
        Ok(text.read())
    }
}

fn status(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code as i32)) }
}

/// # Safety
///
/// `handle` must be what a call that opens a file has just returned.
unsafe fn own(handle: HANDLE) -> io::Result<File> {
    check((handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: the handle is new, and nothing else closes it.
    Ok(unsafe { File::from_raw_handle(handle) })
}

/// Memory that a call has allocated for its caller to free, or null.
struct Local<T>(*mut T);

impl Local<u16> {
    /// # Safety
    ///
    /// It must hold text that ends with a NUL.
    unsafe fn read(&self) -> String {
        // SAFETY: no unit after the NUL is read.
        let units = (0..).map(|at| unsafe { *self.0.add(at) }).take_while(|unit| *unit != 0);
        String::from_utf16_lossy(&units.collect::<Vec<_>>())
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        // SAFETY: the memory came from `LocalAlloc`, and null is ignored.
        unsafe { LocalFree(self.0.cast()) };
    }
}
