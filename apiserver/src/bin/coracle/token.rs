//! `coracle token`.

use std::error::Error;
use std::io::{Write, stderr, stdout};

use coracle::{BootstrapTokens, Invitation};

use crate::flags::{Token, TokenAction};

pub fn run(flags: Token) -> Result<(), Box<dyn Error>> {
    let tokens = BootstrapTokens::new(&flags.cluster.kubeconfigs()?)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(act(&tokens, flags.action));
    // Dropping the runtime would wait for a name lookup that hangs.
    runtime.shutdown_background();
    outcome
}

async fn act(tokens: &BootstrapTokens, action: TokenAction) -> Result<(), Box<dyn Error>> {
    match action {
        TokenAction::Create { ttl, description, server } => {
            print(&tokens.create(ttl, &description.unwrap_or_default(), server.as_deref()).await?)?;
        }
        TokenAction::List => {
            let all = tokens.list().await?;
            writeln!(stdout(), "{:6}  {:20}  DESCRIPTION", "ID", "EXPIRES")?;
            for token in all {
                let line = format!("{:6}  {:20}  {}", token.id, or_never(&token.expiration), token.description);
                writeln!(stdout(), "{}", line.trim_end())?;
            }
        }
        TokenAction::Delete { tokens: named } => {
            for token in &named {
                let id = tokens.delete(token).await?;
                writeln!(stdout(), "deleted {id}")?;
            }
        }
    }
    Ok(())
}

fn or_never(expiration: &str) -> &str {
    if expiration.is_empty() { "never" } else { expiration }
}

fn print(Invitation { token, expiration, server, is_loopback, kubeconfig, .. }: &Invitation) -> std::io::Result<()> {
    if *is_loopback {
        writeln!(
            stderr(),
            "coracle: only this machine can reach {server}; serve with --bind-address=0.0.0.0, or give --server"
        )?;
    }
    write!(
        stdout(),
        "\
# Token:   {token}
# Expires: {}
# Save this as FILE on the new node, and run `coracle setup --join FILE` there,
# or start its kubelet with --bootstrap-kubeconfig FILE.
{kubeconfig}",
        or_never(expiration)
    )
}
