//! Telling files apart, renaming them and removing them.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{NTSTATUS, STATUS_DELETE_PENDING};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_READONLY, FILE_BASIC_INFO,
    FILE_DISPOSITION_FLAG_DELETE, FILE_DISPOSITION_FLAG_IGNORE_READONLY_ATTRIBUTE,
    FILE_DISPOSITION_FLAG_POSIX_SEMANTICS, FILE_DISPOSITION_INFO_EX, FILE_ID_INFO,
    FILE_INFO_BY_HANDLE_CLASS, FILE_STANDARD_INFO, FileBasicInfo, FileDispositionInfoEx,
    FileIdInfo, FileNameInfo, FileStandardInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx, GetVolumeInformationByHandleW, MoveFileExW,
    SetFileInformationByHandle,
};

use crate::{check, wide_path};

/// What is known of an open file. Times count 100 ns since 1601.
#[derive(Clone, Copy, Debug)]
pub struct FileInfo {
    /// The volume's serial number.
    pub volume: u64,
    /// The file's id on its volume, if the filesystem has ids. Only ReFS uses more than 64 bits.
    pub id: Option<u128>,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// Whether it has the read-only attribute.
    pub is_read_only: bool,
    /// Its length in bytes.
    pub len: u64,
    /// How many names it has.
    pub links: u32,
    /// When its bytes last changed.
    pub modified: i64,
    /// When anything about it last changed. It is 0 on FAT.
    pub changed: i64,
}

/// Describes a file or folder, which may be open with no right but to read its attributes.
pub fn file_info(file: &File) -> io::Result<FileInfo> {
    // SAFETY: each class is asked for with its own structure.
    let (basic, standard, long_id) = unsafe {
        (
            query::<FILE_BASIC_INFO>(file, FileBasicInfo)?,
            query::<FILE_STANDARD_INFO>(file, FileStandardInfo)?,
            query::<FILE_ID_INFO>(file, FileIdInfo),
        )
    };
    let (volume, id) = match long_id {
        Ok(it) => (it.VolumeSerialNumber, u128::from_le_bytes(it.FileId.Identifier)),
        Err(_) => short_id(file)?,
    };
    Ok(FileInfo {
        volume,
        id: Some(id).filter(|id| ![0, u64::MAX.into(), u128::MAX].contains(id)),
        is_folder: standard.Directory,
        is_read_only: basic.FileAttributes & FILE_ATTRIBUTE_READONLY != 0,
        len: standard.EndOfFile as u64,
        links: standard.NumberOfLinks,
        modified: basic.LastWriteTime,
        changed: basic.ChangeTime,
    })
}

/// The volume and the id, from the older call that every filesystem answers.
fn short_id(file: &File) -> io::Result<(u64, u128)> {
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `info` is the structure that the call fills.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut info) })?;
    let id = u128::from(info.nFileIndexHigh) << 32 | u128::from(info.nFileIndexLow);
    Ok((info.dwVolumeSerialNumber.into(), id))
}

/// A file's path from the root of its volume.
pub fn path_on_volume(file: &File) -> io::Result<String> {
    // A length of 32 bits comes first, and then at most 32,767 units of UTF-16.
    let mut info = vec![0_u32; 1 + (1 << 14)];
    let (buffer, size) = (info.as_mut_ptr().cast(), size_of_val(&*info) as u32);
    // SAFETY: the handle is open, and the buffer has that size.
    check(unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileNameInfo, buffer, size)
    })?;
    let units = info[1..].iter().flat_map(|pair| [*pair as u16, (*pair >> 16) as u16]);
    Ok(String::from_utf16_lossy(&units.take(info[0] as usize / 2).collect::<Vec<_>>()))
}

/// # Safety
///
/// `T` must be the structure that Windows documents for `class`.
unsafe fn query<T: Default>(file: &File, class: FILE_INFO_BY_HANDLE_CLASS) -> io::Result<T> {
    let mut info = T::default();
    let (buffer, size) = ((&raw mut info).cast(), size_of::<T>() as u32);
    // SAFETY: the handle is open, and the buffer has that size.
    check(unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), class, buffer, size) })?;
    Ok(info)
}

/// The kind of filesystem that a file is on, such as `NTFS` or `exFAT`.
pub fn filesystem_name(file: &File) -> io::Result<String> {
    let mut name = [0; 261];
    let (handle, buffer, size) = (file.as_raw_handle(), name.as_mut_ptr(), name.len() as u32);
    let unwanted = null_mut();
    // SAFETY: the handle is open, the buffer has that size, and the other results are optional.
    check(unsafe {
        GetVolumeInformationByHandleW(
            handle,
            null_mut(),
            0,
            unwanted,
            unwanted,
            unwanted,
            buffer,
            size,
        )
    })?;
    Ok(String::from_utf16_lossy(name.split(|unit| *unit == 0).next().unwrap_or_default()))
}

/// Renames a file or folder, or fails with `AlreadyExists`.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    let (from, to) = (wide_path(from)?, wide_path(to)?);
    // SAFETY: both paths end with a NUL.
    check(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), 0) })
}

/// Frees a file's name at once, whoever else has it open. `file` needs the right to delete.
///
/// It fails on FAT, on network shares, and before Windows 10.
pub fn unlink(file: File) -> io::Result<()> {
    let info = FILE_DISPOSITION_INFO_EX {
        Flags: FILE_DISPOSITION_FLAG_DELETE
            | FILE_DISPOSITION_FLAG_POSIX_SEMANTICS
            | FILE_DISPOSITION_FLAG_IGNORE_READONLY_ATTRIBUTE,
    };
    let (buffer, size) = ((&raw const info).cast(), size_of_val(&info) as u32);
    // SAFETY: the handle is open, and the buffer is this class's structure, with its size.
    check(unsafe {
        SetFileInformationByHandle(file.as_raw_handle(), FileDispositionInfoEx, buffer, size)
    })
}

/// Whether the call that has just failed on this thread met a file that is being deleted.
///
/// The usual error code says only that access is denied.
pub fn met_pending_deletion() -> bool {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        safe fn RtlGetLastNtStatus() -> NTSTATUS;
    }
    RtlGetLastNtStatus() == STATUS_DELETE_PENDING
}
