//! Repositories with no working tree.

use crate::support::{Outcome, Project, flowpin};

const SERVER: &str = r#"{"mcpServers": {"web": {"type": "http", "url": "https://a.example/mcp"}}}"#;
const ADDED: &[&str] = &["review server-changed .mcp.json:1"];

/// Its second commit adds a server. `mirror.git` is a mirror of it, which it does not track.
fn mirrored() -> Project {
    let project = Project::with_git();
    project.commit();
    project.write(".mcp.json", SERVER).commit();
    project.git(&["clone", "-q", "--mirror", ".", "mirror.git"]);
    project
}

#[test]
fn a_mirror_is_checked_from_its_commits() {
    let project = mirrored();
    project.git(&["reset", "-q", "--hard", "HEAD^"]);
    project
        .check(&["mirror.git", "--base", "HEAD^"])
        .expect(1, ADDED);
    let args = ["check", "--format=json", "--base=HEAD^", "--head=main"];
    Outcome::of(flowpin(&project.root().join("mirror.git")).args(args)).expect(1, ADDED);
}

#[test]
fn a_committed_repository_is_only_a_folder() {
    let project = mirrored();
    project.git(&["-C", "mirror.git", "branch", "base", "main"]);
    project.git(&["branch", "base"]);
    project.write("mirror.git/.mcp.json", SERVER).commit();
    project
        .check(&["mirror.git", "--base", "base"])
        .expect(1, &["review server-changed mirror.git/.mcp.json:1"]);
}
