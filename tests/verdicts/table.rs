//! The verdicts, written from what SagaSmith's Hosts rely on, and never from the policy.

use crate::support::{DM, PLAYER};

pub const PHASES: [&str; 3] = ["lobby", "play", "combat"];

/// A tool, who may call it in the lobby, in play and in combat, and the actions that this is for.
const TABLE: &str = "
campaign_create          anyone   anyone   anyone
server_capabilities      anyone   anyone   anyone
storage_status           anyone   anyone   anyone
system_list              anyone   anyone   anyone
skill_query              anyone   anyone   anyone   list read outline section search
exposure                 member   member   member   open get search set

campaign_query           anyone   anyone   anyone   list
campaign_query           member   member   member   get party binding resume
campaign_change          dm       dm       -        update clock_set clock_advance party_rest
campaign_change          dm       dm       -        stable_recovery effect_add effect_remove
campaign_change          dm       dm       -        advancement_configure experience_award
campaign_change          dm       dm       -        loot_acquire currency_spend item_spend
campaign_change          dm       dm       -        consumable_use
game_phase               member   member   member   get
game_phase               dm       dm       -        set
access_grant             dm       dm       dm       campaign actor
access_revoke            dm       dm       dm

character_query          member   member   member   list get batch
character_create_from    dm       -        -        direct
character_sheet_replace  dm       -        -
character_state_change   control  control  -        stand knock_prone death_save resource_set
character_state_change   dm       dm       -        effect_add effect_remove damage
character_state_change   dm       dm       -        exhaustion_set heal stabilize revive
character_state_change   dm       dm       -        level_advance
character_action         control  control  -        cast_spell use_activity
character_check          -        control  -        check reroll
character_check          -        dm       -        group contest

dnd_dice_roll            player   player   player
dnd_ability_roll         player   player   -
dnd_check                -        player   player
resolution_presentation  grant    grant    grant

module_draft             dm       -        -        start get evidence edit finalize
rulebook_draft           dm       -        -        start get evidence edit finalize
module_query             member   member   member   list current
module_query             dm       member   member   index scene progress
module_set_progress      dm       dm       -
rule_search              dm       member   member

campaign_event           dm       dm       -        add list
npc_conversation         -        dm       -        open list get ingest publish close abort
snapshot_create          dm       dm       dm
snapshot_query           dm       dm       dm       list verify lineage recap core
snapshot_restore         dm       -        dm

combat_start             -        dm       -
combat_query             -        -        member   status render
combat_query             -        -        grant    available_actions reactions
combat_query             -        -        dm       transaction_history transaction_receipt
combat_movement          -        -        control  move stand
combat_preflight_attack  -        -        control
combat_resolve_attack    -        -        control
combat_reaction_attack   -        -        control
combat_cast_spell        -        -        control
combat_use_activity      -        -        control
combat_common_action     -        -        control  dash disengage dodge escape help hide influence
combat_common_action     -        -        control  interact_object improvise ready search study
combat_common_action     -        -        control  shake_hypnotic_pattern stabilize use_object
combat_common_action     -        -        control  utilize
combat_choice            -        -        control  open resolve resolve_defense
combat_choice            -        -        dm       on_hit_ruling execute_plan
combat_end_turn          -        -        control
combat_hp_change         -        -        dm       damage heal stabilize save_damage
combat_join              -        -        dm
combat_map_patch         -        -        dm
combat_end               -        -        dm
";

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum May {
    Anyone,
    Member,
    /// Any member but an observer.
    Player,
    /// A DM, or any member with a grant on the character.
    Grant,
    /// A DM, or a player who controls the character.
    Control,
    Dm,
    #[strum(serialize = "-")]
    Nobody,
}

/// Every call that is about a character is about the hero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    Owner,
    Dm,
    /// Controls the hero and the squire.
    Controller,
    OtherPlayer,
    /// Was granted all that the controller was.
    Observer,
    Stranger,
    /// The controller, with an `acting_character_id`.
    AsTheHero,
    AsTheSquire,
}

impl Caller {
    pub const ROLES: [Self; 6] = [
        Self::Stranger,
        Self::Observer,
        Self::OtherPlayer,
        Self::Controller,
        Self::Dm,
        Self::Owner,
    ];

    pub fn principal(self) -> &'static str {
        match self {
            Self::Owner => DM,
            Self::Dm => "user:second-dm",
            Self::Controller | Self::AsTheHero | Self::AsTheSquire => PLAYER,
            Self::OtherPlayer => "user:other-player",
            Self::Observer => "user:observer",
            Self::Stranger => "user:stranger",
        }
    }
}

impl May {
    pub fn admits(self, caller: Caller) -> bool {
        use Caller::*;
        match self {
            Self::Anyone => true,
            Self::Member => caller != Stranger,
            Self::Player => !matches!(caller, Stranger | Observer),
            Self::Grant => !matches!(caller, Stranger | OtherPlayer),
            Self::Control => matches!(caller, Owner | Dm | Controller | AsTheHero),
            Self::Dm => matches!(caller, Owner | Dm),
            Self::Nobody => false,
        }
    }
}

#[derive(Clone)]
pub struct Row {
    /// `tool`, or `tool.action`.
    pub call: String,
    pub by_phase: [May; 3],
}

impl Row {
    pub fn tool(&self) -> &str {
        self.call.split('.').next().unwrap()
    }

    pub fn may(&self, phase: &str) -> May {
        self.by_phase[PHASES.iter().position(|it| *it == phase).unwrap()]
    }
}

pub fn rows() -> Vec<Row> {
    let of_line = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        let by_phase = [1, 2, 3].map(|column| words[column].parse().unwrap());
        let calls = match words[4..] {
            [] => vec![words[0].to_owned()],
            ref actions => actions.iter().map(|it| format!("{}.{it}", words[0])).collect(),
        };
        calls.into_iter().map(move |call| Row { call, by_phase })
    };
    TABLE.lines().filter(|line| !line.is_empty()).flat_map(of_line).collect()
}
