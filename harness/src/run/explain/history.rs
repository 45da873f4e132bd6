//! Names what a leak needs of its sequence. The sequence is shrunk until no step, connection or
//! overlap can go, so whatever is left has been shown to matter.

use mcpl_conform_suites::Case;
use mcpl_conform_suites::Move;
use mcpl_conform_suites::case::Op;

use crate::model::Sink;
use crate::model::text::count;

/// The cause's headline, and the advice.
pub(super) fn cause(case: &Case, sink: Sink) -> (String, &'static str) {
    let moves = case.moves().concat();
    let any = |test: fn(&Move) -> bool| moves.iter().any(test);
    let has = |op: Op| case.steps.iter().any(|step| step.op == op);
    let opened = moves.iter().filter(|it| it.step.op == Op::Connect).count();
    let failed = moves.iter().filter(|it| !it.step.actions.is_empty());
    let failures: u32 = failed.map(|it| it.step.times.unwrap_or(1)).sum();
    let after_failures = format!("after {}", count(failures, "failure"));
    let (when, help) = if has(Op::Together) {
        (
            "while operations overlap",
            "the host may keep a current server, token or redactor in shared state, which another \
             operation changes meanwhile; pass them along with each operation",
        )
    } else if any(|it| it.is_unknown && it.step.asks()) {
        (
            "when it is asked for a connection that isn't open",
            "the host's refusal may describe its servers, or one that it had; give only their names",
        )
    } else if any(|it| it.step.op == Op::Call && it.step.name.is_some()) {
        (
            "when it is asked for an unknown tool",
            "the host's refusal may describe its servers; give only the names of servers and tools",
        )
    } else if case.connections.iter().any(|it| it.name_of.is_some()) {
        (
            "when a server's name is used again",
            "the host may keep a configuration or a redactor by name; drop both at the close, and \
             never show the old configuration",
        )
    } else if case.connections.iter().any(|it| it.endpoint_of.is_some()) {
        (
            "when two connections have one url or command",
            "the host may keep a client, credentials or a redactor by url or command; keep them in \
             the connection",
        )
    } else if has(Op::Close) {
        (
            "after a connection is closed",
            "the host may keep a closed server's text or configuration after it has forgotten the \
             credentials; redact what it keeps before the close",
        )
    } else if opened > 1 {
        (
            "when it has several connections",
            "the host may mix up its servers' credentials or redactors; keep them in the connection, \
             and redact with those of every server",
        )
    } else if failures > 1 {
        (
            &*after_failures,
            "a breaker, a last retry or a summary may show a stored failure as it came; redact a \
             failure before it is stored or cut",
        )
    } else {
        (
            "after earlier steps",
            "the host may store a text as it came and show it later; redact it before it is stored",
        )
    };
    let headline = format!("a credential reaches {} only {when}", sink.in_prose());
    (headline, help)
}
