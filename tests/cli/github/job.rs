//! A repository with a pull request, and jobs run on it with the runner's variables.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::ALLOWLIST;
use super::mock::{GitHub, REPOSITORY, RUN_ID, TOKEN, user};
use crate::support::{Outcome, POLICY, Project, flow, flowpin};

pub struct Hosted {
    pub origin: Project,
    pub github: GitHub,
}

/// The commits of the pull request from `change` into `main`.
pub struct Pull {
    pub head: String,
    pub merge: String,
    pub tip: String,
}

impl Hosted {
    /// `main` has the allowlist, one valid flow and `files`. The branch `change` is checked out.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let origin = Project::with_git();
        origin.git(&["config", "uploadpack.allowFilter", "true"]);
        origin
            .write(POLICY, ALLOWLIST)
            .write("flows/fine.flow.yaml", flow("fine", ""));
        for (path, text) in files {
            origin.write(path, text);
        }
        origin.commit();
        origin.git(&["checkout", "-q", "-b", "change"]);
        Self {
            github: GitHub::serving(origin.root().to_owned()),
            origin,
        }
    }

    pub fn commit_on(&self, branch: &str, files: &[(&str, &str)]) -> String {
        self.origin.git(&["checkout", "-q", branch]);
        for (path, text) in files {
            self.origin.write(path, text);
        }
        self.origin.commit()
    }

    /// Commits `files` to `change`, and opens or updates a contributor's pull request from a fork.
    pub fn propose(&self, files: &[(&str, &str)]) -> Pull {
        let head = self.commit_on("change", files);
        self.origin.git(&["checkout", "-q", "--detach", "main"]);
        self.origin
            .git(&["merge", "-q", "--no-ff", "-m", "merge", "change"]);
        let [merge, tip] = ["HEAD", "main"].map(|name| self.origin.git(&["rev-parse", name]));
        self.origin
            .git(&["update-ref", "refs/pull/7/merge", &merge]);
        self.origin.git(&["checkout", "-q", "change"]);
        // As on GitHub, `base.sha` does not follow the branch.
        let first = self.origin.git(&["rev-list", "--max-parents=0", "main"]);
        self.github.state().pull = json!({
            "number": 7,
            "user": user("contributor"),
            "head": {"sha": head, "ref": "change", "repo": {"full_name": "contributor/agents"}},
            "base": {"sha": first, "ref": "main", "repo": {"full_name": REPOSITORY}},
        });
        Pull { head, merge, tip }
    }

    /// A job with an empty workspace. The payload gains the repository and any pull request.
    pub fn job(&self, event: &str, commit: &str, mut payload: Value) -> Job<'_> {
        payload["repository"] = json!({"full_name": REPOSITORY, "default_branch": "main"});
        if event.starts_with("pull_request") {
            payload["pull_request"] = self.github.state().pull.clone();
        }
        let (workspace, runner) = (Project::new(), Project::new());
        runner.write("event.json", payload.to_string());
        std::fs::create_dir(runner.root().join("temp")).unwrap();
        let in_runner = |name| runner.root().join(name).to_str().unwrap().to_owned();
        let variables = [
            ("GITHUB_ACTIONS", "true".into()),
            ("GITHUB_API_URL", self.github.url()),
            ("GITHUB_EVENT_NAME", event.into()),
            ("GITHUB_EVENT_PATH", in_runner("event.json")),
            ("GITHUB_OUTPUT", in_runner("output")),
            ("GITHUB_REF", "refs/heads/main".into()),
            ("GITHUB_REPOSITORY", REPOSITORY.into()),
            ("GITHUB_RUN_ID", RUN_ID.to_string()),
            ("GITHUB_SERVER_URL", "https://github.example".into()),
            ("GITHUB_SHA", commit.into()),
            ("GITHUB_STEP_SUMMARY", in_runner("summary")),
            (
                "GITHUB_WORKSPACE",
                workspace.root().to_str().unwrap().into(),
            ),
            ("INPUT_TOKEN", TOKEN.into()),
            ("RUNNER_TEMP", in_runner("temp")),
        ];
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Job {
            hosted: self,
            workspace,
            runner,
            variables,
        }
    }

    /// `pull_request`, with the test merge checked out at depth 2.
    pub fn pull_job(&self, pull: &Pull) -> Job<'_> {
        self.job("pull_request", &pull.merge, json!({}))
            .checkout(&pull.merge, 2)
    }

    /// `pull_request_target`, with nothing checked out.
    pub fn target_job(&self, pull: &Pull) -> Job<'_> {
        self.job("pull_request_target", &pull.tip, json!({}))
    }
}

pub struct Job<'a> {
    hosted: &'a Hosted,
    pub workspace: Project,
    pub runner: Project,
    variables: BTreeMap<String, String>,
}

impl Job<'_> {
    pub fn checkout(self, commit: &str, depth: usize) -> Self {
        self.fetch(&[&format!("--depth={depth}"), commit])
            .workspace
            .git(&["checkout", "-q", commit]);
        self
    }

    pub fn fetch(&self, arguments: &[&str]) -> &Self {
        self.workspace.git(&["init", "-q"]);
        let url = format!("file://{}", self.hosted.origin.root().display());
        self.workspace.git(&["config", "remote.origin.url", &url]);
        self.workspace
            .git(&[&["fetch", "-q", "origin"], arguments].concat());
        self
    }

    pub fn input(self, name: &str, value: &str) -> Self {
        self.variable(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn run(&self) -> Run {
        self.run_command(&["action"])
    }

    pub fn run_command(&self, args: &[&str]) -> Run {
        self.runner.write("output", "").write("summary", "");
        let outcome = Outcome::of(
            flowpin(self.workspace.root())
                .args(args)
                .envs(&self.variables),
        );
        let (outputs, summary) = (self.runner.read("output"), self.runner.read("summary"));
        let log = format!("{}{}", outcome.stdout, outcome.stderr);
        assert!(!log.contains(TOKEN) && !summary.contains(TOKEN), "{log}");
        Run {
            outcome,
            log,
            outputs,
            summary,
        }
    }
}

#[derive(Debug)]
pub struct Run {
    pub outcome: Outcome,
    pub log: String,
    pub outputs: String,
    pub summary: String,
}

impl Run {
    /// Each annotation on a file is given as "level rule path:line".
    #[track_caller]
    pub fn expect(&self, status: i32, annotations: &[&str]) -> &Self {
        let brief = |line: &str| {
            let (level, rest) = line.strip_prefix("::")?.split_once(" file=")?;
            let value = |key| {
                Some(
                    rest.split_once(key)?
                        .1
                        .split([',', ':', ' '])
                        .next()?
                        .to_owned(),
                )
            };
            Some(format!(
                "{level} {} {}:{}",
                value(",title=")?,
                rest.split(',').next()?,
                value(",line=")?
            ))
        };
        assert_eq!(
            Vec::from_iter(self.log.lines().filter_map(brief)),
            annotations,
            "{}",
            self.log
        );
        assert_eq!(self.outcome.status, status, "{}", self.log);
        assert!(
            self.outputs.contains(&format!("exit-code={status}\n")),
            "{}",
            self.outputs
        );
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.log.contains(text), "expected `{text}` in {}", self.log);
        self
    }

    /// Status 2, with `cause` in an annotation.
    #[track_caller]
    pub fn expect_refusal(&self, cause: &str) {
        self.expect(2, &[]).annotates("error", cause);
        assert!(self.summary.contains("could not check"), "{}", self.summary);
    }

    #[track_caller]
    pub fn annotates(&self, level: &str, text: &str) {
        let start = format!("::{level} title=flowpin::");
        let found = self
            .log
            .lines()
            .any(|line| line.starts_with(&start) && line.contains(text));
        assert!(found, "expected the {level} `{text}` in {}", self.log);
    }
}
