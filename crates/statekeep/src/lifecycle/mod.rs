//! A store's life: hold and resume, archive, purge, and its owner and clock.

mod owner;
mod purge;
mod status;

pub use owner::Owner;
pub use purge::Purged;
pub use status::Status;

use crate::error::Result;
use crate::store::identity::check_assertion;
use crate::store::{Identity, Locked, Plan, State, Store};

impl Store {
    /// Refuses writes until [`Store::resume`], also through handles that are open in any process.
    ///
    /// Every change of state is durable when it returns, and is audited with `reason`. A step that
    /// the state does not allow fails with the state as its code, or `conflict` when active.
    pub fn hold(&self, reason: Option<&str>) -> Result<()> {
        // A hold must work on a full disk, since a purge needs one first.
        self.freeing_space(|| {
            let (mut locked, identity) = self.lock_in(&[State::Active], None)?;
            locked.change_identity(Identity { state: State::Held, ..identity }, "hold", reason)
        })
    }

    /// Lifts a hold. It fails as [`Store::hold`] does.
    pub fn resume(&self, reason: Option<&str>) -> Result<()> {
        let (mut locked, identity) = self.lock_in(&[State::Held], None)?;
        locked.change_identity(Identity { state: State::Active, ..identity }, "resume", reason)
    }

    /// Refuses writes for good. Reads and backups go on working.
    ///
    /// It fails as [`Store::hold`] does, and with `identity_mismatch` unless `confirm` is the id.
    pub fn archive(&self, confirm: &str, reason: Option<&str>) -> Result<()> {
        let (mut locked, identity) = self.lock_in(&[State::Active, State::Held], Some(confirm))?;
        locked.change_identity(Identity { state: State::Archived, ..identity }, "archive", reason)
    }

    /// Takes the lock, if the store is in one of these states and has the id to be confirmed.
    fn lock_in(&self, states: &[State], confirm: Option<&str>) -> Result<(Locked<'_>, Identity)> {
        self.commit_ticks();
        let locked = self.lock_in_any_state()?;
        let identity = self.identity()?.ok_or_else(|| State::Purged.refusal(self.dir()))?;
        if let Some(confirm) = confirm {
            check_assertion(confirm, Some(&identity.id), self.dir())?;
        }
        if !states.contains(&identity.state) {
            let refusal = identity.state.refusal(self.dir());
            return Err(match (identity.state, states) {
                (State::Active, [State::Held]) => refusal.with_hint("it has no hold to lift"),
                _ => refusal,
            });
        }
        Ok((locked, (*identity).clone()))
    }
}

impl Locked<'_> {
    /// Commits the identity and its audit entry together, with a checkpoint on either side.
    fn change_identity(
        &mut self,
        next: Identity,
        action: &str,
        reason: Option<&str>,
    ) -> Result<()> {
        self.checkpoint()?;
        let mut plan = Plan::default();
        self.plan_audit(&mut plan, action, reason, None)?;
        plan.write(self.store().own_write(Identity::file(), Some(next.encode()))?);
        self.commit(&mut plan)?;
        self.checkpoint().map_err(crate::platform::disk::outcome_unknown)
    }
}
