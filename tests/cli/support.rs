//! Real folders and git repositories, and the real binary run in them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub const POLICY: &str = ".github/flowpin.yml";

/// The interpreter itself. `python3` may be a version manager's shim, which is slow to start and
/// sets variables of its own.
pub static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let outcome =
        Outcome::of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    outcome.stdout.trim().into()
});

/// A valid linear flow of six lines, followed by `extra` from line 7.
pub fn flow(name: &str, extra: &str) -> String {
    format!(
        "type: Flow\nname: {name}\nversion: 1.0.0\ndescription: A flow.\nsteps:\n- tool_name: fetch\n{extra}"
    )
}

/// A path in this repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Other people's files, which are not committed: real catalogs and published schemas.
pub fn reference(path: &str) -> PathBuf {
    let folder = std::env::var_os("FLOWPIN_REFERENCE")
        .map_or_else(|| in_repository("../shared"), PathBuf::from);
    required(folder.join(path))
}

/// A program that `.ci/run` installs.
pub fn installed_tool(path: &str) -> PathBuf {
    required(in_repository("target/tools").join(path))
}

/// A fresh clone lacks these files, so a test that asks for one carries `#[ignore]`.
fn required(path: PathBuf) -> PathBuf {
    assert!(
        path.exists(),
        "{} is missing; see docs/releasing.md",
        path.display()
    );
    path
}

/// The binary, with none of this machine's variables but `PATH`. Tests invent the names of
/// packages, so npm and uv are kept from any registry.
pub fn flowpin(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_flowpin"));
    command
        .current_dir(folder)
        .env_clear()
        .envs([("npm_config_offline", "true"), ("UV_OFFLINE", "true")])
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

pub struct Project {
    folder: TempDir,
}

impl Project {
    /// An empty folder that is no git repository.
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
        }
    }

    /// An empty git repository on the branch `main`.
    pub fn with_git() -> Self {
        let project = Self::new();
        project.git(&["init", "-q", "-b", "main"]);
        project
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.make_room(path), contents).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        std::os::unix::fs::symlink(target, self.make_room(path)).unwrap();
        self
    }

    fn make_room(&self, path: &str) -> PathBuf {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root().join(path)).unwrap()
    }

    pub fn remove(&self, path: &str) -> &Self {
        fs::remove_file(self.root().join(path)).unwrap();
        self
    }

    /// Git's output, trimmed.
    pub fn git(&self, args: &[&str]) -> String {
        let output = Command::new("git")
            .current_dir(self.root())
            .envs([
                ("GIT_CONFIG_GLOBAL", "/dev/null"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
            ])
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(args)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits every file, ignored ones too, and returns the commit's id.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(flowpin(self.root()).args(args))
    }

    /// `flowpin check --format json` with more arguments.
    pub fn check(&self, args: &[&str]) -> Outcome {
        self.run(&[&["check", "--format", "json"], args].concat())
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Each finding of a JSON report as "severity rule path:line", with "old " before an existing one.
    pub fn findings(&self) -> Vec<String> {
        let brief = |finding: &Value| {
            let text = |field: &str| finding[field].as_str().unwrap();
            let age = if finding["new"] == true { "" } else { "old " };
            format!(
                "{age}{} {} {}:{}",
                text("severity"),
                text("rule"),
                text("path"),
                finding["line"]
            )
        };
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(brief)
            .collect()
    }

    /// The findings of one rule in a JSON report.
    pub fn of_rule(&self, rule: &str) -> Vec<Value> {
        self.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["rule"] == rule)
            .cloned()
            .collect()
    }

    /// The messages of one rule's findings, one a line.
    pub fn messages(&self, rule: &str) -> String {
        self.of_rule(rule)
            .iter()
            .map(|finding| format!("{}\n", finding["message"].as_str().unwrap()))
            .collect()
    }

    #[track_caller]
    pub fn expect(&self, status: i32, findings: &[&str]) -> &Self {
        assert_eq!(self.findings(), findings, "{}", self.stdout);
        assert_eq!(self.status, status, "{}", self.stdout);
        self
    }

    /// Status 2, with `cause` on stderr.
    #[track_caller]
    pub fn expect_refusal(&self, cause: &str) {
        assert!(
            self.status == 2 && self.stderr.contains(cause),
            "expected `{cause}` in {self:?}"
        );
    }
}
