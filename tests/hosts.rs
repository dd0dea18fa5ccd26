//! The calls that SagaSmith Web's control plane makes, as it makes them, and what it reads of each.

mod turns;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use sha2::{Digest, Sha256};

use crate::{support::*, verdicts::stage::Stage};

/// One operation: a legacy session, with a v1 envelope on each call.
struct Session<'a> {
    table: &'a Table,
    client: Client,
    who: &'a str,
    epoch: Value,
}

impl<'a> Session<'a> {
    fn open(table: &'a Table, who: &'a str) -> Self {
        let mut session =
            Self { table, client: table.client.session(json!({})), who, epoch: json!(0) };
        session.expose(json!({ "action": "open" }));
        session
    }

    fn send(&self, tool: &str, arguments: Value) -> Reply {
        let epoch = json!({ "authorization_epoch": self.epoch });
        let envelope = self.table.host.v1(self.who, &self.table.id, epoch);
        self.client.delegate(
            tool,
            merged(json!({ "principal_id": self.who }), arguments),
            &envelope,
        )
    }

    fn expose(&mut self, arguments: Value) -> Value {
        let answer = self
            .send("exposure", merged(json!({ "campaign_id": self.table.id }), arguments))
            .data();
        self.epoch = answer["revision"].clone();
        answer
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Reply {
        let found = self.expose(json!({ "action": "search", "query": tool }));
        if !found["visible_tools"].as_array().unwrap().contains(&json!(tool)) {
            assert!(each(&found["matches"], "tool_id").contains(&tool.into()), "{found}");
            self.expose(json!({ "action": "set", "add_tool_ids": [tool] }));
        }
        assert!(self.client.listed("tools").contains(&tool.into()));
        self.send(tool, arguments)
    }

    fn view(&mut self, tool: &str, view: &str) -> Value {
        let mut arguments = json!({ "campaign_id": self.table.id });
        if matches!(tool, "campaign_query" | "character_query") {
            arguments = json!({ "payload": arguments });
        }
        self.call(tool, merged(arguments, json!({ "view": view }))).data()["result"].clone()
    }

    fn write(&mut self, tool: &str, arguments: Value) -> Value {
        let arguments = self.table.guarded("expected_revision", arguments);
        let answer = self.call(tool, arguments).data();
        assert_eq!(
            answer.get("result").unwrap_or(&answer)["campaign_revision"],
            self.table.revision()
        );
        answer
    }
}

#[test]
fn the_readiness_probe_finds_the_core_tools_without_an_envelope() {
    let gateway = Gateway::new();
    let listed = gateway.client("/dnd/mcp").session(json!({})).listed("tools");
    let core = "exposure server_capabilities storage_status campaign_query game_phase skill_query \
                resolution_presentation";
    assert!(core.split(' ').all(|name| listed.contains(&name.into())), "{listed:?}");
}

#[test]
fn the_panel_refreshes_for_a_dm_and_for_a_player_in_each_phase() {
    at_once(3, |place| {
        let phase = ["lobby", "play", "combat"][place];
        let stage = Stage::new(phase);
        for (who, known) in [(DM, "fallen foe hero sexton squire"), (PLAYER, "fallen hero squire")]
        {
            let mut panel = Session::open(&stage.table, who);
            let campaign = panel.view("campaign_query", "get");
            assert_eq!(campaign["effective_game_phase"], phase);
            assert_eq!(
                campaign["revision"].as_i64(),
                Some(stage.table.revision().as_i64().unwrap())
            );
            assert_eq!(campaign["state_redacted"] == true, who == PLAYER);
            assert_eq!(panel.view("campaign_query", "party")["inventory"]["wallet"]["gp"], 0);
            assert_eq!(each(&panel.view("character_query", "list"), "name").join(" "), known);
            assert_eq!(each(&panel.view("module_query", "list"), "title").len(), 2);
            assert_eq!(panel.view("module_query", "current")["title"], "Gate");
            if phase == "combat" {
                let fight = panel.view("combat_query", "status");
                assert_eq!(each(&fight["combatants"], "name"), ["hero", "squire", "foe", "fallen"]);
                assert_eq!(
                    json!([fight["active"], fight["round"], fight["turn_index"]]),
                    json!([true, 1, 0])
                );
                assert_eq!(fight.get("log").is_some(), who == DM);
            }
        }
    });
}

#[test]
fn the_panel_starts_shows_and_ends_a_fight_in_both_modes() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let isa = table.character(json!({ "name": "Isa" }));
    let wight = table.character(json!({ "name": "Wight", "character_type": "monster" }));
    let mut panel = Session::open(&table, DM);
    panel.write("game_phase", json!({ "action": "set", "tool_profile": "play" }));
    let by_word = json!({
        "positioning_mode": "agent", "participant_config": [{ "actor_id": wight, "hidden": true }],
        "battle_map": null, "battle_map_template_id": null, "battle_map_override_reason": null,
        "scene_id": null, "branch_id": null,
    });
    let on_a_grid = json!({
        "positioning_mode": "grid", "battle_map_override_reason": "",
        "battle_map": {
            "width_cells": 8, "height_cells": 8, "cell_ft": 5, "blocked_cells": [],
            "difficult_cells": null,
        },
        "participant_config": [
            { "actor_id": isa, "position": { "x": 0, "y": 0 }, "initiative": null },
            { "actor_id": wight, "position": { "x": 7, "y": 7 }, "hidden": true },
        ],
    });
    for start in [by_word, on_a_grid] {
        let start = merged(json!({ "participant_ids": [isa, wight], "name": "地窖" }), start);
        let started = panel.write("combat_start", start.clone());
        assert_eq!(started["tool_profile"], "combat");
        assert_eq!(started["combat"]["positioning_mode"], start["positioning_mode"]);
        assert_eq!(public_picture(&table, DM), public_picture(&table, PLAYER));

        // The panel's button always says `completed`.
        let outcome = json!({ "status": "completed", "summary": "战斗结束。" });
        let ended = panel.write("combat_end", json!({ "outcome": outcome }));
        assert_eq!(
            json!([ended["ended"], ended["tool_profile"], ended["outcome"]]),
            json!([true, "play", outcome])
        );
    }
}

/// Gives its checksum.
fn public_picture(table: &Table, who: &str) -> String {
    let payload = json!({ "audience_projection": "party_public" });
    let render = json!({ "campaign_id": table.id, "view": "render", "payload": payload });
    let reply = Session::open(table, who).call("combat_query", render);
    let (about, blocks) = (reply.data(), &reply.json["result"]["content"]);
    assert_eq!(each(blocks, "type"), ["text", "image"]);
    assert_eq!(
        json!([blocks[1]["mimeType"], about["mime_type"]]),
        json!(["image/png", "image/png"])
    );
    let png = BASE64.decode(text(&blocks[1]["data"])).unwrap();
    assert!(png.starts_with(b"\x89PNG\r\n\x1a\n"));
    assert_eq!(about["image_checksum"], const_hex::encode(Sha256::digest(png)));
    assert_eq!(about["audience_projection"], "party_public");
    assert!(text(&about["alt_text"]).contains("Isa") && !about.to_string().contains("Wight"));
    text(&about["image_checksum"])
}

/// With all that Web and the Agent insist on.
fn presentation(table: &Table, who: &str, id: &Value) -> Option<Value> {
    let arguments = json!({ "campaign_id": table.id, "resolution_id": id });
    let reply = Session::open(table, who).call("resolution_presentation", arguments);
    let mut shown = reply.is_ok().then(|| reply.data()["result"].clone())?;
    assert_eq!(
        json!([shown["schema"], shown["resolution_id"], shown["campaign_id"], shown["system_id"]]),
        json!(["sagasmith.resolution-presentation/v1", id, table.id, "dnd5e"])
    );
    assert_eq!(shown["actor_refs"], shown["audience"]["actor_refs"]);
    assert_eq!(shown["actor_refs"] != json!([]), shown["audience"]["scope"] == "actors");
    assert!(shown["outcome"].is_object() && shown["random_stream_receipt"].is_object(), "{shown}");
    shown.as_object_mut().unwrap().shift_remove("host_context_binding");
    Some(shown)
}

/// Web fetches a cited roll as each reader of the message, and fails the turn if any two differ.
#[test]
fn a_roll_is_presented_alike_to_all_who_may_see_it() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let save =
        json!({ "ability": "dexterity", "success": "half", "damage": { "base_dice": "1d4" } });
    let spark = json!({ "id": "spark", "resolution": { "kind": "saving_throw", "save": save } });
    let isa =
        table.character(json!({ "name": "Isa", "sheet": { "content": { "spells": [spark] } } }));
    let wight = table.character(json!({ "name": "Wight", "character_type": "monster" }));
    table.grant_in("actor", DM, PLAYER, json!({ "actor_id": isa, "can_control": true })).ok();
    table.grant(DM, "user:other", "player").ok();
    table.set_phase(DM, "play").ok();
    let write =
        |who, tool, arguments| table.call(who, tool, table.guarded("expected_revision", arguments));
    let first = json!([{ "actor_id": isa, "initiative": 99 }]);
    let start = json!({
        "participant_ids": [isa, wight], "positioning_mode": "agent", "participant_config": first,
    });
    write(DM, "combat_start", start).ok();

    let cast =
        json!({ "actor_id": isa, "spell_id": "spark", "declaration": { "target_id": wight } });
    for (rolled, scope) in [
        (table.roll(DM, "2d6"), "dm"),
        (table.roll(PLAYER, "2d6"), "principal"),
        (table.roll(PLAYER, "3"), "principal"),
        (write(PLAYER, "combat_cast_spell", cast), "actors"),
    ] {
        let id = &rolled.data()["resolution_id"];
        let [dm, player, other] =
            [DM, PLAYER, "user:other"].map(|who| presentation(&table, who, id));
        assert_eq!(dm.as_ref().unwrap()["audience"]["scope"], scope);
        assert_eq!((player, other), (dm.filter(|_| scope != "dm"), None));
    }
}
