//! Chooses the proxy for an API server as kubectl does.

use http::{Uri, uri::Scheme};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

/// Loopback addresses bypass any proxy that the environment sets.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";
const EVERYTHING: &str = "*,0.0.0.0/0,::/0";

/// This error names the setting and not its value, which may hold a password.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "{0} is not the URL of an http, https or socks5 proxy. Write it as http://HOST:PORT, with any \
     special character in a password percent-encoded"
)]
pub(crate) struct UnusableProxy(pub(super) &'static str);

/// `own` is the kubeconfig's `proxy-url`, which no variable overrules.
pub(super) fn choose(
    server: &Uri,
    own: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Intercept>, UnusableProxy> {
    if let Some(url) = own.filter(|url| !url.is_empty()) {
        return parse("the kubeconfig's proxy-url", url, server).map(Some);
    }
    let in_either_case = |name: &str| {
        let is_set = |value: &String| !value.is_empty();
        variable(name).filter(is_set).or_else(|| variable(&name.to_lowercase()).filter(is_set))
    };
    let is_plain = server.scheme() == Some(&Scheme::HTTP);
    let (name, default_port) = if is_plain { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let exceptions = in_either_case("NO_PROXY").unwrap_or_default();
    let exceptions = for_matcher(&exceptions, server.port_u16().unwrap_or(default_port));
    // Any proxy will do to ask whether the server is an exception.
    let is_proxied =
        Matcher::builder().all("proxy").no(exceptions).build().intercept(server).is_some();
    in_either_case(name).filter(|_| is_proxied).map(|url| parse(name, &url, server)).transpose()
}

fn parse(setting: &'static str, url: &str, server: &Uri) -> Result<Intercept, UnusableProxy> {
    // The matcher ends a login at the first `@`, and kubectl at the last.
    let url = url.replacen('@', "%40", url.matches('@').count().saturating_sub(1));
    let proxy = Matcher::builder().all(url).build().intercept(server);
    let is_supported = |proxy: &Intercept| {
        matches!(proxy.uri().scheme_str(), Some("http" | "https" | "socks5" | "socks5h"))
    };
    proxy.filter(is_supported).ok_or(UnusableProxy(setting))
}

/// The matcher reads `NO_PROXY` as curl does. kubectl also takes a port, and `*` in more places.
fn for_matcher(no_proxy: &str, port: u16) -> String {
    let port = format!(":{port}");
    let entries = no_proxy.split(',').map(str::trim).map(|entry| match entry {
        "*" => EVERYTHING,
        _ => entry.trim_end_matches(&port).trim_matches(['*', '[', ']']),
    });
    Vec::from_iter(entries.chain([LOOPBACK])).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(
        server: &str,
        own: Option<&str>,
        env: &[(&str, &str)],
    ) -> Result<Option<String>, UnusableProxy> {
        let variable = |name: &str| env.iter().find(|it| it.0 == name).map(|it| it.1.into());
        let proxy = choose(&server.parse().unwrap(), own, variable)?;
        Ok(proxy.map(|proxy| proxy.uri().to_string()))
    }

    #[test]
    fn no_proxy_and_loopback_are_read_as_by_kubectl() {
        for (server, no_proxy, is_direct) in [
            ("127.0.0.1:6443", "", true),
            ("localhost", "", true),
            ("[::1]:6443", "", true),
            ("api.corp.test", "", false),
            ("api.corp.test", "a.test,,b.test, ", false),
            ("api.corp.test", "a.test,*", true),
            ("192.0.2.1", "a.test,*", true),
            ("api.corp.test", "corp.test", true),
            ("api.corp.test", "orp.test", false),
            ("api.corp.test", "*.CORP.test", true),
            ("api.corp.test", "corp.test:443", true),
            ("192.0.2.1:6443", "192.0.2.1:6443", true),
            ("192.0.2.1:6443", "192.0.2.1:443", false),
            ("192.0.2.1:6443", "192.0.2.0/24", true),
            ("[2001:db8::1]:6443", "2001:db8::/32", true),
            ("[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
        ] {
            let env =
                [("HTTPS_PROXY", "proxy.test:3128"), ("no_proxy", no_proxy), ("NO_PROXY", "")];
            let expected = (!is_direct).then(|| "http://proxy.test:3128/".into());
            assert_eq!(
                chosen(&format!("https://{server}"), None, &env),
                Ok(expected),
                "{server} {no_proxy}"
            );
        }
    }

    #[test]
    fn the_kubeconfig_comes_first_and_then_the_variable_for_the_servers_scheme() {
        let env = [
            ("HTTPS_PROXY", "http://a.test"),
            ("http_proxy", "http://b.test"),
            ("ALL_PROXY", "http://c.test"),
        ];
        assert_eq!(chosen("https://api.test", None, &env), Ok(Some("http://a.test/".into())));
        assert_eq!(chosen("http://api.test", None, &env), Ok(Some("http://b.test/".into())));
        assert_eq!(chosen("https://api.test", None, &env[1..]), Ok(None));
        let own = chosen("https://localhost", Some("socks5://d.test"), &[("NO_PROXY", "*")]);
        assert_eq!(own, Ok(Some("socks5://d.test/".into())));
    }

    #[test]
    fn a_password_may_hold_an_at_sign() {
        let server = "https://api.test".parse().unwrap();
        for url in ["socks5://me:a@b@proxy.test", "socks5://me:a%40b@proxy.test"] {
            assert_eq!(parse("", url, &server).unwrap().raw_auth(), Some(("me", "a@b")));
        }
    }

    #[test]
    fn an_unusable_proxy_is_an_error_only_where_it_would_be_used() {
        for url in ["ftp://proxy.test", "socks4://proxy.test", "http://me:s3 cret@proxy.test"] {
            let env = [("HTTPS_PROXY", url)];
            assert_eq!(chosen("https://api.test", None, &env), Err(UnusableProxy("HTTPS_PROXY")));
            assert_eq!(chosen("https://localhost", None, &env), Ok(None));
        }
    }
}
