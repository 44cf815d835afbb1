//! Lists the console's files, so that each is embedded without being named in the source.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=console");
    let (mut folders, mut names) = (vec![String::new()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(format!("console/{folder}"))? {
            let entry = entry?;
            let name = format!("{folder}{}", entry.file_name().to_string_lossy());
            if entry.path().is_dir() {
                folders.push(name + "/");
            } else if [".html", ".css", ".js", ".svg"].iter().any(|end| name.ends_with(end)) {
                names.push(name);
            }
        }
    }
    names.sort();
    let entry = |name: &String| {
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/console/", {name:?})"#);
        format!("({name:?}, include_str!({path})),\n")
    };
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("console.rs"), format!("&[{}]", names.iter().map(entry).collect::<String>()))
}
