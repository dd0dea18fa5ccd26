//! What a caller is told of a task.

use serde::Serialize;

use super::{LIFE, Status, Task, claim::Authority};
use crate::{
    clock::Time,
    gate::{Data, Docket, dialect},
    identity::Caller,
    json::{Fields, Raw, RawValue},
    mcp::{ResultType, ToolResult},
    refusal::{Kind, Refusal},
};

const POLL_MILLISECONDS: u32 = 500;

/// How a task ended, and the JSON that says so.
pub struct Ending(pub(super) Status, pub(super) Option<String>);

impl Ending {
    pub const CANCELLED: Self = Self(Status::Cancelled, None);

    /// What the call would have answered, had it been waited for. A receipt is for one envelope,
    /// so this has none.
    pub fn of(
        docket: &Docket,
        caller: &Caller,
        outcome: Result<&Data, &Refusal>,
    ) -> serde_json::Result<Self> {
        let explained;
        let result = match outcome {
            Ok(data) => ToolResult::success(&data.json, None).with_picture(data.picture.as_deref()),
            Err(refusal) if refusal.kind() == Kind::Internal => return Self::failed(refusal),
            Err(refusal) => {
                explained = docket.profile.dialect.structured(refusal);
                ToolResult::failure(refusal.message(), explained.as_deref())
            }
        };
        let meta = caller.envelope().map(|envelope| Meta {
            sagasmith_task_authority: Authorized {
                authority: envelope.into(),
                authorized_operation: &docket.request.name,
            },
        });
        let finished = Finished { result_type: ResultType::Complete, result, meta };
        Ok(Self(Status::Completed, Some(serde_json::to_string(&finished)?)))
    }

    pub(super) fn failed(refusal: &Refusal) -> serde_json::Result<Self> {
        Ok(Self(Status::Failed, Some(serde_json::to_string(&dialect::rpc(refusal))?)))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finished<'a> {
    result_type: ResultType,
    #[serde(flatten)]
    result: ToolResult<'a, ()>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<Meta<'a>>,
}

#[derive(Serialize)]
struct Meta<'a> {
    sagasmith_task_authority: Authorized<'a>,
}

#[derive(Serialize)]
struct Authorized<'a> {
    #[serde(flatten)]
    authority: Authority<'a>,
    authorized_operation: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    task_id: String,
    status: Status,
    created_at: String,
    last_updated_at: String,
    ttl_ms: i64,
    poll_interval_ms: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Raw>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Raw>,
}

impl Task {
    /// Without how it ended.
    pub fn summary(&self) -> Report {
        let zulu = |time: Time| time.to_string().replace("+00:00", "Z");
        Report {
            task_id: self.name(),
            status: self.status,
            created_at: zulu(self.created_at),
            last_updated_at: zulu(self.updated_at),
            ttl_ms: LIFE.as_secs() * 1000,
            poll_interval_ms: POLL_MILLISECONDS,
            status_message: None,
            result: None,
            error: None,
        }
    }

    pub fn report(&self) -> serde_json::Result<Report> {
        let ending = self.ending.clone().map(RawValue::from_string).transpose()?;
        if self.status != Status::Failed {
            return Ok(Report { result: ending, ..self.summary() });
        }
        let status_message =
            ending.as_deref().and_then(Fields::of).and_then(|it| it.text("message"));
        Ok(Report { status_message, error: ending, ..self.summary() })
    }
}
