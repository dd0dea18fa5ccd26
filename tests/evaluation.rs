//! Ten questions about six campaigns and 30 actors, answered by reading alone.

use crate::{support::*, verdicts::stored::Stored};

const CAMPAIGNS: [&str; 6] = ["Amber", "Brine", "Cinder", "Dusk", "Ember", "Fen"];
const CAST: [(&str, &str); 5] =
    [("Ash", "pc"), ("Birch", "pc"), ("Cedar", "pc"), ("Dogwood", "npc"), ("Elm", "monster")];

/// Actor `n`, from 0 to 29, has level `n % 7 + 1` and `11n % 30 + 1` hit points of 30.
/// Campaign `c`, from 0 to 5, has `c + 2` events and `10c` gold, and is of 2014 if `c` is odd.
fn make(gateway: &Gateway, c: usize) {
    let mut table =
        Table { id: String::new(), host: gateway.host(), client: gateway.client("/dnd/mcp") };
    let edition = ["2024", "2014"][c % 2];
    let new = json!({ "name": CAMPAIGNS[c], "edition": edition, "idempotency_key": unique() });
    table.id = text(&table.call(DM, "campaign_create", new).data()["id"]);
    let actor = |(n, (name, kind)): (usize, (&str, &str))| {
        let sheet = json!({
            "progression": { "level": n % 7 + 1 },
            "combat": { "hp": { "value": 11 * n % 30 + 1, "max": 30 } },
        });
        let name = format!("{name} of {}", CAMPAIGNS[c]);
        table.character(json!({ "name": name, "character_type": kind, "sheet": sheet }))
    };
    let actors = Vec::from_iter((5 * c..).zip(CAST).map(actor));
    for day in 1..=c + 2 {
        let what = if day % 3 == 0 { "a storm" } else { "calm" };
        let payload = json!({ "summary": format!("Day {day}: {what}.") });
        let add = json!({
            "campaign_id": table.id, "action": "add", "payload": payload,
            "idempotency_key": unique(),
        });
        table.call(DM, "campaign_event", add).ok();
    }
    let write = |tool, arguments| {
        table.call(DM, tool, table.guarded("expected_revision", arguments)).data()
    };
    write(
        "campaign_change",
        json!({ "action": "loot_acquire", "payload": { "coins": { "gp": 10 * c } } }),
    );
    if c >= 2 {
        table.grant(DM, PLAYER, "player").ok();
    }
    if c >= 3 {
        table.set_phase(DM, "play").ok();
    }
    if c == 4 {
        let entry = |(id, initiative)| json!({ "actor_id": id, "initiative": initiative });
        let config = Vec::from_iter(actors.iter().zip([3, 17, 9, 21, 12]).map(entry));
        let start = json!({
            "participant_ids": actors, "positioning_mode": "agent", "participant_config": config,
        });
        write("combat_start", start);
        write("combat_end_turn", json!({ "actor_id": actors[3] }));
    }
}

/// It starts with a key, and no id.
struct Reader(Client);

impl Reader {
    fn get(&self, tool: &str, arguments: Value) -> Value {
        self.0.call(tool, arguments).data()["result"].clone()
    }

    /// Two at a time.
    fn all(&self, tool: &str, arguments: Value) -> Vec<Value> {
        let (mut arguments, mut items) = (merged(arguments, json!({ "limit": 2 })), Vec::new());
        loop {
            let page = self.0.call(tool, arguments.clone()).data();
            let found = page["result"].as_array().unwrap();
            assert!(found.len() <= 2);
            items.extend_from_slice(found);
            if page["next_cursor"].is_null() {
                return items;
            }
            arguments["cursor"] = page["next_cursor"].clone();
        }
    }

    fn campaigns(&self) -> Vec<Value> {
        self.all("campaign_query", json!({}))
    }

    fn actors(&self) -> Vec<Value> {
        let of = |campaign: Value| self.all("character_query", about("list", &campaign));
        self.campaigns().into_iter().flat_map(of).collect()
    }
}

fn about(view: &str, campaign: &Value) -> Value {
    json!({ "view": view, "payload": { "campaign_id": campaign["id"] } })
}

fn names<'a>(items: impl IntoIterator<Item = &'a Value>) -> String {
    Vec::from_iter(items.into_iter().map(|item| text(&item["name"]))).join(", ")
}

fn number(item: &Value, pointer: &str) -> i64 {
    item.pointer(pointer).unwrap().as_i64().unwrap()
}

#[test]
fn ten_questions_are_answered_through_pages_of_public_tools_and_nothing_changes() {
    let gateway = Gateway::new();
    (0..6).for_each(|campaign| make(&gateway, campaign));
    let reader = |who| Reader(gateway.client("/dnd/mcp").key(&gateway.service_key("dnd", who)));
    let (dm, player, mut stored) = (reader(DM), reader(PLAYER), Stored::of(&gateway.home));
    let before = stored.now();

    let (campaigns, cards) = (dm.campaigns(), dm.actors());
    let whole = |card: &Value| {
        dm.get(
            "character_query",
            json!({ "view": "get", "payload": { "character_id": card["id"] } }),
        )
    };
    let actors = Vec::from_iter(cards.iter().map(whole));
    let in_phase = |phase| campaigns.iter().filter(move |it| it["effective_game_phase"] == phase);
    let events = |campaign: &Value, query: &str| {
        dm.all(
            "campaign_event",
            json!({ "campaign_id": campaign["id"], "action": "list", "query": query }),
        )
    };

    // 1. Which campaigns are there, oldest first, and with how many actors?
    assert_eq!((names(&campaigns), cards.len()), (CAMPAIGNS.join(", "), 30));
    // 2. Which are in play, with no fight under way?
    assert_eq!(names(in_phase("play")), "Dusk, Fen");
    // 3. Who is nearest to death, and who is unhurt? 11n % 30 is 0 for n = 0, and 29 for n = 19.
    let health = |actor: &&Value| number(actor, "/sheet/combat/hp/value");
    let ends = [actors.iter().min_by_key(health), actors.iter().max_by_key(health)];
    assert_eq!(names(ends.into_iter().flatten()), "Ash of Amber, Elm of Dusk");
    // 4. Which player characters have a proficiency bonus of 3, and play by the rules of 2014?
    let fits = |it: &&Value| {
        it["character_type"] == "pc"
            && it["derived"]["proficiency_bonus"] == 3
            && it["sheet"]["edition"] == "2014"
    };
    assert_eq!(
        names(actors.iter().filter(fits)),
        "Ash of Brine, Birch of Brine, Ash of Fen, Birch of Fen, Cedar of Fen"
    );
    // 5. How many hit points have the monsters between them? They are actors 4, 9 and so on.
    let monsters = actors.iter().filter(|it| it["character_type"] == "monster");
    assert_eq!(monsters.map(|it| health(&it)).sum::<i64>(), 15 + 10 + 5 + 30 + 25 + 20);
    // 6. How much gold have the parties between them?
    let gold = |it| number(&dm.get("campaign_query", about("party", it)), "/inventory/wallet/gp");
    assert_eq!(campaigns.iter().map(gold).sum::<i64>(), 150);
    // 7. How many storms has each campaign logged? A log is closed during a fight.
    let calm = || in_phase("lobby").chain(in_phase("play"));
    assert_eq!(Vec::from_iter(calm().map(|it| events(it, "STORM").len())), [0, 1, 1, 1, 2]);
    // 8. How did the longest of those logs begin?
    let longest = calm().map(|it| events(it, "")).max_by_key(Vec::len).unwrap();
    let first = longest.iter().min_by_key(|event| number(event, "/sequence")).unwrap();
    assert_eq!(json!([longest.len(), first["summary"]]), json!([7, "Day 1: calm."]));
    // 9. Whose turn is it in the one fight, and who is next?
    let fight =
        dm.get("combat_query", json!({ "campaign_id": in_phase("combat").next().unwrap()["id"] }));
    let order = &fight["combatants"].as_array().unwrap()[number(&fight, "/turn_index") as usize..];
    assert_eq!(names(&order[..2]), "Birch of Ember, Elm of Ember");
    // 10. Which campaigns is the player in, and how many of their actors does the player know of?
    assert_eq!(
        (&*names(&player.campaigns()), player.actors().len()),
        ("Cinder, Dusk, Ember, Fen", 12)
    );

    assert_eq!(stored.now(), before);
}
