//! Reads the output of `coracle token create`. Errors never quote it: it holds a token.

use std::io::Read;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::x509::X509;

const MAX_BYTES: u64 = 1 << 20;

pub struct Invitation {
    pub kubeconfig: Vec<u8>,
    /// The cluster's own authority, as PEM. Any further one only signs the serving certificate, and its other
    /// customers must not get into the kubelet.
    pub authority: Vec<u8>,
}

impl Invitation {
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut kubeconfig = Vec::new();
        let read = crate::streams::open(path)?.take(MAX_BYTES).read_to_end(&mut kubeconfig);
        read.map_err(|error| format!("cannot read {path:?}: {error}"))?;
        let authority = authority_in(&kubeconfig);
        let authority =
            authority.ok_or_else(|| format!("{path:?} is not the whole output of `coracle token create`"))?;
        Ok(Invitation { kubeconfig, authority })
    }
}

fn authority_in(kubeconfig: &[u8]) -> Option<Vec<u8>> {
    let document = coracle_schema::json::read(&coracle_schema::yaml::to_json(kubeconfig).ok()?.json).ok()?;
    let text = |pointer| document.pointer(pointer)?.as_str();
    text("/users/0/user/token").and(text("/clusters/0/cluster/server")).and(text("/contexts/0/context/user"))?;
    let bundle = BASE64_STANDARD.decode(text("/clusters/0/cluster/certificate-authority-data")?).ok()?;
    X509::from_pem(&bundle).and_then(|authority| authority.to_pem()).ok()
}
