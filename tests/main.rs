//! The gateway, tested through its binary. One test binary, since linking is slow.

mod audit;
mod behalf;
mod bundles;
mod campaigns;
mod characters;
mod children;
mod commands;
mod elements;
mod envelopes;
mod limits;
mod peers;
mod pins;
mod policies;
mod policy_tools;
mod properties;
mod relaying;
mod schemas;
mod seats;
mod sessions;
mod stdio;
mod support;
mod tenants;
mod tokens;
mod upstreams;
mod visibility;
mod wire;
