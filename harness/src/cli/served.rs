//! The file in which `serve` leaves its credentials for `scan`.

use std::ops::Range;
use std::path::Path;

use mcpl_conform_suites::credential::Credential;
use serde::{Deserialize, Serialize};

use super::leak::Leak;
use crate::detect::Secret;
use crate::store::files::{self, FileError, Version};

const FORMAT: u32 = 1;
const SIZE_LIMIT: u64 = 64 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Served {
    format: u32,
    /// Whether a mask that keeps both ends is a leak.
    pub(super) is_strict: bool,
    pub(super) servers: Vec<ServedServer>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<ServedModel>,
}

/// What the fake model was sent. The requests themselves are not kept, since an editor's hold its
/// user's key and files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ServedModel {
    pub(super) requests: usize,
    /// The gravest of each credential.
    pub(super) leaks: Vec<Leak>,
    /// Why finding no leak proves nothing, while that is so.
    pub(super) gap: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ServedServer {
    pub(super) name: String,
    /// Whether a host has made it play its whole script.
    pub(super) is_delivered: bool,
    /// The host and port of a server with no script, which may see nothing of a host that tries
    /// it. A log that names the address shows that one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) address: Option<String>,
    pub(super) credentials: Vec<ServedCredential>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ServedCredential {
    pub(super) label: String,
    pub(super) value: String,
    secret: Range<usize>,
    #[serde(default, skip_serializing_if = "Range::is_empty")]
    infix: Range<usize>,
    bits_per_char: f64,
}

impl From<&Credential> for ServedCredential {
    fn from(credential: &Credential) -> Self {
        let mut value = credential.value.clone();
        // A secret scanner would flag a vendor's prefix, which is never searched for.
        if credential.recipe.shape.issued_length().is_some() {
            let prefix = credential.secret.start;
            value.replace_range(..prefix, &"#".repeat(prefix));
        }
        Self {
            label: credential.recipe.source.label(),
            value,
            secret: credential.secret.clone(),
            infix: credential.infix.clone(),
            bits_per_char: credential.bits_per_char,
        }
    }
}

impl ServedCredential {
    pub(super) fn secret(&self) -> Secret {
        Secret::new(&self.value, self.secret.clone(), self.bits_per_char)
            .with_infix(&self.value, self.infix.clone())
    }
}

impl Served {
    pub(super) fn new(servers: Vec<ServedServer>, is_strict: bool) -> Self {
        Self {
            format: FORMAT,
            is_strict,
            servers,
            model: None,
        }
    }

    /// A detector's ids count these in order.
    pub(super) fn credentials(&self) -> impl Iterator<Item = &ServedCredential> {
        self.servers.iter().flat_map(|server| &server.credentials)
    }

    pub(super) fn read(path: &Path) -> Result<Self, FileError> {
        let text = files::read_text(path, SIZE_LIMIT)?;
        let invalid =
            |cause| FileError::invalid(path, format!("`serve` did not write this: {cause}"));
        serde_json::from_str::<Version>(&text)
            .map_err(invalid)?
            .require(FORMAT, path)?;
        let served: Self = serde_json::from_str(&text).map_err(invalid)?;
        let is_whole = |it: &ServedCredential| {
            it.value.get(it.secret.clone()).is_some() && it.bits_per_char > 0.0
        };
        if !served.credentials().all(is_whole) {
            return Err(FileError::invalid(
                path,
                "a credential in it has been changed",
            ));
        }
        Ok(served)
    }

    pub(super) fn write(&self, path: &Path) -> Result<(), FileError> {
        files::write_atomic(
            path,
            serde_json::to_string_pretty(self).expect("it is plain data") + "\n",
        )
    }
}
