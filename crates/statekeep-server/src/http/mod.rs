//! HTTP itself: connections, who is let in, and the forms of requests and replies.

mod budget;
mod connection;
mod guard;
mod limits;
mod preconditions;
mod reply;
mod request;

pub use budget::ReplyShare;
pub use connection::accept;
pub use guard::{Guard, guarded};
pub use limits::{Limits, Shares};
pub use preconditions::{PartlyTagged, Preconditions, Versioned};
pub use reply::{Answer, Refusal, json, json_text, status_of, with_revision};
pub use request::Payload;
