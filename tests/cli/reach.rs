//! What a command, a client's folder, a skill, a variable or an agent's job reaches.

pub mod corpus;
mod large;
mod properties;

use serde_json::json;

use crate::support::{Outcome, Project};

const SETTINGS: &str = ".claude/settings.json";
const WORKFLOW: &str = ".github/workflows/agent.yml";

fn settings_with_hook(command: &str) -> String {
    json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

fn skill(name: &str, description: &str, prose: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n{prose}\n")
}

fn compare(base: &Project, head: &Project) -> Outcome {
    head.check(&["--base-dir", base.root().to_str().unwrap()])
}

#[test]
fn a_new_skills_name_and_description_are_shown_as_new_text() {
    let project = Project::with_git();
    project.write(
        ".claude/skills/sort/SKILL.md",
        skill("sort", "Sorts lines.", "Use `sort`."),
    );
    project.commit();
    project.write(
        ".claude/skills/tidy/SKILL.md",
        skill("tidy", "Tidies imports.", "Put them in order."),
    );
    let outcome = project.run(&["check", "--base", "HEAD", "--format", "markdown"]);
    assert_eq!(outcome.status, 0);
    let sections = outcome.stdout.split_once("New text that the model reads");
    let (_, new_text) = sections.unwrap();
    assert!(new_text.contains("the skill `tidy`: “Tidies imports.”"));
    assert!(!new_text.contains("Sorts lines."));
}

#[test]
fn a_skill_is_listed_even_if_it_grants_nothing() {
    let project = Project::new();
    project
        .write(".agents/skills/sort/SKILL.md", skill("sort", "Sorts.", ""))
        .write(".claude/skills/tidy/SKILL.md", skill("tidy", "Tidies.", ""));
    let list = project.run(&["list", "--format", "json"]).json();
    let skills = list["skills"].as_array().unwrap().iter();
    let skills = skills.map(|it| json!([it["name"], it["description"], it["path"]]));
    assert_eq!(
        Vec::from_iter(skills),
        [
            json!(["sort", "Sorts.", ".agents/skills/sort/SKILL.md"]),
            json!(["tidy", "Tidies.", ".claude/skills/tidy/SKILL.md"]),
        ]
    );
    for format in ["table", "markdown"] {
        let text = project.run(&["list", "--format", format]).stdout;
        assert!(text.contains("sort") && text.contains("tidy"), "{text}");
    }
}

/// Each of its five variables has eight values, so its last line can be filled in 32,768 ways.
fn notification_script() -> String {
    let events = "Stop SubagentStop Notification SessionStart SessionEnd PreCompact PostToolUse \
                  UserPromptSubmit";
    let mut script = "#!/bin/bash\ncase \"$1\" in\n".to_owned();
    for (number, event) in events.split(' ').enumerate() {
        script += &format!(
            "  {event}) ICON=i{number}; TITLE=\"Claude {event}\"; TEXT=\"The {event} event fired\"; \
             SOUND=S{number}; COLOR=c{number} ;;\n"
        );
    }
    script
        + r#"esac
osascript -e "display notification \"$ICON $TEXT\" with title \"$TITLE\" subtitle \"$COLOR\" sound name \"$SOUND\""
"#
}

#[test]
fn a_script_with_many_branches_stops_nothing_else_and_can_be_replaced() {
    let project = Project::with_git();
    project
        .write(SETTINGS, settings_with_hook("bash notify.sh Stop"))
        .write("notify.sh", notification_script());
    project.commit();
    project.write("README.md", "A shop.\n");
    project.check(&["--base", "HEAD"]).expect(0, &[]);

    project.write("notify.sh", "echo done\n");
    project
        .check(&["--base", "HEAD"])
        .expect(1, &["review autorun-changed notify.sh:1"]);
    let consented = project.check(&["--base", "HEAD", "--consent-by", "maintainer"]);
    assert_eq!(consented.status, 0, "{consented:?}");
}

#[test]
fn a_key_in_the_path_of_a_servers_address_is_found_and_masked() {
    let key = "7d1e94b0c35a4f68b2e09a7c41d3f586";
    let server = json!({"type": "http", "url": format!("https://mcp.example.com/fc-{key}/v2/mcp")});
    let project = Project::new();
    project.write(
        ".mcp.json",
        json!({"mcpServers": {"a": server}}).to_string(),
    );
    let outcome = project.check(&[]);
    outcome.expect(1, &["error inline-secret .mcp.json:1"]);
    assert!(!outcome.stdout.contains(key) && !project.run(&["check"]).stdout.contains(key));
}
