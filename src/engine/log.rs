//! `log`: `check` of each commit of a first-parent history against its parent.
//!
//! Most commits are passed over. A commit is checked against itself under a [`Watch`], and those
//! that follow it and change nothing which that check asked about would get the same empty report.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use gix::ObjectId;

use super::commits::{Commits, History};
use super::earlier::Earlier;
use super::organisation::Organisation;
use super::policies::Policies;
use super::{Request, check, policies};
use crate::policy::consent::Decision;
use crate::report::Report;
use crate::report::console::StatusLine;
use crate::report::log::{Entry, Log};
use crate::revision::commit::Commit;
use crate::revision::git::Repository;
use crate::revision::history::Step;
use crate::revision::root::{current_folder, normalise};
use crate::revision::watch::{Touch, Watch};
use crate::revision::{Listing, Revision, name_from_root};
use crate::text::paths::is_within;
use crate::text::source::Side;

/// Each stretch costs one more check, and each check is slowed by every path that its stretch changes.
const COMMITS_PER_STRETCH: usize = 250;

const SHALLOW: &str = "this clone is shallow and ends here, so what this commit and earlier ones \
    changed is missing; run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout";

/// What a user asks the log of.
pub struct Query<'a> {
    pub path: &'a Path,
    pub newest: &'a str,
    /// The newest commit that is left out.
    pub since: Option<&'a str>,
    pub org_policy: Option<&'a Path>,
    /// Passes over no commit, and carries nothing from one to the next. Tests compare that with the usual way.
    pub judges_every_commit: bool,
}

pub struct Audit {
    pub repository: Repository,
    /// All of the history, newest first.
    pub steps: Vec<Step>,
    /// How many of those were asked for.
    wanted: usize,
    root_prefix: String,
    /// The path that was asked for, from the root.
    scope: String,
    /// Whether any commit is known to have had that path.
    has_scope: AtomicBool,
    organisation: Option<Organisation>,
    judges_every_commit: bool,
}

impl Audit {
    pub fn open(query: &Query) -> Result<Self> {
        let path = locate(query.path)?;
        let repository = Repository::around(&path)?.with_context(|| {
            format!(
                "{} is in no git repository, so it has no history",
                query.path.display()
            )
        })?;
        let head = repository.commit(query.newest)?;
        let steps = repository.first_parents(head);
        let wanted = match query.since {
            Some(since) => {
                let id = repository.commit(since)?;
                let position = steps.iter().position(|step| step.commit == id);
                position.with_context(|| {
                    format!(
                        "`{since}` is not in the first-parent history of `{}`",
                        query.newest
                    )
                })?
            }
            None => steps.len(),
        };
        let commits = Commits { head, base: None };
        let history = History::open(
            Arc::new(repository.clone()),
            commits,
            &repository.top,
            &[path],
        )?;
        let organisation = query.org_policy.map(policies::read_outside).transpose();
        let organisation = organisation.context("cannot use the organisation's policy")?;
        let scope = history.paths.concat();
        Ok(Self {
            repository,
            steps,
            wanted,
            root_prefix: history.root_prefix(),
            has_scope: scope.is_empty().into(),
            scope,
            organisation: organisation.map(|policy| Organisation { policy, edit: None }),
            judges_every_commit: query.judges_every_commit,
        })
    }

    pub fn run(&self) -> Result<Log> {
        let stretches = Vec::from_iter(self.steps[..self.wanted].chunks(COMMITS_PER_STRETCH));
        let (next, status) = (AtomicUsize::new(0), StatusLine::on_terminal());
        // In a parallel loop, a thread that waits inside one check would take up a further stretch.
        let of_each_thread = rayon::broadcast(|_| {
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(steps) = stretches.get(index) else {
                    return done;
                };
                if let Some(status) = &status {
                    let first = index * COMMITS_PER_STRETCH;
                    status.show(&format!("reading commit {} of {}", first + 1, self.wanted));
                }
                done.push((index, Stretch::of(self).walk(steps)));
            }
        });
        let mut done = Vec::from_iter(of_each_thread.into_iter().flatten());
        done.sort_by_key(|&(index, _)| index);
        ensure!(
            self.has_scope.load(Ordering::Relaxed) || Stretch::of(self).newest_has_scope()?,
            "none of these commits has {}{}; correct the path",
            self.root_prefix,
            self.scope
        );
        let mut log = Log {
            commits: self.wanted,
            ..Log::default()
        };
        for (_, part) in done {
            log.judged += part.judged;
            log.entries.extend(part.entries);
        }
        Ok(log)
    }
}

/// The path may be one that only an earlier commit has, or lie in a bare repository.
fn locate(path: &Path) -> Result<PathBuf> {
    let absolute = current_folder()?.join(path);
    let resolved = absolute.ancestors().find_map(|folder| {
        Some(
            folder
                .canonicalize()
                .ok()?
                .join(absolute.strip_prefix(folder).ok()?),
        )
    });
    Ok(normalise(&resolved.unwrap_or(absolute)))
}

/// Neighbouring commits, which one thread reads from the oldest on.
struct Stretch<'a> {
    audit: &'a Audit,
    /// It keeps the folders of this stretch's commits, and lets them go at its end.
    repository: Arc<Repository>,
    earlier: Option<Arc<Earlier>>,
}

impl<'a> Stretch<'a> {
    fn of(audit: &'a Audit) -> Self {
        Self {
            audit,
            repository: Arc::new(audit.repository.with_empty_cache()),
            earlier: (!audit.judges_every_commit).then(Arc::default),
        }
    }

    fn walk(&self, newest_first: &[Step]) -> Log {
        let steps = Vec::from_iter(newest_first.iter().rev().copied());
        let touches = Vec::from_iter(steps.iter().map(|&step| self.touches(step)));
        let mut log = Log::default();
        let mut watch: Option<Arc<Watch>> = None;
        // Whether a commit has been judged since the watch was set. It may then tell only what to judge.
        let mut is_stale = true;
        for (index, &step) in steps.iter().enumerate() {
            let is_unnoticed = |watch: &Watch| {
                let own = touches[index].as_ref();
                own.is_some_and(|own| !own.iter().any(|touch| watch.notices(touch)))
            };
            if is_stale
                && !self.audit.judges_every_commit
                && watch.as_deref().is_none_or(is_unnoticed)
            {
                watch = step
                    .parent
                    .and_then(|parent| self.watch(parent, &touches[index..]).ok());
                is_stale = watch.is_none();
            }
            if is_stale || !watch.as_deref().is_some_and(is_unnoticed) {
                log.judged += 1;
                log.entries.extend(self.entry(step));
                is_stale = true;
            }
            // A check leaves freeing its models to an idle thread, and here none is.
            while rayon::yield_local() == Some(rayon::Yield::Executed) {}
        }
        log.entries.reverse();
        log
    }

    /// By the names that a revision has for them. `None` if they are not known.
    fn touches(&self, step: Step) -> Option<Vec<Touch>> {
        let Audit {
            root_prefix,
            scope,
            has_scope,
            ..
        } = self.audit;
        let from_top = self.repository.touches(step)?.into_iter();
        let touches = Vec::from_iter(from_top.filter_map(|Touch { path, how }| {
            let path = name_from_root(&path, root_prefix)?;
            Some(Touch { path, how })
        }));
        if touches.iter().any(|touch| is_within(&touch.path, scope)) {
            has_scope.store(true, Ordering::Relaxed);
        }
        Some(touches)
    }

    fn newest_has_scope(&self) -> Result<bool> {
        let newest = self.audit.steps.first().context("there are no commits")?;
        Ok(self
            .revision(newest.commit, Side::Head)?
            .holds(&self.audit.scope))
    }

    /// Which of the `coming` changes a check of `commit` against itself depends on.
    fn watch(&self, commit: ObjectId, coming: &[Option<Vec<Touch>>]) -> Result<Arc<Watch>> {
        let watch = Arc::new(Watch::over(coming.iter().flatten().flatten()));
        let head = self.revision(commit, Side::Head)?.watched(&watch);
        let base = Revision {
            side: Side::Base,
            ..head.clone()
        };
        check::run(&self.request(base, head), |_, _| Decision::NotAsked)?;
        Ok(watch)
    }

    fn entry(&self, step: Step) -> Option<Entry> {
        let entry = self.judge(step).unwrap_or_else(|error| {
            Entry::unjudged(
                self.repository.record(step.commit),
                Report::default(),
                &error,
            )
        });
        (!entry.is_empty()).then_some(entry)
    }

    fn judge(&self, Step { commit, parent }: Step) -> Result<Entry> {
        tracing::debug!("judging {commit}");
        let head = self.revision(commit, Side::Head)?;
        let base = match parent {
            Some(parent) => {
                // Against nothing, all that stands would be blamed on this commit's author.
                ensure!(
                    self.repository.has(parent) || !self.repository.is_shallow(),
                    SHALLOW
                );
                self.revision(parent, Side::Base)?
            }
            None => Revision {
                side: Side::Base,
                files: Listing::default(),
                store: Arc::clone(&head.store),
            },
        };
        let request = Request {
            lists_turnover: true,
            ..self.request(base, head)
        };
        let mut terms = None;
        let outcome = check::run(&request, |asked, _| {
            terms = Some(asked.clone());
            Decision::NotAsked
        });
        let record = self.repository.record(commit);
        match outcome {
            Ok(report) => Ok(Entry::of(record, report, terms)),
            // A broken policy must not hide what came and went while it stood.
            Err(cause) if Policies::load(&request).is_err() => {
                let report = check::under_defaults(&request).unwrap_or_default();
                Ok(Entry::unjudged(record, report, &cause))
            }
            Err(cause) => Err(cause),
        }
    }

    fn revision(&self, id: ObjectId, side: Side) -> Result<Revision> {
        let commit = Commit {
            objects: self.repository.clone(),
            id,
            root_prefix: self.audit.root_prefix.clone(),
        };
        Revision::open(commit, side)
    }

    fn request(&self, base: Revision, head: Revision) -> Request {
        Request {
            base: Some(base),
            scope: vec![self.audit.scope.clone()],
            organisation: self.audit.organisation.clone(),
            root_prefix: self.audit.root_prefix.clone(),
            earlier: self.earlier.clone(),
            ..Request::of(head)
        }
    }
}
