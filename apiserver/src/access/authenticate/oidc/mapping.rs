//! How the claims of a verified ID token become a user.

use coracle_kinds::User;
use coracle_kinds::rules::cel::{Budget, Inputs, Program};
use coracle_schema::{Value, json};

use crate::access::authenticate::CREDENTIAL_ID;
use crate::access::authenticate::jose::strings;

pub(crate) struct Mapping {
    pub(crate) claim_rules: Vec<ClaimRule>,
    pub(crate) username: Source,
    pub(crate) groups: Option<Source>,
    pub(crate) uid: Option<Source>,
    pub(crate) extra: Vec<(String, Source)>,
    pub(crate) user_rules: Vec<Rule>,
}

pub(crate) enum Source {
    Claim { name: String, prefix: String },
    Expression(Program),
}

pub(crate) enum ClaimRule {
    /// A claim's name, and the string that it must be.
    Equals(String, String),
    Holds(Rule),
}

pub(crate) struct Rule {
    pub(crate) program: Program,
    /// What a refusal says.
    pub(crate) message: String,
}

impl Rule {
    fn check(&self, name: &str, input: &Value, budget: &mut Budget) -> Result<(), String> {
        match self.program.evaluate(&Inputs::default().with(name, input), budget) {
            Ok(Value::Bool(true)) => Ok(()),
            Ok(_) => Err(self.message.clone()),
            Err(error) => Err(format!("{}: {error}", self.message)),
        }
    }
}

impl Source {
    fn value(&self, field: &str, claims: &Value, budget: &mut Budget) -> Result<Value, String> {
        match self {
            Source::Claim { name, .. } => Ok(claims[name].clone()),
            Source::Expression(program) => program
                .evaluate(&Inputs::default().with("claims", claims), budget)
                .map_err(|error| format!("the expression for {field} failed: {error}")),
        }
    }

    fn prefix(&self) -> &str {
        match self {
            Source::Claim { prefix, .. } => prefix,
            Source::Expression(_) => "",
        }
    }

    fn text(&self, field: &str, claims: &Value, budget: &mut Budget) -> Result<String, String> {
        match self.value(field, claims, budget)? {
            Value::String(text) => Ok(text.into()),
            _ => Err(format!("the token gives no string for {field}")),
        }
    }

    fn list(&self, field: &str, claims: &Value, budget: &mut Budget) -> Result<Vec<String>, String> {
        let list = strings(&self.value(field, claims, budget)?);
        let list = list.ok_or_else(|| format!("the token gives neither a string nor a list of them for {field}"))?;
        Ok(list.iter().filter(|item| !item.is_empty()).map(|item| format!("{}{item}", self.prefix())).collect())
    }
}

impl Mapping {
    pub(super) fn user(&self, claims: &Value) -> Result<User, String> {
        let budget = &mut Budget::new(Budget::PER_OBJECT);
        for rule in &self.claim_rules {
            match rule {
                ClaimRule::Equals(name, value) if claims[name] == **value => {}
                ClaimRule::Equals(name, _) => {
                    return Err(format!("required claim {name} is missing or does not match"));
                }
                ClaimRule::Holds(rule) => rule.check("claims", claims, budget)?,
            }
        }
        let by_email = matches!(&self.username, Source::Claim { name, .. } if name == "email");
        if by_email && claims.get("email_verified").is_some_and(|verified| *verified != true) {
            return Err("email not verified".to_owned());
        }
        let name = self.username.text("the user name", claims, budget)?;
        if name.is_empty() {
            return Err("the token gives an empty user name".to_owned());
        }
        let groups = self.groups.as_ref().map(|source| source.list("the groups", claims, budget)).transpose()?;
        let mut user = User::new(format!("{}{name}", self.username.prefix()), groups.unwrap_or_default());
        if let Some(source) = &self.uid {
            user.uid = source.text("the uid", claims, budget)?;
        }
        if let Some(id) = claims["jti"].as_str().filter(|id| !id.is_empty()) {
            user.extra.insert(CREDENTIAL_ID.to_owned(), vec![format!("JTI={id}")]);
        }
        for (key, source) in &self.extra {
            let values = source.list(key, claims, budget)?;
            if !values.is_empty() {
                user.extra.insert(key.clone(), values);
            }
        }
        if !self.user_rules.is_empty() {
            let input = json!({"username": user.name, "uid": user.uid, "groups": user.groups, "extra": user.extra});
            self.user_rules.iter().try_for_each(|rule| rule.check("user", &input, budget))?;
        }
        Ok(user)
    }
}
