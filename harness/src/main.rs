//! The `mcpl-conform` command.

fn main() -> std::process::ExitCode {
    mcpl_conform::cli::main()
}
