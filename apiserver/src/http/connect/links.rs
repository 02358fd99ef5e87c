//! Makes a backend's links to itself lead through the proxy.

use crate::base::clean_path::clean_keeping_slash;

/// The attributes that hold a link, by element.
const LINKS: [(&str, &[&str]); 25] = [
    ("a", &["href"]),
    ("applet", &["codebase"]),
    ("area", &["href"]),
    ("audio", &["src"]),
    ("base", &["href"]),
    ("blockquote", &["cite"]),
    ("body", &["background"]),
    ("button", &["formaction"]),
    ("command", &["icon"]),
    ("del", &["cite"]),
    ("embed", &["src"]),
    ("form", &["action"]),
    ("frame", &["longdesc", "src"]),
    ("head", &["profile"]),
    ("html", &["manifest"]),
    ("iframe", &["longdesc", "src"]),
    ("img", &["longdesc", "src", "usemap"]),
    ("input", &["formaction", "src", "usemap"]),
    ("ins", &["cite"]),
    ("link", &["href"]),
    ("object", &["classid", "codebase", "data", "usemap"]),
    ("q", &["cite"]),
    ("script", &["src"]),
    ("source", &["src"]),
    ("video", &["poster", "src"]),
];
/// What stands inside these is text, even if it looks like a tag.
const RAW_TEXT: [&str; 9] =
    ["iframe", "noembed", "noframes", "noscript", "script", "style", "textarea", "title", "xmp"];

pub(in crate::http) struct Links {
    /// The path of the subresource.
    pub(in crate::http) root: String,
    /// The `host:port` of the backend.
    pub(in crate::http) backend: String,
    /// The host that the client asked for, which the backend was told is its own.
    pub(in crate::http) front: String,
}

impl Links {
    /// `None` for a link that is relative, leads elsewhere or leads through the proxy already.
    pub(super) fn rewrite(&self, url: &str) -> Option<String> {
        let (url, tail) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
        let (origin, path) = match url.split_once("//") {
            Some((scheme, rest)) if scheme.is_empty() || (scheme.ends_with(':') && !scheme.contains('/')) => {
                let (host, path) = rest.split_at(rest.find('/')?);
                match host {
                    _ if host == self.front => (&url[..url.len() - path.len()], path),
                    _ if host == self.backend || Some(host) == self.backend.strip_suffix(":80") => ("", path),
                    _ => return None,
                }
            }
            _ => ("", url),
        };
        match path {
            _ if path.starts_with(&self.root) => {
                (origin.len() + path.len() < url.len()).then(|| format!("{path}{tail}"))
            }
            _ if path.starts_with('/') => Some(format!("{origin}{}{}{tail}", self.root, clean_keeping_slash(path))),
            _ => None,
        }
    }

    /// Changes nothing in a page but its links.
    pub(in crate::http) fn rewrite_page(&self, page: &[u8]) -> Vec<u8> {
        let (mut out, mut copied) = (Vec::with_capacity(page.len()), 0);
        let mut scanner = Scanner { page, at: 0 };
        while let Some(element) = scanner.next_element() {
            let is = |name: &str| element.eq_ignore_ascii_case(name.as_bytes());
            let holders = LINKS.iter().find(|(name, _)| is(name)).map_or(&[][..], |(_, holders)| holders);
            while let Some((attribute, value)) = scanner.next_attribute() {
                if holders.iter().any(|holder| attribute.eq_ignore_ascii_case(holder.as_bytes()))
                    && let Some(link) = str::from_utf8(&page[value.clone()]).ok().and_then(|url| self.rewrite(url))
                {
                    out.extend_from_slice(&page[copied..value.start]);
                    out.extend_from_slice(link.as_bytes());
                    copied = value.end;
                }
            }
            if let Some(name) = RAW_TEXT.into_iter().find(|name| is(name)) {
                scanner.pass(format!("</{name}").as_bytes());
            }
        }
        out.extend_from_slice(&page[copied..]);
        out
    }
}

struct Scanner<'a> {
    page: &'a [u8],
    at: usize,
}

impl<'a> Scanner<'a> {
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> std::ops::Range<usize> {
        let start = self.at;
        self.at += self.page[start..].iter().take_while(|&&byte| wanted(byte)).count();
        start..self.at
    }

    /// Moves behind the next `text`, or to the end.
    fn pass(&mut self, text: &[u8]) {
        let found = self.page[self.at..].windows(text.len()).position(|window| window.eq_ignore_ascii_case(text));
        self.at = found.map_or(self.page.len(), |offset| self.at + offset + text.len());
    }

    /// The name in the next start tag.
    fn next_element(&mut self) -> Option<&'a [u8]> {
        loop {
            self.pass(b"<");
            match self.page[self.at..] {
                [] => return None,
                [b'!', b'-', b'-', ..] => self.pass(b"-->"),
                [first, ..] if first.is_ascii_alphabetic() => {
                    let name = self.take_while(|byte| !byte.is_ascii_whitespace() && !b"/>".contains(&byte));
                    return Some(&self.page[name]);
                }
                _ => {}
            }
        }
    }

    /// The name of the tag's next attribute, and where its value stands, without quotes.
    fn next_attribute(&mut self) -> Option<(&'a [u8], std::ops::Range<usize>)> {
        self.take_while(|byte| byte.is_ascii_whitespace() || byte == b'/');
        self.page.get(self.at).filter(|&&byte| byte != b'>')?;
        let name = self.take_while(|byte| !byte.is_ascii_whitespace() && !b"/>=".contains(&byte));
        self.take_while(|byte| byte.is_ascii_whitespace());
        if self.page.get(self.at) != Some(&b'=') {
            return Some((&self.page[name], self.at..self.at));
        }
        self.at += 1;
        self.take_while(|byte| byte.is_ascii_whitespace());
        let value = match self.page.get(self.at) {
            Some(&quote @ (b'"' | b'\'')) => {
                self.at += 1;
                let value = self.take_while(|byte| byte != quote);
                self.pass(&[quote]);
                value
            }
            _ => self.take_while(|byte| !byte.is_ascii_whitespace() && byte != b'>'),
        };
        Some((&self.page[name], value))
    }
}
