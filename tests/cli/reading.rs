//! Which files are found, and which are never opened.

use crate::support::{POLICY, Project, flow};

fn paths(project: &Project, args: &[&str]) -> Vec<String> {
    let report = project.check(args).json();
    report["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn tracked_files_count_whatever_gitignore_says() {
    let project = Project::with_git();
    project
        .write(".gitignore", "build/\n*.yml\n!kept.flow.yml\n")
        .write("build/tracked.flow.yaml", flow("a", ""))
        .commit();
    for path in [
        "build/output.flow.yaml",
        "ignored.flow.yml",
        "kept.flow.yml",
        ".hidden/NEW.Flow.YAML",
    ] {
        project.write(path, flow(path, ""));
    }
    assert_eq!(
        paths(&project, &[]),
        [
            ".hidden/NEW.Flow.YAML",
            "build/tracked.flow.yaml",
            "kept.flow.yml"
        ]
    );
    assert_eq!(paths(&project, &["ignored.flow.yml"]), ["ignored.flow.yml"]);
    assert_eq!(
        paths(&project, &["--head", "HEAD"]),
        ["build/tracked.flow.yaml"]
    );
}

#[test]
fn a_sparse_checkout_hides_nothing() {
    let project = Project::with_git();
    project
        .write("kept/readme", "")
        .write(
            "away/a.flow.yaml",
            flow("a", "input_schema_ref: os:system\n"),
        )
        .commit();
    project.git(&["sparse-checkout", "set", "kept"]);
    project
        .check(&[])
        .expect(1, &["error schema-ref-denied away/a.flow.yaml:7"]);
}

#[test]
fn a_link_inside_is_checked_as_its_target() {
    let project = Project::with_git();
    project
        .write("data/real.txt", flow("a", "input_schema_ref: os:system\n"))
        .link("short", "data");
    project
        .link("flows/a.flow.yaml", "../short/real.txt")
        .write("b.flow.yaml", flow("b", ""))
        .link("c.flow.yaml", "b.flow.yaml");
    project.commit();
    for args in [&[][..], &["--head", "HEAD"], &["flows"]] {
        project
            .check(args)
            .expect(1, &["error schema-ref-denied data/real.txt:7"]);
    }
}

#[test]
fn a_link_out_of_the_repositorys_files_is_never_read() {
    let project = Project::with_git();
    project
        .link("a.flow.yaml", "/dev/zero")
        .link("b.flow.yaml", "../outside")
        .link("c.flow.yaml", ".git/config");
    project
        .link("d.flow.yaml", "d.flow.yaml")
        .link("e.flow.yaml", ".env")
        .write(".gitignore", ".env")
        .commit();
    project.write(".env", "password: [hunter2");
    let expected =
        ["a", "b", "c", "d", "e"].map(|name| format!("error unsafe-file {name}.flow.yaml:1"));
    for args in [&[][..], &["--head", "HEAD"]] {
        project
            .check(args)
            .expect(1, &expected.each_ref().map(String::as_str));
    }
}

#[test]
fn a_pipe_is_never_opened() {
    let project = Project::with_git();
    let made = std::process::Command::new("mkfifo")
        .current_dir(project.root())
        .args(["a.flow.json", ".gitignore"])
        .status();
    assert!(made.unwrap().success());
    project
        .check(&[])
        .expect(1, &["error unsafe-file a.flow.json:1"]);
}

#[test]
fn a_name_that_is_not_utf8_is_still_checked() {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::new();
    // Some file systems refuse such a name.
    if std::fs::write(
        project
            .root()
            .join(std::ffi::OsStr::from_bytes(b"caf\xe9.flow.yaml")),
        "[",
    )
    .is_ok()
    {
        project
            .check(&[])
            .expect(1, &["error parse-error caf\u{fffd}.flow.yaml:1"]);
    }
}

#[test]
fn files_as_editors_save_them_are_ordinary() {
    let text = "\u{feff}type: Flow\r\nname: café\r\ndescription: |\r\n  Résumé\r\nx-base: &base {on_error: skip}\r\n\
        steps:\r\n- <<: *base\r\n  tool_name: fetch\r\n  input_contract: é.os:é.Model";
    let outcome = Project::new().write("a.flow.yaml", text).check(&[]);
    let finding = &outcome
        .expect(1, &["error schema-ref-denied a.flow.yaml:9"])
        .json()["findings"][0];
    assert_eq!(
        (&finding["column"], &finding["end_column"]),
        (&19.into(), &31.into())
    );
}

#[test]
fn forms_that_the_runtime_refuses_come_with_their_fix() {
    let utf16: Vec<u8> = "\u{feff}type: Flow"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (path, bytes, cause, fix) in [
        ("a.flow.json", "\u{feff}{}".into(), "BOM", "without a BOM"),
        (
            "a.flow.json",
            "```json\n{}\n```".into(),
            "backtick",
            "remove the Markdown fence",
        ),
        (
            "a.flow.yaml",
            "```yaml\na: 1\n```".into(),
            "invalid YAML",
            "remove the Markdown fence",
        ),
        (
            "a.flow.yaml",
            "a:\u{a0}1\nb: 2\n".into(),
            "invalid YAML",
            "no-break space",
        ),
        (
            "mcp-pins.json",
            r#"{"format_version": "1"}"#.into(),
            "format_version",
            "must be a number",
        ),
        ("a.flow.yaml", utf16, "UTF-16", "save the file as UTF-8"),
        (
            "a.flow.yaml",
            b"name: caf\xe9\n".into(),
            "0xE9",
            "save the file as UTF-8",
        ),
        (
            "a.flow.yaml",
            flow("a", "safety:\n\tidempotent: true\n").into(),
            "tab",
            "use spaces",
        ),
        (
            "a.flow.yaml",
            flow("a", "").replace("1.0.0", "1.0").into(),
            "read as a number",
            "quote it: `\"1.0\"`",
        ),
    ] {
        let outcome = Project::new().write(path, bytes).run(&["check"]);
        assert!(
            outcome.status == 1 && outcome.stdout.contains(cause) && outcome.stdout.contains(fix),
            "{outcome:?}"
        );
    }
}

#[test]
fn many_files_under_the_limits_end_in_a_clear_refusal() {
    let project = Project::new();
    for index in 0..10 {
        project.write(
            &format!("{index}.flow.yaml"),
            flow(&format!("f{index}"), ""),
        );
    }
    project
        .write(POLICY, "limits: {max_total_bytes: 500}")
        .check(&[])
        .expect_refusal("max_total_bytes");
    project
        .write(POLICY, "limits: {max_total_nodes: 100}")
        .check(&[])
        .expect_refusal("max_total_nodes");
    project
        .write(
            POLICY,
            "limits: {max_total_nodes: 100}\nexclude: ['[1-9].flow.yaml']",
        )
        .check(&[])
        .expect(0, &[]);
}

#[test]
fn a_stray_byte_matters_only_in_settings_that_hold_servers() {
    let project = Project::new();
    project
        .write(
            ".vscode/settings.json",
            b"// caf\xe9\n{\"editor.tabSize\": 2}",
        )
        .check(&[])
        .expect(0, &[]);
    project.write(
        ".vscode/settings.json",
        b"// caf\xe9\n{\"mcp\": {\"servers\": {\"a\": {\"command\": \"a\"}}}}",
    );
    project
        .check(&[])
        .expect(1, &["error parse-error .vscode/settings.json:1"]);
}
