//! The gate in front of your own axum handlers. See `examples/guarded_handler.rs`.

use std::sync::Arc;

use axum::{
    extract::{RawPathParams, Request},
    middleware::{self, Next},
    response::Response,
    routing::MethodRouter,
};
use serde_json::Map;

use super::{request, response};
use crate::{
    gate::{
        Backend, Docket, Endpoint, Gate, Outcome, Policies, Profile, dialect::Dialect,
        layers::Permitted,
    },
    identity::{
        Audience, Caller, Need,
        envelope::{Envelope, Fault},
    },
    json::to_raw_value,
    mcp::{self, ServerInfo, Trace},
    policy::{Area, LoadError, Operation, Permit, Source, Standing, Vocabulary},
    refusal::Refusal,
};

/// What a guarded handler finds among its request's extensions.
pub type Pass = Arc<Permit<Operation>>;

/// A service whose handlers are yours. It takes service keys and bearer tokens, with their roles.
#[derive(Clone)]
pub struct Checkpoint(Endpoint);

impl Checkpoint {
    /// In `policy`, the tools are your operations, and `args` holds the parameters of the path.
    pub fn new(gate: &Arc<Gate>, service: &str, policy: &Source) -> Result<Self, LoadError> {
        let profile = Profile {
            audience: Audience {
                service: service.into(),
                envelope_target: None,
                is_upstream: true,
            },
            dialect: Dialect::Plain,
            server: ServerInfo { name: service.into(), version: env!("CARGO_PKG_VERSION") },
            credential_hint: "Send a service key as API-Key, or a bearer token.",
            policies: Arc::new(Policies::new(policy, Vocabulary::default())?),
            timeouts: Vec::new(),
            fixed: None,
        };
        Ok(Self(gate.guard(Arc::new(Outside(Arc::new(profile))))))
    }

    /// `route` runs only for callers whom the policy allows `operation`. A parameter named
    /// `tenant` in its path picks the tenant.
    pub fn guard<S>(&self, operation: &'static str, route: MethodRouter<S>) -> MethodRouter<S>
    where
        S: Clone + Send + Sync + 'static,
    {
        let checkpoint = self.clone();
        route.route_layer(middleware::from_fn(move |path, request, next| {
            let checkpoint = checkpoint.clone();
            async move {
                let served = checkpoint.serve(operation, path, request, next).await;
                served.unwrap_or_else(|refusal| response::rest_refusal(&refusal))
            }
        }))
    }

    async fn serve(
        &self,
        operation: &str,
        path: RawPathParams,
        request: Request,
        next: Next,
    ) -> Result<Response, Refusal> {
        let (mut parts, body) = request.into_parts();
        let arrival = Arc::new(request::rest_arrival(&parts, &path)?);
        let arguments =
            Map::from_iter(path.iter().map(|(name, value)| (name.into(), value.into())));
        let call = mcp::Request::call(operation, to_raw_value(&arguments)?);
        let call = mcp::Request { trace: Trace::from_headers(&parts.headers), ..call };
        let (outcome, headers) = self.0.call(&arrival, call).await.with(());
        let response = match outcome {
            Ok(Outcome::Passed(pass)) => {
                parts.extensions.insert::<Pass>(pass);
                next.run(Request::from_parts(parts, body)).await
            }
            Ok(_) => return Err(Refusal::internal("no permit was handed over")),
            Err(refusal) => response::rest_refusal(&refusal),
        };
        Ok(response::with_budget(headers.map(|()| response)))
    }
}

struct Outside(Arc<Profile>);

impl Backend for Outside {
    type Call = Operation;
    type Scope = ();

    fn profile(&self) -> &Arc<Profile> {
        &self.0
    }

    fn need(&self, _: &Docket) -> Need {
        Need::Read
    }

    async fn read(&self, docket: &Arc<Docket>, _: &Caller) -> Result<Operation, Refusal> {
        let arguments = docket.request.arguments.as_ref().map_or("{}", |it| it.get());
        let operation = Operation::any(Area::Tool, &docket.request.name);
        Ok(Operation { arguments: Some(serde_json::from_str(arguments)?), ..operation })
    }

    fn check_bindings(&self, _: &Operation, _: &Envelope) -> Result<(), Fault> {
        Ok(())
    }

    async fn resolve(
        &self,
        caller: &Arc<Caller>,
        _: &Operation,
    ) -> Result<(Standing, ()), Refusal> {
        Ok((
            Standing { roles: caller.roles().unwrap_or_default().to_vec(), ..caller.standing() },
            (),
        ))
    }

    async fn run(self: &Arc<Self>, job: Permitted<Operation, ()>) -> Result<Outcome, Refusal> {
        Ok(Outcome::Passed(Arc::new(job.permit)))
    }
}
