//! `cargo bench` runs every short section. `cargo bench -- NAME…` runs some, and `long` only runs by name.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

mod client;
mod cycles;
mod effects;
mod fairness;
mod growth;
mod interfaces;
mod measure;
mod peer;
mod rig;

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// The load runs on the main thread and the relays on the worker, so that a relay never waits for a client.
#[tokio::main(worker_threads = 1)]
async fn main() {
    let names: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let wants = |name: &str| {
        let is_wanted = names.iter().any(|named| named == name) || (names.is_empty() && name != "long");
        is_wanted.then(|| println!("\n## {name}")).is_some()
    };
    macro_rules! sections {
        ($($name:literal => $section:expr),* $(,)?) => { $(if wants($name) { $section.await })* };
    }
    sections! {
        "cycles" => cycles::whole(),
        "latency" => cycles::latency(),
        "costs" => cycles::costs(),
        "slow-relay" => cycles::slow_relay(),
        "fairness" => fairness::tenants(),
        "overload" => fairness::overload(),
        "routes" => interfaces::routes(),
        "large" => interfaces::large_mail(),
        "polls" => interfaces::long_polls(),
        "effects" => effects::all(),
        "long" => growth::to_a_million(),
    }
}
