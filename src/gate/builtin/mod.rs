//! Services whose tools are Rust types and whose state is in the store.
//!
//! A [`Domain`] says how to find a caller's standing, and a [`Tool`] does one job. [`Builtin`]
//! does the rest: schemas, arguments, transactions, and the second check inside a write.

mod arguments;
mod schema;
mod tool;

use std::{collections::BTreeMap, sync::Arc};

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
    clock::Time,
    identity::{
        Audience, Caller, Need,
        envelope::{Envelope, Fault},
        keys,
    },
    json::{RawValue, to_raw_value},
    mcp::{Method, ServerInfo},
    policy::{Source, Standing, Vocabulary},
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
    /// Whether the key alone settles the standing, which can then be cached until rights change.
    const STANDING_FOLLOWS_KEY: bool = false;

    /// Arguments that many tools share, such as identity and revision. See [`Tool::COMMON`].
    type Common: DeserializeOwned + Serialize + JsonSchema + Send + Sync;
    /// What a call's arguments say it is about.
    type Aim: Default;
    type Scope: Clone + Send + Sync + 'static;

    fn tools() -> Vec<Spec<Self>>;

    /// The `_meta` of a listed tool.
    fn meta(_: &Spec<Self>) -> Option<Value> {
        None
    }

    fn check_arguments(_: &RawValue) -> Result<(), Refusal> {
        Ok(())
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
        context.call().run(context).map(Data::from)
    }
}

/// For a domain with no common arguments.
#[derive(Serialize, serde::Deserialize, JsonSchema)]
pub struct NoCommon {}

pub struct Builtin<D: Domain> {
    domain: Arc<D>,
    store: Store,
    profile: Arc<Profile>,
    tools: BTreeMap<&'static str, Arc<Spec<D>>>,
    standings: Cached<Uuid, (Standing, D::Scope)>,
}

impl<D: Domain> Builtin<D> {
    pub fn new(domain: D, store: &Store) -> anyhow::Result<Self> {
        let About {
            service, title, instructions, credential_hint, envelope_target, dialect, ..
        } = D::ABOUT;
        let tools: BTreeMap<_, _> =
            D::tools().into_iter().map(|spec| (spec.name, Arc::new(spec))).collect();
        let listed: Vec<_> =
            tools.values().filter(|spec| spec.over_mcp).map(|spec| spec.listing()).collect();
        let vocabulary = Vocabulary {
            roles: D::ABOUT.roles.to_vec(),
            phases: D::ABOUT.phases.to_vec(),
            tools: Some(tools.values().map(|spec| spec.words()).collect()),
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
                tools: to_raw_value(&listed)?,
                policy_cases: D::ABOUT.policy_cases,
            }),
            timeouts: Vec::new(),
            dialect,
            credential_hint,
        };
        let (domain, profile) = (Arc::new(domain), Arc::new(profile));
        Ok(Self { domain, store: store.clone(), profile, tools, standings: Cached::new(store) })
    }

    fn spec(&self, docket: &Docket) -> Option<&Arc<Spec<D>>> {
        let reachable = |spec: &&Arc<Spec<D>>| spec.over_mcp || docket.arrival.door == Door::Rest;
        self.tools.get(docket.request.name.as_str()).filter(reachable)
    }
}

impl<D: Domain> Backend for Builtin<D> {
    type Call = Arc<ToolCall<D>>;
    type Scope = D::Scope;

    fn profile(&self) -> &Arc<Profile> {
        &self.profile
    }

    fn need(&self, docket: &Docket) -> Need {
        let spec = self.spec(docket).filter(|_| docket.request.method == Method::CallTool);
        spec.map_or(Need::Nothing, |spec| spec.need)
    }

    async fn read(&self, docket: &Arc<Docket>, caller: &Caller) -> Result<Self::Call, Refusal> {
        let unknown =
            || Kind::UnknownTool.because(format!("Unknown tool: '{}'", docket.request.name));
        let spec = self.spec(docket).ok_or_else(unknown)?;
        let mut call = arguments::read(spec, docket.request.arguments.as_deref())?;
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
            move |db: &mut Db| domain.resolve(db, &caller, &call).map(Some)
        };
        let resolved = match caller.key().filter(|_| D::STANDING_FOLLOWS_KEY) {
            Some(key) => self.standings.get(key.id, load).await?,
            None => self.store.read(load()).await?,
        };
        resolved.ok_or_else(|| Refusal::internal("no standing was resolved"))
    }

    async fn run(
        self: &Arc<Self>,
        job: Permitted<Self::Call, D::Scope>,
    ) -> Result<Outcome, Refusal> {
        let domain = self.domain.clone();
        let data = match job.permit.call().access() {
            Access::Read => self.store.read(move |db| execute(&*domain, db, job)).await,
            Access::Scan => self.store.scan(move |db| execute(&*domain, db, job)).await,
            Access::Write => self.store.write(move |db| write(&*domain, db, job)).await,
        };
        data.map(Outcome::Data)
    }
}

type Job<D> = Permitted<Arc<ToolCall<D>>, <D as Domain>::Scope>;

/// The key, the role and the phase may all have moved while the write waited its turn.
fn write<D: Domain>(domain: &D, db: &mut Db, job: Job<D>) -> Result<Data, Refusal> {
    if let Some(key) = job.caller.key() {
        keys::confirm(db, key.id)?;
    }
    let (standing, scope) = domain.resolve(db, &job.caller, job.permit.call())?;
    let job = job.renew(standing, scope)?;
    let docket = job.docket.clone();
    let data = execute(domain, db, job)?;
    docket.record_with(db)?;
    Ok(data)
}

fn execute<D: Domain>(domain: &D, db: &mut Db, job: Job<D>) -> Result<Data, Refusal> {
    let Permitted { docket, caller, permit, scope } = job;
    D::run(&mut Context {
        domain,
        db,
        docket: &docket,
        caller: &caller,
        permit: &permit,
        scope,
        now: Time::now(),
    })
}
