//! A guarded service, as the transports see it: messages in, replies out.

use std::sync::Arc;

use serde::Serialize;
use tower::ServiceExt;

use super::{
    Arrival, Budget, Challenge, Data, Docket, Gate, Outcome, Profile, Stack, builtin::Route,
    replies::unserved,
};
use crate::{
    cohort,
    json::to_raw_value,
    mcp::{Body, Message, Rejected, Reply, Request, Trace},
    refusal::Refusal,
    store::Lane,
};

#[derive(Clone)]
pub struct Endpoint {
    pub gate: Arc<Gate>,
    pub profile: Arc<Profile>,
    stack: Stack,
}

/// A result, with what HTTP adds to it in headers.
pub struct Answer<T> {
    pub body: T,
    pub budget: Option<Budget>,
    pub retry_after: Option<u64>,
    pub challenge: Option<Challenge>,
}

impl<T> Answer<T> {
    pub fn plain(body: T) -> Self {
        Self { body, budget: None, retry_after: None, challenge: None }
    }

    /// The same headers, for another body.
    pub fn with<U>(self, body: U) -> (T, Answer<U>) {
        let Self { body: before, budget, retry_after, challenge } = self;
        (before, Answer { body, budget, retry_after, challenge })
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        let (body, headers) = self.with(());
        headers.with(change(body)).1
    }
}

impl Endpoint {
    pub(super) fn new(gate: Arc<Gate>, profile: Arc<Profile>, stack: Stack) -> Self {
        Self { gate, profile, stack }
    }

    pub fn name(&self) -> &str {
        &self.profile.audience.service
    }

    pub fn routes(&self) -> &[Arc<Route>] {
        self.profile.fixed.as_ref().map_or(&[], |fixed| &fixed.routes)
    }

    /// Whether it may have sessions and streams.
    pub fn relays(&self) -> bool {
        self.profile.fixed.is_none()
    }

    /// Sends one request through the stack.
    pub async fn call(
        &self,
        arrival: &Arc<Arrival>,
        request: Request,
    ) -> Answer<Result<Outcome, Refusal>> {
        self.run(&self.docket(arrival, request)).await
    }

    /// Calls a built-in operation for a part of the gateway that reads the answer itself.
    pub async fn ask(
        &self,
        arrival: &Arc<Arrival>,
        operation: &str,
        arguments: &impl Serialize,
    ) -> Result<Data, Refusal> {
        match self.call(arrival, Request::call(operation, to_raw_value(arguments)?)).await.body? {
            Outcome::Data(data) => Ok(data),
            _ => Err(Refusal::internal(format_args!("`{operation}` gave no data"))),
        }
    }

    /// Whether MCP clients can reach it.
    pub fn speaks_mcp(&self) -> bool {
        self.profile.fixed.as_ref().is_none_or(|fixed| fixed.tools.is_some())
    }

    fn docket(&self, arrival: &Arc<Arrival>, request: Request) -> Arc<Docket> {
        Docket::new(self.gate.clone(), self.profile.clone(), arrival.clone(), request)
    }

    async fn run(&self, docket: &Arc<Docket>) -> Answer<Result<Outcome, Refusal>> {
        cohort::join().await;
        let body = Lane::Checks.run(self.stack.clone().oneshot(docket.clone())).await;
        let (refusal, budget) = (body.as_ref().err(), docket.notes().budget);
        let challenge = refusal.and_then(|refusal| Challenge::to(refusal, docket));
        Answer { retry_after: refusal.and_then(Refusal::retry_after), body, budget, challenge }
    }

    /// Answers an MCP body. Each message of a batch is authorized and counted alone.
    /// `trace` is the transport's, for requests that carry none of their own.
    pub async fn answer(
        &self,
        arrival: &Arc<Arrival>,
        body: Body,
        trace: &Trace,
    ) -> Answer<Option<Reply>> {
        let messages = match body {
            Body::One(message) => return self.answer_one(arrival, message, trace).await,
            Body::Batch(messages) => messages,
        };
        let (mut replies, mut budget) = (Vec::new(), None);
        for message in messages {
            let answer = self.answer_one(arrival, message, trace).await;
            replies.extend(answer.body);
            budget = answer.budget.or(budget);
        }
        Answer { budget, ..Answer::plain((!replies.is_empty()).then(|| Reply::batch(&replies))) }
    }

    async fn answer_one(
        &self,
        arrival: &Arc<Arrival>,
        message: Result<Message, Rejected>,
        trace: &Trace,
    ) -> Answer<Option<Reply>> {
        let mut request = match message {
            Ok(Message::Request(request)) => request,
            Ok(Message::Ignored) => return Answer::plain(None),
            Err(Rejected { id, error }) => {
                return Answer::plain(Some(Reply::error(id.as_deref(), &error)));
            }
        };
        let unserved = match &self.profile.fixed {
            Some(fixed) => unserved(fixed, &request),
            None => request.lacking(),
        };
        if let Some(error) = unserved {
            return Answer::plain(request.id.map(|id| Reply::error(Some(&id), &error)));
        }
        if request.trace.is_empty() {
            request.trace = trace.clone();
        }
        let docket = self.docket(arrival, *request);
        let (result, headers) = self.run(&docket).await.with(());
        let reply = self.render(&docket.request, result, headers.challenge.is_some()).await;
        headers.map(|()| reply)
    }
}
