//! The membership list of an upstream or a bundle: roles for credentials that carry none.

use serde::Serialize;

use crate::{
    identity::{Tenant, tenants::Slug},
    policy::Name,
    store::{Cached, Db, Json, StoreError},
};

/// By tenant, service and principal.
pub(super) type Cache = Cached<(Tenant, Slug, Name), Vec<Name>>;

#[derive(Serialize)]
pub struct Member {
    pub service: Slug,
    pub principal: String,
    pub roles: Vec<Name>,
}

pub(super) fn roles(
    db: &mut Db,
    tenant: &Tenant,
    service: &Slug,
    principal: &str,
) -> Result<Vec<Name>, StoreError> {
    let sql =
        "SELECT roles FROM service_roles WHERE tenant = ?1 AND service = ?2 AND principal = ?3";
    Ok(db.row(sql, &[tenant, service, &principal])?.map(|Json(roles)| roles).unwrap_or_default())
}

/// Replaces the member's roles.
pub fn set(db: &mut Db, tenant: &Tenant, member: &Member) -> Result<(), StoreError> {
    db.execute(
        "INSERT INTO service_roles (tenant, service, principal, roles) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (tenant, service, principal) DO UPDATE SET roles = ?4",
        &[tenant, &member.service, &member.principal, &Json(&member.roles)],
    )?;
    db.change_rights()
}

/// Returns whether the principal was a member.
pub fn remove(
    db: &mut Db,
    tenant: &Tenant,
    service: &Slug,
    principal: &str,
) -> Result<bool, StoreError> {
    let sql = "DELETE FROM service_roles WHERE tenant = ?1 AND service = ?2 AND principal = ?3";
    let removed = db.execute(sql, &[tenant, service, &principal])?;
    db.change_rights().map(|()| removed > 0)
}

pub fn list(db: &mut Db, tenant: &Tenant) -> Result<Vec<Member>, StoreError> {
    let sql = "SELECT service, principal, roles FROM service_roles
        WHERE tenant = ?1 ORDER BY service, principal";
    let member = |(service, principal, Json(roles))| Member { service, principal, roles };
    Ok(db.rows(sql, &[tenant])?.into_iter().map(member).collect())
}
