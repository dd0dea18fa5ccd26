//! What a table's calls cost as its campaign ages, and as its fight grows.

use std::time::Instant;

use crate::{paths::LIMITS, support::*};

const ROLLS: [u64; 2] = [100, 100_000];
/// Combatants, and the side of their map.
const FIGHTS: [(usize, usize); 2] = [(8, 12), (100, 200)];

/// A tool, its arguments, and text that its answer must hold.
type Call = (&'static str, Value, &'static str);
type Make = fn(&Served) -> Call;

/// Each with how often it is timed.
const OF_PLAY: [(&str, usize, Make); 2] = [("Read", 1000, read), ("Roll", 200, roll)];
const OF_A_FIGHT: [(&str, usize, Make); 3] =
    [("Status", 200, status), ("Attack", 200, attack), ("Render", 20, render)];

struct Served {
    table: Table,
    revision: u64,
    fighters: Vec<String>,
    _gateway: Gateway,
}

pub fn run() {
    println!("| Call | {} rolls: ms | {} rolls: ms | Ratio |", ROLLS[0], ROLLS[1]);
    println!("| --- | ---: | ---: | ---: |");
    let mut by_age = ROLLS.map(Served::after);
    compare(&mut by_age, &OF_PLAY);
    by_age.iter_mut().for_each(|served| served.fight(FIGHTS[0]));
    compare(&mut by_age, &OF_A_FIGHT);

    println!("\n| Call | {} fight: ms | {} fight: ms | Ratio |", FIGHTS[0].0, FIGHTS[1].0);
    println!("| --- | ---: | ---: | ---: |");
    let mut by_size = FIGHTS.map(|size| {
        let mut served = Served::after(0);
        served.fight(size);
        served
    });
    compare(&mut by_size, &[&OF_PLAY[..1], &OF_A_FIGHT].concat());
}

/// The two take turns, so that a slow spell of the machine falls on both.
fn compare(pair: &mut [Served; 2], cases: &[(&str, usize, Make)]) {
    for &(name, calls, make) in cases {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..calls {
            pair.iter_mut().zip(&mut times).for_each(|(it, times)| times.push(it.timed(make)));
        }
        let [first, second] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        });
        println!("| {name} | {first:.2} | {second:.2} | {:.2} |", second / first);
    }
}

impl Served {
    fn after(rolls: u64) -> Self {
        let gateway = Gateway::on(Home::with_config(LIMITS));
        let table = Table::new(&gateway);
        let keyed = table.client.key(&gateway.service_key("dnd", PLAYER));
        let mut served = Self { table, revision: 2, fighters: Vec::new(), _gateway: gateway };
        for _ in 0..rolls {
            let (tool, arguments, _) = roll(&served);
            keyed.call(tool, arguments).ok();
            served.revision += 1;
        }
        served
    }

    /// The player's character acts first, and has the attacks and its enemy the hit points to last.
    fn fight(&mut self, (combatants, side): (usize, usize)) {
        let table = &self.table;
        let sword = json!({ "damage_formula": "1d8", "damage_type": "slashing" });
        let sheet = json!({
            "combat": { "hp": { "value": 9999, "max": 9999 }, "attacks_per_action": 20 },
            "inventory": { "items": [{ "id": "sword", "kind": "weapon", "mechanics": sword }] },
            "content": { "activities": [{
                "id": "surge", "activation": { "type": "special" },
                "resolution": { "extra_actions": 3 },
            }] },
        });
        let make = |number: usize| {
            let kind = if number.is_multiple_of(2) { "pc" } else { "monster" };
            let name = format!("Fighter {number}");
            table.character(json!({ "name": name, "character_type": kind, "sheet": sheet }))
        };
        let ids = Vec::from_iter((0..combatants).map(make));
        let own = json!({ "actor_id": ids[0], "can_control": true, "can_view_private": true });
        table.grant_in("actor", DM, PLAYER, own).ok();
        table.set_phase(DM, "play").ok();
        let place = |(number, id): (usize, &String)| {
            let position = json!({ "x": number % 10, "y": number / 10 });
            json!({ "actor_id": id, "position": position, "initiative": 200 - number })
        };
        let walls = Vec::from_iter((0..side).map(|y| json!({ "x": side - 1, "y": y })));
        let start = json!({
            "participant_ids": ids, "positioning_mode": "grid",
            "participant_config": Vec::from_iter(ids.iter().enumerate().map(place)),
            "battle_map": {
                "width_cells": side, "height_cells": side, "blocked_cells": walls,
                "terrain_public": true,
            },
        });
        table.call(DM, "combat_start", table.guarded("expected_revision", start)).ok();
        for _ in 0..4 {
            let surge = json!({ "actor_id": ids[0], "activity_id": "surge" });
            table
                .call(PLAYER, "combat_use_activity", table.guarded("expected_revision", surge))
                .ok();
        }
        (self.revision, self.fighters) = (table.revision().as_u64().unwrap(), ids);
    }

    /// In milliseconds, from sending the request to having the last byte of its answer.
    fn timed(&mut self, make: Make) -> f64 {
        let (Table { id, host, client }, (tool, arguments, expected)) = (&self.table, make(self));
        let writes = arguments.get("idempotency_key").is_some();
        let envelope = host.v2(PLAYER, id, tool, json!({ "base_revision": self.revision }));
        let meta = json!({ "sagasmith_auth_context": envelope });
        let params = json!({ "name": tool, "arguments": arguments, "_meta": meta });
        let (client, message) = client.prepare("tools/call", params);
        let (body, start) = (message.to_string(), Instant::now());
        let answer = client.open("POST", "", body).body_mut().read_to_string().unwrap();
        let time = start.elapsed();
        assert!(answer.contains(expected), "expected {expected}, got {answer:.500}");
        self.revision += u64::from(writes);
        time.as_secs_f64() * 1e3
    }
}

fn read(served: &Served) -> Call {
    ("campaign_query", served.table.query(), "effective_game_phase")
}

fn roll(Served { table, revision, .. }: &Served) -> Call {
    let arguments = json!({
        "campaign_id": table.id, "expression": "2d6+3", "idempotency_key": unique(),
        "expected_campaign_revision": revision,
    });
    ("dnd_dice_roll", arguments, "resolution_id")
}

fn status(served: &Served) -> Call {
    ("combat_query", json!({ "campaign_id": served.table.id }), "live_encounter")
}

fn attack(Served { table, revision, fighters, .. }: &Served) -> Call {
    let arguments = json!({
        "campaign_id": table.id, "actor_id": fighters[0], "target_id": fighters[1],
        "expected_revision": revision, "idempotency_key": unique(),
    });
    ("combat_resolve_attack", arguments, "attacker_id")
}

fn render(served: &Served) -> Call {
    let payload = json!({ "audience_projection": "party_public" });
    let arguments = json!({ "campaign_id": served.table.id, "view": "render", "payload": payload });
    ("combat_query", arguments, "image/png")
}
