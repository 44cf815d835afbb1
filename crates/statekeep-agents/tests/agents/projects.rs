use std::fs;

use serde_json::{Value, json};
use statekeep::Code;
use statekeep_agents::{MergePolicy, Project};

use crate::workshop::{ABSENT, Workshop, places, refused, with, write};

#[test]
fn adding_describes_the_repository_and_writes_nothing_in_it() {
    let shop = Workshop::new();
    let folder = shop.repository("-código");
    let project: Project = shop.kit.projects().add("./-código/", None).unwrap();

    assert_eq!(
        (project.name.as_str(), project.path.as_str()),
        ("-código", folder.to_str().unwrap())
    );
    assert_eq!((project.base_ref.as_str(), project.merge_policy), ("trunk", MergePolicy::Ask));
    assert!(project.isolation && !project.own_roster && project.commands.is_empty());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    let detached = shop.repository("detached");
    shop.git(&detached, &["checkout", "--detach"]);
    let project: Project = shop.kit.projects().add(detached, Some("Other")).unwrap();
    assert_eq!((project.name.as_str(), project.base_ref.as_str()), ("Other", "main"));
}

#[test]
fn only_the_top_of_a_repository_can_be_added() {
    let shop = Workshop::new();
    write(shop.repository("shop").join("src/file"), "");
    for path in [".", "missing", "shop/src", "shop/src/file", "shop/.git"] {
        refused(shop.projects().add(path, None), Code::Invalid);
    }
    assert_eq!(places(shop.projects().add("shop", Some(" "))), ["name"]);
    assert!(!shop.path("projects.json").exists());
}

#[cfg(unix)]
#[test]
fn a_symlink_leads_to_the_same_project_whichever_path_is_stored() {
    let shop = Workshop::new();
    let (folder, link) = (shop.repository("shop"), shop.sandbox.cwd().join("link"));
    std::os::unix::fs::symlink(&folder, &link).unwrap();
    let project = shop.projects().add(&link, None).unwrap();
    assert_eq!(shop.projects().add(&folder, Some("Again")).unwrap(), project);

    let picked = with(with(project, "path", json!(link)), "id", json!("from-foundry"));
    write(shop.path("projects.json"), json!([picked]).to_string());
    assert_eq!(shop.projects().add(&folder, None).unwrap(), picked);
    assert_eq!(shop.projects().get("shop").unwrap(), picked);
}

#[test]
fn the_test_command_comes_from_the_repository() {
    let shop = Workshop::new();
    let tested = r#"{"scripts": {"test": "vitest"}}"#;
    let cases: [(&[(&str, &str)], Value); 7] = [
        (&[("Cargo.toml", "")], json!(["cargo", "test"])),
        (&[("package.json", tested)], json!(["npm", "test"])),
        (&[("package.json", tested), ("pnpm-lock.yaml", "")], json!(["pnpm", "test"])),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], json!(null)),
        (&[("package.json", "{oops")], json!(null)),
        (&[("package.json", "{}"), ("pyproject.toml", "")], json!(["pytest"])),
        (&[("pyproject.toml", ""), ("uv.lock", "")], json!(["uv", "run", "pytest"])),
    ];
    for (number, (files, argv)) in cases.into_iter().enumerate() {
        let folder = shop.repository(&number.to_string());
        files.iter().for_each(|(name, content)| write(folder.join(name), content));
        assert_eq!(
            shop.projects().add(folder, None).unwrap()["commands"][0]["argv"],
            argv,
            "{files:?}"
        );
    }
}

#[test]
fn each_field_has_its_rule() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({}));
    let (project, before) = (shop.projects().get(&id).unwrap(), shop.read("projects.json"));
    let test = json!({"name": "test", "argv": ["make"]});
    for (key, bad, place) in [
        ("id", json!("../up"), "id"),
        ("name", json!(""), "name"),
        ("baseRef", json!(null), "baseRef"),
        ("mergePolicy", json!("always"), "mergePolicy"),
        ("commands", json!([test, test]), "commands.1.name"),
        ("commands", json!([{"name": "test", "argv": []}]), "commands.0.argv"),
        ("protectedPaths", json!([1]), "protectedPaths.0"),
        ("ownRoster", json!("yes"), "ownRoster"),
        ("addedAt", json!("2026-01-31T09:30:00Z"), "addedAt"),
    ] {
        assert_eq!(places(shop.projects().save(&with(project.clone(), key, bad.clone()))), [place]);
        assert!(places(shop.projects().patch(&id, &json!({key: bad}))).contains(&place.to_owned()));
    }
    assert_eq!(shop.read("projects.json"), before);
    shop.projects().save(&with(project, "allowedCommands", json!(ABSENT))).unwrap();
}

#[test]
fn an_id_outlives_a_rename_and_a_move() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({"name": "Shop", "path": shop.repository("moved")}));
    assert_eq!(shop.projects().get("moved").unwrap()["id"], id);
    refused(shop.projects().add("shop", None), Code::Exists);

    assert_eq!(shop.projects().remove(&id).unwrap()["name"], "Shop");
    refused(shop.projects().get(&id), Code::NotFound);
}

#[test]
fn an_export_is_imported_under_another_path_and_id() {
    let shop = Workshop::new();
    let id = shop.project("shop", json!({"mergePolicy": "never", "ownRoster": true, "newer": [1]}));
    let path = shop.projects().export(&id).unwrap();
    let exported = fs::read_to_string(&path).unwrap();
    assert_eq!(path, shop.sandbox.cwd().join("shop/.foundry/project.json"));
    assert_eq!(
        serde_json::from_str::<Value>(&exported).unwrap(),
        shop.projects().get(&id).unwrap()
    );

    let clone = shop.repository("clone");
    refused(shop.projects().import(&clone), Code::NotFound);
    write(clone.join(".foundry/project.json"), exported.replace("never", "sometimes"));
    assert_eq!(places(shop.projects().import(&clone)), ["mergePolicy"]);

    write(clone.join(".foundry/project.json"), format!("\u{feff}// ours\r\n{exported}"));
    let imported: Project = shop.kit.projects().import(&clone).unwrap();
    assert_eq!(
        (imported.path.as_str(), imported.merge_policy),
        (clone.to_str().unwrap(), MergePolicy::Never)
    );
    assert!(imported.id != id && imported.other["newer"] == json!([1]));
    assert!(shop.path(&format!("project-overrides/{}/roster.json", imported.id)).exists());
    assert_eq!(shop.kit.projects::<Project>().import(&clone).unwrap(), imported);
}

#[cfg(unix)]
#[test]
fn export_and_import_stay_inside_a_repository_that_exists() {
    let shop = Workshop::new();
    let (id, folder) = (shop.project("shop", json!({})), shop.sandbox.cwd().join("shop"));
    std::os::unix::fs::symlink(shop.sandbox.home(), folder.join(".foundry")).unwrap();
    refused(shop.projects().export(&id), Code::Invalid);
    assert!(!shop.sandbox.home().join("project.json").exists());
    write(shop.sandbox.home().join("project.json"), r#"{"token": "canary"}"#);
    refused(shop.projects().import(&folder), Code::Invalid);

    fs::remove_dir_all(&folder).unwrap();
    refused(shop.projects().export(&id), Code::NotFound);
    assert!(!folder.exists());
}
