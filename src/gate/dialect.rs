//! The one place where a refusal takes the form that its caller expects.

use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::{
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
        Unauthenticated | KeyRevoked | OneCredential | PinRequired => {
            ("authorization_denied", false, "Send a valid credential, made for this call.")
        }
        Expired => ("authorization_denied", true, "Sign a fresh envelope and send the call again."),
        Forbidden | NotAuthor | NotReader | KeeperOnly | HiddenNotAllowed | GuestNotSupported => {
            ("authorization_denied", false, "Ask for the access that the message names.")
        }
        WrongPhase => ("invalid_request", false, "Wait for a phase that allows this call."),
        Invalid | InvalidLink | InvalidParams | HeaderMismatch | UnknownTool | NotFound
        | IdConflict | TooLarge => {
            ("invalid_request", false, "Correct the request as the message says.")
        }
        StaleRevision => {
            ("stale_revision", true, "Read the current revision and send the call again.")
        }
        ExpiredHandle => ("expired_handle", true, "Open a new exposure."),
        UnknownSession => ("expired_handle", true, "Send `initialize` again."),
        Cancelled => ("cancelled", false, "Read before you send it again: it may have run."),
        UpstreamFailed => ("unavailable", false, "Read before you send it again: it may have run."),
        RateLimited | Locked => ("rate_limited", true, "Wait, and send the call again."),
        TimedOut | Busy | UpstreamAway => {
            ("unavailable", true, "Send the call again, with the same idempotency key.")
        }
        Internal => ("internal_error", false, "Tell the operator."),
    };
    Explained { code, message: refusal.message(), retryable, recovery }
}

/// The HTTP status, and the REST envelope's `type` and `code`.
fn classify(kind: Kind) -> (StatusCode, &'static str, &'static str) {
    use {Kind::*, StatusCode as Status};
    let forbidden = |code| (Status::FORBIDDEN, "permission_error", code);
    let invalid = |status, code| (status, "invalid_request", code);
    match kind {
        Unauthenticated | Expired => {
            (Status::UNAUTHORIZED, "authentication_error", "invalid_credentials")
        }
        KeyRevoked => (Status::UNAUTHORIZED, "authentication_error", "key_revoked"),
        Forbidden | WrongPhase => forbidden("permission_error"),
        NotAuthor => forbidden("not_author"),
        NotReader => forbidden("not_reader"),
        KeeperOnly => forbidden("keeper_only"),
        HiddenNotAllowed => forbidden("hidden_not_allowed"),
        GuestNotSupported => forbidden("guest_not_supported"),
        OneCredential => invalid(Status::BAD_REQUEST, "one_credential"),
        InvalidLink => invalid(Status::BAD_REQUEST, "invalid_link"),
        PinRequired => invalid(Status::CONFLICT, "pin_required"),
        IdConflict => invalid(Status::CONFLICT, "id_conflict"),
        StaleRevision => invalid(Status::PRECONDITION_FAILED, "precondition_failed"),
        Invalid | InvalidParams | HeaderMismatch | Cancelled => {
            invalid(Status::UNPROCESSABLE_ENTITY, "invalid_request")
        }
        NotFound | UnknownTool | UnknownSession | ExpiredHandle => {
            (Status::NOT_FOUND, "not_found", "not_found")
        }
        Locked => (Status::TOO_MANY_REQUESTS, "rate_limited", "rate_limited"),
        RateLimited => (Status::TOO_MANY_REQUESTS, "rate_limited", "too_many_requests"),
        TooLarge => (Status::PAYLOAD_TOO_LARGE, "api_error", "payload_too_large"),
        TimedOut => (Status::REQUEST_TIMEOUT, "api_error", "timed_out"),
        UpstreamAway | UpstreamFailed => (Status::BAD_GATEWAY, "api_error", "upstream_failed"),
        Busy => (Status::SERVICE_UNAVAILABLE, "api_error", "server_busy"),
        Internal => (Status::INTERNAL_SERVER_ERROR, "api_error", "api_error"),
    }
}

pub fn rest(refusal: &Refusal) -> (StatusCode, Value) {
    let (status, kind, code) = classify(refusal.kind());
    let (message, param, doc_url) =
        (refusal.message(), refusal.param(), format!("{ERRORS_PAGE}#{code}"));
    (
        status,
        json!({ "error": {
            "type": kind, "code": code, "message": message, "param": param, "doc_url": doc_url,
        } }),
    )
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
    error.with_data(json!({ "code": code, "retryable": retryable, "recovery": recovery }))
}

impl Dialect {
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
pub fn rpc_reply(refusal: &Refusal, is_challenged: bool) -> RpcError {
    let is_for_the_caller = matches!(
        refusal.kind(),
        Kind::Forbidden | Kind::TimedOut | Kind::Cancelled | Kind::Invalid
    );
    match is_for_the_caller && !is_challenged {
        true => rpc(refusal).with_status(StatusCode::OK),
        false => rpc(refusal),
    }
}
