//! How long a certificate has left.

use jiff::Timestamp;
use openssl::x509::X509Ref;
use serde::Serialize;

use crate::base::pki::{DAY, Validity, pem};
use crate::net::outbound::Connection;

const LONGEST_NOTICE: i64 = 30 * DAY;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Expiry {
    pub(super) name: &'static str,
    pub(super) not_after: String,
    /// `expired`, `expires soon` or `not valid yet`.
    pub(super) problem: Option<&'static str>,
}

fn problem(first: i64, last: i64, now: i64) -> Option<&'static str> {
    // A certificate that is meant to live for a day is not in trouble all its life.
    let notice = LONGEST_NOTICE.min((last - first) / 10);
    match last - now {
        ..0 => Some("expired"),
        _ if now < first => Some("not valid yet"),
        left => (left < notice).then_some("expires soon"),
    }
}

impl Expiry {
    /// The serving certificate is known once the server has been asked something.
    pub(super) fn of_connection(connection: &Connection) -> Vec<Self> {
        // During a rotation the bundle also holds an authority that is on its way out.
        let authorities = pem::readable_certificates(&String::from_utf8_lossy(&connection.bundle)).into_iter();
        let authority = authorities.reduce(|best, next| if next.not_after() > best.not_after() { next } else { best });
        let (serving, client) = (connection.serving_certificate(), connection.client_certificate());
        let all = [("authority", authority), ("serving", serving), ("client", client)];
        all.into_iter().filter_map(|(name, certificate)| Expiry::of(name, certificate.as_ref()?)).collect()
    }

    fn of(name: &'static str, certificate: &X509Ref) -> Option<Self> {
        let Validity { first, last } = Validity::of(certificate).ok()?;
        // The last day of 9999, which means "does not expire", is past the end of `Timestamp`.
        let not_after =
            Timestamp::from_second(last).map_or("9999-12-31T23:59:59Z".into(), coracle_schema::time::format);
        Some(Expiry { name, not_after, problem: problem(first, last, Timestamp::now().as_second()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notice_is_a_month_or_a_tenth_of_the_life() {
        let check = |life: i64, age: i64| problem(0, life * DAY, age * DAY);
        assert_eq!([check(365, 334), check(365, 336), check(365, 366)], [None, Some("expires soon"), Some("expired")]);
        assert_eq!([check(20, 17), check(20, 19), check(20, -1)], [None, Some("expires soon"), Some("not valid yet")]);
    }
}
