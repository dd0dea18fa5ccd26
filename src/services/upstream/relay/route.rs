//! From a caller's request to the call that is judged and sent: which upstream, under which name.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Relay, names,
    sessions::Session,
    tickets::{Purpose, Task},
};
use crate::{
    gate::Docket,
    identity::{Caller, envelope::campaign_in},
    json::{Fields, Raw, RawValue, to_raw_value},
    mcp::{Method, Request, meta},
    policy::{self, Area, folded},
    refusal::{Kind, Refusal},
    services::upstream::{Definition, Shelf, Upstream, link::Failure, server::FRESH},
};

pub const NAME_BYTES: usize = 8192;
/// In order of precedence, the argument by which a SagaSmith tool is told who calls.
const IDENTITY: [&str; 3] = ["auth_principal_id", "by_principal_id", "principal_id"];
/// The keys that the gateway reads or writes. No other may pass for one of them.
const GUARDED: [&str; 13] = [
    "name",
    "uri",
    "arguments",
    "_meta",
    "ref",
    "taskId",
    "requestState",
    "cursor",
    "notifications",
    meta::PROGRESS,
    meta::ENVELOPE,
    meta::VERSION,
    meta::CAPABILITIES,
];

pub struct Routed {
    docket: Arc<Docket>,
    pub member: usize,
    area: Area,
    /// The tool, prompt or resource, as its upstream knows it.
    pub subject: String,
    /// The upstream's id of the task, if the request is about one.
    pub task: Option<String>,
    pub definition: Option<Arc<Definition>>,
    /// Why its upstream's list could not be read. Without that, the call cannot be checked.
    pub unread: Option<Failure>,
    upstream: Option<Arc<Upstream>>,
    pub params: Fields,
    /// The arguments, if the gateway had to change them.
    imposed: Option<Raw>,
    pub session: Option<Arc<Session>>,
}

#[derive(Deserialize, serde::Serialize)]
#[serde(tag = "type")]
enum Reference {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Resource { uri: String },
}

impl Relay {
    pub(super) async fn route(
        &self,
        docket: &Arc<Docket>,
        caller: &Caller,
    ) -> Result<Routed, Refusal> {
        let request = &docket.request;
        check_keys(request)?;
        if request.name.len() > NAME_BYTES {
            return Err(
                Kind::InvalidParams.because(format!("A name or URI can hold {NAME_BYTES} bytes."))
            );
        }
        let is_in_a_session = !request.version.is_modern() && request.method != Method::Initialize;
        let session = docket.arrival.session.lock().clone().filter(|_| is_in_a_session);
        let mut routed = Routed {
            docket: docket.clone(),
            member: 0,
            area: Area::Service,
            subject: String::new(),
            task: None,
            definition: None,
            unread: None,
            upstream: None,
            params: request.params.clone(),
            imposed: None,
            session: session
                .map(|id| self.sessions.find(&id, caller, request.method))
                .transpose()?,
        };
        match request.method {
            Method::CallTool => {
                self.aim_at_name(&mut routed, Shelf::Tools, &request.name).await?;
                self.impose_identity(&mut routed, caller)?;
            }
            Method::GetPrompt => {
                Box::pin(self.aim_at_name(&mut routed, Shelf::Prompts, &request.name)).await?
            }
            Method::ReadResource | Method::Subscribe | Method::Unsubscribe => {
                Box::pin(self.aim_at_uri(&mut routed, &request.name)).await?;
            }
            Method::Complete => Box::pin(self.aim_at_reference(&mut routed)).await?,
            method if method.is_about_a_task() => {
                let (member, Task { tool, id, .. }) = self.open_task(caller, &request.name)?;
                routed =
                    Routed { member, area: Area::Tool, subject: tool, task: Some(id), ..routed };
            }
            _ => {}
        }
        // The tasks of 2025-11-25 are not offered, so a request for one is ignored.
        routed.params.remove(&["task"]);
        if let Some(state) = self.tickets(caller).sent::<Raw>(Purpose::State(request))? {
            routed.params.set("requestState", state);
        }
        routed.upstream = self.upstreams().nth(routed.member).cloned();
        Ok(routed)
    }

    async fn aim_at_name(
        &self,
        routed: &mut Routed,
        shelf: Shelf,
        name: &str,
    ) -> Result<(), Refusal> {
        let unknown =
            || Kind::UnknownTool.because(format!("Unknown {}: `{name:.128}`.", shelf.area()));
        routed.area = shelf.area();
        if self.is_bundle() {
            let (member, definition) =
                Box::pin(self.find_in_bundle(shelf, name)).await?.ok_or_else(unknown)?;
            (routed.member, routed.subject) = (member, definition.name.clone());
            routed.definition = Some(definition);
            return Ok(());
        }
        // A tool need not be listed to be called. But a lenient server would take `Purge` for
        // `purge`, and a rule would not.
        let upstream = self.upstreams().next().ok_or_else(unknown)?;
        routed.unread = upstream.refresh(shelf, Duration::MAX).await.err();
        let catalog = upstream.catalog(shelf);
        routed.definition = catalog.get(name);
        routed.unread.take_if(|_| routed.definition.is_some());
        routed.subject = name.into();
        let is_disguised = || {
            let name = folded(name);
            catalog.find(|it| folded(&it.name) == name).is_some()
        };
        if routed.definition.is_none() && is_disguised() { Err(unknown()) } else { Ok(()) }
    }

    async fn find_in_bundle(
        &self,
        shelf: Shelf,
        name: &str,
    ) -> Result<Option<(usize, Arc<Definition>)>, Refusal> {
        if let Some(found) = self.known_as(shelf, name) {
            return Ok(Some(found));
        }
        let claimants = self.claimants(name);
        let refreshed = names::refresh(&claimants, &[shelf], FRESH).await;
        match self.known_as(shelf, name) {
            None if claimants.len() == 1 => refreshed.map(|()| None),
            found => Ok(found),
        }
    }

    async fn aim_at_uri(&self, routed: &mut Routed, uri: &str) -> Result<(), Refusal> {
        let unknown =
            || Kind::InvalidParams.because(format!("No upstream has the resource `{uri:.200}`."));
        routed.member = self.find_holder(uri).await.ok_or_else(unknown)?;
        (routed.area, routed.subject) = (Area::Resource, uri.into());
        Ok(())
    }

    async fn aim_at_reference(&self, routed: &mut Routed) -> Result<(), Refusal> {
        let malformed = || Kind::InvalidParams.because("`ref` must name a prompt or a resource.");
        let reference = match routed.params.read("ref").ok_or_else(malformed)? {
            Reference::Prompt { name } => {
                self.aim_at_name(routed, Shelf::Prompts, &name).await?;
                Reference::Prompt { name: routed.subject.clone() }
            }
            Reference::Resource { uri } => {
                self.aim_at_uri(routed, &uri).await?;
                Reference::Resource { uri }
            }
        };
        routed.params.set("ref", reference);
        Ok(())
    }

    fn impose_identity(&self, routed: &mut Routed, caller: &Caller) -> Result<(), Refusal> {
        let definition = routed.definition.as_ref();
        let declared = |name: &&str| definition.is_some_and(|it| it.takes(name));
        if self.upstream(routed.member)?.access.behalf.signs_envelopes()
            && let Some(identity) = IDENTITY.into_iter().find(declared)
        {
            let arguments = routed.raw_arguments().and_then(Fields::of).unwrap_or_default();
            routed.imposed = Some(to_raw_value(&arguments.with(identity, caller.principal()))?);
        }
        Ok(())
    }
}

/// Some servers match keys in any case, and would act on a `Name` that policy never saw.
fn check_keys(request: &Request) -> Result<(), Refusal> {
    let mimicked = |(key, _): (&str, _)| {
        let plain = folded(key);
        GUARDED.into_iter().find(|guarded| *guarded != key && guarded.eq_ignore_ascii_case(&plain))
    };
    match request.params.iter().chain(request.meta.iter()).find_map(mimicked) {
        Some(key) => Err(Kind::InvalidParams.because(format!("A key must be spelt `{key}`."))),
        None => Ok(()),
    }
}

impl Routed {
    /// Only tools and prompts are sent any.
    pub fn raw_arguments(&self) -> Option<&RawValue> {
        let Request { method, arguments, .. } = &self.docket.request;
        let sent =
            arguments.as_deref().filter(|_| matches!(method, Method::CallTool | Method::GetPrompt));
        self.imposed.as_deref().or(sent)
    }

    pub fn campaign(&self) -> Option<String> {
        // A key can be spelt with escapes, so only text with neither is sure to name none.
        let text = self.raw_arguments()?.get();
        (text.contains("campaign_id") || text.contains("\\u")).then_some(())?;
        campaign_in(&serde_json::from_str(text).ok()?).map(String::from)
    }
}

impl policy::Call for Routed {
    fn area(&self) -> Area {
        self.area
    }

    fn name(&self) -> &str {
        &self.subject
    }

    /// A completion, or a poll of a task, is allowed to whoever could make the call that it serves.
    fn arguments(&self) -> Option<Result<Value, String>> {
        let method = self.docket.request.method;
        (method != Method::Complete && !method.is_about_a_task()).then(|| {
            let text = self.raw_arguments().map_or("{}", RawValue::get);
            serde_json::from_str(text).map_err(|error| error.to_string())
        })
    }

    fn schema(&self) -> Option<&Value> {
        Some(
            self.definition
                .as_ref()
                .and_then(|it| it.words.schema.as_deref())
                .unwrap_or(&Value::Null),
        )
    }

    fn is_an_argument(&self, name: &str) -> bool {
        let takes_it = |upstream: &Arc<Upstream>| {
            upstream.catalog(Shelf::Tools).find(|it| it.takes(name)).is_some()
        };
        self.upstream.as_ref().is_some_and(takes_it)
    }
}
