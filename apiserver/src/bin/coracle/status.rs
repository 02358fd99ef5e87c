//! `coracle status`.

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;

use coracle::Diagnosis;

use crate::flags::{Output, Status};

/// Tells "nothing could be learnt" from "something is wrong", which is 1.
const NO_DIAGNOSIS: u8 = 2;

pub fn run(flags: Status) -> ExitCode {
    report(flags).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "coracle: {error}");
        ExitCode::from(NO_DIAGNOSIS)
    })
}

fn report(flags: Status) -> Result<ExitCode, Box<dyn Error>> {
    let (output, options) = (flags.output, flags.into_options()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let diagnosis = runtime.block_on(Diagnosis::fetch(&options));
    // Dropping the runtime would wait for a name lookup that hangs.
    runtime.shutdown_background();
    let diagnosis = diagnosis?;
    let text = if output == Output::Json { diagnosis.to_json() } else { diagnosis.to_string() };
    crate::streams::print(text + "\n")?;
    Ok(if diagnosis.is_healthy() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
