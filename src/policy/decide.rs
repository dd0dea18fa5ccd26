//! The decision, and the [`Permit`] that proves it was made.

use std::{borrow::Cow, collections::HashMap, num::NonZero, sync::Arc};

use super::{
    Area, Call, LoadError, Name, Operation, Source, Standing, Vocabulary, advice,
    condition::Facts,
    load, paths,
    rule::{Effect, Rule},
};
use crate::refusal::Refusal;

#[derive(Default)]
pub struct Policy {
    /// Denials first, then in file order.
    pub(super) rules: Vec<Rule>,
    /// For each tool that a rule names in full, the rules that cover it.
    named: HashMap<String, Vec<usize>>,
    /// The rules that may cover anything else.
    general: Vec<usize>,
    has_limits: bool,
    /// A policy that must also allow every call, so that this one can only narrow it.
    pub(super) ceiling: Option<Arc<Policy>>,
    pub roles: Vec<Name>,
    pub phases: Vec<Name>,
}

/// Why a call is not allowed.
pub(super) enum Obstacle<'a> {
    Denied(&'a Rule),
    /// An allow whose condition is false.
    Unmet(&'a Rule),
    Unevaluated(&'a Rule, String),
    /// Nothing in this policy allows it.
    NoRule(&'a Policy),
    ClimbingUri,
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
        let (rules, roles) = load::rules(source, vocabulary)?;
        let (mut named, mut general) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (place, rule) in rules.iter().enumerate() {
            let tools = rule.patterns_of(Area::Tool).map(|pattern| pattern.pattern());
            let whole: Vec<_> = tools.filter(|name| !name.contains(['*', '?'])).collect();
            if whole.is_empty() || whole.len() < rule.patterns.len() {
                general.push(place);
            } else {
                whole.into_iter().for_each(|name| named.entry(name).or_default().push(place));
            }
        }
        for (tool, places) in &mut named {
            let covers = |rule: &Rule| rule.covers(Area::Tool, tool);
            places.extend(general.iter().filter(|place| rules.get(**place).is_some_and(covers)));
            places.sort_unstable();
            places.dedup();
        }
        let phases = vocabulary.phases.iter().map(|&phase| phase.into()).collect();
        let has_limits = rules.iter().any(|rule| matches!(rule.effect, Effect::Limit(_)));
        Ok(Self { rules, named, general, has_limits, ceiling, roles, phases })
    }

    /// Takes the call by value, so that what was judged is what runs.
    pub fn decide<C: Call>(
        self: &Arc<Self>,
        call: C,
        standing: Standing,
    ) -> Result<Permit<C>, Refusal> {
        let rule = match call.area() {
            Area::Service => "each item is judged".into(),
            _ => self.judge(&call, &standing)?.clone(),
        };
        Ok(Permit { call, standing, rule, policy: self.clone() })
    }

    /// The rule that allows the call.
    pub fn judge(&self, call: &dyn Call, standing: &Standing) -> Result<&Name, Refusal> {
        self.weigh(call, standing).map_err(|obstacle| advice::refusal(obstacle, call, standing))
    }

    /// A URI must pass with its conditions reading it as it was sent, and in its plain form.
    fn weigh(&self, call: &dyn Call, standing: &Standing) -> Result<&Name, Obstacle<'_>> {
        let name = judged_name(call).ok_or(Obstacle::ClimbingUri)?;
        let rule = self.weigh_as(&name, Facts::new(call, &name, standing))?;
        if call.area() == Area::Resource {
            self.weigh_as(&name, Facts::new(call, &paths::plain_uri(&name), standing))?;
        }
        self.ceiling.iter().try_for_each(|ceiling| ceiling.weigh(call, standing).map(drop))?;
        Ok(rule)
    }

    /// A deny beats an allow, and a condition that cannot be evaluated refuses the call wherever
    /// its rule stands. One that needs arguments which are not known yet is in the caller's favour.
    fn weigh_as(&self, name: &str, mut facts: Facts) -> Result<&Name, Obstacle<'_>> {
        let Facts { call, standing, .. } = facts;
        let (mut allowed, mut unmet) = (None, None);
        for rule in self.rules_bearing_on(call, name, standing) {
            let holds = rule.when.as_ref().map_or(Ok(Some(true)), |when| when.holds(&mut facts));
            match (rule.effect, holds.map_err(|cause| Obstacle::Unevaluated(rule, cause))?) {
                (Effect::Deny, Some(true)) => return Err(Obstacle::Denied(rule)),
                (Effect::Allow, Some(true) | None) => allowed = allowed.or(Some(&rule.id)),
                (Effect::Allow, Some(false)) => unmet = unmet.or(Some(rule)),
                (Effect::Deny | Effect::Limit(_), _) => {}
            }
        }
        allowed.ok_or(unmet.map_or(Obstacle::NoRule(self), Obstacle::Unmet))
    }

    /// Whether some call like this could be allowed: with its action, or with any if it has none.
    /// So a rule on arguments does not hide its tool.
    pub fn could_allow(&self, call: &dyn Call, standing: &Standing) -> bool {
        let passes = |action: Option<&str>| {
            let action = action.map(String::from);
            let like = Operation { action, ..Operation::any(call.area(), call.name()) };
            self.weigh(&like, standing).is_ok()
        };
        let rules = self.layers().flat_map(|policy| policy.rules_for(call.area(), call.name()));
        let mut actions = rules.flat_map(|rule| &rule.actions);
        passes(call.action()) || (call.action().is_none() && actions.any(|it| passes(Some(it))))
    }

    /// The roles that could make such a call, were all else as in `standing`.
    pub fn roles_for(&self, call: &dyn Call, standing: &Standing) -> Vec<Name> {
        let could = |role: &&Name| {
            self.could_allow(call, &Standing { roles: vec![(*role).clone()], ..standing.clone() })
        };
        self.roles.iter().filter(could).cloned().collect()
    }

    /// Whether some caller could make such a call.
    pub fn could_allow_anyone(&self, call: &dyn Call) -> bool {
        judged_name(call).is_some_and(|name| {
            let of =
                |effect| self.rules_for(call.area(), &name).filter(move |it| it.effect == effect);
            of(Effect::Allow).next().is_some() && !of(Effect::Deny).any(Rule::is_for_everyone)
        })
    }

    /// Whether any allow speaks of `area`, and to `standing` if one is given.
    pub fn opens(&self, area: Area, standing: Option<&Standing>) -> bool {
        self.rules.iter().filter(|rule| rule.effect == Effect::Allow).any(|rule| {
            let is_anything = area == Area::Service || rule.patterns.is_empty();
            (is_anything || rule.patterns_of(area).next().is_some())
                && standing.is_none_or(|standing| rule.applies_to(standing))
        })
    }

    /// This policy, and then its ceiling.
    pub(super) fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |policy| policy.ceiling.as_deref())
    }

    /// The rules that cover the call, under its judged `name`, and apply to this caller.
    pub(super) fn rules_bearing_on<'a>(
        &'a self,
        call: &dyn Call,
        name: &str,
        standing: &Standing,
    ) -> impl Iterator<Item = &'a Rule> {
        let rules = self.rules_for(call.area(), name);
        rules.filter(|rule| rule.covers_action(call.action()) && rule.applies_to(standing))
    }

    pub(super) fn rules_for<'a>(
        &'a self,
        area: Area,
        name: &str,
    ) -> impl Iterator<Item = &'a Rule> {
        let named = self.named.get(name).filter(|_| area == Area::Tool);
        let rules =
            named.unwrap_or(&self.general).iter().filter_map(|place| self.rules.get(*place));
        rules.filter(move |rule| named.is_some() || rule.covers(area, name))
    }
}

pub(super) fn judged_name(call: &dyn Call) -> Option<Cow<'_, str>> {
    match call.area() {
        Area::Resource => paths::decoded_uri(call.name()).map(Cow::Owned),
        _ => Some(call.name().into()),
    }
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

    /// The lowest limit on calls like this one, and the rule that sets it.
    pub fn rate(&self) -> Option<(NonZero<u32>, &Name)> {
        let Self { call, standing, policy, .. } = self;
        let rules =
            policy.has_limits.then(|| policy.rules_bearing_on(call, call.name(), standing))?;
        let limits = rules.filter_map(|rule| match rule.effect {
            Effect::Limit(rate) => Some((rate, &rule.id)),
            _ => None,
        });
        limits.min_by_key(|(rate, _)| *rate)
    }

    /// Judges the call again if the caller's standing has moved since the permit was made.
    pub fn renew(self, standing: Standing) -> Result<Self, Refusal> {
        if standing == self.standing { Ok(self) } else { self.policy.decide(self.call, standing) }
    }
}
