use statekeep_agents::{Agent, Project, may_write};

#[track_caller]
fn check(writes: Option<&[&str]>, protected: &[&str], allowed: &[&str], denied: &[&str]) {
    let owned = |patterns: &[&str]| patterns.iter().map(|&it| it.to_owned()).collect();
    let (mut agent, mut project) = (Agent::new("a", "m"), Project::default());
    agent.writes = writes.map(owned);
    (project.path, project.protected_paths) = ("/code/shop".into(), owned(protected));
    allowed.iter().for_each(|path| assert!(may_write(&agent, &project, path), "{path} is denied"));
    denied.iter().for_each(|path| assert!(!may_write(&agent, &project, path), "{path} is allowed"));
}

#[test]
fn some_paths_are_always_denied() {
    let denied = [
        ".git",
        "./.git/config",
        ".GIT/config",
        "a/../.foundry/x",
        ".foundry-worktrees/a",
        "keys/a",
        "Keys",
    ];
    check(None, &["keys/"], &[".gitignore", ".foundry-handoff/a", "keystone"], &denied);
    check(
        Some(&["**", ".git/"]),
        &["**/*.pem"],
        &["a/b.txt"],
        &[".git/config", "b.pem", "a/b.PEM"],
    );
    check(None, &["*["], &[], &["anything"]);
}

#[test]
fn nothing_outside_the_project_is_allowed() {
    let denied =
        ["", ".", "../x", "a/../../x", "/etc/passwd", "/code/shop2/a", "/code/shop/.git/a"];
    check(None, &[], &["/code/shop/a", "a/../b"], &denied);
}

#[test]
fn a_plain_pattern_is_a_path_and_all_below_it() {
    let writes = ["docs/", "README.md", "./app/[id]"];
    let denied = ["docs2/a", "src/docs/a", "README.md.bak", "docs/../src/a", "app/i", "Docs/a"];
    check(Some(&writes), &[], &["docs", "docs/a/b.md", "README.md", "app/[id]/page"], &denied);
    check(Some(&[]), &[], &[], &["a"]);
    check(Some(&["", "/", "../"]), &[], &[], &["a"]);
}

#[test]
fn only_two_stars_cross_a_slash() {
    check(Some(&["src/*.rs"]), &[], &["src/a.rs"], &["src/a/b.rs", "x/src/a.rs", "src/a.rs/b"]);
    check(Some(&["src/**/*.rs"]), &[], &["src/a.rs", "src/a/b/c.rs"], &["src/a.md"]);
    check(Some(&["**.md"]), &[], &["a.md", "a/b.md", "a/b/c.md"], &["a.rs"]);
    check(Some(&["packages/*/"]), &[], &["packages/a/b/c"], &["packages/a.txt"]);
}
