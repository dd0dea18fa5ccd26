//! The world's own fields.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{view, viewer};
use crate::{
    gate::builtin::{Access, Context, Hints, Tool},
    identity::Need,
    json::Text,
    keyring::sha256_hex,
    refusal::{Kind, Refusal},
    services::worlds::{
        Worlds,
        members::{self, Role},
        patch::Sent,
        profile::{self, Profile, WorldBody},
        world::World,
    },
};

/// Gets the world's own fields, and counts what you see in it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetWorld {}

impl Tool for GetWorld {
    type Domain = Worlds;
    type Output = WorldBody;

    const NAME: &str = "get_world";
    const HINTS: Hints = Hints::READS;
    const NEED: Need = Need::Visit;

    fn access(&self) -> Access {
        Access::Scan
    }

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        world_body(context, &viewer(context)?.world)
    }
}

fn world_body(context: &mut Context<Worlds>, world: &World) -> Result<WorldBody, Refusal> {
    let view = view(context)?;
    let body = WorldBody::new(context.db, world, &view)?;
    context.delivery.etag = Some(sha256_hex(serde_json::to_vec(&body)?));
    Ok(body)
}

/// Changes some of the world's own fields.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateWorld {
    /// Null clears a field, or removes an extension.
    fields: Sent,
}

impl Tool for UpdateWorld {
    type Domain = Worlds;
    type Output = WorldBody;

    const NAME: &str = "update_world";
    const HINTS: Hints = Hints::OVERWRITES;

    fn run(&self, context: &mut Context<Worlds>) -> Result<Self::Output, Refusal> {
        let viewer = viewer(context)?;
        let view = view(context)?;
        let db = &mut *context.db;
        viewer.require_keeper(Kind::OwnerOnly, "change the world's own fields")?;
        viewer.require_not_held("change the world's own fields")?;
        let mut world = viewer.world.clone();
        let mut profile = Profile::load(db, view.world)?;
        for (key, value) in &self.fields {
            match key.as_str() {
                "name" => {
                    let name = profile::read::<Option<Text<1, 255>>>(key, value)?;
                    world.name = name
                        .ok_or_else(|| Refusal::invalid(key, "A world needs a name."))?
                        .to_string();
                }
                "owner_character" => world.owner_character = profile::read(key, value)?,
                _ => profile.write(key, value)?,
            }
        }
        if world.owner_character != viewer.world.owner_character {
            if viewer.role != Role::Owner {
                let message = "Only the owner can change `owner_character`.";
                return Err(Kind::OwnerOnly
                    .because(message)
                    .about("owner_character")
                    .by("owner only"));
            }
            if let Some(id) = world.owner_character {
                view.playable(db, id, "owner_character")?;
                members::check_is_free(db, &viewer.world, id, "owner_character")?;
            }
        }
        profile.updated_at = Some(context.now);
        profile.save(db, world.key)?;
        world.replace(db, &viewer.world)?;
        world_body(context, &world)
    }
}
