//! One element.

use askama::Template;
use serde_json::json;
use uuid::Uuid;

use super::{
    Elements,
    people::People,
    values::{Body, Content, Labels, heading},
};
use crate::{
    console::{
        page::{Answered, Page},
        visit::{Service, Visit},
    },
    refusal::Refusal,
    services::worlds::{Place, Type},
};

#[derive(Template)]
#[template(path = "console/element.html")]
pub struct Element {
    visit: Visit,
    place: Place,
    people: People,
    element: Body,
    labels: Labels,
}

impl Page for Element {
    async fn load(visit: Visit) -> Result<Self, Refusal> {
        let place = visit.place().await?;
        let (of, id): (Type, Uuid) = (visit.param("type")?, visit.param("element")?);
        let wanted = json!({ "type": of, "id": id, "as": visit.seen_as() });
        let element: Body = visit.ask_here(Service::Worlds, "get_element", wanted).await?;
        let links = element.filled().iter().flat_map(|(_, it)| it.links()).copied().collect();
        let labels = Labels::load(&visit, links).await?;
        let people = People::load(&visit, &place).await?;
        Ok(Self { visit, place, people, element, labels })
    }

    async fn act(visit: &Visit, action: &str) -> Answered {
        Elements::act(visit, action).await
    }
}
