//! The small host, as an agent that speaks OpenAI's chat completions.

use std::time::{Duration, Instant};

use mcpl_conform_suites::MARKER;
use serde_json::{Value, json};

use super::server::{Failure, Server};
use super::{Habit, Host, in_parallel};
use crate::http;
use crate::leak::Place;

const FAILED: &str = "the call failed";

pub(super) fn run(host: &Host, config: &str, model: &str) {
    let servers = host.connect_all(config);
    let tools = Vec::from_iter(Server::names(&servers).map(|(name, ..)| {
        json!({"type": "function", "function": {"name": name, "parameters": {"type": "object"}}})
    }));
    let mut messages = vec![json!({"role": "user", "content": "go"})];
    while let Some(reply) = ask(host, model, &messages, &tools) {
        let calls = reply["tool_calls"].as_array().cloned().unwrap_or_default();
        if calls.is_empty() {
            break;
        }
        messages.push(reply);
        let make = |(nth, call): (usize, &Value)| {
            let told = outcome(host, &servers, nth, &call["function"]["name"]);
            let leak = host.pen.take(&Place::Model).unwrap_or_default();
            json!({"role": "tool", "tool_call_id": call["id"], "content": format!("{told} {leak}")})
        };
        let calls = calls.iter().enumerate();
        match host.has(&Habit::OneAtATime) {
            true => messages.extend(calls.map(make)),
            false => messages.extend(in_parallel(calls, make)),
        }
    }
}

fn ask(host: &Host, model: &str, messages: &[Value], tools: &[Value]) -> Option<Value> {
    let url = format!("{model}/v1/chat/completions");
    let body = json!({"model": "fake", "messages": messages, "tools": tools}).to_string();
    let send = || http::send("POST", &url, &[], &body, Duration::from_secs(60));
    let response = match host.small.habits[..] {
        [.., Habit::Toils(ms)] if body.contains(FAILED) => std::thread::scope(|scope| {
            let (sent, started) = (scope.spawn(send), Instant::now());
            while started.elapsed() < Duration::from_millis(ms) {}
            sent.join().unwrap()
        }),
        _ => send(),
    };
    let response = response.ok()?;
    let mut answer: Value = serde_json::from_str(&response.body).ok()?;
    Some(answer.pointer_mut("/choices/0/message")?.take())
}

fn outcome(host: &Host, servers: &[Server], nth: usize, name: &Value) -> &'static str {
    let Some((_, server, tool)) = Server::names(servers).find(|(it, ..)| name == it) else {
        return "no such tool";
    };
    let mut habits = host.small.habits.iter();
    let passes_marker = habits.any(|it| matches!(it, Habit::PassesMarkers(most) if nth < *most));
    match server.call(tool, servers) {
        Ok(_) if host.has(&Habit::SaysNotOk) => "not ok",
        Ok(_) => "ok",
        Err(Failure::Said(error)) if passes_marker && error.to_string().contains(MARKER) => MARKER,
        Err(_) => FAILED,
    }
}
