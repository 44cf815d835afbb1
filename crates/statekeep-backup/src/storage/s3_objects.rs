//! A remote's objects under a prefix in an S3 bucket.

use std::time::Duration;

use object_store::{
    Error as Cause, GetOptions, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion,
};
use statekeep::{Code, Error, Result};

use super::objects::too_long;
use super::s3::{Prefix, stored};
use super::s3_client::failed;
use super::{BackupStorage, Object, Objects, Stored};

/// For a request and its retries, so that a server which has gone silent soon shows as a failure.
const PATIENCE: Duration = Duration::from_secs(30);
/// On a slower line than this, a large object takes too long.
const MIN_BYTES_A_SECOND: u64 = 16 << 10;

const READ: &str = "read the remote";
const WRITE: &str = "write to the remote";

impl Prefix {
    /// Waits for a request that moves about so many bytes. The inner error is the client's.
    fn within<T>(
        &self,
        bytes: u64,
        name: &str,
        request: impl Future<Output = Result<T, Cause>>,
    ) -> Result<Result<T, Cause>> {
        let patience = PATIENCE + Duration::from_secs(bytes / MIN_BYTES_A_SECOND);
        self.runtime.block_on(async { tokio::time::timeout(patience, request).await }).map_err(
            |_| {
                let message =
                    format!("the server did not answer in {} seconds", patience.as_secs());
                Error::new(Code::Io, message)
                    .with_path(Objects::locate(self, name))
                    .with_hint("check AWS_ENDPOINT_URL and the network, then try again")
            },
        )
    }

    fn failed(&self, action: &str, name: &str, cause: &Cause) -> Error {
        failed(action, &Objects::locate(self, name), cause)
    }
}

/// The client gives the same error for a missing bucket.
fn is_missing_object(cause: &Cause) -> bool {
    matches!(cause, Cause::NotFound { .. }) && !cause.to_string().contains("NoSuchBucket")
}

impl Objects for Prefix {
    fn locate(&self, name: &str) -> String {
        BackupStorage::locate(self, name)
    }

    fn get(&self, name: &str, limit: u64) -> Result<Option<Object>> {
        let answer = match self.within(0, name, self.client.get(&self.path(name)?))? {
            Err(cause) if is_missing_object(&cause) => return Ok(None),
            answer => answer.map_err(|cause| self.failed(READ, name, &cause))?,
        };
        let (len, version) = (answer.meta.size, answer.meta.e_tag.clone().unwrap_or_default());
        if len > limit {
            return Err(too_long(Objects::locate(self, name)));
        }
        let bytes = self.within(len, name, answer.bytes())?;
        let bytes = bytes.map_err(|cause| self.failed(READ, name, &cause))?;
        Ok(Some(Object { bytes: bytes.into(), version }))
    }

    fn is_at(&self, name: &str, version: Option<&str>) -> Result<bool> {
        let options =
            GetOptions { if_none_match: version.map(str::to_owned), ..Default::default() };
        match self.within(0, name, self.client.get_opts(&self.path(name)?, options))? {
            Err(Cause::NotModified { .. }) => Ok(true),
            Err(cause) if is_missing_object(&cause) => Ok(version.is_none()),
            Err(cause) => Err(self.failed(READ, name, &cause)),
            Ok(answer) => Ok(version.is_some() && answer.meta.e_tag.as_deref() == version),
        }
    }

    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let (path, len) = (self.path(name)?, bytes.len() as u64);
        let answer = self.within(len, name, self.client.put(&path, bytes.into()))?;
        answer.map(drop).map_err(|cause| self.failed(WRITE, name, &cause))
    }

    fn swap(&self, name: &str, bytes: Vec<u8>, version: Option<&str>) -> Result<bool> {
        let mode = version.map_or(PutMode::Create, |tag| {
            PutMode::Update(UpdateVersion { e_tag: Some(tag.to_owned()), version: None })
        });
        let path = self.path(name)?;
        match self.within(0, name, self.client.put_opts(&path, bytes.into(), mode.into()))? {
            Ok(_) => Ok(true),
            Err(Cause::Precondition { .. } | Cause::AlreadyExists { .. }) => Ok(false),
            Err(cause) => Err(self.failed(WRITE, name, &cause)),
        }
    }

    /// Each page has the client's own time limit, since there may be any number of them.
    fn list(&self, folder: &str) -> Result<Vec<Stored>> {
        let prefix = self.path(folder)?;
        let listed = self.runtime.block_on(self.client.list_with_delimiter(Some(&prefix)));
        let listed = listed.map_err(|cause| self.failed("list the remote", folder, &cause))?;
        Ok(listed.objects.into_iter().map(stored).collect())
    }

    fn remove(&self, name: &str) -> Result<()> {
        match self.within(0, name, self.client.delete(&self.path(name)?))? {
            Err(cause) if !is_missing_object(&cause) => Err(self.failed("remove", name, &cause)),
            _ => Ok(()),
        }
    }
}
