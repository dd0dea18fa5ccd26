//! One request from a browser, and the calls that are made for it.

use std::{net::IpAddr, str::FromStr, sync::Arc};

use axum::extract::RawPathParams;
use http::request::Parts;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use uuid::Uuid;

use super::{
    cookies::{Jar, Slot},
    form::Form,
    guard,
};
use crate::{
    gate::{Arrival, Data, Door, builtin::Tool},
    identity::{Presented, Tenant, accounts, keys},
    refusal::{Kind, Refusal},
    server::{
        Gateway,
        http::{self as transport, CONSOLE, request},
        operator,
    },
    services::{dnd, worlds},
};

#[derive(Clone, Copy)]
pub enum Service {
    Account,
    Worlds,
    Campaigns,
    Operator,
}

#[derive(Clone)]
pub struct Visit {
    pub gateway: Arc<Gateway>,
    pub jar: Jar,
    /// The gateway as the browser reached it.
    pub origin: String,
    pub path: String,
    pub params: Form,
    pub query: Form,
    /// The form that was sent. If it is refused, the page shows its values again.
    pub sent: Form,
    pub session: Option<worlds::Session>,
    /// That the last form went through.
    pub notice: Option<String>,
    pub refusal: Option<Refusal>,
    address: Option<IpAddr>,
    cookie: Option<String>,
}

/// The answer of an operation that lists.
#[derive(Deserialize)]
pub struct Listed<T> {
    pub data: Vec<T>,
    pub next_cursor: Option<String>,
}

impl Visit {
    pub fn new(
        gateway: Arc<Gateway>,
        parts: &Parts,
        params: &RawPathParams,
    ) -> Result<Self, Refusal> {
        let tenant = request::tenant(request::parameter(params, "tenant"))?;
        let origin = transport::origin(parts);
        let base = Arrival::local(tenant.clone(), <_>::default()).site("") + CONSOLE;
        let jar = Jar { tenant, is_secure: origin.starts_with("https:"), base };
        Ok(Self {
            path: parts.uri.path().into(),
            params: params.iter().collect(),
            query: Form::parse(parts.uri.query().unwrap_or_default().as_bytes()),
            sent: Form::default(),
            session: None,
            notice: jar.read(Slot::Notice, &parts.headers).filter(|_| parts.method.is_safe()),
            refusal: None,
            address: request::address(parts),
            cookie: jar.read(Slot::Session, &parts.headers),
            gateway,
            origin,
            jar,
        })
    }

    /// Finds who is signed in. A session that has ended in any way is as good as none.
    pub async fn recognise(&mut self) -> Result<(), Refusal> {
        if self.cookie.is_some() {
            match self.ask(Service::Account, "get_session", json!({})).await {
                Err(refusal) if has_ended(&refusal) => self.cookie = None,
                session => self.session = Some(session?),
            }
        }
        Ok(())
    }

    pub fn check_token(&self, sent: &str) -> Result<(), Refusal> {
        self.cookie.iter().try_for_each(|session| guard::check_token(session, sent))
    }

    pub fn tenant(&self) -> &Tenant {
        &self.jar.tenant
    }

    /// The id of the one who is signed in.
    pub fn account(&self) -> Result<Uuid, Refusal> {
        Ok(self.session.as_ref().ok_or_else(nothing_here)?.account.id)
    }

    /// A part of the path. One that cannot be read names nothing.
    pub fn param<T: FromStr>(&self, name: &str) -> Result<T, Refusal> {
        self.params.text(name).parse().map_err(|_| nothing_here())
    }

    /// Reads what the page shows.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        service: Service,
        operation: &str,
        arguments: impl Serialize,
    ) -> Result<T, Refusal> {
        read(&self.fetch(service, operation, arguments).await?)
    }

    pub async fn fetch(
        &self,
        service: Service,
        operation: &str,
        arguments: impl Serialize,
    ) -> Result<Data, Refusal> {
        let presented = Presented { console: self.cookie.clone(), ..Presented::default() };
        self.call(Door::ConsolePage, presented, service, operation, arguments).await
    }

    /// Does what the form says, with the PIN that it holds, if any.
    pub async fn act<T: DeserializeOwned>(
        &self,
        service: Service,
        operation: &str,
        arguments: impl Serialize,
    ) -> Result<T, Refusal> {
        let (console, pin) = (self.cookie.clone(), self.sent.given("pin").map(String::from));
        self.act_as(
            Presented { console, pin, ..Presented::default() },
            service,
            operation,
            arguments,
        )
        .await
    }

    pub async fn act_as<T: DeserializeOwned>(
        &self,
        presented: Presented,
        service: Service,
        operation: &str,
        arguments: impl Serialize,
    ) -> Result<T, Refusal> {
        read(&self.call(Door::ConsoleForm, presented, service, operation, arguments).await?)
    }

    /// An operator's read, whose types the console shares.
    pub async fn look_up<T: Tool<Output: DeserializeOwned>>(
        &self,
        question: T,
    ) -> Result<T::Output, Refusal> {
        self.ask(Service::Operator, T::NAME, question).await
    }

    async fn call(
        &self,
        door: Door,
        presented: Presented,
        service: Service,
        operation: &str,
        arguments: impl Serialize,
    ) -> Result<Data, Refusal> {
        let service = match service {
            Service::Account => accounts::SERVICE,
            Service::Worlds => worlds::SERVICE,
            Service::Campaigns => dnd::SERVICE,
            Service::Operator => operator::SERVICE,
        };
        let arrival = Arrival {
            door,
            address: self.address,
            origin: Some(self.origin.clone()),
            client: Some("console".into()),
            ..Arrival::local(self.tenant().clone(), presented)
        };
        let endpoint = self.gateway.endpoint(self.tenant(), service).map_err(Refusal::internal)?;
        endpoint.ask(&arrival.into(), operation, &arguments).await
    }
}

/// What templates ask.
impl Visit {
    pub fn base(&self) -> &str {
        &self.jar.base
    }

    /// The URL that this tenant's paths start with.
    pub fn site(&self) -> String {
        format!("{}{}", self.origin, self.base().trim_suffix(CONSOLE))
    }

    pub fn form_token(&self) -> String {
        self.cookie.as_deref().map(guard::form_token).unwrap_or_default()
    }

    /// Whether the page is at `path` or under it.
    pub fn is_under(&self, path: &str) -> bool {
        self.path.strip_prefix(self.base()).is_some_and(|own| own.starts_with(path))
    }

    pub fn has_pin(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.account.has_pin)
    }

    /// Whether the form that was refused is the one that does `action`.
    pub fn tried(&self, action: &str) -> bool {
        self.sent.text("do") == action
    }
}

pub fn read<T: DeserializeOwned>(data: &Data) -> Result<T, Refusal> {
    Ok(serde_json::from_str(data.json.get())?)
}

/// Whether a call was refused because its session is over.
pub fn has_ended(refusal: &Refusal) -> bool {
    matches!(refusal.kind(), Kind::Unauthenticated | Kind::KeyRevoked | Kind::Expired)
        || refusal.rule() == Some(keys::SUSPENDED)
}

pub fn nothing_here() -> Refusal {
    Kind::NotFound.because("There is no such page.")
}
