//! Legacy callers' sessions, and their calls that can be cancelled. A session's id never
//! authenticates: it is bound to the credential that opened it.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    identity::Caller,
    keyring::new_secret,
    policy::Name,
    refusal::{Kind, Refusal},
    services::upstream::{
        link::{Line, News},
        server::SESSION_IDLE,
    },
};

pub struct Sessions {
    open: Mutex<HashMap<String, Arc<Session>>>,
    most: usize,
    running: Mutex<HashMap<CallId, CancellationToken>>,
}

/// A key, a Host, or a subject of an issuer. The default is nobody.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Owner(Option<Uuid>, Option<Name>);

/// A session or else a caller, and the id of a request of theirs.
pub type CallId = (Result<String, Owner>, String);

pub struct Session {
    pub id: String,
    /// One for each upstream. None is opened until it is needed.
    pub lines: Vec<Arc<Line>>,
    pub ended: CancellationToken,
    state: Mutex<State>,
}

struct State {
    owner: Owner,
    /// A Host signs its calls and nothing else, so its session goes on taking bare requests.
    takes_bare_requests: bool,
    used_at: Instant,
    /// What the upstreams say before the first stream is opened waits here.
    first_news: Option<Vec<News>>,
    stream: CancellationToken,
}

impl Owner {
    pub fn of(caller: &Caller) -> Self {
        Self(
            caller.credential_id(),
            caller.principal().filter(|_| caller.delegation().is_none()).cloned(),
        )
    }
}

impl Session {
    pub fn new(caller: &Caller, lines: Vec<Arc<Line>>) -> Arc<Self> {
        let state = State {
            owner: Owner::of(caller),
            takes_bare_requests: caller.principal().is_none(),
            used_at: Instant::now(),
            first_news: Some(lines.iter().map(|line| line.news()).collect()),
            stream: CancellationToken::new(),
        };
        Arc::new(Self {
            id: new_secret(""),
            lines,
            ended: CancellationToken::new(),
            state: Mutex::new(state),
        })
    }

    /// One that was opened with no credential becomes the first credential's that uses it.
    fn admits(&self, caller: &Caller) -> bool {
        let (owner, mut state) = (Owner::of(caller), self.state.lock());
        if caller.principal().is_none() {
            return state.takes_bare_requests;
        }
        if state.owner == Owner::default() {
            state.takes_bare_requests = caller.delegation().is_some();
            state.owner = owner.clone();
        }
        state.owner == owner
    }

    pub fn touch(&self) {
        self.state.lock().used_at = Instant::now();
    }

    /// Each line's news, and what ends this stream: a newer one, or the end of the session.
    pub fn take_stream(&self) -> (Vec<News>, CancellationToken) {
        let (mut state, stream) = (self.state.lock(), self.ended.child_token());
        std::mem::replace(&mut state.stream, stream.clone()).cancel();
        let fresh = || self.lines.iter().map(|line| line.news()).collect();
        (state.first_news.take().unwrap_or_else(fresh), stream)
    }
}

impl Sessions {
    pub fn new(most: usize) -> Self {
        Self { open: Mutex::default(), most, running: Mutex::default() }
    }

    /// At the limit, whoever has most loses the one that they have left alone for longest.
    pub fn add(&self, session: &Arc<Session>) {
        let mut open = self.open.lock();
        if open.len() >= self.most {
            let look = |it: &Arc<Session>| {
                let state = it.state.lock();
                (state.owner.clone(), state.used_at, it.id.clone())
            };
            let (all, mut held) =
                (Vec::from_iter(open.values().map(look)), HashMap::<_, usize>::new());
            all.iter().for_each(|(owner, ..)| *held.entry(owner).or_default() += 1);
            let spare = all
                .iter()
                .max_by_key(|(owner, used_at, _)| (held.get(owner), std::cmp::Reverse(used_at)));
            spare.and_then(|(.., id)| open.remove(id)).inspect(|session| session.ended.cancel());
        }
        open.insert(session.id.clone(), session.clone());
    }

    pub fn find(&self, id: &str, caller: &Caller) -> Result<Arc<Session>, Refusal> {
        let session = self.open.lock().get(id).cloned().filter(|session| session.admits(caller));
        session.inspect(|session| session.touch()).ok_or_else(|| {
            let message = "That session has ended, or is not yours. Send `initialize` again.";
            Kind::UnknownSession.because(message).by("session")
        })
    }

    pub fn end(&self, session: &Session) {
        self.open.lock().remove(&session.id);
        session.ended.cancel();
    }

    pub fn end_idle(&self) {
        self.open.lock().retain(|_, session| session.state.lock().used_at.elapsed() < SESSION_IDLE);
    }

    /// Runs `work`, unless [`Self::cancel`] is called meanwhile.
    pub async fn cancellable<T>(
        &self,
        call: CallId,
        work: impl Future<Output = T>,
    ) -> Result<T, Refusal> {
        struct Running<'a>(&'a Sessions, CallId);

        impl Drop for Running<'_> {
            fn drop(&mut self) {
                self.0.running.lock().remove(&self.1);
            }
        }

        let (token, _running) = (CancellationToken::new(), Running(self, call.clone()));
        self.running.lock().insert(call, token.clone());
        let outcome = token.run_until_cancelled(work).await;
        outcome
            .ok_or_else(|| Kind::Cancelled.because("The request was cancelled.").by("its caller"))
    }

    pub fn cancel(&self, call: &CallId) {
        self.running.lock().get(call).inspect(|token| token.cancel());
    }
}
