use proptest::prelude::*;

use super::*;

const RANDOM: &str = "q7Lm2Zr9Tb4Kx8Wd3Hs6Vn1Pj5Cf0GyAe2Ru";

#[test]
fn names_of_credentials_are_told_from_names_about_them() {
    let secret = "GITHUB_TOKEN apiKey X-API-Key Authorization PGPASSWORD PGPASS DB_PASS STRIPE_KEY --client-secret GH_PAT";
    for name in secret.split(' ') {
        assert!(is_secret_name(name), "{name}");
    }
    for name in
        "max_tokens pageToken TOKEN_URL key issue_key PUBLIC_KEY PWD author PASSWORD_FILE path"
            .split(' ')
    {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn placeholders_and_references_are_not_secrets() {
    let masked_token = format!("ghp_{}", "x".repeat(36));
    #[rustfmt::skip]
    let values = [
        "Bearer YOUR_TOKEN_HERE", "<token>", "Bearer <your token>", "${TOKEN}", "${TOKEN:-}", "$TOKEN_2", "%TOKEN_2%",
        "${TOKEN:-changeme}", "${input:token-1}", "{env:TOKEN_2}", "{{ secrets.A1 }}", "my-api-key", "GITHUB_TOKEN",
        "op://vault/item1/key", "/run/secrets/token1", "./key-2024.json", "sk-...", "在此填写你的密钥", "", "true", &masked_token,
    ];
    for value in values {
        assert!(
            !is_secret("API_TOKEN", value) && !is_secret("PASSWORD", value),
            "{value}"
        );
    }
}

#[test]
fn only_the_secret_part_of_a_line_is_found() {
    #[rustfmt::skip]
    let lines = [
        r#""API_KEY": "§","#, "api_key = '§'", "token: §", r#"["--api-key", "§", "x"]"#, "run --token § now",
        "https://a.example/mcp?x=1&api_key=§&y=2", "postgres://app:§@db/x", "https://${env:U}:§@db", "${TOKEN:-§}",
        r#""Authorization": "Bearer ${T:-§}""#, "-H 'Authorization: Basic §'", r#"{\"Authorization\": \"Bearer §\"}"#,
        r#""password": "§"#, "Server=db,1433;Uid=app;Pwd=§;", "DSN=x; PWD=§",
        "https://mcp.example.com/s/§/mcp", "curl -s -u me:§ x", "mysql -h db -p§ app",
        "https://example.com/§/sse?x=1", "https://hooks.slack.com/services/T01/B02/§",
    ];
    for line in lines {
        assert_eq!(
            redact("", &line.replace('§', RANDOM)),
            line.replace('§', "***")
        );
    }
    assert_eq!(redact("", &format!("é ghp_{RANDOM}.")), "é ***.");
    assert_eq!(redact("DB_PASSWORD", "hunter2"), "***");
}

#[test]
fn ordinary_text_is_left_alone() {
    for line in [
        r#""get_token": "0123456789abcdef","#,
        "consented to commit `3f786850e387550fdab836ed7e6dc881de23001b`",
        "sk-learn-model-selection-server hf_model_search_with_a_long_name_here",
        "password: required. Uses Bearer authentication, with a token: see below",
        "api_key: user_api_key",
        r#"["--token", "--port-8080"]"#,
        "postgres://postgres:postgres@localhost/app",
        "cd x; PWD=/home/me/app2 make; Pwd=${DB_PASSWORD};",
        "https://docs.google.com/document/d/q7Lm2Zr9Tb4Kx8Wd3Hs6Vn1Pj5Cf0GyAe2Ru/edit",
        "https://gateway.example.com/v1/7d1e94b0c35a4f68b2e09a7c41d3f586/mcp",
        "https://mcp.example.com/550e8400-e29b-41d4-a716-446655440000/sse",
    ] {
        assert_eq!(redact("", line), line);
    }
}

#[test]
fn examples_in_prose_are_not_secrets() {
    let examples = "password: hunter22, postgres://app:S3cretPass@db, token = getToken2FromStore(), \
                    API_KEY=abc123def456ghi789jkl, sk-1234567890abcdef1234567890, Pwd=MyP@ssw0rd1;";
    assert!(find(examples).len() >= 5);
    assert!(in_prose(examples).is_empty());
    for real in [
        format!("ghp_{RANDOM}"),
        format!("API_KEY={RANDOM}"),
        "Pwd=Hn4@kPz81cYe;".to_owned(),
    ] {
        assert_eq!(in_prose(&real).len(), 1, "{real}");
    }
}

proptest! {
    #[test]
    fn ranges_are_ordered_and_on_character_boundaries(
        text in r#"(token|password|Bearer |://|:-|\$\{|--|[ =:@"'}\\,é…]|a1b2c3d4e5|PRIVATE KEY-----){0,24}"#
    ) {
        for name in ["", "password"] {
            let mut from = 0;
            for secret in within(name, &text) {
                prop_assert!(from <= secret.start && text.get(secret.clone()).is_some());
                from = secret.end;
            }
        }
    }
}
