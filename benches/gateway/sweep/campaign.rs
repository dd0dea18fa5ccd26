//! The stage of the verdict tests, in a campaign with a past, and a snapshot of it in each phase.

use rand::{SeedableRng, rngs::StdRng};

use super::{
    timings::Timings,
    verdicts::calls::{CALLS, Calls},
};
use crate::{
    support::*,
    worlds::{COMMON_WORD, prose},
};

// At a scale of one.
const EXTRAS: usize = 15;
const EXTRAS_IN_THE_FIGHT: usize = 8;
const MAP_SIDE: usize = 20;
const BOOK_PARTS: usize = 3;
const SCENES_PLAYED: usize = 10;
const OTHER_CAMPAIGNS: usize = 20;
const EVENTS: usize = 300;
const ROLLS: usize = 100;
const SNAPSHOTS: usize = 3;

const SECTIONS_IN_A_PART: usize = 30;
const WORDS_IN_A_SECTION: usize = 300;
pub const DRAFT_TOOLS: [&str; 2] = ["module_draft", "rulebook_draft"];

pub struct Campaign {
    pub table: Table,
    scale: usize,
    /// As in `calls.toml`, with a larger fight and searches that find much.
    pub calls: Value,
    /// What `$name` stands for in a call.
    pub names: Value,
    /// By phase.
    pub snapshots: [Value; 3],
}

impl Campaign {
    /// It is left in the middle of its fight.
    pub fn new(gateway: &Gateway, scale: usize) -> Self {
        let table = Table::new(gateway);
        let calls = CALLS.clone();
        let names = json!({ "campaign": table.id, "other_phase": "play", "head": "" });
        let mut campaign = Self { table, scale, calls, names, snapshots: <_>::default() };
        campaign.calls["rule_search"]["query"] = COMMON_WORD.into();
        campaign.calls["skill_query.search"]["query"] = COMMON_WORD.into();
        // The calls name the second snapshot, whose recap is all that happened since the first.
        campaign.save();
        campaign.seat_everyone();
        campaign.live();
        let lobby = (0..SNAPSHOTS * scale).map(|_| campaign.save()).last().unwrap();
        campaign.table.set_phase(DM, "play").ok();
        let play = campaign.save();
        campaign.run("combat_start");
        // A restore rewinds the dice. Some calls need an attack that hits, and can be parried.
        let combat = loop {
            let snapshot = campaign.save();
            let die = campaign.table.roll(DM, "1d20").data()["total"].as_u64().unwrap();
            if (2..20).contains(&die) {
                break snapshot;
            }
        };
        campaign.snapshots = [lobby, play, combat];
        campaign
    }

    fn save(&mut self) -> Value {
        let snapshot = self.run("snapshot_create");
        self.names["head"] = snapshot["id"].clone();
        snapshot
    }

    /// Each extra is a copy of the hero, with a player of its own.
    fn seat_everyone(&mut self) {
        let cast: Value =
            toml::from_str(include_str!("../../../tests/verdicts/cast.toml")).unwrap();
        let Self { table, names, calls, scale, .. } = self;
        let hand = |player: &str, actor: &Value| {
            let all = json!({ "actor_id": actor, "can_control": true, "can_view_private": true });
            table.grant_in("actor", DM, player, all).ok();
        };
        for (name, character) in cast.as_object().unwrap() {
            names[name] =
                table.character(merged(json!({ "name": name }), character.clone())).into();
        }
        hand(PLAYER, &names["hero"]);
        let extras = at_once(EXTRAS, |_| {
            Vec::from_iter((0..*scale).map(|_| {
                let hero = merged(json!({ "name": unique() }), cast["hero"].clone());
                let (extra, player) = (table.character(hero).into(), format!("user:{}", unique()));
                table.grant(DM, &player, "player").ok();
                hand(&player, &extra);
                extra
            }))
        });

        let (fight, side) = (&mut calls["combat_start"], MAP_SIDE * *scale);
        let mut places = fight["participant_config"].as_array().unwrap().clone();
        for (number, extra) in extras.concat()[..EXTRAS_IN_THE_FIGHT * *scale].iter().enumerate() {
            let position = json!({ "x": number % 10, "y": 8 + number / 10 });
            places.push(json!({ "actor_id": extra, "position": position }));
        }
        for (number, place) in places.iter_mut().enumerate() {
            place["initiative"] = (200 - number).into();
        }
        let walls = Vec::from_iter((0..side).map(|y| json!({ "x": side - 1, "y": y })));
        fight["battle_map"] =
            json!({ "width_cells": side, "height_cells": side, "blocked_cells": walls });
        fight["participant_ids"] = places.iter().map(|place| place["actor_id"].clone()).collect();
        fight["participant_config"] = places.into();
    }

    fn live(&mut self) {
        for tool in DRAFT_TOOLS {
            self.write_a_book(tool, 0, &mut Timings::default());
        }
        let scenes = self.run("module_query.index")["result"].clone();
        for scene in scenes.as_array().unwrap().iter().take(SCENES_PLAYED * self.scale) {
            self.names["scene"] = scene["scene_id"].clone();
            self.run("module_set_progress at first");
        }
        for (call, times) in [("campaign_create", OTHER_CAMPAIGNS), ("campaign_event.add", EVENTS)]
        {
            at_once(self.scale, |_| (0..times).for_each(|_| drop(self.run(call))));
        }
        (0..ROLLS * self.scale).for_each(|_| drop(self.run("dnd_dice_roll")));
        self.run("character_state_change.damage the fallen");
        self.names["roll"] =
            self.run("character_action.cast_spell")["result"]["resolution_id"].clone();
    }

    /// Drafts an edition of the campaign's long module or rulebook, and puts it in use.
    pub fn write_a_book(&self, tool: &str, edition: usize, timings: &mut Timings) {
        let random = &mut StdRng::seed_from_u64(edition as u64);
        let mut parts = (0..BOOK_PARTS * self.scale).map(|part| {
            let section = |it| format!("## Room {it}\n{}\n\n", prose(random, WORDS_IN_A_SECTION));
            format!("# Part {part}\n{}", String::from_iter((0..SECTIONS_IN_A_PART).map(section)))
        });
        let mut step = |action: &str, arguments: Value| {
            let call = format!("{tool}.{action} (a long book)");
            self.time(DM, &call, self.completed(&call, arguments), timings)["result"].take()
        };
        let first = json!({ "name": tool, "content": parts.next() });
        let mut draft = step("start", json!({ "payload": first }));
        let job = json!({ "job_id": draft["job_id"] });
        let change = |draft: &Value, payload| {
            let payload = merged(job.clone(), payload);
            json!({ "expected_revision": draft["job"]["revision"], "payload": payload })
        };
        for part in parts {
            draft = step("edit", change(&draft, json!({ "operation": "append", "content": part })));
        }
        step("get", json!({ "payload": job }));
        step(
            "evidence",
            json!({ "payload": merged(job.clone(), json!({ "query": COMMON_WORD })) }),
        );
        step("finalize", change(&draft, json!({})));
    }
}
