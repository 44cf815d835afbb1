//! A store's HTTP API and web console, as `statekeep serve` runs them.
//!
//! ```
//! use statekeep_server::{Options, Server};
//!
//! let app = statekeep::App::new("myapp")?;
//! # let sandbox = statekeep::Sandbox::new()?;
//! # let app = sandbox.app(app);
//! let server = Server::start(app, Options::new().listen(([127, 0, 0, 1], 0).into()))?;
//! println!("Open {}", server.console_link());
//! drop(server); // finishes the requests under way, and closes the store
//! # Ok::<(), statekeep::Error>(())
//! ```
//!
//! The server has threads and a runtime of its own, so its caller needs neither.

mod api;
mod console;
mod events;
mod http;
mod options;
mod route;
mod schedule;
mod server;
mod service;
#[cfg(test)]
mod tests;
mod timeline;
mod warnings;

pub use options::Options;
pub use server::Server;
#[doc(hidden)]
pub use server::catch_signals;
