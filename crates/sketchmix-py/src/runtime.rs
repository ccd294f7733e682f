//! Running the facade's work: off the GIL, on a pool that survives forks, and interruptibly.

use crate::wording::exception;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sketchmix::Error;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// The pool and the process that started its threads. A forked child has none of them.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// The pool, rebuilt if this is a new process or `threads` asks for another size.
pub fn pool(threads: Option<usize>) -> PyResult<Arc<ThreadPool>> {
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    match slot.take() {
        Some((owner, pool)) if owner != std::process::id() => std::mem::forget(pool),
        Some((owner, pool)) if threads.is_none_or(|threads| threads == pool.current_num_threads()) => {
            return Ok(Arc::clone(&slot.insert((owner, pool)).1));
        }
        _ => {}
    }
    Ok(Arc::clone(&slot.insert((std::process::id(), new_pool(threads.unwrap_or(0))?)).1))
}

fn new_pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    let built = ThreadPoolBuilder::new().num_threads(threads).build();
    Ok(Arc::new(built.map_err(|error| PyRuntimeError::new_err(error.to_string()))?))
}

/// A pool of the same size that no other call uses.
pub fn own_pool() -> PyResult<Arc<ThreadPool>> {
    new_pool(pool(None)?.current_num_threads())
}

/// Use this many threads from now on, or all cores for 0. Results do not depend on it.
#[pyfunction]
pub fn set_threads(threads: u16) -> PyResult<()> {
    pool(Some(threads.into())).map(drop)
}

/// Runs short work.
pub fn run<R: Send>(py: Python, work: impl FnOnce() -> Result<R, Error> + Send) -> PyResult<R> {
    let pool = pool(None)?;
    py.detach(|| pool.install(work)).map_err(exception)
}

/// Runs work that has no batches to stop between. On Ctrl-C it is left to finish unobserved.
pub fn run_detached<R: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<R, Error> + Send + 'static,
) -> PyResult<R> {
    let (sender, receiver) = channel();
    // Rayon would abort the process if a spawned job panicked.
    pool(None)?.spawn(move || drop(sender.send(std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)))));
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_CHECKS) {
                Ok(outcome) => {
                    return outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(exception);
                }
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(error) => return Err(PyRuntimeError::new_err(error.to_string())),
            }
        }
    })
}
