//! One `jwt` entry of an AuthenticationConfiguration, and its checks.

use coracle_kinds::rules::cel::Program;
use coracle_kinds::rules::names::dns_subdomain;
use serde::Deserialize;

use crate::access::authenticate::jose::SCHEMES;
use crate::access::authenticate::oidc::{ClaimRule, Distributed, Issuer, KeySource, Mapping, Rule, Source, check_url};
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};
use crate::base::pki::pem;
use crate::base::pki::verify::Authorities;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Entry {
    pub(super) issuer: IssuerEntry,
    #[serde(default)]
    claim_validation_rules: Vec<Spanned<RuleEntry>>,
    claim_mappings: Mappings,
    #[serde(default)]
    user_validation_rules: Vec<Spanned<RuleEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct IssuerEntry {
    pub(super) url: Spanned<String>,
    #[serde(rename = "discoveryURL")]
    discovery_url: Option<Spanned<String>>,
    certificate_authority: Option<Spanned<String>>,
    audiences: Spanned<Vec<String>>,
    #[serde(default)]
    audience_match_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct RuleEntry {
    claim: String,
    required_value: String,
    expression: String,
    message: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mappings {
    username: Spanned<SourceEntry>,
    groups: Option<Spanned<SourceEntry>>,
    uid: Option<Spanned<SourceEntry>>,
    #[serde(default)]
    extra: Vec<Spanned<ExtraEntry>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SourceEntry {
    claim: String,
    prefix: Option<String>,
    expression: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ExtraEntry {
    key: String,
    value_expression: String,
}

/// Applies a check to a part of the file, and puts the part's line before a complaint.
fn at<T, U>(
    file: &ConfigFile,
    part: &Spanned<T>,
    check: impl FnOnce(&T) -> Result<U, String>,
) -> Result<U, StartError> {
    check(&part.value).map_err(|problem| file.problem_at(part, problem))
}

fn compile(expression: &str, input: &str) -> Result<Program, String> {
    let program = Program::compile(expression).map_err(|error| error.to_string())?;
    let other = if input == "claims" { "user" } else { "claims" };
    if program.mentions(other) { Err(format!("this expression sees {input}, not {other}")) } else { Ok(program) }
}

impl RuleEntry {
    fn rule(&self, input: &str) -> Result<Rule, String> {
        if !self.claim.is_empty() || !self.required_value.is_empty() || self.expression.is_empty() {
            return Err("give an expression, without claim and requiredValue".to_owned());
        }
        let message = format!("validation expression '{}' failed: {}", self.expression, self.message);
        Ok(Rule { program: compile(&self.expression, input)?, message })
    }

    fn claim_rule(&self) -> Result<ClaimRule, String> {
        if self.claim.is_empty() || !self.expression.is_empty() {
            return self.rule("claims").map(ClaimRule::Holds);
        }
        Ok(ClaimRule::Equals(self.claim.clone(), self.required_value.clone()))
    }
}

impl SourceEntry {
    fn source(&self, prefixed: bool) -> Result<Option<Source>, String> {
        match (self.claim.as_str(), self.expression.as_str(), &self.prefix) {
            ("", "", None) => Ok(None),
            ("", expression, None) => Ok(Some(Source::Expression(compile(expression, "claims")?))),
            (name, "", prefix) if !name.is_empty() && prefix.is_some() == prefixed => {
                Ok(Some(Source::Claim { name: name.to_owned(), prefix: prefix.clone().unwrap_or_default() }))
            }
            _ if prefixed => Err(r#"give either claim and prefix, which may be "", or expression"#.to_owned()),
            _ => Err("give either claim or expression".to_owned()),
        }
    }
}

impl ExtraEntry {
    fn source(&self, earlier: &[(String, Source)]) -> Result<(String, Source), String> {
        let key = &self.key;
        let (domain, path) = key.split_once('/').unwrap_or_default();
        if path.is_empty() || !dns_subdomain(domain).is_empty() || *key != key.to_lowercase() {
            return Err("the key must be a lower-case path under a domain, such as example.com/team".to_owned());
        }
        if [".k8s.io", ".kubernetes.io"].iter().any(|reserved| format!(".{domain}").ends_with(reserved)) {
            return Err("keys under k8s.io and kubernetes.io are reserved".to_owned());
        }
        if earlier.iter().any(|(other, _)| other == key) {
            return Err("the key is given twice".to_owned());
        }
        Ok((key.clone(), Source::Expression(compile(&self.value_expression, "claims")?)))
    }
}

impl Entry {
    pub(super) fn compile(&self, file: &ConfigFile) -> Result<Issuer, StartError> {
        let IssuerEntry { url, discovery_url, certificate_authority, audiences, audience_match_policy } = &self.issuer;
        let discovery_url = discovery_url.as_ref().filter(|url| !url.value.is_empty());
        for url in [url].into_iter().chain(discovery_url) {
            at(file, url, |url| Ok(check_url(url)?))?;
        }
        let audiences = at(file, audiences, |audiences| match (audiences.len(), audience_match_policy.as_str()) {
            (1, "") | (1.., "MatchAny") if !audiences.iter().any(String::is_empty) => Ok(audiences.clone()),
            _ => Err("give one audience, or several and audienceMatchPolicy: MatchAny".to_owned()),
        })?;
        let mut authorities = Authorities::of_system();
        if let Some(text) = certificate_authority.as_ref().filter(|text| !text.value.is_empty()) {
            let given = at(file, text, |text| {
                pem::certificates_in(text).map_err(|why| format!("in certificateAuthority, {why}"))
            })?;
            authorities = Authorities::new(given);
        }
        Ok(Issuer {
            url: url.value.clone(),
            audiences,
            schemes: SCHEMES.iter().collect(),
            keys: KeySource::new(&url.value, discovery_url.map(|url| url.value.clone()), authorities),
            distributed: Distributed::new(),
            mapping: self.mapping(file)?,
        })
    }

    fn mapping(&self, file: &ConfigFile) -> Result<Mapping, StartError> {
        let Mappings { username, groups, uid, extra } = &self.claim_mappings;
        let optional = |entry: &Option<Spanned<SourceEntry>>, prefixed| {
            entry.as_ref().map_or(Ok(None), |entry| at(file, entry, |entry| entry.source(prefixed)))
        };
        let mut mapping = Mapping {
            claim_rules: Vec::new(),
            username: at(file, username, |entry| Ok(entry.source(true)?.ok_or("give a claim or an expression")?))?,
            groups: optional(groups, true)?,
            uid: optional(uid, false)?,
            extra: Vec::new(),
            user_rules: Vec::new(),
        };
        for rule in &self.claim_validation_rules {
            mapping.claim_rules.push(at(file, rule, RuleEntry::claim_rule)?);
        }
        for entry in extra {
            let source = at(file, entry, |entry| entry.source(&mapping.extra))?;
            mapping.extra.push(source);
        }
        for rule in &self.user_validation_rules {
            mapping.user_rules.push(at(file, rule, |rule| rule.rule("user"))?);
        }

        // Anyone can put any address into a profile.
        let name = &username.value.expression;
        let rules = self.claim_validation_rules.iter().map(|rule| &rule.value.expression);
        let mut expressions = rules.chain(extra.iter().map(|entry| &entry.value.value_expression)).chain([name]);
        let mut words = name.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter));
        if words.any(|word| word == "claims.email" || word.starts_with("claims.email."))
            && !expressions.any(|expression| expression.contains("email_verified"))
        {
            return Err(file.problem_at(username, "claims.email needs an expression that checks claims.email_verified"));
        }
        Ok(mapping)
    }
}
