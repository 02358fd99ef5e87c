//! From a CertificateSigningRequest to a certificate that authenticates, with kubectl and the stock signer.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Credentials, eventually};
use openssl::base64;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::{X509Name, X509Req};
use serde_json::json;
use tokio::process::Command;

use crate::controllers::create;
use crate::fixture::{PATIENCE, launch, read};

const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";

#[tokio::test]
async fn an_approved_request_is_signed_and_a_denied_one_is_not() -> Result<()> {
    let server = launch(&[]).await?;
    let (client, pki, home) = (server.client()?, server.data_dir().join("pki"), tempfile::tempdir()?);
    let _signer = Command::new("kube-controller-manager")
        .args(["--secure-port=0", "--leader-elect=false", "--controllers=csrsigning"])
        .arg(format!("--kubeconfig={}", server.kubeconfig_path().display()))
        .arg(format!("--cluster-signing-cert-file={}", pki.join("ca.crt").display()))
        .arg(format!("--cluster-signing-key-file={}", pki.join("ca.key").display()))
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .context("kube-controller-manager must be on PATH")?;

    let key = PKey::from_ec_key(EcKey::generate(&*EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?)?)?;
    let (mut subject, mut request) = (X509Name::builder()?, X509Req::builder()?);
    subject.append_entry_by_text("O", "crew")?;
    subject.append_entry_by_text("CN", "ada")?;
    request.set_subject_name(&subject.build())?;
    request.set_pubkey(&key)?;
    request.sign(&key, MessageDigest::sha256())?;
    let pem = base64::encode_block(&request.build().to_pem()?);
    let spec = json!({"request": pem, "signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth"]});
    for verdict in ["deny", "approve"] {
        let created = create(&client, REQUESTS, json!({"metadata": {"name": verdict}, "spec": spec})).await?;
        assert_eq!(created["spec"]["username"], "coracle-admin");
        let mut kubectl = Command::new("kubectl");
        kubectl
            .args(["certificate", verdict, verdict])
            .env("HOME", home.path())
            .env("KUBECONFIG", server.kubeconfig_path());
        let output = kubectl.output().await.context("kubectl must be on PATH")?;
        ensure!(output.status.success(), "{output:?}");
    }

    let certificate = eventually(4 * PATIENCE, async || {
        let signed = read(&client, &format!("{REQUESTS}/approve")).await?;
        Ok(base64::decode_block(signed["status"]["certificate"].as_str().context("it is not signed")?)?)
    });
    let ada = client.with_credentials(Credentials::certificate(certificate.await?, key.private_key_to_pem_pkcs8()?))?;
    let review = create(&ada, "/apis/authentication.k8s.io/v1/selfsubjectreviews", json!({})).await?;
    assert_eq!(review["status"]["userInfo"]["username"], "ada");
    assert_eq!(review["status"]["userInfo"]["groups"], json!(["crew", "system:authenticated"]));

    let denied = read(&client, &format!("{REQUESTS}/deny")).await?["status"].take();
    assert!(denied["conditions"][0]["type"] == "Denied" && denied["certificate"].is_null(), "{denied}");
    Ok(())
}
