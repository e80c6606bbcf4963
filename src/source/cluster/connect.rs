//! Finds the cluster as kubectl does, and checks that it answers.

use std::{env, path::PathBuf, time::Duration};

use http::{HeaderValue, header::USER_AGENT};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use super::{backoff::patiently, credentials};
use crate::model::{text::and_list, watch::Failure};

const FIRST_ANSWER: Duration = Duration::from_secs(15);

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct Login {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod's account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Act as this user, such as system:serviceaccount:loopwatch:loopwatch
    #[arg(long = "as", value_name = "USER")]
    impersonate: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConnectError {
    #[error(
        "no cluster is configured. Pass --kubeconfig, set KUBECONFIG, or run loopwatch in a pod \
         that has a service account token"
    )]
    NoCluster,
    #[error("cannot use the pod's service account: {0}. Set automountServiceAccountToken: true")]
    InCluster(kube::config::InClusterError),
    #[error("cannot use the kubeconfig: {0}. Check it with `kubectl config view`")]
    Kubeconfig(String),
    #[error("{problem}. Pass --context with one of the kubeconfig's contexts: {known}")]
    Context { problem: String, known: String },
    #[error(
        "cannot log in to {server}: {failure}. Renew your credentials until `kubectl get --raw /api` works"
    )]
    Login { server: String, failure: Failure },
    #[error(
        "{server} does not let this login read its API. Check that the kubeconfig's user has \
         credentials, and that the cluster role system:discovery is bound to it"
    )]
    Forbidden { server: String },
    #[error(
        "{server} presents an authority's certificate as its own, which kubectl accepts and \
         loopwatch does not. Give the server one with basicConstraints=CA:FALSE"
    )]
    AuthorityAsServer { server: String },
    #[error(
        "cannot reach a Kubernetes API server at {server}: {failure}. Check the context, the \
         network and any proxy; `kubectl version` takes the same way"
    )]
    Unreachable { server: String, failure: Failure },
}

#[derive(Clone)]
pub(crate) struct Cluster {
    pub(crate) client: Client,
    /// The server's URL, without any credentials in it.
    pub(crate) address: String,
    pub(crate) version: String,
    /// The user that `--as` names.
    pub(crate) acts_as: Option<String>,
}

impl Cluster {
    pub(crate) async fn connect(login: &Login) -> Result<Self, ConnectError> {
        let mut config = login.config().await?;
        if let Some(user) = &login.impersonate {
            let auth = &mut config.auth_info;
            (auth.impersonate, auth.impersonate_groups) = (Some(user.clone()), None);
        }
        let agent = HeaderValue::from_static(concat!("loopwatch/", env!("CARGO_PKG_VERSION")));
        config.headers.push((USER_AGENT, agent));
        config.cluster_url = without_login(config.cluster_url);
        let url = &config.cluster_url;
        let host = url.authority().map(|authority| authority.as_str());
        let address =
            format!("{}://{}", url.scheme_str().unwrap_or("https"), host.unwrap_or_default());

        let client = credentials::client(config).await;
        let client = client.map_err(|error| explain(&address, error.into()))?;
        let version = patiently(FIRST_ANSWER, || client.apiserver_version()).await;
        let version = version.map_err(|failure| explain(&address, failure))?.git_version;
        Ok(Self { client, address, version, acts_as: login.impersonate.clone() })
    }

    pub(crate) fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(crate) fn minor_version(&self) -> Option<u32> {
        self.version.split('.').nth(1)?.parse().ok()
    }
}

/// HTTP/1.1 does not send a login that stands in the URL, HTTP/2 forbids it, and no message may show it.
fn without_login(url: http::Uri) -> http::Uri {
    let mut parts = url.into_parts();
    parts.authority = parts.authority.and_then(|it| it.as_str().rsplit('@').next()?.parse().ok());
    http::Uri::from_parts(parts).unwrap_or_default()
}

pub(super) fn explain(address: &str, failure: Failure) -> ConnectError {
    let server = address.to_owned();
    match failure {
        Failure::Unauthorized | Failure::Credentials(_) => ConnectError::Login { server, failure },
        Failure::Forbidden => ConnectError::Forbidden { server },
        // rustls has no variant for this error, only the name that its verifier gives it.
        Failure::Connection(cause) if cause.contains("CaUsedAsEndEntity") => {
            ConnectError::AuthorityAsServer { server }
        }
        _ => ConnectError::Unreachable { server, failure },
    }
}

impl Login {
    pub(crate) fn kubeconfig_file(&self) -> Option<&PathBuf> {
        self.kubeconfig.as_ref()
    }

    async fn config(&self) -> Result<Config, ConnectError> {
        let Some(kubeconfig) = self.kubeconfig().map_err(unusable)? else {
            if self.context.is_some() || env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
                return Err(ConnectError::NoCluster);
            }
            return Config::incluster().map_err(ConnectError::InCluster);
        };
        let known = and_list(kubeconfig.contexts.iter().map(|context| &context.name));
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let own_proxy = own_proxy(&kubeconfig, self.context.as_deref());
        let mut config =
            Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| {
                let problem = match error {
                    _ if known.is_empty() => {
                        return ConnectError::Kubeconfig("it has no contexts".into());
                    }
                    KubeconfigError::CurrentContextNotSet => "no current context is set".into(),
                    KubeconfigError::LoadContext(name) => format!("there is no context \"{name}\""),
                    other => return unusable(other),
                };
                ConnectError::Context { problem, known }
            })?;
        config.proxy_url = own_proxy.or(config.proxy_url);
        Ok(config)
    }

    /// Like kubectl, passes over the files in `KUBECONFIG` that do not exist.
    fn kubeconfig(&self) -> Result<Option<Kubeconfig>, KubeconfigError> {
        if let Some(path) = &self.kubeconfig {
            return Kubeconfig::read_from(path).map(Some);
        }
        let paths: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty())
        {
            Some(paths) => env::split_paths(&paths).collect(),
            None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        };
        paths.iter().filter(|path| path.exists()).try_fold(
            None,
            |merged: Option<Kubeconfig>, path| {
                merged.unwrap_or_default().merge(Kubeconfig::read_from(path)?).map(Some)
            },
        )
    }
}

/// The cluster's `proxy-url`. kube lets `NO_PROXY` overrule it, and kubectl does not.
fn own_proxy(kubeconfig: &Kubeconfig, context: Option<&str>) -> Option<http::Uri> {
    let name = context.or(kubeconfig.current_context.as_deref())?;
    let context =
        kubeconfig.contexts.iter().find(|context| context.name == name)?.context.as_ref()?;
    let cluster = kubeconfig.clusters.iter().find(|cluster| cluster.name == context.cluster)?;
    cluster.cluster.as_ref()?.proxy_url.as_ref()?.parse().ok()
}

fn unusable(error: KubeconfigError) -> ConnectError {
    ConnectError::Kubeconfig(match error {
        // The parser's own message shows the lines around the fault, tokens and keys included.
        KubeconfigError::Parse(error) => match error.location() {
            Some(place) => format!("line {} is not valid for a kubeconfig", place.line()),
            None => "it is not a kubeconfig".into(),
        },
        KubeconfigError::ReadConfig(cause, path) => format!("{}: {cause}", path.display()),
        other => other.to_string(),
    })
}
