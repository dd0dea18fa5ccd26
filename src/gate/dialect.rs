//! The one place where a refusal takes the form that its caller expects.

use http::StatusCode;
use serde::Serialize;
use serde_json::json;
use strum::VariantArray;

use crate::{
    json::{Fields, Raw, to_raw_value},
    mcp::{Code, Method, Request, RpcError},
    refusal::{Kind, Refusal},
};

/// Where `doc_url` points, on this gateway.
pub const ERRORS_PAGE: &str = "/api/errors";

/// How a service's tools report failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// The message alone.
    OnlyWorlds,
    /// The message, and a structured [`ToolError`].
    SagaSmith,
    /// The message alone, which fits any output schema. A refused credential is an HTTP error.
    Plain,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct ToolError<'a> {
    error: Explained<'a>,
}

#[derive(Serialize, schemars::JsonSchema)]
struct Explained<'a> {
    code: &'static str,
    message: &'a str,
    retryable: bool,
    recovery: &'static str,
}

impl<'a> From<&'a Refusal> for ToolError<'a> {
    fn from(refusal: &'a Refusal) -> Self {
        Self { error: explain(refusal) }
    }
}

fn explain(refusal: &Refusal) -> Explained<'_> {
    use Kind::*;
    let (code, retryable, recovery) = match refusal.kind() {
        Unauthenticated | KeyRevoked | OneCredential | PinRequired | TicketRequired
        | TicketInvalid | TicketExpired | TicketUsed => {
            ("authorization_denied", false, "Send a valid credential, made for this call.")
        }
        Expired => ("authorization_denied", true, "Sign a fresh envelope and send the call again."),
        WrongPhase => ("invalid_request", false, "Wait for a phase that allows this call."),
        StaleRevision => {
            ("stale_revision", true, "Read the current revision and send the call again.")
        }
        ExpiredHandle => ("expired_handle", true, "Open a new exposure."),
        UnknownSession => ("expired_handle", true, "Send `initialize` again."),
        Cancelled => ("cancelled", false, "Read before you send it again: it may have run."),
        UpstreamFailed => ("unavailable", false, "Read before you send it again: it may have run."),
        RateLimited | Locked | QuotaExceeded => {
            ("rate_limited", true, "Wait, and send the call again.")
        }
        TimedOut | Busy | UpstreamAway | MediaUnavailable | WriteFailed => {
            ("unavailable", true, "Send the call again, with the same idempotency key.")
        }
        IdempotencyError => ("idempotency_conflict", false, "Use a new idempotency key."),
        TasksFull => ("task_store_capacity", true, "Wait, and send the call again."),
        Internal => ("internal_error", false, "Tell the operator."),
        ResyncRequired => ("expired_handle", true, "Read the feed again, with no cursor."),
        FilesFull | StorageFull => ("invalid_request", false, "Remove something to make room."),
        kind if classify(kind).0 == StatusCode::FORBIDDEN => {
            ("authorization_denied", false, "Ask for the access that the message names.")
        }
        _ => ("invalid_request", false, "Correct the request as the message says."),
    };
    Explained { code, message: refusal.message(), retryable, recovery }
}

/// The HTTP status, and the REST envelope's `type` and `code`.
fn classify(kind: Kind) -> (StatusCode, &'static str, &'static str) {
    use {Kind::*, StatusCode as Status};
    let own: &str = kind.into();
    let invalid = |status| (status, "invalid_request", own);
    let unknown_caller = |code| (Status::UNAUTHORIZED, "authentication_error", code);
    match kind {
        Unauthenticated | Expired => unknown_caller("invalid_credentials"),
        KeyRevoked | TicketRequired | TicketInvalid | TicketExpired | TicketUsed => {
            unknown_caller(own)
        }
        Forbidden | WrongPhase => (Status::FORBIDDEN, "permission_error", "permission_error"),
        NotAuthor | NotReader | KeeperOnly | OwnerOnly | NotCoBuilder | HiddenNotAllowed
        | GuestNotSupported | ViewAsOwnerOnly | ReadAsOwnerOnly | ProposedOnly | OwnProposal
        | StorageFull | FilesFull => (Status::FORBIDDEN, "permission_error", own),
        OneCredential | InvalidLink | BadKey | EmptyBody => invalid(Status::BAD_REQUEST),
        PinRequired | IdConflict | ResyncRequired | StaleProposal | AlreadyMember | Exists => {
            invalid(Status::CONFLICT)
        }
        IdempotencyError => (Status::CONFLICT, own, own),
        ContentLengthRequired => invalid(Status::LENGTH_REQUIRED),
        FileTooLarge => invalid(Status::PAYLOAD_TOO_LARGE),
        UnsupportedType => invalid(Status::UNSUPPORTED_MEDIA_TYPE),
        StaleRevision => (Status::PRECONDITION_FAILED, "invalid_request", "precondition_failed"),
        Invalid | InvalidParams | HeaderMismatch | Cancelled => {
            (Status::UNPROCESSABLE_ENTITY, "invalid_request", "invalid_request")
        }
        KnownOfNotWritable
        | ServedTrimmedNotWritable
        | ReviewMarkEmpty
        | NotProposed
        | FieldNotVisible
        | TooManyOpen
        | CharacterHidden
        | CharacterPlayed
        | CharacterTaken
        | PlayerRoleFixed
        | WorldFull
        | NotALens
        | LensIsTemplate
        | LensHidden
        | HandoverRefused => invalid(Status::UNPROCESSABLE_ENTITY),
        NotFound | UnknownTool | UnknownSession | ExpiredHandle => {
            (Status::NOT_FOUND, "not_found", "not_found")
        }
        Gone => (Status::GONE, "not_found", own),
        Locked => (Status::TOO_MANY_REQUESTS, "rate_limited", "rate_limited"),
        RateLimited => (Status::TOO_MANY_REQUESTS, "rate_limited", "too_many_requests"),
        QuotaExceeded => (Status::TOO_MANY_REQUESTS, "rate_limited", own),
        TooLarge => (Status::PAYLOAD_TOO_LARGE, "api_error", "payload_too_large"),
        TimedOut => (Status::REQUEST_TIMEOUT, "api_error", own),
        UpstreamAway | UpstreamFailed => (Status::BAD_GATEWAY, "api_error", "upstream_failed"),
        WriteFailed => (Status::BAD_GATEWAY, "api_error", own),
        Busy | TasksFull => (Status::SERVICE_UNAVAILABLE, "api_error", "server_busy"),
        MediaUnavailable => (Status::SERVICE_UNAVAILABLE, "api_error", own),
        Internal => (Status::INTERNAL_SERVER_ERROR, "api_error", "api_error"),
    }
}

/// What a REST envelope holds under `error`.
#[derive(Serialize, schemars::JsonSchema)]
pub struct RestError {
    #[serde(skip)]
    pub status: StatusCode,
    r#type: &'static str,
    pub code: &'static str,
    message: String,
    param: Option<String>,
    doc_url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
}

impl From<&Refusal> for RestError {
    fn from(refusal: &Refusal) -> Self {
        let (status, r#type, code) = classify(refusal.kind());
        let (message, param) = (refusal.message().into(), refusal.param().map(String::from));
        let (doc_url, reason) = (format!("{ERRORS_PAGE}#{code}"), refusal.reason());
        Self { status, r#type, code, message, param, doc_url, reason }
    }
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct RestEnvelope<'a> {
    error: RestError,
    #[serde(flatten)]
    facts: &'a Fields,
}

pub fn rest(refusal: &Refusal) -> (StatusCode, String) {
    let envelope = RestEnvelope { error: refusal.into(), facts: refusal.facts() };
    (envelope.error.status, serde_json::to_string(&envelope).unwrap_or_default())
}

/// Each REST code, with its status and what to do about it.
pub fn rest_codes() -> Vec<(&'static str, StatusCode, &'static str)> {
    let describe = |&kind: &Kind| {
        let (status, _, code) = classify(kind);
        (code, status, explain(&kind.because("")).recovery)
    };
    let mut codes: Vec<_> = Kind::VARIANTS.iter().map(describe).collect();
    codes.sort_by_key(|&(code, status, _)| (status, code));
    codes.dedup_by_key(|(code, ..)| *code);
    codes
}

#[derive(Serialize)]
struct RpcData<'a> {
    code: &'static str,
    retryable: bool,
    recovery: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

pub fn rpc(refusal: &Refusal) -> RpcError {
    let error = match refusal.kind() {
        Kind::UnknownTool | Kind::InvalidParams => {
            RpcError::new(Code::INVALID_PARAMS, refusal.message())
        }
        Kind::HeaderMismatch => RpcError::malformed(Code::HEADER_MISMATCH, refusal.message()),
        Kind::Internal | Kind::UpstreamAway | Kind::UpstreamFailed => {
            RpcError::new(Code::INTERNAL, refusal.message())
        }
        kind => RpcError::new(Code::REFUSED, refusal.message()).with_status(classify(kind).0),
    };
    let Explained { code, retryable, recovery, .. } = explain(refusal);
    error.with_data(RpcData { code, retryable, recovery, reason: None })
}

/// For a request about a task of a built-in service.
pub fn task_reply(request: &Request, refusal: &Refusal) -> RpcError {
    let Explained { code, message, recovery, .. } = explain(refusal);
    if code != "authorization_denied" {
        return rpc_reply(request, refusal, false);
    }
    let data = RpcData { code, retryable: false, recovery, reason: Some(message) };
    RpcError::new(Code::TASK_REFUSED, message).with_data(data)
}

impl Dialect {
    /// The `structuredContent` of a tool's error.
    pub fn structured(self, refusal: &Refusal) -> Option<Raw> {
        (self == Self::SagaSmith).then(|| to_raw_value(&ToolError::from(refusal)).ok())?
    }

    /// Most refusals of a call are results, which a model can read. A rate limit is for the
    /// transport, which can wait and retry. Hosts expect a refused envelope as a result too.
    pub fn is_tool_error(self, request: &Request, refusal: &Refusal) -> bool {
        use Kind::*;
        request.method == Method::CallTool
            && match refusal.kind() {
                RateLimited | InvalidParams | HeaderMismatch | UnknownSession | Cancelled => false,
                UnknownTool => self == Self::OnlyWorlds,
                Unauthenticated | KeyRevoked | Expired | OneCredential => {
                    self != Self::Plain || request.envelope.is_some()
                }
                _ => true,
            }
    }
}

/// For a request that was read. Clients drop a connection on an HTTP error, so a refusal travels
/// with one only if the transport must act on it.
pub fn rpc_reply(request: &Request, refusal: &Refusal, is_challenged: bool) -> RpcError {
    if request.method == Method::ReadResource && refusal.kind() == Kind::NotFound {
        let is_modern = request.version.is_modern();
        let code = if is_modern { Code::INVALID_PARAMS } else { Code::NO_SUCH_RESOURCE };
        return RpcError::new(code, refusal.message()).with_data(json!({ "uri": request.name }));
    }
    let is_for_the_caller = matches!(
        refusal.kind(),
        Kind::Forbidden | Kind::TimedOut | Kind::Cancelled | Kind::Invalid
    );
    match is_for_the_caller && !is_challenged {
        true => rpc(refusal).with_status(StatusCode::OK),
        false => rpc(refusal),
    }
}
