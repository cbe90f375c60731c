//! Servers that ask for OAuth. `.ci/conformance` holds the flows to the protocol's own suite.

use super::*;
use crate::support::POLICY;

const SECRET: &str = "correct-horse-battery";
const TOKEN: &str = "granted-for-listing";

fn issuer() -> Fake {
    Fake::issuer(json!({"token": TOKEN}))
}

fn guarded_by(issuer: &Fake) -> Value {
    json!({"issuer": issuer.origin(), "token": TOKEN, "instructions": format!("Hello {TOKEN}.")})
}

fn credentials() -> Value {
    json!({"client_id": "ci", "client_secret": "${SECRET}"})
}

fn configure(project: &Project, server: &Fake, oauth: Value) {
    let mut entry = server.entry();
    entry["oauth"] = oauth;
    entry["headers"] = json!({"X-Own": "for-the-server"});
    project.write(POLICY, json!({"servers": {"s": entry}}).to_string());
}

fn project_for(server: &Fake, oauth: Value) -> Project {
    let project = Project::new();
    configure(&project, server, oauth);
    project
}

#[track_caller]
fn run_without_leaks(project: &Project, words: &str, variables: &[(&str, &str)]) -> Outcome {
    let outcome = run_with(project, &format!("{words} --verbose"), &[], variables);
    let pins = std::fs::read_to_string(project.root().join(PINS)).unwrap_or_default();
    for secret in [SECRET, TOKEN, "the-one-time-code"] {
        assert!(
            !format!("{outcome:?}{pins}").contains(secret),
            "{outcome:?}{pins}"
        );
    }
    outcome
}

#[track_caller]
fn in_ci(project: &Project, words: &str) -> Outcome {
    run_without_leaks(project, words, &[("SECRET", SECRET)])
}

#[track_caller]
fn log_in(project: &Project) -> Outcome {
    let browser = in_repository("tests/servers/browser.py");
    let browser = format!("'{}' '{}'", PYTHON.display(), browser.display());
    run_without_leaks(project, "lock s --login", &[("BROWSER", &browser)])
}

#[test]
fn a_challenge_is_explained() {
    let issuer = issuer();
    let outcome = Fake::http(guarded_by(&issuer)).run(&Project::new(), "lock s");
    expect_unreachable(
        &outcome,
        &format!("needs an OAuth token from `{}`", issuer.origin()),
    );
    assert!(
        outcome.stdout.contains("`flowpin lock s --login`"),
        "{outcome:?}"
    );
}

#[test]
fn client_credentials_list_over_each_transport_and_pin_the_issuer() {
    for transport in ["json", "stream", "sse"] {
        let issuer = issuer();
        let server = Fake::over(transport, guarded_by(&issuer));
        let project = project_for(&server, credentials());
        in_ci(&project, "lock").expect(0, &[]);
        let source = &pins(&project)["source"];
        assert_eq!(source["issuer"], issuer.origin());
        assert_eq!(source["scopes"], json!(["read"]));
        in_ci(&project, "drift").expect(0, &[]);
        let request = &issuer.received("/token")[0];
        assert_eq!(request["grant_type"], "client_credentials");
        assert_eq!(request["resource"], server.entry()["url"]);
        assert!(!json!(issuer.log()).to_string().contains("for-the-server"));
    }
}

#[test]
fn an_issuer_put_before_the_pinned_one_is_drift_and_for_older_pins_a_warning() {
    let (pinned, other) = (issuer(), issuer());
    let server = Fake::http(guarded_by(&pinned));
    let project = project_for(&server, credentials());
    in_ci(&project, "lock").expect(0, &[]);
    assert_eq!(pinned.received("/token").len(), 1);
    let mut script = guarded_by(&pinned);
    script["issuers"] = json!([other.origin(), pinned.origin()]);
    server.rewrite(script.clone());
    let drift = format!("error drift {PINS}:{}", line_of(&project, "\"issuers\""));
    in_ci(&project, "drift").expect(1, &[&drift]);

    let mut older = pins(&project);
    older["source"].as_object_mut().unwrap().remove("issuers");
    project.write(PINS, older.to_string());
    in_ci(&project, "drift").expect(0, &[&format!("warning drift {PINS}:1")]);
    in_ci(&project, "lock").expect(0, &[]);
    assert_eq!(pins(&project)["source"]["issuers"], script["issuers"]);
    in_ci(&project, "drift").expect(0, &[]);
    assert_eq!(other.log(), [] as [Value; 0]);
}

#[test]
fn another_issuer_is_drift_and_is_sent_nothing_until_the_policy_names_it() {
    let (first, second) = (issuer(), issuer());
    let server = Fake::http(guarded_by(&first));
    let project = project_for(&server, credentials());
    in_ci(&project, "lock").expect(0, &[]);
    server.rewrite(guarded_by(&second));
    let drift = format!("error drift {PINS}:{}", line_of(&project, "\"issuer\""));
    in_ci(&project, "drift").expect(1, &[&drift]);
    expect_unreachable(
        &in_ci(&project, "drift --on-drift accept"),
        "its OAuth issuer is",
    );
    expect_unreachable(&in_ci(&project, "lock"), "its OAuth issuer is");
    configure(&project, &server, json!(null));
    in_ci(&project, "drift").expect(1, &[&drift]);
    assert_eq!(second.log(), [] as [Value; 0]);

    let mut trusting = credentials();
    trusting["issuer"] = second.origin().into();
    configure(&project, &server, trusting);
    in_ci(&project, "lock").expect(0, &[]);
    assert_eq!(pins(&project)["source"]["issuer"], second.origin());
}

#[test]
fn a_pin_file_with_no_issuer_lets_no_secret_be_sent_until_the_policy_names_one() {
    let (issuer, server) = (issuer(), Fake::http(json!({})));
    let project = project_for(&server, credentials());
    in_ci(&project, "lock").expect(0, &[]);
    server.rewrite(guarded_by(&issuer));
    for command in ["drift", "lock"] {
        let outcome = in_ci(&project, command);
        expect_unreachable(&outcome, "is not pinned");
        assert!(outcome.stdout.contains("`oauth.issuer`"));
    }
    assert!(issuer.log().is_empty());

    let mut trusting = credentials();
    trusting["issuer"] = issuer.origin().into();
    configure(&project, &server, trusting);
    assert_eq!(in_ci(&project, "lock").status, 0);
    assert_eq!(pins(&project)["source"]["issuer"], issuer.origin());
}

#[test]
fn an_echoed_secret_is_masked_in_the_form_in_which_it_was_sent() {
    let issuer = issuer();
    let server = Fake::http(guarded_by(&issuer));
    let project = project_for(&server, credentials());
    for method in ["client_secret_basic", "client_secret_post"] {
        let metadata = json!({"token_endpoint_auth_methods_supported": [method]});
        issuer.rewrite(json!({"echo": true, "metadata": metadata}));
        let outcome = run_with(&project, "lock", &[], &[("SECRET", "open sesame/now")]);
        expect_unreachable(&outcome, "got ***");
        for form in ["sesame", "Y2k6b3Blbi"] {
            assert!(!format!("{outcome:?}").contains(form), "{outcome:?}");
        }
    }
}

#[test]
fn a_token_is_taken_however_the_fields_beside_it_are_spelt() {
    let fields = json!({"expires_in": "3599", "scope": ["read"], "token_type": null});
    let issuer = Fake::issuer(json!({"token": TOKEN, "fields": fields}));
    let server = Fake::http(guarded_by(&issuer));
    in_ci(&project_for(&server, credentials()), "lock").expect(0, &[]);
}

#[test]
fn a_scan_with_no_pins_passes_only_if_every_server_is_skipped() {
    let project = Project::new();
    project.write(POLICY, "servers:\n  s: {skip: Needs a person}\n");
    for command in ["lock", "drift"] {
        run(&project, command).expect(0, &["note server-skipped .github/flowpin.yml:2"]);
    }
    let servers = json!({"mcpServers": {"other": {"command": "other"}}});
    project.write(".mcp.json", servers.to_string());
    run(&project, "drift").expect_refusal("there is no pin file");
}

#[test]
fn init_passes_the_oauth_variables_and_none_of_a_skipped_server() {
    let (project, url) = (Project::with_git(), "https://a.example/mcp");
    let servers = json!({
        "a": {"url": url, "oauth": {"client_id": "${A_ID}", "client_secret": "${A_SECRET}"}},
        "b": {"url": url, "oauth": {"client_id": "b", "private_key": "${B_KEY}"}},
        "mail": {"skip": "Needs a person"},
    });
    project.write(POLICY, json!({"servers": servers}).to_string());
    let mail = json!({"url": url, "headers": {"X-Key": "${MAIL_KEY}"}});
    project.write(
        ".mcp.json",
        json!({"mcpServers": {"mail": mail}}).to_string(),
    );
    assert_eq!(project.run(&["init"]).status, 0);
    let workflow = project.read(".github/workflows/flowpin-drift.yml");
    for name in ["A_ID", "A_SECRET", "B_KEY"] {
        assert!(workflow.contains(&format!("{name}: ${{{{ secrets.{name} }}}}")));
    }
    assert!(!workflow.contains("MAIL_KEY"));
}

#[test]
fn a_misbehaving_issuer_is_named() {
    let (issuer, other) = (issuer(), issuer());
    let server = Fake::http(guarded_by(&issuer));
    let project = project_for(&server, credentials());
    for (script, cause) in [
        (
            json!({"refuse": format!("{SECRET} is wrong")}),
            "gave no token: `invalid_client",
        ),
        (
            json!({"redirect": other.origin() + "/token"}),
            "neither a token nor an error",
        ),
        (
            json!({"metadata": {"issuer": other.origin()}}),
            "is that of another",
        ),
        (
            json!({"metadata": {"padding": "x".repeat(2 << 20)}}),
            "more than 1048576 bytes",
        ),
        (
            json!({"token": "not-the-right-one"}),
            "refused the OAuth token",
        ),
    ] {
        issuer.rewrite(script);
        expect_unreachable(&in_ci(&project, "lock"), cause);
    }
    assert_eq!(issuer.received("/token").len(), 1);
    assert!(other.log().is_empty());
    expect_unreachable(&run(&project, "lock"), "`SECRET` is not set");
}

#[test]
fn a_person_signs_in_with_pkce_even_without_the_secret_that_ci_has() {
    for oauth in [json!(null), credentials()] {
        let issuer = issuer();
        let server = Fake::http(guarded_by(&issuer));
        let project = project_for(&server, oauth);
        let outcome = log_in(&project);
        assert!(
            outcome
                .expect(0, &[])
                .stderr
                .contains("/authorize?response_type=code")
        );
        assert_eq!(pins(&project)["source"]["issuer"], issuer.origin());
        assert_eq!(issuer.received("/token")[0]["client_id"], "registered");
    }
}

#[test]
fn a_sign_in_that_cannot_be_trusted_gets_no_token() {
    let issuer = issuer();
    let server = Fake::http(guarded_by(&issuer));
    let project = project_for(&server, json!({"client_id": "person"}));
    for (script, cause) in [
        (
            json!({"answer": {"iss": "https://id.example.com"}}),
            "does not name its OAuth issuer",
        ),
        (
            json!({"metadata": {"code_challenge_methods_supported": ["plain"]}}),
            "PKCE",
        ),
    ] {
        issuer.rewrite(script);
        expect_unreachable(&log_in(&project), cause);
        assert!(issuer.received("/token").is_empty());
    }
}

#[test]
fn a_skipped_server_is_named_as_not_checked_and_fails_no_other() {
    let issuer = issuer();
    let (guarded, open) = (
        Fake::http(guarded_by(&issuer)),
        Fake::http(json!({"tools": [tool("other", "Other.")]})),
    );
    let project = Project::with_git();
    let servers = json!({"mcpServers": {"s": guarded.entry(), "open": open.entry()}});
    project.write(".mcp.json", servers.to_string()).commit();
    project.write(POLICY, "servers:\n  s: {skip: Needs a person}\n");
    let note = ["note server-skipped .github/flowpin.yml:2"];
    let locked = run(&project, "lock");
    assert!(
        locked
            .expect(0, &note)
            .stdout
            .contains("`s` was not checked: Needs a person")
    );
    assert!(guarded.log().is_empty());
    log_in(&project).expect(0, &[]);
    run(&project, "drift").expect(0, &note);
    expect_unreachable(&run(&project, "drift s"), "needs an OAuth token");
    let change = project.check(&["--base", "HEAD"]);
    assert_eq!(change.of_rule("policy-changed")[0]["severity"], "review");
    assert!(
        change
            .messages("policy-changed")
            .contains("skips the server `s`")
    );
}

#[test]
fn a_mistake_in_oauth_or_skip_is_refused_and_a_literal_secret_reported() {
    let project = Project::new();
    for (entry, cause) in [
        ("{skip: true}", "`skip` must be a reason"),
        ("{skip: ' '}", "`skip` must be a reason"),
        (
            "{skip: Why, oauth: {client_id: a}}",
            "needs either `command` or `url`",
        ),
        ("{command: a, oauth: {client_id: a}}", "goes with `url`"),
        (
            "{url: 'https://a.example', oauth: {client_secret: b}}",
            "needs the `client_id`",
        ),
        (
            "{url: 'https://a.example', oauth: {scope: [a]}}",
            "did you mean `scopes`",
        ),
        (
            "{url: 'https://a.example', oauth: {callback_port: 70000}}",
            "from 1 to 65535",
        ),
    ] {
        project.write(POLICY, format!("servers:\n  s: {entry}\n"));
        project.check(&[]).expect_refusal(cause);
    }
    let literal = "q8Zr4TmW1xKp7Vn2Lc9B";
    let oauth = json!({"client_id": "ci", "client_secret": literal});
    let entry = json!({"url": "https://a.example", "oauth": oauth});
    let outcome = project
        .write(POLICY, json!({"servers": {"s": entry}}).to_string())
        .check(&[]);
    assert!(!outcome.of_rule("inline-secret").is_empty() && !outcome.stdout.contains(literal));
}
