//! Without a binding, only `system:masters` reaches objects, and only by a credential that the server trusts.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use coracle_conformance::{Client, Credentials, Protocol};
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::X509;
use serde_json::json;

use crate::controllers::create;
use crate::fixture::{SECRETS, await_code, launch};

/// `codes` are the answers for `/version` and for a list of Secrets.
async fn check(admin: &Client, who: &str, credentials: Credentials, codes: [u16; 2]) -> Result<()> {
    for protocol in [Protocol::Http1, Protocol::Http2] {
        let client = admin.with_credentials(credentials.clone())?.with_protocol(protocol);
        for (path, code) in ["/version", SECRETS].into_iter().zip(codes) {
            client.get(path).send().await?.expect(code).with_context(|| format!("{who} over {protocol:?}"))?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn tokens_get_what_their_groups_allow() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(
        &file,
        "boss-token,boss,1,\"staff,system:masters\"\nuser-token,user,2,staff\nodd-token,system:masters,3\n",
    )?;
    let server = launch(&[&format!("--token-auth-file={}", file.path().display())]).await?;
    let admin = server.client()?;
    check(&admin, "anonymous", Credentials::default(), [200, 403]).await?;
    for (token, codes) in [
        ("boss-token", [200, 200]),
        ("user-token", [200, 403]),
        ("odd-token", [200, 403]),
        ("boss-toke", [401, 401]),
        ("boss-token2", [401, 401]),
    ] {
        check(&admin, token, Credentials::token(token), codes).await?;
    }

    let user = admin.with_credentials(Credentials::token("user-token"))?;
    for prefix in ["impersonate", "x-remote"] {
        let claim = user.get(SECRETS).header(&format!("{prefix}-user"), "boss");
        claim.header(&format!("{prefix}-group"), "system:masters").send().await?.expect(403)?;
    }
    assert!(!server.log().contains("boss-toke"), "a token is in the log: {}", server.log());
    Ok(())
}

#[tokio::test]
async fn a_certificate_must_come_from_its_own_ca() -> Result<()> {
    let (server, other) = (launch(&[]).await?, launch(&[]).await?);
    let (admin, own) = (server.client()?, server.kubeconfig()?.credentials);
    check(&admin, "another server's administrator", other.kubeconfig()?.credentials, [401, 401]).await?;
    check(&admin, "a self-signed copy of the administrator", self_signed_copy(&own)?, [401, 401]).await?;
    check(&admin, "the administrator", own, [200, 200]).await
}

/// The same subject and issuer under a key of its own.
fn self_signed_copy(credentials: &Credentials) -> Result<Credentials> {
    let original = X509::from_pem(&credentials.certificate.as_ref().context("no certificate")?.0)?;
    let key = PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?)?)?;
    let mut copy = X509::builder()?;
    copy.set_subject_name(original.subject_name())?;
    copy.set_issuer_name(original.issuer_name())?;
    copy.set_not_before(original.not_before())?;
    copy.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    copy.set_pubkey(&key)?;
    copy.sign(&key, MessageDigest::sha256())?;
    Ok(Credentials::certificate(copy.build().to_pem()?, key.private_key_to_pem_pkcs8()?))
}

#[tokio::test]
async fn files_with_keys_are_private() -> Result<()> {
    let server = launch(&[]).await?;
    let mut secret = vec![server.kubeconfig_path()];
    for entry in fs::read_dir(server.data_dir().join("pki"))? {
        let path = entry?.path();
        if fs::read_to_string(&path)?.contains("PRIVATE KEY") {
            secret.push(path);
        }
    }
    assert!(secret.len() > 1, "pki holds no key");
    for path in secret {
        assert_eq!(fs::metadata(&path)?.permissions().mode() & 0o777, 0o600, "{}", path.display());
    }
    Ok(())
}

#[tokio::test]
async fn health_paths_do_not_tell_strangers_what_is_installed() -> Result<()> {
    let server = launch(&[]).await?;
    let admin = server.client()?;
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"plural": "plans", "kind": "Plan"});
    let spec = json!({"group": "hidden.example.com", "scope": "Cluster", "names": names, "versions": [version]});
    let definition = json!({"metadata": {"name": "plans.hidden.example.com"}, "spec": spec});
    create(&admin, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition).await?;
    let spec = json!({
        "group": "hidden.example.org", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "service": {"namespace": "default", "name": "missing"},
    });
    let service = json!({"metadata": {"name": "v1.hidden.example.org"}, "spec": spec});
    create(&admin, "/apis/apiregistration.k8s.io/v1/apiservices", service).await?;
    await_code(&admin, "/readyz/informer/garbage-collector/plans.hidden.example.com", 200).await?;
    await_code(&admin, "/readyz/aggregated/v1.hidden.example.org", 500).await?;

    let stranger = admin.anonymous()?;
    let report = async |client: &Client, path: &str| anyhow::Ok(client.get(path).send().await?.text().into_owned());
    for path in ["/readyz?verbose", "/healthz?verbose"] {
        let (full, folded) = (report(&admin, path).await?, report(&stranger, path).await?);
        assert!(
            full.contains("plans.hidden.example.com ok") && full.contains("v1.hidden.example.org failed"),
            "{full}"
        );
        assert!(!folded.contains("hidden") && folded.contains("[-]aggregated failed"), "{folded}");
    }
    // Nor does excluding a name show whether it is there.
    let right = report(&stranger, "/readyz?verbose&exclude=aggregated/v1.hidden.example.org").await?;
    let wrong = report(&stranger, "/readyz?verbose&exclude=aggregated/v1.absent.example.org").await?;
    assert_eq!(right.replace("hidden", "absent"), wrong);
    Ok(())
}
