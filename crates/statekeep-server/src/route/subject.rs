//! The only way from a request to a store's content, so that no route can reach a secret.

use statekeep::{Code, Collection, Document, Error, Log, PlainFile, Result, Store};
use statekeep_agents::{ItemKind, Items, Kit, Projects};
use statekeep_backup::remote::Remote;
use statekeep_protocol::{Argument, Json, arguments, usage};

use super::Call;

const KIT_FILES: [&str; 5] = ["settings", "projects", "roster", "pipelines", "envelopes"];

/// What a request is about.
pub trait Subject: Sized {
    /// The arguments that name it.
    type Address: Argument;

    fn open(call: &Call, address: Self::Address) -> Result<Self>;
}

arguments! {
    pub struct Named {
        /// The path under the data directory, with or without its extension.
        name: String,
    }

    pub struct Layered {
        named: Named,
        /// One of the layers that the manifest gives the document, to read or write on its own.
        layer: Option<String>,
    }

    pub struct Located {
        /// The exact path under the data directory.
        path: String,
    }

    pub struct List {
        /// The collection's name, with `%2F` for a slash.
        collection: String,
        /// A scope, whose list replaces the app's.
        scope: Option<String>,
    }

    pub struct InProject {
        /// A project's id or path, which picks the scope.
        project: Option<String>,
    }

    pub struct InList {
        scope: InProject,
        /// `app` or `own`. The request is a `conflict` unless that is the list in force.
        list: Option<String>,
    }
}

impl InList {
    pub fn check(&self, items: &Items<Json>) -> Result<()> {
        let (wants_own, now) = match self.list.as_deref() {
            None => return Ok(()),
            Some("own") => (true, "the app's list"),
            Some("app") => (false, "a list of its own"),
            Some(_) => return Err(usage("`list` must be app or own")),
        };
        if items.has_own_list()? == wants_own {
            return Ok(());
        }
        Err(Error::new(Code::Conflict, format!("this scope uses {now} now"))
            .with_hint("read that list, and make the change there if it is still wanted"))
    }
}

impl From<String> for Named {
    fn from(name: String) -> Named {
        Named { name }
    }
}

impl From<String> for Layered {
    fn from(name: String) -> Layered {
        Layered { named: name.into(), layer: None }
    }
}

impl From<String> for Located {
    fn from(path: String) -> Located {
        Located { path }
    }
}

impl Subject for Store {
    type Address = ();

    fn open(call: &Call, (): ()) -> Result<Store> {
        Ok(call.on.store.clone())
    }
}

impl Subject for Remote {
    type Address = ();

    fn open(call: &Call, (): ()) -> Result<Remote> {
        Ok(Remote::of(call.on.store.app()))
    }
}

impl Subject for Document<Json> {
    type Address = Layered;

    fn open(call: &Call, Layered { named, layer }: Layered) -> Result<Self> {
        let document: Self = call.on.store.document(&named.name)?;
        refuse_secret(document.is_secret(), document.name())?;
        let Some(layer) = layer else { return Ok(document) };
        let layer = document.layer(&layer)?;
        // The manifest names the layer's path. Whoever made a symlink there could name any file.
        if layer.is_standalone() && layer.path().is_symlink() {
            return Err(Error::new(Code::Invalid, "the service does not open a layer's symlink")
                .with_path(layer.path())
                .with_hint("use the command line on the machine itself"));
        }
        Ok(layer)
    }
}

impl Subject for Log<Json> {
    type Address = Named;

    fn open(call: &Call, Named { name }: Named) -> Result<Self> {
        let log = call.on.store.log(&name)?;
        refuse_secret(log.is_secret(), log.name()).map(|()| log)
    }
}

impl Subject for PlainFile {
    type Address = Located;

    fn open(call: &Call, Located { path }: Located) -> Result<Self> {
        let file = call.on.store.file(&path)?;
        refuse_secret(file.is_secret(), file.name()).map(|()| file)
    }
}

impl Subject for Collection<Json> {
    type Address = List;

    fn open(call: &Call, List { collection, scope }: List) -> Result<Self> {
        let public =
            |list: Self| refuse_secret(list.document().is_secret(), list.name()).map(|()| list);
        // A scope reads as the app's list until its first write, so both must be public.
        let list = public(call.on.store.collection(&collection)?)?;
        scope.into_iter().try_fold(list, |list, scope| public(list.scope(&scope)?))
    }
}

impl Subject for Kit {
    type Address = ();

    fn open(call: &Call, (): ()) -> Result<Kit> {
        let kit = Kit::new(&call.on.store)?;
        // An app's manifest may have made one of the kit's files secret.
        for name in KIT_FILES {
            refuse_secret(call.on.store.document::<Json>(name)?.is_secret(), name)?;
        }
        Ok(kit)
    }
}

impl Subject for Projects<Json> {
    type Address = ();

    fn open(call: &Call, (): ()) -> Result<Self> {
        Ok(Kit::open(call, ())?.projects())
    }
}

impl Subject for Items<Json> {
    type Address = InList;

    fn open(call: &Call, address: InList) -> Result<Self> {
        let items = Kit::open(call, ())?.items(kind_of(call), address.scope.project.as_deref());
        address.check(&items).map(|()| items)
    }
}

pub fn kind_of(call: &Call) -> ItemKind {
    if call.route_path().starts_with("/api/agent") { ItemKind::Agent } else { ItemKind::Pipeline }
}

/// Writes are refused too, since a patch's `test` or a revision would tell of the value.
fn refuse_secret(is_secret: bool, name: &str) -> Result<()> {
    if !is_secret {
        return Ok(());
    }
    Err(Error::new(Code::Invalid, format!("{name} is secret, and the service never opens it"))
        .with_hint("use the command line on the machine itself"))
}
