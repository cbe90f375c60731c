//! Which files and `package.json` scripts a command line may run. Files that it only names as
//! data, as in `eslint src/app.js`, are left out.

use std::collections::{BTreeSet, HashSet};

use super::assignments::{Assignments, assignment};
use super::loaders::LOADING_VARIABLES;
use super::runners::{
    BUILD_FILE_OPTIONS, EVERY_WORKSPACE, FOLDER_OPTIONS, INSTALL_SCRIPTS, JUSTFILES, MAKEFILES,
    PACKAGE_MANAGERS, READERS, RunBy, WORKSPACE_OPTIONS, is_code, is_runner, precedes_program,
    run_by, runner_name, runner_of_input, without_redirections,
};
use crate::syntax::shell::{self, KEYWORDS};

const DEEPEST: usize = 8;
const MOST_EXPANDED_BYTES: usize = 4 << 20;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Call {
    /// As written, less any variable that it starts with. It may be a glob, or name nothing.
    pub path: String,
    pub run_by: RunBy,
}

#[derive(Debug, Default)]
pub struct Calls {
    pub files: BTreeSet<Call>,
    pub package_scripts: BTreeSet<String>,
    /// The folders whose package's `main` may run.
    pub packages: BTreeSet<String>,
    /// The folders that the line moves to.
    pub folders: BTreeSet<String>,
    /// The packages that it moves to, as `pnpm --filter` selects them.
    pub workspaces: BTreeSet<String>,
    variables: Assignments,
    /// What was read already, with its runner.
    expanded: HashSet<(String, String)>,
    expanded_bytes: usize,
}

/// What stands before a word in its command.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// Empty where the word is the command itself.
    runner: &'a str,
    previous: &'a str,
    depth: usize,
}

impl Calls {
    pub fn of(line: &str) -> Self {
        let mut calls = Self::default();
        calls.script(line, 0);
        calls
    }

    /// What `node` runs for `path`.
    pub fn of_module(path: &str) -> Self {
        let mut calls = Self::default();
        calls.file(path, "node");
        calls
    }

    /// A file that is read and not run.
    pub fn of_data(path: &str) -> Self {
        let mut calls = Self::default();
        calls.file(path, "cat");
        calls
    }

    /// False if its variables have too many values to try.
    pub fn is_complete(&self) -> bool {
        self.expanded_bytes <= MOST_EXPANDED_BYTES
    }

    fn script(&mut self, text: &str, depth: usize) {
        if depth > DEEPEST {
            return;
        }
        let script = shell::split(text);
        for command in script.pipelines.iter().flatten() {
            self.variables.note(command);
        }
        let mut feeds_shell = Vec::new();
        for pipeline in &script.pipelines {
            let runner = pipeline.iter().find_map(|command| runner_of_input(command));
            for command in pipeline {
                self.command(command, depth);
                if let Some(runner) = &runner {
                    self.input(
                        command,
                        Context {
                            runner,
                            previous: "<",
                            depth,
                        },
                    );
                }
            }
            feeds_shell.push(runner.is_some_and(|runner| run_by(&runner) == RunBy::Shell));
        }
        let heredocs = script.heredocs.iter();
        let run = heredocs.filter(|heredoc| feeds_shell.get(heredoc.pipeline) == Some(&true));
        for inner in script.nested.iter().chain(run.map(|heredoc| &heredoc.text)) {
            self.script(inner, depth + 1);
        }
    }

    /// What `command` hands to a runner that reads its program from its input.
    fn input(&mut self, command: &[String], context: Context) {
        let mut prints = false;
        let mut is_redirected = false;
        for word in command {
            if prints || is_redirected || word.starts_with('<') {
                self.operand(word.trim_start_matches('<'), context);
            }
            prints |= word == "cat";
            is_redirected = word.ends_with('<');
        }
    }

    fn command(&mut self, words: &[String], depth: usize) {
        // The second half of `[[ a && b ]]`.
        if words.last().is_some_and(|last| last == "]]") {
            return;
        }
        let words = without_redirections(words);
        let mut expects_program = true;
        let mut runner = String::new();
        let mut previous = "";
        let mut build_tool = None;
        for (index, &word) in words.iter().enumerate() {
            let name = if expects_program {
                self.name_of(word)
            } else {
                runner_name(word)
            };
            let context = Context {
                runner: &runner,
                previous,
                depth,
            };
            let manages_packages = PACKAGE_MANAGERS.contains(&runner.as_str());
            let (option, value) = match word.split_once('=') {
                Some((option, value)) if !option.contains([' ', '/']) => (option, value),
                _ => (previous, word),
            };
            if option == "cd" || FOLDER_OPTIONS.contains(&option) {
                self.folder(value, depth);
            } else if manages_packages && EVERY_WORKSPACE.contains(&word) {
                self.workspaces.insert("*".to_owned());
            } else if manages_packages && WORKSPACE_OPTIONS.contains(&option) {
                self.workspaces.insert(value.to_owned());
                // pnpm's `-w` takes no value.
                self.package_script(value);
            } else if let Some((variable, value)) = assignment(word) {
                if LOADING_VARIABLES.contains(&variable) {
                    self.script(&format!("env {value}"), depth + 1);
                }
            } else if word.starts_with('-') && word != "--" || value != word {
                // An option may name a script, as in `--import=./x.js`.
                if expects_program && is_code(value) {
                    self.file(value, option);
                }
            } else if KEYWORDS.contains(&word) && runner.is_empty() {
                continue;
            } else if is_runner(&name) && (name != "." || runner.is_empty() && expects_program) {
                if word.contains(['/', '\\']) {
                    self.file(word, "");
                }
                if name == "yarn" && words[index + 1..].iter().all(|word| word.starts_with('-')) {
                    self.package_script("install");
                }
                if word != "--" || !expects_program {
                    runner = name;
                }
                expects_program = true;
            } else if expects_program {
                if manages_packages {
                    self.package_script(word);
                }
                self.operand(word, context);
                if runner.is_empty() && READERS.contains(&&*name) {
                    return;
                }
                if matches!(&*name, "make" | "gmake" | "just") {
                    build_tool.get_or_insert((name, index));
                }
                expects_program = precedes_program(word, &runner, previous);
            }
            previous = word;
        }
        if let Some((tool, index)) = build_tool {
            self.build_files(&tool, &words[index + 1..]);
        }
    }

    /// The program's name, which a variable may hold, as in `$PYTHON x.py`.
    fn name_of(&mut self, word: &str) -> String {
        const MOST_TRIED: usize = 8;
        let mut names = self
            .expand(word)
            .take(MOST_TRIED)
            .map(|value| runner_name(&value));
        let runner = names.find(|name| is_runner(name) && name != ".");
        runner.unwrap_or_else(|| runner_name(word))
    }

    fn build_files(&mut self, tool: &str, args: &[&str]) {
        let words = Vec::from_iter(args.iter().flat_map(|arg| arg.splitn(2, '=')));
        let named = words
            .windows(2)
            .find(|pair| BUILD_FILE_OPTIONS.contains(&pair[0]));
        let usual = if tool == "just" { JUSTFILES } else { MAKEFILES };
        for file in named.map_or(usual, |pair| &pair[1..]) {
            self.file(file, tool);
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

    fn folder(&mut self, word: &str, depth: usize) {
        self.folders.extend(in_repository(word));
        for value in self.values_of(word, "cd", depth) {
            self.folder(&value, depth + 1);
        }
    }

    /// What `word` may expand to, unless that was asked before.
    fn values_of(&mut self, word: &str, runner: &str, depth: usize) -> Vec<String> {
        let may_expand = word.contains('$') && depth < DEEPEST;
        if !may_expand || !self.expanded.insert((word.to_owned(), runner.to_owned())) {
            return Vec::new();
        }
        self.expand(word).collect()
    }

    fn expand<'a>(&'a mut self, word: &'a str) -> impl Iterator<Item = String> + 'a {
        const COST_OF_A_VALUE: usize = 32;
        let word = if self.is_complete() { word } else { "" };
        let bytes = &mut self.expanded_bytes;
        self.variables.expand(word).take_while(move |value| {
            *bytes += value.len() + COST_OF_A_VALUE;
            *bytes <= MOST_EXPANDED_BYTES
        })
    }

    fn operand(&mut self, word: &str, context: Context) {
        let Context {
            runner,
            previous,
            depth,
        } = context;
        if previous == "-m" {
            let module = word.replace('.', "/");
            for folder in ["", "src/"] {
                for end in [".py", "/__main__.py"] {
                    self.file(&format!("{folder}{module}{end}"), runner);
                }
            }
            return;
        }
        if depth > DEEPEST {
            return;
        }
        let deeper = Context {
            depth: depth + 1,
            ..context
        };
        if let Some(printed) = word
            .strip_prefix("$(cat ")
            .and_then(|rest| rest.strip_suffix(')'))
        {
            self.input(&shell::words(&format!("cat {printed}")), deeper);
        } else if !runner.is_empty() && word.contains([' ', ';', '&', '|', '\n']) {
            self.script(word, depth + 1);
        }
        // The shell looks for a bare name on the path, and not in the folder.
        if !runner.is_empty() || word.contains(['/', '\\']) || is_code(word) {
            self.file(word, runner);
        }
        for value in self.values_of(word, runner, depth) {
            if runner.is_empty() && value.contains(' ') {
                self.script(&value, depth + 1);
            }
            self.operand(&value, deeper);
        }
    }

    fn file(&mut self, word: &str, runner: &str) {
        let Some(path) = in_repository(word) else {
            return;
        };
        let run_by = run_by(runner);
        if runner == "node" && !is_code(&path) {
            let paths = [".js", "/index.js"].map(|end| format!("{path}{end}"));
            self.files.extend(paths.map(|path| Call { path, run_by }));
            self.packages.insert(path.clone());
        }
        self.files.insert(Call { path, run_by });
    }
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
