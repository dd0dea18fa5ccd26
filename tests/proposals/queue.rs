//! The queue, and how much one proposer can put in it.

use super::*;

#[test]
fn the_queue_mixes_proposals_and_new_elements_newest_first() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, seat) = (world.owner.api(), world.seat("contributor"));
    let (writer, (toll_id, toll)) = (seat.mcp.api(), api.make("law", named("Toll")));
    let marked = |expires: &str| {
        let mark = json!({ "by": seat.id, "evidence": "Seen.", "expires": expires });
        writer.make("law", json!({ "name": "New", "x_review_proposed": mark })).0
    };
    let first = path_of(propose(&writer, &toll, named("Fee")));
    let (lapsed, fresh) = (marked(&days_ahead(0)[..10]), marked(&days_ahead(2)[..10]));
    let last = propose(&api, &toll, named("Due")).is(201)["proposal"].clone();
    let elements =
        |api: &Client, query: &str| api.column(&format!("{QUEUE}?{query}"), "element_id");
    assert_eq!(elements(&api, ""), [&*toll_id, &fresh, &toll_id]);
    assert_eq!(elements(&writer, ""), [&*fresh, &toll_id]);
    assert_eq!(elements(&api, "state=lapsed"), [&*lapsed]);
    assert_eq!(elements(&api, &format!("element={fresh}")), [&*fresh]);
    let since = text(&last["updated_at"]).replace('+', "%2B");
    assert_eq!(elements(&api, &format!("since={since}")), [&*toll_id]);
    let page = api.get(&format!("{QUEUE}?state=all&limit=2"));
    let row = &page.is(200)["data"][1];
    let order = "kind id element_type element_id state by evidence expires created_at updated_at";
    assert_eq!(keys(row).join(" "), order);
    assert_has(row, json!({ "kind": "new_element", "state": "open", "by": seat.id }));
    let rest = format!("state=all&cursor={}", text(&page.json["next_cursor"]));
    assert_eq!(elements(&api, &rest), [&*lapsed, &toll_id]);
    for name in ["state", "since", "cursor", "limit", "element"] {
        api.get(&format!("{QUEUE}?{name}=x")).is_invalid(name);
    }

    assert_eq!(page.header("etag"), format!("\"{}:2:2\"", text(&last["updated_at"])));
    let polling = api.with("if-none-match", page.header("etag"));
    polling.get(QUEUE).is(304);
    decide(&api, &first, "decline").is(200);
    polling.get(QUEUE).is(200);
    assert_eq!(elements(&writer, "state=declined"), [&*toll_id]);
}

#[test]
fn the_public_has_no_queue() {
    let mut home = Home::new();
    home.variables.push(("DEMO", "0000000003".into()));
    let gateway = Gateway::on(home);
    let world = World::new(&gateway);
    gateway.home.run(&format!("world adopt-key {} --key-env DEMO", world.id));
    let (nobody, (_, toll)) = (world.mcp.api(), world.owner.api().make("law", named("Toll")));
    let demo = nobody.key("0000000003");
    demo.get(&toll).is(200);
    demo.get(QUEUE).is_missing();
    demo.get(&format!("{toll}/proposals")).is_missing();
    propose(&demo, &toll, named("Fee")).fails_as(403, "permission_error");
    nobody.get(&format!("{QUEUE}?world={}", world.id)).is_missing();
}

#[test]
fn a_proposer_has_room_for_fifty_and_lapsed_ones_take_none() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (api, held) = (world.owner.api(), world.seat("contributor").mcp.api());
    let ids = Vec::from_iter((0..51).map(|_| new_id()));
    let batch = |name: &str| {
        let item = |id| json!({ "type": "law", "element": { "id": id, "name": name } });
        json!({ "items": Vec::from_iter(ids.iter().map(item)) })
    };
    api.post("/bulk", batch("Toll")).is(200);
    world.account.patch(&world.path(""), json!({ "agent_writes_proposed": true })).is(200);
    let slots = &held.post("/bulk", batch("Fee")).is(200)["items"];
    assert_eq!(slots[49]["status"], 202);
    assert_eq!(slots[50]["error"]["code"], "too_many_open");
    let last = format!("/law/{}", ids[50]);
    propose(&held, &last, named("Fee")).fails_as(422, "too_many_open");
    propose(&api, &last, named("Fee")).is(201);

    gateway.home.sql("UPDATE proposals SET expires_at = 1");
    propose(&held, &last, named("Fee")).is(201);
    assert_eq!(held.column(&format!("{QUEUE}?state=lapsed"), "id").len(), 50);
    let lapsed = format!("/law/{}/proposals/{}", ids[0], text(&slots[0]["proposal"]["id"]));
    assert_eq!(decide(&api, &lapsed, "accept").is(200)["element"]["name"], "Fee");
}
