//! The main peer, set up as a careful user would: WAL, mmap, a large cache, prepared statements.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension};

use crate::Outcome;
use crate::records::{Record, id_of};

pub struct Sqlite(Connection);

impl Sqlite {
    /// Opens a database that exists, with `synchronous=FULL`.
    pub fn open(path: &Path) -> Outcome<Sqlite> {
        if !option_env!("LIBSQLITE3_FLAGS").is_some_and(|it| it.contains("HAVE_FDATASYNC")) {
            return Err(
                "this build's SQLite calls the slower fsync; use `cargo xtask bench`".into()
            );
        }
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(60))?;
        connection.execute_batch(
            "PRAGMA synchronous=FULL; PRAGMA mmap_size=2000000000; PRAGMA cache_size=-262144",
        )?;
        Ok(Sqlite(connection))
    }

    pub fn create(path: &Path) -> Outcome<Sqlite> {
        let database = Sqlite::open(path)?;
        database.0.execute_batch(
            "PRAGMA journal_mode=WAL;
             CREATE TABLE events (id TEXT NOT NULL UNIQUE, body TEXT NOT NULL);
             CREATE TABLE document (body TEXT NOT NULL)",
        )?;
        Ok(database)
    }

    /// Commits then survive a kill, and not a power cut.
    pub fn skip_syncs(&self) -> Outcome {
        Ok(self.0.execute_batch("PRAGMA synchronous=NORMAL")?)
    }

    pub fn append(&self, record: &Record) -> Outcome {
        let insert = "INSERT INTO events VALUES (?, ?) ON CONFLICT DO NOTHING";
        self.0.prepare_cached(insert)?.execute((id_of(record), record.get()))?;
        Ok(())
    }

    pub fn append_all(&self, records: &[Record]) -> Outcome {
        let transaction = self.0.unchecked_transaction()?;
        records.iter().try_for_each(|record| self.append(record))?;
        Ok(transaction.commit()?)
    }

    pub fn get(&self, id: &str) -> Outcome<Option<String>> {
        let mut select = self.0.prepare_cached("SELECT body FROM events WHERE id = ?")?;
        Ok(select.query_row([id], |row| row.get(0)).optional()?)
    }

    /// The total length of the records that meet an SQL condition.
    pub fn bytes_where(&self, condition: &str) -> Outcome<usize> {
        let mut select =
            self.0.prepare_cached(&format!("SELECT body FROM events WHERE {condition}"))?;
        let lengths = select.query_map([], |row| Ok(row.get_ref(0)?.as_bytes()?.len()))?;
        Ok(lengths.sum::<Result<_, _>>()?)
    }

    pub fn index_kind(&self) -> Outcome {
        Ok(self.0.execute_batch("CREATE INDEX kinds ON events (json_extract(body, '$.kind'))")?)
    }

    /// `LIKE` ignores the case of ASCII letters.
    pub fn count_like(&self, word: &str) -> Outcome<usize> {
        let sql = "SELECT count(*) FROM events WHERE body LIKE ?";
        let mut statement = self.0.prepare_cached(sql)?;
        Ok(statement.query_row([format!("%{word}%")], |row| row.get::<_, u32>(0))? as usize)
    }

    pub fn put_document(&self, text: &str) -> Outcome {
        self.0.execute("INSERT INTO document VALUES (?)", [text])?;
        Ok(())
    }

    pub fn set_count(&self, count: u32) -> Outcome {
        let update = "UPDATE document SET body = json_set(body, '$.count', ?)";
        self.0.prepare_cached(update)?.execute([count])?;
        Ok(())
    }
}
