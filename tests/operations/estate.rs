//! Something of every kind that a gateway stores, and what its callers hold and were told.

use serde::{Deserialize, Serialize};

use crate::{
    files::{Files, fetch},
    support::*,
};

const MAP: &str = "X marks the spot.";

#[derive(Serialize, Deserialize)]
pub struct Estate {
    pub world: String,
    pub key: String,
    token: String,
    seat: (String, String),
    revoked_key: String,
    service_key: String,
    other_tenants_key: String,
    host_secret: String,
    chest: String,
    file: String,
    campaign: String,
    character: String,
    roll: Value,
    answers: Value,
}

impl Estate {
    pub fn found(gateway: &Gateway) -> Self {
        let (home, world, table) = (&gateway.home, World::new(gateway), Table::new(gateway));
        let (owner, seat) = (&world.owner, world.seat("contributor"));
        let harbor =
            owner.create("location", json!({ "name": "Harbor ⚓", "description": "Salt" }));
        let chest = owner.create("object", json!({ "name": "Chest", "location": harbor }));
        crate::feed::hide(
            &world,
            "object",
            &owner.create("object", json!({ "name": "Key" })),
            true,
        );
        seat.mcp.create("object", json!({ "name": "Quill" }));
        world.account.post(&world.path("/links"), json!({ "reader": "agent" })).ok();
        let revoked = home.run("key create --service dnd --principal user:gone");
        home.run(&format!("key revoke {}", text(&revoked["id"])));
        home.run("tenant create acme");
        home.run(&format!("account operator {}", world.account_id));
        home.run(&format!("account link {} {DM}", world.account_id));

        let character = table.character(json!({ "name": "Isa" }));
        table
            .grant_in("actor", DM, PLAYER, json!({ "actor_id": character, "can_control": true }))
            .ok();
        let module =
            json!({ "name": "crypt.md", "content": "# Crypt\n\n## Door\n\nA lich waits." });
        let draft = json!({
            "campaign_id": table.id, "action": "start", "payload": module, "idempotency_key": "draft",
        });
        table.call(DM, "module_draft", draft).ok();
        let mut estate = Self {
            token: home.get(&format!("account token {}", world.account_id), "token"),
            seat: (seat.key, seat.pin),
            revoked_key: text(&revoked["key"]),
            service_key: gateway.service_key("dnd", PLAYER),
            other_tenants_key: World::in_tenant(gateway, "acme").key,
            host_secret: table.host.secret.clone(),
            file: Files::of(owner, &chest).add("map.txt", MAP),
            roll: table.dice("3d6"),
            answers: Value::Null,
            chest,
            character,
            campaign: table.id,
            world: world.id,
            key: world.key,
        };
        estate.answers = estate.ask(gateway);
        estate
    }

    pub fn owner(&self, gateway: &Gateway) -> Client {
        gateway.client("/mcp").key(&self.key).pin(PIN)
    }

    pub fn table(&self, gateway: &Gateway) -> Table {
        let host = Host { secret: self.host_secret.clone() };
        Table { id: self.campaign.clone(), host, client: gateway.client("/dnd/mcp") }
    }

    /// Each credential does what it did, and each answer holds all that it held.
    #[track_caller]
    pub fn is_whole_at(&self, gateway: &Gateway) {
        assert_holds(&self.ask(gateway), &self.answers, "");
        self.owner(gateway).pin("9999").peek().refused("Incorrect PIN");
        let revoked = gateway.client("/dnd/mcp").key(&self.revoked_key);
        revoked.call("campaign_query", json!({})).refused("revoked");
        gateway.home.run("audit verify");
    }

    fn ask(&self, gateway: &Gateway) -> Value {
        let (owner, table) = (self.owner(gateway), self.table(gateway));
        let seat = gateway.client("/mcp").key(&self.seat.0).pin(&self.seat.1);
        let account = gateway.client("/api/v2/account").bearer(&self.token);
        let keyed = gateway.client("/dnd/mcp").key(&self.service_key);
        let link = Files::of(&owner, &self.chest).link(&self.file);
        let drafts = json!({ "campaign_id": table.id, "action": "get" });
        let stranger = Browser::stranger(gateway, "");
        let browser =
            stranger.signed_in_by(&stranger.send("/sign-in", "", &[("secret", &self.token)]));
        let pages = ["/operator/audit".into(), format!("/campaigns/{}", table.id)];
        json!({
            "console": pages.map(|page| browser.get(&page).status),
            // The first time, this rolls. From then on it is a retry.
            "roll": table.call(DM, "dnd_dice_roll", self.roll.clone()).data(),
            "chest": owner.read("object", &self.chest).data(),
            "search": owner.call("search_elements", json!({ "query": "salt" })).data(),
            "owner's objects": owner.names("object"),
            "seat's objects": seat.names("object"),
            "seat": seat.call("get_me", json!({})).is_ok(),
            "account": account.get(&format!("/worlds/{}/members", self.world)).status,
            "file": fetch(&link.ok()["url"]).text,
            "acme": gateway.client("/t/acme/mcp").key(&self.other_tenants_key).peek().data(),
            "campaign": keyed.call("campaign_query", table.query()).data(),
            "character": table.card(PLAYER, &self.character).data(),
            "drafts": table.call(DM, "module_draft", drafts).data(),
        })
    }
}

/// A later release may add members to an object.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(members)) => {
            members
                .iter()
                .for_each(|(key, it)| assert_holds(&now[key], it, &format!("{at}/{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, at));
        }
        _ => assert_eq!(now, then, "at {at}"),
    }
}
