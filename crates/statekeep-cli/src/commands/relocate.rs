//! `rename` and `copy`, which documents, logs and files all have.

use statekeep::Store;
use statekeep_protocol::Request;
use statekeep_protocol::replies::Names;

use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Makes both commands in a group whose `Named` has `to_maintain`.
macro_rules! commands {
    ($requests:ident, $about_rename:literal, $about_copy:literal) => {
        $crate::commands::relocate::commands!(rename, $requests::Rename, "Renamed", $about_rename);
        $crate::commands::relocate::commands!(copy, $requests::Copy, "Copied", $about_copy);
    };
    ($module:ident, $requests:ident::$Request:ident, $done:literal, $about:literal) => {
        mod $module {
            use statekeep_protocol::requests::$requests::$Request;

            #[doc = $about]
            #[derive(clap::Args)]
            pub struct Args {
                #[command(flatten)]
                source: super::Named,
                /// The new name, which must be free
                to: String,
            }

            impl Args {
                pub fn run(self, cx: &$crate::context::Context) -> $crate::exit::Outcome {
                    let source = self.source.to_maintain(cx)?;
                    $crate::commands::relocate::run(cx, source, $Request { to: self.to }, $done)
                }
            }
        }
    };
}
pub(crate) use commands;

pub fn run<R: Request<Reply = Names>>(
    cx: &Context,
    (store, source): (Store, R::Subject),
    request: R,
    done: &str,
) -> Outcome {
    let names = request.execute(&store, &source)?;
    cx.out.done(&names, format_args!("{done} {} to {}", names.from, names.to))?;
    Ok(Status::SUCCESS)
}
