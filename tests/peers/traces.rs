//! Traces, at a real receiver of OTLP.

use std::{
    net::{TcpListener, TcpStream},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use crate::support::*;

const MLFLOW: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/mlflow/bin/mlflow");

/// Its server is a child of its own, so the whole group is ended.
struct Receiver(Process);

impl Drop for Receiver {
    fn drop(&mut self) {
        let group = rustix::process::Pid::from_child(&self.0.0);
        rustix::process::kill_process_group(group, rustix::process::Signal::KILL).ok();
    }
}

#[test]
#[ignore = "needs tests/peers/install"]
fn mlflow_receives_a_span_and_shows_it_in_the_callers_trace() {
    let (mut home, address) =
        (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let mut server = Command::new(MLFLOW);
    server.current_dir(home.path()).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    server.envs([
        ("MLFLOW_DISABLE_TELEMETRY", "true"),
        ("MLFLOW_MODEL_CATALOG_URI", ""),
        ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false"),
    ]);
    server.args([
        "server",
        "--host=127.0.0.1",
        &format!("--port={}", address.port()),
        "--workers=1",
    ]);
    server.args(["--backend-store-uri=sqlite:///traces.db", "--no-serve-artifacts"]);
    let _receiver = Receiver(Process(server.spawn().expect("run tests/peers/install first")));
    let mlflow = Client::new(format!("http://{address}"));
    // It takes half a minute to start on a quiet machine.
    let mut tries = (0..3000).map(|_| std::thread::sleep(std::time::Duration::from_millis(100)));
    assert!(tries.any(|()| TcpStream::connect(address).is_ok()));
    mlflow.get("/health").ok();

    home.variables.extend([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", mlflow.url.clone()),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-mlflow-experiment-id=0".into()),
    ]);
    let (gateway, trace) = (Gateway::on(home), unique());
    let owner = World::new(&gateway).owner;
    owner.with("traceparent", &format!("00-{trace}-b7ad6b7169203331-01")).poke().ok();

    let query = format!("/api/3.0/mlflow/traces/get?trace_id=tr-{trace}&allow_partial=true");
    let shown = eventually("it arrives", || Some(mlflow.get(&query)).filter(Reply::is_ok)).json;
    assert_eq!(each(&shown["trace"]["spans"], "name"), ["tools/call create_element"]);
    assert_eq!(shown["trace"]["trace_info"]["tags"]["service.name"], "loregate");
}
