//! Loregate's layers in front of an axum handler of your own: keys, rules, rate limits and audit.
//!
//! ```sh
//! loregate key create --home reports-home --service reports --principal user:ada --role analyst
//! cargo run --example guarded_handler reports-home 127.0.0.1:8768
//! curl -H "API-Key: lg_…" http://127.0.0.1:8768/reports/2026
//! ```

use std::{env, path::Path};

use anyhow::Context;
use axum::{Extension, Router, extract, routing::get};
use loregate::{
    gate::Gate,
    policy::Source,
    server::{
        Home,
        http::{Checkpoint, Pass},
    },
};

const POLICY: &str = r#"
[[allow]]
roles = ["analyst"]
tools = ["read_report"]
when = "int(args.year) >= 2020"
because = "Older reports are in the archive."
"#;

/// It runs only with a pass, which says who asked and which rule allowed it.
async fn read_report(
    Extension(pass): Extension<Pass>,
    extract::Path(year): extract::Path<u16>,
) -> String {
    let reader = pass.standing().requester.as_deref().unwrap_or_default();
    format!("The report of {year}, for {reader}, by the rule at {}.\n", pass.rule())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [home, address] = arguments.as_array().context("usage: guarded_handler HOME ADDRESS")?;
    let Home { store, ring, .. } = Home::open(Path::new(home), None).await?;
    let gate = Gate::new(store, ring, None);
    let reports = Checkpoint::new(&gate, "reports", &Source::new("reports.toml", POLICY))?;

    let router =
        Router::new().route("/reports/{year}", reports.guard("read_report", get(read_report)));
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("serving at http://{}", listener.local_addr()?);
    let stop = async { drop(tokio::signal::ctrl_c().await) };
    axum::serve(listener, router).with_graceful_shutdown(stop).await?;
    Ok(gate.trail.flush().await?)
}
