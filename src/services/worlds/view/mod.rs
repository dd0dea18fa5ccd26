//! What one caller sees of a world. Every read of an element goes through a [`View`], and every
//! query of a view through [`View::grade`].

mod acts;
mod agents;
mod filter;
mod graph;
mod playable;
mod position;
mod search;
mod select;
mod slice;
mod source;

use std::collections::{HashMap, HashSet};

pub use acts::Span;
pub use agents::AgentChange;
pub use filter::{Filter, Presence};
pub use graph::Card;
pub use position::Position;
pub use search::{Found, Query};
pub use select::{Order, fitting};
use slice::Slice;
use uuid::Uuid;

use super::{
    body::Body,
    element::Element,
    membership::{Member, MemberKind, Role},
    storage::COLUMNS,
    types::Type,
    world::{World, WorldKey},
};
use crate::{
    refusal::{Kind, Refusal},
    store::{Db, FromRow, Params, Row, StoreError},
};

/// The stored bytes of the elements in one answer.
const PAGE_BYTES: usize = 32 << 20;

const STUB: i64 = 1;

/// A caller in its world. It holds until somebody's rights change.
#[derive(Clone)]
pub struct Viewer {
    pub world: World,
    /// `None` for the owner's own keys, and for the public.
    pub member: Option<Member>,
    /// The role whose view and rights the caller has.
    pub role: Role,
}

impl Viewer {
    /// The owner, if `member` is `None`.
    pub fn of(world: World, member: Option<Member>) -> Self {
        Self { role: member.as_ref().map_or(Role::Owner, |member| member.role), world, member }
    }

    pub fn member_id(&self) -> Option<Uuid> {
        self.member.as_ref().map(|member| member.id)
    }

    pub fn character(&self) -> Option<Uuid> {
        match &self.member {
            Some(member) => member.plays,
            None => self.world.owner_character.filter(|_| self.role != Role::Public),
        }
    }

    pub fn is_seat(&self) -> bool {
        self.member.as_ref().is_some_and(|member| member.kind == MemberKind::Agent)
    }

    /// Whether its writes wait for a keeper.
    pub fn is_held(&self) -> bool {
        self.is_seat() && self.world.switches.agent_writes_proposed
    }

    pub fn view(&self, db: &mut Db) -> Result<View, StoreError> {
        View::new(db, self.world.key, self.role, self.member_id(), self.character())
    }
}

/// Good for one transaction, since a guest's depends on what the world holds.
pub struct View {
    pub world: WorldKey,
    pub role: Role,
    pub member: Option<Uuid>,
    pub character: Option<Uuid>,
    slice: Option<Slice>,
}

/// An element that the caller sees, with all that is stored of it. It must not be shown as it is.
#[derive(Clone)]
pub struct Seen {
    pub element: Element,
    pub known_of: bool,
}

impl FromRow for Seen {
    fn from_row(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self { element: row.get()?, known_of: row.get::<i64>()? == STUB })
    }
}

impl View {
    pub fn new(
        db: &mut Db,
        world: WorldKey,
        role: Role,
        member: Option<Uuid>,
        character: Option<Uuid>,
    ) -> Result<Self, StoreError> {
        let view = Self { world, role, member, character, slice: None };
        if role == Role::Guest { view.sliced(db) } else { Ok(view) }
    }

    /// What a guest who plays `character` sees, and never more than this view does.
    pub fn through(&self, db: &mut Db, character: Uuid) -> Result<Self, StoreError> {
        let member = self.member.filter(|_| self.role == Role::Guest);
        let role = self.role.min(Role::Guest);
        let character = Some(character);
        Self { world: self.world, role, member, character, slice: None }.sliced(db)
    }

    fn sliced(self, db: &mut Db) -> Result<Self, StoreError> {
        Ok(Self { slice: Some(Slice::load(db, &self)?), ..self })
    }

    /// How the caller sees the element `e`, in SQL: 0 not at all, 1 as a stub, 2 whole.
    fn grade<'a>(&'a self, params: &mut Params<'a>) -> String {
        let open = self.open();
        match (&self.slice, self.role) {
            (Some(slice), Role::Public) => {
                format!("CASE WHEN {open} THEN {} ELSE 0 END", slice.grade(self.role, params))
            }
            (Some(slice), _) => slice.grade(self.role, params),
            (None, Role::Owner | Role::CoBuilder) => "2".into(),
            (None, _) => {
                let author = params.of(self.member);
                format!("CASE WHEN {open} OR e.created_by = {author} THEN 2 ELSE 0 END")
            }
        }
    }

    /// What `e` must be for a caller who is no keeper, and did not make it, to see it.
    fn open(&self) -> &'static str {
        match self.role {
            Role::Public => "e.hidden + e.is_room + e.is_proposed = 0",
            _ => "e.hidden = 0",
        }
    }

    /// The `columns` and the grade of each element among `ids` that the caller sees.
    fn rows<T: FromRow>(
        &self,
        db: &mut Db,
        columns: &str,
        ids: &[Uuid],
    ) -> Result<Vec<T>, StoreError> {
        let params = &mut Params::default();
        let (from, id) = match ids {
            [] => return Ok(Vec::new()),
            [id] => (String::new(), params.of(*id)),
            _ => (format!("{} wanted CROSS JOIN", params.table(ids)), "wanted.value".into()),
        };
        let world = params.of(self.world);
        let grade = self.grade(params);
        let sql = format!(
            "SELECT {columns}, {grade} FROM {from} elements e
             WHERE {} AND {grade} > 0",
            with_id(&world, &id)
        );
        db.rows_within(PAGE_BYTES, &sql, &params.values())
    }

    /// What the caller cannot see is missing.
    pub fn find(&self, db: &mut Db, of: Type, id: Uuid) -> Result<Seen, Refusal> {
        let seen = self.find_any(db, id)?.filter(|seen| seen.element.of == of);
        seen.ok_or_else(|| not_found(of, id))
    }

    pub fn find_any(&self, db: &mut Db, id: Uuid) -> Result<Option<Seen>, StoreError> {
        Ok(self.rows(db, COLUMNS, &[id])?.pop())
    }

    pub fn get(&self, db: &mut Db, of: Type, id: Uuid) -> Result<Body, Refusal> {
        let seen = self.find(db, of, id)?;
        Ok(self.show(db, seen)?)
    }

    /// Those that the caller sees, in the order of `ids`.
    pub fn get_all(&self, db: &mut Db, ids: &[Uuid]) -> Result<Vec<Body>, StoreError> {
        let mut all: Vec<Seen> = self.rows(db, COLUMNS, ids)?;
        let places: HashMap<_, _> = ids.iter().zip(0..).collect();
        all.sort_by_cached_key(|seen| places.get(&seen.element.id).copied());
        let all: Vec<_> = all.into_iter().map(Seen::withheld).collect();
        let unseen = self.unseen_links(db, all.iter().map(|seen| &seen.element))?;
        Ok(all.into_iter().map(|seen| self.trim(seen, &unseen)).collect())
    }

    /// Takes out of an element whatever the caller cannot see.
    pub fn show(&self, db: &mut Db, seen: Seen) -> Result<Body, StoreError> {
        let seen = seen.withheld();
        let unseen = self.unseen_links(db, [&seen.element])?;
        Ok(self.trim(seen, &unseen))
    }

    fn trim(&self, Seen { mut element, known_of }: Seen, unseen: &HashSet<Uuid>) -> Body {
        let mut trimmed = element.retain_links(|id| !unseen.contains(id));
        // A message with no recipients is for everyone, and a lens with no anchors reads all.
        trimmed
            .retain(|_| self.role != Role::Public && (element.is_message() || element.is_lens()));
        Body { element, known_of, trimmed }
    }

    /// The type of each element among `ids` that the caller sees.
    pub fn types(
        &self,
        db: &mut Db,
        ids: impl IntoIterator<Item = Uuid>,
    ) -> Result<HashMap<Uuid, Type>, StoreError> {
        let ids = Vec::from_iter(HashSet::<Uuid>::from_iter(ids));
        Ok(self.rows(db, "e.id, e.type", &ids)?.into_iter().collect())
    }

    /// `id`, if the caller sees that element.
    pub fn if_seen(&self, db: &mut Db, id: Option<Uuid>) -> Result<Option<Uuid>, StoreError> {
        Ok(self.types(db, id)?.into_keys().next())
    }

    /// The ids that these elements link to, and the caller cannot see.
    pub fn unseen_links<'a>(
        &self,
        db: &mut Db,
        holders: impl IntoIterator<Item = &'a Element>,
    ) -> Result<HashSet<Uuid>, StoreError> {
        if self.role.is_keeper() {
            return Ok(HashSet::new());
        }
        let links = holders.into_iter().flat_map(Element::all_links);
        let mut targets: HashSet<_> = links.map(|(_, id)| id).collect();
        let seen = self.types(db, targets.iter().copied())?;
        targets.retain(|id| !seen.contains_key(id));
        Ok(targets)
    }
}

impl Seen {
    fn withheld(self) -> Self {
        Self {
            element: if self.known_of { self.element.into_stub() } else { self.element },
            ..self
        }
    }
}

/// The condition that `e` has this id. Put this way, no planner reads a whole world to find it.
fn with_id(world: &str, id: &str) -> String {
    format!("e.key = (SELECT key FROM elements WHERE world = {world} AND id = {id})")
}

pub fn not_found(of: Type, id: Uuid) -> Refusal {
    Kind::NotFound.because(format!("{of} '{id}' not found."))
}
