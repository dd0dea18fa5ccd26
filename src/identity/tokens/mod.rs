//! Bearer JWTs from a tenant's identity provider.

mod key_set;
mod settings;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::Context;
use jsonwebtoken::{Validation, errors::ErrorKind};
use key_set::{KeySet, Keys};
use quick_cache::sync::Cache;
use serde_json::{Map, Value};
pub use settings::Settings;
use sha2::{Digest as _, Sha256};
use uuid::Uuid;

use super::{Audience, Principal, Tenant};
use crate::{
    clock::{SignedDuration, Time},
    json::one_or_many,
    keyring::Digest,
    policy::Name,
    refusal::{Kind, Refusal},
};

const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);
const MOST_BYTES: usize = 16 * 1024;
/// Tokens whose signature need not be checked again, for each issuer.
const REMEMBERED: usize = 50_000;

#[derive(Default)]
pub struct Issuers(HashMap<Tenant, Vec<Arc<Issuer>>>);

pub struct Issuer {
    pub settings: Settings,
    id: Uuid,
    keys: KeySet,
    verified: Cache<Digest, (Arc<Keys>, Arc<Token>)>,
}

/// What a verified token comes down to.
pub struct Token {
    pub issuer_id: Uuid,
    pub principal: Name,
    pub roles: Vec<Name>,
    /// Its issuer grants roles by scope, so a token with none was meant to have none.
    pub is_scoped: bool,
    /// Who acts for the principal (RFC 8693).
    pub actor: Option<Name>,
    expires_at: Time,
}

type Claims = Map<String, Value>;

impl Issuers {
    /// An issuer whose settings are the same as in `before` keeps its keys and its cache.
    pub fn new(all: &[Settings], before: &Self) -> anyhow::Result<Self> {
        let mut issuers = Self::default();
        for settings in all {
            let mut known = before.0.get(&settings.tenant).into_iter().flatten();
            let issuer = match known.find(|issuer| issuer.settings == *settings) {
                Some(same) => same.clone(),
                None => {
                    Issuer::new(settings).with_context(|| format!("issuer `{}`", settings.name))?
                }
            };
            issuers.0.entry(settings.tenant.clone()).or_default().push(issuer);
        }
        Ok(issuers)
    }

    pub fn serving<'a>(
        &'a self,
        tenant: &Tenant,
        audience: &'a Audience,
    ) -> impl Iterator<Item = &'a Arc<Issuer>> + use<'a> {
        let serves = |issuer: &&Arc<Issuer>| match &issuer.settings.services {
            Some(services) => services.iter().any(|name| name.as_str() == audience.service),
            None => audience.is_upstream,
        };
        self.0.get(tenant).into_iter().flatten().filter(serves)
    }

    /// `None` where no issuer serves, or for a bearer that is no JWT: a Host may add its own.
    pub(super) async fn verify(
        &self,
        tenant: &Tenant,
        audience: &Audience,
        bearer: &str,
    ) -> Result<Option<Arc<Token>>, Refusal> {
        let issuers = || self.serving(tenant, audience);
        if issuers().next().is_none() || bearer.matches('.').count() != 2 {
            return Ok(None);
        }
        let digest =
            [&audience.service, " ", bearer].iter().fold(Sha256::new(), Sha256::chain_update);
        let digest: Digest = digest.finalize().into();
        for issuer in issuers() {
            if let Some((keys, token)) = issuer.verified.get(&digest)
                && Arc::ptr_eq(&keys, &issuer.keys.current().await?)
            {
                return Ok(Some(token));
            }
        }
        if bearer.len() > MOST_BYTES {
            return Err(refused(&format!("it is over the limit of {MOST_BYTES} bytes")));
        }
        let claimed: Claims = jsonwebtoken::dangerous::insecure_decode_claims(bearer)
            .map_err(|_| refused("it is malformed"))?;
        let is_named = |issuer: &&Arc<Issuer>| {
            claimed.get("iss").and_then(Value::as_str) == Some(&issuer.settings.issuer)
        };
        let issuer =
            issuers().find(is_named).ok_or_else(|| refused("its `iss` is not trusted here"))?;
        let (keys, token) = Box::pin(issuer.verify(&audience.service, bearer)).await?;
        issuer.verified.insert(digest, (keys, token.clone()));
        Ok(Some(token))
    }
}

impl Issuer {
    fn new(settings: &Settings) -> anyhow::Result<Arc<Self>> {
        let id = Sha256::digest(format!("{} {}", settings.tenant, settings.name));
        Ok(Arc::new(Self {
            settings: settings.clone(),
            id: Uuid::from_bytes(id.first_chunk().copied().unwrap_or_default()),
            keys: KeySet::new(settings)?,
            verified: Cache::new(REMEMBERED),
        }))
    }

    async fn verify(
        &self,
        service: &str,
        bearer: &str,
    ) -> Result<(Arc<Keys>, Arc<Token>), Refusal> {
        let header = jsonwebtoken::decode_header(bearer).ok();
        let header =
            header.filter(|it| self.settings.algorithms.contains(&it.alg) && it.crit.is_none());
        let header = header.ok_or_else(|| refused("its algorithm is not accepted here"))?;
        let mut keys = self.keys.current().await?;
        if keys.fitting(&header).is_empty() {
            keys = self.keys.renewed().await?;
        }
        let audience = self.settings.audience.replace("{service}", service);
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&audience]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW.as_secs().unsigned_abs();

        let mut why = "its signature matches none of the issuer's keys".to_owned();
        for key in keys.fitting(&header) {
            why = match jsonwebtoken::decode(bearer, &key, &validation).map_err(|it| it.into_kind())
            {
                Ok(decoded) => return Ok((keys, Arc::new(self.token(&decoded.claims)?))),
                Err(ErrorKind::ExpiredSignature) => return Err(expired()),
                Err(ErrorKind::ImmatureSignature) => "it is not valid yet".into(),
                Err(ErrorKind::InvalidAudience) => format!("its `aud` must hold `{audience}`"),
                Err(
                    ErrorKind::MissingRequiredClaim(name) | ErrorKind::InvalidClaimFormat(name),
                ) => {
                    format!("its `{name}` is missing or malformed")
                }
                Err(_) => why,
            };
        }
        Err(refused(&why))
    }

    fn token(&self, claims: &Claims) -> Result<Token, Refusal> {
        let Settings {
            name, principal_claim, principal_prefix, roles_claim, roles, scopes, ..
        } = &self.settings;
        let subject = principal_claim.as_deref().unwrap_or("sub");
        let prefix = principal_prefix.clone().unwrap_or_else(|| format!("{name}:"));
        let principal = text(claims, subject).map(|subject| format!("{prefix}{subject}"));
        // Those are the local user's, and each Host's own.
        let principal = principal.filter(|principal| !principal.starts_with("system:"));
        let principal =
            principal.ok_or_else(|| refused(&format!("its `{subject}` names nobody")))?;
        let is_unverified =
            claim(claims, "email_verified").is_some_and(|it| it == false || it == "false");
        if subject == "email" && is_unverified {
            return Err(refused("its `email` is not verified"));
        }
        let actor =
            claims.get("act").map(|_| text(claims, "act.sub").map(|it| format!("{name}:{it}")));
        let actor =
            actor.map(|it| it.ok_or_else(|| refused("its `act` names nobody"))).transpose()?;

        let claimed = roles_claim.iter().flat_map(|path| values(claims, path));
        let claimed = claimed.filter_map(|value| match roles {
            Some(mapped) => mapped.get(value).cloned(),
            None => Some(value.into()),
        });
        let granted = ["scope", "scp"].into_iter().flat_map(|path| values(claims, path));
        let granted =
            granted.flat_map(str::split_whitespace).filter_map(|it| scopes.get(it).cloned());
        let seconds = claims.get("exp").and_then(Value::as_f64).unwrap_or_default();
        Ok(Token {
            issuer_id: self.id,
            principal: principal.into(),
            roles: BTreeSet::from_iter(claimed.chain(granted)).into_iter().collect(),
            is_scoped: !scopes.is_empty(),
            actor: actor.map(Name::from),
            expires_at: Time((seconds * 1e6) as i64),
        })
    }
}

impl Token {
    pub(super) fn check_time(&self, now: Time) -> Result<(), Refusal> {
        if now < self.expires_at { Ok(()) } else { Err(expired()) }
    }
}

/// The claim of that name or, failing that, at that path of names between dots.
fn claim<'a>(claims: &'a Claims, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| {
        let (first, rest) = path.split_once('.')?;
        claim(claims.get(first)?.as_object()?, rest)
    })
}

fn text<'a>(claims: &'a Claims, path: &str) -> Option<&'a str> {
    claim(claims, path)?.as_str().filter(|text| text.parse::<Principal>().is_ok())
}

/// One string, or each of a list.
fn values<'a>(claims: &'a Claims, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    claim(claims, path).into_iter().flat_map(one_or_many).filter_map(Value::as_str)
}

fn refused(why: &str) -> Refusal {
    Kind::Unauthenticated
        .because(format!("The bearer token was refused: {why}."))
        .by("bearer token")
}

fn expired() -> Refusal {
    Kind::Expired.because("The bearer token has expired. Get a new one.").by("bearer token")
}
