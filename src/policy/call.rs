//! What a policy can see of a call.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::ToolWords;

/// What kind of thing a call is about.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    strum::Display,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Area {
    #[default]
    Tool,
    Resource,
    Prompt,
    /// A handshake, a listing or a subscription. Each item that it shows is judged by itself.
    Service,
}

pub trait Call {
    fn area(&self) -> Area {
        Area::Tool
    }

    /// The tool's or prompt's name, or the resource's URI.
    fn name(&self) -> &str;

    /// For a facade tool, which of its operations is meant.
    fn action(&self) -> Option<&str> {
        None
    }

    /// The arguments exactly as the handler will get them. `None` asks whether any could do.
    fn arguments(&self) -> Option<Result<Value, String>>;

    /// For a call that another server will read, what that server says that it takes.
    fn schema(&self) -> Option<&Value> {
        None
    }

    /// Whether any tool of that server takes such an argument.
    fn is_an_argument(&self, _name: &str) -> bool {
        true
    }
}

impl<C: Call> Call for Arc<C> {
    fn area(&self) -> Area {
        C::area(self)
    }

    fn name(&self) -> &str {
        C::name(self)
    }

    fn action(&self) -> Option<&str> {
        C::action(self)
    }

    fn arguments(&self) -> Option<Result<Value, String>> {
        C::arguments(self)
    }

    fn schema(&self) -> Option<&Value> {
        C::schema(self)
    }

    fn is_an_argument(&self, name: &str) -> bool {
        C::is_an_argument(self, name)
    }
}

/// A call as plain values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operation {
    pub area: Area,
    pub name: String,
    pub action: Option<String>,
    pub arguments: Option<Map<String, Value>>,
    pub schema: Option<Arc<Value>>,
}

impl Operation {
    /// With any arguments.
    pub fn any(area: Area, name: &str) -> Self {
        Self { area, name: name.into(), ..Self::default() }
    }

    /// Takes the schema of the tool or prompt that it names, if that is `offered`.
    pub fn take_schema(&mut self, offered: impl IntoIterator<Item = (Area, ToolWords)>) {
        let is_named = |(area, it): &(Area, ToolWords)| *area == self.area && it.name == self.name;
        self.schema = offered.into_iter().find(is_named).and_then(|(_, it)| it.schema);
    }
}

impl Call for Operation {
    fn area(&self) -> Area {
        self.area
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn action(&self) -> Option<&str> {
        self.action.as_deref()
    }

    fn arguments(&self) -> Option<Result<Value, String>> {
        self.arguments.clone().map(|arguments| Ok(arguments.into()))
    }

    fn schema(&self) -> Option<&Value> {
        self.schema.as_deref()
    }
}
