//! What every command is given.

use std::path::PathBuf;

use statekeep::{App, Result, Store};

use crate::cli::Options;
use crate::output::Output;

pub struct Context {
    options: Options,
    pub out: Output,
}

impl Context {
    pub fn new(options: Options) -> Context {
        Context { out: Output::new(options.json, options.quiet), options }
    }

    /// The app that the global options name, with its warnings going to stderr. Call it once.
    pub fn app(&self) -> Result<App> {
        let out = self.out.clone();
        let mut app = self.named_app()?;
        if let Some(dir) = &self.options.dir {
            app = app.with_data_dir(dir);
        }
        if let Some(dir) = &self.options.config_dir {
            app = app.with_config_dir(dir);
        }
        self.out.complete_commands_for(app.clone().on_warning(|_| {}));
        Ok(statekeep_agents::attach(app.on_warning(move |warning| out.warning(warning))))
    }

    /// Opens the store to change something that is in it. A mistyped name or directory must not
    /// create a store, so where there is none, `check_exists` is asked first.
    pub fn open_existing<T>(
        &self,
        handle: impl Fn(&Store) -> Result<T>,
        check_exists: impl FnOnce(&T) -> Result<()>,
    ) -> Result<(Store, T)> {
        let app = self.app()?;
        let found = app.inspect()?;
        let inspected = handle(&found)?;
        if found.id()?.is_none() {
            check_exists(&inspected)?;
        }
        let store = app.open()?;
        handle(&store).map(|handle| (store, handle))
    }

    fn named_app(&self) -> Result<App> {
        let variable = || {
            let value = std::env::var_os("STATEKEEP_APP")?;
            let value = value.to_str().map_or(PathBuf::from(&value), |text| text.trim().into());
            (!value.as_os_str().is_empty()).then_some(value)
        };
        match self.options.app.clone().or_else(variable) {
            Some(app) => App::load(app).inspect_err(|error| {
                // A file that was given by mistake, such as a .env, may hold secrets.
                let is_json = |end: &std::ffi::OsStr| end == "json" || end == "jsonc";
                if let Some(path) =
                    error.path().filter(|path| path.extension().is_some_and(is_json))
                {
                    self.out.may_quote_file(path);
                }
            }),
            None if self.options.dir.is_some() => Ok(App::unnamed()),
            None => App::preset("statekeep"),
        }
    }
}
