//! The keys under `pki/` in the data directory, made at the first start.
//!
//! Only what cannot be replaced is kept there. `operations/certificates` has what is issued from it.

mod certificate;
pub(crate) mod pem;
mod validity;
pub(crate) mod verify;

use std::path::Path;

use openssl::pkey::{PKey, Private};
use openssl::x509::X509;

pub(crate) use certificate::{Identity, key_to_pem, signed};
pub(crate) use validity::{DAY, Validity};

use crate::base::StartError;
use crate::base::data_dir::{self, Durability};

/// A client that asks for this name gets the generated certificate, even if the server was given another.
pub(crate) const OWN_NAME: &str = "coracle.internal";

/// Loads the certificate authority, making whatever a first start, or an interrupted one, has not made yet.
pub(crate) fn load(directory: &Path) -> Result<Identity, StartError> {
    let authority = load_authority(directory, "ca")?;
    load_key(&directory.join("sa.key"))?;
    Ok(authority)
}

/// The authority in `NAME.crt` and `NAME.key`, which are made if they are missing.
pub(crate) fn load_authority(directory: &Path, name: &str) -> Result<Identity, StartError> {
    if let Some(authority) = find_authority(directory, name)? {
        return Ok(authority);
    }
    data_dir::create(directory)?;
    let key = load_key(&directory.join(format!("{name}.key")))?;
    let authority = Identity::authority(&format!("coracle-{name}"), key)?;
    data_dir::write(&directory.join(format!("{name}.crt")), &authority.certificate.to_pem()?, Durability::Synced)?;
    Ok(authority)
}

/// Like [`load_authority`], but writes nothing.
pub(crate) fn find_authority(directory: &Path, name: &str) -> Result<Option<Identity>, StartError> {
    let (key_path, certificate_path) = (directory.join(format!("{name}.key")), directory.join(format!("{name}.crt")));
    let broken = |path: &Path, problem| StartError::Pki { path: path.to_owned(), problem };
    let Some(pem) = data_dir::read(&certificate_path)? else { return Ok(None) };
    let key = read_key(&key_path)?.ok_or_else(|| broken(&key_path, "is missing"))?;
    let certificate = X509::from_pem(&pem).map_err(|_| broken(&certificate_path, "is not a PEM certificate"))?;
    if !certificate.public_key()?.public_eq(&key) {
        return Err(broken(&key_path, "is not the key of the certificate beside it"));
    }
    Ok(Some(Identity { certificate, key }))
}

fn load_key(path: &Path) -> Result<PKey<Private>, StartError> {
    if let Some(key) = read_key(path)? {
        return Ok(key);
    }
    let key = certificate::new_key()?;
    data_dir::write(path, &key_to_pem(&key)?, Durability::Synced)?;
    Ok(key)
}

fn read_key(path: &Path) -> Result<Option<PKey<Private>>, StartError> {
    // With a passphrase given, OpenSSL refuses an encrypted key instead of asking the terminal for one.
    let key = data_dir::read(path)?.map(|pem| PKey::private_key_from_pem_passphrase(&pem, b"")).transpose();
    key.map_err(|_| StartError::Pki { path: path.to_owned(), problem: "is not an unencrypted PEM private key" })
}
