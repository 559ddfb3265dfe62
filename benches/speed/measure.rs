use std::time::{Duration, Instant};

use countersign_testkit::Node;

pub fn report(name: &str, value: impl std::fmt::Display) {
    println!("{name:<58} {value}");
}

/// Sorted samples.
pub struct Times(Vec<Duration>);

impl Times {
    pub fn of(mut samples: Vec<Duration>) -> Self {
        samples.sort();
        Self(samples)
    }

    /// Runs `step` once unmeasured, then `count` times.
    pub async fn of_each<T>(count: usize, mut step: impl AsyncFnMut() -> T) -> Self {
        let mut samples = Vec::new();
        for _ in 0..=count {
            let began = Instant::now();
            step().await;
            samples.push(began.elapsed());
        }
        Self::of(samples.split_off(1))
    }

    pub fn milliseconds(&self, percentile: usize) -> f64 {
        self.0[(self.0.len() - 1) * percentile / 100].as_secs_f64() * 1000.0
    }
}

impl std::fmt::Display for Times {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "p50 {:7.2} ms   p99 {:7.2} ms", self.milliseconds(50), self.milliseconds(99))
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// A line of Linux's `/proc/PID/status`, in MB: `VmRSS` is now, and `VmHWM` the peak.
pub fn megabytes(process: u32, line: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split(line).nth(1)?.split_whitespace().nth(1)?.parse::<u64>().ok()? / 1024)
}

pub fn memory(node: &Node, line: &str) -> u64 {
    megabytes(node.process.id().unwrap(), line).unwrap_or(0)
}

pub fn reset_peak(node: &Node) {
    let _ = std::fs::write(format!("/proc/{}/clear_refs", node.process.id().unwrap()), "5");
}
