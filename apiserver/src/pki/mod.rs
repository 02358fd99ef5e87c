//! The keys under `pki/` in the data directory, made at the first start.
//!
//! Only what cannot be replaced is kept there. The serving and administrator certificates are issued anew at each
//! start, so they always name the present addresses.

mod certificate;

use std::path::Path;

use openssl::pkey::{PKey, Private};
use openssl::x509::X509;

pub(crate) use certificate::Identity;

use crate::StartError;
use crate::data_dir::{self, Durability};

/// Loads the certificate authority, making whatever a first start, or an interrupted one, has not made yet.
pub(crate) fn load(directory: &Path) -> Result<Identity, StartError> {
    let authority = load_authority(directory, "ca")?;
    load_key(&directory.join("sa.key"))?;
    Ok(authority)
}

/// The authority in `NAME.crt` and `NAME.key`, which are made if they are missing.
pub(crate) fn load_authority(directory: &Path, name: &str) -> Result<Identity, StartError> {
    data_dir::create(directory)?;
    let (key_path, certificate_path) = (directory.join(format!("{name}.key")), directory.join(format!("{name}.crt")));
    let broken = |path: &Path, problem| StartError::Pki { path: path.to_owned(), problem };

    let authority = match data_dir::read(&certificate_path)? {
        None => {
            let authority = Identity::authority(&format!("coracle-{name}"), load_key(&key_path)?)?;
            data_dir::write(&certificate_path, &authority.certificate.to_pem()?, Durability::Synced)?;
            authority
        }
        Some(_) if !key_path.exists() => return Err(broken(&key_path, "is missing")),
        Some(pem) => {
            let certificate =
                X509::from_pem(&pem).map_err(|_| broken(&certificate_path, "is not a PEM certificate"))?;
            let key = load_key(&key_path)?;
            if !certificate.public_key()?.public_eq(&key) {
                return Err(broken(&key_path, "is not the key of the certificate beside it"));
            }
            Identity { certificate, key }
        }
    };
    Ok(authority)
}

fn load_key(path: &Path) -> Result<PKey<Private>, StartError> {
    let Some(pem) = data_dir::read(path)? else {
        let key = certificate::new_key()?;
        data_dir::write(path, &key.private_key_to_pem_pkcs8()?, Durability::Synced)?;
        return Ok(key);
    };
    // With a passphrase given, OpenSSL refuses an encrypted key instead of asking the terminal for one.
    PKey::private_key_from_pem_passphrase(&pem, b"")
        .map_err(|_| StartError::Pki { path: path.to_owned(), problem: "is not an unencrypted PEM private key" })
}
