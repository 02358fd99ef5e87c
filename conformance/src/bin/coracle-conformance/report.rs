//! Results, for a terminal and as JUnit XML.

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use coracle_conformance::printable;

pub enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

pub struct Outcome {
    pub name: String,
    pub verdict: Verdict,
    pub took: Duration,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, seconds) = (&self.name, self.took.as_secs_f64());
        match &self.verdict {
            Verdict::Passed => write!(f, "pass {name} ({seconds:.2} s)"),
            Verdict::Failed(why) => write!(f, "FAIL {name} ({seconds:.2} s)\n     {}", why.replace('\n', "\n     ")),
            Verdict::Skipped(why) => write!(f, "skip {name}: {why}"),
        }
    }
}

pub struct Report(Vec<Outcome>);

impl Report {
    pub fn new(mut outcomes: Vec<Outcome>) -> Self {
        outcomes.sort_by(|a, b| a.name.cmp(&b.name));
        Self(outcomes)
    }

    pub fn failed(&self) -> usize {
        self.0.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Failed(_))).count()
    }

    fn skipped(&self) -> usize {
        self.0.iter().filter(|outcome| matches!(outcome.verdict, Verdict::Skipped(_))).count()
    }

    pub fn summary(&self) -> String {
        let (failed, skipped) = (self.failed(), self.skipped());
        format!("{} passed, {failed} failed, {skipped} skipped", self.0.len() - failed - skipped)
    }

    pub fn junit(&self) -> String {
        let counts = format!(r#"tests="{}" failures="{}" skipped="{}""#, self.0.len(), self.failed(), self.skipped());
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n\
             <testsuite name=\"coracle-conformance\" {counts}>\n"
        );
        for Outcome { name, verdict, took } in &self.0 {
            let detail = match verdict {
                Verdict::Passed => String::new(),
                Verdict::Failed(why) => {
                    let first_line = escape(why.lines().next().unwrap_or_default());
                    format!(r#"<failure message="{first_line}">{}</failure>"#, escape(why))
                }
                Verdict::Skipped(why) => format!(r#"<skipped message="{}"/>"#, escape(why)),
            };
            let (file, name) = (escape(name.split('/').next().unwrap_or_default()), escape(name));
            let seconds = took.as_secs_f64();
            xml +=
                &format!("<testcase classname=\"{file}\" name=\"{name}\" time=\"{seconds:.3}\">{detail}</testcase>\n");
        }
        xml + "</testsuite>\n</testsuites>\n"
    }
}

/// Prints a line. A reader that went away, as `head` does, must not stop a run before it has cleaned up.
pub fn print(line: &str) {
    if let Err(error) = writeln!(io::stdout(), "{}", printable(line))
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        eprintln!("coracle-conformance: cannot print: {error}");
    }
}

fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
