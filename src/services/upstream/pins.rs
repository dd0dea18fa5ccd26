//! Pinned tool definitions. Once an upstream has pins, a tool that differs from them is withheld.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde_json::Value;

use super::catalog::fingerprint;
use crate::{
    identity::{Tenant, tenants::Slug},
    store::{Cached, Db, Json, StoreError},
};

/// The fingerprint of each approved tool. `None` for an upstream with no pins.
pub type Approved = Option<Arc<HashMap<String, String>>>;
pub(super) type Cache = Cached<(Tenant, Slug), Approved>;

const MOST_PENDING: usize = 1000;

/// Definitions, by the name of their tool.
#[derive(Default)]
pub struct Pins {
    pub approved: BTreeMap<String, Value>,
    /// What a running gateway has seen and withheld. Some tools are listed only in a session.
    pub pending: BTreeMap<String, Value>,
}

impl Pins {
    pub fn load(db: &mut Db, tenant: &Tenant, upstream: &Slug) -> Result<Option<Self>, StoreError> {
        let sql =
            "SELECT approved, pending FROM pinned_upstreams WHERE tenant = ?1 AND upstream = ?2";
        let row = db.row(sql, &[tenant, upstream])?;
        Ok(row.map(|(Json(approved), Json(pending))| Self { approved, pending }))
    }

    /// For a change to what is approved, which caches hold.
    pub fn save_approved(
        &self,
        db: &mut Db,
        tenant: &Tenant,
        upstream: &Slug,
    ) -> Result<(), StoreError> {
        self.save(db, tenant, upstream)?;
        db.change_rights()
    }

    pub(super) fn save(
        &self,
        db: &mut Db,
        tenant: &Tenant,
        upstream: &Slug,
    ) -> Result<(), StoreError> {
        let sql = "INSERT INTO pinned_upstreams (tenant, upstream, approved, pending)
            VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (tenant, upstream) DO UPDATE SET approved = ?3, pending = ?4";
        db.execute(sql, &[tenant, upstream, &Json(&self.approved), &Json(&self.pending)]).map(drop)
    }

    /// Returns whether there were any.
    pub fn remove(db: &mut Db, tenant: &Tenant, upstream: &Slug) -> Result<bool, StoreError> {
        let sql = "DELETE FROM pinned_upstreams WHERE tenant = ?1 AND upstream = ?2";
        let removed = db.execute(sql, &[tenant, upstream])?;
        db.change_rights().map(|()| removed > 0)
    }

    /// Holds `definition` for approval, unless it is the approved one.
    pub fn notice(&mut self, tool: &str, definition: Value) {
        if self.approved.get(tool) == Some(&definition) {
            self.pending.remove(tool);
        } else if self.pending.len() < MOST_PENDING || self.pending.contains_key(tool) {
            self.pending.insert(tool.into(), definition);
        }
    }

    /// Returns whether it was waiting.
    pub fn approve(&mut self, tool: &str) -> bool {
        self.pending.remove(tool).map(|it| self.approved.insert(tool.into(), it)).is_some()
    }

    /// Tells the definition of `tool` that is waiting from any other.
    pub fn waiting(&self, tool: &str) -> Option<String> {
        self.pending.get(tool).cloned().map(fingerprint)
    }

    /// What approving `tool` would change, as a unified diff.
    pub fn diff(&self, tool: &str) -> String {
        let text = |definition: Option<&Value>| {
            let mut definition = definition?.clone();
            definition.sort_all_objects();
            Some(format!("{definition:#}\n"))
        };
        let [old, new] =
            [&self.approved, &self.pending].map(|it| text(it.get(tool)).unwrap_or_default());
        let diff = similar::TextDiff::from_lines(&old, &new);
        diff.unified_diff()
            .header(&format!("{tool} (pinned)"), &format!("{tool} (now)"))
            .to_string()
    }

    pub(super) fn fingerprints(self) -> Arc<HashMap<String, String>> {
        Arc::new(self.approved.into_iter().map(|(tool, it)| (tool, fingerprint(it))).collect())
    }
}
