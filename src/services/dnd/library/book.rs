//! A module or a rulebook: its text, the job that imports it, and whether it is in use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::within;
use crate::{
    clock::Time,
    keyring::sha256_hex,
    refusal::{Kind, Refusal},
    services::dnd::{
        markdown::{self, Section},
        rules::words::Edition,
    },
    store::{Db, FromRow, Json, Row, StoreError, stored_as_text},
};

const MOST_BOOKS: usize = 500;
const MOST_ACTIVE: usize = 50;
const MOST_BYTES_IN_ALL: usize = 32 << 20;
const MOST_BYTES: usize = 4 << 20;
const MOST_SECTIONS: usize = 10_000;
pub const MOST_PARTS: usize = 500;
const MAKE_ROOM: &str = "Remove a draft. Final books count too, and are kept for snapshots.";

const COLUMNS: &str =
    "id, campaign, kind, job, revision, is_final, bytes, details, created_at, updated_at";

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema, AsRefStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Shelf {
    Module,
    Rulebook,
}

stored_as_text!(Shelf);

pub struct Book {
    pub id: Uuid,
    pub campaign: Uuid,
    pub shelf: Shelf,
    pub job: Uuid,
    pub revision: i64,
    pub is_final: bool,
    pub bytes: i64,
    pub details: Details,
    pub created_at: Time,
    pub updated_at: Time,
    pub is_active: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Details {
    pub name: String,
    pub title: String,
    pub source_key: String,
    /// Shared by the versions of one source, and never shown. Scene ids derive from it.
    pub series: Uuid,
    pub checksum: String,
    pub parts: usize,
    pub imprint: Option<Imprint>,
    pub counts: Option<Counts>,
}

/// What a search can tell rulebooks apart by.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Imprint {
    pub edition: Edition,
    pub locale: String,
    pub publication_id: Option<String>,
    pub version: Option<String>,
    pub dm_only: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub chapters: usize,
    pub scenes: usize,
}

impl FromRow for Book {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, campaign, shelf, job), (revision, is_final, bytes), Json(details)) = row.get()?;
        let (created_at, updated_at, is_active) = row.get()?;
        Ok(Self {
            id,
            campaign,
            shelf,
            job,
            revision,
            is_final,
            bytes,
            details,
            created_at,
            updated_at,
            is_active,
        })
    }
}

impl Shelf {
    /// Drafts and retired books too, newest first.
    pub fn all(self, db: &mut Db, campaign: Uuid) -> Result<Vec<Book>, StoreError> {
        let sql = select("campaign = ?1 AND kind = ?2 ORDER BY created_at DESC, id");
        db.rows(&sql, &[&campaign, &self])
    }

    /// The books in use, by title.
    pub fn active(self, db: &mut Db, campaign: Uuid) -> Result<Vec<Book>, StoreError> {
        let sql = select("id IN (SELECT book FROM active_books WHERE campaign = ?1)");
        let mut books: Vec<Book> = db.rows(&sql, &[&campaign])?;
        books.retain(|book| book.shelf == self);
        books.sort_by_cached_key(|book| (book.details.title.clone(), book.id));
        Ok(books)
    }

    /// By its own id, or its job's.
    pub fn find(self, db: &mut Db, campaign: Uuid, id: Uuid) -> Result<Book, Refusal> {
        let sql = select("campaign = ?1 AND kind = ?2 AND ?3 IN (id, job)");
        db.row(&sql, &[&campaign, &self, &id])?.ok_or_else(|| {
            let (kind, advice) = (self.as_ref(), "`get` without an id lists them.");
            Kind::NotFound.because(format!("This campaign has no {kind} draft `{id}`. {advice}"))
        })
    }

    /// A draft with no text yet.
    pub fn add(
        self,
        db: &mut Db,
        campaign: Uuid,
        mut details: Details,
        now: Time,
    ) -> Result<Book, Refusal> {
        let books = db.number("SELECT COUNT(*) FROM books WHERE campaign = ?1", &[&campaign])?;
        within(MOST_BOOKS, books as usize + 1, "modules and rulebooks in a campaign", MAKE_ROOM)?;
        let mut others = self.all(db, campaign)?.into_iter().map(|book| book.details);
        let earlier = others.find(|other| other.source_key == details.source_key);
        details.series = earlier.map_or_else(Uuid::new_v4, |earlier| earlier.series);
        let (id, job) = (Uuid::new_v4(), Uuid::new_v4());
        db.insert_all(
            &format!("books ({COLUMNS})"),
            &[[&id, &campaign, &self, &job, &0, &false, &0, &Json(details), &now, &now]],
        )?;
        self.find(db, campaign, id)
    }
}

fn select(which: &str) -> String {
    format!(
        "SELECT {COLUMNS},
             (SELECT COUNT(*) FROM active_books a WHERE a.campaign = b.campaign AND a.book = b.id)
         FROM books b WHERE {which}"
    )
}

impl Book {
    /// Adds or replaces a part. They count from 1.
    pub fn write_part(&mut self, db: &mut Db, part: usize, text: &str) -> Result<(), Refusal> {
        const SPLIT: &str = "Start another draft for the rest.";
        within(MOST_PARTS, part, "parts in a draft", SPLIT)?;
        let text = markdown::clean(text);
        let (bytes, sections) = (text.len() as i64, markdown::sections(&text).len() as i64);
        db.execute(
            "INSERT INTO book_parts (book, ordinal, checksum, bytes, sections, content)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (book, ordinal)
             DO UPDATE SET checksum = ?3, bytes = ?4, sections = ?5, content = ?6",
            &[&self.id, &(part as i64), &sha256_hex(&text), &bytes, &sections, &text],
        )?;
        let sql =
            "SELECT checksum, bytes, sections FROM book_parts WHERE book = ?1 ORDER BY ordinal";
        let parts: Vec<(String, i64, i64)> = db.rows(sql, &[&self.id])?;
        let sql = "SELECT CAST(SUM(bytes) AS BIGINT) FROM books WHERE campaign = ?1 AND id <> ?2";
        let in_others = db.number(sql, &[&self.campaign, &self.id])?;
        let sections: i64 = parts.iter().map(|(.., sections)| sections).sum();
        self.bytes = parts.iter().map(|(_, bytes, _)| bytes).sum();
        within(MOST_SECTIONS, sections as usize, "sections in a draft", SPLIT)?;
        within(MOST_BYTES, self.bytes as usize, "bytes in a draft", SPLIT)?;
        let in_all = (in_others + self.bytes) as usize;
        within(MOST_BYTES_IN_ALL, in_all, "bytes of imported text in a campaign", MAKE_ROOM)?;
        self.details.parts = parts.len();
        let checksums = parts.into_iter().map(|(checksum, ..)| checksum);
        let chained = checksums.reduce(|so_far, next| sha256_hex(so_far + &next));
        self.details.checksum = chained.unwrap_or_default();
        Ok(())
    }

    /// Each part is read by itself. What it has before a heading goes on from the part before.
    pub fn sections(&self, db: &mut Db) -> Result<Vec<Section>, StoreError> {
        let sql = "SELECT content FROM book_parts WHERE book = ?1 ORDER BY ordinal";
        let parts: Vec<String> = db.rows(sql, &[&self.id])?;
        Ok(parts.iter().flat_map(|part| markdown::sections(part)).collect())
    }

    /// What a DM decided about the draft, apart from its text.
    pub fn review<T: DeserializeOwned + Default>(&self, db: &mut Db) -> Result<T, StoreError> {
        let review = db.row("SELECT review FROM books WHERE id = ?1", &[&self.id])?;
        Ok(review.map(|Json(review)| review).unwrap_or_default())
    }

    pub fn save_review(&self, db: &mut Db, review: &impl Serialize) -> Result<(), StoreError> {
        let sql = "UPDATE books SET review = ?2 WHERE id = ?1";
        db.execute(sql, &[&self.id, &Json(review)]).map(drop)
    }

    /// Stores a change, as the job's next revision.
    pub fn commit(&mut self, db: &mut Db, now: Time) -> Result<(), StoreError> {
        (self.revision, self.updated_at) = (self.revision + 1, now);
        db.execute(
            "UPDATE books SET revision = ?2, is_final = ?3, bytes = ?4, details = ?5,
                 updated_at = ?6 WHERE id = ?1",
            &[&self.id, &self.revision, &self.is_final, &self.bytes, &Json(&self.details), &now],
        )
        .map(drop)
    }

    /// The version of its source that is in use, which may be itself.
    pub fn active_version(&self, db: &mut Db) -> Result<Option<Self>, StoreError> {
        let mut active = self.shelf.active(db, self.campaign)?.into_iter();
        Ok(active.find(|other| other.details.series == self.details.series))
    }

    /// Puts it in use, in place of any other version.
    pub fn activate(&mut self, db: &mut Db, now: Time) -> Result<(), Refusal> {
        self.active_version(db)?.iter_mut().try_for_each(|other| other.remove(db, now))?;
        self.commit(db, now)?;
        let sql = "SELECT COUNT(*) FROM active_books WHERE campaign = ?1";
        let active = db.number(sql, &[&self.campaign])? as usize;
        within(MOST_ACTIVE, active + 1, "modules and rulebooks in use", "Remove one first.")?;
        self.is_active = true;
        Ok(db.insert_all("active_books (campaign, book)", &[[&self.campaign, &self.id]])?)
    }

    /// A final book is only taken out of use, since a snapshot may bring it back.
    pub fn remove(&mut self, db: &mut Db, now: Time) -> Result<(), StoreError> {
        self.is_active = false;
        self.commit(db, now)?;
        let sql = match self.is_final {
            true => "DELETE FROM active_books WHERE campaign = ?1 AND book = ?2",
            false => "DELETE FROM books WHERE campaign = ?1 AND id = ?2",
        };
        db.execute(sql, &[&self.campaign, &self.id]).map(drop)
    }
}
