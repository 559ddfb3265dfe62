//! The `countersign` command.

mod backup;
mod commands;
mod demo;
mod installation;
mod logging;
mod postgres;
mod serve;

use std::process::ExitCode;

use clap::Parser;

/// It gives the memory of a large mail or a password hash back to the system, which glibc's allocator often keeps.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    // With any delay, the copies that a large mail passes through would all count towards the peak.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    match commands::Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("countersign: {error}");
            ExitCode::FAILURE
        }
    }
}
