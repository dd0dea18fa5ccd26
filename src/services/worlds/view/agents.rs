//! The latest writes of agents.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::View;
use crate::{
    clock::Time,
    services::worlds::types::Type,
    store::{Db, FromRow, Params, Row, StoreError},
};

/// How many of the world's last changes are looked through.
const LATELY: i64 = 10_000;

#[derive(Serialize, JsonSchema)]
pub struct AgentChange {
    r#type: Type,
    id: Uuid,
    name: String,
    at: Time,
    is_new: bool,
    /// A membership. Null for the owner.
    by: Option<Uuid>,
    client: Option<String>,
}

impl FromRow for AgentChange {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        let ((r#type, id, name), (created_at, at, by, client)): (_, (Time, _, _, _)) = row.get()?;
        Ok(Self { r#type, id, name, at, is_new: created_at == at, by, client })
    }
}

impl View {
    /// Of the elements that the caller sees whole, newest first.
    pub fn changed_by_agents(
        &self,
        db: &mut Db,
        most: usize,
    ) -> Result<Vec<AgentChange>, StoreError> {
        let params = &mut Params::default();
        let (world, grade) = (params.of(self.world), self.grade(params));
        let sql = format!(
            "SELECT e.type, e.id, e.name, e.created_at, e.updated_at, e.changed_by, e.changed_client
             FROM elements e INDEXED BY elements_by_feed WHERE e.world = {world}
                 AND e.feed_seq > (SELECT change_seq FROM worlds WHERE key = {world}) - {LATELY}
                 AND e.changed_via IN ('seat', 'mcp', 'declared') AND {grade} = 2
             ORDER BY e.feed_seq DESC LIMIT {}",
            params.of(most as i64)
        );
        db.rows(&sql, &params.values())
    }
}
