//! A table in a fight, over either transport. Calls and answers name characters as `@Aria`.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Write},
    process::{ChildStdout, Stdio},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use indexmap::IndexSet;

use super::{
    calls::*,
    cast::{self, BRAMS, LURKER, Lurker, OBSERVER, TAME_SEED, player_of},
};
use crate::support::*;

const NOBODY: &str = "00000000-0000-4000-8000-000000000000";

pub enum Wire {
    Http(Host, Client),
    /// A process for each principal.
    Stdio(Mutex<BTreeMap<&'static str, (Process, BufReader<ChildStdout>)>>),
}

pub struct Fight {
    wire: Wire,
    pub ids: BTreeMap<&'static str, String>,
    keys: AtomicUsize,
    /// Who was answered what.
    answers: Mutex<Vec<(&'static str, String)>>,
}

impl Wire {
    pub fn http(gateway: &Gateway) -> Self {
        Self::Http(gateway.host(), gateway.client("/dnd/mcp"))
    }

    pub fn stdio(home: &Home) -> Self {
        let start = |who| {
            let mut command = home.command(&format!("stdio dnd --principal {who}"));
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let output = BufReader::new(child.stdout.take().unwrap());
            (who, (Process(child), output))
        };
        Self::Stdio(Mutex::new([DM, PLAYER, BRAMS, OBSERVER].map(start).into()))
    }

    fn send(&self, id: &str, who: &str, tool: &str, arguments: Value, envelope: Value) -> Reply {
        match self {
            Self::Http(host, client) => {
                let table = Table { id: id.into(), host: host.clone(), client: client.clone() };
                table.call_with(who, tool, arguments, envelope)
            }
            Self::Stdio(children) => {
                let params = json!({ "name": tool, "arguments": arguments });
                let (_, message) = Client::new("").prepare("tools/call", params);
                let (mut children, mut text) = (children.lock().unwrap(), String::new());
                let (child, output) = children.get_mut(who).unwrap();
                let line = format!("{message}\n");
                child.0.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
                output.read_line(&mut text).unwrap();
                let json = serde_json::from_str(&text).unwrap();
                Reply { status: 200, headers: <_>::default(), text, json }
            }
        }
    }
}

impl Fight {
    /// At the start of Aria's first turn.
    pub fn new(gateway: &Gateway) -> Self {
        Self::begun(Wire::http(gateway), TAME_SEED, &LURKER)
    }

    pub fn begun(wire: Wire, seed: &str, lurker: &Lurker) -> Self {
        let fight = Self::in_play(wire, seed, lurker);
        fight.play(Call(DM, "combat_start", cast::start(lurker))).ok();
        fight
    }

    pub fn in_play(wire: Wire, seed: &str, lurker: &Lurker) -> Self {
        let new = json!({ "name": "Salt & Ash", "random_seed": seed, "idempotency_key": unique() });
        let id = text(&wire.send("", DM, "campaign_create", new, json!({})).data()["id"]);
        let ids = [("@campaign", id), ("@Nobody", NOBODY.into())].into();
        let mut fight = Self { wire, ids, keys: <_>::default(), answers: <_>::default() };
        for (known_as, payload) in cast::characters(lurker) {
            let payload = merged(payload, json!({ "campaign_id": "@campaign" }));
            let new = json!({ "mode": "direct", "payload": payload, "idempotency_key": unique() });
            let made = fight.send(&Call(DM, "character_create_from", new)).data();
            fight.ids.insert(known_as, text(&made["result"]["id"]));
        }
        for (who, role) in [(PLAYER, "player"), (BRAMS, "player"), (OBSERVER, "observer")] {
            fight.seat(who, role);
        }
        for actor in ["@Aria", "@Bram"] {
            fight.grant(player_of(actor), actor, true, true);
        }
        fight.play(Call(DM, "game_phase", json!({ "action": "set", "tool_profile": "play" }))).ok();
        fight.answers.lock().unwrap().clear();
        fight
    }

    pub fn seat(&self, who: &str, role: &str) {
        let grant =
            json!({ "scope": "campaign", "principal_id": who, "payload": { "role": role } });
        self.ask(DM, "access_grant", grant).ok();
    }

    pub fn grant(&self, who: &str, actor: &str, control: bool, view: bool) {
        let flags = json!({ "actor_id": actor, "can_control": control, "can_view_private": view });
        let grant = json!({ "scope": "actor", "principal_id": who, "payload": flags });
        self.ask(DM, "access_grant", grant).ok();
    }

    pub fn send(&self, call: &Call) -> Reply {
        self.send_with(call, json!({}))
    }

    pub fn send_with(&self, Call(who, tool, arguments): &Call, envelope: Value) -> Reply {
        let with_ids = |value: &Value| {
            let text =
                self.ids.iter().fold(value.to_string(), |it, (name, id)| it.replace(name, id));
            serde_json::from_str(&text).unwrap()
        };
        let (arguments, envelope) = (with_ids(arguments), with_ids(&envelope));
        let reply = self.wire.send(&self.ids["@campaign"], who, tool, arguments, envelope);
        let text = self.ids.iter().fold(reply.text, |text, (name, id)| text.replace(id, name));
        let reply = Reply { json: serde_json::from_str(&text).unwrap(), text, ..reply };
        self.answers.lock().unwrap().push((*who, answer(&reply)));
        reply
    }

    /// For a tool that takes a `campaign_id`.
    pub fn ask(&self, who: &'static str, tool: &'static str, arguments: Value) -> Reply {
        self.send(&Call(who, tool, merged(json!({ "campaign_id": "@campaign" }), arguments)))
    }

    /// At the revision of what it changes, and with a new key, unless it has its own.
    pub fn guarded(&self, Call(who, tool, arguments): Call) -> Call {
        let name = if tool.starts_with("dnd_") { "expected_campaign" } else { "expected" };
        let mut guard = match arguments["character_id"].as_str() {
            Some(id) => json!({ "expected_revision": self.card(DM, id)["revision"] }),
            None => {
                json!({ "campaign_id": "@campaign", format!("{name}_revision"): self.revision() })
            }
        };
        guard["idempotency_key"] =
            format!("key-{}", self.keys.fetch_add(1, Ordering::SeqCst)).into();
        Call(who, tool, merged(guard, arguments))
    }

    pub fn play(&self, call: Call) -> Reply {
        self.send(&self.guarded(call))
    }

    #[track_caller]
    pub fn end_turns(&self, actors: &[&str]) {
        for actor in actors {
            self.play(end_turn(actor)).ok();
        }
    }

    pub fn revision(&self) -> i64 {
        let phase = self.ask(DM, "game_phase", json!({ "action": "get" })).data();
        phase["result"]["campaign_revision"].as_i64().unwrap()
    }

    #[track_caller]
    pub fn view(&self, who: &'static str, view: &str) -> Value {
        self.ask(who, "combat_query", json!({ "view": view })).data()["result"].clone()
    }

    pub fn render(&self, who: &'static str, payload: Value) -> Reply {
        self.ask(who, "combat_query", json!({ "view": "render", "payload": payload }))
    }

    pub fn presentation(&self, who: &'static str, rolled: &Value) -> Reply {
        let id = text(&rolled["resolution_id"]);
        self.ask(who, "resolution_presentation", json!({ "resolution_id": id }))
    }

    #[track_caller]
    pub fn card(&self, who: &'static str, actor: &str) -> Value {
        self.send(&get_character(who, actor)).data()["result"].clone()
    }

    pub fn hp(&self, actor: &str) -> i64 {
        self.card(DM, actor)["sheet"]["combat"]["hp"]["value"].as_i64().unwrap()
    }

    /// All that a DM can read of the campaign and its characters.
    pub fn state(&self) -> [Value; 2] {
        let cast = cast::characters(&LURKER).map(|(known_as, _)| known_as);
        let payload = json!({ "campaign_id": "@campaign", "character_ids": cast });
        let batch = Call(DM, "character_query", json!({ "view": "batch", "payload": payload }));
        [get_campaign(DM, "get"), batch].map(|call| self.send(&call).data()["result"].clone())
    }

    /// What these members were answered, with ids and digests numbered as they first appear.
    pub fn transcript(&self, members: &[&str]) -> Vec<String> {
        let mut met = IndexSet::new();
        let mut numbered = |text: &String| {
            let runs = text.as_bytes().split(|it| !matches!(it, b'0'..=b'9' | b'a'..=b'f' | b'-'));
            runs.filter(|run| run.len() >= 32).fold(text.clone(), |text, id| {
                let id = str::from_utf8(id).unwrap().trim_matches('-');
                text.replace(id, &format!("#{}", met.insert_full(id.to_owned()).0))
            })
        };
        let answers = self.answers.lock().unwrap();
        let heard = answers.iter().filter(|(who, _)| members.contains(who));
        heard.map(|(_, text)| numbered(text)).collect()
    }
}

/// Text, pictures, data and errors, but not the receipt, which is new for each request.
pub fn answer(reply: &Reply) -> String {
    let result = &reply.json["result"];
    let blocks = result["content"].as_array().into_iter().flatten();
    let blocks = Vec::from_iter(blocks.map(|block| [&block["text"], &block["data"]]));
    json!([result["structuredContent"], blocks, reply.json["error"]]).to_string()
}

/// The `result` of an answer, without the binding that is put in it.
#[track_caller]
pub fn bare_result(data: &Value) -> Value {
    let mut result = data["result"].clone();
    result.as_object_mut().unwrap().shift_remove("host_context_binding");
    result
}

#[track_caller]
pub fn assert_alike(left: &[String], right: &[String]) {
    left.iter().zip(right).for_each(|(left, right)| assert_eq!(left, right));
    assert_eq!(left.len(), right.len());
}
