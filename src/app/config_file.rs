//! Loads the file that `--config` names.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytes;

use crate::model::config::Config;

const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConfigError {
    #[error("cannot read the config file {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("the config file {path} is larger than the limit of 1 MiB")]
    TooLarge { path: PathBuf },
    #[error("config file {path}: {problem}")]
    Invalid { path: PathBuf, problem: String },
}

pub(crate) fn load(path: &Path) -> Result<Config, ConfigError> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| {
            DecodeReaderBytes::new(file).take(MAX_BYTES as u64 + 1).read_to_string(&mut text)
        })
        .map_err(|source| ConfigError::Read { path: path.into(), source })?;
    if text.len() > MAX_BYTES {
        return Err(ConfigError::TooLarge { path: path.into() });
    }
    Config::parse(&text).map_err(|problem| ConfigError::Invalid { path: path.into(), problem })
}
