//! The `mcpl-conform` command.

fn main() {}
