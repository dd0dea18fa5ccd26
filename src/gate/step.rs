//! Makes a tower [`Layer`] of one async function.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use tower::{Layer, Service, ServiceExt};

use super::Outcome;
use crate::refusal::Refusal;

pub(super) type Running = Pin<Box<dyn Future<Output = Result<Outcome, Refusal>> + Send>>;

/// A step takes what the one before it proved, and hands on a type that proves more. So the
/// compiler refuses a stack with a check missing or out of order.
pub trait Step<In>: Send + Sync + 'static {
    type Out: Send;

    fn run(
        &self,
        input: In,
        next: &impl Next<Self::Out>,
    ) -> impl Future<Output = Result<Outcome, Refusal>> + Send;
}

/// The rest of the stack: any tower service that ends in an [`Outcome`] or a [`Refusal`].
pub trait Next<In>: Send + Sync + 'static {
    fn run(&self, input: In) -> impl Future<Output = Result<Outcome, Refusal>> + Send;
}

impl<In: Send, S> Next<In> for S
where
    S: Service<In, Response = Outcome, Error = Refusal, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static,
{
    fn run(&self, input: In) -> impl Future<Output = Result<Outcome, Refusal>> + Send {
        self.clone().oneshot(input)
    }
}

pub fn step<P>(step: P) -> StepLayer<P> {
    StepLayer(Arc::new(step))
}

pub struct StepLayer<P>(Arc<P>);

impl<P, S> Layer<S> for StepLayer<P> {
    type Service = StepService<P, S>;

    fn layer(&self, next: S) -> Self::Service {
        StepService(Arc::new((self.0.clone(), next)))
    }
}

pub struct StepService<P, S>(Arc<(Arc<P>, S)>);

impl<P, S> Clone for StepService<P, S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<In: Send + 'static, P: Step<In>, S: Next<P::Out>> Service<In> for StepService<P, S> {
    type Response = Outcome;
    type Error = Refusal;
    type Future = Running;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Refusal>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, input: In) -> Running {
        let shared = self.0.clone();
        Box::pin(async move { shared.0.run(input, &shared.1).await })
    }
}
