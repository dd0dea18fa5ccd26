//! OAuth challenges. A client that meets one ignores its static headers, so there are none where
//! no issuer is configured.

use super::Docket;
use crate::{
    identity::Credential,
    refusal::{Kind, Refusal},
};

#[derive(Clone)]
pub struct Challenge {
    /// As RFC 6750 names it. `None` when no token was sent.
    pub error: Option<&'static str>,
    /// For `insufficient_scope`, a scope that would be enough.
    pub scope: Option<String>,
}

impl Challenge {
    pub(super) fn to(refusal: &Refusal, docket: &Docket) -> Option<Self> {
        let Docket { gate, arrival, profile, request, .. } = docket;
        let issuers = gate.verifier.issuers.load();
        let mut issuers = issuers.serving(&arrival.tenant, &profile.audience).peekable();
        if issuers.peek().is_none() || request.envelope.is_some() || arrival.presented.key.is_some()
        {
            return None;
        }
        let caller = docket.notes().caller.clone();
        let has_token = caller.is_some_and(|it| matches!(it.credential, Credential::Token(_)));
        match refusal.kind() {
            Kind::Unauthenticated | Kind::Expired | Kind::KeyRevoked => {
                let error = arrival.presented.bearer.as_ref().map(|_| "invalid_token");
                Some(Self { error, scope: None })
            }
            Kind::Forbidden if has_token => {
                let scopes = Vec::from_iter(issuers.flat_map(|issuer| &issuer.settings.scopes));
                let gives = |role| scopes.iter().find(|(_, given)| *given == role);
                let (scope, _) = refusal.roles_wanted().iter().find_map(gives)?;
                Some(Self { error: Some("insufficient_scope"), scope: Some((*scope).clone()) })
            }
            _ => None,
        }
    }

    /// The value of `WWW-Authenticate`.
    pub fn header(&self, metadata_url: &str) -> String {
        let parts = [
            ("error", self.error),
            ("scope", self.scope.as_deref()),
            ("resource_metadata", Some(metadata_url)),
        ];
        let parts =
            parts.iter().filter_map(|(name, value)| Some(format!("{name}=\"{}\"", (*value)?)));
        format!("Bearer {}", Vec::from_iter(parts).join(", "))
    }
}
