//! The checks that a saved case is an example of.
//!
//! A case pins one size and one position. A bug that only moves, such as a cut at 300 in place of
//! 200, passes the case and fails its checks.

use std::mem::discriminant;

use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_suites::Case;

use crate::run::plan::Planned;

/// The check that generated `case`. For one that was written by hand, the checks of its rows in
/// which the server does the same things at the same points.
pub(super) fn of<'a>(case: &Case, all: &'a [Planned]) -> Vec<&'a Planned> {
    let checks = all.iter().filter(|planned| {
        planned.saved().is_none()
            && !planned.is_control()
            && planned.target() == (case.transport, case.era)
    });
    let generator = case.about.split_once(": ").map(|(name, _)| name);
    if let Some(check) = checks.clone().find(|it| Some(it.name()) == generator) {
        return vec![check];
    }
    checks
        .filter(|check| check.rows().iter().any(|row| case.rows.contains(row)))
        .filter(|check| outline(&check.case(0, 0)) == outline(case))
        .collect()
}

/// A script without its texts.
fn outline(case: &Case) -> impl PartialEq {
    let rules = case.script.rules.iter().map(|rule| {
        let actions = rule.actions.iter().map(|action| {
            let has_data = matches!(action, Action::Error { data: Some(_), .. });
            (discriminant(action), has_data)
        });
        let actions: Vec<_> = actions.collect();
        (rule.on.clone(), actions)
    });
    let steps = case.operations().filter(|_| case.is_sequence());
    let steps = Vec::from_iter(steps.map(|step| (step.op, step.actions.len())));
    (case.script.port, rules.collect::<Vec<_>>(), steps)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Profile;
    use crate::run::plan;

    #[test]
    fn a_case_leads_to_the_checks_of_its_own_site() {
        let all = plan::everything(Profile::Core, Vec::new());
        let kin = |id: &str| -> Vec<_> {
            let case = all.iter().find(|it| it.id == id).unwrap().case(7, 0);
            of(&case, &all).iter().map(|it| it.id.clone()).collect()
        };
        let generated = "cuts/list-error/http/stateless";
        assert_eq!(kin(generated), [generated]);
        assert_eq!(
            kin("corpus/c02-cut-at-200/stdio/handshake"),
            [
                "cuts/call-error/stdio/handshake",
                "boundaries/call-error/stdio/handshake"
            ]
        );
    }
}
