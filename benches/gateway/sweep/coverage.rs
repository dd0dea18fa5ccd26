//! What the gateway offers, held against what was timed.

use super::{
    doors::Door,
    timings::Timings,
    verdicts::calls::{TOOLS, selector},
};
use crate::support::*;

/// Nothing that the gateway serves lists its pages.
const CONSOLE_ROUTER: &str = include_str!("../../../src/console/mod.rs");

pub fn report(door: Door, gateway: &Gateway, timings: &Timings) {
    let offered = match door {
        Door::Worlds => gateway.client("/mcp").listed("tools"),
        Door::Dnd => actions(),
        Door::Rest => routes(gateway),
        Door::Console => pages(),
        Door::Command => commands(&gateway.home, ""),
    };
    assert!(!offered.is_empty(), "no list of {door} was found");
    let timed = Vec::from_iter(timings.calls(door).map(|call| shape(&call.request)));
    let is_missed = |name: &&String| !timed.iter().any(|it| it.starts_with(&shape(name)));
    let missed = Vec::from_iter(offered.iter().filter(is_missed));
    println!("\nTimed {} of {}.\n", offered.len() - missed.len(), offered.len());
    missed.iter().for_each(|name| println!("**Not timed:** `{name}`\n"));
}

/// Its words, each as the segments of a path with no query, and with `*` for what varies.
fn shape(request: &str) -> Vec<Vec<&str>> {
    let words = request.split(' ').filter_map(|word| word.split('?').next());
    let paths = words.map(|path| path.trim_end_matches('/').split('/'));
    paths
        .map(|path| path.map(|it| if it.starts_with(['$', '{']) { "*" } else { it }).collect())
        .collect()
}

fn actions() -> Vec<String> {
    let of_tool = |(name, tool): (&String, _)| match selector(tool) {
        Some((_, actions)) => actions.iter().map(|action| format!("{name}.{action}")).collect(),
        None => vec![name.clone()],
    };
    TOOLS.iter().flat_map(of_tool).collect()
}

fn routes(gateway: &Gateway) -> Vec<String> {
    let document = gateway.client("/api/v2").get("/openapi.json");
    let paths = document.ok()["paths"].as_object().unwrap().iter();
    let routes = paths.flat_map(|(path, methods)| {
        let methods = methods.as_object().unwrap().keys();
        methods.map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    routes.collect()
}

/// Without the one that says that there is no such page.
fn pages() -> Vec<String> {
    let routes = CONSOLE_ROUTER.lines().filter_map(|line| line.trim().strip_prefix("(\"/"));
    let paths = routes.map(|route| format!("/{}", between(route, "", "\"")));
    paths.filter(|path| !path.contains('*')).collect()
}

/// The leaves of the tree under `command`, by its help.
fn commands(home: &Home, command: &str) -> Vec<String> {
    let help = home.text(&format!("{command} --help"));
    if !help.contains("\nCommands:\n") {
        return vec![command.trim().into()];
    }
    let lines = between(&help, "\nCommands:\n", "\n\n").lines();
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = names.filter(|name| !matches!(*name, "" | "help"));
    names.flat_map(|name| commands(home, &format!("{command} {name}"))).collect()
}
