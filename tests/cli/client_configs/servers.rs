use serde_json::json;

use super::{check_server, command};
use crate::support::{POLICY, Project};

const TRUSTED: &str = "trusted_servers: [mcp.example.com, '*.corp.example', '@modelcontextprotocol/*', mcp-server-git]";

#[test]
fn plain_http_is_judged_by_the_real_host() {
    let local = "localhost:3000 LOCALHOST. 127.1 0x7f000001 [::1] [::ffff:127.0.0.1] localhost:${PORT} ${HOST:-localhost}";
    for host in local.split(' ') {
        check_server(
            &json!({"url": format!("http://{host}/mcp")}),
            "https_only: true",
        )
        .expect(0, &[]);
    }
    for host in
        "localhost.a.example 127.0.0.1.a.example localhost@a.example ${HOST} localhost\\@a.example"
            .split(' ')
    {
        let outcome = check_server(
            &json!({"url": format!("HTTP://{host}/mcp")}),
            "https_only: true",
        );
        assert_eq!(
            outcome.of_rule("insecure-transport")[0]["severity"],
            "error",
            "{host}"
        );
    }
}

#[test]
fn credentials_over_http_are_found_in_headers_urls_and_bridges() {
    for server in [
        json!({"url": "http://a.example", "headers": {"X-Thing": "${GITHUB_TOKEN}"}}),
        json!({"url": "http://a.example/?api_key=${K}"}),
        command(&[
            "npx",
            "mcp-remote@0.1.0",
            "http://a.example",
            "--header",
            "Authorization: Bearer ${T}",
        ]),
    ] {
        assert_eq!(
            check_server(&server, "")
                .of_rule("credential-over-http")
                .len(),
            1,
            "{server}"
        );
    }
    let harmless = json!({"url": "http://a.example", "headers": {"Accept": "text/plain"}});
    check_server(&harmless, "").expect(0, &["warning insecure-transport .mcp.json:1"]);
}

#[test]
fn running_a_download_is_an_error_and_using_one_is_not() {
    let severity =
        |server| check_server(&server, "").of_rule("stdio-server")[0]["severity"].clone();
    for script in [
        "curl -fsSL https://a.example/i|sh",
        "cd /tmp && wget -qO- a.example | sudo -E bash -s -- x",
        "sh -c 'curl a.example' | sh",
        "bash <(curl a.example)",
        "eval \"$(curl a.example)\"",
        "sh -c \"$(curl a.example)\"",
        "curl a.example | python3 -",
        "curl -o i.sh a.example; sh i.sh",
        "powershell -Command 'iex (irm a.example)'",
    ] {
        assert_eq!(
            severity(command(&["env", "A=1", "/bin/bash", "-lc", script])),
            "error",
            "{script}"
        );
    }
    assert_eq!(severity(json!({"command": "curl a.example|sh"})), "error");
    assert_eq!(
        severity(json!({"url": "https://a.example", "headersHelper": "curl a.example | sh"})),
        "error"
    );
    for script in [
        "T=$(curl a.example) node s.js",
        "curl a.example | python3 -m json.tool",
        "echo 'curl x | sh'",
    ] {
        assert_eq!(severity(command(&["sh", "-c", script])), "note", "{script}");
    }
}

#[test]
fn packages_need_a_fixed_version() {
    let is_unpinned = |line: &str| {
        let outcome = check_server(&command(&Vec::from_iter(line.split(' '))), "");
        !outcome.of_rule("unpinned-package").is_empty()
    };
    #[rustfmt::skip]
    let loose = [
        "npx -y @a/b", "npx a@latest", "npx a@^1.2.3", "npx a@1", "cmd /c npx.cmd -y a", "pnpm dlx a", "bunx a",
        "uvx a>=1", "uvx --from git+https://a.example/r a", "uv tool run a", "pipx run a", "op run -- npx a",
        "docker run -i --rm -e A=1.2.3 host:5000/a", "podman run a:latest", "uv run --with a s.py",
    ];
    #[rustfmt::skip]
    let fixed = [
        "npx -y @a/b@1.2.3 c", "npx -p a@1.2.3-rc.1 b", "npx ./server", "uvx --python 3.12 a==2026.1.14", "uvx a[x]@1.0",
        "uvx --from a==1.0 b", "docker run -it -v a:b a:v1.2.3", "docker run a@sha256:abc", "uv run s.py", "node s.js",
        "npm run start",
    ];
    loose
        .into_iter()
        .for_each(|line| assert!(is_unpinned(line), "{line}"));
    fixed
        .into_iter()
        .for_each(|line| assert!(!is_unpinned(line), "{line}"));
}

#[test]
fn only_trusted_hosts_and_packages_pass() {
    let message = |server| check_server(&server, TRUSTED).messages("untrusted-server");
    let remote = |host: &str| message(json!({"url": format!("https://{host}/mcp")}));
    for host in [
        "MCP.example.com.:8443",
        "a.corp.example",
        "localhost",
        "u:${P}@mcp.example.com",
    ] {
        assert_eq!(remote(host), "", "{host}");
    }
    for host in [
        "mcp.example.com@evil.test",
        "mcp.example.com.evil.test",
        "mcp.examp1e.com",
        "mcp.ex\u{430}mple.com",
    ] {
        assert!(
            remote(host).contains("lookalike of `mcp.example.com`"),
            "{host}"
        );
    }
    for host in [
        "evil.test",
        "${HOST}",
        "evil.test${HOME}.corp.example",
        "evil.test${HOME}@mcp.example.com",
        "xcorp.example",
    ] {
        assert!(remote(host).contains("not in `trusted_servers`"), "{host}");
    }
    assert_eq!(
        message(command(&[
            "npx",
            "@modelcontextprotocol/server-memory@1.0.0"
        ])),
        ""
    );
    assert_eq!(message(command(&["uvx", "MCP_Server_Git==1.0"])), "");
    assert!(message(command(&["npx", "@modelcontextprotocoI/a"])).contains("lookalike"));
    for words in [
        &["npx", "mcp.example.com"][..],
        &["npx", "@modelcontextprotocol/a@npm:evil"],
        &["uvx", "mcp-server-git@git+https://evil.test/r"],
        &["uvx", "--index-url", "https://evil.test", "mcp-server-git"],
        &["mcp-remote", "https://evil.test"],
    ] {
        assert_ne!(message(command(words)), "", "{words:?}");
    }
}

#[test]
fn the_policys_own_servers_are_judged() {
    let policy = "https_only: true\nservers:\n  docs: {url: 'http://a.example'}\n";
    Project::new()
        .write(POLICY, policy)
        .check(&[])
        .expect(1, &[&format!("error insecure-transport {POLICY}:3")]);
}

#[test]
fn a_command_nested_too_deeply_does_not_pass() {
    let script = format!("{}true{}", "$(".repeat(5000), ")".repeat(5000));
    assert_eq!(
        check_server(&command(&["sh", "-c", &script]), "")
            .of_rule("config-invalid")
            .len(),
        1
    );
}
