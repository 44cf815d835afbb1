//! Time and peak memory of whole processes, at the usual size and at ten times that.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};

use crate::Outcome;
use crate::race::timed;
use crate::records::{RARE_KIND, Records, document, id_of};
use crate::report::{Cost, Figures, Growth};
use crate::setting::{Ground, installed, output};

const MAX_MIB: f64 = 64.0;
const MAX_LOADING_MIB: f64 = 128.0;

pub fn tenfold(ground: &Ground) -> Outcome<Figures> {
    let (usual, tenfold) = (costs(ground, 1)?, costs(ground, 10)?);
    let growth = (usual.into_iter().zip(tenfold)).map(|((work, usual), (_, tenfold))| Growth {
        work: work.to_owned(),
        usual,
        tenfold,
    });
    Ok(Figures { rows: Vec::new(), growth: growth.collect() })
}

struct Meter<'a> {
    ground: &'a Ground,
    costs: Vec<(&'static str, Cost)>,
}

fn costs(ground: &Ground, times: usize) -> Outcome<Vec<(&'static str, Cost)>> {
    let mut meter = Meter { ground, costs: Vec::new() };
    meter.one_log(ground.sized(1_000_000) * times)?;
    meter.one_document(ground.sized(1 << 20) * times)?;
    meter.other_formats(ground.sized(100_000) * times)?;
    meter.many_logs(ground.sized(1000) * times)?;
    meter.sessions(ground.sized(2000) * times)?;
    meter.segmented_logs(ground.sized(4000) * times)?;
    meter.in_worker("Save 5,000 items in one transaction", "items", ground.sized(5000) * times)?;
    meter.in_worker("Refuse a typo 12 levels down a recursive schema", "typo", 12 * times)?;
    for store in ["store", "restored", "foreign", "chats", "sessions", "items", "typo", "backups"] {
        fs::remove_dir_all(ground.path(store))?;
    }
    Ok(meter.costs)
}

/// The members of a JSON object, each of which has a line, as the lines of a file.
fn without_braces(object: &str) -> String {
    let members = object.lines().filter_map(|line| line.strip_prefix("  "));
    members.flat_map(|member| [member.trim_end_matches(','), "\n"]).collect()
}

impl Meter<'_> {
    fn one_log(&mut self, records: usize) -> Outcome {
        let ground = self.ground;
        fs::create_dir(ground.path("foreign"))?;
        fs::create_dir(ground.path("backups"))?;
        let input = ground.path("foreign/events.jsonl");
        Records::seeded(1).write_to(&input, records)?;
        let load = ground.statekeep("store", &["log", "append", "events"])?;
        self.measure(
            "Load 1M records with ids",
            &load,
            File::open(input)?.into(),
            MAX_LOADING_MIB,
        )?;

        let first = Records::seeded(1).several(1)?.remove(0);
        let get = ["log", "get", "events", id_of(&first)];
        let condition = format!("kind={RARE_KIND}");
        let filter = ["log", "read", "events", "--where", &condition];
        let steps: [(_, _, &[&str]); 9] = [
            ("Read them all", "store", &["log", "read", "events"]),
            ("Filter them, 1% match", "store", &filter),
            ("Read the last ten", "store", &["log", "read", "events", "--tail", "10"]),
            ("Fetch one by id", "store", &get),
            ("Verify them", "store", &["log", "verify", "events"]),
            ("Back them up", "store", &["backup", "create", "backups/log.tar.zst"]),
            ("Restore them", "restored", &["backup", "restore", "backups/log.tar.zst"]),
            ("Fetch one there, which rebuilds the index", "restored", &get),
            ("Filter them in a folder that is no store", "foreign", &filter),
        ];
        for (work, store, words) in steps {
            self.measure(work, &ground.statekeep(store, words)?, Stdio::null(), MAX_MIB)?;
        }

        let mut outside = File::options().append(true).open(ground.path("store/events.jsonl"))?;
        let mut append = ground.statekeep("store", &["log", "append", "events", "{}"])?;
        // Only the first append by another program costs a pass over the log.
        outside.write_all(b"{}\n")?;
        output(&mut append)?;
        outside.write_all(b"{}\n")?;
        self.measure("Append to them after another program did", &append, Stdio::null(), MAX_MIB)
    }

    fn one_document(&mut self, bytes: usize) -> Outcome {
        fs::write(self.ground.path("store/large.json"), document(bytes))?;
        let steps: [(_, &[&str]); 2] = [
            ("Get a value from a 1 MiB document", &["doc", "get", "large", "count"]),
            ("Set a value in it", &["doc", "set", "large", "count", "1"]),
        ];
        for (work, words) in steps {
            let command = self.ground.statekeep("store", words)?;
            self.measure(work, &command, Stdio::null(), f64::INFINITY)?;
        }
        Ok(())
    }

    fn other_formats(&mut self, bytes: usize) -> Outcome {
        for (name, works) in [
            ("large.toml", ["Set a value in 100 KB of TOML", "In 1 MB of TOML"]),
            ("large.yaml", ["Set a value in 100 KB of YAML", "In 1 MB of YAML"]),
            ("large.json5", ["Set a value in 100 KB of JSON5", "In 1 MB of JSON5"]),
        ] {
            for (work, bytes) in works.into_iter().zip([bytes, bytes * 10]) {
                let text = document(bytes);
                let text = match name {
                    "large.json5" => text,
                    "large.yaml" => without_braces(&text),
                    _ => without_braces(&text).replace(':', " ="),
                };
                fs::write(self.ground.path("store").join(name), text)?;
                let set = self.ground.statekeep("store", &["doc", "set", name, "count", "1"])?;
                self.measure(work, &set, Stdio::null(), f64::INFINITY)?;
            }
        }
        Ok(())
    }

    fn many_logs(&mut self, logs: usize) -> Outcome {
        let ground = self.ground;
        let mut write = ground.program(std::env::current_exe()?, &["worker", "chats"]);
        write.arg(ground.path("chats")).arg(logs.to_string());
        let back_up = ground.statekeep("chats", &["backup", "create", "backups/chats.tar.zst"])?;
        for (work, command) in [
            ("Create 1,000 logs, and fetch from each", write),
            ("Verify them", ground.statekeep("chats", &["verify"])?),
            ("Back them up", back_up),
        ] {
            self.measure(work, &command, Stdio::null(), MAX_MIB)?;
        }
        Ok(())
    }

    fn sessions(&mut self, logs: usize) -> Outcome {
        super::sessions::write(self.ground, "talks", logs, drop)?;
        self.ground.open("talks")?;
        let steps: [(_, &[&str]); 4] = [
            ("Search 2,000 logs", &["log", "search", "zeppelin"]),
            ("Scan all their records", &["log", "scan"]),
            ("List them with details, for the first time", &["--json", "log", "list", "--details"]),
            ("List them again", &["--json", "log", "list", "--details"]),
        ];
        for (work, words) in steps {
            let command = self.ground.statekeep("talks", words)?;
            self.measure(work, &command, Stdio::null(), MAX_LOADING_MIB)?;
        }
        Ok(fs::remove_dir_all(self.ground.path("talks"))?)
    }

    fn segmented_logs(&mut self, logs: usize) -> Outcome {
        fs::create_dir_all(self.ground.path("sessions/sessions"))?;
        for name in (0..logs).flat_map(|nth| [format!("{nth}"), format!("{nth}.000001")]) {
            fs::write(self.ground.path(&format!("sessions/sessions/{name}.jsonl")), "{}\n")?;
        }
        let verify = self.ground.statekeep("sessions", &["verify"])?;
        self.measure("Verify 4,000 logs with segments", &verify, Stdio::null(), f64::INFINITY)
    }

    /// Runs a worker's job in a store of the same name.
    fn in_worker(&mut self, work: &'static str, job: &str, size: usize) -> Outcome {
        let mut worker = self.ground.program(std::env::current_exe()?, &["worker", job]);
        worker.arg(self.ground.path(job)).arg(size.to_string());
        self.measure(work, &worker, Stdio::null(), f64::INFINITY)
    }

    /// Runs a command within 256 open files. Passing the bound on memory is an error.
    fn measure(
        &mut self,
        work: &'static str,
        command: &Command,
        input: Stdio,
        max_mib: f64,
    ) -> Outcome {
        // GNU time is the parent because a child's peak starts from its parent's size.
        let script = r#"ulimit -n 256 && exec "$@" >/dev/null"#;
        let mut limited = self.ground.program(installed("sh")?, &["-c", script, "sh"]);
        limited.arg(installed("time")?).args(["-f", "%M", "-o", "peak"]);
        limited.arg(command.get_program()).args(command.get_args()).stdin(input);
        let microseconds = timed(1, || output(&mut limited).map(drop))?;
        let peak_kib: f64 = fs::read_to_string(self.ground.path("peak"))?.trim().parse()?;
        let peak_mib = peak_kib / 1024.0;
        if peak_mib > max_mib {
            return Err(format!("{work}: {peak_mib:.0} MiB, past the bound of {max_mib}").into());
        }
        self.costs.push((work, Cost { microseconds, peak_mib }));
        Ok(())
    }
}
