use statekeep::{Code, Error};

use super::Listed;
use crate::context::Context;
use crate::exit::{Outcome, Status};

/// Print one item as JSON
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listed: Listed,
    /// The item's key
    key: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Outcome {
        let list = self.listed.inspect(cx, &cx.app()?)?;
        let item = list.get(&self.key)?.ok_or_else(|| {
            Error::new(Code::NotFound, format!("there is no item {:?}", self.key))
                .with_path(list.document().path())
                .with_hint("`statekeep item list NAME` shows the keys")
        })?;
        cx.out.result(&item, || cx.out.data(statekeep::pretty_json(&item)))?;
        Ok(Status::SUCCESS)
    }
}
