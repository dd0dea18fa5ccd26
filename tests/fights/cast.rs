//! Who fights, and where. Their numbers are such that only a natural 1 or 20 changes the story.

pub use crate::rules::cell;
use crate::support::*;

/// Aria's player is [`PLAYER`].
pub const BRAMS: &str = "user:bram";
pub const OBSERVER: &str = "user:observer";
/// None of its first 70 draws is a 1 or a 20 on a d20.
pub const TAME_SEED: &str = "fight-3785";

/// The hidden enemy. Calls know it as `@Lurker`, whatever its name.
pub struct Lurker {
    pub name: &'static str,
    pub at: (usize, usize),
    /// Its armor class and Dexterity, and part of its hit points and initiative.
    pub number: i64,
}

pub const LURKER: Lurker = Lurker { name: "Lurker", at: (9, 7), number: 14 };

pub fn player_of(actor: &str) -> &'static str {
    match actor {
        "@Aria" => PLAYER,
        "@Bram" => BRAMS,
        _ => DM,
    }
}

/// With a `blade` that deals `damage`, and a `bow`.
fn sheet(hp: i64, armor_class: i64, damage: &str) -> Value {
    let weapon = |id: &str, attack_type: &str, damage: &str| {
        let mechanics = json!({
            "attack_type": attack_type, "attack_bonus_override": 20, "normal_range_ft": 120,
            "damage_formula": damage, "damage_bonus_override": 0, "damage_type": "piercing",
        });
        json!({ "id": id, "name": id, "kind": "weapon", "mechanics": mechanics })
    };
    let items = [weapon("blade", "melee", damage), weapon("bow", "ranged", "1d4")];
    json!({
        "combat": { "hp": { "value": hp, "max": hp }, "ac": { "override": armor_class } },
        "inventory": { "items": items },
    })
}

fn spells() -> Value {
    let spell = |id: &str, level: u8, definition: Value, resolution: Value| {
        let range = json!({ "kind": "distance", "normal_ft": 60 });
        let definition = merged(json!({ "casting_time": "1 action", "range": range }), definition);
        let spell = json!({ "id": id, "name": id, "level": level, "definition": definition });
        merged(spell, json!({ "resolution": resolution }))
    };
    let fire = |dice: &str| json!({ "base_dice": dice, "damage_type": "fire" });
    let bolt =
        json!({ "kind": "spell_attack", "attack": { "mode": "ranged", "damage": fire("1d10") } });
    let blast = json!({
        "kind": "saving_throw",
        "targeting": { "mode": "area", "area": { "shape": "sphere", "radius_ft": 5 } },
        "save": { "ability": "dexterity", "success": "half", "damage": fire("2d6") },
    });
    let hold = json!({
        "kind": "saving_throw", "save": { "ability": "wisdom" },
        "effect": { "conditions": ["paralyzed"] },
    });
    let held = json!({ "kind": "timed", "value": 1, "unit": "minute", "concentration": true });
    let ward = json!({ "kind": "effect", "effect": {
        "duration": { "period": "turn_start", "remaining": 1 },
        "changes": [{ "path": "derived.armor_class", "mode": "add", "value": 40 }],
    } });
    let mend = json!({ "kind": "healing", "healing": { "base_dice": "1d4+2" } });
    json!([
        spell("bolt", 0, json!({}), bolt),
        spell("blast", 1, json!({}), blast),
        spell("hold", 1, json!({ "duration": held }), hold),
        spell(
            "ward",
            1,
            json!({ "casting_time": "1 reaction", "range": { "kind": "self" } }),
            ward
        ),
        spell("mend", 1, json!({}), mend),
        spell("wish", 0, json!({}), Value::Null),
    ])
}

/// What calls know each as, and the payload that creates it.
pub fn characters(lurker: &Lurker) -> [(&'static str, Value); 6] {
    let magic = json!({
        "content": { "spells": spells() },
        "spellcasting": {
            "attack_bonus_override": 20, "save_dc_override": 40,
            "spell_slots": { "1": { "value": 9, "max": 9 } },
        },
    });
    let mut lurks = sheet(20 + lurker.number, lurker.number, "15");
    lurks["combat"]["attacks_per_action"] = json!(2);
    lurks["abilities"] = json!({ "dexterity": { "score": lurker.number } });
    let new = |name, kind, sheet| json!({ "name": name, "character_type": kind, "sheet": sheet });
    [
        ("@Aria", new("Aria", "pc", merged(sheet(60, 12, "1d4"), magic))),
        ("@Bram", new("Bram", "pc", sheet(20, 16, "1d8+2"))),
        ("@Ogre", new("Ogre", "monster", sheet(90, 13, "1d6+4"))),
        ("@Imp", new("Imp", "monster", sheet(2, 11, "44"))),
        ("@Wolf", new("Wolf", "monster", sheet(30, 11, "1d6"))),
        ("@Lurker", new(lurker.name, "monster", lurks)),
    ]
}

/// Two pairs tie on initiative. The lurker goes last, and the wolf is not there.
pub fn start(lurker: &Lurker) -> Value {
    let entry =
        |id, (x, y), roll| json!({ "actor_id": id, "position": cell(x, y), "initiative": roll });
    let entries = json!([
        entry("@Aria", (1, 1), 15),
        entry("@Bram", (2, 3), 15),
        entry("@Ogre", (3, 3), 10),
        entry("@Imp", (6, 1), 10),
        merged(entry("@Lurker", lurker.at, -lurker.number), json!({ "hidden": true })),
    ]);
    json!({
        "name": "The Salt Stair", "positioning_mode": "grid",
        "participant_ids": each(&entries, "actor_id"), "participant_config": entries,
        "battle_map": {
            "width_cells": 16, "height_cells": 12,
            "blocked_cells": [cell(5, 5)], "difficult_cells": [cell(4, 5)],
        },
    })
}
