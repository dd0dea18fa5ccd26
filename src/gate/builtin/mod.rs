//! Services whose tools are Rust types and whose state is in the store.
//!
//! A [`Domain`] says how to find a caller's standing, and a [`Tool`] does one job. [`Builtin`]
//! does the rest: schemas, arguments, transactions, and the second check inside a write.

mod arguments;
mod job;
mod long;
pub mod resource;
mod route;
pub mod schema;
mod tool;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use job::{execute, stand, write};
pub use resource::Resource;
pub(crate) use route::routes;
pub use route::{Route, Routed};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
pub use tool::{Access, Context, Hints, Spec, Tool, ToolCall};
use uuid::Uuid;

use super::{
    Backend, Data, Docket, Door, Fixed, Outcome, Policies, Profile, dialect::Dialect,
    layers::Permitted,
};
use crate::{
    identity::{
        Audience, Caller, Need,
        envelope::{Envelope, Fault},
    },
    json::{Bounds, RawValue, to_raw_value},
    mcp::{Method, Request, ServerInfo},
    policy::{Source, Standing, ToolWords, Vocabulary},
    refusal::{Kind, Refusal},
    store::{Cached, Db, Store},
};

pub struct About {
    pub service: &'static str,
    pub title: &'static str,
    pub instructions: &'static str,
    pub credential_hint: &'static str,
    pub envelope_target: Option<&'static str>,
    pub dialect: Dialect,
    pub roles: &'static [&'static str],
    pub phases: &'static [&'static str],
    pub policy: &'static str,
    pub policy_cases: &'static str,
}

pub trait Domain: Sized + Send + Sync + 'static {
    const ABOUT: About;
    const RESOURCES: &'static [Resource] = &[];
    /// Where it is not JSON, a resource's operation gives a string.
    const RESOURCE_TYPE: &'static str = resource::JSON;
    /// Whether any tool [is long](Tool::is_long). It needs [`Self::idempotency_key`].
    const RUNS_TASKS: bool = false;
    /// The limits that [`Self::check_arguments`] holds every value to, for the schemas to state.
    const BOUNDS: Option<Bounds> = None;
    /// See [`Tool::COMMON_ON_REST`].
    const COMMON_ON_REST: &'static [&'static str] = &[];

    /// Arguments that many tools share, such as identity and revision. See [`Tool::COMMON`].
    type Common: DeserializeOwned + Serialize + JsonSchema + Send + Sync;
    /// What a call's arguments say it is about.
    type Aim: Default;
    type Scope: Clone + Send + Sync + 'static;

    /// What MCP lists.
    fn tools() -> Vec<Spec<Self>> {
        Vec::new()
    }

    /// A route's operation may share a tool's name, and then one rule speaks of both.
    fn routes() -> Vec<Routed<Self>> {
        Vec::new()
    }

    /// Operations that only a resource, the console or a transport's own handler calls.
    fn unlisted() -> Vec<Spec<Self>> {
        Vec::new()
    }

    /// Whether the key alone settles the standing, which can then be cached until rights change.
    fn standing_follows_key(_: &Caller, _: &ToolCall<Self>) -> bool {
        false
    }

    /// The `_meta` of a listed tool.
    fn meta(_: &Spec<Self>) -> Option<Value> {
        None
    }

    fn check_arguments(_: &RawValue) -> Result<(), Refusal> {
        Ok(())
    }

    fn idempotency_key(_: &ToolCall<Self>) -> Option<&str> {
        None
    }

    /// Overwrites identity arguments from the credential.
    fn impose_identity(_: &mut ToolCall<Self>, _: &Caller) {}

    fn check_bindings(_: &ToolCall<Self>, _: &Envelope) -> Result<(), Fault> {
        Ok(())
    }

    fn resolve(
        &self,
        db: &mut Db,
        caller: &Caller,
        call: &ToolCall<Self>,
    ) -> Result<(Standing, Self::Scope), Refusal>;

    /// Runs the tool, with whatever the service does around each.
    fn run(context: &mut Context<Self>) -> Result<Data, Refusal> {
        context.run()
    }
}

type Specs<D> = BTreeMap<&'static str, Arc<Spec<D>>>;

pub struct Builtin<D: Domain> {
    domain: Arc<D>,
    store: Store,
    profile: Arc<Profile>,
    tools: Specs<D>,
    /// What the gateway's own paths and the resources lead to.
    operations: Specs<D>,
    standings: Cached<Uuid, (Standing, D::Scope)>,
}

impl<D: Domain> Builtin<D> {
    pub fn new(domain: D, store: &Store) -> anyhow::Result<Self> {
        let About {
            service, title, instructions, credential_hint, envelope_target, dialect, ..
        } = D::ABOUT;
        let by_name = |spec: Arc<Spec<D>>| (spec.name, spec);
        let tools: Specs<D> = D::tools().into_iter().map(Arc::new).map(by_name).collect();
        let (routes, routed): (_, Vec<_>) =
            D::routes().into_iter().map(|it| (Arc::new(it.route), it.spec)).unzip();
        let operations: Specs<D> =
            D::unlisted().into_iter().map(Arc::new).chain(routed).map(by_name).collect();
        let listed = Vec::from_iter(tools.values().cloned());
        let list = move || {
            let listing = |spec: &Arc<Spec<D>>| to_raw_value(&spec.listing()).unwrap_or_default();
            to_raw_value(&Vec::from_iter(listed.iter().map(listing))).unwrap_or_default()
        };
        let vocabulary = Vocabulary {
            roles: D::ABOUT.roles.to_vec(),
            phases: D::ABOUT.phases.to_vec(),
            tools: Some(words(tools.values().chain(operations.values()))),
        };
        let file = format!("built-in {service}.toml");
        let profile = Profile {
            audience: Audience {
                service: service.into(),
                envelope_target: envelope_target.map(String::from),
                is_upstream: false,
            },
            server: ServerInfo { name: title.into(), version: env!("CARGO_PKG_VERSION") },
            policies: Arc::new(Policies::new(&Source::new(&file, D::ABOUT.policy), vocabulary)?),
            fixed: Some(Fixed {
                instructions,
                tools: (!tools.is_empty()).then(|| LazyLock::new(Box::new(list) as _)),
                resources: D::RESOURCES,
                resource_type: D::RESOURCE_TYPE,
                runs_tasks: D::RUNS_TASKS,
                routes,
                policy_cases: D::ABOUT.policy_cases,
            }),
            timeouts: Vec::new(),
            dialect,
            credential_hint,
        };
        let (domain, profile) = (Arc::new(domain), Arc::new(profile));
        let (standings, store) = (Cached::new(store), store.clone());
        Ok(Self { domain, store, profile, tools, operations, standings })
    }

    fn spec(&self, docket: &Docket) -> Option<&Arc<Spec<D>>> {
        let name = docket.request.name.as_str();
        match (docket.request.method, docket.arrival.door) {
            (Method::CallTool, Door::Mcp) => self.tools.get(name),
            (Method::CallTool, Door::Rest) => self.operations.get(name),
            (Method::CallTool, _) => self.operations.get(name).or(self.tools.get(name)),
            (Method::ReadResource, _) => self.resource(name).map(|(spec, _)| spec),
            _ => None,
        }
    }

    fn resource(&self, uri: &str) -> Option<(&Arc<Spec<D>>, Value)> {
        D::RESOURCES.iter().find_map(|resource| {
            let (name, arguments) = (resource.operation, resource.arguments(uri)?.into());
            Some((self.tools.get(name).or(self.operations.get(name))?, arguments))
        })
    }

    /// A URI with a bad part names nothing.
    fn read_uri(&self, uri: &str) -> Result<ToolCall<D>, Refusal> {
        let missing = |why: &str| Kind::NotFound.because(format!("Resource not found. {why}"));
        let (spec, named) = self.resource(uri).ok_or_else(|| missing("See `resources/list`."))?;
        let named = to_raw_value(&named)?;
        arguments::read(spec, Some(&named)).map_err(|refusal| missing(refusal.message()))
    }
}

/// Operations of one name are one tool to a policy, with the arguments of both.
fn words<'a, D: Domain>(specs: impl Iterator<Item = &'a Arc<Spec<D>>>) -> Vec<ToolWords> {
    let mut by_name = BTreeMap::new();
    for spec in specs {
        let mut words = spec.words();
        if let Some(ToolWords { mut arguments, .. }) = by_name.remove(spec.name) {
            arguments.retain(|name| !words.arguments.contains(name));
            words.arguments.extend(arguments);
        }
        by_name.insert(spec.name, words);
    }
    by_name.into_values().collect()
}

impl<D: Domain> Backend for Builtin<D> {
    type Call = Arc<ToolCall<D>>;
    type Scope = D::Scope;

    fn profile(&self) -> &Arc<Profile> {
        &self.profile
    }

    fn need(&self, docket: &Docket) -> Need {
        let other =
            if docket.request.method.is_about_a_task() { Need::Read } else { Need::Nothing };
        self.spec(docket).map_or(other, |spec| spec.need)
    }

    fn tool(&self, docket: &Docket) -> Option<&'static str> {
        self.spec(docket).map(|spec| spec.name)
    }

    async fn read(&self, docket: &Arc<Docket>, caller: &Caller) -> Result<Self::Call, Refusal> {
        let unknown =
            || Kind::UnknownTool.because(format!("Unknown tool: '{}'", docket.request.name));
        let Request { method, name, arguments: sent, .. } = &docket.request;
        let mut call = match method {
            Method::ReadResource => self.read_uri(name)?,
            _ if method.is_about_a_task() => Box::pin(self.read_follow_up(docket, caller)).await?,
            _ => arguments::read(self.spec(docket).ok_or_else(unknown)?, sent.as_deref())?,
        };
        D::impose_identity(&mut call, caller);
        Ok(Arc::new(call))
    }

    fn check_bindings(&self, call: &Self::Call, envelope: &Envelope) -> Result<(), Fault> {
        D::check_bindings(call, envelope)
    }

    async fn resolve(
        &self,
        caller: &Arc<Caller>,
        call: &Self::Call,
    ) -> Result<(Standing, D::Scope), Refusal> {
        let load = || {
            let (domain, caller, call) = (self.domain.clone(), caller.clone(), call.clone());
            move |db: &mut Db| {
                stand(&*domain, db, &caller, &call, call.followed.as_deref()).map(Some)
            }
        };
        let resolved = match caller.key().filter(|_| D::standing_follows_key(caller, call)) {
            Some(key) => self.standings.get(key.id, load).await?,
            None => self.store.read(load()).await?,
        };
        resolved.ok_or_else(|| Refusal::internal("no standing was resolved"))
    }

    async fn run(
        self: &Arc<Self>,
        job: Permitted<Self::Call, D::Scope>,
    ) -> Result<Outcome, Refusal> {
        if D::RUNS_TASKS && long::concerns_a_task(&job) {
            return Box::pin(self.run_task(job)).await;
        }
        let domain = self.domain.clone();
        let data = match job.permit.call().access() {
            Access::Read => self.store.read(move |db| execute(&*domain, db, job)).await,
            Access::Scan => self.store.scan(move |db| execute(&*domain, db, job)).await,
            Access::Write => self.store.write(move |db| write(&*domain, db, job)).await,
        };
        data.map(Outcome::Data)
    }
}
