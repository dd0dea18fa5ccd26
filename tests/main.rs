//! The gateway, tested through its binary. One test binary, since linking is slow.

mod audit;
mod campaigns;
mod characters;
mod commands;
mod elements;
mod envelopes;
mod limits;
mod peers;
mod pins;
mod policies;
mod properties;
mod schemas;
mod seats;
mod stdio;
mod support;
mod tenants;
mod visibility;
mod wire;
