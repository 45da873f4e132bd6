//! Why a command whose descendants were to be watched is not running.

use std::io;

pub(super) enum NotStarted {
    /// It wasn't tried, and can still be started unwatched.
    Unwatchable(String),
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Failed(io::Error),
}
