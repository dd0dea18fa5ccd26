//! What a request brings, and who that makes it.

use std::sync::Arc;

use uuid::Uuid;

use super::{
    Tenant, accounts,
    envelope::Envelope,
    hosts::Host,
    keys::{Key, KeyKind},
    tokens::Token,
};
use crate::{
    json::Text,
    policy::{CredentialKind, Name, Standing},
};

/// A principal's name, as an argument or an option.
pub type Principal = Text<1, 300>;

/// The credentials of a transport, unchecked. It has no `Debug`, so it cannot reach a log.
#[derive(Clone, Default)]
pub struct Presented {
    pub key: Option<String>,
    pub pin: Option<String>,
    pub bearer: Option<String>,
    pub bound: Option<Bound>,
    /// A session or a sign-in link. Only the console sets it.
    pub console: Option<String>,
}

/// A principal that the operator bound to the process, out of any caller's reach.
#[derive(Clone)]
pub struct Bound {
    pub principal: Name,
    /// It is then no credential, and only names the one actor of v1 envelopes.
    pub needs_envelope: bool,
}

/// How much proof an operation takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// No credential, or a good one.
    Optional,
    /// A read by a key, by an account token or by nobody. The service decides what each gets.
    Visit,
    /// A read by a key or an account token.
    Belong,
    Read,
    /// A read that tests the credential: any PIN that is sent gets checked.
    Confirm,
    /// A read for a member's key, and a write for any other.
    Propose,
    Write,
    /// An account token or a sign-in link, and never a session.
    SignIn,
}

pub struct Caller {
    pub tenant: Tenant,
    pub credential: Credential,
}

pub enum Credential {
    None,
    Key(Arc<Key>),
    Token(Arc<Token>),
    Envelope(Delegation),
    Stdio(Name),
}

/// An envelope, and the Host whose key signed it.
pub struct Delegation {
    pub host: Arc<Host>,
    pub envelope: Envelope,
    pub requester: Name,
}

impl Caller {
    pub fn principal(&self) -> Option<&Name> {
        match &self.credential {
            Credential::None => None,
            Credential::Key(key) => Some(&key.grant.principal),
            Credential::Token(token) => Some(&token.principal),
            Credential::Envelope(delegation) => Some(&delegation.requester),
            Credential::Stdio(principal) => Some(principal),
        }
    }

    pub fn key(&self) -> Option<&Arc<Key>> {
        if let Credential::Key(key) = &self.credential { Some(key) } else { None }
    }

    pub fn session(&self) -> Option<&Arc<Key>> {
        self.key().filter(|key| key.grant.kind == KeyKind::Session)
    }

    pub fn delegation(&self) -> Option<&Delegation> {
        if let Credential::Envelope(delegation) = &self.credential {
            Some(delegation)
        } else {
            None
        }
    }

    pub fn envelope(&self) -> Option<&Envelope> {
        self.delegation().map(|delegation| &delegation.envelope)
    }

    /// The id of the key, issuer or Host.
    pub fn credential_id(&self) -> Option<Uuid> {
        match &self.credential {
            Credential::None | Credential::Stdio(_) => None,
            Credential::Key(key) => Some(key.id),
            Credential::Token(token) => Some(token.issuer_id),
            Credential::Envelope(delegation) => Some(delegation.host.id),
        }
    }

    /// The roles that the credential itself carries. `None` leaves them to the service.
    pub fn roles(&self) -> Option<&[Name]> {
        match &self.credential {
            Credential::Key(key) if !key.grant.roles.is_empty() => Some(&key.grant.roles),
            Credential::Token(token) if token.is_scoped || !token.roles.is_empty() => {
                Some(&token.roles)
            }
            _ => None,
        }
    }

    /// As much as the credential alone settles. A service adds resource, role and phase.
    pub fn standing(&self) -> Standing {
        let credential = match &self.credential {
            Credential::None => CredentialKind::None,
            Credential::Stdio(_) => CredentialKind::Stdio,
            Credential::Token(_) => CredentialKind::Jwt,
            Credential::Envelope(sent) if sent.envelope.is_v2() => CredentialKind::EnvelopeV2,
            Credential::Envelope(_) => CredentialKind::EnvelopeV1,
            Credential::Key(key) => match key.grant.kind {
                KeyKind::Service => CredentialKind::ServiceKey,
                KeyKind::Token => CredentialKind::AccountToken,
                KeyKind::Link | KeyKind::Session => CredentialKind::Console,
                KeyKind::Seat => CredentialKind::Seat,
                _ => CredentialKind::WorldKey,
            },
        };
        let host = match &self.credential {
            Credential::Token(token) => token.actor.clone(),
            Credential::Envelope(sent) => Some(sent.host.name.0.clone()),
            _ => None,
        };
        let account = self.session().and_then(|it| it.grant.holder).map(accounts::principal);
        Standing {
            credential,
            requester: self.principal().cloned(),
            sponsor: account.filter(|account| Some(account) != self.principal()),
            host,
            character: self.envelope().and_then(Envelope::acting_character).map(Name::from),
            ..Standing::default()
        }
    }
}
