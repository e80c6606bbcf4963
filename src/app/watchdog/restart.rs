//! Restores the watchdog from the state file at start-up, and saves it there.

use std::path::PathBuf;

use super::Watchdog;
use crate::{
    app::state::{self, StateError, StateFile},
    core::{coverage::Unannounced, state::Memory},
    model::{text::counted, time::roughly},
    output::finding_log::Line,
};

impl Watchdog {
    pub(in crate::app) fn keep_state_in(&mut self, path: PathBuf) -> Result<(), StateError> {
        let (state_file, memory) = StateFile::open(path)?;
        self.state_file = Some(state_file);
        if let Some(memory) = memory {
            self.resume(memory);
        }
        Ok(())
    }

    fn resume(&mut self, memory: Memory) {
        let (saved_at, now) = (memory.now, self.clock.now());
        let distance = roughly(now.distance(saved_at));
        self.resumption = Some(if saved_at > now {
            tracing::warn!(
                "the state is dated {distance} ahead of the clock, so all its times are moved back by that much. Check the clock if it was right then"
            );
            format!(
                "It resumed at {now} from a state dated {distance} ahead of the clock, so earlier times are moved back by that much, and writes in between were not seen."
            )
        } else {
            format!(
                "It resumed at {now} from a state saved {distance} earlier, and writes in between were not seen."
            )
        });
        self.has_unsaved_state |= saved_at > now;
        // The engine's time cannot run backwards.
        let memory = state::no_later_than(now, memory);
        let (restored, unwanted) = self.driver.restore(memory, &self.coverage.namespaces);
        let view = self.driver.view();
        let diagnoses = view.watched_findings();
        let watched = diagnoses.map(|it| (it.watched_kind().clone(), it.object.namespace.clone()));
        self.unannounced = Unannounced::new(watched, now, view.timing());
        let open = counted(restored.len(), "open finding");
        let dropped = format!(", and without {unwanted} that the config or -n now leaves out");
        tracing::info!(
            "resuming from the state of {saved_at}, with {open}{}",
            if unwanted > 0 { &dropped } else { "" }
        );
        // Open findings are logged again, as the previous process's log will soon be gone.
        for outcome in restored {
            if let Some(Line::Opened(finding)) = self.pass_on(outcome).pop() {
                Line::Reminder(finding).log(self.driver.view().severities(), &self.outputs.show);
            }
        }
    }

    pub(in crate::app) fn save_state_when_due(&mut self) {
        if let Some(state_file) = &mut self.state_file
            && state_file.save_when_due(self.driver.view(), self.has_unsaved_state)
        {
            self.has_unsaved_state = false;
        }
    }

    pub(in crate::app) fn save_state(&mut self) {
        if let Some(state_file) = &mut self.state_file {
            state_file.save_now(self.driver.view());
        }
    }
}
