//! The actions that anyone can take in a fight.

use strum::VariantArray;
use uuid::Uuid;

use super::{
    casting::Using,
    check::{Check, Edge, Tested},
    encounter::Readied,
    game::Game,
    impact::{Impact, Used},
    parts::Id,
    stop::{Played, Stop, foul, require},
    words::{Condition, Cost, Skill, words},
};

const DC_TO_HIDE_IN_2024: i64 = 15;
const DC_TO_STABILIZE: i64 = 10;

words! {
    #[derive(strum::VariantNames)]
    CommonAction: Dash Disengage Dodge Escape Help Hide Influence InteractObject Improvise Ready
        Search ShakeHypnoticPattern Stabilize Study UseObject Utilize;
}

/// What some of the actions need to be told.
#[derive(Default)]
pub struct Particulars<'a> {
    pub as_bonus_action: bool,
    pub trigger: Option<&'a str>,
    pub tested: Option<Tested>,
    pub dc: Option<i64>,
    pub item_id: Option<&'a str>,
}

impl Game {
    pub fn act(
        &mut self,
        using: &Using,
        action: CommonAction,
        given: &Particulars,
    ) -> Played<Used> {
        use CommonAction::*;
        let by = using.by;
        self.pay_for_action(by, action, given.as_bonus_action)?;
        using.targets.iter().try_for_each(|target| self.encounter.get(*target).map(drop))?;
        self.encounter.record(by, action, given.trigger.unwrap_or_default());
        let mut used = Used::new("action", by, &Id::cut(action.into()));
        used.targets = using.targets.iter().copied().map(Impact::on).collect();
        let check = |game: &mut Self, usual| {
            let (tested, dc) =
                (given.tested.unwrap_or(Tested::Skill(usual)), given.dc.unwrap_or(0));
            game.check(by, tested, dc, Edge::default()).map(|it| Some(it.into()))
        };
        let flags = &mut self.encounter.get_mut(by)?.turn_flags;
        match action {
            Dash => flags.dashes += 1,
            Disengage => flags.disengaged = true,
            Dodge => flags.dodging = true,
            InteractObject => {}
            Help => {
                self.encounter.get_mut(by)?.turn_flags.helping = Some(self.beside(using, action)?)
            }
            Hide => used.check = Some(self.hide(by)?.into()),
            Search => used.check = Some(self.search(by)?.into()),
            Study => used.check = check(self, Skill::Investigation)?,
            Influence => used.check = check(self, Skill::Persuasion)?,
            Stabilize => {
                used.check = Some(self.give_first_aid(by, self.beside(using, action)?)?.into())
            }
            ShakeHypnoticPattern => {
                self.end_effects(self.beside(using, action)?, |it| {
                    it.ends_on_damage == Some(true)
                })?;
            }
            Ready => {
                let trigger = given.trigger.ok_or_else(|| foul("`ready` needs a `trigger`."))?;
                self.encounter.drop_readied(by);
                self.encounter.readied.push(Readied { actor_id: by, trigger: trigger.into() });
            }
            UseObject | Utilize if let Some(id) = given.item_id => {
                let item = self.sheet_mut(by)?.inventory.apply(id)?;
                return self.use_item(using, item);
            }
            _ if using.ruling.is_some() => {}
            Escape => used.check = Some(self.escape(by)?.into()),
            UseObject | Utilize | Improvise => {
                return Err(Stop::Unruled(format!("Nothing says what this `{action}` does.")));
            }
        }
        using.ruling.into_iter().try_fold(used, |used, ruling| self.rule(used, ruling))
    }

    fn pay_for_action(&mut self, by: Uuid, action: CommonAction, as_bonus: bool) -> Played<()> {
        self.check_may_act(by)?;
        let is_quick = self.sheet(by)?.combat.bonus_actions.contains(&action);
        require!(is_quick || !as_bonus, "The sheet's `combat.bonus_actions` lack `{action}`.");
        if action != CommonAction::InteractObject {
            return self.pay(by, if as_bonus { Cost::BonusAction } else { Cost::Action });
        }
        let left = std::mem::take(&mut self.encounter.get_mut(by)?.turn_budget.object_interaction);
        require!(left > 0, "A turn has one free interaction. Another takes `utilize`.");
        Ok(())
    }

    /// The target, who must be another, and within touch unless it is an ally who is helped.
    fn beside(&self, using: &Using, action: CommonAction) -> Played<Uuid> {
        let target = using.targets.first().copied().filter(|target| *target != using.by);
        let target =
            target.ok_or_else(|| foul(format!("`{action}` needs another as `target_id`.")))?;
        let is_enemy = self.encounter.get(target)?.is_enemy_of(self.encounter.get(using.by)?);
        let is_near_enough =
            self.encounter.may_touch(using.by, target) || action == CommonAction::Help && !is_enemy;
        require!(is_near_enough, "`{action}` needs its target within 5 ft.");
        Ok(target)
    }

    fn give_first_aid(&mut self, by: Uuid, target: Uuid) -> Played<Check> {
        self.check_dying(target)?;
        let check =
            self.check(by, Tested::Skill(Skill::Medicine), DC_TO_STABILIZE, Edge::default())?;
        if check.success {
            self.stabilize(target)?;
        }
        Ok(check)
    }

    /// Its allies still see it. In 2014 so do others whose passive Perception matches the roll.
    fn hide(&mut self, by: Uuid) -> Played<Check> {
        let is_2014 = self.sheet(by)?.is_2014();
        let dc = if is_2014 { 0 } else { DC_TO_HIDE_IN_2024 };
        let check = self.check(by, Tested::Skill(Skill::Stealth), dc, Edge::default())?;
        let (side, total) = (self.encounter.get(by)?.disposition, check.d20.total);
        let is_keen =
            |id| is_2014 && self.able(id).is_ok_and(|it| it.passive_perception() >= total);
        let others = self.encounter.combatants.iter().filter(|other| other.actor_id != by);
        let watchers = others.filter(|other| other.disposition == side || is_keen(other.actor_id));
        let watchers = watchers.map(|watcher| watcher.actor_id).collect();
        if check.success {
            let hider = self.encounter.get_mut(by)?;
            (hider.hidden, hider.stealth, hider.visible_to_actor_ids) =
                (true, Some(total), watchers);
        }
        Ok(check)
    }

    /// Finds those who hid by a roll. Whom a DM hid, a DM reveals.
    fn search(&mut self, by: Uuid) -> Played<Check> {
        let check = self.check(by, Tested::Skill(Skill::Perception), 0, Edge::default())?;
        for other in &mut self.encounter.combatants {
            let is_found = other.stealth.is_some_and(|stealth| check.d20.total >= stealth);
            if is_found && !other.visible_to_actor_ids.contains(&by) {
                other.visible_to_actor_ids.push(by);
            }
        }
        Ok(check)
    }

    /// With Athletics or Acrobatics, whichever is better.
    fn escape(&mut self, by: Uuid) -> Played<Check> {
        let sheet = self.sheet(by)?;
        let hold = sheet.active_effects().find_map(|it| Some((it.id.clone(), it.escape_dc?.get())));
        let is_held = sheet.is_any(&[Condition::Grappled, Condition::Restrained]);
        require!(is_held || hold.is_some(), "Nothing holds that character.");
        let (hold, dc) =
            hold.ok_or_else(|| Stop::Unruled("No effect gives an `escape_dc`.".into()))?;
        let skills = [Skill::Acrobatics, Skill::Athletics].into_iter();
        let skill =
            skills.max_by_key(|skill| sheet.skill_terms(*skill).total()).unwrap_or_default();
        let check = self.check(by, Tested::Skill(skill), dc, Edge::default())?;
        self.end_effects(by, |effect| effect.id == hold && check.success)?;
        Ok(check)
    }

    /// What it could pay for now. Whether there is a target for it is another matter.
    pub fn available_actions(&self, id: Uuid) -> Played<Vec<&'static str>> {
        let (sheet, combatant) = (self.sheet(id)?, self.encounter.get(id)?);
        let (budget, may_act) = (combatant.turn_budget, self.check_may_act(id).is_ok());
        let can_pay = |cost| match cost {
            Cost::Action => may_act && budget.main_action > 0,
            Cost::BonusAction => may_act && budget.bonus_action > 0,
            Cost::Reaction => self.check_may_react(id).is_ok(),
            Cost::Special => may_act,
            Cost::Passive => false,
        };
        let costs = || Cost::VARIANTS.iter().copied().filter(|cost| can_pay(*cost));
        let is_open = |action: &CommonAction| match action {
            CommonAction::InteractObject => may_act && budget.object_interaction > 0,
            _ => {
                can_pay(Cost::Action)
                    || can_pay(Cost::BonusAction) && sheet.combat.bonus_actions.contains(action)
            }
        };
        let may_move = self.check_may_move(id).is_ok() && budget.movement > 0;
        let may_stand = sheet.is(Condition::Prone) && budget.movement >= budget.speed / 2;
        let own = [
            ("move", may_move),
            ("stand", may_move && may_stand),
            ("attack", can_pay(Cost::Action) || may_act && budget.attack_budget > 0),
            ("cast", costs().any(|cost| sheet.castable(cost).next().is_some())),
            ("use_activity", costs().any(|cost| sheet.usable(cost).next().is_some())),
            ("end_turn", self.encounter.current() == Some(id) && self.encounter.pending.is_empty()),
        ];
        let common = CommonAction::VARIANTS.iter().filter(|it| is_open(it)).map(<&str>::from);
        let own = own.into_iter().filter_map(|(name, is_open)| is_open.then_some(name));
        Ok(own.chain(common).collect())
    }
}
