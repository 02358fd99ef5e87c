//! Starts a server inside this process, runs an operator on it, and shows the operator at work.

mod operator;

use std::error::Error;
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use kube::api::PostParams;
use kube::runtime::wait::await_condition;
use serde_json::json;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[tokio::main]
async fn main() -> Outcome<()> {
    let server = coracle::Server::start(coracle::Config::temporary()).await?;
    let client = server.client().await?;
    tokio::spawn(operator::run(client.clone()));

    let maps = Api::default_namespaced(client);
    say(&maps, "hello").await?;
    until_echo(&maps, Some("HELLO")).await?;
    println!("the operator at {} answered HELLO", server.address());
    Ok(())
}

async fn say(maps: &Api<ConfigMap>, text: &str) -> Outcome<()> {
    let map = json!({"metadata": {"name": "greeting", "labels": {operator::LABEL: ""}}, "data": {"text": text}});
    maps.create(&PostParams::default(), &serde_json::from_value(map)?).await?;
    Ok(())
}

/// Waits until the operator's copy has this text, or is gone.
async fn until_echo(maps: &Api<ConfigMap>, text: Option<&str>) -> Outcome<()> {
    let fits = |copy: Option<&ConfigMap>| copy.and_then(|copy| Some(copy.data.as_ref()?.get("text")?.as_str())) == text;
    tokio::time::timeout(Duration::from_secs(30), await_condition(maps.clone(), "greeting-loud", fits)).await??;
    Ok(())
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;

    use super::*;

    #[tokio::test]
    async fn the_copy_shouts_and_goes_with_its_source() -> Outcome<()> {
        let server = coracle::Server::start(coracle::Config::temporary()).await?;
        let client = server.client().await?;
        tokio::spawn(operator::run(client.clone()));

        let maps = Api::default_namespaced(client);
        say(&maps, "quiet, please").await?;
        until_echo(&maps, Some("QUIET, PLEASE")).await?;
        let (source, copy) = (maps.get("greeting").await?, maps.get("greeting-loud").await?);
        assert_eq!(copy.owner_references().first().map(|owner| owner.uid.clone()), source.uid());
        maps.delete("greeting", &Default::default()).await?;
        until_echo(&maps, None).await
    }
}
