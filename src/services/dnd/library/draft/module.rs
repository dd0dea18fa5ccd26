//! Importing a module.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantNames;
use uuid::Uuid;

use super::{
    Action, Shared,
    answers::Answer,
    check_fields,
    inspection::{self, Report, Review, Verdict},
    naming_the_field,
    request::{Request, edit, finalize},
};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    json::{List, Text},
    refusal::{Kind, Refusal},
    services::dnd::{
        Dnd,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Revision},
        character::Notes,
        library::{
            book::{Book, Counts, Shelf},
            outline,
            scenes::{self, Visibility},
            within,
        },
        shapes::{Facade, actions, needed},
    },
    store::Db,
};

const MOST_PACKAGE_BYTES: usize = 262_144;

/// Imports an adventure module from Markdown: `#` headings are chapters, and `##` headings scenes.
/// `start` makes a draft, and `finalize` puts it in use in this campaign. Scenes are secret unless
/// an `edit` opens them to players. For a DM, in the lobby.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModuleDraft {
    /// The campaign.
    campaign_id: Uuid,
    /// `start` needs `name` and `content` in the payload. `get` gives the draft's scenes, and
    /// `evidence` its text. `edit` needs an `operation`. `finalize` also brings back a retired
    /// module.
    action: Action,
    /// What the action is about.
    #[serde(default)]
    payload: Payload,
    /// For `edit` and `finalize`: the `job.revision` that you last read, not the campaign's.
    expected_revision: Option<Revision>,
}

actions!(Operation: Append ReplacePart Visibility Package Remove);
actions!(View: Full Package);

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    #[serde(flatten, deserialize_with = "naming_the_field")]
    shared: Shared,
    /// In place of `job_id`.
    module_id: Option<Uuid>,
    /// For `get`: `full` (the default) has the scenes, and `package` only the package's fields.
    view: Option<View>,
    /// For `evidence`: only this scene's text.
    scene_id: Option<Uuid>,
    /// For `edit`. `append` adds `content`, and `replace_part` puts it in place of a `part`.
    /// `visibility` sets who may read the scenes in `stable_keys`. `package` stores the package's
    /// fields. `remove` deletes a draft, or retires a final module.
    operation: Option<Operation>,
    /// For `visibility`: the scenes, by the keys in `inspection.scenes`.
    stable_keys: Option<List<Text<1, 140>, 1000>>,
    /// For `visibility`: `restricted` is for DMs. With the others, every member can read the whole
    /// scene at any time.
    visibility: Option<Visibility>,
    /// A package field: its id.
    pack_id: Option<Text<1, 200>>,
    /// A package field: its version.
    version: Option<Text<1, 100>>,
    /// A package field, in any shape. Package fields are kept for the author, and change no play.
    manifest: Option<Notes>,
    /// A package field, in any shape.
    metadata: Option<Notes>,
    /// A package field, in any shape.
    narrative: Option<Notes>,
    /// A package field, in any shape.
    catalogs: Option<Notes>,
    /// A package field: objects in any shape.
    dependencies: Option<List<Notes, 100>>,
    /// A package field: why the others are as they are.
    note: Option<Text<0, 2000>>,
}

const PACKAGE_FIELDS: &str =
    "pack_id version manifest metadata narrative catalogs dependencies note confirmation";

#[derive(Serialize, JsonSchema)]
pub struct Module {
    module_id: Uuid,
    artifact: String,
    /// Once it is final.
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pack_draft: Option<Notes>,
    #[serde(flatten)]
    report: Option<Report>,
}

impl Tool for ModuleDraft {
    type Domain = Dnd;
    type Output = Facade<Answer<Module>>;

    const NAME: &str = "module_draft";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn normalise(&mut self) -> Result<(), Refusal> {
        let Payload { shared, module_id, .. } = &mut self.payload;
        shared.job_id = shared.job_id.or(module_id.take());
        shared.check(self.action)?;
        let takes = match (self.action, self.payload.operation) {
            (Action::Start, _) => "name content title source_key",
            (Action::Finalize, _) | (Action::Edit, Some(Operation::Package)) => PACKAGE_FIELDS,
            (Action::Edit, Some(Operation::Append)) => "content",
            (Action::Edit, Some(Operation::ReplacePart)) => "content part",
            (Action::Edit, Some(Operation::Visibility)) => "stable_keys visibility",
            (Action::Edit, Some(Operation::Remove)) => "",
            (Action::Edit, None) | (Action::Get | Action::Evidence, _) => return Ok(()),
        };
        check_fields(&self.payload, takes)
    }

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn access(&self) -> Access {
        self.action.access()
    }

    fn is_long(&self) -> bool {
        self.action == Action::Start
    }

    fn aim(&self) -> Aim {
        self.campaign_id.into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let (action, payload) = (self.action, &self.payload);
        let request = Request::new(context, Shelf::Module, action, &payload.shared)?;
        if request.lists_the_jobs() {
            return request.jobs(context);
        }
        let book = &mut request.book(context, self.expected_revision, None)?;
        if action == Action::Start {
            Review::inherit(context.db, book)?;
        }
        let mut review: Review = book.review(context.db)?;
        // A write's answer is stored, so only the first lists the scenes.
        let mut view =
            matches!(action, Action::Start | Action::Get).then(|| payload.view.unwrap_or_default());
        match action {
            Action::Start | Action::Get => {}
            Action::Evidence => return payload.evidence(context, &request, book),
            Action::Edit => match needed(payload.operation, action, "payload.operation")? {
                Operation::Append => request.append(context, book)?,
                Operation::ReplacePart => request.replace_part(context, book)?,
                Operation::Visibility => {
                    edit(context, book, |db, it| payload.open(db, it, &mut review))?;
                }
                Operation::Package => {
                    view = Some(View::Package);
                    edit(context, book, |db, it| payload.keep_package(db, it, &mut review))?;
                }
                Operation::Remove => return request.remove(context, book),
            },
            Action::Finalize => {
                view = Some(View::Package);
                finalize(context, book, |db, book| {
                    payload.keep_package(db, book, &mut review)?;
                    store_scenes(db, book, &review)
                })?;
            }
        }
        let report = (view == Some(View::Full)).then(|| Report::new(context.db, book, &review));
        let module = Module {
            module_id: book.id,
            artifact: book.details.name.clone(),
            summary: book.details.counts,
            pack_draft: (view == Some(View::Package)).then_some(review.pack_draft),
            report: report.transpose()?,
        };
        Ok(Answer::about(action, book, Some(module)))
    }
}

impl Payload {
    fn evidence(
        &self,
        context: &mut Context<Dnd>,
        request: &Request,
        book: &Book,
    ) -> Result<Facade<Answer<Module>>, Refusal> {
        let sections = book.sections(context.db)?;
        let mut scene_of_section = Vec::new();
        for scene in outline::scenes(&sections) {
            scene_of_section.resize(scene.sections.end, inspection::scene_id(book, &scene));
        }
        if let Some(id) = self.scene_id.filter(|id| !scene_of_section.contains(id)) {
            let message = format!("The draft has no scene `{id}`. `get` gives its scenes.");
            return Err(Kind::NotFound.because(message));
        }
        request.evidence(context, book, outline::passages(&sections), |passage| {
            let scene = scene_of_section.get(passage.section).copied();
            (self.scene_id.is_none() || self.scene_id == scene).then_some(scene)
        })
    }

    fn open(&self, db: &mut Db, book: &Book, review: &mut Review) -> Result<(), Refusal> {
        let keys = needed(self.stable_keys.as_deref(), "visibility", "payload.stable_keys")?;
        let to = needed(self.visibility, "visibility", "payload.visibility")?;
        let keys = Vec::from_iter(keys.iter().map(|key| key.trim()));
        review.open(&review.scenes(db, book)?, &keys, to)?;
        Ok(book.save_review(db, review)?)
    }

    fn keep_package(&self, db: &mut Db, book: &Book, review: &mut Review) -> Result<(), Refusal> {
        let mut given = serde_json::to_value(self)?;
        for field in PACKAGE_FIELDS.split(' ') {
            let value = given.get_mut(field).map(Value::take).filter(|value| !value.is_null());
            review.pack_draft.extend(value.map(|value| (field.into(), value)));
        }
        let bytes = serde_json::to_vec(&review.pack_draft)?.len();
        within(MOST_PACKAGE_BYTES, bytes, "bytes of package fields", "Shorten one of them.")?;
        Ok(book.save_review(db, review)?)
    }
}

fn store_scenes(db: &mut Db, book: &mut Book, review: &Review) -> Result<(), Refusal> {
    let scenes = review.scenes(db, book)?;
    if let Some(error) = Verdict::on(&scenes).errors.pop() {
        return Err(Kind::Invalid.because(error));
    }
    book.details.counts = Some(inspection::counts(&scenes));
    Ok(scenes::store(db, book, &scenes)?)
}
