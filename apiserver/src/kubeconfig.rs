//! A self-contained kubeconfig for one user.

use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::error::ErrorStack;

use crate::pki::Identity;

pub(crate) fn render(server: SocketAddr, ca_pem: &[u8], user: &Identity) -> Result<String, ErrorStack> {
    let ca = BASE64_STANDARD.encode(ca_pem);
    let certificate = BASE64_STANDARD.encode(user.certificate.to_pem()?);
    let key = BASE64_STANDARD.encode(user.key.private_key_to_pem_pkcs8()?);
    Ok(format!(
        "\
apiVersion: v1
kind: Config
current-context: coracle
clusters:
- name: coracle
  cluster:
    server: https://{server}
    certificate-authority-data: {ca}
users:
- name: coracle-admin
  user:
    client-certificate-data: {certificate}
    client-key-data: {key}
contexts:
- name: coracle
  context:
    cluster: coracle
    user: coracle-admin
"
    ))
}
