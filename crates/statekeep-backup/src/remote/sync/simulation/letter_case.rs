//! A sync between a disk that tells letter case apart and one that does not.

use std::sync::Arc;

use serde_json::json;

use super::site::Site;
use crate::remote::Remote;
use crate::remote::simulation::bucket::Bucket;

#[test]
fn a_folder_whose_name_changes_case_arrives_in_its_new_spelling() {
    let (bucket, sites) = (Arc::new(Bucket::default()), [Site::new(0), Site::new(1)]);
    sites[1].machine.ignore_case();
    let [sender, receiver] = sites.each_ref().map(|site| {
        site.store().unwrap();
        let remote = Remote::at(&Site::app_on(&site.machine.process()), "/remote").unwrap();
        let remote = Remote { simulated: Some(bucket.clone()), ..remote.without_encryption() };
        remote.add_two_way().unwrap();
        remote
    });
    for step in [
        json!({"op": "put", "file": "Notes/old/a.md", "text": "kept"}),
        json!({"op": "rename", "file": "Notes/old/a.md", "to": "notes/old/a.md"}),
    ] {
        sites[0].store().unwrap().commit(&json!([step]).to_string()).unwrap();
        sender.sync().unwrap();
        // The first sync empties the folder, and only then can it give way.
        receiver.sync().unwrap();
        assert!(receiver.sync().unwrap().skipped.is_empty());
        assert_eq!(sites[1].files().unwrap(), sites[0].files().unwrap());
    }
    assert_eq!(sites[1].files().unwrap()["notes/old/a.md"], b"kept");
}
