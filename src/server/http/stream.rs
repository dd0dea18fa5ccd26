//! A request that may say things before its answer.

use std::{
    convert::Infallible,
    future::poll_fn,
    task::{Context, Poll},
};

use axum::{body::Body, response::Response};
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use http::{HeaderValue, StatusCode};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::response;
use crate::{
    gate::Answer,
    mcp::{self, Format, Reply},
};

type Last = Answer<Option<Reply>>;

/// Dropping this stops the work, unless that outlives its caller.
pub struct Talk {
    work: Option<BoxFuture<'static, Last>>,
    interim: mpsc::Receiver<Vec<u8>>,
    last: Option<Last>,
    outlives_its_caller: bool,
}

pub enum Said {
    Interim(Vec<u8>),
    Last(Last),
}

impl Talk {
    pub fn new(
        work: BoxFuture<'static, Last>,
        interim: mpsc::Receiver<Vec<u8>>,
        outlives_its_caller: bool,
    ) -> Self {
        Self { work: Some(work), interim, last: None, outlives_its_caller }
    }

    pub async fn next(&mut self) -> Said {
        poll_fn(|context| self.poll_here(context)).await
    }

    /// Only the work sends, so once that has had its turn there is nothing else to wait for.
    fn poll_here(&mut self, context: &mut Context<'_>) -> Poll<Said> {
        if let Some(Poll::Ready(last)) = self.work.as_mut().map(|work| work.poll_unpin(context)) {
            (self.work, self.last) = (None, Some(last));
        }
        let interim = self.interim.try_recv().ok().map(Said::Interim);
        interim.or_else(|| self.last.take().map(Said::Last)).map_or(Poll::Pending, Poll::Ready)
    }

    /// For work that has a task of its own.
    fn poll_apart(&mut self, context: &mut Context<'_>) -> Poll<Said> {
        match self.poll_here(context) {
            Poll::Pending if let Poll::Ready(Some(message)) = self.interim.poll_recv(context) => {
                Poll::Ready(Said::Interim(message))
            }
            polled => polled,
        }
    }

    /// The work moves to a task of its own. So a caller who stops reading holds it up only where it
    /// speaks, and never while it holds a lock or a snapshot that others need.
    pub fn into_response(mut self, first: Vec<u8>) -> Response {
        self.work = self.work.take().map(|work| {
            let task = AbortOnDropHandle::new(tokio::spawn(work));
            task.map(|last| last.unwrap_or_else(|_| Answer::plain(None))).boxed()
        });
        let rest = stream::unfold(Some(self), |talk| async move {
            let mut talk = talk?;
            match poll_fn(|context| talk.poll_apart(context)).await {
                Said::Interim(message) => Some((message, Some(talk))),
                Said::Last(last) => Some((last.body?.json, None)),
            }
        });
        let events =
            stream::iter([first]).chain(rest).map(|it| Ok::<_, Infallible>(mcp::event(it)));
        let mut response =
            response::with_body(StatusCode::OK, Format::EventStream, Body::from_stream(events));
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        let work = self.work.take().filter(|_| self.outlives_its_caller);
        if let (Some(work), Ok(runtime)) = (work, tokio::runtime::Handle::try_current()) {
            runtime.spawn(work);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Arc, time::Duration};

    use super::*;

    #[tokio::test]
    async fn work_lets_go_of_what_others_need_though_nobody_reads_its_stream() {
        let (shared, (outlet, interim)) = (Arc::new(tokio::sync::Mutex::new(())), mpsc::channel(1));
        let held = shared.clone().lock_owned().await;
        let work = async move {
            outlet.send(b"1".into()).await.unwrap();
            tokio::task::yield_now().await;
            drop(held);
            std::future::pending().await
        };
        let mut talk = Talk::new(work.boxed(), interim, false);
        let Said::Interim(first) = talk.next().await else { unreachable!() };
        let _unread = talk.into_response(first);
        assert!(tokio::time::timeout(Duration::from_secs(20), shared.lock()).await.is_ok());
    }
}
