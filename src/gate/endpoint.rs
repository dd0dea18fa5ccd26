//! A guarded service, as the transports see it: messages in, replies out.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::{
    Arrival, Budget, Docket, Gate, Outcome, Profile, Stack,
    dialect::{self, Dialect, ToolError},
};
use crate::{
    json::{RawValue, to_raw_value},
    mcp::{Body, Message, Method, Rejected, Reply, Request, ToolResult, Trace, Version},
    refusal::Refusal,
};

/// How long a client may keep a listing. It grants nothing, so staleness is harmless.
const CACHE_MILLISECONDS: u64 = 300_000;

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
}

impl Endpoint {
    pub(super) fn new(gate: Arc<Gate>, profile: Arc<Profile>, stack: Stack) -> Self {
        Self { gate, profile, stack }
    }

    pub fn name(&self) -> &str {
        &self.profile.audience.service
    }

    /// Sends one request through the stack, and hands the result to `render`.
    pub async fn call<T>(
        &self,
        arrival: &Arc<Arrival>,
        request: Request,
        render: impl FnOnce(&Request, Result<Outcome, Refusal>) -> T,
    ) -> Answer<T> {
        let docket = Docket::new(self.gate.clone(), self.profile.clone(), arrival.clone(), request);
        let result = self.stack.clone().oneshot(docket.clone()).await;
        let (budget, retry_after) =
            (docket.notes().budget, result.as_ref().err().and_then(Refusal::retry_after));
        Answer { body: render(&docket.request, result), budget, retry_after }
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
        Answer {
            body: (!replies.is_empty()).then(|| Reply::batch(&replies)),
            budget,
            retry_after: None,
        }
    }

    async fn answer_one(
        &self,
        arrival: &Arc<Arrival>,
        message: Result<Message, Rejected>,
        trace: &Trace,
    ) -> Answer<Option<Reply>> {
        let body = match message {
            Ok(Message::Request(id, mut request)) => {
                if request.trace.is_empty() {
                    request.trace = trace.clone();
                }
                return self
                    .call(arrival, request, |request, result| {
                        Some(self.render(&id, request, result))
                    })
                    .await;
            }
            Ok(Message::Cancel(_) | Message::Ignored) => None,
            Err(Rejected { id, error }) => Some(Reply::error(id.as_deref(), &error)),
        };
        Answer { body, budget: None, retry_after: None }
    }

    fn render(&self, id: &RawValue, request: &Request, result: Result<Outcome, Refusal>) -> Reply {
        let dialect = self.profile.dialect;
        match result {
            Ok(Outcome::Described) if request.method == Method::ListTools => self.reply(
                id,
                request,
                Listing { tools: &self.profile.tools, caching: Caching::of(request) },
            ),
            Ok(Outcome::Described) => self.reply(id, request, self.handshake(request)),
            Ok(Outcome::Data(data)) => {
                let meta = data
                    .receipt
                    .as_deref()
                    .map(|receipt| ReceiptMeta { sagasmith_auth_context_receipt: receipt });
                self.reply(id, request, ToolResult::success(&data.json, meta))
            }
            Err(refusal)
                if request.method == Method::CallTool && dialect.is_tool_error(&refusal) =>
            {
                let structured = (dialect == Dialect::SagaSmith)
                    .then(|| to_raw_value(&ToolError::from(&refusal)).ok());
                self.reply(
                    id,
                    request,
                    ToolResult::failure(refusal.message(), structured.flatten().as_deref()),
                )
            }
            Err(refusal) => Reply::error(Some(id), &dialect::rpc(&refusal)),
        }
    }

    fn handshake(&self, request: &Request) -> Value {
        let Profile { server, instructions, .. } = &*self.profile;
        let capabilities = json!({ "tools": {} });
        match request.method {
            Method::Initialize => json!({
                "protocolVersion": request.version, "capabilities": capabilities,
                "serverInfo": server, "instructions": instructions,
            }),
            Method::Discover => json!({
                "supportedVersions": Version::ALL, "capabilities": capabilities, "instructions": instructions,
                "ttlMs": CACHE_MILLISECONDS, "cacheScope": "private",
            }),
            _ => json!({}),
        }
    }

    fn reply(&self, id: &RawValue, request: &Request, body: impl Serialize) -> Reply {
        let trace = (!request.trace.is_empty()).then_some(match self.profile.dialect {
            Dialect::SagaSmith => TraceMeta::Nested { sagasmith_trace_context: &request.trace },
            Dialect::OnlyWorlds => TraceMeta::Flat(&request.trace),
        });
        Reply::result(id, request.version, &self.profile.server, body, trace)
    }
}

#[derive(Serialize)]
struct Listing<'a> {
    tools: &'a RawValue,
    #[serde(flatten)]
    caching: Option<Caching>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Caching {
    ttl_ms: u64,
    cache_scope: &'static str,
}

impl Caching {
    fn of(request: &Request) -> Option<Self> {
        request
            .version
            .is_modern()
            .then_some(Self { ttl_ms: CACHE_MILLISECONDS, cache_scope: "private" })
    }
}

#[derive(Serialize)]
struct ReceiptMeta<'a> {
    sagasmith_auth_context_receipt: &'a RawValue,
}

#[derive(Serialize)]
#[serde(untagged)]
enum TraceMeta<'a> {
    Flat(&'a Trace),
    Nested { sagasmith_trace_context: &'a Trace },
}
