//! Streams that outlive their admission. Each message is judged as it leaves.

use std::{sync::Arc, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio_util::sync::CancellationToken;

use super::turn::{Target, Turn};
use crate::{
    gate::Outcome,
    mcp::Frame,
    policy::Area,
    refusal::Refusal,
    services::upstream::link::{Failure, Line},
};

/// How often a quiet stream is shown to be alive, and its caller checked.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// One upstream's messages, by its place. The whole stream ends when any of them does.
pub type Feed = (usize, BoxStream<'static, Frame>);

impl Turn {
    /// The line to this upstream in the caller's own session, if there is one.
    pub async fn own_line(&self, target: Target<'_>) -> Result<Option<Arc<Line>>, Failure> {
        let Some(session) = self.session() else { return Ok(None) };
        let line = self.line(target, Some(session)).await?;
        Ok(session.lines.iter().any(|own| Arc::ptr_eq(own, &line)).then_some(line))
    }

    /// A legacy session's `GET`.
    pub async fn open_stream(self) -> Result<Outcome, Refusal> {
        let Some(session) = self.session().cloned() else { return Ok(Outcome::Done) };
        let watch = |target| {
            let turn = &self;
            async move {
                let Some(line) = turn.own_line(target).await? else { return Ok(false) };
                // If this fails, following the line tries again.
                line.watch().await.ok();
                Ok(true)
            }
        };
        let watched = self.with_each(self.targets(Area::Service), watch).await?;
        let watched =
            Vec::from_iter(watched.into_iter().filter(|(_, own)| *own).map(|(it, _)| it.place));
        let (news, ended) = session.take_stream();
        let feeds =
            session.lines.iter().zip(news).enumerate().filter(|(place, _)| watched.contains(place));
        let feeds = feeds.map(|(place, (line, news))| (place, line.clone().follow(news))).collect();
        Ok(Outcome::Stream(Box::pin(async move {
            self.pump(Vec::new(), feeds, ended, Some).await;
            None
        })))
    }

    /// Says `first`, and then what comes, until the caller's rights are no longer what they were.
    pub async fn pump(
        &self,
        first: Vec<u8>,
        feeds: Vec<Feed>,
        ended: CancellationToken,
        adapt: impl Fn(Frame) -> Option<Frame>,
    ) {
        let numbered =
            |(place, feed): Feed| feed.map(move |it| Some((place, it))).chain(stream::iter([None]));
        let mut feeds = stream::select_all(Vec::from_iter(feeds.into_iter().map(numbered)))
            .chain(stream::pending());
        let mut message = Some(first);
        loop {
            if let Some(message) = message.take()
                && !self.docket.say(message).await
            {
                return;
            }
            let next = tokio::select! {
                next = tokio::time::timeout(HEARTBEAT, feeds.next()) => next,
                () = ended.cancelled() => return,
                () = self.relay.closing.cancelled() => return,
            };
            if !self.still_stands().await {
                return;
            }
            if let Some(session) = self.session() {
                session.touch();
            }
            message = match next.map(Option::flatten) {
                Err(_quiet) => Some(Vec::new()),
                Ok(None) => return,
                Ok(Some((place, frame))) => {
                    let target =
                        self.targets(Area::Service).into_iter().find(|it| it.place == place);
                    target
                        .and_then(|it| self.shown(it, frame))
                        .and_then(&adapt)
                        .map(|it| it.to_bytes())
                }
            };
        }
    }

    async fn still_stands(&self) -> bool {
        match self.docket.verify_again().await {
            Ok(caller) => {
                self.relay.standing(&caller).await.is_ok_and(|now| now == *self.standing())
            }
            Err(_) => false,
        }
    }
}
