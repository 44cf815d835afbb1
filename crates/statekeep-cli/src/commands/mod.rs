//! The commands, one to a file. Each one's help is the comment on its `Args`.

mod archive;
mod audit;
mod backup;
mod commit;
mod completions;
mod doc;
mod doctor;
mod env;
mod erase;
mod file;
mod hold;
mod init;
mod item;
mod kit;
mod log;
mod man;
mod paths;
mod purge;
mod relocate;
mod remote;
mod resume;
mod run;
mod serve;
mod status;
mod tidy;
mod verify;

use kit::{agent, pipeline, project, settings};

/// Makes the `Subcommand` enum of a group, and the `run` that passes on to each member's.
macro_rules! commands {
    (top: $($variant:ident => $module:ident,)*) => {
        commands! { $($variant => $module,)* }

        /// The commands by name alone. Each gets its arguments and its help when it is used.
        pub fn deferred() -> impl IntoIterator<Item = clap::Command> {
            use clap::Args;
            [$(clap::Command::new(stringify!($module)).defer($module::Args::augment_args),)*]
        }
    };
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
commands! { top:
    Init => init,
    Paths => paths,
    Status => status,
    Doctor => doctor,
    Verify => verify,

    Doc => doc,
    Item => item,
    Commit => commit,
    Log => log,
    File => file,

    Env => env,
    Run => run,

    Settings => settings,
    Project => project,
    Agent => agent,
    Pipeline => pipeline,

    Tidy => tidy,
    Erase => erase,
    Hold => hold,
    Resume => resume,
    Archive => archive,
    Purge => purge,
    Audit => audit,
    Backup => backup,
    Remote => remote,
    Serve => serve,

    Completions => completions,
    Man => man,
}
