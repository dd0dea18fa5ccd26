//! Modules: from Markdown to scenes, with progress, and what players see of them.

pub mod drafting;
mod playing;

use drafting::Draft;
use proptest::{
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};

use crate::support::*;

const CRYPT: &str = "\
# The Salt Crypt

A tide has opened an old door.

## The Gate

Gulls wheel over a rusted gate.

### Lock

It gives to a firm push.

## The Ossuary

The sexton is the lich.

# Aftermath

## Reward

Forty silver.
";

fn module<'a>(table: &'a Table, content: &str) -> Draft<'a> {
    Draft::start(table, "module_draft", json!({ "name": "Crypt.md", "content": content }))
}

fn query(table: &Table, who: &str, view: &str, payload: Value) -> Reply {
    let arguments = json!({ "campaign_id": table.id, "view": view, "payload": payload });
    table.call(who, "module_query", arguments)
}

#[track_caller]
fn view(table: &Table, who: &str, view: &str) -> Value {
    result(&query(table, who, view, json!(null)))
}

/// Without the binding that every answer carries.
#[track_caller]
fn result(reply: &Reply) -> Value {
    let mut result = reply.data()["result"].clone();
    result.as_object_mut().map(|fields| fields.shift_remove("host_context_binding"));
    result
}

fn scenes(draft: &Draft, field: &str) -> Vec<String> {
    each(&draft.read("get", json!({}))["result"]["inspection"]["scenes"], field)
}

#[test]
fn headings_become_chapters_and_scenes_however_the_file_was_saved() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let clean = module(&table, CRYPT);
    let keys = [
        "the-salt-crypt",
        "the-salt-crypt-the-gate",
        "the-salt-crypt-the-ossuary",
        "aftermath",
        "aftermath-reward",
    ];
    assert_eq!(scenes(&clean, "stable_key"), keys);
    let saved = module(&table, &format!("\u{feff}{}", CRYPT.replace('\n', "\r\n")));
    assert_eq!(saved.answer["inspection"], clean.answer["inspection"]);
    let spaced = format!("\n---\ntitle: Crypt\n# a comment\n---\n{}", CRYPT.replace('\n', "\n\n"));
    assert_eq!(scenes(&module(&table, &spaced), "stable_key"), keys);

    let many: String = (1..=5).map(|room| format!("### {room}\n")).collect();
    for (text, keys) in [
        ("Only prose.", "document-chapter-content"),
        ("Credits.\n# A\nText.", "front-matter-chapter-content a-chapter-content"),
        ("## A\n## B", "document-a document-b"),
        ("---\n\n## One: A\n\nx\n\n---\n## B", "document document-one-a document-b"),
        ("---\n# a comment\ntags:\n  - a\n---\n# A\n## B", "a a-b"),
        ("# A\n## ป่า\n## ป้า", "a a-ป่า a-ป้า"),
        ("One\n===\nTwo *big* `x`\n---\nText.", "one one-two-big-x"),
        ("# A\n## B\n```\n# no\n```\n> ## nor\n\n- ## this\n\n    ## code", "a a-b"),
        ("---\n# A\n## Note: B\n\n---\n## C", "front-matter-chapter-content a a-note-b a-c"),
        ("# A\n## Cave\n## CAVE!\n## ?", "a a-cave a-cave--2 a--2"),
        ("# 第一章\n### 酒馆", "第一章 第一章-酒馆"),
        (&format!("# A\n## B\n{many}"), "a a-b a-1 a-2 a-3 a-4 a-5"),
    ] {
        assert_eq!(scenes(&module(&table, text), "stable_key").join(" "), keys, "{text}");
    }
}

#[test]
fn what_may_be_a_mistake_is_kept_and_pointed_out() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let mut draft = module(&table, "---\nRead aloud: the door creaks.\n\n---\n## B\n<div>\n## C");
    assert!(draft.read("evidence", json!({})).to_string().contains("the door creaks"));
    let warnings = draft.answer["validation"]["warnings"].to_string();
    assert!(warnings.contains("`document-b` holds a `#` or `##` line"), "{warnings}");
    // It is stored for retries, so it must not grow with the draft.
    assert!(!draft.append("More.").text.contains("stable_key"));
}

#[test]
fn any_text_is_split_without_losing_a_word_or_repeating_a_key() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let line = "(#{1,7} |> |- |    |)(|a|B|é|龙|\\*a\\*) ?|```|===|---|<!--|-->";
    let lines = prop::collection::vec((line, any::<bool>(), "\n|\r\n|\n\n|\r"), 1..30);
    let config = ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let checked = TestRunner::new(config).run(&lines, |lines| {
        let marked = lines.iter().enumerate().map(|(place, (line, is_marked, end))| {
            format!("{line}{}{end}", if *is_marked { format!("w{place}w") } else { String::new() })
        });
        let written = format!("{}w", String::from_iter(marked));
        let mut draft = module(&table, &written);
        let keys = std::collections::BTreeSet::from_iter(scenes(&draft, "stable_key"));
        let ids = scenes(&draft, "scene_id");
        prop_assert_eq!(keys.len(), ids.len());
        draft.finalize().ok();
        let read = |id| query(&table, DM, "scene", json!({ "scene_id": id })).data();
        let read = String::from_iter(ids.iter().map(|id| text(&read(id)["result"]["content"])));
        let ink = |text: &str| String::from_iter(text.split_whitespace());
        prop_assert_eq!(ink(&read), ink(&written));
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn webs_studio_takes_a_draft_from_start_to_final() {
    let gateway = Gateway::new();
    let table = Table::new(&gateway);
    let source = json!({ "title": "Crypt", "source_key": "p:1", "name": "m.md", "content": CRYPT });
    let start = json!({
        "campaign_id": table.id, "action": "start", "payload": source, "idempotency_key": "k",
    });
    let started = table.call(DM, "module_draft", start.clone()).data();
    assert_eq!(table.call(DM, "module_draft", start).data(), started);
    let answer = started["result"].clone();
    let (job, gate) = (&answer["job"], &answer["inspection"]["scenes"][1]);
    assert_eq!(
        json!([started["status"], job["state"], job["kind"], answer["validation"]["valid"]]),
        json!(["editing", "imported", "module", true])
    );
    assert_eq!((&job["id"], &job["module_id"]), (&answer["job_id"], &answer["module_id"]));
    assert_eq!(
        json!([gate["title"], gate["chapter"], gate["ordinal"]]),
        json!(["The Gate", "The Salt Crypt", 1])
    );
    assert_eq!((view(&table, DM, "list"), table.revision()), (json!([]), json!(2)));

    let mut draft = Draft { table: &table, tool: "module_draft", answer: answer.clone() };
    let chunks = draft.read("evidence", json!({ "kind": "chunks", "limit": 100 }));
    assert_eq!(chunks["result"][2]["heading_path"], json!(["The Salt Crypt", "The Gate", "Lock"]));
    let of_gate = draft.read("evidence", json!({ "scene_id": gate["scene_id"], "limit": 1 }));
    let rest = json!({ "scene_id": gate["scene_id"], "cursor": of_gate["next_cursor"] });
    assert_eq!(draft.read("evidence", rest)["result"], json!([chunks["result"][2]]));
    assert_eq!(draft.read("evidence", json!({ "query": "LICH" }))["page"]["total_count"], 1);

    let package = json!({ "manifest": { "title": "Crypt" }, "dependencies": [], "note": "why" });
    draft.edit("package", package.clone()).ok();
    assert_eq!(draft.read("get", json!({ "view": "package" }))["result"]["pack_draft"], package);
    let mut stale = Draft { answer, ..draft };
    stale.finalize().refused("the import job is at 2");
    let confirmed = |confirmed| {
        let confirmation = json!({ "confirmed": confirmed, "note": "read" });
        json!({ "pack_id": "dnd5e.module.crypt", "version": "1.0.0", "confirmation": confirmation })
    };
    draft.write("finalize", confirmed(false)).refused("not confirmed");
    draft.write("finalize", confirmed(true)).ok();
    assert_eq!(
        json!([draft.answer["job"]["state"], draft.answer["artifact"], draft.answer["summary"]]),
        json!(["compiled", "m.md", { "chapters": 2, "scenes": 5 }])
    );
    assert_eq!(each(&view(&table, DM, "list"), "title"), ["Crypt"]);
    draft.append("## More").refused("is final");
}

#[test]
fn a_draft_refuses_what_it_cannot_use_and_says_why() {
    let gateway = Gateway::new();
    let (table, other) = (Table::new(&gateway), Table::new(&gateway));
    let start = |payload| drafting::call(&table, DM, "module_draft", "start", payload, json!(null));
    let named = |content: &str| json!({ "name": "a", "content": content });
    for (payload, why) in [
        (json!({ "source_path": "crypt.md" }), "reads no files"),
        (json!({ "name": "a" }), "payload.content"),
        (json!({ "content": "a" }), "payload.name"),
        (json!({ "name": " ", "content": "a" }), "name: expected more"),
        (merged(named("a"), json!({ "titel": "b" })), "titel"),
        (merged(named("a"), json!({ "visibility": "public" })), "another step"),
        (named("a\0"), "U+0000"),
        (named(&"## a\n".repeat(1001)), "1000 scenes"),
        (named(&"#\n".repeat(10_001)), "10000 sections"),
    ] {
        start(payload).refused(why);
    }
    let jobs = || drafting::call(&table, DM, "module_draft", "get", json!({}), json!(null)).data();
    assert_eq!(jobs()["result"]["jobs"], json!([]));

    let mut draft = module(&table, "---\ntitle: Nothing\n---");
    assert_eq!(draft.answer["validation"]["valid"], false);
    draft.finalize().refused("no scenes");
    draft.edit("replace_part", json!({ "part": 2, "content": "a" })).refused("last part is 1");
    draft.edit("replace_part", json!({ "part": 1, "content": "# A" })).ok();
    draft.open(&["b"]).refused("no scene `b`");
    for _ in 0..5 {
        draft.append(&"word ".repeat(12_000)).ok();
    }
    draft.finalize().refused("262144 bytes");
    Draft { table: &other, answer: draft.answer.clone(), ..draft }.finalize().refused("has no");
    let mut as_rules = Draft { tool: "rulebook_draft", answer: draft.answer.clone(), ..draft };
    as_rules.finalize().refused("no rulebook");
    assert_eq!(each(&jobs()["result"]["jobs"], "id"), [text(&draft.answer["job_id"])]);
    assert_eq!(draft.edit("remove", json!({})).data()["status"], "removed");
    assert_eq!(jobs()["result"]["jobs"], json!([]));
}
