//! A tool, declared once. Its schemas, listing and validation derive from its type.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{Domain, arguments, schema};
use crate::{
    clock::Time,
    gate::{Data, Delivery, Docket, tasks::Task},
    identity::{Caller, Need, sessions},
    json::{Members, Raw, to_raw_value},
    policy::{self, Permit, ToolWords},
    refusal::Refusal,
    store::Db,
};

/// The type is the tool's input, and its doc comment is the tool's description.
pub trait Tool: DeserializeOwned + Serialize + JsonSchema + Send + Sync + 'static {
    type Domain: Domain;
    type Output: Serialize + JsonSchema;

    const NAME: &'static str;
    const HINTS: Hints;
    const NEED: Need = if Self::HINTS.read_only_hint { Need::Read } else { Need::Write };
    /// Which of the domain's common arguments the tool takes.
    const COMMON: &'static [&'static str] = &[];
    /// Every value that [`Self::action`] can give.
    const ACTIONS: &'static [&'static str] = &[];
    /// The common arguments that it takes through a REST route.
    const COMMON_ON_REST: &'static [&'static str] = <Self::Domain as Domain>::COMMON_ON_REST;

    /// Brings the arguments to the one form that both policy and [`Self::run`] see.
    fn normalise(&mut self) -> Result<(), Refusal> {
        Ok(())
    }

    fn action(&self) -> Option<&'static str> {
        None
    }

    fn access(&self) -> Access {
        if Self::HINTS.read_only_hint { Access::Read } else { Access::Write }
    }

    /// Whether this write becomes a task, for a client that takes them. See [`Domain::RUNS_TASKS`].
    fn is_long(&self) -> bool {
        false
    }

    fn aim(&self) -> <Self::Domain as Domain>::Aim {
        <_>::default()
    }

    fn run(&self, context: &mut Context<Self::Domain>) -> Result<Self::Output, Refusal>;
}

/// The kind of transaction that a call runs in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A few rows, by key.
    Read,
    Scan,
    Write,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hints {
    pub read_only_hint: bool,
    pub destructive_hint: bool,
    pub idempotent_hint: bool,
    pub open_world_hint: bool,
}

impl Hints {
    pub const ADDS: Self = Self {
        read_only_hint: false,
        destructive_hint: false,
        idempotent_hint: false,
        open_world_hint: false,
    };
    pub const ADDS_ONCE: Self = Self { idempotent_hint: true, ..Self::ADDS };
    pub const OVERWRITES: Self = Self { destructive_hint: true, ..Self::ADDS_ONCE };
    pub const READS: Self = Self { read_only_hint: true, ..Self::ADDS_ONCE };
}

/// What a tool runs with. Only a [`Permit`] leads to one.
pub struct Context<'a, D: Domain> {
    pub domain: &'a D,
    pub db: &'a mut Db,
    pub docket: &'a Docket,
    pub caller: &'a Caller,
    pub permit: &'a Permit<Arc<ToolCall<D>>>,
    pub scope: D::Scope,
    pub now: Time,
    pub delivery: Delivery,
    /// See [`Data::picture`].
    pub picture: Option<Vec<u8>>,
}

impl<'a, D: Domain> Context<'a, D> {
    pub fn call(&self) -> &'a ToolCall<D> {
        self.permit.call()
    }

    pub fn require_pin(&self) -> Result<(), Refusal> {
        sessions::require_pin(self.caller, &self.docket.arrival.presented)
    }

    pub fn require_presence(&self) -> Result<(), Refusal> {
        sessions::require_presence(self.caller, &self.docket.arrival.presented, self.now)
    }

    /// Runs the tool itself.
    pub fn run(&mut self) -> Result<Data, Refusal> {
        let json = self.call().run(self)?;
        let (delivery, picture) = (std::mem::take(&mut self.delivery), self.picture.take());
        Ok(Data { delivery, picture, ..json.into() })
    }
}

pub(super) type Parse<D> = fn(&Members) -> Result<Box<dyn AnyTool<D>>, Refusal>;

/// What is known of a tool before it is called.
pub struct Spec<D: Domain> {
    pub name: &'static str,
    pub description: String,
    pub hints: Hints,
    pub common: &'static [&'static str],
    /// The schemas are made when they are asked for, since most are never listed.
    pub(super) input: fn(&[&str]) -> Value,
    pub(super) output: fn() -> Value,
    actions: &'static [&'static str],
    pub need: Need,
    pub(super) shapes: Vec<(String, arguments::Shape)>,
    pub(super) parse: Parse<D>,
}

impl<D: Domain> Spec<D> {
    pub fn of<T: Tool<Domain = D>>() -> Self {
        Self::with::<T>(T::COMMON)
    }

    pub fn for_rest<T: Tool<Domain = D>>() -> Self {
        Self::with::<T>(T::COMMON_ON_REST)
    }

    fn with<T: Tool<Domain = D>>(common: &'static [&'static str]) -> Self {
        let (description, input) = schema::input::<T, D>(common);
        Self {
            name: T::NAME,
            description,
            hints: T::HINTS,
            common,
            input: |common| schema::input::<T, D>(common).1,
            output: || schema::output::<T::Output>(D::ABOUT.dialect),
            actions: T::ACTIONS,
            need: T::NEED,
            shapes: arguments::shapes(&input),
            parse: |members| {
                let mut tool: T = arguments::typed(members)?;
                tool.normalise()?;
                Ok(Box::new(tool))
            },
        }
    }

    pub(super) fn listing(&self) -> Value {
        let mut tool = json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": (self.input)(self.common),
            "outputSchema": (self.output)(),
            "annotations": self.hints,
        });
        if let (Some(tool), Some(meta)) = (tool.as_object_mut(), D::meta(self)) {
            tool.insert("_meta".into(), meta);
        }
        tool
    }

    pub(super) fn words(&self) -> ToolWords {
        ToolWords {
            name: self.name.into(),
            actions: self.actions.iter().map(|&action| action.into()).collect(),
            arguments: self.shapes.iter().map(|(name, _)| name.clone()).collect(),
            schema: None,
        }
    }
}

/// One call of a tool, with its arguments read.
pub struct ToolCall<D: Domain> {
    pub spec: Arc<Spec<D>>,
    pub common: D::Common,
    pub(super) tool: Box<dyn AnyTool<D>>,
    /// The task that this call once made, if the request is about that task.
    pub(super) followed: Option<Box<Task>>,
}

impl<D: Domain> ToolCall<D> {
    pub fn aim(&self) -> D::Aim {
        self.tool.aim()
    }

    pub fn access(&self) -> Access {
        self.tool.access()
    }

    /// The tool's own arguments, without the common ones.
    pub fn own_arguments(&self) -> serde_json::Result<Value> {
        self.tool.to_value()
    }

    pub fn run(&self, context: &mut Context<D>) -> Result<Raw, Refusal> {
        self.tool.run(context)
    }
}

impl<D: Domain> policy::Call for ToolCall<D> {
    fn name(&self) -> &str {
        self.spec.name
    }

    fn action(&self) -> Option<&str> {
        self.tool.action()
    }

    fn arguments(&self) -> Option<Result<Value, String>> {
        let mut members = Map::new();
        for part in [self.own_arguments(), serde_json::to_value(&self.common)] {
            match part {
                Ok(Value::Object(part)) => {
                    members.extend(part.into_iter().filter(|(_, it)| !it.is_null()))
                }
                Ok(_) => {}
                Err(error) => return Some(Err(error.to_string())),
            }
        }
        Some(Ok(members.into()))
    }
}

/// [`Tool`] with its types erased.
pub(super) trait AnyTool<D: Domain>: Send + Sync {
    fn action(&self) -> Option<&'static str>;
    fn access(&self) -> Access;
    fn is_long(&self) -> bool;
    fn aim(&self) -> D::Aim;
    fn to_value(&self) -> serde_json::Result<Value>;
    fn run(&self, context: &mut Context<D>) -> Result<Raw, Refusal>;
}

impl<T: Tool> AnyTool<T::Domain> for T {
    fn action(&self) -> Option<&'static str> {
        Tool::action(self)
    }

    fn access(&self) -> Access {
        Tool::access(self)
    }

    fn is_long(&self) -> bool {
        Tool::is_long(self)
    }

    fn aim(&self) -> <T::Domain as Domain>::Aim {
        Tool::aim(self)
    }

    fn to_value(&self) -> serde_json::Result<Value> {
        serde_json::to_value(self)
    }

    fn run(&self, context: &mut Context<T::Domain>) -> Result<Raw, Refusal> {
        Ok(to_raw_value(&Tool::run(self, context)?)?)
    }
}
