//! The HTTP layer under the S3 client, for two things that the client has no setting for.

use std::time::{Duration, Instant};

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use object_store::path::Path as ObjectPath;
use serde::{Deserialize, Serialize};

/// For one part, on a slow line.
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub(super) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        ReqwestConnector::default().connect(options).map(Transport).map(HttpClient::new)
    }
}

#[derive(Debug)]
struct Transport(HttpClient);

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        let (is_listing, began) = (parameters.any(|it| it == "list-type=2"), Instant::now());
        let response = self.0.execute(request).await.map_err(|error| {
            // The client does not retry this kind, so a silent server costs one timeout.
            match began.elapsed() >= REQUEST_TIMEOUT {
                true => HttpError::new(HttpErrorKind::Unknown, error),
                false => error,
            }
        })?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let page = without_unusable_keys(&body.bytes().await?)
            .map_err(|cause| HttpError::new_boxed(HttpErrorKind::Decode, cause))?;
        Ok(HttpResponse::from_parts(head, page.into()))
    }
}

/// What a list of backups needs of a `ListObjectsV2` answer. It needs no subfolders.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListBucketResult {
    #[serde(default)]
    contents: Vec<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_continuation_token: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
    size: u64,
    last_modified: String,
}

/// The client fails a whole listing over one key that it could not address, such as `a//b`.
fn without_unusable_keys(xml: &[u8]) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let mut page: ListBucketResult = quick_xml::de::from_reader(xml)?;
    page.contents.retain(|object| ObjectPath::parse(&object.key).is_ok());
    Ok(quick_xml::se::to_string(&page)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_its_usable_keys_and_the_way_to_the_next_page() {
        let object = |key| {
            format!(
                "<Contents><Key>{key}</Key><Size>1</Size><LastModified>t</LastModified></Contents>"
            )
        };
        let page = |entries: &[String]| {
            let next = "<NextContinuationToken>n</NextContinuationToken>";
            format!("<ListBucketResult>{}{next}</ListBucketResult>", entries.concat())
        };
        let folder = "<CommonPrefixes><Prefix>b//</Prefix></CommonPrefixes>".to_owned();
        let given = [object("b/.."), object("b/a&amp;b"), folder, object("b/&#x1;")];
        assert_eq!(without_unusable_keys(page(&given).as_bytes()).unwrap(), page(&given[1..2]));
    }
}
