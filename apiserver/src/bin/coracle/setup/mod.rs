//! `coracle setup`: configures the server and the stock programs on this machine, and starts them.
//!
//! It makes no keys. The server does at its first start, so an image that was prepared under `--root` shares none.

mod files;
mod invitation;
mod plan;
mod root;
mod services;

use std::error::Error;
use std::io::Write;

use self::invitation::Invitation;
use self::plan::Plan;
use self::root::{PRIVATE, PUBLIC, Root};
use self::services::Services;
use crate::flags::{Choices, Setup};

const CHOICES: &str = "/etc/coracle/setup.json";

pub fn run(flags: Setup) -> Result<(), Box<dyn Error>> {
    let is_live = flags.root.is_none();
    let root = Root(flags.root.unwrap_or_else(|| "/".into()));
    let invitation = flags.join.as_deref().map(Invitation::read).transpose()?;
    let earlier = root.read(CHOICES)?.map(|stored| serde_json::from_slice::<Choices>(&stored)).transpose();
    let earlier = earlier.map_err(|error| format!("cannot use {:?}: {error}", root.path(CHOICES)))?;
    let has_joined = root.path(files::JOINED_AUTHORITY).exists();
    if invitation.is_some() && earlier.is_some() && !has_joined {
        return Err("this machine is set up as a cluster of its own; remove that before it joins another".into());
    }
    let mut choices = flags.choices.or(earlier.unwrap_or_default());
    if !is_live && choices.node_name.is_none() {
        return Err("--root prepares another system, whose host name is not known here; give --node-name".into());
    }
    // Remembered, so that a new host name does not make a second Node.
    choices.node_name = Some(choices.node_name.map_or_else(plan::host_name, Ok)?);
    let mut plan = Plan::new(&choices, has_joined || invitation.is_some())?;
    let services = Services::of(&plan);
    if !plan.joins && choices.stock_components.is_none() {
        refuse_stock_flags(&root)?;
    }
    if is_live {
        services.check_installed()?;
        plan.minor = (!plan.joins).then(|| services::stock_minor(&plan)).transpose()?;
    }

    if let Some(invitation) = invitation {
        root.write(files::BOOTSTRAP, invitation.kubeconfig, PRIVATE)?;
        root.write(files::JOINED_AUTHORITY, invitation.authority, PUBLIC)?;
    }
    root.write(CHOICES, serde_json::to_string_pretty(&choices)? + "\n", PUBLIC)?;
    configure(&root, &plan)?;

    let last_words = match (is_live, plan.joins) {
        (false, _) => format!("On that system, run: systemctl enable --now {}", services.units().join(" ")),
        (true, true) => format!("The node {} is joining.", plan.node_name),
        (true, false) => "export KUBECONFIG=/var/lib/coracle/admin.kubeconfig".to_owned(),
    };
    if is_live {
        services.start()?;
    }
    let _ = writeln!(std::io::stdout(), "{last_words}");
    Ok(())
}

/// A move to the built-in controllers would drop them in silence.
fn refuse_stock_flags(root: &Root) -> Result<(), String> {
    const FILE: &str = "/etc/default/coracle";
    let content = root.read(FILE)?.unwrap_or_default();
    for line in String::from_utf8_lossy(&content).lines() {
        if let Some((name @ ("CONTROLLER_MANAGER_FLAGS" | "SCHEDULER_FLAGS"), flags)) = line.trim().split_once('=')
            && flags.contains('-')
        {
            return Err(format!(
                "{FILE} sets {name}; give --stock-components to keep that program, or move its flags to CORACLE_FLAGS"
            ));
        }
    }
    Ok(())
}

fn configure(root: &Root, plan: &Plan) -> Result<(), String> {
    let has_resolved = root.path(files::UPSTREAM_RESOLVERS).exists();
    root.create_directory(files::DROP_INS)?;
    root.write("/etc/coracle/setup.env", files::environment(plan), PUBLIC)?;
    root.write("/etc/coracle/kubelet.yaml", files::kubelet(plan, has_resolved), PUBLIC)?;
    root.write("/etc/coracle/kube-proxy.yaml", files::proxy(plan), PUBLIC)?;
    match files::bridge(plan) {
        Some(network) => root.write(files::BRIDGE, network, PUBLIC),
        None => root.remove(files::BRIDGE),
    }
}
