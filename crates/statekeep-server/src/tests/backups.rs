//! Scheduled backups.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use statekeep::{App, Level};
use statekeep_backup::{Backups, Key};

use super::client::{Site, eventually, options};
use crate::{Options, Server};

const HOUR: Duration = Duration::from_secs(3600);
const RECIPIENT: &str = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p";

fn folder(app: &App) -> PathBuf {
    app.paths().unwrap().data.path.with_file_name("backups")
}

pub fn hourly(app: &App, options: Options) -> Options {
    options.backups(Backups::at(app, folder(app)).unwrap(), HOUR)
}

pub fn schedule_with(site: &Site, member: &str) -> Value {
    eventually(|| Some(site.get("/api/status")["backup"].take()).filter(|it| !it[member].is_null()))
}

#[test]
fn backups_repeat_and_only_the_newest_are_kept() {
    let site = Site::with(json!({}), |app, options| {
        let backups = Backups::at(app, folder(app)).unwrap().keep(2.try_into().unwrap());
        options.backups(backups, Duration::from_millis(100))
    });
    let mut times = std::collections::BTreeSet::new();
    eventually(|| {
        times.insert(schedule_with(&site, "last_at")["last_at"].to_string());
        (times.len() >= 4).then_some(())
    });
    let Site { server, app, sandbox: _sandbox } = site;
    drop(server);
    assert_eq!(fs::read_dir(folder(&app)).unwrap().count(), 2);
}

/// Or a server that kept restarting would push every older backup out.
#[test]
fn a_restart_adds_no_backup_even_where_it_cannot_read_them() {
    let encrypted = |app: &App, options: Options| {
        let backups = Backups::at(app, folder(app)).unwrap();
        options.backups(backups.with_key(Key::recipient(RECIPIENT).unwrap()), HOUR)
    };
    for schedule in [hourly, encrypted] {
        let site = Site::with(json!({}), schedule);
        schedule_with(&site, "last_at");
        let Site { server, app, sandbox } = site;
        drop(server);
        let server = Server::start(app.clone(), schedule(&app, options())).unwrap();
        let site = Site { server, app, sandbox };
        schedule_with(&site, "last_at");
        assert_eq!(site.get("/api/backups").as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_failure_shows_in_the_status_and_both_doctors_until_one_succeeds() {
    let site = Site::with(json!({}), |app, options| {
        fs::create_dir_all(folder(app).parent().unwrap()).unwrap();
        fs::write(folder(app), "in the way").unwrap();
        hourly(app, options)
    });
    let complaints = || {
        let served = site.get("/api/doctor")["checks"].as_array().unwrap().clone();
        let served = served.iter().any(|it| it["id"] == "backup" && it["level"] != "ok");
        (served, site.app.doctor().iter().any(|it| it.id == "backup" && it.level != Level::Ok))
    };
    schedule_with(&site, "error");
    eventually(|| (complaints() == (true, true)).then_some(()));
    fs::remove_file(folder(&site.app)).unwrap();
    site.send("POST /api/backups", "").ok();
    assert_eq!(site.get("/api/status")["backup"]["error"], Value::Null);
    assert_eq!(complaints(), (false, false));
}

#[test]
fn no_request_chooses_a_location_and_damage_is_found() {
    let site = Site::with(json!({}), hourly);
    schedule_with(&site, "last_at");
    assert_eq!(site.send("POST /api/backups", r#"{"location": "elsewhere"}"#).status, 400);
    assert_eq!(site.send("POST /api/backups/..%2Fother/verify", "").status, 422);
    let name = site.get("/api/backups")[0]["name"].as_str().unwrap().to_owned();
    let (path, verify) =
        (folder(&site.app).join(&name), format!("POST /api/backups/{name}/verify"));
    site.send(&verify, "").ok();
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 9]).unwrap();
    assert_eq!(site.send(&verify, "").refusal(), (500, "damaged".into()));
}
