//! What differs between systems: open files, file ids, names and access lists.

use std::fs;
use std::io::Read;

use serde_json::json;
use statekeep::{Platform, Query, Sandbox};

use crate::place::{Place, all, record};

#[test]
fn an_append_reaches_the_log_that_has_the_name_now() {
    let place = Place::with_log(json!({}));
    let (ours, theirs) = (place.log(), place.log());
    for n in (0..9).step_by(3) {
        ours.append(&record(n)).unwrap();
        theirs.remove().unwrap();
        // The successor has the name and the length of the file that we still hold open.
        theirs.append(&record(n + 1)).unwrap();
        ours.append(&record(n + 2)).unwrap();
        assert_eq!(all(&place.log()), [n + 1, n + 2]);
        theirs.remove().unwrap();
    }
}

#[test]
fn a_reader_keeps_its_bytes_and_stops_no_write() {
    let place = Place::new(json!({"logs": {"l": {}}, "files": ["*.bin"]}));
    let (store, log) = (place.open(), place.log());
    for size in [10, 3 << 20] {
        let file = store.file("a.bin").unwrap();
        file.put(vec![1; size]).unwrap();
        let mut reader = file.read().unwrap();
        file.put(vec![2; size]).unwrap();
        assert!(fs::read(file.path()).unwrap() == vec![2; size]);
        file.remove().unwrap();
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        assert!(bytes == vec![1; size]);
    }
    log.append(&record(1)).unwrap();
    let reading = log.query(&Query::new()).unwrap();
    place.log().remove().unwrap();
    place.log().append(&record(2)).unwrap();
    assert_eq!(reading.map(Result::unwrap).collect::<Vec<_>>(), [record(1)]);
    assert_eq!(all(&log), [2]);
}

#[test]
fn the_profile_outranks_home_on_windows_alone() {
    let sandbox = Sandbox::new().unwrap();
    let host = sandbox.host().with_var("USERPROFILE", sandbox.cwd());
    for (platform, home) in [(Platform::Windows, sandbox.cwd()), (Platform::Linux, sandbox.home())]
    {
        assert_eq!(host.clone().with_platform(platform).home().unwrap(), home);
    }
    let host = sandbox.host().with_platform(Platform::Windows);
    assert_eq!(host.with_account_home(sandbox.cwd()).home().unwrap(), sandbox.cwd());
}

#[cfg(windows)]
mod windows {
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::Path;
    use std::time::Duration;

    use serde_json::Value;
    use statekeep::Code;
    use statekeep_windows::{access_list, set_access_list};

    use super::*;

    /// As a virus scanner opens a file.
    fn hold(path: &Path) -> fs::File {
        fs::File::options().read(true).share_mode(0).open(path).unwrap()
    }

    #[test]
    fn a_scanner_is_waited_for_and_a_program_that_stays_is_blamed() {
        let place = Place::new(json!({}));
        let document = place.open().document::<Value>("d").unwrap();
        document.set("n", &1).unwrap();
        let held = hold(document.path());
        let scanner = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(50));
            drop(held);
        });
        document.set("n", &2).unwrap();
        scanner.join().unwrap();

        let held = hold(document.path());
        let error = document.set("n", &3).unwrap_err();
        assert_eq!((error.code(), error.path()), (Code::Io, Some(document.path())));
        assert!(error.hint().unwrap().starts_with("close"), "{error:?}");
        drop(held);
        assert_eq!(document.get().unwrap(), json!({"n": 2}));
    }

    #[test]
    fn a_name_that_windows_cannot_hold_is_refused_with_a_remedy() {
        let store = Place::new(json!({})).open();
        for name in ["nul", "a/CON", "q?", "a./b", "c:d", "com1.txt"] {
            let refusals = [
                store.document::<Value>(name).map(drop),
                store.log::<Value>(name).map(drop),
                store.file(name).map(drop),
            ];
            for error in refusals.map(Result::unwrap_err) {
                assert_eq!(error.code(), Code::Invalid);
                assert!(error.message().contains("Windows") && error.hint().is_some(), "{error:?}");
            }
        }
    }

    #[test]
    fn no_path_mixes_its_separators() {
        let place = Place::new(json!({}));
        place.write("a/b.json", "{");
        let document = place.open().document::<Value>("a/b").unwrap();
        let error = document.get().unwrap_err();
        let paths = place.app.paths().unwrap();
        for path in [document.path(), error.path().unwrap(), &paths.data.path, &paths.config.path] {
            assert!(!path.to_str().unwrap().contains('/'), "{path:?}");
        }
    }

    #[test]
    fn a_path_may_be_longer_than_260_characters() {
        let place = Place::new(json!({"secrets": ["**/*.key"]}));
        let (store, folder) = (place.open(), vec!["x".repeat(100); 3].join("/"));
        for name in ["a.txt", "a.key"].map(|name| format!("{folder}/{name}")) {
            store.file(&name).unwrap().put("one").unwrap();
            assert_eq!(place.read(&name), "one");
        }
        store.file(&format!("{folder}/a.txt")).unwrap().rename(&format!("{folder}/b")).unwrap();
        assert_eq!(place.read(&format!("{folder}/b")), "one");
    }

    fn list_of(path: &Path) -> String {
        access_list(&fs::File::open(path).unwrap()).unwrap()
    }

    #[test]
    fn a_secret_is_private_whatever_its_folder_allows() {
        let place = Place::new(json!({"documents": {"auth": {"secret": true}}}));
        let [secret, plain] = ["auth", "d"].map(|it| place.open().document::<Value>(it).unwrap());
        secret.set("n", &1).unwrap();
        plain.set("n", &1).unwrap();
        let (private, inherited) = (list_of(secret.path()), list_of(plain.path()));
        assert!(!private.contains(";WD)") && private != inherited, "{private}");
    }

    #[test]
    fn a_replaced_file_keeps_its_access_list() {
        let place = Place::new(json!({}));
        let document = place.open().document::<Value>("d").unwrap();
        document.set("n", &1).unwrap();
        let inherited = list_of(document.path());
        set_access_list(&fs::File::open(document.path()).unwrap(), "D:P(A;;FA;;;AU)").unwrap();
        let chosen = list_of(document.path());
        assert_ne!(chosen, inherited);
        document.set("n", &2).unwrap();
        assert_eq!(list_of(document.path()), chosen);
    }
}
