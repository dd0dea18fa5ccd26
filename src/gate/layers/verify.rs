//! From presented credentials to a [`Caller`].

use std::sync::Arc;

use super::Verified;
use crate::{
    gate::{Backend, Docket, Door, Next, Outcome, Step, dialect::Dialect},
    identity::{Caller, Credential, Need, envelope::Fault},
    refusal::{Kind, Refusal},
};

pub struct Verify<B>(pub Arc<B>);

impl<B: Backend> Step<Arc<Docket>> for Verify<B> {
    type Out = Verified;

    async fn run(
        &self,
        docket: Arc<Docket>,
        next: &impl Next<Verified>,
    ) -> Result<Outcome, Refusal> {
        let (gate, arrival, need) = (&docket.gate, &docket.arrival, self.0.need(&docket));
        let verified = verify(&docket, need).await;
        if !verified.as_ref().is_ok_and(|caller| caller.credential_id().is_some()) {
            let exists = gate.verifier.tenant_exists(&arrival.tenant).await?;
            docket.notes().tenant_exists = Some(exists);
        }
        let caller = match verified {
            Ok(caller) => caller,
            // What needs no credential is not failed by a bad one.
            Err(_) if need == Need::Nothing => note(&docket, Credential::None),
            Err(refusal) => {
                let known = docket.notes().caller.clone();
                match known {
                    Some(caller) => docket.rates.charge_refusal(&docket, &caller).await?,
                    None => docket.rates.charge_address(&docket).await?,
                }
                return Err(refusal);
            }
        };
        next.run(Verified { docket, caller, need }).await
    }
}

async fn verify(docket: &Docket, need: Need) -> Result<Arc<Caller>, Refusal> {
    let Docket { gate, profile, arrival, request, .. } = docket;
    let (tenant, audience, presented) = (&arrival.tenant, &profile.audience, &arrival.presented);
    let envelope = request.envelope.as_deref().filter(|_| need != Need::Nothing);
    let caller = match gate.verifier.identify(tenant, audience, presented, envelope, need).await? {
        Credential::None if !matches!(need, Need::Nothing | Need::Optional | Need::Visit) => {
            let refusal = match (arrival.door, profile.dialect) {
                (Door::Rest, Dialect::OnlyWorlds) => audience.unknown_key(),
                _ => Kind::Unauthenticated.because(profile.credential_hint),
            };
            return Err(refusal.by("no credential"));
        }
        credential => note(docket, credential),
    };
    gate.verifier.admit(tenant, audience, presented, &caller.credential, request, need).await?;
    // Refused this early, a captured envelope cannot be used to drain its requester's budget.
    match caller.delegation() {
        Some(delegation) if gate.nonces.is_known_spent(tenant, delegation) => {
            Err(Fault::Replayed.into())
        }
        _ => Ok(caller),
    }
}

fn note(docket: &Docket, credential: Credential) -> Arc<Caller> {
    let caller = Arc::new(Caller { tenant: docket.arrival.tenant.clone(), credential });
    let mut notes = docket.notes();
    notes.caller = Some(caller.clone());
    if caller.credential_id().is_some() {
        notes.tenant_exists = Some(true);
    }
    caller
}
