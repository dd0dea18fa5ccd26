//! The tenant's audit trail.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operator;
use crate::{
    audit::{self, Facet, Found, Hours, Recalled, Search, Term},
    clock::Time,
    gate::builtin::{Access, Context, Hints, Tool},
    identity::{accounts, keys},
    policy::Name,
    refusal::{Kind, Refusal},
};

const PAGE: usize = 50;

/// The value that each of some fields must have.
pub type Filter = BTreeMap<Facet, String>;

/// What people know accounts, seats and keys by, for the principals and ids of some records.
pub type Names = BTreeMap<String, String>;

/// Lists records, newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListRecords {
    pub filter: Filter,
    pub since: Time,
    pub until: Option<Time>,
    pub before: Option<i64>,
    pub with_pages: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Records {
    pub found: Found,
    /// The principal of the account whose name was given as the requester.
    pub meant: Option<Name>,
    pub names: Names,
}

impl Tool for ListRecords {
    type Domain = Operator;
    type Output = Records;

    const NAME: &str = "list_records";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let terms = self.filter.iter().map(|(facet, value)| Term::new(*facet, value));
        let search = Search {
            terms: terms.collect(),
            during: self.since..self.until.unwrap_or(Time(i64::MAX)),
            before: self.before,
            with_pages: self.with_pages,
        };
        let found = search.run(context.db, &context.caller.tenant, PAGE, |_| true)?;
        let mut meant = None;
        if let Some(name) = self.filter.get(&Facet::Requester) {
            let next = accounts::page(context.db, &context.caller.tenant, name, 1)?.pop();
            meant = next.filter(|it| it.name == *name).map(|it| accounts::principal(it.id));
        }
        Ok(Records { names: names(context, &found.records)?, found, meant })
    }
}

/// Counts allowed and refused calls by the hour: all, or those with one value in one field.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CountRecords {
    pub only: Option<(Facet, String)>,
    pub since: Time,
}

impl Tool for CountRecords {
    type Domain = Operator;
    type Output = Hours;

    const NAME: &str = "count_records";
    const HINTS: Hints = Hints::READS;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let only = self.only.as_ref().map(|(facet, value)| Term::new(*facet, value));
        Ok(audit::count(context.db, &context.caller.tenant, only.as_ref(), self.since)?)
    }
}

/// Gets one record.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetRecord {
    pub seq: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Detail {
    pub record: Recalled,
    pub names: Names,
}

impl Tool for GetRecord {
    type Domain = Operator;
    type Output = Detail;

    const NAME: &str = "get_record";
    const HINTS: Hints = Hints::READS;

    fn run(&self, context: &mut Context<Operator>) -> Result<Self::Output, Refusal> {
        let missing = || Kind::NotFound.because("There is no such record, or it has been pruned.");
        let record =
            Recalled::load(context.db, &context.caller.tenant, self.seq)?.ok_or_else(missing)?;
        Ok(Detail { names: names(context, std::slice::from_ref(&record))?, record })
    }
}

fn names(context: &mut Context<Operator>, records: &[Recalled]) -> Result<Names, Refusal> {
    let (db, tenant, mut names) = (&mut *context.db, &context.caller.tenant, Names::new());
    let principals =
        records.iter().flat_map(|it| [&it.requester, &it.sponsor, &it.owner]).flatten();
    for id in BTreeSet::from_iter(principals.filter_map(|principal| accounts::behind(principal))) {
        let account = accounts::by_id(db, tenant, id)?;
        names.extend(account.map(|it| (accounts::principal(id).to_string(), it.name)));
    }
    for id in BTreeSet::from_iter(records.iter().filter_map(|record| record.credential_id)) {
        let Some(key) = keys::find(db, tenant, id)? else { continue };
        if matches!(key.grant.kind, keys::KeyKind::Seat | keys::KeyKind::Player) {
            names.insert(key.grant.principal.to_string(), key.name.clone());
        }
        names.insert(id.to_string(), format!("{} …{}", key.name, key.last4).trim().into());
    }
    Ok(names)
}
