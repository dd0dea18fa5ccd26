//! Metrics, logs and traces.

use std::sync::mpsc;

use axum::{Router, body::Bytes, routing::post};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;

use crate::support::*;

const MADE_UP: &str = "zzmadeup";

fn watched(mock: &Mock, variables: &[(&'static str, &str)]) -> Gateway {
    let mut home = Home::with_config(&mock.config("notes"));
    home.write("policies/default/notes.toml", NOTES_POLICY);
    home.variables.extend(variables.iter().map(|(name, value)| (*name, value.to_string())));
    Gateway::on(home)
}

/// Puts a caller's word wherever a request has room for one. Returns those that must not show.
fn make_things_up(gateway: &Gateway) -> Vec<String> {
    let (world, table) = (World::new(gateway), Table::new(gateway));
    world.owner.create("object", json!({ "name": MADE_UP }));
    world.owner.call(MADE_UP, json!({}));
    world.owner.request(MADE_UP, json!({}));
    world.owner.request("resources/read", json!({ "uri": format!("onlyworlds://{MADE_UP}") }));
    world.owner.api().get(&format!("/{MADE_UP}"));
    world.owner.at(&format!("/t/{MADE_UP}/mcp")).peek();
    world.mcp.at(&format!("/t/{MADE_UP}/{MADE_UP}/mcp")).peek();
    table.call(&format!("user:{MADE_UP}"), "campaign_query", table.query());
    let reader = gateway.acting("notes", "reader").with("tracestate", &format!("a={MADE_UP}"));
    let reader = reader.with("traceparent", &format!("00-{}-b7ad6b7169203331-01", unique()));
    reader.call(&format!("get_{MADE_UP}"), json!({})).ok();
    vec![MADE_UP.into(), "user:".into(), world.id, world.account_id, world.key, table.id]
}

#[test]
fn metrics_are_on_a_listener_of_their_own_and_hold_no_callers_word() {
    let mock = Mock::new(Era::Modern);
    let gateway = watched(&mock, &[("LOREGATE_METRICS_LISTEN", "127.0.0.1:0")]);
    let private = make_things_up(&gateway);
    let log = gateway.server.log();
    let scraper = Client::new(log.split_once("metrics at ").unwrap().1.lines().next().unwrap());
    let metrics = scraper.get("").text;
    for line in [
        r#"loregate_calls_total{tenant="default",service="worlds",method="tools/call",tool="create_element",outcome="ok"} 1"#,
        r#"loregate_calls_total{tenant="default",service="worlds",method="tools/call",tool="",outcome="unknown_tool"} 1"#,
        r#"loregate_calls_total{tenant="",service="worlds",method="tools/call",tool="list_worlds",outcome="unauthenticated"} 1"#,
        r#"loregate_call_duration_seconds_count{service="notes"} 1"#,
        r#"loregate_upstream_up{tenant="default",upstream="notes"} 1"#,
        "loregate_ready 1",
        "loregate_replicas 1",
    ] {
        assert!(metrics.lines().any(|it| it == line), "no {line} in {metrics}");
    }
    assert!(private.iter().all(|word| !metrics.contains(word)), "{metrics}");
    assert_eq!(
        [gateway.client("/metrics").get("").status, scraper.at("/mcp").peek().status],
        [404; 2]
    );
    assert_eq!(scraper.with("host", "rebound.example").get("").status, 403);
    assert!(!Gateway::new().server.log().contains("metrics"));
}

#[test]
fn each_line_of_a_json_log_is_an_object_to_the_last() {
    let mut home =
        Home::with_config("[[upstream]]\nname = 'loud'\ncommand = ['sh', '-c', 'echo \"{\" >&2']");
    home.variables.push(("LOREGATE_LOG_FORMAT", "json".into()));
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut serve = home.command("serve --listen 127.0.0.1:0");
    let mut server = Process(serve.stderr(log.reopen().unwrap()).spawn().unwrap());
    let read = || std::fs::read_to_string(log.path()).unwrap();
    eventually("it serves", || {
        (read().contains("serving at") && read().contains("has failed")).then_some(())
    });
    assert!(server.terminate());
    let failure = home.command("serve --tenant acme").output().unwrap().stderr;
    let all = read() + str::from_utf8(&failure).unwrap();
    assert!(all.contains("First start") && all.contains("takes no --tenant"), "{all}");
    for line in all.lines() {
        let line: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}"));
        assert!(
            ["timestamp", "level", "message"].iter().all(|key| line[key].is_string()),
            "{line}"
        );
    }
}

#[test]
fn a_span_joins_the_callers_trace_to_the_upstreams_and_holds_no_callers_word() {
    let (runtime, (sent, received)) = (tokio::runtime::Runtime::new().unwrap(), mpsc::channel());
    let socket = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let endpoint = format!("http://{}", socket.local_addr().unwrap());
    let receive = post(async move |body: Bytes| sent.send(body).unwrap());
    runtime.spawn(axum::serve(socket, Router::new().route("/v1/traces", receive)).into_future());

    let mock = Mock::new(Era::Modern);
    let mut gateway = watched(&mock, &[("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint)]);
    let (private, trace) = (make_things_up(&gateway), unique());
    let reader = gateway.acting("notes", "reader");
    reader
        .with("traceparent", &format!("00-{trace}-b7ad6b7169203331-01"))
        .call("search", json!({}))
        .ok();
    let onward = mock.last("tools/call").header("traceparent").to_owned();
    assert!(gateway.server.process.terminate());

    let bytes = Vec::from_iter(received.try_iter()).concat();
    assert!(private.iter().all(|word| !String::from_utf8_lossy(&bytes).contains(word)));
    let all = ExportTraceServiceRequest::decode(&bytes[..]).unwrap().resource_spans;
    let spans =
        Vec::from_iter(all.into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans));
    let span = spans.iter().find(|span| const_hex::encode(&span.trace_id) == trace).unwrap();
    assert_eq!(const_hex::encode(&span.parent_span_id), "b7ad6b7169203331");
    assert_eq!(onward, format!("00-{trace}-{}-01", const_hex::encode(&span.span_id)));
    let own = spans.iter().find(|span| span.name == "tools/call create_element").unwrap();
    let record = gateway.record(|record| record["operation"] == "create_element");
    assert_eq!(record["trace_id"], const_hex::encode(&own.trace_id));

    gateway.home.variables.push(("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc".into()));
    gateway.home.fails("serve --listen 127.0.0.1:0", "must be http/protobuf");
}
