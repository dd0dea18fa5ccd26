//! Test cases for a policy: a caller, a call, and the verdict that is expected.

use serde::Deserialize;
use toml::Spanned;

use super::{
    Area, CredentialKind, LoadError, Name, Operation, Policy, Source, Standing, ToolWords,
};

pub struct Cases(pub Vec<Case>);

pub struct Case {
    /// The file and line.
    pub place: String,
    title: String,
    call: Operation,
    standing: Standing,
    expect: Verdict,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    case: Vec<Spanned<Written>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<String>,
    expect: Verdict,
    tool: Option<Spanned<String>>,
    uri: Option<Spanned<String>>,
    prompt: Option<Spanned<String>>,
    action: Option<Spanned<String>>,
    #[serde(default)]
    args: serde_json::Map<String, serde_json::Value>,
    role: Option<Spanned<String>>,
    #[serde(default)]
    roles: Vec<Spanned<String>>,
    phase: Option<Spanned<String>>,
    credential: Option<CredentialKind>,
    requester: Option<Name>,
    resource: Option<Name>,
    owner: Option<Name>,
    host: Option<Name>,
    character: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Allow,
    Deny,
}

/// What the service has. `None` if that is not known.
type Offered<'a> = Option<&'a [(Area, ToolWords)]>;

impl Cases {
    /// A misspelt name would make an expected denial pass for the wrong reason, so it is an error.
    pub fn load(source: &Source, policy: &Policy, offered: Offered) -> Result<Self, LoadError> {
        let File { case } = source.parse()?;
        let cases = case.into_iter().map(|written| Case::load(source, policy, offered, written));
        cases.collect::<Result<_, _>>().map(Self)
    }
}

impl Case {
    fn load(
        source: &Source,
        policy: &Policy,
        offered: Offered,
        written: Spanned<Written>,
    ) -> Result<Self, LoadError> {
        let (span, case) = (written.span(), written.into_inner());
        let (area, name) = match (case.tool, case.uri, case.prompt) {
            (Some(tool), None, None) => (Area::Tool, tool),
            (None, Some(uri), None) => (Area::Resource, uri),
            (None, None, Some(prompt)) => (Area::Prompt, prompt),
            _ => return Err(source.error(span, "give one of `tool`, `uri` and `prompt`")),
        };
        let like = || offered.into_iter().flatten().filter(|(of, _)| *of == area).map(|(_, it)| it);
        if offered.is_some() && area != Area::Resource {
            source.check_word(area, &name, &Vec::from_iter(like().map(|it| &it.name)))?;
        }
        let words = like().find(|it| it.name == *name.get_ref());
        let (actions, schema) =
            words.map(|it| (it.actions.as_slice(), it.schema.clone())).unwrap_or_default();
        if case.action.is_none() && !actions.is_empty() {
            return Err(
                source.error(span, format_args!("give an `action`: {}", actions.join(", ")))
            );
        }
        let roles: Vec<_> = case.role.into_iter().chain(case.roles).collect();
        case.action.iter().try_for_each(|it| source.check_word("action", it, actions))?;
        case.phase.iter().try_for_each(|it| source.check_word("phase", it, &policy.phases))?;
        roles.iter().try_for_each(|it| source.check_word("role", it, &policy.roles))?;

        let (name, action) = (name.into_inner(), case.action.map(Spanned::into_inner));
        Ok(Self {
            place: source.place(span),
            title: case.name.unwrap_or_else(|| name.clone()),
            call: Operation { area, name, action, arguments: Some(case.args), schema },
            standing: Standing {
                credential: case.credential.unwrap_or(CredentialKind::ServiceKey),
                requester: case.requester,
                resource: case.resource,
                owner: case.owner,
                host: case.host,
                sponsor: None,
                character: case.character,
                roles: roles.into_iter().map(|role| role.into_inner().into()).collect(),
                phase: case.phase.map(|phase| phase.into_inner().into()),
            },
            expect: case.expect,
        })
    }

    /// On failure, says what happened instead.
    pub fn run(&self, policy: &Policy) -> Result<(), String> {
        let title = &self.title;
        match (self.expect, policy.judge(&self.call, &self.standing)) {
            (Verdict::Allow, Ok(_)) | (Verdict::Deny, Err(_)) => Ok(()),
            (Verdict::Deny, Ok(rule)) => {
                Err(format!("{title}: expected deny, but {rule} allows it"))
            }
            (Verdict::Allow, Err(refusal)) => {
                let rule = refusal.rule().unwrap_or_default();
                Err(format!("{title}: expected allow, but it is refused ({rule}): {refusal}"))
            }
        }
    }
}
