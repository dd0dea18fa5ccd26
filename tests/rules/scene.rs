//! A campaign in play whose dice can be foreseen. In arguments, `@isa` stands for Isa's id.

use std::{cell::Cell, collections::BTreeMap};

use sha2::{Digest, Sha256};

use super::*;

const MONSTERS: [&str; 3] = ["ogre", "orc", "imp"];

pub struct Scene {
    pub table: Table,
    pub ids: BTreeMap<String, String>,
    pub revision: Cell<i64>,
}

pub trait Answered {
    /// The answer, out of its facade if it has one.
    fn body(&self) -> Value;

    #[track_caller]
    fn told(&self) -> Value {
        self.body()["result"].clone()
    }
}

impl Answered for Reply {
    #[track_caller]
    fn body(&self) -> Value {
        let data = self.data();
        if data["action"].is_string() { data["result"].clone() } else { data }
    }
}

/// What the stream of `seed-1` shows at a position.
fn face(position: i64, sides: u32) -> u32 {
    let seed = "0eb026731d9ea3f870511f8c18daeb814eaa2c9e276082b204f2a962212fb5bd";
    let digest = Sha256::digest(format!("sha256-counter-v1\0{seed}\0{position}"));
    digest.iter().fold(0, |rest, byte| (rest * 256 + u32::from(*byte)) % sides) + 1
}

impl Scene {
    /// Sheets by name, with 50 hit points unless they say otherwise. The player controls the first.
    #[track_caller]
    pub fn new(gateway: &Gateway, edition: &str, cast: Value) -> Self {
        let (host, client) = (gateway.host(), gateway.client("/dnd/mcp"));
        let mut table = Table { id: String::new(), host, client };
        let new = json!({
            "name": "Rules", "edition": edition, "random_seed": "seed-1",
            "idempotency_key": unique(),
        });
        table.id = text(&table.call(DM, "campaign_create", new).data()["id"]);
        table.grant(DM, PLAYER, "player").ok();
        let mut ids = BTreeMap::new();
        for (name, mut sheet) in cast.as_object().unwrap().clone() {
            if sheet["combat"]["hp"].is_null() {
                sheet["combat"]["hp"] = json!({ "value": 50, "max": 50 });
            }
            let kind = if MONSTERS.contains(&&*name) { "monster" } else { "pc" };
            let id =
                table.character(json!({ "name": name, "character_type": kind, "sheet": sheet }));
            if ids.is_empty() {
                let grant = json!({ "actor_id": id, "can_control": true });
                table.grant_in("actor", DM, PLAYER, grant).ok();
            }
            ids.insert(name, id);
        }
        table.set_phase(DM, "play").ok();
        Self { table, ids, revision: 3.into() }
    }

    pub fn send(&self, who: &str, tool: &str, arguments: Value) -> Reply {
        let named = |all: String, (name, id): (&String, &String)| {
            all.replace(&format!("\"@{name}\""), &format!("\"{id}\""))
        };
        let arguments = self.ids.iter().fold(arguments.to_string(), named);
        let reply = self.table.call(who, tool, arguments.parse().unwrap());
        if let Some(revision) = reply.is_ok().then(|| reply.body()["campaign_revision"].as_i64()) {
            self.revision.set(revision.unwrap_or(self.revision.get()));
        }
        reply
    }

    pub fn write(&self, who: &str, tool: &str, arguments: Value) -> Reply {
        let is_dice = tool.starts_with("dnd_");
        let guard = if is_dice { "expected_campaign_revision" } else { "expected_revision" };
        let guards = json!({
            "campaign_id": self.table.id, guard: self.revision.get(), "idempotency_key": unique(),
        });
        self.send(who, tool, merged(guards, arguments))
    }

    pub fn dm(&self, tool: &str, arguments: Value) -> Reply {
        self.write(DM, tool, arguments)
    }

    /// Rolls dice away until the next ones, by their sides, will show these faces.
    pub fn rig_dice(&self, wanted: &[(u32, u32)]) -> &Self {
        let burn = |expression| self.dm("dnd_dice_roll", json!({ "expression": expression }));
        let now = burn("d2".to_owned()).data()["random_stream_receipt"]["position_after"].as_i64();
        let fits = |from| (from..).zip(wanted).all(|(at, (sides, is))| face(at, *sides) == *is);
        let gap = (0..).find(|gap| fits(now.unwrap() + gap + 1)).unwrap();
        burn(format!("{}{}d2", "100d2+".repeat(gap as usize / 100), gap % 100 + 1)).ok();
        self
    }

    pub fn rig(&self, d20: u32) -> &Self {
        self.rig_dice(&[(20, d20)])
    }

    /// Entries by name, in the order of their turns. `[x, y]` is short for a position.
    pub fn try_fight(&self, entries: Value, more: Value) -> Reply {
        let entry = |(place, (name, entry)): (usize, (&String, &Value))| {
            let usual = json!({ "actor_id": format!("@{name}"), "initiative": 100 - place });
            match entry.as_array() {
                Some(at) => merged(usual, json!({ "position": { "x": at[0], "y": at[1] } })),
                None => merged(usual, entry.clone()),
            }
        };
        let config = Value::from_iter(entries.as_object().unwrap().iter().enumerate().map(entry));
        let start = json!({
            "participant_ids": each(&config, "actor_id"),
            "positioning_mode": if config[0]["position"].is_null() { "agent" } else { "grid" },
            "participant_config": config,
        });
        self.dm("combat_start", merged(start, more))
    }

    #[track_caller]
    pub fn fight(self, entries: Value) -> Self {
        self.try_fight(entries, json!({})).ok();
        self
    }

    pub fn by(&self, name: &str, tool: &str, arguments: Value) -> Reply {
        self.dm(tool, merged(json!({ "actor_id": format!("@{name}") }), arguments))
    }

    pub fn attack(&self, name: &str, target: &str, action: Value) -> Reply {
        let attack = json!({ "target_id": format!("@{target}"), "action": action });
        self.by(name, "combat_resolve_attack", attack)
    }

    pub fn odds(&self, name: &str, target: &str, action: Value) -> Reply {
        let attack = json!({
            "campaign_id": self.table.id, "actor_id": format!("@{name}"),
            "target_id": format!("@{target}"), "action": action,
        });
        self.send(DM, "combat_preflight_attack", attack)
    }

    #[track_caller]
    pub fn mode(&self, name: &str, target: &str) -> Value {
        self.odds(name, target, json!({})).data()["roll_mode"].clone()
    }

    pub fn cast(&self, name: &str, spell: &str, declaration: Value) -> Reply {
        self.by(name, "combat_cast_spell", json!({ "spell_id": spell, "declaration": declaration }))
    }

    pub fn act(&self, name: &str, action: &str, more: Value) -> Reply {
        self.by(name, "combat_common_action", merged(json!({ "action": action }), more))
    }

    pub fn go(&self, name: &str, payload: Value) -> Reply {
        self.by(name, "combat_movement", json!({ "action": "move", "payload": payload }))
    }

    pub fn walk(&self, name: &str, x: i64, y: i64) -> Reply {
        self.go(name, json!({ "destination": cell(x, y) }))
    }

    pub fn choice(&self, name: &str, action: &str, payload: Value) -> Reply {
        self.by(name, "combat_choice", json!({ "action": action, "payload": payload }))
    }

    /// A DM's word about one combatant.
    #[track_caller]
    pub fn rule(&self, name: &str, ruling: Value) -> Value {
        let ruling = merged(json!({ "summary": "So it is." }), ruling);
        self.choice(name, "execute_plan", json!({ "ruling": ruling })).body()
    }

    pub fn patch(&self, key: &str, value: Value) -> Reply {
        self.dm("combat_map_patch", json!({ "patches": [{ "key": key, "value": value }] }))
    }

    /// Ends the turns of these, and gives the last answer.
    #[track_caller]
    pub fn pass(&self, names: &str) -> Value {
        let end = |name| self.by(name, "combat_end_turn", json!({})).data();
        Vec::from_iter(names.split(' ').map(end)).pop().unwrap()
    }

    /// For a tool that is addressed to a character.
    pub fn address(&self, who: &str, tool: &str, name: &str, call: (&str, Value)) -> Reply {
        let arguments = json!({
            "character_id": self.ids[name], "action": call.0, "payload": call.1,
            "expected_revision": self.card(name)["revision"], "idempotency_key": unique(),
        });
        self.send(who, tool, arguments)
    }

    pub fn change(&self, name: &str, action: &str, payload: Value) -> Reply {
        self.address(DM, "character_state_change", name, (action, payload))
    }

    pub fn campaign(&self, action: &str, payload: Value) -> Reply {
        self.dm("campaign_change", json!({ "action": action, "payload": payload }))
    }

    pub fn card(&self, name: &str) -> Value {
        self.table.card(DM, &self.ids[name]).body()
    }

    pub fn sheet(&self, name: &str, paths: &str) -> Value {
        values_at(&self.card(name)["sheet"], paths)
    }

    pub fn hp(&self, name: &str) -> Value {
        self.card(name)["sheet"]["combat"]["hp"]["value"].clone()
    }

    pub fn conditions(&self, name: &str) -> Value {
        self.card(name)["derived"]["conditions"].clone()
    }

    pub fn query(&self, arguments: Value) -> Value {
        let arguments = merged(json!({ "campaign_id": self.table.id }), arguments);
        self.send(DM, "combat_query", arguments).body()
    }

    pub fn status(&self) -> Value {
        self.query(json!({}))
    }

    pub fn combatant(&self, name: &str, paths: &str) -> Value {
        let all = self.status()["combatants"].clone();
        values_at(all.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap(), paths)
    }

    /// The id of the first pending choice, or null.
    pub fn waiting(&self) -> Value {
        self.status()["pending"][0]["id"].clone()
    }

    pub fn answer(&self, name: &str, selection: &str) -> Reply {
        let payload = json!({ "choice_id": self.waiting(), "selection": { "id": selection } });
        self.choice(name, "resolve", payload)
    }
}
