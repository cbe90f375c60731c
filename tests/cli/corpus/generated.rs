//! Hostile files that are too large to commit. With `FLOWPIN_KEEP=DIR` each is made at its
//! full size and left in `DIR/CASE/`, to be measured.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::reports::formats::check_in_every_format;
use crate::support::{Outcome, POLICY, Project, flow};

const YAML: &str = "a.flow.yaml";
const JSON: &str = "a.flow.json";
const PINS: &str = "s.mcp-pins.json";
const MAX_BYTES: usize = 5 << 20;

fn each(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// The full size is for measuring: an unoptimised binary would need minutes for it.
fn scaled(count: usize) -> usize {
    if std::env::var_os("FLOWPIN_KEEP").is_some() {
        count
    } else {
        count / 30
    }
}

/// As [`scaled`], but still over `max_nodes`.
fn too_many(count: usize) -> usize {
    scaled(count).max(100_001)
}

fn check(case: &str, path: &str, text: &str) -> Outcome {
    println!("{case}");
    if let Some(folder) = std::env::var_os("FLOWPIN_KEEP") {
        let file = std::path::Path::new(&folder).join(case).join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    let outcome = check_in_every_format(Project::new().write(path, text), &[]);
    assert!(
        outcome.stdout.len() + outcome.stderr.len() < 200_000,
        "the report is not short"
    );
    outcome
}

#[track_caller]
fn expect_limit(case: &str, path: &str, text: &str, limit: &str, line: usize) {
    let outcome = check(case, path, text);
    outcome.expect(1, &[&format!("error parse-limit {path}:{line}")]);
    assert!(
        outcome.messages("parse-limit").contains(limit),
        "{outcome:?}"
    );
}

#[test]
fn oversized_files_and_strings() {
    let padding = "#".repeat(MAX_BYTES);
    for (case, path) in [
        ("oversized-flow", YAML),
        ("oversized-pins", PINS),
        ("oversized-config", ".mcp.json"),
    ] {
        expect_limit(case, path, &flow("a", &padding), "max_bytes", 1);
    }
    check("oversized-policy", POLICY, &padding).expect_refusal("over 1 MiB");
    let long = "é".repeat(too_many(2_600_000));
    expect_limit(
        "long-string",
        YAML,
        &flow("a", &format!("x: {long}\n")),
        "max_string_length",
        7,
    );
    expect_limit(
        "long-json-key",
        JSON,
        &format!("{{\n\"{long}\": 1}}"),
        "max_string_length",
        2,
    );
}

#[test]
fn deep_nesting() {
    expect_limit(
        "deep-brackets",
        YAML,
        &"[".repeat(scaled(MAX_BYTES)),
        "max_depth",
        1,
    );
    expect_limit(
        "deep-dashes",
        YAML,
        &"- ".repeat(scaled(MAX_BYTES / 2)),
        "max_depth",
        1,
    );
    expect_limit(
        "deep-indents",
        YAML,
        &each(scaled(3000), |depth| " ".repeat(depth) + "a:\n"),
        "max_depth",
        65,
    );
    expect_limit(
        "deep-json",
        JSON,
        &"[".repeat(scaled(MAX_BYTES)),
        "max_depth",
        1,
    );
    expect_limit(
        "deep-pins",
        PINS,
        &"{\"a\":\n".repeat(scaled(500_000)),
        "max_depth",
        65,
    );
    expect_limit(
        "deep-config",
        ".vscode/mcp.json",
        &"[\n".repeat(scaled(500_000)),
        "max_depth",
        65,
    );
    check(
        "deep-toml",
        ".codex/config.toml",
        &format!("mcp_servers = {}", "[".repeat(scaled(1 << 20))),
    )
    .expect_one_error();
    check(
        "deep-toml-key",
        ".codex/config.toml",
        &format!("mcp_servers.{}a = 1", "a.".repeat(scaled(1 << 20))),
    )
    .expect_one_error();
}

impl Outcome {
    #[track_caller]
    fn expect_one_error(&self) {
        assert!(self.status == 1 && self.findings().len() == 1, "{self:?}");
    }
}

#[test]
fn wide_collections() {
    expect_limit(
        "wide-list",
        YAML,
        &"- 0\n".repeat(too_many(1_000_000)),
        "max_nodes",
        100_000,
    );
    expect_limit(
        "wide-line",
        YAML,
        &format!("[{}]", "0,".repeat(too_many(2_000_000))),
        "max_nodes",
        1,
    );
    expect_limit(
        "wide-mapping",
        YAML,
        &each(too_many(400_000), |n| format!("k{n}: 0\n")),
        "max_nodes",
        100_000,
    );
    expect_limit(
        "wide-json",
        JSON,
        &format!("[{}0]", "0,\n".repeat(too_many(1_000_000))),
        "max_nodes",
        100_000,
    );
    check(
        "wide-toml",
        ".codex/config.toml",
        &format!("mcp_servers = [{}]", "0,".repeat(too_many(2_500_000))),
    )
    .expect_one_error();
}

#[test]
fn alias_and_merge_bombs() {
    let nine = |level: usize| format!("*a{level},").repeat(9);
    let lists = each(30, |n| format!("a{0}: &a{0} [{1}]\n", n + 1, nine(n)));
    expect_limit(
        "alias-bomb",
        YAML,
        &format!("a0: &a0 0\n{lists}"),
        "max_nodes",
        7,
    );
    let strings = format!(
        "a: &a {}\nb: [{}]\n",
        "x".repeat(100_000),
        "*a,".repeat(90_000)
    );
    expect_limit("alias-of-a-long-string", YAML, &strings, "max_bytes", 2);
    let dates = format!(
        "a: &a 2001-01-01 00:00:00.{}\nformat_version: [{}]\n",
        "0".repeat(99_000),
        "*a,".repeat(90_000)
    );
    expect_limit("alias-of-a-long-date", YAML, &dates, "max_bytes", 2);
    let keys = each(1000, |n| format!("k{n}: 0,"));
    let merges = format!(
        "a: &a {{{keys}}}\nb: [{}]\n",
        "{<<: *a},".repeat(scaled(100_000))
    );
    expect_limit("merge-bomb", YAML, &merges, "max_nodes", 2);
    // Every level merges to one key, so this file is small to the runtime too.
    let levels = each(30, |n| {
        format!("a{0}: &a{0} {{<<: [{1}]}}\n", n + 1, nine(n))
    });
    check(
        "merge-levels",
        YAML,
        &flow("a", &format!("a0: &a0 {{k: 0}}\n{levels}")),
    )
    .expect(0, &[]);
    check("alias-bomb-policy", POLICY, &format!("a0: &a0 0\n{lists}"))
        .expect_refusal("flowpin.yml:6:");
}

#[test]
fn ten_thousand_steps() {
    expect_limit(
        "many-steps",
        YAML,
        &flow("a", &"- tool_name: fetch\n".repeat(9999)),
        "max_steps",
        1006,
    );
}

#[test]
fn files_just_under_the_limits() {
    let dag = |steps: String| {
        format!("type: DAGFlow\nname: a\nversion: '1'\ndescription: d\nsteps:\n{steps}")
    };
    let step = |n: usize, parents: String| {
        format!("- {{step_id: s{n}, tool_name: t, depends_on: [{parents}]}}\n")
    };
    let dense = each(1000, |n| {
        step(
            n,
            each(n.min(scaled(90)), |back| format!("s{},", n - back - 1)),
        )
    });
    check("dense-dag", YAML, &dag(dense)).expect(0, &[]);
    let branch = format!(
        "- {{step_id: a, tool_name: t, branches: [{{target_step_id: s0, predicate: {}}}]}}\n",
        "1j".repeat(50_000)
    );
    check("long-predicate", YAML, &dag(branch + &step(0, "a".into())))
        .expect(1, &["error invalid-predicate a.flow.yaml:6"]);
    let ring = each(1000, |n| step(n, format!("s{}", (n + 1) % 1000)));
    check("long-cycle", YAML, &dag(ring)).expect(1, &["error flow-invalid a.flow.yaml:6"]);
    let lost = each(1000, |n| {
        step(n, each(scaled(90), |other| format!("s{n}x{other},")))
    });
    assert_eq!(
        check("unknown-dependencies", YAML, &dag(lost))
            .of_rule("flow-invalid")
            .len(),
        51
    );
    let unknown = flow(
        "a",
        &each(scaled(99_000), |n| format!("tool_schema_hashes_{n}: 0\n")),
    );
    assert_eq!(
        check("unknown-fields", YAML, &unknown)
            .of_rule("unknown-field")
            .len(),
        51
    );
    let repeated = flow("a", &"status: active\n".repeat(scaled(99_000)));
    assert_eq!(
        check("repeated-keys", YAML, &repeated)
            .of_rule("ambiguous-syntax")
            .len(),
        51
    );
    let blank = flow(
        "a",
        &format!("{}status: x\n", "\n".repeat(scaled(5_000_000))),
    );
    check("blank-lines", YAML, &blank).expect(
        1,
        &[&format!(
            "error flow-invalid {YAML}:{}",
            scaled(5_000_000) + 7
        )],
    );
    let directives = each(scaled(100_000), |n| format!("%TAG !t{n}! x\n"));
    let outcome = check(
        "many-directives",
        YAML,
        &format!("{directives}---\n{}", flow("a", "")),
    );
    outcome.expect(1, &["error parse-limit a.flow.yaml:101"]);
    let prefixed = format!(
        "%TAG !t! {}\n---\n[{}]",
        "x".repeat(scaled(2_000_000)),
        "!t!a 0,".repeat(90_000)
    );
    check("long-tag-prefix", YAML, &prefixed).expect(1, &["error parse-error a.flow.yaml:3"]);
}

/// A pin file on one line. `serde_json` sorts keys, so these ASCII schemas hash as in Python.
fn pins(schema: &Value) -> String {
    let digest = Sha256::digest(json!({"input": schema, "output": null}).to_string());
    let fingerprint = each(8, |index| format!("{:02x}", digest[index]));
    json!({"tools": {"t": fingerprint}, "definitions": {"t": {"name": "t", "inputSchema": schema}}})
        .to_string()
}

#[test]
fn ref_cycles_and_ref_bombs() {
    let to = |n: usize| json!({"$ref": format!("#/$defs/d{n}")});
    let shapes: [(&str, &dyn Fn(usize) -> Value); 4] = [
        ("ref-cycle", &|n| to((n + 1) % 40)),
        (
            "ref-cycle-through-unions",
            &|n| json!({"anyOf": [to((n + 1) % 40), to((n + 2) % 40)]}),
        ),
        (
            "ref-bomb",
            &|n| json!({"allOf": [to(n + 1), to(n + 1), to(n + 1)]}),
        ),
        (
            "ref-bomb-of-properties",
            &|n| json!({"properties": {"a": to(n + 1), "b": to(n + 1)}}),
        ),
    ];
    for (case, shape) in shapes {
        let with_leaf = |leaf: &str| {
            let mut definitions: Value = (0..40).map(|n| (format!("d{n}"), shape(n))).collect();
            definitions["d40"] = json!({"type": leaf});
            pins(&json!({"$defs": definitions, "properties": {"a": to(0)}, "type": "object"}))
        };
        assert!(
            check(case, PINS, &with_leaf("string"))
                .of_rule("pin-mismatch")
                .is_empty()
        );
        let project = Project::with_git();
        let caller = "  input_mapping: {a: {a: {b: 1}}}\n";
        project
            .write(PINS, with_leaf("string"))
            .write(YAML, flow("a", caller).replace("fetch", "s__t"))
            .commit();
        let outcome = check_in_every_format(
            project.write(PINS, with_leaf("integer")),
            &["--base", "HEAD"],
        );
        assert_eq!(outcome.of_rule("pin-changed").len(), 1, "{case}");
    }
}
