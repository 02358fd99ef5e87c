//! `coracle repair`.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use coracle_storage::{OpenError, Repair};

const KEYS_SHOWN: usize = 100;

#[derive(Args)]
pub struct Flags {
    /// As for `coracle serve`. The server must be stopped.
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
}

pub fn run(Flags { data_dir }: Flags) -> Result<(), Box<dyn Error>> {
    let lines = match coracle_storage::repair(&data_dir.join("store")) {
        Ok(Some(repair)) => report(&repair),
        Ok(None) => vec!["The store is sound. Nothing was changed.".to_owned()],
        Err(error @ OpenError::Missing { .. }) => {
            return Err(format!("{error}. A server with --etcd-servers has no store of its own").into());
        }
        Err(OpenError::Corrupt { detail, .. }) => {
            let detail = detail.escape_debug();
            return Err(format!("the store is beyond repair: {detail}; use `coracle snapshot restore`").into());
        }
        Err(error) => return Err(error.into()),
    };
    // The work is done, whether or not anyone reads this.
    let _ = writeln!(std::io::stdout(), "{}", lines.join("\n"));
    Ok(())
}

fn report(repair: &Repair) -> Vec<String> {
    let Repair { problem, copy, objects, reached, undone, missing, revision, .. } = repair;
    let mut lines = vec![
        format!("Found:    {}", problem.replace(char::is_control, " ")),
        format!("Kept:     {objects} objects, up to revision {reached}"),
    ];
    let lost = repair.acknowledged.map(|last| (last, last.get().saturating_sub(reached.get())));
    lines.push(match lost {
        None => format!("Lost:     any writes after revision {reached}"),
        Some((_, 0)) => "Lost:     none of the latest writes".to_owned(),
        Some((last, count)) => format!("Lost:     the last {count} writes, up to revision {last}"),
    });
    lines.extend(undone.iter().take(KEYS_SHOWN).map(|key| format!("Undone:   {}", key.escape_debug())));
    if undone.len() > KEYS_SHOWN {
        lines.push(format!("Undone:   writes to {} more objects", undone.len() - KEYS_SHOWN));
    }
    lines.extend(missing.iter().map(|(resource, count)| format!("Missing:  {count} of {}", resource.escape_debug())));
    if repair.has_holes {
        let warning = "files were incomplete, so objects may be missing, out of date, or back after their deletion";
        lines.push(format!("Check:    {warning}"));
    }
    lines.push(format!("Copy:     {copy:?} has the files as they were; delete it when you are content"));
    lines.push(format!("The store is repaired and starts at revision {revision}. Every client will list again."));
    lines
}
