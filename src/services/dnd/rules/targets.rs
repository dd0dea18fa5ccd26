//! Whom a spell, an activity or an item reaches.

use uuid::Uuid;

use super::{
    casting::Using,
    game::Game,
    grid::{CELL_FT, Cell},
    impact::Power,
    odds::check_range,
    parts::are_distinct,
    powers::RangeKind,
    resolution::{Area, Resolution, Shape},
    stop::{Played, Stop, foul, require},
    words::Condition,
};
use crate::json::Int;

impl Power {
    /// How far off a named target can be. 0 is no limit, as for an attack, which checks its own.
    fn farthest(&self, resolution: &Resolution) -> i64 {
        let is_own = self.range.kind == RangeKind::Own;
        let size = resolution.targeting.area.as_ref().and_then(|it| it.radius_ft.or(it.length_ft));
        match size.map(Int::get) {
            _ if resolution.attack.is_some() => 0,
            None if is_own => self.reach().max(CELL_FT),
            Some(size) if is_own || self.reach() > 0 => self.reach() + size,
            _ => self.reach(),
        }
    }

    /// Where its area lies, for a user who aims at `aim`.
    fn origin(&self, area: &Area, user: Cell, aim: Option<Cell>) -> Played<Cell> {
        let is_own = self.range.kind == RangeKind::Own;
        let (aim, reach) = match area.shape {
            Shape::Line | Shape::Cone => {
                require!(aim != Some(user), "Aim a line or a cone at another cell.");
                (aim, 0)
            }
            Shape::Sphere if is_own => return Ok(user),
            Shape::Cube if is_own => {
                (aim.or(Some(user)), area.length_ft.map_or(0, Int::get) / 2 + CELL_FT)
            }
            _ => (aim, self.reach()),
        };
        let origin = aim.ok_or_else(|| foul("Give the cell to aim at in `declaration.origin`."))?;
        check_range(Some(user.feet_to(origin)), reach).map(|()| origin)
    }
}

impl Game {
    pub(super) fn find_targets(
        &self,
        using: &Using,
        power: &Power,
        resolution: &Resolution,
    ) -> Played<Vec<Uuid>> {
        let targets = match &resolution.targeting.area {
            Some(area) if self.encounter.battle_map.is_some() => {
                return self.find_in_area(using, power, area);
            }
            _ if using.targets.is_empty() && !resolution.is_hostile() => vec![using.by],
            _ => using.targets.clone(),
        };
        require!(!targets.is_empty(), "Name a target in `declaration.target_id` or `target_ids`.");
        let count = resolution.attack.as_ref().map(|it| &it.count).or(resolution.count.as_ref());
        let user = self.sheet(using.by)?;
        let targets = match (count.map(|count| count.at(power.levels, user)), &targets[..]) {
            (Some(count), &[only]) => vec![only; count],
            (Some(count), _) if count == targets.len() => targets,
            (Some(count), _) => {
                return Err(foul(format!("Name one target, or one for each of {count}.")));
            }
            (None, _) => {
                let most = resolution.targeting.max_targets.get();
                let fits = resolution.targeting.area.is_some() || targets.len() as i64 <= most;
                require!(fits && are_distinct(&targets), "Name at most {most} targets, each once.");
                targets
            }
        };
        targets
            .iter()
            .try_for_each(|target| self.check_target(using, power, resolution, *target))?;
        Ok(targets)
    }

    fn check_target(
        &self,
        using: &Using,
        power: &Power,
        resolution: &Resolution,
        target: Uuid,
    ) -> Played<()> {
        let (by, is_area) = (using.by, resolution.targeting.area.is_some());
        self.living(target)?;
        let is_for_the_user =
            power.range.kind == RangeKind::Own && !is_area && !resolution.is_hostile();
        require!(target == by || !is_for_the_user, "Its range is `self`.");
        require!(
            !resolution.targeting.requires_sight || self.sees(by, target),
            "The target must be seen."
        );
        using.circumstances.iter().try_for_each(|it| it.cover(self).map(drop))?;
        if resolution.is_hostile() {
            self.check_not_charmed(by, target)?;
        }
        if self.encounter.active {
            self.encounter.get(target)?;
            let reach = power.farthest(resolution);
            return check_range(self.encounter.feet_between(by, target), reach);
        }
        match resolution.is_hostile() && target != by && !using.is_by_a_dm {
            true => Err(Stop::Unruled(
                "Outside a fight, a DM says whether harm reaches its target.".into(),
            )),
            false => Ok(()),
        }
    }

    /// In the order of their turns, whether or not the user sees them.
    fn find_in_area(&self, using: &Using, power: &Power, area: &Area) -> Played<Vec<Uuid>> {
        let place = |id: &Uuid| self.encounter.find(*id)?.position;
        let user = place(&using.by).ok_or_else(|| foul("The user is not on the map."))?;
        let aim = using.origin.or_else(|| using.targets.first().and_then(place));
        let origin = power.origin(area, user, aim)?;
        self.encounter.battle_map.iter().try_for_each(|map| map.check_holds(origin))?;
        let spares_user = power.range.kind == RangeKind::Own;
        let caught = self.encounter.combatants.iter().filter(|it| {
            it.position.is_some_and(|cell| area.covers(user, origin, cell))
                && !(spares_user && it.actor_id == using.by)
                && !self.is(it.actor_id, Condition::Dead)
        });
        Ok(caught.map(|combatant| combatant.actor_id).collect())
    }
}
