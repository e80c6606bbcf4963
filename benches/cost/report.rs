//! Prints figures, and remembers whether each met its goal.

use std::process::ExitCode;

#[derive(Clone, Copy)]
pub(crate) enum Goal {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Default)]
pub(crate) struct Report {
    has_missed: bool,
}

impl Report {
    pub(crate) fn figure(&mut self, what: &str, value: f64, goal: Goal) {
        let (is_met, bound) = match goal {
            Goal::AtMost(limit) => (value <= limit, format!("at most {limit}")),
            Goal::AtLeast(limit) => (value >= limit, format!("at least {limit}")),
        };
        self.has_missed |= !is_met;
        line(what, value, &format!("goal: {bound:<16}{}", if is_met { "met" } else { "MISSED" }));
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        if self.has_missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

fn line(what: &str, value: f64, verdict: &str) {
    let decimals = if value < 0.2 {
        3
    } else if value < 10.0 {
        2
    } else {
        0
    };
    println!("  {what:<46}{value:>8.decimals$}   {verdict}");
}

pub(crate) fn median<const N: usize>(mut values: [f64; N]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[N / 2]
}
