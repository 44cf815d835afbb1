//! Reaching an S3 service, as the `AWS_*` variables describe it.

use std::path::Path;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{BackoffConfig, Certificate, ClientOptions, RetryConfig};
use reqwest::Url;
use statekeep::{Code, Error, Host, Result};
use tokio::runtime::Runtime;

use super::s3_transport::{Connector, REQUEST_TIMEOUT};

const INSTANCE_SWITCH: &str = "STATEKEEP_S3_INSTANCE_CREDENTIALS";

/// A later one wins over an earlier one that means the same.
const VARIABLES: &[&str] = &[
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_DEFAULT_REGION",
    "AWS_REGION",
    "AWS_CHECKSUM_ALGORITHM",
    "AWS_REQUEST_PAYER",
    "AWS_SERVER_SIDE_ENCRYPTION",
    "AWS_SSE_KMS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
    "AWS_ENDPOINT_URL_STS",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_METADATA_ENDPOINT",
];
const ENDPOINT_VARIABLES: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];

/// The variables that take one of a few words, in any case.
const CHOICES: &[(&str, &[&str])] = &[
    ("AWS_CHECKSUM_ALGORITHM", &["SHA256", "CRC64NVME"]),
    ("AWS_SERVER_SIDE_ENCRYPTION", &["AES256", "aws:kms", "aws:kms:dsse"]),
    (
        "AWS_REQUEST_PAYER",
        &["requester", "true", "false", "1", "0", "yes", "no", "y", "n", "on", "off"],
    ),
];

/// Retries ride out a restart of some seconds, and do not hide a server that is gone.
const MAX_RETRIES: usize = 5;
/// A retry repeats the first attempt's signature, which S3 accepts for 15 minutes.
const RETRY_TIMEOUT: Duration = Duration::from_secs(14 * 60);

/// Only the process's own variables count: a project's `.env` must not redirect a backup.
pub(super) fn connect(host: &Host, bucket: &str) -> Result<(AmazonS3, Runtime)> {
    let variable = |key: &str| {
        host.var(key).and_then(|value| value.to_str()).map(str::trim).filter(|it| !it.is_empty())
    };
    let is_binary = |key: &&&str| host.var(key).is_some_and(|value| value.to_str().is_none());
    if let Some(key) = VARIABLES.iter().chain(&ENDPOINT_VARIABLES).find(is_binary) {
        return Err(invalid(format!("{key} is not text")).with_hint("set it again, in UTF-8"));
    }
    let has_keys = variable("AWS_ACCESS_KEY_ID").and(variable("AWS_SECRET_ACCESS_KEY")).is_some();
    let is_on = |key| {
        variable(key).is_some_and(|it| ["1", "true", "yes", "on"].contains(&&*it.to_lowercase()))
    };
    if !has_keys && !is_on(INSTANCE_SWITCH) {
        return Err(invalid("S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY").with_hint(
            format!(
                "set both, or {INSTANCE_SWITCH}=1 to use the role of this machine or container"
            ),
        ));
    }

    let is_virtual = is_on("AWS_VIRTUAL_HOSTED_STYLE_REQUEST");
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_virtual_hosted_style_request(is_virtual);
    for (key, value) in VARIABLES.iter().filter_map(|key| Some((key, variable(key)?))) {
        // It goes into a header or a host's name, where the client would panic on it.
        let is_fit = |c: char| match key.ends_with("REGION") {
            true => c.is_ascii_alphanumeric() || "-_.".contains(c),
            false => !c.is_control() && (c.is_ascii() || key.ends_with("_FILE")),
        };
        if !value.chars().all(is_fit) {
            return Err(invalid(format!("{key} has a character that it cannot have"))
                .with_hint("set it again, without quotes or line breaks"));
        }
        if let Ok(setting) = key.to_lowercase().parse::<AmazonS3ConfigKey>() {
            builder = builder.with_config(setting, check_choice(key, value)?);
        }
    }
    match (variable("AWS_SSE_KMS_KEY_ID"), variable("AWS_SERVER_SIDE_ENCRYPTION")) {
        // Without a kind of encryption, the client would drop the key and encrypt nothing.
        (Some(key), None) => builder = builder.with_sse_kms_encryption(key),
        (Some(_), Some(kind)) if kind.eq_ignore_ascii_case("AES256") => {
            return Err(invalid("AWS_SSE_KMS_KEY_ID has no use with AES256")
                .with_hint("unset it, or set AWS_SERVER_SIDE_ENCRYPTION=aws:kms"));
        }
        _ => {}
    }
    let mut options = ClientOptions::new().with_timeout(REQUEST_TIMEOUT);
    if let Some((key, text)) = ENDPOINT_VARIABLES.iter().find_map(|key| Some((key, variable(key)?)))
    {
        let url = endpoint(key, text, is_virtual.then_some(bucket))?;
        if url.scheme() == "http" {
            options = options.with_allow_http(true).with_no_system_certificates(has_keys);
        }
        builder = builder.with_endpoint(url.as_str().trim_end_matches('/'));
    }
    if let Some(path) = variable("AWS_CA_BUNDLE") {
        let authorities = authorities(&host.absolute(Path::new(path))?)?;
        options = authorities.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    let backoff = BackoffConfig { init_backoff: Duration::from_millis(250), ..Default::default() };
    let retry = RetryConfig { backoff, max_retries: MAX_RETRIES, retry_timeout: RETRY_TIMEOUT };

    // If the app has chosen a provider already, that one stays.
    #[allow(deprecated, reason = "the provider with post-quantum TLS is slow to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = (builder.with_client_options(options).with_retry(retry))
        .with_http_connector(Connector)
        .with_disable_bulk_delete(true)
        .build()
        .map_err(|cause| {
            invalid(format!("S3 cannot be set up: {cause}")).with_hint("check the AWS_* variables")
        })?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    Ok((client, runtime.map_err(|cause| Error::io("start the S3 client", bucket, cause))?))
}

/// The value as the client spells it, unless the variable does not take it.
fn check_choice<'a>(key: &str, value: &'a str) -> Result<&'a str> {
    let Some((_, words)) = CHOICES.iter().find(|(name, _)| *name == key) else { return Ok(value) };
    words.iter().copied().find(|word| word.eq_ignore_ascii_case(value)).ok_or_else(|| {
        invalid(format!("{key} has a value that is not supported"))
            .with_hint(format!("unset it, or use one of {}", words.join(", ")))
    })
}

/// With `subdomain`, the bucket goes into the host's name. The client would leave it out.
fn endpoint(key: &str, text: &str, subdomain: Option<&str>) -> Result<Url> {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && (url.username(), url.password(), url.query(), url.fragment())
                == ("", None, None, None)
    };
    let mut url = Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
        invalid(format!("{key} is not a plain http or https URL"))
            .with_hint("write it like https://s3.example.com, with no password in it")
    })?;
    let Some(start) = subdomain.map(|bucket| format!("{}.", bucket.to_lowercase())) else {
        return Ok(url);
    };
    let host = url.domain().map(|it| format!("{start}{}", it.strip_prefix(&start).unwrap_or(it)));
    match host.is_some_and(|host| url.set_host(Some(&host)).is_ok()) {
        true => Ok(url),
        false => Err(invalid(format!("the bucket cannot be a subdomain of {key}"))
            .with_hint("unset AWS_VIRTUAL_HOSTED_STYLE_REQUEST")),
    }
}

fn authorities(path: &Path) -> Result<Vec<Certificate>> {
    let text = std::fs::read(path).map_err(|cause| Error::io("read AWS_CA_BUNDLE", path, cause))?;
    Certificate::from_pem_bundle(&text).ok().filter(|all| !all.is_empty()).ok_or_else(|| {
        invalid("AWS_CA_BUNDLE holds no certificate").with_path(path).with_hint("give a PEM file")
    })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::Invalid, message)
}

/// Says what went wrong without quoting the answer, which may repeat a key or a token.
pub(super) fn failed(action: &str, location: &str, cause: &object_store::Error) -> Error {
    let text = cause.to_string();
    let tag = |name: &str| text.split_once(&format!("<{name}>"))?.1.split('<').next();
    let status = text.split_once("status code: ").and_then(|(_, rest)| rest.split(':').next());
    let answer = tag("Code").or(status).map(|answer| format!("the server answered {answer}"));
    let root =
        std::iter::successors(Some(cause as &dyn std::error::Error), |it| it.source()).last();
    let why = answer.clone().or(root.map(ToString::to_string)).unwrap_or_default();
    let (code, hint) = match cause {
        _ if tag("Code") == Some("NoSuchBucket") => {
            (Code::NotFound, "create the bucket, or check its name and the endpoint")
        }
        object_store::Error::NotFound { .. } => (Code::NotFound, "check the bucket and the key"),
        object_store::Error::Precondition { .. } => {
            (Code::Conflict, "it was replaced while it was read; try again")
        }
        _ if status.is_some_and(|status| status.starts_with("507")) => {
            (Code::DiskFull, "free some space on the server")
        }
        _ if status.is_some_and(|it| ["5", "408", "429"].iter().any(|n| it.starts_with(n))) => {
            (Code::Io, "the service is busy or failing; try again later")
        }
        _ if answer.is_some() => {
            (Code::Io, "check the keys, AWS_REGION, the clock, and the bucket's permissions")
        }
        _ => (Code::Io, "check AWS_ENDPOINT_URL and the network, then try again"),
    };
    Error::new(code, format!("cannot {action}: {why}")).with_path(location).with_hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_virtual_host_names_its_bucket_once() {
        let url = |text| endpoint("AWS_ENDPOINT_URL", text, Some("b")).map(String::from).ok();
        assert_eq!(url("https://s3.test:81").as_deref(), Some("https://b.s3.test:81/"));
        assert_eq!(url("https://b.s3.test").as_deref(), Some("https://b.s3.test/"));
        assert_eq!(url("http://127.0.0.1"), None);
    }
}
