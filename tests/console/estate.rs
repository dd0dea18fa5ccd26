//! A tenant with something on every page of the console.

use crate::support::*;

/// It would break out of a text, an attribute, a title or a text area.
pub const MARKUP: &str = "\"onfocus='x'></title><img src=x onerror=alert(1)><script>";

pub struct Estate {
    pub gateway: Gateway,
    /// Its owner is an operator, and the DM of `table`.
    pub world: World,
    pub table: Table,
    pub person: Member,
    pub seat: Member,
    pub element: String,
    pub proposal: String,
    /// For a person to join.
    pub link: String,
    pub mock: Mock,
}

impl Estate {
    /// `tail` ends every name and text that anyone can choose.
    pub fn new(tail: &str) -> Self {
        let named = |name: &str| format!("{name}{tail}");
        let mock = Mock::new(Era::Modern);
        let config = format!("[limits]\nrequests_per_minute = 100000\n{}", mock.config("notes"));
        let gateway = Gateway::with(&config, &[("notes", NOTES_POLICY)]);
        let (world, home) = (World::new(&gateway), &gateway.home);
        home.run(&format!("account operator {}", world.account_id));
        home.run(&format!("account link {} {DM}", world.account_id));
        world.account.patch("", json!({ "name": named("Ada") })).ok();
        world.account.post("/tokens", json!({ "name": named("Laptop") })).ok();
        world.account.post("/worlds", json!({ "name": named("The Sunken Reach") })).ok();
        let about =
            json!({ "name": named("Tidewater"), "description": named("A coast of salt and ash.") });
        world.owner.api().patch("/world", about).ok();
        world.mint(json!({ "scope": "read", "name": named("For the table") }));
        let person = world.person(&gateway, "contributor");
        person.account.patch("", json!({ "name": named("Bo") })).ok();
        let seat = world.seat("contributor");
        world.account.post(&world.path("/seats"), json!({ "name": named("Archivist") })).ok();
        let terms =
            json!({ "reader": "person", "label": named("For Cy"), "inviter_name": named("Ada") });
        let link = text(&world.account.post(&world.path("/links"), terms).ok()["link"]);
        let (element, proposal) = write_lore(&world, &seat, &named);
        let table = start_a_fight(&gateway, &named);
        change_a_tool(&gateway, &mock, &named);
        let (key, revoked) = world.mint(json!({ "name": named("Old laptop") }));
        world.account.delete(&world.path(&format!("/keys/{key}"))).ok();
        revoked.peek().refused("revoked");
        gateway.record(|record| record["refusal"] == "key_revoked");
        Self { gateway, world, table, person, seat, element, proposal, link, mock }
    }

    /// Under the console's base.
    pub fn pages(&self) -> Vec<String> {
        [self.pages_of_the_world(), self.pages_of_the_operator()]
            .into_iter()
            .flatten()
            .chain(["", "/account", "/campaigns"].map(String::from))
            .chain([format!("/campaigns/{}", self.table.id)])
            .collect()
    }

    pub fn pages_of_the_world(&self) -> Vec<String> {
        let (element, as_person) =
            (format!("/elements/character/{}", self.element), format!("?as={}", self.person.id));
        let parts = ["/proposals", "/agents", "/members", "/keys", "/settings"];
        let all = ["", "?q=harbour", "?type=hidden", &as_person, &element].into_iter().chain(parts);
        all.map(|part| self.world.path(part)).collect()
    }

    pub fn pages_of_the_operator(&self) -> Vec<String> {
        let record = self
            .gateway
            .record(|record| record["character"].is_string() && record["host"] == "web");
        let record = format!("audit/{}", record["seq"]);
        let explained = "policy?service=dnd&phase=play&name=combat_start&roles=player";
        let all = [
            "audit",
            &record,
            explained,
            "policy?service=notes",
            "hosts",
            "keys",
            "upstreams",
            "accounts",
        ];
        all.map(|page| format!("/operator/{page}")).into()
    }
}

type Named<'a> = &'a dyn Fn(&str) -> String;

/// Returns a Character, and a seat's proposal to change it.
fn write_lore(world: &World, seat: &Member, named: Named) -> (String, String) {
    let make = |of, name, kind, description, more| {
        let element = json!({ "name": named(name), "supertype": named(kind), "description": named(description) });
        world.owner.create(of, merged(element, more))
    };
    let town = make("location", "Saltmarsh", "Town", "A harbour town, built on stilts.", json!({}));
    let pilot =
        make("character", "Brannoch", "Pilot", "Knows every bar in the estuary.", json!({}));
    let spy = make(
        "character",
        "The Grey Heron",
        "Spy",
        "Sells the tide tables.",
        json!({ "hidden": true }),
    );
    make("institution", "The Lantern Guild", "Guild", "Keeps the lights of the coast.", json!({}));
    let story = "Keeps the harbour ledger, and has never once been out to sea.";
    let more = json!({ "birthplace": town, "friends": [pilot], "rivals": [spy], "level": 3, "x_mood": named("wry") });
    let isa = make("character", "Isa Varrow", "Harbourmaster", story, more);
    let legend = json!({ "name": named("The Drowned Bell"), "description": named("It rings before a storm.") });
    seat.mcp.create("object", legend);
    let change = json!({
        "fields": {
            "description": named("Keeps the harbour ledger, and went to sea only on the night of the flood."),
            "friends": [pilot, seat.character], "level": 4,
        },
        "evidence": named("In the last session, Isa rowed out to the bell."),
    });
    let proposal = seat.mcp.api().post(&format!("/character/{isa}/proposals"), change);
    world.account.patch(&world.path(""), json!({ "agent_writes_proposed": true })).ok();
    seat.mcp.create(
        "event",
        json!({ "name": named("The Flood"), "description": named("The sea came in.") }),
    );
    (isa, text(&proposal.ok()["proposal"]["id"]))
}

fn start_a_fight(gateway: &Gateway, named: Named) -> Table {
    let mut table =
        Table { id: String::new(), host: gateway.host(), client: gateway.client("/dnd/mcp") };
    let new = json!({ "name": named("Salt and Ash"), "description": named("Smugglers at the ford."), "idempotency_key": "a" });
    table.id = text(&table.call(DM, "campaign_create", new).data()["id"]);
    let player = named(PLAYER);
    for who in [PLAYER, &player] {
        table.grant(DM, who, "player").ok();
    }
    let sheet = json!({ "combat": { "hp": { "value": 20, "max": 20 } } });
    let [isa, orc] = [("Isa", "pc", "A harbourmaster."), ("Orc", "monster", "It guards the ford.")].map(|(name, kind, summary)| {
        table.character(json!({ "name": named(name), "character_type": kind, "summary": named(summary), "sheet": sheet }))
    });
    table
        .grant_in(
            "actor",
            DM,
            &player,
            json!({ "actor_id": isa, "can_control": true, "can_view_private": true }),
        )
        .ok();
    table.set_phase(DM, "play").ok();
    for (summary, audience) in
        [("The party reached the ford at dusk.", "public"), ("The ferryman is a spy.", "dm")]
    {
        let event = json!({ "summary": named(summary), "audience_scope": audience });
        let add = json!({ "campaign_id": table.id, "action": "add", "payload": event, "idempotency_key": unique() });
        table.call(DM, "campaign_event", add).ok();
    }
    table
        .call_with(
            &player,
            "dnd_dice_roll",
            table.dice("1d20"),
            json!({ "acting_character_id": isa }),
        )
        .ok();
    let fight = json!({
        "name": named("At the ford"), "participant_ids": [isa, orc], "positioning_mode": "grid",
        "battle_map": { "width_cells": 10, "height_cells": 6 },
        "participant_config": [
            { "actor_id": isa, "initiative": 18, "position": { "x": 2, "y": 3 } },
            { "actor_id": orc, "initiative": 7, "position": { "x": 6, "y": 2 } },
        ],
    });
    table.call(DM, "combat_start", table.guarded("expected_revision", fight)).ok();
    table.set_phase(PLAYER, "lobby").message();
    table
}

fn change_a_tool(gateway: &Gateway, mock: &Mock, named: Named) {
    let run = |line: &str, last: String| {
        assert!(gateway.home.command(line).arg(last).output().unwrap().status.success())
    };
    run("key create --service notes --role reader --principal", named("user:cy"));
    run("host set web --issuer sagasmith-web --issuer", named("sagasmith-agent"));
    gateway.home.run("upstream pin notes");
    let changed =
        merged(tool("search"), json!({ "description": named("Searches notes and their files.") }));
    mock.offer([changed, tool("get_note"), tool("archive")]);
    let reader = gateway.acting("notes", "reader");
    eventually("the change is seen", || (!reader.call("search", json!({})).is_ok()).then_some(()));
    reader.call(&named("purge"), json!({})).message();
    let rule = format!("[[allow]]\nroles = ['editor']\ntools = [{}]\n", json!(named("export")));
    gateway.home.write("policies/default/notes.toml", NOTES_POLICY.to_owned() + &rule);
    gateway.logged("notes.toml is in force", 2);
}
