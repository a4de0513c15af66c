//! Everything that goes to standard error: notes, warnings, errors and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use clap::builder::styling::AnsiColor;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use warpmat_io::Note;

/// A job that ends sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);

static PROGRESS: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn progress() -> MutexGuard<'static, Option<ProgressBar>> {
    PROGRESS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn style(template: &str) -> ProgressStyle {
    let style = ProgressStyle::with_template(template);
    style
        .unwrap_or_else(|_| ProgressStyle::default_spinner())
        .progress_chars("=> ")
}

/// On a terminal, shows a spinner once the job has taken a while.
pub fn start_progress() {
    if !io::stderr().is_terminal() {
        return;
    }
    *progress() = Some(ProgressBar::hidden().with_style(style("{spinner} {msg} ({elapsed})")));
    let _ = std::thread::Builder::new().spawn(|| {
        std::thread::sleep(PATIENCE);
        if let Some(bar) = &*progress() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(Duration::from_millis(100));
        }
    });
}

pub fn show_activity(activity: &'static str) {
    progress().iter().for_each(|bar| bar.set_message(activity));
}

/// Turns the spinner into a bar.
pub fn show_rows_done(done: usize, rows: usize) {
    if let Some(bar) = &*progress() {
        bar.set_length(rows as u64);
        bar.set_position(done as u64);
        bar.set_style(style("[{bar:40}] {pos}/{len} rows, {eta} left"));
    }
}

pub fn stop_progress() {
    progress()
        .take()
        .iter()
        .for_each(ProgressBar::finish_and_clear);
}

/// Writes a line. With standard error closed there is nobody to tell, so failure is ignored.
pub fn say(text: impl Display) {
    let write = || drop(writeln!(anstream::stderr(), "{text}"));
    match &*progress() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

fn say_labelled(label: &str, colour: AnsiColor, text: impl Display) {
    let style = colour.on_default().bold();
    say(format_args!("{style}{label}:{style:#} {text}"));
}

pub fn note(text: impl Display) {
    say_labelled("note", AnsiColor::Cyan, text);
}

pub fn warning(text: impl Display) {
    say_labelled("warning", AnsiColor::Yellow, text);
}

pub fn error(text: impl Display) {
    say_labelled("error", AnsiColor::Red, text);
}

/// Passes on what a reader had to say, and returns what it read.
pub fn noted<T>((value, notes): (T, Vec<Note>)) -> T {
    for said in notes {
        if said.is_warning() {
            warning(said)
        } else {
            note(said)
        }
    }
    value
}
