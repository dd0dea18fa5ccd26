//! What to paste into a client, for a key that has just been made.

use serde_json::{Value, json};

use crate::{console::visit::Visit, services::worlds::API};

/// `pin` is the account's or the seat's, for a key that writes.
pub fn to_a_world(visit: &Visit, key: &str, pin: Option<&str>) -> Vec<(&'static str, String)> {
    let site = visit.site();
    let headers =
        Vec::from_iter([("API-Key", key)].into_iter().chain(pin.map(|pin| ("API-Pin", pin))));
    let pin_line = pin.map(|pin| format!("OW_API_PIN={pin}\n")).unwrap_or_default();
    let mut texts = vec![("Key", key.into())];
    texts.extend(clients("onlyworlds", &format!("{site}/worlds/mcp"), &headers));
    texts.push((
        "A .env file, for REST clients",
        format!("OW_API_KEY={key}\n{pin_line}OW_API_BASE={site}{API}"),
    ));
    texts
}

/// Only names, keys and PINs that the gateway has checked come here, so none needs escaping.
pub fn clients(name: &str, url: &str, headers: &[(&str, &str)]) -> [(&'static str, String); 3] {
    let flags = String::from_iter(
        headers.iter().map(|(name, value)| format!(" --header \"{name}: {value}\"")),
    );
    let pairs =
        Vec::from_iter(headers.iter().map(|(name, value)| format!("\"{name}\" = \"{value}\"")));
    let headers = Value::from_iter(headers.iter().copied());
    let server = json!({ "type": "http", "url": url, "headers": headers });
    let servers = json!({ "mcpServers": { name: server } });
    [
        ("Claude Code", format!("claude mcp add --transport http {name} {url}{flags}")),
        (
            "Codex, in ~/.codex/config.toml",
            format!(
                "[mcp_servers.{name}]\nurl = \"{url}\"\nhttp_headers = {{ {} }}",
                pairs.join(", ")
            ),
        ),
        ("Clients that read mcp.json", format!("{servers:#}")),
    ]
}
