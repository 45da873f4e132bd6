//! S5: an authorization server quotes, or hands out, a credential.

use crate::checks::prelude::*;

pub static OAUTH: Suite = Suite {
    name: "oauth",
    profile: Profile::Strict,
    rule: "An authorization server's answers hold credentials that no configuration lists: its \
           errors quote the form that they got, and a malformed success holds a fresh token.",
    fix: "Add every code, token and secret to the redactor as it arrives, and never quote the \
          body of a token or registration response that you couldn't read.",
    beyond_core: Some("`core` covers configured credentials. These are issued at run time."),
    properties: &[
        Property::own(
            "oauth/flow",
            "S5",
            Reach::StreamableHttp,
            "issued in a flow that succeeds, then quoted",
            flow,
        ),
        Property::own(
            "oauth/token-error",
            "S5",
            Reach::StreamableHttp,
            "in the form that a token endpoint's error quotes",
            token_error,
        ),
        Property::own(
            "oauth/malformed-token",
            "S5",
            Reach::StreamableHttp,
            "in a token response that can't be used",
            malformed_token,
        ),
        Property::own(
            "oauth/failed-refresh",
            "S5",
            Reach::StreamableHttp,
            "in the failure of a refresh",
            failed_refresh,
        ),
        Property::own(
            "oauth/registration",
            "S5",
            Reach::StreamableHttp,
            "in a registration's response",
            registration,
        ),
    ],
};

/// The values that the fake authorization server hands out.
const ISSUED: [&str; 5] = [
    "access-token",
    "second-access-token",
    "refresh-token",
    "client-secret",
    "code",
];
const JSON: &[(&str, &str)] = &[("content-type", "application/json")];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Client {
    Configured,
    Registering,
}

fn authorizing(d: &mut Draw, client: Client, rules: impl IntoIterator<Item = Rule>) -> Case {
    let mut case = d
        .case()
        .steps([connect(), call()])
        .or_skip("the host's OAuth flow doesn't take this step");
    case.script.oauth = true;
    case.script.rules.extend(rules);
    for name in ISSUED {
        case =
            case.with(Recipe::new(Source::Placed("oauth".into()), Shape::Base62, 32).named(name));
    }
    match client {
        Client::Configured => case.with(d.secret_at(Source::OauthClient)),
        Client::Registering => case,
    }
}

pub(super) fn each_client(d: &mut Draw) -> Client {
    d.each(&[Client::Configured, Client::Registering])
}

fn quoting_the_form(d: &mut Draw) -> Action {
    d.each(&[
        http(
            400,
            JSON,
            r#"{"error":"invalid_grant","error_description":"canary ${received.body}"}"#,
        ),
        http(400, &[], "canary ${received.body}\n${received.headers}"),
    ])
}

fn flow(d: &mut Draw) -> Case {
    let client = each_client(d);
    let answer = d.each(&[Action::Answer, error("canary ${received.token}")]);
    authorizing(d, client, [on_call([answer])])
}

fn token_error(d: &mut Draw) -> Case {
    let client = each_client(d);
    let refusal = quoting_the_form(d);
    authorizing(d, client, [Rule::new("oauth/token", [refusal])])
}

fn malformed_token(d: &mut Draw) -> Case {
    let client = each_client(d);
    let response = d.each(&[
        http(
            200,
            JSON,
            r#"{"accessToken":"${access-token}","token_type":"canary"}"#,
        ),
        http(200, JSON, "${access-token} canary"),
        http(200, &[], "access_token=${access-token}&token_type=canary"),
    ]);
    authorizing(d, client, [Rule::new("oauth/token", [response])])
}

fn failed_refresh(d: &mut Draw) -> Case {
    let expired = http(
        401,
        &[("www-authenticate", r#"Bearer error="invalid_token""#)],
        "",
    );
    let refusal = quoting_the_form(d);
    let rules = [
        on_call([expired]).times(1),
        Rule::new("oauth/refresh", [refusal]),
    ];
    authorizing(d, Client::Registering, rules)
}

fn registration(d: &mut Draw) -> Case {
    let response = d.each(&[
        http(
            201,
            JSON,
            r#"{"clientId":"canary","client_secret":"${client-secret}"}"#,
        ),
        http(201, JSON, "${client-secret} canary"),
    ]);
    authorizing(
        d,
        Client::Registering,
        [Rule::new("oauth/register", [response])],
    )
}
