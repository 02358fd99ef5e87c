//! The formats that Kubernetes checks. Any other format is accepted and means nothing.

use std::net::{IpAddr, Ipv4Addr};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::rules::{names, url};

type Rule = fn(&str) -> bool;

/// Dashes in a format's name do not count.
fn rule(format: &str) -> Option<Rule> {
    Some(match format.replace('-', "").as_str() {
        "bsonobjectid" => |text| is_hex(text, 24),
        "uri" => |text| url::split_request(text).is_ok(),
        "email" => is_email,
        "hostname" => is_hostname,
        "ipv4" => |text| text.contains('.') && lenient_ip(text).is_some(),
        "ipv6" => |text| text.contains(':') && lenient_ip(text).is_some(),
        "cidr" => is_cidr,
        "mac" => is_mac,
        "uuid" => |text| is_uuid(text, None),
        "uuid3" => |text| is_uuid(text, Some(b'3')),
        "uuid4" => |text| is_uuid(text, Some(b'4')),
        "uuid5" => |text| is_uuid(text, Some(b'5')),
        "isbn" => |text| is_isbn(text, 10) || is_isbn(text, 13),
        "isbn10" => |text| is_isbn(text, 10),
        "isbn13" => |text| is_isbn(text, 13),
        "creditcard" => is_card_number,
        "ssn" => |text| text.split(['-', ' ']).map(|part| digits(part).map(|all| all.len())).eq([3, 2, 4].map(Some)),
        "hexcolor" => |text| [3, 6].iter().any(|&length| is_hex(text.strip_prefix('#').unwrap_or(text), length)),
        "rgbcolor" => is_rgb,
        "byte" => |text| {
            !text.is_empty() && BASE64_STANDARD.decode(text.replace(|c: char| c.is_ascii_alphanumeric(), "A")).is_ok()
        },
        "password" => |_| true,
        "date" => is_date,
        "datetime" => is_date_time,
        "duration" => is_duration,
        "k8sshortname" => |text| names::dns_label(text).is_empty(),
        "k8slongname" => |text| names::dns_subdomain(text).is_empty(),
        _ => return None,
    })
}

/// Whether the format means anything for a value of this type.
pub(crate) fn is_checked(json_type: &str, format: &str) -> bool {
    match json_type {
        _ if format.is_empty() => false,
        "" | "string" => rule(format).is_some(),
        "integer" => ["int32", "int64"].contains(&format),
        "number" => ["float", "double"].contains(&format),
        _ => false,
    }
}

pub(crate) fn matches(format: &str, text: &str) -> bool {
    format.is_empty() || rule(format).is_none_or(|rule| rule(text))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn digits(text: &str) -> Option<Vec<u32>> {
    text.chars().map(|c| c.to_digit(10)).collect()
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn is_email(text: &str) -> bool {
    let text =
        text.trim().strip_suffix(')').and_then(|rest| rest.split_once('(')).map_or(text, |(before, _comment)| before);
    let address = text.trim().strip_suffix('>').and_then(|rest| Some(rest.rsplit_once('<')?.1)).unwrap_or(text.trim());
    let atoms = |part: &str| {
        part.split('.')
            .all(|atom| !atom.is_empty() && !atom.contains(|c: char| c <= ' ' || "()<>[]:;@\\,\"".contains(c)))
    };
    let quoted = |part: &str| part.len() > 2 && part.starts_with('"') && part.ends_with('"');
    let literal = |part: &str| {
        part.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).is_some_and(|ip| ip.parse::<IpAddr>().is_ok())
    };
    address
        .rsplit_once('@')
        .is_some_and(|(local, domain)| (atoms(local) || quoted(local)) && (atoms(domain) || literal(domain)))
}

/// Symbols count as letters, and a name without dots may have a dash only as its second character.
fn is_hostname(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "$+<=>^`|~".contains(c);
    let is_label = |label: &str, may_dash: &dyn Fn(usize) -> bool| {
        label.len() <= 63
            && label.starts_with(is_plain)
            && label.chars().enumerate().all(|(at, c)| is_plain(c) || (c == '-' && may_dash(at)))
    };
    let Some((labels, last)) = text.rsplit_once('.') else { return is_label(text, &|at| at == 1) };
    text.len() <= 255
        && labels.split('.').all(|label| is_label(label, &|_| true) && !label.ends_with('-'))
        && (2..=63).contains(&last.len())
        && last.chars().all(char::is_alphabetic)
}

/// Leading zeros are allowed in IPv4, and are decimal.
fn lenient_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octets: Vec<u8> = text.split('.').map(|octet| number(octet)?.try_into().ok()).collect::<Option<_>>()?;
        Some(Ipv4Addr::from(<[u8; 4]>::try_from(octets).ok()?).into())
    })
}

fn is_cidr(text: &str) -> bool {
    let parts = text.split_once('/').and_then(|(address, bits)| lenient_ip(address).zip(number(bits)));
    parts.is_some_and(|(address, bits)| bits <= if address.is_ipv4() { 32 } else { 128 })
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        text.split(separator).all(|group| is_hex(group, width))
            && [12, 16, 40].contains(&(text.split(separator).count() * width))
    })
}

fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let mut rest = text;
    for (index, length) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        rest = rest.strip_prefix('-').filter(|_| index > 0).unwrap_or(rest);
        let Some((group, after)) = rest.split_at_checked(length).filter(|(group, _)| is_hex(group, length)) else {
            return false;
        };
        let first = group.as_bytes()[0].to_ascii_lowercase();
        match (index, version) {
            (2, Some(version)) if first != version => return false,
            (3, Some(b'4' | b'5')) if !b"89ab".contains(&first) => return false,
            _ => rest = after,
        }
    }
    rest.is_empty()
}

fn is_isbn(text: &str, length: usize) -> bool {
    let plain = text.replace(['-', ' '], "");
    let (body, ten) =
        plain.strip_suffix('X').filter(|_| length == 10).map_or((plain.as_str(), None), |body| (body, Some(10)));
    let Some(mut values) = digits(body) else { return false };
    values.extend(ten);
    let weighted =
        |weight: fn(u32) -> u32| (1..).zip(&values).map(|(position, value)| weight(position) * value).sum::<u32>();
    values.len() == length
        && if length == 10 {
            weighted(|position| position) % 11 == 0
        } else {
            weighted(|position| 3 - position % 2 * 2) % 10 == 0
        }
}

fn is_card_number(text: &str) -> bool {
    let values: Vec<u32> = text.chars().rev().filter_map(|c| c.to_digit(10)).collect();
    let luhn = values
        .iter()
        .enumerate()
        .map(|(index, value)| if index % 2 == 1 { value * 2 / 10 + value * 2 % 10 } else { *value });
    let prefix = values.iter().rev().take(4).fold(0, |prefix, digit| prefix * 10 + digit);
    let has_issuer = matches!(
        (values.len(), prefix),
        (13 | 16, 4000..=4999)
            | (16, 3500..=3599 | 5100..=5599 | 6011 | 6500..=6599)
            | (15, 1800 | 2131 | 3400..=3499 | 3700..=3799)
            | (14, 3000..=3059 | 3600..=3699 | 3800..=3899)
    );
    has_issuer && luhn.sum::<u32>() % 10 == 0
}

fn is_rgb(text: &str) -> bool {
    let Some(inner) = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')')) else { return false };
    let is_channel =
        |channel: &str| channel.trim().parse::<u8>().is_ok_and(|value| value.to_string() == channel.trim());
    inner.split(',').count() == 3 && inner.split(',').all(is_channel)
}

fn is_date(text: &str) -> bool {
    text.len() == 10 && text.split('-').map(str::len).eq([4, 2, 2]) && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't']) else { return false };
    let Some((clock, zone)) = time.find(['Z', 'z', '+', '-']).map(|at| time.split_at(at)) else { return false };
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let within = |text: &str, limits: &[u32]| {
        text.split(':').count() == limits.len()
            && text
                .split(':')
                .zip(limits)
                .all(|(part, limit)| part.len() == 2 && number(part).is_some_and(|value| value <= *limit))
    };
    is_date(date)
        && within(clock, &[23, 59, 59])
        && digits(fraction).is_some_and(|all| !all.is_empty())
        && (zone.eq_ignore_ascii_case("z") || (!zone.starts_with(['Z', 'z']) && within(&zone[1..], &[99, 99])))
}

/// A Go duration, or any text with a number followed by a unit's name, such as `3 weeks`.
fn is_duration(text: &str) -> bool {
    const SHORT: [&str; 12] = ["ns", "us", "µs", "ms", "s", "m", "h", "hr", "d", "w", "wk", "min"];
    const PREFIXES: [&str; 8] = ["nano", "micro", "milli", "sec", "min", "hour", "day", "week"];
    let is_unit = |after_digit: &str| {
        let unit =
            after_digit.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        SHORT.contains(&unit.as_str()) || PREFIXES.iter().any(|prefix| unit.starts_with(prefix))
    };
    coracle_schema::duration::parse(text).is_ok() || text.split(|c: char| c.is_ascii_digit()).skip(1).any(is_unit)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_format_takes_one_and_refuses_the_other() {
        for (format, good, bad) in [
            ("bsonobjectid", "507f1f77bcf86cd799439011", "507f"),
            ("uri", "https://example.com/a%20b", "example.com"),
            ("email", "A <a@example.com>", "a@"),
            ("hostname", "a-b.example.com", "-a.com"),
            ("ipv4", "010.0.0.1", "::1"),
            ("ipv6", "::1", "1.2.3.4"),
            ("cidr", "10.0.0.1/8", "10.0.0.0/33"),
            ("mac", "00:00:5e:00:53:01", "00:00:5e"),
            ("uuid4", "57B73598-8764-4ad0-a76a-679bb6640eb1", "57b73598-8764-3ad0-a76a-679bb6640eb1"),
            ("isbn", "978-0321751041", "0321751044"),
            ("isbn10", "080442957X", "978-0321751041"),
            ("creditcard", "4111-1111-1111-1111", "4111-1111-1111-1112"),
            ("ssn", "111-11-1111", "111-111-111"),
            ("hexcolor", "#fA0", "#ffff"),
            ("rgbcolor", "rgb(0, 10,255)", "rgb(0,0,256)"),
            ("byte", "YR==", "YQ"),
            ("date", "2024-02-29", "2023-02-29"),
            ("date-time", "2024-01-01T10:00:00.5+01:00", "2024-01-01T10:00:00"),
            ("duration", "3 weeks", "3"),
            ("uri", "a:b", "http://a:b"),
            ("email", "a@[192.0.2.1] (A)", "a@[b]"),
            ("hostname", "a-b", "ab-c"),
            ("creditcard", "378282246310005", "1111111111111117"),
        ] {
            assert!(super::matches(format, good), "{format} {good}");
            assert!(!super::matches(format, bad), "{format} {bad}");
        }
    }
}
