//! Membership of a campaign, and grants on its actors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumString};
use uuid::Uuid;

use super::campaign::{COLUMNS, Campaign};
use crate::{
    identity::Tenant,
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Json, Row, StoreError, stored_as_text},
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, AsRefStr, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Owner,
    Dm,
    Player,
    Observer,
}

stored_as_text!(Role);

impl Role {
    pub const NAMES: &[&str] = &["owner", "dm", "player", "observer"];

    pub fn is_dm(self) -> bool {
        matches!(self, Self::Owner | Self::Dm)
    }
}

/// The fields are in the order of their names, which fingerprints rely on.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct ActorGrant {
    pub actor_id: Uuid,
    pub can_control: bool,
    pub can_view_private: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Membership {
    pub role: Role,
    /// In order of actor id.
    grants: Vec<ActorGrant>,
}

impl FromRow for Membership {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self { role: row.get()?, grants: row.json()? })
    }
}

impl Membership {
    pub fn new(role: Role) -> Self {
        Self { role, grants: Vec::new() }
    }

    pub fn find(db: &mut Db, campaign: Uuid, principal: &str) -> Result<Option<Self>, StoreError> {
        let sql =
            "SELECT role, grants FROM campaign_members WHERE campaign = ?1 AND principal = ?2";
        db.row(sql, &[&campaign, &principal])
    }

    /// With their principals, in the order of those.
    pub fn all(db: &mut Db, campaign: Uuid) -> Result<Vec<(String, Self)>, StoreError> {
        db.rows(
            "SELECT principal, role, grants FROM campaign_members WHERE campaign = ?1
             ORDER BY principal",
            &[&campaign],
        )
    }

    pub fn save(&self, db: &mut Db, campaign: Uuid, principal: &str) -> Result<(), StoreError> {
        db.execute(
            "INSERT INTO campaign_members (campaign, principal, role, grants)
             VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (campaign, principal) DO UPDATE SET role = ?3, grants = ?4",
            &[&campaign, &principal, &self.role, &Json(&self.grants)],
        )
        .map(drop)
    }

    pub fn delete(db: &mut Db, campaign: Uuid, principal: &str) -> Result<(), StoreError> {
        let sql = "DELETE FROM campaign_members WHERE campaign = ?1 AND principal = ?2";
        db.execute(sql, &[&campaign, &principal]).map(drop)
    }

    pub fn grants(&self) -> &[ActorGrant] {
        &self.grants
    }

    /// With both flags false if there is none.
    pub fn grant_on(&self, actor_id: Uuid) -> ActorGrant {
        let place = self.grants.binary_search_by_key(&actor_id, |grant| grant.actor_id);
        let grant = place.ok().and_then(|place| self.grants.get(place));
        grant.copied().unwrap_or(ActorGrant { actor_id, ..ActorGrant::default() })
    }

    /// Whether it may see all that `other` may, the deeds of those it controls among them.
    pub fn sees_as_much_as(&self, other: &Self) -> bool {
        let is_kept = |then: &ActorGrant| {
            let now = self.grant_on(then.actor_id);
            now.can_view_private >= then.can_view_private && now.can_control >= then.can_control
        };
        self.role.is_dm() || !other.role.is_dm() && other.grants.iter().all(is_kept)
    }

    pub fn set_grant(&mut self, grant: ActorGrant) {
        self.grants.retain(|other| other.actor_id != grant.actor_id);
        self.grants.push(grant);
        self.grants.sort_by_key(|grant| grant.actor_id);
    }
}

/// A member's place at one table.
#[derive(Clone)]
pub struct Seat {
    pub campaign: Campaign,
    pub membership: Membership,
    /// Whether answers show a DM's view. A DM can ask for a player's instead.
    pub sees_all: bool,
}

const OF_PRINCIPAL: &str = "FROM campaign_members CROSS JOIN campaigns
    WHERE id = campaign AND tenant = ?1 AND principal = ?2";

impl FromRow for Seat {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let (campaign, membership) = row.get()?;
        Ok(Self::new(campaign, membership))
    }
}

impl Seat {
    pub fn new(campaign: Campaign, membership: Membership) -> Self {
        Self { campaign, sees_all: membership.role.is_dm(), membership }
    }

    pub fn find(
        db: &mut Db,
        tenant: &Tenant,
        principal: &str,
        campaign: Uuid,
    ) -> Result<Option<Self>, StoreError> {
        let sql = format!("SELECT {COLUMNS}, role, grants {OF_PRINCIPAL} AND id = ?3");
        db.row(&sql, &[tenant, &principal, &campaign])
    }

    /// The principal's campaigns, oldest first.
    pub fn campaigns(
        db: &mut Db,
        tenant: &Tenant,
        principal: &str,
    ) -> Result<Vec<Uuid>, StoreError> {
        db.rows(&format!("SELECT id {OF_PRINCIPAL} ORDER BY created_at, id"), &[tenant, &principal])
    }

    pub fn controls(&self, actor: Uuid) -> bool {
        self.membership.role.is_dm() || self.membership.grant_on(actor).can_control
    }

    pub fn sees_private(&self, actor: Uuid) -> bool {
        self.sees_all || self.membership.grant_on(actor).can_view_private
    }
}

/// One answer for what does not exist and for what is someone else's.
pub fn not_a_member() -> Refusal {
    let message = "You are not a member of that campaign, or what you named does not exist. A DM \
                   can add you with access_grant.";
    Kind::Forbidden.because(message).by("membership")
}
