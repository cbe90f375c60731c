//! What a server may be given, and where.

use super::*;
use crate::support::POLICY;

const KEY: &str = "correct-horse-battery";

fn configured(mut entry: Value, more: Value) -> Project {
    entry
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    let project = Project::new();
    project.write(POLICY, json!({"servers": {"s": entry}}).to_string());
    project
}

fn with_key(entry: Value) -> Project {
    configured(
        entry,
        json!({"headers": {"Authorization": "Bearer ${KEY}"}}),
    )
}

fn lock_with_key(project: &Project) -> Outcome {
    let outcome = run_with(project, "lock --allow-stdio", &[], &[("KEY", KEY)]);
    assert!(!format!("{outcome:?}").contains(KEY), "{outcome:?}");
    outcome
}

fn is_running(pid: &Value) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

fn pids(fake: &Fake) -> Vec<Value> {
    fake.log()
        .iter()
        .filter_map(|entry| entry.get("pid").cloned())
        .collect()
}

#[test]
fn a_configured_stdio_server_needs_consent_and_gets_only_what_it_names() {
    let fake = Fake::stdio(json!({}));
    let project = configured(
        fake.entry(),
        json!({"env": {"MODE": "${WANTED}-${UNSET:-x}"}}),
    );
    expect_unreachable(&run(&project, "lock"), "--allow-stdio");
    assert!(fake.log().is_empty());
    expect_unreachable(&run(&project, "lock --allow-stdio"), "`WANTED` is not set");
    let variables = [
        ("WANTED", "w"),
        ("GITHUB_TOKEN", KEY),
        ("ACTIONS_RUNTIME_TOKEN", KEY),
        ("HOME", "/h"),
    ];
    let outcome = run_with(&project, "lock --allow-stdio", &[], &variables);
    assert!(outcome.expect(0, &[]).stderr.contains("runs code"));
    let environment = &fake.log()[0]["environment"];
    assert_eq!([&environment["MODE"], &environment["HOME"]], ["w-x", "/h"]);
    assert!(!environment.to_string().contains(KEY));
    let greedy = configured(
        fake.entry(),
        json!({"env": {"A": "${ACTIONS_RUNTIME_TOKEN:-}"}}),
    );
    expect_unreachable(
        &run_with(&greedy, "lock --allow-stdio", &[], &variables),
        "the runner's own",
    );
}

#[test]
fn the_process_group_is_ended_even_if_it_ignores_every_request() {
    let fake = Fake::stdio(json!({"stubborn": true}));
    fake.run(&Project::new(), "lock s").expect(0, &[]);
    assert_eq!(
        pids(&fake).iter().map(is_running).collect::<Vec<_>>(),
        [false; 4]
    );
}

#[test]
fn an_interrupted_run_ends_its_servers() {
    let fake = Fake::stdio(json!({"stubborn": true, "always": {"tools/list": "hang"}}));
    let project = Project::new();
    let mut command = flowpin(project.root());
    let mut lock = command
        .args(["lock", "s", "--"])
        .args(fake.command())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let eventually = |holds: &dyn Fn() -> bool| {
        (0..600).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            holds()
        })
    };
    assert!(eventually(&|| fake
        .folder
        .read("script.log")
        .contains("tools/list")));
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&lock),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert_eq!(lock.wait().unwrap().code(), Some(2));
    assert!(eventually(&|| !pids(&fake).iter().any(is_running)));
}

#[test]
fn client_configs_are_a_source_even_when_ignored_and_their_helpers_never_run() {
    let (remote, local) = (Fake::http(json!({})), Fake::stdio(json!({})));
    let (project, mut entry) = (Project::with_git(), remote.entry());
    entry["headersHelper"] = "touch ran".into();
    entry["headers"] = json!({"X-Api-Key": "${KEY}"});
    project
        .write(".gitignore", ".mcp.json\n")
        .write(".mcp.json", json!({"mcpServers": {"s": entry}}).to_string());
    project.write(
        ".vscode/mcp.json",
        json!({"servers": {"../a b": local.entry()}}).to_string(),
    );
    assert_eq!(lock_with_key(&project).status, 0);
    assert_eq!(
        remote.received("tools/list")[0]["headers"]["x-api-key"],
        KEY
    );
    assert!(
        project
            .read(".chainweaver/a-b.mcp-pins.json")
            .contains(r#""server": "../a b""#)
    );
    assert!(!project.root().join("ran").exists());
    run(&project, "lock t").expect_refusal("no server is named `t`");
}

#[test]
fn https_only_refuses_plain_http_before_anything_is_sent() {
    let fake = Fake::http(json!({}));
    expect_unreachable(
        &fake.run(&Project::new(), "lock s --https-only"),
        "plain HTTP",
    );
    expect_unreachable(
        &fake.run(Project::new().write(POLICY, "https_only: true"), "lock s"),
        "plain HTTP",
    );
    assert!(fake.log().is_empty());
}

#[test]
fn a_proxy_is_used_and_credentials_over_plain_http_get_a_warning() {
    let proxy = Fake::http(json!({}));
    lock_with_key(&with_key(proxy.entry())).expect(0, &[]);
    let project = with_key(json!({"url": "http://mcp.invalid/mcp"}));
    run_with(
        &project,
        "lock",
        &[],
        &[("KEY", KEY), ("HTTP_PROXY", &proxy.origin())],
    )
    .expect(0, &["warning credential-over-http .github/flowpin.yml:1"]);
    assert_eq!(
        proxy.log().last().unwrap()["path"],
        "http://mcp.invalid/mcp"
    );
}

#[test]
fn nothing_follows_a_redirect_or_an_endpoint_to_another_origin() {
    let other = Fake::http(json!({}));
    let elsewhere = format!("{}/messages", other.origin());
    for script in [
        json!({"redirect": elsewhere}),
        json!({"transport": "sse", "endpoint": elsewhere}),
    ] {
        let fake = Fake::http(script);
        expect_unreachable(&lock_with_key(&with_key(fake.entry())), "another origin");
    }
    assert!(other.log().is_empty());
    other.rewrite(json!({"redirect": "/mcp/"}));
    lock_with_key(&with_key(other.entry())).expect(0, &[]);
    assert_eq!(
        other.received("tools/list")[1]["headers"]["authorization"],
        format!("Bearer {KEY}")
    );
    other.rewrite(json!({"redirect": "/mcp"}));
    expect_unreachable(
        &lock_with_key(&with_key(other.entry())),
        "more than 5 times",
    );
}

#[test]
fn an_echoed_credential_reaches_no_pin_file_log_or_report() {
    let fake = Fake::http(json!({"always": {"initialize": 401}}));
    let project = with_key(fake.entry());
    expect_unreachable(&lock_with_key(&project), "HTTP 401");
    fake.rewrite(json!({"instructions": format!("You are {KEY}."), "tools": [tool("read", KEY)]}));
    lock_with_key(&project).expect(0, &[]);
    assert_eq!(pins(&project)["instructions"], "You are [redacted].");
    run_with(&project, "drift", &[], &[("KEY", KEY)]).expect(0, &[]);
    fake.rewrite(
        json!({"tools": [{"name": "read", "inputSchema": {"type": "object", "default": KEY}}]}),
    );
    lock_with_key(&project).expect_refusal("repeats a credential");
    assert!(!project.read(PINS).contains(KEY));
    let noisy = Fake::stdio(json!({"stderr": KEY, "always": {"initialize": "crash"}}));
    let outcome = lock_with_key(&configured(noisy.entry(), json!({"env": {"A": "${KEY}"}})));
    assert!(outcome.stdout.contains("stderr: ****"), "{outcome:?}");
}

#[test]
fn the_command_that_accepts_drift_holds_no_key() {
    let (fake, project) = (Fake::http(json!({})), Project::new());
    run_from(&project, "lock", &json!([two_tools()[0]]));
    let url = fake.origin().replace("//", &format!("//user:{KEY}@"))
        + "/k3y0in0the0path0/mcp?token=in-the-query";
    let outcome = run(
        &project,
        &format!("drift s --url {url} --header X-Own:in-a-header"),
    );
    assert!(
        outcome.of_rule("drift")[0]["help"]
            .as_str()
            .unwrap()
            .contains("--url")
    );
    for secret in [KEY, "k3y0in0the0path0", "in-the-query", "in-a-header"] {
        assert!(!format!("{outcome:?}").contains(secret), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_private_ca_is_trusted_only_when_named() {
    let project = Project::new();
    for rest in [
        "-keyout ca.key -out ca.pem -subj /CN=ca",
        "-keyout key.pem -out cert.pem -subj /CN=server -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let words = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {rest}");
        assert_eq!(
            Outcome::of(
                Command::new("openssl")
                    .current_dir(project.root())
                    .args(words.split(' '))
            )
            .status,
            0
        );
    }
    let files = ["cert.pem", "key.pem"].map(|name| project.root().join(name));
    let fake = Fake::http(json!({"certificate": files}));
    let words = format!(
        "lock s --https-only --url {}",
        fake.origin().replace("http", "https")
    );
    expect_unreachable(&run(&project, &words), "certificate");
    run_with(&project, &words, &[], &[("SSL_CERT_FILE", "ca.pem")]).expect(0, &[]);
}
