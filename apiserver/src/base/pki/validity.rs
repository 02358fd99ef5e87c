//! When a certificate is valid, in Unix seconds.

use jiff::Timestamp;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::error::ErrorStack;
use openssl::x509::X509Ref;

pub(crate) const DAY: i64 = 24 * 60 * 60;
/// The last second of 9999, which is RFC 5280's way to say "does not expire".
pub(super) const NEVER: i64 = 253_402_300_799;

/// Both ends are included.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Validity {
    pub(crate) first: i64,
    pub(crate) last: i64,
}

impl Validity {
    pub(crate) fn of(certificate: &X509Ref) -> Result<Self, ErrorStack> {
        Ok(Validity { first: unix_seconds(certificate.not_before())?, last: unix_seconds(certificate.not_after())? })
    }

    pub(crate) fn problem(self, now: i64) -> Option<&'static str> {
        if now > self.last { Some("has expired") } else { (now < self.first).then_some("is not valid yet") }
    }
}

fn unix_seconds(time: &Asn1TimeRef) -> Result<i64, ErrorStack> {
    let since = Asn1Time::from_unix(0)?.diff(time)?;
    Ok(i64::from(since.days) * DAY + i64::from(since.secs))
}

pub(super) fn asn1_time(seconds: i64) -> Result<Asn1Time, ErrorStack> {
    // `Timestamp` ends a day before the certificates' calendar does.
    let text = Timestamp::from_second(seconds).map(|time| time.strftime("%Y%m%d%H%M%SZ").to_string());
    Asn1Time::from_str_x509(text.as_deref().unwrap_or("99991231235959Z"))
}
