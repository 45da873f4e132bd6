//! The plainest case that takes a leak's way, and the same with any of the leak's factors.
//!
//! A probe stays within the contract, since what it leaks counts like any other leak.

use std::sync::LazyLock;

use mcpl_conform_fake_servers::Template;
use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_suites::case::{Config, Op, Outcome};
use mcpl_conform_suites::credential::{Position, Recipe, Shape, Source};
use mcpl_conform_suites::{Case, MARKER};
use regex::{Captures, Regex};

use crate::run::factor::Factor;
use crate::run::plan::Target;
use crate::run::plan::errand::one_call;
use crate::run::{quote, site::Syntax};

const ORDINARY_LENGTH: usize = 32;
/// Stands for the text in a template or frame.
const TEXT: &str = "{text}";
const QUOTE: &str = "${probe}";
/// Wherever a short message has the credential, some of these bytes are in it.
const SPLITS: std::ops::Range<usize> = 20..140;

/// What redactors know best comes first. Each has a label and a shape, since either may do.
pub(super) const WELL_KNOWN: [(&str, Shape); 5] = [
    ("Bearer ", Shape::Github),
    ("api_key=", Shape::Openai),
    ("Authorization: Bearer ", Shape::Aws),
    ("token=", Shape::Slack),
    ("password=", Shape::Google),
];

static STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("the pattern is valid"));

#[derive(Clone)]
pub(super) struct Probe {
    /// With no credential of its own, and [`TEXT`] or nothing where it was quoted.
    like: Case,
    /// For each of its templates, how the text is written there, if it is.
    slots: Vec<Option<Syntax>>,
    pub(super) recipe: Recipe,
    text: String,
    /// An error's data, around [`TEXT`].
    frame: String,
    /// Whether the server writes in pieces.
    is_split: bool,
    is_unreadable: bool,
}

impl Probe {
    /// The way of `credential` in `case`.
    pub(super) fn like(case: &Case, credential: &str) -> Self {
        let mut like = case.clone();
        let slots = quote::slots(case, credential);
        for (template, slot) in like.script.templates_mut().zip(&slots) {
            match slot {
                Some(_) => *template = slotted(template, credential),
                None if case.script.oauth => {}
                None => {
                    template.replace_values(&quote::is_telling, "1");
                    *template = parsed(&template.to_string().replace(MARKER, "failed"));
                }
            }
        }
        like.steps.iter_mut().for_each(|step| step.holds.clear());
        like.config = Config::default();
        like.config.reconnect_ms = case.config.reconnect_ms;
        // An OAuth flow needs its own credentials, and leaves no room for a token.
        like.credentials.retain(|_| case.script.oauth);
        let source = match case.script.oauth {
            true => in_query(),
            false => Source::plain(case.transport),
        };
        Self {
            like,
            slots,
            recipe: Self::ordinary(source),
            text: format!("{MARKER} ${{probe}}"),
            frame: format!(r#"{{"detail":"{TEXT}"}}"#),
            is_split: false,
            is_unreadable: false,
        }
    }

    pub(super) fn ordinary(source: Source) -> Recipe {
        Recipe::new(source, Shape::Base62, ORDINARY_LENGTH).named("probe")
    }

    /// `case` with its own configuration, and a server that quotes none of it.
    pub(super) fn muted(case: &Case, credential: &str) -> Case {
        let mut muted = Self::like(case, credential).saying(MARKER).case();
        muted.credentials.clone_from(&case.credentials);
        (muted.config, muted.steps) = (case.config.clone(), case.steps.clone());
        muted.steps.iter_mut().for_each(|step| step.holds.clear());
        muted
    }

    /// With these factors, and no other.
    pub(super) fn having(&self, factors: &[Factor]) -> Self {
        let mut probe = self.clone();
        let (start, end) = self.text.split_once(QUOTE).unwrap_or_default();
        let (mut start, mut end, mut forms) = (start.to_owned(), end.to_owned(), Vec::new());
        let (mut glue, mut copies) = ("", 1);
        for factor in factors {
            let recipe = &mut probe.recipe;
            match factor {
                Factor::Unreadable => probe.is_unreadable = true,
                Factor::Split => probe.is_split = true,
                Factor::AfterALineEnd => start = format!("{MARKER}\n"),
                Factor::InAKey => probe.frame = format!(r#"{{"{TEXT}":true}}"#),
                Factor::InAnArray => probe.frame = format!(r#"["{TEXT}"]"#),
                Factor::Depth(depth, of_arrays) => {
                    let (open, close) = if *of_arrays {
                        ("[", "]")
                    } else {
                        (r#"{"a":"#, "}")
                    };
                    let levels = |text| format!("${{repeat {}}}{text}${{end}}", depth - 1);
                    let inside = if *of_arrays {
                        format!(r#"["{TEXT}"]"#)
                    } else {
                        probe.frame
                    };
                    probe.frame = [levels(open), inside, levels(close)].concat();
                }
                Factor::Glued => glue = "x",
                Factor::Character(put) => {
                    recipe.put = Some(put.clone());
                    if put.at == Position::Start {
                        (start, end) = (String::new(), format!(" {MARKER}"));
                    }
                }
                Factor::Length(length) => recipe.length = *length,
                Factor::Shape(shape, length) => (recipe.shape, recipe.length) = (*shape, *length),
                Factor::Number(digits) => {
                    (recipe.shape, recipe.length) = (Shape::Digits, *digits);
                    probe.frame = format!(r#"{{"pin":{QUOTE}}}"#);
                }
                Factor::Form(spelling) => forms.push(spelling.as_str()),
                Factor::InvalidText(text) => start = format!("{text} {start}"),
                Factor::First => (start, end) = (String::new(), format!(" {MARKER}")),
                Factor::Before(size) => start = format!("${{fill {size}}} {start}"),
                Factor::After(size) => end = format!("{end} ${{fill {size}}}"),
                Factor::Copies(number) => copies = *number,
            }
        }
        let quote = if forms.is_empty() {
            QUOTE.into()
        } else {
            forms.join(" ")
        };
        let quote = format!("{glue}{quote}{glue}");
        let more = (copies > 1).then(|| format!("${{repeat {}}} {quote}${{end}}", copies - 1));
        probe.saying([start, quote, more.unwrap_or_default(), end].concat())
    }

    pub(super) fn text(&self) -> Template {
        parsed(&self.text)
    }

    /// The way that every host has: the message of an error answer to a call.
    pub(super) fn of_a_call((transport, era): Target, like: &Case) -> Self {
        let error = Action::Error {
            code: -32603,
            message: parsed("${secret}"),
            data: None,
        };
        let mut case = one_call(&Case::new(transport, era), error, Outcome::Any);
        case.profile = like.profile;
        Self::like(&case, "secret")
    }

    /// With another text, in which `${probe}` is the credential.
    pub(super) fn saying(&self, text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            text,
            ..self.clone()
        }
    }

    pub(super) fn with(&self, change: impl FnOnce(&mut Recipe)) -> Self {
        let mut probe = self.clone();
        change(&mut probe.recipe);
        probe
    }

    /// With a shape or label that a host may know. That keeps the marker at a distance, so a second
    /// one follows.
    pub(super) fn looking_like(&self, shape: Shape, label: &str) -> Self {
        let probe = self.with(|it| *it = it.clone().shaped(shape).labelled(label));
        match probe.recipe.is_recognisable() {
            true => probe.saying(format!("{MARKER} ${{probe}} {MARKER}")),
            false => probe,
        }
    }

    pub(super) fn from(&self, source: &Source) -> Self {
        self.with(|recipe| recipe.source = source.clone())
    }

    pub(super) fn case(&self) -> Case {
        let mut case = self.like.clone();
        case.credentials.insert(0, self.recipe.clone());
        case.steps
            .retain(|it| self.is_unreadable || !matches!(it.op, Op::BreakConfig | Op::MendConfig));
        for rule in &mut case.script.rules {
            rule.split = Vec::from_iter(SPLITS.step_by(12).filter(|_| self.is_split));
        }
        for (template, slot) in case.script.templates_mut().zip(&self.slots) {
            let around = match slot {
                Some(Syntax::Data) => self.frame.clone(),
                Some(Syntax::Text | Syntax::Json) => template.to_string(),
                None => continue,
            };
            *template = parsed(&around.replace(TEXT, &self.text));
        }
        case
    }
}

/// A source that can hold any character, on a transport with a url.
pub(super) fn in_query() -> Source {
    Source::UrlQuery("api_key".into())
}

pub(super) fn in_a_header() -> Source {
    Source::Header("X-Api-Key".into())
}

/// The plainest shape that a redactor by shape takes for the same key: its vendor's, if it has one.
pub(super) fn issued(recipe: &Recipe) -> Shape {
    match recipe.shape.issued_length() {
        Some(_) => recipe.shape,
        None => Shape::Base62,
    }
}

/// [`TEXT`] in place of the strings that quote the credential, or else of the whole template.
fn slotted(template: &Template, credential: &str) -> Template {
    let whole = template.to_string();
    let around = STRING.replace_all(&whole, |string: &Captures| {
        let quotes = string[0]
            .parse()
            .is_ok_and(|it| quote::quotes(&it, credential));
        if quotes {
            format!("\"{TEXT}\"")
        } else {
            string[0].to_owned()
        }
    });
    let around = around.parse().ok().filter(|_| around.contains(TEXT));
    let mut around = around.unwrap_or_else(|| parsed(TEXT));
    around.replace_values(&quote::is_telling, "1");
    around
}

fn parsed(template: &str) -> Template {
    template.parse().expect("a probe's template is valid")
}
