//! Test cases for a policy: a caller, a call, and the verdict that is expected.

use serde::Deserialize;
use toml::Spanned;

use super::{Call, CredentialKind, LoadError, Name, Policy, Source, Standing, Vocabulary};

pub struct Cases(pub Vec<Case>);

pub struct Case {
    /// The file and line.
    pub place: String,
    written: Written,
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
    tool: Spanned<String>,
    action: Option<Spanned<String>>,
    #[serde(default)]
    args: serde_json::Map<String, serde_json::Value>,
    role: Option<Spanned<String>>,
    phase: Option<Spanned<String>>,
    #[serde(default = "service_key")]
    credential: CredentialKind,
    requester: Option<Name>,
    resource: Option<Name>,
    owner: Option<Name>,
    host: Option<Name>,
    character: Option<Name>,
}

fn service_key() -> CredentialKind {
    CredentialKind::ServiceKey
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Allow,
    Deny,
}

impl Cases {
    /// A misspelt name would make an expected denial pass for the wrong reason, so it is an error.
    pub fn load(source: &Source, vocabulary: &Vocabulary) -> Result<Self, LoadError> {
        let tools: Vec<_> = vocabulary.tools.iter().map(|tool| tool.name).collect();
        let checked = |written: Spanned<Written>| {
            let (span, written) = (written.span(), written.into_inner());
            let tool = vocabulary.tools.iter().find(|tool| tool.name == written.tool.get_ref());
            let tool = tool.ok_or_else(|| source.unknown("tool", &written.tool, &tools))?;
            let actions: Vec<_> = tool.actions.iter().map(String::as_str).collect();
            if written.action.is_none() && !actions.is_empty() {
                return Err(
                    source.error(span, format_args!("give an `action`: {}", actions.join(", ")))
                );
            }
            for (kind, word, known) in [
                ("action", &written.action, &actions),
                ("role", &written.role, &vocabulary.roles),
                ("phase", &written.phase, &vocabulary.phases),
            ] {
                word.iter().try_for_each(|word| source.check_word(kind, word, known))?;
            }
            Ok(Case { place: source.place(span), written })
        };
        source.parse::<File>()?.case.into_iter().map(checked).collect::<Result<_, _>>().map(Self)
    }
}

impl Case {
    /// On failure, says what happened instead.
    pub fn run(&self, policy: &Policy) -> Result<(), String> {
        let case = &self.written;
        let name = |word: &Option<Spanned<String>>| {
            word.as_ref().map(|word| word.get_ref().as_str().into())
        };
        let standing = Standing {
            credential: case.credential,
            requester: case.requester.clone(),
            resource: case.resource.clone(),
            owner: case.owner.clone(),
            host: case.host.clone(),
            sponsor: None,
            character: case.character.clone(),
            roles: name(&case.role).into_iter().collect(),
            phase: name(&case.phase),
        };
        let title = case.name.as_deref().unwrap_or(case.tool());
        match (case.expect, policy.judge(case, &standing)) {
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

impl Call for Written {
    fn tool(&self) -> &str {
        self.tool.get_ref()
    }

    fn action(&self) -> Option<&str> {
        self.action.as_ref().map(|action| action.get_ref().as_str())
    }

    fn arguments(&self) -> serde_json::Result<serde_json::Value> {
        Ok(self.args.clone().into())
    }
}
