//! The names that a service's policy may use. Any other is a typo, and fails the load.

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
    pub schema: Option<std::sync::Arc<serde_json::Value>>,
}
