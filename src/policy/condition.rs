//! A rule's `when`: an expression in CEL over the call and the caller.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{
    Context, Env, ExecutionError, Program, RuntimeOptions, Value,
    common::{
        types::{CelBool, CelDouble, CelInt, CelList, CelMap, CelNull, CelString, CelUInt},
        value::Val,
    },
};
use serde_json::Value as Json;

use super::{Area, Call, Standing, growth, mentions::Mentions, paths, spelling};

const VARIABLES: [&str; 13] = [
    "args",
    "tool",
    "uri",
    "prompt",
    "action",
    "credential",
    "requester",
    "resource",
    "owner",
    "host",
    "character",
    "roles",
    "phase",
];
/// CEL's own names for types, as in `type(args.count) == int`.
const TYPES: [&str; 9] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"];
/// Steps of `all`, `exists` and their kin that one condition may take.
const ITERATIONS: u64 = 100_000;

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.set_options(RuntimeOptions::default().with_max_iterations(ITERATIONS));
    // Were this to fail, so would every policy that uses it.
    cel::add_member_overload!(env, fn within: (CelString, CelString) -> Result<CelBool>).ok();
    Arc::new(env)
});

fn within(path: &CelString<'_>, folder: &CelString<'_>) -> Result<CelBool, ExecutionError> {
    let is_within = paths::is_within(path.inner(), folder.inner());
    is_within.map(CelBool::from).map_err(|why| ExecutionError::function_error("within", why))
}

pub struct Condition {
    pub source: String,
    pub mentions: Mentions,
    program: Program,
    variables: Vec<&'static str>,
}

impl Condition {
    pub fn compile(source: &str) -> Result<Self, String> {
        let program = ENV.compile(source).map_err(|errors| errors.to_string())?;
        growth::check(program.expression())?;
        let references = program.references();
        let known = |name: &&str| VARIABLES.contains(name) || TYPES.contains(name);
        if let Some(name) = references.variables().into_iter().find(|name| !known(name)) {
            return Err(format!(
                "unknown name `{name}`. A condition can use: {}",
                VARIABLES.join(", ")
            ));
        }
        let is_operator = |name: &str| !name.starts_with(|first: char| first.is_ascii_alphabetic());
        let known = |name: &&str| is_operator(name) || ENV.function(name).is_some();
        if let Some(name) = references.functions().into_iter().find(|name| !known(name)) {
            return Err(format!("unknown function `{name}`"));
        }
        let variables =
            VARIABLES.into_iter().filter(|name| references.has_variable(name)).collect();
        Ok(Self {
            source: source.to_owned(),
            mentions: Mentions::of(program.expression()),
            program,
            variables,
        })
    }

    /// `None` if that depends on arguments which are not known yet.
    pub fn holds(&self, facts: &mut Facts) -> Result<Option<bool>, String> {
        for name in &self.variables {
            if !facts.provide(name)? {
                return Ok(None);
            }
        }
        if let (Some(Json::Object(sent)), Some(schema)) = (&facts.arguments, facts.call.schema()) {
            self.vet(sent, schema, facts.call)?;
        }
        match self.program.execute(facts.context()) {
            Ok(Value::Bool(holds)) => Ok(Some(holds)),
            Ok(_) => Err("the result is not true or false".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    /// Makes sure that another server will read the arguments as this condition does.
    fn vet(
        &self,
        sent: &serde_json::Map<String, Json>,
        schema: &Json,
        call: &dyn Call,
    ) -> Result<(), String> {
        let Mentions { arguments: read, reads_all_arguments, .. } = &self.mentions;
        for name in sent.keys().filter(|name| !read.contains(*name)) {
            let plain = spelling::folded(name);
            if let Some(meant) = read.iter().find(|meant| spelling::folded(meant) == plain) {
                return Err(format!("`{name}` must be spelt `{meant}`"));
            }
        }
        // `has(args.typo)` is false for every call, which would switch a deny off.
        let declared =
            schema.get("properties").and_then(Json::as_object).filter(|it| !it.is_empty());
        let is_absent = |name: &&String| declared.is_some_and(|it| !it.contains_key(*name));
        if let Some(name) = read.iter().filter(is_absent).find(|name| !call.is_an_argument(name)) {
            return Err(format!("no tool takes the argument `{name}`"));
        }
        spelling::check(sent, schema, |name| *reads_all_arguments || read.contains(name))
    }
}

/// The variables of one decision. Each is built once, and only if a condition needs it.
pub struct Facts<'a> {
    pub call: &'a dyn Call,
    /// The call's name, in the form that is judged.
    judged: &'a str,
    pub standing: &'a Standing,
    arguments: Option<Json>,
    context: Option<Context<'static, 'static>>,
    provided: Vec<&'static str>,
}

impl<'a> Facts<'a> {
    pub fn new(call: &'a dyn Call, judged: &'a str, standing: &'a Standing) -> Self {
        Self { call, judged, standing, arguments: None, context: None, provided: Vec::new() }
    }

    fn context(&mut self) -> &mut Context<'static, 'static> {
        self.context.get_or_insert_with(|| Context::with_env(ENV.clone()))
    }

    /// Returns whether the value is known.
    fn provide(&mut self, name: &'static str) -> Result<bool, String> {
        if self.provided.contains(&name) {
            return Ok(true);
        }
        let Self { call, judged, standing, .. } = *self;
        let text = |text: Option<&str>| from_text(text.unwrap_or_default());
        let named = |area| text((call.area() == area).then_some(judged));
        let value = match name {
            "args" => match call.arguments() {
                Some(arguments) => from_json(self.arguments.insert(arguments?)),
                None => return Ok(false),
            },
            "tool" => named(Area::Tool),
            "uri" => named(Area::Resource),
            "prompt" => named(Area::Prompt),
            "action" if call.action().is_none() && call.arguments().is_none() => return Ok(false),
            "action" => text(call.action()),
            "credential" => text(Some(standing.credential.into())),
            "requester" => text(standing.requester.as_deref()),
            "resource" => text(standing.resource.as_deref()),
            "owner" => text(standing.owner.as_deref()),
            "host" => text(standing.host.as_deref()),
            "character" => text(standing.character.as_deref()),
            "roles" => list(standing.roles.iter().map(|role| from_text(role))),
            _ => text(standing.phase.as_deref()),
        };
        self.context().add_variable_as_val(name, value);
        self.provided.push(name);
        Ok(true)
    }
}

/// The crate's own conversion makes positive numbers unsigned, and `args.count + 1` then fails.
fn from_json(json: &Json) -> Box<dyn Val> {
    match json {
        Json::Null => Box::new(CelNull),
        Json::Bool(flag) => Box::new(CelBool::from(*flag)),
        Json::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => Box::new(CelInt::from(whole)),
            (_, Some(large)) => Box::new(CelUInt::from(large)),
            _ => Box::new(CelDouble::from(number.as_f64().unwrap_or(f64::NAN))),
        },
        Json::String(text) => from_text(text),
        Json::Array(items) => list(items.iter().map(from_json)),
        Json::Object(members) => {
            let members = members.iter().map(|(key, value)| (key.clone().into(), from_json(value)));
            Box::new(CelMap::from(HashMap::from_iter(members)))
        }
    }
}

fn from_text(text: &str) -> Box<dyn Val> {
    Box::new(CelString::from(text.to_owned()))
}

fn list(items: impl Iterator<Item = Box<dyn Val>>) -> Box<dyn Val> {
    Box::new(CelList::from(Vec::from_iter(items)))
}
