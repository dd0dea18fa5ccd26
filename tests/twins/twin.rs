//! One of two worlds that are built alike.

use std::collections::HashMap;

use super::{
    dice::*,
    model::{Model, Reader, Sight, stub_keeps},
    probes::Probe,
};
use crate::support::*;

/// Each twin writes one of these into all that it keeps from the caller. They differ in length,
/// and sort before and after every other word.
pub const MARKERS: [&str; 2] = ["aaclassified", "zzclassifiedtoo"];

/// Supertypes that decide what an element is, and so are not mere text.
const KINDS: [&str; 7] =
    ["Message", "Tenure", "Work item", "Lens", "Working style", "Domain", "Charter"];
/// Values that the server mints anew for each world.
const MINTED: [&str; 7] =
    ["epoch", "cursor", "next_cursor", "recent_cursor", "ticket", "url", "etag"];

#[derive(Clone, Copy, Debug)]
pub enum Caller {
    Public,
    ReadKey,
    Player,
    Guest,
    Contributor,
}

pub struct Twin {
    world: World,
    marker: &'static str,
    /// The same in both twins.
    dice: Dice,
    secret_dice: Dice,
    keeper: Member,
    contributor: Member,
    guest: Member,
    player: Client,
    read_key: Client,
    /// What each placeholder of a probe stands for here.
    names: HashMap<&'static str, String>,
    /// Minted values, in the order that they were first seen.
    aliases: Vec<String>,
    files: Vec<String>,
}

impl Twin {
    pub fn new(gateway: &Gateway, seed: u64, side: usize) -> Self {
        let (world, mut dice) = (World::new(gateway), Dice(seed));
        let owner = world.owner.api();
        // The first six are Characters, and the first four of those are played.
        let of = |number: usize| TYPES[if number < 6 { 0 } else { 1 + number % 9 }].0;
        let cast: Cast = (0..42).map(|number| (id(number), of(number))).collect();
        let items = cast.iter().map(|(id, of)| {
            json!({ "type": of, "element": merged(dice.element(of, &cast), json!({ "id": id })) })
        });
        bulk(&owner, items.collect());
        for number in [42, 43] {
            owner.put(&format!("/law/{}", id(number)), dice.charter(&cast)).ok();
        }
        owner.patch("/world", json!({ "owner_character": id(0), "time_range_current": 70 })).ok();
        world.account.patch(&world.path(""), json!({ "public_read": true })).ok();

        let [keeper, contributor, guest] =
            ["co_builder", "contributor", "guest"].map(|role| seat_playing_nobody(&world, role));
        for (member, number) in [(&contributor, 1), (&guest, 2)] {
            let path = world.path(&format!("/members/{}", member.id));
            world.account.patch(&path, json!({ "character": id(number) })).ok();
        }
        let terms = json!({ "reader": "player", "character": id(3) });
        let code = world.account.post(&world.path("/links"), terms).ok()["code"].clone();
        let joined = world.mcp.api().post("/join", json!({ "code": code, "name": "Pia" }));
        let player = world.mcp.key(&text(&joined.ok()["key"]));

        for (id, of) in cast.into_iter().chain([(id(43), "law")]) {
            if dice.one_in(4) {
                let member = dice.pick(&[&keeper.id, &contributor.id, &guest.id]);
                // A guest who deleted its own Charter would rightly be shown the one before.
                let member = if id == self::id(43) { &keeper.id } else { member };
                owner.post(&format!("/{of}/{id}/adopt"), json!({ "member": member })).ok();
            }
            if dice.one_in(5) {
                owner.put(&format!("/{of}/{id}/hidden"), json!({ "fields": [] })).ok();
            }
        }
        Self {
            names: [("$world", world.id.clone()), ("$member", keeper.id.clone())].into(),
            read_key: world.mint(json!({ "scope": "read" })).1,
            marker: MARKERS[side],
            secret_dice: Dice(!seed ^ side as u64),
            aliases: Vec::new(),
            files: Vec::new(),
            world,
            dice,
            keeper,
            contributor,
            guest,
            player,
        }
    }

    pub fn hold_seats(&self, are_held: bool) {
        let switch = json!({ "agent_writes_proposed": are_held });
        self.world.account.patch(&self.world.path(""), switch).ok();
    }

    fn client(&self, caller: Caller) -> &Client {
        match caller {
            Caller::Public => &self.world.mcp,
            Caller::ReadKey => &self.read_key,
            Caller::Player => &self.player,
            Caller::Guest => &self.guest.mcp,
            Caller::Contributor => &self.contributor.mcp,
        }
    }

    pub fn model(&self, caller: Caller) -> Model {
        let owner = self.world.owner.api();
        let roster = owner.get("/members").ok()["data"].as_array().unwrap().clone();
        let guest = |kind: &str| {
            let row = roster.iter().find(|it| it["kind"] == kind && it["role"] == "guest").unwrap();
            Reader::Guest { member: text(&row["id"]), character: text(&row["character"]) }
        };
        let reader = match caller {
            Caller::Public => Reader::Public,
            Caller::ReadKey => Reader::Contributor(None),
            Caller::Contributor => Reader::Contributor(Some(self.contributor.id.clone())),
            Caller::Player => guest("player"),
            Caller::Guest => guest("agent"),
        };
        let played = roster.iter().map(|row| row["character"].clone()).collect();
        Model { elements: read_all(&owner, ""), played, reader }
    }

    #[track_caller]
    pub fn check_view(&self, caller: Caller) {
        let served = read_all(&self.client(caller).api(), &format!("&world={}", self.world.id));
        let expected = self.model(caller).view();
        assert_eq!(Vec::from_iter(served.keys()), Vec::from_iter(expected.keys()), "{caller:?}");
        served.iter().for_each(|(id, body)| assert_eq!(*body, expected[id], "{caller:?}"));
    }

    fn words(&mut self, is_secret: bool) -> String {
        match is_secret {
            true => format!("{} {}", self.marker, self.secret_dice.words()),
            false => self.dice.words(),
        }
    }

    /// Writes all text anew: alike where the model's reader sees it, and otherwise not.
    pub fn rewrite(&mut self, model: &Model) {
        let mut items = Vec::new();
        for (id, stored) in &model.elements {
            let (mut body, sight) = (stored.clone(), model.sight(id));
            let own = own_text(&text(&stored["type"]));
            let mut fields = vec!["name", "description", "image_url", "x_note", own];
            fields.extend((stored["type"] == "character").then_some("reputation"));
            if !KINDS.iter().any(|kind| stored["supertype"] == *kind) {
                fields.extend(["supertype", "subtype"]);
            }
            for field in fields {
                let is_kept = sight == Sight::Stub && stub_keeps(stored, field);
                let words = self.words(sight != Sight::Whole && !is_kept);
                let old = stored[field].as_str().unwrap_or_default().split(' ');
                let named = old.filter(|word| word.starts_with(CHOSEN_IDS));
                body[field] = json!(named.fold(words, |words, id| format!("{words} {id}")));
            }
            for key in ["type", "created_at", "updated_at", "change_seq"] {
                body.as_object_mut().unwrap().remove(key);
            }
            items.push(json!({ "type": stored["type"], "element": body }));
        }
        bulk(&self.world.owner.api(), items);
    }

    /// Gives a file and a keeper's proposal to each of two elements, given as `/type/id`.
    pub fn attach(&mut self, seen: &str, unseen: &str) {
        let (owner, keeper) = (self.world.owner.api(), self.keeper.mcp.api());
        // The last caller may have deleted a file's element, and the file with it.
        self.files.drain(..).for_each(|file| drop(owner.delete(&file)));
        let both = [(seen, "$file", "$proposal"), (unseen, "$other_file", "$other_proposal")];
        for (element, file, proposal) in both {
            let words = self.words(element == unseen);
            let about = json!({ "name": format!("{words}.md"), "kind": "md", "size": words.len() });
            let ticket = owner.post(&format!("{element}/files"), about).ok().clone();
            let upload = Client::new(text(&ticket["upload_url"])).bearer(&text(&ticket["ticket"]));
            upload.send("POST", "", words).ok();
            self.names.insert(file, text(&ticket["file_id"]));
            self.files.push(format!("{element}/files/{}", self.names[file]));

            // Another's proposal is secret even where its element is not.
            let (name, evidence) = (self.words(true) + " anew", self.words(true));
            let wish = json!({ "fields": { "name": name }, "evidence": evidence });
            let made = keeper.post(&format!("{element}/proposals"), wish);
            self.names.insert(proposal, text(&made.ok()["proposal"]["id"]));
        }
    }

    /// The whole answer, less what differs between any two worlds.
    pub fn ask(&mut self, caller: Caller, probe: &Probe) -> Value {
        let fill = |text: &str| {
            self.names.iter().fold(text.to_owned(), |text, (name, it)| text.replace(name, it))
        };
        let client = self.client(caller);
        let reply = match probe {
            Probe::Mcp(method, params) => {
                client.request(method, fill(&params.to_string()).parse().unwrap())
            }
            Probe::Rest(method, path, body) => {
                let joint = if path.contains('?') { '&' } else { '?' };
                let is_keyless = matches!(caller, Caller::Public);
                let path =
                    if is_keyless { format!("{path}{joint}world=$world") } else { path.into() };
                let body = if body.is_null() { String::new() } else { body.to_string() };
                client.api().send(method, &fill(&path), fill(&body))
            }
            Probe::Stale(method, path) => {
                client.api().with("if-match", "\"1\"").send(method, path, "{}")
            }
        };
        assert!(reply.status < 500 && reply.status != 429, "{probe:?}: {}", reply.text);
        let is_echo = format!("{probe:?}").contains(self.marker);
        assert!(is_echo || !reply.text.contains(self.marker), "{probe:?}: {}", reply.text);
        self.settle(&json!({
            "is_ok": reply.is_ok(),
            "status": reply.status,
            "etag": reply.header("etag"),
            "cache": reply.header("cache-control"),
            "body": reply.json,
        }))
    }

    fn settle(&mut self, value: &Value) -> Value {
        match value {
            Value::Array(all) => all.iter().map(|it| self.settle(it)).collect(),
            Value::Object(all) => Value::from_iter(all.iter().map(|(key, value)| match &**key {
                "exp" => (key, Value::Null),
                name if MINTED.contains(&name) && !value.is_null() => {
                    (key, json!(self.alias(&value.to_string())))
                }
                _ => (key, self.settle(value)),
            })),
            Value::String(text) if text.parse::<jiff::Timestamp>().is_ok() => json!("a time"),
            Value::String(text) if text.starts_with('{') => self.settle(&text.parse().unwrap()),
            Value::String(text) => {
                let words = text.split(|it: char| !it.is_ascii_hexdigit() && it != '-');
                let minted = words.filter(|it| it.len() == 36 && !it.starts_with(CHOSEN_IDS));
                json!(minted.fold(text.clone(), |text, id| text.replace(id, &self.alias(id))))
            }
            _ => value.clone(),
        }
    }

    /// Twins must still agree on which of these values are the same.
    fn alias(&mut self, minted: &str) -> String {
        let place = self.aliases.iter().position(|it| it == minted).unwrap_or_else(|| {
            self.aliases.push(minted.into());
            self.aliases.len() - 1
        });
        format!("<{place}>")
    }
}

/// A Character that the server made would have another id in each twin.
fn seat_playing_nobody(world: &World, role: &str) -> Member {
    let terms = json!({ "name": "Scribe", "role": role, "character": "none" });
    let seat = world.account.post(&world.path("/seats"), terms).ok().clone();
    let (id, key, pin) = (text(&seat["id"]), text(&seat["key"]), text(&seat["pin"]));
    let (mcp, account) = (world.mcp.key(&key).pin(&pin), world.account.clone());
    Member { id, key, pin, character: Value::Null, mcp, account }
}

#[track_caller]
fn bulk(owner: &Client, items: Vec<Value>) {
    let reply = owner.post("/bulk", json!({ "items": items }));
    assert_eq!(reply.ok()["errors"], false, "{}", reply.text);
}
