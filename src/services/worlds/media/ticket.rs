//! A signed permission to move one object's bytes, in the name of the key that asked for it.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use uuid::Uuid;

use crate::{
    clock::{SignedDuration, Time},
    identity::Tenant,
    keyring::KeyRing,
    refusal::{Kind, Refusal},
};

const PROOF: &str = "media ticket";

#[derive(Clone, Copy, strum::IntoStaticStr)]
pub enum Purpose {
    Upload,
    Download,
    Removal,
}

impl Purpose {
    pub fn life(self) -> SignedDuration {
        SignedDuration::from_mins(if matches!(self, Self::Download) { 5 } else { 10 })
    }
}

#[derive(Clone, Copy)]
pub struct Ticket {
    pub object: Uuid,
    /// It works only while this key does, and with that key's rights as they then are.
    pub key: Uuid,
    pub expires_at: Time,
}

impl Ticket {
    pub fn sign(self, ring: &KeyRing, tenant: &Tenant, purpose: Purpose) -> String {
        let claims =
            [self.object.as_bytes(), self.key.as_bytes(), &self.expires_at.0.to_be_bytes()[..]]
                .concat();
        let proof = ring.digest(PROOF, &proven(tenant, purpose, &claims));
        BASE64.encode([&claims, &proof[..]].concat())
    }

    pub fn check(
        ring: &KeyRing,
        tenant: &Tenant,
        purpose: Purpose,
        text: &str,
    ) -> Result<Self, Refusal> {
        let read = || {
            let bytes = BASE64.decode(text).ok()?;
            let (claims, sent) = bytes.split_last_chunk::<32>()?;
            ring.honours(sent, PROOF, &proven(tenant, purpose, claims)).then_some(())?;
            let (object, rest) = claims.split_first_chunk()?;
            let (key, time) = rest.split_first_chunk()?;
            let expires_at = Time(i64::from_be_bytes(time.try_into().ok()?));
            Some(Self {
                object: Uuid::from_bytes(*object),
                key: Uuid::from_bytes(*key),
                expires_at,
            })
        };
        match read() {
            None => Err(invalid()),
            Some(ticket) if ticket.expires_at <= Time::now() => {
                Err(Kind::TicketExpired.because("This has run out. Ask for another.").by("ticket"))
            }
            Some(ticket) => Ok(ticket),
        }
    }
}

pub fn invalid() -> Refusal {
    Kind::TicketInvalid.because("This ticket or link does not work.").by("ticket")
}

fn proven<'a>(tenant: &'a Tenant, purpose: Purpose, claims: &'a [u8]) -> [&'a [u8]; 3] {
    [tenant.as_bytes(), <&str>::from(purpose).as_bytes(), claims]
}
