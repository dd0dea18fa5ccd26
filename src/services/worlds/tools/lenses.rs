//! Choosing lenses, and looking them over.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{about::Me, members_only, view, viewer};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::Need,
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        body::{Body, Shaper},
        domain::Aim,
        lens::{self, Choices, FullReading, Lens, Reader, Recipe},
        members::{self, Role},
        profile::Profile,
        view::View,
    },
    store::Db,
};

/// Chooses the lenses that your draught starts with: up to 20. Null goes back to those that your
/// Character's Titles bring.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChooseLenses {
    lenses: Option<IndexSet<Uuid>>,
}

impl Tool for ChooseLenses {
    type Domain = Worlds;
    type Output = Me;

    const NAME: &str = "choose_lenses";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let view = view(context)?;
        lens::choose(context.db, &view, self.lenses.as_ref())?;
        Me::new(context, &*viewer(context)?)
    }
}

/// Lists the lenses that you see.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListLenses {
    world_id: Uuid,
    /// Adds what each lens reads.
    #[serde(default)]
    resolve: bool,
    /// For the owner, with `resolve`: `guest`, `contributor`, `co-builder`, `public`, or a
    /// membership id.
    read_as: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Lenses {
    data: Vec<Listed>,
    read_as: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    id: Uuid,
    name: String,
    element: Body,
    template: bool,
    retired: bool,
    /// With its defaults filled in. Null if it is unreadable.
    x_lens: Option<Recipe>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable: Option<&'static str>,
    titles: Vec<Uuid>,
    chosen: bool,
    from_titles: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reading: Option<FullReading>,
}

impl Tool for ListLenses {
    type Domain = Worlds;
    type Output = Lenses;

    const NAME: &str = "list_lenses";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Belong;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn aim(&self) -> Aim {
        Aim::World(self.world_id)
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        context.delivery.is_private = true;
        let (own, db) = (view(context)?, &mut *context.db);
        if own.role == Role::Public {
            return Err(members_only());
        }
        let other = self.read_as.as_deref().map(|who| self.view_of(db, &own, who)).transpose()?;
        let reader = Reader {
            view: other.as_ref().unwrap_or(&own),
            owner: (own.role == Role::Owner).then_some(&own),
            as_of: Profile::load(db, own.world)?.setting.calendar.time_range_current,
        };
        let lenses = Lens::all(db, &own)?;
        let mut shaper = Shaper::new(false);
        let start =
            Choices::load(db, &own, own.character.as_slice())?.start(own.member, own.character);
        let listed = |lens: Lens| {
            let recipe = lens.recipe();
            let is_used = start.lenses.contains(&lens.id());
            let readable = recipe.as_ref().ok().filter(|_| self.resolve);
            Ok::<_, Refusal>(Listed {
                id: lens.id(),
                name: lens.0.element.name().into(),
                template: lens.is_template(),
                retired: lens.is_retired(),
                titles: lens.0.element.links("titles").into(),
                chosen: is_used && start.is_chosen(),
                from_titles: is_used && !start.is_chosen(),
                reading: readable.map(|it| lens.read(db, it, reader, &mut shaper)).transpose()?,
                unreadable: recipe.as_ref().err().copied(),
                x_lens: recipe.ok(),
                element: lens.0,
            })
        };
        let data = lenses.into_iter().map(listed).collect::<Result<_, _>>()?;
        Ok(Lenses { data, read_as: self.read_as.clone() })
    }
}

impl ListLenses {
    fn view_of(&self, db: &mut Db, own: &View, who: &str) -> Result<View, Refusal> {
        if own.role != Role::Owner {
            let message = "`read_as` is for the owner.";
            return Err(Kind::ReadAsOwnerOnly.because(message).about("read_as").by("owner only"));
        }
        let member =
            who.parse().ok().map(|id| members::find(db, own.world, id)).transpose()?.flatten();
        let role = member.as_ref().map(|member| member.role).or(who.replace('-', "_").parse().ok());
        let message = "`read_as` needs `resolve`, and is a role, `public`, or a membership id.";
        let role =
            role.filter(|_| self.resolve).ok_or_else(|| Refusal::invalid("read_as", message))?;
        let (id, plays) = member.map(|member| (member.id, member.plays)).unzip();
        Ok(View::new(db, own.world, role, id, plays.flatten())?)
    }
}
