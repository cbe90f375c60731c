//! Agents that a workflow starts. Changes to one file alone are in `corpus/agent-files`.

use crate::support::Project;

#[test]
fn an_agent_is_exposed_only_if_anyone_can_start_it_and_it_has_power() {
    let project = Project::new();
    let gemini = "uses: google-github-actions/run-gemini-cli@v0";
    let no_shell = format!(r#"{gemini}, with: {{settings: '{{"tools": {{"core": []}}}}'}}"#);
    #[rustfmt::skip]
    let workflows = [
        ("a-open", "issues", "name: a", gemini),
        ("b-writes", "issues", "permissions: {issues: write}", &no_shell),
        ("c-codex", "issues", "name: a", "uses: openai/codex-action@v1, with: {allow-users: '*'}"),
        ("guarded", "issues", "if: github.event.issue.author_association == 'OWNER'", gemini),
        ("powerless", "issues", "permissions: {issues: read}", &no_shell),
        ("scheduled", "schedule", "name: a", gemini),
        ("writers-only", "issues", "permissions: write-all", "uses: openai/codex-action@v1"),
    ];
    for (name, event, setting, step) in workflows {
        let text = format!("on: {event}\njobs:\n  a:\n    {setting}\n    steps: [{{{step}}}]\n");
        project.write(&format!(".github/workflows/{name}.yml"), text);
    }
    project.check(&[]).expect(
        0,
        &[
            "warning exposed-agent .github/workflows/a-open.yml:5",
            "warning exposed-agent .github/workflows/b-writes.yml:5",
            "warning exposed-agent .github/workflows/c-codex.yml:5",
        ],
    );
}
