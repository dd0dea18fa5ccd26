//! All that a rule may read or change.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{
    dice::Dice,
    encounter::Encounter,
    parts::Id,
    sheet::Sheet,
    stop::{Played, Stop, foul, require},
    time::World,
    words::{Condition, Edition},
};

pub struct Game {
    pub edition: Edition,
    pub world: World,
    /// Empty and inactive outside combat.
    pub encounter: Encounter,
    /// Those in the fight, those that the call names, and all who have effects on them.
    pub actors: BTreeMap<Uuid, Actor>,
    pub dice: Dice,
    /// The revision that this call will commit.
    pub revision: i64,
    /// The effects that have ended in this call, each with its bearer.
    pub expired: Vec<(Uuid, Id)>,
}

pub struct Actor {
    pub name: String,
    pub kind: CharacterType,
    pub sheet: Sheet,
    /// The sheet as it was found, once a rule may have changed it.
    pub before: Option<Sheet>,
}

impl Actor {
    pub fn sheet_mut(&mut self) -> &mut Sheet {
        self.before.get_or_insert_with(|| self.sheet.clone());
        &mut self.sheet
    }

    /// Whether it has an effect or an item that it had not.
    pub fn has_grown(&self) -> bool {
        let (effects, items) = (&self.sheet.effects, &self.sheet.inventory.items);
        self.before.as_ref().is_some_and(|before| {
            effects.iter().any(|new| before.effects.iter().all(|old| old.id != new.id))
                || items.len() > before.inventory.items.len()
        })
    }

    pub fn has_changed(&self) -> bool {
        self.before.as_ref().is_some_and(|before| *before != self.sheet)
    }
}

super::words::words! {
    #[derive(strum::AsRefStr)]
    CharacterType: Pc Npc Monster;
}

impl Game {
    pub fn actor_ids(&self) -> Vec<Uuid> {
        self.actors.keys().copied().collect()
    }

    pub fn actor(&self, id: Uuid) -> Played<&Actor> {
        self.actors.get(&id).ok_or_else(|| unknown(id))
    }

    pub fn sheet(&self, id: Uuid) -> Played<&Sheet> {
        self.actor(id).map(|actor| &actor.sheet)
    }

    pub fn sheet_mut(&mut self, id: Uuid) -> Played<&mut Sheet> {
        self.actors.get_mut(&id).map(Actor::sheet_mut).ok_or_else(|| unknown(id))
    }

    pub fn is(&self, id: Uuid, condition: Condition) -> bool {
        self.actors.get(&id).is_some_and(|actor| actor.sheet.is(condition))
    }

    /// The sheet of one who is not dead.
    pub fn living(&self, id: Uuid) -> Played<&Sheet> {
        let Actor { name, sheet, .. } = self.actor(id)?;
        require!(!sheet.is(Condition::Dead), "{name} is dead.");
        Ok(sheet)
    }

    /// The sheet of one who can act.
    pub fn able(&self, id: Uuid) -> Played<&Sheet> {
        let (sheet, name) = (self.living(id)?, &self.actor(id)?.name);
        require!(!sheet.is(Condition::Incapacitated), "{name} is incapacitated.");
        Ok(sheet)
    }
}

pub fn unknown(id: Uuid) -> Stop {
    foul(format!("This campaign has no character `{id}`."))
}
