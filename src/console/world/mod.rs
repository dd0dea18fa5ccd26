//! The pages of one world, for those who belong to it.

mod agents;
pub mod connect;
mod diff;
mod element;
mod elements;
mod keys;
mod members;
mod people;
mod proposals;
mod settings;
mod values;

pub use agents::Agents;
pub use element::Element;
pub use elements::Elements;
pub use keys::Keys;
pub use members::Members;
pub use proposals::Proposals;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub use settings::Settings;
use uuid::Uuid;

use super::{
    page::Answered,
    visit::{Service, Visit},
    words,
};
use crate::{
    refusal::Refusal,
    services::worlds::{Place, members::Role},
};

/// The roles that a member can have, the usual one first.
const ROLES: [Role; 3] = [Role::Contributor, Role::Guest, Role::CoBuilder];

/// Calls about the world that the path names. Each service has its own name for that argument.
impl Visit {
    /// To a stranger the world does not exist, even if it is public.
    async fn place(&self) -> Result<Place, Refusal> {
        self.ask_here(Service::Account, "get_place", json!({})).await
    }

    fn here(&self, service: Service, mut arguments: Value) -> Result<Value, Refusal> {
        let name = if matches!(service, Service::Account) { "world_id" } else { "world" };
        let world = json!(self.param::<Uuid>("world")?);
        arguments.as_object_mut().map(|all| all.insert(name.into(), world));
        Ok(arguments)
    }

    async fn ask_here<T: DeserializeOwned>(
        &self,
        service: Service,
        operation: &str,
        arguments: Value,
    ) -> Result<T, Refusal> {
        self.ask(service, operation, self.here(service, arguments)?).await
    }

    async fn act_here<T: DeserializeOwned>(
        &self,
        service: Service,
        operation: &str,
        arguments: Value,
    ) -> Result<T, Refusal> {
        self.act(service, operation, self.here(service, arguments)?).await
    }

    async fn change_here(
        &self,
        service: Service,
        operation: &str,
        arguments: Value,
        notice: &str,
    ) -> Answered {
        self.change(service, operation, self.here(service, arguments)?, notice).await
    }

    /// Each with its path, its name, and whether this page is under it.
    fn tabs_of(&self, place: &Place) -> Vec<(String, String, bool)> {
        let home = format!("/worlds/{}", place.id);
        let parts = ["proposals", "agents", "members", "keys"].into_iter();
        let parts = parts.chain((place.role == Role::Owner).then_some("settings"));
        let tab = |part| {
            let path = format!("{home}/{part}");
            (path.clone(), words::label(part), self.is_under(&path))
        };
        let others = Vec::from_iter(parts.map(tab));
        let is_elsewhere = others.iter().any(|(.., is_current)| *is_current);
        [(home, "Elements".into(), !is_elsewhere)].into_iter().chain(others).collect()
    }

    /// Whose eyes the owner is looking through.
    fn seen_as(&self) -> Option<&str> {
        self.query.given("as")
    }
}
