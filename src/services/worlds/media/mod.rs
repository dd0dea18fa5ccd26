//! Files, which belong to an element, and images, which belong to a world.

mod format;
mod listing;
mod shelf;
pub mod ticket;

use std::collections::HashMap;

pub use format::Format;
pub use listing::FileRow;
pub use shelf::{Shelf, ShelfSettings};
use uuid::Uuid;

use super::{
    membership::{MemberKind, Role},
    types::Type,
    view::{View, Viewer},
    world::WorldKey,
};
use crate::{
    clock::Time,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Row, StoreError},
};

pub const LARGEST_FILE: i64 = 25 << 20;
const LARGEST_IMAGE: i64 = 15 << 20;
pub const FILE_BYTES_IN_A_WORLD: i64 = 250 << 20;
const IMAGE_BYTES_OF_AN_ACCOUNT: i64 = 1 << 30;
/// In a world, for files and for images apart.
const TICKETS_A_DAY: usize = 200;
/// What is kept of a text file in the database too, for a tool to read.
pub const OPENING_BYTES: usize = 65_536;

#[derive(Clone)]
pub struct Upload {
    pub id: Uuid,
    /// `None` for an image.
    pub element: Option<Uuid>,
    /// Whose space it takes: a seat's sponsor's.
    pub account: Uuid,
    pub member: Option<Uuid>,
    /// A file's name, or an image's path under its world's prefix.
    pub name: String,
    pub format: Format,
    pub label: Option<String>,
    /// Until it is stored, the most that it may be.
    pub size: i64,
    pub stored_at: Option<Time>,
}

const COLUMNS: &str = "id, element, account, member, name, kind, label, size, stored_at";

impl FromRow for Upload {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((id, element, account, member), (name, format, label, size, stored_at)) = row.get()?;
        Ok(Self { id, element, account, member, name, format, label, size, stored_at })
    }
}

impl Upload {
    /// An image's, until it is told otherwise.
    pub fn by(db: &mut Db, viewer: &Viewer) -> Result<Self, StoreError> {
        let sponsor =
            viewer.member.as_ref().map(|it| it.find_sponsor(db, viewer.world.key)).transpose()?;
        let payer = sponsor.flatten().or(viewer.member.clone()).and_then(|it| it.account);
        Ok(Self {
            id: Uuid::now_v7(),
            element: None,
            account: payer.unwrap_or(viewer.world.owner),
            member: viewer.member_id(),
            name: String::new(),
            format: Format::Png,
            label: None,
            size: 1,
            stored_at: None,
        })
    }

    /// Opens the way for its bytes, if there is room for its `size` and the day has tickets left.
    pub fn begin(mut self, db: &mut Db, world: WorldKey, now: Time) -> Result<Self, Refusal> {
        let is_file = self.element.is_some();
        let yesterday = now.plus_days(-1);
        db.execute(
            "DELETE FROM tickets_issued WHERE world = ?1 AND issued_at <= ?2",
            &[&world, &yesterday],
        )?;
        let sql =
            "SELECT issued_at FROM tickets_issued WHERE world = ?1 AND is_file = ?2 ORDER BY 1";
        let issued: Vec<Time> = db.rows(sql, &[&world, &is_file])?;
        if let Some(first) = issued.first().filter(|_| issued.len() >= TICKETS_A_DAY) {
            let message = format!("A world gets {TICKETS_A_DAY} such tickets in 24 hours.");
            return Err(Kind::QuotaExceeded
                .because(message)
                .retry_in(first.since(yesterday).as_secs() as u64 + 1));
        }
        self.size =
            self.check_room(db, world)?.min(if is_file { LARGEST_FILE } else { LARGEST_IMAGE });
        let Self { id, element, account, member, name, format, label, size, stored_at } = &self;
        db.insert_all("tickets_issued", &[[&world, &is_file, &now]])?;
        db.insert_all(
            &format!("uploads ({COLUMNS}, world, issued_at)"),
            &[[id, element, account, member, name, format, label, size, stored_at, &world, &now]],
        )?;
        Ok(self)
    }

    /// Its bytes are on the shelf. Others may have taken the room since it was begun.
    pub fn finish(
        &self,
        db: &mut Db,
        world: WorldKey,
        opening: Option<&str>,
    ) -> Result<(), Refusal> {
        self.check_room(db, world)?;
        let Self { id, name, format, size, stored_at, .. } = self;
        db.execute(
            "UPDATE uploads SET name = ?2, kind = ?3, size = ?4, stored_at = ?5, opening = ?6
             WHERE id = ?1",
            &[id, name, format, size, stored_at, &opening.map(|text| text.as_bytes().to_vec())],
        )?;
        Ok(())
    }

    /// Returns the bytes that are left.
    fn check_room(&self, db: &mut Db, world: WorldKey) -> Result<i64, Refusal> {
        let (kind, most, whose, holder) = match self.element {
            Some(_) => (
                Kind::FilesFull,
                FILE_BYTES_IN_A_WORLD,
                "world = ?1 AND element IS NOT NULL",
                "A world's files",
            ),
            None => (
                Kind::StorageFull,
                IMAGE_BYTES_OF_AN_ACCOUNT,
                "account = ?2 AND element IS NULL AND world IS NOT NULL",
                "An account's images",
            ),
        };
        let sql = format!(
            "SELECT CAST(SUM(size) AS BIGINT) FROM uploads WHERE stored_at IS NOT NULL AND {whose}"
        );
        let left = most - db.number(&sql, &[&world, &self.account])?;
        if left < self.size {
            Err(kind.because(format!("{holder} can hold {most} bytes in all.")))
        } else {
            Ok(left)
        }
    }

    pub fn find(db: &mut Db, world: WorldKey, id: Uuid) -> Result<Option<Self>, StoreError> {
        db.row(
            &format!("SELECT {COLUMNS} FROM uploads WHERE world = ?1 AND id = ?2"),
            &[&world, &id],
        )
    }

    pub fn image(db: &mut Db, world: WorldKey, name: &str) -> Result<Option<Self>, StoreError> {
        let rest = "WHERE world = ?1 AND element IS NULL AND name = ?2 AND stored_at IS NOT NULL";
        db.row(&format!("SELECT {COLUMNS} FROM uploads {rest}"), &[&world, &name])
    }

    /// A stored file of an element that the caller sees whole.
    pub fn file(db: &mut Db, view: &View, id: Uuid) -> Result<(Self, Type), Refusal> {
        let file = Self::find(db, view.world, id)?.filter(|file| file.stored_at.is_some());
        let found = seen(db, view, Vec::from_iter(file))?.pop();
        found.ok_or_else(|| Self::missing(id))
    }

    pub fn missing(id: Uuid) -> Refusal {
        Kind::NotFound.because(format!("file '{id}' not found."))
    }

    /// Those of the world, or of one element, newest first.
    pub fn files(
        db: &mut Db,
        view: &View,
        element: Option<Uuid>,
    ) -> Result<Vec<(Self, Type)>, StoreError> {
        let which = if element.is_some() { "element = ?2" } else { "element IS NOT NULL" };
        let rest = format!(
            "WHERE world = ?1 AND {which} AND stored_at IS NOT NULL ORDER BY stored_at DESC, id"
        );
        let files =
            db.rows(&format!("SELECT {COLUMNS} FROM uploads {rest}"), &[&view.world, &element])?;
        seen(db, view, files)
    }

    pub fn opening(&self, db: &mut Db) -> Result<String, StoreError> {
        let bytes: Option<Option<Vec<u8>>> =
            db.row("SELECT opening FROM uploads WHERE id = ?1", &[&self.id])?;
        Ok(String::from_utf8_lossy(&bytes.flatten().unwrap_or_default()).into())
    }

    /// The owner may remove any. A seat and its sponsor may remove each other's.
    pub fn check_may_remove(&self, db: &mut Db, viewer: &Viewer) -> Result<(), Refusal> {
        let Some(member) = &viewer.member else { return Ok(()) };
        let by_its_seat = "SELECT 1 FROM members WHERE world = ?1 AND id = ?2 AND sponsor = ?3";
        let is_allowed = self.member == Some(member.id)
            || (member.kind == MemberKind::Agent && member.sponsor == self.member)
            || db.number(by_its_seat, &[&viewer.world.key, &self.member, &member.id])? == 1;
        let message = "Only the owner, or whoever uploaded it, can remove this.";
        is_allowed.ok_or_else(|| Kind::Forbidden.because(message).by("authorship"))
    }

    /// It is gone at once, and upkeep deletes its bytes.
    pub fn remove(&self, db: &mut Db) -> Result<(), StoreError> {
        db.execute("UPDATE uploads SET world = NULL, opening = NULL WHERE id = ?1", &[&self.id])
            .map(drop)
    }
}

/// Each file that the caller sees, with the type of its element. The public sees none.
fn seen(db: &mut Db, view: &View, files: Vec<Upload>) -> Result<Vec<(Upload, Type)>, StoreError> {
    let cards = view.cards_of(db, &Vec::from_iter(files.iter().filter_map(|file| file.element)))?;
    let whole = cards.iter().filter(|card| !card.known_of && view.role != Role::Public);
    let types: HashMap<_, _> = whole.map(|card| (card.id, card.of)).collect();
    let typed = |file: Upload| types.get(&file.element?).map(|of| (file, *of));
    Ok(files.into_iter().filter_map(typed).collect())
}
