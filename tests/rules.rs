//! The rules of the game, played through the tools.

mod attacks;
mod between;
mod checks;
mod extremes;
mod guards;
mod harm;
mod moving;
mod reactions;
mod scene;
mod sheets;
mod spells;
mod turns;

use scene::*;
use serde::Serialize;

use crate::support::*;

const EDITIONS: [&str; 2] = ["2014", "2024"];

pub fn cell(x: impl Serialize, y: impl Serialize) -> Value {
    json!({ "x": x, "y": y })
}

fn weapon(id: &str, mechanics: Value) -> Value {
    json!({ "id": id, "kind": "weapon", "mechanics": mechanics })
}

fn armed(items: impl Into<Value>) -> Value {
    json!({ "inventory": { "items": items.into() } })
}

/// A sheet with a club that deals 5.
fn brute() -> Value {
    armed([weapon("club", json!({ "damage_formula": "5", "damage_type": "bludgeoning" }))])
}

fn spell(id: &str, level: i64, definition: Value, resolution: Value) -> Value {
    json!({ "id": id, "level": level, "definition": definition, "resolution": resolution })
}

/// Level 5, with +6 to hit, a save DC of 14, and nine slots of each level up to the third.
fn caster(spells: impl Into<Value>) -> Value {
    let slots = json!({ "value": 9, "max": 9 });
    json!({
        "progression": { "level": 5 },
        "abilities": { "wisdom": { "score": 16 } },
        "spellcasting": {
            "ability": "wisdom",
            "spell_slots": { "1": slots, "2": slots, "3": slots },
        },
        "content": { "spells": spells.into() },
    })
}

/// The values at these paths, which are parted by spaces. One that is missing is null.
fn values_at(value: &Value, paths: &str) -> Value {
    let at = |path| value.pointer(&format!("/{path}")).cloned().unwrap_or_default();
    paths.split(' ').map(at).collect()
}
