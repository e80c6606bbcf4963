//! The inputs: a live cluster, the admission webhook, audit logs, recordings and saved objects.

pub(crate) mod call;
pub(crate) mod cluster;
pub(crate) mod feed;
pub(crate) mod file_limit;
pub(crate) mod listener;
pub(crate) mod log;
pub(crate) mod manifests;
pub(crate) mod request;
pub(crate) mod saved;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;

const GZIP_MAGIC: u8 = 0x1f;

/// Opens a file, gzipped or not, as UTF-8 text. `-` is standard input.
fn open(path: &Path) -> io::Result<impl Read + use<>> {
    let mut bytes: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    // Firehose can compress once more what CloudWatch has compressed.
    for _ in 0..2 {
        let mut file = BufReader::new(bytes);
        let is_gzipped = file.fill_buf()?.first() == Some(&GZIP_MAGIC);
        bytes = if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    }
    Ok(DecodeReaderBytes::new(bytes))
}

fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: saved::MAX_BYTES,
            max_nodes: saved::MAX_BYTES / 4,
            max_documents: 100_000,
        },
        // kubectl quotes what is not a boolean, but people who write `name: y` do not.
        strict_booleans: true,
    }
}
