//! A guarded service, as the transports see it: messages in, replies out.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::{
    Arrival, Budget, Challenge, Data, Docket, Fixed, Gate, Outcome, Profile, Stack,
    builtin::Route,
    dialect::{self, Dialect},
};
use crate::{
    cohort,
    json::{RawValue, to_raw_value},
    mcp::{
        Body, Message, Method, Rejected, Reply, Request, ResultType, RpcError, TASKS, ToolResult,
        Trace, Version,
    },
    refusal::{Kind, Refusal},
    store::Lane,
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
        let reply = match result {
            Ok(Outcome::Relayed(reply)) => Some(reply),
            Ok(Outcome::Stream(stream)) => stream.await,
            Ok(Outcome::Data(data)) => self.data(&docket.request, &data),
            Ok(Outcome::Task(task)) if docket.request.method == Method::CallTool => {
                self.reply_as(ResultType::Task, &docket.request, task)
            }
            Ok(Outcome::Task(task)) => self.reply(&docket.request, task),
            Ok(Outcome::Done | Outcome::Passed(_)) => self.description(&docket.request),
            Err(refusal) => self.refusal(&docket.request, &refusal, headers.challenge.is_some()),
        };
        headers.map(|()| reply)
    }

    fn data(&self, request: &Request, data: &Data) -> Option<Reply> {
        if request.method == Method::ReadResource {
            let (json, media_type) = (data.json.get(), self.profile.fixed.as_ref()?.resource_type);
            let text = serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
            let contents = json!([{ "uri": request.name, "mimeType": media_type, "text": text }]);
            return self.reply(request, Listing::of(request, "contents", contents, 0));
        }
        let meta = |receipt| ReceiptMeta { sagasmith_auth_context_receipt: receipt };
        let result = ToolResult::success(&data.json, data.receipt.as_deref().map(meta));
        self.reply(request, result.with_picture(data.picture.as_deref()))
    }

    fn refusal(&self, request: &Request, refusal: &Refusal, is_challenged: bool) -> Option<Reply> {
        let dialect = self.profile.dialect;
        if request.method.is_about_a_task() && !self.relays() && !is_challenged {
            let error = dialect::task_reply(request, refusal);
            return Some(Reply::error(request.id.as_deref(), &error));
        }
        if is_challenged || !dialect.is_tool_error(request, refusal) {
            let error = dialect::rpc_reply(request, refusal, is_challenged);
            return Some(Reply::error(request.id.as_deref(), &error));
        }
        let structured = dialect.structured(refusal);
        self.reply(request, ToolResult::failure(refusal.message(), structured.as_deref()))
    }

    fn description(&self, request: &Request) -> Option<Reply> {
        let Fixed { instructions, tools, resources, resource_type, runs_tasks, .. } =
            self.profile.fixed.as_ref()?;
        let capabilities = [
            Some(("tools", json!({}))),
            (!resources.is_empty()).then(|| ("resources", json!({}))),
            (*runs_tasks && request.version.is_modern())
                .then(|| ("extensions", json!({ TASKS: {} }))),
        ];
        let capabilities = Value::from_iter(capabilities.into_iter().flatten());
        let resources = |name, are_templates| {
            let listed = resources.iter().filter(|it| it.is_template() == are_templates);
            let listed = Vec::from_iter(listed.map(|it| it.listing(resource_type)));
            self.reply(request, Listing::of(request, name, listed, CACHE_MILLISECONDS))
        };
        let handshake = match request.method {
            Method::ListTools => {
                let tools = tools.as_deref()?;
                return self
                    .reply(request, Listing::of(request, "tools", tools, CACHE_MILLISECONDS));
            }
            Method::ListResources => return resources("resources", false),
            Method::ListTemplates => return resources("resourceTemplates", true),
            Method::Initialize => json!({
                "protocolVersion": request.version, "capabilities": capabilities,
                "serverInfo": self.profile.server, "instructions": instructions,
            }),
            Method::Discover => json!({
                "supportedVersions": Version::ALL, "capabilities": capabilities,
                "instructions": instructions, "ttlMs": CACHE_MILLISECONDS, "cacheScope": "private",
            }),
            _ => json!({}),
        };
        self.reply(request, handshake)
    }

    fn reply(&self, request: &Request, body: impl Serialize) -> Option<Reply> {
        self.reply_as(ResultType::Complete, request, body)
    }

    fn reply_as(&self, kind: ResultType, request: &Request, body: impl Serialize) -> Option<Reply> {
        let trace = (!request.trace.is_empty()).then_some(match self.profile.dialect {
            Dialect::SagaSmith => TraceMeta::Nested { sagasmith_trace_context: &request.trace },
            Dialect::OnlyWorlds | Dialect::Plain => TraceMeta::Flat(&request.trace),
        });
        Some(Reply::result_as(
            kind,
            request.id.as_deref()?,
            request.version,
            &self.profile.server,
            body,
            trace,
        ))
    }
}

/// A built-in service has one page of tools, perhaps one of resources, and perhaps tasks.
fn unserved(fixed: &Fixed, request: &Request) -> Option<RpcError> {
    let is_served = match request.method {
        Method::ListTools | Method::CallTool => true,
        Method::ListResources | Method::ListTemplates | Method::ReadResource => {
            !fixed.resources.is_empty()
        }
        method if method.is_about_a_task() && fixed.runs_tasks => return request.lacking(),
        method => method.is_handshake(),
    };
    if !is_served {
        return Some(RpcError::unknown_method(request.method.as_str(), request.version));
    }
    let unknown = || Kind::InvalidParams.because("Unknown cursor: the list has one page.");
    let is_listing = request.method.name_key().is_none() && !request.method.is_handshake();
    (is_listing && request.params.has("cursor")).then(|| dialect::rpc(&unknown()))
}

#[derive(Serialize)]
struct Listing<T> {
    #[serde(flatten)]
    items: BTreeMap<&'static str, T>,
    #[serde(flatten)]
    caching: Option<Caching>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Caching {
    ttl_ms: u64,
    cache_scope: &'static str,
}

impl<T> Listing<T> {
    fn of(request: &Request, name: &'static str, items: T, ttl_ms: u64) -> Self {
        let caching = Caching { ttl_ms, cache_scope: "private" };
        let caching = request.version.is_modern().then_some(caching);
        Self { items: [(name, items)].into(), caching }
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
