//! `--audit-log-format=legacy`: the time, and then a few fields as Go quotes them.

use std::fmt::Write;

use coracle_schema::Value;

use crate::base::values::{items, text};

/// In printable ASCII, so that no client's text can act on a terminal.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        ' '..='~' => character.to_string(),
        ..='\u{ffff}' => format!("\\u{:04x}", u32::from(character)),
        _ => format!("\\U{:08x}", u32::from(character)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub(super) fn line(event: &Value) -> String {
    let groups = |user: &Value| items(&user["groups"]).map(|group| quoted(text(group))).collect::<Vec<_>>().join(",");
    let (user, other) = (&event["user"], &event["impersonatedUser"]);
    let code = event["responseStatus"]["code"].as_i64().map(|code| code.to_string()).unwrap_or_default();
    let fields = [
        ("id", text(&event["auditID"]), ""),
        ("stage", text(&event["stage"]), ""),
        ("ip", text(&event["sourceIPs"][0]), "<unknown>"),
        ("method", text(&event["verb"]), ""),
        ("user", text(&user["username"]), "<none>"),
        ("groups", &groups(user), "<none>"),
        ("as", text(&other["username"]), "<self>"),
        ("asgroups", &groups(other), "<lookup>"),
        ("user-agent", text(&event["userAgent"]), ""),
        ("namespace", text(&event["objectRef"]["namespace"]), "<none>"),
        ("uri", text(&event["requestURI"]), ""),
        ("response", &code, "<deferred>"),
    ];
    let mut line = format!("{} AUDIT:", text(&event["requestReceivedTimestamp"]));
    for (name, value, in_its_absence) in fields {
        let _ = write!(line, " {name}={}", quoted(if value.is_empty() { in_its_absence } else { value }));
    }
    line + "\n"
}
