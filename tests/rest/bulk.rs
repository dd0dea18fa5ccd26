//! Writing many elements, which is the same over REST and MCP.

use super::*;

fn character(id: &str, friends: &[&str]) -> Value {
    json!({ "type": "character", "element": { "id": id, "name": "x", "friends": friends } })
}

/// Each slot's status, with its code if it failed.
fn outcomes(answer: &Value) -> Vec<String> {
    let slots = answer["items"].as_array().unwrap();
    assert_eq!(answer["errors"], slots.iter().any(|slot| slot.get("error").is_some()));
    let code = |slot: &Value| slot["error"]["code"].as_str().unwrap_or_default().to_owned();
    slots.iter().map(|slot| format!("{} {}", slot["status"], code(slot)).trim().into()).collect()
}

/// Runs `check` with a way to send a batch, for each door.
fn by_both_doors(check: impl Fn(&World, &dyn Fn(&Client, Value) -> Value)) {
    let gateway = Gateway::new();
    check(&World::new(&gateway), &|mcp, batch| mcp.api().post("/bulk", batch).is(200));
    check(&World::new(&gateway), &|mcp, batch| mcp.call("bulk_apply", batch).data());
}

#[test]
fn items_link_in_any_order_and_replace_whole() {
    by_both_doors(|World { owner, .. }, send| {
        let (a, b) = (new_id(), new_id());
        let old = owner.create("character", json!({ "name": "Old", "level": 3, "x_a": 1 }));
        let fresh = json!({ "op": "delete", "type": "law", "element": { "name": "Toll" } });
        let items = [character(&old, &[&b]), character(&a, &[&b, &a]), character(&b, &[&a]), fresh];
        let answer = send(owner, json!({ "items": items }));
        assert_eq!(outcomes(&answer), ["200", "201", "201", "201"]);
        assert_eq!(keys(&answer["items"][3]), ["status", "id", "created_at", "updated_at"]);
        let replaced = owner.read("character", &old).data();
        assert_has(&replaced, json!({ "name": "x", "level": null, "friends": [b] }));
        assert_eq!(replaced["updated_at"], answer["items"][0]["updated_at"]);
        assert_eq!(replaced.get("x_a"), None);
        assert_eq!(owner.read("character", &a).data()["friends"], json!([b, a]));

        let items = [character(&a, &[]), character(&new_id(), &[&a])];
        let answer = send(owner, json!({ "items": items, "create_only": true }));
        assert_eq!(outcomes(&answer), ["409 id_conflict", "201"]);
        assert_eq!(owner.read("character", &a).data()["friends"], json!([b, a]));
    });
}

#[test]
fn a_failed_item_fails_those_that_link_to_it_or_all_if_atomic() {
    by_both_doors(|World { owner, .. }, send| {
        let [a, b, bad, good] = [(); 4].map(|()| new_id());
        let items = [
            character(&a, &[&b]),
            character(&b, &[&a, &bad]),
            json!({ "type": "character", "element": { "id": bad, "name": "x", "colour": 1 } }),
            character(&good, &[]),
            character(&good, &[]),
            json!({ "type": "dragon", "element": { "name": "x" } }),
            json!(7),
        ];
        let (link, invalid) = ("400 invalid_link", "422 invalid_request");
        for (atomic, written) in [(true, 0), (false, 1)] {
            let answer = send(owner, json!({ "items": items, "atomic": atomic }));
            assert_eq!(outcomes(&answer), [link, link, invalid, "201", invalid, invalid, invalid]);
            let slots = &answer["items"];
            assert_eq!((&slots[2]["id"], &slots[5]["id"]), (&json!(bad), &Value::Null));
            assert_eq!(slots[2]["error"]["param"], "colour");
            assert_eq!(owner.names("character").len(), written);
        }
    });
}

#[test]
fn each_item_is_judged_as_its_own_write() {
    by_both_doors(|world, send| {
        let spy = world.owner.create("character", json!({ "name": "Spy", "hidden": true }));
        let isa = world.owner.create("character", named("Isa"));
        let items = [
            character(&spy, &[]),
            character(&new_id(), &[&spy]),
            character(&isa, &[]),
            json!({ "type": "law", "element": { "name": "Plot", "hidden": true } }),
            character(&new_id(), &[&isa]),
        ];
        let answer = send(&world.seat("contributor").mcp, json!({ "items": items }));
        let refused = ["404 not_found", "400 invalid_link", "403 not_author"];
        assert_eq!(outcomes(&answer), [&refused[..], &["403 hidden_not_allowed", "201"]].concat());
        let answer = send(&world.owner, json!({ "items": items }));
        assert_eq!(outcomes(&answer), ["200", "201", "200", "201", "200"]);
        assert_eq!(world.owner.api().column("/world/hidden", "type"), ["law", "character"]);
    });
}

#[test]
fn a_batch_that_is_wrong_as_a_whole_gets_the_envelope() {
    let gateway = Gateway::new();
    let api = World::new(&gateway).owner.api();
    for batch in [json!({ "items": {} }), json!({ "items": vec![json!({}); 1001] })] {
        api.post("/bulk", batch).is_invalid("items");
    }
    let full = api.post("/bulk", json!({ "items": vec![json!({}); 1000] })).is(200);
    assert_eq!(outcomes(&full).len(), 1000);
    api.pin("").post("/bulk", json!({ "items": [] })).fails_as(401, "invalid_credentials");
}
