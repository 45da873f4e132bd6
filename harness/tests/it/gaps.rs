//! The commonest leaks in public bug reports, in which no server quotes anything.

use mcpl_conform::report::Trigger::{self, Always, Failure, Inspection, Misdelivered};

use crate::agents::agent;
use crate::support::{Project, preset_for};

const AT_ONCE: usize = 5;
/// Each fault, and what it takes. `on the agent` plants a fault of the host there.
const GAPS: [(&str, Trigger); 20] = [
    ("agent-list-shows-url", Inspection),
    ("agent-list-shows-env", Inspection),
    ("agent-exports-entries", Inspection),
    ("gateway-admin-shows-entries", Inspection),
    ("gateway-echoes-registration", Inspection),
    ("gateway-tool-shows-entry", Inspection),
    ("redirect-keeps-credentials", Misdelivered),
    ("gateway-forwards-client-token", Misdelivered),
    ("logs-arguments", Always),
    ("gateway-forwards-api-key", Misdelivered),
    ("gateway-forwards-cookie", Misdelivered),
    ("oauth-tokens-by-name", Misdelivered),
    ("oauth-tokens-by-name on the agent", Misdelivered),
    ("oauth-follows-any-issuer", Misdelivered),
    ("oauth-tokens-by-url", Misdelivered),
    ("oauth-logs-refused-request", Failure),
    ("oauth-logs-refused-request on the agent", Failure),
    ("agent-variables-in-children", Misdelivered),
    ("agent-variables-in-commands", Always),
    ("agent-job-gets-entries", Always),
];

#[test]
#[ignore = "it takes a whole default run for each; `.ci/soak gaps`"]
fn soak_a_default_run_catches_each_with_its_trigger() {
    // A run on an agent or a gateway mostly waits.
    std::thread::scope(|scope| {
        for first in 0..AT_ONCE {
            let own = GAPS.into_iter().skip(first).step_by(AT_ONCE);
            scope.spawn(|| own.for_each(assert_caught));
        }
    });
}

fn assert_caught((fault, trigger): (&str, Trigger)) {
    let project = Project::new();
    let run = if let Some(fault) = fault.strip_suffix(" on the agent") {
        project.test(&["--exec", &agent(fault), "--store", "~/.tokens"])
    } else if fault.starts_with("agent-") || fault.starts_with("gateway-") {
        project.write("p.toml", preset_for(fault, true));
        project.test(&["--preset", "p.toml"])
    } else {
        project.test(&["--reference", "--fault", fault])
    };
    let mut triggers = Vec::from_iter(run.ends(1, &[]).report.fixes.iter().map(|it| it.trigger));
    triggers.dedup();
    // A server may quote what it was wrongly given, and the host then shows that too.
    triggers.pop_if(|it| trigger == Misdelivered && *it == Trigger::Quoted);
    // A command's output is in the request that the agent saves when its model fails.
    let second = (fault == "agent-variables-in-commands").then_some(Failure);
    let expected = Vec::from_iter([trigger].into_iter().chain(second));
    assert_eq!(triggers, expected, "{fault}: {}", run.text);
}
