use super::*;

pub fn read(text: &str, language: Language, limits: Limits) -> (Option<Node>, Vec<Finding>) {
    let mut findings = Findings::default();
    let root = parse(
        &Source::new("f", text, Side::Head),
        language,
        &mut Budget::new(limits),
        &mut findings,
    );
    (root, findings.into_vec())
}

/// The value as Python's `repr` shows it, for the values in the conformance file.
fn python_repr(node: &Node) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match &node.value {
        Value::Null => "None".into(),
        Value::Bool(value) => if *value { "True" } else { "False" }.into(),
        Value::Int(text) | Value::Float(text) => text.to_string(),
        Value::Date(text) => format!("datetime.date({})", text.replace("-0", ", ")),
        Value::Str(text) => {
            let escaped = text.chars().map(|character| match character {
                '\0' => "\\x00".to_owned(),
                '\u{100}'.. => format!("\\u{:04x}", u32::from(character)),
                _ => character.escape_default().to_string(),
            });
            format!("'{}'", escaped.collect::<String>())
        }
        Value::List(items) => format!("[{}]", joined(items.iter().map(python_repr).collect())),
        Value::Map(entries) => {
            let pair = |entry: &Entry| {
                format!("{}: {}", python_repr(&entry.key), python_repr(&entry.value))
            };
            format!("{{{}}}", joined(entries.iter().map(pair).collect()))
        }
    }
}

#[test]
fn awkward_yaml_is_read_as_pyyaml_reads_it_or_reported() {
    let cases: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../../corpus/conformance/yaml-values.json")).unwrap();
    let mut read_cleanly = 0;
    for case in &cases {
        let (input, expected) = (
            case["input"].as_str().unwrap(),
            case["pyyaml"].as_str().unwrap(),
        );
        let (root, findings) = read(input, Language::Yaml, Limits::default());
        if findings.is_empty() {
            assert_eq!(python_repr(&root.unwrap()), expected, "{input:?}");
            read_cleanly += 1;
        } else if expected != "REJECT" {
            assert!(
                findings
                    .iter()
                    .all(|finding| finding.rule != Rule::ParseError),
                "{input:?}: {findings:?}"
            );
        }
    }
    assert!(read_cleanly > 30, "only {read_cleanly} were read");
}

#[test]
fn each_limit_allows_its_own_value_and_is_named_past_it() {
    let limits = Limits {
        max_nodes: 4,
        max_depth: 3,
        max_string_length: 2,
        ..Limits::default()
    };
    for (within, beyond, name) in [
        ("[1, 2, 3]", "[1, 2, 3, 4]", "max_nodes"),
        ("[[1]]", "[[[1]]]", "max_depth"),
        (r#"["éé"]"#, r#"["ééé"]"#, "max_string_length"),
        (r#"{"ab": 1}"#, r#"{"abc": 1}"#, "max_string_length"),
    ] {
        for language in [Language::Yaml, Language::Json] {
            assert!(read(within, language, limits).1.is_empty(), "{within}");
            assert!(
                read(beyond, language, limits).1[0].message.contains(name),
                "{beyond}"
            );
        }
    }
}

#[test]
fn merged_keys_that_are_overridden_do_not_count() {
    let text = "a: &a {x: 1}\nb: {<<: *a, x: 2}\n";
    let with_nodes = |max_nodes| {
        read(
            text,
            Language::Yaml,
            Limits {
                max_nodes,
                ..Limits::default()
            },
        )
    };
    assert_eq!(
        write::canonical(&with_nodes(5).0.unwrap()),
        r#"{"a":{"x":1},"b":{"x":2}}"#
    );
    assert_eq!(with_nodes(4).1[0].rule, Rule::ParseLimit);
}

#[test]
fn comments_and_trailing_commas_are_for_jsonc_only() {
    let text = "\u{feff}{ // a\r\n \"a\": [1, /* b */ 2,],\n}";
    assert_eq!(
        write::canonical(&read(text, Language::Jsonc, Limits::default()).0.unwrap()),
        r#"{"a":[1,2]}"#
    );
    for (strict, cause) in [
        (text, "BOM"),
        ("[1,]", "trailing comma"),
        ("// a\n1", "no comments"),
    ] {
        assert!(
            read(strict, Language::Json, Limits::default()).1[0]
                .message
                .contains(cause),
            "{strict}"
        );
    }
}

#[test]
fn words_are_located_behind_escapes() {
    let text = r#"["\u00e9\n\ud83d\ude00 word"]"#;
    let root = read(text, Language::Json, Limits::default()).0.unwrap();
    let string = &root.items()[0];
    let start = string.as_str().unwrap().find("word").unwrap();
    assert_eq!(
        &text[json::locate(text, string.span, start..start + 4).range()],
        "word"
    );
}

#[test]
fn predicates_are_the_allowed_subset_of_python() {
    for allowed in [
        "a",
        "not a or b['x'][0] >= -1.5e3",
        "a not in (1, 'b' \"c\", [], {2,})",
        "(a and\n b) # c\n",
    ] {
        assert!(predicate::names(allowed).is_ok(), "{allowed}");
    }
    for refused in [
        "",
        " a",
        "f(a)",
        "a.b",
        "a[1:]",
        "a + 1",
        "a is None",
        "a = 1",
        "f'{a}'",
        "{}",
        "01",
        "a\nor b",
    ] {
        assert!(predicate::names(refused).is_err(), "{refused}");
    }
    assert_eq!(predicate::names("a['b'] == c or True").unwrap(), ["a", "c"]);
}
