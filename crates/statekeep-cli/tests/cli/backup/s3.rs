//! Backups in S3.

use std::fs;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::seaweed::{KEY_ID, SECRET, Seaweed, intercept, listen, shell_for};
use super::{ADVANCE, app_in, lacks, noise, tick};
use crate::harness::Shell;

/// Several parts up, and several ranges down.
const LARGE_BYTES: usize = 11 << 20;

/// The cases share one server, which takes seconds to start.
#[test]
fn against_a_real_server() {
    if lacks(&["weed"]) {
        return;
    }
    let seaweed = Seaweed::start();
    a_store_that_is_being_written_comes_back_elsewhere(&seaweed);
    thread::scope(|threads| {
        let cases = [
            a_prefix_keeps_the_newest,
            a_wrong_key_bucket_or_name_is_told,
            a_server_that_goes_away_during_a_backup_leaves_no_object,
            a_server_that_goes_away_during_a_restore_leaves_the_store,
            a_lost_connection_is_ridden_out,
            a_late_refusal_is_retried,
            a_service_that_stays_busy_is_not_blamed_on_the_keys,
            keys_that_cannot_be_addressed_are_skipped,
            each_option_reaches_the_service,
        ];
        for case in cases.into_iter().chain(super::remote::CASES) {
            let seaweed = &seaweed;
            threads.spawn(move || case(seaweed));
        }
    });
    // These keep every core busy, which would starve the others.
    super::sync::CASES.iter().for_each(|case| case(&seaweed));
}

fn with_large_store(shell: Shell) -> Shell {
    shell.feed(&["commit"], ADVANCE).ok();
    shell.write(shell.data().join("large.bin"), noise(LARGE_BYTES));
    shell
}

fn a_store_that_is_being_written_comes_back_elsewhere(seaweed: &Seaweed) {
    let here = with_large_store(shell_for(seaweed.address));
    let (store, is_done) = (app_in(here.data()).open().unwrap(), AtomicBool::new(false));
    let created = thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                store.commit(ADVANCE).unwrap();
                thread::sleep(Duration::from_millis(2));
            }
        });
        let created = here.json(&["backup", "create", "s3://bucket/live"]);
        is_done.store(true, Ordering::Relaxed);
        created.ok().value()
    });
    assert!(created["bytes"].as_u64().unwrap() > LARGE_BYTES as u64);

    let there = shell_for(seaweed.address);
    let restored = there.json(&["backup", "restore", "s3://bucket/live"]).ok().value();
    assert_eq!(restored["id"].as_str(), store.id().unwrap().as_deref());
    there.run(&["verify"]).ok();
    assert!(tick(&app_in(there.data()).inspect().unwrap()) < tick(&store));
    assert!(fs::read(there.data().join("large.bin")).unwrap() == noise(LARGE_BYTES));
}

fn a_prefix_keeps_the_newest(seaweed: &Seaweed) {
    let shell = shell_for(seaweed.address);
    let prefix = "s3://bucket/kept é+%/";
    shell.feed(&["commit"], ADVANCE).ok();
    let named = format!("{prefix}by hand.tar.zst");
    shell.run(&["backup", "create", &named]).ok();
    let create = |()| shell.json(&["backup", "create", prefix, "--keep", "2"]).ok().value();
    let [_, second, third] = [(); 3].map(create).map(|mut created| created["location"].take());
    let listed = shell.json(&["backup", "list", prefix]).ok().value();
    let listed = listed.as_array().unwrap().iter().map(|backup| backup["location"].clone());
    assert_eq!(Vec::from_iter(listed), [third.clone(), second, Value::from(&*named)]);
    assert_eq!(shell.json(&["backup", "verify", prefix]).ok().value()["location"], third);

    shell.run(&["--dir", "other", "init"]).ok();
    shell.json(&["--dir", "other", "backup", "create", &named]).refused(4, "exists");
    shell.run(&["env", "set", "KEY", "1"]).ok();
    shell.write("phrase", "correct horse");
    let beside = ["backup", "credentials", "create", prefix, "--passphrase-file", "phrase"];
    shell.json(&beside).refused(3, "invalid");
}

fn a_wrong_key_bucket_or_name_is_told(seaweed: &Seaweed) {
    let mut shell = shell_for(seaweed.address);
    shell.feed(&["commit"], ADVANCE).ok();
    for location in ["s3://bucket/absent.tar.zst", "s3://bucket/absent/", "s3://absent/x/"] {
        shell.json(&["backup", "verify", location]).refused(1, "not_found");
    }
    shell.set("AWS_SECRET_ACCESS_KEY", "canary").set("AWS_SESSION_TOKEN", "canary");
    for location in ["s3://bucket/refused/", "s3://bucket/refused.tar.zst"] {
        let error = shell.json(&["backup", "create", location]).refused(7, "io").to_string();
        assert!(error.contains("check the keys") && !error.contains("canary"), "{error}");
    }
}

fn a_server_that_goes_away_during_a_backup_leaves_no_object(seaweed: &Seaweed) {
    let shell = with_large_store(shell_for(seaweed.relay(7 << 20, false)));
    let error = shell.json(&["backup", "create", "s3://bucket/half.tar.zst"]).refused(7, "io");
    assert_eq!(error["path"], "s3://bucket/half.tar.zst");
    let stored = seaweed.ask_filer("GET /buckets/bucket/").unwrap();
    assert!(stored.contains("/bucket/live") && !stored.contains("/bucket/half"), "{stored}");
    assert_eq!(shell.json(&["audit"]).ok().stdout, "");
}

fn a_server_that_goes_away_during_a_restore_leaves_the_store(seaweed: &Seaweed) {
    let mut shell = with_large_store(shell_for(seaweed.address));
    shell.run(&["backup", "create", "s3://bucket/whole.tar.zst"]).ok();
    shell.feed(&["commit"], ADVANCE).ok();
    shell.set("AWS_ENDPOINT_URL", format!("http://{}", seaweed.relay(1 << 20, false)));
    shell.json(&["backup", "restore", "s3://bucket/whole.tar.zst", "--replace"]).refused(7, "io");
    assert!(!shell.data().join(".statekeep/restore").exists());
    assert_eq!(tick(&app_in(shell.data()).inspect().unwrap()), 2);
}

fn a_lost_connection_is_ridden_out(seaweed: &Seaweed) {
    let mut shell = with_large_store(shell_for(seaweed.address));
    for command in ["create", "verify"] {
        shell.set("AWS_ENDPOINT_URL", format!("http://{}", seaweed.relay(1 << 20, true)));
        shell.run(&["backup", command, "s3://bucket/patient.tar.zst"]).ok();
    }
}

const BUSY: &[u8] = b"HTTP/1.1 503 Slow Down\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

// Fault 66.
fn a_late_refusal_is_retried(seaweed: &Seaweed) {
    let has_refused = AtomicBool::new(false);
    let shell = shell_for(intercept(seaweed.address, move |head, pass_on| {
        if !head.starts_with("PUT") || has_refused.swap(true, Ordering::Relaxed) {
            return pass_on();
        }
        thread::sleep(Duration::from_secs(62));
        BUSY.to_vec()
    }));
    shell.feed(&["commit"], ADVANCE).ok();
    shell.run(&["backup", "create", "s3://bucket/late.tar.zst"]).ok();
    shell.run(&["backup", "verify", "s3://bucket/late.tar.zst"]).ok();
}

// Fault 66.
fn a_service_that_stays_busy_is_not_blamed_on_the_keys(seaweed: &Seaweed) {
    let (sender, requests) = mpsc::channel();
    let busy =
        intercept(seaweed.address, move |_, _| sender.send(()).map(|()| BUSY.into()).unwrap());
    let error = shell_for(busy).json(&["backup", "list", "s3://bucket/busy/"]).refused(7, "io");
    assert_eq!(error["hint"], "the service is busy or failing; try again later");
    assert_eq!(requests.try_iter().count(), 6);
}

// Fault 67.
fn keys_that_cannot_be_addressed_are_skipped(seaweed: &Seaweed) {
    let mut shell = shell_for(seaweed.address);
    shell.feed(&["commit"], ADVANCE).ok();
    for key in ["odd/_/x.tar.zst", "odd/__"] {
        shell.run(&["backup", "create", &format!("s3://bucket/{key}/x.tar.zst")]).ok();
    }
    // SeaweedFS tidies such keys, and Amazon does not.
    let untidy = intercept(seaweed.address, |head, pass_on| match head.contains("list-type=2") {
        true => {
            let listing = String::from_utf8(pass_on()).unwrap();
            assert!(listing.contains("odd/_/"), "{listing}");
            listing.replace("odd/_/", "odd///").replace("odd/__/", "odd/../").into()
        }
        false => pass_on(),
    });
    shell.set("AWS_ENDPOINT_URL", format!("http://{untidy}"));
    let created = shell.json(&["backup", "create", "s3://bucket/odd/", "--keep", "1"]).ok().value();
    let listed = shell.json(&["backup", "list", "s3://bucket/odd/"]).ok().value();
    assert_eq!((&listed[0]["location"], &listed[1]), (&created["location"], &Value::Null));
}

// Fault 67.
fn each_option_reaches_the_service(seaweed: &Seaweed) {
    for (variable, value, header) in [
        ("AWS_SSE_KMS_KEY_ID", "key-1", "x-amz-server-side-encryption: aws:kms"),
        ("AWS_SSE_KMS_KEY_ID", "key-1", "x-amz-server-side-encryption-aws-kms-key-id: key-1"),
        ("AWS_SERVER_SIDE_ENCRYPTION", "aes256", "x-amz-server-side-encryption: AES256"),
        ("AWS_CHECKSUM_ALGORITHM", "sha256", "x-amz-checksum-sha256: "),
        ("AWS_CHECKSUM_ALGORITHM", "CRC64NVME", "x-amz-checksum-crc64nvme: "),
        ("AWS_REQUEST_PAYER", "requester", "x-amz-request-payer: requester"),
    ] {
        let (sender, heads) = mpsc::channel();
        let mut shell = shell_for(intercept(seaweed.address, move |head, pass_on| {
            if !head.starts_with("PUT") {
                return pass_on();
            }
            // This server has no key service, so the upload ends here.
            sender.send(head.to_owned()).unwrap();
            b"HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-length: 0\r\n\r\n".into()
        }));
        shell.set(variable, value).feed(&["commit"], ADVANCE).ok();
        shell.json(&["backup", "create", "s3://bucket/options.tar.zst"]).refused(7, "io");
        let head = heads.try_recv().unwrap();
        assert!(head.contains(header), "{variable}: {head}");
    }
}

#[test]
fn unfit_variables_are_refused_before_anyone_is_asked() {
    let listener = listen();
    let address = listener.local_addr().unwrap();
    let with_password = format!("http://user:canary@{address}");
    let cases: [&[(&str, &str)]; 10] = [
        &[("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")],
        &[("AWS_SECRET_ACCESS_KEY", " ")],
        &[("AWS_SESSION_TOKEN", "canary\ncanary")],
        &[("AWS_REGION", "a/b")],
        &[("AWS_ENDPOINT_URL", &with_password)],
        &[("AWS_CA_BUNDLE", ".env")],
        // Fault 67.
        &[("AWS_CHECKSUM_ALGORITHM", "CRC32")],
        &[("AWS_SERVER_SIDE_ENCRYPTION", "sse-c")],
        &[("AWS_SSE_KMS_KEY_ID", "key-1"), ("AWS_SERVER_SIDE_ENCRYPTION", "AES256")],
        &[("AWS_REQUEST_PAYER", "owner")],
    ];
    for variables in cases {
        let mut shell = shell_for(address);
        // Should the guard fail, the request for instance credentials arrives here too.
        shell.set("AWS_METADATA_ENDPOINT", format!("http://{address}"));
        shell
            .write(".env", format!("AWS_ACCESS_KEY_ID={KEY_ID}\nAWS_SECRET_ACCESS_KEY={SECRET}\n"));
        variables.iter().for_each(|(key, value)| _ = shell.set(key, value));
        let error =
            shell.json(&["backup", "list", "s3://bucket/"]).refused(3, "invalid").to_string();
        assert!(error.contains(variables[0].0) && !error.contains("canary"), "{error}");
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
