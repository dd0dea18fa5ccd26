//! The change feed, for MCP and for REST.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    WORLD,
    values::{MOST_IN_A_PAGE, number, settle_limit},
    view,
};
use crate::{
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    json::Int,
    refusal::Refusal,
    services::worlds::{
        Worlds,
        feed::{Cursor, Feed, Page, Tip},
    },
};

fn cursor(param: &str, text: Option<&str>) -> Result<Cursor, Refusal> {
    let unknown =
        |()| Refusal::invalid(param, format!("`{param}` must be a cursor that the feed gave."));
    text.unwrap_or_default().parse().map_err(unknown)
}

/// Lists what has changed, oldest first: each element once, as it is now, and what is gone. Keep
/// the `cursor`, and send it as `since_cursor` next time.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetChanges {
    /// Leave it out to start from the beginning.
    since_cursor: Option<String>,
    /// At most 1000 are returned.
    #[serde(default = "number::<25>")]
    limit: i64,
    /// An ISO time. It keeps the rows made at or after it, so send it with every page.
    after: Option<Time>,
}

impl Tool for GetChanges {
    type Domain = Worlds;
    type Output = Page;

    const NAME: &str = "get_changes";
    const HINTS: Hints = Hints::READS;
    const COMMON: &[&str] = WORLD;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn normalise(&mut self) -> Result<(), Refusal> {
        settle_limit(&mut self.limit)
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let cursor = cursor("since_cursor", self.since_cursor.as_deref())?;
        let view = view(context)?;
        let feed = Feed::open(context.db, &context.domain.ring, &view)?;
        feed.page(context.db, cursor, self.after, self.limit as usize)
    }
}

/// Lists what has changed, oldest first: each element once, as it is now, and what is gone.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    /// A cursor. Leave it out to start from the beginning.
    #[serde(rename(deserialize = "since"))]
    since_cursor: Option<String>,
    #[serde(default)]
    limit: Int<1, MOST_IN_A_PAGE, 500>,
    /// An ISO time. It keeps the rows made at or after it, so send it with every page.
    after: Option<Time>,
    /// Only where the feed is now, with an `ETag`.
    #[serde(default)]
    head: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer {
    Page(Page),
    End {
        cursor: End,
        #[serde(flatten)]
        tip: Tip,
    },
}

/// A number for a keeper.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum End {
    Head(i64),
    Sealed(String),
}

impl Tool for Changes {
    type Domain = Worlds;
    type Output = Answer;

    const NAME: &str = "get_changes";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let cursor = cursor("since", self.since_cursor.as_deref())?;
        let view = view(context)?;
        let feed = Feed::open(context.db, &context.domain.ring, &view)?;
        if !self.head {
            return feed
                .page(context.db, cursor, self.after, self.limit.get() as usize)
                .map(Answer::Page);
        }
        let tip = feed.tip();
        let (epoch, cursor) = match tip.epoch {
            Some(epoch) => (epoch.to_string(), End::Sealed(feed.end()?.to_string())),
            None => ("-".into(), End::Head(tip.head)),
        };
        context.delivery.etag = Some(format!("{}:{epoch}", tip.head));
        Ok(Answer::End { cursor, tip })
    }
}
