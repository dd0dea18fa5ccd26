//! A link that is opened when it is first needed, and again when it breaks.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, stream::BoxStream};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, broadcast};
use tokio_util::sync::CancellationToken;

use super::{Access, Ears, Failure, Greeting, Link, Outgoing, Wire, in_background};
use crate::{
    json::Fields,
    mcp::{Frame, Method},
    policy::Standing,
    services::upstream::Definition,
};

/// Long enough for `npx` to fetch a server.
const OPEN_TIMEOUT: Duration = Duration::from_secs(60);
/// The least time before a child that failed to start is tried again.
const RESPITE: Duration = Duration::from_secs(1);
/// How often someone who waits for news makes sure that it can still come.
const WATCH: Duration = Duration::from_secs(2);
const MOST_SUBSCRIPTIONS: usize = 1000;

/// Messages that belong to no request.
pub type News = broadcast::Receiver<Arc<Frame>>;

/// A line's tools by name, and when they were listed.
type Sight = (Instant, HashMap<String, Arc<Definition>>);

/// The terms on which a line may be opened.
#[derive(Clone, Default)]
pub struct Lease {
    /// A child holds a permit of this until it is reaped.
    pub room: Option<Arc<Semaphore>>,
    /// After this, it is not opened again.
    pub ended: CancellationToken,
}

pub struct Line {
    pub tools: tokio::sync::Mutex<Option<Sight>>,
    lease: Lease,
    access: Arc<Access>,
    standing: Standing,
    /// `None` speaks the newest era that the server has.
    greeting: Option<Greeting>,
    ears: Ears,
    link: RwLock<Option<Arc<Link>>>,
    /// Held while opening. It holds the last failure to.
    opening: tokio::sync::Mutex<Option<(Instant, Failure)>>,
    /// The URIs to subscribe to again on a new link, each with the number of those who want it.
    subscriptions: Mutex<HashMap<String, usize>>,
}

impl Line {
    pub fn new(
        access: &Arc<Access>,
        standing: &Standing,
        greeting: Option<Greeting>,
        lease: Lease,
    ) -> Arc<Self> {
        let has_a_client = greeting.as_ref().is_some_and(|greeting| greeting.has_a_client);
        Arc::new(Self {
            tools: <_>::default(),
            lease,
            access: access.clone(),
            standing: standing.clone(),
            greeting,
            ears: Ears { news: broadcast::Sender::new(64), has_a_client },
            link: RwLock::default(),
            opening: <_>::default(),
            subscriptions: Mutex::default(),
        })
    }

    pub async fn open(self: &Arc<Self>) -> Result<Arc<Link>, Failure> {
        if let Some(link) = self.current().filter(|link| link.is_sound()) {
            return Ok(link);
        }
        // In a task, so that a server which is slow to start is not given up with one caller.
        let opened = tokio::spawn(self.clone().reopen()).await;
        opened.unwrap_or_else(|error| Err(Failure::Unreachable(error.to_string())))
    }

    pub fn current(&self) -> Option<Arc<Link>> {
        self.link.read().clone()
    }

    async fn reopen(self: Arc<Self>) -> Result<Arc<Link>, Failure> {
        let (asked_at, mut last_failure) = (Instant::now(), self.opening.lock().await);
        if let Some(link) = self.current() {
            if link.is_sound() || link.recovers().await {
                return Ok(link);
            }
            link.close().await;
        }
        let respite = if self.access.settings.command.is_some() { RESPITE } else { Duration::ZERO };
        if let Some((_, failure)) = last_failure.as_ref().filter(|(at, _)| asked_at < *at + respite)
        {
            return Err(failure.clone());
        }
        let opened = match self.dial(self.greeting.as_ref()).await {
            // Some legacy children die of a request before `initialize`.
            Err(Failure::Lost(_)) if self.greeting.is_none() => {
                self.dial(Some(&Greeting::own())).await
            }
            opened => opened,
        };
        let opened = opened.map_err(|failure| match failure {
            Failure::NoLegacy(_) if self.greeting.is_some() => failure,
            other => Failure::Unreachable(other.to_string()),
        });
        *self.link.write() = opened.clone().ok();
        *last_failure = opened.clone().err().map(|failure| (Instant::now(), failure));
        opened
    }

    async fn dial(&self, greeting: Option<&Greeting>) -> Result<Arc<Link>, Failure> {
        let Lease { room, ended } = &self.lease;
        let given_up = || Failure::Unreachable("its session has ended".into());
        let turn = match room.clone().filter(|_| self.access.settings.command.is_some()) {
            Some(room) => {
                let turn = tokio::time::timeout(OPEN_TIMEOUT, room.acquire_owned());
                let turn = ended.run_until_cancelled(turn).await.ok_or_else(given_up)?;
                Some(turn.ok().and_then(Result::ok).ok_or(Failure::Full)?)
            }
            None => None,
        };
        let link = Link::start(&self.access, &self.standing, self.ears.clone(), turn)?;
        let headers = self.access.behalf.headers(&self.standing);
        let greeted = async {
            match greeting {
                Some(greeting) => link.greet(greeting, &headers).await?,
                None => link.greet_either(&headers).await?,
            }
            let uris = Vec::from_iter(self.subscriptions.lock().keys().cloned());
            for uri in uris {
                link.ask(&self.own_request(Method::Subscribe, &uri)).await?.ok();
            }
            Ok(())
        };
        let silent = || Failure::Unreachable(format!("it does not answer within {OPEN_TIMEOUT:?}"));
        let greeted = ended.run_until_cancelled(tokio::time::timeout(OPEN_TIMEOUT, greeted)).await;
        match greeted.ok_or_else(given_up).and_then(|greeted| greeted.map_err(|_| silent())?) {
            Ok(()) => Ok(link),
            Err(failure) => {
                link.close().await;
                Err(failure)
            }
        }
    }

    /// A request of the gateway's own, about `name` if the method names anything.
    pub fn own_request<'a>(&self, method: Method, name: &'a str) -> Outgoing<'a> {
        let headers = self.access.behalf.headers(&self.standing);
        Outgoing { name, ..Outgoing::new(method, Fields::default(), headers) }
    }

    /// Notes what its one client has subscribed to, or no longer wants.
    pub fn note_subscription(&self, uri: &str, is_wanted: bool) {
        let mut subscriptions = self.subscriptions.lock();
        if !is_wanted {
            subscriptions.remove(uri);
        } else if subscriptions.len() < MOST_SUBSCRIPTIONS {
            subscriptions.insert(uri.into(), 1);
        }
    }

    /// Subscribes for one of several listeners. `None` if the server will not.
    pub async fn subscribe(self: &Arc<Self>, uri: &str) -> Result<Option<Subscription>, Failure> {
        let link = self.open().await?;
        *self.subscriptions.lock().entry(uri.into()).or_default() += 1;
        let subscription = Subscription { line: self.clone(), uri: uri.into() };
        Ok(link.ask(&self.own_request(Method::Subscribe, uri)).await?.ok().map(|_| subscription))
    }

    pub fn news(&self) -> News {
        self.ears.news.subscribe()
    }

    /// Makes sure that news can come.
    pub async fn watch(self: &Arc<Self>) -> Result<(), Failure> {
        match &self.open().await?.wire {
            Wire::Http(session) => session.listen(&self.ears).await,
            Wire::Child(_) => Ok(()),
        }
    }

    /// The news, for as long as it is read. Meanwhile a link that breaks is opened again.
    pub fn follow(self: Arc<Self>, news: News) -> BoxStream<'static, Frame> {
        let next = |(line, mut news): (Arc<Self>, News)| async move {
            loop {
                match tokio::time::timeout(WATCH, news.recv()).await {
                    Ok(Ok(frame)) => return Some((Arc::unwrap_or_clone(frame), (line, news))),
                    Ok(Err(_lagged)) => {}
                    Err(_) => drop(tokio::time::timeout(WATCH, line.watch()).await),
                }
            }
        };
        futures_util::stream::unfold((self, news), next).boxed()
    }
}

/// The last of a URI's to be dropped unsubscribes.
pub struct Subscription {
    line: Arc<Line>,
    uri: String,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let (line, uri) = (self.line.clone(), std::mem::take(&mut self.uri));
        let mut subscriptions = self.line.subscriptions.lock();
        let others = subscriptions.remove(&uri).unwrap_or(0).saturating_sub(1);
        if others > 0 {
            subscriptions.insert(uri, others);
        } else if let Some(link) = line.current() {
            in_background(
                async move { link.ask(&line.own_request(Method::Unsubscribe, &uri)).await },
            );
        }
    }
}
