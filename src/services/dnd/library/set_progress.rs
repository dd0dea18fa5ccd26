//! Recording progress in a scene.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    progress::{Marks, Progress, Scope},
    scenes, within,
};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    json::{Int, Text},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Revision},
        character::Notes,
        chronicle::check_nobody_is_talking,
        retries::check_revision,
    },
};

const MOST_STATE_BYTES: usize = 16_384;

/// Records progress in a scene, or makes it the current one. For a DM. What is left out keeps its
/// value.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModuleSetProgress {
    /// The campaign.
    campaign_id: Uuid,
    /// From module_query `index`.
    scene_id: Uuid,
    /// Whose progress: `party`, `group:<name>` or `player:<character id>`.
    #[serde(default)]
    scope_id: Scope,
    /// A word such as `current` or `completed`; at first, `current`. A scope has one current
    /// scene, so the one before becomes `previous`.
    status: Option<Text<1, 40>>,
    /// How much of the scene is done, in percent.
    progress: Option<Int<0, 100>>,
    /// The DM's own notes, in any shape, up to 16,384 bytes. They replace the notes before.
    state: Option<Notes>,
    /// The room that they are in. Players who may read the scene see it.
    current_room: Option<Text<0, 200>>,
    /// Your own key for that place. Players who may read the scene see it.
    current_location_key: Option<Text<0, 200>>,
    /// The `state_version` of this scope's own progress in the scene, or 0 if it has none.
    /// Required.
    expected_state_version: Option<Revision>,
    /// Refused: it cites a page of a PDF or a picture, and modules here are Markdown.
    spatial_review: Option<Notes>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recorded {
    campaign_id: Uuid,
    scene_id: Uuid,
    scope_id: Scope,
    /// The same as `percent`.
    progress: i64,
    #[serde(flatten)]
    record: Progress,
}

impl Tool for ModuleSetProgress {
    type Domain = Dnd;
    type Output = Recorded;

    const NAME: &str = "module_set_progress";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];

    fn normalise(&mut self) -> Result<(), Refusal> {
        if self.spatial_review.take().is_some_and(|review| !review.is_empty()) {
            let message = "`spatial_review` cites a PDF or a picture, and modules here are \
                           Markdown. Note the connections in `state`.";
            return Err(Refusal::invalid("spatial_review", message));
        }
        if let Some(status) = &mut self.status {
            *status = status.trim().to_ascii_lowercase().parse().unwrap_or_default();
        }
        let bytes = serde_json::to_vec(&self.state)?.len();
        within(MOST_STATE_BYTES, bytes, "bytes in `state`", "Log the rest with campaign_event.")
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Recorded, Refusal> {
        check_nobody_is_talking(context)?;
        let (seat, db) = (context.scope.dm()?, &mut *context.db);
        let (campaign_id, scene_id, scope) = (seat.campaign.id, self.scene_id, &self.scope_id);
        scope.check(db, seat)?;
        scenes::entry(db, seat, scene_id)?;
        let mut record = Progress::find(db, seat, scope, scene_id)?.unwrap_or_else(Progress::begun);
        let (guard, version) = ("expected_state_version", record.state_version.unwrap_or(0));
        check_revision(guard, self.expected_state_version, "scope's progress here", version)?;
        self.apply(&mut record);
        record.commit(db, campaign_id, scope, scene_id)?;
        let (scope_id, progress) = (scope.clone(), record.marks.percent);
        Ok(Recorded { campaign_id, scene_id, scope_id, progress, record })
    }
}

impl ModuleSetProgress {
    fn apply(&self, Progress { status, marks, .. }: &mut Progress) {
        if let Some(given) = &self.status {
            *status = given.to_string();
        }
        let given = |text: &Option<Text<0, 200>>| text.as_deref().map(String::from);
        let before = std::mem::take(marks);
        *marks = Marks {
            percent: self.progress.map_or(before.percent, Int::get),
            current_room: given(&self.current_room).or(before.current_room),
            current_location_key: given(&self.current_location_key).or(before.current_location_key),
            state: Some(self.state.clone().or(before.state).unwrap_or_default()),
        };
    }
}
