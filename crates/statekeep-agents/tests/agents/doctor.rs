use std::fs;

use serde_json::{Value, json};
use statekeep::Level::{self, Error, Warning};

use crate::workshop::{Workshop, agent, pipeline, write};

/// Asserts the level and some words of each check that found a fault.
#[track_caller]
fn check(shop: &Workshop, expected: &[(Level, &str)]) {
    let mut faults = shop.kit.doctor();
    faults.retain(|check| check.level != Level::Ok);
    assert_eq!(faults.len(), expected.len(), "{faults:#?}");
    for (check, (level, words)) in faults.iter().zip(expected) {
        assert!(
            check.level == *level && check.message.contains(words) && check.hint.is_some(),
            "{check:?}"
        );
    }
}

/// A workshop with no fault, and the id of its project.
fn healthy() -> (Workshop, String) {
    let shop = Workshop::new();
    shop.kit.patch_settings::<Value>(&json!({"droidPath": "git"})).unwrap();
    let id = shop.project("shop", json!({"commands": [{"name": "test", "argv": ["true"]}]}));
    shop.projects().export(&id).unwrap();
    check(&shop, &[]);
    (shop, id)
}

#[test]
fn a_missing_ref_repository_or_folder_is_an_error() {
    let (shop, id) = healthy();
    let folder = shop.sandbox.cwd().join("shop");
    for base in ["gone", "--git-dir", "trunk; touch x"] {
        shop.projects().patch(&id, &json!({"baseRef": base})).unwrap();
        check(&shop, &[(Error, "no commit at its baseRef")]);
    }
    fs::remove_dir_all(folder.join(".git")).unwrap();
    check(&shop, &[(Error, "not a git repository")]);
    fs::remove_dir_all(&folder).unwrap();
    check(&shop, &[(Error, "no folder")]);
}

#[test]
fn what_may_trouble_a_run_is_a_warning() {
    let (shop, id) = healthy();
    shop.kit.patch_settings::<Value>(&json!({"droidPath": "/no/droid"})).unwrap();
    shop.projects().patch(&id, &json!({"commands": []})).unwrap();
    for file in ["shop/.gitmodules", "shop/.foundry-worktrees/run-1/file"] {
        write(shop.sandbox.cwd().join(file), "");
    }
    let faults = ["/no/droid", "no commands", "uncommitted", "submodules", "run-1"];
    check(&shop, &faults.map(|words| (Warning, words)));
}

#[test]
fn pipelines_that_no_longer_validate_and_lists_without_a_project_are_found() {
    let (shop, id) = healthy();
    shop.projects().patch(&id, &json!({"ownRoster": true})).unwrap();
    shop.agents(None).save(&agent("auditor")).unwrap();
    shop.pipelines(None).save(&pipeline("audit", "auditor")).unwrap();
    check(&shop, &[(Warning, "\"audit\" is not valid in the project \"shop\"")]);

    shop.projects().remove(&id).unwrap();
    check(&shop, &[(Warning, &id)]);
}
