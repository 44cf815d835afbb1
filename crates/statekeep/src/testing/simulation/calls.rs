//! The library's calls that the model's operations stand for.

use std::cmp::Ordering;

use serde_json::Value;

use super::content::{self, Content, Serial};
use super::names::{Kind, Name};
use super::world::{Commit, Operation, Reply};
use crate::{Code, Document, Log, PlainFile, Query, Result, Store, Transaction};

/// A store, and how its user spells names.
pub(super) struct Caller<'a> {
    pub store: &'a Store,
    pub varies_case: bool,
}

impl Caller<'_> {
    pub fn exact(store: &Store) -> Caller<'_> {
        Caller { store, varies_case: false }
    }

    /// Through a transaction, unless one handle has a method for it.
    pub fn commit(&self, commit: &Commit) -> Result<Reply> {
        let mut reply = Reply::default();
        let appends_to = |log| commit.appends().filter(|(other, _)| *other == log).count();
        match commit.operations[..] {
            _ if commit.once.is_some() => return self.transact(commit),
            [Operation::Append(log, _), ..] if appends_to(log) == commit.operations.len() => {
                let records = commit.appends().map(|(_, serial)| serial.record());
                reply.retries = self.log(log)?.append_all(records)?.duplicates;
            }
            [operation] => self.alone(operation, &mut reply)?,
            _ => return self.transact(commit),
        }
        Ok(reply)
    }

    fn alone(&self, operation: Operation, reply: &mut Reply) -> Result<()> {
        match operation {
            Operation::Set(name, value) => {
                self.document(name)?.set(&value.key(), &value.text())?;
            }
            Operation::Put(name, serial) if serial.0 % 2 == 0 => {
                self.file(name)?.put(serial.bytes())?;
            }
            Operation::Put(name, serial) => {
                self.file(name)?.put_from(&serial.bytes()[..])?;
            }
            Operation::Remove(name) => match Kind::of(name) {
                Kind::Document => self.document(name)?.remove().map(drop)?,
                Kind::Log => self.log(name)?.remove().map(drop)?,
                Kind::File => self.file(name)?.remove().map(drop)?,
            },
            Operation::Rename(from, to) => match Kind::of(from) {
                Kind::Document => self.document(from)?.rename(&self.spell(to)).map(drop)?,
                Kind::Log => self.log(from)?.rename(&self.spell(to)).map(drop)?,
                Kind::File => self.file(from)?.rename(&self.spell(to)).map(drop)?,
            },
            Operation::Copy(from, to) => match Kind::of(from) {
                Kind::Document => self.document(from)?.copy(&self.spell(to)).map(drop)?,
                Kind::Log => self.log(from)?.copy(&self.spell(to)).map(drop)?,
                Kind::File => self.file(from)?.copy(&self.spell(to)).map(drop)?,
            },
            Operation::Delete(log, ordering, pivot) => {
                reply.deleted = self.log(log)?.delete(&query(ordering, pivot))?.deleted;
            }
            Operation::Replace(log, record) => {
                self.log(log)?.replace(&record.id(), &record.record())?;
            }
            Operation::Append(..) | Operation::Get(_) => unreachable!("{operation:?}"),
        }
        Ok(())
    }

    fn transact(&self, commit: &Commit) -> Result<Reply> {
        let mut reply = Reply::default();
        let committed = self.store.transaction(|tx| {
            if let Some((key, request)) = commit.once
                && tx.once(&key.id(), &request.0)?
            {
                return Ok(true);
            }
            for operation in &commit.operations {
                self.within(tx, *operation, &mut reply)?;
            }
            Ok(false)
        })?;
        assert!(committed.replayed == committed.value || committed.duplicates > 0);
        Ok(Reply {
            retries: committed.duplicates,
            deleted: committed.deleted * u64::from(commit.counts_deletions()),
            is_replayed: committed.value,
            ..reply
        })
    }

    fn within(&self, tx: &mut Transaction, operation: Operation, reply: &mut Reply) -> Result<()> {
        match operation {
            Operation::Set(name, value) => {
                tx.set(&self.document(name)?, &value.key(), &value.text())
            }
            Operation::Append(log, record) => {
                tx.append(&self.log(log)?, &record.record()).map(drop)
            }
            Operation::Put(name, serial) => tx.put_file(&self.file(name)?, serial.bytes()),
            Operation::Get(name) => {
                let bytes = tx.get_file(&self.file(name)?)?;
                reply.files.push(bytes.map(|bytes| serial_of(name, &bytes)));
                Ok(())
            }
            Operation::Remove(name) => match Kind::of(name) {
                Kind::Document => tx.remove(&self.document(name)?),
                Kind::Log => tx.remove_log(&self.log(name)?),
                Kind::File => tx.remove_file(&self.file(name)?),
            },
            Operation::Rename(from, to) => match Kind::of(from) {
                Kind::Document => tx.rename(&self.document(from)?, &self.document(to)?),
                Kind::Log => tx.rename_log(&self.log(from)?, &self.log(to)?),
                Kind::File => tx.rename_file(&self.file(from)?, &self.file(to)?),
            },
            Operation::Copy(from, to) => match Kind::of(from) {
                Kind::Document => tx.copy(&self.document(from)?, &self.document(to)?),
                Kind::Log => tx.copy_log(&self.log(from)?, &self.log(to)?),
                Kind::File => tx.copy_file(&self.file(from)?, &self.file(to)?),
            },
            Operation::Delete(log, ordering, pivot) => {
                tx.delete_records(&self.log(log)?, &query(ordering, pivot))
            }
            Operation::Replace(log, record) => {
                tx.replace_record(&self.log(log)?, &record.id(), &record.record())
            }
        }
    }

    /// `None` if it is missing, or is a log without our records.
    pub fn read(&self, name: Name) -> Result<Option<Content>> {
        let content = match Kind::of(name) {
            Kind::Document => self.document(name)?.get_at::<Value>("").map(|value| {
                let keys = |it| {
                    content::keys_of(&it).unwrap_or_else(|| panic!("nobody wrote {name}: {it}"))
                };
                value.map(keys).map(Content::Document)
            }),
            Kind::Log => self.records(name).map(|it| (!it.is_empty()).then_some(Content::Log(it))),
            Kind::File => {
                self.file(name)?.get().map(|bytes| Some(Content::File(serial_of(name, &bytes))))
            }
        };
        content.or_else(|error| if error.code() == Code::NotFound { Ok(None) } else { Err(error) })
    }

    /// Our own records, without the person's.
    pub fn records(&self, log: Name) -> Result<Vec<Serial>> {
        let mut ours = Vec::new();
        for record in self.log(log)?.read()? {
            let record = record?;
            match Serial::from_record(&record) {
                Some(serial) => ours.push(serial),
                None => {
                    assert!(super::person::wrote(&record), "nobody put this in {log}: {record}")
                }
            }
        }
        Ok(ours)
    }

    pub fn document(&self, name: Name) -> Result<Document<Value>> {
        self.store.document(&self.spell(name))
    }

    pub fn log(&self, name: Name) -> Result<Log<Value>> {
        self.store.log(&self.spell(name))
    }

    pub fn file(&self, name: Name) -> Result<PlainFile> {
        self.store.file(&self.spell(name))
    }

    fn spell(&self, name: Name) -> String {
        match self.varies_case.then(|| self.store.disk().random() % 3) {
            Some(0) => name.to_uppercase(),
            Some(1) => name[..1].to_uppercase() + &name[1..],
            _ => name.to_owned(),
        }
    }
}

fn query(ordering: Ordering, pivot: Serial) -> Query {
    let operator = match ordering {
        Ordering::Less => '<',
        Ordering::Equal => '=',
        Ordering::Greater => '>',
    };
    Query::new().matching(&format!("id{operator}{}", pivot.id())).unwrap()
}

fn serial_of(name: Name, bytes: &[u8]) -> Serial {
    Serial::from_bytes(bytes)
        .unwrap_or_else(|| panic!("nobody wrote {name}: {}", bytes.escape_ascii()))
}
