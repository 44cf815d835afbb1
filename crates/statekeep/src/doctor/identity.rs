//! Whether this is the store that was meant, and whether it takes writes.

use super::{Check, Exam};
use crate::error::{Level, Result};
use crate::store::State;

pub(super) fn check(exam: &mut Exam) -> Result<()> {
    let store = exam.app.inspect()?;
    let check = match store.state()? {
        None => exam.check(Level::Ok, "there is no store yet; the first write makes one"),
        Some(State::Active) => exam
            .check(Level::Ok, format!("the store {} is active", store.id()?.unwrap_or_default())),
        Some(state) => Check::from_warning(exam.topic, state.refusal(store.dir()).into()),
    };
    exam.report(check);
    Ok(())
}
