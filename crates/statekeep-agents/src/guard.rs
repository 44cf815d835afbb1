//! Conditions on the kit's writes, checked in the transaction that commits them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use statekeep::{Code, Error, Issue, Level, Result, Transaction};

use crate::kit::{Kit, Reader};
use crate::raw::text_at;
use crate::scope::{ItemKind, Scope};

#[derive(Clone, Default)]
pub(crate) struct Guard {
    check: Option<Arc<dyn Fn() -> Result<()> + Send + Sync>>,
    keeps_pipelines: bool,
    pub is_rehearsal: bool,
}

/// What the pipelines of one scope are like.
struct Standing {
    /// The project's id and name, or `None` for the app.
    project: Option<(String, String)>,
    /// The errors of each pipeline, by its id.
    errors: BTreeMap<String, Vec<Issue>>,
}

impl Kit {
    /// A handle whose writes are refused with the error of `check`, if it has one.
    ///
    /// `check` runs under the store's lock and reads the store as it was before the write, so no
    /// other writer can come between the two.
    #[must_use]
    #[doc(hidden)]
    pub fn only_if(mut self, check: impl Fn() -> Result<()> + Send + Sync + 'static) -> Kit {
        self.guard.check = Some(Arc::new(check));
        self
    }

    /// A handle whose writes fail with `conflict` if the app or a project would lose a pipeline, or
    /// one would gain an error. Each of the error's issues names a pipeline.
    #[must_use]
    #[doc(hidden)]
    pub fn keeping_pipelines(mut self) -> Kit {
        self.guard.keeps_pipelines = true;
        self
    }

    /// A handle whose writes give their result, and commit nothing.
    #[must_use]
    #[doc(hidden)]
    pub fn rehearsing(mut self) -> Kit {
        self.guard.is_rehearsal = true;
        self
    }

    /// Every write of the kit is this one transaction.
    pub(crate) fn write<R>(&self, work: impl FnOnce(&mut Transaction) -> Result<R>) -> Result<R> {
        let (guard, mut rehearsed) = (&self.guard, None);
        let committed = self.store.transaction(|tx| {
            let before = guard.keeps_pipelines.then(|| self.standings(tx)).transpose()?;
            let outcome = work(tx);
            // After the work, since the commit itself refuses an outside edit of what that read.
            guard.check.iter().try_for_each(|check| check())?;
            let result = outcome?;
            if let Some(before) = before {
                refuse_breakage(&before, &self.standings(tx)?)?;
            }
            if guard.is_rehearsal {
                rehearsed = Some(result);
                return Err(Error::new(Code::Usage, "a rehearsal commits nothing"));
            }
            Ok(result)
        });
        rehearsed.map_or_else(|| committed.map(|commit| commit.value), Ok)
    }

    /// A scope whose lists cannot be read has no pipeline that could break.
    fn standings(&self, tx: &mut Transaction) -> Result<Vec<Standing>> {
        Ok(self.scopes(tx)?.iter().filter_map(|scope| Standing::of(scope, tx).ok()).collect())
    }
}

impl Standing {
    fn of(scope: &Scope, tx: &mut Transaction) -> Result<Standing> {
        let project = scope.project.as_ref();
        let judge = scope.judge(tx, project.map_or(Level::Warning, |_| Level::Error))?;
        let mut errors = BTreeMap::new();
        for pipeline in tx.list(&scope.list(ItemKind::Pipeline)?)? {
            let mut issues = judge.issues(ItemKind::Pipeline, &pipeline)?;
            issues.retain(|issue| issue.level == Level::Error);
            errors.insert(text_at(&pipeline, "id").to_owned(), issues);
        }
        let project = project.map(|it| (text_at(it, "id").into(), text_at(it, "name").into()));
        Ok(Standing { project, errors })
    }

    fn id(&self) -> Option<&str> {
        self.project.as_ref().map(|(id, _)| id.as_str())
    }

    /// Each pipeline that is worse off than in `before`, with the reason.
    fn harm_since<'a>(&'a self, before: &'a Standing) -> impl Iterator<Item = (&'a str, String)> {
        // The remedy after the semicolon lists choices, which change while the error stays.
        let cause = |issue: &'a Issue| issue.message.split(';').next().unwrap_or_default();
        let lost = before.errors.keys().filter(|id| !self.errors.contains_key(*id));
        let broken = self.errors.iter().filter_map(move |(id, issues)| {
            let is_old = |it: &&str| {
                before.errors.get(id).into_iter().flatten().any(|old| cause(old) == *it)
            };
            Some((id.as_str(), issues.iter().map(cause).find(|it| !is_old(it))?.to_owned()))
        });
        broken.chain(lost.map(|id| (id.as_str(), "it is no longer in the list".to_owned())))
    }
}

fn refuse_breakage(before: &[Standing], after: &[Standing]) -> Result<()> {
    let (mut of_app, mut issues) = (Vec::new(), Vec::new());
    for now in after {
        let Some(then) = before.iter().find(|then| then.id() == now.id()) else { continue };
        for harm in now.harm_since(then) {
            let (id, why) = harm.clone();
            match &now.project {
                None => {
                    of_app.push(harm);
                    issues.push(Issue::error(id, why));
                }
                // Every project that shares the app's lists would repeat what the app has said.
                Some(_) if of_app.contains(&harm) => {}
                Some((_, name)) => issues.push(Issue::error(id, format!("in {name}, {why}"))),
            }
        }
    }
    let Some(first) = issues.first() else { return Ok(()) };
    let more = if issues.len() > 1 { ", and others" } else { "" };
    Err(Error::new(
        Code::Conflict,
        format!("this would break the pipeline {:?}{more}", first.place),
    )
    .with_hint("change those pipelines first, or accept that they will not run")
    .with_issues(issues))
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").finish_non_exhaustive()
    }
}
