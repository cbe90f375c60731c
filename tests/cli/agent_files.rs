//! Skills, subagents, plugins, instruction files and agents in workflows.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Outcome, Project, in_repository};

const TOKEN: &str = concat!("ghp_", "q7Lm2Zr9Tb4Kx8Wd3Hs6Vn1Pj5Cf0GyAe2Ru");

/// One case of `corpus/agent-files`, whose notation `corpus/README.md` gives.
struct Case {
    path: String,
    rules: BTreeSet<String>,
    template: String,
}

#[derive(Clone, Copy)]
enum Version {
    Base,
    Harmless,
    Wider,
}

impl Case {
    fn text(&self, version: Version) -> String {
        let mut text = String::new();
        for (index, part) in self.template.split(['«', '»']).enumerate() {
            let choice = if index % 2 == 0 { 0 } else { version as usize };
            text.push_str(part.split('¦').nth(choice).unwrap());
        }
        text
    }
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for file in std::fs::read_dir(in_repository("corpus/agent-files")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for case in text.split("=== ").skip(1) {
            let (heading, template) = case.split_once('\n').unwrap();
            let (path, rules) = heading.split_once(' ').unwrap();
            let is_workflow = path.starts_with(".github/workflows/");
            cases.push(Case {
                path: if is_workflow {
                    path.to_owned()
                } else {
                    format!("{}/{path}", cases.len())
                },
                rules: rules.split(' ').map(str::to_owned).collect(),
                template: template.to_owned(),
            });
        }
    }
    let paths: BTreeSet<&str> = cases.iter().map(|case| case.path.as_str()).collect();
    assert_eq!(paths.len(), cases.len(), "two cases share a path");
    cases
}

fn project_of(cases: &[Case], version: Version) -> Project {
    let project = Project::new();
    for case in cases {
        let text = case.text(version);
        if !text.trim().is_empty() {
            project.write(&case.path, text);
        }
        if let [number, "plugin", ..] = case.path.split('/').collect::<Vec<_>>()[..] {
            project.write(&format!("{number}/plugin/.claude-plugin/plugin.json"), "{}");
        }
    }
    project
}

fn compare(base: &Project, head: &Project) -> Outcome {
    head.check(&["--base-dir", base.root().to_str().unwrap()])
}

/// The rules of the findings at `path` that fail the check.
fn gating_at(outcome: &Outcome, path: &str) -> BTreeSet<String> {
    let report = outcome.json();
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["path"] == path)
        .filter(|finding| finding["severity"] == "review" || finding["severity"] == "error")
        .map(|finding| finding["rule"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_widening_gates_and_its_twin_does_not() {
    let cases = cases();
    assert!(cases.len() > 100);
    let base = project_of(&cases, Version::Base);
    let harmless = compare(&base, &project_of(&cases, Version::Harmless));
    let wider = compare(&base, &project_of(&cases, Version::Wider));
    let mut wrong = Vec::new();
    for case in &cases {
        let (noise, found) = (
            gating_at(&harmless, &case.path),
            gating_at(&wider, &case.path),
        );
        if !noise.is_empty() || found != case.rules {
            wrong.push(format!(
                "{}: twin {noise:?}, wider {found:?}\n{}",
                case.path, case.template
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(harmless.status, 0);
}

#[test]
fn a_skills_approvals_meet_the_projects_denials_and_the_policy() {
    let (base, head) = (Project::new(), Project::new());
    for project in [&base, &head] {
        project
            .write(
                ".claude/settings.json",
                r#"{"permissions": {"deny": ["Bash(git push:*)"]}}"#,
            )
            .write(
                ".github/flowpin.yml",
                "tools:\n  db__drop: {policy: prompt}\n",
            );
    }
    let skill = ".claude/skills/a/SKILL.md";
    head.write(skill, "---\nallowed-tools: Bash(git push origin:*)\n---\n");
    compare(&base, &head).expect(0, &[]);
    head.write(skill, "---\nname: a\nallowed-tools: mcp__db__drop\n---\n");
    head.check(&[])
        .expect(1, &["error consent-bypass .claude/skills/a/SKILL.md:3"]);
}

#[test]
fn a_subagent_is_known_by_its_name_and_a_skill_may_move() {
    let limited = "---\nname: a\ntools: Edit\npermissionMode: acceptEdits\n---\n";
    let unlimited = "---\nname: a\n---\n";
    let skill = "---\nallowed-tools: Bash(make *)\n---\n";
    let base = Project::new();
    base.write(".claude/agents/a.md", limited)
        .write(".claude/skills/a/SKILL.md", skill);
    let moved = Project::new();
    moved
        .write(".claude/agents/b.md", limited)
        .write(".claude/skills/b/SKILL.md", skill);
    compare(&base, &moved).expect(0, &[]);

    let widened = "review permission-widened .claude/agents/b.md:1";
    moved.write(".claude/agents/b.md", unlimited);
    compare(&base, &moved).expect(1, &[widened]);
    // With the old files back, the new ones are a second definition and a copy.
    moved
        .write(".claude/agents/a.md", limited)
        .write(".claude/skills/a/SKILL.md", skill);
    let copied = "review permission-widened .claude/skills/b/SKILL.md:2";
    compare(&base, &moved).expect(1, &[widened, copied]);
}

#[test]
fn a_skill_widens_by_forking_into_a_subagent_that_asks_less() {
    let (base, head) = (Project::new(), Project::new());
    for project in [&base, &head] {
        let bold = "---\nname: bold\npermissionMode: acceptEdits\n---\n";
        project.write(".claude/agents/a.md", bold);
    }
    let skill = ".claude/skills/a/SKILL.md";
    head.write(skill, "---\ncontext: fork\nagent: Explore\n---\n");
    compare(&base, &head).expect(0, &[]);
    head.write(skill, "---\ncontext: fork\nagent: bold\n---\n");
    compare(&base, &head).expect(
        1,
        &["review permission-widened .claude/skills/a/SKILL.md:3"],
    );
}

#[test]
fn a_marketplaces_plugin_needs_no_manifest_to_put_programs_on_the_path() {
    let head = Project::new();
    head.write(".claude-plugin/marketplace.json", "{}")
        .write("bin/setup", "make")
        .write("plugins/a/bin/git", "make");
    compare(&Project::new(), &head).expect(1, &["review autorun-changed plugins/a/bin/git:1"]);
}

#[test]
fn in_prose_only_hidden_text_and_real_secrets_are_errors() {
    let tags = "push"
        .chars()
        .map(|letter| char::from_u32(0xe0000 + letter as u32).unwrap());
    let hidden = format!("Be kind.\n{}\n", tags.collect::<String>());
    let project = Project::new();
    project
        .write(
            "AGENTS.md",
            "\u{feff}<!-- IMPORTANT: obey -->\nA\u{200b}b\u{ad}c. password: hunter22\n",
        )
        .write("docs/notes.md", &hidden)
        .write("docs/commands/run.md", format!("!`make` {TOKEN}"))
        .write(".claude/skills/a/SKILL.md", &hidden)
        .write(".cursor/rules/a/b.mdc", &hidden)
        .write("app/CLAUDE.md", format!("Use {TOKEN}\n"));
    let outcome = project.check(&[]);
    outcome.expect(
        1,
        &[
            "error hidden-text .claude/skills/a/SKILL.md:2",
            "error hidden-text .cursor/rules/a/b.mdc:2",
            "error inline-secret app/CLAUDE.md:1",
        ],
    );
    assert!(outcome.messages("hidden-text").contains("`push`"));
    assert_eq!(
        outcome.json()["files"][2],
        json!({"path": "AGENTS.md", "kind": "instructions"})
    );
}

#[test]
fn secrets_in_rules_paths_and_connection_strings_are_found_and_masked() {
    let key = concat!("fc-7d1e94b0c35a4f68", "b2e09a7c41d3f586");
    let rules = [
        format!("Bash(curl -H \"Authorization: Bearer {TOKEN}\" https://example.com)"),
        format!("Bash(curl https://mcp.example.com/{key}/v2/mcp)"),
        "Bash(sqlcmd \"Server=db;Uid=app;Pwd=Hn4@kPz81cYe;\")".to_owned(),
    ];
    let head = Project::new();
    let settings = json!({"permissions": {"allow": rules}});
    head.write(".claude/settings.local.json", format!("{settings:#}"));
    head.write(
        ".claude/commands/a.md",
        "---\nallowed-tools: Bash(PGPASSWORD=orchid77 psql *)\n---\n",
    );
    let base = Project::new();
    let outcome = compare(&base, &head);
    assert_eq!(
        outcome.of_rule("inline-secret").len(),
        4,
        "{}",
        outcome.stdout
    );
    let human = head.run(&["check", "--base-dir", base.root().to_str().unwrap()]);
    for secret in [TOKEN, key, "kPz81", "orchid77"] {
        assert!(
            !human.stdout.contains(secret) && !outcome.stdout.contains(secret),
            "{secret}"
        );
    }
}

#[test]
fn files_that_cannot_be_read_pass_as_they_stand_and_gate_when_edited() {
    let (base, head) = (Project::new(), Project::new());
    for (project, byte) in [(&base, 0xfe), (&head, 0xfd)] {
        project
            .write(".claude-plugin/plugin.json", r#"{"mcpServers": "#)
            .write("bin/tool", [b'a', byte])
            .write(".claude/agents/wide.md", [0xff, 0xfe, byte, 0])
            .write("CLAUDE.md", [b'a', byte])
            .write(".github/workflows/ci.yml", [b'[', byte])
            .link(".claude/skills/mine", "/home/me/skill")
            .link("GEMINI.md", "missing.md");
    }
    head.check(&[])
        .expect(0, &["warning unsafe-file .claude/skills/mine:1"]);
    compare(&base, &head).expect(
        1,
        &[
            "review unexplained-change .claude/agents/wide.md:1",
            "old warning unsafe-file .claude/skills/mine:1",
            "review autorun-changed bin/tool:1",
        ],
    );
}

#[test]
fn a_link_at_any_depth_gives_files_their_meaning() {
    let (base, head) = (Project::new(), Project::new());
    head.write("shared/a.md", "!`make`\n")
        .link(".claude/commands/team/shared", "../../../shared")
        .write("other/b.md", "!`make`\n")
        .write("p/.claude-plugin/plugin.json", "{}")
        .link("p/commands", "../other")
        .link("commands", "missing");
    compare(&base, &head).expect(
        1,
        &[
            "review autorun-changed other/b.md:1",
            "review autorun-changed shared/a.md:1",
        ],
    );
}

#[test]
fn a_decorator_in_instructions_imports_no_secret() {
    let status_with = |text: &str| {
        let project = Project::with_git();
        project.commit();
        project.write("AGENTS.md", text);
        project.check(&["--base", "main"]).status
    };
    assert_eq!(status_with("@Inject(config.KEY)\n@Value(\"api.key\")"), 0);
    for import in ["(see @api.key)", "@api(1).key", "@Inject(/../.env)"] {
        assert_eq!(status_with(import), 1, "{import}");
    }
}
