//! The variables that make a program load or run a file.

/// Each holds a path, a command line or a runner's options.
#[rustfmt::skip]
const LOADING_VARIABLES: &[&str] = &[
    "BASH_ENV", "ENV", "PROMPT_COMMAND", "SHELL", "NODE_OPTIONS", "BUN_OPTIONS", "PYTHONSTARTUP",
    "LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES", "CLAUDE_ENV_FILE", "CLAUDE_CODE_SHELL",
    "CLAUDE_CODE_SHELL_PREFIX", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "SSH_ASKPASS",
    "GIT_EXTERNAL_DIFF", "GIT_PAGER", "PAGER", "GIT_EDITOR", "EDITOR", "VISUAL", "BROWSER",
    "RUSTC_WRAPPER", "GIT_CONFIG_GLOBAL", "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
];

/// Each holds a list of folders, from which these files are loaded.
const FOLDER_VARIABLES: &[(&str, &[&str])] = &[
    ("PATH", &["*"]),
    ("PYTHONPATH", &["sitecustomize.py", "usercustomize.py"]),
    ("ZDOTDIR", &[".zshenv", ".zshrc"]),
    (
        "CODEX_HOME",
        &["config.toml", "hooks.json", "rules/*.rules"],
    ),
];

/// These are never the repository's own `bin`, even in a container.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin"];

/// A command line that runs what the variable makes a program load, if it does.
pub fn line_loaded_by(name: &str, value: &str) -> Option<String> {
    if let Some((_, files)) = FOLDER_VARIABLES.iter().find(|(known, _)| *known == name) {
        // `${env:PATH}` is one entry, and no folder of the repository.
        let value = value.replace("${env:", "${").replace("{env:", "${");
        let folders = value.split([':', ';']).filter(|folder| is_folder(folder));
        let paths = folders.flat_map(|folder| {
            let calls = files.iter();
            calls.map(move |file| format!("'{}/{file}'", folder.replace('\'', "")))
        });
        let lines: Vec<String> = paths.collect();
        return (!lines.is_empty()).then(|| lines.join("\n"));
    }
    match name {
        "NODE_OPTIONS" | "BUN_OPTIONS" => Some(format!("node {value}")),
        "BASH_ENV" | "CLAUDE_ENV_FILE" => Some(format!("source {value}")),
        "RUBYOPT" => Some(format!("ruby {}", value.replace("-r", "-r "))),
        _ => LOADING_VARIABLES.contains(&name).then(|| value.to_owned()),
    }
}

/// A variable with no path after it stands for the list that was there before.
fn is_folder(entry: &str) -> bool {
    let is_variable = entry.starts_with(['$', '%']) && !entry.contains('/');
    let is_earlier_list = is_variable && entry.contains("PATH");
    !entry.is_empty() && !is_earlier_list && !SYSTEM_FOLDERS.contains(&entry)
}
