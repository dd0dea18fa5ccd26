//! From what a request presents to a credential, and from that to admission.

use std::{collections::HashSet, sync::Arc};

use arc_swap::ArcSwap;

use super::{
    Credential, Delegation, Need, Presented, Tenant, accounts,
    envelope::{Envelope, Fault},
    hosts::{self, Host, Secret},
    keys::{self, Key, KeyKind, Scope},
    pins::{self, Pins},
    sessions, tenants,
    tokens::Issuers,
};
use crate::{
    clock::{SignedDuration, Time},
    json::RawValue,
    keyring::{Digest, KeyRing},
    mcp::Request,
    refusal::{Kind, Refusal},
    store::{Cached, Db, Store, StoreError},
};

/// How stale a key's `last_used_at` may be before it is worth a write.
const USE_PRECISION: SignedDuration = SignedDuration::from_mins(5);

/// The service that a credential must have been made for.
#[derive(Clone)]
pub struct Audience {
    pub service: String,
    /// The name that envelopes must target. `None` for a service that takes none.
    pub envelope_target: Option<String>,
    /// An upstream keeps its own exposure epochs, and takes tokens unless an issuer bars it.
    pub is_upstream: bool,
}

impl Audience {
    pub fn unknown_key(&self) -> Refusal {
        let message = match self.service.as_str() {
            accounts::SERVICE => accounts::NO_TOKEN,
            _ => "No valid API-Key.",
        };
        Kind::Unauthenticated.because(message).by("unknown key")
    }
}

pub struct Verifier {
    pub issuers: ArcSwap<Issuers>,
    store: Store,
    ring: Arc<KeyRing>,
    environment_secret: Option<Secret>,
    /// Held whole, so that an unknown name takes no longer to answer than a known one.
    tenants: Cached<(), Arc<HashSet<Tenant>>>,
    keys: Cached<Digest, Arc<Key>>,
    hosts: Cached<Tenant, Arc<[Arc<Host>]>>,
    pins: Pins,
}

impl Verifier {
    pub fn new(store: &Store, ring: &Arc<KeyRing>, environment_secret: Option<Secret>) -> Self {
        Self {
            issuers: ArcSwap::default(),
            store: store.clone(),
            ring: ring.clone(),
            environment_secret,
            tenants: Cached::new(store),
            keys: Cached::new(store),
            hosts: Cached::new(store),
            pins: Pins::new(store, ring),
        }
    }

    pub async fn tenant_exists(&self, tenant: &Tenant) -> Result<bool, StoreError> {
        let load = |db: &mut Db| {
            let names = tenants::list(db)?.into_iter().map(|(name, _)| name);
            Ok::<_, StoreError>(Some(Arc::new(names.collect())))
        };
        Ok(self.tenants.get((), || load).await?.is_some_and(|all| all.contains(tenant)))
    }

    /// Finds whose credential this is. Whether it is good for the call is for [`Self::admit`].
    ///
    /// An unknown tenant answers as one with no keys and no Hosts.
    pub async fn identify(
        &self,
        tenant: &Tenant,
        audience: &Audience,
        presented: &Presented,
        envelope: Option<&RawValue>,
        need: Need,
    ) -> Result<Credential, Refusal> {
        if let Some(envelope) = envelope.filter(|_| audience.envelope_target.is_some()) {
            return self.delegation(tenant, envelope).await.map(Credential::Envelope);
        }
        if let Some(secret) = &presented.console {
            return Box::pin(self.of_the_console(tenant, audience, secret, need)).await;
        }
        let Some(secret) = choose_secret(audience, presented)? else {
            return self.without_a_key(tenant, audience, presented).await;
        };
        let digest = keys::digest(&self.ring, tenant, secret);
        let load = || {
            let (store, ring) = (self.store.clone(), self.ring.clone());
            let runtime = tokio::runtime::Handle::current();
            move |db: &mut Db| {
                let key = keys::by_digest(db, &ring, digest)?;
                key.iter().for_each(|key| note_use(&runtime, &store, key));
                Ok::<_, StoreError>(key.map(Arc::new))
            }
        };
        let takes_tokens = matches!(need, Need::Visit | Need::Belong) && presented.key.is_none();
        let fits = |key: &Arc<Key>| {
            key.grant.service == audience.service
                || (takes_tokens && key.grant.kind == KeyKind::Token)
        };
        let key = self.keys.get(digest, load).await?.filter(fits);
        key.map(Credential::Key).ok_or_else(|| audience.unknown_key())
    }

    pub async fn admit(
        &self,
        tenant: &Tenant,
        audience: &Audience,
        presented: &Presented,
        credential: &Credential,
        request: &Request,
        need: Need,
    ) -> Result<(), Refusal> {
        match credential {
            Credential::None | Credential::Stdio(_) => Ok(()),
            Credential::Token(token) => token.check_time(Time::now()),
            Credential::Key(key) => self.admit_key(key, presented.pin.as_deref(), need).await,
            Credential::Envelope(Delegation { host, envelope, .. }) => {
                envelope.check_time(Time::now())?;
                let target = audience.envelope_target.as_deref().unwrap_or_default();
                envelope.check_target(request.version.is_modern(), target, request.operation())?;
                if !audience.is_upstream {
                    envelope.check_first_epoch()?;
                }
                if envelope.tenant().is_some_and(|named| named != tenant.as_str()) {
                    return Err(Fault::Tenant.into());
                }
                presented.bound.iter().try_for_each(|it| envelope.check_actor(&it.principal))?;
                host.vouches(envelope, &audience.service)
            }
        }
    }

    /// Read anew each time, so that a changed link to a principal needs no wait.
    async fn of_the_console(
        &self,
        tenant: &Tenant,
        audience: &Audience,
        secret: &str,
        need: Need,
    ) -> Result<Credential, Refusal> {
        let (ring, digest) = (self.ring.clone(), keys::digest(&self.ring, tenant, secret));
        let kind = if need == Need::SignIn { KeyKind::Link } else { KeyKind::Session };
        let (is_built_in, has_hosts) = (!audience.is_upstream, audience.envelope_target.is_some());
        let load = move |db: &mut Db| {
            let key = keys::by_digest(db, &ring, digest)?;
            match key.filter(|key| is_built_in && key.grant.kind == kind) {
                Some(session) if has_hosts => sessions::at_campaigns(db, session).map(Some),
                key => Ok(key),
            }
        };
        let key = self.store.read(load).await?.ok_or_else(|| audience.unknown_key())?;
        Ok(Credential::Key(key.into()))
    }

    async fn without_a_key(
        &self,
        tenant: &Tenant,
        audience: &Audience,
        presented: &Presented,
    ) -> Result<Credential, Refusal> {
        if let Some(bearer) = &presented.bearer
            && self.tenant_exists(tenant).await?
            && let Some(token) = self.issuers.load_full().verify(tenant, audience, bearer).await?
        {
            return Ok(Credential::Token(token));
        }
        let bound = presented.bound.as_ref().filter(|bound| !bound.needs_envelope);
        Ok(bound.map_or(Credential::None, |bound| Credential::Stdio(bound.principal.clone())))
    }

    async fn delegation(
        &self,
        tenant: &Tenant,
        envelope: &RawValue,
    ) -> Result<Delegation, Refusal> {
        let envelope = Envelope::parse(envelope)?;
        if !self.tenant_exists(tenant).await? {
            return Err(Fault::Signature.into());
        }
        let load = || {
            let (ring, tenant, secret) =
                (self.ring.clone(), tenant.clone(), self.environment_secret.clone());
            move |db: &mut Db| {
                let hosts = hosts::list(db, &ring, &tenant, secret.as_ref())?;
                Ok::<_, StoreError>(Some(hosts.into_iter().map(Arc::new).collect()))
            }
        };
        let (hosts, now) = (self.hosts.get(tenant, load).await?.unwrap_or_default(), Time::now());
        let signed = |host: &&Arc<Host>| host.live_keys(now).any(|key| envelope.is_signed_by(key));
        let host = hosts.iter().find(signed).ok_or(Fault::Signature)?.clone();
        Ok(Delegation { requester: host.principal(envelope.requester()), host, envelope })
    }

    async fn admit_key(&self, key: &Key, pin: Option<&str>, need: Need) -> Result<(), Refusal> {
        if key.revoked {
            return Err(keys::revoked());
        }
        if key.expires_at.is_some_and(|end| end <= Time::now()) {
            return Err(Kind::Expired.because("This sign-in has expired.").by("expired sign-in"));
        }
        if key.suspended {
            let message =
                "This key is suspended after repeated PIN locks. Its owner can lift that.";
            return Err(Kind::Forbidden.because(message).by(keys::SUSPENDED));
        }
        let need = match (need, key.grant.member) {
            (Need::Propose, Some(_)) => Need::Read,
            (Need::Propose, None) => Need::Write,
            (need, _) => need,
        };
        if need == Need::Write && key.grant.scope == Scope::Read {
            let message = "This key is read-only and cannot write to this world.";
            return Err(Kind::Forbidden.because(message).by("read-only key"));
        }
        match (pin_rule(key.grant.kind, need), pin) {
            (PinRule::Ignored, _) | (PinRule::CheckedIfSent, None) => Ok(()),
            (_, Some(pin)) => self.pins.check(key, pin).await,
            (PinRule::Required, None) => {
                let refusal =
                    Kind::Unauthenticated.because("A PIN is required: send it as API-Pin.");
                Err(refusal.about(pins::HEADER).by("missing PIN"))
            }
        }
    }
}

enum PinRule {
    Ignored,
    /// So that a connection test finds a wrong PIN at once.
    CheckedIfSent,
    Required,
}

fn pin_rule(kind: KeyKind, need: Need) -> PinRule {
    use KeyKind::*;
    match (kind, need) {
        // The operations that need it ask whether it was sent.
        (Session, _) => PinRule::CheckedIfSent,
        (Demo | Player | Service | Token | Link, _) | (_, Need::Nothing | Need::Optional) => {
            PinRule::Ignored
        }
        (Legacy, _) | (_, Need::Write) => PinRule::Required,
        (Owner, _) | (_, Need::Confirm) => PinRule::CheckedIfSent,
        (Person | Seat, _) => PinRule::Ignored,
    }
}

/// Account tokens come only as bearers, and world keys only as `API-Key`. A bearer that is not
/// ours is left alone, since a Host or a proxy may add one of its own.
fn choose_secret<'a>(
    audience: &Audience,
    presented: &'a Presented,
) -> Result<Option<&'a str>, Refusal> {
    let ours = |bearer: &&str| {
        [keys::SERVICE_PREFIX, keys::TOKEN_PREFIX].iter().any(|ours| bearer.starts_with(ours))
    };
    match (presented.key.as_deref(), presented.bearer.as_deref().filter(ours)) {
        (Some(key), Some(bearer)) if key != bearer => Err(Kind::OneCredential
            .because("Send an API-Key or a bearer token, not both.")
            .by("two credentials")),
        (Some(_), _) if audience.service == accounts::SERVICE => Err(audience.unknown_key()),
        (key, bearer) => Ok(key.or(bearer)),
    }
}

/// In the background: a call never waits for it, and never fails by it.
fn note_use(runtime: &tokio::runtime::Handle, store: &Store, key: &Key) {
    let (store, id, now) = (store.clone(), key.id, Time::now());
    if !key.revoked && key.last_used_at.is_none_or(|then| now.since(then) >= USE_PRECISION) {
        runtime.spawn(async move { store.write(move |db| keys::note_use(db, id, now)).await });
    }
}
