//! `subscriptions/listen`: passed on to a modern upstream, and bridged to a legacy one.

use std::{collections::HashMap, future::ready, sync::Arc};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    bridge,
    route::NAME_BYTES,
    tickets::Task,
    turn::{Target, Turn, reply_to},
};
use crate::{
    gate::Outcome,
    json::Fields,
    mcp::{Frame, meta},
    policy::Area,
    refusal::{Kind, Refusal},
    services::upstream::link::{Exchange, Failure, Line, Outgoing},
};

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const TASKS: &str = "notifications/tasks";
/// URIs and tasks in one filter.
const MOST_SUBJECTS: usize = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_subscriptions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    task_ids: Vec<String>,
}

/// What one upstream honours, and its messages. Or else its error.
type Opened = Result<(Filter, BoxStream<'static, Frame>), Fields>;

/// For one upstream: what is asked of it, and the caller's id for each of its tasks.
#[derive(Default)]
struct Wish {
    filter: Filter,
    tasks: HashMap<String, String>,
}

impl Turn {
    pub async fn listen(self) -> Result<Outcome, Refusal> {
        let wishes = self.wishes().await?;
        let open = |target: Target<'_>| {
            let (turn, place) = (&self, target.place);
            let filter = wishes.get(&place).map(|wish| wish.filter.clone()).unwrap_or_default();
            async move { turn.open_feed(place, filter).await }
        };
        let (mut honoured, mut feeds) = (Filter::default(), Vec::new());
        for (Target { place, .. }, opened) in
            self.with_each(self.targets(Area::Service), open).await?
        {
            let (filter, feed) = match opened {
                Ok(opened) => opened,
                Err(_) if self.relay.is_bundle() => continue,
                Err(error) => return Ok(self.reply(Err(error))),
            };
            let tasks = wishes.get(&place).map(|wish| wish.tasks.clone()).unwrap_or_default();
            honoured.add(&filter, &tasks);
            feeds.push((
                place,
                feed.filter_map(move |frame| ready(filter.admit(frame, &tasks))).boxed(),
            ));
        }
        Ok(Outcome::Stream(Box::pin(async move {
            let id = &self.request().id;
            let mark =
                |fields: &mut Fields| fields.edit("_meta", |it| it.set(meta::SUBSCRIPTION, id));
            let marked = |mut frame: Frame| {
                mark(frame.params_mut());
                frame
            };
            let first = Frame::notification(
                ACKNOWLEDGED,
                Fields::default().with("notifications", honoured),
            );
            self.pump(marked(first).to_bytes(), feeds, CancellationToken::new(), |it| {
                Some(marked(it))
            })
            .await;
            let mut last = Fields::default().with("resultType", "complete");
            mark(&mut last);
            Some(reply_to(self.request(), Ok(last)))
        })))
    }

    /// Splits the caller's filter by upstream, and leaves out what the caller may not see.
    async fn wishes(&self) -> Result<HashMap<usize, Wish>, Refusal> {
        let asked = self.request().params.read::<Filter>("notifications");
        let asked =
            asked.filter(|it| it.resource_subscriptions.len() + it.task_ids.len() <= MOST_SUBJECTS);
        let asked = asked.ok_or_else(|| {
            let message = format!(
                "`notifications` must be a filter of {MOST_SUBJECTS} URIs and tasks at most."
            );
            Kind::InvalidParams.because(message)
        })?;
        if self.docket.arrival.outlet.is_none() {
            return Err(Kind::InvalidParams.because("To listen, accept text/event-stream."));
        }
        let mut wishes = HashMap::<usize, Wish>::new();
        for area in [Area::Tool, Area::Prompt, Area::Resource] {
            for target in self.targets(area) {
                *wishes.entry(target.place).or_default().filter.changes_of(area) =
                    *asked.clone().changes_of(area);
            }
        }
        for uri in asked.resource_subscriptions.into_iter().filter(|uri| uri.len() <= NAME_BYTES) {
            if let Some(place) = self.relay.find_holder(&uri).await
                && self.may_see(self.target(place)?, Area::Resource, &uri)
            {
                wishes.entry(place).or_default().filter.resource_subscriptions.push(uri);
            }
        }
        for id in asked.task_ids {
            if let Ok((place, Task { tool, id: own, .. })) = self.relay.open_task(&self.caller, &id)
                && self.may_see(self.target(place)?, Area::Tool, &tool)
            {
                let wish = wishes.entry(place).or_default();
                wish.filter.task_ids.push(own.clone());
                wish.tasks.insert(own, id);
            }
        }
        Ok(wishes)
    }

    async fn open_feed(&self, place: usize, filter: Filter) -> Result<Opened, Failure> {
        let target = self.target(place).map_err(|it| Failure::Unreachable(it.to_string()))?;
        let line = self.line(target, None).await?;
        let link = line.open().await?;
        if !link.version().is_modern() {
            return bridged(line, link.description(), filter).await.map(Ok);
        }
        let params = Fields::default().with("notifications", &filter);
        let mut exchange =
            link.send(&Outgoing { deadline: None, ..self.outgoing(target, params) }).await?;
        let mut first = exchange.next().await?;
        if first.is_response() {
            return Ok(first.into_response().map(|_| (Filter::default(), stream::empty().boxed())));
        }
        let next = |mut exchange: Exchange| async move {
            exchange
                .next()
                .await
                .ok()
                .filter(|frame| !frame.is_response())
                .map(|frame| (frame, exchange))
        };
        let honoured = first.params_mut().read("notifications").unwrap_or_default();
        Ok(Ok((filter.within(honoured), stream::unfold(exchange, next).boxed())))
    }
}

/// A legacy server sends list changes unasked, and resource updates once it is subscribed to.
async fn bridged(
    line: Arc<Line>,
    description: Fields,
    asked: Filter,
) -> Result<(Filter, BoxStream<'static, Frame>), Failure> {
    let declared = description.read::<Value>("capabilities").unwrap_or_default();
    let has = |feature: &str| declared.pointer(feature) == Some(&json!(true));
    let mut able = Filter {
        tools_list_changed: has("/tools/listChanged"),
        prompts_list_changed: has("/prompts/listChanged"),
        resources_list_changed: has("/resources/listChanged"),
        ..Filter::default()
    };
    let (news, mut subscriptions) = (line.news(), Vec::new());
    line.watch().await.ok();
    for uri in asked.resource_subscriptions.iter().filter(|_| has("/resources/subscribe")) {
        if let Some(subscription) = line.subscribe(uri).await? {
            subscriptions.push(subscription);
            able.resource_subscriptions.push(uri.clone());
        }
    }
    // The subscriptions last as long as the stream that holds them.
    let feed = line.follow(news).scan(subscriptions, |_, frame| ready(Some(frame)));
    Ok((asked.within(able), feed.boxed()))
}

impl Filter {
    fn changes_of(&mut self, area: Area) -> &mut bool {
        match area {
            Area::Prompt => &mut self.prompts_list_changed,
            Area::Resource => &mut self.resources_list_changed,
            Area::Tool | Area::Service => &mut self.tools_list_changed,
        }
    }

    fn within(mut self, other: Self) -> Self {
        self.tools_list_changed &= other.tools_list_changed;
        self.prompts_list_changed &= other.prompts_list_changed;
        self.resources_list_changed &= other.resources_list_changed;
        self.resource_subscriptions.retain(|uri| other.resource_subscriptions.contains(uri));
        self.task_ids.retain(|id| other.task_ids.contains(id));
        self
    }

    fn add(&mut self, other: &Self, tasks: &HashMap<String, String>) {
        self.tools_list_changed |= other.tools_list_changed;
        self.prompts_list_changed |= other.prompts_list_changed;
        self.resources_list_changed |= other.resources_list_changed;
        self.resource_subscriptions.extend_from_slice(&other.resource_subscriptions);
        self.task_ids.extend(other.task_ids.iter().filter_map(|id| tasks.get(id)).cloned());
    }

    /// The message, if it is of a kind that was asked for.
    fn admit(&self, mut frame: Frame, tasks: &HashMap<String, String>) -> Option<Frame> {
        let named = |key| frame.params.as_ref()?.text(key);
        let is_wanted = match frame.method() {
            "notifications/tools/list_changed" => self.tools_list_changed,
            "notifications/prompts/list_changed" => self.prompts_list_changed,
            "notifications/resources/list_changed" => self.resources_list_changed,
            bridge::UPDATED => self.resource_subscriptions.contains(&named("uri")?),
            TASKS => {
                let id = tasks.get(&named("taskId")?)?;
                frame.params_mut().set("taskId", id);
                true
            }
            _ => false,
        };
        is_wanted.then_some(frame)
    }
}
