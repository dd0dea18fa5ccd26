//! The scenes that a module's text makes, and what is wrong with them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    keyring::sha256_hex,
    refusal::Refusal,
    services::dnd::{
        character::Notes,
        library::{
            book::{Book, Counts},
            id_within, outline,
            scenes::{self, Card, Place, Scene, Visibility},
            within,
        },
        markdown,
    },
    store::Db,
};

const MOST_SCENES: usize = 1000;
const MOST_SCENE_BYTES: usize = 262_144;

/// What a DM decided about a module.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub pack_draft: Notes,
    /// By key, with the checksum of the text that the DM saw. Other text is secret again.
    opened: BTreeMap<String, (String, Visibility)>,
}

impl Review {
    /// A new version starts with the scenes open that are open in the one in use.
    pub fn inherit(db: &mut Db, module: &Book) -> Result<(), Refusal> {
        let Some(current) = module.active_version(db)? else { return Ok(()) };
        let Self { opened, .. } = current.review(db)?;
        Ok(module.save_review(db, &Self { opened, ..Self::default() })?)
    }

    pub fn open(&mut self, scenes: &[Scene], keys: &[&str], to: Visibility) -> Result<(), Refusal> {
        let is_known = |key: &str| scenes.iter().any(|scene| scene.place.stable_key == key);
        if let Some(key) = keys.iter().find(|key| !is_known(key)) {
            let message = format!("The draft has no scene `{key}`. `get` gives the keys.");
            return Err(Refusal::invalid("payload.stable_keys", message));
        }
        let decided = scenes.iter().map(|Scene { card, place, .. }| {
            let to = if keys.contains(&place.stable_key.as_str()) { to } else { card.visibility };
            (place.stable_key.clone(), (place.content_checksum.clone(), to))
        });
        self.opened = decided.filter(|(_, (_, to))| *to != Visibility::Restricted).collect();
        Ok(())
    }

    pub fn scenes(&self, db: &mut Db, module: &Book) -> Result<Vec<Scene>, Refusal> {
        let sections = module.sections(db)?;
        let found = outline::scenes(&sections);
        within(MOST_SCENES, found.len(), "scenes in a module", "Make two modules of it.")?;
        let scenes = found.into_iter().map(|scene| {
            let (scene_id, key) = (scene_id(module, &scene), scene.stable_key);
            let content = markdown::join(sections.get(scene.sections).unwrap_or_default());
            let content_checksum = sha256_hex(&content);
            let opened = self.opened.get(&key).filter(|(seen, _)| *seen == content_checksum);
            let visibility = opened.map(|(_, to)| *to).unwrap_or_default();
            let card = Card { scene_id, title: scene.title, chapter: scene.chapter, visibility };
            let (chapter_ordinal, scene_ordinal) = (scene.chapter_ordinal, scene.ordinal);
            let place = Place { stable_key: key, chapter_ordinal, scene_ordinal, content_checksum };
            Scene { card, place, content }
        });
        Ok(scenes.collect())
    }
}

pub fn scene_id(module: &Book, scene: &outline::Scene) -> Uuid {
    id_within(module.details.series, &scene.stable_key)
}

pub fn counts(scenes: &[Scene]) -> Counts {
    let chapters = scenes.last().map_or(0, |last| last.place.chapter_ordinal + 1);
    Counts { chapters, scenes: scenes.len() }
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    inspection: Inspection,
    validation: Validation,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Inspection {
    checksum: String,
    scenes: Vec<Inspected>,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Inspected {
    #[serde(flatten)]
    card: Card,
    #[serde(flatten)]
    place: Place,
    ordinal: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Verdict {
    valid: bool,
    /// What stands in the way of `finalize`.
    pub errors: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Validation {
    #[serde(flatten)]
    verdict: Verdict,
    /// The same as `inspection`.
    #[schemars(with = "Notes")]
    preview: Inspection,
    diff: Diff,
}

/// The keys of the scenes, against the version in use.
#[derive(Default, Serialize, JsonSchema)]
struct Diff {
    current_module_id: Option<Uuid>,
    added: Vec<String>,
    removed: Vec<String>,
    changed: Vec<String>,
    unchanged: Vec<String>,
}

impl Report {
    pub fn new(db: &mut Db, module: &Book, review: &Review) -> Result<Self, Refusal> {
        let scenes = review.scenes(db, module)?;
        let (verdict, diff) = (Verdict::on(&scenes), Diff::new(db, module, &scenes)?);
        let inspected =
            |Scene { card, place, .. }| Inspected { ordinal: place.scene_ordinal, card, place };
        let inspection = Inspection {
            checksum: module.details.checksum.clone(),
            scenes: scenes.into_iter().map(inspected).collect(),
            verdict: verdict.clone(),
        };
        let validation = Validation { verdict, preview: inspection.clone(), diff };
        Ok(Self { inspection, validation })
    }
}

impl Verdict {
    pub fn on(scenes: &[Scene]) -> Self {
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        if scenes.is_empty() {
            errors.push("The module has no scenes. Add some text.".into());
        }
        for Scene { place: Place { stable_key: key, .. }, content, .. } in scenes {
            if content.len() > MOST_SCENE_BYTES {
                errors.push(format!(
                    "`{key}` is over the limit of {MOST_SCENE_BYTES} bytes. Add scene headings."
                ));
            }
            let is_a_scenes = |line: &str| line.starts_with("# ") || line.starts_with("## ");
            if content.lines().skip(1).any(is_a_scenes) {
                warnings.push(format!(
                    "`{key}` holds a `#` or `##` line that starts no scene. If one was meant, \
                     close the code fence or comment above it, or put a blank line after HTML."
                ));
            }
            if key.contains("--") {
                warnings
                    .push(format!("`{key}` repeats a heading, so its key depends on the order."));
            }
        }
        Self { valid: errors.is_empty(), errors, warnings }
    }
}

impl Diff {
    fn new(db: &mut Db, module: &Book, scenes: &[Scene]) -> Result<Self, Refusal> {
        let current = module.active_version(db)?;
        let places = current.as_ref().map(|current| scenes::places(db, current)).transpose()?;
        let places = places.into_iter().flatten();
        let mut before: BTreeMap<_, _> =
            places.map(|it| (it.stable_key, it.content_checksum)).collect();
        let mut diff = Self { current_module_id: current.map(|it| it.id), ..Self::default() };
        for Scene { place, .. } in scenes {
            let list = match before.remove(&place.stable_key) {
                None => &mut diff.added,
                Some(checksum) if checksum == place.content_checksum => &mut diff.unchanged,
                Some(_) => &mut diff.changed,
            };
            list.push(place.stable_key.clone());
        }
        diff.removed = before.into_keys().collect();
        Ok(diff)
    }
}
