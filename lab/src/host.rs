//! What an engine is given by its launcher: memory, threads and outside libraries.

use std::sync::Arc;
use std::time::Duration;

use convlab::{Blas, Error, Gemm, MAX_THREADS, Result};

use crate::{Target, text};

/// What only an engine's launcher knows.
#[derive(Clone, Debug)]
pub struct Host {
    /// The build.
    pub target: Target,
    /// The processor's name.
    pub cpu: Option<String>,
    /// The logical cores.
    pub cores: usize,
    /// The browser's name and version.
    pub browser: Option<String>,
    /// Why this is not the best engine that the build has.
    pub fallback: Option<String>,
    /// The bytes that a job may allocate now.
    pub free_memory: fn() -> u64,
    /// Lets time pass on the engine's thread.
    pub sleep: fn(Duration),
    /// Loads the library of an outside GEMM, or says what to do about it.
    pub load_blas: fn(Gemm) -> Result<BlasLibrary>,
}

/// A library that is ready for `lowering` to call.
#[derive(Clone)]
pub struct BlasLibrary {
    /// Its matrix product.
    pub blas: Arc<dyn Blas>,
    /// Its name, its version, and the kernel that it chose for this CPU.
    pub description: String,
}

/// A module's 2 GiB, less room for stacks, messages and the allocator's gaps.
const WASM_FREE_BYTES: u64 = (2048 - 128) << 20;

impl Host {
    /// The host of an engine in a worker.
    pub fn browser(user_agent: &str, cores: usize, fallback: Option<String>) -> Self {
        Self {
            target: Target::Wasm,
            cpu: None,
            cores,
            browser: Some(browser_name(user_agent)),
            fallback,
            free_memory: || WASM_FREE_BYTES,
            // Only a module with threads can sleep.
            sleep: if most_threads() > 1 { std::thread::sleep } else { spin },
            load_blas: no_blas,
        }
    }
}

impl Default for Host {
    /// A native host whose only memory limit is the allocator.
    fn default() -> Self {
        Self {
            target: Target::Native,
            cpu: None,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            browser: None,
            fallback: None,
            free_memory: || u64::MAX,
            sleep: std::thread::sleep,
            load_blas: no_blas,
        }
    }
}

/// The most threads that a job can have on the current rayon pool.
pub fn most_threads() -> usize {
    rayon::current_num_threads().min(MAX_THREADS)
}

/// Refuses work that would not fit, before any of it is allocated.
pub fn check_memory(needed_bytes: u64, free_bytes: u64) -> Result<()> {
    if needed_bytes <= free_bytes {
        return Ok(());
    }
    let [needed, free] = [needed_bytes, free_bytes].map(text::bytes);
    let reason = format!("too large for memory: it needs {needed}, and {free} is free");
    Err(Error::Unsupported(reason))
}

fn no_blas(gemm: Gemm) -> Result<BlasLibrary> {
    Err(Error::Unsupported(format!(
        "{gemm} is a native library, which this build cannot load: run the job natively, or use \
        the GEMM {} or {}",
        Gemm::B3A2C0,
        Gemm::A3B2C0
    )))
}

fn spin(duration: Duration) {
    let start = web_time::Instant::now();
    while start.elapsed() < duration {}
}

fn browser_name(user_agent: &str) -> String {
    // Browsers also name their ancestors, so the most particular product comes first.
    const PRODUCTS: [(&str, &str); 5] = [
        ("Firefox/", "Firefox"),
        ("Edg/", "Edge"),
        ("OPR/", "Opera"),
        ("Chrome/", "Chromium"),
        ("Version/", "Safari"),
    ];
    let named = PRODUCTS.iter().find_map(|(product, name)| {
        let major = user_agent.split_once(product)?.1.split(['.', ' ']).next()?;
        Some(format!("{name} {major}"))
    });
    named.unwrap_or_else(|| user_agent.to_owned())
}

#[cfg(test)]
mod tests {
    use super::browser_name;

    #[test]
    fn browsers_are_told_from_their_ancestors() {
        for (user_agent, name) in [
            (
                "Mozilla/5.0 AppleWebKit/537.36 HeadlessChrome/156.0.0.0 Safari/537.36",
                "Chromium 156",
            ),
            ("Mozilla/5.0 Chrome/150.0.0.0 Safari/537.36 Edg/151.0.0.0", "Edge 151"),
            ("Mozilla/5.0 (X11; rv:147.0) Gecko/20100101 Firefox/147.0", "Firefox 147"),
            ("Mozilla/5.0 AppleWebKit/605.1.15 Version/26.1 Safari/605.1.15", "Safari 26"),
            ("Node.js", "Node.js"),
        ] {
            assert_eq!(browser_name(user_agent), name);
        }
    }
}
