//! `coracle migrate`.

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use coracle::{Migration, MigrationProgress};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

pub fn run(migration: &Migration) -> ExitCode {
    let bar = ProgressBar::new(0);
    let outcome = migrate(migration, &bar);
    bar.finish_and_clear();
    // A closed output does not undo a move.
    match outcome {
        Ok(summary) => drop(writeln!(std::io::stdout(), "{summary}")),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "coracle: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn migrate(migration: &Migration, bar: &ProgressBar) -> Result<String, Box<dyn Error>> {
    bar.set_style(ProgressStyle::with_template("{msg:9} {wide_bar} {pos}/{len}")?);
    let last_line = Mutex::new(None);
    let show = |MigrationProgress { step, done, total, .. }| {
        bar.set_message(step);
        bar.set_length(total);
        bar.set_position(done);
        // Where there is no terminal, a line for each tenth of a step stands in for the bar.
        let line = Some((step, done * 10 / total.max(1)));
        if bar.is_hidden() && std::mem::replace(&mut *last_line.lock(), line) != line {
            let _ = writeln!(std::io::stderr(), "{step} {done}/{total}");
        }
    };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    Ok(runtime.block_on(migration.run(&show))?.to_string())
}
