//! An event that a rule may answer, and the placeholders that echo what came with it.

use std::{borrow::Cow, sync::Arc};

use super::{Message, Origin, Scene};
use crate::{
    Presented, Transport,
    http::oauth,
    script::{Action, Rule},
};

pub(crate) const DIAL: &str = "dial";
pub(crate) const OTHER_ORIGIN: &str = "other-origin";
const ANY_REQUEST: &str = "request";

/// A launch or an HTTP request.
pub(crate) struct Dial {
    pub(crate) origin: Origin,
    pub(crate) presented: Presented,
    pub(super) token: Option<String>,
    first_token: Option<String>,
    previous_token: Option<String>,
}

impl Dial {
    pub(super) fn new(origin: Origin, presented: Presented, earlier_tokens: &[String]) -> Self {
        let bearer = presented.bearer().map(str::to_owned);
        let token = bearer.or_else(|| parameter(presented.query()?, "token"));
        let differs = |earlier: &&String| Some(*earlier) != token.as_ref();
        Self {
            first_token: earlier_tokens.iter().find(differs).cloned(),
            previous_token: earlier_tokens.iter().rfind(differs).cloned(),
            origin,
            presented,
            token,
        }
    }
}

/// The last value of `name` in a query or a form, decoded.
pub(crate) fn parameter(form: &str, name: &str) -> Option<String> {
    let pairs = form_urlencoded::parse(form.as_bytes());
    let (_, value) = pairs.filter(|(key, _)| key == name).last()?;
    Some(value.into_owned())
}

/// What a rule can be `on`.
pub(crate) enum Event {
    Dial,
    Message(Message),
    Oauth(oauth::Stage),
}

impl Event {
    pub(super) fn method(&self) -> Option<&str> {
        match self {
            Self::Dial => None,
            Self::Message(message) => message.method.as_deref(),
            Self::Oauth(stage) => Some(stage.name()),
        }
    }
}

/// An event, with all that came with it.
pub(crate) struct Cue {
    pub(crate) scene: Arc<Scene>,
    pub(crate) dial: Arc<Dial>,
    pub(super) event: Event,
    pub(crate) body: Option<String>,
}

type Echo = for<'a> fn(&'a Cue, &str) -> Option<Cow<'a, str>>;

/// The built-in placeholders. A name that ends in a dot takes a suffix.
const BUILT_IN: [(&str, Echo); 15] = [
    ("id", |cue, _| cue.id().map(Cow::from)),
    (
        "progress-token",
        |cue, _| match cue.message()?.params["_meta"].get("progressToken") {
            Some(token) => Some(token.to_string().into()),
            None => cue.id().map(Cow::from),
        },
    ),
    (OTHER_ORIGIN, |cue, _| {
        let address = &cue.scene.address;
        Some(address.url(address.other_port?).into())
    }),
    ("received.url", |cue, _| {
        let (scheme, http) = (cue.scene.address.scheme(), cue.http()?);
        Some(format!("{scheme}://{}{}", http.header("host")?, http.target).into())
    }),
    ("received.target", |cue, _| {
        Some(cue.http()?.target.as_str().into())
    }),
    ("received.path", |cue, _| Some(cue.http()?.path().into())),
    ("received.query", |cue, _| Some(cue.http()?.query()?.into())),
    ("received.header.", |cue, name| {
        Some(cue.http()?.header(name)?.into())
    }),
    ("received.headers", |cue, _| {
        let headers = cue.http()?.headers.iter();
        let lines: Vec<_> = headers
            .map(|(name, value)| format!("{name}: {value}"))
            .collect();
        Some(lines.join("\n").into())
    }),
    ("received.env.", |cue, name| {
        let mut env = cue.dial.presented.env.iter();
        Some(env.find(|(set, _)| set == name)?.1.as_str().into())
    }),
    ("received.args", |cue, _| {
        let args = &cue.dial.presented.args;
        (!args.is_empty()).then(|| args.join(" ").into())
    }),
    ("received.body", |cue, _| cue.body.as_ref().map(Cow::from)),
    ("received.token", |cue, _| {
        cue.dial.token.as_ref().map(Cow::from)
    }),
    ("received.first-token", |cue, _| {
        cue.dial.first_token.as_ref().map(Cow::from)
    }),
    ("received.previous-token", |cue, _| {
        cue.dial.previous_token.as_ref().map(Cow::from)
    }),
];

fn built_in(name: &str) -> Option<(Echo, &str)> {
    BUILT_IN.iter().find_map(|(known, echo)| {
        let suffix = name.strip_prefix(known)?;
        (suffix.is_empty() != known.ends_with('.')).then_some((*echo, suffix))
    })
}

/// Whether the server itself supplies the placeholder `name`.
pub(crate) fn is_built_in(name: &str) -> bool {
    built_in(name).is_some()
}

impl Cue {
    pub(super) fn lookup(&self, name: &str) -> Option<Cow<'_, str>> {
        match built_in(name) {
            Some((echo, suffix)) => echo(self, suffix),
            None => self.scene.values.get(name).map(Cow::from),
        }
    }

    /// Whether the event is one that `rule` is on.
    pub(super) fn matches(&self, rule: &Rule) -> bool {
        let era = self.scene.era;
        let is_on = match &self.event {
            Event::Dial => rule.on == DIAL,
            Event::Message(message) if rule.on == ANY_REQUEST => {
                message.id.is_some() && message.era(era) == era
            }
            event => event.method() == Some(&rule.on),
        };
        let calls = |tool: &String| {
            self.event.method() == Some("tools/call")
                && self.message().is_some_and(|m| m.params["name"] == **tool)
        };
        is_on && rule.tool.as_ref().is_none_or(calls)
    }

    /// Whether all that `rule` echoes has been received. An answer echoes its request's id.
    pub(super) fn can_echo(&self, rule: &Rule) -> bool {
        let is_notification = self.message().is_some() && self.id().is_none();
        let mut names = rule.actions.iter().flat_map(Action::names);
        !(is_notification && rule.actions.iter().any(Action::needs_request))
            && names.all(|name| !is_built_in(name) || self.lookup(name).is_some())
    }

    pub(super) fn message(&self) -> Option<&Message> {
        match &self.event {
            Event::Message(message) => Some(message),
            Event::Dial | Event::Oauth(_) => None,
        }
    }

    pub(super) fn id(&self) -> Option<&str> {
        self.message()?.id.as_deref()
    }

    fn http(&self) -> Option<&Presented> {
        (self.scene.address.transport != Transport::Stdio).then_some(&self.dial.presented)
    }
}
