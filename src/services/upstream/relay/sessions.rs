//! Legacy callers' sessions, and their calls that can be cancelled. A session's id never
//! authenticates: it is bound to the credential that opened it.

use std::{cmp::Reverse, collections::HashMap, sync::Arc, time::Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{
    identity::Caller,
    keyring::new_secret,
    mcp::Method,
    policy::Name,
    refusal::{Kind, Refusal},
    services::upstream::{
        link::{Lease, Line, News},
        server::SESSION_IDLE,
    },
};

/// It outlives a change of settings, so that calls under way can still be answered and cancelled.
#[derive(Default)]
pub struct Sessions {
    open: Mutex<HashMap<String, Arc<Session>>>,
    running: Mutex<HashMap<CallId, CancellationToken>>,
}

/// A key, a Host, or a subject of an issuer. The default is nobody.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Owner {
    credential: Option<Uuid>,
    subject: Option<Name>,
}

/// A request's id, and what that is unique in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum CallId {
    InSession(String, String),
    OfCaller(Owner, String),
}

pub struct Session {
    pub id: String,
    /// One for each upstream. None is opened until it is needed.
    pub lines: Vec<Arc<Line>>,
    /// It takes no new calls. Those under way go on.
    ended: CancellationToken,
    /// Its lines are not opened again either.
    lease: Lease,
    was_opened_bare: bool,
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
        let subject = caller.principal().filter(|_| caller.delegation().is_none());
        Self { credential: caller.credential_id(), subject: subject.cloned() }
    }
}

impl Session {
    pub fn new(
        caller: &Caller,
        lines: Vec<Arc<Line>>,
        lease: Lease,
        ended: CancellationToken,
    ) -> Arc<Self> {
        let was_opened_bare = caller.principal().is_none();
        let state = Mutex::new(State {
            owner: Owner::of(caller),
            takes_bare_requests: was_opened_bare,
            used_at: Instant::now(),
            first_news: Some(lines.iter().map(|line| line.news()).collect()),
            stream: CancellationToken::new(),
        });
        Arc::new(Self { id: new_secret(""), lines, ended, lease, was_opened_bare, state })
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

    fn give_up(&self) {
        self.ended.cancel();
        self.lease.ended.cancel();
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
    /// At the limit, whoever has most loses the one that they have left alone for longest. A caller
    /// with no credential can push out only sessions that were opened with none.
    pub fn add(&self, session: &Arc<Session>, most: usize) -> Result<(), Refusal> {
        let mut open = self.open.lock();
        if open.len() >= most {
            let (mut candidates, mut held) = (Vec::new(), HashMap::<_, usize>::new());
            for other in open.values().filter(|it| it.was_opened_bare || !session.was_opened_bare) {
                let State { owner, used_at, .. } = &*other.state.lock();
                *held.entry(owner.clone()).or_default() += 1;
                candidates.push((owner.clone(), Reverse(*used_at), other.clone()));
            }
            let spare = candidates.iter().max_by_key(|(owner, age, _)| (held.get(owner), *age));
            let (.., spare) = spare.ok_or_else(|| {
                let message = format!("All {most} sessions are taken (`max_sessions`).");
                Kind::Busy.because(message).retry_in(5).by("max_sessions")
            })?;
            open.remove(&spare.id);
            spare.give_up();
        }
        open.insert(session.id.clone(), session.clone());
        Ok(())
    }

    pub fn find(&self, id: &str, caller: &Caller, method: Method) -> Result<Arc<Session>, Refusal> {
        let is_about_a_call = matches!(method, Method::Respond | Method::Cancel);
        let fits =
            |it: &Arc<Session>| it.admits(caller) && (is_about_a_call || !it.ended.is_cancelled());
        let session = self.open.lock().get(id).cloned().filter(fits).ok_or_else(|| {
            let message = "That session has ended, or is not yours. Send `initialize` again.";
            Kind::UnknownSession.because(message).by("session")
        })?;
        session.touch();
        Ok(session)
    }

    pub fn end(&self, session: &Session) {
        self.open.lock().remove(&session.id);
        session.give_up();
    }

    /// Drops those that are idle or ended, unless a call still holds them.
    pub fn tidy(&self) {
        self.open.lock().retain(|_, session| {
            let is_live = !session.ended.is_cancelled()
                && session.state.lock().used_at.elapsed() < SESSION_IDLE;
            is_live || Arc::strong_count(session) > 1
        });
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
        let cancelled = || Kind::Cancelled.because("The request was cancelled.").by("its caller");
        token.run_until_cancelled(work).await.ok_or_else(cancelled)
    }

    pub fn cancel(&self, call: &CallId) {
        if let Some(token) = self.running.lock().get(call) {
            token.cancel();
        }
    }
}
