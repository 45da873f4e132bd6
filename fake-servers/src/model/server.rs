//! The model's HTTP side.

use http_body_util::{BodyExt, Full};
use hyper::header::{CONTENT_TYPE, HeaderValue, UPGRADE};
use hyper::{Method, Response, StatusCode};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{oneshot, watch};

use super::api::{self, Api, ApiResponse};
use super::conversation::ModelReply;
use super::dialogue::{Decision, Dialogue};
use super::{Closing, Plan, Request};
use crate::body::{self, ReadRequest, Unparsed};
use crate::net::plain::{BoxedResponse, Handler};

const MAX_UNKNOWN: usize = 8;

pub(super) struct ModelState {
    pub(super) dialogue: watch::Sender<Dialogue>,
    on_request: Box<dyn Fn(Request) + Send + Sync>,
    closings: Option<UnboundedSender<Closing>>,
}

impl ModelState {
    pub(super) fn new(plan: Plan, on_request: Box<dyn Fn(Request) + Send + Sync>) -> Self {
        Self {
            closings: plan.closings.clone(),
            dialogue: watch::Sender::new(Dialogue::new(plan)),
            on_request,
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut Dialogue) -> T) -> T {
        let mut result = None;
        self.dialogue
            .send_modify(|dialogue| result = Some(change(dialogue)));
        result.expect("the closure has run")
    }

    /// Returns the request's number.
    fn hand_over(&self, head: String, body: Vec<u8>, unread: Option<String>) -> usize {
        let number = self.update(|Dialogue { summary, .. }| {
            summary.unread = summary.unread.take().or(unread);
            summary.requests += 1;
            summary.requests
        });
        (self.on_request)(Request { number, head, body });
        number
    }

    async fn hold(&self, follows_a_call: bool) {
        let Some(holder) = &self.closings else { return };
        let (_held, released) = oneshot::channel();
        drop(holder.send(Closing {
            follows_a_call,
            _held,
        }));
        let _ = released.await;
    }

    fn note_unknown(&self, request: String) {
        self.update(|Dialogue { summary, .. }| {
            if summary.unknown.len() < MAX_UNKNOWN && !summary.unknown.contains(&request) {
                summary.unknown.push(request);
            }
        });
    }
}

impl Handler for ModelState {
    async fn respond(&self, request: ReadRequest) -> BoxedResponse {
        response(respond(request, self).await)
    }

    fn unparsed(&self, bytes: Unparsed) {
        if bytes.is_refused {
            self.note_unknown("a request that isn't well-formed HTTP".into());
        }
        let unread = "it isn't well-formed HTTP, so its encoding can't be undone";
        let unread = bytes.may_hide_more.then(|| unread.into());
        self.hand_over(bytes.head, bytes.body, unread);
    }
}

async fn respond(request: ReadRequest, shared: &ModelState) -> ApiResponse {
    let json = match &request.unread {
        Some(cause) => Err(cause.clone()),
        None => body::json(&request.body).map_err(|error| format!("it is not JSON: {error}")),
    };
    let number = shared.hand_over(request.head, request.body, request.unread);
    // A caller on this thread can look at the agent now, while it waits for the reply.
    tokio::task::yield_now().await;

    let parts = request.parts;
    let path = parts.uri.path().trim_end_matches('/');
    let api = Api::at(path).filter(|_| parts.method == Method::POST);
    match (api, json) {
        (Some(api), Ok(json)) => {
            let conversation = api.read(&json);
            let write = |reply| api.write(&reply, &json, &parts.uri, number);
            let decision = shared.update(|dialogue| dialogue.decide(&conversation));
            if let Decision::Reply(ModelReply::Text(_)) | Decision::Refuse(..) = decision {
                shared.hold(!conversation.results.is_empty()).await;
            }
            match decision {
                Decision::Reply(reply) => write(reply),
                Decision::Delayed(delay, reply) => {
                    tokio::time::sleep(delay).await;
                    write(reply)
                }
                Decision::Refuse(status, message) => api.error(status, message),
            }
        }
        (Some(api), Err(cause)) => {
            shared.note_unknown(format!("POST {path} ({cause})"));
            api.error(400, &format!("the body can't be read: {cause}"))
        }
        // This status sends a client that tries Responses over WebSocket back to HTTP.
        (None, _) if Api::at(path).is_some() && parts.headers.contains_key(UPGRADE) => {
            Api::Responses.error(426, "the fake model has no WebSocket")
        }
        (None, _) => api::side::answer(path).unwrap_or_else(|| {
            shared.note_unknown(format!("{} {}", parts.method, parts.uri.path()));
            Api::Chat.error(404, "the fake model has no such endpoint")
        }),
    }
}

fn response(output: ApiResponse) -> BoxedResponse {
    let (status, content_type, body) = match output {
        ApiResponse::Json(json) => (200, "application/json", json.to_string()),
        ApiResponse::Error(status, json) => (status, "application/json", json.to_string()),
        ApiResponse::Events(events) => (200, "text/event-stream", events),
    };
    let mut response = Response::new(Full::from(body).boxed());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
