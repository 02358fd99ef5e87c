//! Turns a request's credentials into a user.

use coracle_kinds::User;

use super::token_file::TokenFile;
use super::{ANONYMOUS, AUTHENTICATED, ClientCertificate, UNAUTHENTICATED};
use crate::status::{ApiError, Reason};
use crate::{Config, StartError};

pub(crate) struct Authenticator {
    tokens: TokenFile,
    anonymous: bool,
}

impl Authenticator {
    pub(crate) fn new(config: &Config) -> Result<Self, StartError> {
        let tokens = config.token_auth_file.as_deref().map(TokenFile::load).transpose()?.unwrap_or_default();
        Ok(Authenticator { tokens, anonymous: config.anonymous_auth })
    }

    /// The first credential that is good wins. A request whose credentials are all bad is never anonymous.
    pub(crate) fn authenticate(
        &self,
        certificate: Option<&ClientCertificate>,
        authorization: &[u8],
    ) -> Result<User, ApiError> {
        let by_token = bearer_token(authorization).map(|token| self.tokens.user(token).ok_or("unknown bearer token"));
        let mut failure = None;
        for outcome in [certificate.map(ClientCertificate::user), by_token].into_iter().flatten() {
            match outcome {
                Ok(user) => return Ok(with_implied_group(user.clone())),
                Err(why) => failure = Some(why),
            }
        }
        if failure.is_none() && self.anonymous {
            return Ok(with_implied_group(User::new(ANONYMOUS, [UNAUTHENTICATED])));
        }
        tracing::debug!(why = failure.unwrap_or("no credentials"), "a request was not authenticated");
        Err(ApiError::new(Reason::Unauthorized, "Unauthorized"))
    }
}

pub(crate) fn with_implied_group(mut user: User) -> User {
    if !user.groups.iter().any(|group| group == AUTHENTICATED || group == UNAUTHENTICATED) {
        user.groups.push(if user.name == ANONYMOUS { UNAUTHENTICATED } else { AUTHENTICATED }.to_owned());
    }
    user
}

fn bearer_token(authorization: &[u8]) -> Option<&[u8]> {
    let mut words = authorization.trim_ascii().split(|&byte| byte == b' ');
    words.next().filter(|scheme| scheme.eq_ignore_ascii_case(b"bearer"))?;
    words.next().filter(|token| !token.is_empty())
}
