//! Capabilities, skills and resource templates.

use super::*;

fn serving(skill_text: &str, template_text: &str) -> Value {
    let front = json!({"name": "helper", "description": skill_text});
    json!({
        "capabilities": {"resources": {}, "extensions": {"io.modelcontextprotocol/skills": {}}},
        "skills": [{"uri": "skill://helper/SKILL.md", "frontmatter": front, "resources": []}],
        "resourceTemplates": [
            {"uriTemplate": "note://{id}", "name": "note", "description": template_text},
        ],
    })
}

#[test]
fn each_is_pinned_compared_and_scanned() {
    let (fake, project) = (Fake::stdio(json!({})), Project::with_git());
    fake.run(&project, "lock s").expect(0, &[]);
    fake.rewrite(serving("Tidies notes.", "One note."));
    let added = fake.run(&project, "drift s");
    assert_eq!(added.status, 1);
    let items = [
        "the skill `skill://helper/SKILL.md`",
        "the resource template `note://{id}`",
    ];
    for item in items.iter().chain(&["the capability `resources`"]) {
        let news = format!("{item} was added");
        assert!(added.messages("drift").contains(&news), "{added:?}");
    }
    assert_eq!(fake.run(&project, "lock s").status, 0);
    fake.run(&project, "drift s").expect(0, &[]);
    run_from(&project, "drift", &two_tools()).expect(0, &[]);
    project.commit();

    fake.rewrite(serving(PLANTED, PLANTED));
    assert_eq!(fake.run(&project, "lock s").status, 1);
    let checked = project.check(&["--base", "HEAD"]);
    for item in items {
        for rule in ["pin-changed", "tool-poisoning"] {
            assert!(checked.messages(rule).contains(item), "{checked:?}");
        }
    }
}

#[test]
fn a_capability_that_only_promises_notifications_is_a_note() {
    let (fake, project) = (Fake::stdio(json!({})), Project::new());
    fake.run(&project, "lock s").expect(0, &[]);
    fake.rewrite(json!({"capabilities": {"tools": {"listChanged": true}}}));
    let note = format!("note drift {PINS}:3");
    fake.run(&project, "drift s").expect(0, &[&note]);
}

#[test]
fn templates_that_share_an_address_are_all_pinned_and_none_need_be_served() {
    let templates = ["one", "two"].map(|name| json!({"uriTemplate": "n://{id}", "name": name}));
    let mut script = json!({"capabilities": {"resources": {}}, "resourceTemplates": templates});
    let (fake, project) = (Fake::stdio(script.clone()), Project::new());
    fake.run(&project, "lock s").expect(0, &[]);
    assert_eq!(
        pins(&project)["resource_templates"],
        json!({"n://{id}": templates[0], "n://{id} (2)": templates[1]})
    );
    script["always"] = json!({"resources/templates/list": "error"});
    fake.rewrite(script);
    assert_eq!(fake.run(&project, "drift s").status, 1);
    fake.run(&Project::new(), "lock s").expect(0, &[]);
}
