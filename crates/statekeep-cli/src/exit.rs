//! Exit statuses.

use std::process::ExitCode;

use statekeep::Code;

/// How a command ends. An error is printed for it, and gives the status of its code.
pub type Outcome = statekeep::Result<Status>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub u8);

impl Status {
    pub const SUCCESS: Status = Status(0);

    /// 0, or 1 for a check that found fault or a question whose answer is no.
    pub fn from_check(passed: bool) -> Status {
        Status(u8::from(!passed))
    }

    pub fn of(code: Code) -> Status {
        use Code::*;
        Status(match code {
            NotFound => 1,
            Usage => 2,
            Invalid | TooLarge | TooDeep => 3,
            Conflict | IdConflict | Exists => 4,
            IdentityMismatch | Held | Archived | Purged | TooNew | InUse | LockTimeout => 5,
            Damaged => 6,
            _ => 7,
        })
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> ExitCode {
        ExitCode::from(status.0)
    }
}
