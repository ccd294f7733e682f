//! A pass over a source: the pool does the work, and the calling thread does all that may run Python.
//!
//! An Arrow stream may be tied to the thread that made it, as a sqlite3 cursor is, so its batches are
//! pulled there. It may also call back into sketchmix, so the thread that waits for it is not one of the
//! shared pool's.

use crate::runtime::{own_pool, pool};
use crate::wording::exception;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::ArrowError;
use pyo3::prelude::*;
use rayon::ThreadPool;
use sketchmix::{Error, Watcher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};

type Reader = Box<dyn RecordBatchReader + Send>;
type Next = Option<Result<RecordBatch, ArrowError>>;

/// What the work asks of the calling thread.
enum Event {
    Pull(Sender<Next>),
    Progress(u64, Option<u64>),
    Done,
}

/// Tells the calling thread that the work has ended, by a panic too.
struct Ending(Sender<Event>);

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.send(Event::Done);
    }
}

pub struct Driver {
    pool: Arc<ThreadPool>,
    sender: Sender<Event>,
    events: Receiver<Event>,
    stream: Option<Reader>,
}

fn interrupted() -> Next {
    Some(Err(ArrowError::ExternalError(Box::new(Error::Interrupted))))
}

impl Driver {
    /// For rows that need no Python to be read.
    pub fn new() -> PyResult<Self> {
        let (sender, events) = channel();
        Ok(Self { pool: pool(None)?, sender, events, stream: None })
    }

    /// For a stream, with the reader that stands in for it on the pool.
    pub fn relaying(stream: Reader) -> PyResult<(Self, Reader)> {
        let schema = stream.schema();
        let driver = Self { pool: own_pool()?, stream: Some(stream), ..Self::new()? };
        let sender = driver.sender.clone();
        let pull = move || {
            let (reply, next) = channel();
            let _ = sender.send(Event::Pull(reply));
            next.recv().unwrap_or_else(|_| interrupted())
        };
        Ok((driver, Box::new(RecordBatchIterator::new(std::iter::from_fn(pull), schema))))
    }

    /// Call it off the GIL. Between batches it checks for Ctrl-C and calls `progress`.
    pub fn run<R: Send>(
        &mut self,
        progress: Option<&Py<PyAny>>,
        work: impl FnOnce(Watcher) -> Result<R, Error> + Send,
    ) -> PyResult<R> {
        let (mut outcome, mut observed, is_wanted) = (Err(Error::Interrupted), Ok(()), AtomicBool::new(true));
        let ending = Ending(self.sender.clone());
        self.pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                let ending = ending;
                outcome = work(&mut |done, total| {
                    ending.0.send(Event::Progress(done, total)).is_ok() && is_wanted.load(Ordering::Relaxed)
                });
            });
            for event in &self.events {
                match event {
                    Event::Done => break,
                    _ if observed.is_err() => {}
                    Event::Pull(reply) => drop(reply.send(self.stream.as_mut().and_then(Iterator::next))),
                    Event::Progress(done, total) => {
                        observed = Python::attach(|py| {
                            py.check_signals()?;
                            progress.iter().try_for_each(|progress| progress.call1(py, (done, total)).map(drop))
                        });
                        is_wanted.store(observed.is_ok(), Ordering::Relaxed);
                    }
                }
            }
        });
        observed?;
        outcome.map_err(exception)
    }
}
