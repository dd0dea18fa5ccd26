//! Every way in which an envelope can be wrong.

use crate::refusal::{Kind, Refusal};

#[derive(Clone, Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    #[error("it is not an object")]
    NotAnObject,
    #[error("it is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("its `schema` must be `sagasmith.auth-context/v2` or `sagasmith.auth-context/v1`")]
    Schema,
    #[error("its key `{0:.100}` is {1}")]
    FieldSet(String, &'static str),
    #[error("its `{0}` must be {1}")]
    FieldValue(&'static str, String),
    #[error("it must expire after it was issued, and within 15 minutes")]
    Lifetime,
    #[error("its signature does not match any Host's key")]
    Signature,
    #[error("it was issued more than 30 seconds in the future. Check the Host's clock")]
    Future,
    #[error("it has expired. Sign a fresh one")]
    Expired,
    #[error("protocol 2026-07-28 needs a v2 envelope")]
    V2Required,
    #[error("its `target_service` must be `{0}`")]
    TargetService(String),
    #[error("its `authorized_audience` must be `{0}`")]
    Audience(String),
    #[error("`{0:.128}` is not among its `allowed_operations`")]
    Operation(String),
    #[error("for a task, its `allowed_operations` must be `{0:.128}` alone")]
    OneOperation(String),
    #[error(
        "its owner, acting Host, character, campaign, room turn and base revision must be those \
         of the call that made the task"
    )]
    TaskTerms,
    #[error("its `tenant_id` must be empty, or the tenant in the path")]
    Tenant,
    #[error("its `actor_principal` is not the principal of this call")]
    Actor,
    #[error("its `campaign_id` is not the campaign that the call names")]
    Campaign,
    #[error(
        "its `base_revision` differs from the call's revision. Read the campaign, and sign again"
    )]
    BaseRevision,
    #[error("its `authorization_epoch` is out of date. Open the exposure again")]
    Epoch,
    #[error("its nonce was already used. Sign a fresh envelope for every attempt")]
    Replayed,
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        let kind = match fault {
            Fault::Expired | Fault::Epoch => Kind::Expired,
            Fault::BaseRevision => Kind::StaleRevision,
            _ => Kind::Unauthenticated,
        };
        let check: &str = (&fault).into();
        kind.because(format!("The delegation envelope was refused: {fault}."))
            .by(format!("envelope: {check}"))
    }
}
