//! Other programs' SQLite databases.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use rusqlite::Connection;
use serde_json::json;
use statekeep::Code;

use crate::fixture::{ARCHIVE, Fixture, plain_files, refused};

/// The balances always add up to nothing, and lie on many pages.
const SCHEMA: &str = "CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance, filler);
    WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 500)
    INSERT INTO accounts SELECT id, 0, zeroblob(2000) FROM n;";
const TRANSFER: &str = "BEGIN IMMEDIATE;
    UPDATE accounts SET balance = balance + 1 WHERE id = 1;
    UPDATE accounts SET balance = balance - 1 WHERE id = 500;
    COMMIT;";

/// Not a test of its own, but the other program, which [`Writer::start`] runs.
fn write_until_killed(path: &Path, journal_mode: &str) -> ! {
    let database = Connection::open(path).unwrap();
    let setup = format!("PRAGMA journal_mode = {journal_mode}; PRAGMA synchronous = OFF;");
    database.execute_batch(&[&setup, SCHEMA, TRANSFER].concat()).unwrap();
    println!("\nready");
    loop {
        database.execute_batch(TRANSFER).unwrap();
        thread::sleep(std::time::Duration::from_millis(1));
    }
}

pub struct Writer(Child);

impl Writer {
    pub fn start(path: &Path, journal_mode: &str) -> Writer {
        let mut child = Command::new(env::current_exe().unwrap())
            .args([
                "--exact",
                "sqlite::a_live_database_is_copied_between_its_commits",
                "--nocapture",
            ])
            .env("WORKER_DATABASE", path)
            .env("WORKER_JOURNAL_MODE", journal_mode)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "ready"));
        Writer(child)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// How many transfers a database has seen, which must be sound.
#[track_caller]
pub fn transfers(path: &Path) -> i64 {
    let database = Connection::open(path).unwrap();
    let verdict = database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    let query = "SELECT sum(balance), max(balance) FROM accounts";
    let (sum, most): (i64, i64) = database.query_row(query, [], |row| row.try_into()).unwrap();
    assert_eq!((&*verdict.unwrap(), sum), ("ok", 0));
    most
}

#[test]
fn a_live_database_is_copied_between_its_commits() {
    if let (Some(path), Ok(mode)) =
        (env::var_os("WORKER_DATABASE"), env::var("WORKER_JOURNAL_MODE"))
    {
        write_until_killed(path.as_ref(), &mode);
    }
    for journal_mode in ["WAL", "DELETE", "PERSIST"] {
        let f = Fixture::declaring(json!({}));
        let mut writer = Writer::start(&f.write("data/any name?", ""), journal_mode);
        for directory in ["a", "b", "c"] {
            f.back_up();
            let restored = f.restore_into(directory);
            assert_eq!(Vec::from_iter(plain_files(restored.dir()).into_keys()), ["any name?"]);
            assert!(transfers(&restored.dir().join("any name?")) > 0);
        }
        assert!(writer.0.try_wait().unwrap().is_none());
        assert_eq!(f.warnings(), [""; 0]);
    }
}

#[test]
fn a_killed_writers_log_is_read_and_left_as_it_is() {
    let f = Fixture::declaring(json!({}));
    drop(Writer::start(&f.write("data/index.db", ""), "WAL"));
    let contents =
        || ["index.db", "index.db-wal"].map(|it| fs::read(f.path("data").join(it)).unwrap());
    let before = contents();
    f.back_up();
    assert!(contents() == before);
    f.restore_into("new");
    assert_eq!(transfers(&f.path("new/index.db")), transfers(&f.path("data/index.db")));
}

#[test]
fn a_database_and_its_log_are_replaced_together_or_stay_together() {
    for (ignored, stays) in [("*-wal", false), ("index.db", true)] {
        let f = Fixture::declaring(json!({"ignore": [ignored]}));
        Connection::open(f.write("data/index.db", "")).unwrap().execute_batch(SCHEMA).unwrap();
        f.back_up();
        fs::remove_file(f.path("data/index.db")).unwrap();
        drop(Writer::start(&f.path("data/index.db"), "WAL"));
        f.replace().unwrap();
        assert_eq!(f.path("data/index.db-wal").exists(), stays);
        assert_eq!(transfers(&f.path("data/index.db")) > 0, stays);
    }
}

#[test]
fn a_database_that_this_process_has_open_is_refused() {
    let f = Fixture::declaring(json!({}));
    let database = Connection::open(f.write("data/index.db", "")).unwrap();
    database.execute_batch(SCHEMA).unwrap();
    refused(Code::InUse, f.at(ARCHIVE).create(&f.app.inspect().unwrap()));
    drop(database);
    assert_eq!(f.back_up().files, 1);
}

#[test]
fn an_erasure_leaves_this_process_its_locks_on_a_database() {
    let f = Fixture::declaring(json!({}));
    let database = Connection::open(f.write("data/index.db", "")).unwrap();
    database.execute_batch("CREATE TABLE t (key); BEGIN EXCLUSIVE").unwrap();
    let erase = || f.app.open().unwrap().erase("sk-0123456789", &Default::default()).unwrap();
    assert!(erase().elsewhere[0].starts_with("index.db: this process has the database open"));
    #[cfg(target_os = "linux")]
    {
        let inode =
            std::os::unix::fs::MetadataExt::ino(&f.path("data/index.db").metadata().unwrap());
        assert!(fs::read_to_string("/proc/locks").unwrap().contains(&format!(":{inode} ")));
    }
    drop(database);
    assert_eq!(erase().elsewhere, [""; 0]);
}

#[test]
fn a_database_that_sqlite_cannot_read_is_copied_as_it_is() {
    let f = Fixture::declaring(json!({}));
    f.write("data/broken.db", [&b"SQLite format 3\0"[..], &[7; 5000]].concat());
    f.write("data/no-database-wal", "kept");
    let before = plain_files(&f.path("data"));
    f.back_up();
    assert_eq!(f.warnings(), ["copied_raw"]);
    f.restore_into("new");
    assert!(plain_files(&f.path("new")) == before && plain_files(&f.path("data")) == before);
}
