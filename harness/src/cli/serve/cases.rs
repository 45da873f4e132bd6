//! Chooses the cases that `serve` plays.

use std::path::Path;

use mcpl_conform_fake_servers::{Script, ScriptError};
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::{Op, Step};
use mcpl_conform_suites::credential::{Recipe, Shape, Source};

use crate::cli::args::ServeArgs;
use crate::cli::{catalogue, tell};
use crate::model::text::{count, inert, some_of};
use crate::run::plan::{self, Planned};
use crate::store::{corpus, files};
use crate::{Era, Error, FileError, Transport};

const SCRIPT_SECRET_LENGTH: usize = 40;

pub(super) fn chosen(args: &ServeArgs, seed: u64) -> Result<Vec<Case>, Error> {
    if let Some(transport) = args.transport {
        require(args, transport)?;
    }
    let path = Path::new(&args.what);
    match path.is_file() || args.what.ends_with(".toml") {
        true => {
            let case = from_file(path, args)?;
            require(args, case.transport).map(|()| vec![case])
        }
        false => of_check(args, seed),
    }
}

fn is_taken(args: &ServeArgs, transport: Transport) -> bool {
    args.editor
        .is_none_or(|editor| editor.transports().contains(&transport))
}

fn require(args: &ServeArgs, transport: Transport) -> Result<(), Error> {
    match args.editor.filter(|_| !is_taken(args, transport)) {
        Some(editor) => Err(Error::Usage(format!(
            "{}, not {}",
            editor.limit(),
            transport.name()
        ))),
        None => Ok(()),
    }
}

fn of_check(args: &ServeArgs, seed: u64) -> Result<Vec<Case>, Error> {
    let matched = plan::filter(
        catalogue::of_all_profiles(),
        std::slice::from_ref(&args.what),
    )?;
    let is_wanted = |planned: &&Planned| {
        let (transport, era) = planned.target();
        is_taken(args, transport)
            && args.transport.is_none_or(|it| it == transport)
            && args.era.is_none_or(|it| it == era)
    };
    let oddness = |planned: &&Planned| {
        let (transport, era) = planned.target();
        (
            planned.saved().is_some(),
            transport != Transport::Http,
            era != Era::Handshake,
        )
    };
    let Some(planned) = matched.iter().filter(is_wanted).min_by_key(oddness) else {
        let limit = args.editor.map(|editor| format!("; {}", editor.limit()));
        return Err(Error::Usage(format!(
            "`{}` doesn't run on that transport and era{}",
            args.what,
            limit.unwrap_or_default()
        )));
    };
    let cases = (0..planned.cases(None)).map(|index| planned.case(seed, index));
    let cases: Vec<_> = cases
        .filter(fits_a_configuration_file)
        .take(args.cases.get())
        .collect();
    if cases.is_empty() {
        return Err(needs_an_adapter(&planned.id));
    }
    tell(&format!("serving {}", planned.id));
    let others = matched.iter().filter(is_wanted).map(|it| it.id.as_str());
    let others: Vec<_> = others.filter(|id| *id != planned.id).collect();
    if !others.is_empty() {
        tell(&format!(
            "not serving {} that `{}` also matches: {}",
            count(others.len(), "other check"),
            inert(&args.what),
            some_of(others, 3)
        ));
    }
    Ok(cases)
}

fn from_file(path: &Path, args: &ServeArgs) -> Result<Case, Error> {
    let text = files::read_text(path, corpus::SIZE_LIMIT)?;
    if text
        .parse::<toml::Table>()
        .is_ok_and(|table| table.contains_key("transport"))
    {
        let case = Some(corpus::parse(path, &text)?).filter(fits_a_configuration_file);
        return case.ok_or_else(|| needs_an_adapter(&args.what));
    }
    let invalid = |error| match error {
        ScriptError::Syntax { line, message } => FileError::Invalid {
            path: path.to_owned(),
            line: Some(line),
            message,
        },
        other => FileError::invalid(path, other.to_string()),
    };
    let usual = args
        .editor
        .map_or(Transport::Http, |editor| editor.transports()[0]);
    let mut case = Case::new(
        args.transport.unwrap_or(usual),
        args.era.unwrap_or(Era::Handshake),
    );
    case.script = Script::from_toml(&text).map_err(invalid)?;
    case.script
        .validate(case.transport, &["secret"])
        .map_err(invalid)?;
    case.credentials.push(Recipe::new(
        Source::plain(case.transport),
        Shape::Base62,
        SCRIPT_SECRET_LENGTH,
    ));
    Ok(case)
}

/// Whether an `mcp.json` and a person can do all that the case asks.
fn fits_a_configuration_file(case: &Case) -> bool {
    let is_by_hand = |step: &Step| {
        matches!(
            step.op,
            Op::Connect | Op::List | Op::Call | Op::Await | Op::Pause
        )
    };
    let needs = ["tls", "token-provider", "token-header", "oauth"];
    case.steps.iter().all(is_by_hand)
        && !case.is_sequence()
        && !case
            .features()
            .iter()
            .any(|feature| needs.contains(feature))
}

fn needs_an_adapter(name: &str) -> Error {
    Error::Usage(format!(
        "{name} needs more than an mcp.json can say; run it through an adapter, with --host"
    ))
}
