//! Spells and activities outside a fight.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;
use uuid::Uuid;

use super::{
    character_change::check_character_revision,
    declaration::{Declaration, Deed, Doer, Means, Targets},
};
use crate::{
    gate::builtin::{Context, Hints, Tool},
    refusal::Refusal,
    services::dnd::{
        Dnd,
        arguments::{Aim, IDEMPOTENCY_KEY, IDENTITY, Revision, Subject},
        control::check_control,
        rules::{parts::Id, powers::SpellLevel},
        shapes::{Facade, actions, needed},
    },
};

/// Casts a spell or uses an activity outside combat, for a character that you control. It spends
/// the slot or the use, and applies what the sheet describes. What the sheet does not describe, and
/// a player's harm to another, comes back as `pending_ruling`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CharacterAction {
    /// Who acts.
    character_id: Uuid,
    /// What they do.
    action: Action,
    /// With what, and to whom.
    payload: Payload,
    /// The character's revision as you last read it, not the campaign's. Required.
    expected_revision: Option<Revision>,
}

actions!(Action: CastSpell UseActivity);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Payload {
    /// For `cast_spell`: one of the sheet's `content.spells`.
    spell_id: Option<Id>,
    /// For `use_activity`: one of the sheet's activities, features or feats.
    activity_id: Option<Id>,
    /// The slot's level, if it is above the spell's.
    cast_level: Option<SpellLevel>,
    /// Cast it as a ritual, with no slot.
    ritual: Option<bool>,
    /// Pay with the spell's casting source `signature`.
    signature_free_cast: Option<bool>,
    /// Pay with this one of the spell's `access.feature_casting_sources`.
    feature_cast_source: Option<Id>,
    /// Pay with a charge of this item.
    source_item_id: Option<Id>,
    /// The targets. Without any, healing and effects are for the user.
    target_character_ids: Option<Targets>,
    /// Where a DM gives a ruling.
    declaration: Option<Declaration>,
}

impl Tool for CharacterAction {
    type Domain = Dnd;
    type Output = Facade<Deed>;

    const NAME: &str = "character_action";
    const HINTS: Hints = Hints::OVERWRITES;
    const COMMON: &[&str] = &[IDENTITY, IDEMPOTENCY_KEY];
    const ACTIONS: &[&str] = Action::VARIANTS;

    fn action(&self) -> Option<&'static str> {
        Some(self.action.into())
    }

    fn aim(&self) -> Aim {
        Subject::Character(self.character_id, None).into()
    }

    fn run(&self, context: &mut Context<Dnd>) -> Result<Self::Output, Refusal> {
        let (actor, given, nothing) = (self.character_id, &self.payload, Declaration::default());
        check_control(context, actor)?;
        check_character_revision(context, actor, self.expected_revision)?;
        let targets = given.target_character_ids.as_deref().unwrap_or_default().to_vec();
        let doer = Doer { actor, choice: None, targets };
        let declaration = given.declaration.as_ref().unwrap_or(&nothing);
        let answer = match self.action {
            Action::UseActivity => {
                let id = needed(given.activity_id.as_ref(), self.action, "payload.activity_id")?;
                declaration.play(context, doer, |game, using| game.use_activity(using, id))
            }
            Action::CastSpell => {
                let id = needed(given.spell_id.as_ref(), self.action, "payload.spell_id")?;
                let means = Means {
                    cast_level: given.cast_level,
                    ritual: given.ritual == Some(true),
                    signature_free_cast: given.signature_free_cast == Some(true),
                    feature_cast_source: &given.feature_cast_source,
                    source_item_id: &given.source_item_id,
                };
                let payment = means.payment()?;
                declaration.play(context, doer, |game, using| game.cast_spell(using, id, &payment))
            }
        };
        Ok(answer?.showing(context, actor)?.facade(self.action))
    }
}
