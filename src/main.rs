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
    match commands::Cli::parse().run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("countersign: {error}");
            ExitCode::FAILURE
        }
    }
}
