//! A policy as its operator reads it: why one call is decided as it is, who can do what, and
//! which rules look like typos.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Area, Call, CredentialKind, Name, Operation, Policy, Standing, ToolWords,
    condition::Facts,
    decide::judged_name,
    rule::{Effect, Rule},
};

/// What one rule made of a call.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Considered {
    pub rule: Name,
    pub effect: String,
    pub finding: String,
    #[serde(skip)]
    needs_arguments: bool,
}

/// Why one call is decided as it is.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub verdict: Verdict,
    pub rule: Option<String>,
    /// What a caller who is refused is told.
    pub told: Option<String>,
    pub rules: Vec<Considered>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allowed,
    #[serde(rename = "depends on the arguments")]
    Depends,
    Refused,
}

/// What a kind of caller can expect of a kind of call.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Outlook {
    Never,
    /// If all of these conditions hold.
    When(BTreeSet<String>),
    Always,
}

/// A name in a rule that the upstream does not have.
#[derive(PartialEq)]
pub struct Doubt {
    pub message: String,
    /// Whether a typo here lets through what was meant to be stopped.
    pub opens_access: bool,
}

impl Policy {
    pub fn explain(&self, call: &dyn Call, standing: &Standing) -> Explanation {
        let rules = self.consider(call, standing);
        let is_open = rules.iter().any(|rule| rule.needs_arguments);
        let (verdict, rule, told) = match self.judge(call, standing) {
            Ok(rule) if is_open => (Verdict::Depends, Some(rule.to_string()), None),
            Ok(rule) => (Verdict::Allowed, Some(rule.to_string()), None),
            Err(no) => (Verdict::Refused, no.rule().map(String::from), Some(no.to_string())),
        };
        Explanation { verdict, rule, told, rules }
    }

    /// Each rule that speaks of the call's tool, resource or prompt.
    fn consider(&self, call: &dyn Call, standing: &Standing) -> Vec<Considered> {
        let name = judged_name(call).unwrap_or_default();
        let mut facts = Facts::new(call, &name, standing);
        let consider = |rule: &Rule| {
            let unmet = (!rule.covers_action(call.action())).then_some("actions");
            let mut needs_arguments = false;
            let finding = match (unmet.or(rule.unmet_by(standing)), &rule.when) {
                (Some(key), _) => format!("its `{key}` do not match"),
                (None, None) => "applies".into(),
                (None, Some(when)) => match when.holds(&mut facts) {
                    Ok(Some(true)) => format!("applies: `{}` is true", when.source),
                    Ok(Some(false)) => format!("`{}` is false", when.source),
                    Ok(None) => {
                        needs_arguments = true;
                        format!("applies when `{}`", when.source)
                    }
                    Err(cause) => format!("`{}` cannot be checked: {cause}", when.source),
                },
            };
            Considered {
                rule: rule.id.clone(),
                effect: rule.effect.to_string(),
                finding,
                needs_arguments,
            }
        };
        self.layers()
            .flat_map(|policy| policy.rules_for(call.area(), &name))
            .map(consider)
            .collect()
    }

    /// By role, phase and kind of credential alone: no condition is evaluated.
    pub fn outlook(&self, call: &dyn Call, standing: &Standing) -> Outlook {
        let (name, mut conditions) = (judged_name(call).unwrap_or_default(), BTreeSet::new());
        for policy in self.layers() {
            let of = |effect| -> Vec<_> {
                let rules = policy.rules_bearing_on(call, &name, standing);
                let rules = rules.filter(|rule| rule.effect == effect);
                rules.map(|rule| rule.when.as_ref().map(|when| when.source.as_str())).collect()
            };
            let (allows, denials) = (of(Effect::Allow), of(Effect::Deny));
            if allows.is_empty() || denials.contains(&None) {
                return Outlook::Never;
            }
            let either: Option<BTreeSet<_>> = allows.into_iter().collect();
            conditions.extend(either.map(|either| Vec::from_iter(either).join(" || ")));
            conditions.extend(denials.into_iter().flatten().map(|when| format!("!({when})")));
        }
        if conditions.is_empty() { Outlook::Always } else { Outlook::When(conditions) }
    }

    /// Each name and pattern that a rule holds.
    pub fn targets(&self) -> impl Iterator<Item = (Area, String)> {
        let patterns = self.rules.iter().flat_map(|rule| &rule.patterns);
        patterns.map(|(area, pattern)| (*area, pattern.pattern()))
    }

    fn tells_credentials_apart(&self) -> bool {
        self.layers().flat_map(|policy| &policy.rules).any(|rule| !rule.credentials.is_empty())
    }

    /// The roles that can take away what another role gives.
    fn denied_roles(&self) -> impl Iterator<Item = &String> {
        self.rules.iter().filter(|rule| rule.effect == Effect::Deny).flat_map(|rule| &rule.roles)
    }

    /// Compares the rules with the tools and prompts that an upstream has.
    pub fn doubts(&self, offered: &[(Area, ToolWords)]) -> Vec<Doubt> {
        self.rules.iter().flat_map(|rule| rule.doubts(offered)).collect()
    }

    /// Whether a caller could do more for having a role misspelt.
    pub fn holds_roles_back(&self) -> bool {
        self.rules.iter().any(|rule| {
            let in_a_condition =
                rule.when.iter().any(|it| it.mentions.compared_with("roles").next().is_some());
            in_a_condition || (rule.effect != Effect::Allow && !rule.roles.is_empty())
        })
    }
}

impl Rule {
    fn doubts(&self, offered: &[(Area, ToolWords)]) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        let mut doubt = |what, opens_access| {
            doubts.push(Doubt { message: format!("{}: {what}", self.id), opens_access })
        };
        let mentions = self.when.as_ref().map(|when| &when.mentions);
        for (area, variable) in [(Area::Tool, "tool"), (Area::Prompt, "prompt")] {
            let names =
                || offered.iter().filter(|(of, _)| *of == area).map(|(_, it)| it.name.as_str());
            for pattern in self.patterns_of(area).filter(|pattern| pattern.pattern() != "*") {
                if !names().any(|name| pattern.matches(name)) {
                    doubt(
                        format!("`{pattern}` matches no {area} of the upstream"),
                        self.effect != Effect::Allow,
                    );
                }
            }
            // A condition can be negated, so a typo in one is as open in an allow as in a deny.
            for text in mentions.iter().flat_map(|it| it.compared_with(variable)) {
                if names().all(|name| name != text) {
                    doubt(format!("`{text}` is no {area} of the upstream"), true);
                }
            }
        }
        let covered =
            Vec::from_iter(offered.iter().filter(|(area, it)| self.covers(*area, &it.name)));
        for name in mentions.iter().flat_map(|it| &it.arguments).filter(|_| !covered.is_empty()) {
            if covered.iter().all(|(_, it)| !it.arguments.contains(name)) {
                doubt(format!("none of its tools takes the argument `{name}`"), true);
            }
        }
        doubts
    }
}

/// Every kind of caller and call that some policies can tell apart.
pub struct Grid {
    pub calls: Vec<Operation>,
    /// `None` stands for a caller with no role.
    pub roles: Vec<Option<Name>>,
    pub phases: Vec<Option<Name>>,
    /// `None` if no rule names a kind.
    pub credentials: Vec<Option<CredentialKind>>,
}

impl Grid {
    /// `is_open` says that the service may have more than is `offered`.
    pub fn over(policies: &[&Policy], offered: &[(Area, ToolWords)], is_open: bool) -> Self {
        let mut calls = BTreeSet::new();
        for (area, ToolWords { name, actions, .. }) in offered {
            let actions =
                actions.iter().cloned().map(Some).chain(actions.is_empty().then_some(None));
            calls.extend(actions.map(|action| (*area, name.clone(), action)));
        }
        if is_open {
            let others = [Area::Tool, Area::Resource, Area::Prompt].map(|area| (area, "*".into()));
            let named = policies.iter().flat_map(|policy| policy.targets()).chain(others);
            calls.extend(named.map(|(area, name)| (area, name, None)));
        }
        let mut roles = indexmap::IndexSet::new();
        roles.extend(policies.iter().flat_map(|policy| &policy.roles).cloned().map(Some));
        roles.insert(None);
        let phases = policies.first().map(|policy| policy.phases.as_slice()).unwrap_or_default();
        let kinds = <CredentialKind as strum::VariantArray>::VARIANTS.iter().copied().map(Some);
        let by_kind = policies.iter().any(|policy| policy.tells_credentials_apart());
        let call = |(area, name, action)| Operation { area, name, action, ..Operation::default() };
        Self {
            calls: calls.into_iter().map(call).collect(),
            roles: roles.into_iter().collect(),
            phases: phases.iter().cloned().map(Some).chain([None]).collect(),
            credentials: if by_kind { kinds.collect() } else { vec![None] },
        }
    }

    /// The holders of one role, or of none, whose outlook differs between two policies. Holders of
    /// two are shown where a deny on one of them makes a difference that neither shows alone.
    pub fn changes(
        &self,
        old: &Policy,
        new: &Policy,
        call: &Operation,
        situation: &Standing,
    ) -> Vec<(Vec<Name>, Outlook, Outlook)> {
        let change = |roles: Vec<Name>| {
            let standing = Standing { roles, ..situation.clone() };
            let (before, after) = (old.outlook(call, &standing), new.outlook(call, &standing));
            (before != after).then_some((standing.roles, before, after))
        };
        let mut changes = Vec::from_iter(
            self.roles.iter().filter_map(|role| change(Vec::from_iter(role.clone()))),
        );
        let steady = self
            .roles
            .iter()
            .flatten()
            .filter(|role| changes.iter().all(|(roles, ..)| !roles.contains(role)));
        let steady = Vec::from_iter(steady.filter(|_| old.ceiling.is_none()));
        let is_denied =
            |role: &Name| old.denied_roles().chain(new.denied_roles()).any(|it| **it == **role);
        for (place, first) in steady.iter().enumerate() {
            let seconds = steady
                .iter()
                .skip(place + 1)
                .filter(|second| is_denied(first) || is_denied(second));
            changes.extend(
                seconds.filter_map(|second| change(vec![(*first).clone(), (*second).clone()])),
            );
        }
        changes
    }

    /// Each phase with each kind of credential, as a standing with no role.
    pub fn situations(&self) -> impl Iterator<Item = (Standing, Option<CredentialKind>)> {
        self.phases.iter().flat_map(|phase| {
            self.credentials.iter().map(move |kind| {
                let credential = kind.unwrap_or(CredentialKind::ServiceKey);
                (Standing { credential, phase: phase.clone(), ..Standing::default() }, *kind)
            })
        })
    }
}
