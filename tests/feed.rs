//! The change feed: its rows, its cursors, and when a reader must start again.

mod mirror;

use crate::support::*;

fn demo_key(gateway: &mut Gateway, world: &World) -> Client {
    world.account.patch(&world.path(""), json!({ "public_read": true })).ok();
    gateway.home.variables.push(("DEMO", "0000000003".into()));
    gateway.home.text(&format!("world adopt-key {} --key-env DEMO", world.id));
    world.mcp.key("0000000003")
}

/// A reader who keeps its cursor.
struct Follower {
    api: Client,
    cursor: String,
}

impl Follower {
    /// With nothing left to read.
    fn new(mcp: &Client) -> Self {
        let api = mcp.api();
        Self { cursor: text(&api.get("/changes").ok()["cursor"]), api }
    }

    fn ask(&self) -> Reply {
        self.api.get(&format!("/changes?since={}", self.cursor))
    }

    #[track_caller]
    fn rows(&mut self) -> Vec<Value> {
        let page = self.ask().ok().clone();
        self.cursor = text(&page["cursor"]);
        page["changes"].as_array().unwrap().clone()
    }

    /// The name of each element that was written, and the reason for each that is gone.
    #[track_caller]
    fn news(&mut self) -> Vec<String> {
        let word = |row: &Value| text(row.get("reason").unwrap_or(&row["element"]["name"]));
        self.rows().iter().map(word).collect()
    }

    #[track_caller]
    fn is_reset(&mut self, reason: &str) {
        let reply = self.ask();
        assert_eq!(reply.error(), (409, json!("resync_required")), "{}", reply.text);
        assert_eq!(pick(&reply.json["error"], "param reason"), json!(["since", reason]));
        self.cursor = "0".into();
        self.rows();
    }
}

/// The values of some keys, which are given with spaces between. Each must be there.
pub fn pick(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object.get(key).expect(key).clone()).collect()
}

/// In their order, with spaces between.
pub fn keys(object: &Value) -> String {
    crate::rest::keys(object).join(" ")
}

pub fn hide(world: &World, of: &str, id: &str, hidden: bool) {
    let method = if hidden { "PUT" } else { "DELETE" };
    world.owner.api().send(method, &format!("/{of}/{id}/hidden"), "").ok();
}

#[test]
fn each_element_appears_once_at_its_latest_state_and_the_dead_stay_listed() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (owner, api) = (&world.owner, world.owner.api());
    let [axe, bow, cup] =
        ["Axe", "Bow", "Cup"].map(|it| owner.create("object", json!({ "name": it })));
    owner.update("object", &axe, json!({ "name": "Adze" })).ok();
    api.with("x-ow-client", "broom").delete(&format!("/object/{bow}")).ok();
    api.patch("/world", json!({ "description": "No row for this." })).ok();

    let page = api.get("/changes").ok().clone();
    assert_eq!(keys(&page), "cursor changes has_more head epoch epoch_reason");
    assert_eq!(pick(&page, "has_more head epoch epoch_reason"), json!([false, 5, null, null]));
    assert_eq!(each(&page["changes"], "id"), [&*cup, &axe, &bow]);
    assert_eq!(page["cursor"], format!("5:{bow}"));
    let (body, gone) = (owner.read("object", &axe).data(), &page["changes"][2]);
    let upsert = json!({
        "op": "upsert", "type": "object", "id": axe, "change_seq": 4,
        "updated_at": body["updated_at"], "element": body,
    });
    assert_eq!(page["changes"][1], upsert);
    let delete = json!({
        "op": "delete", "type": "object", "id": bow, "change_seq": 5,
        "deleted_at": text(&gone["deleted_at"]), "deleted_by": null, "deleted_via": "api",
        "deleted_client": "broom", "reason": "deleted",
    });
    assert_eq!(*gone, delete);
    assert_eq!(owner.call("get_changes", json!({ "since_cursor": "" })).data(), page);
    assert_eq!(api.get("/changes?since=0").json, page);

    let first = owner.call("get_changes", json!({ "limit": 2 })).data();
    let second = owner.call("get_changes", json!({ "since_cursor": first["cursor"] })).data();
    assert_eq!(first["has_more"], true);
    assert_eq!(pick(&second, "changes has_more"), json!([[delete], false]));
    let empty = api.get(&format!("/changes?since=5:{bow}")).json;
    assert_eq!(pick(&empty, "cursor changes"), json!([page["cursor"], []]));

    // A time with no offset is in UTC.
    let time = text(&body["updated_at"]).replace("+00:00", "");
    assert_eq!(
        each(&api.get(&format!("/changes?after={time}")).ok()["changes"], "id"),
        [&*axe, &bow]
    );
    let later = owner.call("get_changes", json!({ "after": "2999-01-01T00:00:00Z" })).data();
    assert_eq!(later["changes"], json!([]));

    for bad in ["limit=0", "limit=1001", "since=soon", "since=-1", "cursor=0", "after=noon"] {
        let reply = api.get(&format!("/changes?{bad}"));
        assert_eq!(reply.error(), (422, json!("invalid_request")), "{bad}");
        assert_eq!(reply.json["error"]["param"], bad.split('=').next().unwrap());
    }

    let items = vec![json!({ "type": "law", "element": { "name": "Toll" } }); 501];
    api.post("/bulk", json!({ "items": items })).ok();
    let rows = |page: &Value| page["changes"].as_array().unwrap().len();
    assert_eq!(rows(&owner.call("get_changes", json!({})).data()), 25);
    assert_eq!(rows(&owner.call("get_changes", json!({ "limit": 5000 })).data()), 504);
    assert_eq!(rows(api.get("/changes").ok()), 500);
}

#[test]
fn the_tip_has_a_tag_and_a_cursor_with_nothing_after_it() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let guest = world.seat("guest").mcp;
    for (reader, is_keeper) in [(world.owner.api(), true), (guest.api(), false)] {
        let tip = reader.get("/changes?head=true");
        let (head, cursor, epoch) = (&tip.ok()["head"], &tip.json["cursor"], &tip.json["epoch"]);
        assert_eq!(keys(&tip.json), "cursor head epoch epoch_reason");
        let (cursor, tag) = match is_keeper {
            true => (cursor.as_i64().unwrap().to_string(), format!("\"{head}:-\"")),
            false => (text(cursor), format!("\"{head}:{}\"", epoch.as_i64().unwrap())),
        };
        assert_eq!(cursor.split(':').count(), if is_keeper { 1 } else { 3 });
        assert_eq!(tip.json["epoch_reason"], json!((!is_keeper).then_some("view")));
        assert_eq!((tip.header("etag"), tip.header("cache-control")), (&*tag, "no-store"));
        let again = |tag: &str| reader.with("if-none-match", tag).get("/changes?head=true");
        for same in [again(&tag), again(&format!("W/{tag}"))] {
            assert_eq!((same.status, &*same.text), (304, ""));
        }
        let mut follower = Follower { api: reader.clone(), cursor };
        assert!(follower.rows().is_empty());
        world.owner.create("narrative", json!({ "name": "To all", "supertype": "Message" }));
        assert_eq!((again(&tag).status, follower.news()), (200, vec!["To all".into()]));
    }
}

#[test]
fn a_hide_is_an_upsert_for_who_still_sees_it_and_a_delete_for_a_contributor() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let [author, other] = ["contributor"; 2].map(|role| world.seat(role));
    let spy = author.mcp.create("character", json!({ "name": "Spy" }));
    world.owner.create("event", json!({ "name": "Ball", "characters": [spy] }));
    let [mut keeper, mut maker, mut outsider] =
        [&world.owner, &author.mcp, &other.mcp].map(Follower::new);
    let before = world.owner.read("character", &spy).data();
    let head = world.owner.api().get("/changes?head=true").json["head"].as_i64().unwrap();

    hide(&world, "character", &spy, true);
    hide(&world, "character", &spy, true);
    for [row] in [keeper.rows(), maker.rows()].map(|it| <[_; 1]>::try_from(it).unwrap()) {
        let act = pick(&row, "op change_seq changed_by changed_via");
        assert_eq!(act, json!(["upsert", head + 1, null, "api"]));
        assert_eq!(row["element"], merged(before.clone(), json!({ "hidden": true })));
        let after = text(&row["changed_at"]).replace("+00:00", "Z");
        assert_eq!(
            keeper.api.get(&format!("/changes?after={after}")).json["changes"],
            json!([row])
        );
    }
    let rows = outsider.rows();
    assert_eq!(
        pick(&rows[0], "op id change_seq reason"),
        json!(["delete", spy, head + 1, "hidden"])
    );
    assert_eq!(rows[1]["element"]["characters"], json!([]));
    assert!(!other.mcp.api().get("/changes").text.contains(&spy));

    hide(&world, "character", &spy, false);
    assert_eq!([keeper.news(), maker.news()], [["Spy"]; 2]);
    outsider.is_reset("view");

    // What was hidden all its life leaves no trace, and what was not leaves a tombstone.
    let [secret, open] =
        [true, false].map(|it| world.owner.create("law", json!({ "name": "Law", "hidden": it })));
    for law in [secret, open] {
        keeper.api.delete(&format!("/law/{law}")).ok();
    }
    assert_eq!(keeper.news(), ["deleted"; 2]);
    assert_eq!(outsider.news(), ["deleted"]);

    // Sight of a hidden element moves with its authorship.
    hide(&world, "character", &spy, true);
    keeper.api.post(&format!("/character/{spy}/adopt"), json!({ "member": other.id })).ok();
    maker.is_reset("view");
    outsider.is_reset("view");
}

#[test]
fn a_guest_is_reset_when_its_slice_changes_but_not_by_what_is_merely_new() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let (owner, seat) = (&world.owner, world.seat("guest"));
    let (mut guest, hers) = (Follower::new(&seat.mcp), json!({ "characters": [seat.character] }));
    let named = |name| merged(json!({ "name": name }), hers.clone());

    let feast = owner.create("event", named("Feast"));
    let guild = owner.create("collective", named("Guild"));
    owner.create("narrative", json!({ "name": "Oath", "collectives": [guild] }));
    let far = owner.create("event", json!({ "name": "Far away" }));
    seat.mcp.create("object", json!({ "name": "Knife" }));
    assert_eq!(guest.news(), ["Feast", "Guild", "Oath", "Knife"]);
    owner.update("event", &feast, json!({ "name": "Banquet" })).ok();
    hide(&world, "event", &far, true);
    hide(&world, "event", &far, false);
    assert_eq!(guest.news(), ["Banquet"]);

    owner.update("event", &far, hers.clone()).ok();
    let stale = json!({ "since_cursor": guest.cursor });
    seat.mcp.call("get_changes", stale).refused("reason view");
    guest.is_reset("view");
    for hidden in [true, false] {
        hide(&world, "event", &far, hidden);
        guest.is_reset("view");
    }
    owner.api().delete(&format!("/event/{feast}")).ok();
    guest.is_reset("view");
    assert!(!guest.api.get("/changes").text.contains(&feast));
    world.seat("contributor");
    guest.is_reset("view");
}

#[test]
fn a_move_of_the_readers_own_wins_over_a_change_of_view() {
    let gateway = Gateway::new();
    let world = World::new(&gateway);
    let seat = world.seat("guest");
    let mut reader = Follower::new(&seat.mcp);
    let become_a = |role| {
        let path = world.path(&format!("/members/{}", seat.id));
        world.account.patch(&path, json!({ "role": role })).ok();
    };
    let tip = || seat.mcp.api().get("/changes?head=true").json;
    let law = world.owner.create("law", json!({ "name": "Toll", "hidden": true }));

    let before = tip();
    become_a("contributor");
    assert_eq!(pick(&tip(), "head epoch_reason"), json!([before["head"], "role"]));
    assert_ne!(tip()["epoch"], before["epoch"]);
    hide(&world, "law", &law, false);
    assert_eq!(tip()["epoch_reason"], "view");
    seat.mcp.call("get_changes", json!({ "since_cursor": reader.cursor })).refused("reason role");
    reader.is_reset("role");

    // Nor can a reader go back to before its view began, or use a keeper's cursor.
    let (at, seal) = reader.cursor.rsplit_once(':').unwrap();
    let earlier = format!("{at}:0.{}", seal.split_once('.').unwrap().1);
    Follower { api: seat.mcp.api(), cursor: earlier }.is_reset("view");
    Follower { api: seat.mcp.api(), ..Follower::new(&world.owner) }.is_reset("role");

    for role in ["co_builder", "guest"] {
        become_a(role);
        reader.is_reset("role");
    }
}
