//! Finds the cluster as kubectl does, and checks that it answers.

use std::{env, path::PathBuf, time::Duration};

use http::{HeaderValue, header::USER_AGENT};
use hyper_util::client::proxy::matcher::Intercept;
use kube::{
    Client, Config,
    config::{self, KubeConfigOptions, Kubeconfig, KubeconfigError},
};

use super::{
    backoff::retry_throttled,
    credentials,
    proxy::{self, UnusableProxy},
};
use crate::model::{failure::Failure, text::and_list};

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
    #[error("the kubeconfig's server is not an http or https URL. Write it as https://HOST:PORT")]
    ServerUrl,
    #[error(transparent)]
    Proxy(#[from] UnusableProxy),
    #[error("cannot log in to {server}: {failure}")]
    NoPlugin { server: String, failure: Failure },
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
    /// The kubeconfig's. A pod has none.
    pub(crate) context: Option<String>,
    /// The user that `--as` names.
    pub(crate) acts_as: Option<String>,
}

impl Cluster {
    pub(crate) async fn connect(login: &Login) -> Result<Self, ConnectError> {
        let kubeconfig = login.kubeconfig().map_err(unusable)?;
        let context =
            login.context.clone().or_else(|| kubeconfig.as_ref()?.current_context.clone());
        let (mut config, proxy) = login.config(kubeconfig).await?;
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

        let client = credentials::client(config, proxy).await;
        let client = client.map_err(|failure| explain(&address, failure))?;
        let version = retry_throttled(FIRST_ANSWER, || client.apiserver_version()).await;
        let version = version.map_err(|failure| explain(&address, failure))?.git_version;
        Ok(Self { client, address, version, context, acts_as: login.impersonate.clone() })
    }

    pub(crate) fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(crate) fn minor_version(&self) -> Option<u32> {
        self.version.split('.').nth(1)?.parse().ok()
    }
}

/// Strips `user:password@`. HTTP/1.1 does not send it, HTTP/2 forbids it, and no message may show it.
fn without_login(url: http::Uri) -> http::Uri {
    let mut parts = url.into_parts();
    parts.authority = parts.authority.and_then(|it| it.as_str().rsplit('@').next()?.parse().ok());
    http::Uri::from_parts(parts).unwrap_or_default()
}

pub(super) fn explain(address: &str, failure: Failure) -> ConnectError {
    let server = address.to_owned();
    match failure {
        Failure::Unauthorized | Failure::Credentials(_) => ConnectError::Login { server, failure },
        Failure::NoPlugin { .. } => ConnectError::NoPlugin { server, failure },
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

    async fn config(
        &self,
        kubeconfig: Option<Kubeconfig>,
    ) -> Result<(Config, Option<Intercept>), ConnectError> {
        let Some(mut kubeconfig) = kubeconfig else {
            if self.context.is_some() || env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
                return Err(ConnectError::NoCluster);
            }
            return Ok((Config::incluster().map_err(ConnectError::InCluster)?, None));
        };
        let known = and_list(kubeconfig.contexts.iter().map(|context| &context.name));
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        // Unless the cluster has a proxy, kube reads HTTPS_PROXY by rules that are not kubectl's.
        let own_proxy = cluster_of(&mut kubeconfig, self.context.as_deref())
            .and_then(|cluster| cluster.proxy_url.replace("unused".into()));
        let mut config =
            Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| {
                let problem = match error {
                    _ if known.is_empty() => {
                        return ConnectError::Kubeconfig("it has no contexts".into());
                    }
                    KubeconfigError::CurrentContextNotSet => "no current context is set".into(),
                    KubeconfigError::LoadContext(name) => format!("there is no context \"{name}\""),
                    KubeconfigError::ParseClusterUrl(_) => return ConnectError::ServerUrl,
                    other => return unusable(other),
                };
                ConnectError::Context { problem, known }
            })?;
        if !matches!(config.cluster_url.scheme_str(), Some("http" | "https")) {
            return Err(ConnectError::ServerUrl);
        }
        let variable = |name: &str| env::var(name).ok();
        let proxy = proxy::choose(&config.cluster_url, own_proxy.as_deref(), variable)?;
        if let Some(cluster) = config.auth_info.exec.as_mut().and_then(|exec| exec.cluster.as_mut())
        {
            cluster.proxy_url = own_proxy;
        }
        Ok((config, proxy))
    }

    /// Loads the kubeconfig. Like kubectl, it skips files in `KUBECONFIG` that do not exist.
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

fn cluster_of<'a>(
    kubeconfig: &'a mut Kubeconfig,
    context: Option<&str>,
) -> Option<&'a mut config::Cluster> {
    let name = context.or(kubeconfig.current_context.as_deref())?;
    let context =
        kubeconfig.contexts.iter().find(|context| context.name == name)?.context.as_ref()?;
    kubeconfig.clusters.iter_mut().find(|cluster| cluster.name == context.cluster)?.cluster.as_mut()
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
