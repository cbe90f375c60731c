//! Passwords that programs take as arguments, under options whose names do not say so.
//!
//! The text may be a script, a line of JSON or a message that quotes either, so this looks for a
//! program's name and then for its option, and does not parse a shell's grammar.

use std::ops::Range;

use super::scan::{literal_at, quoted_at, shifted};
use super::{Bar, operands};

#[derive(Clone, Copy)]
enum Form {
    /// `-p PASSWORD` or `-pPASSWORD`.
    Argument,
    /// Only `-pPASSWORD`. With a space, the program asks for one.
    Attached,
    /// A user's name, this character and the password.
    Login(char),
}

#[derive(Clone, Copy)]
struct Program {
    options: &'static [&'static str],
    form: Form,
}

/// Every word of every text is looked up here, which a `match` does fastest.
#[rustfmt::skip]
fn program_named(name: &str) -> Option<Program> {
    let (options, form): (&[&str], _) = match name {
        // `login` is the subcommand of docker, podman, helm, az, oc, cf and others.
        "sshpass" | "login" | "mongo" | "mongosh" | "mongodump" | "mongorestore" | "mongoexport"
        | "mongoimport" | "cqlsh" | "cypher-shell" | "xfreerdp" | "rdesktop" | "useradd" | "usermod"
        | "twine" | "unlock-keychain" | "create-keychain" => (&["-p"], Form::Argument),
        "mysql" | "mysqldump" | "mysqladmin" | "mysqlimport" | "mysqlsh" | "mariadb" | "mariadb-dump"
        | "mariadb-admin" | "7z" | "7za" | "rar" | "unrar" => (&["-p"], Form::Attached),
        "sqlcmd" | "bcp" | "ipmitool" | "mosquitto_pub" | "mosquitto_sub" | "zip" | "unzip" => (&["-P"], Form::Argument),
        "ldapsearch" | "ldapadd" | "ldapmodify" | "ldapdelete" | "ldapwhoami" | "add-generic-password"
        | "add-internet-password" => (&["-w"], Form::Argument),
        "redis-cli" | "valkey-cli" => (&["-a", "--pass"], Form::Argument),
        "ssh-keygen" => (&["-N", "-P"], Form::Argument),
        "plink" | "pscp" | "putty" => (&["-pw"], Form::Argument),
        "keytool" | "jarsigner" => (&["-storepass", "-keypass", "-srcstorepass", "-deststorepass"], Form::Argument),
        "openssl" => (&["-pass", "-passin", "-passout"], Form::Argument),
        "curl" => (&["-u", "-U", "--user", "--proxy-user"], Form::Login(':')),
        "http" | "https" | "xh" => (&["-a", "--auth"], Form::Login(':')),
        "skopeo" | "podman" | "buildah" => (&["--creds", "--src-creds", "--dest-creds"], Form::Login(':')),
        "smbclient" | "rpcclient" => (&["-U", "--user"], Form::Login('%')),
        "lftp" => (&["-u"], Form::Login(',')),
        // What `sshpass` starts has a `-p` of its own.
        "ssh" | "scp" | "sftp" | "rsync" => (&[], Form::Argument),
        _ => return None,
    };
    Some(Program { options, form })
}

/// These make a program read a password from its input.
const READS_INPUT: &[&str] = &["--password-stdin", "--with-token", "sudo -S", "chpasswd"];
/// In SQL and PowerShell, a string after one of these is a password.
const PHRASES: &[&str] = &[
    "with password ",
    "encrypted password ",
    "identified by ",
    "ConvertTo-SecureString ",
];
/// How far after a word its password or its pipe is looked for, so that a long line costs no more.
const NEARBY: usize = 300;

/// Whatever stands in a password's place, which may be a variable.
pub fn passwords(text: &str, bar: Bar) -> Vec<Range<usize>> {
    let (mut found, mut program, mut at) = (Vec::new(), None::<Program>, 0);
    while let Some(word) = next_word(text, at) {
        let name = &text[word.clone()];
        program = program.filter(|_| !ends_command(&text[at..word.start], name));
        at = word.end;
        let nearby = || &text[word.start..text.floor_char_boundary(word.end + NEARBY)];
        let password = match name {
            "echo" | "printf" => piped_password(nearby(), name.len()),
            _ if name.starts_with('-') => program.and_then(|it| it.password(nearby(), name)),
            _ => {
                let is_scheme = text[word.end..].starts_with(':');
                program = program_named(name).filter(|_| !is_scheme).or(program);
                let rest = &text[word.start..];
                match password_after_phrase(rest, name) {
                    None if bar == Bar::Suspicion => operands::password(rest, name)
                        .filter(|_| !starts_value(&text[..word.start])),
                    password => password,
                }
            }
        };
        if let Some(password) = password.filter(|password| !password.is_empty()) {
            at = at.max(word.start + password.end);
            found.push(shifted(password, word.start));
        }
    }
    found
}

/// In `X=/bin/rman bin/run`, `rman` is only a variable's value, and `bin/run` is the program.
fn starts_value(before: &str) -> bool {
    let is_of_path = |next: char| next.is_alphanumeric() || "/._-".contains(next);
    before.trim_end_matches(is_of_path).ends_with('=')
}

fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let is_of_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let mut start = from + text[from..].bytes().position(is_of_word)?;
    // The letter of an escaped line break is no part of the word after it.
    if text[..start].ends_with('\\') && text[start..].starts_with('n') {
        start += 1;
    }
    Some(
        start
            ..start
                + text[start..]
                    .bytes()
                    .take_while(|&byte| is_of_word(byte))
                    .count(),
    )
}

/// A line goes on after a backslash, and so does a list of arguments in JSON or YAML.
fn ends_command(gap: &str, next: &str) -> bool {
    let line = gap.split_once('\n').or_else(|| gap.split_once("\\n"));
    let ends_line = line.is_some_and(|(end, _)| !end.trim_end().ends_with(['\\', ',', '[']));
    gap.contains([';', '|', '&', '}']) && !gap.starts_with('}')
        || ends_line && !matches!(next, "-" | "args")
}

impl Program {
    /// `text` starts with `word`, which starts with a dash.
    fn password(&self, text: &str, word: &str) -> Option<Range<usize>> {
        let is_attached = |option: &str| option.len() == 2 && word.starts_with(option);
        // As in `curl -su`.
        let is_grouped = |option: &str| {
            matches!(self.form, Form::Login(_))
                && word.len() <= 6
                && !word.starts_with("--")
                && option.len() == 2
                && word.ends_with(&option[1..])
        };
        let mut options = self.options.iter();
        let after = options.find_map(|&option| match word {
            _ if word == option || is_grouped(option) => Some(word.len()),
            _ => is_attached(option).then_some(option.len()),
        })?;
        let start = after + gap_before_argument(&text[after..]);
        if matches!(self.form, Form::Attached) && start > after || text[start..].starts_with('-') {
            return None;
        }
        let argument = shifted(literal_at(&text[start..]), start);
        match self.form {
            Form::Argument | Form::Attached => Some(argument),
            Form::Login(separator) => {
                let (user, _) = text[argument.clone()].split_once(separator)?;
                let start = argument.start + user.len() + 1;
                // The password alone may be quoted, as in `me:'a b'`.
                Some(match start == argument.end {
                    true if text[start..].starts_with('\'') => {
                        shifted(literal_at(&text[start..]), start)
                    }
                    _ => start..argument.end,
                })
            }
        }
    }
}

/// The length of what parts an option from its argument, in a command or in a list.
fn gap_before_argument(text: &str) -> usize {
    let next_in_json = ["\",", "',"].iter().find_map(|end| text.strip_prefix(end));
    let rest = text.strip_prefix('"').unwrap_or(text).trim_start();
    let next_in_yaml = rest.strip_prefix("- ");
    let argument = next_in_json.map(str::trim_start).or(next_in_yaml);
    text.len()
        - argument
            .unwrap_or(text.trim_start_matches([' ', '=']))
            .len()
}

/// `text` starts with `word`.
fn password_after_phrase(text: &str, word: &str) -> Option<Range<usize>> {
    let phrase = PHRASES.iter().find(|phrase| {
        phrase.as_bytes().get(word.len()) == Some(&b' ')
            && (text.get(..phrase.len())).is_some_and(|start| start.eq_ignore_ascii_case(phrase))
    })?;
    let rest = &text[phrase.len()..text.floor_char_boundary(NEARBY)];
    Some(shifted(quoted_at(rest)?, phrase.len()))
}

/// As in `echo PASSWORD | docker login --password-stdin`. `text` starts with the first word.
fn piped_password(text: &str, word_length: usize) -> Option<Range<usize>> {
    let argument = text[word_length..].strip_prefix(' ')?;
    let argument = argument.strip_prefix("-n ").unwrap_or(argument);
    let password = shifted(literal_at(argument), text.len() - argument.len());
    let rest = text[password.end..].trim_start_matches(['\\', '"', '\'', ' ']);
    let reader = rest
        .strip_prefix('|')?
        .split([';', '|', '&', '\n'])
        .next()?;
    READS_INPUT
        .iter()
        .any(|sign| reader.contains(sign))
        .then_some(password)
}
