//! What each read and write of a world costs, in a small world and in a large one.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use uuid::Uuid;

use crate::{paths::LIMITS, support::*};

pub const SIZES: [usize; 2] = [1_000, 100_000];
const TURN: Duration = Duration::from_millis(1500);
const FEWEST_CALLS: usize = 5;
pub const RARE_WORD: &str = "quillwort";
pub const COMMON_WORD: &str = "w1";

pub const HERO: usize = 0;
const CIRCLE: usize = 1;
/// The bulk writes' ids start here.
const BEYOND: usize = 1_000_000;

/// A tool with its arguments, the same as a route, and text that either answer must hold.
struct Call {
    tool: (&'static str, Value),
    route: (&'static str, String, Value),
    expected: String,
}

/// It is given the world's size, and a number that no other call has.
type Make = fn(usize, usize) -> Call;

const CASES: [(&str, Make); 7] = [
    ("get", get),
    ("page of 50", page),
    ("search, rare word", |_, _| search(RARE_WORD, r#""count":5"#)),
    ("search, common word", |_, _| search(COMMON_WORD, r#""truncated":true"#)),
    ("feed, 50 rows", feed),
    ("draught", draught),
    ("bulk of 1,000", bulk),
];

/// These should cost at most twice as much in the large world.
const FLAT: [&str; 3] = [CASES[0].0, CASES[1].0, CASES[2].0];

pub fn run() {
    let worlds = SIZES.map(Served::new);
    println!("| Call | Door | Caller | 1,000: ms | 100,000: ms | Ratio |");
    println!("| --- | --- | --- | ---: | ---: | ---: |");
    let mut calls = 0;
    for (name, make) in CASES {
        for (door, caller) in
            [("MCP", "owner"), ("MCP", "guest"), ("REST", "owner"), ("REST", "guest")]
        {
            let (start, mut times) = (Instant::now(), [Vec::new(), Vec::new()]);
            // The worlds take turns, so that a slow spell of the machine falls on both.
            while start.elapsed() < TURN || times[0].len() < FEWEST_CALLS {
                calls += 1;
                for (Served { size, world, guest, .. }, times) in worlds.iter().zip(&mut times) {
                    let client = if caller == "owner" { &world.owner } else { &guest.mcp };
                    times.push(timed(client, door, make(*size, calls), caller));
                }
            }
            let [small, large] = times.map(|mut times| {
                times.sort();
                times[times.len() / 2].as_secs_f64() * 1e3
            });
            let ratio = large / small;
            let missed = if FLAT.contains(&name) && ratio > 2.0 { " (over 2)" } else { "" };
            println!(
                "| {name} | {door} | {caller} | {small:.2} | {large:.2} | {ratio:.2}{missed} |"
            );
        }
    }
}

/// From sending the request to having the last byte of its answer.
fn timed(client: &Client, door: &str, call: Call, caller: &str) -> Duration {
    let Call { tool: (name, arguments), route, expected } = call;
    let (client, method, path, body) = match door {
        "MCP" => {
            let params = json!({ "name": name, "arguments": arguments });
            let (client, message) = client.prepare("tools/call", params);
            (client, "POST", String::new(), message)
        }
        _ => (client.api(), route.0, route.1, route.2),
    };
    // Each caller replaces elements of its own.
    let own = if caller == "owner" { "-aaaa-" } else { "-bbbb-" };
    let body = if body.is_null() { String::new() } else { body.to_string().replace("-ffff-", own) };
    let start = Instant::now();
    let answer = client.open(method, &path, body).body_mut().read_to_string().unwrap();
    let time = start.elapsed();
    assert!(answer.contains(&expected), "expected {expected}, got {answer:.500}");
    time
}

fn read(tool: &'static str, arguments: Value, path: String, expected: &str) -> Call {
    Call { tool: (tool, arguments), route: ("GET", path, Value::Null), expected: expected.into() }
}

fn get(size: usize, number: usize) -> Call {
    let id = id((number * 7919) % (size / 10) * 10 + 9);
    read("get_element", json!({ "type": "narrative", "id": id }), format!("/narrative/{id}"), &id)
}

fn page(_: usize, _: usize) -> Call {
    let arguments = json!({ "type": "narrative", "limit": 50 });
    read("list_elements", arguments, "/narrative?limit=50".into(), r#""has_more":true"#)
}

fn search(word: &str, expected: &str) -> Call {
    read("search_elements", json!({ "query": word }), format!("/search?q={word}"), expected)
}

fn feed(_: usize, _: usize) -> Call {
    read("get_changes", json!({ "limit": 50 }), "/changes?limit=50".into(), r#""has_more":true"#)
}

fn draught(_: usize, _: usize) -> Call {
    let path = format!("/character/{}/context?compact=true", id(HERO));
    read("get_draught", json!({ "id": id(HERO) }), path, r#""knowledge":[{"#)
}

fn bulk(_: usize, number: usize) -> Call {
    let items = json!({ "items": objects(1000, number as u64) });
    let (tool, route) = (("bulk_apply", items.clone()), ("POST", "/bulk".into(), items));
    Call { tool, route, expected: r#""errors":false"#.into() }
}

/// The items of a bulk write: the same Objects for any `seed`, with other text.
pub fn objects(count: usize, seed: u64) -> Value {
    let random = &mut StdRng::seed_from_u64(seed);
    let item = |place| {
        let id = id(BEYOND + place).replacen("-0000-", "-ffff-", 1);
        let element =
            json!({ "id": id, "name": prose(random, 2), "description": prose(random, 30) });
        json!({ "type": "object", "element": element })
    };
    (0..count).map(item).collect()
}

/// A gateway with one imported world, its owner, and a guest who plays the hero.
pub struct Served {
    size: usize,
    pub guest: Member,
    pub world: World,
    pub gateway: Gateway,
}

impl Served {
    pub fn new(size: usize) -> Self {
        let gateway = Gateway::on(Home::with_config(LIMITS));
        let first = World::new(&gateway);
        let file = gateway.home.write("world.json", export(size).to_string());
        let import = format!("world import {} --owner {}", file.display(), first.account_id);
        let start = Instant::now();
        let made = gateway.home.run(&import);
        println!("Imported {size} elements in {:.1} s.\n", start.elapsed().as_secs_f64());
        let key = text(&made["key"]);
        let world = World { id: text(&made["id"]), owner: first.owner.key(&key), key, ..first };
        let guest = world.seat("guest");
        let member = world.path(&format!("/members/{}", guest.id));
        world.account.patch(&member, json!({ "character": id(HERO) })).ok();
        Self { size, guest, world, gateway }
    }
}

pub fn id(number: usize) -> String {
    Uuid::from_u128(number as u128 + 1).to_string()
}

/// Words from a vocabulary of 20,000, as unevenly used as a language's.
pub fn prose(random: &mut StdRng, words: usize) -> String {
    let word = |_| format!("w{}", 20_000f64.powf(random.random()) as u32);
    Vec::from_iter((0..words).map(word)).join(" ")
}

/// Of each ten elements, two are Characters, two Locations, three Events and three Narratives. The
/// hero's circle holds one of those Narratives, so a guest's slice is a tenth of either world.
fn export(size: usize) -> Value {
    let random = &mut StdRng::seed_from_u64(size as u64);
    let mut elements = json!({});
    for number in 0..size {
        let mut any = |last_digit| id(random.random_range(1..size / 10) * 10 + last_digit);
        let (of, links) = match number % 10 {
            _ if number == CIRCLE => ("collective", json!({ "characters": [id(HERO)] })),
            0 | 1 => ("character", json!({ "location": any(2), "friends": [any(0), any(1)] })),
            2 | 3 => ("location", json!({ "parent_location": any(3) })),
            4..=6 => {
                let first = if number < 100 { id(HERO) } else { any(0) };
                let (who, places) = ([first, any(1)], [any(2)]);
                ("event", json!({ "characters": who, "locations": places, "start_date": number }))
            }
            7 | 8 => ("narrative", json!({ "events": [any(4)], "characters": [any(0)] })),
            _ => ("narrative", json!({ "events": [any(4)], "collectives": [id(CIRCLE)] })),
        };
        let rare = if number % (size / 5) == 9 { RARE_WORD } else { "" };
        let (name, description) = (prose(random, 2), format!("{} {rare}", prose(random, 30)));
        let element = json!({ "id": id(number), "name": name, "description": description });
        match &mut elements[of] {
            Value::Array(all) => all.push(merged(element, links)),
            none => *none = json!([merged(element, links)]),
        }
    }
    let world = json!({ "name": "Tidewater" });
    json!({ "format": "onlyworlds-world-export", "world": world, "elements": elements })
}
