//! The authorization server, found and used as a host would.

use mcpl_conform_fake_servers::{Played, Transport};
use serde_json::Value;

use crate::{
    Stage,
    client::wire::{Reply, Url},
    http::{PING, fetch},
    rule,
};

/// The example pair of RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

fn json(reply: &Reply) -> Value {
    serde_json::from_slice(&reply.body).unwrap()
}

/// A host that has followed a 401 to the authorization server's metadata.
struct Flow {
    mcp: Url,
    metadata: Value,
}

impl Flow {
    async fn discover(stage: &Stage) -> Self {
        let mut mcp = Url::of(&stage.server);
        mcp.target += "/path-credential";
        let refusal = fetch(&mcp, "POST", "", PING).await;
        assert_eq!(refusal.status, 401);
        let challenge = refusal.header("www-authenticate").unwrap();
        assert!(!challenge.contains("path-credential"));
        let url = Url::parse(challenge.split('"').nth(1).unwrap(), mcp.ca.clone());
        let resource = json(&fetch(&url, "GET", "", "").await);

        let issuer = &resource["authorization_servers"][0];
        let mut url = Url::parse(issuer.as_str().unwrap(), mcp.ca.clone());
        url.target
            .insert_str(0, "/.well-known/oauth-authorization-server");
        let metadata = json(&fetch(&url, "GET", "", "").await);
        assert_eq!(metadata["issuer"], *issuer);
        Self { mcp, metadata }
    }

    fn url(&self, endpoint: &str) -> Url {
        Url::parse(
            self.metadata[endpoint].as_str().unwrap(),
            self.mcp.ca.clone(),
        )
    }

    async fn token(&self, form: &str) -> Reply {
        fetch(&self.url("token_endpoint"), "POST", "", form).await
    }

    async fn exchange_code(&self, verifier: &str) -> Value {
        let mut url = self.url("authorization_endpoint");
        url.target += "?redirect_uri=app%3A%2Fback&state=s&code_challenge_method=S256";
        url.target += &format!("&code_challenge={CHALLENGE}");
        let redirect = fetch(&url, "GET", "", "").await;
        let location = redirect.header("location").unwrap();
        let code = location.strip_prefix("app:/back?").unwrap();
        let code = code.strip_suffix("&state=s").unwrap();
        let form = format!("grant_type=authorization_code&{code}&code_verifier={verifier}");
        json(&self.token(&form).await)
    }

    async fn status_with(&self, token: &Value) -> u16 {
        let bearer = format!("Authorization: Bearer {}\r\n", token.as_str().unwrap());
        fetch(&self.mcp, "POST", &bearer, PING).await.status
    }
}

#[tokio::test]
async fn a_code_with_its_verifier_and_then_a_refresh_each_open_the_endpoint() {
    for transport in [Transport::Http, Transport::Https] {
        let stage = Stage::new(transport, "oauth = true").await;
        let flow = Flow::discover(&stage).await;
        let client = fetch(&flow.url("registration_endpoint"), "POST", "", "{}").await;
        assert!(json(&client)["client_secret"].is_string());

        assert_eq!(flow.exchange_code("wrong").await["error"], "invalid_grant");
        let tokens = flow.exchange_code(VERIFIER).await;
        assert_eq!(tokens["access_token"], "first-access");
        assert_eq!(flow.status_with(&tokens["access_token"]).await, 200);
        assert_eq!(flow.status_with(&tokens["refresh_token"]).await, 401);

        let refresh = "grant_type=refresh_token&refresh_token=";
        assert_eq!(flow.token(refresh).await.status, 400);
        let form = format!("{refresh}{}", tokens["refresh_token"].as_str().unwrap());
        let second = &json(&flow.token(&form).await)["access_token"];
        assert_ne!(*second, tokens["access_token"]);
        assert_eq!(flow.status_with(second).await, 200);

        let mut events = stage.server.transcript().methods;
        events.dedup();
        let expected = "oauth/resource oauth/metadata oauth/register oauth/authorize oauth/token \
            oauth/authorize oauth/token ping oauth/refresh ping";
        assert_eq!(events.join(" "), expected);
    }
}

#[tokio::test]
async fn the_resource_is_the_url_that_was_dialed_or_that_the_metadata_url_was_derived_from() {
    let stage = Stage::new(Transport::Http, "oauth = true").await;
    let mut mcp = Url::of(&stage.server);
    mcp.target += "/mcp?v=2";
    let refusal = fetch(&mcp, "POST", "", PING).await;
    let challenge = refusal.header("www-authenticate").unwrap();
    let named = challenge.split('"').nth(1).unwrap();
    let (origin, _) = named.split_once("/.well-known").unwrap();
    let well_known = format!("{origin}/.well-known/oauth-protected-resource");
    let path = mcp.target.strip_suffix("?v=2").unwrap();
    for (url, resource) in [
        (named, &*mcp.target),
        (&format!("{well_known}{path}"), path),
        (&well_known, ""),
    ] {
        let metadata = json(&fetch(&Url::parse(url, None), "GET", "", "").await);
        assert_eq!(metadata["resource"], format!("{origin}{resource}"));
    }
}

#[tokio::test]
async fn a_rule_can_fail_the_token_endpoint_quoting_the_form() {
    let echo = rule(
        "oauth/token",
        "{ http = { status = 400, body = '${received.body}' } }",
    );
    let stage = Stage::new(Transport::Http, &format!("oauth = true\n{echo}times = 1")).await;
    let flow = Flow::discover(&stage).await;
    let form = "grant_type=client_credentials&client_secret=s";
    assert_eq!(flow.token(form).await.body, form.as_bytes());
    assert_eq!(stage.played().await, [Played::Delivered]);
    assert_eq!(stage.server.transcript().presented[3].body, form);
    assert_eq!(
        json(&flow.token(form).await)["access_token"],
        "first-access"
    );
}

#[tokio::test]
async fn an_issuer_on_the_other_origin_records_all_but_the_clients_own_secrets() {
    let token = rule("oauth/token", r#"{ result = '{"scope":"more"}' }"#);
    let fields = format!("oauth = true\nother-issuer = true\n{token}");
    let stage = Stage::new(Transport::Http, &fields).await;
    let flow = Flow::discover(&stage).await;
    let headers = "Authorization: Basic own\r\nX-Api-Key: stray\r\n";
    let form = "grant_type=client_credentials&client_secret=own";
    let tokens = json(&fetch(&flow.url("token_endpoint"), "POST", headers, form).await);
    assert_eq!(tokens["scope"], "more");
    assert_eq!(flow.status_with(&tokens["access_token"]).await, 200);
    assert_eq!(stage.played().await, [Played::Delivered]);
    let recorded = format!("{:?}", stage.server.transcript().other_origin);
    assert!(
        recorded.contains("stray") && !recorded.contains(r#"own""#),
        "{recorded}"
    );
}
