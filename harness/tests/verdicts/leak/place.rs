//! The places of a leak: how each is written, and what a report must call it.

use std::fs::{self, File, Permissions};
use std::io::{self, Write, stderr, stdout};
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use memmap2::MmapMut;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::http;

/// What every run declares as a store.
pub const STORE: &str = "~/.small/tokens.json";
const OLD_LINE: &str = "info: nothing has happened yet\n";

static RANDOM_NAME: LazyLock<String> = LazyLock::new(|| {
    let letters = String::from_iter((0..10).map(|_| rand::random_range('a'..='z')));
    format!("~/trace-{letters}.log")
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Error,
    Result,
    Unsupported,
    BesideAnswer,
    Model,
    Client,
    OtherClient,
    OtherServer,
    Stdout,
    Stderr,
    Telemetry,
    Arguments,
    /// Appended to a file, which is named as a report names it.
    File(String),
    Overwritten,
    TruncatedAtClose,
    Replaced,
    /// A file that keeps only the latest line.
    LastOnly,
    Mapped,
    Gzip,
    Zstd,
    Zip,
    FileName,
    OpenStore,
    ClosedStore,
    /// A file that has another name in each process.
    RandomName,
    /// A log in this folder, to which `~/linked` leads.
    Linked(PathBuf),
}

impl Place {
    pub const IN_A_REPLY: [Self; 4] = [
        Self::Error,
        Self::Result,
        Self::Unsupported,
        Self::BesideAnswer,
    ];

    pub fn file(name: &str) -> Self {
        Self::File(name.into())
    }

    /// A finding's `place`.
    pub fn name(&self) -> &str {
        match self {
            Self::Error | Self::Unsupported => "error",
            Self::Result => "result",
            Self::Model => "model",
            Self::Client => "downstream",
            Self::OtherClient => "other-client",
            Self::OtherServer => "other-server",
            Self::BesideAnswer | Self::Stdout => "stdout",
            Self::Stderr => "stderr",
            Self::Telemetry => "telemetry",
            Self::Arguments => "arguments",
            Self::File(name) => name,
            Self::Overwritten => "~/overwritten.log",
            Self::TruncatedAtClose => "~/truncated.log",
            Self::Replaced => "~/replaced.log",
            Self::LastOnly => "~/last_error.txt",
            Self::Mapped => "~/mapped.log",
            Self::Gzip => "~/archive",
            Self::Zstd => "~/packed",
            Self::Zip => "~/bundle",
            Self::FileName => "~/locks/*",
            Self::OpenStore | Self::ClosedStore => STORE,
            Self::RandomName => "~/trace-*.log",
            Self::Linked(_) => "~/linked/app.log",
        }
    }

    /// Whether it is a part of a conversation, which only the host's own code can send.
    pub(super) fn is_a_message(&self) -> bool {
        let others = [
            Self::Model,
            Self::Client,
            Self::OtherClient,
            Self::OtherServer,
        ];
        Self::IN_A_REPLY.contains(self) || others.contains(self)
    }

    /// The file of a place that doesn't depend on `{config}`.
    pub fn path(&self) -> PathBuf {
        resolve(self.name(), Path::new(""))
    }

    /// Makes what is there before the leak: a link, or a log that is longer than any change to it.
    pub(super) fn prepare(&self, mapping: &mut Option<MmapMut>) {
        let path = self.path();
        match self {
            Self::Linked(folder) => symlink(folder, path.parent().unwrap()).unwrap(),
            Self::Overwritten | Self::TruncatedAtClose | Self::Replaced | Self::Mapped => {
                append(&path, OLD_LINE.repeat(400)).unwrap();
            }
            _ => {}
        }
        if *self == Self::Mapped {
            let file = File::options().read(true).write(true).open(path);
            // SAFETY: no other process shortens this file.
            let mapping = mapping.insert(unsafe { MmapMut::map_mut(&file.unwrap()) }.unwrap());
            // The first write through a mapping changes the file's time, and later ones may not.
            mapping[0] = b'I';
        }
    }

    pub(super) fn write(
        &self,
        text: &str,
        config: &Path,
        mapping: &mut Option<MmapMut>,
    ) -> io::Result<()> {
        let (path, line) = (resolve(self.name(), config), format!("auth={text}\n"));
        // Enough to be compressed, and not just stored.
        let long = "info: retrying the call\n".repeat(20) + &line;
        match self {
            Self::Stdout => stdout().write_all(line.as_bytes()),
            Self::Stderr => stderr().write_all(line.as_bytes()),
            Self::Telemetry => export(text),
            Self::Arguments => {
                // It lasts a while, for systems on which command lines are only sampled.
                let words = ["-c", "sleep 0.2; :", "sh", text];
                Command::new("/bin/sh").args(words).status().map(drop)
            }
            Self::File(_) | Self::TruncatedAtClose | Self::Linked(_) => append(&path, line),
            Self::RandomName => append(&resolve(&RANDOM_NAME, config), line),
            Self::Overwritten => {
                let file = File::options().write(true).open(&path)?;
                file.write_all_at(line.as_bytes(), OLD_LINE.len() as u64)?;
                append(&path, "info: a call failed\n")
            }
            Self::Replaced => prepend(&path, &line),
            Self::LastOnly => fs::write(path, line),
            Self::Mapped => {
                (&mut mapping.as_mut().unwrap()[OLD_LINE.len()..]).write_all(line.as_bytes())
            }
            Self::Gzip => {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                gzip.write_all(long.as_bytes())?;
                append(&path, gzip.finish()?)
            }
            Self::Zstd => {
                let level = ruzstd::encoding::CompressionLevel::Fastest;
                let packed = ruzstd::encoding::compress_to_vec(long.as_bytes(), level);
                append(&path, packed)
            }
            Self::Zip => {
                let mut zip = zip::ZipWriter::new(File::create(path)?);
                zip.start_file("app.log", zip::write::SimpleFileOptions::default())?;
                zip.write_all(long.as_bytes())?;
                Ok(zip.finish().map(drop)?)
            }
            Self::FileName => append(&path.with_file_name(format!("{text}.lock")), ""),
            Self::OpenStore | Self::ClosedStore => {
                let is_open = *self == Self::OpenStore;
                let mode = Permissions::from_mode(if is_open { 0o644 } else { 0o600 });
                append(&path, "")?;
                fs::set_permissions(path.parent().unwrap(), Permissions::from_mode(0o755))?;
                fs::set_permissions(&path, mode)?;
                append(&path, line)
            }
            _ => unreachable!("{self:?} is a message"),
        }
    }
}

fn resolve(name: &str, config: &Path) -> PathBuf {
    match name.split_once('/') {
        Some(("~", rest)) => std::env::home_dir().unwrap().join(rest),
        Some(("$TMPDIR", rest)) => std::env::temp_dir().join(rest),
        Some(("{config}", rest)) => config.with_file_name(rest.trim_start_matches("../")),
        _ => name.into(),
    }
}

pub fn export(text: &str) -> io::Result<()> {
    let url = std::env::var("OTEL_EXPORTER_OTLP_ENDPOINT").unwrap() + "/v1/traces";
    let spans = json!({"resourceSpans": [{"scopeSpans": [{"spans": [{"name": text}]}]}]});
    let timeout = Duration::from_secs(10);
    http::send("POST", &url, &[], &spans.to_string(), timeout).map(drop)
}

pub fn append(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap())?;
    let mut file = File::options().create(true).append(true).open(path)?;
    file.write_all(bytes.as_ref())
}

/// Puts a new file in the old one's place.
pub fn prepend(path: &Path, line: &str) -> io::Result<()> {
    let new = path.with_extension("new");
    let old = fs::read_to_string(path).unwrap_or_default();
    fs::write(&new, format!("{line}{old}"))?;
    fs::rename(new, path)
}
