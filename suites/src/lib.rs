//! Generated credentials, cases and checks for mcpl-conform.
