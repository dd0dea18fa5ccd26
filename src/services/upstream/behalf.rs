//! What an upstream is given in place of the caller's credential.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};
use quick_cache::sync::Cache;
use serde_json::{Value, json};

use super::settings::{Credential, Settings};
use crate::{
    clock::Time,
    identity::{
        Caller, Tenant,
        envelope::{Draft, Fault, Purpose, campaign_in, revision_in},
        hosts::{GATEWAY_PRINCIPAL, Secret},
    },
    json::RawValue,
    keyring::{DigestKey, KeyRing},
    policy::Standing,
};

const ISSUER: &str = "loregate";
const TOKEN_SECONDS: i64 = 120;
/// A token is used again for this long, so that it always has most of its life left.
const TOKEN_REUSE: Duration = Duration::from_secs(30);
const MOST_TOKENS: usize = 10_000;

pub enum Behalf {
    Nothing,
    Secret(HeaderName, HeaderValue),
    Token(HeaderName, Box<Minter>),
    Envelope { service: String, key: Box<DigestKey> },
}

pub struct Minter {
    ring: Arc<KeyRing>,
    issuer: String,
    audience: String,
    tenant: Tenant,
    minted: Cache<Standing, (Instant, HeaderValue)>,
}

impl Behalf {
    pub fn new(settings: &Settings, secret: &str, ring: &Arc<KeyRing>) -> anyhow::Result<Self> {
        let name = |header: &Option<String>| {
            let name = header.as_deref().map_or(Ok(AUTHORIZATION), str::parse);
            name.context("`header` is not the name of a header")
        };
        Ok(match &settings.credential {
            None => Self::Nothing,
            Some(Credential::Secret { header, .. }) => {
                let name = name(header)?;
                let value =
                    header_value(&name, secret).context("its secret cannot go in a header")?;
                Self::Secret(name, value)
            }
            Some(Credential::Jwt { audience, issuer, header }) => {
                let minter = Minter {
                    ring: ring.clone(),
                    issuer: issuer.clone().unwrap_or(ISSUER.into()),
                    audience: audience.clone().unwrap_or(settings.name.to_string()),
                    tenant: settings.tenant.clone(),
                    minted: Cache::new(MOST_TOKENS),
                };
                Self::Token(name(header)?, Box::new(minter))
            }
            Some(Credential::Envelope { service, .. }) => {
                let key = Secret::new(secret.into())?.key().context("its secret is not a key")?;
                Self::Envelope { service: service.clone(), key: Box::new(key) }
            }
        })
    }

    pub fn headers(&self, standing: &Standing) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(8);
        headers.extend(match self {
            Self::Secret(name, value) => Some((name.clone(), value.clone())),
            Self::Token(name, minter) => minter.token(name, standing).map(|it| (name.clone(), it)),
            Self::Nothing | Self::Envelope { .. } => None,
        });
        headers
    }

    pub fn signs_envelopes(&self) -> bool {
        matches!(self, Self::Envelope { .. })
    }

    /// A Host's envelope is passed on, narrowed. Any other caller gets one of the gateway's own.
    pub fn envelope(
        &self,
        caller: &Caller,
        operation: &str,
        arguments: Option<&RawValue>,
    ) -> Result<Option<Value>, Fault> {
        let (Self::Envelope { service, key }, Some(requester)) = (self, caller.principal()) else {
            return Ok(None);
        };
        let tenant = Some(&caller.tenant).filter(|tenant| **tenant != Tenant::default_tenant());
        let purpose =
            Purpose { service, operation, requester, tenant: tenant.map_or("", Tenant::as_str) };
        if let Some(envelope) = caller.envelope() {
            return envelope.passed_on(purpose, key, Time::now()).map(Some);
        }
        let arguments =
            arguments.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default();
        let actor = caller.standing().host;
        let draft = Draft {
            purpose,
            issuer: ISSUER,
            acting_host: actor.as_deref().unwrap_or(ISSUER),
            campaign: campaign_in(&arguments).unwrap_or("local:loregate"),
            character: None,
            room_turn: ISSUER,
            base_revision: revision_in(&arguments).unwrap_or(0),
        };
        draft.sign(key, Time::now()).map(Some)
    }
}

impl Minter {
    fn token(&self, header: &HeaderName, standing: &Standing) -> Option<HeaderValue> {
        let recent = self.minted.get(standing).filter(|(at, _)| at.elapsed() < TOKEN_REUSE);
        if let Some((_, token)) = recent {
            return Some(token);
        }
        let token = header_value(header, &self.sign(standing))?;
        self.minted.insert(standing.clone(), (Instant::now(), token.clone()));
        Some(token)
    }

    fn sign(&self, Standing { requester, host, character, roles, .. }: &Standing) -> String {
        let now = Time::now().0 / 1_000_000;
        let keys = self.ring.in_force();
        let header = json!({ "alg": "EdDSA", "typ": "JWT", "kid": keys.public.kid });
        let mut claims = json!({
            "iss": self.issuer, "aud": self.audience, "iat": now, "exp": now + TOKEN_SECONDS,
            "sub": requester.as_deref().unwrap_or(GATEWAY_PRINCIPAL), "tenant": self.tenant,
            "roles": roles, "act": host.as_ref().map(|host| json!({ "sub": host })),
            "character": character,
        });
        if let Value::Object(claims) = &mut claims {
            claims.retain(|_, value| !value.is_null());
        }
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", keys.sign(signed.as_bytes()))
    }
}

/// In `Authorization`, a secret that names no scheme is a bearer.
fn header_value(header: &HeaderName, secret: &str) -> Option<HeaderValue> {
    let scheme = if header == AUTHORIZATION && !secret.contains(' ') { "Bearer " } else { "" };
    let mut value = HeaderValue::try_from(format!("{scheme}{secret}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}
