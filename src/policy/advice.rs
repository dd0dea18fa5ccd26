//! What a refused caller is told: not the rule, but what would help.

use super::{Call, Name, Policy, Standing, decide::Obstacle};
use crate::refusal::{Kind, Refusal};

/// What the audit trail names in place of a rule.
pub const NO_RULE: &str = "no rule allows it";

pub(super) fn refusal(obstacle: Obstacle, call: &dyn Call, standing: &Standing) -> Refusal {
    let subject = match call.action() {
        Some(action) => format!("`{}` ({action})", call.name()),
        None => format!("`{:.200}`", call.name()),
    };
    let (rule, message) = match obstacle {
        Obstacle::NoRule(policy) => {
            return no_rule(policy, call, standing, &subject).by(NO_RULE);
        }
        Obstacle::ClimbingUri => {
            let message = "A resource's URI cannot hold `..`, a backslash or a control character.";
            return Kind::Forbidden.because(message).by("climbing URI");
        }
        Obstacle::Unevaluated(rule, cause) => (
            rule,
            format!("is refused, because a condition on it could not be checked: {cause:.200}."),
        ),
        Obstacle::Denied(rule) | Obstacle::Unmet(rule) => {
            let how = match obstacle {
                Obstacle::Denied(_) => "refused",
                _ => "allowed only",
            };
            let message = match (&rule.because, &rule.when) {
                (Some(because), _) => format!("is refused. {because}"),
                (None, Some(when)) => format!("is {how} when `{}`.", when.source),
                (None, None) => "is refused by policy. Ask the operator.".into(),
            };
            (rule, message)
        }
    };
    Kind::Forbidden.because(format!("{subject} {message}")).by(rule.id.to_string())
}

fn no_rule(policy: &Policy, call: &dyn Call, standing: &Standing, subject: &str) -> Refusal {
    let could_in = |phase: &&Name| {
        policy.could_allow(call, &Standing { phase: Some((*phase).clone()), ..standing.clone() })
    };
    let phases: Vec<_> = policy.phases.iter().filter(could_in).cloned().collect();
    if let (Some(now), false) = (&standing.phase, phases.is_empty()) {
        let phases = phases.join(" or ");
        return Kind::WrongPhase
            .because(format!("{subject} needs the phase {phases}, and the phase is {now}."));
    }
    let yours = if standing.roles.is_empty() { "none".into() } else { standing.roles.join(", ") };
    let roles = policy.roles_for(call, standing);
    let message = match roles.as_slice() {
        [] => format!("No rule allows you {subject} here and now. Ask the operator."),
        roles => format!("{subject} needs the role {}, and yours is {yours}.", roles.join(" or ")),
    };
    Kind::Forbidden.because(message).for_want_of(roles)
}
