//! Who is in a world, by the names that the person who looks may know.

use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::{
    console::{
        visit::{Listed, Service, Visit},
        words,
    },
    refusal::Refusal,
    services::worlds::{
        Place,
        members::{MemberKind, Role},
    },
};

pub struct People {
    /// The owner first, and those who were removed last.
    all: Vec<Person>,
    me: Option<Uuid>,
}

#[derive(Deserialize)]
pub struct Person {
    /// `None` for the owner.
    pub id: Option<Uuid>,
    pub kind: MemberKind,
    pub role: Role,
    pub character: Option<Uuid>,
    status: Option<Status>,
    name: Option<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Removed,
}

#[derive(Deserialize)]
struct AsTheOwnerKnows {
    id: Uuid,
    account_name: Option<String>,
}

impl People {
    pub async fn load(visit: &Visit, place: &Place) -> Result<Self, Refusal> {
        let Listed::<Person> { data: mut all, .. } =
            visit.ask_here(Service::Worlds, "list_members", json!({})).await?;
        if place.role == Role::Owner {
            let known: Listed<AsTheOwnerKnows> =
                visit.ask_here(Service::Account, "list_members", json!({})).await?;
            let mut names = std::collections::HashMap::<_, _>::from_iter(
                known.data.into_iter().map(|it| (Some(it.id), it.account_name)),
            );
            for person in &mut all {
                person.name = names.remove(&person.id).flatten().or(person.name.take());
            }
        }
        Ok(Self { all, me: place.member })
    }

    pub fn active(&self) -> impl Iterator<Item = &Person> {
        self.all.iter().filter(|person| person.status != Some(Status::Removed))
    }

    /// Those whose view the owner can take, each with its id and what to call it.
    pub fn eyes(&self) -> Vec<(String, String)> {
        let member = |it: &Person| {
            Some((it.id?.to_string(), format!("{} ({})", self.called(it), words::label(it.role))))
        };
        self.active().filter_map(member).chain([("public".into(), "The public".into())]).collect()
    }

    pub fn called(&self, person: &Person) -> String {
        match (person.id, &person.name) {
            (id, _) if id == self.me => "You".into(),
            (None, _) => "The owner".into(),
            (_, Some(name)) => name.clone(),
            (Some(id), None) => format!("Member …{}", words::short(id)),
        }
    }

    /// For within a sentence. A name that someone chose comes after what they are, so that it
    /// cannot pass for the owner's. `None` is the owner.
    pub fn name(&self, id: &Option<Uuid>) -> String {
        match self.all.iter().find(|person| person.id == *id) {
            _ if *id == self.me => "you".into(),
            _ if id.is_none() => "the owner".into(),
            None => "someone".into(),
            Some(person) => {
                let kind =
                    if person.kind == MemberKind::Person { "member" } else { person.kind.as_ref() };
                let end_of_id = || format!("…{}", words::short(id.unwrap_or_default()));
                format!("{kind} {}", person.name.clone().unwrap_or_else(end_of_id))
            }
        }
    }

    pub fn is_a_seat(&self, id: &Option<Uuid>) -> bool {
        self.all.iter().any(|person| person.id == *id && person.kind == MemberKind::Agent)
    }
}
