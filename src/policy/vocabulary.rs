//! The names that a service's policy may use. Any other is a typo, and fails the load.

use serde_json::{Map, Value};

use super::{Area, Operation};
use crate::refusal::Refusal;

#[derive(Clone, Default)]
pub struct Vocabulary {
    pub roles: Vec<&'static str>,
    pub phases: Vec<&'static str>,
    /// `None` for an upstream, whose tools come and go, and whose policy names its own roles.
    pub tools: Option<Vec<ToolWords>>,
}

#[derive(Clone)]
pub struct ToolWords {
    pub name: String,
    /// The values of a facade tool's `action`, `view`, `mode` or `scope`.
    pub actions: Vec<String>,
    pub arguments: Vec<String>,
    /// An upstream's input schema.
    pub schema: Option<std::sync::Arc<Value>>,
}

impl Vocabulary {
    /// The call that an operator describes. A facade's `action` may be among its `arguments`.
    pub fn operation(
        &self,
        (area, name): (Area, &str),
        action: Option<&str>,
        arguments: Option<&str>,
    ) -> Result<Operation, Refusal> {
        let arguments = arguments.or((area == Area::Resource).then_some("{}"));
        let arguments =
            arguments.map(serde_json::from_str::<Map<_, _>>).transpose().map_err(|why| {
                Refusal::invalid(
                    "arguments",
                    format!("The arguments must be a JSON object: {why}."),
                )
            })?;
        let call = Operation { arguments, ..Operation::any(area, name) };
        let Some(tools) = &self.tools else { return Ok(call) };
        let tool = tools.iter().find(|tool| tool.name == name && area == Area::Tool);
        let unknown = || Refusal::invalid("name", format!("This service has no {area} `{name}`."));
        let actions = &tool.ok_or_else(unknown)?.actions;
        let sent = ["action", "view", "mode", "scope"]
            .map(|key| call.arguments.as_ref()?.get(key).and_then(Value::as_str));
        let named = action.into_iter().chain(sent.into_iter().flatten());
        let action = named.map(String::from).find(|action| actions.contains(action));
        match action {
            None if !actions.is_empty() => {
                Err(Refusal::invalid("action", format!("Give an action: {}.", actions.join(", "))))
            }
            action => Ok(Operation { action, ..call }),
        }
    }
}
