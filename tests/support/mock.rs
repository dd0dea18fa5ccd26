//! An upstream MCP server over HTTP, which remembers what it was sent.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{body::Body, extract::State, response::Response};
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, Method};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio_rustls::{TlsAcceptor, rustls};

use super::{LEGACY, MODERN, eventually, unique};

pub const NOTES_POLICY: &str = r#"
[[allow]]
roles = ["reader", "editor"]
tools = ["search", "get_*"]
resources = ["note://public/*"]
prompts = ["greet"]

[[allow]]
roles = ["editor"]
tools = ["archive"]
when = "args.count <= 100"

[[allow]]
roles = ["admin"]

[[deny]]
tools = ["purge"]
because = "Ask an administrator to purge."
"#;

/// A result with fields that nobody has heard of, and numbers that a double would round.
pub const ODD: &str = r#""content":[{"type":"hologram","depth":1.10}],"structuredContent":{"n":123456789012345678901234567890},"_meta":{"example.org/shelf":"b7"},"unheard":[
1]"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Modern,
    Legacy,
}

#[derive(Clone)]
pub struct Seen {
    pub verb: Method,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

pub struct Mock {
    pub url: String,
    pub state: Arc<MockState>,
    _runtime: tokio::runtime::Runtime,
}

pub struct MockState {
    era: Era,
    pub tools: Mutex<Vec<Value>>,
    pub sessions: Mutex<Vec<String>>,
    /// While set, every request gets this status, and a `Location` of this URL.
    pub trouble: Mutex<Option<(u16, String)>>,
    pub connections: Mutex<usize>,
    seen: Mutex<Vec<Seen>>,
    /// What the test has it say on its open streams.
    cues: broadcast::Sender<Value>,
}

pub fn tool(name: &str) -> Value {
    let properties = json!({ "count": { "type": "integer" }, "force": { "type": "boolean" } });
    json!({
        "name": name, "description": format!("Does {name}."),
        "inputSchema": { "type": "object", "properties": properties },
        "annotations": { "readOnlyHint": name == "search" },
    })
}

impl Mock {
    pub fn new(era: Era) -> Self {
        Self::start(era, None)
    }

    /// Over TLS, as `localhost`. Returns its certificate too.
    pub fn secure() -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let config = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
        (Self::start(Era::Modern, Some(Arc::new(config).into())), made.cert.pem())
    }

    fn start(era: Era, tls: Option<TlsAcceptor>) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = if tls.is_some() { "https://localhost" } else { "http://127.0.0.1" };
        let url = format!("{origin}:{}/mcp", listener.local_addr().unwrap().port());
        let state = Arc::new(MockState {
            era,
            tools: Mutex::new(["search", "get_note", "archive", "purge"].map(tool).into()),
            sessions: <_>::default(),
            trouble: <_>::default(),
            connections: <_>::default(),
            seen: <_>::default(),
            cues: broadcast::Sender::new(64),
        });
        let (router, counted) =
            (axum::Router::new().fallback(serve).with_state(state.clone()), state.clone());
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                *counted.connections.lock().unwrap() += 1;
                let (service, tls) = (TowerToHyperService::new(router.clone()), tls.clone());
                let http = hyper::server::conn::http1::Builder::new();
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => http
                            .serve_connection(TokioIo::new(tls.accept(socket).await.ok()?), service)
                            .await
                            .ok(),
                        None => http.serve_connection(TokioIo::new(socket), service).await.ok(),
                    }
                });
            }
        });
        Self { url, state, _runtime: runtime }
    }

    /// Its table in the configuration. More keys can follow.
    pub fn config(&self, name: &str) -> String {
        format!("[[upstream]]\nname = '{name}'\nurl = '{}'\n", self.url)
    }

    pub fn offer(&self, tools: impl IntoIterator<Item = Value>) {
        *self.state.tools.lock().unwrap() = tools.into_iter().collect();
    }

    pub fn all_seen(&self) -> Vec<Seen> {
        self.state.seen.lock().unwrap().clone()
    }

    pub fn seen(&self, method: &str) -> Vec<Seen> {
        self.all_seen().into_iter().filter(|seen| seen.json["method"] == method).collect()
    }

    #[track_caller]
    pub fn last(&self, method: &str) -> Seen {
        eventually(method, || self.seen(method).pop())
    }

    pub fn open_streams(&self) -> usize {
        self.state.cues.receiver_count()
    }

    /// Sends `message` on each open stream. One with a `result` ends the stream of a call.
    pub fn say(&self, message: Value) {
        eventually("a stream is open", || self.state.cues.send(message.clone()).ok());
    }
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

async fn serve(
    State(state): State<Arc<MockState>>,
    verb: Method,
    headers: HeaderMap,
    text: String,
) -> Response {
    let seen = Seen { verb, headers, json: serde_json::from_str(&text).unwrap_or_default(), text };
    state.seen.lock().unwrap().push(seen.clone());
    if let Some((code, location)) = state.trouble.lock().unwrap().clone() {
        return Response::builder()
            .status(code)
            .header("location", location)
            .body(Body::empty())
            .unwrap();
    }
    let (id, method) = (&seen.json["id"], seen.json["method"].as_str().unwrap_or_default());
    let (session, mut sessions) = (seen.header("mcp-session-id"), state.sessions.lock().unwrap());
    let capabilities = json!({
        "tools": { "listChanged": true }, "prompts": {}, "resources": { "subscribe": true }, "logging": {},
    });
    match (state.era, method) {
        (Era::Modern, "server/discover") => result(
            &state,
            id,
            json!({ "supportedVersions": [MODERN], "capabilities": capabilities }),
        ),
        (Era::Modern, _) if seen.header("mcp-method") != method || method == "initialize" => reply(
            404,
            json!({ "id": id, "error": { "code": -32601, "message": "no" } }).to_string(),
        ),
        (Era::Legacy, "initialize") => {
            sessions.push(unique());
            let server = json!({ "name": "mock", "version": "1" });
            let hello = json!({ "protocolVersion": LEGACY, "capabilities": capabilities, "serverInfo": server });
            let mut response = result(&state, id, hello);
            response
                .headers_mut()
                .insert("mcp-session-id", sessions.last().unwrap().parse().unwrap());
            response
        }
        (Era::Legacy, _) if session.is_empty() => reply(400, String::new()),
        (Era::Legacy, _) if !sessions.iter().any(|it| it == session) => reply(404, String::new()),
        _ if seen.verb == Method::GET => events(&state, Value::Null, None),
        _ if id.is_null() || method.is_empty() => reply(202, String::new()),
        _ => answer(&state, method, id, &seen.json["params"]),
    }
}

fn answer(state: &MockState, method: &str, id: &Value, params: &Value) -> Response {
    let said = |text: String| json!({ "content": [{ "type": "text", "text": text }] });
    let missing = if state.era == Era::Modern { -32602 } else { -32002 };
    let body = match (
        method,
        params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default(),
    ) {
        ("tools/list", _) => {
            let (tools, from) = (
                state.tools.lock().unwrap(),
                params["cursor"].as_str().map_or(0, |it| it.parse().unwrap()),
            );
            let next = (tools.len() > from + 20).then(|| (from + 20).to_string());
            json!({ "tools": Vec::from_iter(tools.iter().skip(from).take(20)), "nextCursor": next, "cacheScope": "public" })
        }
        ("prompts/list", _) => json!({ "prompts": [{ "name": "greet" }, { "name": "plot" }] }),
        ("resources/list", _) => {
            json!({ "resources": [{ "uri": "note://public/a" }, { "uri": "note://private/b" }] })
        }
        ("resources/templates/list", _) => {
            json!({ "resourceTemplates": [{ "uriTemplate": "note://public/{name}" }] })
        }
        ("resources/read", "note://public/missing") => {
            let error =
                json!({ "code": missing, "message": "none", "data": { "uri": params["uri"] } });
            return reply(200, json!({ "id": id, "error": error }).to_string());
        }
        ("resources/read", uri) => json!({ "contents": [{ "uri": uri, "text": "a note" }] }),
        ("subscriptions/listen", _) => {
            let ack =
                json!({ "method": "notifications/subscriptions/acknowledged", "params": params });
            return events(state, id.clone(), Some(ack));
        }
        ("tools/call", "get_odd") => {
            return reply(200, format!(r#"{{"id":{id},"result":{{{ODD}}}}}"#));
        }
        ("tools/call", "get_cued") => return events(state, id.clone(), None),
        ("tools/call", "get_cut") => {
            let cut = stream::iter([Ok("{"), Err(std::io::Error::other("cut"))]);
            return Response::new(Body::from_stream(cut));
        }
        ("tools/call", "get_failure") => {
            super::merged(said("The shelf is empty.".into()), json!({ "isError": true }))
        }
        ("tools/call", "get_asking") if params["requestState"].is_null() => {
            json!({ "resultType": "input_required", "requestState": "state é" })
        }
        ("tools/call", "get_later") => {
            json!({ "resultType": "task", "taskId": "t-1", "status": "working" })
        }
        ("tasks/get", _) => json!({ "taskId": params["taskId"], "status": "completed" }),
        ("tools/call", name) => said(format!("ran {name}")),
        _ => json!({}),
    };
    result(state, id, body)
}

fn result(state: &MockState, id: &Value, mut body: Value) -> Response {
    if state.era == Era::Modern && body["resultType"].is_null() {
        body["resultType"] = "complete".into();
    }
    reply(200, json!({ "jsonrpc": "2.0", "id": id, "result": body }).to_string())
}

fn reply(status: u16, body: String) -> Response {
    Response::builder()
        .status(status)
        .header("content-type", "application/json")
        .body(body.into())
        .unwrap()
}

fn events(state: &MockState, id: Value, first: Option<Value>) -> Response {
    let events = stream::iter(first).chain(cued(state.cues.subscribe(), id));
    let events = events.map(|message| format!("data: {message}\r\n\r\n"));
    let body = stream::iter([": open\n\n".to_owned()]).chain(events).map(Ok::<_, Infallible>);
    Response::builder()
        .header("content-type", "text/event-stream")
        .body(Body::from_stream(body))
        .unwrap()
}

fn cued(cues: broadcast::Receiver<Value>, id: Value) -> impl Stream<Item = Value> {
    stream::unfold(Some((cues, id)), |open| async move {
        let (mut cues, id) = open?;
        let mut message = cues.recv().await.ok()?;
        if message["result"].is_null() {
            return Some((message, Some((cues, id))));
        }
        message["id"] = id;
        Some((message, None))
    })
}
