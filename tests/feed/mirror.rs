//! A mirror that is kept from the feed equals a fresh read, whatever happens to the world.

use std::collections::BTreeMap;

use crate::{support::*, twins::dice::*};

const STEPS: usize = 150;
/// Few, so that ids are used again. The first four are always Characters.
const IDS: usize = 22;

/// It applies each row as it comes, and starts afresh when it is told to.
struct Mirror {
    name: &'static str,
    api: Client,
    cursor: String,
    elements: BTreeMap<String, Value>,
    resets: usize,
    deletes: usize,
}

impl Mirror {
    fn new(name: &'static str, mcp: &Client) -> Self {
        let (api, elements) = (mcp.api(), BTreeMap::new());
        Self { name, api, cursor: "0".into(), elements, resets: 0, deletes: 0 }
    }

    /// Takes one page, and returns whether there is more.
    fn pull(&mut self, limit: usize) -> bool {
        let reply = self.api.get(&format!("/changes?limit={limit}&since={}", self.cursor));
        if reply.error() == (409, json!("resync_required")) {
            assert_ne!(self.cursor, "0", "{} cannot start afresh", self.name);
            (self.cursor, self.elements) = ("0".into(), BTreeMap::new());
            self.resets += 1;
            return true;
        }
        for row in reply.ok()["changes"].as_array().unwrap() {
            if row["op"] == "upsert" {
                self.elements.insert(text(&row["id"]), row["element"].clone());
            } else {
                self.deletes += usize::from(self.elements.remove(&text(&row["id"])).is_some());
            }
        }
        self.cursor = text(&reply.json["cursor"]);
        reply.json["has_more"] == true
    }

    fn catch_up_and_check(&mut self, limit: usize) {
        while self.pull(limit) {}
        let (fresh, name) = (read_all(&self.api, ""), self.name);
        assert_eq!(Vec::from_iter(self.elements.keys()), Vec::from_iter(fresh.keys()), "{name}");
        fresh.iter().for_each(|(id, body)| assert_eq!(self.elements[id], *body, "{name}"));
    }
}

struct Play {
    world: World,
    dice: Dice,
    cast: Cast,
    contributor: Member,
    guest: Member,
    /// A member who comes, changes roles and goes.
    visitor: Option<Member>,
}

impl Play {
    /// An id with its type. One that is free may take any.
    fn slot(&mut self) -> (String, &'static str) {
        let number = self.dice.below(IDS);
        let new = if number < 4 { "character" } else { self.dice.pick(&TYPES).0 };
        (id(number), self.cast.get(&id(number)).copied().unwrap_or(new))
    }

    fn body(&mut self, of: &str, cast: &Cast) -> Value {
        let body = if of == "law" { self.dice.charter(cast) } else { self.dice.element(of, cast) };
        merged(body, json!({ "hidden": self.dice.one_in(5) }))
    }

    fn bulk(&mut self, many: usize) -> Reply {
        let slots: Cast = (0..many).map(|_| self.slot()).collect();
        self.cast.extend(slots.clone());
        let cast = self.cast.clone();
        let items = slots.iter().map(|(id, of)| {
            json!({ "type": of, "element": merged(self.body(of, &cast), json!({ "id": id })) })
        });
        let items = Vec::from_iter(items);
        let reply = self.world.owner.api().post("/bulk", json!({ "items": items }));
        assert_eq!(reply.ok()["errors"], false, "{}", reply.text);
        reply
    }

    /// Does something at random, and returns whether it was allowed.
    fn step(&mut self) -> bool {
        let (owner, (id, of), cast) = (self.world.owner.api(), self.slot(), self.cast.clone());
        let (path, is_live) = (format!("/{of}/{id}"), cast.contains_key(&id));
        let member = self.dice.pick(&[&self.contributor, &self.guest]);
        let (member, writer) = (member.id.clone(), member.mcp.api());
        let act = if is_live { self.dice.below(20) } else { self.dice.below(4) };
        println!("{act} {path}");
        let reply = match act {
            0..=2 => owner.put(&path, self.body(of, &cast)),
            3 => writer.put(&path, json!({ "name": self.dice.words() })),
            4 => self.bulk(4),
            5 => owner.patch(&path, json!({ "name": self.dice.words() })),
            6..=8 => owner.delete(&path),
            9..=12 => owner.put(&format!("{path}/hidden"), json!({ "fields": [] })),
            13 | 14 => owner.delete(&format!("{path}/hidden")),
            15 | 16 => {
                let heir = self.dice.pick(&[&*member, &member, "owner"]);
                owner.post(&format!("{path}/adopt"), json!({ "member": heir }))
            }
            17 => {
                let character = self.dice.some(&cast, "character", 3).pop();
                let path = self.world.path(&format!("/members/{member}"));
                self.world.account.patch(&path, json!({ "character": character }))
            }
            18 => {
                let character = self.dice.some(&cast, "character", 1).pop();
                owner.patch("/world", json!({ "owner_character": character }))
            }
            _ => return self.change_the_roster(),
        };
        assert!(reply.status < 500, "{}", reply.text);
        match act {
            0..=3 if reply.is_ok() => self.cast.insert(id, of),
            6..=8 if reply.is_ok() => self.cast.remove(&id),
            _ => None,
        };
        reply.is_ok()
    }

    fn change_the_roster(&mut self) -> bool {
        let (account, path) =
            (&self.world.account, |id| self.world.path(&format!("/members/{id}")));
        if self.dice.one_in(2) {
            let role = self.dice.pick(&["guest", "contributor", "co_builder"]);
            account.patch(&path(&self.contributor.id), json!({ "role": role })).ok();
        } else if let Some(visitor) = self.visitor.take() {
            account.delete(&self.world.path(&format!("/members/{}", visitor.id))).ok();
        } else {
            self.visitor = Some(self.world.seat("contributor"));
        }
        true
    }
}

#[test]
fn a_mirror_of_the_feed_equals_a_fresh_read() {
    for seed in seeds(2) {
        println!("seed {seed}");
        let mut gateway = unlimited_gateway();
        let world = World::new(&gateway);
        let [contributor, guest] = ["contributor", "guest"].map(|role| world.seat(role));
        let mut mirrors = [
            Mirror::new("keeper", &world.owner),
            Mirror::new("contributor", &contributor.mcp),
            Mirror::new("read key", &world.mint(json!({ "scope": "read" })).1),
            Mirror::new("guest", &guest.mcp),
            Mirror::new("demo key", &super::demo_key(&mut gateway, &world)),
        ];
        let (dice, cast) = (Dice(seed), Cast::new());
        let mut play = Play { world, dice, cast, contributor, guest, visitor: None };
        play.bulk(IDS);
        // The guest plays a Character that others link to, from the start.
        let path = format!("/character/{}", id(IDS));
        play.world.owner.api().put(&path, play.dice.element("character", &play.cast)).ok();
        play.cast.insert(id(IDS), "character");
        let path = play.world.path(&format!("/members/{}", play.guest.id));
        play.world.account.patch(&path, json!({ "character": id(IDS) })).ok();

        let mut allowed = 0;
        for _ in 0..STEPS {
            allowed += usize::from(play.step());
            // So a world also changes in the middle of a walk, and many times between two.
            for mirror in &mut mirrors {
                match play.dice.below(5) {
                    0 => mirror.catch_up_and_check(2 + play.dice.below(5)),
                    1 => drop(mirror.pull(1 + play.dice.below(3))),
                    _ => {}
                }
            }
        }
        mirrors.iter_mut().for_each(|mirror| mirror.catch_up_and_check(1));
        assert!(allowed > STEPS / 2, "only {allowed} steps were allowed");
        let [keeper, _, read_key, guest, demo] = mirrors.map(|it| (it.resets > 0, it.deletes > 0));
        assert_eq!([keeper, read_key], [(false, true), (true, true)]);
        assert_eq!([guest, demo], [(true, false); 2]);
    }
}
