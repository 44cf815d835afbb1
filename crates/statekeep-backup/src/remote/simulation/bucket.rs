//! An object store in memory that promises only what S3 does, and a faulty way to it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use statekeep::simulation::Process;
use statekeep::{Code, Error, Result};

use crate::storage::{Object, Objects, Stored};

#[derive(Default)]
pub struct Bucket {
    objects: Mutex<BTreeMap<String, (Vec<u8>, SystemTime)>>,
    pub now: Mutex<Option<SystemTime>>,
}

/// As S3's ETag, it depends on the bytes alone.
fn version_of(bytes: &[u8]) -> String {
    let mut hasher = std::hash::DefaultHasher::new();
    std::hash::Hasher::write(&mut hasher, bytes);
    std::hash::Hasher::finish(&hasher).to_string()
}

impl Objects for Bucket {
    fn locate(&self, name: &str) -> String {
        format!("/remote/{name}")
    }

    fn get(&self, name: &str, _: u64) -> Result<Option<Object>> {
        let bytes = self.objects.lock().unwrap().get(name).map(|(bytes, _)| bytes.clone());
        let version = |bytes| if name.contains('/') { String::new() } else { version_of(bytes) };
        Ok(bytes.as_ref().map(|bytes| Object { version: version(bytes), bytes: bytes.clone() }))
    }

    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let now = self.now.lock().unwrap().unwrap_or(SystemTime::UNIX_EPOCH);
        let old = self.objects.lock().unwrap().insert(name.to_owned(), (bytes, now));
        assert!(old.is_none() || !name.contains('/'), "{name} was written twice");
        Ok(())
    }

    fn swap(&self, name: &str, bytes: Vec<u8>, version: Option<&str>) -> Result<bool> {
        let fits = self.get(name, 0)?.map(|found| found.version).as_deref() == version;
        if fits { self.put(name, bytes).map(|()| true) } else { Ok(false) }
    }

    fn list(&self, folder: &str) -> Result<Vec<Stored>> {
        let objects = self.objects.lock().unwrap();
        let stored = objects.iter().filter_map(|(name, (bytes, modified))| {
            let name = name.strip_prefix(folder)?.strip_prefix('/')?.to_owned();
            Some(Stored { name, bytes: bytes.len() as u64, modified: *modified })
        });
        Ok(stored.collect())
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.objects.lock().unwrap().remove(name);
        Ok(())
    }
}

/// In place of a request's number: the next swap, which a drawn number seldom meets.
pub const NEXT_SWAP: u64 = u64::MAX;

pub type Work = Box<dyn FnOnce() + Send>;

/// What can happen to a request.
pub enum Fault {
    /// It does nothing, and fails.
    Failed,
    /// It is carried out, and fails.
    LostReply,
    /// It is carried out twice, and the second reply arrives.
    Retried,
    /// It fails, and a write is handed over, to be carried out at any later time.
    Late(Box<dyn FnOnce(Work) + Send>),
    /// Something runs before it is carried out.
    Before(Work),
    /// Something runs between that and its reply.
    After(Work),
}

/// One process's way to the bucket.
pub struct Client {
    bucket: Arc<Bucket>,
    process: Process,
    /// Called after each swap that wrote.
    on_swap: Arc<dyn Fn() + Send + Sync>,
    state: Mutex<(u64, BTreeMap<u64, Fault>)>,
    struck: Mutex<Vec<&'static str>>,
}

impl Client {
    pub fn new(
        bucket: Arc<Bucket>,
        process: Process,
        on_swap: Arc<dyn Fn() + Send + Sync>,
    ) -> Client {
        Client { bucket, process, on_swap, state: Mutex::default(), struck: Mutex::default() }
    }

    pub fn requests(&self) -> u64 {
        self.state.lock().unwrap().0
    }

    /// Sets a fault for the request with this number, counted from 0. False if that has one.
    pub fn fail_at(&self, request: u64, fault: Fault) -> bool {
        let faults = &mut self.state.lock().unwrap().1;
        let is_free = !faults.contains_key(&request);
        faults.entry(request).or_insert(fault);
        is_free
    }

    /// Calls off the faults that have not happened, and gives the numbers of their requests.
    pub fn clear_faults(&self) -> Vec<u64> {
        std::mem::take(&mut self.state.lock().unwrap().1).into_keys().collect()
    }

    /// The requests that have failed or lost their reply since the last call.
    pub fn take_struck(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.struck.lock().unwrap())
    }

    /// `again` is the reply to a retry, if the request is a swap.
    fn request<T: 'static>(
        &self,
        again: Option<fn(T) -> T>,
        work: impl FnOnce(&Bucket) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let failed = || Err(Error::new(Code::Io, "the network failed"));
        if self.process.is_dead() {
            return failed();
        }
        let fault = {
            let (count, faults) = &mut *self.state.lock().unwrap();
            *count += 1;
            faults.remove(&(*count - 1)).or_else(|| again.and_then(|_| faults.remove(&NEXT_SWAP)))
        };
        self.struck.lock().unwrap().extend(match fault {
            Some(Fault::Failed) => Some("a failed request"),
            Some(Fault::LostReply) => Some("a lost reply"),
            _ => None,
        });
        let bucket = self.bucket.clone();
        let reply = match fault {
            None => work(&bucket),
            Some(Fault::Failed) => failed(),
            Some(Fault::LostReply) => work(&bucket).and(failed()),
            Some(Fault::Retried) => work(&bucket).map(again.unwrap_or(|reply| reply)),
            Some(Fault::Late(hold)) => {
                hold(Box::new(move || drop(work(&bucket))));
                failed()
            }
            Some(Fault::Before(step)) => {
                step();
                if self.process.is_dead() { failed() } else { work(&bucket) }
            }
            Some(Fault::After(step)) => {
                let reply = work(&bucket);
                step();
                reply
            }
        };
        if self.process.is_dead() { failed() } else { reply }
    }
}

impl Objects for Client {
    fn locate(&self, name: &str) -> String {
        self.bucket.locate(name)
    }

    fn get(&self, name: &str, limit: u64) -> Result<Option<Object>> {
        let name = name.to_owned();
        self.request(None, move |bucket| bucket.get(&name, limit))
    }

    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let name = name.to_owned();
        self.request(None, move |bucket| bucket.put(&name, bytes))
    }

    fn swap(&self, name: &str, bytes: Vec<u8>, version: Option<&str>) -> Result<bool> {
        let (name, version, on_swap) =
            (name.to_owned(), version.map(str::to_owned), self.on_swap.clone());
        self.request(Some(|_| false), move |bucket| {
            bucket.swap(&name, bytes, version.as_deref()).inspect(|has_written| {
                if *has_written {
                    on_swap();
                }
            })
        })
    }

    fn list(&self, folder: &str) -> Result<Vec<Stored>> {
        let folder = folder.to_owned();
        self.request(None, move |bucket| bucket.list(&folder))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let name = name.to_owned();
        self.request(None, move |bucket| bucket.remove(&name))
    }
}
