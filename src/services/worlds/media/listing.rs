//! A file as a list shows it.

use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::{Format, Upload};
use crate::{
    clock::Time,
    services::worlds::{
        membership::{self, MemberKind},
        world::WorldKey,
    },
    store::{Db, StoreError},
};

#[derive(Serialize, JsonSchema)]
pub struct FileRow {
    id: Uuid,
    pub name: String,
    pub kind: Format,
    pub size: i64,
    label: Option<String>,
    pub added_by: Uploader,
    pub added_at: Time,
}

#[derive(Serialize, JsonSchema)]
pub struct Uploader {
    /// A seat's name. People are named by their membership alone.
    pub name: String,
    membership: Option<Uuid>,
    agent: bool,
}

impl FileRow {
    pub fn all(
        db: &mut Db,
        world: WorldKey,
        files: impl Iterator<Item = Upload>,
    ) -> Result<Vec<Self>, StoreError> {
        let members = membership::all_ever(db, world)?;
        let row =
            |Upload { id, member: membership, name, format, label, size, stored_at, .. }| {
                let member = members.iter().find(|member| Some(member.id) == membership);
                let unnamed = if membership.is_some() { "a member" } else { "the owner" };
                let added_by = Uploader {
                    name: member.and_then(|member| member.name.clone()).unwrap_or(unnamed.into()),
                    membership,
                    agent: member.is_some_and(|member| member.kind == MemberKind::Agent),
                };
                Self {
                    id,
                    name,
                    kind: format,
                    size,
                    label,
                    added_by,
                    added_at: stored_at.unwrap_or_default(),
                }
            };
        Ok(files.map(row).collect())
    }
}
