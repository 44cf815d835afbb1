//! Documents as Rust types that know only some of the keys.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use statekeep::{Code, Document, Error};

use super::fixture::{Fixture, blamed, refused};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Settings {
    port: u16,
    name: String,
    servers: Vec<Server>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Server {
    host: String,
}

fn settings(f: &Fixture) -> Document<Settings> {
    f.doc().typed()
}

// Fault 19: through an update and a put, and inside array items that move.
#[test]
fn an_older_app_keeps_newer_keys() {
    let f = Fixture::plain();
    let server = |host, weight| json!({"host": host, "weight": weight});
    let servers = [server("a", 1), server("b", 2), server("c", 3)];
    f.type_in(json!({"port": 1, "new": true, "servers": servers}).to_string());
    let reorder = |settings: &mut Settings| {
        settings.servers.remove(0);
        settings.servers.reverse();
    };
    settings(&f).update(reorder).unwrap();
    let servers = [server("c", 3), server("b", 2)];
    assert_eq!(f.stored(), json!({"port": 1, "new": true, "servers": servers}));
    settings(&f).put(&Settings { port: 2, ..settings(&f).get().unwrap() }).unwrap();
    assert_eq!(f.stored(), json!({"port": 2, "name": "", "new": true, "servers": servers}));
}

#[test]
fn an_untyped_put_replaces_every_key() {
    let f = Fixture::plain();
    f.type_in("{\n  // why\n  \"a\": 1,\n  \"b\": 123456789012345678901234567890\n}\n");
    f.doc().put(&json!({"a": 2})).unwrap();
    assert_eq!(f.text(), "{\n  // why\n  \"a\": 2\n}\n");
}

#[test]
fn an_update_stores_no_default_that_it_left_alone() {
    let f = Fixture::declaring(json!({"defaults": {"port": 80, "name": "x"}}));
    let written =
        settings(&f).update(|settings| std::mem::replace(&mut settings.port, 81)).unwrap();
    assert_eq!((written.value, f.stored()), (80, json!({"port": 81})));
}

#[test]
fn a_first_update_starts_from_what_the_type_can_read() {
    let f = Fixture::plain();
    let server = f.doc().typed::<Server>();
    refused(Code::NotFound, server.update(|_| ()));
    let server = server.with_defaults(&Server { host: "a".into() }).unwrap();
    server.update(|server| server.host.push('b')).unwrap();
    assert_eq!(f.stored(), json!({"host": "ab"}));

    let list = f.store.document::<Vec<u8>>("list").unwrap();
    list.update(|list| list.push(7)).unwrap();
    assert_eq!(list.get().unwrap(), [7]);
}

#[test]
fn a_value_that_does_not_fit_gives_way_to_its_default_and_stays_in_the_file() {
    let f = Fixture::declaring(json!({"defaults": {"port": 80}}));
    f.type_in("{\"name\": \"a\",\n\"port\": \"eighty\"}");
    assert_eq!(settings(&f).get().unwrap().port, 80);
    let warning = &f.sandbox.warnings()[0];
    assert_eq!((warning.code, warning.line), ("invalid", Some(2)));
    settings(&f).update(|settings| settings.name.push('b')).unwrap();
    assert_eq!(f.stored(), json!({"name": "ab", "port": "eighty"}));
}

#[test]
fn a_misfit_with_no_default_is_an_error_at_its_pointer() {
    let f = Fixture::plain();
    f.type_in(r#"{"servers": [{"host": "a"}, {"host": 5}]}"#);
    assert_eq!(blamed(settings(&f).get()), ["/servers/1/host"]);
    assert_eq!(blamed(settings(&f).update(|it| it.servers.clear())), ["/servers/1/host"]);
}

#[test]
fn a_type_need_not_know_the_version_field() {
    let f = Fixture::declaring(json!({"migrations": [[]]}));
    let names = f.doc().typed::<BTreeMap<String, String>>();
    for key in ["a", "b"] {
        names.update(|names| names.insert(key.into(), "x".into())).unwrap();
    }
    assert_eq!(names.get().unwrap().len(), 2);
    assert_eq!((f.stored(), f.warned()), (json!({"a": "x", "b": "x", "$version": 1}), vec![]));
}

#[test]
fn an_update_can_be_called_off() {
    let f = Fixture::plain();
    let update = settings(&f).try_update(|settings| {
        settings.port = 1;
        Err::<(), _>(Error::new(Code::Exists, "no"))
    });
    refused(Code::Exists, update);
    assert!(!f.doc().exists().unwrap());
}
