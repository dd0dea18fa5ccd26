//! Saving a campaign, and bringing a save back.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::kept::{Kept, Record, TABLES};
use crate::{
    clock::Time,
    keyring::sha256_hex,
    refusal::{Kind, Refusal},
    services::dnd::{
        access::{Membership, Seat},
        campaign::{Campaign, Phase, Settings, StreamReceipt},
    },
    store::{Db, FromRow, Json, Row, StoreError},
};

pub const MOST_SNAPSHOTS: i64 = 1000;
const MOST_BYTES: usize = 16 << 20;
const MOST_BYTES_IN_ALL: i64 = 1 << 30;
const COLUMNS: &str = "id, campaign, parent, slot, label, checksum, created_at, branch, revision";

#[derive(Clone, Serialize, JsonSchema)]
pub struct Snapshot {
    pub id: Uuid,
    campaign_id: Uuid,
    pub parent_id: Option<Uuid>,
    pub slot: i64,
    label: String,
    checksum: String,
    created_at: Time,
    pub branch_id: Uuid,
    pub captured_campaign_revision: i64,
    /// Whether it is the one that was last made or restored.
    pub is_head: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Content {
    pub name: String,
    pub description: String,
    pub settings: Settings,
    pub phase: Phase,
    position: i64,
    last_receipt: Option<StreamReceipt>,
    tables: BTreeMap<String, Vec<Record>>,
}

/// Every snapshot of one campaign, without its content, by slot.
pub struct Shelf(pub Vec<Snapshot>);

impl FromRow for Snapshot {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.get()?,
            campaign_id: row.get()?,
            parent_id: row.get()?,
            slot: row.get()?,
            label: row.json()?,
            checksum: row.get()?,
            created_at: row.get()?,
            branch_id: row.get()?,
            captured_campaign_revision: row.get()?,
            is_head: row.get()?,
        })
    }
}

impl Shelf {
    pub fn of(db: &mut Db, campaign: Uuid) -> Result<Self, StoreError> {
        let sql = format!(
            "SELECT {COLUMNS},
                 (SELECT count(*) FROM snapshot_heads WHERE campaign = ?1 AND snapshot = id)
             FROM snapshots WHERE campaign = ?1 ORDER BY slot"
        );
        db.rows(&sql, &[&campaign]).map(Self)
    }

    pub fn head(&self) -> Option<&Snapshot> {
        self.0.iter().find(|snapshot| snapshot.is_head)
    }

    pub fn at(&self, slot: i64) -> Result<&Snapshot, Refusal> {
        self.0.iter().find(|snapshot| snapshot.slot == slot).ok_or_else(|| {
            let message = format!("No snapshot is in slot {slot}. snapshot_query lists them.");
            Kind::NotFound.because(message)
        })
    }

    pub fn parent(&self, child: &Snapshot) -> Option<&Snapshot> {
        self.0.iter().find(|it| Some(it.id) == child.parent_id && it.slot < child.slot)
    }

    /// Saves the campaign as the new head. Past a limit it stores nothing.
    pub fn save(
        &self,
        db: &mut Db,
        campaign: &Campaign,
        label: &str,
        now: Time,
    ) -> Result<Snapshot, Refusal> {
        let content = Json(Content::of(db, campaign)?).text()?;
        if content.len() > MOST_BYTES {
            return Err(too_large());
        }
        let sql = "SELECT CAST(sum(bytes) AS BIGINT) FROM snapshots WHERE campaign = ?1";
        let (bytes, slot) = (content.len() as i64, self.0.last().map_or(1, |last| last.slot + 1));
        if slot > MOST_SNAPSHOTS || db.number(sql, &[&campaign.id])? + bytes > MOST_BYTES_IN_ALL {
            return Err(Kind::TooLarge.because(format!(
                "A campaign holds {MOST_SNAPSHOTS} snapshots at most, of {MOST_BYTES_IN_ALL} \
                 bytes in all. Those that it has can still be restored."
            )));
        }
        let new = Snapshot {
            id: Uuid::new_v4(),
            campaign_id: campaign.id,
            parent_id: self.head().map(|head| head.id),
            slot,
            label: label.into(),
            checksum: sha256_hex(&content),
            created_at: now,
            branch_id: campaign.branch,
            captured_campaign_revision: campaign.revision,
            is_head: true,
        };
        db.insert_all(
            &format!("snapshots ({COLUMNS}, bytes, content)"),
            &[[
                &new.id,
                &campaign.id,
                &new.parent_id,
                &slot,
                &Json(label),
                &new.checksum,
                &now,
                &campaign.branch,
                &campaign.revision,
                &bytes,
                &content,
            ]],
        )?;
        new.make_head(db)?;
        Ok(new)
    }
}

impl Snapshot {
    /// `None` if it is not what was saved.
    pub fn verified(&self, db: &mut Db) -> Result<Option<Content>, StoreError> {
        let sql = "SELECT content FROM snapshots WHERE campaign = ?1 AND slot = ?2";
        let text: Option<String> = db.row(sql, &[&self.campaign_id, &self.slot])?;
        let intact = text.filter(|text| sha256_hex(text) == self.checksum);
        Ok(intact.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub fn content(&self, db: &mut Db) -> Result<Content, Refusal> {
        self.verified(db)?.ok_or_else(|| {
            let message = format!("The snapshot in slot {} is damaged. Use another.", self.slot);
            Refusal::invalid("slot", message)
        })
    }

    pub fn restore(&self, db: &mut Db, seat: &mut Seat) -> Result<(), Refusal> {
        let (content, campaign) = (self.content(db)?, &mut seat.campaign);
        for kept in &TABLES {
            kept.replace(db, campaign.id, content.rows(kept))?;
        }
        // Otherwise a DM could roll, go back, and know what is coming.
        if campaign.seeded {
            (campaign.position, campaign.last_receipt) = (content.position, content.last_receipt);
        }
        Content { name: campaign.name, description: campaign.description, .. } = content;
        Content { settings: campaign.settings, phase: campaign.phase, .. } = content;
        campaign.branch = Uuid::new_v4();
        campaign.save_details(db)?;
        campaign.commit(db)?;
        drop_orphaned_grants(db, seat)?;
        Ok(self.make_head(db)?)
    }

    fn make_head(&self, db: &mut Db) -> Result<(), StoreError> {
        let sql = "INSERT INTO snapshot_heads (campaign, snapshot) VALUES (?1, ?2)
                   ON CONFLICT (campaign) DO UPDATE SET snapshot = ?2";
        db.execute(sql, &[&self.campaign_id, &self.id]).map(drop)
    }
}

impl Content {
    fn of(db: &mut Db, campaign: &Campaign) -> Result<Self, Refusal> {
        let Campaign { id, name, description, settings, phase, position, last_receipt, .. } =
            campaign.clone();
        let read = |kept: &Kept| match kept.read(db, id, MOST_BYTES) {
            Err(StoreError::TooMuch(_)) => Err(too_large()),
            rows => Ok((kept.table.into(), rows?)),
        };
        let tables = TABLES.iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self { name, description, settings, phase, position, last_receipt, tables })
    }

    pub fn rows(&self, kept: &Kept) -> &[Record] {
        self.tables.get(kept.table).map_or(&[], Vec::as_slice)
    }
}

fn too_large() -> Refusal {
    Kind::TooLarge.because(format!(
        "The campaign is over a snapshot's limit of {MOST_BYTES} bytes. Shorten its longest sheets."
    ))
}

/// For good: if the character comes back with a later restore, a DM must grant it again.
fn drop_orphaned_grants(db: &mut Db, seat: &mut Seat) -> Result<(), StoreError> {
    let campaign = seat.campaign.id;
    let actors = db.rows("SELECT id FROM characters WHERE campaign = ?1", &[&campaign])?;
    let actors = BTreeSet::<Uuid>::from_iter(actors);
    let pruned = |old: &Membership| {
        let mut new = Membership::new(old.role);
        let grants = old.grants().iter().filter(|grant| actors.contains(&grant.actor_id));
        grants.for_each(|grant| new.set_grant(*grant));
        new
    };
    for (principal, old) in Membership::all(db, campaign)? {
        let new = pruned(&old);
        if new.grants().len() < old.grants().len() {
            new.save(db, campaign, &principal)?;
        }
    }
    seat.membership = pruned(&seat.membership);
    Ok(())
}
