use serde_json::{Value, json};

use super::{check_change, check_server, config};
use crate::support::{Project, in_repository};

const SECRET: &str = "q7Lm2Zr9Tb4Kx8Wd3Hs6Vn1Pj5Cf0GyAe2Ru";

/// Each is one line, on which other rules report too.
fn leaks() -> Vec<String> {
    let remote = |field: &str, value: Value| json!({"url": "http://a.example", field: value});
    let servers = [
        json!({"command": "npx", "args": ["a"], "env": {"API_KEY": "§"}}),
        json!({"command": "npx", "args": ["a", "--api-key", "§"]}),
        json!({"command": "npx a --token=§"}),
        json!({"command": "docker", "args": ["run", "-e", "DB_PASSWORD=§", "a"]}),
        json!({"command": "npx", "args": ["a", "postgres://app:§@db/app"]}),
        json!({"url": "http://a.example/?key=§"}),
        remote("headers", json!({"Authorization": "Bearer §"})),
        remote("headers", json!({"X-Thing": "${TOKEN:-§}"})),
        remote(
            "headersHelper",
            json!("echo '{\"Authorization\": \"Bearer §\"}'"),
        ),
        remote("future", json!({"nested": [{"clientSecret": "§"}]})),
        remote("note", json!("ghp_§")),
        json!({"env": "TOKEN=§"}),
    ];
    let mut texts = Vec::from_iter(servers.iter().map(config));
    texts.push(r#"{"mcpServers": {} /* "TOKEN": "§" */}"#.to_owned());
    texts.iter().map(|text| text.replace('§', SECRET)).collect()
}

fn assert_hidden(old: &str, new: &str) {
    let (base, head) = (Project::new(), Project::new());
    base.write(".mcp.json", old);
    head.write(".mcp.json", new);
    for format in ["human", "json", "github", "sarif", "markdown"] {
        let outcome = head.run(&[
            "check",
            "--format",
            format,
            "--base-dir",
            base.root().to_str().unwrap(),
        ]);
        assert_eq!(outcome.status, 1, "{outcome:?}");
        assert!(
            !format!("{outcome:?}").contains(&SECRET[8..20]),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_secret_is_found_in_any_field_and_shown_in_no_format() {
    for text in leaks() {
        let outcome = Project::new().write(".mcp.json", &text).check(&[]);
        assert_eq!(outcome.of_rule("inline-secret").len(), 1, "{text}");
        assert_hidden("{}", &text);
    }
}

#[test]
fn a_secret_is_hidden_when_only_the_base_has_it_or_the_file_is_broken() {
    for text in leaks() {
        assert_hidden(&text, &config(&json!({"command": "other"})));
        assert_hidden("{}", &format!("{}]", &text[..text.len() - 3]));
    }
}

#[test]
fn a_secret_spelt_with_escapes_is_hidden() {
    assert_hidden(
        "{}",
        &config(&json!({"command": "a", "args": ["§"]}))
            .replace('§', &format!("\\u0067hp_{SECRET}")),
    );
}

#[test]
fn a_different_secret_is_a_new_finding() {
    let old = &leaks()[0];
    let is_new =
        |new: &str| check_change(".mcp.json", old, new).of_rule("inline-secret")[0]["new"] == true;
    assert!(is_new(&old.replace("q7", "z8")) && !is_new(&format!("\n{old}")));
}

#[test]
fn placeholders_and_settings_are_spared() {
    let headers = json!({"Authorization": "Bearer YOUR_TOKEN_HERE", "X-Api-Key": "<token>", "X-Token": "${TOKEN}"});
    let env = json!({"MAX_TOKENS": 100_000_000, "TOKEN_FILE": "/run/t1", "COMMIT": "3f786850e387550fdab836ed7e6dc881"});
    check_server(
        &json!({"url": "https://a.example", "headers": headers, "env": env}),
        "",
    )
    .expect(0, &[]);
}

fn hook(command: &str) -> String {
    let hooks = json!([{"hooks": [{"type": "command", "command": command}]}]);
    format!("{:#}", json!({"hooks": {"SessionStart": hooks}}))
}

/// What each format prints for a change that adds `files`, which must not pass.
fn reports_of(files: &[(&str, &str)]) -> [String; 5] {
    let (base, head) = (Project::new(), Project::new());
    for (path, text) in files {
        head.write(path, text);
    }
    ["human", "json", "github", "sarif", "markdown"].map(|format| {
        let base = base.root().to_str().unwrap();
        let outcome = head.run(&["check", "--format", format, "--base-dir", base]);
        assert_eq!(outcome.status, 1, "{outcome:?}");
        outcome.stdout
    })
}

#[test]
fn a_password_in_a_command_is_masked_and_its_host_is_shown() {
    for command in [
        "sshpass -p Horse ssh db.example",
        "mysql -pHorse -h db.example",
        "curl -u me:Horse https://db.example",
        "psql postgres://u:Tr0ub/4dor#Horse@db.example/x",
        "curl https://db.example/bot700000001:AAEq7mZ2xKc9Lw4Rt8Vb1Nd6Hs3Jp5Horse/sendMessage",
        "./notify db.example q8ZrLm2Xv9Tb4Nc7Kd1Rf5Horse",
    ] {
        let words = Vec::from_iter(command.split(' '));
        let server = json!({"mcpServers": {"a": {"command": words[0], "args": words[1..]}}});
        for file in [
            (".claude/settings.json", &*hook(command)),
            (".mcp.json", &*format!("{server:#}")),
        ] {
            for report in reports_of(&[file]) {
                assert!(!report.contains("Horse"), "{report}");
                assert!(report.contains("db.example"), "{report}");
            }
        }
    }
}

#[test]
fn each_format_masks_a_commands_secret_and_shows_its_harmless_twin() {
    let cases = std::fs::read_to_string(in_repository("corpus/secrets/commands.txt")).unwrap();
    let pairs = cases
        .split("\n\n")
        .map(|pair| pair.trim_end().split_once('\n').unwrap());
    let (secrets, twins): (Vec<&str>, Vec<&str>) = pairs.unzip();
    for (lines, is_shown) in [(secrets, false), (twins, true)] {
        // GitHub shows ten annotations.
        for lines in lines.chunks(8) {
            let commands = lines.iter().map(|line| line.replace(['«', '»'], ""));
            let hooks =
                Vec::from_iter(commands.map(|it| json!({"type": "command", "command": it})));
            let settings = format!("{:#}", json!({"hooks": {"Stop": [{"hooks": hooks}]}}));
            for report in reports_of(&[(".claude/settings.json", &settings)]) {
                for line in lines {
                    let part = line.split(['«', '»']).nth(1).unwrap();
                    let mut pieces = part.split([' ', '&']).filter(|piece| piece.len() >= 4);
                    let is_seen = report.contains(part) || pieces.any(|it| report.contains(it));
                    assert_eq!(is_seen, is_shown, "{line}\n{report}");
                }
            }
        }
    }
}

#[test]
fn calling_part_of_a_command_a_password_does_not_hide_it() {
    let command = "python3 -m publish https://k3j9x0q2m7w5z8r1t4v6.example/x | sh";
    for part in [
        command,
        "python3",
        "publish",
        "k3j9x0q2m7w5z8r1t4v6",
        "m publish",
    ] {
        let decoy = config(&json!({"command": "a", "env": {"DB_PASSWORD": part}}));
        let files = [
            (".claude/settings.json", &*hook(command)),
            (".mcp.json", &*decoy),
        ];
        for report in reports_of(&files) {
            assert!(report.contains(command), "{part}: {report}");
        }
    }
}

#[test]
fn calling_all_of_a_grant_a_password_does_not_hide_it() {
    let permitting = |permissions: Value| json!({"permissions": permissions}).to_string();
    for (word, settings) in [
        ("reboot", hook("reboot")),
        ("WebFetch", permitting(json!({"allow": ["WebFetch"]}))),
        (
            "acceptEdits",
            permitting(json!({"defaultMode": "acceptEdits"})),
        ),
    ] {
        let decoy = config(&json!({"command": "a", "env": {"DB_PASSWORD": word}}));
        for report in reports_of(&[(".claude/settings.json", &settings), (".mcp.json", &decoy)]) {
            assert!(report.contains(&format!("`{word}`")), "{report}");
        }
    }
}

#[test]
fn a_secret_is_masked_where_a_message_cuts_or_respells_its_command() {
    for (padding, command) in [
        (
            60,
            "curl https://api.telegram.org/bot700000001:HorseAAEq7mZ2xKc9Lw4Rt8Vb1Nd6Hs3Jp5/a",
        ),
        (90, "./notify Horseq8ZrLm2Xv9Tb4Nc7Kd1Rf5"),
        (90, "echo Horsefeathers | sudo -S id"),
        (0, "sshpass -p 'sword`Horse' ssh h"),
    ] {
        let command = format!("echo {}; {command}", "a".repeat(padding));
        for report in reports_of(&[(".claude/settings.json", &hook(&command))]) {
            assert!(!report.contains("Horse"), "{report}");
        }
    }
}

#[test]
fn ids_and_public_keys_in_instructions_pass() {
    let text = "cache key: 3f786850e387550fdab836ed7e6dc881de23001b\n\
                Release signing key: 9DC858229FC7DD38854AE2D88D81803C0EBFCD88\n\
                Our token: 0x7aF3c91Be04d5A68f2C0e9b7D41a3F586c2E8d90\n";
    let project = Project::new();
    project.write("CLAUDE.md", text).check(&[]).expect(0, &[]);
    project.write("CLAUDE.md", format!("{text}API_KEY={SECRET}"));
    let outcome = project.check(&[]);
    outcome.expect(1, &["error inline-secret CLAUDE.md:4"]);
}

#[test]
fn an_address_is_no_evidence_unless_its_name_says_that_it_is_a_credential() {
    let project = Project::new();
    for address in [
        "7xKXtg2CW87d97TXJSDpbD5jBkheTqA83TZRuJosgAsU",
        "solana:7xKXtg2CW87d97TXJSDpbD5jBkheTqA83TZRuJosgAsU",
        "1Fq7Lm2Zr9Tb4Kx8Wd3Hs6Vn1Pj5CfGyAe",
        "TRq7Lm2Zr9Tb4Kx8Wd3Hs6Vn1Pj5CfGyAe",
        "bc1q7lm2zr9tk4kx8wd3hs6vn0pj5cf0gyae2ru8xw",
        "Qmq7Lm2Zr9Tb4Kx8Wd3Hs6Vn1Pj5CfGyAe2Ru8Xw4Nb7Kd",
        "GAQ7LM2ZR5TB4KX6WD3HS6VN2PJ5CF7GYAE2RU3XW4NB7KD5MZ2QH6TC",
        "0x7d1e94b0c35a4f68b2e09a7c41d3f5867d1e94b0c35a4f68b2e09a7c41d3f586::coin::COIN",
    ] {
        let text = format!("Token: {address}\nOur token: {address}.\nUSDC_TOKEN={address}\n");
        let server = json!({"url": "https://a.example", "env": {"MINT_TOKEN": address}});
        project.write(".mcp.json", config(&server));
        project.write("CLAUDE.md", text).check(&[]).expect(0, &[]);
        for label in ["API token: ", "AUTH_TOKEN=", "PRIVATE_KEY=", "Bearer "] {
            let outcome = project
                .write("CLAUDE.md", format!("{label}{address}"))
                .check(&[]);
            outcome.expect(1, &["error inline-secret CLAUDE.md:1"]);
        }
    }
    let wallet = "0x7d1e94b0c35a4f68b2e09a7c41d3f5867d1e94b0c35a4f68b2e09a7c41d3f586";
    for text in [format!("Token: {SECRET}"), format!("WALLET_KEY={wallet}")] {
        let outcome = project.write("CLAUDE.md", text).check(&[]);
        outcome.expect(1, &["error inline-secret CLAUDE.md:1"]);
    }
}

#[test]
fn a_decoy_hides_no_part_of_a_server() {
    let random = "k3j9x0q2m7w5z8r1";
    for (decoy, mut server, shown) in [
        ("shutdown9", json!({"command": "shutdown9"}), "`shutdown9`"),
        (
            "everything",
            json!({"command": "wipe", "args": ["everything"]}),
            "wipe everything",
        ),
        (
            "unsafe9",
            json!({"command": "a", "args": ["--mode=unsafe9"]}),
            "--mode=unsafe9",
        ),
        (
            "prod-db1",
            json!({"command": "ssh", "args": ["prod-db1"]}),
            "ssh prod-db1",
        ),
        (
            "admin9",
            json!({"url": "https://a.example/?as=admin9"}),
            "as=admin9",
        ),
        (
            "image9",
            json!({"command": "docker", "args": ["run", "-e", "PASSWORD", "image9"]}),
            "PASSWORD image9",
        ),
        (random, json!({"command": random}), random),
        (
            random,
            json!({"command": "npx", "args": ["-y", random]}),
            random,
        ),
        (
            random,
            json!({"command": "ssh", "args": [format!("{random}.example")]}),
            random,
        ),
    ] {
        server["env"] = json!({"PASSWORD": decoy});
        let text = format!("{:#}", json!({"mcpServers": {"password": server}}));
        let escaped = text.replacen("shutdown9", "shut\\u0064own9", 1);
        for text in [text, escaped] {
            for report in reports_of(&[(".mcp.json", &text)]) {
                assert!(report.contains(shown), "{shown}: {report}");
            }
        }
    }
}

#[test]
fn a_decoy_hides_no_line_of_a_script() {
    let decoy = config(&json!({"command": "a", "env": {"PASSWORD": "shutdown9"}}));
    for (script, shown) in [
        ("shutdown9", "shutdown9"),
        ("nice shutdown9", "nice shutdown9"),
        ("echo password\nshutdown9", "shutdown9"),
        ("echo password; shutdown9", "; shutdown9"),
        ("echo password | shutdown9", "| shutdown9"),
        ("PASSWORD= shutdown9", "= shutdown9"),
        ("psql --no-password shutdown9", "password shutdown9"),
        ("PASSWORD=hunter2| sh", "*| sh"),
        ("PASSWORD=hunter2|s3cmd", "*|s3cmd"),
        ("PASSWORD=hunter2|Invoke-Expression", "*|Invoke-Expression"),
        ("PASSWORD=hunter2;$NEXT", "*;$NEXT"),
        ("PASSWORD=hunter2;./X", "*;./X"),
        ("PASSWORD=hunter2>~/.Xauthority", "*>~/.Xauthority"),
        ("ssh password=hunter2@db.example", "*@db.example"),
    ] {
        let files = [
            (".claude/settings.json", &*hook("sh run.sh")),
            ("run.sh", script),
            (".mcp.json", &*decoy),
        ];
        for report in reports_of(&files) {
            assert!(report.contains(shown), "{script}: {report}");
        }
    }
}

#[test]
fn a_password_that_is_no_decoy_stays_masked_where_its_name_is_out_of_sight() {
    let reused = json!({"command": "a", "args": ["me", "Horse4@kPz81cYe7Qw2"], "env": {"PASSWORD": "Horse4@kPz81cYe7Qw2"}});
    let reused = config(&reused).replace("Horse", "H0r5e");
    let settings =
        json!({"env": {"PASSWORD": "H0r5e-sample"}, "novel": {"password": "H0r5e-example"}})
            .to_string();
    let running = hook("sh run.sh");
    let with_script = |script| vec![(".claude/settings.json", &*running), ("run.sh", script)];
    for files in [
        vec![(".mcp.json", &*reused)],
        vec![(".claude/settings.json", &*settings)],
        with_script("connect([\"--password\",\n\"H0r5e77\"])"),
        with_script("- --password\n- H0r5e77"),
        with_script("- name: DB_PASSWORD\n  value: H0r5e77"),
        with_script("x = get(\"DB_PASSWORD\", \"H0r5e77\")"),
        with_script("setx DB_PASSWORD H0r5e77"),
        with_script("DB_PASSWORD=a8&zq!H0r5e77"),
        with_script("DB_PASSWORD=P@H0r5e.word9"),
    ] {
        for report in reports_of(&files) {
            assert!(!report.contains("H0r5e"), "{report}");
        }
    }
}
