//! Passwords that programs take by position, with no option before them.
//!
//! Prose and paths can look like these, so a match is masked but is never evidence of a secret.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::legible::before_code;

/// Only a password is captured. Whitespace in these patterns is ignored, and `\ ` matches a space.
const FORMS: &[&str] = &[
    // With `-n` it takes no file.
    r"htpasswd OPTIONS \ -\w*(?:n\w*b|b\w*n|n\ -b|b\ -n)\w* OPTIONS \ NAME \ PASSWORD",
    r"htpasswd OPTIONS \ -\w*b\w* OPTIONS \ NAME \ NAME \ PASSWORD",
    r"vault\ login (?:\ -\S+=\S+|\ -no-print|\ -token-only)* \ PASSWORD",
    r"rabbitmqctl (?:\ -n\ NAME)? \ (?:add_user|change_password) \ NAME \ PASSWORD",
    r"net (?:\.exe)? \ use (?:\ [A-Za-z]:|\ \*)? \ \\\\\S+ (?:\ /\S+)* \ PASSWORD",
    // Samba's `net user add NAME` has no password, and NAME must stay visible.
    r"net (?:\.exe)? \ user \ (?:(?i:add|delete|info)\ |NAME \ PASSWORD)",
    // Oracle's `USER/PASSWORD@DATABASE`. Without the `@` it could be a path.
    r#"(?:sqlplus|sqlldr|expdp|impdp|rman) (?:\ -\w+)* \ (?:userid=|target[\ =])? ["']? \w+/
       (?:([^\s"';|&<>()`]+)@|([^\s"';|&<>()`]+)\ @)"#,
];
const OPTIONS: &str = r"(?:\ -\w+|\ \d+)*";
const NAME: &str = r#"(?:QUOTE [^\s"'\\;|&`]* QUOTE|[^\s"'\\;|&<>()`-][^\s"'\\;|&<>()`]*)"#;
/// It must end the command, or be followed by a redirection, a comment or a Windows option such as `/add`.
const PASSWORD: &str = r#"(?:'([^'\n]+)'|QUOTE ([^\s"'\\]+) QUOTE|([^\s"'\\;|&<>()`=/\#-][^\s"'\\;|&<>()`]*))
    (?:\ *(?:$|[\n"'\\;|&)`])|\ +(?:[/\#]|\d?>))"#;
/// In JSON, a double quote has a backslash before it.
const QUOTE: &str = r#"(?:'|\\?")"#;

#[allow(clippy::expect_used, reason = "the pattern is a constant")]
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let forms = FORMS
        .join("|")
        .replace("OPTIONS", OPTIONS)
        .replace("NAME", NAME)
        .replace("PASSWORD", PASSWORD)
        .replace("QUOTE", QUOTE);
    Regex::new(&format!("(?x-u)^(?:{forms})")).expect("a valid pattern")
});

/// Where the password is in `text`, which starts with the word `program`.
pub fn password(text: &str, program: &str) -> Option<Range<usize>> {
    // Compiling the pattern takes longer than most checks do, so it waits for one of these names.
    let is_known = match program {
        "htpasswd" | "rabbitmqctl" | "sqlplus" | "sqlldr" | "expdp" | "impdp" | "rman" => true,
        "vault" => text.starts_with("vault login"),
        "net" => text.starts_with("net use") || text.starts_with("net.exe"),
        _ => false,
    };
    let groups = is_known.then(|| COMMAND.captures(text.as_bytes()))??;
    let place = groups.iter().skip(1).flatten().next()?.range();
    Some(place.start..place.start + before_code(&text[place]).len())
}
