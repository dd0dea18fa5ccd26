//! Many writes at once, which may link to one another in any order.

use std::collections::{BTreeMap, HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Editor, Plan, rules::invalid_link};
use crate::{
    clock::Time,
    gate::dialect::RestError,
    json::{self, Fields, Raw},
    refusal::{Kind, Refusal, read_json},
    services::worlds::{
        patch::{Patch, Sent},
        proposals::ProposalRow,
        storage,
        types::Type,
    },
};

const MOST_ITEMS: usize = 1000;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<Raw>")]
#[schemars(with = "Vec<Written>")]
pub struct Items(Vec<Item>);

impl TryFrom<Vec<Raw>> for Items {
    type Error = String;

    fn try_from(items: Vec<Raw>) -> Result<Self, String> {
        match items.len() {
            ..=MOST_ITEMS => Ok(Self(items.into_iter().map(Item::from).collect())),
            count => Err(format!("expected at most {MOST_ITEMS} items, got {count}")),
        }
    }
}

/// One that is not understood fails alone.
struct Item {
    id: Option<Uuid>,
    write: Result<(Type, Patch), Refusal>,
}

/// An element to create or, if its `id` exists, to replace.
#[derive(Deserialize, Serialize, JsonSchema)]
struct Written<E = Sent> {
    r#type: Type,
    /// `name`, and any fields that `get_element_schema` lists.
    element: E,
}

impl From<Raw> for Item {
    fn from(item: Raw) -> Self {
        let write = read_json(&*item).and_then(|json::Object(Written { r#type, element })| {
            Ok((r#type, Patch::creating(r#type, element)?))
        });
        let id = match &write {
            Ok((_, patch)) => patch.id,
            Err(_) => Fields::of(&item).and_then(|item| item.read::<Fields>("element")?.read("id")),
        };
        Self { id, write }
    }
}

/// What a policy sees. An item that will fail is null.
impl Serialize for Item {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written =
            self.write.as_ref().ok().map(|(of, element)| Written { r#type: *of, element });
        written.serialize(serializer)
    }
}

/// The outcome of one item.
#[derive(Serialize, JsonSchema)]
pub struct Slot {
    /// 201 created, 200 replaced, 202 held for a keeper, or that of the error.
    status: u16,
    id: Option<Uuid>,
    #[serde(flatten)]
    rest: Outcome,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Outcome {
    Written { created_at: Time, updated_at: Time },
    Held { proposal: Box<ProposalRow> },
    Failed { error: RestError },
}

impl Slot {
    pub fn error(&self) -> Option<&RestError> {
        if let Outcome::Failed { error } = &self.rest { Some(error) } else { None }
    }
}

type Planned = Result<Plan, Refusal>;

impl Editor<'_> {
    /// If it `is_atomic` and any item fails, none is written, though the rest show how they
    /// would have been.
    pub fn bulk(
        &mut self,
        Items(items): &Items,
        is_atomic: bool,
        creates_only: bool,
    ) -> Result<Vec<Slot>, Refusal> {
        let mut plans = self.plan_all(items, creates_only)?;
        fail_dependants(&mut plans, &self.promised);
        let lands = !is_atomic || plans.iter().all(Result::is_ok);
        // A proposal shows only links to what exists, so those come after the rest have landed.
        let mut queue = Vec::from_iter(plans.into_iter().zip(items.iter().enumerate()));
        queue.sort_by_key(|(plan, _)| plan.as_ref().is_ok_and(|plan| plan.held.is_some()));
        let mut slots = BTreeMap::new();
        for (plan, (place, item)) in queue {
            slots.insert(place, self.slot(item, &plan)?);
            if let (Ok(plan), true) = (plan, lands) {
                self.land(plan)?;
            }
        }
        Ok(slots.into_values().collect())
    }

    fn plan_all(&mut self, items: &[Item], creates_only: bool) -> Result<Vec<Planned>, Refusal> {
        for item in items {
            if let (Some(id), Ok((of, _))) = (item.id, &item.write)
                && !storage::exists(self.db, self.view.world, id)?
            {
                self.promised.entry(id).or_insert(*of);
            }
        }
        let mut plans = Vec::new();
        let mut taken = HashSet::new();
        let mut held = 0;
        for item in items {
            let plan = item.write.as_ref().map_err(Refusal::clone).and_then(|(of, patch)| {
                let plan = match item.id {
                    Some(id) if !taken.insert(id) => Err(Refusal::invalid(
                        "id",
                        "An earlier item of this batch has the same id.",
                    )),
                    Some(id) if !creates_only => self.plan_put(*of, id, patch),
                    id => self.plan_create(*of, id.unwrap_or_else(Uuid::now_v7), patch),
                }?;
                plan.held
                    .iter()
                    .try_for_each(|it| it.check_room(self.db, self.view.world, held))?;
                held += i64::from(plan.held.is_some());
                Ok(plan)
            });
            match plan {
                Err(refusal) if matches!(refusal.kind(), Kind::Busy | Kind::Internal) => {
                    return Err(refusal);
                }
                plan => plans.push(plan),
            }
        }
        Ok(plans)
    }

    fn slot(&mut self, item: &Item, plan: &Planned) -> Result<Slot, Refusal> {
        let Plan { before, after, held, .. } = match plan {
            Ok(plan) => plan,
            Err(refusal) => {
                let error = RestError::from(refusal);
                return Ok(Slot {
                    status: error.status.into(),
                    id: item.id,
                    rest: Outcome::Failed { error },
                });
            }
        };
        let unchanged = before.as_ref().filter(|_| self.viewer.is_held()).map(|seen| &seen.element);
        let stamp = &unchanged.unwrap_or(after).stamp;
        let written =
            Outcome::Written { created_at: stamp.created_at, updated_at: stamp.updated_at };
        let (status, rest) = match (held, before) {
            (Some(held), _) => {
                (202, Outcome::Held { proposal: Box::new(held.show(self.db, &self.view)?) })
            }
            (None, Some(_)) => (200, written),
            (None, None) => (201, written),
        };
        Ok(Slot { status, id: Some(after.id), rest })
    }
}

/// Fails each item that links to an element which will not be made after all.
fn fail_dependants(plans: &mut [Planned], promised: &HashMap<Uuid, Type>) {
    let (mut broken, mut waiting) = (promised.clone(), HashMap::<_, Vec<_>>::new());
    for (place, plan) in plans.iter().enumerate() {
        let Ok(plan) = plan else { continue };
        broken.remove(&plan.after.id);
        plan.awaits
            .iter()
            .for_each(|(field, id)| waiting.entry(*id).or_default().push((place, *field)));
    }
    let mut broken = BTreeMap::from_iter(broken);
    while let Some((id, of)) = broken.pop_first() {
        for (place, field) in waiting.remove(&id).unwrap_or_default() {
            if let Some(slot) = plans.get_mut(place).filter(|slot| slot.is_ok())
                && let Ok(plan) = std::mem::replace(slot, Err(invalid_link(field, of, id)))
            {
                broken.extend(plan.before.is_none().then_some((plan.after.id, plan.after.of)));
            }
        }
    }
}
