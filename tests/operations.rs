//! What an operator does and sees: replicas, keys, backups, listeners, metrics and checks.

mod backups;
mod checks;
mod crowding;
mod estate;
mod listening;
mod replicas;
mod rotation;
mod seeing;
mod stored;

use std::{fs, path::Path};

use crate::support::*;

/// A second replica, with a home of its own that holds copies of the keys and settings.
fn replica_of(first: &Home) -> Gateway {
    let mut home = Home::new();
    let file = first.path().join("data/loregate.db");
    home.database_url = first.database_url.clone().or(Some(format!("sqlite://{}", file.display())));
    home.variables = first.variables.clone();
    for name in ["keys", "policies", "loregate.toml"] {
        copy(&first.path().join(name), &home.path().join(name));
    }
    Gateway { server: home.serve(), home }
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    } else if from.exists() && !to.exists() {
        fs::copy(from, to).unwrap();
    }
}

impl Client {
    /// The same credentials and path, at another gateway.
    fn through(&self, gateway: &Gateway) -> Self {
        let mut client = self.clone();
        let path = self.url.splitn(4, '/').nth(3).unwrap_or_default();
        client.url = format!("{}/{path}", gateway.server.base);
        client
    }
}

impl Table {
    fn at(&self, gateway: &Gateway) -> Self {
        Self { client: self.client.through(gateway), ..self.clone() }
    }
}
