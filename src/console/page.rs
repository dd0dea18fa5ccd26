//! The way of every page: who is there, whether a form may be taken, and what is shown after it.

use std::sync::Arc;

use askama::Template;
use axum::{
    body::Body,
    extract::{Request, State},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{MethodRouter, get},
};
use http::{Method, StatusCode, request::Parts};
use serde::{Serialize, de::IgnoredAny};

use super::{
    cookies::Slot,
    form::Form,
    guard,
    visit::{Service, Visit, nothing_here},
};
use crate::{
    gate::dialect::RestError,
    identity::pins,
    refusal::{Kind, Refusal},
    server::{Gateway, http::request},
};

pub type Answered = Result<Response, Refusal>;

/// A template, and the forms that are on it. Each is sent to the page's own address.
pub trait Page: Template + Sized + Send + 'static {
    /// Whether it is for those who are not signed in too.
    const IS_OPEN: bool = false;

    fn load(visit: Visit) -> impl Future<Output = Result<Self, Refusal>> + Send;

    /// `action` is the form's field `do`.
    fn act(_: &Visit, _action: &str) -> impl Future<Output = Answered> + Send {
        async { Err(unknown_action()) }
    }
}

pub fn page<P: Page>() -> MethodRouter<Arc<Gateway>> {
    let serve = async |State(gateway), path, request: Request| {
        let (parts, body) = request.into_parts();
        match arrive(gateway, &path, &parts, P::IS_OPEN).await {
            Ok(visit) if parts.method == Method::POST => take_form::<P>(visit, body).await,
            Ok(visit) => show::<P>(visit).await,
            Err(response) => {
                request::discard(body);
                *response
            }
        }
    };
    get(serve).post(serve)
}

/// The visit, or else the answer that ends it here.
pub async fn arrive(
    gateway: Arc<Gateway>,
    path: &request::Path,
    parts: &Parts,
    is_open: bool,
) -> Result<Visit, Box<Response>> {
    let no_tenant = |refusal: Refusal| (status(&refusal), refusal.to_string()).into_response();
    let mut visit = Visit::new(gateway, parts, &path.0).map_err(no_tenant)?;
    if parts.method == Method::POST {
        guard::check_origin(&parts.headers, &visit.origin).map_err(|no| visit.stop(no))?;
    }
    visit.recognise().await.map_err(|refusal| visit.stop(refusal))?;
    match is_open || visit.session.is_some() {
        true => Ok(visit),
        false => Err(visit.go("/sign-in").into()),
    }
}

async fn take_form<P: Page>(mut visit: Visit, body: Body) -> Response {
    let taken = async {
        let sent = Form::parse(&request::body(body, &visit.gateway.gate.rates().limits).await?);
        // Before the form is kept, so that nobody else's values are shown as the person's own.
        visit.check_token(sent.text("token"))?;
        visit.sent = sent;
        P::act(&visit, visit.sent.text("do")).await
    };
    match taken.await {
        Ok(response) => response,
        Err(why) if why.param() == Some(pins::HEADER) && !visit.sent.has("pin") => {
            html(status(&why), &Confirm { visit, why })
        }
        Err(refusal) => show::<P>(visit.refused(refusal)).await,
    }
}

pub async fn show<P: Page>(visit: Visit) -> Response {
    let response = match P::load(visit.clone()).await {
        Ok(page) => html(visit.refusal.as_ref().map_or(StatusCode::OK, status), &page),
        Err(refusal) => visit.stop(refusal),
    };
    if visit.notice.is_some() { visit.jar.write(Slot::Notice, None, response) } else { response }
}

pub fn html(status: StatusCode, page: &impl Template) -> Response {
    match page.render() {
        Ok(page) => (status, Html(page)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, Refusal::internal(error).to_string())
            .into_response(),
    }
}

fn status(refusal: &Refusal) -> StatusCode {
    RestError::from(refusal).status
}

pub fn unknown_action() -> Refusal {
    Kind::Invalid.because("This page has no such form.")
}

/// A page that cannot be shown, and why.
#[derive(Template)]
#[template(path = "console/missing.html")]
pub struct Missing {
    visit: Visit,
    why: Refusal,
}

impl Page for Missing {
    const IS_OPEN: bool = true;

    async fn load(_: Visit) -> Result<Self, Refusal> {
        Err(nothing_here())
    }
}

/// Asks for the PIN, and sends a form that had no field for it again.
#[derive(Template)]
#[template(path = "console/confirm.html")]
struct Confirm {
    visit: Visit,
    why: Refusal,
}

/// What a form has made, and is shown this once.
#[derive(Default)]
pub struct Reveal {
    pub title: String,
    pub lead: Vec<String>,
    /// Each with its label.
    pub texts: Vec<(&'static str, String)>,
    /// The page to go on to, if it is not the form's.
    pub next: Option<String>,
}

#[derive(Template)]
#[template(path = "console/reveal.html")]
struct Revealed<'a> {
    visit: &'a Visit,
    reveal: Reveal,
}

/// How a form's work ends. A `path` is under the console's base.
impl Visit {
    pub fn go(&self, path: &str) -> Response {
        Redirect::to(&format!("{}{path}", self.base())).into_response()
    }

    pub fn go_saying(&self, path: &str, notice: &str) -> Response {
        self.jar.write(Slot::Notice, Some(notice), self.go(path))
    }

    /// Calls an operation whose answer is of no interest, and shows the same page again.
    pub async fn change(
        &self,
        service: Service,
        operation: &str,
        arguments: impl Serialize,
        notice: &str,
    ) -> Answered {
        self.act::<IgnoredAny>(service, operation, arguments).await?;
        let again = Redirect::to(&format!("{}{}", self.path, self.query)).into_response();
        Ok(self.jar.write(Slot::Notice, Some(notice), again))
    }

    pub fn reveal(&self, reveal: Reveal) -> Response {
        html(StatusCode::OK, &Revealed { visit: self, reveal })
    }

    pub fn refused(mut self, refusal: Refusal) -> Self {
        self.refusal = Some(refusal);
        self
    }

    fn stop(&self, why: Refusal) -> Response {
        let mut visit = self.clone();
        (visit.refusal, visit.notice) = (None, None);
        html(status(&why), &Missing { visit, why })
    }
}
