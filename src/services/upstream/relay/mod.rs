//! The endpoint in front of one upstream, or of a bundle of them.

mod bridge;
mod forward;
mod greet;
mod legacy;
mod list;
mod listen;
mod names;
mod route;
mod sessions;
mod stream;
pub mod tickets;
mod turn;

use std::sync::Arc;

use route::Routed;
use sessions::Sessions;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use turn::Turn;

use super::{BundleSettings, Commons, Shelf, Upstream, roster};
use crate::{
    gate::{Backend, Docket, Outcome, Policies, Profile, dialect::Dialect, layers::Permitted},
    identity::{
        Audience, Caller, Need,
        envelope::{Envelope, Fault},
        tenants::Slug,
    },
    mcp::{Method, ServerInfo},
    policy::{Name, Policy, Standing},
    refusal::Refusal,
    store::{Db, StoreError},
};

pub struct Relay {
    profile: Arc<Profile>,
    commons: Arc<Commons>,
    members: Vec<Member>,
    /// `None` for one upstream, whose names are left as they are.
    bundle: Option<BundleSettings>,
    front: Front,
    sessions: Arc<Sessions>,
    most_sessions: usize,
    /// For the children of its sessions.
    room: Arc<Semaphore>,
    closing: CancellationToken,
}

/// How it meets its callers.
#[derive(Default)]
struct Front {
    name: Option<Slug>,
    open_listing: bool,
    default_role: Option<Name>,
    envelope_target: String,
}

struct Member {
    upstream: Arc<Upstream>,
    /// With its `_`, unless it is empty.
    prefix: String,
}

impl Relay {
    pub fn single(upstream: &Arc<Upstream>, commons: &Arc<Commons>) -> Self {
        let settings = upstream.settings();
        let front = Front {
            name: Some(settings.name.clone()),
            open_listing: settings.open_listing,
            default_role: settings.default_role.clone(),
            envelope_target: settings.envelope_target().into(),
        };
        let member = Member { upstream: upstream.clone(), prefix: String::new() };
        Self::new(front, vec![member], None, commons)
    }

    pub fn bundle(
        settings: &BundleSettings,
        upstreams: &[Arc<Upstream>],
        commons: &Arc<Commons>,
    ) -> Self {
        let front = Front {
            name: Some(settings.name.clone()),
            open_listing: settings.open_listing,
            default_role: settings.default_role.clone(),
            envelope_target: settings.envelope_target.clone().unwrap_or(settings.name.to_string()),
        };
        let member = |upstream: &Arc<Upstream>| {
            let prefix = match settings.prefix(&upstream.settings().name) {
                "" => String::new(),
                prefix => format!("{prefix}_"),
            };
            Member { upstream: upstream.clone(), prefix }
        };
        Self::new(front, upstreams.iter().map(member).collect(), Some(settings.clone()), commons)
    }

    /// Stands where no upstream is, and refuses as one does, so that a path gives nothing away.
    pub fn vacant(commons: &Arc<Commons>) -> Self {
        Self::new(Front::default(), Vec::new(), None, commons)
    }

    fn new(
        front: Front,
        members: Vec<Member>,
        bundle: Option<BundleSettings>,
        commons: &Arc<Commons>,
    ) -> Self {
        let settings = || members.iter().map(|member| member.upstream.settings());
        let own_policies = members.first().filter(|_| bundle.is_none());
        let profile = Profile {
            audience: Audience {
                service: front.name.as_ref().map_or("(unknown)".into(), Slug::to_string),
                envelope_target: Some(front.envelope_target.clone()),
                is_upstream: true,
            },
            dialect: Dialect::Plain,
            server: ServerInfo { name: "Loregate".into(), version: env!("CARGO_PKG_VERSION") },
            credential_hint: "Send a service key as API-Key, a bearer token, or a signed envelope.",
            policies: own_policies.map_or_else(Policies::closed, |it| it.upstream.policies.clone()),
            timeouts: settings().map(|it| it.timeout()).collect(),
            fixed: None,
        };
        let most_sessions = settings().map(|it| it.max_sessions()).min().unwrap_or(1);
        let children = settings().filter(|it| it.command.is_some()).count();
        Self {
            profile: Arc::new(profile),
            commons: commons.clone(),
            sessions: Arc::default(),
            most_sessions,
            room: Arc::new(Semaphore::new(most_sessions * children)),
            closing: CancellationToken::new(),
            members,
            bundle,
            front,
        }
    }

    /// Takes the place of one whose settings have changed. The old sessions end, but their calls
    /// can still be answered and cancelled.
    pub fn succeeding(self, old: &Self) -> Self {
        Self { sessions: old.sessions.clone(), ..self }
    }

    pub fn upstreams(&self) -> impl Iterator<Item = &Arc<Upstream>> {
        self.members.iter().map(|member| &member.upstream)
    }

    pub fn is_bundle(&self) -> bool {
        self.bundle.is_some()
    }

    /// Whether it can stay in place of `other`, and keep its sessions.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.bundle == other.bundle
            && self.upstreams().map(Arc::as_ptr).eq(other.upstreams().map(Arc::as_ptr))
    }

    /// Ends its streams and sessions. Calls under way go on.
    pub fn close(&self) {
        self.closing.cancel();
        self.tidy();
    }

    pub fn tidy(&self) {
        self.sessions.tidy();
    }

    fn upstream(&self, member: usize) -> Result<&Arc<Upstream>, Refusal> {
        self.upstreams().nth(member).ok_or_else(|| Refusal::internal("no such member"))
    }

    /// The credential's own roles, or else the membership list's, or else the default.
    pub async fn standing(&self, caller: &Caller) -> Result<Standing, StoreError> {
        let roles = match (caller.roles(), &self.front.name, caller.principal()) {
            (None, Some(service), Some(principal)) => {
                let key = (caller.tenant.clone(), service.clone(), principal.clone());
                let load = || {
                    let (tenant, service, principal) = key.clone();
                    move |db: &mut Db| roster::roles(db, &tenant, &service, &principal).map(Some)
                };
                let listed = self.commons.roster.get(&key, load).await?.filter(|it| !it.is_empty());
                listed.unwrap_or_else(|| Vec::from_iter(self.front.default_role.clone()))
            }
            (own, ..) => own.unwrap_or_default().to_vec(),
        };
        let resource = caller.envelope().and_then(Envelope::campaign).map(Name::from);
        Ok(Standing { roles, resource, ..caller.standing() })
    }
}

impl Backend for Relay {
    type Call = Routed;
    type Scope = ();

    fn profile(&self) -> &Arc<Profile> {
        &self.profile
    }

    fn need(&self, docket: &Docket) -> Need {
        let is_open = match docket.request.method {
            // A client starts to sign in when its handshake is refused.
            method if method.is_handshake() => {
                let issuers = docket.gate.issuers();
                let mut issuers = issuers.serving(&docket.arrival.tenant, &self.profile.audience);
                self.front.open_listing || issuers.next().is_none()
            }
            // These can reach only what the same caller began.
            Method::Cancel | Method::Respond => true,
            Method::OpenStream | Method::EndSession => self.front.open_listing,
            method => self.front.open_listing && Shelf::listed_by(method).is_some(),
        };
        if is_open { Need::Optional } else { Need::Read }
    }

    async fn read(&self, docket: &Arc<Docket>, caller: &Caller) -> Result<Routed, Refusal> {
        self.route(docket, caller).await
    }

    fn check_bindings(&self, call: &Routed, envelope: &Envelope) -> Result<(), Fault> {
        call.campaign().map_or(Ok(()), |campaign| envelope.check_campaign(&campaign))
    }

    async fn resolve(&self, caller: &Arc<Caller>, _: &Routed) -> Result<(Standing, ()), Refusal> {
        Ok((self.standing(caller).await?, ()))
    }

    /// In a bundle too, each upstream's own policy decides, so a bundle cannot get around one.
    fn policy(&self, caller: &Caller, call: &Routed) -> Arc<Policy> {
        let upstream = self.upstreams().nth(call.member);
        upstream.map_or(&self.profile.policies, |it| &it.policies).of(&caller.tenant)
    }

    async fn run(self: &Arc<Self>, job: Permitted<Routed, ()>) -> Result<Outcome, Refusal> {
        let Permitted { docket, caller, permit, .. } = job;
        let turn = Turn { relay: self.clone(), docket, caller, permit };
        match turn.request().method {
            Method::Initialize | Method::Discover | Method::Ping => Box::pin(turn.greet()).await,
            Method::Subscribe | Method::Unsubscribe => Box::pin(turn.subscribe()).await,
            Method::SetLevel => Box::pin(turn.set_level()).await,
            Method::Listen => Box::pin(turn.listen()).await,
            Method::OpenStream => Box::pin(turn.open_stream()).await,
            Method::Respond => Box::pin(turn.respond()).await,
            Method::Cancel => Ok(turn.cancel()),
            Method::EndSession => Ok(turn.end_session()),
            method => match Shelf::listed_by(method) {
                Some(shelf) => Box::pin(turn.list(shelf)).await,
                None => turn.forward().await,
            },
        }
    }
}
