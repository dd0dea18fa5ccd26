//! The tools of a fight.

mod attacks;
mod choices;
mod deeds;
mod field;
mod history;
mod hit_points;
mod query;
mod render;
mod turns;

use crate::{gate::builtin::Spec, services::dnd::Dnd};

pub fn tools() -> Vec<Spec<Dnd>> {
    vec![
        Spec::of::<turns::CombatStart>(),
        Spec::of::<turns::CombatJoin>(),
        Spec::of::<turns::CombatEndTurn>(),
        Spec::of::<turns::CombatEnd>(),
        Spec::of::<query::CombatQuery>(),
        Spec::of::<field::CombatMovement>(),
        Spec::of::<field::CombatMapPatch>(),
        Spec::of::<attacks::CombatPreflightAttack>(),
        Spec::of::<attacks::CombatResolveAttack>(),
        Spec::of::<attacks::CombatReactionAttack>(),
        Spec::of::<deeds::CombatCastSpell>(),
        Spec::of::<deeds::CombatUseActivity>(),
        Spec::of::<deeds::CombatCommonAction>(),
        Spec::of::<choices::CombatChoice>(),
        Spec::of::<hit_points::CombatHpChange>(),
    ]
}
