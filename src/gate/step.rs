//! Makes a tower [`Layer`] of one async function.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use futures_util::future::BoxFuture;
use tower::{Layer, Service};

use super::Outcome;
use crate::refusal::Refusal;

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

/// The rest of the stack. Steps call each other through this, so a whole stack is one future.
pub trait Next<In>: Send + Sync + 'static {
    fn run(&self, input: In) -> impl Future<Output = Result<Outcome, Refusal>> + Send;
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

impl<In, P: Step<In>, S: Next<P::Out>> Next<In> for StepService<P, S> {
    fn run(&self, input: In) -> impl Future<Output = Result<Outcome, Refusal>> + Send {
        self.0.0.run(input, &self.0.1)
    }
}

impl<In: Send + 'static, P: Step<In>, S: Next<P::Out>> Service<In> for StepService<P, S> {
    type Response = Outcome;
    type Error = Refusal;
    type Future = BoxFuture<'static, Result<Outcome, Refusal>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Refusal>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, input: In) -> Self::Future {
        let stack = self.clone();
        Box::pin(async move { stack.run(input).await })
    }
}
