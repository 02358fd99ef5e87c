//! A serving certificate in files that flags name.

use std::net::IpAddr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{Ssl, SslContext, SslMethod, SslRef};
use openssl::x509::X509;

use super::SniCertKey;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::pki::{Validity, signed};

pub(super) struct Given {
    /// The server's certificate, and then its issuers. Never empty.
    pub(super) chain: Vec<X509>,
    /// What clients are told to trust: the last of the chain, or its issuer if that is known.
    pub(super) anchor: X509,
    key: PKey<Private>,
    pub(super) validity: Validity,
    addresses: Vec<IpAddr>,
    /// Its DNS names, and its common name unless that is an address.
    pub(super) host_names: Vec<String>,
}

impl Given {
    pub(super) fn install(&self, connection: &mut SslRef) -> Result<(), ErrorStack> {
        connection.set_certificate(&self.chain[0])?;
        connection.set_private_key(&self.key)?;
        self.chain[1..].iter().try_for_each(|issuer| connection.add_chain_cert(issuer.clone()))
    }

    pub(super) fn names(&self, address: IpAddr) -> bool {
        self.addresses.contains(&address)
    }
}

/// A file's inode, size and time of change, which differ once it has been written or swapped.
type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    std::fs::metadata(path).ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

pub(super) struct Source {
    /// Those that name the certificate and the key.
    flags: [&'static str; 2],
    certificate: PathBuf,
    key: PathBuf,
    client_ca: Option<PathBuf>,
    /// Of both files, if the last reading succeeded.
    stamps: Option<[Stamp; 2]>,
}

impl Source {
    pub(super) fn of(config: &super::Settings<'_>) -> Option<Self> {
        let (certificate, key) = (config.tls.cert_file.clone()?, config.tls.private_key_file.clone()?);
        let (flags, client_ca) = (["tls-cert-file", "tls-private-key-file"], config.client_ca_file.map(Path::to_owned));
        Some(Source { flags, certificate, key, client_ca, stamps: None })
    }

    pub(super) fn of_named(files: &SniCertKey) -> Self {
        let (certificate, key) = (files.cert_file.clone(), files.key_file.clone());
        Source { flags: ["tls-sni-cert-key"; 2], certificate, key, client_ca: None, stamps: None }
    }

    /// kubeadm's file has no chain, and its issuer is the clients' authority. Trusting that outlasts a renewal.
    fn issuer_of(&self, certificate: &X509) -> Option<X509> {
        let file = ConfigFile::read("client-ca-file", self.client_ca.as_ref()?).ok()?;
        X509::stack_from_pem(file.text().as_bytes()).ok()?.into_iter().find(|issuer| signed(issuer, certificate))
    }

    fn present_stamps(&self) -> [Stamp; 2] {
        [stamp(&self.certificate), stamp(&self.key)]
    }

    pub(super) fn has_changed(&self) -> bool {
        self.stamps != Some(self.present_stamps())
    }

    pub(super) fn read(&mut self) -> Result<Given, StartError> {
        let stamps = self.present_stamps();
        self.stamps = None;
        let file = ConfigFile::read(self.flags[0], &self.certificate)?;
        let chain = X509::stack_from_pem(file.text().as_bytes());
        let chain = chain.map_err(|_| file.problem("it has a damaged PEM certificate"))?;
        let certificate = chain.first().ok_or_else(|| file.problem("it holds no PEM certificate"))?;
        let (public, validity) = (certificate.public_key().ok())
            .zip(Validity::of(certificate).ok())
            .ok_or_else(|| file.problem("its first certificate is damaged"))?;

        let key_file = ConfigFile::read(self.flags[1], &self.key)?;
        let key = PKey::private_key_from_pem_passphrase(key_file.text().as_bytes(), b"");
        let key = key.map_err(|_| key_file.problem("it holds no unencrypted PEM private key"))?;
        if !public.public_eq(&key) {
            return Err(
                key_file.problem(format_args!("it is not the key of the first certificate in {:?}", self.certificate))
            );
        }

        let address = |bytes: &[u8]| {
            <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from))
        };
        let names: Vec<_> = certificate.subject_alt_names().into_iter().flatten().collect();
        let addresses = names.iter().filter_map(|name| address(name.ipaddress()?).ok()).collect();
        let common_names = certificate.subject_name().entries_by_nid(Nid::COMMONNAME);
        let common_names = common_names.filter_map(|name| str::from_utf8(name.data().as_slice()).ok());
        let host_names = names.iter().filter_map(|name| name.dnsname()).chain(common_names);
        let host_names = host_names.filter(|name| name.parse::<IpAddr>().is_err()).map(str::to_owned).collect();
        let top = chain.last().unwrap_or(certificate);
        let anchor = self.issuer_of(top).unwrap_or_else(|| top.clone());
        let given = Given { chain, anchor, key, validity, addresses, host_names };
        // A key that is too weak for OpenSSL would otherwise fail every handshake.
        let mut rehearsal = Ssl::new(&SslContext::builder(SslMethod::tls_server())?.build())?;
        given.install(&mut rehearsal).map_err(|error| {
            let reason = error.errors().first().and_then(|error| error.reason());
            file.problem(format_args!("OpenSSL refuses it: {}", reason.unwrap_or("no reason given")))
        })?;
        self.stamps = Some(stamps);
        Ok(given)
    }
}
