//! Which files and `package.json` scripts a command line may run. Files that it only names as
//! data, as in `eslint src/app.js`, are left out.

use super::programs::program_name;
use crate::syntax::shell;

/// Programs that run the file or the command which they are given.
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "ksh", "fish", "cmd", "powershell", "pwsh", "source", ".", "eval",
    "python", "py", "node", "nodejs", "deno", "bun", "tsx", "ts-node", "vite-node", "ruby", "perl",
    "php", "lua", "rscript", "java", "go", "dotnet", "swift", "elixir", "bb", "osascript", "uv",
    "uvx", "npx", "bunx", "poetry", "pipenv", "pdm", "hatch", "bundle", "fastmcp", "mcp", "env",
    "exec", "sudo", "nohup", "nice", "time", "timeout", "command", "xargs", "cross-env", "setsid",
    "if", "then", "elif", "else", "do", "while", "!", "{", "--",
];

const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
const SUBCOMMANDS: &[&str] = &["run", "run-script", "exec", "x", "dlx", "watch", "/c"];
const FOLDER_OPTIONS: &[&str] = &[
    "--directory",
    "--project",
    "--prefix",
    "--cwd",
    "--dir",
    "-C",
];
const INSTALL_SCRIPTS: &[&str] = &["install", "prepare"];

/// These take no value, so the next word is the program.
const BARE_OPTIONS: &[&str] = &[
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--no-install",
    "--no-sync",
    "--frozen",
    "--",
];

const DEEPEST: usize = 8;

#[derive(Debug, Default)]
pub struct Calls {
    /// Paths as written, less any variable that they start with. Many will name nothing.
    pub files: Vec<String>,
    pub package_scripts: Vec<String>,
    /// The folders that the line moves to.
    pub folders: Vec<String>,
}

impl Calls {
    pub fn of(line: &str) -> Self {
        let mut calls = Self::default();
        calls.script(line, 0);
        calls
    }

    fn script(&mut self, text: &str, depth: usize) {
        if depth > DEEPEST {
            return;
        }
        let script = shell::split(text);
        for command in script.pipelines.iter().flatten() {
            self.command(command, depth);
        }
        for inner in &script.nested {
            self.script(inner, depth + 1);
        }
    }

    fn command(&mut self, words: &[String], depth: usize) {
        let mut expects_program = true;
        let mut manages_packages = false;
        let mut previous = "";
        for word in words {
            let name = runner_name(word);
            let (option, value) = match word.split_once('=') {
                Some((option, value)) if !option.contains([' ', '/']) => (option, value),
                _ => (previous, word.as_str()),
            };
            if option == "cd" || FOLDER_OPTIONS.contains(&option) {
                self.folders.extend(in_repository(value));
            } else if word.starts_with('-') && word != "--" || value != word {
                // An option or a variable may name a script, as in `--import=./x.js`.
                self.files
                    .extend(in_repository(value).filter(|path| expects_program && is_script(path)));
            } else if RUNNERS.contains(&name.as_str()) || PACKAGE_MANAGERS.contains(&name.as_str())
            {
                self.files
                    .extend(in_repository(word).filter(|path| path.contains('/')));
                manages_packages = PACKAGE_MANAGERS.contains(&name.as_str());
                expects_program = true;
            } else if expects_program {
                if manages_packages {
                    self.package_script(word);
                }
                self.operand(word, previous, depth);
                let may_be_value = previous.starts_with('-')
                    && previous != "-m"
                    && !BARE_OPTIONS.contains(&previous);
                expects_program = may_be_value
                    || SUBCOMMANDS.contains(&word.as_str())
                    || word.starts_with(|first: char| first.is_ascii_digit());
            }
            previous = word;
        }
    }

    fn package_script(&mut self, word: &str) {
        let names = match word {
            "install" | "i" | "ci" => INSTALL_SCRIPTS,
            "t" => &["test"],
            _ => &[word],
        };
        for name in names {
            self.package_scripts
                .extend(["pre", "", "post"].map(|stage| format!("{stage}{name}")));
        }
    }

    fn operand(&mut self, word: &str, previous: &str, depth: usize) {
        if previous == "-m" {
            let module = word.replace('.', "/");
            for folder in ["", "src/"] {
                self.files
                    .extend([".py", "/__main__.py"].map(|end| format!("{folder}{module}{end}")));
            }
            return;
        }
        if !previous.is_empty() && word.contains([' ', ';', '&', '|']) {
            self.script(word, depth + 1);
        }
        // The shell looks for a bare name on the path, and not in the folder.
        let is_file = !previous.is_empty() || word.contains(['/', '\\']) || is_script(word);
        let Some(path) = in_repository(word).filter(|_| is_file) else {
            return;
        };
        if runner_name(previous) == "node" {
            self.files
                .extend([".js", "/index.js"].map(|end| format!("{path}{end}")));
        }
        self.files.push(path);
    }
}

/// `python3.12` is `python`.
fn runner_name(word: &str) -> String {
    let name = program_name(word);
    match name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.') {
        "python" => "python".to_owned(),
        _ => name,
    }
}

fn is_script(path: &str) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    [
        "sh", "bash", "js", "mjs", "cjs", "ts", "py", "rb", "ps1", "cmd", "bat",
    ]
    .contains(&ending)
}

/// A leading variable or substitution is taken for a folder of the repository, unless it is home.
pub fn in_repository(word: &str) -> Option<String> {
    let word = word.replace('\\', "/");
    if ["/", "~", "$HOME", "${HOME", "${userHome"]
        .iter()
        .any(|start| word.starts_with(start))
    {
        return None;
    }
    let path = match word.rfind([')', '}', '%']) {
        Some(end) if word.starts_with(['$', '%', '{']) => word[end + 1..].trim_start_matches('/'),
        _ if word.starts_with('$') => word.split_once('/')?.1,
        _ => &word,
    };
    (!path.is_empty() && path.len() <= 1024).then(|| path.to_owned())
}
