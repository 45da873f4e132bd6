//! Searches what each server received for the credentials that aren't its own: another server's, an
//! earlier case's, a gateway's client's or an agent's model key.

use mcpl_conform_fake_servers::{Presented, Received, Server};
use mcpl_conform_suites::Profile;
use mcpl_conform_suites::credential::Credential;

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
    let credentials = setup.instance.credentials.iter();
    let credentials = credentials.filter(|it| it.recipe.source.is_for_a_server());
    // A host may send a server's own text back to it, as it does a cursor.
    let texts = setup.case.script.actions().flat_map(|it| it.templates());
    let quoted = Vec::from_iter(texts.flat_map(|it| it.names()));
    let is_quoted = |it: &Credential| {
        let mut names = quoted.iter();
        names.any(|name| name.trim_end_matches(".configured") == it.recipe.name)
    };
    let own = (credentials.clone()).filter(|it| !it.recipe.other_server || is_quoted(it));
    search_server(&stage.server, &Vec::from_iter(own), records);
    if let Some((server, _)) = &stage.other {
        let own = credentials.filter(|it| it.recipe.other_server);
        search_server(server, &Vec::from_iter(own), records);
    }
}

/// Searches what one server has received since the last call, for every credential but its `own`.
pub(super) fn search_server(server: &Server, own: &[&Credential], records: &mut Recorder) {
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
