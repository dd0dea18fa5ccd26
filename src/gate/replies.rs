//! What the stack gave, as an MCP reply.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Data, Endpoint, Fixed, Outcome,
    dialect::{self, Dialect},
};
use crate::{
    json::RawValue,
    mcp::{Method, Reply, Request, ResultType, RpcError, TASKS, ToolResult, Trace, Version},
    refusal::{Kind, Refusal},
};

/// How long a client may keep a listing. It grants nothing, so staleness is harmless.
const CACHE_MILLISECONDS: u64 = 300_000;

impl Endpoint {
    pub(super) async fn render(
        &self,
        request: &Request,
        result: Result<Outcome, Refusal>,
        is_challenged: bool,
    ) -> Option<Reply> {
        match result {
            Ok(Outcome::Relayed(reply)) => Some(reply),
            Ok(Outcome::Stream(stream)) => stream.await,
            Ok(Outcome::Data(data)) => self.data(request, &data),
            Ok(Outcome::Task(task)) if request.method == Method::CallTool => {
                self.reply_as(ResultType::Task, request, task)
            }
            Ok(Outcome::Task(task)) => self.reply(request, task),
            Ok(Outcome::Done | Outcome::Passed(_)) => self.description(request),
            Err(refusal) => self.refusal(request, &refusal, is_challenged),
        }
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
pub(super) fn unserved(fixed: &Fixed, request: &Request) -> Option<RpcError> {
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
