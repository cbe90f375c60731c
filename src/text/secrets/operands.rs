//! Passwords that programs take by position, with no option before them.

use std::ops::Range;

use super::scan::{literal_at, shifted};

/// `text` starts with `program`.
pub fn password(text: &str, program: &str) -> Option<Range<usize>> {
    let place_of: fn(&str, Vec<Range<usize>>) -> Option<Range<usize>> = match program {
        "htpasswd" => of_htpasswd,
        "sqlplus" | "sqlldr" | "expdp" | "impdp" | "rman" => of_oracle_tool,
        "net" | "vault" | "rabbitmqctl" => of_subcommand,
        _ => return None,
    };
    place_of(text, arguments(first_line(text), program.len()))
}

/// In JSON a line ends with `\n`. After another backslash that is a host's first letter, as in `\\nas`.
fn first_line(text: &str) -> &str {
    let mut breaks = text.match_indices("\\n").map(|(at, _)| at);
    let end = breaks.find(|&at| !text[..at].ends_with('\\'));
    &text[..end.unwrap_or(text.len())]
}

/// `htpasswd -b FILE USER PASSWORD`. With `-n` it takes no file, and `-C` takes a number.
fn of_htpasswd(text: &str, arguments: Vec<Range<usize>>) -> Option<Range<usize>> {
    let (options, mut operands): (Vec<_>, Vec<_>) =
        (arguments.into_iter()).partition(|place| text[place.clone()].starts_with('-'));
    let has = |letter: char| (options.iter()).any(|place| text[place.clone()].contains(letter));
    let position = 2 + usize::from(has('C')) - usize::from(has('n'));
    (has('b') && position < operands.len()).then(|| operands.swap_remove(position))
}

/// `sqlplus USER/PASSWORD@DATABASE`. What starts with `@` is a script.
fn of_oracle_tool(text: &str, arguments: Vec<Range<usize>>) -> Option<Range<usize>> {
    arguments.into_iter().find_map(|place| {
        let word = &text[place.clone()];
        let login = word.rsplit_once('@').map_or(word, |(login, _)| login);
        let (user, _) = login.split_once('/')?;
        let is_user = !user.is_empty() && !user.contains(['=', '.']);
        is_user.then_some(place.start + user.len() + 1..place.start + login.len())
    })
}

fn of_subcommand(text: &str, mut operands: Vec<Range<usize>>) -> Option<Range<usize>> {
    // Options start with `/` on Windows, where a word such as `Z:` is a drive.
    operands.retain(|place| {
        let word = &text[place.clone()];
        !word.starts_with(['-', '/']) && !word.ends_with(':') && !word.contains('=')
    });
    let position = match &text[operands.first()?.clone()] {
        "login" => 1,
        "use" | "user" | "add_user" | "change_password" => 2,
        _ => return None,
    };
    operands.get(position).cloned()
}

/// The words from `at` to the end of the command, less their quotes.
fn arguments(text: &str, mut at: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    while text[at..].starts_with(' ') {
        at = text.len() - text[at..].trim_start_matches(' ').len();
        if text[at..].starts_with('#') {
            break;
        }
        let argument = shifted(literal_at(&text[at..]), at);
        let rest = &text[argument.end..];
        let unread = rest.find([' ', ',', ';', '|', '&', '<', '>', '`', '\n']);
        at = argument.end + unread.unwrap_or(rest.len());
        found.push(argument);
    }
    found
}
