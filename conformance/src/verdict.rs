//! How a tool tells its result to a terminal and to its caller.

use std::process::ExitCode;

/// 0 for a run that passed, 1 for one that found a fault, and 2 for one that could not be made.
pub fn exit_code(program: &str, passed: anyhow::Result<bool>) -> ExitCode {
    match passed {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("{program}: {}", printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}

/// Failures quote the server, whose bytes must not steer a terminal or break the XML of a report.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
