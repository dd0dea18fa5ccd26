//! What the two draft tools answer.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::Action;
use crate::{
    clock::Time,
    keyring::sha256_hex,
    services::dnd::{
        library::{
            book::{Book, Shelf},
            id_within,
            outline::Passage,
        },
        shapes::Facade,
    },
};

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Answer<T> {
    Draft {
        job_id: Uuid,
        /// `editing`, `active`, `retired` or `removed`.
        status: &'static str,
        job: Box<Job>,
        #[serde(flatten)]
        more: Option<T>,
    },
    Jobs {
        order: &'static str,
        jobs: Vec<Job>,
    },
    Chunks(Vec<Chunk>),
}

#[derive(Serialize, JsonSchema)]
pub struct Job {
    id: Uuid,
    campaign_id: Uuid,
    kind: Shelf,
    /// `imported`, and `compiled` once it is final.
    state: &'static str,
    active: bool,
    /// The `expected_revision` of the next `edit` or `finalize`.
    revision: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    module_id: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_id: Option<Uuid>,
    title: String,
    source_key: String,
    artifact: String,
    artifact_checksum: String,
    parts: usize,
    bytes: i64,
    created_at: Time,
    updated_at: Time,
}

#[derive(Serialize, JsonSchema)]
pub struct Chunk {
    id: Uuid,
    ordinal: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    scene_id: Option<Uuid>,
    heading_path: Vec<String>,
    content: String,
    source_ref: Citation,
}

#[derive(Serialize, JsonSchema)]
struct Citation {
    source_key: String,
    chunk_hash: String,
}

impl<T> Answer<T> {
    /// Only a draft that is gone has nothing `more` to tell.
    pub(super) fn about(action: Action, book: &Book, more: Option<T>) -> Facade<Self> {
        let status = match book {
            Book { is_active: true, .. } => "active",
            Book { is_final: true, .. } => "retired",
            _ if more.is_some() => "editing",
            _ => "removed",
        };
        let job = Job::new(book).into();
        Facade::ok(action, Self::Draft { job_id: book.job, status, job, more }).status(status)
    }
}

impl Job {
    pub fn new(book: &Book) -> Self {
        let (details, id_on) = (&book.details, |shelf| (book.shelf == shelf).then_some(book.id));
        Self {
            id: book.job,
            campaign_id: book.campaign,
            kind: book.shelf,
            state: if book.is_final { "compiled" } else { "imported" },
            active: book.is_active,
            revision: book.revision,
            module_id: id_on(Shelf::Module),
            source_id: id_on(Shelf::Rulebook),
            title: details.title.clone(),
            source_key: details.source_key.clone(),
            artifact: details.name.clone(),
            artifact_checksum: details.checksum.clone(),
            parts: details.parts,
            bytes: book.bytes,
            created_at: book.created_at,
            updated_at: book.updated_at,
        }
    }
}

impl Chunk {
    pub fn new(book: &Book, ordinal: usize, scene_id: Option<Uuid>, passage: Passage) -> Self {
        let Passage { heading_path, content, .. } = passage;
        let source_key = book.details.source_key.clone();
        let source_ref = Citation { source_key, chunk_hash: sha256_hex(&content) };
        let id = id_within(book.id, &ordinal.to_string());
        Self { id, ordinal, scene_id, heading_path, content, source_ref }
    }
}
