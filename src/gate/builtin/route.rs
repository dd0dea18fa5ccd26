//! A REST route: one more way to call an operation.

use std::sync::Arc;

use http::{Method, StatusCode};
use serde_json::Value;

use super::{Domain, Spec, Tool};
use crate::identity::Need;

/// The operation's arguments come from the path, and from the query or else the body.
pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub success: StatusCode,
    /// The argument that is the whole body. Without one, each member of the body is an argument.
    pub body: Option<&'static str>,
    pub operation: &'static str,
    pub need: Need,
    pub description: String,
    /// The names that the operation takes.
    pub arguments: Vec<String>,
    /// Those of the input and the output, which only a reference page needs.
    pub schemas: fn() -> [Value; 2],
}

pub struct Routed<D: Domain> {
    pub(super) route: Route,
    pub(super) spec: Arc<Spec<D>>,
}

impl<D: Domain> Routed<D> {
    pub fn to<T: Tool<Domain = D>>(
        method: Method,
        path: &'static str,
        success: StatusCode,
    ) -> Self {
        let spec = Arc::new(Spec::for_rest::<T>());
        let route = Route {
            method,
            path,
            success,
            body: None,
            operation: T::NAME,
            need: T::NEED,
            description: spec.description.clone(),
            arguments: spec.shapes.iter().map(|(name, _)| name.clone()).collect(),
            schemas: || {
                let spec = Spec::for_rest::<T>();
                [(spec.input)(spec.common), (spec.output)()]
            },
        };
        Self { route, spec }
    }

    pub fn with_body(mut self, argument: &'static str) -> Self {
        self.route.body = Some(argument);
        self
    }
}

/// A table of routes: `METHOD "path" => Operation, STATUS`, and then any argument that is the body.
macro_rules! routes {
    ($($method:ident $path:literal => $operation:ty, $success:ident $(, $body:literal)?;)*) => {
        vec![$(
            $crate::gate::builtin::Routed::to::<$operation>(
                http::Method::$method,
                $path,
                http::StatusCode::$success,
            )$(.with_body($body))?
        ),*]
    };
}
pub(crate) use routes;
