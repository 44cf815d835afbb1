//! The commands, one to a file. Each one's help is the comment on its `Args`.

mod completions;
mod doc;
mod doctor;
mod env;
mod item;
mod kit;
mod man;
mod paths;
mod run;

use kit::{agent, pipeline, project, settings};

/// Makes the `Subcommand` enum of a group, and the `run` that passes on to each member's.
macro_rules! commands {
    ($($variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant($module::Args),)*
        }

        impl Command {
            pub fn run(self, cx: &$crate::context::Context) -> $crate::exit::Outcome {
                match self {
                    $(Command::$variant(args) => args.run(cx),)*
                }
            }
        }
    };
}
pub(crate) use commands;

// In the order of the help.
commands! {
    Paths => paths,
    Doctor => doctor,

    Doc => doc,
    Item => item,

    Env => env,
    Run => run,

    Settings => settings,
    Project => project,
    Agent => agent,
    Pipeline => pipeline,

    Completions => completions,
    Man => man,
}
