//! A campaign, reached as a Host reaches it.

use super::{Client, Gateway, Host, Reply, Value, json, merged, text, unique};

pub const DM: &str = "user:dm";
pub const PLAYER: &str = "user:player";

#[derive(Clone)]
pub struct Table {
    pub id: String,
    pub host: Host,
    pub client: Client,
}

impl Table {
    /// In the lobby, at revision 2, with a DM, a player and the dice of `seed-1`.
    pub fn new(gateway: &Gateway) -> Self {
        Self::through(gateway.host(), gateway.client("/dnd/mcp"))
    }

    pub fn through(host: Host, client: Client) -> Self {
        let mut table = Self { id: String::new(), host, client };
        let new =
            json!({ "name": "Salt & Ash", "random_seed": "seed-1", "idempotency_key": unique() });
        table.id = text(&table.call(DM, "campaign_create", new).data()["id"]);
        table.grant(DM, PLAYER, "player").ok();
        table
    }

    pub fn call(&self, who: &str, tool: &str, arguments: Value) -> Reply {
        self.call_with(who, tool, arguments, json!({}))
    }

    /// `changes` are made to the envelope before it is signed.
    pub fn call_with(&self, who: &str, tool: &str, arguments: Value, changes: Value) -> Reply {
        let revision = arguments.get("expected_revision").cloned().unwrap_or(json!(0));
        let changes = merged(json!({ "base_revision": revision }), changes);
        self.client.delegate(tool, arguments, &self.host.v2(who, &self.id, tool, changes))
    }

    pub fn query(&self) -> Value {
        json!({ "view": "get", "payload": { "campaign_id": self.id } })
    }

    pub fn read(&self, who: &str) -> Reply {
        self.call(who, "campaign_query", self.query())
    }

    pub fn revision(&self) -> Value {
        self.read(DM).data()["result"]["revision"].clone()
    }

    pub fn grant(&self, by: &str, to: &str, role: &str) -> Reply {
        self.grant_in("campaign", by, to, json!({ "role": role }))
    }

    pub fn grant_in(&self, scope: &str, by: &str, to: &str, payload: Value) -> Reply {
        let grant = json!({ "campaign_id": self.id, "scope": scope, "principal_id": to, "payload": payload });
        self.call(by, "access_grant", grant)
    }

    pub fn revoke(&self, by: &str, from: &str) -> Reply {
        self.call(by, "access_revoke", json!({ "campaign_id": self.id, "principal_id": from }))
    }

    /// The arguments of a write at the current revision, with a fresh key.
    pub fn guarded(&self, guard: &str, arguments: Value) -> Value {
        merged(
            json!({ "campaign_id": self.id, guard: self.revision(), "idempotency_key": unique() }),
            arguments,
        )
    }

    pub fn set_phase(&self, who: &str, phase: &str) -> Reply {
        let set = json!({ "action": "set", "tool_profile": phase });
        self.call(who, "game_phase", self.guarded("expected_revision", set))
    }

    pub fn dice(&self, expression: &str) -> Value {
        self.guarded("expected_campaign_revision", json!({ "expression": expression }))
    }

    pub fn roll(&self, who: &str, expression: &str) -> Reply {
        self.call(who, "dnd_dice_roll", self.dice(expression))
    }

    pub fn try_character(&self, payload: Value) -> Reply {
        let payload = merged(json!({ "campaign_id": self.id }), payload);
        let new = json!({ "mode": "direct", "payload": payload, "idempotency_key": unique() });
        self.call(DM, "character_create_from", new)
    }

    #[track_caller]
    pub fn character(&self, payload: Value) -> String {
        text(&self.try_character(payload).data()["result"]["id"])
    }

    pub fn card(&self, who: &str, id: &str) -> Reply {
        self.call(
            who,
            "character_query",
            json!({ "view": "get", "payload": { "character_id": id } }),
        )
    }
}
