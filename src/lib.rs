//! Loregate: a multi-tenant authorization and delegation gateway in front of MCP handlers.
//!
//! Start reading at [`gate::Gate::guard`], which lists the layers that every request passes.
//! Each module below imports only those that follow it.
//!
//! | Module | Job |
//! | --- | --- |
//! | [`cli`] | The `loregate` command |
//! | [`console`] | The web pages of owners, DMs and operators |
//! | [`server`] | Configuration, wiring, and the HTTP and stdio transports |
//! | [`services`] | What is behind the gate |
//! | [`gate`] | The layers, and the stack that orders them |
//! | [`audit`], [`identity`] | The record; credentials, tenants and Hosts |
//! | [`policy`] | Rules in, decision out |
//! | [`store`] | Connections, transactions and migrations |
//! | [`telemetry`] | Logs, metrics and traces |
//! | [`mcp`] | The wire |
//! | [`refusal`], [`json`], [`keyring`], [`outbound`], [`sliced`], [`tls`], [`files`], [`clock`], [`cohort`] | What all of them use |

// A whole stack is one future, which is deeper than the default.
#![recursion_limit = "256"]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

pub mod audit;
pub mod cli;
pub mod clock;
pub mod cohort;
pub mod console;
pub mod files;
pub mod gate;
pub mod identity;
pub mod json;
pub mod keyring;
pub mod mcp;
pub mod outbound;
pub mod policy;
pub mod refusal;
pub mod server;
pub mod services;
pub mod sliced;
pub mod store;
pub mod telemetry;
pub mod tls;
