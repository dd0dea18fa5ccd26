//! The caller's standing, the decision on it, and the hand-over to the service.

use std::sync::Arc;

use super::{Bound, Permitted, Resolved, Verified};
use crate::{
    cohort,
    gate::{Backend, Next, Outcome, Step},
    policy::{Call, Standing},
    refusal::Refusal,
};

pub struct Resolve<B>(pub Arc<B>);

impl<B: Backend> Step<Bound<B::Call>> for Resolve<B> {
    type Out = Resolved<B::Call, B::Scope>;

    async fn run(
        &self,
        bound: Bound<B::Call>,
        next: &impl Next<Self::Out>,
    ) -> Result<Outcome, Refusal> {
        let (standing, scope) = self.0.resolve(&bound.verified.caller, &bound.call).await?;
        next.run(Resolved { bound, standing, scope }).await
    }
}

pub struct Decide<B>(pub Arc<B>);

impl<B: Backend> Step<Resolved<B::Call, B::Scope>> for Decide<B> {
    type Out = Permitted<B::Call, B::Scope>;

    async fn run(
        &self,
        resolved: Resolved<B::Call, B::Scope>,
        next: &impl Next<Self::Out>,
    ) -> Result<Outcome, Refusal> {
        let Resolved {
            bound: Bound { verified: Verified { docket, caller, .. }, call },
            standing,
            scope,
        } = resolved;
        cohort::keep_step().await;
        docket.notes().standing = Some(standing.clone());
        let permit = self.0.policy(&caller, &call).decide(call, standing)?;
        docket.notes().rule = Some(permit.rule().clone());
        cohort::keep_step().await;
        next.run(Permitted { docket, caller, permit, scope }).await
    }
}

impl<C: Call, S> Permitted<C, S> {
    /// For a write to call inside its transaction, with the standing that it found there.
    pub fn renew(self, standing: Standing, scope: S) -> Result<Self, Refusal> {
        let Self { docket, caller, permit, .. } = self;
        docket.notes().standing = Some(standing.clone());
        let permit = permit.renew(standing)?;
        docket.notes().rule = Some(permit.rule().clone());
        Ok(Self { docket, caller, permit, scope })
    }
}

pub struct Dispatch<B>(pub Arc<B>);

impl<B: Backend> Next<Permitted<B::Call, B::Scope>> for Dispatch<B> {
    fn run(
        &self,
        job: Permitted<B::Call, B::Scope>,
    ) -> impl Future<Output = Result<Outcome, Refusal>> + Send {
        self.0.run(job)
    }
}
