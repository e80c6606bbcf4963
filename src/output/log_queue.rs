//! Writes the log on a thread of its own, so that a reader who stalls holds up nothing else.

use std::{
    io::{self, Write},
    mem,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

/// This many bytes may wait for the reader. Later lines are dropped and counted.
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct LogQueue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<u8>,
    is_writing: bool,
    dropped: u64,
}

impl LogQueue {
    /// `tell_of_loss` gets the number of lines that were dropped, once the reader is back.
    pub(super) fn start(
        mut out: impl Write + Send + 'static,
        tell_of_loss: impl Fn(u64) + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let queue = Arc::new(Self::default());
        let (own, mut told) = (queue.clone(), 0);
        thread::Builder::new().name("log".into()).spawn(move || {
            loop {
                let (lines, dropped) = own.take();
                if dropped > told {
                    tell_of_loss(dropped - mem::replace(&mut told, dropped));
                }
                // Lines are written one by one, as only a short write to a pipe is atomic.
                for line in lines.split_inclusive(|byte| *byte == b'\n') {
                    out.write_all(line).ok();
                }
            }
        })?;
        Ok(queue)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> (Vec<u8>, u64) {
        let mut state = self.lock();
        state.is_writing = false;
        self.changed.notify_all();
        let filled = self.changed.wait_while(state, |state| state.waiting.is_empty());
        let mut state = filled.unwrap_or_else(PoisonError::into_inner);
        state.is_writing = true;
        (mem::take(&mut state.waiting), state.dropped)
    }

    pub(super) fn dropped(&self) -> u64 {
        self.lock().dropped
    }

    /// Waits until all lines are written, or for at most `timeout`.
    pub(super) fn drain(&self, timeout: Duration) {
        let is_busy = |state: &mut State| state.is_writing || !state.waiting.is_empty();
        drop(self.changed.wait_timeout_while(self.lock(), timeout, is_busy));
    }
}

/// Each write is a whole line.
impl Write for &LogQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut state = self.lock();
        if state.waiting.len() < MAX_BYTES {
            state.waiting.extend_from_slice(line);
            self.changed.notify_all();
        } else {
            state.dropped += 1;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        sync::mpsc,
    };

    use super::*;

    #[test]
    fn lines_beyond_the_room_are_dropped_whole_and_owned_up_to() {
        let ((reader, writer), (tell, told)) = (io::pipe().unwrap(), mpsc::channel());
        let queue = LogQueue::start(writer, move |lost| tell.send(lost).unwrap()).unwrap();
        let (line, count) = ("x".repeat(1023) + "\n", 3 * MAX_BYTES as u64 / 1024);
        (0..count).for_each(|_| (&*queue).write_all(line.as_bytes()).unwrap());
        queue.drain(Duration::from_millis(1));
        let dropped = queue.dropped();
        assert!((1..count).contains(&dropped));

        let lines = BufReader::new(reader).lines().take((count - dropped) as usize);
        assert!(lines.map(Result::unwrap).all(|read| read == line.trim_end()));
        queue.drain(Duration::MAX);
        assert_eq!(told.try_iter().sum::<u64>(), dropped);
    }
}
