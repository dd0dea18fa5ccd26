//! Why a request was not served. The gate renders a refusal in each caller's dialect.

use std::{borrow::Cow, fmt::Display, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::json::{self, Fields};

/// A message may quote the caller's input, so its length needs a limit of its own.
const MESSAGE_CHARS: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// The credential is missing, unknown or wrong.
    Unauthenticated,
    KeyRevoked,
    /// The credential was good once; a fresh one will work.
    Expired,
    OneCredential,
    Locked,
    Forbidden,
    WrongPhase,
    Invalid,
    UnknownTool,
    /// A cursor, task, state or other parameter that names nothing.
    InvalidParams,
    HeaderMismatch,
    UnknownSession,
    NotFound,
    IdConflict,
    StaleRevision,
    ExpiredHandle,
    RateLimited,
    TooLarge,
    TimedOut,
    Cancelled,
    Busy,
    TasksFull,
    /// The call did not run.
    UpstreamAway,
    UpstreamFailed,
    Internal,

    // OnlyWorlds' own codes, which its clients branch on.
    AlreadyMember,
    BadKey,
    CharacterHidden,
    CharacterPlayed,
    CharacterTaken,
    ContentLengthRequired,
    EmptyBody,
    Exists,
    FieldNotVisible,
    FileTooLarge,
    FilesFull,
    Gone,
    GuestNotSupported,
    HandoverRefused,
    HiddenNotAllowed,
    IdempotencyError,
    InvalidLink,
    KeeperOnly,
    KnownOfNotWritable,
    LensHidden,
    LensIsTemplate,
    MediaUnavailable,
    NotALens,
    NotAuthor,
    NotCoBuilder,
    NotProposed,
    NotReader,
    OwnProposal,
    OwnerOnly,
    PinRequired,
    PlayerRoleFixed,
    ProposedOnly,
    QuotaExceeded,
    ReadAsOwnerOnly,
    ResyncRequired,
    ReviewMarkEmpty,
    ServedTrimmedNotWritable,
    StaleProposal,
    StorageFull,
    TicketExpired,
    TicketInvalid,
    TicketRequired,
    TicketUsed,
    TooManyOpen,
    UnsupportedType,
    ViewAsOwnerOnly,
    WorldFull,
    WriteFailed,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Refusal(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: Kind,
    message: Cow<'static, str>,
    param: Option<String>,
    rule: Option<Cow<'static, str>>,
    retry_after: Option<u64>,
    roles: Vec<Arc<str>>,
    reason: Option<&'static str>,
    facts: Fields,
}

impl Kind {
    pub fn because(self, message: impl Into<Cow<'static, str>>) -> Refusal {
        let mut message = message.into();
        if let Some((end, _)) = message.char_indices().nth(MESSAGE_CHARS) {
            message.to_mut().replace_range(end.., "…");
        }
        Refusal(Box::new(Details {
            kind: self,
            message,
            param: None,
            rule: None,
            retry_after: None,
            roles: Vec::new(),
            reason: None,
            facts: Fields::default(),
        }))
    }
}

impl Refusal {
    /// A bad value in the argument or field `param`.
    pub fn invalid(param: &str, message: impl Into<Cow<'static, str>>) -> Self {
        Kind::Invalid.because(message).about(param)
    }

    /// A fault of ours. The cause goes to the log, not to the caller.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Kind::Internal.because("The gateway failed to complete the request. Its log has the cause.")
    }

    pub fn of_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Names the argument, field or header at fault.
    pub fn about(mut self, param: &str) -> Self {
        self.0.param = Some(param.to_owned());
        self
    }

    /// Names the rule or guard that decided, for the audit trail. It never holds caller's text.
    pub fn by(mut self, rule: impl Into<Cow<'static, str>>) -> Self {
        self.0.rule = Some(rule.into());
        self
    }

    pub fn retry_in(mut self, seconds: u64) -> Self {
        self.0.retry_after = Some(seconds.max(1));
        self
    }

    /// Names the roles, any of which would have been enough.
    pub fn for_want_of(mut self, roles: Vec<Arc<str>>) -> Self {
        self.0.roles = roles;
        self
    }

    /// Tells apart the causes of one kind, for a client that must act on which it is.
    pub fn for_reason(mut self, reason: &'static str) -> Self {
        self.0.reason = Some(reason);
        self
    }

    /// Adds something that helps the caller recover, such as the state that it missed.
    pub fn showing(mut self, name: &str, fact: impl Serialize) -> Self {
        self.0.facts.set(name, fact);
        self
    }

    pub fn reason(&self) -> Option<&'static str> {
        self.0.reason
    }

    pub fn facts(&self) -> &Fields {
        &self.0.facts
    }

    pub fn roles_wanted(&self) -> &[Arc<str>] {
        &self.0.roles
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn param(&self) -> Option<&str> {
        self.0.param.as_deref()
    }

    pub fn rule(&self) -> Option<&str> {
        self.0.rule.as_deref()
    }

    pub fn retry_after(&self) -> Option<u64> {
        self.0.retry_after
    }
}

/// Reads a caller's value, naming the field at fault on failure.
///
/// A message that ends in a full stop is a whole sentence, and goes to the caller as it is.
pub fn read_json<'de, T, D>(source: D) -> Result<T, Refusal>
where
    T: Deserialize<'de>,
    D: Deserializer<'de, Error = serde_json::Error>,
{
    serde_path_to_error::deserialize(source).map_err(|error| {
        let (path, cause) = (error.path().to_string(), json::cause(error.inner()));
        let missing = cause.strip_prefix("missing field `").and_then(|it| it.strip_suffix('`'));
        let missing = missing.map(|name| format!("{path}.{name}"));
        let refusal = match path.as_str() {
            "." => Kind::Invalid.because(format!("Invalid arguments: {cause}.")),
            _ if cause.ends_with('.') => Refusal::invalid(&path, cause),
            _ => Refusal::invalid(&path, format!("Invalid `{path}`: {cause}.")),
        };
        missing.iter().fold(refusal, |it, param| it.about(param.trim_start_matches('.')))
    })
}

/// Callers' JSON is read through [`read_json`], so a bare error here is about our own.
impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}
