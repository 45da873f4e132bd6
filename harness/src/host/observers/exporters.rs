//! Points a host's exporters at the collector, wherever the user's environment points them.

use std::collections::BTreeSet;
use std::process::Command;

use mcpl_conform_fake_servers::telemetry::Collector;

/// A host may be ended before a batch is due. The user's own `[env]` prevails over these.
const DELAYS_MS: [(&str, &str); 3] = [
    ("OTEL_BSP_SCHEDULE_DELAY", "20"),
    ("OTEL_BLRP_SCHEDULE_DELAY", "20"),
    ("OTEL_METRIC_EXPORT_INTERVAL", "1000"),
];
/// Each names another place to export to, or leaves some of the export out.
const REMOVED: [&str; 6] = [
    "OTEL_CONFIG_FILE",
    "OTEL_EXPERIMENTAL_CONFIG_FILE",
    "OTEL_TRACES_SAMPLER",
    "OTEL_TRACES_SAMPLER_ARG",
    "SENTRY_SPOTLIGHT",
    "SENTRY_SAMPLE_RATE",
];
/// The ends of the names that hold the user's own keys to another collector.
const ACCESS: [&str; 5] = [
    "_HEADERS",
    "_CERTIFICATE",
    "_CLIENT_KEY",
    "_USER",
    "_PASSWORD",
];
const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

pub(super) fn redirect(command: &mut Command, collector: &Collector) {
    let (url, dsn) = (collector.url(), collector.sentry_dsn());
    let text = |it: &std::ffi::OsStr| it.to_string_lossy().into_owned();
    let given = BTreeSet::from_iter(command.get_envs().map(|(name, _)| text(name)));
    let own = command
        .get_envs()
        .filter_map(|(name, value)| Some((text(name), text(value?))));
    let own = Vec::from_iter(own);
    let inherited = std::env::vars_os().map(|(name, value)| (text(&name), text(&value)));
    let inherited = inherited.filter(|(name, _)| !given.contains(name));

    command.envs([
        (ENDPOINT, &*url),
        (PROTOCOL, "http/protobuf"),
        ("SENTRY_DSN", &dsn),
    ]);
    let is_own = |name: &str| own.iter().any(|(own, _)| own == name);
    command.envs(DELAYS_MS.into_iter().filter(|(name, _)| !is_own(name)));
    for (name, value) in inherited.chain(own) {
        let exporter = name.strip_prefix("OTEL_EXPORTER_").unwrap_or_default();
        if REMOVED.contains(&&*name) || ACCESS.iter().any(|end| exporter.ends_with(end)) {
            command.env_remove(name);
        } else if exporter.ends_with("_ENDPOINT") && name != ENDPOINT {
            // The url for one signal is used as it is, so it needs its path.
            let signal = exporter
                .rsplit('_')
                .nth(1)
                .unwrap_or_default()
                .to_lowercase();
            command.env(name, format!("{url}/v1/{signal}"));
        } else if exporter.starts_with("OTLP") && exporter.ends_with("_PROTOCOL") {
            let is_json = value == "http/json";
            command.env(name, if is_json { &value } else { "http/protobuf" });
        } else if name.contains("SENTRY") && name.contains("DSN") && !value.is_empty() {
            command.env(name, &dsn);
        }
    }
}
