//! Random elements from a seed.

use std::collections::BTreeMap;

use crate::support::*;

/// The types in play, each with a text field of its own that no stub keeps.
pub const TYPES: [(&str, &str); 10] = [
    ("character", "background"),
    ("collective", "activity"),
    ("construct", "history"),
    ("event", "history"),
    ("law", "purpose"),
    ("narrative", "story"),
    ("object", "origins"),
    ("relation", "background"),
    ("title", "authority"),
    ("location", "customs"),
];

/// The holder, its field, and the target.
const MANY: [(&str, &str, &str); 20] = [
    ("character", "friends", "character"),
    ("character", "objects", "object"),
    ("collective", "characters", "character"),
    ("collective", "equipment", "object"),
    ("construct", "characters", "character"),
    ("construct", "constructs", "construct"),
    ("construct", "titles", "title"),
    ("construct", "locations", "location"),
    ("event", "characters", "character"),
    ("event", "objects", "object"),
    ("law", "locations", "location"),
    ("location", "founders", "character"),
    ("narrative", "characters", "character"),
    ("narrative", "collectives", "collective"),
    ("narrative", "events", "event"),
    ("object", "materials", "construct"),
    ("relation", "characters", "character"),
    ("relation", "narratives", "narrative"),
    ("title", "characters", "character"),
    ("title", "holders", "character"),
];
const ONE: [(&str, &str, &str); 5] = [
    ("character", "location", "location"),
    ("narrative", "narrator", "character"),
    ("narrative", "protagonist", "character"),
    ("object", "location", "location"),
    ("relation", "actor", "character"),
];

pub const WORDS: [&str; 5] = ["amber", "brine", "cinder", "dusk", "ember"];
pub const CHOSEN_IDS: &str = "00000000-0000-4000-8000-";

/// The type of each element, by id.
pub type Cast = BTreeMap<String, &'static str>;

pub fn id(number: usize) -> String {
    format!("{CHOSEN_IDS}{number:012}")
}

/// `LOREGATE_TEST_SEEDS=100` tries that many.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("LOREGATE_TEST_SEEDS").map_or(usual, |many| many.parse().unwrap())
}

/// Every element of those types that a reader lists, by id. `query` ends each request.
pub fn read_all(api: &Client, query: &str) -> BTreeMap<String, Value> {
    let pages = TYPES.iter().map(|(of, _)| api.get(&format!("/{of}?limit=1000{query}")));
    let bodies = pages.flat_map(|page| page.ok()["data"].as_array().unwrap().clone());
    bodies.map(|body| (text(&body["id"]), body)).collect()
}

pub fn own_text(of: &str) -> &'static str {
    TYPES.iter().find(|(other, _)| *other == of).unwrap().1
}

pub fn list_field(of: &str) -> &'static str {
    MANY.iter().find(|(holder, ..)| *holder == of).unwrap().1
}

/// Its own generator, so that a seed means the same world for good.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % end
    }

    pub fn one_in(&mut self, many: usize) -> bool {
        self.below(many) == 0
    }

    pub fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }

    pub fn words(&mut self) -> String {
        Vec::from_iter((0..=self.below(3)).map(|_| self.pick(&WORDS))).join(" ")
    }

    /// Up to `most` elements of a type.
    pub fn some(&mut self, cast: &Cast, of: &str, most: usize) -> Vec<String> {
        let mut all = Vec::from_iter(cast.keys().filter(|id| cast[*id] == of).cloned());
        let many = self.below(most + 1).min(all.len());
        (0..many).map(|_| all.swap_remove(self.below(all.len()))).collect()
    }

    /// A body that links to some of `cast`.
    pub fn element(&mut self, of: &str, cast: &Cast) -> Value {
        let mut body = json!({ "name": self.words() });
        for (_, field, target) in MANY.iter().filter(|(holder, ..)| *holder == of) {
            body[field] = json!(self.some(cast, target, 3));
        }
        for (_, field, target) in ONE.iter().filter(|(holder, ..)| *holder == of) {
            body[field] = json!(self.some(cast, target, 2).pop());
        }
        if matches!(of, "event" | "narrative") && self.one_in(2) {
            body["start_date"] = json!(self.below(100));
        }
        if self.one_in(8) {
            body["x_review_proposed"] = json!({ "evidence": "a hunch" });
        }
        let lens = json!({ "depth": self.below(3), "budget": 1 + self.below(6), "mail": "all" });
        let kind = match (of, self.below(6)) {
            ("narrative", 0 | 1) => json!({ "supertype": "Message" }),
            ("narrative", 2) => json!({ "supertype": "Message", "x_room_of": "the hall" }),
            ("relation", 0 | 1) => json!({ "supertype": "Tenure" }),
            ("relation", 2 | 3) => {
                json!({ "supertype": "Work item", "subtype": "open", "x_room_of": "the hall" })
            }
            ("construct", 0..=2) => json!({ "supertype": "Lens", "x_lens": lens }),
            ("construct", 3) => json!({ "supertype": "Working style" }),
            ("construct", 4) => json!({ "supertype": "Domain", "x_charter_of": "the world" }),
            _ => json!({}),
        };
        merged(body, kind)
    }

    pub fn charter(&mut self, cast: &Cast) -> Value {
        let description = self.some(cast, "object", 2).join(" ");
        let marks = json!({ "supertype": "Charter", "x_charter_of": "the world" });
        merged(json!({ "name": "Charter", "description": description }), marks)
    }
}
