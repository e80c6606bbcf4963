//! Defines each command's flags, and passes them to `app`.

use std::{env, error::Error, ffi::OsString, fs, io::Write, path::PathBuf, time::Duration};

use super::{
    Exit, or_failed,
    report::{Contents, ManifestFormat, ReportFormat},
};
use crate::{
    app::{self, config_file::ConfigError, hpa::ExplainHpas, live_error::LiveError},
    model::{
        config::Config,
        query::{NotAnObject, ObjectQuery, Wishes},
        silence::Force,
    },
    output::{
        check,
        console::{print, print_stderr},
        json,
        logging::Logging,
        show_command::ShowCommand,
        silences,
    },
    source::{
        cluster::{Login, Selection, namespace_name},
        feed::{FeedFlags, listen_address},
        log::Order,
    },
};

type Finished = Result<Exit, Box<dyn Error>>;

#[derive(Debug, clap::Args)]
struct ApiMetrics {
    /// Do not read the API server's /metrics, nor sample its requests in flight
    #[arg(long)]
    no_api_metrics: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Run {
    /// Where to serve /metrics, /livez and /readyz; :8080 means every interface
    #[arg(long, value_name = "ADDR", default_value = ShowCommand::DEFAULT_ADDRESS, value_parser = listen_address)]
    listen: String,
    /// Also serve a page of the findings here, and /findings.json. It has no login
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    ui_listen: Option<String>,
    /// The Deployment that runs it, so that the log and the alerts can say where to run `show`
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = deployment_name)]
    deployment: Option<(String, String)>,
    /// Keep open findings and the evidence so far in this file, so that they survive a restart
    #[arg(long, value_name = "FILE")]
    state_file: Option<PathBuf>,
    /// Also create a Kubernetes Event about each finding, which `kubectl describe` shows
    #[arg(long)]
    emit_events: bool,
    #[command(flatten)]
    metrics: ApiMetrics,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    feeds: FeedFlags,
    #[command(flatten)]
    logging: Logging,
}

fn deployment_name(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.'))
    };
    match text.split_once('/') {
        Some((namespace, name)) if is_name(namespace) && is_name(name) => {
            Ok((namespace.into(), name.into()))
        }
        _ => Err("give a namespace and a name, such as loopwatch/loopwatch"),
    }
}

impl Run {
    /// Runs the watchdog. Errors go to the log, in the log's format.
    pub(super) fn execute(self, config: Result<Config, ConfigError>) -> Exit {
        let Self {
            listen,
            ui_listen,
            deployment,
            state_file,
            emit_events,
            metrics,
            login,
            selection,
            feeds,
            logging,
        } = self;
        let reads_metrics = !metrics.no_api_metrics;
        let run = app::run::Run {
            listen,
            ui_listen,
            deployment,
            state_file,
            emit_events,
            reads_metrics,
            login,
            selection,
            feeds,
        };
        let work = || match config.map_err(LiveError::from).and_then(|config| run.execute(config)) {
            Ok(()) => Exit::Clean,
            Err(error) => {
                tracing::error!("{error}");
                Exit::Failed
            }
        };
        or_failed(logging.around(work))
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Show {
    /// The id of a finding or an incident, or an object such as deploy/shop/web [default: all]
    #[arg(value_name = "ID|KIND/NAME")]
    about: Option<String>,
    /// The address that `loopwatch run` has as --listen
    #[arg(long, value_name = "ADDR", default_value = ShowCommand::DEFAULT_ADDRESS, value_parser = listen_address)]
    from: String,
    /// The form of the report; markdown is for a ticket, and html is one self-contained page
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    #[arg(value_parser = ["text", "json", "markdown", "html"])]
    output: String,
}

impl Show {
    pub(super) fn execute(self) -> Finished {
        let report = app::show::show(&self.from, &self.about.unwrap_or_default(), &self.output)?;
        print(|out| out.write_all(report.as_bytes()))?;
        Ok(Exit::Clean)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Scan {
    /// Start this once the watches are current, and watch while it runs. If it fails, exit with 2
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// How long to watch, or to go on after the command, such as 90s or 1h. Ctrl-C reports sooner
    /// [default: 2m, and then until what repeats every few seconds is judged]
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    /// Also say why the busiest objects have no finding, or give every verdict on one object,
    /// such as deploy/web or deploy/shop/web
    #[arg(long, value_name = "KIND/NAME")]
    why: Option<Option<ObjectQuery>>,
    #[command(flatten)]
    metrics: ApiMetrics,
    #[command(flatten)]
    format: ReportFormat,
    #[command(flatten)]
    contents: Contents,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    selection: Selection,
}

impl Scan {
    pub(super) fn execute(self, config: Config) -> Finished {
        let Self { command: words, duration, why, metrics, format, contents, login, selection } =
            self;
        let command = (!words.is_empty())
            .then(|| app::scan::Command { words, keeps_off_stdout: !format.is_text() });
        let wishes = contents.wishes(why, format);
        let reads_metrics = !metrics.no_api_metrics;
        let scan = app::scan::Scan { duration, command, wishes, reads_metrics, login, selection };
        Ok(format.print(&scan.execute(config)?)?)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Top {
    /// How long to measure, such as 30s [default: on a terminal until Ctrl-C, or else 10s]
    #[arg(long = "for", value_name = "DURATION", value_parser = length_of_top)]
    duration: Option<Duration>,
    /// The form of the output
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: ListFormat,
    #[command(flatten)]
    login: Login,
}

/// Its samples cost the server a few percent of a core.
fn length_of_top(text: &str) -> Result<Duration, &'static str> {
    let length = humantime::parse_duration(text).ok();
    let length = length.filter(|it| (1..=3_600).contains(&it.as_secs()));
    length.ok_or("give a duration from 1s to 1h, such as 30s. `loopwatch run` watches for longer")
}

impl Top {
    pub(super) fn execute(self) -> Finished {
        let Self { duration, output, login } = self;
        app::top::Top { duration, as_json: output == ListFormat::Json, login }.execute()?;
        Ok(Exit::Clean)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Record {
    /// How long to record, such as 90s or 1h [default: until Ctrl-C]
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
    duration: Option<Duration>,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    selection: Selection,
}

impl Record {
    pub(super) fn execute(self) -> Finished {
        let Self { duration, login, selection } = self;
        app::record::Record { duration, login, selection }.execute()?;
        Ok(Exit::Clean)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Replay {
    /// Recordings, output of `kubectl get -w`, or audit logs, gzipped or not; - is standard input.
    /// Several are merged by time
    #[arg(required_unless_present = "why", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Put each file in order of time first, as logs that were joined into one need
    #[arg(long)]
    sort: bool,
    /// Also say why the busiest objects have no finding, or give every verdict on one object,
    /// such as deploy/web or deploy/shop/web
    #[arg(long, value_name = "KIND/NAME")]
    why: Option<Option<PathBuf>>,
    #[command(flatten)]
    format: ReportFormat,
    #[command(flatten)]
    contents: Contents,
}

#[derive(Debug, thiserror::Error)]
enum WhyError {
    #[error("give a recording or an audit log to replay, or - for standard input")]
    NoFile,
    #[error("{0} is no file. If it is an object, also give a recording or an audit log to replay")]
    OnlyObject(ObjectQuery),
    #[error("{0} is neither a file nor an object: {1}")]
    Neither(PathBuf, NotAnObject),
}

impl Replay {
    pub(super) fn execute(self, config: Config) -> Finished {
        let Self { mut files, sort, why, format, contents } = self;
        // In `replay --why FILE`, the word after the flag is not its value.
        let is_file = |word: &PathBuf| {
            word.as_os_str() == "-" || fs::metadata(word).is_ok_and(|found| !found.is_dir())
        };
        let why = match why {
            Some(Some(word)) if is_file(&word) => {
                files.push(word);
                files.sort_by_key(|file| env::args_os().position(|arg| arg == *file));
                Some(None)
            }
            Some(Some(word)) => Some(Some(
                word.to_string_lossy()
                    .parse()
                    .map_err(|problem| WhyError::Neither(word, problem))?,
            )),
            alone => alone.map(|_| None),
        };
        if files.is_empty() {
            return Err(why.flatten().map_or(WhyError::NoFile, WhyError::OnlyObject).into());
        }
        let order = if sort { Order::Any } else { Order::Unknown };
        Ok(format.print(&app::replay::replay(
            &files,
            order,
            contents.wishes(why, format),
            config,
        )?)?)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Lint {
    /// A manifest, or a folder of them; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    #[arg(required_unless_present = "command", conflicts_with = "command")]
    files: Vec<PathBuf>,
    /// Run this twice, check the manifests that it prints, and name the values that differ
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// The server's version, such as 1.25, since some HPAs loop only on older ones [default: the newest]
    #[arg(long, value_name = "VERSION", value_parser = minor_version)]
    kubernetes_version: Option<u32>,
    /// The namespace of manifests that name none
    #[arg(short, long, value_name = "NAME", value_parser = namespace_name)]
    namespace: Option<String>,
    #[command(flatten)]
    format: ManifestFormat,
}

/// Also as a server prints it: `v1.25.3-eks-1`, or `1.25+`.
fn minor_version(text: &str) -> Result<u32, &'static str> {
    let rest = text.trim().trim_start_matches('v').strip_prefix("1.");
    let minor = rest.and_then(|it| it.split(['.', '+', '-']).next()?.parse().ok());
    minor.ok_or("give a version such as 1.25 or v1.34.3")
}

impl Lint {
    pub(super) fn execute(self, config: &Config) -> Finished {
        let Self { files, command, kubernetes_version: minor_version, namespace, format } = self;
        let lint = app::lint::Lint { files, command, namespace, minor_version };
        Ok(format.print(&lint.execute(config)?)?)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Explain {
    /// A manifest, or a folder of them; - is standard input, as from `kustomize build`
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The namespace of manifests that name none [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = namespace_name)]
    namespace: Option<String>,
    #[command(flatten)]
    format: ManifestFormat,
    #[command(flatten)]
    login: Login,
}

impl Explain {
    pub(super) fn execute(self, config: &Config) -> Finished {
        let Self { files, namespace, format, login } = self;
        Ok(format.print(&app::explain::Explain { files, namespace, login }.execute(config)?)?)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Hpa {
    /// Show this HPA in full, with its arithmetic, reasons, fixes and Events
    name: Option<String>,
    /// The namespace [default: the context's; with -f, all]
    #[arg(short, long, value_name = "NAME", value_parser = namespace_name)]
    namespace: Option<String>,
    /// All namespaces
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Read saved `kubectl get -o yaml` or JSON in place of a cluster; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The form of the output
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: ListFormat,
    #[command(flatten)]
    login: Login,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum ListFormat {
    Text,
    Json,
}

impl Hpa {
    pub(super) fn execute(self) -> Finished {
        let Self { name, namespace, all_namespaces, files, output, login } = self;
        let as_json = output == ListFormat::Json;
        Ok(Exit::found_if(
            ExplainHpas { name, namespace, all_namespaces, files, as_json, login }.execute()?,
        ))
    }
}

/// The flags of a command that lists something about the resources that would be watched.
#[derive(Debug, clap::Args)]
pub(super) struct Listing {
    /// The form of the output
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: ListFormat,
    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    selection: Selection,
}

impl Listing {
    pub(super) fn check(self) -> Finished {
        let access = app::check::check(&self.login, &self.selection)?;
        print(|out| match self.output {
            ListFormat::Text => check::write(out, &access),
            ListFormat::Json => writeln!(out, "{}", json::to_text(&check::to_json(&access))),
        })?;
        Ok(Exit::found_if(!access.is_complete()))
    }

    /// An annotation can be on any object, so this is a scan that ends with its lists.
    pub(super) fn silences(self, config: Config) -> Finished {
        let Self { output, login, selection } = self;
        let (duration, wishes) = (Duration::ZERO, Wishes::default());
        let report = app::scan::Scan {
            duration: Some(duration),
            command: None,
            wishes,
            reads_metrics: false,
            login,
            selection,
        }
        .execute(config)?;
        print(|out| match output {
            ListFormat::Text => silences::write_table(out, &report.silences),
            ListFormat::Json => writeln!(out, "{}", json::to_text(&json::silences_in(&report))),
        })?;
        report.gaps.iter().for_each(|gap| print_stderr("note", &gap.sentence));
        report.errors().for_each(|error| print_stderr("error", error));
        let has_flaws = report.silences.iter().any(|silence| silence.force == Force::Flawed);
        Ok(if report.unseen.is_empty() { Exit::found_if(has_flaws) } else { Exit::Failed })
    }
}
