//! Opening a link, and finding out which era its server speaks.

use std::{sync::Arc, time::Duration};

use http::HeaderMap;
use serde_json::json;

use super::{Failure, Link, Outgoing, Wire};
use crate::{
    json::Fields,
    mcp::{Code, Frame, Method, Request, Response, Version},
};

/// A legacy child may meet `server/discover` with silence.
const SILENCE: Duration = Duration::from_secs(1);

/// The parameters of `initialize`.
#[derive(Clone)]
pub struct Greeting {
    params: Fields,
    /// Whether it is a caller's, whose client can be asked things.
    pub(super) has_a_client: bool,
}

impl Greeting {
    pub fn own() -> Self {
        let client = json!({ "name": "loregate", "version": env!("CARGO_PKG_VERSION") });
        let params = Fields::default().with("protocolVersion", Version::November2025);
        Self {
            params: params.with("capabilities", json!({})).with("clientInfo", client),
            has_a_client: false,
        }
    }

    /// Declares only what the gateway relays.
    pub fn of(initialize: &Request) -> Self {
        let mut params = Self::own().params.with("protocolVersion", initialize.version);
        let mut declared: Fields = initialize.params.read("capabilities").unwrap_or_default();
        declared.remove(&["roots", "tasks"]);
        params.set("capabilities", declared);
        if let Some(client) =
            initialize.params.read::<Fields>("clientInfo").filter(|it| it.has("name"))
        {
            params.set("clientInfo", client);
        }
        Self { params, has_a_client: true }
    }
}

impl Link {
    /// Modern if the server is, and otherwise legacy.
    pub(super) async fn greet_either(self: &Arc<Self>, headers: &HeaderMap) -> Result<(), Failure> {
        let discover = Outgoing::new(Method::Discover, Fields::default(), headers.clone());
        let mut discovered = std::pin::pin!(self.ask(&discover));
        let legacy = || async { self.initialize(&Greeting::own(), headers).await };
        let answer = match self.wire {
            Wire::Http(_) => Some(discovered.as_mut().await),
            Wire::Child(_) => tokio::time::timeout(SILENCE, discovered.as_mut()).await.ok(),
        };
        let agreed = match answer.map(modern) {
            Some(agreed) => match agreed? {
                Some(agreed) => agreed,
                None => legacy().await?,
            },
            // It may only be slow to start, so whichever it answers first decides.
            None => tokio::select! {
                biased;
                Ok(Some(agreed)) = async { modern(discovered.await) } => agreed,
                agreed = legacy() => agreed?,
            },
        };
        self.agree(agreed).await
    }

    pub(super) async fn greet(
        self: &Arc<Self>,
        greeting: &Greeting,
        headers: &HeaderMap,
    ) -> Result<(), Failure> {
        self.agree(self.initialize(greeting, headers).await?).await
    }

    async fn initialize(
        self: &Arc<Self>,
        greeting: &Greeting,
        headers: &HeaderMap,
    ) -> Result<(Version, Fields), Failure> {
        let initialize =
            Outgoing::new(Method::Initialize, greeting.params.clone(), headers.clone());
        let description = match self.ask(&initialize).await {
            Ok(Ok(description)) => description,
            Ok(Err(error)) => {
                return Err(Failure::NoLegacy(format!(
                    "{:.200?}",
                    error.text("message").unwrap_or_default()
                )));
            }
            Err(failure) if failure.tells_the_era() => {
                return Err(Failure::NoLegacy(failure.to_string()));
            }
            Err(failure) => return Err(failure),
        };
        // 2024-11-05, which many children still answer, differs in nothing that is relayed.
        let version = description.text("protocolVersion").as_deref().and_then(Version::legacy);
        Ok((version.unwrap_or(Version::March2025), description))
    }

    async fn agree(&self, (version, description): (Version, Fields)) -> Result<(), Failure> {
        self.agreed.get_or_init(|| (version, description));
        if let Wire::Http(session) = &self.wire {
            session.version.get_or_init(|| version);
        }
        if version.is_modern() {
            return Ok(());
        }
        self.tell(Frame::notification("notifications/initialized", Fields::default())).await
    }
}

/// What an answer to `server/discover` settles. `None` says to try `initialize`.
fn modern(answer: Result<Response, Failure>) -> Result<Option<(Version, Fields)>, Failure> {
    let description = match answer {
        Ok(Ok(description)) => {
            let versions = description.read::<Vec<String>>("supportedVersions");
            let has_ours =
                |versions: Vec<String>| versions.iter().any(|it| it == Version::Modern.as_str());
            versions.is_none_or(has_ours).then_some(description)
        }
        Ok(Err(error)) => {
            let code = error.read("code").filter(|code| *code != Code::UNSUPPORTED_VERSION);
            code.is_some_and(Code::is_modern).then(Fields::default)
        }
        Err(failure) if failure.tells_the_era() => None,
        Err(failure) => return Err(failure),
    };
    Ok(description.map(|description| (Version::Modern, description)))
}

impl Failure {
    /// A refused credential, a rate limit or a fault says nothing about it.
    fn tells_the_era(&self) -> bool {
        let Self::Status(status) = self else { return false };
        status.is_client_error() && !matches!(status.as_u16(), 401 | 403 | 429)
    }
}
