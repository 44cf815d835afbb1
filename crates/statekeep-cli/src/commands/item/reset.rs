use super::Listed;
use crate::context::Context;
use crate::exit::Outcome;

/// Put one built-in back as it is shipped, or replace the list with the built-ins
///
/// `doc undo` on the list's file takes a reset back.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listed: Listed,
    /// The built-in's key [default: the whole list]
    key: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let (app, listed) = (cx.app()?, &self.listed);
        match &self.key {
            Some(key) => {
                listed.write(cx, &app, |it| it.reset_item(key), |_, _| format!("Reset {key}"))
            }
            None => listed.write(cx, &app, |it| it.reset(), |_, _| "Reset the list".to_owned()),
        }
    }
}
