//! An MCP resource: an operation's result, under a URI. Policy judges a read as that operation.

use serde_json::{Map, Value, json};

pub const JSON: &str = "application/json";

pub struct Resource {
    /// Each `{name}` in it is a whole step of the path, and an argument of the operation.
    pub uri: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub operation: &'static str,
}

impl Resource {
    pub fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    pub fn listing(&self, media_type: &str) -> Value {
        let Self { uri, name, description, .. } = self;
        let key = if self.is_template() { "uriTemplate" } else { "uri" };
        json!({ key: uri, "name": name, "description": description, "mimeType": media_type })
    }

    /// `None` if `uri` is not of this resource.
    pub(super) fn arguments(&self, uri: &str) -> Option<Map<String, Value>> {
        let (mut steps, mut arguments) = (uri.split('/'), Map::new());
        for pattern in self.uri.split('/') {
            let step = steps.next()?;
            match pattern.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                Some(name) => drop(arguments.insert(name.into(), step.into())),
                None if pattern == step => {}
                None => return None,
            }
        }
        steps.next().is_none().then_some(arguments)
    }
}
