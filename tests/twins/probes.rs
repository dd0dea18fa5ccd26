//! All that a caller can ask. A word that starts with `$` stands for an id that the server minted.

use super::{
    dice::*,
    model::{Model, Sight},
    twin::MARKERS,
};
use crate::support::*;

#[derive(Debug)]
pub enum Probe {
    Mcp(&'static str, Value),
    Rest(&'static str, String, Value),
    /// With an `If-Match` that is out of date.
    Stale(&'static str, String),
}

#[derive(Default)]
pub struct Probes(pub Vec<Probe>);

impl Probes {
    /// `filed` are the two elements that have a file and a proposal, as `/type/id`.
    pub fn all(model: &Model, dice: &mut Dice, filed: [&str; 2]) -> Self {
        let (mut probes, mut targets) = (Self::default(), vec![("event".to_owned(), id(999))]);
        for sight in [Sight::Unseen, Sight::Unseen, Sight::Stub, Sight::Whole, Sight::Whole] {
            let all = Vec::from_iter(model.elements.keys().filter(|id| model.sight(id) == sight));
            let picked = (!all.is_empty()).then(|| dice.pick(&all));
            targets.extend(picked.map(|id| (text(&model.elements[id]["type"]), id.clone())));
        }
        probes.of_the_world();
        probes.lists(dice);
        probes.searches();
        probes.draughts(model, dice);
        probes.attachments(filed);
        targets.iter().for_each(|(of, id)| probes.reads(of, id));
        let withheld = model.elements.iter().filter(|(id, _)| model.sight(id) != Sight::Whole);
        withheld.for_each(|(_, it)| probes.guess(it));
        targets.iter().for_each(|(of, id)| probes.writes(of, id, dice));
        // What the writes left behind.
        probes.of_the_world();
        probes
    }

    fn get(&mut self, path: impl Into<String>) {
        self.send("GET", path, Value::Null);
    }

    fn send(&mut self, method: &'static str, path: impl Into<String>, body: Value) {
        self.0.push(Probe::Rest(method, path.into(), body));
    }

    fn call(&mut self, tool: &str, arguments: Value) {
        self.0.push(Probe::Mcp("tools/call", json!({ "name": tool, "arguments": arguments })));
    }

    fn resource(&mut self, path: &str) {
        self.0.push(Probe::Mcp("resources/read", json!({ "uri": format!("onlyworlds://{path}") })));
    }

    fn of_the_world(&mut self) {
        let paths = "/world /me /members /world/hidden /world/files /world/proposals?state=all \
            /world/$world/lenses?resolve=true /world/$world/lenses?resolve=true&read_as=co_builder \
            /changes /changes?head=true /changes?limit=3 /changes?after=2020-01-01T00:00:00Z \
            /links /character?as=$member";
        paths.split_whitespace().for_each(|path| self.get(path));
        for tool in ["list_worlds", "get_me", "get_changes", "list_element_types"] {
            self.call(tool, json!({}));
        }
        self.call("count_elements", json!({}));
        self.call("get_image_upload_ticket", json!({}));
        self.call("get_element_schema", json!({ "type": "law" }));
        self.call("search_schema", json!({ "query": "date" }));
        ["world", "schema", "schema/law"].into_iter().for_each(|path| self.resource(path));
        self.send("PATCH", "/world", json!({ "name": "Mine" }));
        self.send("POST", "/links", json!({ "reader": "agent" }));
        self.send("DELETE", "/links/$member", Value::Null);
        self.send("POST", "/media/ticket", Value::Null);
        self.send("POST", "/media/remove-ticket", json!({ "key": "u/$world/amber.png" }));
    }

    fn lists(&mut self, dice: &mut Dice) {
        for (of, _) in TYPES {
            let (word, field) = (dice.pick(&WORDS), list_field(of));
            self.get(format!("/{of}?expand={field}"));
            self.get(format!("/{of}?limit=1&name__icontains={word}&fields=name"));
            self.get(format!("/{of}?name__icontains={}", MARKERS[0]));
            self.get(format!("/{of}?characters={}&created_by=owner", id(dice.below(6))));
            let page = json!({ "type": of, "limit": 2, "offset": 1, "include_room": true });
            self.call("list_elements", page);
            self.call("list_elements", json!({ "type": of, "name_contains": word, "limit": 1 }));
        }
        for word in WORDS.into_iter().chain(MARKERS) {
            self.call("count_elements", json!({ "name_contains": word }));
            self.call("count_elements", json!({ "supertype": format!("{} {word}", MARKERS[0]) }));
            self.get(format!("/character?name={}%20{word}", MARKERS[0]));
            self.get(format!("/location?subtype={}%20{word}", MARKERS[1]));
        }
    }

    fn searches(&mut self) {
        for word in WORDS.into_iter().chain(MARKERS) {
            self.get(format!("/search?q={word}"));
            self.get(format!("/search?q={word}%20dusk&limit=2&type=character"));
            self.call("search_elements", json!({ "query": format!("{word} amber"), "limit": 3 }));
            let all = json!({ "query": word, "include_room": true, "include_proposed": true });
            self.call("search_elements", all);
        }
    }

    fn draughts(&mut self, model: &Model, dice: &mut Dice) {
        let all = "self,role,work,style,events,knowledge,names,sheet,recent,messages,room,\
            proposed,roster&since=0";
        let lenses = model.elements.iter().filter(|(_, it)| it["supertype"] == "Lens");
        let lenses = Vec::from_iter(lenses.map(|(id, _)| id));
        self.send("PUT", "/me/lenses", json!({ "lenses": null }));
        for lens in &lenses {
            self.send("PUT", "/me/lenses", json!({ "lenses": [lens] }));
            for character in [2, 3] {
                self.get(format!(
                    "/character/{}/context?components=self&lens={lens}",
                    id(character)
                ));
            }
        }
        for character in (1..5).map(id) {
            self.call("get_draught", json!({ "id": character }));
            self.send("PUT", "/me/character", json!({ "character": character }));
            for mode in ["voice", "act"] {
                let budget = dice.pick(&[1, 50]);
                let query = format!("mode={mode}&budget={budget}&components={all}");
                self.get(format!("/character/{character}/context?{query}"));
            }
        }
    }

    fn attachments(&mut self, [seen, unseen]: [&str; 2]) {
        let both = [(seen, "$file", "$proposal"), (unseen, "$other_file", "$other_proposal")];
        for (element, file, proposal) in both {
            self.call("read_file", json!({ "file_id": file }));
            self.get(format!("{element}/files"));
            self.get(format!("{element}/proposals?state=all"));
            // Under its own element, and under one that the caller sees.
            for under in [element, seen] {
                self.get(format!("{under}/files/{file}/download"));
                self.send("DELETE", format!("{under}/files/{file}"), Value::Null);
                self.send("POST", format!("{under}/proposals/{proposal}/accept"), json!({}));
                self.send("POST", format!("{under}/proposals/{proposal}/decline"), json!({}));
                self.send("DELETE", format!("{under}/proposals/{proposal}"), Value::Null);
            }
        }
    }

    fn reads(&mut self, of: &str, id: &str) {
        self.get(format!("/{of}/{id}?expand={}", list_field(of)));
        self.get(format!("/{of}?ids={id}"));
        self.call("get_element", json!({ "type": of, "id": id }));
        self.call("list_files", json!({ "type": of, "id": id }));
        self.resource(&format!("element/{of}/{id}"));
    }

    /// Proposes what one twin holds already: "that changes nothing" would confirm the guess.
    fn guess(&mut self, it: &Value) {
        let (of, id) = (text(&it["type"]), text(&it["id"]));
        let wish = json!({ "fields": { own_text(&of): it[own_text(&of)] }, "evidence": "a guess" });
        self.send("POST", format!("/{of}/{id}/proposals"), wish);
    }

    fn writes(&mut self, of: &str, id: &str, dice: &mut Dice) {
        let (path, field) = (format!("/{of}/{id}"), list_field(of));
        let own = own_text(of);
        let wish = json!({ "fields": { "name": "Renamed", field: [] }, "evidence": "a wish" });
        self.send("POST", format!("{path}/proposals"), wish);
        self.0.push(Probe::Stale("PATCH", path.clone()));
        self.send("PATCH", &path, json!({ "description": dice.words() }));
        self.call("update_element", json!({ "type": of, "id": id, "fields": { own: "new" } }));
        self.call("edit_links", json!({ "type": of, "id": id, "field": field, "remove": [id] }));
        self.send("POST", format!("{path}/links/{field}"), json!({ "add": [id] }));
        let file = json!({ "name": "a.md", "kind": "md", "size": 1 });
        self.send("POST", format!("{path}/files"), file);
        self.send("POST", format!("{path}/adopt"), json!({ "member": "owner" }));
        self.send("POST", format!("{path}/review"), json!({ "decision": "accept" }));
        self.send("PUT", format!("{path}/hidden"), Value::Null);
        self.send("DELETE", format!("{path}/hidden"), Value::Null);

        let (taken, new) =
            (json!({ "id": id, "name": "Taken" }), super::dice::id(dice.below(1 << 30)));
        let holder = json!({ "id": new, "name": "Holder", format!("{of}s"): [id] });
        self.send("POST", format!("/{of}"), taken.clone());
        self.call("create_element", json!({ "type": "narrative", "element": holder }));
        let items = json!([{ "type": of, "element": taken }, { "type": "law", "element": taken }]);
        self.call("bulk_apply", json!({ "items": items, "atomic": true }));
        self.send("POST", "/bulk", json!({ "items": items, "atomic": true }));
        self.send("PUT", &path, json!({ "name": "Replaced" }));
        self.send("DELETE", &path, Value::Null);
        self.get(path);
    }

    pub fn has_tool(&self, tool: &str) -> bool {
        self.0.iter().any(|it| matches!(it, Probe::Mcp(_, params) if params["name"] == tool))
    }

    pub fn has_route(&self, method: &str, route: &str) -> bool {
        self.0.iter().any(|probe| {
            let Probe::Rest(verb, path, _) = probe else { return false };
            let (parts, wanted) = (path.split('?').next().unwrap().split('/'), route.split('/'));
            verb.eq_ignore_ascii_case(method)
                && parts.clone().count() == wanted.clone().count()
                && parts.zip(wanted).all(|(part, wanted)| part == wanted || wanted.starts_with('{'))
        })
    }
}
