//! The one identity model: what every kind of credential comes down to.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A principal, role or id. Cheap to clone.
pub type Name = Arc<str>;

/// Who is asking, on whose behalf, as which character, in which role and phase.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Standing {
    pub credential: CredentialKind,
    /// The principal whose rights are checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester: Option<Name>,
    /// The world or campaign.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<Name>,
    /// The resource's real owner, whatever the caller claims.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    /// The registered Host that vouches for the requester, or a token's `act`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Name>,
    /// The member who answers for an agent seat, or the account that is linked to the requester.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sponsor: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub character: Option<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Name>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CredentialKind {
    #[default]
    None,
    WorldKey,
    Seat,
    AccountToken,
    /// A person who is signed in to the console.
    Console,
    ServiceKey,
    /// A bearer token from the tenant's identity provider.
    Jwt,
    EnvelopeV1,
    EnvelopeV2,
    /// The principal bound to a stdio process.
    Stdio,
}
