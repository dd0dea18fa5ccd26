//! Pending choices. While one is open, the turn waits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    attack::Blow,
    casting::Using,
    encounter::Encounter,
    game::Game,
    grid::Cell,
    harm::Damage,
    impact::{Impact, Used},
    means::Payment,
    modifier::Stat,
    parts::{Id, Prose},
    resolution::Resolution,
    ruling::Ruling,
    stop::{Played, foul, require},
    words::Cost,
};

pub const DECLINE: &str = "decline";
pub const DISMISS: &str = "dismiss";
const MOST_PENDING: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    /// Who chooses or, for a ruling, whom it is about.
    pub actor_id: Uuid,
    #[serde(flatten)]
    pub occasion: Occasion,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "trigger", rename_all = "snake_case")]
pub enum Occasion {
    /// The target was at `target_position` as it left the reach.
    OpportunityAttack {
        target_id: Uuid,
        target_position: Option<Cell>,
    },
    /// Hits that one of these spells or activities could still turn aside.
    AttackHit {
        blows: Vec<Blow>,
        defences: Vec<Id>,
    },
    Opened {
        event: Prose,
        candidates: Vec<Candidate>,
    },
    Ruling {
        effect: String,
    },
}

/// One of the answers to a choice.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    /// As `combat_query` `reactions` lists it. `decline` takes no reaction.
    pub id: Id,
}

impl Occasion {
    pub fn candidates(&self) -> Vec<Candidate> {
        let (offered, last) = match self {
            Self::OpportunityAttack { .. } => (vec![Id::cut("opportunity_attack")], DECLINE),
            Self::AttackHit { defences, .. } => (defences.clone(), DECLINE),
            Self::Opened { candidates: all, .. } => {
                (all.iter().map(|it| it.id.clone()).collect(), DECLINE)
            }
            Self::Ruling { .. } => (Vec::new(), DISMISS),
        };
        let offered = offered.into_iter().filter(|id| &**id != last);
        offered.chain([Id::cut(last)]).map(|id| Candidate { id }).collect()
    }
}

impl Encounter {
    pub fn check_nothing_waits(&self) -> Played<()> {
        require!(
            self.pending.is_empty(),
            "A pending choice must be settled first, by its chooser or a DM. See combat_query \
             `reactions`, and answer with combat_reaction_attack or combat_choice."
        );
        Ok(())
    }

    pub fn choice(&self, chooser: Uuid, id: &str) -> Played<&Occasion> {
        let choice = self.pending.iter().find(|it| it.actor_id == chooser && it.id == id);
        let missing = || foul(format!("That combatant has no pending choice `{id}`."));
        choice.map(|choice| &choice.occasion).ok_or_else(missing)
    }

    pub fn take_choice(&mut self, chooser: Uuid, id: &str) -> Played<Occasion> {
        let occasion = self.choice(chooser, id)?.clone();
        self.pending.retain(|choice| choice.id != id);
        Ok(occasion)
    }

    pub fn awaits_defence_of(&self, id: Uuid) -> bool {
        let mut own = self.pending.iter().filter(|choice| choice.actor_id == id);
        own.any(|choice| matches!(choice.occasion, Occasion::AttackHit { .. }))
    }

    pub fn is_readied(&self, id: Uuid) -> bool {
        self.readied.iter().any(|readied| readied.actor_id == id)
    }

    pub fn drop_readied(&mut self, id: Uuid) {
        self.readied.retain(|readied| readied.actor_id != id);
    }

    /// Its help and its dodging end too. A hit that waits stays, and lands when it declines.
    pub fn drop_reactions_of(&mut self, id: Uuid) {
        if let Ok(combatant) = self.get_mut(id) {
            (combatant.turn_flags.helping, combatant.turn_flags.dodging) = (None, false);
        }
        self.drop_readied(id);
        self.pending.retain(|choice| match choice.occasion {
            Occasion::OpportunityAttack { .. } | Occasion::Opened { .. } => choice.actor_id != id,
            Occasion::AttackHit { .. } | Occasion::Ruling { .. } => true,
        });
    }

    pub fn drop_choices_about(&mut self, id: Uuid) {
        self.drop_readied(id);
        self.pending.retain(|choice| choice.actor_id != id);
        self.drop_opportunities_against(id);
    }

    pub(super) fn drop_opportunities_against(&mut self, id: Uuid) {
        self.pending.retain(|choice| match choice.occasion {
            Occasion::OpportunityAttack { target_id, .. } => target_id != id,
            _ => true,
        });
    }
}

impl Resolution {
    fn armor_bonus(&self) -> i64 {
        self.effect
            .iter()
            .filter(|_| !self.is_hostile())
            .map(|it| it.bonus_to(Stat::ArmorClass))
            .sum()
    }
}

impl Game {
    pub fn offer(&mut self, actor_id: Uuid, occasion: Occasion) -> Played<String> {
        let pending = &mut self.encounter.pending;
        require!(pending.len() < MOST_PENDING, "At most {MOST_PENDING} choices can be pending.");
        let prefix = format!("choice-{}-", self.revision);
        let last = pending.iter().filter_map(|it| it.id.strip_prefix(&prefix)?.parse::<u16>().ok());
        let id = format!("{prefix}{}", last.max().unwrap_or(0) + 1);
        pending.push(Choice { id: id.clone(), actor_id, occasion });
        Ok(id)
    }

    /// Outside a fight nothing waits, and the answer of the call tells of it.
    pub fn ask_for_ruling(&mut self, about: Uuid, effect: String) -> Played<()> {
        match self.encounter.active {
            true => self.offer(about, Occasion::Ruling { effect }).map(drop),
            false => Ok(()),
        }
    }

    /// A target is asked only if a reaction of its own could turn this hit into a miss.
    pub fn land_or_await_defence(&mut self, target: Uuid, blow: Blow) -> Played<Option<Damage>> {
        let waiting = self.encounter.pending.iter_mut().filter(|it| it.actor_id == target);
        for choice in waiting {
            if let Occasion::AttackHit { blows, .. } = &mut choice.occasion {
                blows.push(blow);
                return Ok(None);
            }
        }
        let sheet = self.sheet(target)?;
        let margin = blow.against_armor - sheet.armor_class();
        let turns_it = |resolution: &Option<Resolution>| {
            !blow.is_natural_20 && resolution.as_ref().is_some_and(|it| it.armor_bonus() > margin)
        };
        let reactions = sheet.affordable(Cost::Reaction).filter(|(_, it)| turns_it(it));
        let defences = Vec::from_iter(reactions.map(|(id, _)| id.clone()));
        if defences.is_empty() || self.check_may_react(target).is_err() {
            return self.land((blow.attacker_id, target), blow.payload);
        }
        self.offer(target, Occasion::AttackHit { blows: vec![blow], defences }).map(|_| None)
    }

    /// Lands those that still beat the target's armor class.
    pub fn land_blows(&mut self, target: Uuid, blows: Vec<Blow>) -> Played<Vec<Impact>> {
        let mut impacts = Vec::new();
        for blow in blows {
            let Ok(sheet) = self.living(target) else { break };
            let hit = blow.is_natural_20 || blow.against_armor >= sheet.armor_class();
            let damage =
                if hit { self.land((blow.attacker_id, target), blow.payload)? } else { None };
            impacts.push(Impact { hit: Some(hit), damage, ..Impact::on(target) });
        }
        Ok(impacts)
    }

    /// Answers any choice but a ruling.
    pub fn choose(
        &mut self,
        by: Uuid,
        choice: &str,
        picked: &Id,
        level: Option<i64>,
    ) -> Played<Used> {
        let occasion = self.encounter.choice(by, choice)?;
        require!(
            !matches!(occasion, Occasion::Ruling { .. }),
            "A DM settles that, with `on_hit_ruling`."
        );
        let offered = Vec::from_iter(occasion.candidates().into_iter().map(|it| it.id.to_string()));
        require!(
            offered.contains(&picked.to_string()),
            "The selection is one of: {}.",
            offered.join(", ")
        );
        let (is_declined, using) =
            (&**picked == DECLINE, Using { choice: Some(choice), ..Using::by(by) });
        match occasion {
            Occasion::OpportunityAttack { .. } if !is_declined => {
                return Err(foul("Make that attack with combat_reaction_attack."));
            }
            Occasion::AttackHit { .. } if !is_declined => {
                return match self.sheet(by)?.content.spells.iter().any(|it| it.id == *picked) {
                    true => self.cast_spell(&using, picked, &Payment::Slot(level)),
                    false => self.use_activity(&using, picked),
                };
            }
            _ => {}
        }
        let targets = match self.encounter.take_choice(by, choice)? {
            Occasion::AttackHit { blows, .. } => self.land_blows(by, blows)?,
            Occasion::Opened { .. } if !is_declined => self.release(by).map(|()| Vec::new())?,
            _ => Vec::new(),
        };
        self.encounter.record(by, "choice", picked);
        Ok(Used { targets, ..Used::new("choice", by, &Id::cut(choice)) })
    }

    pub fn settle_hit(
        &mut self,
        about: Uuid,
        choice: &str,
        ruling: Option<&Ruling>,
    ) -> Played<Used> {
        let occasion = self.encounter.take_choice(about, choice)?;
        require!(
            matches!(occasion, Occasion::Ruling { .. }),
            "That choice needs no ruling. Use `resolve`."
        );
        let used = Used::new("ruling", about, &Id::cut(choice));
        ruling.into_iter().try_fold(used, |used, ruling| self.rule(used, ruling))
    }
}
