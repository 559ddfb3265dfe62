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

/// It gives the memory of a large mail or a password hash straight back to the system, which glibc's often keeps.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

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
