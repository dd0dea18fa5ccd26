//! Conversations with NPCs: who hears what, and what is left when they end.

use crate::{
    events::{list, pages},
    support::*,
};

pub struct Talk<'a> {
    table: &'a Table,
    /// To the last step that was taken.
    pub answer: Value,
}

pub fn call(table: &Table, who: &str, action: &str, payload: Value) -> Reply {
    let payload = merged(json!({ "idempotency_key": unique() }), payload);
    let arguments = json!({ "campaign_id": table.id, "action": action, "payload": payload });
    table.call(who, "npc_conversation", arguments)
}

impl<'a> Talk<'a> {
    pub fn open(table: &'a Table, actors: &[&String]) -> Self {
        let answer = call(table, DM, "open", json!({ "participant_actor_ids": actors })).data();
        Self { table, answer }
    }

    pub fn call(&self, action: &str, payload: Value) -> Reply {
        let guard = json!({
            "conversation_id": self.answer["conversation_id"],
            "expected_conversation_revision": self.answer["conversation_revision"],
        });
        call(self.table, DM, action, merged(guard, payload))
    }

    pub fn say(&mut self, action: &str, speaker: &str, content: &str, facts: Value) {
        self.answer = self.call(action, line(speaker, content, facts)).data();
    }
}

fn line(speaker: &str, content: &str, facts: Value) -> Value {
    json!({ "event": { "speaker_actor_id": speaker, "content": content }, "audience_facts": facts })
}

fn contents(lines: &Value) -> Value {
    lines.as_array().unwrap().iter().map(|line| line["content"].clone()).collect()
}

/// Two player characters and an NPC, with the table in play.
fn cast(table: &Table) -> [String; 3] {
    let cast = [("Isa", "pc"), ("Bram", "pc"), ("Hob", "npc")]
        .map(|(name, kind)| table.character(json!({ "name": name, "character_type": kind })));
    table.set_phase(DM, "play").ok();
    cast
}

#[test]
fn each_player_reads_what_their_character_heard() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let [isa, bram, hob] = cast(&table);
    let hold = || {
        let mut talk = Talk::open(&table, &[&isa, &bram, &hob]);
        talk.say("ingest", &isa, "Who rang?", json!({ "response_actor_ids": [hob] }));
        assert_eq!(talk.answer["awaiting_actor_ids"], json!([hob]));
        talk.say("publish", &hob, "The sexton.", json!({ "understood_actor_ids": [isa] }));
        assert_eq!(talk.answer["awaiting_actor_ids"], json!([]));
        talk.say("publish", &hob, "Go north.", json!({ "partial_renditions": { &bram: "Go…" } }));
        let noticed = json!({ "perceived_actor_ids": [bram], "understood_actor_ids": [] });
        talk.say("ingest", &isa, "A prayer.", noticed);
        talk
    };
    let (all, brams) = (
        json!(["Who rang?", "The sexton.", "Go north.", "A prayer."]),
        json!(["Who rang?", "Go…", null]),
    );
    let talk = hold();
    assert_eq!(contents(&talk.call("get", json!({})).data()["transcript"]), all);
    assert_eq!(contents(&talk.call("get", json!({ "actor_id": bram })).data()["heard"]), brams);
    assert_eq!(pages(&table, DM, json!({})), [""]);

    let closed = talk.call("close", json!({ "summary": "first" })).data();
    assert_eq!(contents(&closed["event"]["payload"]["transcript"]), all);
    let (brams_player, guest) = (
        json!({ "payload": { "actor_id": bram } }),
        json!({ "payload": { "audience": "player" } }),
    );
    let read = |view: &Value| list(&table, DM, merged(view.clone(), json!({ "limit": 1 })));
    let transcript = |view| contents(&read(view).data()["result"][0]["payload"]["transcript"]);
    assert_eq!(transcript(&brams_player), brams);
    assert!(!read(&brams_player).text.contains(&hob));
    assert_eq!(pages(&table, DM, merged(brams_player.clone(), json!({ "query": "sexton" }))), [""]);
    assert_eq!(pages(&table, DM, guest.clone()), [""]);

    hold().call("close", json!({ "summary": "second", "audience_scope": "party" })).ok();
    assert_eq!((transcript(&guest), transcript(&brams_player)), (json!(["Who rang?"]), brams));
    hold().call("close", json!({ "summary": "third", "audience_scope": "dm" })).ok();
    assert_eq!(hold().call("abort", json!({})).data()["status"], "aborted");
    assert_eq!(pages(&table, DM, json!({})), ["first second third"]);
    assert_eq!(pages(&table, DM, brams_player.clone()), ["first second"]);
    assert_eq!(call(&table, DM, "list", json!({})).data()["count"], 0);
}

#[test]
fn a_step_applies_once_and_a_wrong_one_says_why() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    call(&table, DM, "list", json!({})).refused("lobby");
    let ([isa, bram, hob], [stranger, ..]) = (cast(&table), cast(&other));
    assert_eq!(call(&table, PLAYER, "list", json!({})).tool_error().0, "authorization_denied");
    let open = |actors| call(&table, DM, "open", json!({ "participant_actor_ids": actors }));
    open(json!([isa, bram])).refused("needs an NPC");
    open(json!([hob, stranger])).refused("has no character");

    let mut talk = Talk::open(&table, &[&isa, &hob, &isa]);
    assert_eq!(each(&talk.answer["participants"], "name"), ["Isa", "Hob"]);
    let keyed =
        |content| merged(line(&isa, content, json!(null)), json!({ "idempotency_key": "k" }));
    let first = talk.call("ingest", keyed("Hello")).data();
    assert_eq!(talk.call("ingest", keyed("Hello")).data(), first);
    assert_eq!(talk.call("close", json!({})).tool_error().0, "stale_revision");
    talk.answer = first.clone();
    assert_eq!(talk.call("ingest", keyed("Hello")).data(), first);
    talk.call("ingest", keyed("Goodbye")).refused("another request");

    let facts = |facts| line(&isa, "a", facts);
    for (payload, why) in [
        (json!({ "idempotency_key": null }), "payload.idempotency_key"),
        (json!({ "expected_conversation_revision": null }), "expected_conversation_revision"),
        (json!({}), "needs `payload.event`"),
        (json!({ "event": { "content": "a" } }), "speaker_actor_id"),
        (line(&bram, "a", json!(null)), "not a participant"),
        (facts(json!({ "understood_actor_ids": [bram] })), "not a participant"),
        (facts(json!({ "perceived_actor_ids": [], "response_actor_ids": [hob] })), "must be in"),
        (facts(json!({ "partial_renditions": { &isa: "a" } })), "do not understand"),
        (facts(json!({ "response_actor_ids": [isa] })), "NPCs and monsters alone"),
    ] {
        talk.call("ingest", payload).refused(why);
    }
    talk.call("publish", facts(json!(null))).refused("Use `ingest`");
    Talk { table: &other, answer: first }.call("get", json!({})).refused("no open conversation");

    let long = "龙".repeat(6000);
    (0..14).for_each(|_| talk.say("publish", &hob, &long, json!(null)));
    talk.call("publish", line(&hob, &long, json!(null))).refused("262144 bytes");
    let close = || talk.call("close", json!({ "idempotency_key": "end" })).data();
    assert_eq!(close(), close());
    talk.call("abort", json!({})).refused("no open conversation");
    assert_eq!(pages(&table, DM, json!({})), ["A conversation was held."]);
    assert_eq!(table.revision(), 3);

    (0..10).for_each(|_| _ = open(json!([hob])).ok());
    open(json!([hob])).refused("10 conversations");
}

#[test]
fn a_page_of_long_transcripts_ends_early_and_loses_none() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let ([.., hob], long) = (cast(&table), "🐉".repeat(6000));
    for summary in ["a", "b", "c", "d", "e", "f"] {
        let mut talk = Talk::open(&table, &[&hob]);
        (0..10).for_each(|_| talk.say("publish", &hob, &long, json!(null)));
        talk.call("close", json!({ "summary": summary })).ok();
    }
    assert_eq!(pages(&table, DM, json!({})), ["b c d e f", "a"]);
}

#[test]
fn a_whisper_stays_one_when_the_party_is_told_of_the_talk() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let [isa, bram, hob] = cast(&table);
    let mut talk = Talk::open(&table, &[&isa, &bram, &hob]);
    talk.say("publish", &hob, "Trust nobody.", json!({ "understood_actor_ids": [bram] }));
    talk.call("close", json!({ "audience_scope": "party" })).ok();
    let read_as = |actor| {
        let list =
            json!({ "campaign_id": table.id, "action": "list", "payload": { "actor_id": actor } });
        table.call(DM, "campaign_event", list).data().to_string().contains("Trust nobody.")
    };
    assert_eq!([read_as(&isa), read_as(&bram)], [false, true]);
}
