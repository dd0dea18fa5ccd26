//! Another gateway, which is measured in the same run.

use std::net::SocketAddr;

use http::Uri;

use crate::{
    load::{Path, callers},
    nginx::{self, Nginx},
    paths::{repeating, search},
};

#[derive(clap::Args)]
pub struct Peer {
    /// The MCP endpoint of a gateway on loopback, in front of http://UPSTREAM/mcp
    #[arg(long, global = true, value_name = "URL", value_parser = on_loopback)]
    #[arg(requires_all = ["peer_pid", "upstream"])]
    peer: Option<Uri>,
    /// Its process, whose children count too
    #[arg(long, global = true, value_name = "PID", requires = "peer")]
    peer_pid: Option<u32>,
    /// A header to send it, such as its key
    #[arg(long, global = true, value_name = "NAME: VALUE", value_parser = header)]
    peer_header: Vec<(String, String)>,
    /// Where the benchmark's upstream listens [default: any free port]
    #[arg(long, global = true, value_name = "ADDRESS")]
    upstream: Option<SocketAddr>,
}

impl Peer {
    pub fn upstream(&self) -> Nginx {
        nginx::upstream_at(self.upstream)
    }

    pub fn path(&self) -> Option<Path> {
        let (url, pid) = self.peer.as_ref().zip(self.peer_pid)?;
        let headers = Vec::from_iter(self.peer_header.iter().map(|(a, b)| (&**a, &**b)));
        let call = search(url.path_and_query()?.as_str(), &headers, None);
        let (address, callers) =
            (url.authority()?.to_string(), callers(|_| repeating(call.clone())));
        Some(Path { address, pid, callers, _keep: Box::new(()) })
    }
}

fn on_loopback(text: &str) -> Result<Uri, &'static str> {
    let fits = |url: &Uri| {
        url.scheme_str() == Some("http")
            && url.port().is_some()
            && url.host().is_some_and(loregate::tls::is_loopback)
    };
    text.parse().ok().filter(fits).ok_or("expected a URL like http://127.0.0.1:3000/mcp")
}

fn header(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once(':').ok_or("expected a name, a colon and a value")?;
    Ok((name.trim().into(), value.trim().into()))
}
