//! Says who does what, for the first line of a finding.

use super::Case;
use crate::{
    core::signal::Side,
    model::{
        pattern::Pattern,
        shown::Shown,
        text::and_list,
        tool,
        writer::{Role, Writer},
    },
};

pub(super) fn tell(case: &Case<'_>) -> String {
    let field = case.field().map(ToString::to_string).unwrap_or_default();
    let names = super::distinct(case.writers().map(|writer| name(case, writer)).collect());
    let (who, s) = match names.len() {
        0 => ("several writers".into(), ""),
        count => (and_list(names), if count == 1 { "s" } else { "" }),
    };
    match case.repeat.pattern {
        Pattern::Noop => format!("{who} rewrite{s} it without changing anything"),
        Pattern::Silent => {
            format!("{who} keep{s} sending what is already stored, which no watch shows")
        }
        Pattern::Reorder => format!("{who} shuffle{s} {field}"),
        Pattern::Churn => format!("{who} give{s} {field} a fresh value"),
        Pattern::Growth => format!("{who} make{s} {field} larger"),
        Pattern::Recreate if case.repeat.trace.sides.iter().any(|side| side.value.is_some()) => {
            let act =
                |side: &Side| if side.value.is_some() { "deletes it" } else { "creates it again" };
            and_list(
                case.repeat
                    .trace
                    .sides
                    .iter()
                    .map(|side| format!("{} {}", name(case, &side.writer), act(side))),
            )
        }
        Pattern::Recreate => format!("it is deleted and {who} create{s} it again"),
        _ => turns(case, &field),
    }
}

/// "argocd-controller sets spec.replicas to 2 and kube-controller-manager (HPA search) to 5"
fn turns(case: &Case<'_>, field: &str) -> String {
    let mut previous: Option<&Side> = None;
    let clauses = case.repeat.trace.sides.iter().map(|side| {
        let target = if previous.is_none() { field } else { "it" };
        let who = match previous {
            Some(previous) if previous.writer == side.writer => "then".into(),
            _ => name(case, &side.writer),
        };
        let followed_a_value =
            previous.is_some_and(|previous| previous.value != Some(Shown::Absent));
        let lookalike = previous.is_some_and(|previous| previous.value == side.value);
        previous = Some(side);
        match &side.value {
            None | Some(Shown::Absent) => format!("{who} removes {target}"),
            Some(_) if lookalike => format!("{who} to another"),
            Some(value) if followed_a_value => format!("{who} to {value}"),
            Some(value) => format!("{who} sets {target} to {value}"),
        }
    });
    and_list(clauses)
}

fn name(case: &Case<'_>, writer: &Writer) -> String {
    let on_replicas = case.field().is_some_and(|field| field.is_replicas());
    let hpas = and_list(case.hpas().iter().map(|hpa| &hpa.id.name));
    match writer {
        Writer::Proven { name, role: Role::BuiltIn, .. } if on_replicas && !hpas.is_empty() => {
            format!("{name} (HPA {hpas})")
        }
        Writer::Proven { name, .. } => {
            match tool::behind(name, case.object).and_then(|tool| tool.disguised_as(name)) {
                Some(product) => format!("{name} ({product})"),
                None => name.to_string(),
            }
        }
        Writer::PresumedAutoscaler => format!("an unrecorded writer (probably HPA {hpas})"),
        Writer::Unknown if case.suspects.is_empty() => "an unrecorded writer".into(),
        Writer::Unknown => format!("an unrecorded writer (perhaps {})", case.suspects.join(" or ")),
    }
}
