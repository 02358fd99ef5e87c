//! The syntax of RE2, which CEL's regular expressions have. Rust's dialect differs from it in both directions.
//!
//! Names of Unicode classes and the size of the compiled program are not checked.

const MAX_REPEAT: u64 = 1000;

type Problem = &'static str;

/// What the pattern ends in so far, which decides whether a repetition may follow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    Nothing,
    Atom,
    Repetition,
}

pub(crate) fn check(pattern: &str) -> Result<(), Problem> {
    let mut scanner = Scanner(pattern);
    let mut open_groups = 0_usize;
    let mut last = Last::Nothing;
    while let Some(c) = scanner.next() {
        if "*+?".contains(c) || (c == '{' && scanner.counted_repetition()?) {
            scanner.eat("?");
            last = match last {
                Last::Nothing => return Err("missing argument to repetition operator"),
                Last::Repetition => return Err("invalid nested repetition operator"),
                Last::Atom => Last::Repetition,
            };
            continue;
        }
        last = match c {
            '|' => Last::Nothing,
            '(' if scanner.group_opens()? => {
                open_groups += 1;
                Last::Nothing
            }
            '(' if last == Last::Nothing => Last::Nothing,
            ')' => {
                open_groups = open_groups.checked_sub(1).ok_or("unexpected )")?;
                Last::Atom
            }
            '[' => scanner.class().map(|()| Last::Atom)?,
            '\\' if scanner.eat("Q") => {
                scanner.0 = scanner.0.split_once(r"\E").map_or("", |(_, rest)| rest);
                Last::Atom
            }
            '\\' if ["A", "b", "B", "z"].iter().any(|anchor| scanner.eat(anchor)) => Last::Atom,
            '\\' => scanner.escape().map(|_| Last::Atom)?,
            _ => Last::Atom,
        };
    }
    if open_groups == 0 { Ok(()) } else { Err("missing closing )") }
}

/// The text that is still to be read.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.0.chars().next()?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, most: usize, wanted: fn(&u8) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.bytes().take(most).take_while(wanted).count());
        self.0 = rest;
        taken
    }

    /// After `{`. A brace that starts no count is an ordinary character.
    fn counted_repetition(&mut self) -> Result<bool, Problem> {
        let mut ahead = Scanner(self.0);
        let min = ahead.take(usize::MAX, u8::is_ascii_digit);
        let max = if ahead.eat(",") { ahead.take(usize::MAX, u8::is_ascii_digit) } else { "" };
        if min.is_empty() || !ahead.eat("}") || [min, max].iter().any(|count| count.len() > 1 && count.starts_with('0'))
        {
            return Ok(false);
        }
        *self = ahead;
        let [min, max] = [min, if max.is_empty() { min } else { max }].map(|count| count.parse().unwrap_or(u64::MAX));
        if min <= max && max <= MAX_REPEAT { Ok(true) } else { Err("invalid repeat count") }
    }

    /// After `(`. Flags alone, as in `(?i)`, open no group.
    fn group_opens(&mut self) -> Result<bool, Problem> {
        if self.eat("?P<") || self.eat("?<") {
            let name = self.take(usize::MAX, |c| c.is_ascii_alphanumeric() || *c == b'_');
            return if !name.is_empty() && self.eat(">") { Ok(true) } else { Err("invalid named capture") };
        }
        if !self.eat("?") {
            return Ok(true);
        }
        let flags = self.take(usize::MAX, |c| b"imsU-".contains(c));
        match self.next() {
            Some(end @ (':' | ')')) if !flags.ends_with('-') && flags.matches('-').count() <= 1 => Ok(end == ':'),
            _ => Err("invalid or unsupported Perl syntax"),
        }
    }

    /// After `[`.
    fn class(&mut self) -> Result<(), Problem> {
        self.eat("^");
        // The first member may be a closing bracket.
        loop {
            if let Some(low) = self.class_member()?
                && !self.0.starts_with("-]")
                && self.eat("-")
                && self.class_member()?.is_none_or(|high| high < low)
            {
                return Err("invalid character class range");
            }
            if self.eat("]") {
                return Ok(());
            }
        }
    }

    /// One character, or `None` for a set of them.
    fn class_member(&mut self) -> Result<Option<u32>, Problem> {
        const NAMED: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let mut ahead = Scanner(self.0);
        if ahead.eat("[:") {
            ahead.eat("^");
            let name = ahead.take(usize::MAX, u8::is_ascii_alphabetic);
            if ahead.eat(":]") {
                *self = ahead;
                return if NAMED.split(' ').any(|known| known == name) {
                    Ok(None)
                } else {
                    Err("invalid character class range")
                };
            }
        }
        match self.next().ok_or("missing closing ]")? {
            '\\' => self.escape(),
            c => Ok(Some(c.into())),
        }
    }

    /// After a backslash. One character, or `None` for a set of them.
    fn escape(&mut self) -> Result<Option<u32>, Problem> {
        const INVALID: Problem = "invalid escape sequence";
        let octal = self.take(3, |c| (b'0'..=b'7').contains(c));
        if !octal.is_empty() {
            // A single digit would be a back reference.
            return u32::from_str_radix(octal, 8)
                .ok()
                .filter(|_| octal.len() > 1 || octal == "0")
                .map(Some)
                .ok_or(INVALID);
        }
        let code = match self.next().ok_or("trailing backslash at end of expression")? {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Ok(None),
            'p' | 'P' if self.eat("{") => {
                self.0 = self.0.split_once('}').ok_or("invalid character class range")?.1;
                return Ok(None);
            }
            'p' | 'P' => return self.next().map(|_| None).ok_or("invalid character class range"),
            'x' if self.eat("{") => {
                let code = u32::from_str_radix(self.take(usize::MAX, u8::is_ascii_hexdigit), 16).ok();
                code.filter(|&code| code <= char::MAX.into() && self.eat("}"))
            }
            'x' => Some(self.take(2, u8::is_ascii_hexdigit))
                .filter(|hex| hex.len() == 2)
                .and_then(|hex| u32::from_str_radix(hex, 16).ok()),
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Some(c.into()),
            c => ('\u{7}'..).zip("a tnvfr".chars()).find(|(_, letter)| *letter == c).map(|(control, _)| control.into()),
        };
        code.map(Some).ok_or(INVALID)
    }
}
