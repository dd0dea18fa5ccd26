//! A request that may say things before its answer.

use std::{convert::Infallible, future::poll_fn, task::Poll};

use axum::{body::Body, response::Response};
use futures_util::{StreamExt, future::BoxFuture, stream};
use http::{HeaderValue, StatusCode};
use tokio::sync::mpsc;

use super::response;
use crate::{
    gate::Answer,
    mcp::{self, Format, Reply},
};

type Last = Answer<Option<Reply>>;

/// Work runs only while its caller reads. Dropping this stops it, unless it outlives its caller.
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
        poll_fn(|context| {
            if let Some(Poll::Ready(last)) =
                self.work.as_mut().map(|work| work.as_mut().poll(context))
            {
                (self.work, self.last) = (None, Some(last));
            }
            // Only the work sends, and it has just had its turn, so there is nothing to wait for.
            let interim = self.interim.try_recv().ok().map(Said::Interim);
            interim.or_else(|| self.last.take().map(Said::Last)).map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    pub fn into_response(self, first: Vec<u8>) -> Response {
        let rest = stream::unfold(Some(self), |talk| async move {
            let mut talk = talk?;
            match talk.next().await {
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
