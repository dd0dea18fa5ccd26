//! A client of MCP and REST over HTTP.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use super::host::merged;

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";

#[derive(Clone)]
pub struct Client {
    pub url: String,
    version: &'static str,
    headers: Vec<(String, String)>,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Client {
    pub fn new(url: impl Into<String>) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let agent = config
            .timeout_global(Some(std::time::Duration::from_secs(300)))
            .proxy(None)
            .accept("")
            .build()
            .into();
        Self { url: url.into(), version: MODERN, headers: Vec::new(), agent }
    }

    /// An empty `value` takes the header away.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| other != name);
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn key(&self, key: &str) -> Self {
        self.with("api-key", key)
    }

    pub fn pin(&self, pin: &str) -> Self {
        self.with("api-pin", pin)
    }

    pub fn bearer(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub fn speaking(&self, version: &'static str) -> Self {
        Self { version, ..self.clone() }
    }

    /// The same credentials, at another path of the same server.
    pub fn at(&self, path: &str) -> Self {
        let origin: Vec<_> = self.url.split('/').take(3).collect();
        Self { url: origin.join("/") + path, ..self.clone() }
    }

    pub fn send(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Reply {
        self.try_send(method, path, body).unwrap()
    }

    /// For a server that may die before it has answered.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Vec<u8>>,
    ) -> Result<Reply, ureq::Error> {
        let mut response = self.agent.run(self.build(method, path, body.into()))?;
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string()?;
        let json = serde_json::from_str(&text).unwrap_or_default();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Reply { status, headers, text, json })
    }

    /// Sends, and leaves the body to be read.
    pub fn open(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Vec<u8>>,
    ) -> http::Response<ureq::Body> {
        self.agent.run(self.build(method, path, body.into())).unwrap()
    }

    fn build(&self, method: &str, path: &str, body: Vec<u8>) -> http::Request<Vec<u8>> {
        let mut request =
            http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in &self.or("content-type", "application/json").headers {
            request = if value.is_empty() { request } else { request.header(name, value) };
        }
        request.body(body).unwrap()
    }

    fn or(&self, name: &str, value: &str) -> Self {
        let is_set = self.headers.iter().any(|(other, _)| other == name);
        if is_set { self.clone() } else { self.with(name, value) }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body.to_string())
    }

    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, body.to_string())
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.send("PATCH", path, body.to_string())
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "")
    }

    /// A request in this client's era, and a client with the headers that go with it.
    pub fn prepare(&self, method: &str, mut params: Value) -> (Self, Value) {
        let mut client = self.or("mcp-protocol-version", self.version);
        if self.version == MODERN {
            let required = json!({
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            params["_meta"] = merged(required, params.get("_meta").cloned().unwrap_or(json!({})));
            let name = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str());
            client = client.or("mcp-method", method).or("mcp-name", name.unwrap_or_default());
        }
        (client, json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    }

    pub fn request(&self, method: &str, params: Value) -> Reply {
        let (client, message) = self.prepare(method, params);
        client.post("", message)
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    pub fn delegate(&self, tool: &str, arguments: Value, envelope: &Value) -> Reply {
        let meta = json!({ "sagasmith_auth_context": envelope });
        self.request("tools/call", json!({ "name": tool, "arguments": arguments, "_meta": meta }))
    }
}

/// Upstreams.
impl Client {
    /// Shakes hands as a legacy client, and returns one that names the session.
    #[track_caller]
    pub fn session(&self, capabilities: Value) -> Self {
        let client = self.speaking(LEGACY);
        let hello = json!({ "protocolVersion": LEGACY, "capabilities": capabilities });
        let reply = client.request("initialize", hello);
        reply.ok();
        client.with("mcp-session-id", reply.header("mcp-session-id"))
    }

    /// The names, or URIs, on the first page of `tools`, `prompts` or `resources`.
    #[track_caller]
    pub fn listed(&self, kind: &str) -> Vec<String> {
        let reply = self.request(&format!("{kind}/list"), json!({}));
        each(&reply.ok()["result"][kind], if kind == "resources" { "uri" } else { "name" })
    }

    /// The messages of a request's event stream, as they come.
    pub fn stream(&self, method: &str, params: Value) -> Events {
        let (client, message) = self.prepare(method, params);
        client.events("POST", &message.to_string())
    }

    pub fn events(&self, verb: &str, body: &str) -> Events {
        let response =
            self.with("accept", "application/json, text/event-stream").open(verb, "", body);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        Box::new(lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()))
    }
}

pub type Events = Box<dyn Iterator<Item = Value>>;

impl Reply {
    pub fn is_ok(&self) -> bool {
        self.status < 300 && self.json["error"].is_null() && self.json["result"]["isError"] != true
    }

    #[track_caller]
    pub fn ok(&self) -> &Value {
        assert!(self.is_ok(), "refused with {}: {}", self.status, self.text);
        &self.json
    }

    /// The structured result of a call that must have succeeded.
    #[track_caller]
    pub fn data(&self) -> Value {
        self.ok()["result"]["structuredContent"].clone()
    }

    /// The message of a refusal, in any dialect.
    #[track_caller]
    pub fn message(&self) -> &str {
        assert!(!self.is_ok(), "not refused: {}", self.text);
        let in_a_result = self.json["result"]["content"][0]["text"].as_str();
        in_a_result.or(self.json["error"]["message"].as_str()).unwrap_or(&self.text)
    }

    #[track_caller]
    pub fn refused(&self, with: &str) -> &Self {
        assert!(self.message().contains(with), "expected `{with}` in: {}", self.message());
        self
    }

    /// The status and code of a REST or JSON-RPC error.
    pub fn error(&self) -> (u16, Value) {
        (self.status, self.json["error"]["code"].clone())
    }

    /// The code and `retryable` of a SagaSmith tool error.
    pub fn tool_error(&self) -> (&str, bool) {
        let error = &self.json["result"]["structuredContent"]["error"];
        (error["code"].as_str().unwrap_or(&self.text), error["retryable"] == true)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}")).to_owned()
}

/// One field of each item of a list.
#[track_caller]
pub fn each(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| text(&item[field])).collect()
}
