//! Rulebooks that a DM imported, and searching them.

use crate::{
    modules::drafting::{self, Draft},
    support::*,
};

const RULES: &str = "\
# Brawling

## Shoving

A shove is not a grapple. A grapple needs a hand, and a grapple can be broken, as any grapple can.

## Escaping a Grapple

Wriggle free with an action, unless stunned. The cafe\u{301} is a क्षेत्र.

## Grappling

Seize a foe with one free hand.

# Travel

## Tides

Discover the hour of the tide from any gull. Über Wasser ist die STRASSE frei.

## 擒抱

用一只空手抓住敌人。

## 推撞

推撞不是擒抱，也不需要空手。
";

fn rulebook<'a>(table: &'a Table, name: &str, more: Value) -> Draft<'a> {
    Draft::start(table, "rulebook_draft", merged(json!({ "name": name, "content": RULES }), more))
}

fn search(table: &Table, who: &str, query: &str, more: Value) -> Reply {
    table.call(who, "rule_search", merged(json!({ "campaign_id": table.id, "query": query }), more))
}

#[track_caller]
fn titles(table: &Table, query: &str) -> Vec<String> {
    each(&search(table, DM, query, json!({})).data()["result"], "title")
}

#[test]
fn a_search_puts_titles_first_in_any_script() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    let mut book = rulebook(&table, "House", json!({}));
    assert!(titles(&table, "grapple").is_empty());
    book.finalize().ok();
    for (query, found) in [
        ("GRAPPLED", &["Grappling", "Escaping a Grapple", "Shoving"][..]),
        ("how do I escape grapples?", &["Escaping a Grapple", "Grappling", "Shoving"]),
        ("über straße", &["Tides"]),
        ("stun", &["Escaping a Grapple"]),
        ("Café", &["Escaping a Grapple"]),
        ("पुत्र", &[]),
        ("cover", &[]),
        ("擒抱", &["擒抱", "推撞"]),
        ("怎样抓住敌人", &["擒抱"]),
        ("撞", &["推撞"]),
    ] {
        assert_eq!(titles(&table, query), found, "{query}");
    }
    assert_eq!(titles(&table, "free hand")[0], "Grappling");
    assert_eq!(titles(&table, "travel").len(), 3);
    let hit = &search(&table, DM, "tide", json!({})).data()["result"][0];
    assert_eq!(
        json!([hit["heading_path"], hit["source_id"], hit["metadata"]["edition"]]),
        json!([["Travel", "Tides"], book.answer["job"]["source_id"], "2024"])
    );
    search(&table, DM, "?!", json!({})).refused("one word");
    assert!(titles(&other, "grapple").is_empty());

    let mut second = rulebook(&table, "House", json!({ "content": "# Holds\nNo grapples." }));
    second.finalize().ok();
    assert_eq!(titles(&table, "grapple"), ["Holds"]);
    second.edit("remove", json!({})).ok();
    assert!(titles(&table, "grapple").is_empty());
    rulebook(&table, "Bare", json!({ "content": "# Only a heading" }))
        .finalize()
        .refused("no text");
}

#[test]
fn filters_pages_and_a_dms_own_books_narrow_a_search() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let mut house = rulebook(&table, "House", json!({}));
    house.write("finalize", json!({ "dm_only": true })).refused("another step");
    house.finalize().ok();
    search(&table, PLAYER, "grapple", json!({})).refused("lobby");
    table.set_phase(DM, "play").ok();
    let as_a_player = || search(&table, PLAYER, "grapple hand", json!({})).data()["result"].clone();
    let before = as_a_player();
    table.set_phase(DM, "lobby").ok();
    let secret =
        json!({ "edition": "2014", "locale": "de", "publication_id": "x", "dm_only": true });
    rulebook(&table, "Secrets", secret).finalize().ok();
    table.set_phase(DM, "play").ok();
    assert_eq!((as_a_player(), each(&before, "id").len()), (before, 3));

    for (filters, books) in [
        (json!({ "edition": null, "source_keys": [] }), &["House", "Secrets"][..]),
        (json!({ "edition": "2024" }), &["House"]),
        (json!({ "locale": "DE" }), &["Secrets"]),
        (json!({ "publications": ["x"] }), &["Secrets"]),
        (json!({ "source_ids": [house.answer["job"]["source_id"]] }), &["House"]),
        (json!({ "source_keys": ["Secrets"], "edition": "2024" }), &[]),
    ] {
        let hits = search(&table, DM, "tides", json!({ "filters": filters })).data();
        let found = hits["result"].as_array().unwrap().iter();
        assert_eq!(Vec::from_iter(found.map(|it| text(&it["metadata"]["source_key"]))), books);
    }

    let page = |who, query, cursor: &Value| {
        search(&table, who, query, json!({ "top_k": 4, "cursor": cursor }))
    };
    let first = page(DM, "grapple", &json!(null)).data();
    let second = page(DM, "grapple", &first["next_cursor"]).data();
    let all = search(&table, DM, "grapple", json!({})).data();
    let paged = [each(&first["result"], "id"), each(&second["result"], "id")].concat();
    assert_eq!((paged, &second["next_cursor"]), (each(&all["result"], "id"), &json!(null)));
    page(DM, "tides", &first["next_cursor"]).refused("cursor");
    page(PLAYER, "grapple", &first["next_cursor"]).refused("cursor");
}

#[test]
fn a_long_rulebook_comes_in_parts_and_is_found_in_passages() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let mut book = rulebook(&table, "Tome", json!({}));
    let prose = "The ferry crosses the sound at dawn, and waits for no one.\n\n".repeat(1000);
    for part in 0..18 {
        book.append(&format!("## Ferry {part}\n\n{prose}The toll is mark{part}.")).ok();
    }
    book.append("A mistake.").ok();
    book.edit("replace_part", json!({ "part": 20, "content": "Otters ride for nothing." })).ok();
    assert_eq!(book.read("get", json!({}))["result"]["job"]["parts"], 20);
    let evidence = book.read("evidence", json!({ "query": "otters" }));
    book.finalize().ok();
    let found = |query| search(&table, DM, query, json!({})).data()["result"].clone();
    assert_eq!(each(&found("otter"), "id"), each(&evidence["result"], "id"));
    assert_eq!(titles(&table, "otter"), ["Ferry 17"]);
    assert!(titles(&table, "mistake").is_empty());
    let toll = text(&found("toll mark11")[0]["content"]);
    assert!(toll.starts_with("The ferry") && toll.ends_with("mark11.") && toll.len() <= 4000);

    let mut more = rulebook(&table, "More", json!({}));
    gateway.home.sql("UPDATE book_parts SET bytes = 4194300");
    more.append("Too much.").refused("4194304 bytes in a draft");
    gateway.home.sql("UPDATE books SET bytes = 33554430");
    let third = json!({ "name": "Third", "content": RULES });
    drafting::call(&table, DM, "rulebook_draft", "start", third, json!(null))
        .refused("33554432 bytes of imported text");
}
