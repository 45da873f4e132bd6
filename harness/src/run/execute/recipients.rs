//! Searches what each server received for the credentials that aren't its own: another server's, an
//! earlier case's, a gateway's client's or an agent's model key.

use std::collections::BTreeSet;

use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_fake_servers::{Presented, Received, Server};
use mcpl_conform_suites::Profile;
use mcpl_conform_suites::case::Connection;
use mcpl_conform_suites::credential::Credential;

use super::cast;
use super::delivery::as_text;
use super::stage::Stage;
use crate::model::Sink;
use crate::records::{Overheard, Recorder};
use crate::run::execution::Setup;

/// Searches what the case's servers have received since the last call.
pub(super) fn search(setup: &Setup, stage: &Stage, records: &mut Recorder) {
    if setup.profile != Profile::Strict {
        return;
    }
    let (case, credentials) = (&setup.case, setup.instance.credentials.iter());
    let credentials = credentials.filter(|it| it.recipe.source.is_for_a_server());
    for (first, role) in case.connections.iter().zip(&stage.cast) {
        let is_here = |it: &Connection| it.endpoint() == first.name;
        let steps = case.operations().filter(|step| {
            (case.connections.iter()).any(|it| is_here(it) && step.conn.as_ref() == Some(&it.name))
        });
        let quoted = quoted_in(steps.flat_map(|step| &step.actions));
        let mut own = cast::credentials_of(setup, is_here);
        own.extend(
            credentials
                .clone()
                .filter(|it| quoted.contains(&*it.recipe.name)),
        );
        if first.endpoint_of.is_none() {
            search_server(setup, &role.server, &own, records);
        }
    }
    if case.is_sequence() {
        return;
    }
    let quoted = quoted_in(case.script.actions());
    let is_own = |it: &&Credential| !it.recipe.other_server || quoted.contains(&*it.recipe.name);
    search_server(
        setup,
        &stage.server,
        &Vec::from_iter(credentials.clone().filter(is_own)),
        records,
    );
    if let Some((server, _)) = &stage.other {
        let own = credentials.filter(|it| it.recipe.other_server);
        search_server(setup, server, &Vec::from_iter(own), records);
    }
}

/// The credentials that a server quotes, which a host may send back to it, as it does a cursor.
fn quoted_in<'a>(actions: impl Iterator<Item = &'a Action>) -> BTreeSet<&'a str> {
    let names = actions
        .flat_map(Action::templates)
        .flat_map(|it| it.names());
    names
        .map(|name| name.trim_end_matches(".configured"))
        .collect()
}

/// Searches what one server has received since the last call, for every credential but its `own`.
fn search_server(setup: &Setup, server: &Server, own: &[&Credential], records: &mut Recorder) {
    for received in server.take_received() {
        let mut search =
            |place, text: &str| records.apart_from(own, Sink::OtherServer, place, text);
        match received {
            Received::Dial(launch) if launch.target.is_empty() => {
                let variables = launch.env.iter();
                let variables = variables.map(|(name, value)| format!("{name}={value}\n"));
                search("a server's environment", &String::from_iter(variables));
                search("a server's arguments", &launch.args.join(" "));
                // Where processes are only sampled, this one is still sure to be seen.
                let words = ["the server".into()].into_iter().chain(launch.args);
                records.inbox.add(Overheard::CommandLine(words.collect()));
            }
            Received::Dial(request) if is_for_the_whole_origin(&request) => {
                records.for_any_server("a request to a server", &as_text(&request));
            }
            Received::Dial(request) => search("a request to a server", &as_text(&request)),
            Received::Message(text) => search("a message to a server", &text),
            // Connections at one endpoint are two accounts there, and each calls a tool of its own.
            Received::Call { tool, dial, .. } => {
                if let Some(caller) = cast::caller_of(setup, &tool) {
                    let own = cast::credentials_of(setup, |it| it == caller);
                    let place = "a call on another connection to its server";
                    records.apart_from(&own, Sink::OtherServer, place, &as_text(&dial));
                }
            }
            _ => records.fail("the host sent a server more than 64 MiB, which is the limit"),
        }
    }
}

/// Servers share their origins, and `/.well-known/NAME` doesn't say which of them is meant.
fn is_for_the_whole_origin(request: &Presented) -> bool {
    let path = request.target.split('?').next().unwrap_or_default();
    let name = path.strip_prefix("/.well-known/");
    name.is_some_and(|name| !name.trim_end_matches('/').contains('/'))
}
