//! A world with its owner, made as an owner would make it.

use super::{Client, Gateway, Reply, Value, json, text, unique};

pub const PIN: &str = "4321";

pub struct World {
    pub id: String,
    pub account_id: String,
    pub key: String,
    /// The MCP endpoint, with no credential.
    pub mcp: Client,
    /// The same, with the owner's write key and PIN.
    pub owner: Client,
    /// `/api/v2/account`, with the owner's token.
    pub account: Client,
}

/// A seat, or a person who is a member.
pub struct Member {
    pub id: String,
    pub key: String,
    pub pin: String,
    pub character: Value,
    pub mcp: Client,
    /// For a seat, its sponsor's.
    pub account: Client,
}

impl World {
    pub fn new(gateway: &Gateway) -> Self {
        Self::in_tenant(gateway, "default")
    }

    pub fn in_tenant(gateway: &Gateway, tenant: &str) -> Self {
        let prefix = if tenant == "default" { String::new() } else { format!("/t/{tenant}") };
        let made = gateway.home.run(&format!("account create {} --tenant {tenant}", unique()));
        let account =
            gateway.client(&format!("{prefix}/api/v2/account")).bearer(&text(&made["token"]));
        let world = account.post("/worlds", json!({ "name": "Tidewater", "pin": PIN }));
        let (key, mcp) = (text(&world.ok()["key"]), gateway.client(&format!("{prefix}/mcp")));
        let (id, account_id) = (text(&world.json["id"]), text(&made["id"]));
        Self { id, account_id, owner: mcp.key(&key).pin(PIN), key, mcp, account }
    }

    /// A path under this world's account routes.
    pub fn path(&self, rest: &str) -> String {
        format!("/worlds/{}{rest}", self.id)
    }

    /// One more key of the owner's: its id, and a client with it and no PIN.
    pub fn mint(&self, options: Value) -> (String, Client) {
        let key = self.account.post(&self.path("/keys"), options);
        (text(&key.ok()["id"]), self.mcp.key(&text(&key.json["key"])))
    }

    pub fn seat(&self, role: &str) -> Member {
        self.seat_of(&self.account, role)
    }

    pub fn seat_of(&self, sponsor: &Client, role: &str) -> Member {
        let seat = sponsor.post(&self.path("/seats"), json!({ "name": "Scribe", "role": role }));
        self.member(seat.ok(), text(&seat.json["key"]), text(&seat.json["pin"]), sponsor.clone())
    }

    pub fn person(&self, gateway: &Gateway, role: &str) -> Member {
        let (name, pin) = (unique(), "8765");
        let account =
            self.account.bearer(&gateway.home.get(&format!("account create {name}"), "token"));
        let member = gateway.home.run(&format!("member add {} {name} --role {role}", self.id));
        account.send("PUT", "/pin", json!({ "pin": pin }).to_string()).ok();
        let key = text(&account.post(&self.path("/keys"), json!({})).ok()["key"]);
        self.member(&member, key, pin.into(), account)
    }

    fn member(&self, row: &Value, key: String, pin: String, account: Client) -> Member {
        let (id, character) = (text(&row["id"]), row["character"].clone());
        Member { id, character, mcp: self.mcp.key(&key).pin(&pin), key, pin, account }
    }
}

impl Client {
    /// The same credentials, at the REST API beside this MCP endpoint.
    pub fn api(&self) -> Self {
        let mut client = self.clone();
        client.url = client.url.replace("/mcp", "/api/v2");
        client
    }

    pub fn try_create(&self, of: &str, element: Value) -> Reply {
        self.call("create_element", json!({ "type": of, "element": element }))
    }

    /// Returns the new element's id.
    #[track_caller]
    pub fn create(&self, of: &str, element: Value) -> String {
        text(&self.try_create(of, element).data()["id"])
    }

    pub fn read(&self, of: &str, id: &str) -> Reply {
        self.call("get_element", json!({ "type": of, "id": id }))
    }

    pub fn update(&self, of: &str, id: &str, fields: Value) -> Reply {
        self.call("update_element", json!({ "type": of, "id": id, "fields": fields }))
    }

    #[track_caller]
    pub fn names(&self, of: &str) -> Vec<String> {
        super::each(&self.call("list_elements", json!({ "type": of })).data()["data"], "name")
    }

    /// Any read that needs a key.
    pub fn peek(&self) -> Reply {
        self.call("list_worlds", json!({}))
    }

    /// Any write.
    pub fn poke(&self) -> Reply {
        self.try_create("object", json!({ "name": "Pebble" }))
    }
}
