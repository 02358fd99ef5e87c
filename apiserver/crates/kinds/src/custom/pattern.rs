//! Go's regular expressions on `regex-automata`. Both match in linear time, and their syntax differs in corners.

use std::sync::OnceLock;

use regex_automata::meta;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::ParserBuilder;

use super::alphabet::Alphabet;

const MAX_PROGRAM_BYTES: usize = 32 << 20;

/// Compiled on first use: a large definition has hundreds, and most never meet a value.
pub(crate) struct Pattern {
    pub(crate) source: String,
    compiled: OnceLock<Result<Box<Regex>, String>>,
}

pub(crate) struct Regex {
    alphabet: Alphabet,
    program: meta::Regex,
}

impl Pattern {
    pub(crate) fn new(source: &str) -> Self {
        Pattern { source: source.to_owned(), compiled: OnceLock::new() }
    }

    pub(crate) fn regex(&self) -> Result<&Regex, &str> {
        self.compiled.get_or_init(|| Regex::compile(&self.source).map(Box::new)).as_deref().map_err(String::as_str)
    }
}

impl Regex {
    fn compile(source: &str) -> Result<Self, String> {
        let parsed = ParserBuilder::new().octal(true).build().parse(&respell(source));
        let parsed = parsed.map_err(|error| error.to_string().lines().last().unwrap_or_default().to_owned())?;
        let alphabet = Alphabet::of(&parsed);
        let config = meta::Config::new().nfa_size_limit(Some(MAX_PROGRAM_BYTES));
        let program = meta::Builder::new()
            .configure(config.which_captures(WhichCaptures::Implicit))
            .build_from_hir(&alphabet.narrow(parsed))
            .map_err(|_| "expression too large")?;
        Ok(Regex { alphabet, program })
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.program.is_match(&*self.alphabet.spell(text))
    }

    /// The first `most` matches.
    pub(crate) fn find_all<'t>(&self, text: &'t str, most: usize) -> Vec<&'t str> {
        self.program.find_iter(&*self.alphabet.spell(text)).take(most).map(|found| &text[found.range()]).collect()
    }
}

/// In Go, `\d`, `\s`, `\w` and `\b` are ASCII, a brace that starts no count is a brace, and inside a class
/// nothing nests and there are no operators.
fn respell(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    // Inside a class: whether the last thing was a single character, which may start a range.
    let mut class: Option<bool> = None;
    // Looked for once: a search from each opening would take quadratic time.
    let from_last_name_end = pattern.rfind(":]").map_or(usize::MAX, |start| pattern.len() - start);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let mut single = true;
        match (c, class) {
            ('\\', _) => single = respell_escape(&mut rest, &mut out),
            ('[', None) => {
                let opening =
                    ["^]", "^", "]"].into_iter().find(|opening| rest.starts_with(opening)).unwrap_or_default();
                rest = &rest[opening.len()..];
                out.extend(["[", &opening.replace(']', r"\]")]);
                (class, single) = (Some(false), opening.ends_with(']'));
            }
            ('[', Some(_)) if rest.starts_with(':') && rest.len() >= from_last_name_end => {
                let (name, after) = rest.split_once(":]").unwrap_or_default();
                out.extend(["[", name, ":]"]);
                (rest, single) = (after, false);
            }
            (']', Some(_)) => {
                out.push(']');
                class = None;
            }
            ('-', Some(true)) if !rest.starts_with(']') => {
                out.push('-');
                match rest.chars().next() {
                    Some('\\') => {
                        rest = &rest[1..];
                        respell_escape(&mut rest, &mut out);
                    }
                    Some(end) => {
                        rest = &rest[end.len_utf8()..];
                        push_literal(end, &mut out);
                    }
                    None => {}
                }
                single = false;
            }
            (c, Some(_)) => push_literal(c, &mut out),
            ('{', None) if !starts_count(rest) => out.push_str(r"\{"),
            (c, None) => out.push(c),
        }
        class = class.map(|_| single);
    }
    out
}

fn push_literal(c: char, out: &mut String) {
    out.push_str(&regex_syntax::escape(c.encode_utf8(&mut [0; 4])));
}

fn starts_count(text: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    let after_least = text.trim_start_matches(digit);
    let after_most = after_least.strip_prefix(',').map_or(after_least, |most| most.trim_start_matches(digit));
    text.starts_with(digit) && after_most.starts_with('}')
}

/// Reads what follows a backslash. Returns whether it stands for one character.
fn respell_escape(rest: &mut &str, out: &mut String) -> bool {
    let Some(c) = rest.chars().next() else {
        out.push('\\');
        return false;
    };
    *rest = &rest[c.len_utf8()..];
    let set = match c.to_ascii_lowercase() {
        'd' => "0-9",
        's' => r"\t\n\f\r ",
        'w' => "0-9A-Za-z_",
        _ => "",
    };
    match c {
        _ if !set.is_empty() => out.extend([if c.is_ascii_uppercase() { "[^" } else { "[" }, set, "]"]),
        'b' | 'B' => out.push_str(&format!(r"(?-u:\{c})")),
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.push_str(&regex_syntax::escape(quoted));
            *rest = after;
        }
        'p' | 'P' | 'x' => {
            let (argument, after) = rest.split_at(match rest.starts_with('{') {
                true => rest.find('}').map_or(rest.len(), |end| end + 1),
                false => rest.floor_char_boundary(if c == 'x' { 2 } else { 1 }),
            });
            match argument.strip_prefix("{^").filter(|_| c != 'x') {
                Some(name) => out.extend([if c == 'p' { r"\P{" } else { r"\p{" }, name]),
                None => out.push_str(&format!(r"\{c}{argument}")),
            }
            *rest = after;
        }
        c if c.is_ascii_punctuation() => push_literal(c, out),
        c => out.extend(['\\', c]),
    }
    set.is_empty() && !"pP".contains(c)
}

#[cfg(test)]
mod tests {
    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, text, expected) in [
            (r"^\d+$", "٣", false),
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^[^\s/]+$", "a b", false),
            (r"^[]a[&&~~]+$", "][&~", true),
            (r"^\p{^Greek}$", "a", true),
            (r"^[+--]$", ",", true),
            (r"^[\p{L}\p{N}_.-]{0,256}$", "Grüße_世界-٣𝐀", true),
            (r"^[\p{L}\p{N}_.-]{0,256}$", "a→b", false),
            (r"^é\p{Ll}[^è]$", "éèé", true),
            (r"^é\p{Ll}[^è]$", "èèé", false),
            (r"^é\p{Ll}[^è]$", "ééè", false),
            (r"(?i)^ék\p{Lu}$", "É\u{212a}ж", true),
            (r"^{a}{2}$", "{a}}", true),
            (r"^a{,1}b{1,}c{1,2,}$", "a{,1}bbc{1,2,}", true),
            (r"^[[:digit:]][[:a]$", "1[", true),
            (r"^\<\Q.*\E\>$", "<.*>", true),
            (r"^[[:alpha:]\x{41}-\x43]\p{L}$", "aé", true),
        ] {
            assert_eq!(super::Pattern::new(pattern).regex().unwrap().is_match(text), expected, "{pattern}");
        }
    }

    /// In quadratic time, these would take minutes.
    #[test]
    fn openings_that_never_close_are_read_once() {
        let many = |piece: &str| piece.repeat(1 << 20);
        for (piece, respelled) in [("{", r"\{"), (r"\pL", r"\pL"), (r"\p{", r"\p{")] {
            assert!(super::respell(&many(piece)) == many(respelled), "{piece}");
        }
        assert!(super::respell(&format!("[{}", many("[:"))) == format!("[{}", many(r"\[:")));
    }

    #[test]
    fn a_repeated_class_of_all_letters_is_small_and_finds_the_text_itself() {
        let pattern = super::Pattern::new(r"[\p{L}\p{N}_.-]{1,256}");
        let regex = pattern.regex().unwrap();
        assert!(regex.program.memory_usage() < 256 << 10, "{}", regex.program.memory_usage());
        assert_eq!(regex.find_all("→世界 größe→x", 2), ["世界", "größe"]);
    }
}
