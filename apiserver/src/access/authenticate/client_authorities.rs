//! The authorities whose client certificates count, kept in step with their files.
//!
//! Requests look at the files, at most once a second, so an idle server does not.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_runtime::health::{Health, Severity};
use openssl::error::ErrorStack;
use openssl::x509::X509;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::access::AuthenticationSettings;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::pki::pem;
use crate::base::pki::verify::Authorities;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const FLAGS: [&str; 2] = ["client-ca-file", "requestheader-client-ca-file"];

pub(crate) struct Bundles {
    pub(crate) clients: Bundle,
    /// Of front proxies, which may speak for any user.
    pub(crate) proxies: Option<Bundle>,
}

pub(crate) struct Bundle {
    /// What backends are told.
    pub(crate) pem: String,
    pub(super) authorities: Authorities,
}

impl Bundle {
    fn new(certificates: &[X509]) -> Result<Self, ErrorStack> {
        let (mut distinct, mut pem) = (Vec::new(), String::new());
        for certificate in certificates {
            let text = String::from_utf8_lossy(&certificate.to_pem()?).into_owned();
            if !pem.contains(&text) {
                pem += &text;
                distinct.push(certificate.clone());
            }
        }
        Ok(Bundle { pem, authorities: Authorities::new(distinct) })
    }
}

/// A file's inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

struct AuthorityFile {
    flag: &'static str,
    path: PathBuf,
    stamp: Option<Stamp>,
    /// From the last reading that worked.
    certificates: Vec<X509>,
    problem: Option<String>,
}

impl AuthorityFile {
    fn present_stamp(&self) -> Option<Stamp> {
        std::fs::metadata(&self.path).ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
    }

    fn read(&mut self) -> Result<(), StartError> {
        self.stamp = self.present_stamp();
        self.certificates = pem::certificates(&ConfigFile::read(self.flag, &self.path)?)?;
        Ok(())
    }

    /// Whether it has new certificates.
    fn reload(&mut self) -> bool {
        if self.problem.is_none() && self.present_stamp() == self.stamp {
            return false;
        }
        let problem = self.read().err().map(|error| error.to_string());
        match &problem {
            None => tracing::info!(flag = self.flag, "reloaded a file of authorities"),
            Some(error) if problem != self.problem => tracing::error!(error, "the earlier authorities stay in force"),
            Some(_) => {}
        }
        self.problem = problem;
        self.problem.is_none()
    }
}

struct Sources {
    own: X509,
    shares_own: bool,
    /// In the order of [`FLAGS`].
    files: [Option<AuthorityFile>; 2],
    looked: Instant,
}

impl Sources {
    fn bundles(&self) -> Result<Arc<Bundles>, ErrorStack> {
        let [clients, proxies] = &self.files;
        let given = clients.as_ref().map_or(&[][..], |file| &file.certificates);
        let mut clients = Bundle::new(&[given, std::slice::from_ref(&self.own)].concat())?;
        if !self.shares_own {
            clients.pem = Bundle::new(given)?.pem;
        }
        Ok(Arc::new(Bundles {
            clients,
            proxies: proxies.as_ref().map(|file| Bundle::new(&file.certificates)).transpose()?,
        }))
    }
}

pub(crate) struct ClientAuthorities {
    /// `None` if no flag names a file.
    sources: Option<Arc<Mutex<Sources>>>,
    pub(crate) bundles: watch::Sender<Arc<Bundles>>,
}

impl ClientAuthorities {
    /// The data directory's `own` authority always counts, so that `admin.kubeconfig` works.
    pub(super) fn load(config: &AuthenticationSettings<'_>, own: &X509) -> Result<Self, StartError> {
        let open = |flag, path: &Option<PathBuf>| {
            let Some(path) = path.clone() else { return Ok(None) };
            let mut file = AuthorityFile { flag, path, stamp: None, certificates: Vec::new(), problem: None };
            file.read().map(|()| Some(file))
        };
        let files = [
            open(FLAGS[0], &config.authentication.client_ca_file)?,
            open(FLAGS[1], &config.front_proxy.client_ca_file)?,
        ];
        let sources = Sources { own: own.clone(), shares_own: config.shares_authority, files, looked: Instant::now() };
        let bundles = watch::Sender::new(sources.bundles()?);
        let has_files = sources.files.iter().any(Option::is_some);
        Ok(ClientAuthorities { sources: has_files.then(|| Arc::new(Mutex::new(sources))), bundles })
    }

    pub(super) fn report_to(&self, health: &Health) {
        let Some(sources) = self.sources.clone() else { return };
        health.add("client-authorities", Severity::Degraded, move || {
            sources.lock().files.iter().flatten().find_map(|file| file.problem.clone()).map_or(Ok(()), Err)
        });
    }

    pub(super) fn refresh(&self) {
        let Some(mut sources) = self.sources.as_ref().and_then(|sources| sources.try_lock()) else { return };
        if sources.looked.elapsed() < LOOK_INTERVAL {
            return;
        }
        sources.looked = Instant::now();
        let reloaded = sources.files.each_mut().map(|file| file.as_mut().is_some_and(AuthorityFile::reload));
        if reloaded.contains(&true) {
            match sources.bundles() {
                Ok(bundles) => drop(self.bundles.send_replace(bundles)),
                Err(error) => tracing::error!(%error, "the earlier authorities stay in force"),
            }
        }
    }
}
