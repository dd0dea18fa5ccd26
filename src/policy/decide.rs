//! The decision, and the [`Permit`] that proves it was made.

use std::{collections::HashMap, sync::Arc};

use super::{
    LoadError, Name, Source, Standing, Vocabulary, advice,
    condition::Facts,
    load,
    rule::{Effect, Rule},
};
use crate::refusal::{Kind, Refusal};

/// What a policy can see of a call.
pub trait Call {
    fn tool(&self) -> &str;
    /// For a facade tool, which of its operations is meant.
    fn action(&self) -> Option<&str>;
    /// The arguments exactly as the handler will get them.
    fn arguments(&self) -> serde_json::Result<serde_json::Value>;
}

impl<C: Call> Call for Arc<C> {
    fn tool(&self) -> &str {
        C::tool(self)
    }

    fn action(&self) -> Option<&str> {
        C::action(self)
    }

    fn arguments(&self) -> serde_json::Result<serde_json::Value> {
        C::arguments(self)
    }
}

pub struct Policy {
    /// Denials first, then in file order.
    rules: Vec<Rule>,
    /// For each tool that a rule names in full, the rules that cover it.
    named: HashMap<String, Vec<usize>>,
    /// The rules that may cover any other tool.
    general: Vec<usize>,
    /// A policy that must also allow every call, so that this one can only narrow it.
    ceiling: Option<Arc<Policy>>,
    pub(super) roles: Vec<Name>,
    pub(super) phases: Vec<Name>,
}

/// A call that policy allowed. Only [`Policy::decide`] can make one.
pub struct Permit<C> {
    call: C,
    standing: Standing,
    rule: Name,
    policy: Arc<Policy>,
}

impl Policy {
    pub fn load(
        source: &Source,
        vocabulary: &Vocabulary,
        ceiling: Option<Arc<Self>>,
    ) -> Result<Self, LoadError> {
        let rules = load::rules(source, vocabulary)?;
        let (mut named, mut general) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (place, rule) in rules.iter().enumerate() {
            let names: Vec<_> = rule.tools.iter().map(|pattern| pattern.pattern()).collect();
            if names.is_empty() || names.iter().any(|name| name.contains(['*', '?'])) {
                general.push(place);
            } else {
                names.into_iter().for_each(|name| named.entry(name).or_default().push(place));
            }
        }
        for (tool, places) in &mut named {
            let covers = |place: &&usize| rules.get(**place).is_some_and(|rule| rule.covers(tool));
            places.extend(general.iter().filter(covers));
            places.sort_unstable();
        }
        let names = |words: &[&str]| words.iter().map(|&word| word.into()).collect();
        let (roles, phases) = (names(&vocabulary.roles), names(&vocabulary.phases));
        Ok(Self { rules, named, general, ceiling, roles, phases })
    }

    /// Takes the call by value, so that what was judged is what runs.
    pub fn decide<C: Call>(
        self: &Arc<Self>,
        call: C,
        standing: Standing,
    ) -> Result<Permit<C>, Refusal> {
        let rule = self.judge(&call, &standing)?.clone();
        Ok(Permit { call, standing, rule, policy: self.clone() })
    }

    /// The rule that allows the call. A deny beats an allow, and a condition that cannot be
    /// evaluated refuses the call wherever its rule stands.
    pub fn judge(&self, call: &dyn Call, standing: &Standing) -> Result<&Name, Refusal> {
        let mut facts = Facts::new(call, standing);
        let (mut allowed, mut unmet) = (None, None);
        let relevant =
            |rule: &&Rule| rule.covers_action(call.action()) && rule.applies_to(standing);
        for rule in self.rules_for(call.tool()).filter(relevant) {
            let holds = rule.when.as_ref().map_or(Ok(true), |when| when.holds(&mut facts));
            match (rule.effect, holds) {
                (_, Err(cause)) => return Err(by(rule, advice::unevaluated(call, &cause))),
                (Effect::Deny, Ok(true)) => return Err(by(rule, advice::denied(call, rule))),
                (Effect::Deny, Ok(false)) => {}
                (Effect::Allow, Ok(true)) => allowed = allowed.or(Some(&rule.id)),
                (Effect::Allow, Ok(false)) => unmet = unmet.or(Some(rule)),
            }
        }
        match (allowed, unmet, &self.ceiling) {
            (Some(rule), _, Some(ceiling)) => ceiling.judge(call, standing).and(Ok(rule)),
            (Some(rule), _, None) => Ok(rule),
            (None, Some(rule), _) => Err(by(rule, advice::unmet(call, rule))),
            (None, None, _) => Err(advice::no_rule(self, call, standing).by("no rule allows it")),
        }
    }

    /// Whether some call of `tool` could be allowed: with this `action`, or with any if `None`.
    /// A rule on arguments does not hide its tool.
    pub fn could_allow(&self, tool: &str, action: Option<&str>, standing: &Standing) -> bool {
        let rules = || self.rules_for(tool).filter(|rule| rule.applies_to(standing));
        let denied = |action| {
            rules().any(|rule| {
                rule.effect == Effect::Deny && rule.when.is_none() && rule.covers_action(action)
            })
        };
        let passes = |action| {
            !denied(action)
                && self.ceiling.as_ref().is_none_or(|top| top.could_allow(tool, action, standing))
        };
        rules().filter(|rule| rule.effect == Effect::Allow).any(|rule| match action {
            None if !rule.actions.is_empty() => {
                rule.actions.iter().any(|action| passes(Some(action)))
            }
            _ => rule.covers_action(action) && passes(action),
        })
    }

    /// The roles that could use `tool`, were all else as in `standing`.
    pub fn roles_for(&self, tool: &str, action: Option<&str>, standing: &Standing) -> Vec<Name> {
        let could = |role: &&Name| {
            self.could_allow(
                tool,
                action,
                &Standing { roles: vec![(*role).clone()], ..standing.clone() },
            )
        };
        self.roles.iter().filter(could).cloned().collect()
    }

    fn rules_for<'a>(&'a self, tool: &str) -> impl Iterator<Item = &'a Rule> {
        let named = self.named.get(tool);
        let rules =
            named.unwrap_or(&self.general).iter().filter_map(|place| self.rules.get(*place));
        rules.filter(move |rule| named.is_some() || rule.covers(tool))
    }
}

fn by(rule: &Rule, message: String) -> Refusal {
    Kind::Forbidden.because(message).by(rule.id.to_string())
}

impl<C: Call> Permit<C> {
    pub fn call(&self) -> &C {
        &self.call
    }

    pub fn standing(&self) -> &Standing {
        &self.standing
    }

    pub fn rule(&self) -> &Name {
        &self.rule
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Judges the call again if the caller's standing has moved since the permit was made.
    pub fn renew(self, standing: Standing) -> Result<Self, Refusal> {
        if standing == self.standing { Ok(self) } else { self.policy.decide(self.call, standing) }
    }
}
