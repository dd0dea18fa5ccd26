//! Hosts: the programs that sign envelopes, their secrets, and how far each is trusted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Tenant, envelope::Envelope, ring::stored, tenants::Slug};
use crate::{
    clock::{SignedDuration, Time},
    keyring::{Digest, DigestKey, KeyRing, new_secret},
    policy::Name,
    refusal::{Kind, Refusal},
    store::{Db, Json, StoreError},
};

/// Holds one more secret of the default tenant's first Host.
pub const SECRET_VARIABLE: &str = "SAGASMITH_AUTH_CONTEXT_SECRET";
/// What a local Agent calls its one user.
pub const LOCAL_PRINCIPAL: &str = "system:local";
/// Who the gateway is when it asks an upstream something for itself.
pub const GATEWAY_PRINCIPAL: &str = "system:gateway";
/// With a Host's name after it, the principal that is that Host's own.
const OWN_PREFIX: &str = "system:host:";
/// An envelope names no key, so each of a tenant's is tried.
const MOST_HOSTS: usize = 100;

/// What a Host may vouch for. `None` is no limit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    pub services: Vec<String>,
    pub issuers: Option<Vec<String>>,
    pub principal_prefixes: Option<Vec<String>>,
    pub v1: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Host {
    pub id: Uuid,
    pub name: Slug,
    #[serde(flatten)]
    pub reach: Reach,
    pub keys: Vec<HostKey>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HostKey {
    pub from_environment: bool,
    pub expires_at: Option<Time>,
    /// `None` for a secret of another process's environment.
    #[serde(skip)]
    key: Option<DigestKey>,
}

/// At least 32 bytes, used as they are.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: String) -> Result<Self, Refusal> {
        match text.len() {
            32.. => Ok(Self(text)),
            short => Err(Kind::Invalid
                .because(format!("A Host secret needs 32 bytes or more, not {short}."))),
        }
    }

    pub fn random() -> Self {
        Self(new_secret("lgh_"))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn key(&self) -> Option<DigestKey> {
        DigestKey::new(self.0.as_bytes()).ok()
    }

    /// Taken over what the secret signs, since HMAC treats some different keys as one.
    fn fingerprint(&self, db: &mut Db, ring: &KeyRing) -> Result<Digest, StoreError> {
        let signed = self.key().map(|key| key.hmac(b"fingerprint")).unwrap_or_default();
        stored(db, ring, ring.credential("host secret", &[&signed]))
    }
}

impl Reach {
    pub fn vouches_for_nobody(&self) -> bool {
        self.principal_prefixes.as_ref().is_some_and(Vec::is_empty)
    }
}

impl Host {
    pub fn live_keys(&self, now: Time) -> impl Iterator<Item = &DigestKey> {
        let live = move |key: &&HostKey| key.expires_at.is_none_or(|end| now < end);
        self.keys.iter().filter(live).filter_map(|key| key.key.as_ref())
    }

    /// The principal that the Host means by `claimed`.
    pub fn principal(&self, claimed: &str) -> Name {
        match claimed {
            LOCAL_PRINCIPAL => format!("{OWN_PREFIX}{}", self.name).into(),
            _ => claimed.into(),
        }
    }

    pub(super) fn vouches(&self, envelope: &Envelope, service: &str) -> Result<(), Refusal> {
        let Reach { services, issuers, principal_prefixes, v1 } = &self.reach;
        let (issuer, requester) = (envelope.issuer(), envelope.requester());
        let within =
            |prefixes: &Vec<String>| prefixes.iter().any(|prefix| requester.starts_with(prefix));
        let vouched = principal_prefixes.as_ref().is_none_or(within)
            && !requester.starts_with(OWN_PREFIX)
            && requester != GATEWAY_PRINCIPAL;
        let beyond = if !services.iter().any(|known| known == service) {
            format!("call the service `{service}`")
        } else if !v1 && !envelope.is_v2() {
            "send v1 envelopes".into()
        } else if issuers
            .as_ref()
            .is_some_and(|issuers| issuers.iter().all(|known| known != issuer))
        {
            format!("sign as the issuer `{issuer}`")
        } else if !vouched && requester != LOCAL_PRINCIPAL {
            format!("vouch for `{requester}`")
        } else {
            return Ok(());
        };
        let message =
            format!("The Host `{}` may not {beyond}. See `loregate host set`.", self.name);
        Err(Kind::Forbidden.because(message).by("Host's reach"))
    }
}

/// A principal that a key or an account may stand for.
pub fn assignable(principal: &str) -> Result<Name, Refusal> {
    match principal.trim() {
        GATEWAY_PRINCIPAL => {
            Err(Refusal::invalid("principal", "That principal is the gateway's own."))
        }
        principal => Ok(principal.into()),
    }
}

/// Adds a Host with no key yet. Only a tenant's first starts out able to vouch for anyone.
pub fn add(db: &mut Db, tenant: &Tenant, name: &Slug, service: &str) -> Result<Host, Refusal> {
    let others = db.number("SELECT COUNT(*) FROM hosts WHERE tenant = ?1", &[tenant])?;
    if others >= MOST_HOSTS as i64 {
        return Err(Kind::Invalid.because(format!("A tenant can have {MOST_HOSTS} Hosts at most.")));
    }
    let principal_prefixes = (others > 0).then(Vec::new);
    let reach =
        Reach { services: vec![service.into()], issuers: None, principal_prefixes, v1: true };
    let id = Uuid::now_v7();
    let added = db.execute(
        "INSERT INTO hosts (id, tenant, name, reach, created_at) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO NOTHING",
        &[&id, tenant, name, &Json(&reach), &Time::now()],
    )?;
    if added == 0 {
        return Err(Kind::IdConflict.because(format!("A Host named `{name}` already exists.")));
    }
    Ok(Host { id, name: name.clone(), reach, keys: Vec::new() })
}

pub fn set_reach(db: &mut Db, host: &Host) -> Result<(), StoreError> {
    db.execute("UPDATE hosts SET reach = ?2 WHERE id = ?1", &[&host.id, &Json(&host.reach)])?;
    db.change_rights()
}

/// Makes `secret` the Host's key. Its earlier keys work for `overlap` more at most.
pub fn rotate(
    db: &mut Db,
    ring: &KeyRing,
    host: Uuid,
    secret: &Secret,
    overlap: SignedDuration,
) -> Result<(), Refusal> {
    db.execute(
        "UPDATE host_keys SET expires_at = ?2
         WHERE host = ?1 AND (expires_at IS NULL OR expires_at > ?2)",
        &[&host, &Time::now().plus(overlap)],
    )?;
    add_secret(db, ring, host, secret)
}

pub fn add_secret(db: &mut Db, ring: &KeyRing, host: Uuid, secret: &Secret) -> Result<(), Refusal> {
    let sealed = ring.seal(host.as_bytes(), secret.0.as_bytes());
    let sealed = sealed.ok_or_else(|| Refusal::internal("sealing failed"))?;
    add_key(db, ring, host, secret, Some(sealed))
}

/// By its name or id.
pub fn find(db: &mut Db, ring: &KeyRing, tenant: &Tenant, wanted: &str) -> Result<Host, Refusal> {
    let is_wanted = |host: &Host| host.name.as_str() == wanted || wanted.parse() == Ok(host.id);
    let missing = || format!("There is no Host `{wanted}`. See `loregate host list`.");
    let found = list(db, ring, tenant, None)?.into_iter().find(is_wanted);
    found.ok_or_else(|| Kind::NotFound.because(missing()))
}

/// The tenant's first Host, which is added if there is none.
pub fn first(db: &mut Db, ring: &KeyRing, tenant: &Tenant, service: &str) -> Result<Host, Refusal> {
    match list(db, ring, tenant, None)?.into_iter().next() {
        Some(first) => Ok(first),
        None => add(db, tenant, &Slug("sagasmith".into()), service),
    }
}

/// Registers the secret of [`SECRET_VARIABLE`] as a key of the first Host, without storing it.
/// Returns that Host if the secret is new. One that is, or was, any Host's key is left as it is.
pub fn adopt(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    service: &str,
    secret: &Secret,
) -> Result<Option<Uuid>, Refusal> {
    let fingerprint = secret.fingerprint(db, ring)?;
    let sql =
        "SELECT hosts.tenant FROM host_keys JOIN hosts ON hosts.id = host WHERE fingerprint = ?1";
    if db.row::<Tenant>(sql, &[&fingerprint])?.as_ref() == Some(tenant) {
        return Ok(None);
    }
    if db
        .number("SELECT COUNT(*) FROM removed_host_keys WHERE fingerprint = ?1", &[&fingerprint])?
        > 0
    {
        tracing::warn!("{SECRET_VARIABLE} is ignored: it is the secret of a Host that was removed");
        return Ok(None);
    }
    let host = first(db, ring, tenant, service)?.id;
    add_key(db, ring, host, secret, None).map(|()| Some(host))
}

fn add_key(
    db: &mut Db,
    ring: &KeyRing,
    host: Uuid,
    secret: &Secret,
    sealed: Option<Vec<u8>>,
) -> Result<(), Refusal> {
    let fingerprint = secret.fingerprint(db, ring)?;
    let added = db.execute(
        "INSERT INTO host_keys (fingerprint, host, sealed) VALUES (?1, ?2, ?3)
         ON CONFLICT DO NOTHING",
        &[&fingerprint, &host, &sealed],
    )?;
    if added == 0 {
        return Err(Kind::IdConflict
            .because("That secret is, or was, a Host's key already. Use a new one."));
    }
    Ok(db.change_rights()?)
}

pub fn remove(db: &mut Db, host: Uuid) -> Result<(), StoreError> {
    db.execute(
        "INSERT INTO removed_host_keys SELECT fingerprint FROM host_keys WHERE host = ?1
         ON CONFLICT DO NOTHING",
        &[&host],
    )?;
    db.execute("DELETE FROM hosts WHERE id = ?1", &[&host])?;
    db.change_rights()
}

/// The tenant's Hosts, oldest first, with their unexpired keys, newest first.
pub fn list(
    db: &mut Db,
    ring: &KeyRing,
    tenant: &Tenant,
    environment: Option<&Secret>,
) -> Result<Vec<Host>, StoreError> {
    let sql = "SELECT id, name, reach FROM hosts WHERE tenant = ?1 ORDER BY created_at, id";
    let of_environment = environment.map(|secret| secret.fingerprint(db, ring)).transpose()?;
    let mut hosts = Vec::new();
    for (id, name, Json(reach)) in db.rows::<(Uuid, _, _)>(sql, &[tenant])? {
        let rows: Vec<(Digest, Option<Vec<u8>>, Option<Time>)> = db.rows(
            "SELECT fingerprint, sealed, expires_at FROM host_keys
             WHERE host = ?1 AND (expires_at IS NULL OR expires_at > ?2)
             ORDER BY expires_at DESC NULLS FIRST",
            &[&id, &Time::now()],
        )?;
        let keys = rows.into_iter().map(|(fingerprint, sealed, expires_at)| HostKey {
            from_environment: sealed.is_none(),
            expires_at,
            key: match sealed {
                Some(sealed) => ring
                    .unseal(id.as_bytes(), &sealed)
                    .and_then(|secret| DigestKey::new(&secret).ok()),
                None => environment
                    .filter(|_| of_environment == Some(fingerprint))
                    .and_then(Secret::key),
            },
        });
        hosts.push(Host { id, name, reach, keys: keys.collect() });
    }
    Ok(hosts)
}
