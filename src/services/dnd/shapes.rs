//! The shapes that many tools' arguments and answers share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::paging::{Cursor, Limit, Offset, Paged, Query, Window};
use crate::refusal::Refusal;

/// The answer of a tool that has several actions.
#[derive(Serialize, JsonSchema)]
pub struct Facade<T> {
    /// Not a success flag: `isError` is.
    status: &'static str,
    action: &'static str,
    result: T,
    #[serde(flatten)]
    paged: Option<Paged>,
}

impl<T> Facade<T> {
    pub fn ok(action: impl Into<&'static str>, result: T) -> Self {
        Self { status: "ok", action: action.into(), result, paged: None }
    }

    /// For a result that has a status of its own.
    pub fn status(self, status: &'static str) -> Self {
        Self { status, ..self }
    }

    pub fn paged(self, paged: Paged) -> Self {
        Self { paged: Some(paged), ..self }
    }
}

/// What a query is about. Its paging may be given here too.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct QueryPayload {
    /// With an envelope, it can be left out.
    pub campaign_id: Option<Uuid>,
    /// `player` has a DM answered as a player would be.
    audience: Option<Audience>,
    /// As the `query` beside the payload.
    query: Option<Query>,
    /// As the `limit` beside the payload.
    limit: Option<Limit>,
    /// How many items to skip. Not with a cursor.
    offset: Option<Offset>,
    /// As the `cursor` beside the payload.
    cursor: Option<Cursor>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Audience {
    Dm,
    Player,
}

impl QueryPayload {
    /// Takes in the paging that was given beside the payload.
    pub fn gather(&mut self, query: &Query, limit: Limit, cursor: &Option<Cursor>) {
        self.query.get_or_insert_with(|| query.clone());
        self.limit.get_or_insert(limit);
        self.cursor = self.cursor.take().or_else(|| cursor.clone());
    }

    pub fn window(&self) -> Window<'_> {
        Window {
            query: self.query.as_deref().unwrap_or_default(),
            limit: self.limit.unwrap_or_default().get(),
            offset: self.offset.unwrap_or_default().get(),
            cursor: self.cursor.as_deref(),
        }
    }

    /// For a tool that has a `campaign_id` of its own.
    pub fn check_campaign(&self, campaign: Uuid) -> Result<(), Refusal> {
        if self.campaign_id.is_some_and(|named| named != campaign) {
            let message = "`payload.campaign_id` differs from `campaign_id`. Leave it out.";
            return Err(Refusal::invalid("payload.campaign_id", message));
        }
        Ok(())
    }

    pub fn is_for_a_player(&self) -> bool {
        self.audience == Some(Audience::Player)
    }
}

/// The value of an argument that this action cannot do without.
pub fn needed<T>(
    value: Option<T>,
    action: impl Into<&'static str>,
    name: &str,
) -> Result<T, Refusal> {
    value.ok_or_else(|| Refusal::invalid(name, format!("`{}` needs `{name}`.", action.into())))
}

/// Refuses the fields of a payload that this action would not read.
pub fn only(
    payload: &impl Serialize,
    action: impl Into<&'static str>,
    takes: &str,
) -> Result<(), Refusal> {
    let is_taken = |name: &str| takes.split(", ").any(|it| it == name);
    let Some(name) = stray_field(payload, is_taken)? else { return Ok(()) };
    let message = format!("`{}` does not take `payload.{name}`. It takes: {takes}.", action.into());
    Err(Refusal::invalid("payload", message))
}

/// The first field that is given, and not taken.
pub fn stray_field(
    payload: &impl Serialize,
    is_taken: impl Fn(&str) -> bool,
) -> serde_json::Result<Option<String>> {
    let payload = serde_json::to_value(payload)?;
    let mut fields = payload.as_object().into_iter().flatten();
    Ok(fields
        .find(|(name, value)| !value.is_null() && !is_taken(name))
        .map(|(name, _)| name.clone()))
}

/// Declares the actions or views of a tool. Where one may be left out, the first is meant.
macro_rules! actions {
    ($set:ident: $first:ident $($action:ident)*) => {
        #[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[derive(schemars::JsonSchema, strum::IntoStaticStr, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        enum $set {
            #[default]
            $first,
            $($action,)*
        }
    };
}
pub(super) use actions;
