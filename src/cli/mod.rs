//! The `loregate` command.

mod accounts;
mod audit;
mod backup;
mod call;
mod canary;
mod console;
mod doctor;
mod hosts;
mod keyring;
mod keys;
mod members;
mod output;
mod policy;
mod receipt;
mod remote;
mod roles;
mod serve;
mod tasks;
mod tenants;
mod tools;
mod transfer;
mod upstreams;
mod worlds;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Context as _;
use clap::{CommandFactory, Parser, Subcommand};
use output::Output;

use crate::{
    cohort,
    identity::Tenant,
    server::{Gateway, Home, Opening, stop_signal},
    telemetry::logs,
};

/// An authorization and delegation gateway in front of MCP handlers.
#[derive(Parser)]
#[command(name = "loregate", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Common options")]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// The folder for configuration, keys and data [default: the platform's data folder]
    #[arg(long, global = true, env = "LOREGATE_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    /// A postgres:// URL [default: SQLite in the home]
    #[arg(long, global = true, env = "LOREGATE_DATABASE_URL", hide_env_values = true)]
    #[arg(value_name = "URL")]
    database_url: Option<String>,
    /// The tenant to work in [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    tenant: Option<Tenant>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The form of the log, on standard error
    #[arg(long, global = true, env = "LOREGATE_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(value_enum, default_value_t, ignore_case = true)]
    log_format: logs::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Serve every tenant over HTTP
    Serve(serve::Serve),
    /// Serve one service on standard input and output
    Stdio(serve::Stdio),
    /// Print a link that signs an account in to the console, once
    Console(console::Link),
    /// Make one call, with a key or a freshly signed envelope
    Call(call::Call),
    /// Show a service's tools and their arguments
    Tools(tools::Tools),
    /// Tenants, which share nothing
    #[command(subcommand)]
    Tenant(tenants::Command),
    /// The people who own worlds
    #[command(subcommand)]
    Account(accounts::Command),
    /// An account's PIN
    #[command(subcommand)]
    Pin(accounts::PinCommand),
    /// Worlds and their keys
    #[command(subcommand)]
    World(worlds::Command),
    /// The people, players and seats of a world
    #[command(subcommand)]
    Member(members::Command),
    /// The programs that sign envelopes
    #[command(subcommand)]
    Host(hosts::Command),
    /// Service keys, and listing or revoking any key
    #[command(subcommand)]
    Key(keys::Command),
    /// The MCP servers behind the gateway, and their pinned tool definitions
    #[command(subcommand)]
    Upstream(upstreams::Command),
    /// Who has which roles on an upstream, for callers whose credential carries none
    #[command(subcommand)]
    Role(roles::Command),
    /// Draft, check, test and read policy files
    #[command(subcommand)]
    Policy(policy::Command),
    /// Read, export and verify the audit trail
    #[command(subcommand)]
    Audit(audit::Command),
    /// Check a signed receipt
    #[command(subcommand)]
    Receipt(receipt::Command),
    /// Check the home, the database, the replicas and the upstreams
    Doctor,
    /// Try discovery, a listing, a read and an idempotent write at a running gateway
    Canary(canary::Canary),
    /// Copy the database, the files, the settings and the key ring to a new folder
    Backup(backup::Backup),
    /// Go back to a backup, or set a new home up from one
    Restore(backup::Restore),
    /// Move the home's SQLite database to the PostgreSQL one that --database-url names
    Move,
    /// Rotate the gateway's own keys
    #[command(subcommand)]
    Keyring(keyring::Command),
    /// Count the tasks that are at work, or wait for them
    Tasks(tasks::Tasks),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// What every command is run with.
struct Context {
    home: Home,
    tenant: Tenant,
    /// Whether `--tenant` was given.
    names_tenant: bool,
    out: Output,
}

impl Cli {
    pub fn run(self) -> ExitCode {
        let serves = matches!(self.command, Command::Serve(_));
        let log_format = self.common.log_format;
        logs::start(log_format, if serves { "info" } else { "warn" });

        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        if let Command::Serve(serve) = &self.command {
            runtime.worker_threads(serve.threads()).event_interval(cohort::TURNS_BETWEEN_POLLS);
        }
        let outcome = runtime.enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(self.dispatch());
            // A read of standard input cannot be cancelled, and must not hold up the exit.
            runtime.shutdown_background();
            outcome
        });
        match outcome {
            Err(error) if !output::is_closed_pipe(&error) => {
                match log_format {
                    logs::Format::Text => output::note(format_args!("error: {error:#}")),
                    logs::Format::Json => tracing::error!("{error:#}"),
                }
                ExitCode::FAILURE
            }
            _ => ExitCode::SUCCESS,
        }
    }

    async fn dispatch(self) -> anyhow::Result<()> {
        let Self { command, common } = self;
        let context = || common.open();
        match command {
            Command::Serve(command) => command.run(common.open_for(Opening::Serving).await?).await,
            Command::Stdio(command) => command.run(context().await?).await,
            Command::Console(command) => command.run(context().await?).await,
            Command::Call(command) => command.run(context().await?).await,
            Command::Tools(command) => command.run(context().await?).await,
            Command::Tenant(command) => command.run(context().await?).await,
            Command::Account(command) => command.run(context().await?).await,
            Command::Pin(command) => command.run(context().await?).await,
            Command::World(command) => command.run(context().await?).await,
            Command::Member(command) => command.run(context().await?).await,
            Command::Host(command) => command.run(context().await?).await,
            Command::Key(command) => command.run(context().await?).await,
            Command::Upstream(command) => command.run(context().await?).await,
            Command::Role(command) => command.run(context().await?).await,
            Command::Policy(command) => command.run(context().await?).await,
            Command::Audit(command) => command.run(context().await?).await,
            Command::Receipt(command) => command.run(&common).await,
            Command::Doctor => doctor::run(&common).await,
            Command::Canary(command) => command.run(common.out()).await,
            Command::Backup(command) => command.run(&common).await,
            Command::Restore(command) => command.run(&common).await,
            Command::Move => backup::relocate(&common).await,
            Command::Keyring(command) => command.run(&common).await,
            Command::Tasks(command) => command.run(context().await?).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "loregate", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
        }
    }
}

impl Context {
    /// No child that `work` starts outlives it.
    async fn with_gateway(
        &self,
        work: impl AsyncFnOnce(&Gateway) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.home.require(&self.tenant).await?;
        let gateway = Gateway::new(self.home.clone())?;
        let done = interruptible(work(&gateway)).await;
        gateway.stop().await.and(done)
    }
}

/// Gives way to Ctrl-C, which does not reach children: each has a process group of its own.
async fn interruptible<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::select! {
        biased;
        _ = stop_signal() => anyhow::bail!("interrupted"),
        done = work => done,
    }
}

impl Common {
    async fn open(&self) -> anyhow::Result<Context> {
        self.open_for(Opening::Command).await
    }

    async fn open_for(&self, opening: Opening) -> anyhow::Result<Context> {
        Ok(Context {
            home: Home::open_for(opening, &self.home()?, self.database_url.as_deref()).await?,
            tenant: self.tenant.clone().unwrap_or_else(Tenant::default_tenant),
            names_tenant: self.tenant.is_some(),
            out: self.out(),
        })
    }

    fn home(&self) -> anyhow::Result<PathBuf> {
        let path = self.home.clone().or_else(|| Some(dirs::data_dir()?.join("loregate")));
        path.context("this platform has no data folder. Name one with --home")
    }

    fn out(&self) -> Output {
        Output { json: self.json }
    }

    /// For a command that changes all tenants, where one who names a tenant would expect less.
    fn refuse_a_tenant(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.tenant.is_none(), "this covers every tenant, so it takes no --tenant");
        Ok(())
    }
}

/// A secret that the command line names by its variable, so that it stays out of `ps` and history.
fn from_environment(variable: &str) -> anyhow::Result<String> {
    std::env::var(variable).ok().with_context(|| format!("the variable {variable} is not set"))
}
