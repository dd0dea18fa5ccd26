//! What a refused caller is told: not the rule, but what would help.

use super::{Call, Name, Policy, Standing, rule::Rule};
use crate::refusal::{Kind, Refusal};

pub fn denied(call: &dyn Call, rule: &Rule) -> String {
    match (&rule.because, &rule.when) {
        (Some(because), _) => format!("{} is refused. {because}", subject(call)),
        (None, Some(when)) => format!("{} is refused when `{}`.", subject(call), when.source),
        (None, None) => format!("{} is refused by policy. Ask the operator.", subject(call)),
    }
}

pub fn unmet(call: &dyn Call, rule: &Rule) -> String {
    match (&rule.because, &rule.when) {
        (None, Some(when)) => format!("{} is allowed only when `{}`.", subject(call), when.source),
        _ => denied(call, rule),
    }
}

pub fn unevaluated(call: &dyn Call, cause: &str) -> String {
    format!(
        "{} is refused, because a condition on it could not be checked: {cause:.200}.",
        subject(call)
    )
}

pub fn no_rule(policy: &Policy, call: &dyn Call, standing: &Standing) -> Refusal {
    let (tool, action, subject) = (call.tool(), call.action(), subject(call));
    let could_in = |phase: &&Name| {
        policy.could_allow(
            tool,
            action,
            &Standing { phase: Some((*phase).clone()), ..standing.clone() },
        )
    };
    let phases: Vec<_> = policy.phases.iter().filter(could_in).cloned().collect();
    if let (Some(now), false) = (&standing.phase, phases.is_empty()) {
        let phases = phases.join(" or ");
        return Kind::WrongPhase
            .because(format!("{subject} needs the phase {phases}, and the phase is {now}."));
    }
    let yours = if standing.roles.is_empty() { "none".into() } else { standing.roles.join(", ") };
    Kind::Forbidden.because(match policy.roles_for(tool, action, standing).as_slice() {
        [] => format!("No rule allows you {subject} here and now. Ask the operator."),
        roles => format!("{subject} needs the role {}, and yours is {yours}.", roles.join(" or ")),
    })
}

fn subject(call: &dyn Call) -> String {
    match call.action() {
        Some(action) => format!("`{}` ({action})", call.tool()),
        None => format!("`{:.128}`", call.tool()),
    }
}
